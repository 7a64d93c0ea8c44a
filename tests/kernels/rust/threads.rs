//! Identifiers, atomics and subgroups.

use kernel_rt::prelude::*;

#[kernel(workgroup = [4, 3, 2])]
pub fn identify(t: Thread, out: &mut [[UVec3; 5]]) {
    let indices = uvec3(t.local_index() as u32, t.group_index() as u32, t.grid_size().y);
    out[t.global_index()] = [t.global_id(), t.local_id(), t.group_id(), t.group_size() * t.group_count(), indices];
}

pub struct Tally {
    pub sum: AtomicU32,
    pub least: AtomicI32,
    pub greatest: AtomicI32,
    pub bits: AtomicU32,
    pub product: AtomicU32,
    pub winners: AtomicU32,
    pub owner: AtomicU32,
}

#[kernel]
pub fn take_tally(t: Thread, tally: &Tally, halves: &mut [f32], half_sum: &Shared<AtomicF32>) {
    let i = t.global_id().x;
    tally.sum.fetch_add(i, Relaxed);
    tally.least.fetch_min(50 - i as i32, Relaxed);
    tally.greatest.fetch_max(50 - i as i32, Ordering::Relaxed);
    tally.bits.fetch_xor(i * i, Relaxed);
    let mut old = tally.product.load(Relaxed);
    while let Err(found) = tally.product.compare_exchange_weak(old, old.wrapping_mul(2 * i + 1), Relaxed, Relaxed) {
        old = found;
    }
    if tally.owner.compare_exchange(0, 1, Relaxed, Relaxed).is_ok() {
        tally.winners.fetch_add(1, Relaxed);
    }
    half_sum.fetch_add(0.5 * i as f32, Relaxed);
    t.barrier();
    if t.local_index() == 0 {
        halves[t.group_index()] = half_sum.load(Relaxed);
    }
}

#[kernel]
pub fn add_floats(t: Thread, sums: &[AtomicF32]) {
    sums[t.global_index() % sums.len()].fetch_add(t.global_index() as f32, Relaxed);
}

/// What a lane learns of its subgroup, in which lanes 0, 3, 6 and so on are inactive.
#[derive(Clone, Copy)]
pub struct Seen {
    pub lane: u32,
    pub size: u32,
    pub neighbour: u32,
    pub elected: bool,
    pub first: u32,
    pub sum: u32,
    pub inclusive: u32,
    pub running_max: u32,
    pub least: f32,
    pub odd_count: u32,
    pub odd_before: u32,
    pub lowest_odd: u32,
    pub votes: [bool; 2],
}

#[kernel]
pub fn subgroups(t: Thread, values: &[u32], seen: &mut [Seen]) {
    let (value, lane) = (values[t.global_index()], t.lane_id());
    let neighbour = t.subgroup_shuffle_xor(value, 1);
    let seen = &mut seen[t.global_index()];
    (seen.lane, seen.size, seen.neighbour) = (lane, t.subgroup_size(), neighbour);
    if lane % 3 != 0 {
        let odd = t.subgroup_ballot(value % 2 == 1);
        *seen = Seen {
            elected: t.subgroup_elect(),
            first: t.subgroup_broadcast_first(value),
            sum: t.subgroup_sum(value),
            inclusive: t.subgroup_inclusive_sum(value),
            running_max: t.subgroup_inclusive_max(value),
            least: t.subgroup_min(value as f32),
            odd_count: odd.count(),
            odd_before: odd.count_lower(lane),
            lowest_odd: odd.lowest_set().unwrap_or(999),
            votes: [t.subgroup_all(value > 3), t.subgroup_any(value > 90)],
            ..*seen
        };
    }
}
