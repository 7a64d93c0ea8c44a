//! All-pairs gravitational acceleration. A body is (x, y, z, mass).

use kernel_rt::prelude::*;

pub struct Params {
    pub n: u32,
    pub softening: f32,
}

const TILE: usize = 256;

#[kernel(workgroup = TILE)]
pub fn main(t: Thread, params: Params, bodies: &[Vec4], accel: &mut [Vec4], tile: &mut Shared<[Vec4; TILE]>) {
    let (i, lid, n) = (t.global_id().x as usize, t.local_index(), params.n as usize);
    let here = bodies[i.min(n - 1)].xyz();
    let mut sum = Vec3::ZERO;
    for base in (0..n).step_by(TILE) {
        tile[lid] = if base + lid < n { bodies[base + lid] } else { Vec4::ZERO };
        t.workgroup_barrier();
        for other in tile.iter() {
            let d = other.xyz() - here;
            let inv = (d.dot(d) + params.softening).rsqrt();
            sum += d * (other.w * inv * inv * inv);
        }
        t.workgroup_barrier();
    }
    if i < n {
        accel[i] = sum.extend(0.0);
    }
}
