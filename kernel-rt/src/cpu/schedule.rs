//! Spreads a grid's workgroups over threads.
//!
//! Each thread has a share of the grid, the same at every launch, so that its data stays in that core's cache. It takes
//! its share in chunks, and then helps with the shares of the others.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::abi::UNKNOWN_COST;
use super::pool::Pool;

/// A grid with fewer cycles than this is done before a second thread could help.
const SERIAL_CYCLES: u64 = 30_000;

/// The cycles of a chunk that make claiming it cheap.
const CHUNK_CYCLES: u64 = 4_000;

/// The chunks in a large share. The last of them bounds how long the other threads stand idle.
const CHUNKS_PER_SHARE: u64 = 64;

/// On its own cache lines, as each is one thread's hot counter.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

/// The threads that are worth using.
#[inline]
pub(super) fn threads_for(pool: &Pool, groups: u64, cost: u32) -> u64 {
    let is_small = cost != UNKNOWN_COST && groups.saturating_mul(cost.into()) < SERIAL_CYCLES;
    if is_small { 1 } else { (pool.threads() as u64).min(groups) }
}

/// Calls `run(first, end)` on ranges that cover `0..groups`, until one returns other than 0. Returns that, or 0.
pub(super) fn spread(pool: &Pool, groups: u64, cost: u32, run: impl Fn(u64, u64) -> u32 + Sync) -> u32 {
    let threads = threads_for(pool, groups, cost);
    if threads <= 1 {
        return run(0, groups);
    }
    let share_len = groups.div_ceil(threads);
    let chunk = (share_len / CHUNKS_PER_SHARE).max(CHUNK_CYCLES.div_ceil(cost.max(1).into()));
    let shares: Vec<_> = (0..threads)
        .map(|index| Share { next: AtomicU64::new(index * share_len), end: groups.min((index + 1) * share_len) })
        .collect();
    let fault = AtomicU32::new(0);
    pool.run(&|thread| {
        let (before, from_own) = shares.split_at(thread % shares.len());
        for share in from_own.iter().chain(before) {
            while share.next.load(Ordering::Relaxed) < share.end && fault.load(Ordering::Relaxed) == 0 {
                let first = share.next.fetch_add(chunk, Ordering::Relaxed);
                let status = if first < share.end { run(first, share.end.min(first + chunk)) } else { 0 };
                if status != 0 {
                    fault.store(status, Ordering::Relaxed);
                }
            }
        }
    });
    fault.into_inner()
}
