//! The awkward names of `cases/names/` get the documented Rust names, and each leads to its own kernel.

use kernel_rt::{Codec, Error, Grid};
use tests::name_cases::{collisions_after_recasing as recased, derive_limits, files, generator_own_names, group_gaps};

#[test]
fn files_whose_names_collide_keep_their_own_kernels() -> Result<(), Error> {
    macro_rules! first_word {
        ($device:expr, $($module:ident)::+) => {{
            let mut params = $device.zeroed::<files::$($module)::+::Params>(1)?;
            files::$($module)::+::Main { params: &mut params }.launch($device, Grid::groups(1))?;
            params.to_vec()?[0].v[0][0]
        }};
    }
    for device in tests::devices() {
        let words = [
            first_word!(device, _3d_blur_v2),
            first_word!(device, r#type),
            first_word!(device, self_),
            first_word!(device, prefix_sum_2),
            first_word!(device, prefix_sum),
            first_word!(device, prefix::sum),
            first_word!(device, prefix),
        ];
        assert_eq!(words, [0, 1, 2, 3, 4, 5, 6], "on {device}");
    }
    Ok(())
}

#[test]
fn a_name_that_needs_no_change_wins_a_collision() {
    let inner = recased::LightData2 { max_value_3: 1, max_value: 2, max_value_2: 3, max_value_: 4 };
    assert_eq!(recased::LightData { inner }.encode(), [1u32, 2, 3, 4].encode());
    assert_eq!((recased::TILE, recased::TILE_2), (2, 1));
    assert_eq!(
        (recased::RunPass::KERNEL.source.entry, recased::RunPass2::KERNEL.source.entry),
        ("runPass", "run_pass")
    );
    assert_eq!(generator_own_names::MainKernel::KERNEL.workgroup_size, [generator_own_names::WORKGROUP_SIZE, 1, 1]);
}

#[test]
fn huge_arrays_tails_and_constants_have_host_types() -> Result<(), Error> {
    use derive_limits::{Grid as Cells, LIMITS, LOWEST, Main, Palette, Queue, ROUND_NUMBER, WIDE};
    assert_eq!((WIDE, LOWEST, ROUND_NUMBER, LIMITS.mask), (1i64 << 40, i32::MIN, 1e10f32, [false; 3]));
    let (mut palette, mut cells) = (Palette::default(), Cells::default());
    palette.entries[32] = [1.0, 2.0, 3.0];
    cells.cells[0] = 32;
    for device in tests::devices() {
        let mut pending = device.upload(&[Queue { head: 1, items: vec![[0.0; 3]; 2] }])?;
        let (palette, grid) = (&device.upload(&[palette])?, &device.upload(std::slice::from_ref(&cells))?);
        Main { palette, grid, pending: &mut pending }.launch(device, Grid::groups(1))?;
        assert_eq!(pending.to_vec()?, [Queue { head: 2, items: vec![[0.0; 3], [1.0, 2.0, 3.0]] }], "on {device}");
    }
    Ok(())
}

#[test]
fn gaps_among_groups_and_bindings_do_not_show() -> Result<(), Error> {
    for device in tests::devices() {
        let mut dst = device.zeroed(1)?;
        group_gaps::Main { gain: &7, dst: &mut dst }.launch(device, Grid::groups(1))?;
        group_gaps::NeedsNothing {}.launch(device, Grid::groups(1))?;
        assert_eq!(dst.to_vec()?, [7], "on {device}");
    }
    Ok(())
}
