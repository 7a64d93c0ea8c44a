// Gives each row a mean of 0 and a variance of 1, and then scales its columns. One row per workgroup.
enable subgroups;

struct Params { rows: u32, cols: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<f32>;
@group(0) @binding(2) var<storage, read> gain: array<f32>;
@group(0) @binding(3) var<storage, read_write> dst: array<f32>;

const GROUP = 128u;
var<workgroup> partial: array<vec2<f32>, 32>;

@compute @workgroup_size(GROUP)
fn main(
    @builtin(workgroup_id) wid: vec3<u32>,
    @builtin(local_invocation_index) lid: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let base = wid.x * params.cols;
    var sums = vec2(0.0);
    for (var col = lid; col < params.cols; col += GROUP) {
        let x = src[base + col];
        sums += vec2(x, x * x);
    }
    sums = subgroupAdd(sums);
    if lid % lanes == 0u {
        partial[lid / lanes] = sums;
    }
    workgroupBarrier();
    var means = vec2(0.0);
    for (var part = 0u; part < GROUP / lanes; part++) {
        means += partial[part];
    }
    means /= f32(params.cols);
    let scale = inverseSqrt(means.y - means.x * means.x + 1e-5);
    for (var col = lid; col < params.cols; col += GROUP) {
        dst[base + col] = (src[base + col] - means.x) * scale * gain[col];
    }
}
