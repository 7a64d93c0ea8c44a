//! Gives a GPU thread several invocations of its workgroup, where they would share loads or keep memory busier.

use super::speculate::{Id, speculate};
use super::tile::{Estimator, Tile};
use super::version::version_loops;
use super::widen::{Home, Inputs, Widener};
use crate::FloatMode;
use crate::ssa::analysis::cost;
use crate::ssa::builder::Builder;
use crate::ssa::passes::{Expansion, expand, unroll_partly};
use crate::ssa::rewrite::{Copier, Rewrite};
use crate::ssa::{
    Atomic, Block, Builtin, Kernel, Loop, MemoryId, Op, Pipeline, SUBGROUP_SIZE, Space, Statement, Value, Variances,
    contains, walk,
};

/// The most instructions that a thread's code may grow to.
const TILE_SIZE: u32 = 2400;
/// The most values that a thread's loop may carry, so that enough threads fit in the registers.
const MAX_CARRIED: u32 = 40;
/// A tile must take at most this share of the time per invocation. Less gain is not worth having fewer threads.
const WORTHWHILE: f64 = 0.7;
/// Loads are issued this many times more slowly than arithmetic.
const LOAD_TIME: u32 = 4;
/// From this many loads of one buffer, an invocation is taken to read its neighbours' elements.
const STENCIL_LOADS: usize = 5;
/// The size up to which an invocation mostly waits for memory.
const STREAMING_SIZE: u32 = 160;
/// The size that unrolling may give the body of a loop.
const UNROLLED_SIZE: u32 = 160;

/// What one GPU thread does. It has no elementary functions, remainders or signed divisions.
#[derive(Clone, Debug)]
pub struct Coarsened {
    /// The code, in which [`Builtin::ThreadId`] stands for the thread.
    pub kernel: Kernel,
    /// The threads that run one workgroup, along each axis.
    pub block: [u32; 3],
}

/// Prepares a kernel for a GPU.
pub fn coarsen(kernel: &Kernel) -> Coarsened {
    let (tile, is_stencil) = choose_tile(kernel);
    let [x, y, z] = kernel.workgroup_size;
    let block = [x / tile.x, y / tile.y, z];
    let functions =
        if kernel.float == FloatMode::Fused { Expansion::FunctionsByHardware } else { Expansion::Functions };
    let mut pipeline = Pipeline::new(kernel);
    pipeline.run(|builder, body| expand(builder, body, functions));
    pipeline.run(|builder, body| deal(builder, body, tile, block, is_stencil));
    if contains(&pipeline.body, &|statement| matches!(statement, Statement::Loop(_))) {
        pipeline.tidy();
        pipeline.run(version_loops);
        pipeline.tidy();
        pipeline.run(|builder, body| unroll_partly(builder, body, turns_at_a_time));
    }
    pipeline.run(|builder, body| expand(builder, body, Expansion::Division));
    Coarsened { kernel: pipeline.finish(), block }
}

fn turns_at_a_time(kernel: &Kernel, repeat: &Loop) -> u32 {
    let loads = contains(&repeat.body, &|statement| kernel.access(statement).is_some());
    if !loads || repeat.body.iter().any(Statement::has_barrier) {
        return 1;
    }
    let most = if cost::turns(kernel, repeat).is_some_and(|turns| turns >= 16) { 8 } else { 4 };
    1 << (UNROLLED_SIZE / cost::size(kernel, &repeat.body).max(1)).clamp(1, most).ilog2()
}

/// The tile, and whether it was chosen for the loads that rows share.
fn choose_tile(kernel: &Kernel) -> (Tile, bool) {
    let (single, [x, y, _]) = (Tile::ONE, kernel.workgroup_size);
    let variances = Variances::of_kernel(kernel, 1);
    // An invocation that retries until another has had its turn needs a thread of its own.
    let retries = |it: &Statement| matches!(it, Statement::Let(value) if matches!(kernel[*value].op, Op::Atomic(Atomic::CompareExchange(..), _)));
    if kernel.uses_subgroups() || contains(&kernel.body, &retries) {
        return (single, false);
    }
    let estimator =
        Estimator { kernel, variances: &variances, turn_time: 2.0, load_time: LOAD_TIME, gather_time: LOAD_TIME };
    let parts_in_loops = |tile: Tile| {
        contains(
            &kernel.body,
            &|it| matches!(it, Statement::Loop(repeat) if tile.distinct(variances.of_exits(repeat).sources) > 1),
        )
    };
    // Rows are dealt out whole, and along x a warp's invocations stay neighbours.
    let tiles = [8, 4, 2].into_iter().flat_map(|copies| [Tile { x: 1, y: copies }, Tile { x: copies, y: 1 }]);
    let fitting: Vec<_> = tiles
        .filter(|tile| y % tile.y == 0 && (tile.x == 1 || x % (tile.x * SUBGROUP_SIZE) == 0))
        .filter(|&tile| kernel.invocations() % (tile.x * tile.y * SUBGROUP_SIZE) == 0 && !parts_in_loops(tile))
        .map(|tile| (tile, estimator.estimate(&kernel.body, tile)))
        .filter(|(_, estimate)| estimate.size <= TILE_SIZE && estimate.carried <= MAX_CARRIED)
        .collect();

    let alone = estimator.estimate(&kernel.body, single);
    let is_straight = !contains(&kernel.body, &|it| matches!(it, Statement::Loop(_) | Statement::Barrier(_)));
    let mut loaded = Vec::new();
    walk(&kernel.body, &mut |statement| {
        loaded.extend(kernel.access(statement).filter(|it| !it.1).map(|it| it.0.memory))
    });
    loaded.retain(|&memory| kernel[memory].space == Space::Storage { written: false });
    loaded.sort_unstable();
    if is_straight && loaded.chunk_by(|a, b| a == b).any(|loads| loads.len() >= STENCIL_LOADS) {
        return fitting.iter().find(|(tile, _)| tile.y > 1).map_or((single, false), |(tile, _)| (*tile, true));
    }
    let chosen = if is_straight {
        let most = if alone.size <= STREAMING_SIZE / 4 { 4 } else { 2 };
        fitting.iter().find(|(tile, _)| {
            alone.size <= STREAMING_SIZE && tile.copies() <= most && kernel.invocations() >= 64 * tile.x * tile.y
        })
    } else {
        fitting.iter().find(|(tile, estimate)| estimate.time / tile.copies() as f64 <= alone.time * WORTHWHILE)
    };
    (chosen.map_or(single, |(tile, _)| *tile), false)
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
