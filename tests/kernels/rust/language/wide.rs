//! 64-bit numbers.

use kernel_rt::prelude::*;

use super::words::Words;

fn of_u64(a: u64, b: u64, count: u32, words: &mut Words<'_>) {
    for result in [
        a.wrapping_add(b),
        a.wrapping_sub(b),
        a.wrapping_mul(b),
        a.wrapping_neg(),
        a.wrapping_shl(count),
        a.wrapping_shr(count),
        a.wrapping_pow(count),
        a.saturating_add(b),
        a.saturating_sub(b),
        a.saturating_mul(b),
        a.rotate_left(count),
        a.rotate_right(count),
        a.reverse_bits(),
        a.swap_bytes(),
        a.min(b),
        a.midpoint(b),
        !a,
        a.checked_div(b).unwrap_or(7),
        a.checked_rem(b).unwrap_or(7),
        a.wrapping_div(b | 1),
        a.div_ceil(b | 1),
        (a >> 1).next_power_of_two(),
        a.isqrt(),
    ] {
        words.put(result);
    }
    words.put([
        a.overflowing_add(b).1,
        a.overflowing_sub(b).1,
        a.overflowing_mul(b).1,
        a < b,
        u8::try_from(a).is_ok(),
        i32::try_from(a).is_ok(),
    ]);
    words.put([a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.max(1).ilog2()]);
    words.put((a.abs_diff(b) as u64, a as f32));
}

fn of_i64(a: i64, b: i64, count: u32, words: &mut Words<'_>) {
    let divisor = if b == 0 || b == -1 { -3 } else { b };
    for result in [
        a.wrapping_add(b),
        a.wrapping_sub(b),
        a.wrapping_mul(b),
        a.wrapping_neg(),
        a.wrapping_shl(count),
        a.wrapping_shr(count),
        a.wrapping_pow(count),
        a.saturating_add(b),
        a.saturating_sub(b),
        a.saturating_mul(b),
        a.rotate_left(count),
        a.rotate_right(count),
        a.reverse_bits(),
        a.swap_bytes(),
        a.min(b),
        a.midpoint(b),
        !a,
        a.checked_div(b).unwrap_or(7),
        a.checked_rem(b).unwrap_or(7),
        a.wrapping_div(b | 1),
        a.wrapping_abs(),
        a.signum(),
        a.div_euclid(divisor),
        a.rem_euclid(divisor),
    ] {
        words.put(result as u64);
    }
    words.put([
        a.overflowing_add(b).1,
        a.overflowing_sub(b).1,
        a.overflowing_mul(b).1,
        a < b,
        u8::try_from(a).is_ok(),
        i32::try_from(a).is_ok(),
    ]);
    words.put([a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.max(1).ilog2()]);
    words.put((a.abs_diff(b) as u64, a as f32));
}

pub fn run(a: u32, b: u32, words: &mut Words<'_>) {
    let (x, y) = (u64::from(a) << 32 | u64::from(b), b as i32 as i64);
    of_u64(x, y as u64, a, words);
    of_i64(x as i64, y, a, words);
    let (float, double) = (f32::from_bits(a), f64::from(a as i16) / (f64::from(b) + 0.5));
    words.put([float as u64, float as i64 as u64, (double * 1e9) as i64 as u64, (x as f64).to_bits()]);
    words.put([double.round() as i32, double.floor() as i32, (double.abs().sqrt() * 64.0) as i32]);
}

#[kernel(workgroup = 8)]
pub fn main(t: Thread, inputs: &[[u32; 2]], out: &mut [u32]) {
    let [a, b] = inputs[t.global_index()];
    run(a, b, &mut Words::of(t, out));
}
