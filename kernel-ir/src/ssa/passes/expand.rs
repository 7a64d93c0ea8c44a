//! Spells out the operations that no target has.

use crate::ssa::builder::{Builder, Builds};
use crate::ssa::rewrite::{Copier, Mapping, Rewrite};
use crate::ssa::{Binary, Block, Elementary, Op, Statement, Type, Unary, Value, math};

/// Which operations go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::ssa) enum Expansion {
    /// Elementary functions, and `Bool`s in memory.
    Functions,
    /// The same, on a GPU with [`Unary::HardwareExp2`].
    FunctionsByHardware,
    /// Remainders, signed division, and division by a constant. They go last, as they say more than their parts.
    Division,
}

pub(in crate::ssa) fn expand(builder: &mut Builder, body: &[Statement], expansion: Expansion) -> Block {
    Expander { copier: Copier::new(builder), expansion }.rewrite(body)
}

struct Expander<'a> {
    copier: Copier<'a>,
    expansion: Expansion,
}

impl Rewrite for Expander<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let value = match *statement {
            Statement::Let(value) => value,
            Statement::Store(access, value) => {
                let (access, value) = (self.copier.access(access), self.get(value));
                return self.builder().store_word(access, value);
            }
            _ => return self.copy(statement),
        };
        let (op, b) = (self.copier.operation(value), &mut *self.copier.builder);
        let ty = b[value].ty;
        let expanded = match (op, self.expansion) {
            (Op::Load(access), _) => b.load_word(ty, access),
            (
                Op::Unary(Unary::Elementary(function @ (Elementary::Exp | Elementary::Exp2)), x),
                Expansion::FunctionsByHardware,
            ) => math::exp_by_hardware(b, x, function == Elementary::Exp2),
            (Op::Unary(Unary::Elementary(function), x), _) => math::expand(b, function, x),
            (
                Op::Binary(op @ (Binary::Div | Binary::DivSigned | Binary::Rem | Binary::RemSigned), x, y),
                Expansion::Division,
            ) if !ty.is_float() => divide(b, op, x, y),
            _ => b.operation(ty, op),
        };
        self.set(value, expanded);
    }
}

fn divide(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let quotient = if matches!(op, Binary::Div | Binary::Rem) {
        divide_unsigned(b, x, y)
    } else {
        let (dividend, divisor) = (b.abs_integer(x), b.abs_integer(y));
        let (magnitude, signs) = (divide_unsigned(b, dividend, divisor), b.xor(x, y));
        let sign = b.apply(Binary::ShrSigned, signs, b[x].ty.bits() - 1);
        let flipped = b.xor(magnitude, sign);
        b.sub(flipped, sign)
    };
    if matches!(op, Binary::Div | Binary::DivSigned) {
        return quotient;
    }
    let multiple = b.mul(quotient, y);
    b.sub(x, multiple)
}

/// Multiplies by the reciprocal of a constant divisor, after Granlund and Montgomery.
fn divide_unsigned(b: &mut Builder, x: Value, y: Value) -> Value {
    let Some(divisor) = b.constant(y).filter(|it| b[x].ty == Type::I32 && *it > 2 && !it.is_power_of_two()) else {
        return b.div(x, y);
    };
    let (shift, greatest) = (divisor.ilog2(), b[x].range.bounds(false).1 as u64);
    let multiplier = (1u64 << (32 + shift)).div_ceil(divisor);
    let excess = multiplier * divisor - (1 << (32 + shift));
    if excess * greatest < 1 << (32 + shift) {
        let high = b.apply(Binary::MulHigh, x, multiplier as u32);
        return b.shr(high, shift);
    }
    // The multiplier needs 33 bits. Its top bit is added by hand, in a way that cannot overflow.
    let multiplier = (1u128 << (33 + shift)).div_ceil(divisor.into());
    let high = b.apply(Binary::MulHigh, x, multiplier as u32);
    let rest = b.sub(x, high);
    let half = b.shr(rest, 1);
    let sum = b.add(half, high);
    b.shr(sum, shift)
}
