//! y = a * x + y, one element per invocation.

use kernel_rt::prelude::*;

pub struct Params {
    pub n: u32,
    pub a: f32,
}

#[kernel(workgroup = 256)]
pub fn main(t: Thread, params: Params, x: &[f32], y: &mut [f32]) {
    let i = t.global_id().x as usize;
    if i < params.n as usize {
        y[i] += params.a * x[i];
    }
}
