// A matrix transpose through a padded tile, four rows per thread.
struct Params { unsigned rows, cols; };

extern "C" __global__ void transpose(Params p, const float* __restrict__ src, float* __restrict__ dst) {
    __shared__ float tile[32][33];
    for (unsigned y = 0; y < 32; y += 8) {
        unsigned row = blockIdx.y * 32 + threadIdx.y + y, col = blockIdx.x * 32 + threadIdx.x;
        if (row < p.rows && col < p.cols) tile[threadIdx.y + y][threadIdx.x] = src[row * p.cols + col];
    }
    __syncthreads();
    for (unsigned y = 0; y < 32; y += 8) {
        unsigned col = blockIdx.x * 32 + threadIdx.y + y, row = blockIdx.y * 32 + threadIdx.x;
        if (row < p.rows && col < p.cols) dst[col * p.rows + row] = tile[threadIdx.x][threadIdx.y + y];
    }
}
