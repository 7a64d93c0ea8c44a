enable f16;

struct Pose {
    basis: mat3x3<f32>,
    shift: vec3<f32>,
    scale: f16,
}

const UP = vec3(0.0, 1.0, 0.0);
const SWAP = mat2x2(0.0, 1.0, 1.0, 0.0);
const HALF = 0.5h;

@group(0) @binding(0) var<uniform> pose: Pose;
@group(0) @binding(1) var<storage, read_write> points: array<vec3<f32>>;

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    points[i] = pose.basis * points[i] * f32(pose.scale) + pose.shift;
}
