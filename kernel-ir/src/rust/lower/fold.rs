//! Rust's arithmetic on known scalars.

use naga::{BinaryOperator as Op, MathFunction as Math};

use super::value::Scalar;
use crate::rust::ty::Prim;

/// The result, if both operands are known. A divisor is not zero, and a shift's count is masked already.
pub(super) fn binary(op: Op, left: Scalar, right: Scalar) -> Option<Scalar> {
    if let Some((a, b)) = left.known_float().zip(right.known_float()) {
        // An `f64` holds enough bits that rounding twice gives the right `f32`.
        let value = match op {
            Op::Add => a + b,
            Op::Subtract => a - b,
            Op::Multiply => a * b,
            Op::Divide => a / b,
            Op::Modulo => a % b,
            _ => return compare(op, a, b),
        };
        // The sign of a NaN would depend on the machine that builds.
        return Some(Scalar::float(left.prim, if value.is_nan() { f64::NAN } else { value }));
    }
    let (a, b) = left.known().zip(right.known())?;
    let value = match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a.wrapping_mul(b),
        Op::Divide => a / b,
        Op::Modulo => a % b,
        Op::And => a & b,
        Op::InclusiveOr => a | b,
        Op::ExclusiveOr => a ^ b,
        Op::ShiftLeft => a << b,
        Op::ShiftRight => a >> b,
        _ => return compare(op, a, b),
    };
    Some(Scalar::of(left.prim, value))
}

fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> Option<Scalar> {
    Some(Scalar::truth(match op {
        Op::Equal => a == b,
        Op::NotEqual => a != b,
        Op::Less => a < b,
        Op::LessEqual => a <= b,
        Op::Greater => a > b,
        Op::GreaterEqual => a >= b,
        _ => return None,
    }))
}

/// The result of an operation on integers or `bool`s that one known operand decides.
pub(super) fn identity(op: Op, left: Scalar, right: Scalar) -> Option<Scalar> {
    if left.prim.is_float() {
        return None;
    }
    let (least, most) = left.prim.range();
    let ones = Scalar::of(left.prim, -1).known();
    let (a, b) = (left.known(), right.known());
    match op {
        Op::Add | Op::InclusiveOr | Op::ExclusiveOr if a == Some(0) => Some(right),
        Op::Add | Op::Subtract | Op::InclusiveOr | Op::ExclusiveOr | Op::ShiftLeft | Op::ShiftRight if b == Some(0) => {
            Some(left)
        }
        Op::Multiply if a == Some(1) => Some(right),
        Op::Multiply | Op::Divide if b == Some(1) => Some(left),
        Op::And if a == ones => Some(right),
        Op::And if b == ones => Some(left),
        Op::And | Op::Multiply if a == Some(0) || b == Some(0) => Some(Scalar::of(left.prim, 0)),
        Op::InclusiveOr if a == ones || b == ones => Some(Scalar::of(left.prim, -1)),
        Op::Less | Op::GreaterEqual if a == Some(most) || b == Some(least) => Some(Scalar::truth(op != Op::Less)),
        Op::Greater | Op::LessEqual if a == Some(least) || b == Some(most) => Some(Scalar::truth(op != Op::Greater)),
        _ => None,
    }
}

/// `value as to`, if the value is known.
pub(super) fn cast(value: Scalar, to: Prim) -> Option<Scalar> {
    let (least, most) = to.range();
    Some(match (value.known_float(), value.known()?) {
        (Some(float), _) if to.is_float() => Scalar::float(to, float),
        (Some(float), _) => Scalar::of(to, (float as i128).clamp(least, most)),
        (None, integer) if to == Prim::F32 => Scalar::float(to, (integer as f32).into()),
        (None, integer) if to == Prim::F64 => Scalar::float(to, integer as f64),
        (None, integer) => Scalar::of(to, integer),
    })
}

/// The result, if the arguments are known and every machine computes the same. That leaves out `exp` and its kin.
pub(super) fn math(function: Math, arguments: &[Scalar]) -> Option<Scalar> {
    let (prim, a, b) = (arguments[0].prim, arguments[0].known()?, arguments[arguments.len() - 1].known()?);
    if let Some(x) = arguments[0].known_float() {
        let value = match function {
            Math::Abs => return Some(Scalar::of(prim, a & !(1 << (prim.bits() - 1)))),
            Math::Floor => x.floor(),
            Math::Ceil => x.ceil(),
            Math::Trunc => x.trunc(),
            Math::Round => x.round_ties_even(),
            Math::Sqrt if x >= 0.0 => x.sqrt(),
            _ => return None,
        };
        return Some(Scalar::float(prim, value));
    }
    let value = match function {
        Math::Min => a.min(b),
        Math::Max => a.max(b),
        Math::CountOneBits => (a as u32).count_ones().into(),
        Math::CountLeadingZeros => (a as u32).leading_zeros().into(),
        Math::CountTrailingZeros => (a as u32).trailing_zeros().into(),
        Math::ReverseBits => (a as u32).reverse_bits().into(),
        _ => return None,
    };
    Some(Scalar::of(prim, value))
}
