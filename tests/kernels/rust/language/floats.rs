//! The exact operations on floats, and vectors and matrices of small whole numbers.

use std::f32::consts::PI;

use kernel_rt::prelude::*;

use super::words::Words;

fn scalars(x: f32, y: f32, words: &mut Words<'_>) {
    words.put([x.round(), x.floor(), x.ceil(), x.trunc(), x.round_ties_even(), x.abs(), -x, x.signum()]);
    words.put([x.min(y), x.max(y), x.clamp(-1.0, PI), x.copysign(y), x % y, x.fract(), x.powi(2), x.to_radians()]);
    words.put([x.is_nan(), x.is_finite(), x.is_infinite(), x.is_normal(), x.is_sign_negative(), x != y, x <= y]);
    words.put([x as u32, x as i32 as u32, x as u8 as u32, x as i16 as u32]);
    words.put((x.total_cmp(&y) as i32, x.partial_cmp(&y).is_some()));
    words.put([f32::INFINITY, f32::MIN, f32::EPSILON, f32::MIN_POSITIVE, 0.1 + 0.2, 16_777_217 as f32, 1e10 as f32]);
}

fn halves(x: f32, bits: u16, words: &mut Words<'_>) {
    let (half, brain) = (f16::from_f32(x), bf16::from_f32(x));
    words.put([half.to_f32(), brain.to_f32(), f16::from_bits(bits).into(), f32::from(-half * f16::ONE)]);
    words.put([half < f16::ONE, brain == bf16::ZERO]);
}

fn vectors(a: u32, b: u32, words: &mut Words<'_>) {
    let cell = (uvec4(a, b, a >> 8, b >> 8) % 9).as_ivec4() - IVec4::splat(4);
    let (p, q) = (cell.xyz().as_vec3(), cell.wzyx().truncate().as_vec3());
    let mut v = 2.0 * p.cross(q) - q / 4.0 + Vec3::Y;
    v *= 0.5;
    v.x += p.dot(q);
    v[a as usize % 3] = v[b as usize % 3].abs();
    words.put((v.to_array(), (-v).clamp(Vec3::NEG_ONE, Vec3::ONE).floor().to_array()));
    words.put([v.min_element(), v.element_sum(), p.distance_squared(q), p.lerp(q, 0.25).z, vec2(3.0, 4.0).length()]);
    words.put((Vec3::select(p.cmplt(q), p, q) == p.min(q), (p.cmpeq(q) | !p.cmpge(Vec3::ZERO)).any()));
    let IVec2 { x, y } = (cell.zw() << 2 ^ IVec2::from((1, 2))).abs().perp();
    words.put((x, y));
    words.put(<[f32; 3]>::from([p, q, Vec3::X].iter().sum::<Vec3>()));

    let tall = Mat2x3::from_cols(p, q) + Mat2x3::from_cols_array(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let square = tall * tall.transpose() + Mat3::from_diagonal(vec3(1.0, 2.0, 3.0));
    words.put((square.to_cols_array_2d(), (tall * p.xy()).to_array()));
    words.put((square.determinant(), (tall.transpose() * tall).determinant()));
    let shear = Mat3::from_cols(Vec3::X, vec3(p.x, 2.0, 0.0), q.with_z(-1.0));
    let moved = Mat4::from_translation(p) * Mat4::from_mat3(shear);
    words.put((moved.inverse().to_cols_array_2d(), moved.transform_point3(q).to_array()));
    words.put((shear.inverse() * shear == Mat3::default(), moved.row(a as usize % 4).to_array()));
}

pub fn run(a: u32, b: u32, words: &mut Words<'_>) {
    scalars(f32::from_bits(a), f32::from_bits(b), words);
    halves(f32::from_bits(a), b as u16, words);
    vectors(a, b, words);
}

#[kernel(workgroup = 8)]
pub fn main(t: Thread, inputs: &[[u32; 2]], out: &mut [u32]) {
    let [a, b] = inputs[t.global_index()];
    run(a, b, &mut Words::of(t, out));
}
