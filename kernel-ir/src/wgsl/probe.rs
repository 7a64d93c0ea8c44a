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
    outline: &'a Outline<'a>,
}

impl<'a> Probe<'a> {
    pub(super) fn new(text: &'a str, outline: &'a Outline<'a>) -> Self {
        Self { text, outline }
    }

    /// The values of the expressions, if all of them have one. An abstract number becomes an `i32` or an `f32`.
    fn evaluate(&self, expressions: &[&str]) -> Option<Vec<Option<(Type, Value)>>> {
        let mut probe = String::from("enable wgpu_f64;\n");
        for item in &self.outline.items {
            if matches!(item.keyword, "enable" | "const" | "alias" | "struct") {
                probe.push_str(&self.text[item.text.clone()]);
            }
        }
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
    pub(super) fn add_abstract_constants(&self, module: &naga::Module, constants: &mut Vec<Constant>) {
        let mut items: Vec<_> = self.outline.items.iter().filter(|item| item.keyword == "const").collect();
        if items.len() == module.constants.len() {
            return;
        }
        let kept: rustc_hash::FxHashSet<_> = module.constants.iter().map(|(_, kept)| kept.name.as_deref()).collect();
        items.retain(|item| !kept.contains(&Some(item.name)));
        let names: Vec<_> = items.iter().map(|item| item.name).collect();
        let mut values = Vec::new();
        self.widening(&names, &mut values, &mut 0);
        for (item, value) in items.into_iter().zip(values) {
            if let Some((ty, value)) = value {
                let (name, docs) = (item.name.to_owned(), item.docs.clone());
                constants.push(Constant { name, docs, span: item.span, ty, value });
            }
        }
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
            let times = |one| self.evaluate(&[&format!("{name} * {one}")])?.pop()?;
            values.push(times("1li").or_else(|| times("1lf")));
        } else {
            let (first, second) = names.split_at(names.len() / 2);
            self.widening(first, values, failures);
            self.widening(second, values, failures);
        }
    }
}
