#import canvas

/// The pixels on each side that a pixel mixes with.
override RADIUS: i32;

#ifdef VERTICAL
const STEP = vec2(0, 1);
#else
const STEP = vec2(1, 0);
#endif

@group(0) @binding(0) var<uniform> canvas: Canvas;
@group(0) @binding(1) var<storage, read> sharp: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> soft: array<vec4<f32>>;

/// Blurs along one axis, with weights that fall off linearly.
@compute @workgroup_size(32, 4)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if !contains(canvas, id.xy) {
        return;
    }
    let last = vec2(i32(canvas.width), i32(canvas.height)) - 1;
    var sum = vec4(0.0);
    for (var offset = -RADIUS; offset <= RADIUS; offset++) {
        let pixel = clamp(vec2<i32>(id.xy) + offset * STEP, vec2(0), last);
        sum += sharp[index_of(canvas, vec2<u32>(pixel))] * f32(RADIUS + 1 - abs(offset));
    }
    soft[index_of(canvas, id.xy)] = sum / f32((RADIUS + 1) * (RADIUS + 1));
}
