/// How light becomes a picture.
struct Film {
    /// The share of the blurred image that is added as a glow.
    glow: f32,
    /// The factor on all light.
    exposure: f32,
}

@group(0) @binding(0) var<uniform> film: Film;
@group(0) @binding(1) var<storage, read> sharp: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> soft: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> pixels: array<u32>;

/// Adds the glow, and packs each pixel as four bytes of RGBA.
@compute @workgroup_size(256)
fn develop(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&pixels) {
        let light = (sharp[id.x].rgb + film.glow * soft[id.x].rgb) * film.exposure;
        pixels[id.x] = pack4x8unorm(vec4(sqrt(light / (1.0 + light)), 1.0));
    }
}
