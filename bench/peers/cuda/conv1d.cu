// A convolution over channels, padded with zeros, one output per thread of a flat grid.
struct Params { unsigned channels, length, taps; };

extern "C" __global__ void conv1d(Params p, const float* __restrict__ src, const float* __restrict__ weights,
                                  float* __restrict__ dst) {
    unsigned id = blockIdx.x * 256 + threadIdx.x;
    if (id >= p.channels * p.length) return;
    unsigned to = id / p.length, at = id % p.length;
    float sum = 0.0f;
    for (unsigned channel = 0; channel < p.channels; channel++) {
        for (unsigned tap = 0; tap < p.taps; tap++) {
            unsigned i = at + tap - p.taps / 2;
            if (i < p.length) sum += src[channel * p.length + i] * weights[(to * p.channels + channel) * p.taps + tap];
        }
    }
    dst[id] = sum;
}
