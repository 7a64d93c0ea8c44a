//! The one API of all devices: ranges, sequences, grids and textures.

use kernel_rt::{Device, Error, ErrorKind, Filter, Grid, Sampler, TexelFormat, Wrap, f16};
use tests::kernels::devices::basic::{Advance, CountTurns, List, LookUp, Measure};
use tests::kernels::devices::fault::Search;
use tests::kernels::devices::grid::Visit;
use tests::kernels::devices::image::{Pick, Turn};
use tests::kernels::devices::shared_struct::{Item, Reverse};
use tests::kernels::devices::tally::Gather;

fn on_every_device(test: impl Fn(&Device) -> Result<(), Error>) {
    for device in tests::devices() {
        println!("on {device}");
        test(device).unwrap();
    }
}

#[test]
fn launches_run_in_order_with_their_own_uniforms() {
    on_every_device(|device| {
        let mut values = device.upload(&[0u32, 100])?;
        let amounts = (0..100).map(|step| step / 2 % 7);
        for amount in amounts.clone() {
            Advance { amount: &amount, values: &mut values }.launch(device, Grid::threads(2))?;
        }
        values.range_mut(1..)?.write(&[5])?;
        assert_eq!(
            values.to_vec()?,
            [amounts.fold(0u32, |value, amount| value.wrapping_mul(2).wrapping_add(amount)), 5]
        );
        Ok(())
    });
}

#[test]
fn threads_share_a_device() {
    on_every_device(|device| {
        let work = |amount: u32| {
            let mut values = device.zeroed::<u32>(1)?;
            (0..20)
                .try_for_each(|_| Advance { amount: &amount, values: &mut values }.launch(device, Grid::threads(1)))?;
            assert_eq!(values.to_vec()?, [amount * ((1 << 20) - 1)]);
            Ok(())
        };
        std::thread::scope(|scope| {
            [1, 2, 3].map(|amount| scope.spawn(move || work(amount))).into_iter().try_for_each(|it| it.join().unwrap())
        })
    });
}

#[test]
fn a_range_at_any_offset_is_a_buffer() {
    on_every_device(|device| {
        for range in [0..3, 1..4, 64..70, 67..70] {
            let mut values = device.upload(&(0..70).collect::<Vec<u32>>())?;
            Advance { amount: &1, values: &mut *values.range_mut(range.clone())? }.launch(device, Grid::threads(70))?;
            let expected: Vec<_> = (0..70).map(|at| if range.contains(&at) { 2 * at + 1 } else { at } as u32).collect();
            assert_eq!(values.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn bytes_move_at_any_offset() {
    on_every_device(|device| {
        let other = device.upload(&(100..111).collect::<Vec<u8>>())?;
        for (start, end) in [(0, 11), (1, 2), (1, 10), (2, 11), (4, 8), (4, 7), (8, 11)] {
            let mut model: Vec<u8> = (0..11).collect();
            let mut bytes = device.upload(&model)?;
            model[start..end].fill(0xee);
            bytes.range_mut(start..end)?.write(&model[start..end])?;
            assert_eq!(
                (bytes.to_vec()?, bytes.range(start..end)?.to_vec()?),
                (model.clone(), model[start..end].to_vec())
            );
            model[start..end].iter_mut().zip(100..).for_each(|(byte, value)| *byte = value);
            bytes.range_mut(start..end)?.copy_from(&*other.range(..end - start)?)?;
            assert_eq!(bytes.to_vec()?, model);
        }
        Ok(())
    });
}

#[test]
fn lengths_are_exact_for_empty_and_odd_buffers() {
    on_every_device(|device| {
        let (all_words, all_halves) = (device.zeroed::<u32>(9)?, device.zeroed::<f16>(9)?);
        for count in [0, 1, 3, 4] {
            let list = device.upload(&[List { head: [0; 4], items: vec![0; count] }])?;
            let whole = (device.zeroed(count)?, device.zeroed(count)?);
            let parts = (all_words.range(1..=count)?, all_halves.range(1..=count)?);
            for (words, halves) in [(&whole.0, &whole.1), (&*parts.0, &*parts.1)] {
                let mut values = device.zeroed(3)?;
                Measure { values: &mut values, words, halves, list: &list }.launch(device, Grid::groups(1))?;
                assert_eq!(values.to_vec()?, [count as u32; 3]);
            }
        }
        Advance { amount: &1, values: &mut device.zeroed(0)? }.launch(device, Grid::threads(0))?;
        device.wait()
    });
}

#[test]
fn a_grid_may_pass_the_drivers_limits() {
    on_every_device(|device| {
        // The oracle has no such limits, and would take a minute.
        let grids = if device.name() == "oracle" { 0 } else { 3 };
        for [x, y, z] in [[70_000, 2, 1], [1, 66_000, 2], [2, 1, 65_536u32]].into_iter().take(grids) {
            let mut seen = device.zeroed((x * y * z) as usize)?;
            Visit { seen: &mut seen }.launch(device, Grid::groups([x, y, z]))?;
            let expected = (0..x * y * z).map(|at| [1, at % x * 2 + 1, at / x % y * 3 + 2, x * y * z]);
            assert_eq!(seen.to_vec()?.into_iter().zip(expected).find(|(a, b)| a != b), None);
        }
        Ok(())
    });
}

#[test]
fn a_sequence_replays_launches_copies_and_indirect_grids() {
    on_every_device(|device| {
        let (mut counts, mut copy, mut seen) = (device.upload(&[0u32, 0, 0])?, device.zeroed(3)?, device.zeroed(27)?);
        let mut table = [[0; 4]; 1024];
        table[0][3] = 1000;
        table[1000][3] = 5;
        let mut found = device.zeroed(1)?;
        let mut direct = device.record();
        Advance { amount: &1, values: &mut counts }.record(&mut direct, Grid::threads(3))?;
        LookUp { values: &mut found, table: &table }.record(&mut direct, Grid::groups(1))?;
        direct.copy(&counts, &mut copy)?;
        let mut indirect = device.record();
        Visit { seen: &mut seen }.record(&mut indirect, Grid::indirect(&copy))?;
        let (mut direct, mut indirect) = (direct.finish()?, indirect.finish()?);
        drop(counts);
        for _ in 0..2 {
            indirect.run()?;
            direct.run()?;
        }
        Visit { seen: &mut seen }.launch(device, Grid::indirect(&copy))?;
        let seen = seen.to_vec()?;
        assert_eq!((seen[0], seen[26], found.to_vec()?), ([2, 2, 4, 1 + 27], [1, 5, 8, 27], vec![5]));
        Ok(())
    });
}

#[test]
fn loops_whose_counters_wrap_still_end_where_they_should() {
    let turns = (0u32..).position(|turn| turn.wrapping_mul(0x7000_0000) >= 0xefff_ffff).unwrap() as u32;
    on_every_device(|device| {
        let mut values = device.zeroed(2)?;
        CountTurns { amount: &0xefff_ffff, values: &mut values }.launch(device, Grid::groups(1))?;
        assert_eq!(values.to_vec()?, [turns, 27]);
        Ok(())
    });
}

#[test]
fn structs_pass_through_workgroup_memory() {
    on_every_device(|device| {
        let mut model: Vec<_> = (0..4).map(|n| Item { at: [n as f32, 0.5, -1.0], tags: [n, 7, 9 * n] }).collect();
        let mut items = device.upload(&model)?;
        Reverse { items: &mut items }.launch(device, Grid::groups(1))?;
        model.reverse();
        assert_eq!(items.to_vec()?, model);
        Ok(())
    });
}

#[test]
fn textures_are_fetched_and_stored() {
    on_every_device(|device| {
        let texel = |x: u8, y: u8| [40 * x, 90 * y, x + y, 255];
        let mut picture = device.texture(TexelFormat::Rgba8Unorm, [5, 3])?;
        picture.write(&(0..15).map(|at| texel(at % 5, at / 5)).collect::<Vec<_>>())?;
        let mut turned = device.texture(TexelFormat::Rgba8Unorm, [3, 5])?;
        Turn { picture: &picture, turned: &mut turned }.launch(device, Grid::threads([5, 3]))?;
        let expected: Vec<_> = (0..15).map(|at| texel(at / 3, at % 3).map(|it| 255 - it)).collect();
        assert_eq!(turned.to_vec::<[u8; 4]>()?, expected);

        let mut wrong = device.texture(TexelFormat::R32Float, [3, 5])?;
        let error = Turn { picture: &picture, turned: &mut wrong }.launch(device, Grid::groups(1)).unwrap_err();
        assert_eq!(
            (error.kind(), error.message()),
            (ErrorKind::Invalid, "`turned` must be a `texture_storage_2d<rgba8unorm, write>`")
        );
        Ok(())
    });
}

#[test]
fn samplers_filter_and_wrap() {
    on_every_device(|device| {
        let mut picture = device.texture(TexelFormat::R8Unorm, [4, 2])?;
        picture.write(&[0u8, 40, 80, 120, 100, 140, 180, 220])?;
        for (filter, wrap, at, expected) in [
            (Filter::Nearest, [Wrap::Clamp; 2], [0.6, 0.7], 180.0),
            (Filter::Nearest, [Wrap::Clamp; 2], [9.0, -9.0], 120.0),
            (Filter::Nearest, [Wrap::Repeat, Wrap::Clamp], [-0.3, 1.2], 180.0),
            (Filter::Nearest, [Wrap::Mirror, Wrap::Repeat], [-0.3, 1.2], 40.0),
            (Filter::Linear, [Wrap::Clamp; 2], [0.25, 0.375], 45.0),
            (Filter::Linear, [Wrap::Repeat; 2], [0.0, 0.25], 60.0),
        ] {
            let mut spots = device.upload(&[[at[0], at[1], 0.0, 0.0]])?;
            Pick { picture: &picture, picker: &Sampler { filter, wrap }, spots: &mut spots }
                .launch(device, Grid::groups(1))?;
            let [red, rest @ ..] = spots.to_vec()?[0];
            assert!((red * 255.0 - expected).abs() < 1.0 && rest == [0.0, 0.0, 1.0], "{red} at {at:?}");
        }
        Ok(())
    });
}

#[test]
fn a_fault_in_a_sequence_is_reported_once() {
    // A fault goes to whichever thread waits next, so other tests may not share these devices.
    let test = |device: Device| {
        let (mut values, mut found) = (device.upload(&[1, 0, 0, 5])?, device.zeroed(4)?);
        let mut recording = device.record();
        Search { values: &values, found: &mut found }.record(&mut recording, Grid::groups(1))?;
        let mut sequence = recording.finish()?;
        let error = sequence.run().and_then(|()| device.wait()).unwrap_err();
        assert_eq!((error.kind(), error.site().map(|site| site.line)), (ErrorKind::Fault, Some(8)));
        values.write(&[1, 0, 5, 0])?;
        found.write(&[0; 4])?;
        sequence.run()?;
        assert_eq!(found.to_vec()?, [1, 1, 3, 3]);
        Ok::<_, Error>(())
    };
    ["cpu", "wgpu", "cuda"].into_iter().flat_map(Device::named).try_for_each(test).unwrap();
}

#[test]
fn a_thread_learns_of_its_fault_though_another_waited_first() {
    for device in ["wgpu", "cuda"].into_iter().flat_map(Device::named) {
        let (values, mut found) = (device.upload(&[1, 0, 0, 5]).unwrap(), device.zeroed(4).unwrap());
        Search { values: &values, found: &mut found }.launch(&device, Grid::groups(1)).unwrap();
        let waits = || [device.wait(), device.wait()].map(|result| result.err().map(|error| error.kind()));
        assert_eq!(std::thread::scope(|scope| scope.spawn(waits).join().unwrap()), [Some(ErrorKind::Fault), None]);
        assert_eq!(waits(), [Some(ErrorKind::Fault), None], "on {device}");
    }
}

#[test]
fn a_buffer_that_is_too_large_is_an_error() {
    on_every_device(|device| {
        let error = device.zeroed::<u8>(usize::MAX / 4).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Limit | ErrorKind::OutOfMemory), "{error}");
        assert_eq!(device.upload(&[7u32])?.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn updates_that_are_gathered_all_arrive() {
    on_every_device(|device| {
        // The oracle gathers nothing, and is slow.
        let scale = if device.name().contains("oracle") { 1 } else { 12 };
        for (groups, cells) in [([1, 1, 1], 5), ([5, 3 * scale, 7 * scale], 37), ([101 * scale, 1, scale], 5000)] {
            let (mut counts, mut lowest) = (device.upload(&vec![1u32; cells])?, device.upload(&[9, 9, -1000])?);
            Gather { counts: &mut counts, lowest: &mut lowest }.launch(device, Grid::groups(groups))?;
            let mut expected = vec![1; cells];
            for group in 0..groups.iter().product() {
                let [x, y, z] = [group % groups[0], group / groups[0] % groups[1], group / groups[0] / groups[1]];
                (0..64).for_each(|lane| expected[(x + 3 * y + 7 * z + lane) as usize % cells] += 64);
            }
            assert_eq!(counts.to_vec()?, expected);
            assert_eq!(lowest.to_vec()?, [6 - groups[0], 6 - groups[1], -1000]);
        }
        Ok(())
    });
}
