@group(0) @binding(0) var<storage, read_write> seen: array<vec4<u32>>;

struct Ids {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
}

/// Each workgroup adds to its own element: 1, its last global id along x and y, and the number of workgroups.
@compute @workgroup_size(2, 3)
fn visit(ids: Ids, @builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    if local == 5u {
        let index = ids.group.x + ids.groups.x * (ids.group.y + ids.groups.y * ids.group.z);
        seen[index] += vec4(1u, id.x, id.y, ids.groups.x * ids.groups.y * ids.groups.z);
    }
}
