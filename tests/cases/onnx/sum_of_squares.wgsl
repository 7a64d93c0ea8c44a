// A reduction of more than the input.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var sum = 0.0;
    for (var k = 0u; k < arrayLength(&a); k++) {
        sum += a[k] * a[k];
    }
    out[0] = sum;
}
