//! The native back ends' special paths, at sizes that mix whole tiles with edges, and on buffers that are too short.

use kernel_rt::{Argument, Device, Grid, Kernel};
use tests::kernels::paths::words::*;

/// What a launch does, given the buffer's words (zero past its end) and a way to update one of its output.
type Model = fn(Shape, &dyn Fn(u32) -> u32, &mut dyn FnMut(u32, &dyn Fn(u32) -> u32));

struct Path {
    kernel: &'static Kernel,
    threads: fn(Shape) -> [u32; 2],
    model: Model,
}

fn cells(shape: Shape) -> impl Iterator<Item = (u32, u32)> {
    (0..shape.height).flat_map(move |y| (0..shape.width).map(move |x| (x, y)))
}

fn sum(terms: impl Iterator<Item = u32>) -> u32 {
    terms.fold(0, u32::wrapping_add)
}

const FLAT: fn(Shape) -> [u32; 2] = |shape| [shape.width * shape.height, 1];
const PLANE: fn(Shape) -> [u32; 2] = |shape| [shape.width, shape.height];

const PATHS: [Path; 8] = [
    Path {
        kernel: Stencil::KERNEL,
        threads: PLANE,
        model: |shape, src, dst| {
            for (x, y) in cells(shape) {
                let near = |at: u32, size: u32| [at.saturating_sub(1), at, (at + 1).min(size - 1)];
                let taps = near(y, shape.height).map(|y| near(x, shape.width).map(|x| src(y * shape.width + x)));
                let total = taps.as_flattened().iter().fold(0u32, |sum, &tap| sum.wrapping_mul(3).wrapping_add(tap));
                dst(y * shape.width + x, &|_| total);
            }
        },
    },
    Path {
        kernel: Mirror::KERNEL,
        threads: FLAT,
        model: |shape, src, dst| {
            for (x, y) in cells(shape) {
                dst((shape.height - 1 - y) * shape.width + x, &|_| {
                    sum([y * shape.width + x, y, x + 3].into_iter().map(src))
                });
            }
        },
    },
    Path {
        kernel: Narrow::KERNEL,
        threads: FLAT,
        model: |shape, src, dst| {
            for at in 0..(shape.width * shape.height).next_multiple_of(3) {
                dst(at, &|_| src(at / 3).wrapping_mul(4).wrapping_add(at % 3 + shape.width));
            }
        },
    },
    Path {
        kernel: AlongRows::KERNEL,
        threads: |shape| [shape.height, 1],
        model: |shape, src, dst| {
            let mut total = 0u32;
            for (x, y) in cells(shape) {
                total = total.wrapping_mul(if x == 0 { 0 } else { 5 }).wrapping_add(src(y * shape.width + x));
                dst(y * shape.width + x, &|_| total);
            }
        },
    },
    Path {
        kernel: RowSums::KERNEL,
        threads: |shape| [256 * shape.height, 1],
        model: |shape, src, dst| {
            for y in 0..shape.height {
                dst(y, &|_| sum((0..shape.width).map(|x| src(y * shape.width + x).wrapping_mul(x + 1))));
            }
        },
    },
    Path {
        kernel: Gram::KERNEL,
        threads: PLANE,
        model: |shape, src, dst| {
            let at = |x, y| if x < shape.width && y < shape.height { src(y * shape.width + x) } else { 0 };
            for (x, y) in cells(shape) {
                let products = (x / 16 * 16..).take(16).map(|k| at(k, y / 16 * 16 + x % 16).wrapping_mul(at(k, y)));
                let total = sum(products);
                dst(y * shape.width + x, &|_| total);
            }
        },
    },
    Path {
        kernel: Indirect::KERNEL,
        threads: FLAT,
        model: |shape, src, dst| {
            for id in 0..shape.width * shape.height {
                let run = (src(id) % (shape.width * shape.height)..).take(src(id) as usize % 23);
                let total = sum(run.map(|at| src(at) ^ src(src(at) >> 20)));
                dst(id, &|_| total);
            }
        },
    },
    Path {
        kernel: Tally::KERNEL,
        threads: FLAT,
        model: |shape, src, dst| {
            (0..shape.width * shape.height).for_each(|id| dst(src(id) >> 26, &|old| old.wrapping_add(id)))
        },
    },
];

fn noise(count: u32) -> Vec<u32> {
    (1..=count).map(|at| at.wrapping_mul(0x9e37_79b9).rotate_left(11).wrapping_mul(0x85eb_ca6b)).collect()
}

/// On the CPU, the words lie right against a page that cannot be touched.
fn launch(device: &Device, kernel: &'static Kernel, grid: Grid, shape: Shape, src: &[u32], dst: &[u32]) -> Vec<u32> {
    let at_end = shape.width % 2 == 1;
    let [src, mut dst] = [src, dst].map(|words| device.upload_vec(crate::fence::copy(words, at_end)).unwrap());
    device.launch(kernel, grid, &[Argument::uniform(&shape), Argument::read(&src), Argument::write(&mut dst)]).unwrap();
    dst.to_vec().unwrap()
}

/// Devices on which a load past the end gives zero, and a store there is dropped.
fn native_devices() -> impl Iterator<Item = &'static Device> {
    tests::devices().iter().filter(|device| device.name().starts_with("CPU") || device.name().ends_with("(CUDA)"))
}

fn check(shape: Shape, src_length: u32, dst_length: u32) {
    let (src, before) = (noise(src_length), vec![7; dst_length as usize]);
    for path in &PATHS {
        let mut expected = before.clone();
        let load = |at: u32| src.get(at as usize).copied().unwrap_or(0);
        (path.model)(shape, &load, &mut |at, update| {
            expected.get_mut(at as usize).into_iter().for_each(|it| *it = update(*it))
        });
        for device in native_devices() {
            let actual = launch(device, path.kernel, Grid::threads((path.threads)(shape)), shape, &src, &before);
            let wrong = (0..expected.len()).find(|&at| actual[at] != expected[at]);
            assert_eq!(
                wrong, None,
                "{} on {device}: {shape:?}, lengths {src_length} and {dst_length}",
                path.kernel.name
            );
        }
    }
}

#[test]
fn every_path_computes_the_same() {
    // The last is large enough for CUDA to give a thread several invocations.
    for (width, height) in [(1, 1), (5, 70), (64, 64), (100, 37), (777, 9), (530, 1100)] {
        check(Shape { width, height }, width * height + 64, width * height + 64);
    }
}

#[test]
fn short_buffers_give_zeros_and_drop_stores() {
    for (width, height) in [(64, 64), (301, 70)] {
        let count = width * height;
        for (src_length, dst_length) in
            [(count - 1, count), (count, count - 1), (count / 2 + 3, count / 3), (1, 1), (0, 40), (40, 0)]
        {
            check(Shape { width, height }, src_length, dst_length);
        }
    }
}

#[test]
fn a_racy_kernel_stays_in_its_buffers() {
    for (device, width) in native_devices().flat_map(|device| [(device, 40), (device, 1001)]) {
        let (words, shape) = (noise(width), Shape { width, height: 1 });
        assert_ne!(launch(device, Racy::KERNEL, Grid::threads(200_000), shape, &words, &words), words, "on {device}");
    }
}
