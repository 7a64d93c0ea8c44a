// y = a * x, with 32 invocations on each row.
enable subgroups;

struct Params { rows: u32, cols: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3<u32>, @builtin(subgroup_invocation_id) lane: u32) {
    let row = gid.x / 32u;
    if row >= params.rows {
        return;
    }
    var sum = 0.0;
    for (var col = lane; col < params.cols; col += 32u) {
        sum += a[row * params.cols + col] * x[col];
    }
    let total = subgroupAdd(sum);
    if lane == 0u {
        y[row] = total;
    }
}
