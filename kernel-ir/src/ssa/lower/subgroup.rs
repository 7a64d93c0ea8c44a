//! Subgroup operations, built from a ballot and a shuffle.
//!
//! A full subgroup reduces in a butterfly (distances 16 down to 1) and scans by doubling (1 up to 16). Any other goes
//! through its active invocations in order, from the operation's identity.

use naga::{BallotFindBitOrder, CollectiveOperation, GatherMode, Scalar, ScalarKind, SubgroupOperation};

use super::builtin::extreme;
use super::{Call, Lowerer, Result, bits};
use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Builtin, Range, SUBGROUP_SIZE, Type, Unary, Value};

impl<'m> Lowerer<'m> {
    pub(super) fn subgroup(&mut self, call: &mut Call<'m>, statement: &naga::Statement) -> Result<Vec<Value>> {
        match *statement {
            naga::Statement::SubgroupBallot { predicate, .. } => {
                let predicate = predicate.map(|predicate| self.scalar(call, predicate)).transpose()?;
                let b = &mut self.builder;
                let (predicate, zero) = (predicate.unwrap_or_else(|| b.truth(true)), b.int(0));
                Ok(vec![ballot(b, predicate), zero, zero, zero])
            }
            naga::Statement::SubgroupBallotFindBit { order, argument, .. } => {
                let (mask, b) = (self.scalar(call, argument)?, &mut self.builder);
                let function = match order {
                    BallotFindBitOrder::Lsb => naga::MathFunction::FirstTrailingBit,
                    BallotFindBitOrder::Msb => naga::MathFunction::FirstLeadingBit,
                };
                Ok(bits::component(b, function, false, &[mask]).into_iter().collect())
            }
            naga::Statement::SubgroupGather { mode, argument, .. } => {
                let (argument, source) = (self.scalars(call, argument)?, self.source_lane(call, mode)?);
                Ok(argument.iter().map(|&value| shuffle(&mut self.builder, value, source)).collect())
            }
            naga::Statement::SubgroupCollectiveOperation { op, collective_op, argument, .. } => {
                let argument = self.argument(call, argument)?;
                let combine = |&value: &Value| collective(&mut self.builder, op, collective_op, argument.scalar, value);
                Ok(argument.scalars.iter().map(combine).collect())
            }
            _ => Err(self.unsupported("this subgroup operation")),
        }
    }

    fn source_lane(&mut self, call: &mut Call<'m>, mode: GatherMode) -> Result<Value> {
        let lane = self.builder.builtin(Builtin::SubgroupLane);
        let (op, operand) = match mode {
            GatherMode::Broadcast(source) | GatherMode::Shuffle(source) => return self.scalar(call, source),
            GatherMode::BroadcastFirst => {
                let active = active(&mut self.builder);
                return Ok(self.builder.trailing_zeros(active));
            }
            GatherMode::QuadSwap(direction) => return Ok(self.builder.xor(lane, direction as u32 + 1)),
            GatherMode::QuadBroadcast(source) => {
                let (source, quad) = (self.scalar(call, source)?, self.builder.and(lane, !3));
                return Ok(self.builder.add(quad, source));
            }
            GatherMode::ShuffleDown(distance) => (Binary::Add, distance),
            GatherMode::ShuffleUp(distance) => (Binary::Sub, distance),
            GatherMode::ShuffleXor(mask) => (Binary::Xor, mask),
        };
        let operand = self.scalar(call, operand)?;
        Ok(self.builder.binary(op, lane, operand))
    }
}

fn ballot(b: &mut Builder, predicate: Value) -> Value {
    b.convert(Unary::Ballot, Type::I32, predicate)
}

fn active(b: &mut Builder) -> Value {
    let always = b.truth(true);
    ballot(b, always)
}

/// Shuffles a value of any type, though the operation moves only 32-bit ones.
fn shuffle(b: &mut Builder, value: Value, source: Value) -> Value {
    match b[value].ty {
        Type::I32 | Type::F32 => b.binary(Binary::Shuffle, value, source),
        Type::Bool => {
            let word = b.one_if(Type::I32, value);
            let word = shuffle(b, word, source);
            b.not_equal(word, 0)
        }
        ty => {
            let words = b.split_words(value).map(|word| shuffle(b, word, source));
            b.join_words(ty, words)
        }
    }
}

fn collective(
    b: &mut Builder,
    op: SubgroupOperation,
    kind: CollectiveOperation,
    scalar: Scalar,
    value: Value,
) -> Value {
    let ty = b[value].ty;
    let sign = 1 << (ty.bits() - 1);
    let (op, identity) = match (op, scalar.kind) {
        (SubgroupOperation::All | SubgroupOperation::Any, _) => {
            let is_any = op == SubgroupOperation::Any;
            let witness = if is_any { value } else { b.not(value) };
            let witnesses = ballot(b, witness);
            return if is_any { b.not_equal(witnesses, 0) } else { b.equal(witnesses, 0) };
        }
        (SubgroupOperation::Add, _) => (Binary::Add, b.bits(ty, 0)),
        (SubgroupOperation::Or, _) => (Binary::Or, b.bits(ty, 0)),
        (SubgroupOperation::Xor, _) => (Binary::Xor, b.bits(ty, 0)),
        (SubgroupOperation::And, _) => (Binary::And, b.bits(ty, u64::MAX)),
        (SubgroupOperation::Mul, ScalarKind::Float) => (Binary::Mul, b.like(value, 1.0)),
        (SubgroupOperation::Mul, _) => (Binary::Mul, b.bits(ty, 1)),
        (SubgroupOperation::Min, ScalarKind::Float) => (Binary::Min, b.like(value, f64::INFINITY)),
        (SubgroupOperation::Min, ScalarKind::Sint) => (Binary::MinSigned, b.bits(ty, sign - 1)),
        (SubgroupOperation::Min, _) => (Binary::Min, b.bits(ty, u64::MAX)),
        (SubgroupOperation::Max, ScalarKind::Float) => (Binary::Max, b.like(value, f64::NEG_INFINITY)),
        (SubgroupOperation::Max, ScalarKind::Sint) => (Binary::MaxSigned, b.bits(ty, sign)),
        (SubgroupOperation::Max, _) => (Binary::Max, b.bits(ty, 0)),
    };
    let collective = Collective { op, kind, identity, value };
    let active = active(b);
    let is_full = b.equal(active, u32::MAX);
    let result =
        b.branch(is_full, |b, full| vec![if full { collective.of_all(b) } else { collective.of_some(b, active) }])[0];
    if scalar == Scalar::F16 { bits::round_to_half(b, result) } else { result }
}

struct Collective {
    op: Binary,
    kind: CollectiveOperation,
    identity: Value,
    value: Value,
}

impl Collective {
    fn combine(&self, b: &mut Builder, left: Value, right: Value) -> Value {
        let is_float_extreme = b[left].ty.is_float() && matches!(self.op, Binary::Min | Binary::Max);
        if is_float_extreme { extreme(b, self.op, left, right) } else { b.binary(self.op, left, right) }
    }

    fn of_all(&self, b: &mut Builder) -> Value {
        let lane = b.builtin(Builtin::SubgroupLane);
        let distances = (0..SUBGROUP_SIZE.ilog2()).map(|bit| 1u32 << bit);
        if self.kind == CollectiveOperation::Reduce {
            let total = distances.rev().fold(self.value, |partial, distance| {
                let source = b.xor(lane, distance);
                let other = shuffle(b, partial, source);
                self.combine(b, partial, other)
            });
            // Every invocation has the total already. Taking the first one's tells the compiler so.
            let first = b.int(0);
            return shuffle(b, total, first);
        }
        let from_below = |b: &mut Builder, value, distance: u32| {
            let source = b.sub(lane, distance);
            (b.less(lane, distance), shuffle(b, value, source))
        };
        let inclusive = distances.fold(self.value, |partial, distance| {
            let (missing, earlier) = from_below(b, partial, distance);
            let combined = self.combine(b, earlier, partial);
            b.select(missing, partial, combined)
        });
        if self.kind == CollectiveOperation::InclusiveScan {
            return inclusive;
        }
        let (missing, earlier) = from_below(b, inclusive, 1);
        b.select(missing, self.identity, earlier)
    }

    fn of_some(&self, b: &mut Builder, active: Value) -> Value {
        let lane = b.builtin(Builtin::SubgroupLane);
        let open = b.open_loop(&[(active, Range::FULL), (self.identity, Range::FULL)]);
        let (left, partial) = (open.parameters[0], open.parameters[1]);
        let done = b.equal(left, 0);
        b.exit(done, vec![partial]);
        let source = b.trailing_zeros(left);
        let other = shuffle(b, self.value, source);
        let combined = self.combine(b, partial, other);
        let skips = match self.kind {
            CollectiveOperation::Reduce => b.truth(false),
            CollectiveOperation::InclusiveScan => b.less(lane, source),
            CollectiveOperation::ExclusiveScan => {
                let below = b.less(source, lane);
                b.not(below)
            }
        };
        let lowest_cleared = b.sub(left, 1);
        let next = [b.and(left, lowest_cleared), b.select(skips, partial, combined)];
        let ty = b[partial].ty;
        b.close_loop(open, &next, &[ty])[0]
    }
}
