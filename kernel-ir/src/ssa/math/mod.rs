//! Transcendental functions on `F32`, spelled out in plain arithmetic, so that every native target computes the same.

mod derived;
mod elementary;

pub(super) use self::derived::*;
pub(super) use self::elementary::{exp_by_hardware, expand};
use super::builder::{Builder, Operand};
use super::{Binary, Elementary, Fusion, Type, Unary, Value};
use crate::FloatMode;

const SIGN_BIT: u32 = 1 << 31;
const MANTISSA_BITS: u32 = 23;
const EXPONENT_BIAS: u32 = 127;

impl Builder {
    pub(super) fn elementary(&mut self, function: Elementary, x: Value) -> Value {
        if self.constant(x).is_some() { expand(self, function, x) } else { self.unary(Unary::Elementary(function), x) }
    }

    /// `x * y + z`, fused where that is allowed. The functions here keep their bounds either way.
    fn multiply_add(&mut self, x: Value, y: impl Operand, z: impl Operand) -> Value {
        let (y, z) = (self.like(x, y), self.like(x, z));
        if self.float == FloatMode::Fused {
            return self.mul_add(Fusion::Allowed, x, y, z);
        }
        let product = self.mul(x, y);
        self.add(product, z)
    }

    /// The polynomial with these coefficients, the constant one first.
    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let highest = self.like(x, coefficients[coefficients.len() - 1]);
        coefficients.iter().rev().skip(1).fold(highest, |sum, &coefficient| self.multiply_add(sum, x, coefficient))
    }

    /// `x + x^3 * p(x^2)`.
    fn odd_polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let square = self.mul(x, x);
        let (cube, tail) = (self.mul(square, x), self.polynomial(square, coefficients));
        self.multiply_add(cube, tail, x)
    }

    /// A clamp that keeps a NaN.
    fn confine(&mut self, x: Value, low: f64, high: f64) -> Value {
        let below = self.less(x, low);
        let raised = self.replace_if(below, x, low);
        let above = self.greater(raised, high);
        self.replace_if(above, raised, high)
    }

    /// `x`, negated if the sign bit of the `I32` or `F32` `sign` is set.
    fn flip_sign(&mut self, x: Value, sign: Value) -> Value {
        let (bits, sign) = (self.bitcast(Type::I32, x), self.bitcast(Type::I32, sign));
        let sign = self.and(sign, SIGN_BIT);
        let flipped = self.xor(bits, sign);
        self.bitcast(Type::F32, flipped)
    }

    /// `2^exponent`, for the exponents of normal numbers.
    fn power_of_two(&mut self, exponent: Value) -> Value {
        let biased = self.add(exponent, EXPONENT_BIAS);
        let bits = self.shl(biased, MANTISSA_BITS);
        self.bitcast(Type::F32, bits)
    }

    /// A positive `x` as `m * 2^e`, with `m` at least `least` and under twice that. Returns `m` and the `I32` `e`.
    fn split_exponent(&mut self, x: Value, least: f32) -> (Value, Value) {
        let subnormal = self.less(x, f64::from(f32::MIN_POSITIVE));
        let raised = self.mul(x, f64::from(1u32 << MANTISSA_BITS));
        let normal = self.select(subnormal, raised, x);
        let bits = self.bitcast(Type::I32, normal);
        let shifted = self.sub(bits, least.to_bits());
        let (fraction, exponent) =
            (self.and(shifted, (1 << MANTISSA_BITS) - 1), self.apply(Binary::ShrSigned, shifted, MANTISSA_BITS));
        let (mantissa, lowered) = (self.add(fraction, least.to_bits()), self.sub(exponent, MANTISSA_BITS));
        (self.bitcast(Type::F32, mantissa), self.select(subnormal, lowered, exponent))
    }
}
