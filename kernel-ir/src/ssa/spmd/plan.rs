//! The CPU's cost model: how a region runs.

use super::Effort;
use super::layout::Layout;
use super::tile::{Estimator, Tile};
use crate::ssa::analysis::{Counter, cost};
use crate::ssa::{Binary, Kernel, Loop, Op, Shape, Statement, Type, Value, Variances, contains};

pub(super) const MAX_COPIES: u32 = 8;
/// The most instructions that a tile's code may have.
const TILE_SIZE: u32 = 480;
/// The most invocations in a row of a tile that divides its id. Longer rows seldom have one quotient.
const DIVIDED_ROW: u32 = 32;
/// A larger tile must take at most this share of a smaller one's time per copy.
const WORTHWHILE: f64 = 0.93;
/// The instructions that could have run while a loop's turn waits for the one before.
const TURN_TIME: f64 = 14.0;
/// The same for the test and the loop around a tile.
const TILE_TIME: f64 = 16.0;
/// What a gather costs for each lane, in vector instructions.
const GATHER_TIME: u32 = 3;
/// What a scalar instruction costs, in vector instructions, with a margin for mispredicted branches.
const SCALAR_TIME: f64 = 0.9;
/// How much longer lanes that leave a loop at different times take than their average.
const DIVERGENCE: f64 = 1.6;
/// The size up to which a loop is unrolled to turn gathers into transposes.
const ROW_LOOP_SIZE: u32 = 64;

pub(super) enum Plan {
    /// Vectors in step.
    Tiled(Tile),
    /// One lane after another, because nearly all that vectors could do is gather.
    ByLane,
}

/// Plans a region that has to cover `extent`. `unit` is the smallest tile.
pub(super) fn plan(
    kernel: &Kernel,
    layout: &Layout,
    body: &[Statement],
    variances: &Variances,
    extent: [Value; 3],
    unit: Tile,
) -> Plan {
    let machine = layout.machine;
    if machine.effort == Effort::Compact || layout.has_subgroups {
        return Plan::Tiled(unit);
    }
    if mostly_gathers(kernel, body, variances, machine.width) {
        return Plan::ByLane;
    }
    if machine.effort < Effort::Fast {
        return Plan::Tiled(unit);
    }
    let divides_id = contains(body, &|statement| {
        matches!(statement, Statement::Let(value) if matches!(kernel[*value].op,
            Op::Binary(Binary::Div | Binary::DivSigned | Binary::Rem | Binary::RemSigned, dividend, _)
                if kernel[dividend].ty == Type::I32 && matches!(variances.shape(dividend), Shape::Strided { .. })))
    });
    let longest_row =
        (kernel[extent[0]].range.bounds(false).1 as u32).min(if divides_id { DIVIDED_ROW } else { u32::MAX });
    let rows = kernel.constant(extent[1]).unwrap_or(1) as u32;
    let estimator = Estimator { kernel, variances, turn_time: TURN_TIME, load_time: 1, gather_time: 1 };
    let mut best = (unit, f64::INFINITY);
    for copies in (0..=MAX_COPIES.ilog2()).map(|power| 1u32 << power) {
        let tiles = (0..=copies.ilog2()).map(|power| Tile { x: 1 << power, y: copies >> power });
        let fitting =
            tiles.filter(|tile| rows.is_multiple_of(tile.y) && (tile.x == 1 || tile.x * machine.width <= longest_row));
        let timed = fitting.filter_map(|tile| {
            let estimate = estimator.estimate(body, tile);
            let fits = copies == 1 || (estimate.size <= TILE_SIZE && estimate.carried + 4 <= machine.registers);
            // Straight code waits on itself too, for about as long as a quarter of one copy runs.
            let waiting = TILE_TIME + f64::from(estimate.size / copies) / 4.0;
            fits.then_some((tile, (estimate.time + waiting) / f64::from(copies)))
        });
        best = timed.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|it| it.1 < best.1 * WORTHWHILE).unwrap_or(best);
    }
    Plan::Tiled(best.0)
}

fn mostly_gathers(kernel: &Kernel, body: &[Statement], variances: &Variances, width: u32) -> bool {
    let diverges = contains(
        body,
        &|it| matches!(it, Statement::Loop(repeat) if variances.of_exits(repeat).shape == Shape::Loaded),
    );
    // In vector code an atomic always stands for one in every lane.
    let has_atomics =
        contains(body, &|it| matches!(it, Statement::Let(value) if matches!(kernel[*value].op, Op::Atomic(..))));
    let time = |gather_time| {
        Estimator { kernel, variances, turn_time: 0.0, load_time: 1, gather_time }.estimate(body, Tile::ONE).time
    };
    diverges && !has_atomics && time(1) * f64::from(width) * SCALAR_TIME < time(GATHER_TIME * width) * DIVERGENCE
}

/// How many turns of a loop to take at a time: four, if each lane walks along a row of its own.
pub(super) fn turns_at_a_time(kernel: &Kernel, repeat: &Loop, variances: &Variances) -> u32 {
    let Some(counter) = Counter::of(kernel, repeat).filter(|it| kernel.constant(it.step) == Some(1)) else { return 1 };
    let walks_row = |statement: &Statement| {
        kernel.access(statement).is_some_and(|(access, _)| {
            !matches!(variances.shape(access.index), Shape::Uniform | Shape::Strided { step: 1, .. })
                && kernel.is_true(access.guard)
                && has_term(kernel, access.index, counter.carried.parameter, 3)
        })
    };
    let is_in_step = variances.of_exits(repeat).shape == Shape::Uniform;
    if is_in_step && cost::size(kernel, &repeat.body) <= ROW_LOOP_SIZE && repeat.body.iter().any(walks_row) {
        4
    } else {
        1
    }
}

fn has_term(kernel: &Kernel, sum: Value, term: Value, depth: u32) -> bool {
    sum == term
        || matches!(kernel[sum].op, Op::Binary(Binary::Add, a, b)
            if depth > 0 && (has_term(kernel, a, term, depth - 1) || has_term(kernel, b, term, depth - 1)))
}
