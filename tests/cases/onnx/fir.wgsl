// A sum of products that is no matrix product.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> taps: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(16)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= arrayLength(&out) {
        return;
    }
    var sum = 0.0;
    for (var k = 0u; k < arrayLength(&taps); k++) {
        sum += taps[k] * a[id.x + k];
    }
    out[id.x] = sum;
}
