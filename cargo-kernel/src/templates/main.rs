use kernel_rt::{Device, Grid};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}
use kernels::saxpy::{Params, Saxpy};

fn main() -> Result<(), kernel_rt::Error> {
    let device = Device::best_for(kernels::ALL)?;
    let x = device.upload(&[1.0f32, 2.0])?;
    let mut y = device.upload(&[10.0f32, 20.0])?;
    Saxpy { params: &Params { a: 3.0 }, x: &x, y: &mut y }.launch(&device, Grid::threads(2))?;
    println!("{:?} on {device}", y.to_vec()?);
    Ok(())
}
