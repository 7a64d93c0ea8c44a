// Sorts each run of 512 numbers in shared memory.
struct Params { unsigned runs; };

constexpr unsigned GROUP = 256;

extern "C" __global__ void bitonic(Params p, const unsigned* __restrict__ src, unsigned* __restrict__ dst) {
    __shared__ unsigned run[2 * GROUP];
    if (blockIdx.x >= p.runs) return;
    unsigned lid = threadIdx.x, own = blockIdx.x * 2 * GROUP + lid;
    run[lid] = src[own];
    run[lid + GROUP] = src[own + GROUP];
    for (unsigned size = 2; size <= 2 * GROUP; size *= 2) {
        for (unsigned stride = size / 2; stride > 0; stride /= 2) {
            __syncthreads();
            unsigned low = 2 * lid - (lid & (stride - 1));
            unsigned a = run[low], b = run[low + stride];
            if ((a > b) == ((low & size) == 0)) {
                run[low] = b;
                run[low + stride] = a;
            }
        }
    }
    __syncthreads();
    dst[own] = run[lid];
    dst[own + GROUP] = run[lid + GROUP];
}
