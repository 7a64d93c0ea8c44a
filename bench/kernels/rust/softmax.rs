//! Row-wise softmax, one row per workgroup: maximum, sum of exponentials, scale.

use kernel_rt::prelude::*;

pub struct Params {
    pub rows: usize,
    pub cols: usize,
}

const GROUP: usize = 256;

/// The greatest of the workgroup's values, or else their sum.
fn reduce<const GREATEST: bool>(t: Thread, scratch: &mut [f32; GROUP], value: f32) -> f32 {
    let lid = t.local_index();
    scratch[lid] = value;
    t.workgroup_barrier();
    let mut stride = GROUP / 2;
    while stride > 0 {
        if lid < stride {
            let (a, b) = (scratch[lid], scratch[lid + stride]);
            scratch[lid] = if GREATEST { a.max(b) } else { a + b };
        }
        t.workgroup_barrier();
        stride /= 2;
    }
    scratch[0]
}

#[kernel(workgroup = GROUP)]
pub fn main(t: Thread, params: Params, src: &[f32], dst: &mut [f32], scratch: &mut Shared<[f32; GROUP]>) {
    let (lid, cols) = (t.local_index(), params.cols);
    let base = t.group_id().x as usize * cols;

    let mut peak = f32::MIN;
    for col in (lid..cols).step_by(GROUP) {
        peak = peak.max(src[base + col]);
    }
    let peak = reduce::<true>(t, scratch, peak);
    t.workgroup_barrier();

    let mut sum = 0.0;
    for col in (lid..cols).step_by(GROUP) {
        sum += (src[base + col] - peak).exp();
    }
    let scale = 1.0 / reduce::<false>(t, scratch, sum);
    for col in (lid..cols).step_by(GROUP) {
        dst[base + col] = (src[base + col] - peak).exp() * scale;
    }
}
