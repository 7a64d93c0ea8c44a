use kernel_rt::prelude::*;

#[derive(Clone, Copy)]
pub struct Mixed {
    pub byte: i8,
    pub half: f16,
    pub bytes: [u8; 3],
    pub flag: bool,
    pub point: Vec3,
    pub wide: f64,
    pub long: i64,
    pub turn: Mat2,
}

#[kernel(workgroup = 1)]
fn negate(actor: Actor<Mixed, Mixed>) {
    let Mixed { byte, half, bytes: [a, b, c], flag, point, wide, long, turn } = actor.message();
    let bytes = [c, b, a];
    let _ = actor.emit(Mixed {
        byte: -byte,
        half: -half,
        bytes,
        flag: !flag,
        point: -point,
        wide: -wide,
        long: -long,
        turn,
    });
}

/// Takes the largest message, and gives the smallest. The count runs on from one to the next.
#[kernel(workgroup = 64)]
fn count_above(t: Thread, limit: f32, actor: Actor<[f32; 256], u8>, count: &Shared<AtomicU32>) {
    let values = actor.message();
    for at in (t.local_index()..256).step_by(64) {
        count.fetch_add(u32::from(values[at] > limit), Relaxed);
    }
    t.barrier();

    let _ = actor.emit(count.load(Relaxed) as u8);
}

pub enum Side {
    Left = 4,
    Right,
}

#[kernel(workgroup = 7)]
fn ping(actor: Actor<(), Side>) {
    let _ = actor.emit(Side::Right);
}
