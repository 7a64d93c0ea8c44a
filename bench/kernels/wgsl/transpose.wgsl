// A matrix transpose through a padded tile, four rows per invocation.
struct Params { rows: u32, cols: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<f32>;
@group(0) @binding(2) var<storage, read_write> dst: array<f32>;

var<workgroup> tile: array<array<f32, 33>, 32>;

@compute @workgroup_size(32, 8)
fn main(@builtin(workgroup_id) wid: vec3<u32>, @builtin(local_invocation_id) lid: vec3<u32>) {
    for (var y = 0u; y < 32u; y += 8u) {
        let row = wid.y * 32u + lid.y + y;
        let col = wid.x * 32u + lid.x;
        if row < params.rows && col < params.cols {
            tile[lid.y + y][lid.x] = src[row * params.cols + col];
        }
    }
    workgroupBarrier();
    for (var y = 0u; y < 32u; y += 8u) {
        let col = wid.x * 32u + lid.y + y;
        let row = wid.y * 32u + lid.x;
        if row < params.rows && col < params.cols {
            dst[col * params.rows + row] = tile[lid.x][lid.y + y];
        }
    }
}
