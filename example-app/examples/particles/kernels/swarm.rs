//! Particles that orbit the middle of the picture, and the stages that draw each as a soft dot.

use kernel_rt::prelude::*;

/// One particle, in clip space.
#[derive(Clone, Copy)]
pub struct Particle {
    /// Where it is.
    pub position: Vec2,
    /// How far it goes in one unit of time.
    pub velocity: Vec2,
}

/// What a dot's corners tell its pixels.
#[derive(Clone, Copy)]
struct Dot {
    /// From -1 to 1 across the dot.
    offset: Vec2,
    colour: Flat<Vec3>,
}

/// Moves each particle on by `time`, under a pull to the middle.
#[kernel(workgroup = 128)]
pub fn advance(t: Thread, time: f32, particles: &mut [Particle]) {
    if let Some(particle) = particles.get_mut(t.global_index()) {
        let softened = particle.position.length_squared() + 0.01;
        particle.velocity -= particle.position * (0.1 * time / (softened * softened.sqrt()));
        particle.position += particle.velocity * time;
    }
}

/// Places the four corners of a particle's dot. Fast particles are blue, and slow ones orange.
#[vertex]
pub fn corner(v: Vertex, In(particle): In<Particle>, radius: f32) -> (Vec4, Dot) {
    let offset = uvec2(v.vertex_index() & 1, v.vertex_index() >> 1).as_vec2() * 2.0 - 1.0;
    let speed = (particle.velocity.length() * 2.5 - 0.8).clamp(0.0, 1.0);
    let colour = vec3(0.5, 0.16, 0.04).lerp(vec3(0.1, 0.3, 0.7), speed);
    ((particle.position + offset * radius).extend(0.0).extend(1.0), Dot { offset, colour: Flat(colour) })
}

/// Fades a dot towards its rim.
#[fragment]
pub fn glow(f: Fragment, In(dot): In<Dot>) -> Vec4 {
    let strength = 1.0 - dot.offset.length_squared();
    if strength < 0.0 {
        f.discard();
    }
    (dot.colour.0 * strength).extend(0.0)
}
