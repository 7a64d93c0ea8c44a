//! Uniforms are std140, and narrow numbers keep their size in buffers.

use std::array::from_fn;
use std::cell::Cell;

use kernel_rt::record::Type;
use kernel_rt::{Grid, bf16, f16};
use tests::kernels::rust::layout::{Camera, Echo, Mixed, Narrow, Others, PairF32, PairVec2, Sample, Skew};

use super::on_each_device;

/// Hands out 1, 2, 3 and so on.
struct Counter(Cell<f32>);

impl Counter {
    fn next(&self) -> f32 {
        self.0.update(|count| count + 1.0);
        self.0.get()
    }

    fn list<const N: usize>(&self) -> [f32; N] {
        from_fn(|_| self.next())
    }

    fn columns<const R: usize, const C: usize>(&self) -> [[f32; R]; C] {
        from_fn(|_| self.list())
    }

    /// The first number and the fourth stand for the `bool` and the enum.
    fn mixed(&self, on: bool) -> Mixed {
        let [_, first, second, _] = self.list();
        Mixed {
            enabled: on,
            inner: PairF32 { _0: first, _1: second },
            mode: if on { 7 } else { 0 },
            pairs: from_fn(|_| PairVec2 { _0: self.list(), _1: self.list() }),
            square: self.columns(),
            turn: self.columns(),
            others: Others { a: self.columns(), b: self.columns(), c: self.columns(), d: self.columns() },
        }
    }
}

#[test]
fn the_fixtures_have_std140_offsets() {
    let layout = |binding: usize| match Echo::KERNEL.bindings[binding].ty {
        Type::Struct { size, fields, .. } => (fields.iter().map(|field| field.offset).collect::<Vec<_>>(), *size),
        other => panic!("{other:?}"),
    };
    assert_eq!(layout(0), (vec![0, 16, 28, 32], 96));
    assert_eq!(layout(1), (vec![0, 32, 96], 192));
    assert_eq!(layout(2), (vec![0, 16, 32, 48, 80, 112, 160], 352));
    assert_eq!(layout(4), (vec![0, 4, 12, 16, 48, 64, 112], 288));
}

#[test]
fn a_kernel_echoes_each_field() {
    let n = Counter(Cell::new(0.0));
    let camera = Camera { near: n.next(), eye: n.list(), frame: n.next() as u32, view: n.columns() };
    let (skew, bare) = (Skew { tall: n.columns(), wide: n.columns(), weights: n.list() }, n.columns());
    let (first, mixed) = (n.0.get() as usize, n.mixed(true));
    let (second, before) = (n.0.get() as usize, n.mixed(false));
    let mut expected: Vec<_> = (1..=n.0.get() as usize).map(|number| number as f32).collect();
    [expected[first], expected[first + 3], expected[second], expected[second + 3]] = [1.0, 7.0, 0.0, 0.0];
    on_each_device(|device| {
        let (mut stored, mut out) = (device.upload(&[before])?, device.zeroed(expected.len())?);
        Echo { camera: &camera, skew: &skew, mixed: &mixed, bare: &bare, stored: &mut stored, out: &mut out }
            .launch(device, Grid::groups(1))?;
        assert_eq!(out.to_vec()?, expected, "on {device}");
        assert_eq!(stored.to_vec()?, [mixed], "on {device}");
        Ok(())
    });
}

#[test]
fn neighbours_write_neighbouring_bytes() {
    const LEN: usize = 131;
    let offsets: [i8; LEN] = from_fn(|i| (i * 37) as i8);
    let sample = |tag: u8, level: i16, gain, half| Sample { tag, level, gain, half: f16::from_f32(half) };
    on_each_device(|device| {
        let (mut bytes, mut brains) = (device.upload(&[200; LEN])?, device.zeroed(LEN)?);
        let mut samples = device.upload(&offsets.map(|it| sample(it as u8, i16::from(it) * 200, 0.25, it.into())))?;
        Narrow { bytes: &mut bytes, signed: &device.upload(&offsets)?, brains: &mut brains, samples: &mut samples }
            .launch(device, Grid::threads(LEN))?;
        assert_eq!(bytes.to_vec()?, offsets.map(|it| 200u8.wrapping_add_signed(it)), "on {device}");
        assert_eq!(brains.to_vec()?, offsets.map(|it| bf16::from_f32(f32::from(it) + LEN as f32)), "on {device}");
        let changed = |it: i8| sample(!it as u8, i16::from(it) * -200, f32::from(it) + 0.25, 2.0 * f32::from(it));
        assert_eq!(samples.to_vec()?, offsets.map(changed), "on {device}");
        Ok(())
    });
}
