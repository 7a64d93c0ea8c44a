// Compiles only as an import: its importer declares `GRAVITY`.
#import particle

struct Weight {
    newtons: f32,
}

fn weigh(particle: Particle) -> Weight {
    return Weight(particle.mass * GRAVITY);
}
