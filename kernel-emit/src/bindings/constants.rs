//! A kernel's constants as the host's.

use kernel_ir::interface::{Constant, Scalar, ScalarValue, Type, Value};

use super::Lowering;
use super::code::{Code, put};
use super::names::{Case, Scope};
use super::structs::Structs;

/// Writes each constant once. One that a variant's defines change is written again, with the variant's name added.
pub(super) fn write(code: &mut Code, lowerings: &[Lowering], structs: &Structs) {
    let mut scope = Scope::new(Case::Upper);
    let mut written: Vec<&Constant> = Vec::new();
    for lowering in lowerings {
        let is_new = |constant: &&Constant| {
            let mut namesakes = written.iter().filter(|old| old.name == constant.name);
            !namesakes.any(|old| old.value == constant.value && structs.is_same_type(&old.ty, &constant.ty))
        };
        let constants: Vec<_> = lowering.module.declarations.constants.iter().filter(is_new).collect();
        let wanted = constants.iter().map(|constant| match &lowering.variant {
            Some(variant) if scope.is_taken(&constant.name) => format!("{}_{variant}", constant.name),
            _ => constant.name.clone(),
        });
        let names = scope.claim(&wanted.collect::<Vec<_>>());
        if !constants.is_empty() {
            code.gap();
        }
        for (constant, name) in constants.iter().zip(names) {
            structs.constant(code, constant, &name);
        }
        written.extend(constants);
    }
}

impl Structs<'_> {
    fn constant(&self, code: &mut Code, constant: &Constant, name: &str) {
        let Some(ty) = self.constant_type(&constant.ty) else { return };
        code.docs_named(&constant.docs, &constant.name, name);
        match (&constant.ty, &constant.value) {
            (Type::Array { element, .. }, Value::Parts(parts)) => {
                let parts: Vec<_> = parts.iter().map(|part| self.value(element, part)).collect();
                code.list(&format!("pub const {name}: {ty} = ["), &parts, "];");
            }
            (_, value) => put!(code, "pub const {name}: {ty} = {};", self.value(&constant.ty, value)),
        }
    }

    /// A constant cannot hold a box. So its arrays are bare, and a struct with a boxed field has no constant.
    fn constant_type(&self, ty: &Type) -> Option<String> {
        match ty {
            Type::Array { element, count, .. } => Some(format!("[{}; {}]", self.constant_type(element)?, (*count)?)),
            Type::Struct(layout) if !self.is_copy(layout) => None,
            _ => Some(self.host_type(ty)),
        }
    }

    fn value(&self, ty: &Type, value: &Value) -> String {
        match (ty, value) {
            (Type::Struct(layout), Value::Parts(parts)) => {
                let fields = self.field_names(layout).iter().zip(&layout.fields).zip(parts);
                let fields = fields.map(|((name, field), part)| format!("{name}: {}", self.value(&field.ty, part)));
                format!("{} {{ {} }}", self.name(layout), fields.collect::<Vec<_>>().join(", "))
            }
            (Type::Array { element, .. }, Value::Parts(parts)) => {
                format!("[{}]", parts.iter().map(|part| self.value(element, part)).collect::<Vec<_>>().join(", "))
            }
            (Type::Array { .. } | Type::Struct(_), Value::Scalar(_)) => unreachable!("a value is shaped like its type"),
            (Type::Scalar(scalar) | Type::Atomic(scalar), _) => self.numbers(*scalar, value),
            (Type::Vector { scalar, .. } | Type::Matrix { scalar, .. }, _) => {
                let numbers = self.numbers(*scalar, value);
                match (self.host.glam(ty), ty) {
                    (Some(glam), Type::Vector { .. }) => format!("{glam}::from_array({numbers})"),
                    (Some(glam), _) => format!("{glam}::from_cols_array_2d(&{numbers})"),
                    (None, _) => numbers,
                }
            }
        }
    }

    /// A number, or arrays of them.
    fn numbers(&self, scalar: Scalar, value: &Value) -> String {
        let ty = self.host.scalar(scalar);
        match *value {
            Value::Parts(ref parts) => {
                format!("[{}]", parts.iter().map(|part| self.numbers(scalar, part)).collect::<Vec<_>>().join(", "))
            }
            Value::Scalar(ScalarValue::Float(float)) => match scalar {
                Scalar::F16 => format!("{ty}::from_bits({:#06x})", half::f16::from_f64(float).to_bits()),
                Scalar::Bf16 => format!("{ty}::from_bits({:#06x})", half::bf16::from_f64(float).to_bits()),
                _ if float.is_nan() => format!("{ty}::NAN"),
                _ if float.is_infinite() => format!("{ty}::{}INFINITY", if float < 0.0 { "NEG_" } else { "" }),
                Scalar::F32 => format!("{:?}", float as f32),
                _ => format!("{float:?}"),
            },
            Value::Scalar(other) => other.to_string(),
        }
    }
}
