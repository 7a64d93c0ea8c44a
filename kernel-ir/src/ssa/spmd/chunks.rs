//! Runs a region for every invocation of the workgroup, one tile of vectors after another.

use rustc_hash::FxHashMap;

use super::Effort;
use super::layout::Layout;
use super::speculate::{Id, speculate};
use super::tile::{Estimator, Tile};
use super::widen::{Home, Widener};
use crate::ssa::analysis::{Sources, Variance};
use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Block, Builtin, MemoryId, Space, Statement, Value, Variances};

/// The most instructions that a tile's code may have.
const TILE_SIZE: u32 = 480;
const MAX_COPIES: u32 = 8;
/// A larger tile must take at most this share of a smaller one's time per copy.
const WORTHWHILE: f64 = 0.93;
/// The instructions that could have run while a loop's turn waits for the one before.
const TURN_TIME: f64 = 14.0;
/// The same for the test and the loop around a tile.
const TILE_TIME: f64 = 16.0;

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
        let places = if lasts { layout.places() } else { layout.machine.width * MAX_COPIES };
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

impl Walk<'_> {
    fn run(&self, builder: &mut Builder) {
        let tile = self.choose_tile(builder);
        let (zero, [width, height, depth]) = (builder.int(0), self.region.extent);
        builder.count(zero, depth, 1, |b, z| {
            b.count(zero, height, tile.y, |b, y| {
                b.count(zero, width, tile.x * self.layout.machine.width, |b, x| self.tile(b, tile, [x, y, z]));
            });
        });
        builder.touch_all();
    }

    fn choose_tile(&self, builder: &Builder) -> Tile {
        let machine = self.layout.machine;
        if machine.effort == Effort::Compact || self.layout.has_subgroups {
            return self.unit;
        }
        let estimator = Estimator { kernel: builder, variances: &self.variances, turn_time: TURN_TIME, access_time: 1 };
        let longest_row = builder[self.region.extent[0]].range.bounds(false).1 as u32;
        let rows = builder.constant(self.region.extent[1]).unwrap_or(1) as u32;
        let mut best = (self.unit, f64::INFINITY);
        for copies in (0..=MAX_COPIES.ilog2()).map(|power| 1u32 << power) {
            let tiles = (0..=copies.ilog2()).map(|power| Tile { x: 1 << power, y: copies >> power });
            let fitting =
                tiles.filter(|tile| rows % tile.y == 0 && (tile.x == 1 || tile.x * machine.width <= longest_row));
            let timed = fitting.filter_map(|tile| {
                let estimate = estimator.estimate(&self.region.body, tile);
                let fits = copies == 1 || (estimate.size <= TILE_SIZE && estimate.carried + 4 <= machine.registers);
                // Straight code waits on itself too, for about as long as a quarter of one copy runs.
                let waiting = TILE_TIME + f64::from(estimate.size / copies) / 4.0;
                fits.then_some((tile, (estimate.time + waiting) / f64::from(copies)))
            });
            best = timed.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|it| it.1 < best.1 * WORTHWHILE).unwrap_or(best);
        }
        best.0
    }

    /// Runs the tile at a position: all at once if it is whole and the guesses hold, else vector by vector.
    fn tile(&self, b: &mut Builder, tile: Tile, start: [Value; 3]) {
        let (region, lanes) = (self.region, self.layout.machine.width);
        let columns = tile.x * lanes;
        let guessed = if self.layout.machine.effort == Effort::Fast { self.speculate(b, tile, start) } else { None };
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
            match &guessed {
                Some((_, body)) if at_once => {
                    self.widen(b, body, &variances(b, self.layout, region, body), tile, start, false)
                }
                None if at_once => self.widen(b, &region.body, &self.variances, tile, start, false),
                _ => self.by_units(b, tile, start),
            }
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
        Some((speculation.test, speculation.believe(b, &self.region.body)))
    }

    fn by_units(&self, b: &mut Builder, tile: Tile, [x, y, z]: [Value; 3]) {
        let (zero, granule) = (b.int(0), self.layout.granule());
        let (rows, room) = (b.int(tile.y), b.sub(self.region.extent[0], x));
        let columns =
            if tile.x == self.unit.x { b.int(granule) } else { b.min(room, tile.x * self.layout.machine.width) };
        let is_ragged = b[self.region.extent[0]].range.zeros() < granule.ilog2();
        b.count(zero, rows, 1, |b, row| {
            b.count(zero, columns, granule, |b, column| {
                let start = [b.add(x, column), b.add(y, row), z];
                self.widen(b, &self.region.body, &self.variances, self.unit, start, is_ragged);
            });
        });
    }

    /// A tile that `is_ragged` may reach past the end of its row.
    fn widen(
        &self,
        b: &mut Builder,
        body: &[Statement],
        variances: &Variances,
        tile: Tile,
        start: [Value; 3],
        is_ragged: bool,
    ) {
        let (lanes, [width, height, _]) = (self.layout.machine.width, self.layout.extent);
        let (lane, subgroup_lane) = (b.lanes(lanes), b.builtin(Builtin::SubgroupLane));
        // Values that vary between lanes stay inside this block, where later tiles cannot take them for uniform ones.
        let always = b.truth(true);
        let (mut inputs, mut masks, mut places) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        b.open();
        for copy in 0..tile.copies() {
            let (column, row) = tile.position(copy);
            let [x, y, z] = [b.add(start[0], column * lanes), b.add(start[1], row), start[2]];
            inputs.push([x, y, z, b.add(lane, column * lanes)]);
            let own = b.add(x, lane);
            masks.push(if is_ragged { b.less(own, self.region.extent[0]) } else { always });
            let padded = width.next_multiple_of(self.layout.granule());
            let terms = [b.mul(z, padded * height), b.mul(y, padded), x];
            places[0].push(b.int(copy as u32 * lanes));
            places[1].push(b.reduce(Binary::Add, &terms));
        }
        let mut widener = Widener::new(b, variances, tile, lanes);
        let [x, y, z] = self.region.ids;
        widener
            .mappings
            .iter_mut()
            .zip(&inputs)
            .for_each(|(mapping, values)| mapping.set_all(&[x, y, z, subgroup_lane], values));
        widener.masks = masks;
        let home =
            |&(old, memory, lasts): &(_, _, bool)| (old, Home { memory, places: places[usize::from(lasts)].clone() });
        widener.homes = self.homes.iter().map(home).collect();
        widener.block(body);
        b.close_inline();
    }
}
