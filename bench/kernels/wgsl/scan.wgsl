// An inclusive prefix sum within each block of 256 values.
struct Params { n: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;

var<workgroup> tile: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3<u32>, @builtin(local_invocation_index) lid: u32) {
    var sum = 0u;
    if gid.x < params.n {
        sum = src[gid.x];
    }
    for (var reach = 1u; reach < 256u; reach *= 2u) {
        tile[lid] = sum;
        workgroupBarrier();
        if lid >= reach {
            sum += tile[lid - reach];
        }
        workgroupBarrier();
    }
    if gid.x < params.n {
        dst[gid.x] = sum;
    }
}
