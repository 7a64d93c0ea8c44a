use kernel_rt::prelude::*;

#[kernel(workgroup = 256)]
fn meet(t: Thread, syncs: u32) {
    for _ in 0..syncs {
        t.grid_sync();
    }
}

/// Passes a count to the next actor, until it runs out.
#[kernel(workgroup = 32)]
fn pass_on(actor: Actor<u32, u32>) {
    let _ = match actor.message() {
        0 => actor.emit(0),
        hops => actor.send((actor.id() + 1) % actor.count(), hops - 1),
    };
}

fn smooth(t: Thread, from: &[f32], to: &mut [f32]) {
    let at = t.global_index();
    to[at] = 0.5 * from[at] + 0.25 * (from[at.saturating_sub(1)] + from[(at + 1).min(from.len() - 1)]);
}

#[kernel(workgroup = 256)]
fn step(t: Thread, from: &[f32], to: &mut [f32]) {
    smooth(t, from, to);
}

#[kernel(workgroup = 256)]
fn steps(t: Thread, pairs: u32, cells: &mut [f32], spare: &mut [f32]) {
    for _ in 0..pairs {
        smooth(t, cells, spare);
        t.grid_sync();
        smooth(t, spare, cells);
        t.grid_sync();
    }
}
