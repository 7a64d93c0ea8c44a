// Each entry point takes one of the native back ends' special paths. `suite/paths.rs` says what they compute.
struct Shape { width: u32, height: u32 }

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>>;

@compute @workgroup_size(16, 16)
fn stencil(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= shape.width || id.y >= shape.height { return; }
    var sum = 0u;
    for (var dy = -1; dy <= 1; dy++) {
        for (var dx = -1; dx <= 1; dx++) {
            let at = clamp(vec2<i32>(id.xy) + vec2(dx, dy), vec2(0), vec2<i32>(vec2(shape.width, shape.height)) - 1);
            sum = sum * 3u + src[u32(at.y) * shape.width + u32(at.x)];
        }
    }
    dst[id.y * shape.width + id.x] = sum;
}

@compute @workgroup_size(256)
fn mirror(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= shape.width * shape.height { return; }
    let row = id.x / shape.width;
    let column = id.x % shape.width;
    dst[(shape.height - 1u - row) * shape.width + column] = src[id.x] + src[row] + src[column + 3u];
}

// Workgroups that are narrower than a vector, and need their own ids.
@compute @workgroup_size(3)
fn narrow(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    dst[group.x * 3u + local] = src[group.x] * 4u + local + shape.width;
}

@compute @workgroup_size(64)
fn along_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= shape.height { return; }
    var sum = 0u;
    for (var column = 0u; column < shape.width; column++) {
        sum = sum * 5u + src[id.x * shape.width + column];
        dst[id.x * shape.width + column] = sum;
    }
}

var<workgroup> partial: array<u32, 256>;

@compute @workgroup_size(256)
fn row_sums(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    var sum = 0u;
    for (var column = local; column < shape.width; column += 256u) {
        sum += src[group.x * shape.width + column] * (column + 1u);
    }
    partial[local] = sum;
    for (var reach = 128u; reach > 0u; reach >>= 1u) {
        workgroupBarrier();
        if local < reach { partial[local] += partial[local + reach]; }
    }
    if local == 0u { dst[group.x] = partial[0]; }
}

var<workgroup> tile: array<array<u32, 17>, 16>;

@compute @workgroup_size(16, 16)
fn gram(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) local: vec3<u32>) {
    let inside = id.x < shape.width && id.y < shape.height;
    if inside { tile[local.y][local.x] = src[id.y * shape.width + id.x]; }
    workgroupBarrier();
    var sum = 0u;
    for (var k = 0u; k < 16u; k++) { sum += tile[local.x][k] * tile[local.y][k]; }
    if inside { dst[id.y * shape.width + id.x] = sum; }
}

@compute @workgroup_size(128)
fn indirect(@builtin(global_invocation_id) id: vec3<u32>) {
    let count = shape.width * shape.height;
    if id.x >= count { return; }
    let first = src[id.x] % count;
    var sum = 0u;
    for (var at = first; at < first + src[id.x] % 23u; at++) { sum += src[at] ^ src[src[at] >> 20u]; }
    dst[id.x] = sum;
}

@compute @workgroup_size(256)
fn tally(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < shape.width * shape.height { atomicAdd(&counts[src[id.x] >> 26u], id.x); }
}

// Every index comes from data that other invocations are overwriting.
@compute @workgroup_size(64)
fn racy(@builtin(global_invocation_id) id: vec3<u32>) {
    for (var turn = 0u; turn < 8u; turn++) {
        let at = dst[(id.x + turn) % shape.width];
        dst[at] = dst[at + 1u] + src[at];
        dst[(id.x * 7u + turn) % shape.width] = src[id.x + turn] >> (id.x + turn * 5u);
        dst[at * 4u] = 1u;
        dst[at * 4u + 1u] = ~0u;
    }
}
