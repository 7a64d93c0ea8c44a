// Finds the place of each key in a sorted table, by bisection.
struct Params { n: u32, len: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> sorted: array<u32>;
@group(0) @binding(2) var<storage, read> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> places: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    if gid.x >= params.n {
        return;
    }
    let key = keys[gid.x];
    var low = 0u;
    var high = params.len;
    while low < high {
        let middle = (low + high) / 2u;
        if sorted[middle] < key {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    places[gid.x] = low;
}
