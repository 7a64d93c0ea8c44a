//! How many copies of a stretch of code run in step, and along which axes.
//!
//! More copies hide latency and share what does not depend on their axis, until registers or the size of the code run out.

use crate::ssa::analysis::{Sources, cost};
use crate::ssa::{Kernel, Shape, Space, Statement, Variances};

/// The copies along x and along y. They are numbered with x running fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tile {
    pub(super) x: u32,
    pub(super) y: u32,
}

impl Tile {
    pub(super) const ONE: Self = Self { x: 1, y: 1 };

    pub(super) fn copies(self) -> usize {
        (self.x * self.y) as usize
    }

    pub(super) fn position(self, copy: usize) -> (u32, u32) {
        (copy as u32 % self.x, copy as u32 / self.x)
    }

    /// How many different values the copies have of something that varies with these sources.
    pub(super) fn distinct(self, sources: Sources) -> u32 {
        (if sources.has_axis(0) { self.x } else { 1 }) * if sources.has_axis(1) { self.y } else { 1 }
    }

    /// The first copy that agrees with this one on everything that varies only with these sources.
    pub(super) fn leader(self, copy: usize, sources: Sources) -> usize {
        let (x, y) = self.position(copy);
        ((if sources.has_axis(0) { x } else { 0 }) + if sources.has_axis(1) { y * self.x } else { 0 }) as usize
    }
}

/// What a tile would cost.
#[derive(Default)]
pub(super) struct Estimate {
    /// The instructions in its code.
    pub(super) size: u32,
    /// The instructions that it runs, with the time that loops spend waiting.
    pub(super) time: f64,
    /// The accesses to storage buffers that it makes.
    pub(super) traffic: f64,
    /// The most vectors that one loop carries.
    pub(super) carried: u32,
}

pub(super) struct Estimator<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) variances: &'a Variances,
    /// What a turn of a loop costs whatever it does: its branch, and the wait for the turn before.
    pub(super) turn_time: f64,
    /// What a load costs whose address differs along x.
    pub(super) load_time: u32,
    /// What a load costs whose lanes lie anywhere.
    pub(super) gather_time: u32,
}

impl Estimator<'_> {
    pub(super) fn estimate(&self, block: &[Statement], tile: Tile) -> Estimate {
        let mut estimate = Estimate::default();
        self.add(block, tile, 1.0, &mut estimate);
        estimate
    }

    fn add(&self, block: &[Statement], tile: Tile, runs: f64, total: &mut Estimate) {
        let distinct = |value| tile.distinct(self.variances.of(value).sources);
        for statement in block {
            let size = match statement {
                Statement::Let(value) => cost::of_statement(self.kernel, statement) * distinct(*value),
                Statement::If(choice) => {
                    choice.arms.iter().for_each(|arm| self.add(&arm.block, tile, runs, total));
                    distinct(choice.condition) + choice.results.iter().map(|&result| distinct(result)).sum::<u32>()
                }
                Statement::Loop(repeat) => {
                    let runs = runs * cost::likely_turns(self.kernel, repeat);
                    self.add(&repeat.body, tile, runs, total);
                    total.time += runs * self.turn_time;
                    let is_vector = |value| matches!(self.variances.shape(value), Shape::Computed | Shape::Loaded);
                    let vectors = repeat.carried.iter().map(|it| it.parameter).filter(|&value| is_vector(value));
                    let exits = self.variances.of_exits(repeat);
                    let masks = if exits.shape == Shape::Uniform {
                        0
                    } else {
                        tile.x * tile.y * (1 + repeat.results.len() as u32)
                    };
                    total.carried = total.carried.max(vectors.map(distinct).sum::<u32>() + masks);
                    0
                }
                _ => tile.x * tile.y,
            };
            total.size = total.size.saturating_add(size);
            let weight = match self.kernel.access(statement) {
                Some((access, _)) if self.variances.shape(access.index) == Shape::Loaded => self.gather_time,
                Some((access, false)) if self.variances.of(access.index).sources.has_axis(0) => self.load_time,
                _ => 1,
            };
            total.time += runs * f64::from(size * weight);
            if self
                .kernel
                .access(statement)
                .is_some_and(|(it, _)| matches!(self.kernel[it.memory].space, Space::Storage { .. }))
            {
                total.traffic += runs * f64::from(size);
            }
        }
    }
}
