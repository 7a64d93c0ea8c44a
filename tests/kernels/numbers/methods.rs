//! The methods of `f32` that are built from other functions, and have special cases.

use kernel_rt::prelude::*;

pub fn methods(x: f32, y: f32) -> [f32; 10] {
    [x.powf(y), x.atan2(y), x.hypot(y), x.cbrt(), x.exp_m1(), x.ln_1p(), x.log10(), x.asinh(), x.acos(), x.powi(-3)]
}

#[kernel]
pub fn main(t: Thread, pairs: &[Vec2], results: &mut [[f32; 10]]) {
    let Vec2 { x, y } = pairs[t.global_index()];
    results[t.global_index()] = methods(x, y);
}
