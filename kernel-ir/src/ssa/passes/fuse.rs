//! Fuses multiplications into the additions that use them, where the float mode allows it.
//!
//! It also finds the operations that Rust kernels spell out: `1 / sqrt(x)`, `min` and `max`.
//!
//! It is done once, before any code is duplicated, so that a result does not depend on which copy computed it.

use crate::FloatMode;
use crate::ssa::builder::Builder;
use crate::ssa::rewrite::{Copier, Mapping, Rewrite};
use crate::ssa::{Binary, Block, Fusion, Kernel, Op, Statement, Type, Unary, Value};

pub(in crate::ssa) fn fuse(builder: &mut Builder, body: &[Statement]) -> Block {
    let uses = builder.use_counts(body);
    Fuser { copier: Copier::new(builder), uses }.rewrite(body)
}

struct Fuser<'a> {
    copier: Copier<'a>,
    uses: Vec<u32>,
}

impl Rewrite for Fuser<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        if let Statement::Let(value) = *statement
            && self.copier.builder.float == FloatMode::Fused
            && self.copier.builder[value].ty.is_float()
            && let Some(fused) = self.fused(value)
        {
            self.set(value, fused);
        } else {
            self.copy(statement);
        }
    }
}

impl Fuser<'_> {
    fn fused(&mut self, value: Value) -> Option<Value> {
        let Copier { builder, mapping } = &mut self.copier;
        if let Op::Select(condition, other, own) = builder[value].op {
            let op = extreme(builder, condition, own, other)?;
            return Some(builder.binary(op, mapping.get(own), mapping.get(other)));
        }
        let Op::Binary(op, left, right) = builder[value].op else { return None };
        if op == Binary::Div && builder[value].ty == Type::F32 && builder.constant(left) == Some(1f32.to_bits().into())
        {
            let Op::Unary(Unary::Sqrt, square) = builder[right].op else { return None };
            return (self.uses[right.index()] == 1).then(|| builder.unary(Unary::InverseSqrt, mapping.get(square)));
        }
        if op != Binary::Add && op != Binary::Sub || left == right {
            return None;
        }
        let factors = |product: Value| match builder[product].op {
            Op::Binary(Binary::Mul, a, b) => Some((self.uses[product.index()], product, a, b)),
            _ => None,
        };
        // The product with fewer uses is the likelier to go. Of two alike, the later keeps a sum's chain short.
        let (_, product, a, b) =
            [factors(right), factors(left)].into_iter().flatten().min_by_key(|&(uses, ..)| uses)?;
        let (mut a, mut addend) = (mapping.get(a), mapping.get(if product == left { right } else { left }));
        if op == Binary::Sub {
            let negated = if product == left { &mut addend } else { &mut a };
            *negated = builder.negate(*negated);
        }
        Some(builder.mul_add(Fusion::Allowed, a, mapping.get(b), addend))
    }
}

/// The operation that a condition stands for, if it takes `other` when that is beyond `own`, or `own` is a NaN.
fn extreme(kernel: &Kernel, condition: Value, own: Value, other: Value) -> Option<Binary> {
    let keeps_own = kernel.conjuncts(condition, false);
    let has =
        |op, truth| keeps_own.len() == 2 && keeps_own.iter().any(|&(part, it)| kernel[part].op == op && it == truth);
    let orders =
        [(Op::Binary(Binary::Less, other, own), Binary::Min), (Op::Binary(Binary::Less, own, other), Binary::Max)];
    let (_, op) = orders.into_iter().find(|&(order, _)| has(order, false))?;
    has(Op::Binary(Binary::Equal, own, own), true).then_some(op)
}

/// Takes the multiplications out of running sums again. One invocation by itself waits less for a plain addition.
pub(in crate::ssa) fn unfuse_sums(builder: &mut Builder, body: &[Statement]) -> Block {
    Unfuser(Copier::new(builder)).rewrite(body)
}

struct Unfuser<'a>(Copier<'a>);

impl Rewrite for Unfuser<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.0.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let Copier { builder, mapping } = &mut self.0;
        if let Statement::Let(value) = *statement
            && let Op::MulAdd(Fusion::Allowed, a, b, sum) = builder[value].op
            && builder[sum].op == Op::Joined
        {
            let product = builder.mul(mapping.get(a), mapping.get(b));
            mapping.set(value, builder.add(mapping.get(sum), product));
        } else {
            self.copy(statement);
        }
    }
}
