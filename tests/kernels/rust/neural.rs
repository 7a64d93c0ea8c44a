//! The kernels of a language model.

use kernel_rt::prelude::*;

/// A number as a buffer holds it.
pub trait Stored: Copy + Into<f32> {
    fn round_from(value: f32) -> Self;
}

impl Stored for f32 {
    fn round_from(value: f32) -> Self {
        value
    }
}

impl Stored for f16 {
    fn round_from(value: f32) -> Self {
        f16::from_f32(value)
    }
}

fn workgroup_sum(t: Thread, scratch: &mut [f32], value: f32) -> f32 {
    let lid = t.local_index();
    scratch[lid] = value;
    for level in (0..scratch.len().ilog2()).rev() {
        t.barrier();
        let stride = 1 << level;
        if lid < stride {
            scratch[lid] += scratch[lid + stride];
        }
    }
    t.barrier();
    scratch[0]
}

/// Scales each row to a mean square of one, and then by `weight`. One workgroup takes one row.
#[kernel(workgroup = GROUP)]
pub fn rms_norm<T: Stored, const GROUP: usize>(
    t: Thread,
    epsilon: f32,
    weight: &[f32],
    rows: &mut [T],
    scratch: &mut Shared<[f32; GROUP]>,
) {
    let width = weight.len();
    let row = &mut rows[t.group_index() * width..][..width];
    let mut squares = 0.0;
    for &value in row.iter().skip(t.local_index()).step_by(GROUP) {
        squares += value.into().powi(2);
    }
    let scale = (workgroup_sum(t, &mut scratch[..], squares) / width as f32 + epsilon).rsqrt();
    for (value, weight) in row.iter_mut().zip(weight).skip(t.local_index()).step_by(GROUP) {
        *value = T::round_from((*value).into() * scale * weight);
    }
}

pub struct Rotary {
    /// The pairs of a head.
    pub pairs: u32,
    pub theta: f32,
}

/// Rotates each pair by an angle that grows with its position. `x` is the pair and `y` the position.
#[kernel(workgroup = [8, 8])]
pub fn rope(t: Thread, rotary: Rotary, pairs: &mut [Vec2]) {
    let UVec3 { x: pair, y: position, .. } = t.global_id();
    if pair < rotary.pairs
        && let Some(value) = pairs.get_mut((position * rotary.pairs + pair) as usize)
    {
        let frequency = rotary.theta.powf(-(pair as f32) / rotary.pairs as f32);
        *value = Mat2::from_angle(position as f32 * frequency) * *value;
    }
}

pub const BLOCK: usize = 32;

/// Weights that share one scale.
#[derive(Clone, Copy)]
pub struct Block {
    pub scale: f16,
    pub weights: [i8; BLOCK],
}

impl Block {
    fn dot(&self, input: &[bf16]) -> f32 {
        let mut sum = 0.0;
        for (&weight, value) in self.weights.iter().zip(input) {
            sum += f32::from(weight) * value.to_f32();
        }
        sum * self.scale.to_f32()
    }
}

/// Multiplies a quantised matrix by a vector, one row per invocation.
#[kernel]
pub fn matvec(t: Thread, matrix: &[Block], input: &[bf16], output: &mut [f32]) {
    let Some(result) = output.get_mut(t.global_index()) else { return };
    let row = &matrix[t.global_index() * input.len() / BLOCK..];
    *result = 0.0;
    for (block, part) in row.iter().zip(input.chunks_exact(BLOCK)) {
        *result += block.dot(part);
    }
}

pub const HEAD: usize = 8;
const TILE: usize = 16;

type Head = [f32; HEAD];

fn dot(a: &Head, b: &Head) -> f32 {
    let mut sum = 0.0;
    for (a, b) in std::iter::zip(a, b) {
        sum += a * b;
    }
    sum
}

/// Causal attention with a running softmax, one query per invocation.
#[kernel(workgroup = TILE)]
pub fn attention(
    t: Thread,
    queries: &[Head],
    keys: &[Head],
    values: &[Head],
    output: &mut [Head],
    tile: &mut Shared<[(Head, Head); TILE]>,
) {
    let position = t.global_index();
    let query = queries.get(position).copied().unwrap_or_default();
    let (mut peak, mut total, mut mixed) = (f32::MIN, 0.0, [0.0; HEAD]);
    for (number, (keys, values)) in keys.chunks(TILE).zip(values.chunks(TILE)).enumerate() {
        if let Some((key, value)) = keys.get(t.local_index()).zip(values.get(t.local_index())) {
            tile[t.local_index()] = (*key, *value);
        }
        t.barrier();
        for (key, value) in tile[..keys.len()].iter().take((position + 1).saturating_sub(number * TILE)) {
            let score = dot(&query, key) / (HEAD as f32).sqrt();
            let higher = peak.max(score);
            let (fade, weight) = ((peak - higher).exp(), (score - higher).exp());
            (peak, total) = (higher, total * fade + weight);
            for (mixed, value) in mixed.iter_mut().zip(value) {
                *mixed = *mixed * fade + weight * value;
            }
        }
        t.barrier();
    }
    if position < output.len() {
        for (result, mixed) in output[position].iter_mut().zip(mixed) {
            *result = mixed / total;
        }
    }
}
