// Steps damped pendulums. A state is (angle, speed).
struct Params { n: u32, steps: u32, dt: f32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> start: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read_write> end: array<vec2<f32>>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    if gid.x >= params.n {
        return;
    }
    var state = start[gid.x];
    for (var step = 0u; step < params.steps; step++) {
        state.y -= params.dt * (sin(state.x) + 0.1 * state.y);
        state.x += params.dt * state.y;
    }
    end[gid.x] = state;
}
