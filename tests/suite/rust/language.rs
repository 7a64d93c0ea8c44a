//! What our compiler makes of pure Rust equals what rustc makes of it.

use kernel_rt::{Argument, Grid, Kernel};
use tests::kernels::rust::language as compiled;

use super::sources::language::words::{WORDS, Words};
use super::sources::language::{floats, flow, integers, items, slices, wide};
use super::{noise, on_each_device};

fn with_edges(edges: &[u32]) -> Vec<[u32; 2]> {
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b]));
    let random = noise(2000, 1);
    let shortened = random.chunks(4).map(|words| [words[0] >> (words[1] % 32), words[2] >> (words[3] % 32)]);
    pairs.chain(shortened).take(512).collect()
}

fn integer_inputs() -> Vec<[u32; 2]> {
    with_edges(&[0, 1, 2, 27, 31, 32, 0x7f, 0x80, 0xff, 0x8000, 0xffff, i32::MAX as u32, 1 << 31, !1, !0])
}

/// With no subnormals, which GPUs may flush.
fn float_inputs() -> Vec<[u32; 2]> {
    let edges = [0.0, -0.0, 0.5, -1.5, 2.5, 0.49999997, 65520.0, 6.1e-5, 8388609.0, 2147483648.0, -3e9, 4294967296.0];
    let edges: Vec<_> = edges.into_iter().chain([f32::MAX, f32::NEG_INFINITY, f32::NAN]).map(f32::to_bits).collect();
    let moderate = |bits: u32| if edges.contains(&bits) { bits } else { (bits as i32 as f32 / -1024.0).to_bits() };
    with_edges(&edges).into_iter().map(|pair| pair.map(moderate)).collect()
}

fn compare(kernel: &'static Kernel, run: fn(u32, u32, &mut Words<'_>), inputs: &[[u32; 2]]) {
    let mut expected = vec![0; inputs.len() * WORDS];
    for (&[a, b], out) in inputs.iter().zip(expected.chunks_mut(WORDS)) {
        run(a, b, &mut Words::new(out));
    }
    on_each_device(|device| {
        let (given, mut out) = (device.upload(inputs)?, device.zeroed::<u32>(expected.len())?);
        device.launch(kernel, Grid::threads(inputs.len()), &[Argument::read(&given), Argument::write(&mut out)])?;
        let found = out.to_vec()?;
        let first_wrong = |word: usize| {
            let at = (word..found.len()).step_by(WORDS).find(|&at| found[at] != expected[at])?;
            Some(format!("word {word} for {:x?} is {:#x}, not {:#x}", inputs[at / WORDS], found[at], expected[at]))
        };
        let wrong: Vec<_> = (0..WORDS).filter_map(first_wrong).collect();
        assert!(wrong.is_empty(), "on {device}: {wrong:#?}");
        Ok(())
    });
}

#[test]
fn control_flow_and_patterns() {
    compare(compiled::flow::Main::KERNEL, flow::run, &integer_inputs());
}

#[test]
fn items_and_generics() {
    compare(compiled::items::Main::KERNEL, items::run, &integer_inputs());
}

#[test]
fn slices_and_iterators() {
    compare(compiled::slices::Main::KERNEL, slices::run, &integer_inputs());
}

#[test]
fn integer_methods() {
    compare(compiled::integers::Main::KERNEL, integers::run, &integer_inputs());
}

#[test]
fn wide_numbers() {
    compare(compiled::wide::Main::KERNEL, wide::run, &integer_inputs());
    compare(compiled::wide::Main::KERNEL, wide::run, &float_inputs());
}

#[test]
fn floats_vectors_and_matrices() {
    compare(compiled::floats::Main::KERNEL, floats::run, &float_inputs());
}
