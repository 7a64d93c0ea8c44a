//! Rust's operations on scalars, spelled with WGSL's.

use naga::{BinaryOperator as Op, Expression, MathFunction, UnaryOperator};

use super::builder::{DEAR, naga_scalar};
use super::value::Scalar;
use super::{Flow, Lowerer, Stop, fold};
use crate::interface::FaultSite;
use crate::rust::ty::{Prim, Ty};

impl Lowerer<'_> {
    /// Raises a fault unless `ok`.
    pub(super) fn check(&mut self, ok: Scalar, message: &str) -> Flow<()> {
        match ok.known() {
            Some(1) => return Ok(()),
            Some(_) if self.is_constant => return Err(self.error(format!("this constant panics: {message}")).into()),
            _ => {}
        }
        let number = self.site(message);
        let function = self.check_function();
        self.call_function(function, &[ok, Scalar::of(Prim::U32, number as i128)]);
        if ok.known().is_some() { Err(Stop::Diverged) } else { Ok(()) }
    }

    /// The number of the site for this message at the current place.
    pub(super) fn site(&mut self, message: &str) -> usize {
        let (span, sites) = (self.span, &mut self.declarations.fault_sites);
        *self.helpers.sites.entry((span, message.into())).or_insert_with(|| {
            sites.push(FaultSite { span, message: message.into() });
            sites.len() - 1
        })
    }

    /// A binary operator of Rust, with its faults.
    pub(super) fn arithmetic(&mut self, op: Op, left: Scalar, mut right: Scalar) -> Flow<Scalar> {
        let prim = left.prim;
        match op {
            Op::Modulo if prim.is_float() && fold::binary(op, left, right).is_none() => {
                return self
                    .call_library("float_remainder", vec![Ty::Prim(prim)], vec![left.into(), right.into()])?
                    .scalar();
            }
            Op::Divide | Op::Modulo if prim.is_int() => {
                let what = if op == Op::Divide { "divide" } else { "calculate the remainder" };
                let how = if op == Op::Divide { "by zero" } else { "with a divisor of zero" };
                let is_not_zero = self.binary(Op::NotEqual, right, Scalar::of(prim, 0));
                self.check(is_not_zero, &format!("attempt to {what} {how}"))?;
                if prim.is_signed() {
                    let not_least = self.binary(Op::NotEqual, left, Scalar::of(prim, prim.range().0));
                    let not_minus_one = self.binary(Op::NotEqual, right, Scalar::of(prim, -1));
                    let fits = self.binary(Op::InclusiveOr, not_least, not_minus_one);
                    self.check(fits, &format!("attempt to {what} with overflow"))?;
                }
            }
            Op::ShiftLeft | Op::ShiftRight => {
                right = self.convert(right, Prim::U32);
                // WGSL masks the count for a whole word itself, but refuses a constant that is too large.
                if prim.is_narrow() || right.known().is_some() {
                    right = self.binary(Op::And, right, Scalar::of(Prim::U32, i128::from(prim.bits()) - 1));
                }
            }
            _ => {}
        }
        let result = self.binary(op, left, right);
        let may_overflow = matches!(op, Op::Add | Op::Subtract | Op::Multiply | Op::ShiftLeft);
        Ok(if may_overflow { self.wrap(result) } else { result })
    }

    /// An operation that cannot fault, and does not wrap to less than a word.
    pub(super) fn binary(&mut self, op: Op, left: Scalar, right: Scalar) -> Scalar {
        if let Some(result) = fold::binary(op, left, right).or_else(|| fold::identity(op, left, right)) {
            return result;
        }
        let is_comparison =
            matches!(op, Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual);
        let op = match (left.prim, op) {
            // Some targets' `!=` is false for NaN.
            (Prim::F32 | Prim::F64, Op::NotEqual) => {
                let equal = self.binary(Op::Equal, left, right);
                return self.not(equal);
            }
            (Prim::Bool, Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual) => {
                let (left, right) = (self.convert(left, Prim::U32), self.convert(right, Prim::U32));
                return self.binary(op, left, right);
            }
            (Prim::Bool, Op::ExclusiveOr) => Op::NotEqual,
            (Prim::Bool, Op::And) => Op::LogicalAnd,
            (Prim::Bool, Op::InclusiveOr) => Op::LogicalOr,
            _ => op,
        };
        self.code.current.cost += if matches!(op, Op::Divide | Op::Modulo) && right.known().is_none() { 8 } else { 0 };
        let expression = Expression::Binary { op, left: self.operand(left), right: self.operand(right) };
        Scalar::computed(if is_comparison { Prim::Bool } else { left.prim }, self.emit(expression))
    }

    /// Brings a narrow integer back into its range.
    fn wrap(&mut self, value: Scalar) -> Scalar {
        if !value.prim.is_narrow() || value.known().is_some() {
            return value;
        }
        let word = Scalar { prim: if value.prim.is_signed() { Prim::I32 } else { Prim::U32 }, ..value };
        let wrapped = if value.prim.is_signed() {
            let unused = Scalar::of(Prim::U32, (32 - value.prim.bits()).into());
            let raised = self.binary(Op::ShiftLeft, word, unused);
            self.binary(Op::ShiftRight, raised, unused)
        } else {
            self.binary(Op::And, word, Scalar::of(Prim::U32, value.prim.range().1))
        };
        Scalar { prim: value.prim, ..wrapped }
    }

    pub(super) fn not(&mut self, value: Scalar) -> Scalar {
        if let Some(known) = value.known() {
            return Scalar::of(value.prim, !known);
        }
        let op = if value.prim == Prim::Bool { UnaryOperator::LogicalNot } else { UnaryOperator::BitwiseNot };
        let expr = self.operand(value);
        if let Expression::Unary { op: UnaryOperator::LogicalNot, expr } = self.code.function.expressions[expr] {
            return Scalar::computed(Prim::Bool, expr);
        }
        let result = Scalar::computed(value.prim, self.emit(Expression::Unary { op, expr }));
        if value.prim.is_unsigned() { self.wrap(result) } else { result }
    }

    pub(super) fn negate(&mut self, value: Scalar) -> Flow<Scalar> {
        match value.known() {
            _ if value.prim.is_int() => self.arithmetic(Op::Subtract, Scalar::of(value.prim, 0), value),
            Some(bits) => Ok(Scalar::of(value.prim, bits ^ (1 << (value.prim.bits() - 1)))),
            None => {
                let expr = self.operand(value);
                Ok(Scalar::computed(value.prim, self.emit(Expression::Unary { op: UnaryOperator::Negate, expr })))
            }
        }
    }

    pub(super) fn select(&mut self, condition: Scalar, accept: Scalar, reject: Scalar) -> Scalar {
        match (accept.prim, accept.known(), reject.known()) {
            _ if accept == reject => accept,
            (Prim::Bool, _, Some(0)) => self.binary(Op::And, condition, accept),
            (Prim::Bool, Some(1), _) => self.binary(Op::InclusiveOr, condition, reject),
            _ => {
                let prim = accept.prim;
                let [condition, accept, reject] = [condition, accept, reject].map(|scalar| self.operand(scalar));
                Scalar::computed(prim, self.emit(Expression::Select { condition, accept, reject }))
            }
        }
    }

    /// Rust's `as`.
    pub(super) fn cast(&mut self, value: Scalar, to: Prim) -> Flow<Scalar> {
        if value.prim.is_float() && to.is_int() && value.known().is_none() {
            return self
                .call_library("float_to_int", vec![Ty::Prim(value.prim), Ty::Prim(to)], vec![value.into()])?
                .scalar();
        }
        Ok(self.convert(value, to))
    }

    /// Like [`Self::cast`], but a float that is out of an integer's range converts as in WGSL.
    pub(super) fn convert(&mut self, value: Scalar, to: Prim) -> Scalar {
        if value.prim == to {
            return value;
        }
        if let Some(result) = fold::cast(value, to) {
            return result;
        }
        let (from, target) = (naga_scalar(value.prim), naga_scalar(to));
        let mut expr = self.operand(value);
        // The width changes first, so that the source's sign decides how it extends.
        if value.prim.is_int() && to.is_int() && from.width != target.width && from.kind != target.kind {
            expr = self.emit(Expression::As { expr, target: naga::Scalar { width: target.width, ..from } });
        }
        let result =
            Scalar::computed(to, if from == target { expr } else { self.emit(Expression::As { expr, target }) });
        let fits = to.range().0 <= value.prim.range().0 && value.prim.range().1 <= to.range().1;
        if fits { result } else { self.wrap(result) }
    }

    /// The scalar of another type that has the same bits.
    pub(super) fn reinterpret(&mut self, value: Scalar, to: Prim) -> Scalar {
        match value.known() {
            Some(bits) => Scalar::of(to, bits),
            None if value.prim.is_half() || to.is_half() => Scalar { prim: to, ..value },
            None if value.prim.is_float() == to.is_float() => self.convert(value, to),
            None => {
                let expression = Expression::Bitcast { expr: self.operand(value), ty: self.scalar_type(to) };
                Scalar::computed(to, self.emit(expression))
            }
        }
    }

    pub(super) fn math(&mut self, fun: MathFunction, arguments: &[Scalar]) -> Scalar {
        use MathFunction::*;
        if let Some(result) = fold::math(fun, arguments) {
            return result;
        }
        let is_constant = arguments.iter().all(|argument| argument.known().is_some());
        let arg = if is_constant { self.opaque(arguments[0]) } else { self.operand(arguments[0]) };
        let [arg1, arg2] = [1, 2].map(|position| arguments.get(position).map(|argument| self.operand(*argument)));
        self.code.current.cost +=
            if matches!(fun, Abs | Min | Max | Floor | Ceil | Trunc | Round | Fma) { 0 } else { DEAR };
        Scalar::computed(arguments[0].prim, self.emit(Expression::Math { fun, arg, arg1, arg2, arg3: None }))
    }
}
