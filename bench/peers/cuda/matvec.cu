// y = a * x, with a warp on each row.
struct Params { unsigned rows, cols; };

extern "C" __global__ void matvec(Params p, const float* __restrict__ a, const float* __restrict__ x, float* __restrict__ y) {
    unsigned row = (blockIdx.x * 256 + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= p.rows) return;
    float sum = 0.0f;
    for (unsigned col = lane; col < p.cols; col += 32) sum += a[row * p.cols + col] * x[col];
    for (unsigned distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(0xffffffff, sum, distance);
    if (lane == 0) y[row] = sum;
}
