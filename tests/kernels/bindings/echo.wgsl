// Copies the last number of each field to a slot of its own, so that a device, and not the codec, judges the layout.
struct Inner {
    @size(20) a: f32,
    b: vec2<f32>,
}

struct Mixed {
    first: f32,
    direction: vec3<f32>,
    after: f32,
    wide: mat4x2<f32>,
    tall: mat2x3<f32>,
    @align(64) rows: array<vec3<f32>, 2>,
    inner: Inner,
    bases: array<mat3x3<f32>, 2>,
}

@group(0) @binding(0) var<uniform> mixed: Mixed;
@group(0) @binding(1) var<uniform> basis: mat3x3<f32>;
@group(0) @binding(2) var<storage, read> points: array<vec3<f32>>;
@group(0) @binding(3) var<storage, read> frames: array<array<mat2x3<f32>, 2>>;
@group(0) @binding(4) var<storage, read_write> copy: Mixed;
@group(0) @binding(5) var<storage, read_write> slots: array<f32, 11>;

@compute @workgroup_size(1)
fn main() {
    copy = mixed;
    slots = array(
        mixed.first, mixed.direction.z, mixed.after, mixed.wide[3].y, mixed.tall[1].z, mixed.rows[1].z,
        mixed.inner.b.y, mixed.bases[1][2].z, basis[2].z, points[1].z, frames[1][1][1].z,
    );
}
