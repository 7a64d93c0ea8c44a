// One step of heat flow in a cube. Each invocation walks along z.
struct Params { side: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<f32>;
@group(0) @binding(2) var<storage, read_write> dst: array<f32>;

fn at(x: u32, y: u32, z: u32) -> u32 {
    return (z * params.side + y) * params.side + x;
}

@compute @workgroup_size(32, 8)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    let x = gid.x;
    let y = gid.y;
    let last = params.side - 1u;
    if x > last || y > last {
        return;
    }
    for (var z = 0u; z < params.side; z++) {
        let around = src[at(max(x, 1u) - 1u, y, z)] + src[at(min(x + 1u, last), y, z)]
            + src[at(x, max(y, 1u) - 1u, z)] + src[at(x, min(y + 1u, last), z)]
            + src[at(x, y, max(z, 1u) - 1u)] + src[at(x, y, min(z + 1u, last))];
        dst[at(x, y, z)] = 0.4 * src[at(x, y, z)] + 0.1 * around;
    }
}
