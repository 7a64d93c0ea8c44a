//! WGSL's operators and conversions.

use naga::{BinaryOperator, Scalar, ScalarKind};

use super::Argument;
use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Type, Unary, Value};

pub(super) fn binary(b: &mut Builder, op: BinaryOperator, left: &Argument, right: &Argument) -> Vec<Value> {
    let is_scalar = left.scalars.len() == 1 || right.scalars.len() == 1;
    if op == BinaryOperator::Multiply && !is_scalar && (left.is_matrix() || right.is_matrix()) {
        // A vector on the left is one row.
        let rows = if left.is_matrix() { left.transposed() } else { left.scalars.clone() };
        let mut product = Vec::new();
        for column in right.scalars.chunks(right.rows) {
            product.extend(rows.chunks(right.rows).map(|row| dot(b, row, column)));
        }
        return product;
    }
    let count = left.scalars.len().max(right.scalars.len());
    (0..count).map(|at| scalar_binary(b, op, left.scalar.kind, left.at(at), right.at(at))).collect()
}

/// The sum of products, from the left.
pub(super) fn dot(b: &mut Builder, left: &[Value], right: &[Value]) -> Value {
    let products: Vec<_> = left.iter().zip(right).map(|(&x, &y)| b.mul(x, y)).collect();
    b.reduce(Binary::Add, &products)
}

fn scalar_binary(b: &mut Builder, op: BinaryOperator, kind: ScalarKind, x: Value, y: Value) -> Value {
    use BinaryOperator::*;
    let by_sign = |unsigned, signed| if kind == ScalarKind::Sint { signed } else { unsigned };
    match op {
        Add => b.add(x, y),
        Subtract => b.sub(x, y),
        Multiply => b.mul(x, y),
        Divide if kind == ScalarKind::Float => b.div(x, y),
        Modulo if kind == ScalarKind::Float => {
            let quotient = b.div(x, y);
            let whole = b.unary(Unary::Trunc, quotient);
            let multiple = b.mul(y, whole);
            b.sub(x, multiple)
        }
        Divide | Modulo => {
            // Dividing by one instead gives the dividend, and the remainder 0, as WGSL asks.
            let is_zero = b.equal(y, 0);
            let divisor = b.replace_if(is_zero, y, 1);
            let op = if op == Divide {
                by_sign(Binary::Div, Binary::DivSigned)
            } else {
                by_sign(Binary::Rem, Binary::RemSigned)
            };
            b.binary(op, x, divisor)
        }
        Equal => b.equal(x, y),
        NotEqual => b.not_equal(x, y),
        Less => b.binary(by_sign(Binary::Less, Binary::LessSigned), x, y),
        Greater => scalar_binary(b, Less, kind, y, x),
        LessEqual if kind == ScalarKind::Float => b.binary(Binary::LessEqual, x, y),
        LessEqual => {
            let greater = scalar_binary(b, Less, kind, y, x);
            b.not(greater)
        }
        GreaterEqual => scalar_binary(b, LessEqual, kind, y, x),
        And | LogicalAnd => b.and(x, y),
        InclusiveOr | LogicalOr => b.or(x, y),
        ExclusiveOr => b.xor(x, y),
        ShiftLeft | ShiftRight => {
            let ty = b[x].ty;
            let count = b.and(y, ty.bits() - 1);
            let count = if b[count].ty == ty { count } else { b.convert(Unary::ZeroExtend, ty, count) };
            b.binary(if op == ShiftLeft { Binary::Shl } else { by_sign(Binary::Shr, Binary::ShrSigned) }, x, count)
        }
    }
}

/// Converts a number from one scalar type to another, which is held as `ty`.
pub(super) fn convert(b: &mut Builder, value: Value, from: Scalar, to: Scalar, ty: Type) -> Value {
    use ScalarKind::*;
    let op = match (from.kind, to.kind) {
        (Bool, Bool) => return value,
        (Bool, _) => return b.one_if(ty, value),
        (_, Bool) => return b.not_equal(value, 0),
        (Float, Float) => Unary::FloatToFloat,
        (Float, _) => return float_to_integer(b, value, from, to, ty),
        (Sint, Float) => Unary::SignedToFloat,
        (_, Float) => Unary::UnsignedToFloat,
        _ if to.width == from.width => return value,
        _ if to.width < from.width => Unary::Truncate,
        (Sint, _) => Unary::SignExtend,
        _ => Unary::ZeroExtend,
    };
    b.convert(op, ty, value)
}

/// Clamps to the outermost floats that the integer type holds, and truncates.
fn float_to_integer(b: &mut Builder, value: Value, from: Scalar, to: Scalar, ty: Type) -> Value {
    let signed = to.kind == ScalarKind::Sint;
    let limit = (1u128 << (ty.bits() - u32::from(signed))) as f64;
    let (least, greatest) = match from.width {
        2 => (-65504.0, 65504.0),
        4 => (-limit, (limit as f32).next_down().into()),
        _ => (-limit, limit.next_down()),
    };
    let raised = b.max(value, if signed { least } else { 0.0 });
    let clamped = b.min(raised, greatest);
    b.convert(if signed { Unary::FloatToSigned } else { Unary::FloatToUnsigned }, ty, clamped)
}
