use kernel_rt::prelude::*;

/// The next value of a cell on a ring.
fn blend(cells: &[f32], at: usize) -> f32 {
    let len = cells.len();
    0.25 * cells[(at + len - 1) % len] + 0.5 * cells[at] + 0.24 * cells[(at + 1) % len]
}

#[kernel(workgroup = 64)]
fn step(t: Thread, from: &[f32], to: &mut [f32]) {
    to[t.global_index()] = blend(from, t.global_index());
}

/// Takes two steps in each round, there and back.
fn take_steps(t: Thread, rounds: u32, cells: &mut [f32], spare: &mut [f32]) {
    let at = t.global_index();
    for _ in 0..rounds {
        spare[at] = blend(cells, at);
        t.grid_sync();
        cells[at] = blend(spare, at);
        t.grid_sync();
    }
}

#[kernel(workgroup = 64)]
fn steps(t: Thread, rounds: u32, cells: &mut [f32], spare: &mut [f32]) {
    take_steps(t, rounds, cells, spare);
}

/// Like `steps`, for as many rounds as each message says. Each workgroup then replies with its first cell.
#[kernel(workgroup = 64)]
fn steps_on_request(t: Thread, all: Broadcast<u32, f32>, cells: &mut [f32], spare: &mut [f32]) {
    take_steps(t, all.message(), cells, spare);
    while all.emit(cells[t.global_index()]) == Delivery::Full {}
}
