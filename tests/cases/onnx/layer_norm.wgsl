// An epsilon that is not the usual one.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let first = id.x * 16u;
    var mean = 0.0;
    var spread = 0.0;
    for (var k = 0u; k < 16u; k++) {
        mean += a[first + k] / 16.0;
    }
    for (var k = 0u; k < 16u; k++) {
        spread += (a[first + k] - mean) * (a[first + k] - mean) / 16.0;
    }
    for (var k = 0u; k < 16u; k++) {
        out[first + k] = (a[first + k] - mean) * inverseSqrt(spread + 1e-3);
    }
}
