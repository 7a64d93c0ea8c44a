//! 256-bin histogram: each workgroup counts 4096 values, then adds its bins to the total.

use kernel_rt::prelude::*;

pub struct Params {
    pub n: usize,
}

const BINS: usize = 256;
const ITEMS: usize = 16;

#[kernel(workgroup = BINS)]
pub fn main(t: Thread, params: Params, values: &[u32], bins: &[AtomicU32], group_bins: &Shared<[AtomicU32; BINS]>) {
    let (group, lid) = (t.group_id().x as usize, t.local_index());
    for item in 0..ITEMS {
        let i = (group * ITEMS + item) * BINS + lid;
        if i < params.n {
            group_bins[values[i] as usize % BINS].fetch_add(1, Relaxed);
        }
    }
    t.workgroup_barrier();
    let count = group_bins[lid].load(Relaxed);
    if count != 0 {
        bins[lid].fetch_add(count, Relaxed);
    }
}
