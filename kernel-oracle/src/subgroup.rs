//! Subgroup operations. An inactive lane is absent from them.
//!
//! Floats are combined in the order of the native targets: a full subgroup reduces in a butterfly and scans by
//! doubling, and any other goes through its active lanes from the operation's identity.

use std::rc::Rc;

use naga::{
    BallotFindBitOrder, BinaryOperator as Op, CollectiveOperation, GatherMode, Scalar, ScalarKind, Span, Statement,
    SubgroupOperation,
};

use crate::expression::Frame;
use crate::memory::width;
use crate::number::{binary, extreme, range, round, wrap};
use crate::report::Finding;
use crate::workgroup::{Column, Halt, Lane, Run, Workgroup};

impl<'m> Workgroup<'m> {
    pub(crate) fn subgroup_statement(
        &mut self,
        frame: &mut Frame<'m>,
        statement: &Statement,
        lanes: &[Lane],
        span: Span,
    ) -> Run<()> {
        let (Statement::SubgroupBallot { result, .. }
        | Statement::SubgroupBallotFindBit { result, .. }
        | Statement::SubgroupGather { result, .. }
        | Statement::SubgroupCollectiveOperation { result, .. }) = *statement
        else {
            return Err(Halt::Unsupported("a statement of this kernel"));
        };
        let mut out = Column::new(width(&self.module.naga, self.type_of(frame, result)), self.lanes.len());
        let (size, mut sorted) = (self.options.subgroup_size as usize, lanes.to_vec());
        sorted.sort_unstable();
        for active in sorted.chunk_by(|a, b| a / size == b / size) {
            self.in_subgroup(frame, statement, active, &mut out, span)?;
        }
        frame.values[result.index()] = Some(Rc::new(out));
        Ok(())
    }

    fn in_subgroup(
        &mut self,
        frame: &mut Frame<'m>,
        statement: &Statement,
        active: &[Lane],
        out: &mut Column,
        span: Span,
    ) -> Run<()> {
        let size = self.options.subgroup_size as usize;
        match *statement {
            Statement::SubgroupBallot { predicate, .. } => {
                let predicate = predicate.map(|predicate| self.value(frame, predicate)).transpose()?;
                let voters = active.iter().filter(|&&lane| predicate.as_ref().is_none_or(|it| it.scalar(lane) != 0));
                let mask = voters.fold(0u128, |mask, lane| mask | 1 << (lane % size));
                let words = [0, 32, 64, 96].map(|shift| u64::from((mask >> shift) as u32));
                active.iter().for_each(|&lane| out.of_mut(lane).copy_from_slice(&words));
            }
            Statement::SubgroupBallotFindBit { order, argument, .. } => {
                let argument = self.value(frame, argument)?;
                for &lane in active {
                    let mut set = (0..size).filter(|bit| argument.of(lane)[bit / 32] >> (bit % 32) & 1 != 0);
                    let found = if order == BallotFindBitOrder::Lsb { set.next() } else { set.next_back() };
                    out.of_mut(lane)[0] = found.map_or(u32::MAX.into(), |bit| bit as u64);
                }
            }
            Statement::SubgroupGather { mode, argument, .. } => {
                let argument = self.value(frame, argument)?;
                for &lane in active {
                    let source = self.source(frame, mode, lane, active, span)?;
                    out.of_mut(lane).copy_from_slice(argument.of(source));
                }
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, .. } => {
                let (scalar, argument) = (self.scalar_of(frame, argument), self.value(frame, argument)?);
                for component in 0..argument.of(0).len() {
                    let values = active.iter().map(|&lane| argument.of(lane)[component]).collect();
                    let results = collective(op, collective_op, scalar, values, active.len() == size);
                    active.iter().zip(results).for_each(|(&lane, bits)| out.of_mut(lane)[component] = bits);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The invocation whose value `lane` gets. Past the subgroup's width, that is itself.
    fn source(
        &mut self,
        frame: &mut Frame<'m>,
        mode: GatherMode,
        lane: Lane,
        active: &[Lane],
        span: Span,
    ) -> Run<Lane> {
        let size = self.options.subgroup_size as usize;
        let (first, own) = (lane - lane % size, (lane % size) as u32);
        let mut given = |handle| self.value(frame, handle).map(|column| column.scalar(lane) as u32);
        let wanted = match mode {
            GatherMode::BroadcastFirst => return Ok(active[0]),
            GatherMode::Broadcast(source) | GatherMode::Shuffle(source) => given(source)?,
            GatherMode::ShuffleDown(delta) => own.saturating_add(given(delta)?),
            GatherMode::ShuffleUp(delta) => own.checked_sub(given(delta)?).unwrap_or(u32::MAX),
            GatherMode::ShuffleXor(mask) => own ^ given(mask)?,
            GatherMode::QuadBroadcast(source) => (own & !3).saturating_add(given(source)?),
            GatherMode::QuadSwap(direction) => own ^ (direction as u32 + 1),
        } as usize;
        if wanted < size && active.binary_search(&(first + wanted)).is_ok() {
            return Ok(first + wanted);
        }
        if wanted < size {
            let who = self.namer()(self.clock.group, lane);
            self.findings.at(Finding::InactiveLane, span, || {
                format!("{who} reads lane {wanted} of its subgroup, which is inactive")
            });
        }
        Ok(lane)
    }
}

/// The result for each of the active lanes, whose `values` are in order.
fn collective(
    op: SubgroupOperation,
    kind: CollectiveOperation,
    scalar: Scalar,
    mut values: Vec<u64>,
    is_full: bool,
) -> Vec<u64> {
    use SubgroupOperation::*;
    let is_float = scalar.kind == ScalarKind::Float;
    let number = |float: f64, integer: i128| if is_float { round(scalar, float) } else { wrap(scalar, integer) };
    let identity = match op {
        Add | Or | Xor | Any => 0,
        Mul | All => number(1.0, 1),
        And => wrap(scalar, -1),
        Min => number(f64::INFINITY, range(scalar).1),
        Max => number(f64::NEG_INFINITY, range(scalar).0),
    };
    let combine = |a: u64, b: u64| match op {
        Add => binary(Op::Add, scalar, a, b),
        Mul => binary(Op::Multiply, scalar, a, b),
        Min | Max => extreme(scalar, op == Max, a, b),
        And | All => a & b,
        Or | Any => a | b,
        Xor => a ^ b,
    };
    let count = values.len();
    let distances = (0..count.ilog2()).map(|bit| 1 << bit);
    if is_full && kind == CollectiveOperation::Reduce {
        for distance in distances.rev() {
            values = (0..count).map(|lane| combine(values[lane], values[lane ^ distance])).collect();
        }
        return vec![values[0]; count];
    }
    if is_full {
        for distance in distances {
            (distance..count).rev().for_each(|lane| values[lane] = combine(values[lane - distance], values[lane]));
        }
    } else {
        (0..count)
            .for_each(|lane| values[lane] = combine(if lane == 0 { identity } else { values[lane - 1] }, values[lane]));
    }
    match kind {
        CollectiveOperation::Reduce => vec![values[count - 1]; count],
        CollectiveOperation::InclusiveScan => values,
        CollectiveOperation::ExclusiveScan => [identity].into_iter().chain(values).take(count).collect(),
    }
}
