//! The methods of integers of up to 32 bits.

use kernel_rt::prelude::*;

use super::words::Words;

fn of_u32(a: u32, b: u32, count: u32, words: &mut Words<'_>) {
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
    words.put((a.abs_diff(b) as u32, a as f32));
}

fn of_i32(a: i32, b: i32, count: u32, words: &mut Words<'_>) {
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
    words.put((a.abs_diff(b) as u32, a as f32));
}

fn of_u8(a: u8, b: u8, count: u32, words: &mut Words<'_>) {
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
        words.put(result as u32);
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
    words.put((a.abs_diff(b) as u32, a as f32));
}

fn of_i16(a: i16, b: i16, count: u32, words: &mut Words<'_>) {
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
        words.put(result as i32);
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
    words.put((a.abs_diff(b) as u32, a as f32));
}

pub fn run(a: u32, b: u32, words: &mut Words<'_>) {
    of_u32(a, b, b, words);
    of_i32(a as i32, b as i32, b, words);
    of_u8(a as u8, b as u8, b, words);
    of_i16(a as i16, b as i16, b, words);
    words.put([a as i8 as u32, a as u16 as i8 as u32, u32::from_be_bytes(b.to_le_bytes())]);
}

#[kernel(workgroup = 8)]
pub fn main(t: Thread, inputs: &[[u32; 2]], out: &mut [u32]) {
    let [a, b] = inputs[t.global_index()];
    run(a, b, &mut Words::of(t, out));
}
