//! Row-major c[m, n] = a[m, k] * b[k, n], one 16x16 tile of c per workgroup.

use kernel_rt::prelude::*;

pub struct Params {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

const TILE: usize = 16;

type Tile = Shared<[[f32; TILE]; TILE]>;

#[kernel(workgroup = [TILE, TILE])]
pub fn main(t: Thread, params: Params, a: &[f32], b: &[f32], c: &mut [f32], tile_a: &mut Tile, tile_b: &mut Tile) {
    let Params { m, n, k } = params;
    let (row, col) = (t.global_id().y as usize, t.global_id().x as usize);
    let (y, x) = (t.local_id().y as usize, t.local_id().x as usize);
    let mut sum = 0.0;
    for base in (0..k).step_by(TILE) {
        tile_a[y][x] = if row < m && base + x < k { a[row * k + base + x] } else { 0.0 };
        tile_b[y][x] = if col < n && base + y < k { b[(base + y) * n + col] } else { 0.0 };
        t.workgroup_barrier();
        for j in 0..TILE {
            sum += tile_a[y][j] * tile_b[j][x];
        }
        t.workgroup_barrier();
    }
    if row < m && col < n {
        c[row * n + col] = sum;
    }
}
