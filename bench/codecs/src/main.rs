//! Times the generated codecs beside encase and a plain copy: `cargo run --release -p codec-bench`.
//!
//! Each side goes between a slice of host values and freshly allocated bytes, and the bytes must agree.

use std::hint::black_box;
use std::time::{Duration, Instant};

use encase::internal::{CreateFrom, ReadFrom, WriteInto};
use encase::{ShaderSize, StorageBuffer};
use kernel_rt::Codec;
use kernel_rt::codec::{decode_slice, encode_slice};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

mod peer {
    use encase::ShaderType;
    use glam::{Mat3, Mat4, Vec2, Vec3, Vec4};

    #[derive(ShaderType)]
    pub(crate) struct Particle {
        position: Vec3,
        velocity: Vec3,
        mass: f32,
        colour: Vec3,
    }

    #[derive(ShaderType)]
    pub(crate) struct Camera {
        exposure: f32,
        eye: Vec3,
        normals: Mat3,
        view: Mat4,
    }

    #[derive(ShaderType)]
    pub(crate) struct Vertex {
        position: Vec4,
        uv: Vec2,
        weight: f32,
        id: u32,
    }
}

const BATCH: Duration = Duration::from_millis(5);
const BATCHES: usize = 9;

/// The median nanoseconds of one call.
fn time<T>(mut work: impl FnMut() -> T) -> f64 {
    let mut batch = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box(work())));
        start.elapsed()
    };
    let calls = (0..31).map(|power| 1 << power).find(|&calls| batch(calls) >= BATCH).unwrap_or(1);
    let mut times = [(); BATCHES].map(|()| batch(calls));
    times.sort();
    times[BATCHES / 2].as_secs_f64() * 1e9 / f64::from(calls)
}

fn compare<Ours: Codec, Peer: ShaderSize + WriteInto + ReadFrom + CreateFrom>(name: &str, count: usize) {
    let numbers: Vec<_> = (0..count * Ours::SIZE / 4).map(|index| index as f32).collect();
    let ours: Vec<Ours> = decode_slice(&encode_slice(&numbers).unwrap());
    let encode = || encode_slice(black_box(&ours)).unwrap().into_owned();
    let bytes = encode();
    let peer_decode = || StorageBuffer::new(black_box(&bytes)).create::<Vec<Peer>>().unwrap();
    let peer = peer_decode();
    let peer_encode = || {
        let mut buffer = StorageBuffer::new(Vec::<u8>::with_capacity(bytes.len()));
        buffer.write(black_box(&peer)).unwrap();
        buffer.into_inner()
    };
    assert_eq!(peer_encode(), bytes, "the layouts of `{name}` differ");

    let copy = time(|| black_box(&bytes).clone());
    let decode = || decode_slice::<Ours>(black_box(&bytes));
    for (verb, ours, peer) in [("encode", time(encode), time(peer_encode)), ("decode", time(decode), time(peer_decode))]
    {
        println!(
            "{name:<9}{count:>8} {verb}{ours:>12.1}{peer:>12.1}{copy:>12.1}{:>10.2}{:>10.2}",
            peer / ours,
            ours / copy
        );
    }
}

fn main() {
    println!("{:<24}{:>12}{:>12}{:>12}{:>10}{:>10}", "ns per call", "ours", "encase", "copy", "speed-up", "/ copy");
    for count in [1, 1000, 100_000] {
        compare::<kernels::types::Particle, peer::Particle>("Particle", count);
        compare::<kernels::types::Camera, peer::Camera>("Camera", count);
        compare::<kernels::types::Vertex, peer::Vertex>("Vertex", count);
    }
}
