// Sorts each run of 512 numbers in workgroup memory.
struct Params { runs: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;

const GROUP = 256u;
var<workgroup> run: array<u32, 2u * GROUP>;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) wid: vec3<u32>, @builtin(local_invocation_index) lid: u32) {
    if wid.x >= params.runs {
        return;
    }
    let own = wid.x * 2u * GROUP + lid;
    run[lid] = src[own];
    run[lid + GROUP] = src[own + GROUP];
    for (var size = 2u; size <= 2u * GROUP; size *= 2u) {
        for (var stride = size / 2u; stride > 0u; stride /= 2u) {
            workgroupBarrier();
            let low = 2u * lid - (lid & (stride - 1u));
            let a = run[low];
            let b = run[low + stride];
            if (a > b) == ((low & size) == 0u) {
                run[low] = b;
                run[low + stride] = a;
            }
        }
    }
    workgroupBarrier();
    dst[own] = run[lid];
    dst[own + GROUP] = run[lid + GROUP];
}
