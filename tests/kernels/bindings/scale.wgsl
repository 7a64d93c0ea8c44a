#import particle

override FACTOR: u32;
override WIDTH: u32 = 2u;

struct Params {
    gain: f32,
#ifdef BIAS
    bias: f32,
#endif
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;

@compute @workgroup_size(WIDTH)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    particles[id.x].mass *= params.gain * f32(FACTOR);
#ifdef BIAS
    particles[id.x].mass += params.bias;
#endif
}
