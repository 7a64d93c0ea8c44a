//! 5x5 binomial blur of a one-channel image, edges clamped.

use kernel_rt::prelude::*;

pub struct Params {
    pub width: i32,
    pub height: i32,
}

const WEIGHTS: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];

#[kernel(workgroup = [16, 16])]
pub fn main(t: Thread, params: Params, src: &[f32], dst: &mut [f32]) {
    let Params { width, height } = params;
    let IVec3 { x, y, .. } = t.global_id().as_ivec3();
    if x >= width || y >= height {
        return;
    }
    let mut sum = 0.0;
    for (dy, down) in WEIGHTS.iter().enumerate() {
        let sy = (y + dy as i32 - 2).clamp(0, height - 1);
        for (dx, across) in WEIGHTS.iter().enumerate() {
            let sx = (x + dx as i32 - 2).clamp(0, width - 1);
            sum += down * across * src[(sy * width + sx) as usize];
        }
    }
    dst[(y * width + x) as usize] = sum;
}
