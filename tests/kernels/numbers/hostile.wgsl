// Every index comes from the data, and other workgroups overwrite that data meanwhile.
struct Item { key: u32, pair: vec2<u32>, more: array<u32, 3> }

@group(0) @binding(0) var<uniform> start: u32;
@group(0) @binding(1) var<storage> fixed: array<u32>;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;
@group(0) @binding(3) var<storage, read_write> items: array<Item>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;
var<workgroup> tile: array<u32, 40>;

@compute @workgroup_size(40)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let near = start + id.x;
    var own = array(1u, 2u, 3u);
    for (var round = 0u; round < 3u; round++) {
        let far = words[(near + round) % 997u];
        words[near] = fixed[near] + fixed[near * 4u + 1u] + fixed[far] + items[far].pair[near] + tile[far] + own[far];
        words[far] = far * 0x9e3779b9u >> near;
        items[near].more[far] = near;
        items[far] = Item(far, vec2(near), own);
        tile[far] = near;
        own[far] = near;
        atomicAdd(&counts[far], 1u);
        atomicMax(&counts[near], far);
    }
}
