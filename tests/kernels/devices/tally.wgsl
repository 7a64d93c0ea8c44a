// Only updates its buffers, so a device may gather the updates of many workgroups before it applies them.

@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> lowest: array<atomic<i32>, 3>;

var<workgroup> arrived: atomic<u32>;

@compute @workgroup_size(32, 2)
fn gather(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    atomicStore(&arrived, 0u);
    workgroupBarrier();
    atomicAdd(&arrived, 1u);
    workgroupBarrier();
    atomicAdd(&counts[(group.x + 3u * group.y + 7u * group.z + lane) % arrayLength(&counts)], atomicLoad(&arrived));
    atomicMin(&lowest[lane % 3u], 5 - i32(group[lane % 3u]));
}
