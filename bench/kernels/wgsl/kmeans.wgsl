// Labels each point with its nearest centre, and counts the points of each.
struct Params { n: u32, k: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> points: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read> centres: array<vec2<f32>>;
@group(0) @binding(3) var<storage, read_write> labels: array<u32>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    if gid.x >= params.n {
        return;
    }
    let point = points[gid.x];
    var least = 3.0e38;
    var label = 0u;
    for (var centre = 0u; centre < params.k; centre++) {
        let d = point - centres[centre];
        if dot(d, d) < least {
            least = dot(d, d);
            label = centre;
        }
    }
    labels[gid.x] = label;
    atomicAdd(&counts[label], 1u);
}
