//! y = A * x for a CSR matrix, one row per invocation.

use kernel_rt::prelude::*;

pub struct Params {
    pub rows: usize,
}

#[kernel(workgroup = 256)]
pub fn main(
    t: Thread,
    params: Params,
    row_start: &[usize],
    columns: &[usize],
    values: &[f32],
    x: &[f32],
    y: &mut [f32],
) {
    let row = t.global_id().x as usize;
    if row >= params.rows {
        return;
    }
    let mut sum = 0.0;
    for j in row_start[row]..row_start[row + 1] {
        sum += values[j] * x[columns[j]];
    }
    y[row] = sum;
}
