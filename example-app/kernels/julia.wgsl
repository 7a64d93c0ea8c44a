#import canvas

/// Which Julia set to draw.
struct View {
    /// The constant that each step adds.
    seed: vec2<f32>,
    /// The height of the picture in the complex plane.
    span: f32,
}

/// The steps after which a point counts as inside the set.
const MAX_STEPS = 256u;

@group(0) @binding(0) var<uniform> canvas: Canvas;
@group(0) @binding(1) var<uniform> view: View;
@group(0) @binding(2) var<storage, read_write> light: array<vec4<f32>>;

/// Draws a Julia set in linear light, brighter where a point takes longer to escape.
@compute @workgroup_size(32, 4)
fn render(@builtin(global_invocation_id) id: vec3<u32>) {
    if !contains(canvas, id.xy) {
        return;
    }
    let size = vec2(f32(canvas.width), f32(canvas.height));
    var z = (vec2<f32>(id.xy) + 0.5 - size / 2.0) * view.span / size.y;
    var steps = 0u;
    while steps < MAX_STEPS && dot(z, z) < 256.0 {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + view.seed;
        steps++;
    }
    // The fraction of a step hides the bands between whole counts.
    let depth = max(f32(steps) + 4.0 - log2(log2(max(dot(z, z), 256.0))), 0.0) / f32(MAX_STEPS);
    let hue = 0.55 + 0.45 * cos(6.2832 * (1.3 * depth + vec3(0.55, 0.75, 0.9)));
    light[index_of(canvas, id.xy)] = vec4(hue * 5.0 * depth * sqrt(depth), 1.0);
}
