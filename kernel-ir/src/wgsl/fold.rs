//! Computes the built-in functions that WGSL allows in constant expressions and naga's evaluator lacks.
//!
//! Inside a function naga leaves such a call to run time, with its arguments evaluated. So the call is parsed there.

use half::f16;
use naga::common::wgsl::TypeContext;
use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{Expression, MathFunction as Math, Scalar, ScalarKind, TypeInner};

use super::declarations::Types;
use super::outline::Outline;
use crate::interface::ScalarValue;

/// Declares the constant `name` with the value of `call`, given the declarations that it refers to.
pub(super) fn declare(name: &str, call: &str, context: &str) -> Option<String> {
    let module = naga::front::wgsl::parse_str(&format!("{context}\nfn {name}() {{ let value = {call}; }}")).ok()?;
    let (_, function) = module.functions.iter().find(|(_, function)| function.name.as_deref() == Some(name))?;
    let (&result, _) = function.named_expressions.first()?;
    let mut typifier = Typifier::new();
    let context = ResolveContext::with_locals(&module, &function.local_variables, &[]);
    typifier.grow(result, &function.expressions, &context).ok()?;
    let types = Types::new(&module, &Outline::default());
    let numbers = |argument| {
        let mut scalars = Vec::new();
        types.flatten(&function.expressions, argument, &mut scalars)?;
        scalars.into_iter().map(number).collect::<Option<Vec<_>>>()
    };
    let inner = |expression| typifier.get(expression, &module.types);
    let values = match function.expressions[result] {
        Expression::Bitcast { expr, .. } => bitcast(&numbers(expr)?, inner(expr).scalar()?, inner(result).scalar()?)?,
        Expression::Math { fun, arg, arg1, arg2, .. } => {
            let arguments: Option<Vec<_>> = [Some(arg), arg1, arg2].into_iter().flatten().map(numbers).collect();
            math(fun, &arguments?, inner(arg))?
        }
        _ => return None,
    };
    let names = module.to_ctx();
    let construct = |ty: &str, values: &[f64]| {
        let spell = |value: &f64| if ty.contains('f') { format!("{value:?}") } else { format!("{value}") };
        format!("{ty}({})", values.iter().map(spell).collect::<Vec<_>>().join(", "))
    };
    values.iter().all(|value| value.is_finite()).then_some(())?;
    let TypeInner::Struct { members, .. } = inner(result) else {
        return Some(format!(
            "const {name} = {};",
            construct(&names.type_resolution_to_string(&typifier[result]), &values)
        ));
    };
    // The structs that `frexp` and `modf` give have no names of their own.
    let (mut fields, mut parts) = (String::new(), String::new());
    for (member, values) in members.iter().zip(values.chunks(values.len() / 2)) {
        let ty = names.type_to_string(member.ty);
        fields.extend([member.name.as_deref()?, ": ", &ty, ", "]);
        parts.extend([&construct(&ty, values), ", "]);
    }
    Some(format!("struct {name}s {{ {fields} }} const {name} = {name}s({parts});"))
}

/// A value of 32 bits or fewer, which an `f64` holds exactly.
fn number(value: ScalarValue) -> Option<f64> {
    match value {
        ScalarValue::Float(value) => Some(value),
        ScalarValue::Int(value) => (value.unsigned_abs() <= 1 << 32).then_some(value as f64),
        ScalarValue::Bool(_) => None,
    }
}

fn bitcast(values: &[f64], from: Scalar, to: Scalar) -> Option<Vec<f64>> {
    let mut bytes = Vec::new();
    for &value in values {
        let bits = match from {
            Scalar::F32 => (value as f32).to_bits(),
            Scalar::F16 => f16::from_f64(value).to_bits().into(),
            _ => value as i64 as u32,
        };
        bytes.extend_from_slice(bits.to_le_bytes().get(..from.width.into())?);
    }
    let read = |bytes: &[u8]| match (to.kind, bytes) {
        (ScalarKind::Float, &[a, b]) => Some(f16::from_le_bytes([a, b]).into()),
        (ScalarKind::Float, _) => Some(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        (ScalarKind::Sint, _) => Some(i32::from_le_bytes(bytes.try_into().ok()?).into()),
        _ => Some(u32::from_le_bytes(bytes.try_into().ok()?).into()),
    };
    bytes.chunks(to.width.into()).map(read).collect()
}

fn math(function: Math, arguments: &[Vec<f64>], ty: &TypeInner) -> Option<Vec<f64>> {
    let first = &arguments[0];
    let each = |f: &dyn Fn([f64; 3]) -> f64| -> Vec<f64> {
        let at = |argument: usize, index: usize| arguments.get(argument).map_or(0.0, |it| it[index % it.len()]);
        (0..first.len()).map(|index| f([0, 1, 2].map(|argument| at(argument, index)))).collect()
    };
    let exponent = |x: f64| if x == 0.0 { 0.0 } else { (x.to_bits() >> 52 & 0x7ff) as f64 - 1022.0 };
    let scale = |x: f64, exponent: f64| x * f64::from_bits(((exponent.clamp(-1022.0, 1023.0) + 1023.0) as u64) << 52);
    Some(match (function, ty) {
        (Math::Mix, _) => each(&|[a, b, t]| a * (1.0 - t) + b * t),
        (Math::SmoothStep, _) => each(&|[low, high, x]| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }),
        (Math::Ldexp, _) => each(&|[x, exponent, _]| scale(x, exponent)),
        (Math::Frexp, _) => [each(&|[x, ..]| scale(x, -exponent(x))), each(&|[x, ..]| exponent(x))].concat(),
        (Math::Modf, _) => [each(&|[x, ..]| x.fract()), each(&|[x, ..]| x.trunc())].concat(),
        (Math::QuantizeToF16, _) => each(&|[x, ..]| f16::from_f64(x).into()),
        (Math::Transpose, &TypeInner::Matrix { rows, .. }) => {
            (0..rows as usize).flat_map(|row| first.iter().skip(row).step_by(rows as usize)).copied().collect()
        }
        (Math::Pack2x16float, _) => bitcast(first, Scalar::F16, Scalar::U32)?,
        (Math::Unpack2x16float, _) => bitcast(first, Scalar::U32, Scalar::F16)?,
        _ => packed(function, first)?,
    })
}

/// Packs values into a word, or unpacks them.
fn packed(function: Math, values: &[f64]) -> Option<Vec<f64>> {
    let (bits, low, high, unit): (u32, f64, f64, f64) = match function {
        Math::Pack4x8unorm | Math::Unpack4x8unorm => (8, 0.0, 1.0, 255.0),
        Math::Pack4x8snorm | Math::Unpack4x8snorm => (8, -1.0, 1.0, 127.0),
        Math::Pack2x16unorm | Math::Unpack2x16unorm => (16, 0.0, 1.0, 65535.0),
        Math::Pack2x16snorm | Math::Unpack2x16snorm => (16, -1.0, 1.0, 32767.0),
        Math::Pack4xU8Clamp | Math::Unpack4xU8 => (8, 0.0, 255.0, 1.0),
        Math::Pack4xI8Clamp | Math::Unpack4xI8 => (8, -128.0, 127.0, 1.0),
        Math::Pack4xU8 | Math::Pack4xI8 => (8, f64::MIN, f64::MAX, 1.0),
        _ => return None,
    };
    let shifts = (0..32).step_by(bits as usize);
    let &[word] = values else {
        let field = |value: f64| (0.5 + value.clamp(low, high) * unit).floor() as i64 as u32 & ((1 << bits) - 1);
        return Some(vec![values.iter().zip(shifts).map(|(&value, shift)| field(value) << shift).sum::<u32>().into()]);
    };
    let field = |shift: u32| {
        let on_top = (word as u32) << (32 - bits - shift);
        if low < 0.0 { f64::from(on_top as i32 >> (32 - bits)) } else { f64::from(on_top >> (32 - bits)) }
    };
    Some(shifts.map(|shift| (field(shift) / unit).max(low)).collect())
}
