//! Escape-time counts. Neighbouring invocations leave the loop at different times.

use kernel_rt::prelude::*;

pub struct Params {
    pub width: u32,
    pub height: u32,
    pub max_iter: u32,
    pub x0: f32,
    pub y0: f32,
    pub pitch: f32,
}

#[kernel(workgroup = [16, 16])]
pub fn main(t: Thread, params: Params, counts: &mut [u32]) {
    let UVec3 { x, y, .. } = t.global_id();
    if x >= params.width || y >= params.height {
        return;
    }
    let cr = params.x0 + x as f32 * params.pitch;
    let ci = params.y0 + y as f32 * params.pitch;
    let (mut zr, mut zi) = (0.0, 0.0);
    let mut iter = 0;
    while iter < params.max_iter && zr * zr + zi * zi <= 4.0 {
        (zr, zi) = (zr * zr - zi * zi + cr, 2.0 * zr * zi + ci);
        iter += 1;
    }
    counts[(y * params.width + x) as usize] = iter;
}
