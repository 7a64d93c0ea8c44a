//! Generated types agree with what kernels read, and variants and imports give the types that they promise.

use kernel_rt::{Error, Grid, Padded};
use tests::kernels::bindings::shared::{particle::Particle, weigh::Weight};
use tests::kernels::bindings::{echo, scale, weights};

#[test]
fn a_device_finds_each_field_where_the_codec_put_it() -> Result<(), Error> {
    let mut mixed = echo::Mixed { first: 1.0, direction: [0.0, 0.0, 2.0], after: 3.0, ..Default::default() };
    (mixed.wide[3][1], mixed.tall[1][2], mixed.rows[1][2], mixed.inner.b[1]) = (4.0, 5.0, 6.0, 7.0);
    mixed.bases[1][2][2] = 8.0;
    let basis = [[0.0; 3], [0.0; 3], [0.0, 0.0, 9.0]];
    let mut frames = [[Padded([[0.0; 3]; 2]); 2]; 2];
    frames[1][1].0[1][2] = 11.0;
    for device in tests::devices() {
        let (points, frames) =
            (&device.upload(&[Padded([0.0; 3]), Padded([0.0, 0.0, 10.0])])?, &device.upload(&frames)?);
        let (mut copy, mut slots) = (device.zeroed(1)?, device.zeroed(11)?);
        echo::Main { mixed: &mixed, basis: &basis, points, frames, copy: &mut copy, slots: &mut slots }
            .launch(device, Grid::groups(1))?;
        assert_eq!(slots.to_vec()?, Vec::from_iter((1..=11u8).map(f32::from)), "on {device}");
        assert_eq!(copy.to_vec()?, [mixed], "on {device}");
    }
    Ok(())
}

#[test]
fn variants_and_importers_share_one_struct() -> Result<(), Error> {
    for device in tests::devices() {
        let mut particles = device.upload(&[Particle { at: [0.0; 3], mass: 1.0 }; 4])?;
        scale::MainTriple { params: &scale::Params { gain: 2.0 }, particles: &mut particles }
            .launch(device, Grid::groups(1))?;
        scale::MainBiased { params: &scale::ParamsBiased { gain: 1.0, bias: 0.5 }, particles: &mut particles }
            .launch(device, Grid::groups(1))?;
        let mut results = device.zeroed(4)?;
        weights::Main { particles: &particles, weights: &mut results }.launch(device, Grid::threads(4))?;
        assert_eq!(results.to_vec()?, [125.0, 125.0, 60.0, 60.0].map(|newtons| Weight { newtons }), "on {device}");
    }
    Ok(())
}

#[test]
fn an_entry_point_that_lacks_a_value_is_not_among_all_kernels() {
    let names: Vec<_> =
        tests::kernels::ALL.iter().map(|it| it.name).filter(|it| it.starts_with("bindings::scale")).collect();
    assert_eq!(names, ["bindings::scale::main.biased", "bindings::scale::main.triple"]);
    let refusal = kernel_rt::Device::cpu().supports(scale::Main::KERNEL).unwrap_err();
    assert!(refusal.to_string().contains("override `FACTOR` has no value"), "{refusal}");
}

#[test]
fn glam_and_half_can_be_the_host_types() -> Result<(), Error> {
    use kernel_rt::glam::{Mat2, Mat3, Vec3, vec3};
    use tests::host_types::turn::{HALF, Main, Pose, SWAP, UP};
    assert_eq!(
        (UP, SWAP, HALF),
        (Vec3::Y, Mat2::from_cols_array(&[0.0, 1.0, 1.0, 0.0]), kernel_rt::half::f16::from_f32(0.5))
    );
    let pose = &Pose { basis: Mat3::from_cols(Vec3::Y, Vec3::Z, Vec3::X), shift: vec3(10.0, 20.0, 30.0), scale: HALF };
    for device in tests::devices() {
        let mut points = device.upload(&[vec3(2.0, 4.0, 6.0), vec3(0.0, 0.0, -2.0)].map(Padded))?;
        Main { pose, points: &mut points }.launch(device, Grid::groups(1))?;
        assert_eq!(points.to_vec()?, [vec3(13.0, 21.0, 32.0), vec3(9.0, 20.0, 30.0)].map(Padded), "on {device}");
    }
    Ok(())
}
