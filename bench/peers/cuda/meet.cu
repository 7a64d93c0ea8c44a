// Nothing but grid syncs, by cooperative groups.
#include <cooperative_groups.h>

extern "C" __global__ void meet(unsigned syncs) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (unsigned sync = 0; sync < syncs; sync++) grid.sync();
}
