//! Operations on constants, which are bit patterns.

use half::f16;

use super::{Binary, Kernel, Op, Type, Unary, Value};

/// The number in a float's bits.
pub(super) fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The bits of the nearest float. An `F32` operation that is done in f64 and rounded here is still rounded correctly.
pub(super) fn float_bits(ty: Type, number: f64) -> u64 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

fn signed(ty: Type, bits: u64) -> i64 {
    if ty == Type::I32 { (bits as i32).into() } else { bits as i64 }
}

pub(crate) fn unary(op: Unary, from: Type, to: Type, a: u64) -> Option<u64> {
    let sign = 1 << (from.bits() - 1);
    let rounded = |round: fn(f64) -> f64| float_bits(to, round(float(from, a)));
    let bits = match op {
        Unary::Not => !a,
        Unary::Negate => a ^ sign,
        Unary::Abs => a & !sign,
        Unary::Floor => rounded(f64::floor),
        Unary::Ceil => rounded(f64::ceil),
        Unary::Trunc => rounded(f64::trunc),
        Unary::Round => rounded(f64::round_ties_even),
        Unary::Sqrt => rounded(f64::sqrt),
        Unary::InverseSqrt => rounded(|x| x.sqrt().recip()),
        Unary::FloatToFloat => rounded(|x| x),
        Unary::CountOnes => a.count_ones().into(),
        Unary::LeadingZeros => (a.leading_zeros() + from.bits() - 64).into(),
        Unary::ReverseBits => a.reverse_bits() >> (64 - from.bits()),
        Unary::Bitcast | Unary::ZeroExtend | Unary::Truncate | Unary::Any => a,
        Unary::SignExtend => signed(from, a) as u64,
        Unary::SignedToFloat if to == Type::F32 => (signed(from, a) as f32).to_bits().into(),
        Unary::SignedToFloat => (signed(from, a) as f64).to_bits(),
        Unary::UnsignedToFloat if to == Type::F32 => (a as f32).to_bits().into(),
        Unary::UnsignedToFloat => (a as f64).to_bits(),
        Unary::FloatToSigned => float(from, a) as i64 as u64,
        Unary::FloatToUnsigned => float(from, a) as u64,
        Unary::ToHalf => f16::from_f32(f32::from_bits(a as u32)).to_bits().into(),
        Unary::FromHalf => f16::from_bits(a as u16).to_f32().to_bits().into(),
        Unary::Elementary(_) | Unary::HardwareExp2 | Unary::Ballot => return None,
    };
    Some(bits & to.all_ones())
}

pub(crate) fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    if ty.is_float() {
        return float_binary(op, ty, float(ty, a), float(ty, b));
    }
    let (x, y) = (signed(ty, a), signed(ty, b));
    let count = b as u32 % ty.bits();
    let bits = match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHigh => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Binary::Div => a.checked_div(b).unwrap_or(a),
        Binary::Rem => a.checked_rem(b).unwrap_or(0),
        Binary::DivSigned => x.checked_div(y).unwrap_or(x) as u64,
        Binary::RemSigned => x.checked_rem(y).unwrap_or(0) as u64,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::MinSigned => x.min(y) as u64,
        Binary::MaxSigned => x.max(y) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => a >> count,
        Binary::ShrSigned => (x >> count) as u64,
        Binary::Equal => (a == b).into(),
        Binary::Less => (a < b).into(),
        Binary::LessSigned => (x < y).into(),
        Binary::LessEqual | Binary::Shuffle => return None,
    };
    Some(bits & ty.all_ones())
}

fn float_binary(op: Binary, ty: Type, a: f64, b: f64) -> Option<u64> {
    let number = match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        // Not `f64::min`, whose choice between zeros depends on the host.
        Binary::Min => [a, b][usize::from(b < a || a.is_nan())],
        Binary::Max => [a, b][usize::from(b > a || a.is_nan())],
        Binary::Equal => return Some((a == b).into()),
        Binary::Less => return Some((a < b).into()),
        Binary::LessEqual => return Some((a <= b).into()),
        _ => return None,
    };
    // A NaN's sign depends on the host too.
    Some(float_bits(ty, if number.is_nan() { f64::NAN } else { number }))
}

pub(crate) fn mul_add(ty: Type, a: u64, b: u64, c: u64) -> u64 {
    if ty == Type::F32 {
        f32::from_bits(a as u32).mul_add(f32::from_bits(b as u32), f32::from_bits(c as u32)).to_bits().into()
    } else {
        f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits()
    }
}

/// The bits of a value, if they follow from what `known` says of other values.
pub(super) fn evaluate(kernel: &Kernel, value: Value, known: &impl Fn(Value) -> Option<u64>) -> Option<u64> {
    // Shared operands are visited once per use, so the number of visits is capped.
    let mut visits = 64;
    evaluate_within(kernel, value, known, &mut visits)
}

fn evaluate_within(
    kernel: &Kernel,
    value: Value,
    known: &impl Fn(Value) -> Option<u64>,
    visits: &mut u32,
) -> Option<u64> {
    *visits = visits.checked_sub(1)?;
    let mut operand = |operand| evaluate_within(kernel, operand, known, visits);
    match kernel[value].op {
        Op::Constant(bits) => Some(bits),
        Op::Unary(op, a) => unary(op, kernel[a].ty, kernel[value].ty, operand(a)?),
        Op::Binary(op, a, b) => binary(op, kernel[a].ty, operand(a)?, operand(b)?),
        Op::Select(condition, a, b) => {
            let chosen = if operand(condition)? == 1 { a } else { b };
            operand(chosen)
        }
        _ => known(value),
    }
}
