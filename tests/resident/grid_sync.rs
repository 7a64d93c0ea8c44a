//! `grid_sync` and `fence`, in plain kernels and in resident ones.

use kernel_rt::{Actors, Delivery, ErrorKind, Everyone, Grid};
use tests::resident::heat::{PassAround, Step, Steps, StepsOnRequest};
use tests::resident::sum::{HandOver, Sum};

use crate::{PATIENCE, last_replies, on_cpu_and_cuda, reply};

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

            // The stop comes after the last two requests, whose replies are not waited for.
            synced.write(&start)?;
            let actors = Actors::new(groups as usize);
            let mut heat = StepsOnRequest { cells: &mut synced, spare: &mut spare }.start(device, &actors)?;
            assert_eq!(heat.send(Everyone, &0)?, Delivery::Sent);
            for _ in 0..groups {
                let first = reply(&mut heat)?;
                assert_eq!(first.message, start[64 * first.actor]);
            }
            assert_eq!([heat.send(Everyone, &200)?, heat.send(Everyone, &300)?], [Delivery::Sent; 2]);
            assert_eq!(last_replies(heat)?.len(), 2 * groups as usize);
            assert_eq!(synced.to_vec()?, cells.to_vec()?, "{groups} resident workgroups on {device}");
        }
        Ok(())
    });
}

#[test]
fn values_outlive_a_sync_in_every_workgroup() {
    on_cpu_and_cuda(|device| {
        let (width, height, rounds) = (5 * 31, 3 * 20, 8);
        let group = |at: usize| (at % width / 5 + at / width / 3 * 31) as u32;
        let mut states: Vec<_> = (0..width * height).map(|at| (at as u64, [0; 4], group(at))).collect();
        for round in 0..rounds {
            for _ in 0..round % 3 {
                let cells: Vec<_> = states.iter().map(|(own, _, of_group)| *own as u32 ^ of_group).collect();
                for (at, (own, ..)) in states.iter_mut().enumerate() {
                    *own = own.wrapping_mul(0x1_0000_0003).wrapping_add(cells[(at + 16) % cells.len()].into());
                }
            }
            for (at, (own, recent, of_group)) in states.iter_mut().enumerate() {
                *of_group += if round % 2 == 0 { 3 * group(at) } else { 0 };
                recent[*own as usize % 4] += round;
            }
        }
        let mut cells = device.zeroed(states.len())?;
        PassAround { rounds: &rounds, cells: &mut cells }.launch(device, Grid::groups([31, 20]))?;
        let expected = states
            .iter()
            .enumerate()
            .map(|(at, (own, recent, of_group))| (own >> 32) as u32 ^ of_group ^ recent[at % 4]);
        assert!(expected.eq(cells.to_vec()?));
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
fn a_fault_in_one_workgroup_of_a_broadcast_releases_the_others() {
    on_cpu_and_cuda(|device| {
        let (mut cells, mut spare) = (device.zeroed(128)?, device.zeroed(128)?);
        let mut heat = StepsOnRequest { cells: &mut cells, spare: &mut spare }.start(device, &Actors::new(3))?;
        assert_eq!(heat.send(Everyone, &u32::MAX)?, Delivery::Sent);
        assert_eq!(heat.recv_timeout(PATIENCE).unwrap_err().kind(), ErrorKind::Fault);
        assert_eq!(heat.stop(PATIENCE).unwrap_err().kind(), ErrorKind::Fault);
        Ok(())
    });
}

#[test]
fn a_fence_publishes_what_came_before_it() {
    on_cpu_and_cuda(|device| {
        let values: Vec<u32> = (0..32 * 5000).collect();
        let (on_device, mut total, mut seen) = (device.upload(&values)?, device.zeroed(1)?, device.zeroed(64)?);
        for _ in 0..20 {
            let (sums, finished) = (&mut device.zeroed(5000)?, &mut device.zeroed(1)?);
            Sum { values: &on_device, sums, finished, total: &mut total }.launch(device, Grid::groups(5000))?;
            assert_eq!(total.to_vec()?, [values.iter().fold(0u32, |sum, &value| sum.wrapping_add(value))]);
        }
        HandOver { number: &7, cell: &mut total, seen: &mut seen }.launch(device, Grid::groups(1))?;
        assert_eq!(seen.to_vec()?, [7; 64]);
        Ok(())
    });
}
