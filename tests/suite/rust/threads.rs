//! `Thread`'s identifiers and subgroup operations, and atomics.

use kernel_rt::Grid;
use tests::kernels::rust::threads::{AddFloats, Identify, Seen, Subgroups, TakeTally, Tally};

use super::{noise, on_each_device};

#[test]
fn identifiers_count_along_x_first() {
    on_each_device(|device| {
        let mut out = device.zeroed(8 * 9 * 10)?;
        Identify { out: &mut out }.launch(device, Grid::groups([2, 3, 5]))?;
        for (index, found) in (0..).zip(out.to_vec()?) {
            let [x, y, z] = [index % 8, index / 8 % 9, index / 72];
            let (local, group) = ([x % 4, y % 3, z % 2], [x / 4, y / 3, z / 2]);
            let indices = [local[0] + 4 * local[1] + 12 * local[2], group[0] + 2 * group[1] + 6 * group[2], 9];
            assert_eq!(found.map(|it| it.0), [[x, y, z], local, group, [8, 9, 10], indices], "on {device}");
        }
        Ok(())
    });
}

#[test]
fn atomics_lose_nothing() {
    on_each_device(|device| {
        let start = Tally { sum: 0, least: 0, greatest: 0, bits: 0, product: 1, winners: 0, owner: 0 };
        let (mut tally, mut halves) = (device.upload(&[start])?, device.zeroed(3)?);
        TakeTally { tally: &mut tally, halves: &mut halves }.launch(device, Grid::groups(3))?;
        let bits = (0..192).fold(0, |bits, i| bits ^ (i * i));
        let product = (0..192).fold(1u32, |product, i| product.wrapping_mul(2 * i + 1));
        let expected = Tally { sum: (0..192).sum(), least: -141, greatest: 50, bits, product, winners: 1, owner: 1 };
        assert_eq!(tally.to_vec()?, [expected], "on {device}");
        assert_eq!(halves.to_vec()?, [1008.0, 3056.0, 5104.0], "on {device}");

        let mut sums = device.zeroed(2)?;
        AddFloats { sums: &mut sums }.launch(device, Grid::groups(2))?;
        assert_eq!(sums.to_vec()?, [4032.0, 4096.0], "on {device}");
        Ok(())
    });
}

#[test]
fn inactive_lanes_are_absent() {
    let values: Vec<_> = noise(128, 2).iter().map(|word| word % 100).collect();
    on_each_device(|device| {
        let mut seen = device.zeroed(values.len())?;
        Subgroups { values: &device.upload(&values)?, seen: &mut seen }.launch(device, Grid::threads(values.len()))?;
        for (index, found) in seen.to_vec()?.into_iter().enumerate().filter(|(_, found)| found.lane % 3 != 0) {
            let (lane, own) = (found.lane, &values[index - found.lane as usize..][..found.size as usize]);
            let lanes = || (0..found.size).filter(|lane| lane % 3 != 0);
            let active = |end: u32| lanes().filter(move |&lane| lane < end).map(|lane| own[lane as usize]);
            let odd = || lanes().filter(|&lane| own[lane as usize] % 2 == 1);
            let expected = Seen {
                neighbour: own[lane as usize ^ 1],
                elected: lane == 1,
                first: own[1],
                sum: active(128).sum(),
                inclusive: active(lane + 1).sum(),
                running_max: active(lane + 1).max().unwrap(),
                least: active(128).min().unwrap() as f32,
                odd_count: odd().count() as u32,
                odd_before: odd().filter(|&other| other < lane).count() as u32,
                lowest_odd: odd().next().unwrap_or(999),
                votes: [active(128).all(|value| value > 3), active(128).any(|value| value > 90)],
                ..found
            };
            assert_eq!(found, expected, "on {device}");
        }
        Ok(())
    });
}
