//! JSON that is shaped like a kernel's type: its bytes, and how it compares with a buffer's.

use std::fmt;

use kernel_ir::interface::{Scalar, Type};
use kernel_source::suggest;
use serde_json::Value;

/// The way from a buffer to a part of it, such as `particles[3].mass`.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Buffer(&'a str),
    Element(&'a Place<'a>, usize),
    Field(&'a Place<'a>, &'a str),
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(name) => f.write_str(name),
            Self::Element(parent, index) => write!(f, "{parent}[{index}]"),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
        }
    }
}

/// One scalar, as the bits that a buffer holds.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub(super) scalar: Scalar,
    bits: u64,
}

impl Number {
    fn parse(scalar: Scalar, json: &Value) -> Option<Self> {
        // JSON has no numbers for these.
        let special = || json.as_str()?.parse().ok().filter(|value: &f64| !value.is_finite());
        let float = || json.as_f64().or_else(special);
        let width = 8 * scalar.bytes();
        let integer = |lowest: i128| {
            let whole =
                || json.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 2f64.powi(53)).map(|it| it as i128);
            let value = json.as_number()?.as_i128().or_else(whole)?;
            (lowest..lowest + (1 << width)).contains(&value).then_some(value as u64 & (u64::MAX >> (64 - width)))
        };
        let bits = match scalar {
            Scalar::Bool => json.as_bool()?.into(),
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => integer(0)?,
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => integer(-1 << (width - 1))?,
            Scalar::F16 => half::f16::from_f64(float()?).to_bits().into(),
            Scalar::Bf16 => half::bf16::from_f64(float()?).to_bits().into(),
            Scalar::F32 => (float()? as f32).to_bits().into(),
            Scalar::F64 => float()?.to_bits(),
        };
        let number = Self { scalar, bits };
        let overflowed = json.is_number() && number.float().is_some_and(f64::is_infinite);
        (!overflowed).then_some(number)
    }

    /// The number at the start of `bytes`, if they hold it whole.
    pub(super) fn read(scalar: Scalar, bytes: &[u8]) -> Option<Self> {
        let bits =
            bytes.get(..scalar.bytes() as usize)?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(Self { scalar, bits: if scalar == Scalar::Bool { bits.min(1) } else { bits } })
    }

    fn float(self) -> Option<f64> {
        match self.scalar {
            Scalar::F16 => Some(half::f16::from_bits(self.bits as u16).into()),
            Scalar::Bf16 => Some(half::bf16::from_bits(self.bits as u16).into()),
            Scalar::F32 => Some(f32::from_bits(self.bits as u32).into()),
            Scalar::F64 => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }

    /// Whether `self` will do where `expected` is expected. `tolerance` is absolute up to 1, and relative beyond.
    pub(super) fn matches(self, expected: Self, tolerance: f64) -> bool {
        match (self.float(), expected.float()) {
            (Some(actual), Some(expected)) if expected.is_nan() => actual.is_nan(),
            (Some(actual), Some(expected)) if expected.is_finite() => {
                (actual - expected).abs() <= tolerance * expected.abs().max(1.0)
            }
            _ => self.bits == expected.bits,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unused = 64 - 8 * self.scalar.bytes();
        match (self.scalar, self.float()) {
            (Scalar::F64, Some(value)) => write!(f, "{value:?}"),
            (_, Some(value)) => write!(f, "{:?}", value as f32),
            (Scalar::Bool, _) => write!(f, "{}", self.bits != 0),
            (Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64, _) => {
                write!(f, "{}", (self.bits as i64) << unused >> unused)
            }
            _ => write!(f, "{}", self.bits),
        }
    }
}

/// A vector, a matrix or an array as its element, their number if that is fixed, and their stride.
fn as_list(ty: &Type) -> Option<(Type, Option<u32>, usize)> {
    match *ty {
        Type::Vector { scalar, size } => Some((Type::Scalar(scalar), Some(size), scalar.bytes() as usize)),
        Type::Matrix { scalar, columns, rows, stride } => {
            Some((Type::Vector { scalar, size: rows }, Some(columns), stride as usize))
        }
        Type::Array { ref element, count, stride } => Some((Type::clone(element), count, stride as usize)),
        _ => None,
    }
}

/// The size of a value whose array of run-time size, if it has one, holds `tail` elements.
pub(super) fn size_with_tail(ty: &Type, tail: usize) -> usize {
    match ty {
        Type::Array { count: None, stride, .. } => tail.saturating_mul(*stride as usize),
        Type::Struct(layout) if ty.is_runtime_sized() => {
            let last =
                layout.fields.last().map(|last| size_with_tail(&last.ty, tail).saturating_add(last.offset as usize));
            last.unwrap_or_default()
        }
        _ => ty.size() as usize,
    }
}

/// The size of the value that `json` stands for.
pub(super) fn size_of(ty: &Type, json: &Value) -> usize {
    let tail = match ty {
        Type::Struct(layout) => layout.fields.last().map_or(json, |last| &json[&last.name]),
        _ => json,
    };
    size_with_tail(ty, tail.as_array().map_or(0, Vec::len))
}

/// Calls `visit` with each number of `json` and its offset, or says where `json` is not shaped like `ty`.
pub(super) fn walk(
    ty: &Type,
    json: &Value,
    offset: usize,
    place: Place,
    visit: &mut dyn FnMut(usize, Number, Place),
) -> Result<(), String> {
    let mismatch = |expected: &str| {
        let found = match json {
            Value::Array(items) => format!("a list of {}", items.len()),
            Value::Object(_) => "an object".to_owned(),
            other => other.to_string(),
        };
        format!("`{place}` has type `{ty}`, so it must be {expected}, not {found}")
    };
    if let Some((element, count, stride)) = as_list(ty) {
        let items = json.as_array().filter(|items| count.is_none_or(|count| count as usize == items.len()));
        let items =
            items.ok_or_else(|| mismatch(&count.map_or("a list".into(), |count| format!("a list of {count}"))))?;
        let part = |(index, item)| walk(&element, item, offset + index * stride, Place::Element(&place, index), visit);
        return items.iter().enumerate().try_for_each(part);
    }
    match ty {
        Type::Scalar(scalar) | Type::Atomic(scalar) => {
            visit(offset, Number::parse(*scalar, json).ok_or_else(|| mismatch("a value of that type"))?, place);
        }
        Type::Struct(layout) => {
            let given = json.as_object().ok_or_else(|| mismatch("an object"))?;
            let names = layout.fields.iter().map(|field| &field.name);
            if let Some(unknown) = given.keys().find(|key| !names.clone().any(|name| name == *key)) {
                return Err(format!("`{place}` has no field `{unknown}`; {}", suggest(unknown, names)));
            }
            for field in &layout.fields {
                let place = Place::Field(&place, &field.name);
                let value = given.get(&field.name).ok_or_else(|| format!("`{place}` has no value"))?;
                walk(&field.ty, value, offset + field.offset as usize, place, visit)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The bytes of `json`, with zeros for padding.
pub(super) fn encode(name: &str, ty: &Type, json: &Value) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    walk(ty, json, 0, Place::Buffer(name), &mut |offset, number, _| {
        bytes.resize(offset, 0);
        bytes.extend_from_slice(&number.bits.to_le_bytes()[..number.scalar.bytes() as usize]);
    })?;
    bytes.resize(size_of(ty, json), 0);
    Ok(bytes)
}

/// The value in `bytes` for people to read, with long lists cut short.
pub(super) fn preview(ty: &Type, bytes: &[u8]) -> String {
    const SHOWN: usize = 8;
    let from = |offset: usize| bytes.get(offset..).unwrap_or_default();
    if let Some((element, count, stride)) = as_list(ty) {
        let count = count.map_or(bytes.len() / stride.max(1), |count| count as usize);
        let mut items: Vec<_> = (0..count.min(SHOWN)).map(|index| preview(&element, from(index * stride))).collect();
        items.extend((count > SHOWN).then(|| format!("... {} more", count - SHOWN)));
        return format!("[{}]", items.join(", "));
    }
    match ty {
        Type::Struct(layout) => {
            let fields =
                layout.fields.iter().map(|it| format!("{}: {}", it.name, preview(&it.ty, from(it.offset as usize))));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
        }
        Type::Scalar(scalar) | Type::Atomic(scalar) => {
            Number::read(*scalar, bytes).map_or("?".into(), |it| it.to_string())
        }
        _ => String::new(),
    }
}
