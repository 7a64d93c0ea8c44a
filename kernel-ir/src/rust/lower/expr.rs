//! The dispatch over the typed tree.

use naga::BinaryOperator as Op;

use super::layout::Shape;
use super::value::{Place, Scalar, Step, Value};
use super::{Flow, Lowerer, MAX_DEPTH, Stop};
use crate::rust::tree::{CallId, Callee, Expr, Kind, LocalId, Operator};
use crate::rust::ty::{Prim, Ty};

impl Lowerer<'_> {
    /// Lowers part of `expr`, with its position and within the limits.
    fn at<T>(&mut self, expr: &Expr, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = self.span;
        if expr.span.is_known() {
            self.span = expr.span;
        }
        self.spend(1)?;
        if self.depth >= MAX_DEPTH {
            return Err(self.error(format!("calls and expressions nest more than {MAX_DEPTH} deep here")).into());
        }
        self.depth += 1;
        let result = lower(self);
        (self.span, self.depth) = (outer, self.depth - 1);
        result
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Flow<Value> {
        self.at(expr, |this| match expr.is_place() {
            true => {
                let place = this.find_place(expr, false)?;
                this.load(&place, &expr.ty)
            }
            false => this.compute(expr),
        })
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Flow<Scalar> {
        self.value(expr)?.scalar()
    }

    fn values(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// The place that an expression names, or a temporary one for its value.
    pub(super) fn place(&mut self, expr: &Expr, mutable: bool) -> Flow<Place> {
        self.at(expr, |this| this.find_place(expr, mutable))
    }

    fn find_place(&mut self, expr: &Expr, mutable: bool) -> Flow<Place> {
        match &expr.kind {
            Kind::Local(local) => self.local_place(*local),
            Kind::Deref(reference) => self.value(reference)?.target().cloned(),
            Kind::Field(base, position) => Ok(self.place(base, mutable)?.then(Step::Part(*position))),
            Kind::Index(base, index) => {
                let (place, index) = (self.place(base, mutable)?, self.scalar(index)?);
                let len = self.len_of(&place, &base.ty);
                let is_inside = self.binary(Op::Less, index, len);
                self.check(is_inside, "index out of bounds")?;
                let element = self.resolve(&expr.ty);
                Ok(self.element(place, index, element))
            }
            Kind::Subslice { slice, range, bounds } => {
                let (place, range) = (self.place(slice, mutable)?, self.value(range)?);
                let len = self.len_of(&place, &slice.ty);
                let bounds = self.apply(*bounds, vec![range, len.into()])?;
                let bounds = self.split(&bounds)?;
                Ok(self.window(place, bounds[0].scalar()?, bounds[1].scalar()?))
            }
            Kind::Unsize(array) => {
                let place = self.place(array, mutable)?;
                let len = self.len_of(&place, &array.ty);
                Ok(self.window(place, Scalar::index(0), len))
            }
            _ => {
                let value = self.compute(expr)?;
                if mutable { self.variable_with("temporary", &expr.ty, &value) } else { Ok(self.hold(value, &expr.ty)) }
            }
        }
    }

    /// A local is bound before any code that can run uses it.
    fn local_place(&mut self, local: LocalId) -> Flow<Place> {
        self.frame().locals[local].clone().ok_or(Stop::Diverged)
    }

    pub(super) fn len_of(&mut self, place: &Place, ty: &Ty) -> Scalar {
        match (self.resolve(ty).len(), place.window) {
            (None, Some(window)) => window.len,
            (len, _) => Scalar::index(len.unwrap_or(0)),
        }
    }

    fn callee(&mut self, call: CallId) -> Option<Callee> {
        self.frame().body.callees[call].clone()
    }

    fn apply(&mut self, call: CallId, arguments: Vec<Value>) -> Flow<Value> {
        let callee = self.callee(call).ok_or(Stop::Diverged)?;
        self.call(&callee, arguments)
    }

    fn prim_of(&mut self, ty: &Ty) -> Flow<Prim> {
        if let Ty::Prim(prim) = self.resolve(ty) { Ok(prim) } else { Err(Stop::Diverged) }
    }

    fn compute(&mut self, expr: &Expr) -> Flow<Value> {
        let ty = &expr.ty;
        match &expr.kind {
            Kind::Int(value) => Ok(Scalar::of(self.prim_of(ty)?, *value).into()),
            Kind::Float(single, double) => self.float_literal(*single, *double, ty),
            Kind::Text(text) => Ok(Value::Text(text.clone())),
            Kind::Const(call) => self.named_constant(*call),
            Kind::Call(call, arguments) => self.values(arguments).and_then(|arguments| self.apply(*call, arguments)),
            Kind::Borrow { mutable, place } => self.place(place, *mutable).map(Value::Ref),
            Kind::List(parts) => self.values(parts).map(Value::parts),
            Kind::Repeat(element) => self.repeated(element, ty),
            Kind::Construct { variant, parts, base } => self.construct(*variant, parts, base.as_deref(), ty),
            Kind::Each(component) => self.each(component, ty),
            Kind::Component(local) => {
                let place = self.local_place(*local)?.then(Step::Part(self.frame().component));
                self.load(&place, ty)
            }
            Kind::Operator(op, call, operands) => {
                self.values(operands).and_then(|values| self.operator(*op, *call, values))
            }
            Kind::Compare(op, left, right) => self.comparison(*op, left, right).map(Value::Scalar),
            Kind::And(left, right) | Kind::Or(left, right) => {
                let (first, is_and) = (self.scalar(left)?, matches!(expr.kind, Kind::And(..)));
                self.short_circuit(first, is_and, &mut |this| this.scalar(right)).map(Value::Scalar)
            }
            Kind::Cast(value) => match (self.value(value)?, self.resolve(ty)) {
                (Value::Scalar(value), Ty::Prim(to)) => self.cast(value, to).map(Value::Scalar),
                (same, _) => Ok(same),
            },
            Kind::Assign { target, value } => self.value(value).and_then(|value| self.assign(target, &value)),
            Kind::Update { op, call, place, value } => self.update(*op, *call, place, value),
            Kind::Let { pattern, value, otherwise } => {
                self.let_statement(pattern, value.as_deref(), otherwise.as_deref())
            }
            Kind::Matches(pattern, subject) => self.test_and_bind(pattern, subject).map(Value::Scalar),
            Kind::Block(statements, tail) => {
                statements.iter().try_for_each(|statement| self.discard(statement))?;
                tail.as_ref().map_or(Ok(Value::unit()), |tail| self.value(tail))
            }
            Kind::If { condition, then, otherwise } => self.if_else(condition, then, otherwise.as_deref(), ty),
            Kind::Match(subject, arms) => self.match_arms(subject, arms, ty),
            Kind::Labelled(label, body) => self.labelled(*label, ty, &mut |this| this.value(body)),
            Kind::Loop { label, body, step } => self.repeat(*label, ty, body, step.as_deref()),
            Kind::Break(label, value) => {
                let value = value.as_ref().map_or(Ok(Value::unit()), |value| self.value(value))?;
                self.jump(*label, Some(value))
            }
            Kind::Continue(label) => self.jump(*label, None),
            Kind::Fail(message) => self.check(Scalar::truth(false), message).map(|()| Value::Absent),
            Kind::Print(pieces, arguments) => self.print(pieces, arguments),
            Kind::Discard => Ok(Value::Absent),
            Kind::Local(_)
            | Kind::Field(..)
            | Kind::Index(..)
            | Kind::Subslice { .. }
            | Kind::Unsize(_)
            | Kind::Deref(_) => {
                unreachable!("a place is loaded")
            }
        }
    }

    fn discard(&mut self, statement: &Expr) -> Flow<()> {
        if statement.is_place() { self.place(statement, false).map(drop) } else { self.value(statement).map(drop) }
    }

    fn float_literal(&mut self, single: f32, double: f64, ty: &Ty) -> Flow<Value> {
        let prim = self.prim_of(ty)?;
        let value = if prim == Prim::F32 { single.into() } else { double };
        if value.is_infinite() {
            return Err(self.error(format!("this number is too large for `{}`", prim.name())).into());
        }
        Ok(Scalar::float(prim, value).into())
    }

    fn named_constant(&mut self, call: CallId) -> Flow<Value> {
        let callee = self.callee(call).ok_or(Stop::Diverged)?;
        Ok(self.program.constant(&callee).map_err(|error| self.in_instance(error, &callee))?)
    }

    fn repeated(&mut self, element: &Expr, ty: &Ty) -> Flow<Value> {
        let (element, ty) = (self.value(element)?, self.resolve(ty));
        self.require_small(&ty)?;
        let len = ty.len().ok_or_else(|| self.error("cannot infer this array's length"))?;
        self.spend(len / 16)?;
        Ok(Value::parts(vec![element; len]))
    }

    fn construct(&mut self, variant: usize, given: &[(usize, Expr)], base: Option<&Expr>, ty: &Ty) -> Flow<Value> {
        let values: Vec<_> = given.iter().map(|(_, part)| self.value(part)).collect::<Flow<_>>()?;
        let ty = self.resolve(ty);
        self.require_small(&ty)?;
        let mut parts = match (base, self.shape(&ty)?) {
            (Some(base), _) => self.value(base).and_then(|base| self.split(&base))?.to_vec(),
            (None, Shape::Parts(parts)) => vec![Value::Absent; parts.len()],
            (None, _) => vec![Value::Absent; given.len()],
        };
        for ((position, _), value) in given.iter().zip(values) {
            parts[*position] = value;
        }
        self.variant(&ty, variant, parts)
    }

    /// A struct or a variant from its parts, of which an enum's tag is left open.
    pub(super) fn variant(&mut self, ty: &Ty, variant: usize, mut parts: Vec<Value>) -> Flow<Value> {
        match ty.adt() {
            Some((adt, _)) if adt.is_fieldless_enum() => return Ok(self.tag(ty, variant)?.into()),
            Some((adt, _)) if adt.is_enum => parts[0] = self.tag(ty, variant)?.into(),
            _ => {}
        }
        Ok(Value::parts(parts))
    }

    pub(super) fn tag(&self, ty: &Ty, variant: usize) -> Flow<Scalar> {
        let tags = self.program.tags(ty.adt().ok_or(Stop::Diverged)?.0)?;
        Ok(Scalar::of(tags.prim, tags.values[variant]))
    }

    fn each(&mut self, component: &Expr, ty: &Ty) -> Flow<Value> {
        let parts = (0..self.resolve(ty).len().unwrap_or(0)).map(|position| {
            self.frame().component = position;
            self.value(component)
        });
        parts.collect::<Flow<_>>().map(Value::parts)
    }

    fn operator(&mut self, operator: Operator, call: CallId, operands: Vec<Value>) -> Flow<Value> {
        if let Some(callee) = self.callee(call) {
            return self.call(&callee, operands);
        }
        let first = operands[0].scalar()?;
        Ok(Value::Scalar(match operator {
            Operator::Binary(op) => self.arithmetic(op, first, operands[1].scalar()?)?,
            Operator::Negate => self.negate(first)?,
            Operator::Not => self.not(first),
        }))
    }

    fn assign(&mut self, target: &Expr, value: &Value) -> Flow<Value> {
        match &target.kind {
            Kind::Discard => {}
            Kind::List(targets) => targets
                .iter()
                .zip(&*self.split(value)?)
                .try_for_each(|(target, part)| self.assign(target, part).map(drop))?,
            _ => {
                let place = self.place(target, true)?;
                self.store(&place, value, &target.ty)?;
            }
        }
        Ok(Value::unit())
    }

    fn update(&mut self, op: Op, call: CallId, target: &Expr, value: &Expr) -> Flow<Value> {
        // Rust evaluates the right side first for numbers, and second where the operator is a method.
        let early = if self.callee(call).is_none() { Some(self.value(value)?) } else { None };
        let place = self.place(target, true)?;
        let value = early.map_or_else(|| self.value(value), Ok)?;
        let old = self.load(&place, &target.ty)?;
        let new = self.operator(Operator::Binary(op), call, vec![old, value])?;
        self.store(&place, &new, &target.ty).map(|()| Value::unit())
    }
}
