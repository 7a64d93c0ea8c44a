//! Kernels that panic.

use kernel_rt::prelude::*;

fn pick(values: &[i32], index: usize) -> i32 {
    values[index]
}

/// Invocation 5 raises the fault that `kind` names.
#[kernel(workgroup = 8)]
pub fn raise(t: Thread, kind: u32, values: &[i32], out: &mut [i32]) {
    let i = t.global_index();
    let odd = i32::from(i == 5);
    out[i] = match kind {
        1 => pick(values, i * 100 * odd as usize),
        2 => 7 / (1 - odd),
        3 => (i32::MIN + 1 - odd) % -1,
        4 => values[..2 + 9 * odd as usize].len() as i32,
        5 => values.get(9 * odd as usize).copied().expect("there are few values"),
        6 if odd == 1 => unreachable!(),
        7 => {
            assert!(odd == 0, "five is odd");
            0
        }
        8 => {
            let mut at = 0;
            while values[at] != 2 - 9 * odd {
                at += 1;
            }
            at as i32
        }
        _ => -1,
    };
}

/// One invocation faults in a loop that nothing else ends, while the others wait at its barrier.
#[kernel(workgroup = 64)]
pub fn among_barriers(t: Thread, values: &[i32], out: &mut [i32], shared: &mut Shared<[i32; 64]>) {
    let mut round = 0;
    loop {
        let at = if t.local_index() == 40 { round } else { 0 };
        shared[t.local_index()] = values[at];
        t.barrier();
        out[t.local_index()] = shared[63 - t.local_index()];
        t.barrier();
        round += 1;
    }
}

/// The loop's result decides on a barrier, so an invocation that faults in it must not leave it alone.
#[kernel(workgroup = 64)]
pub fn before_barrier(t: Thread, rounds: usize, values: &[i32], out: &mut [i32], shared: &mut Shared<[i32; 64]>) {
    let mut done = 0;
    for round in 0..rounds {
        shared[t.local_index()] += values[round * usize::from(t.local_index() == 3)];
        done += 1;
    }
    if done == rounds {
        t.barrier();
        out[t.local_index()] = shared[63 - t.local_index()] + 1;
    }
}

#[derive(Debug)]
struct Cell {
    at: UVec2,
    heat: f32,
}

#[kernel(workgroup = 2)]
pub fn chatter(t: Thread, values: &[i32]) {
    let (i, cell) = (t.global_index(), Cell { at: t.global_id().truncate(), heat: 0.5 });
    println!(
        "{{{i}}} has {:+04} and {:?}, {:.2} at {}",
        values[i],
        (i == 0, [values[0] as i8; 2]),
        cell.heat,
        cell.at.x
    );
}

#[kernel(workgroup = 1)]
pub fn last_words(index: usize, out: &mut [u32]) {
    println!("about to store at {index}");
    out[index] = 1;
}

#[kernel(workgroup = 1)]
pub fn measure(picture: Texture<f32>) {
    println!("the picture is {} wide", picture.size().x);
}
