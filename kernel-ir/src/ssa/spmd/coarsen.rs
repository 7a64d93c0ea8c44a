//! Gives a GPU thread several invocations of its workgroup, where they would share loads or keep memory busier.

use super::speculate::{Id, speculate};
use super::tile::{Estimate, Estimator, Tile};
use super::version::version_loops;
use super::widen::{Home, Inputs, Widener};
use crate::FloatMode;
use crate::ssa::analysis::{Counter, Sources, cost};
use crate::ssa::builder::Builder;
use crate::ssa::passes::{Checks, Expansion, defer_checks, expand, predicate, unroll_nests, unroll_partly};
use crate::ssa::rewrite::{Copier, Rewrite};
use crate::ssa::{
    Atomic, Block, Builtin, Kernel, Loop, MemoryId, Op, Pipeline, SUBGROUP_SIZE, Space, Statement, Value, Variances,
    contains, walk,
};

/// The most instructions that a thread's code may grow to.
const TILE_SIZE: u32 = 2400;
/// The most values that a thread's loop may carry, so that enough threads fit in the registers.
const MAX_CARRIED: u32 = 40;
/// Up to this many carried values leave most registers free.
const LIGHT_CARRIED: usize = 12;
/// A tile must take at most this share of the time per invocation. Less gain is not worth having fewer threads.
const WORTHWHILE: f64 = 0.7;
/// Loads are issued this many times more slowly than arithmetic.
const LOAD_TIME: u32 = 4;
/// From this many loads of one buffer, an invocation is taken to read its neighbours' elements.
const STENCIL_LOADS: usize = 5;
/// Up to this much work for each access to a buffer, a kernel mostly waits for memory.
const STREAMING_WORK: f64 = 48.0;
/// The invocations of a thread that waits for memory, and the fewest threads that its block should keep.
const STREAMING_COPIES: usize = 4;
const STREAMING_THREADS: u32 = 64;
/// The size that unrolling may give the body of a loop.
const UNROLLED_SIZE: u32 = 1600;

/// The turns that a loop of unknown length takes at a time: to keep loads in flight, or else to keep registers free.
const DEEP_BATCH: u32 = 16;
const SHALLOW_BATCH: u32 = 4;

/// What one GPU thread does. It has no elementary functions, remainders or signed divisions.
#[derive(Clone, Debug)]
pub struct Coarsened {
    /// The code, in which [`Builtin::ThreadId`] stands for the thread.
    pub kernel: Kernel,
    /// The threads that run one workgroup, along each axis.
    pub block: [u32; 3],
    /// Whether its loops keep few values but many loads in flight, and so gain more from registers than from threads.
    pub wants_registers: bool,
    /// Whether its invocations share loads, and do not just wait for them together.
    pub shares_loads: bool,
    /// Whether it takes many turns of a loop of unknown length at a time, which only pays if there are many.
    pub has_deep_loops: bool,
}

/// Why a thread runs several invocations.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gain {
    /// Rows read each other's elements.
    Stencil,
    /// They share the loads of a loop.
    Sharing,
    /// Their loads are in flight together.
    Streaming,
}

/// Prepares a kernel for a GPU, with a thread for each invocation.
pub fn one_per_thread(kernel: &Kernel) -> Coarsened {
    prepare(kernel, Tile::ONE, None, DEEP_BATCH)
}

/// Prepares a kernel with several invocations in a thread, if that is faster on a grid that still fills the GPU.
pub fn coarsen(kernel: &Kernel) -> Option<Coarsened> {
    choose_tile(kernel)
        .filter(|_| !kernel.runs_all_at_once())
        .map(|(tile, gain)| prepare(kernel, tile, Some(gain), DEEP_BATCH))
}

/// Like [`one_per_thread`], for loops that turn out to be short. More of its threads fit in the registers.
pub fn for_short_loops(kernel: &Kernel) -> Coarsened {
    prepare(kernel, Tile::ONE, None, SHALLOW_BATCH)
}

fn prepare(kernel: &Kernel, tile: Tile, gain: Option<Gain>, open_batch: u32) -> Coarsened {
    let [x, y, z] = kernel.workgroup_size;
    let block = [x / tile.x, y / tile.y, z];
    let functions =
        if kernel.float == FloatMode::Fused { Expansion::FunctionsByHardware } else { Expansion::Functions };
    let mut pipeline = Pipeline::new(kernel);
    pipeline.run(|builder, body| expand(builder, body, functions));
    pipeline.run(|builder, body| deal(builder, body, tile, block, gain == Some(Gain::Stencil)));
    if contains(&pipeline.body, &|statement| matches!(statement, Statement::Loop(_))) {
        pipeline.run(unroll_nests);
    }
    pipeline.run(predicate);
    let turns_at_a_time = |kernel: &Kernel, repeat: &Loop| turns_at_a_time(kernel, repeat, open_batch);
    let (mut wants_registers, mut has_deep_loops) = (false, false);
    if contains(&pipeline.body, &|statement| matches!(statement, Statement::Loop(_))) {
        pipeline.tidy();
        pipeline.run(version_loops);
        pipeline.tidy();
        let any_loop = |test: &dyn Fn(&Loop) -> bool| {
            contains(&pipeline.body, &|it| matches!(it, Statement::Loop(repeat) if test(repeat)))
        };
        wants_registers = tile == Tile::ONE
            && any_loop(&|repeat| turns_at_a_time(&pipeline.builder, repeat) >= 8)
            && !any_loop(&|repeat| repeat.carried.len() > LIGHT_CARRIED);
        has_deep_loops = any_loop(&|repeat| {
            cost::turns(&pipeline.builder, repeat).is_none()
                && turns_at_a_time(&pipeline.builder, repeat) > SHALLOW_BATCH
        });
        wants_registers |= gain == Some(Gain::Streaming);
        pipeline.run(|builder, body| unroll_partly(builder, body, Checks::AfterTheBatch, turns_at_a_time));
    }
    if contains(&pipeline.body, &|statement| matches!(statement, Statement::Check(..))) {
        pipeline.run(defer_checks);
    }
    pipeline.run(|builder, body| expand(builder, body, Expansion::Division));
    Coarsened {
        kernel: pipeline.finish(),
        block,
        wants_registers,
        has_deep_loops,
        shares_loads: matches!(gain, Some(Gain::Stencil | Gain::Sharing)),
    }
}

fn turns_at_a_time(kernel: &Kernel, repeat: &Loop, open_batch: u32) -> u32 {
    let loads = contains(&repeat.body, &|statement| kernel.access(statement).is_some());
    // Invocations with different numbers of turns would meet in a subgroup operation while at different ones.
    let meets = contains(&repeat.body, &|statement| kernel.is_subgroup_operation(statement));
    if !loads || meets || repeat.body.iter().any(Statement::has_barrier) {
        return 1;
    }
    // A loop of unknown length also gets smaller batches for what is left over, so its code is twice as large.
    let (most, budget) = match cost::turns(kernel, repeat) {
        Some(turns) if turns >= 64 => (turns / 4, UNROLLED_SIZE),
        Some(_) => (DEEP_BATCH, UNROLLED_SIZE / 8),
        None => (open_batch, UNROLLED_SIZE / 8),
    };
    1 << (budget / cost::size(kernel, &repeat.body).max(1)).clamp(1, most.min(64)).ilog2()
}

fn choose_tile(kernel: &Kernel) -> Option<(Tile, Gain)> {
    // An invocation that retries until another has had its turn needs a thread of its own.
    let retries = |it: &Statement| matches!(it, Statement::Let(value) if matches!(kernel[*value].op, Op::Atomic(Atomic::CompareExchange(..), _)));
    if kernel.uses_subgroups() || contains(&kernel.body, &retries) {
        return None;
    }
    let ([x, y, _], variances) = (kernel.workgroup_size, Variances::of_kernel(kernel, 1));
    let estimator =
        Estimator { kernel, variances: &variances, turn_time: 2.0, load_time: LOAD_TIME, gather_time: LOAD_TIME };
    // Rows are dealt out whole, and along x a warp's invocations stay neighbours.
    let tiles = [8, 4, 2].into_iter().flat_map(|copies| [Tile { x: 1, y: copies }, Tile { x: copies, y: 1 }]);
    let fitting: Vec<_> = tiles
        .filter(|tile| y % tile.y == 0 && (tile.x == 1 || x % (tile.x * SUBGROUP_SIZE) == 0))
        .filter(|tile| kernel.invocations().is_multiple_of(tile.x * tile.y * SUBGROUP_SIZE))
        .map(|tile| (tile, estimator.estimate(&kernel.body, tile)))
        .filter(|(_, estimate)| estimate.size <= TILE_SIZE && estimate.carried <= MAX_CARRIED)
        .collect();
    let any_loop = |test: &dyn Fn(&Loop) -> bool| {
        contains(&kernel.body, &|it| matches!(it, Statement::Loop(repeat) if test(repeat)))
    };
    let stays_in_step = |tile: Tile| !any_loop(&|repeat| tile.distinct(variances.of_exits(repeat).sources) > 1);
    let (alone, has_barrier) =
        (estimator.estimate(&kernel.body, Tile::ONE), kernel.body.iter().any(Statement::has_barrier));

    if !has_barrier && !any_loop(&|_| true) && reads_neighbours(kernel) {
        return fitting.iter().find(|(tile, _)| tile.y > 1).map(|(tile, _)| (*tile, Gain::Stencil));
    }
    let shares = |(tile, estimate): &&(Tile, Estimate)| {
        stays_in_step(*tile) && estimate.time / tile.copies() as f64 <= alone.time * WORTHWHILE
    };
    // Without barriers, unrolling a loop keeps as many loads in flight. With them, fewer warps also wait less.
    let has_own_length =
        |repeat: &Loop| Counter::of(kernel, repeat).is_none_or(|it| variances.of(it.bound).sources != Sources::NONE);
    let streams = alone.time <= alone.traffic * STREAMING_WORK
        && !any_loop(&|repeat| {
            !has_barrier || (variances.of_exits(repeat).sources != Sources::NONE && has_own_length(repeat))
        });
    let keeps_busy = |(tile, _): &&(Tile, Estimate)| {
        streams && tile.copies() <= STREAMING_COPIES && kernel.invocations() >= STREAMING_THREADS * tile.x * tile.y
    };
    let sharing = fitting.iter().find(shares).filter(|_| any_loop(&|_| true)).map(|(tile, _)| (*tile, Gain::Sharing));
    sharing.or_else(|| fitting.iter().find(keeps_busy).map(|(tile, _)| (*tile, Gain::Streaming)))
}

fn reads_neighbours(kernel: &Kernel) -> bool {
    let mut loaded = Vec::new();
    walk(&kernel.body, &mut |statement| loaded.extend(kernel.access(statement).map(|(access, _)| access)));
    loaded.retain(|it| kernel[it.memory].space == Space::Storage { written: false });
    loaded.sort_unstable_by_key(|access| access.memory);
    kernel.workgroup_size[1] > 1
        && loaded.chunk_by(|a, b| a.memory == b.memory).any(|loads| loads.len() >= STENCIL_LOADS)
}

/// Deals a workgroup's invocations to a block's threads.
fn deal(b: &mut Builder, body: &[Statement], tile: Tile, block: [u32; 3], is_stencil: bool) -> Block {
    b.open();
    let locals = [0, 1, 2].map(|axis| b.builtin(Builtin::LocalId(axis)));
    let [x, y, z] = [0, 1, 2].map(|axis| b.builtin_below(Builtin::ThreadId(axis), block[axis as usize]));
    let first = [x, b.mul(y, tile.y), z];
    let position = |b: &mut Builder, column: Value, row: Value| {
        let across = b.mul(column, block[0]);
        [b.add(first[0], across), b.add(first[1], row), z]
    };
    let in_step = |b: &mut Builder, body: &[Statement]| {
        let positions = (0..tile.copies()).map(|copy| {
            let (column, row) = tile.position(copy);
            let (column, row) = (b.int(column), b.int(row));
            position(b, column, row)
        });
        let positions: Vec<_> = positions.collect();
        widen(b, body, tile, locals, &positions);
    };
    let ids =
        [0, 1, 2].map(|axis| Id { id: locals[axis], first: first[axis], span: if axis == 1 { tile.y - 1 } else { 0 } });
    // Rows share their loads only where no mask or clamp tells them apart.
    match is_stencil.then(|| speculate(b, body, &Variances::new(b, body, 1, &[]), &ids)).flatten() {
        None => in_step(b, body),
        Some(speculation) => {
            let (believed, zero, rows) = (speculation.believe(b, body), b.int(0), b.int(tile.y));
            b.branch(speculation.test, |b, passed| {
                if passed {
                    in_step(b, &believed);
                } else {
                    b.count(zero, rows, 1, |b, row| {
                        let own = position(b, zero, row);
                        widen(b, body, Tile::ONE, locals, &[own]);
                    });
                }
                Vec::new()
            });
        }
    }
    b.close()
}

fn widen(b: &mut Builder, body: &[Statement], tile: Tile, locals: [Value; 3], positions: &[[Value; 3]]) {
    if let [position] = positions {
        let mut copier = Copier::new(b);
        copier.mapping.set_all(&locals, position);
        return copier.statements(body);
    }
    let (variances, stride, always) = (Variances::new(b, body, 1, &[]), tile.copies() as u32, b.truth(true));
    let private = b.private_memories(body);
    let home = |old: MemoryId| {
        let (cell, cells) = (b[old].cell, b[old].cells());
        (old, b.add_memory(Space::Private, cell, cells * stride))
    };
    let homes: Vec<_> = private.into_iter().map(home).collect();
    let inputs = |(copy, position): (u32, &[Value; 3])| Inputs {
        values: locals.into_iter().zip(*position).collect(),
        mask: always,
        homes: homes.iter().map(|&(old, memory)| (old, Home { memory, first: b.int(copy), stride })).collect(),
    };
    let copies = (0..).zip(positions).map(inputs).collect();
    Widener::new(b, &variances, tile, 1, copies).block(body);
}
