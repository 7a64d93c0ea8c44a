//! Spells out the parts of WGSL's meaning that naga's writers leave to the driver.

use std::fmt::Write;

use naga::{Arena, ArraySize, BinaryOperator, Expression, Handle, MathFunction, Scalar, ScalarKind, TypeInner};

use super::expression::Scope;

/// Whether an operation is a shift whose count may be out of range. The validator has checked a constant one.
pub(in crate::shader) fn is_open_shift(
    expressions: &Arena<Expression>,
    op: BinaryOperator,
    count: Handle<Expression>,
) -> bool {
    matches!(op, BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight)
        && !matches!(expressions[count], Expression::Literal(_) | Expression::Constant(_))
}

/// For an integer that is widened to the other signedness, the type to widen it to first. naga's SPIR-V writer would
/// extend it as the target's sign says, and not its own.
pub(in crate::shader) fn widened_first(from: &naga::TypeInner, to: naga::Scalar) -> Option<naga::TypeInner> {
    use naga::ScalarKind::{Sint, Uint};
    let own = from
        .scalar()
        .filter(|own| matches!((own.kind, to.kind), (Sint, Uint) | (Uint, Sint)) && own.width < to.width)?;
    let scalar = naga::Scalar { width: to.width, ..own };
    Some(match *from {
        naga::TypeInner::Vector { size, .. } => naga::TypeInner::Vector { size, scalar },
        _ => naga::TypeInner::Scalar(scalar),
    })
}

impl Scope<'_, '_> {
    /// A shift's count, modulo the width. WGSL says so of every shift, but naga's writers leave it to the driver.
    pub(super) fn masked(&mut self, out: &mut String, shifted: Handle<Expression>, count: Handle<Expression>) {
        let mask = self.inner(shifted).scalar_width().map_or(31, |bytes| 8 * bytes - 1);
        out.push('(');
        self.place(out, count);
        _ = match *self.inner(count) {
            TypeInner::Vector { size, .. } => write!(out, " & vec{}({mask}u))", size as u8),
            _ => write!(out, " & {mask}u)"),
        };
    }

    /// Prints an expression that needs a guard, and returns whether it was one.
    pub(super) fn guarded(&mut self, out: &mut String, handle: Handle<Expression>) -> bool {
        let scalar = |expression| self.inner(expression).scalar();
        let is_integer =
            |expression| matches!(self.inner(expression).scalar_kind(), Some(ScalarKind::Sint | ScalarKind::Uint));
        match self.expressions[handle] {
            _ if self.info.is_none() => return false,
            Expression::Access { base, index } => self.clamped(out, base, Some(index), 0),
            Expression::AccessIndex { base, index } if self.length(base).is_none() => {
                self.clamped(out, base, None, index)
            }
            Expression::Binary { op: op @ (BinaryOperator::Divide | BinaryOperator::Modulo), left, right }
                if is_integer(left) =>
            {
                self.divide(out, op, left, right);
            }
            Expression::As { expr, .. } if scalar(expr) == Some(Scalar::F32) && is_integer(handle) => {
                self.convert(out, handle, expr);
            }
            // GLSL's writer would take it for a signed one.
            Expression::Math { fun: MathFunction::Abs, arg, .. }
                if self.inner(arg).scalar_kind() == Some(ScalarKind::Uint) =>
            {
                self.place(out, arg)
            }
            _ => return false,
        }
        true
    }

    fn type_name(&mut self, expression: Handle<Expression>) -> String {
        let mut name = String::new();
        self.printer.inner(&mut name, self.inner(expression));
        name
    }

    /// The number of parts of what is indexed, unless it is a runtime-sized array.
    fn length(&self, base: Handle<Expression>) -> Option<u32> {
        let whole = match *self.inner(base) {
            TypeInner::Pointer { base, .. } => &self.printer.module.naga.types[base].inner,
            ref inner => inner,
        };
        match *whole {
            TypeInner::Array { size: ArraySize::Dynamic, .. } => None,
            TypeInner::ValuePointer { size, .. } => size.map(u32::from),
            _ => whole.components(),
        }
    }

    fn clamped(&mut self, out: &mut String, base: Handle<Expression>, index: Option<Handle<Expression>>, fixed: u32) {
        self.place(out, base);
        out.push_str("[min(");
        match index {
            Some(index) => self.call(out, "u32", &[Some(index)]),
            None => _ = write!(out, "{fixed}u"),
        }
        match self.length(base) {
            Some(length) => _ = write!(out, ", {}u)]", length - 1),
            None => {
                self.call(out, ", arrayLength", &[Some(base)]);
                out.push_str(" - 1u)]");
            }
        }
    }

    /// Division by zero, and of the least value by -1, gives the dividend. GLSL's `%` is undefined below zero.
    fn divide(&mut self, out: &mut String, op: BinaryOperator, left: Handle<Expression>, right: Handle<Expression>) {
        let ty = self.type_name(left);
        let (stem, result) =
            if op == BinaryOperator::Divide { ("divide", "a / d") } else { ("remainder", "a - a / d * d") };
        let overflows = match self.inner(left).scalar() {
            Some(Scalar { kind: ScalarKind::Sint, width }) => {
                format!(" | ((a == {ty}({} - 1)) & (b == {ty}(-1)))", 1 - (1i128 << (8 * width - 1)))
            }
            _ => String::new(),
        };
        let name = format!("_{stem}_{}", ty.replace(['<', '>'], ""));
        self.printer.need(&format!(
            "fn {name}(a: {ty}, b: {ty}) -> {ty} {{
    let d = select(b, {ty}(1), (b == {ty}(0)){overflows});
    return {result};
}}\n\n"
        ));
        self.call(out, &name, &[Some(left), Some(right)]);
    }

    /// Clamps an `f32` to the values that the integer type has too.
    fn convert(&mut self, out: &mut String, handle: Handle<Expression>, value: Handle<Expression>) {
        let target = self.inner(handle).scalar().expect("an integer has a scalar");
        let (low, high) = naga::proc::min_max_float_representable_by(Scalar::F32, target);
        let (to, from) = (self.type_name(handle), self.type_name(value));
        out.extend([&to, "(clamp("]);
        self.place(out, value);
        for bound in [low, high] {
            out.extend([", ", &from, "("]);
            self.literal(out, bound);
            out.push(')');
        }
        out.push_str("))");
    }
}
