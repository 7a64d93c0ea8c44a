@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var picker: sampler;
@group(0) @binding(2) var<storage, read_write> spots: array<vec4<f32>>;
@group(0) @binding(3) var turned: texture_storage_2d<rgba8unorm, write>;

fn look(image: texture_2d<f32>, how: sampler, at: vec2<f32>) -> vec4<f32> {
    return textureSampleLevel(image, how, at, 0.0);
}

/// Replaces each spot with the colour there.
@compute @workgroup_size(1)
fn pick(@builtin(global_invocation_id) id: vec3<u32>) {
    spots[id.x] = look(picture, picker, spots[id.x].xy);
}

/// Transposes the picture, and inverts its colours.
@compute @workgroup_size(4, 4)
fn turn(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < textureDimensions(picture)) {
        textureStore(turned, id.yx, 1.0 - textureLoad(picture, id.xy, 0));
    }
}
