//! WGSL's operators and conversions, on the bits of scalars.

use half::f16;
use naga::{BinaryOperator as Op, Literal, Scalar, ScalarKind as Kind, UnaryOperator};

pub(crate) fn literal(literal: Literal) -> u64 {
    match literal {
        Literal::F64(value) | Literal::AbstractFloat(value) => value.to_bits(),
        Literal::F32(value) => value.to_bits().into(),
        Literal::F16(value) => value.to_bits().into(),
        Literal::U16(value) => value.into(),
        Literal::I16(value) => (value as u16).into(),
        Literal::U32(value) => value.into(),
        Literal::I32(value) => (value as u32).into(),
        Literal::U64(value) => value,
        Literal::I64(value) | Literal::AbstractInt(value) => value as u64,
        Literal::Bool(value) => value.into(),
    }
}

pub(crate) fn bit_count(scalar: Scalar) -> u32 {
    u32::from(scalar.width) * 8
}

/// The value of an integer or a `bool`.
pub(crate) fn integer(scalar: Scalar, bits: u64) -> i128 {
    let unused = 64 - bit_count(scalar);
    if scalar.kind == Kind::Sint { (((bits << unused) as i64) >> unused).into() } else { bits.into() }
}

/// The low bits of an integer.
pub(crate) fn wrap(scalar: Scalar, value: i128) -> u64 {
    value as u64 & (u64::MAX >> (64 - bit_count(scalar)))
}

pub(crate) fn range(scalar: Scalar) -> (i128, i128) {
    let count = 1i128 << bit_count(scalar);
    if scalar.kind == Kind::Sint { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

pub(crate) fn float(scalar: Scalar, bits: u64) -> f64 {
    match scalar.width {
        2 => f16::from_bits(bits as u16).to_f64(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The nearest float. An `f64` has so many bits that this rounds the basic operations of narrower floats exactly.
pub(crate) fn round(scalar: Scalar, value: f64) -> u64 {
    match scalar.width {
        2 => f16::from_f32(value as f32).to_bits().into(),
        4 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Rounds a step inside an operation. Those of `f16` are done in `f32`.
pub(crate) fn step(scalar: Scalar, value: f64) -> f64 {
    if scalar.width == 8 { value } else { (value as f32).into() }
}

pub(crate) fn unary(op: UnaryOperator, scalar: Scalar, bits: u64) -> u64 {
    match op {
        UnaryOperator::Negate if scalar.kind == Kind::Float => bits ^ (1 << (bit_count(scalar) - 1)),
        UnaryOperator::Negate => wrap(scalar, -integer(scalar, bits)),
        UnaryOperator::LogicalNot => bits ^ 1,
        UnaryOperator::BitwiseNot => wrap(scalar, (!bits).into()),
    }
}

fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> u64 {
    u64::from(match op {
        Op::Equal => a == b,
        Op::NotEqual => a != b,
        Op::Less => a < b,
        Op::LessEqual => a <= b,
        Op::Greater => a > b,
        _ => a >= b,
    })
}

pub(crate) fn binary(op: Op, scalar: Scalar, left: u64, right: u64) -> u64 {
    if scalar.kind == Kind::Float {
        let (a, b) = (float(scalar, left), float(scalar, right));
        let value = match op {
            Op::Add => a + b,
            Op::Subtract => a - b,
            Op::Multiply => a * b,
            Op::Divide => a / b,
            Op::Modulo => a - step(scalar, b * step(scalar, a / b).trunc()),
            _ => return compare(op, a, b),
        };
        return round(scalar, value);
    }
    let (a, b, count) = (integer(scalar, left), integer(scalar, right), right as u32 % bit_count(scalar));
    let value = match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a.wrapping_mul(b),
        Op::Divide => a.checked_div(b).unwrap_or(a),
        Op::Modulo => a.checked_rem(b).unwrap_or(0),
        Op::And | Op::LogicalAnd => a & b,
        Op::InclusiveOr | Op::LogicalOr => a | b,
        Op::ExclusiveOr => a ^ b,
        Op::ShiftLeft => a << count,
        Op::ShiftRight => a >> count,
        _ => return compare(op, a, b),
    };
    wrap(scalar, value)
}

/// The lesser, or the greater. A NaN loses to a number, and of two zeros the left wins.
pub(crate) fn extreme(scalar: Scalar, greatest: bool, left: u64, right: u64) -> u64 {
    let right_wins = binary(if greatest { Op::Greater } else { Op::Less }, scalar, right, left) != 0;
    if right_wins || (scalar.kind == Kind::Float && float(scalar, left).is_nan()) { right } else { left }
}

pub(crate) fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match (from.kind, to.kind) {
        (Kind::Float, Kind::Bool) => (float(from, bits) != 0.0).into(),
        (_, Kind::Bool) => (bits != 0).into(),
        (Kind::Float, Kind::Float) => round(to, float(from, bits)),
        (Kind::Float, _) => {
            // It clamps to the outermost floats that the integer holds.
            let (least, most) = range(to);
            let beyond = (most + 1) as f64;
            let greatest = match from.width {
                2 => f16::MAX.to_f64().min(most as f64),
                4 => (beyond as f32).next_down().into(),
                _ => beyond.next_down(),
            };
            let least = if from.width == 2 { f16::MIN.to_f64().max(least as f64) } else { least as f64 };
            wrap(to, float(from, bits).max(least).min(greatest) as i128)
        }
        (_, Kind::Float) if to.width == 8 => round(to, integer(from, bits) as f64),
        (_, Kind::Float) => round(to, (integer(from, bits) as f32).into()),
        _ => wrap(to, integer(from, bits)),
    }
}

/// The same bytes as scalars of another width.
pub(crate) fn reinterpret(from: Scalar, to: Scalar, words: &[u64]) -> Vec<u64> {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(from.width.into())).collect();
    bytes.chunks(to.width.into()).map(|part| part.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))).collect()
}
