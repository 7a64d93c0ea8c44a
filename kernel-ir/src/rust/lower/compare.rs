//! What `derive` gives a type: comparisons and a default, part by part, unless the user wrote an `impl`.

use naga::BinaryOperator as Op;

use super::layout::Shape;
use super::value::{Scalar, Value};
use super::{Flow, Lowerer};
use crate::rust::check::custom_method;
use crate::rust::tree::Expr;
use crate::rust::ty::{Head, Ty};

/// How two values relate. Neither holds if the first is greater, or if they have no order.
#[derive(Clone, Copy)]
struct Relation {
    equal: Scalar,
    less: Scalar,
}

impl Relation {
    fn same() -> Self {
        Self { equal: Scalar::truth(true), less: Scalar::truth(false) }
    }
}

impl Lowerer<'_> {
    pub(super) fn comparison(&mut self, op: Op, left: &Expr, right: &Expr) -> Flow<Scalar> {
        let (a, b, ty) = (self.value(left)?, self.value(right)?, self.resolve(&left.ty));
        self.compare(op, &ty, &a, &b)
    }

    pub(super) fn compare(&mut self, op: Op, ty: &Ty, a: &Value, b: &Value) -> Flow<Scalar> {
        if let Ty::Prim(prim) = ty {
            let [a, b] = [a, b].map(|value| match prim.is_half() {
                true => self.call_library("half_to_f32", vec![ty.clone()], vec![value.clone()])?.scalar(),
                false => value.scalar(),
            });
            return Ok(self.binary(op, a?, b?));
        }
        let (a, b) = if matches!(op, Op::Greater | Op::GreaterEqual) { (b, a) } else { (a, b) };
        let Relation { equal, less } = self.relate(ty, a, b, !matches!(op, Op::Equal | Op::NotEqual))?;
        Ok(match op {
            Op::Equal => equal,
            Op::NotEqual => self.not(equal),
            Op::Less | Op::Greater => less,
            _ => self.binary(Op::InclusiveOr, less, equal),
        })
    }

    fn relate(&mut self, ty: &Ty, a: &Value, b: &Value, ordered: bool) -> Flow<Relation> {
        self.spend(1)?;
        if let Some(relation) = self.relate_by_impl(ty, a, b, ordered)? {
            return Ok(relation);
        }
        let types = match self.shape(ty)? {
            Shape::Scalar(prim) => {
                let less = if ordered { self.compare(Op::Less, &Ty::Prim(prim), a, b)? } else { Scalar::truth(false) };
                return Ok(Relation { equal: self.compare(Op::Equal, &Ty::Prim(prim), a, b)?, less });
            }
            Shape::Ref(target) => {
                let (a, b) = (self.load(a.target()?, &target)?, self.load(b.target()?, &target)?);
                return self.relate(&target, &a, &b, ordered);
            }
            Shape::Array(element, Some(len)) => vec![element; len].into(),
            Shape::Parts(parts) => parts,
            Shape::Atomic(_) | Shape::Array(..) => {
                return Err(self.error(format!("kernels cannot compare `{ty}`")).into());
            }
        };
        let (a, b) = (self.split(a)?, self.split(b)?);
        let relate_parts = |this: &mut Self, parts: std::ops::Range<usize>| {
            parts.into_iter().try_fold(Relation::same(), |before, part| {
                this.relate(&types[part], &a[part], &b[part], ordered).map(|next| this.chain(before, next))
            })
        };
        let Some((adt, _)) = ty.adt().filter(|(adt, _)| adt.is_enum) else { return relate_parts(self, 0..types.len()) };
        let mut relation = relate_parts(self, 0..1)?;
        let same_variant = relation.equal;
        for variant in 0..adt.variants.len() {
            let is_variant = self.binary(Op::Equal, a[0].scalar()?, self.tag(ty, variant)?);
            let both_are = self.binary(Op::And, same_variant, is_variant);
            let parts = adt.first_part(variant)..adt.first_part(variant + 1);
            let fields = self.branch(both_are, &Ty::of(Head::Tuple, [Ty::BOOL, Ty::BOOL]), &mut |this, both_are| {
                let Relation { equal, less } =
                    if both_are { relate_parts(this, parts.clone())? } else { Relation::same() };
                Ok(Value::parts(vec![equal.into(), less.into()]))
            })?;
            let fields = self.relation_in(&fields)?;
            relation = self.chain(relation, fields);
        }
        Ok(relation)
    }

    fn relation_in(&mut self, pair: &Value) -> Flow<Relation> {
        let pair = self.split(pair)?;
        Ok(Relation { equal: pair[0].scalar()?, less: pair[1].scalar()? })
    }

    /// The first parts that differ decide.
    fn chain(&mut self, before: Relation, next: Relation) -> Relation {
        let decides = self.binary(Op::And, before.equal, next.less);
        Relation {
            equal: self.binary(Op::And, before.equal, next.equal),
            less: self.binary(Op::InclusiveOr, before.less, decides),
        }
    }

    fn relate_by_impl(&mut self, ty: &Ty, a: &Value, b: &Value, ordered: bool) -> Flow<Option<Relation>> {
        let (of_trait, name) = if ordered { ("PartialOrd", "partial_cmp") } else { ("PartialEq", "eq") };
        let Some(callee) = custom_method(self.program, ty, of_trait, name)? else { return Ok(None) };
        let arguments = [a, b].map(|value| Value::Ref(self.hold(value.clone(), ty)));
        let result = self.call(&callee, arguments.into())?;
        if !ordered {
            return Ok(Some(Relation { equal: result.scalar()?, less: Scalar::truth(false) }));
        }
        let pair = self.call_library("equal_and_less", Vec::new(), vec![result])?;
        self.relation_in(&pair).map(Some)
    }

    pub(super) fn default_of(&mut self, ty: &Ty) -> Flow<Value> {
        if let Some(callee) = custom_method(self.program, ty, "Default", "default")? {
            return self.call(&callee, Vec::new());
        }
        self.require_small(ty)?;
        let lacks = self.error(format!("`{ty}` has no default"));
        match (ty.adt(), self.shape(ty)?) {
            (Some((adt, _)), _) if !adt.derives.iter().any(|name| name == "Default") => {
                Err(lacks.help("add `#[derive(Default)]`").into())
            }
            (Some((adt, _)), _) if adt.is_enum => {
                let variant = adt.variants.iter().position(|variant| variant.is_default).ok_or(lacks)?;
                self.variant(ty, variant, vec![Value::Absent; adt.first_part(adt.variants.len())])
            }
            (_, Shape::Scalar(prim)) => Ok(Scalar::of(prim, 0).into()),
            (_, Shape::Array(Ty::Of(Head::Vector, column), Some(columns))) if matches!(ty, Ty::Of(Head::Vector, _)) => {
                self.call_library("identity", vec![Ty::Const(columns as i128), column[1].clone()], Vec::new())
            }
            (_, Shape::Array(element, Some(len))) => Ok(Value::parts(vec![self.default_of(&element)?; len])),
            (_, Shape::Parts(parts)) => {
                parts.iter().map(|part| self.default_of(part)).collect::<Flow<_>>().map(Value::parts)
            }
            _ => Err(lacks.into()),
        }
    }
}
