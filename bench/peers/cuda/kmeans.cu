// Labels each point with its nearest centre, and counts the points of each.
struct Params { unsigned n, k; };

extern "C" __global__ void kmeans(Params p, const float2* __restrict__ points, const float2* __restrict__ centres,
                                  unsigned* __restrict__ labels, unsigned* __restrict__ counts) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i >= p.n) return;
    float2 point = points[i];
    float least = 3.0e38f;
    unsigned label = 0;
    for (unsigned centre = 0; centre < p.k; centre++) {
        float dx = point.x - centres[centre].x, dy = point.y - centres[centre].y;
        if (dx * dx + dy * dy < least) {
            least = dx * dx + dy * dy;
            label = centre;
        }
    }
    labels[i] = label;
    atomicAdd(&counts[label], 1u);
}
