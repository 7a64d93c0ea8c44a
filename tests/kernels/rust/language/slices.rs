//! References, slices and their iterators.

use std::mem;

use kernel_rt::prelude::*;

use super::words::Words;

fn hash(values: &[u32]) -> u32 {
    let mut hash = values.len() as u32;
    for &value in values {
        hash = hash.wrapping_mul(33) ^ value;
    }
    hash
}

fn larger<'a>(a: &'a mut u32, b: &'a mut u32) -> &'a mut u32 {
    if a > b { a } else { b }
}

fn first_even(values: &[u32]) -> Option<(usize, &u32)> {
    for (index, value) in values.iter().enumerate() {
        if value % 2 == 0 {
            return Some((index, value));
        }
    }
    None
}

fn ends(values: &[u32]) -> u32 {
    match values {
        [] => 0,
        [only] => *only,
        [first, .., last] => first ^ last,
    }
}

#[derive(Clone, Copy)]
struct Particle {
    cell: [u32; 2],
    alive: bool,
}

pub fn run(a: u32, b: u32, words: &mut Words<'_>) {
    let mut values = [0u32; 10];
    for (index, value) in values.iter_mut().enumerate() {
        *value = (a >> index ^ b.rotate_left(index as u32)) % 50;
    }
    let (start, len) = (a as usize % 5, b as usize % 6);
    let copy = values;
    words.put([hash(&values[start..start + len]), hash(&values[start..][..len]), hash(&values[..=start])]);
    words.put((values.get(a as usize % 20).copied(), values[..len].last().copied()));
    words.put(ends(&values[start..start + len]));
    if let Some((index, value)) = first_even(&values[start..]) {
        words.put((index, *value));
    }

    let (left, right) = values.split_at_mut(5);
    *larger(&mut left[start], &mut right[len % 5]) += 100;
    mem::swap(&mut left[0], &mut right[4]);
    right[..2].copy_from_slice(&left[3..]);
    left.reverse();
    let chosen = if a & 1 == 0 { &mut *left } else { &mut right[1..] };
    chosen[len % 4] = mem::take(&mut chosen[0]) + 1000;
    words.put((values, copy));

    let mut rest = &values[start..];
    while let Some((head, tail)) = rest.split_first() {
        words.put(*head);
        rest = &tail[tail.len().min(1)..];
    }
    for chunk in values[start..].chunks(len + 1) {
        words.put(hash(chunk));
    }
    for (pair, window) in values.chunks_exact(2).zip(copy.windows(3).rev()) {
        words.put(pair[1] + window.iter().sum::<u32>());
    }
    for chunk in values.chunks_exact_mut(3).skip(start % 2) {
        chunk.swap(0, 2);
    }
    let four: [u32; 4] = values[start..start + 4].try_into().unwrap();
    words.put((four, values[len..].first_chunk::<6>().copied()));
    words.put((values.iter().copied().max(), copy[..len].iter().min().copied()));
    words.put(values.get(start..len + 5).unwrap_or(&[]).iter().chain(&copy[..len]).copied().sum::<u32>());
    words.put((values[..len].iter().last().copied(), (1..=4).product::<u32>()));
    values[1..].sort_unstable();
    values[..1].fill(0);
    words.put((values, values.contains(&(a % 50))));
    words.put(values.binary_search(&(b % 50)).is_ok());

    let (mut even, mut odd) = ([a, b, 1], [0; 3]);
    let (mut from, mut to) = (&mut even, &mut odd);
    for _ in 0..len {
        (to[0], to[1], to[2]) = (from[1], from[2], from[0] ^ from[1]);
        mem::swap(&mut from, &mut to);
    }
    words.put(*from);

    let mut particles = [Particle { cell: [a, b], alive: true }; 3];
    let particle = &mut particles[start % 3];
    particle.cell[len % 2] = 9;
    particle.alive = a < b;
    for Particle { cell, alive } in &particles {
        words.put((*cell, *alive));
    }
    let mut best = None;
    for value in copy {
        if let Some(best) = best.as_mut() {
            *best = value.max(*best);
        } else {
            best = Some(value);
        }
    }
    words.put(best.take());
}

#[kernel(workgroup = 8)]
pub fn main(t: Thread, inputs: &[[u32; 2]], out: &mut [u32]) {
    let [a, b] = inputs[t.global_index()];
    run(a, b, &mut Words::of(t, out));
}
