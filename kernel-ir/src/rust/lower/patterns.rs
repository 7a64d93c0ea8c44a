//! Tests and binds patterns, for `let`, `if let` and `match`.

use naga::BinaryOperator as Op;

use super::value::{Place, Scalar, Step, Value};
use super::{Flow, Lowerer, Stop};
use crate::rust::tree::{Arm, Expr, Kind, Label, LocalId, Pattern, PatternKind};
use crate::rust::ty::Ty;

/// A `match` with more arms than this is flat, as shader languages limit how deeply blocks nest.
const MAX_NESTED_ARMS: usize = 8;

/// No label of a body is this one.
const FLAT_MATCH: Label = Label::MAX;

impl Lowerer<'_> {
    pub(super) fn let_statement(
        &mut self,
        pattern: &Pattern,
        value: Option<&Expr>,
        otherwise: Option<&Expr>,
    ) -> Flow<Value> {
        match (value, otherwise) {
            (None, _) => self.bind_value(pattern, Value::Absent)?,
            (Some(value), None)
                if matches!(pattern.kind, PatternKind::Bind { by_reference: false, inner: None, .. }) =>
            {
                self.value(value).and_then(|value| self.bind_value(pattern, value))?;
            }
            (Some(value), _) => {
                let place = self.subject(value, &[pattern])?;
                if let Some(otherwise) = otherwise {
                    let matches = self.test(pattern, &place)?;
                    self.branch(matches, &Ty::unit(), &mut |this, matches| {
                        if matches { Ok(Value::unit()) } else { this.value(otherwise) }
                    })?;
                }
                self.bind(pattern, &place)?;
            }
        }
        Ok(Value::unit())
    }

    pub(super) fn if_else(&mut self, condition: &Expr, then: &Expr, otherwise: Option<&Expr>, ty: &Ty) -> Flow<Value> {
        let (truth, binding) = match &condition.kind {
            Kind::Matches(pattern, subject) => {
                let place = self.subject(subject, &[pattern])?;
                (self.test(pattern, &place)?, Some((pattern, place)))
            }
            _ => {
                self.declare_chain(condition)?;
                (self.scalar(condition)?, None)
            }
        };
        self.branch(truth, ty, &mut |this, truth| match (truth, otherwise) {
            (true, _) => binding
                .iter()
                .try_for_each(|(pattern, place)| this.bind(pattern, place))
                .and_then(|()| this.value(then)),
            (false, Some(otherwise)) => this.value(otherwise),
            (false, None) => Ok(Value::unit()),
        })
    }

    /// The names in a chain of `let`s are bound in one branch and used in another, so they get variables.
    fn declare_chain(&mut self, condition: &Expr) -> Flow<()> {
        match &condition.kind {
            Kind::And(left, right) => self.declare_chain(left).and_then(|()| self.declare_chain(right)),
            Kind::Matches(pattern, _) => locals_of(pattern).into_iter().try_for_each(|local| {
                let body = self.frame().body.clone();
                self.frame().locals[local] = Some(self.variable(&body.locals[local].name, &body.locals[local].ty)?);
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    /// One `let` of a chain.
    pub(super) fn test_and_bind(&mut self, pattern: &Pattern, subject: &Expr) -> Flow<Scalar> {
        let place = self.subject(subject, &[pattern])?;
        let matches = self.test(pattern, &place)?;
        self.short_circuit(matches, true, &mut |this| {
            let variables = this.frame().locals.clone();
            this.bind(pattern, &place)?;
            let bound = std::mem::replace(&mut this.frame().locals, variables.clone());
            for (variable, bound) in
                locals_of(pattern).into_iter().filter_map(|local| variables[local].as_ref().zip(bound[local].as_ref()))
            {
                let value = this.load_from(&bound.root, &bound.steps)?;
                this.store_in(&variable.root, &[], &value)?;
            }
            Ok(Scalar::truth(true))
        })
    }

    pub(super) fn match_arms(&mut self, subject: &Expr, arms: &[Arm], ty: &Ty) -> Flow<Value> {
        let place = self.subject(subject, &arms.iter().map(|arm| &arm.pattern).collect::<Vec<_>>())?;
        let (flat, nested) = arms.split_at(if arms.len() > MAX_NESTED_ARMS { arms.len() - 1 } else { 0 });
        if flat.is_empty() {
            return self.nested_arms(&place, nested, ty);
        }
        self.labelled(FLAT_MATCH, ty, &mut |this| {
            for arm in flat {
                let is_taken = this.is_taken(arm, &place)?;
                this.branch(is_taken, &Ty::unit(), &mut |this, is_taken| match is_taken {
                    true => this.arm(arm, &place).and_then(|value| this.jump(FLAT_MATCH, Some(value))),
                    false => Ok(Value::unit()),
                })?;
            }
            this.nested_arms(&place, nested, ty)
        })
    }

    fn nested_arms(&mut self, place: &Place, arms: &[Arm], ty: &Ty) -> Flow<Value> {
        let (arm, rest) = arms.split_first().ok_or(Stop::Diverged)?;
        let is_taken = if rest.is_empty() { Scalar::truth(true) } else { self.is_taken(arm, place)? };
        self.branch(is_taken, ty, &mut |this, is_taken| {
            if is_taken { this.arm(arm, place) } else { this.nested_arms(place, rest, ty) }
        })
    }

    fn is_taken(&mut self, arm: &Arm, place: &Place) -> Flow<Scalar> {
        let matches = self.test(&arm.pattern, place)?;
        let Some(guard) = &arm.guard else { return Ok(matches) };
        self.short_circuit(matches, true, &mut |this| this.bind(&arm.pattern, place).and_then(|()| this.scalar(guard)))
    }

    fn arm(&mut self, arm: &Arm, place: &Place) -> Flow<Value> {
        self.bind(&arm.pattern, place)?;
        self.value(&arm.value)
    }

    /// The place to match against. It is loaded only once, unless a pattern needs to point into it.
    fn subject(&mut self, subject: &Expr, patterns: &[&Pattern]) -> Flow<Place> {
        if patterns.iter().any(|pattern| points_inside(pattern)) {
            return self.place(subject, true);
        }
        if patterns.iter().all(|pattern| matches!(pattern.kind, PatternKind::Any)) {
            return self.place(subject, false);
        }
        let value = self.value(subject)?;
        Ok(self.hold(value, &subject.ty))
    }

    /// The places that the patterns directly inside `pattern` match.
    fn inner<'p>(&mut self, pattern: &'p Pattern, place: &Place) -> Flow<Vec<(&'p Pattern, Place)>> {
        let mut found = Vec::new();
        match &pattern.kind {
            PatternKind::Bind { inner: Some(inner), .. } => found.push((&**inner, place.clone())),
            PatternKind::Deref(inner) => found.push((inner, self.load(place, &pattern.ty)?.target()?.clone())),
            PatternKind::Parts { parts, .. } if place.window.is_none() => {
                found.extend(parts.iter().map(|(position, part)| (part, place.clone().then(Step::Part(*position)))));
            }
            PatternKind::Parts { parts, .. } => {
                for (position, part) in parts {
                    let ty = self.resolve(&part.ty);
                    found.push((part, self.element(place.clone(), Scalar::index(*position), ty)));
                }
            }
            PatternKind::Slice { before, after } => {
                let (len, after) = (self.len_of(place, &pattern.ty), after.as_deref().unwrap_or_default());
                for (position, part) in before.iter().chain(after).enumerate() {
                    let from_end = Scalar::index(before.len() + after.len() - position);
                    let index = if position < before.len() {
                        Scalar::index(position)
                    } else {
                        self.binary(Op::Subtract, len, from_end)
                    };
                    let ty = self.resolve(&part.ty);
                    found.push((part, self.element(place.clone(), index, ty)));
                }
            }
            _ => {}
        }
        Ok(found)
    }

    /// Whether the value in `place` matches.
    fn test(&mut self, pattern: &Pattern, place: &Place) -> Flow<Scalar> {
        let mut matches = self.test_outside(pattern, place)?;
        for (inner, place) in self.inner(pattern, place)? {
            matches = self.short_circuit(matches, true, &mut |this| this.test(inner, &place))?;
        }
        Ok(matches)
    }

    /// The test that `pattern` makes before any of the patterns inside it.
    fn test_outside(&mut self, pattern: &Pattern, place: &Place) -> Flow<Scalar> {
        let ty = self.resolve(&pattern.ty);
        match &pattern.kind {
            PatternKind::Parts { variant, .. } if let Some((adt, _)) = ty.adt().filter(|(adt, _)| adt.is_enum) => {
                let tag = if adt.is_fieldless_enum() { place.clone() } else { place.clone().then(Step::Part(0)) };
                let (found, wanted) = (self.load(&tag, &ty)?.scalar()?, self.tag(&ty, *variant)?);
                Ok(self.binary(Op::Equal, found, wanted))
            }
            PatternKind::Slice { before, after } => {
                let (len, least) = (self.len_of(place, &ty), before.len() + after.as_ref().map_or(0, Vec::len));
                Ok(self.binary(if after.is_some() { Op::GreaterEqual } else { Op::Equal }, len, Scalar::index(least)))
            }
            PatternKind::Range(first, last) => {
                let value = self.load(place, &ty)?.scalar()?;
                let (least, most) = value.prim.range();
                let [first, last] = [first, last].map(|end| Scalar::of(value.prim, (*end).clamp(least, most)));
                if first == last {
                    return Ok(self.binary(Op::Equal, value, first));
                }
                let (above, below) =
                    (self.binary(Op::GreaterEqual, value, first), self.binary(Op::LessEqual, value, last));
                Ok(self.binary(Op::And, above, below))
            }
            PatternKind::Compare(tests) => tests.iter().try_fold(Scalar::truth(true), |all, (op, constant)| {
                let (value, constant) = (self.load(place, &ty)?, self.value(constant)?);
                let passes = self.compare(*op, &ty, &value, &constant)?;
                Ok(self.binary(Op::And, all, passes))
            }),
            PatternKind::Or(cases) => cases.iter().try_fold(Scalar::truth(false), |any, case| {
                let matches = self.test(case, place)?;
                Ok(self.binary(Op::InclusiveOr, any, matches))
            }),
            _ => Ok(Scalar::truth(true)),
        }
    }

    pub(super) fn bind_value(&mut self, pattern: &Pattern, value: Value) -> Flow<()> {
        if let PatternKind::Bind { local, by_reference: false, inner: None } = pattern.kind {
            return self.define(local, value);
        }
        let place = match points_inside(pattern) {
            true => self.variable_with("temporary", &pattern.ty, &value)?,
            false => self.hold(value, &pattern.ty),
        };
        self.bind(pattern, &place)
    }

    /// Binds the names of a pattern that matches.
    fn bind(&mut self, pattern: &Pattern, place: &Place) -> Flow<()> {
        if let PatternKind::Bind { local, by_reference, .. } = pattern.kind {
            let value = if by_reference { Value::Ref(place.clone()) } else { self.load(place, &pattern.ty)? };
            self.define(local, value)?;
        }
        self.inner(pattern, place)?.into_iter().try_for_each(|(inner, place)| self.bind(inner, &place))
    }

    fn define(&mut self, local: LocalId, value: Value) -> Flow<()> {
        let body = self.frame().body.clone();
        let declared = &body.locals[local];
        let place = if declared.mutable {
            self.variable_with(&declared.name, &declared.ty, &value)?
        } else {
            self.hold(value, &declared.ty)
        };
        self.frame().locals[local] = Some(place);
        Ok(())
    }
}

fn children(pattern: &Pattern) -> Vec<&Pattern> {
    match &pattern.kind {
        PatternKind::Bind { inner: Some(inner), .. } | PatternKind::Deref(inner) => vec![inner],
        PatternKind::Parts { parts, .. } => parts.iter().map(|(_, part)| part).collect(),
        PatternKind::Slice { before, after } => before.iter().chain(after.iter().flatten()).collect(),
        _ => Vec::new(),
    }
}

fn locals_of(pattern: &Pattern) -> Vec<LocalId> {
    let own = if let PatternKind::Bind { local, .. } = pattern.kind { Some(local) } else { None };
    own.into_iter().chain(children(pattern).into_iter().flat_map(locals_of)).collect()
}

/// Whether a pattern needs the matched place itself, and not a copy of its value.
fn points_inside(pattern: &Pattern) -> bool {
    match pattern.kind {
        PatternKind::Bind { by_reference: true, .. } | PatternKind::Slice { .. } => true,
        PatternKind::Deref(_) => false,
        _ => children(pattern).into_iter().any(points_inside),
    }
}
