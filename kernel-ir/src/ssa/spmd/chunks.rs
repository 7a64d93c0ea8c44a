//! Runs a region for every invocation of the workgroup, one tile of vectors after another.

use rustc_hash::FxHashMap;

use super::Effort;
use super::layout::Layout;
use super::plan::{MAX_COPIES, Plan, plan, turns_at_a_time};
use super::speculate::{Id, speculate};
use super::tile::Tile;
use super::version::version_loops;
use super::widen::{Home, Inputs, Widener};
use crate::ssa::analysis::{Sources, Variance};
use crate::ssa::builder::Builder;
use crate::ssa::passes::{Checks, unfuse_sums, unroll_partly};
use crate::ssa::{Block, Builtin, Kernel, Loop, MemoryId, Space, Statement, Value, Variances, contains};

/// Code with no barrier, for one vector.
pub(super) struct Region {
    pub(super) body: Block,
    /// Stand-ins for the position of the vector's first lane.
    pub(super) ids: [Value; 3],
    /// The invocations that need to run it, along each axis.
    pub(super) extent: [Value; 3],
}

/// Where private memories lie in the thread's own memory.
#[derive(Default)]
pub(super) struct Homes {
    /// The memories that outlive a region, and so need a place for every invocation.
    pub(super) lasting: Vec<MemoryId>,
    places: FxHashMap<MemoryId, MemoryId>,
}

struct Walk<'a> {
    layout: &'a Layout,
    region: &'a Region,
    /// For each private memory, its home and whether that lasts.
    homes: Vec<(MemoryId, MemoryId, bool)>,
    /// The smallest tile.
    unit: Tile,
    variances: Variances,
}

pub(super) fn run(builder: &mut Builder, layout: &Layout, region: &Region, homes: &mut Homes) {
    let private = builder.private_memories(&region.body);
    let home = |memory: MemoryId| {
        let lasts = homes.lasting.contains(&memory);
        let places = if lasts { layout.places() } else { layout.granule().max(layout.machine.width * MAX_COPIES) };
        let (cell, cells) = (builder[memory].cell, builder[memory].cells());
        let home =
            homes.places.entry(memory).or_insert_with(|| builder.add_memory(Space::Workgroup, cell, cells * places));
        (memory, *home, lasts)
    };
    let homes = private.into_iter().map(home).collect();
    let unit = Tile { x: layout.granule() / layout.machine.width, y: 1 };
    let variances = variances(builder, layout, region, &region.body);
    Walk { layout, region, homes, unit, variances }.run(builder);
}

fn variances(builder: &Builder, layout: &Layout, region: &Region, body: &[Statement]) -> Variances {
    let seeds: Vec<_> = (0..3).map(|axis| (region.ids[axis], Variance::uniform(Sources::axis(axis)))).collect();
    Variances::new(builder, body, layout.machine.width, &seeds)
}

/// The lanes of a vector that run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lanes {
    All,
    /// Those that do not reach past the end of the row.
    Inside,
    /// Just this one, as scalar code.
    One(Value),
}

impl Walk<'_> {
    fn run(&self, builder: &mut Builder) {
        let (region, lanes) = (self.region, self.layout.machine.width);
        let plan = plan(builder, self.layout, &region.body, &self.variances, region.extent, self.unit);
        let tile = if let Plan::Tiled(tile) = plan { tile } else { Tile::ONE };
        let (zero, [width, height, depth]) = (builder.int(0), region.extent);
        builder.count(zero, depth, 1, |b, z| {
            b.count(zero, height, tile.y, |b, y| {
                b.count(zero, width, tile.x * lanes, |b, x| match plan {
                    Plan::Tiled(_) => self.tile(b, tile, [x, y, z]),
                    Plan::ByLane => self.by_lane(b, [x, y, z]),
                });
            });
        });
        builder.touch_all();
    }

    fn speculates(&self) -> bool {
        self.layout.machine.effort >= Effort::Speculative
    }

    fn by_lane(&self, b: &mut Builder, start: [Value; 3]) {
        let (zero, room) = (b.int(0), b.sub(self.region.extent[0], start[0]));
        let (lanes, uniform) = (b.min(room, self.layout.machine.width), Variances::new(b, &[], 1, &[]));
        b.count(zero, lanes, 1, |b, lane| {
            let body = self.widen(b, &self.region.body, &uniform, Tile::ONE, start, Lanes::One(lane));
            let body = unfuse_sums(b, &body);
            let versioned = if self.speculates() { version_loops(b, &body) } else { body };
            b.append(versioned);
        });
    }

    /// Runs the tile at a position: all at once if it is whole and the guesses hold, else vector by vector.
    fn tile(&self, b: &mut Builder, tile: Tile, start: [Value; 3]) {
        let (region, lanes) = (self.region, self.layout.machine.width);
        let columns = tile.x * lanes;
        let guessed = if self.speculates() { self.speculate(b, tile, start) } else { None };
        let end = b.add(start[0], columns);
        let overhangs = if b[region.extent[0]].range.zeros() >= columns.ilog2() {
            b.truth(false)
        } else {
            b.less(region.extent[0], end)
        };
        let is_whole = b.not(overhangs);
        let at_once = match &guessed {
            Some((test, _)) => b.and(*test, is_whole),
            None if tile == self.unit => b.truth(false),
            None => is_whole,
        };
        b.branch(at_once, |b, at_once| {
            if !at_once {
                self.by_units(b, tile, start);
                return Vec::new();
            }
            let code = match &guessed {
                Some((_, body)) => {
                    self.widen(b, body, &variances(b, self.layout, region, body), tile, start, Lanes::All)
                }
                None => self.widen(b, &region.body, &self.variances, tile, start, Lanes::All),
            };
            b.append(code);
            Vec::new()
        });
    }

    fn speculate(&self, b: &mut Builder, tile: Tile, start: [Value; 3]) -> Option<(Value, Block)> {
        let (lanes, zero) = (self.layout.machine.width, b.int(0));
        let spans = [(tile.x - 1) * lanes, tile.y - 1, 0];
        let mut ids: Vec<_> =
            (0..3).map(|axis| Id { id: self.region.ids[axis], first: start[axis], span: spans[axis] }).collect();
        ids.push(Id { id: b.lanes(lanes), first: zero, span: lanes - 1 });
        if self.layout.has_subgroups {
            ids.push(Id { id: b.builtin(Builtin::SubgroupLane), first: zero, span: self.layout.granule() - 1 });
        }
        let speculation = speculate(b, &self.region.body, &self.variances, &ids)?;
        let body = speculation.believe(b, &self.region.body);
        let variances = variances(b, self.layout, self.region, &body);
        let turns = |kernel: &Kernel, repeat: &Loop| turns_at_a_time(kernel, repeat, &variances);
        let unrolls = contains(&body, &|it| matches!(it, Statement::Loop(repeat) if turns(b, repeat) > 1));
        Some((speculation.test, if unrolls { unroll_partly(b, &body, Checks::InTheirTurns, turns) } else { body }))
    }

    fn by_units(&self, b: &mut Builder, tile: Tile, [x, y, z]: [Value; 3]) {
        let (zero, granule) = (b.int(0), self.layout.granule());
        let (rows, room) = (b.int(tile.y), b.sub(self.region.extent[0], x));
        let columns =
            if tile.x == self.unit.x { b.int(granule) } else { b.min(room, tile.x * self.layout.machine.width) };
        let lanes = if b[self.region.extent[0]].range.zeros() < granule.ilog2() { Lanes::Inside } else { Lanes::All };
        b.count(zero, rows, 1, |b, row| {
            b.count(zero, columns, granule, |b, column| {
                let start = [b.add(x, column), b.add(y, row), z];
                let code = self.widen(b, &self.region.body, &self.variances, self.unit, start, lanes);
                b.append(code);
            });
        });
    }

    /// The code for a tile. It is a block of its own, so that later tiles cannot take its values for uniform ones.
    fn widen(
        &self,
        b: &mut Builder,
        body: &[Statement],
        variances: &Variances,
        tile: Tile,
        start: [Value; 3],
        lanes: Lanes,
    ) -> Block {
        let (width, all_lanes, always) = (self.layout.machine.width, b.lanes(self.layout.machine.width), b.truth(true));
        let lane = if let Lanes::One(lane) = lanes { lane } else { all_lanes };
        let [x, y, z] = self.region.ids;
        let inputs = [x, y, z, all_lanes, b.builtin(Builtin::SubgroupLane)];
        b.open();
        let mut copies = Vec::new();
        for copy in 0..tile.copies() {
            let (column, row) = tile.position(copy);
            let position = [b.add(start[0], column * width), b.add(start[1], row), start[2]];
            let own = b.add(position[0], lane);
            let mask = if lanes == Lanes::Inside { b.less(own, self.region.extent[0]) } else { always };
            let homes = self.homes.iter().map(|&(old, memory, lasts)| {
                let place = if lasts { self.layout.place(b, position) } else { b.int(copy as u32 * width) };
                let first = b.mul(place, b[old].cells());
                (old, Home { memory, first: b.add(first, lane), stride: width })
            });
            let homes = homes.collect();
            let values = position.into_iter().chain([lane, b.add(lane, column * width)]);
            copies.push(Inputs { values: inputs.into_iter().zip(values).collect(), mask, homes });
        }
        Widener::new(b, variances, tile, if lane == all_lanes { width } else { 1 }, copies).block(body);
        b.close()
    }
}
