/// 48 bytes, of which 8 are padding.
struct Particle {
    position: vec3<f32>,
    velocity: vec3<f32>,
    mass: f32,
    colour: vec3<f32>,
}

/// 144 bytes, of which 28 are padding.
struct Camera {
    exposure: f32,
    eye: vec3<f32>,
    normals: mat3x3<f32>,
    view: mat4x4<f32>,
}

/// 32 bytes with no padding.
struct Vertex {
    position: vec4<f32>,
    uv: vec2<f32>,
    weight: f32,
    id: u32,
}
