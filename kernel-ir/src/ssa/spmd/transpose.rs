//! Transposes the workgroup memories that lanes mostly step through at a distance, so that their cells lie side by side.
//!
//! An array of vectors becomes one array per component, and a tile that lanes read by rows is stored by columns. With a
//! distance of `step`, the cell `step * row + column` moves to `rows * column + row`. No kernel can tell.

use rustc_hash::FxHashMap;

use super::layout::Layout;
use crate::ssa::analysis::{Sources, Variance, cost};
use crate::ssa::builder::{Builder, Builds};
use crate::ssa::rewrite::{Copier, Mapping, Rewrite};
use crate::ssa::{Access, Binary, Block, Builtin, MemoryId, Op, Shape, Space, Statement, Value, Variances};

/// Under this, a row and a column cannot wrap around when they are joined.
const EXACT: i64 = 1 << 28;

#[derive(Clone, Copy)]
struct Move {
    memory: MemoryId,
    step: u32,
    rows: u32,
}

pub(super) fn transpose(builder: &mut Builder, body: &[Statement], layout: &Layout) -> Block {
    let lanes = Variance { shape: Shape::Strided { step: 1, aligned: true }, sources: Sources::axis(0) };
    let seeds = [(builder.builtin(Builtin::LocalId(0)), lanes)];
    let mut votes = Vec::new();
    if !layout.flattened && builder.used_memories(body).iter().any(|&memory| builder[memory].space == Space::Workgroup)
    {
        vote(builder, body, &Variances::new(builder, body, layout.machine.width, &seeds), 1.0, &mut votes);
    }
    votes.sort_by_key(|&(memory, step, _)| (memory, step));
    let mut moves = FxHashMap::default();
    for votes in votes.chunk_by(|a, b| a.0 == b.0) {
        let totals = votes.chunk_by(|a, b| a.1 == b.1).map(|same| (same[0].1, same.iter().map(|it| it.2).sum::<f64>()));
        let (old, cells) = (votes[0].0, builder[votes[0].0].cells());
        // Consecutive accesses lose more by it than the others gain.
        let weighted = totals.map(|(step, weight)| (step, if step == 1 { 2.0 * weight } else { weight }));
        if let Some((step @ 2.., _)) = weighted.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|it| it.0 < cells) {
            let (rows, cell) = (cells.div_ceil(step), builder[old].cell);
            moves.insert(old, Move { memory: builder.add_memory(Space::Workgroup, cell, rows * step), step, rows });
        }
    }
    if moves.is_empty() { body.to_vec() } else { Transposer { copier: Copier::new(builder), moves }.rewrite(body) }
}

/// Lists the distance between lanes of each access to workgroup memory, with how often it runs.
fn vote(
    builder: &Builder,
    block: &[Statement],
    variances: &Variances,
    runs: f64,
    votes: &mut Vec<(MemoryId, u32, f64)>,
) {
    for statement in block {
        match (statement, builder.access(statement)) {
            (Statement::If(choice), _) => {
                choice.arms.iter().for_each(|arm| vote(builder, &arm.block, variances, runs, votes))
            }
            (Statement::Loop(repeat), _) => {
                vote(builder, &repeat.body, variances, runs * cost::likely_turns(builder, repeat), votes)
            }
            (_, Some((access, _))) if builder[access.memory].space == Space::Workgroup => {
                if let Shape::Strided { step: step @ 1.., .. } = variances.shape(access.index) {
                    votes.push((access.memory, step as u32, runs));
                }
            }
            _ => {}
        }
    }
}

struct Transposer<'a> {
    copier: Copier<'a>,
    moves: FxHashMap<MemoryId, Move>,
}

impl Rewrite for Transposer<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let moved =
            self.copier.builder.access(statement).and_then(|(old, _)| Some((old, *self.moves.get(&old.memory)?)));
        let Some((old, target)) = moved else { return self.copy(statement) };
        let access = self.copier.access(old);
        let access = Access { memory: target.memory, index: target.index(self.builder(), access.index), ..access };
        if let Statement::Store(_, value) = *statement {
            let value = self.get(value);
            return self.builder().store(access, value);
        }
        let value = statement.results()[0];
        let op = if let Op::Atomic(atomic, _) = self.copier.operation(value) {
            Op::Atomic(atomic, access)
        } else {
            Op::Load(access)
        };
        let new = self.copier.builder.operation(self.copier.builder[value].ty, op);
        self.set(value, new);
    }
}

impl Move {
    fn index(self, b: &mut Builder, index: Value) -> Value {
        let (mut row, mut column) = self.split(b, index, 6);
        let (rows, columns) = (b[row].range.bounds(true), b[column].range.bounds(false));
        if rows.0.abs().max(rows.1) * i64::from(self.step) > EXACT || columns.1 > EXACT {
            (row, column) = (b.int(0), index);
        }
        let (carried, column) = (b.div(column, self.step), b.rem(column, self.step));
        let terms = [b.mul(column, self.rows), row, carried];
        b.reduce(Binary::Add, &terms)
    }

    /// An index as `step * row + column`, with as much as is plain to see in the row.
    fn split(self, b: &mut Builder, index: Value, depth: u32) -> (Value, Value) {
        let (step, zero) = (self.step as i32, b.int(0));
        match b[index].op {
            Op::Constant(bits) => {
                (b.int((bits as i32).div_euclid(step) as u32), b.int((bits as i32).rem_euclid(step) as u32))
            }
            Op::Binary(Binary::Add, left, right) if depth > 0 => {
                let (left, right) = (self.split(b, left, depth - 1), self.split(b, right, depth - 1));
                (b.add(left.0, right.0), b.add(left.1, right.1))
            }
            Op::Binary(Binary::Mul, factor, constant) => match b.constant(constant) {
                Some(bits) if bits as i32 % step == 0 => (b.mul(factor, bits as i32 / step), zero),
                _ => (zero, index),
            },
            _ => (zero, index),
        }
    }
}
