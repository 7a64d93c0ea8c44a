@group(0) @binding(0) var<storage> pairs: array<vec2<f32>>;
@group(0) @binding(1) var<storage, read_write> results: array<array<f32, 8>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let x = pairs[id.x].x;
    results[id.x] = array(x / pairs[id.x].y, sqrt(x), inverseSqrt(x), exp(x), log(x), tanh(x), sin(x), cos(x));
}
