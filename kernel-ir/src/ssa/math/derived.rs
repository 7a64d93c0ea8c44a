//! Functions that are built from the elementary ones.

use std::f64::consts::{LN_2, PI};

use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Elementary, Type, Unary, Value};

/// Past this, `x^2 + 1` is `x^2`.
const HUGE: f64 = 1e8;

pub(in crate::ssa) fn tan(b: &mut Builder, x: Value) -> Value {
    let (sine, cosine) = (b.elementary(Elementary::Sin, x), b.elementary(Elementary::Cos, x));
    b.div(sine, cosine)
}

pub(in crate::ssa) fn atan2(b: &mut Builder, y: Value, x: Value) -> Value {
    let (rise, run) = (b.unary(Unary::Abs, y), b.unary(Unary::Abs, x));
    // Two zeros or two infinities have no quotient.
    let (slope, diagonal, flat) = (b.div(rise, run), b.equal(rise, run), b.equal(rise, 0.0));
    let limit = b.like(x, 1.0);
    let limit = b.replace_if(flat, limit, 0.0);
    let slope = b.select(diagonal, limit, slope);
    let (angle, half_turn, bits) = (b.elementary(Elementary::Atan, slope), b.like(x, PI), b.bitcast(Type::I32, x));
    let (backwards, mirrored) = (b.less_signed(bits, 0), b.sub(half_turn, angle));
    let angle = b.select(backwards, mirrored, angle);
    b.flip_sign(angle, y)
}

/// `sqrt(1 - x^2)`.
fn other_leg(b: &mut Builder, x: Value) -> Value {
    let one = b.like(x, 1.0);
    let (below, above) = (b.sub(one, x), b.add(one, x));
    let square = b.mul(below, above);
    b.unary(Unary::Sqrt, square)
}

pub(in crate::ssa) fn asin(b: &mut Builder, x: Value) -> Value {
    let leg = other_leg(b, x);
    let slope = b.div(x, leg);
    b.elementary(Elementary::Atan, slope)
}

pub(in crate::ssa) fn acos(b: &mut Builder, x: Value) -> Value {
    let leg = other_leg(b, x);
    atan2(b, leg, x)
}

/// `e^|x| / 2` and `e^-|x| / 2`. Squaring the root keeps the first finite for as long as it should be.
fn half_exponentials(b: &mut Builder, x: Value) -> (Value, Value) {
    let magnitude = b.unary(Unary::Abs, x);
    let half = b.mul(magnitude, 0.5);
    let root = b.elementary(Elementary::Exp, half);
    let (half_root, quarter) = (b.mul(root, 0.5), b.like(x, 0.25));
    let grown = b.mul(half_root, root);
    (grown, b.div(quarter, grown))
}

pub(in crate::ssa) fn sinh(b: &mut Builder, x: Value) -> Value {
    let (grown, shrunk) = half_exponentials(b, x);
    let far = b.sub(grown, shrunk);
    let far = b.flip_sign(far, x);
    let near = b.odd_polynomial(x, &[1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362880.0]);
    let magnitude = b.unary(Unary::Abs, x);
    let is_near = b.less(magnitude, 1.0);
    b.select(is_near, near, far)
}

pub(in crate::ssa) fn cosh(b: &mut Builder, x: Value) -> Value {
    let (grown, shrunk) = half_exponentials(b, x);
    b.add(grown, shrunk)
}

/// `ln(1 + x)`, which stays accurate for small `x` by making up for the rounding of the sum.
fn log_one_plus(b: &mut Builder, x: Value) -> Value {
    let sum = b.add(x, 1.0);
    let (logarithm, kept) = (b.elementary(Elementary::Log, sum), b.sub(sum, 1.0));
    let lost = b.sub(x, kept);
    let correction = b.div(lost, sum);
    let (corrected, is_small) = (b.add(logarithm, correction), b.less(x, HUGE));
    b.select(is_small, corrected, logarithm)
}

/// `ln(1 + excess)`, or `ln(2x)` where `x` is so large that computing `excess` could overflow.
fn area(b: &mut Builder, x: Value, excess: Value) -> Value {
    let is_huge = b.greater(x, HUGE);
    let argument = b.select(is_huge, x, excess);
    let logarithm = log_one_plus(b, argument);
    let doubled = b.add(logarithm, LN_2);
    b.select(is_huge, doubled, logarithm)
}

pub(in crate::ssa) fn asinh(b: &mut Builder, x: Value) -> Value {
    let (magnitude, square) = (b.unary(Unary::Abs, x), b.mul(x, x));
    let radicand = b.add(square, 1.0);
    let root = b.unary(Unary::Sqrt, radicand);
    let denominator = b.add(root, 1.0);
    let root_excess = b.div(square, denominator);
    let excess = b.add(magnitude, root_excess);
    let result = area(b, magnitude, excess);
    b.flip_sign(result, x)
}

pub(in crate::ssa) fn acosh(b: &mut Builder, x: Value) -> Value {
    let (below, above) = (b.sub(x, 1.0), b.add(x, 1.0));
    let radicand = b.mul(below, above);
    let root = b.unary(Unary::Sqrt, radicand);
    let excess = b.add(below, root);
    let (result, undefined) = (area(b, x, excess), b.less(x, 1.0));
    b.replace_if(undefined, result, f64::NAN)
}

pub(in crate::ssa) fn atanh(b: &mut Builder, x: Value) -> Value {
    let (magnitude, one) = (b.unary(Unary::Abs, x), b.like(x, 1.0));
    let (twice, rest) = (b.mul(magnitude, 2.0), b.sub(one, magnitude));
    let excess = b.div(twice, rest);
    let logarithm = log_one_plus(b, excess);
    let result = b.mul(logarithm, 0.5);
    b.flip_sign(result, x)
}

/// `2^(y * log2(x))`, as WGSL defines it, and 1 for `y = 0`.
pub(in crate::ssa) fn pow(b: &mut Builder, x: Value, y: Value) -> Value {
    let logarithm = b.elementary(Elementary::Log2, x);
    let exponent = b.mul(y, logarithm);
    let (power, trivial) = (b.elementary(Elementary::Exp2, exponent), b.equal(y, 0.0));
    b.replace_if(trivial, power, 1.0)
}

pub(in crate::ssa) fn ldexp(b: &mut Builder, x: Value, exponent: Value) -> Value {
    let clamp = |b: &mut Builder, exponent, limit: i32| {
        let raised = b.apply(Binary::MaxSigned, exponent, -limit);
        b.apply(Binary::MinSigned, raised, limit)
    };
    // Three normal factors reach from any float to any other. The largest comes last, so that only it rounds.
    let mut rest = clamp(b, exponent, 300);
    let parts = [(); 3].map(|()| {
        let part = clamp(b, rest, 126);
        rest = b.sub(rest, part);
        part
    });
    parts.into_iter().rev().fold(x, |product, part| {
        let factor = b.power_of_two(part);
        b.mul(product, factor)
    })
}

/// The fraction and the exponent.
pub(in crate::ssa) fn frexp(b: &mut Builder, x: Value) -> (Value, Value) {
    let magnitude = b.unary(Unary::Abs, x);
    let (fraction, exponent) = b.split_exponent(magnitude, 0.5);
    let (finite, nonzero) = (b.less(magnitude, f64::INFINITY), b.greater(magnitude, 0.0));
    let (ordinary, fraction, zero) = (b.and(finite, nonzero), b.flip_sign(fraction, x), b.int(0));
    (b.select(ordinary, fraction, x), b.select(ordinary, exponent, zero))
}
