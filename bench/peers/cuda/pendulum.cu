// Steps damped pendulums. A state is (angle, speed).
struct Params { unsigned n, steps; float dt; };

extern "C" __global__ void pendulum(Params p, const float2* __restrict__ start, float2* __restrict__ end) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i >= p.n) return;
    float2 state = start[i];
    for (unsigned step = 0; step < p.steps; step++) {
        state.y -= p.dt * (sinf(state.x) + 0.1f * state.y);
        state.x += p.dt * state.y;
    }
    end[i] = state;
}
