//! Finds two accesses that nothing orders.
//!
//! Only barriers order the accesses of different invocations, as atomics are relaxed. So an access is stamped with the
//! number of barriers of each scope before it. Nothing orders different workgroups.

use naga::{Barrier, Span};
use rustc_hash::FxHashMap;

use crate::workgroup::Lane;

/// The barriers so far in the current workgroup.
pub(crate) struct Clock {
    pub group: u64,
    subgroup_size: usize,
    /// For workgroup memory, and for storage.
    epochs: [u32; 2],
    subgroup_epochs: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub group: u64,
    pub lane: u16,
    subgroup: u16,
    epoch: u32,
    subgroup_epoch: u32,
    pub span: Span,
}

impl Clock {
    pub(crate) fn new(subgroup_size: usize) -> Self {
        Self { group: 0, subgroup_size, epochs: [0; 2], subgroup_epochs: Vec::new() }
    }

    pub(crate) fn start(&mut self, group: u64, lanes: usize) {
        (self.group, self.epochs, self.subgroup_epochs) = (group, [0; 2], vec![0; lanes.div_ceil(self.subgroup_size)]);
    }

    pub(crate) fn barrier(&mut self, scopes: Barrier, lanes: &[Lane]) {
        self.epochs[0] += u32::from(scopes.contains(Barrier::WORK_GROUP));
        self.epochs[1] += u32::from(scopes.intersects(Barrier::STORAGE | Barrier::TEXTURE));
        for lane in lanes.iter().filter(|_| scopes.contains(Barrier::SUB_GROUP)) {
            self.subgroup_epochs[lane / self.subgroup_size] += 1;
        }
    }

    pub(crate) fn stamp(&self, lane: Lane, is_storage: bool, span: Span) -> Access {
        let subgroup = lane / self.subgroup_size;
        let (epoch, subgroup_epoch) = (self.epochs[usize::from(is_storage)], self.subgroup_epochs[subgroup]);
        Access { group: self.group, lane: lane as u16, subgroup: subgroup as u16, epoch, subgroup_epoch, span }
    }
}

/// What it would take to order an earlier access before a later one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    Nothing,
    SubgroupBarrier,
    WorkgroupBarrier,
    AnotherLaunch,
}

impl Access {
    fn gap_to(&self, later: &Self) -> Gap {
        if self.group != later.group {
            Gap::AnotherLaunch
        } else if self.lane == later.lane || self.epoch < later.epoch {
            Gap::Nothing
        } else if self.subgroup != later.subgroup {
            Gap::WorkgroupBarrier
        } else if self.subgroup_epoch == later.subgroup_epoch {
            Gap::SubgroupBarrier
        } else {
            Gap::Nothing
        }
    }
}

/// The past of one scalar.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cell {
    pub is_written: bool,
    write: Option<Access>,
    /// The last read, and the earlier one that is furthest from it. A write that races with any read races with one of
    /// these.
    reads: [Option<Access>; 2],
}

impl Cell {
    /// Records a read, and gives a write that it races with.
    pub(crate) fn read(&mut self, now: Access) -> Option<Access> {
        let furthest = self.reads.into_iter().flatten().max_by_key(|earlier| earlier.gap_to(&now));
        self.reads = [furthest, Some(now)];
        self.write.filter(|write| write.gap_to(&now) != Gap::Nothing)
    }

    /// Records a write, and gives an access that it races with, and whether that one is a write.
    pub(crate) fn write(&mut self, now: Access) -> Option<(Access, bool)> {
        let earlier = [(self.write.replace(now), true), (self.reads[0], false), (self.reads[1], false)];
        self.is_written = true;
        earlier
            .into_iter()
            .find_map(|(access, is_write)| Some((access.filter(|it| it.gap_to(&now) != Gap::Nothing)?, is_write)))
    }
}

/// The cells of one memory that have been touched, by the offset of their first byte.
pub(crate) type Shadow = FxHashMap<usize, Cell>;
