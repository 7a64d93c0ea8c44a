// Gives each row a mean of 0 and a variance of 1, and then scales its columns. One row per block.
struct Params { unsigned rows, cols; };

constexpr unsigned GROUP = 128;

extern "C" __global__ void layer_norm(Params p, const float* __restrict__ src, const float* __restrict__ gain,
                                      float* __restrict__ dst) {
    __shared__ float2 partial[GROUP / 32];
    unsigned lid = threadIdx.x, base = blockIdx.x * p.cols;
    float sum = 0.0f, squares = 0.0f;
    for (unsigned col = lid; col < p.cols; col += GROUP) {
        float x = src[base + col];
        sum += x;
        squares += x * x;
    }
    for (int distance = 16; distance > 0; distance /= 2) {
        sum += __shfl_xor_sync(~0u, sum, distance);
        squares += __shfl_xor_sync(~0u, squares, distance);
    }
    if (lid % 32 == 0) partial[lid / 32] = make_float2(sum, squares);
    __syncthreads();
    sum = squares = 0.0f;
    for (unsigned part = 0; part < GROUP / 32; part++) {
        sum += partial[part].x;
        squares += partial[part].y;
    }
    float mean = sum / p.cols, scale = rsqrtf(squares / p.cols - mean * mean + 1e-5f);
    for (unsigned col = lid; col < p.cols; col += GROUP) dst[base + col] = (src[base + col] - mean) * scale * gain[col];
}
