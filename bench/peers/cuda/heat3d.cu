// One step of heat flow in a cube. Each thread walks along z.
struct Params { unsigned side; };

extern "C" __global__ void heat3d(Params p, const float* __restrict__ src, float* __restrict__ dst) {
    unsigned x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, last = p.side - 1;
    auto at = [&](unsigned x, unsigned y, unsigned z) { return (z * p.side + y) * p.side + x; };
    if (x > last || y > last) return;
    for (unsigned z = 0; z < p.side; z++) {
        float around = src[at(max(x, 1u) - 1, y, z)] + src[at(min(x + 1, last), y, z)]
            + src[at(x, max(y, 1u) - 1, z)] + src[at(x, min(y + 1, last), z)]
            + src[at(x, y, max(z, 1u) - 1)] + src[at(x, y, min(z + 1, last))];
        dst[at(x, y, z)] = 0.4f * src[at(x, y, z)] + 0.1f * around;
    }
}
