//! `grid_sync` on the devices that have it. Each test has a deadline.

use std::sync::mpsc::channel;
use std::time::Duration;

use kernel_build::{Project, Target};
use kernel_rt::{CpuForm, CpuOptions, Device, Error, ErrorKind, Grid};
use tests::grid_sync::heat::{Step, Steps};

/// Runs a test on devices of its own, since a fault goes to whoever waits next.
fn on_cpu_and_cuda(test: fn(&Device) -> Result<(), Error>) {
    let (done, waiting) = channel();
    std::thread::spawn(move || {
        let cpus = CpuForm::ALL.map(|form| Device::cpu_with(CpuOptions { form: Some(form), ..CpuOptions::default() }));
        let mut devices = cpus.into_iter().chain([Device::cuda(0)]).flatten();
        done.send(devices.try_for_each(|device| test(&device)))
    });
    waiting.recv_timeout(Duration::from_secs(120)).expect("the test ends").unwrap();
}

#[test]
fn a_thousand_steps_in_one_launch_equal_a_thousand_launches() {
    on_cpu_and_cuda(|device| {
        for groups in [1, 2, 7] {
            let start: Vec<_> = (0..64 * groups).map(|at| (at * at % 101) as f32).collect();
            let (mut cells, mut spare, grid) =
                (device.upload(&start)?, device.zeroed(start.len())?, Grid::groups(groups));
            for _ in 0..500 {
                Step { from: &cells, to: &mut spare }.launch(device, grid)?;
                Step { from: &spare, to: &mut cells }.launch(device, grid)?;
            }
            let mut synced = device.upload(&start)?;
            Steps { rounds: &500, cells: &mut synced, spare: &mut spare }.launch(device, grid)?;
            assert_eq!(synced.to_vec()?, cells.to_vec()?, "{groups} workgroups on {device}");
        }
        Ok(())
    });
}

#[test]
fn too_many_workgroups_and_a_fault_are_errors_and_no_hang() {
    on_cpu_and_cuda(|device| {
        let (mut cells, mut spare) = (device.zeroed(128)?, device.zeroed(128)?);
        let mut run = |groups: u32| {
            Steps { rounds: &100, cells: &mut cells, spare: &mut spare }.launch(device, Grid::groups(groups))?;
            device.wait()
        };
        assert_eq!(run(1_000_000).unwrap_err().kind(), ErrorKind::Limit);
        assert_eq!(run(3).unwrap_err().kind(), ErrorKind::Fault);
        run(2)
    });
}

#[test]
fn other_targets_say_which_have_it() {
    let project = Project::open(tests::path("grid-sync")).unwrap().with_targets(&[Target::Wgsl]);
    let error = project.build(tempfile::tempdir().unwrap().path()).err().unwrap().to_string();
    assert!(error.contains("the target `wgsl` has no `grid_sync`, which needs `cpu` or `ptx`"), "{error}");
}
