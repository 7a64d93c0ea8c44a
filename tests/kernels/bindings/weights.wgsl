#import weigh

const GRAVITY = 10.0;

@group(0) @binding(0) var<storage, read> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> weights: array<Weight>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    weights[id.x] = weigh(particles[id.x]);
}
