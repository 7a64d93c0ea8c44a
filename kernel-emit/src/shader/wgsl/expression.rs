//! Expressions. Each one is printed in a form that any operator can take, so precedence never matters.

use std::fmt::Write;

use naga::common::wgsl::TryToWgsl;
use naga::proc::TypeResolution;
use naga::valid::FunctionInfo;
use naga::{
    Arena, DerivativeAxis, DerivativeControl, Expression, Handle, ImageClass, ImageQuery, Literal, RelationalFunction,
    SampleLevel, TypeInner, UnaryOperator,
};

use super::guards::{is_open_shift, widened_first};
use super::names::{Item, member};
use super::{Printer, Reader};

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

/// The expressions of a function, or those at module scope.
pub(super) struct Scope<'p, 'a> {
    pub printer: &'p mut Printer<'a>,
    pub expressions: &'a Arena<Expression>,
    pub info: Option<&'a FunctionInfo>,
    /// The name of each expression that has been given one, by index. Arguments and variables have theirs here.
    pub names: Vec<Option<String>>,
}

impl<'p, 'a> Scope<'p, 'a> {
    pub(super) fn global(printer: &'p mut Printer<'a>) -> Self {
        Self { expressions: &printer.module.naga.global_expressions, printer, info: None, names: Vec::new() }
    }

    pub(super) fn resolution(&self, expression: Handle<Expression>) -> &'a TypeResolution {
        match self.info {
            Some(info) => &info[expression].ty,
            None => &self.printer.module.info[expression],
        }
    }

    pub(super) fn inner(&self, expression: Handle<Expression>) -> &'a TypeInner {
        self.resolution(expression).inner_with(&self.printer.module.naga.types)
    }

    pub(super) fn is_pointer(&self, expression: Handle<Expression>) -> bool {
        matches!(self.inner(expression), TypeInner::Pointer { .. } | TypeInner::ValuePointer { .. })
    }

    pub(super) fn is_atomic(&self, pointer: Handle<Expression>) -> bool {
        self.inner(pointer).is_atomic_pointer(&self.printer.module.naga.types)
    }

    /// `name(arguments)`.
    pub(super) fn call(&mut self, out: &mut String, name: &str, arguments: &[Option<Handle<Expression>>]) {
        out.push_str(name);
        out.push('(');
        let mut separator = "";
        for argument in arguments {
            if let Some(argument) = *argument {
                out.push_str(separator);
                self.value(out, argument);
                separator = ", ";
            }
        }
        out.push(')');
    }

    /// An expression's value. For a pointer that is its address.
    pub(super) fn value(&mut self, out: &mut String, handle: Handle<Expression>) {
        if self.is_pointer(handle) {
            out.push('&');
        }
        self.place(out, handle);
    }

    /// An expression, but for a pointer what it points at.
    pub(super) fn place(&mut self, out: &mut String, handle: Handle<Expression>) {
        match self.names.get(handle.index()) {
            Some(Some(name)) => out.push_str(name),
            _ => self.spell(out, handle),
        }
    }

    fn spell(&mut self, out: &mut String, handle: Handle<Expression>) {
        let naga = &self.printer.module.naga;
        let is_rewritten = match self.printer.reader {
            Reader::Faithful => false,
            Reader::Careless => self.guarded(out, handle),
            Reader::Native => self.texture_operation(out, handle),
        };
        match self.expressions[handle] {
            _ if is_rewritten => {}
            Expression::Literal(literal) => self.literal(out, literal),
            Expression::Constant(constant) if naga.constants[constant].name.is_none() => {
                self.printer.global_value(out, naga.constants[constant].init);
            }
            Expression::Constant(constant) => out.push_str(self.printer.names.of(Item::Constant(constant))),
            Expression::Override(declared) => self.printer.override_value(out, declared),
            Expression::GlobalVariable(global) => out.push_str(self.printer.names.of(Item::Global(global))),
            Expression::ZeroValue(_) => self.construct(out, handle, &[]),
            Expression::As { expr, target } if let Some(wide) = widened_first(self.inner(expr), target) => {
                self.type_of(out, handle);
                out.push('(');
                self.printer.inner(out, &wide);
                self.call(out, "", &[Some(expr)]);
                out.push(')');
            }
            Expression::Splat { value: from, .. } | Expression::As { expr: from, .. } => {
                self.construct(out, handle, &[Some(from)]);
            }
            Expression::Compose { ref components, .. } => {
                self.construct(out, handle, &components.iter().copied().map(Some).collect::<Vec<_>>());
            }
            Expression::Bitcast { expr, ty } => {
                out.push_str("bitcast<");
                self.printer.ty(out, ty);
                self.call(out, ">", &[Some(expr)]);
            }
            Expression::Access { base, index } => {
                self.place(out, base);
                out.push('[');
                self.place(out, index);
                out.push(']');
            }
            Expression::AccessIndex { base, index } => self.part(out, base, index as usize),
            Expression::Swizzle { size, vector, pattern } => {
                self.place(out, vector);
                out.push('.');
                out.extend(pattern[..size as usize].iter().map(|&component| COMPONENTS[component as usize]));
            }
            Expression::Load { pointer } if self.is_atomic(pointer) => self.call(out, "atomicLoad", &[Some(pointer)]),
            Expression::Load { pointer } => self.place(out, pointer),
            Expression::ArrayLength(pointer) => self.call(out, "arrayLength", &[Some(pointer)]),
            _ => self.operation(out, handle),
        }
    }

    fn operation(&mut self, out: &mut String, handle: Handle<Expression>) {
        let span = self.expressions.get_span(handle);
        match self.expressions[handle] {
            Expression::Unary { op, expr } => {
                let operator = match op {
                    UnaryOperator::Negate => "(- ",
                    UnaryOperator::LogicalNot => "(!",
                    UnaryOperator::BitwiseNot => "(~",
                };
                out.push_str(operator);
                self.place(out, expr);
                out.push(')');
            }
            Expression::Binary { op, left, right } => {
                out.push('(');
                self.place(out, left);
                out.push(' ');
                out.push_str(naga::back::binary_operation_str(op));
                out.push(' ');
                if is_open_shift(self.expressions, op, right) {
                    self.masked(out, left, right);
                } else {
                    self.place(out, right);
                }
                out.push(')');
            }
            Expression::Select { condition, accept, reject } => {
                self.call(out, "select", &[Some(reject), Some(accept), Some(condition)]);
            }
            Expression::Relational { fun: RelationalFunction::All, argument } => {
                self.call(out, "all", &[Some(argument)])
            }
            Expression::Relational { fun: RelationalFunction::Any, argument } => {
                self.call(out, "any", &[Some(argument)])
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => match fun.try_to_wgsl() {
                Some(name) => self.call(out, name, &[Some(arg), arg1, arg2, arg3]),
                None => self.printer.refuse(span, &format!("function {fun:?}")),
            },
            Expression::Derivative { axis, ctrl, expr } => {
                out.push_str(match axis {
                    DerivativeAxis::X => "dpdx",
                    DerivativeAxis::Y => "dpdy",
                    DerivativeAxis::Width => "fwidth",
                });
                let precision = match ctrl {
                    DerivativeControl::Coarse => "Coarse",
                    DerivativeControl::Fine => "Fine",
                    DerivativeControl::None => "",
                };
                self.call(out, precision, &[Some(expr)]);
            }
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                self.call(out, "textureLoad", &[Some(image), Some(coordinate), array_index, sample, level]);
            }
            Expression::ImageQuery { image, query } => match query {
                ImageQuery::Size { level } => self.call(out, "textureDimensions", &[Some(image), level]),
                ImageQuery::NumLevels => self.call(out, "textureNumLevels", &[Some(image)]),
                ImageQuery::NumLayers => self.call(out, "textureNumLayers", &[Some(image)]),
                ImageQuery::NumSamples => self.call(out, "textureNumSamples", &[Some(image)]),
            },
            Expression::ImageSample { .. } => self.sample(out, handle),
            _ => self.printer.refuse(span, "such operation"),
        }
    }

    pub(super) fn type_of(&mut self, out: &mut String, handle: Handle<Expression>) {
        match *self.resolution(handle) {
            TypeResolution::Handle(ty) => self.printer.ty(out, ty),
            TypeResolution::Value(ref inner) => self.printer.inner(out, inner),
        }
    }

    fn construct(&mut self, out: &mut String, handle: Handle<Expression>, parts: &[Option<Handle<Expression>>]) {
        self.type_of(out, handle);
        self.call(out, "", parts);
    }

    fn part(&mut self, out: &mut String, base: Handle<Expression>, index: usize) {
        self.place(out, base);
        let whole = match *self.inner(base) {
            TypeInner::Pointer { base, .. } => &self.printer.module.naga.types[base].inner,
            ref inner => inner,
        };
        match whole {
            TypeInner::Struct { members, .. } => out.extend([".", &member(members, index)]),
            TypeInner::Vector { .. } | TypeInner::ValuePointer { .. } => out.extend(['.', COMPONENTS[index]]),
            _ => _ = write!(out, "[{index}]"),
        }
    }

    pub(super) fn literal(&mut self, out: &mut String, literal: Literal) {
        let name = self.printer.scalar(literal.scalar());
        // A minus is an operator, so the least integers have no literal. Floats print with just enough digits.
        _ = match literal {
            Literal::Bool(value) => write!(out, "{value}"),
            Literal::U32(value) => write!(out, "{value}u"),
            Literal::I32(i32::MIN) => write!(out, "i32({})", i32::MIN),
            Literal::I32(value) => write!(out, "{value}i"),
            // Its short form is a little above it, which Tint refuses.
            Literal::F32(value) if value.abs() == f32::MAX => write!(out, "{:?}f", f64::from(value)),
            Literal::F32(value) => write!(out, "{value:?}f"),
            Literal::F16(value) => write!(out, "{:?}h", f64::from(value)),
            Literal::U16(value) => write!(out, "{name}({value})"),
            Literal::I16(value) => write!(out, "{name}({value})"),
            Literal::U64(value) => write!(out, "{value}lu"),
            Literal::I64(i64::MIN) => write!(out, "i64({} - 1)", i64::MIN + 1),
            Literal::I64(value) | Literal::AbstractInt(value) => write!(out, "{value}li"),
            Literal::F64(value) | Literal::AbstractFloat(value) => write!(out, "{value:?}lf"),
        };
    }

    fn sample(&mut self, out: &mut String, handle: Handle<Expression>) {
        let Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge,
        } = self.expressions[handle]
        else {
            return;
        };
        let is_depth = matches!(self.inner(image), TypeInner::Image { class: ImageClass::Depth { .. }, .. });
        out.push_str(if gather.is_some() { "textureGather" } else { "textureSample" });
        out.push_str(if depth_ref.is_some() { "Compare" } else { "" });
        let (suffix, levels) = match level {
            SampleLevel::Zero if gather.is_none() => {
                (if clamp_to_edge { "BaseClampToEdge" } else { "Level" }, [None; 2])
            }
            SampleLevel::Auto | SampleLevel::Zero => ("", [None; 2]),
            SampleLevel::Exact(level) => ("Level", [Some(level), None]),
            SampleLevel::Bias(bias) => ("Bias", [Some(bias), None]),
            SampleLevel::Gradient { x, y } => ("Grad", [Some(x), Some(y)]),
        };
        out.extend([suffix, "("]);
        if let Some(component) = gather.filter(|_| !is_depth) {
            _ = write!(out, "{}, ", component as u8);
        }
        for argument in
            [image, sampler, coordinate].into_iter().chain([array_index, depth_ref].into_iter().chain(levels).flatten())
        {
            self.value(out, argument);
            out.push_str(", ");
        }
        if level == SampleLevel::Zero && suffix == "Level" && depth_ref.is_none() {
            out.push_str("0, ");
        }
        match offset {
            Some(offset) => self.value(out, offset),
            None => out.truncate(out.len() - ", ".len()),
        }
        out.push(')');
    }
}
