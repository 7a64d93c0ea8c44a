//! `println!`, in the form that [`crate::print`] states.

use naga::BinaryOperator;

use super::layout::Shape;
use super::value::{Scalar, Value};
use super::{Flow, Lowerer};
use crate::print::function_name;
use crate::rust::tree::{Expr, Piece};
use crate::rust::ty::{Head, Prim, Ty};

/// The most words that one line can print.
const MAX_WORDS: usize = 128;

#[derive(Default)]
struct Line {
    template: String,
    words: Vec<Scalar>,
}

impl Lowerer<'_> {
    pub(super) fn print(&mut self, pieces: &[Piece], arguments: &[Expr]) -> Flow<Value> {
        if self.is_constant {
            return Err(self.not_constant().into());
        }
        let values: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect::<Flow<_>>()?;
        let mut line = Line::default();
        for piece in pieces {
            match piece {
                Piece::Text(text) => line.template.push_str(&text.replace('{', "{{")),
                Piece::Value(position, style) => {
                    let ty = self.resolve(&arguments[*position].ty);
                    self.show(&values[*position], &ty, style, &mut line)?;
                }
            }
        }
        let name = function_name(self.site(&line.template));
        let function = self.helper(name, &vec![Prim::U32; line.words.len()], None, |_, _| None);
        self.call_function(function, &line.words);
        Ok(Value::unit())
    }

    /// Adds a value, as `derive(Debug)` would print it.
    fn show(&mut self, value: &Value, ty: &Ty, style: &str, line: &mut Line) -> Flow<()> {
        let adt = ty.adt().map(|(adt, _)| adt);
        let types = match self.shape(ty)? {
            _ if line.words.len() > MAX_WORDS => {
                return Err(self.error(format!("one line can print at most {MAX_WORDS} numbers")).into());
            }
            Shape::Ref(target) if !matches!(target, Ty::Of(Head::Slice, _)) => {
                let value = self.load(value.target()?, &target)?;
                return self.show(&value, &target, style, line);
            }
            Shape::Scalar(_) if adt.is_none() => return self.show_scalar(value.scalar()?, style, line),
            Shape::Array(element, Some(len)) => vec![element; len].into(),
            Shape::Parts(parts) if adt.is_none_or(|adt| !adt.is_enum) => parts,
            _ => {
                let error = self.error(format!("kernels cannot print a `{ty}`"));
                return Err(error.help("they print numbers, and arrays, vectors, tuples and structs of them").into());
            }
        };
        let names = adt.map(|adt| &adt.variants[0]).filter(|only| only.braced).map(|only| &only.fields);
        let (open, close) = match (ty, adt) {
            (_, Some(adt)) if names.is_some() => (format!("{} {{{{ ", adt.name), " }"),
            (_, Some(adt)) => (format!("{}(", adt.name), ")"),
            (Ty::Of(Head::Tuple, _), _) => ("(".into(), ")"),
            _ => ("[".into(), "]"),
        };
        line.template.push_str(&open);
        for (position, (part, ty)) in self.split(value)?.iter().zip(&*types).enumerate() {
            line.template.push_str(if position == 0 { "" } else { ", " });
            line.template.extend(names.map(|fields| format!("{}: ", fields[position].name)));
            self.show(part, ty, style, line)?;
        }
        line.template.push_str(close);
        Ok(())
    }

    fn show_scalar(&mut self, mut value: Scalar, style: &str, line: &mut Line) -> Flow<()> {
        if value.prim.is_half() {
            value = self.call_library("half_to_f32", vec![Ty::Prim(value.prim)], vec![value.into()])?.scalar()?;
        }
        let name = match value.prim {
            Prim::Usize => "u32",
            Prim::Isize => "i32",
            prim => prim.name(),
        };
        line.template.push_str(&format!("{{{name}:{style}}}"));
        if value.prim.bits() < 64 {
            line.words.push(self.reinterpret(value, Prim::U32));
            return Ok(());
        }
        let bits = self.reinterpret(value, Prim::U64);
        let high = self.binary(BinaryOperator::ShiftRight, bits, Scalar::of(Prim::U32, 32));
        line.words.extend([bits, high].map(|half| self.convert(half, Prim::U32)));
        Ok(())
    }
}
