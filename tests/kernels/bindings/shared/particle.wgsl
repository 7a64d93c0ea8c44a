/// A point with a weight.
struct Particle {
    at: vec3<f32>,
    mass: f32,
}
