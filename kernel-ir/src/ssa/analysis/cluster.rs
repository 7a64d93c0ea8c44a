//! Finds accesses to neighbouring cells, such as the components of a vector, that a target can make as one.

use rustc_hash::FxHashMap;

use crate::ssa::{Access, Kernel, Op, Statement, Type, Value};

/// Loads, or stores, of consecutive cells under one guard.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// The access to the lowest cell. Its index is `base + offset`, and may be computed only later.
    pub access: Access,
    /// What all the indices share.
    pub base: Option<Value>,
    /// What the lowest index adds to that.
    pub offset: i32,
    /// What is loaded or stored, from the lowest cell up.
    pub values: Vec<Value>,
    /// Whether these are stores.
    pub writes: bool,
}

/// The clusters of one block, not counting nested ones.
#[derive(Default)]
pub struct Clusters {
    /// For the position of each member, the cluster if it is to be made there: at its first load, or last store.
    members: FxHashMap<usize, Option<Cluster>>,
}

/// An access that may still join others.
#[derive(Clone, Copy)]
struct Candidate {
    position: usize,
    access: Access,
    writes: bool,
    base: Option<Value>,
    offset: i32,
    value: Value,
    ty: Type,
}

impl Clusters {
    /// Finds clusters of four, three or two cells for which `accept` holds.
    pub fn find(kernel: &Kernel, block: &[Statement], accept: &impl Fn(&Cluster) -> bool) -> Self {
        let mut clusters = Self::default();
        let mut open: Vec<Candidate> = Vec::new();
        for (position, statement) in block.iter().enumerate() {
            let (access, value, writes) = match *statement {
                Statement::Store(access, value) => (access, value, true),
                Statement::Let(value) => match kernel[value].op {
                    Op::Load(access) => (access, value, false),
                    op if op.is_pure() => continue,
                    _ => {
                        clusters.close(std::mem::take(&mut open), accept);
                        continue;
                    }
                },
                // A load may owe its missing guard to a check, and a barrier orders accesses.
                _ => {
                    clusters.close(std::mem::take(&mut open), accept);
                    continue;
                }
            };
            let (base, offset) = kernel.split_constant(access.index);
            let new = Candidate { position, access, writes, base, offset, value, ty: kernel[value].ty };
            if kernel[access.memory].is_writable() && open.iter().any(|earlier| new.must_follow(earlier)) {
                clusters.close(open.extract_if(.., |earlier| earlier.access.memory == access.memory).collect(), accept);
            }
            open.push(new);
        }
        clusters.close(open, accept);
        clusters
    }

    /// `None` if the statement at a position is in no cluster. Otherwise the cluster to make there, if any.
    pub fn at(&self, position: usize) -> Option<Option<&Cluster>> {
        self.members.get(&position).map(Option::as_ref)
    }

    fn close(&mut self, mut candidates: Vec<Candidate>, accept: &impl Fn(&Cluster) -> bool) {
        let family =
            |it: &Candidate| (it.access.memory, it.writes, it.base, it.access.guard, it.access.bytes, it.ty as u8);
        candidates.sort_unstable_by_key(|it| (family(it), it.offset));
        for mut run in candidates.chunk_by(|a, b| family(a) == family(b) && a.offset.checked_add(1) == Some(b.offset)) {
            while run.len() > 1 {
                let Candidate { access, base, offset, writes, .. } = run[0];
                let cluster = |count: usize| Cluster {
                    access,
                    base,
                    offset,
                    writes,
                    values: run[..count].iter().map(|it| it.value).collect(),
                };
                let Some(cluster) = (2..=run.len().min(4)).rev().map(cluster).find(accept) else {
                    run = &run[1..];
                    continue;
                };
                let (members, rest) = run.split_at(cluster.values.len());
                let positions = members.iter().map(|it| it.position);
                self.members.extend(positions.clone().map(|position| (position, None)));
                let place = if writes { positions.max() } else { positions.min() };
                self.members.extend(place.map(|place| (place, Some(cluster))));
                run = rest;
            }
        }
    }
}

impl Candidate {
    /// Whether the two may touch the same cell, and one of them writes.
    fn must_follow(&self, earlier: &Self) -> bool {
        let apart =
            self.base == earlier.base && self.access.bytes == earlier.access.bytes && self.offset != earlier.offset;
        self.access.memory == earlier.access.memory && (self.writes || earlier.writes) && !apart
    }
}
