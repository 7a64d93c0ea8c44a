struct Item {
    at: vec3<f32>,
    tags: array<u32, 3>,
}

@group(0) @binding(0) var<storage, read_write> items: array<Item>;
var<workgroup> held: array<Item, 4>;

/// Reverses four items. Their type is both in a buffer and in workgroup memory, which SPIR-V must tell apart.
@compute @workgroup_size(4)
fn reverse(@builtin(local_invocation_index) i: u32) {
    held[i] = items[i];
    workgroupBarrier();
    items[i] = held[3u - i];
}
