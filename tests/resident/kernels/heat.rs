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

/// Carries values of each kind across syncs, which stand in a branch and in nested loops.
#[kernel(workgroup = [5, 3])]
fn pass_around(t: Thread, rounds: u32, cells: &mut [u32], kept: &mut Shared<[u32; 15]>) {
    let (at, group) = (t.global_index(), t.group_index() as u32);
    let (mut own, mut recent, mut of_group) = (at as u64, [0; 4], group);
    kept[t.local_index()] = 3 * group;
    for round in 0..rounds {
        for _ in 0..round % 3 {
            cells[at] = own as u32 ^ of_group;
            t.grid_sync();
            own = own.wrapping_mul(0x1_0000_0003).wrapping_add(u64::from(cells[(at + 16) % cells.len()]));
            t.grid_sync();
        }
        if round % 2 == 0 {
            of_group += kept[14 - t.local_index()];
            t.grid_sync();
        }
        recent[own as usize % 4] += round;
    }
    cells[at] = (own >> 32) as u32 ^ of_group ^ recent[at % 4];
}
