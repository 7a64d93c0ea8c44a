//! The elementary functions: a reduction to a small interval, and a minimax polynomial for the relative error there.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E};

use super::{EXPONENT_BIAS, MANTISSA_BITS};
use crate::ssa::builder::Builder;
use crate::ssa::{Elementary, Fusion, Type, Unary, Value};

/// Adding this rounds a small float to an integer, which then stands in the low bits.
const ROUNDER: f64 = (3u32 << (MANTISSA_BITS - 1)) as f64;
/// ln 2 in two parts. The first is short, so that its small multiples are exact.
const LN_2_PARTS: [f64; 2] = [0.693359375, LN_2 - 0.693359375];
/// Pi in four parts. The first three have eight bits each, for multiples up to 2^16.
const PI_PARTS: [f64; 4] = [3.140625, 9.6893310546875e-4, -1.2814998626708984e-6, 1.984187159361081e-9];

/// `e^r` within half of ln 2.
const EXP: [f64; 6] = [1.0, 0.9999997, 0.49999145, 0.1666764, 0.04189839, 0.008290229];
/// `2^r` within one half.
#[allow(clippy::approx_constant)]
const EXP2: [f64; 6] = [1.0, 0.693147, 0.24022242, 0.055507336, 0.009671513, 0.0013264727];
/// `(ln(1 + f) - f) / f^2` for `1 + f` within a factor of the root of two.
const LOG: [f64; 8] =
    [-0.4999999, 0.3333395, -0.25001755, 0.19962072, -0.16570508, 0.14917974, -0.14307521, 0.08734841];
/// The odd terms after the first, up to half of pi.
const SIN: [f64; 4] = [-0.16666658, 0.00833305, -0.00019808306, 2.602776e-6];
/// The odd terms after the first, up to [`TANH_REACH`].
const TANH: [f64; 5] = [-0.3333328, 0.13331442, -0.053739715, 0.020639086, -0.005704987];
const TANH_REACH: f64 = 0.625;
/// The odd terms after the first, up to one.
const ATAN: [f64; 8] =
    [-0.33333153, 0.19993773, -0.14211056, 0.106660046, -0.07552214, 0.04321185, -0.016367923, 0.002920691];

pub(in crate::ssa) fn expand(b: &mut Builder, function: Elementary, x: Value) -> Value {
    match function {
        Elementary::Exp | Elementary::Exp2 => exp(b, x, function == Elementary::Exp2),
        Elementary::Log | Elementary::Log2 => log(b, x, function == Elementary::Log2),
        Elementary::Sin => sine(b, x, 0.0),
        Elementary::Cos => sine(b, x, 0.5),
        Elementary::Tanh => tanh(b, x),
        Elementary::Atan => atan(b, x),
    }
}

fn exp(b: &mut Builder, x: Value, base_two: bool) -> Value {
    let x = if base_two { b.confine(x, -151.0, 129.0) } else { b.confine(x, -105.0, 89.0) };
    // The power of two is applied in two halves, so that subnormals and infinity come out right. This biases both.
    let rounder = ROUNDER + f64::from(2 * EXPONENT_BIAS);
    let biased = if base_two { b.add(x, rounder) } else { b.multiply_add(x, LOG2_E, rounder) };
    let whole = b.sub(biased, rounder);
    let fraction = if base_two {
        let rest = b.sub(x, whole);
        b.polynomial(rest, &EXP2)
    } else {
        let rest = LN_2_PARTS.iter().fold(x, |rest, part| b.multiply_add(whole, -part, rest));
        b.polynomial(rest, &EXP)
    };
    let bits = b.bitcast(Type::I32, biased);
    let (both, halved) = (b.shl(bits, MANTISSA_BITS), b.shl(bits, MANTISSA_BITS - 1));
    let first = b.and(halved, f32::INFINITY.to_bits());
    let second = b.sub(both, first);
    [first, second].into_iter().fold(fraction, |product, factor| {
        let factor = b.bitcast(Type::F32, factor);
        b.mul(product, factor)
    })
}

/// `exp` or `exp2` on a GPU that has [`Unary::HardwareExp2`] and a fused multiply-add.
pub(in crate::ssa) fn exp_by_hardware(b: &mut Builder, x: Value, base_two: bool) -> Value {
    let high = if base_two { 1.0 } else { f64::from(LOG2_E as f32) };
    let [factor, low] = [high, LOG2_E - high].map(|part| b.like(x, part));
    let estimate = b.mul(x, factor);
    let raised = b.max(estimate, -126.0);
    let clamped = b.min(raised, 126.0);
    let biased = b.add(clamped, ROUNDER + f64::from(EXPONENT_BIAS));
    let whole = b.sub(biased, ROUNDER + f64::from(EXPONENT_BIAS));
    let negated = b.negate(whole);
    let mut rest = b.mul_add(Fusion::Required, x, factor, negated);
    if !base_two {
        rest = b.mul_add(Fusion::Required, x, low, rest);
    }
    let bits = b.bitcast(Type::I32, biased);
    let scale = b.shl(bits, MANTISSA_BITS);
    let (fraction, scale) = (b.unary(Unary::HardwareExp2, rest), b.bitcast(Type::F32, scale));
    b.mul(fraction, scale)
}

fn log(b: &mut Builder, x: Value, base_two: bool) -> Value {
    let (mantissa, exponent) = b.split_exponent(x, FRAC_1_SQRT_2 as f32);
    let (f, exponent) = (b.sub(mantissa, 1.0), b.convert(Unary::SignedToFloat, Type::F32, exponent));
    let (square, tail) = (b.mul(f, f), b.polynomial(f, &LOG));
    let near_one = b.multiply_add(square, tail, f);
    let result =
        if base_two { b.multiply_add(near_one, LOG2_E, exponent) } else { b.multiply_add(exponent, LN_2, near_one) };

    let (finite, negative, zero) = (b.less(x, f64::INFINITY), b.less(x, 0.0), b.equal(x, 0.0));
    let result = b.select(finite, result, x);
    let result = b.replace_if(negative, result, f64::NAN);
    b.replace_if(zero, result, f64::NEG_INFINITY)
}

/// `sin(x + phase * pi)`.
fn sine(b: &mut Builder, x: Value, phase: f64) -> Value {
    let turns = if phase == 0.0 { b.mul(x, FRAC_1_PI) } else { b.multiply_add(x, FRAC_1_PI, phase) };
    let rounded = b.add(turns, ROUNDER);
    let whole = b.sub(rounded, ROUNDER);
    let multiple = b.sub(whole, phase);
    let rest = PI_PARTS.iter().fold(x, |rest, part| b.multiply_add(multiple, -part, rest));
    // Far out the reduction fails, and the result should still be a possible one.
    let rest = b.confine(rest, -1.6, 1.6);
    let bits = b.bitcast(Type::I32, rounded);
    let odd = b.shl(bits, 31);
    let rest = b.flip_sign(rest, odd);
    b.odd_polynomial(rest, &SIN)
}

fn tanh(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.unary(Unary::Abs, x);
    let twice = b.mul(magnitude, 2.0);
    let (grown, one, two) = (exp(b, twice, false), b.like(x, 1.0), b.like(x, 2.0));
    let denominator = b.add(grown, one);
    let shortfall = b.div(two, denominator);
    let (far, near) = (b.sub(one, shortfall), b.odd_polynomial(magnitude, &TANH));
    let is_near = b.less(magnitude, TANH_REACH);
    let result = b.select(is_near, near, far);
    b.flip_sign(result, x)
}

fn atan(b: &mut Builder, x: Value) -> Value {
    let (magnitude, one, quarter_turn) = (b.unary(Unary::Abs, x), b.like(x, 1.0), b.like(x, FRAC_PI_2));
    let (is_steep, inverse) = (b.greater(magnitude, one), b.div(one, magnitude));
    let slope = b.select(is_steep, inverse, magnitude);
    let angle = b.odd_polynomial(slope, &ATAN);
    let complement = b.sub(quarter_turn, angle);
    let result = b.select(is_steep, complement, angle);
    b.flip_sign(result, x)
}
