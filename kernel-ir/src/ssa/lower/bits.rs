//! Built-in functions that work on bits: scans, fields, packing and casts.

use naga::{MathFunction, Scalar, ScalarKind};

use super::Argument;
use super::arithmetic::dot;
use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Type, Unary, Value};

/// Applies a bit function to one component of each argument.
pub(super) fn component(b: &mut Builder, function: MathFunction, signed: bool, arguments: &[Value]) -> Option<Value> {
    let x = arguments[0];
    let width = b[x].ty.bits();
    Some(match function {
        MathFunction::CountOneBits => b.unary(Unary::CountOnes, x),
        MathFunction::CountLeadingZeros => b.unary(Unary::LeadingZeros, x),
        MathFunction::CountTrailingZeros => b.trailing_zeros(x),
        MathFunction::ReverseBits => b.unary(Unary::ReverseBits, x),
        MathFunction::FirstTrailingBit => {
            let (position, none) = (b.trailing_zeros(x), b.equal(x, 0));
            b.replace_if(none, position, -1)
        }
        MathFunction::FirstLeadingBit => {
            let sign = if signed { b.apply(Binary::ShrSigned, x, width - 1) } else { b.like(x, 0) };
            let unlike_sign = b.xor(x, sign);
            let (last, zeros) = (b.like(x, width - 1), b.unary(Unary::LeadingZeros, unlike_sign));
            b.sub(last, zeros)
        }
        MathFunction::ExtractBits if width == 32 => {
            let (offset, count) = clamp_field(b, arguments[1], arguments[2]);
            extract(b, x, offset, count, signed)
        }
        MathFunction::InsertBits if width == 32 => {
            let (offset, count) = clamp_field(b, arguments[2], arguments[3]);
            let (ones, zero) = (b.int(u32::MAX), b.int(0));
            let low_mask = extract(b, ones, zero, count, false);
            let offset = b.and(offset, 31);
            let (mask, shifted) = (b.shl(low_mask, offset), b.shl(arguments[1], offset));
            let differences = b.xor(x, shifted);
            let flips = b.and(differences, mask);
            b.xor(x, flips)
        }
        _ => return None,
    })
}

fn clamp_field(b: &mut Builder, offset: Value, count: Value) -> (Value, Value) {
    let (offset, width) = (b.min(offset, 32), b.int(32));
    let room = b.sub(width, offset);
    (offset, b.min(count, room))
}

/// A field of an `I32` that lies wholly inside it.
fn extract(b: &mut Builder, word: Value, offset: Value, count: Value, signed: bool) -> Value {
    let end = b.add(offset, count);
    let [up, down] = [end, count].map(|bits| {
        let rest = b.negate(bits);
        b.and(rest, 31)
    });
    let top = b.shl(word, up);
    let field = b.binary(if signed { Binary::ShrSigned } else { Binary::Shr }, top, down);
    let empty = b.equal(count, 0);
    b.replace_if(empty, field, 0)
}

fn unpack(b: &mut Builder, word: Value, parts: u32, signed: bool) -> Vec<Value> {
    let count = b.int(32 / parts);
    let part = |position| {
        let offset = b.int(position * 32 / parts);
        extract(b, word, offset, count, signed)
    };
    (0..parts).map(part).collect()
}

fn pack(b: &mut Builder, parts: &[Value]) -> Value {
    let width = 32 / parts.len() as u32;
    let placed = (0..).zip(parts).map(|(position, &part)| {
        let low = b.and(part, (1u32 << width) - 1);
        b.shl(low, position * width)
    });
    let placed: Vec<_> = placed.collect();
    b.reduce(Binary::Or, &placed)
}

/// The packing and unpacking functions.
pub(super) fn packing(b: &mut Builder, function: MathFunction, arguments: &[Argument]) -> Option<Vec<Value>> {
    use MathFunction::*;
    let first = &arguments[0].scalars;
    let signed =
        matches!(function, Pack4x8snorm | Pack2x16snorm | Unpack4x8snorm | Unpack2x16snorm | Unpack4xI8 | Dot4I8Packed);
    let scale = |parts: usize| f64::from((1u32 << (32 / parts as u32 - u32::from(signed))) - 1);
    let mut pack_with = |convert: &dyn Fn(&mut Builder, Value) -> Value| {
        let parts: Vec<_> = first.iter().map(|&part| convert(b, part)).collect();
        vec![pack(b, &parts)]
    };
    Some(match function {
        Pack4xI8 | Pack4xU8 => pack_with(&|_, part| part),
        Pack4xU8Clamp => pack_with(&|b, part| b.min(part, 255)),
        Pack4xI8Clamp => pack_with(&|b, part| {
            let raised = b.apply(Binary::MaxSigned, part, -128);
            b.apply(Binary::MinSigned, raised, 127)
        }),
        Pack2x16float => pack_with(&|b, part| b.convert(Unary::ToHalf, Type::I32, part)),
        Pack4x8snorm | Pack4x8unorm | Pack2x16snorm | Pack2x16unorm => pack_with(&|b, part| {
            let raised = b.max(part, if signed { -1.0 } else { 0.0 });
            let clamped = b.min(raised, 1.0);
            let scaled = b.mul(clamped, scale(first.len()));
            let shifted = b.add(scaled, 0.5);
            let rounded = b.unary(Unary::Floor, shifted);
            b.convert(Unary::FloatToSigned, Type::I32, rounded)
        }),
        Unpack4xI8 | Unpack4xU8 => unpack(b, first[0], 4, signed),
        Unpack2x16float => {
            [first[0], b.shr(first[0], 16)].map(|half| b.convert(Unary::FromHalf, Type::F32, half)).to_vec()
        }
        Unpack4x8snorm | Unpack4x8unorm | Unpack2x16snorm | Unpack2x16unorm => {
            let parts = if matches!(function, Unpack4x8snorm | Unpack4x8unorm) { 4 } else { 2 };
            let fields = unpack(b, first[0], parts, signed);
            let normalize = |field| {
                let number = b.convert(Unary::SignedToFloat, Type::F32, field);
                let fraction = b.div(number, scale(parts as usize));
                if signed { b.max(fraction, -1.0) } else { fraction }
            };
            fields.into_iter().map(normalize).collect()
        }
        Dot4I8Packed | Dot4U8Packed => {
            let (left, right) = (unpack(b, first[0], 4, signed), unpack(b, arguments[1].scalars[0], 4, signed));
            vec![dot(b, &left, &right)]
        }
        _ => return None,
    })
}

pub(super) fn round_to_half(b: &mut Builder, value: Value) -> Value {
    let bits = b.convert(Unary::ToHalf, Type::I32, value);
    b.convert(Unary::FromHalf, Type::F32, bits)
}

/// The same bits as scalars of another type, which is held as `ty`. The first scalar is the lowest.
pub(super) fn reinterpret(b: &mut Builder, argument: &Argument, to: Scalar, ty: Type) -> Vec<Value> {
    let from = argument.scalar;
    if from.width == to.width {
        return argument.scalars.iter().map(|&value| b.bitcast(ty, value)).collect();
    }
    let mut words = Vec::new();
    for parts in argument.scalars.chunks(if from.width == 2 { 2 } else { 1 }) {
        match from.width {
            2 => {
                let halves = [parts[0], parts[1]].map(|half| b.convert(Unary::ToHalf, Type::I32, half));
                words.push(pack(b, &halves));
            }
            4 => words.push(b.bitcast(Type::I32, parts[0])),
            _ => words.extend(b.split_words(parts[0])),
        }
    }
    let mut scalars = Vec::new();
    for words in words.chunks(if to.width == 8 { 2 } else { 1 }) {
        match (to.kind, to.width) {
            (ScalarKind::Float, 2) => {
                scalars.extend([words[0], b.shr(words[0], 16)].map(|half| b.convert(Unary::FromHalf, ty, half)));
            }
            (_, 4) => scalars.push(b.bitcast(ty, words[0])),
            _ => scalars.push(b.join_words(ty, [words[0], words[1]])),
        }
    }
    scalars
}
