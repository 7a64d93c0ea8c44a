//! Stores one word. Times the launch itself.

use kernel_rt::prelude::*;

pub struct Params {
    pub value: u32,
}

#[kernel(workgroup = 1)]
pub fn main(params: Params, dst: &mut [u32]) {
    dst[0] = params.value;
}
