//! Vectors as arrays, which LLVM maps to SSE2, NEON or whatever the target has.

use std::mem::transmute;

/// Whether a fused multiply-add is one instruction.
const HAS_FMA: bool = cfg!(any(target_feature = "fma", target_arch = "aarch64"));

/// On x86-64 this is only a fallback, and one register's worth compiles twice as fast.
#[cfg(target_arch = "x86_64")]
mod storage {
    pub use std::arch::x86_64::{__m128 as F32, __m128i as U32};
    pub const LANES: usize = 4;
}
#[cfg(not(target_arch = "x86_64"))]
mod storage {
    pub type U32 = [u32; LANES];
    pub type F32 = [f32; LANES];
    pub const LANES: usize = 8;
}
pub use self::storage::{F32, LANES, U32};

/// All ones, or zero, in each lane.
pub type Mask = U32;
type Words = [u32; LANES];

/// An array with the expression's value for each lane.
macro_rules! each {
    ($lane:ident => $value:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let lanes = each!($lane => $value; 0 1 2 3);
        #[cfg(not(target_arch = "x86_64"))]
        let lanes = each!($lane => $value; 0 1 2 3 4 5 6 7);
        lanes
    }};
    ($lane:ident => $value:expr; $($number:literal)*) => {
        [$({ let $lane: usize = $number; $value }),*]
    };
}

// SAFETY: a vector is its lanes, and any bits are valid.
const LANE_NUMBERS: U32 = unsafe { transmute::<Words, U32>(each!(lane => lane as u32)) };

/// The type of a vector's lanes.
macro_rules! lane {
    (F32) => {
        f32
    };
    ($other:ident) => {
        u32
    };
}

/// Defines functions that do the same to every lane.
macro_rules! lanewise {
    ($($name:ident($($argument:ident: $type:ident),*) -> $result:ident = $body:expr;)*) => {
        operations! {
            #[allow(clippy::useless_transmute)]
            $($name($($argument: $type),*) -> $result = {
                $(let $argument = transmute::<$type, [lane!($type); LANES]>($argument);)*
                transmute::<[lane!($result); LANES], $result>(each!(lane => { $(let $argument = $argument[lane];)* $body }))
            };)*
        }
    };
}

#[inline(always)]
fn mask(truth: bool) -> u32 {
    u32::from(truth).wrapping_neg()
}

lanewise! {
    add_u32(a: U32, b: U32) -> U32 = a.wrapping_add(b);
    sub_u32(a: U32, b: U32) -> U32 = a.wrapping_sub(b);
    mul_u32(a: U32, b: U32) -> U32 = a.wrapping_mul(b);
    mul_high_u32(a: U32, b: U32) -> U32 = ((a as u64 * b as u64) >> 32) as u32;
    div_u32(a: U32, b: U32) -> U32 = a / b.max(1);
    min_u32(a: U32, b: U32) -> U32 = a.min(b);
    max_u32(a: U32, b: U32) -> U32 = a.max(b);
    min_signed_u32(a: U32, b: U32) -> U32 = (a as i32).min(b as i32) as u32;
    max_signed_u32(a: U32, b: U32) -> U32 = (a as i32).max(b as i32) as u32;
    and_u32(a: U32, b: U32) -> U32 = a & b;
    or_u32(a: U32, b: U32) -> U32 = a | b;
    xor_u32(a: U32, b: U32) -> U32 = a ^ b;
    shl_u32(a: U32, b: U32) -> U32 = a.wrapping_shl(b);
    shr_u32(a: U32, b: U32) -> U32 = a.wrapping_shr(b);
    shr_signed_u32(a: U32, b: U32) -> U32 = (a as i32).wrapping_shr(b) as u32;
    equal_u32(a: U32, b: U32) -> U32 = mask(a == b);
    less_u32(a: U32, b: U32) -> U32 = mask(a < b);
    less_signed_u32(a: U32, b: U32) -> U32 = mask((a as i32) < b as i32);

    add_f32(a: F32, b: F32) -> F32 = a + b;
    sub_f32(a: F32, b: F32) -> F32 = a - b;
    mul_f32(a: F32, b: F32) -> F32 = a * b;
    div_f32(a: F32, b: F32) -> F32 = a / b;
    min_f32(a: F32, b: F32) -> F32 = a.min(b);
    max_f32(a: F32, b: F32) -> F32 = a.max(b);
    fma_f32(a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    mul_add_f32(a: F32, b: F32, c: F32) -> F32 = mul_add(a, b, c);
    floor_f32(a: F32) -> F32 = a.floor();
    ceil_f32(a: F32) -> F32 = a.ceil();
    trunc_f32(a: F32) -> F32 = a.trunc();
    round_f32(a: F32) -> F32 = a.round_ties_even();
    sqrt_f32(a: F32) -> F32 = a.sqrt();
    inverse_sqrt_f32(a: F32) -> F32 = 1.0 / a.sqrt();
    equal_f32(a: F32, b: F32) -> U32 = mask(a == b);
    less_f32(a: F32, b: F32) -> U32 = mask(a < b);
    less_equal_f32(a: F32, b: F32) -> U32 = mask(a <= b);
    select_f32(mask: Mask, a: F32, b: F32) -> F32 = f32::from_bits(a.to_bits() & mask | b.to_bits() & !mask);

    signed_to_float(a: U32) -> F32 = a as i32 as f32;
    unsigned_to_float(a: U32) -> F32 = a as f32;
    float_to_signed(a: F32) -> U32 = a as i32 as u32;
    float_to_unsigned(a: F32) -> U32 = a as u32;
    to_half(a: F32) -> U32 = narrow(a);
    from_half(a: U32) -> F32 = widen(a);
}

pub use self::{and_u32 as and_bool, or_u32 as or_bool, xor_u32 as xor_bool};

#[inline(always)]
pub fn mul_add(a: f32, b: f32, c: f32) -> f32 {
    if HAS_FMA { a.mul_add(b, c) } else { a * b + c }
}

/// The bits of the nearest f16.
#[inline]
fn narrow(number: f32) -> u32 {
    let (sign, magnitude) = (number.to_bits() >> 16 & 0x8000, number.abs());
    let bits = magnitude.to_bits();
    sign | if number.is_nan() {
        0x7e00
    } else if magnitude >= 65520.0 {
        0x7c00
    } else if magnitude < 1.0 / 16384.0 {
        // In this sum the last bit is worth as much as the least f16.
        (magnitude + 0.5).to_bits() - 0.5f32.to_bits()
    } else {
        (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13
    }
}

#[inline]
fn widen(half: u32) -> f32 {
    let (sign, bits) = ((half & 0x8000) << 16, (half & 0x7fff) << 13);
    let magnitude = match half & 0x7c00 {
        0x7c00 => bits | f32::INFINITY.to_bits(),
        0 => ((half & 0x3ff) as f32 / 16777216.0).to_bits(),
        _ => bits + (112 << 23),
    };
    f32::from_bits(sign | magnitude)
}

#[inline(always)]
unsafe fn read<const ONCE: bool>(cell: *const u32) -> u32 {
    if ONCE { cell.read_volatile() } else { cell.read() }
}

operations! {
    #[allow(clippy::needless_range_loop)]
    splat_u32(a: u32) -> U32 = vector_u32([a; LANES]);
    splat_bool(a: bool) -> Mask = splat_u32(mask(a));
    ballot(a: Mask) -> u32 = each!(lane => lanes_u32(a)[lane] & 1 << lane).into_iter().fold(0, |all, bit| all | bit);
    shuffle_u32(a: U32, lanes: U32) -> U32 = vector_u32(each!(lane => lanes_u32(a)[lanes_u32(lanes)[lane] as usize % LANES]));

    load_bytes(cell: *const u8) -> U32 = vector_u32(each!(lane => cell.add(lane).read_volatile().into()));
    load_halves(cell: *const u16) -> U32 = vector_u32(each!(lane => cell.add(lane).read_volatile().into()));
    store_bytes(cell: *mut u8, values: U32) = cell.cast::<[u8; LANES]>().write(each!(lane => lanes_u32(values)[lane] as u8));
    store_halves(cell: *mut u16, values: U32) = cell.cast::<[u16; LANES]>().write(each!(lane => lanes_u32(values)[lane] as u16));
    load_masked<ONCE: bool>(cell: *const u32, mask: Mask) -> U32 =
        if all(mask) { load::<ONCE>(cell) } else { gather::<ONCE>(cell, LANE_NUMBERS, mask) };
    store_masked(cell: *mut u32, values: U32, mask: Mask) =
        if all(mask) { store(cell, values) } else { scatter(cell, LANE_NUMBERS, values, mask) };
    load_rows<ONCE: bool, COUNT: usize>(rows: [*mut u32; LANES]) -> [U32; 4] = {
        let mut columns = [splat_u32(0); 4];
        for column in 0..COUNT {
            columns[column] = vector_u32(each!(lane => read::<ONCE>(rows[lane].add(column))));
        }
        columns
    };
    store_rows<COUNT: usize>(rows: [*mut u32; LANES], columns: [U32; 4]) = for lane in 0..LANES {
        for column in 0..COUNT {
            rows[lane].add(column).write(lanes_u32(columns[column])[lane]);
        }
    };
}

operations! {
    // A loop over lanes at every access would take most of the time to compile.
    #[cold]
    gather<ONCE: bool>(cells: *const u32, indices: U32, mask: Mask) -> U32 =
        vector_u32(each!(lane => if lanes_u32(mask)[lane] == 0 { 0 } else { read::<ONCE>(cells.wrapping_add(lanes_u32(indices)[lane] as usize)) }));
    scatter(cells: *mut u32, indices: U32, values: U32, mask: Mask) = scatter_by_lanes!(cells, indices, values, mask);
}

derived_operations!(#[allow(clippy::missing_transmute_annotations)]);
