//! One partial sum per 1024 values: four per invocation, then a tree.

use kernel_rt::prelude::*;

pub struct Params {
    pub n: usize,
}

const GROUP: usize = 256;
const ITEMS: usize = 4;

#[kernel(workgroup = GROUP)]
pub fn main(t: Thread, params: Params, values: &[f32], partials: &mut [f32], scratch: &mut Shared<[f32; GROUP]>) {
    let (group, lid) = (t.group_id().x as usize, t.local_index());
    let mut sum = 0.0;
    for item in 0..ITEMS {
        let i = (group * ITEMS + item) * GROUP + lid;
        if i < params.n {
            sum += values[i];
        }
    }
    scratch[lid] = sum;
    t.workgroup_barrier();
    let mut stride = GROUP / 2;
    while stride > 0 {
        if lid < stride {
            scratch[lid] += scratch[lid + stride];
        }
        t.workgroup_barrier();
        stride /= 2;
    }
    if lid == 0 {
        partials[group] = scratch[0];
    }
}
