// From 12 rows of 20 to 20 rows of 12.
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < 20u && id.y < 12u {
        out[id.x * 12u + id.y] = a[id.y * 20u + id.x];
    }
}
