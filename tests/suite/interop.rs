//! What only wgpu or CUDA does: run-time overrides, and sharing with a program's own GPU code.

use kernel_rt::{Device, Error, ErrorKind, Grid, wgpu};
use tests::kernels::devices::basic::Advance;
use tests::kernels::devices::grid::Visit;

#[test]
fn overrides_take_values_at_run_time_on_wgpu() -> Result<(), Error> {
    let advance = |device: &Device, overrides: &[(&str, f64)]| {
        let mut values = device.zeroed(5)?;
        Advance { amount: &2, values: &mut values }.launch(&device.with_overrides(overrides), Grid::threads(3))?;
        values.to_vec()
    };
    assert_eq!(advance(&Device::cpu(), &[("FACTOR", 3.0)]).unwrap_err().kind(), ErrorKind::Unsupported);
    let Some(device) = tests::wgpu() else { return Ok(()) };
    assert_eq!(advance(device, &[("FACTOR", 3.0)])?, [6; 5]);
    assert_eq!(advance(device, &[("WIDTH", 2.0), ("FACTOR", 5.0)])?, [10, 10, 10, 10, 0]);
    for (overrides, expected) in [
        (("FACTOR", 1.5), "override `FACTOR` is an integer, and 1.5 is not"),
        (("factor", 1.0), r#"it uses no override `factor`, only ["FACTOR", "WIDTH"]"#),
        (("WIDTH", 0.0), "its overrides do not fit"),
        (("WIDTH", 4096.0), "it needs 4096 invocations in a workgroup"),
    ] {
        let error = advance(device, &[overrides]).unwrap_err();
        assert!(error.message().starts_with(expected) && error.kernel() == Some(Advance::KERNEL.name), "{error}");
    }
    Ok(())
}

#[test]
fn launches_go_into_a_programs_own_encoder() -> Result<(), Error> {
    let Some((raw, queue)) = tests::wgpu().and_then(Device::as_wgpu) else { return Ok(()) };
    let device = Device::from_wgpu(raw.clone(), queue.clone());
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let own = raw.create_buffer(&wgpu::BufferDescriptor { label: None, size: 8, usage, mapped_at_creation: false });
    queue.write_buffer(&own, 0, &[1, 0, 0, 0, 2, 0, 0, 0]);
    let (mut values, result) = (device.adopt_wgpu_buffer::<u32>(own.clone())?, device.zeroed::<u32>(2)?);

    let mut encoder = raw.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    for amount in [10, 100] {
        Advance { amount: &amount, values: &mut values }
            .record(&mut device.encode_into(&mut encoder)?, Grid::threads(2))?;
    }
    encoder.copy_buffer_to_buffer(&own, 0, result.as_wgpu().unwrap().buffer(), 0, 8);
    assert_eq!(values.to_vec()?, [1, 2]);
    queue.submit([encoder.finish()]);
    assert_eq!(result.to_vec()?, [124, 128]);
    Ok(())
}

#[test]
fn an_indirect_grid_past_wgpus_limit_is_reported() -> Result<(), Error> {
    let Some(device) = tests::wgpu().and_then(|_| Device::wgpu().ok()) else { return Ok(()) };
    let (counts, mut seen) = (device.upload(&[1, 1, u32::MAX])?, device.zeroed(1)?);
    Visit { seen: &mut seen }.launch(&device, Grid::indirect(&counts))?;
    let error = device.wait().unwrap_err();
    assert_eq!((error.kind(), error.kernel()), (ErrorKind::Limit, Some(Visit::KERNEL.name)));
    device.wait()
}

#[test]
fn a_lost_wgpu_device_is_an_error() -> Result<(), Error> {
    let Some(device) = tests::wgpu().and_then(|_| Device::wgpu().ok()) else { return Ok(()) };
    let mut values = device.zeroed(1)?;
    device.as_wgpu().unwrap().0.destroy();
    assert_eq!(values.to_vec().unwrap_err().kind(), ErrorKind::Device);
    let error = Advance { amount: &1, values: &mut values }.launch(&device, Grid::groups(1)).unwrap_err();
    assert_eq!((error.kind(), error.kernel()), (ErrorKind::Device, Some(Advance::KERNEL.name)));
    Ok(())
}

#[test]
fn slices_pass_to_and_from_cudarc() -> Result<(), Box<dyn std::error::Error>> {
    let Some(context) = tests::devices().iter().find_map(Device::as_cuda).map(|stream| stream.context()) else {
        assert_eq!(Device::cuda(0).unwrap_err().kind(), ErrorKind::Unavailable);
        return Ok(());
    };
    let (own, other) = (context.default_stream(), context.new_stream()?);
    let device = Device::from_cuda(own)?;
    let mut values = device.adopt_cuda_slice(other.clone_htod(&[1u32, 2])?)?;
    Advance { amount: &10, values: &mut values }.launch(&device, Grid::threads(2))?;
    assert_eq!(other.clone_dtoh(&values.into_cuda_slice().unwrap())?, [12, 14]);
    Ok(())
}

#[test]
fn the_cpu_is_preferred_to_a_software_adapter() -> Result<(), Error> {
    let best = Device::best_for(&[Advance::KERNEL])?;
    let is_software = |(raw, _): (&wgpu::Device, _)| raw.adapter_info().device_type == wgpu::DeviceType::Cpu;
    assert!(std::env::var_os("KERNEL_DEVICE").is_some() || !best.as_wgpu().is_some_and(is_software), "{best}");
    Ok(())
}
