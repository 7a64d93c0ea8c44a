// A plain loop for each element.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    const SIZE = 256u;
    var sum = 0.0;
    for (var k = 0u; k < SIZE; k++) {
        sum += a[id.y * SIZE + k] * b[k * SIZE + id.x];
    }
    out[id.y * SIZE + id.x] = sum;
}
