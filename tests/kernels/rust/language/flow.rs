//! Statements, patterns and loops.

use kernel_rt::prelude::*;

use super::words::Words;

const LIMIT: u32 = 100;

fn classify(n: i32) -> u32 {
    match n {
        i32::MIN..=-100 => 0,
        -99..0 => 1,
        0 => 2,
        small @ (1 | 2 | 3) => 10 * small as u32,
        even if even % 2 == 0 => 4,
        _ => 5,
    }
}

fn many_arms(n: u32) -> u32 {
    let mut total = 0;
    for round in 0..4 {
        total += match (n >> round) % 13 {
            0 => 7,
            1 => continue,
            2 => 11,
            3 => break,
            4 | 5 => 13,
            6 => return 1000 + total,
            7 => 17,
            8 => 19,
            9 => 23,
            10 => 29,
            other => other,
        };
    }
    total
}

fn collatz(mut n: u32) -> Option<u32> {
    let mut steps = 0;
    loop {
        if n <= 1 {
            break Some(steps);
        }
        n = if n & 1 == 0 { n / 2 } else { n.checked_mul(3)?.checked_add(1)? };
        steps += 1;
        if steps == LIMIT {
            return None;
        }
    }
}

fn labels(a: u32, b: u32) -> u32 {
    let mut seen = 0u32;
    'rows: for row in 0..6 {
        'columns: for column in 0..6 {
            let mut depth = 0;
            while depth < 3 {
                depth += 1;
                match (a >> (row + column) ^ b >> depth) & 15 {
                    0 => continue 'rows,
                    1 => continue 'columns,
                    2 if row > 3 => break 'rows,
                    3 => break 'columns,
                    4 => continue,
                    5 => break,
                    _ => {}
                }
                seen = seen.wrapping_mul(31).wrapping_add(row * 64 + column * 8 + depth);
            }
            seen ^= 0x55;
        }
        seen = seen.rotate_left(3);
    }
    let sign = 'found: {
        for bit in (0..32).rev() {
            if a >> bit & 1 != b >> bit & 1 {
                break 'found bit;
            }
        }
        99
    };
    seen ^ sign
}

fn order_of_evaluation(a: u32) -> [u32; 4] {
    fn next(counter: &mut usize) -> usize {
        *counter += 1;
        *counter % 4
    }
    let (mut slots, mut counter) = ([1u32, 2, 3, 4], a as usize % 4);
    slots[next(&mut counter)] += 10 * next(&mut counter) as u32;
    slots[next(&mut counter)] = 100 * next(&mut counter) as u32;
    let skipped = a & 1 == 0 && next(&mut counter) == 1 || next(&mut counter) == 2;
    slots[counter % 4] += u32::from(skipped);
    slots
}

fn ranges(a: u32, b: u32, words: &mut Words<'_>) {
    let (low, high) = (a % 20, b % 40);
    let mut hash = 0u32;
    for i in (low..high).step_by(3).rev() {
        hash = hash.wrapping_mul(7).wrapping_add(i);
    }
    for i in (low..=high).rev().step_by(b as usize % 5 + 1).skip(1).take(6) {
        hash = hash.wrapping_mul(11).wrapping_add(i);
    }
    for (position, i) in (-3..=low as i32 - 10).enumerate() {
        hash = hash.wrapping_mul(13).wrapping_add_signed(i * position as i32);
    }
    for i in u32::MAX - low % 3..=u32::MAX {
        hash ^= i;
    }
    for (byte, count) in (250u8..=255).zip(1u32..) {
        hash = hash.wrapping_add(u32::from(byte) * count);
    }
    for i in (-128i8..127).step_by(100) {
        hash = hash.wrapping_add_signed(i.into());
    }
    words.put(hash);
    words.put(((low..high).sum::<u32>(), (1..=low % 8).product::<u32>()));
    words.put(((low..high).len(), (5..LIMIT).contains(&high)));
}

fn patterns(a: u32, b: u32, words: &mut Words<'_>) {
    let ((x, _), [first, .., last], y) = ((a, b), [a, b, a ^ b, !b], b);
    let (mut p, mut q);
    (p, q) = (x & 0xff, y & 0xff);
    for _ in 0..5 {
        (p, q) = (q, p + q);
    }
    [p, _] = [p ^ first, 0];
    let p = p as i32 >> 1;
    words.put((p, q ^ last));
    let Some(half) = a.checked_sub(b) else {
        words.put(0u32);
        return;
    };
    if let Some(quotient) = half.checked_div(b)
        && quotient < LIMIT
        && let 1..=7 = b % 10
    {
        words.put(quotient);
    }
    words.put(matches!((a % 3, b > LIMIT), (0, true) | (1, _) if half != 1));
    let mut stack = Some(a % 7);
    while let Some(top) = stack {
        words.put(top);
        stack = top.checked_sub(2);
    }
}

pub fn run(a: u32, b: u32, words: &mut Words<'_>) {
    words.put((classify(a as i32), many_arms(a ^ b)));
    words.put(collatz(a));
    words.put(labels(a, b));
    words.put(order_of_evaluation(a));
    ranges(a, b, words);
    patterns(a, b, words);
}

#[kernel(workgroup = 8)]
pub fn main(t: Thread, inputs: &[[u32; 2]], out: &mut [u32]) {
    let [a, b] = inputs[t.global_index()];
    run(a, b, &mut Words::of(t, out));
}
