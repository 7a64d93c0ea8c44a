//! Evaluates constant expressions whose values naga's module does not keep.
//!
//! A probe is a second, small text: the file's constants and types, and a variable for each expression.

use std::fmt::Write;

use naga::front::wgsl::parse_str;

use super::declarations::Types;
use super::outline::Outline;
use crate::INTRINSIC_PREFIX;
use crate::interface::{Constant, ScalarValue, Type, Value};

pub(super) struct Probe<'a> {
    text: &'a str,
    /// What the parser's repairs added after the file.
    added: &'a str,
    outline: &'a Outline<'a>,
}

impl<'a> Probe<'a> {
    pub(super) fn new(text: &'a str, file_len: usize, outline: &'a Outline<'a>) -> Self {
        Self { text, added: &text[file_len..], outline }
    }

    /// The values of the expressions, if all of them have one. An abstract number becomes an `i32` or an `f32`.
    fn evaluate(&self, expressions: &[&str]) -> Option<Vec<Option<(Type, Value)>>> {
        let mut probe = String::from("enable wgpu_f64;\n");
        for item in &self.outline.items {
            if matches!(item.keyword, "enable" | "const" | "alias" | "struct") {
                probe.push_str(&self.text[item.text.clone()]);
            }
        }
        probe.push_str(self.added);
        for (index, expression) in expressions.iter().enumerate() {
            _ = writeln!(probe, "var<private> {INTRINSIC_PREFIX}{index} = {expression};");
        }
        let module = parse_str(&probe).ok()?;
        let types = Types::new(&module, self.outline);
        Some(module.global_variables.iter().map(|(_, variable)| types.constant(variable.ty, variable.init?)).collect())
    }

    /// The values of attributes' arguments, which naga has accepted.
    pub(super) fn integers(&self, expressions: &[&str]) -> Option<Vec<u32>> {
        let literals: Option<_> = expressions.iter().map(|text| text.trim().parse().ok()).collect();
        let integer = |value| match value? {
            (_, Value::Scalar(ScalarValue::Int(value))) => u32::try_from(value).ok(),
            _ => None,
        };
        literals.or_else(|| self.evaluate(expressions)?.into_iter().map(integer).collect())
    }

    /// Adds the constants that naga dropped for having abstract types.
    pub(super) fn add_abstract_constants(&self, constants: &mut Vec<Constant>) {
        let mut items: Vec<_> = self.outline.items.iter().filter(|item| item.keyword == "const").collect();
        if items.len() == constants.len() {
            return;
        }
        let kept: rustc_hash::FxHashSet<_> = constants.iter().map(|kept| kept.span).collect();
        items.retain(|item| !kept.contains(&item.span));
        let names: Vec<_> = items.iter().map(|item| item.name).collect();
        let mut values = Vec::new();
        self.widening(&names, &mut values, &mut 0);
        for (item, value) in items.into_iter().zip(values) {
            // naga makes an `f32` of an integer that is too large for an `i32`.
            let is_large = value.as_ref().is_some_and(|(_, value)| has_large_float(value));
            if let Some((ty, value)) = is_large.then(|| self.widened(item.name, "i64")).flatten().or(value) {
                let (name, docs) = (item.name.to_owned(), item.docs.clone());
                constants.push(Constant { name, docs, span: item.span, ty, value });
            }
        }
    }

    /// An abstract constant as a scalar or vector of this type, if it converts to that by itself.
    fn widened(&self, name: &str, scalar: &str) -> Option<(Type, Value)> {
        let mut types = [scalar.to_owned()].into_iter().chain((2..=4).map(|size| format!("vec{size}<{scalar}>")));
        types.find_map(|ty| self.evaluate(&[&format!("array({name}, {ty}())[0]")])?.pop()?)
    }

    /// Evaluates abstract constants, and finds by halving those that need 64 bits.
    fn widening(&self, names: &[&str], values: &mut Vec<Option<(Type, Value)>>, failures: &mut u32) {
        /// Each failure costs a parse, so a file with hundreds of such constants shows its host only the first ones.
        const MAX_FAILURES: u32 = 256;
        if *failures > MAX_FAILURES {
            return values.extend(names.iter().map(|_| None));
        }
        if let Some(found) = self.evaluate(names) {
            return values.extend(found);
        }
        *failures += 1;
        if let [name] = names {
            values.push(self.widened(name, "i64").or_else(|| self.widened(name, "f64")));
        } else {
            let (first, second) = names.split_at(names.len() / 2);
            self.widening(first, values, failures);
            self.widening(second, values, failures);
        }
    }
}

fn has_large_float(value: &Value) -> bool {
    match value {
        Value::Scalar(scalar) => matches!(scalar, ScalarValue::Float(value) if value.abs() >= f64::from(i32::MAX)),
        Value::Parts(parts) => parts.iter().any(has_large_float),
    }
}
