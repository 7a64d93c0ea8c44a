//! WGSL's numeric built-in functions.

use naga::{MathFunction, Scalar, ScalarKind};

use super::arithmetic::dot;
use super::bits;
use crate::FloatMode;
use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Elementary, Fusion, Type, Unary, Value, math};

/// A scalar, a vector, or a matrix by columns.
pub(in crate::ssa) struct Argument {
    pub(in crate::ssa) scalars: Vec<Value>,
    pub(in crate::ssa) scalar: Scalar,
    /// The length of a column, which for a vector is all of it.
    pub(in crate::ssa) rows: usize,
}

impl Argument {
    /// A component. A scalar stands for every one.
    pub(super) fn at(&self, position: usize) -> Value {
        self.scalars[position % self.scalars.len()]
    }

    pub(super) fn is_matrix(&self) -> bool {
        self.rows < self.scalars.len()
    }

    pub(super) fn transposed(&self) -> Vec<Value> {
        (0..self.rows).flat_map(|row| self.scalars.iter().skip(row).step_by(self.rows).copied()).collect()
    }
}

/// The scalars of a function's result, or `None` if it does not exist for these types.
pub(in crate::ssa) fn call_builtin(
    b: &mut Builder,
    function: MathFunction,
    arguments: &[Argument],
) -> Option<Vec<Value>> {
    if let Some(result) = geometric(b, function, arguments).or_else(|| bits::packing(b, function, arguments)) {
        return Some(result);
    }
    let first = &arguments[0];
    if matches!(function, MathFunction::Modf | MathFunction::Frexp) {
        let split = |&x: &Value| match function {
            MathFunction::Modf => {
                let whole = b.unary(Unary::Trunc, x);
                Some((b.sub(x, whole), whole))
            }
            _ => (b[x].ty == Type::F32).then(|| math::frexp(b, x)),
        };
        let (fractions, wholes): (Vec<_>, Vec<_>) = first.scalars.iter().map(split).collect::<Option<_>>()?;
        return Some([fractions, wholes].concat());
    }
    let component = |position| {
        let operands: Vec<_> = arguments.iter().map(|argument| argument.at(position)).collect();
        match first.scalar.kind {
            ScalarKind::Float => float(b, function, &operands),
            kind => integer(b, function, kind == ScalarKind::Sint, &operands),
        }
    };
    (0..first.scalars.len()).map(component).collect()
}

fn integer(b: &mut Builder, function: MathFunction, signed: bool, arguments: &[Value]) -> Option<Value> {
    let (min, max) = if signed { (Binary::MinSigned, Binary::MaxSigned) } else { (Binary::Min, Binary::Max) };
    let x = arguments[0];
    Some(match function {
        MathFunction::Abs if signed => b.abs_integer(x),
        MathFunction::Abs => x,
        MathFunction::Min => b.binary(min, x, arguments[1]),
        MathFunction::Max => b.binary(max, x, arguments[1]),
        MathFunction::Clamp => {
            let raised = b.binary(max, x, arguments[1]);
            b.binary(min, raised, arguments[2])
        }
        MathFunction::Sign => {
            let raised = b.apply(max, x, -1);
            b.apply(min, raised, 1)
        }
        _ => return bits::component(b, function, signed, arguments),
    })
}

/// The lesser or the greater float. Strict code settles a tie of zeros, which hardware does not do alike, for the left.
pub(super) fn extreme(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let extreme = b.binary(op, x, y);
    if b.float == FloatMode::Fused {
        return extreme;
    }
    let tie = b.equal(x, y);
    b.select(tie, x, extreme)
}

fn clamp(b: &mut Builder, x: Value, low: Value, high: Value) -> Value {
    let raised = extreme(b, Binary::Max, x, low);
    extreme(b, Binary::Min, raised, high)
}

fn float(b: &mut Builder, function: MathFunction, arguments: &[Value]) -> Option<Value> {
    use MathFunction::*;
    let x = arguments[0];
    let (zero, one) = (b.like(x, 0.0), b.like(x, 1.0));
    Some(match function {
        Abs => b.unary(Unary::Abs, x),
        Floor => b.unary(Unary::Floor, x),
        Ceil => b.unary(Unary::Ceil, x),
        Trunc => b.unary(Unary::Trunc, x),
        Round => b.unary(Unary::Round, x),
        Sqrt => b.unary(Unary::Sqrt, x),
        InverseSqrt if b.float == FloatMode::Fused && b[x].ty == Type::F32 => b.unary(Unary::InverseSqrt, x),
        InverseSqrt => {
            let root = b.unary(Unary::Sqrt, x);
            b.div(one, root)
        }
        Min => extreme(b, Binary::Min, x, arguments[1]),
        Max => extreme(b, Binary::Max, x, arguments[1]),
        Clamp => clamp(b, x, arguments[1], arguments[2]),
        Saturate => clamp(b, x, zero, one),
        Radians => b.mul(x, 1f64.to_radians()),
        Degrees => b.mul(x, 1f64.to_degrees()),
        Fma => b.mul_add(Fusion::Required, x, arguments[1], arguments[2]),
        QuantizeToF16 => bits::round_to_half(b, x),
        Fract => {
            let whole = b.unary(Unary::Floor, x);
            b.sub(x, whole)
        }
        Sign => {
            let (positive, negative) = (b.greater(x, zero), b.less(x, zero));
            let magnitude = b.select(positive, one, zero);
            b.replace_if(negative, magnitude, -1.0)
        }
        Step => {
            let reached = b.binary(Binary::LessEqual, x, arguments[1]);
            b.select(reached, one, zero)
        }
        Mix => {
            let rest = b.sub(one, arguments[2]);
            dot(b, &[x, arguments[1]], &[rest, arguments[2]])
        }
        SmoothStep => {
            let (distance, span) = (b.sub(arguments[2], x), b.sub(arguments[1], x));
            let ratio = b.div(distance, span);
            let t = clamp(b, ratio, zero, one);
            let (square, twice, three) = (b.mul(t, t), b.mul(t, 2.0), b.like(t, 3.0));
            let slope = b.sub(three, twice);
            b.mul(square, slope)
        }
        _ if b[x].ty == Type::F32 => return transcendental(b, function, arguments),
        _ => return None,
    })
}

fn transcendental(b: &mut Builder, function: MathFunction, arguments: &[Value]) -> Option<Value> {
    use MathFunction::*;
    let x = arguments[0];
    Some(match function {
        Exp => b.elementary(Elementary::Exp, x),
        Exp2 => b.elementary(Elementary::Exp2, x),
        Log => b.elementary(Elementary::Log, x),
        Log2 => b.elementary(Elementary::Log2, x),
        Sin => b.elementary(Elementary::Sin, x),
        Cos => b.elementary(Elementary::Cos, x),
        Tanh => b.elementary(Elementary::Tanh, x),
        Atan => b.elementary(Elementary::Atan, x),
        Tan => math::tan(b, x),
        Asin => math::asin(b, x),
        Acos => math::acos(b, x),
        Sinh => math::sinh(b, x),
        Cosh => math::cosh(b, x),
        Asinh => math::asinh(b, x),
        Acosh => math::acosh(b, x),
        Atanh => math::atanh(b, x),
        Atan2 => math::atan2(b, x, arguments[1]),
        Pow => math::pow(b, x, arguments[1]),
        Ldexp => math::ldexp(b, x, arguments[1]),
        _ => return None,
    })
}

/// The functions that mix the components of their arguments.
fn geometric(b: &mut Builder, function: MathFunction, arguments: &[Argument]) -> Option<Vec<Value>> {
    use MathFunction::*;
    let x = &arguments[0].scalars[..];
    let y = arguments.get(1).map_or(&[][..], |second| &second.scalars);
    Some(match function {
        Dot => vec![dot(b, x, y)],
        Transpose => arguments[0].transposed(),
        Determinant => vec![determinant(b, x, arguments[0].rows)],
        Length => vec![length(b, x)],
        Distance => {
            let difference: Vec<_> = x.iter().zip(y).map(|(&x, &y)| b.sub(x, y)).collect();
            vec![length(b, &difference)]
        }
        Normalize => {
            let length = length(b, x);
            x.iter().map(|&x| b.div(x, length)).collect()
        }
        Cross => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| determinant(b, &[x[i], x[j], y[i], y[j]], 2)).to_vec(),
        FaceForward => {
            let facing = dot(b, y, &arguments[2].scalars);
            let keeps = b.less(facing, 0.0);
            let turn = |&x: &Value| {
                let turned = b.negate(x);
                b.select(keeps, x, turned)
            };
            x.iter().map(turn).collect()
        }
        Reflect => {
            let along = dot(b, y, x);
            let twice = b.mul(along, 2.0);
            subtract_multiple(b, x, twice, y)
        }
        Refract => refract(b, x, y, arguments[2].scalars[0]),
        _ => return None,
    })
}

fn length(b: &mut Builder, vector: &[Value]) -> Value {
    if let &[scalar] = vector {
        return b.unary(Unary::Abs, scalar);
    }
    let square = dot(b, vector, vector);
    b.unary(Unary::Sqrt, square)
}

/// `x - factor * y`.
fn subtract_multiple(b: &mut Builder, x: &[Value], factor: Value, y: &[Value]) -> Vec<Value> {
    let component = |(&x, &y): (&Value, &Value)| {
        let multiple = b.mul(factor, y);
        b.sub(x, multiple)
    };
    x.iter().zip(y).map(component).collect()
}

fn refract(b: &mut Builder, incident: &[Value], normal: &[Value], ratio: Value) -> Vec<Value> {
    let (along, one) = (dot(b, normal, incident), b.like(ratio, 1.0));
    let across = subtract_multiple(b, &[one], along, &[along]);
    let ratio_squared = b.mul(ratio, ratio);
    let k = subtract_multiple(b, &[one], ratio_squared, &across)[0];
    let (bent, root) = (b.mul(ratio, along), b.unary(Unary::Sqrt, k));
    let (factor, reflected) = (b.add(bent, root), b.less(k, 0.0));
    let scaled: Vec<_> = incident.iter().map(|&x| b.mul(ratio, x)).collect();
    subtract_multiple(b, &scaled, factor, normal).into_iter().map(|x| b.replace_if(reflected, x, 0.0)).collect()
}

/// Expands along the first column.
fn determinant(b: &mut Builder, matrix: &[Value], size: usize) -> Value {
    if size == 1 {
        return matrix[0];
    }
    let mut total = None;
    for row in 0..size {
        let minor: Vec<_> = (size..matrix.len()).filter(|at| at % size != row).map(|at| matrix[at]).collect();
        let minor = determinant(b, &minor, size - 1);
        let term = b.mul(matrix[row], minor);
        total = Some(total.map_or(term, |total| if row % 2 == 0 { b.add(total, term) } else { b.sub(total, term) }));
    }
    total.unwrap_or(matrix[0])
}
