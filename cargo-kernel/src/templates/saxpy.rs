use kernel_rt::prelude::*;

pub struct Params {
    pub a: f32,
}

/// Adds `a * x` to `y`.
#[kernel(workgroup = 256)]
pub fn saxpy(t: Thread, params: Params, x: &[f32], y: &mut [f32]) {
    let i = t.global_id().x as usize;
    if i < y.len() {
        y[i] += params.a * x[i];
    }
}
