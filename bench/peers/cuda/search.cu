// Finds the place of each key in a sorted table, by bisection.
struct Params { unsigned n, len; };

extern "C" __global__ void search(Params p, const unsigned* __restrict__ sorted, const unsigned* __restrict__ keys,
                                  unsigned* __restrict__ places) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i >= p.n) return;
    unsigned key = keys[i], low = 0, high = p.len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[i] = low;
}
