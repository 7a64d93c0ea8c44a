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
