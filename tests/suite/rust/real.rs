//! Real kernels against plain references in `f64`.

use std::array::from_fn;

use kernel_rt::{Device, Grid, Recorder, bf16, f16};
use tests::kernels::rust::neural::{Attention, BLOCK, Block, HEAD, Matvec, RmsNormHalf, RmsNormSingle, Rope, Rotary};
use tests::kernels::rust::sorting::{CountDigits, DIGITS, GROUP, K, Scan, Scatter, TopK};

use super::{noise, on_each_device};

/// Numbers between -1 and 1.
fn signal(count: usize, seed: u64) -> Vec<f32> {
    noise(count, seed).into_iter().map(|word| word as i32 as f32 / i32::MAX as f32).collect()
}

#[track_caller]
fn assert_close(device: &Device, found: impl IntoIterator<Item = f32>, expected: &[f64], tolerance: f64) {
    let found: Vec<_> = found.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let error = (f64::from(found) - expected).abs();
        assert!(error <= tolerance * expected.abs().max(1.0), "on {device}, number {index} is {found}, not {expected}");
    }
}

#[test]
fn rms_norm_in_two_precisions() {
    let (weight, halves): (_, Vec<_>) = (signal(101, 1), signal(5 * 101, 2).into_iter().map(f16::from_f32).collect());
    let rows: Vec<_> = halves.iter().map(|half| half.to_f32()).collect();
    let mut expected = Vec::new();
    for row in rows.chunks(101) {
        let mean = row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>() / 101.0;
        expected
            .extend(row.iter().zip(&weight).map(|(&value, &weight)| f64::from(value * weight) / (mean + 0.01).sqrt()));
    }
    on_each_device(|device| {
        let (weight, mut rows, mut halves) = (device.upload(&weight)?, device.upload(&rows)?, device.upload(&halves)?);
        RmsNormSingle { epsilon: &0.01, weight: &weight, rows: &mut rows }.launch(device, Grid::groups(5))?;
        RmsNormHalf { epsilon: &0.01, weight: &weight, rows: &mut halves }.launch(device, Grid::groups(5))?;
        assert_close(device, rows.to_vec()?, &expected, 1e-5);
        assert_close(device, halves.to_vec()?.into_iter().map(f16::to_f32), &expected, 1e-3);
        Ok(())
    });
}

#[test]
fn rope() {
    let values = signal(2 * 12 * 19, 3);
    let pairs = values.as_chunks::<2>().0;
    let rotate = |(index, &[x, y]): (usize, &[f32; 2])| {
        let (sin, cos) = ((index / 12) as f64 * 1e4f64.powf(-((index % 12) as f64) / 12.0)).sin_cos();
        [f64::from(x) * cos - f64::from(y) * sin, f64::from(x) * sin + f64::from(y) * cos]
    };
    let expected: Vec<_> = pairs.iter().enumerate().flat_map(rotate).collect();
    on_each_device(|device| {
        let mut pairs = device.upload(pairs)?;
        Rope { rotary: &Rotary { pairs: 12, theta: 1e4 }, pairs: &mut pairs }
            .launch(device, Grid::threads([12, 19]))?;
        assert_close(device, pairs.to_vec()?.into_iter().flatten(), &expected, 1e-3);
        Ok(())
    });
}

#[test]
fn quantised_matrix_times_vector() {
    let (rows, width) = (70, 3 * BLOCK as usize);
    let input: Vec<_> = signal(width, 4).into_iter().map(bf16::from_f32).collect();
    let (weights, scales) = (noise(rows * width, 5), signal(3 * rows, 6));
    let block =
        |(part, &scale): (&[u32], _)| Block { scale: f16::from_f32(scale), weights: from_fn(|i| part[i] as i8) };
    let matrix: Vec<_> = weights.chunks(BLOCK as usize).zip(&scales).map(block).collect();
    let weight = |at: usize| f64::from(weights[at] as i8) * f64::from(matrix[at / BLOCK as usize].scale.to_f32());
    let row = |row| (0..width).map(|column| weight(row * width + column) * f64::from(input[column].to_f32())).sum();
    let expected: Vec<f64> = (0..rows).map(row).collect();
    on_each_device(|device| {
        let mut output = device.zeroed(rows)?;
        Matvec { matrix: &device.upload(&matrix)?, input: &device.upload(&input)?, output: &mut output }
            .launch(device, Grid::threads(rows))?;
        assert_close(device, output.to_vec()?, &expected, 1e-4);
        Ok(())
    });
}

#[test]
fn causal_attention() {
    const WIDTH: usize = HEAD as usize;
    let [queries, keys, values] = [7, 8, 9].map(|seed| signal(37 * WIDTH, seed).as_chunks::<WIDTH>().0.to_vec());
    let mut expected = Vec::new();
    for (position, query) in queries.iter().enumerate() {
        let score = |key: &[f32; WIDTH]| query.iter().zip(key).map(|(&q, &k)| f64::from(q * k)).sum::<f64>();
        let weights: Vec<_> = keys[..=position].iter().map(|key| (score(key) / (WIDTH as f64).sqrt()).exp()).collect();
        let mix =
            |at: usize| weights.iter().zip(&values).map(|(weight, value)| weight * f64::from(value[at])).sum::<f64>();
        expected.extend((0..WIDTH).map(|at| mix(at) / weights.iter().sum::<f64>()));
    }
    on_each_device(|device| {
        let (queries, keys, values) = (&device.upload(&queries)?, &device.upload(&keys)?, &device.upload(&values)?);
        let mut output = device.zeroed(37)?;
        Attention { queries, keys, values, output: &mut output }.launch(device, Grid::threads(37))?;
        assert_close(device, output.to_vec()?.into_iter().flatten(), &expected, 1e-4);
        Ok(())
    });
}

#[test]
fn top_k() {
    let scores = signal(70 * 23, 10);
    on_each_device(|device| {
        let mut best = device.zeroed(70)?;
        TopK { width: &23, scores: &device.upload(&scores)?, best: &mut best }.launch(device, Grid::threads(70))?;
        for (row, best) in scores.chunks(23).zip(best.to_vec()?) {
            let mut sorted: Vec<_> = row.iter().copied().zip(0..).collect();
            sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
            assert_eq!(best.map(|ranked| (ranked.score, ranked.index)), sorted[..K as usize], "on {device}");
        }
        Ok(())
    });
}

#[test]
fn subgroup_scan() {
    let values: Vec<_> = noise(1001, 11).iter().map(|word| word % 1000).collect();
    let expected: Vec<u32> = (0..values.len()).map(|end| values[..end].iter().sum()).collect();
    on_each_device(|device| {
        let mut values = device.upload(&values)?;
        Scan { values: &mut values }.launch(device, Grid::groups(1))?;
        assert_eq!(values.to_vec()?, expected, "on {device}");
        Ok(())
    });
}

/// As one recorded sequence, which then sorts two inputs.
#[test]
fn radix_sort() {
    on_each_device(|device| {
        let (mut keys, mut sorted) = (device.zeroed(500)?, device.zeroed(500)?);
        let mut counts = device.zeroed((DIGITS * 500u32.div_ceil(GROUP)) as usize)?;
        let (mut recording, grid) = (device.record(), Grid::threads(500));
        for shift in (0..32).step_by(4) {
            let to: &mut dyn Recorder = &mut recording;
            CountDigits { shift: &shift, keys: &keys, counts: &mut counts }.record(to, grid)?;
            Scan { values: &mut counts }.record(to, Grid::groups(1))?;
            Scatter { shift: &shift, keys: &keys, starts: &counts, sorted: &mut sorted }.record(to, grid)?;
            recording.copy(&sorted, &mut keys)?;
        }
        let mut sort = recording.finish()?;
        for seed in [12, 13] {
            let mut expected = noise(500, seed);
            keys.write(&expected)?;
            sort.run()?;
            expected.sort_unstable();
            assert_eq!(keys.to_vec()?, expected, "on {device}");
        }
        Ok(())
    });
}
