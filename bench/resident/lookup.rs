//! One small request: the product of a row of a matrix and a line.

use kernel_rt::prelude::*;

pub const COLUMNS: usize = 256;

pub struct Query {
    pub row: usize,
    pub start: f32,
    pub slope: f32,
}

fn product(t: Thread, query: Query, matrix: &[f32]) -> f32 {
    let mut sum = 0.0;
    for part in 0..COLUMNS / 32 {
        let column = 32 * part + t.local_index();
        sum += matrix[query.row * COLUMNS + column] * (query.start + query.slope * column as f32);
    }
    t.subgroup_sum(sum)
}

#[kernel(workgroup = 32)]
fn once(t: Thread, query: Query, matrix: &[f32], answer: &mut f32) {
    let product = product(t, query, matrix);
    if t.local_index() == 0 {
        *answer = product;
    }
}

#[kernel(workgroup = 32)]
fn serve(t: Thread, actor: Actor<Query, f32>, matrix: &[f32]) {
    let _ = actor.emit(product(t, actor.message(), matrix));
}
