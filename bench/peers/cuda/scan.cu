// An inclusive prefix sum within each block of 256 values.
struct Params { unsigned n; };

extern "C" __global__ void scan(Params p, const unsigned* __restrict__ src, unsigned* __restrict__ dst) {
    __shared__ unsigned tile[256];
    unsigned lid = threadIdx.x, i = blockIdx.x * 256 + lid;
    unsigned sum = i < p.n ? src[i] : 0;
    for (unsigned reach = 1; reach < 256; reach *= 2) {
        tile[lid] = sum;
        __syncthreads();
        if (lid >= reach) sum += tile[lid - reach];
        __syncthreads();
    }
    if (i < p.n) dst[i] = sum;
}
