//! Selection, scans and sorting.

use kernel_rt::prelude::*;

pub const K: usize = 4;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Ranked {
    pub score: f32,
    pub index: u32,
}

/// The greatest scores of each row, in falling order.
#[kernel]
pub fn top_k(t: Thread, width: usize, scores: &[f32], best: &mut [[Ranked; K]]) {
    let row = t.global_index();
    if row >= best.len() {
        return;
    }
    let mut kept = [Ranked { score: f32::NEG_INFINITY, index: 0 }; K];
    for (&score, index) in scores[row * width..(row + 1) * width].iter().zip(0..) {
        let mut candidate = Ranked { score, index };
        for slot in &mut kept {
            if candidate > *slot {
                std::mem::swap(slot, &mut candidate);
            }
        }
    }
    best[row] = kept;
}

pub const GROUP: usize = 96;

/// The sum of the values of all earlier invocations of the workgroup, and that of all its values.
fn exclusive_sum(t: Thread, totals: &mut [u32; GROUP], value: u32) -> (u32, u32) {
    let (within, whole) = (t.subgroup_exclusive_sum(value), t.subgroup_sum(value));
    if t.subgroup_elect() {
        totals[t.subgroup_id() as usize] = whole;
    }
    t.barrier();
    let (earlier, rest) = totals[..t.subgroup_count() as usize].split_at(t.subgroup_id() as usize);
    let before: u32 = earlier.iter().sum();
    let total = before + rest.iter().sum::<u32>();
    t.barrier();
    (before + within, total)
}

/// Replaces each value with the sum of those before it. It takes one workgroup.
#[kernel(workgroup = GROUP)]
pub fn scan(t: Thread, values: &mut [u32], totals: &mut Shared<[u32; GROUP]>) {
    let mut carry = 0;
    for chunk in values.chunks_mut(GROUP) {
        let slot = chunk.get_mut(t.local_index());
        let (before, total) = exclusive_sum(t, totals, if let Some(value) = &slot { **value } else { 0 });
        if let Some(slot) = slot {
            *slot = carry + before;
        }
        carry += total;
    }
}

pub const DIGITS: usize = 16;

fn digit(key: u32, shift: u32) -> usize {
    (key >> shift) as usize % DIGITS
}

/// Counts each workgroup's digits, into a table by digit and then by workgroup.
#[kernel(workgroup = GROUP)]
pub fn count_digits(t: Thread, shift: u32, keys: &[u32], counts: &mut [u32], own: &Shared<[AtomicU32; DIGITS]>) {
    if let Some(&key) = keys.get(t.global_index()) {
        own[digit(key, shift)].fetch_add(1, Relaxed);
    }
    t.barrier();
    if let Some(count) = own.get(t.local_index()) {
        counts[t.local_index() * t.group_count().x as usize + t.group_index()] = count.load(Relaxed);
    }
}

/// Moves each key to its place by one digit, given the scanned counts. Equal digits keep their order.
#[kernel(workgroup = GROUP)]
pub fn scatter(
    t: Thread,
    shift: u32,
    keys: &[u32],
    starts: &[u32],
    sorted: &mut [u32],
    digits: &mut Shared<[u8; GROUP]>,
) {
    let key = keys.get(t.global_index());
    if let Some(&key) = key {
        digits[t.local_index()] = digit(key, shift) as u8;
    }
    t.barrier();
    let Some(&key) = key else { return };
    let mut place = starts[digit(key, shift) * t.group_count().x as usize + t.group_index()] as usize;
    for &earlier in &digits[..t.local_index()] {
        place += usize::from(usize::from(earlier) == digit(key, shift));
    }
    sorted[place] = key;
}
