//! Eight lanes, on AVX2 with FMA and F16C.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

pub const LANES: usize = 8;
// SAFETY: a vector is its lanes, and any bits are valid.
const LANE_NUMBERS: U32 = unsafe { transmute([0u32, 1, 2, 3, 4, 5, 6, 7]) };

pub type U32 = __m256i;
pub type F32 = __m256;
/// All ones, or zero, in each lane.
pub type Mask = __m256i;

pub use self::{and_u32 as and_bool, fma_f32 as mul_add_f32, or_u32 as or_bool, xor_u32 as xor_bool};

operations! {
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2")]
    mul_add(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    splat_u32(a: u32) -> U32 = _mm256_set1_epi32(a as i32);
    splat_bool(a: bool) -> Mask = _mm256_set1_epi32(-(a as i32));
    ballot(a: Mask) -> u32 = _mm256_movemask_ps(from_bits(a)) as u32;
    shuffle_u32(a: U32, lanes: U32) -> U32 = _mm256_permutevar8x32_epi32(a, lanes);
    select_f32(mask: Mask, a: F32, b: F32) -> F32 = _mm256_blendv_ps(b, a, from_bits(mask));

    add_u32(a: U32, b: U32) -> U32 = _mm256_add_epi32(a, b);
    sub_u32(a: U32, b: U32) -> U32 = _mm256_sub_epi32(a, b);
    mul_u32(a: U32, b: U32) -> U32 = _mm256_mullo_epi32(a, b);
    mul_high_u32(a: U32, b: U32) -> U32 = {
        let odd = _mm256_mul_epu32(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
        _mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<32>(_mm256_mul_epu32(a, b)), odd)
    };
    /// An f64 holds both numbers exactly, and their quotient well enough to truncate.
    div_u32(a: U32, b: U32) -> U32 = {
        let (magic, zero) = (_mm256_set1_pd((1u64 << 52) as f64), splat_u32(0));
        let number = |words: U32| _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(words), magic), magic);
        let divide = |a, b| _mm256_castpd_si256(_mm256_add_pd(_mm256_floor_pd(_mm256_div_pd(number(a), number(b))), magic));
        let even = divide(_mm256_blend_epi32::<0xaa>(a, zero), _mm256_blend_epi32::<0xaa>(b, zero));
        let odd = divide(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
        _mm256_blend_epi32::<0xaa>(even, _mm256_slli_epi64::<32>(odd))
    };
    min_u32(a: U32, b: U32) -> U32 = _mm256_min_epu32(a, b);
    max_u32(a: U32, b: U32) -> U32 = _mm256_max_epu32(a, b);
    min_signed_u32(a: U32, b: U32) -> U32 = _mm256_min_epi32(a, b);
    max_signed_u32(a: U32, b: U32) -> U32 = _mm256_max_epi32(a, b);
    and_u32(a: U32, b: U32) -> U32 = _mm256_and_si256(a, b);
    or_u32(a: U32, b: U32) -> U32 = _mm256_or_si256(a, b);
    xor_u32(a: U32, b: U32) -> U32 = _mm256_xor_si256(a, b);
    shl_u32(a: U32, b: U32) -> U32 = _mm256_sllv_epi32(a, b);
    shr_u32(a: U32, b: U32) -> U32 = _mm256_srlv_epi32(a, b);
    shr_signed_u32(a: U32, b: U32) -> U32 = _mm256_srav_epi32(a, b);
    equal_u32(a: U32, b: U32) -> Mask = _mm256_cmpeq_epi32(a, b);
    less_u32(a: U32, b: U32) -> Mask = less_signed_u32(xor_u32(a, splat_u32(1 << 31)), xor_u32(b, splat_u32(1 << 31)));
    less_signed_u32(a: U32, b: U32) -> Mask = _mm256_cmpgt_epi32(b, a);

    add_f32(a: F32, b: F32) -> F32 = _mm256_add_ps(a, b);
    sub_f32(a: F32, b: F32) -> F32 = _mm256_sub_ps(a, b);
    mul_f32(a: F32, b: F32) -> F32 = _mm256_mul_ps(a, b);
    div_f32(a: F32, b: F32) -> F32 = _mm256_div_ps(a, b);
    /// The instruction gives its second operand if either is a NaN.
    min_f32(a: F32, b: F32) -> F32 = select_f32(equal_f32(b, b), _mm256_min_ps(a, b), a);
    max_f32(a: F32, b: F32) -> F32 = select_f32(equal_f32(b, b), _mm256_max_ps(a, b), a);
    fma_f32(a: F32, b: F32, c: F32) -> F32 = _mm256_fmadd_ps(a, b, c);
    floor_f32(a: F32) -> F32 = _mm256_floor_ps(a);
    ceil_f32(a: F32) -> F32 = _mm256_ceil_ps(a);
    trunc_f32(a: F32) -> F32 = _mm256_round_ps::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(a);
    round_f32(a: F32) -> F32 = _mm256_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(a);
    sqrt_f32(a: F32) -> F32 = _mm256_sqrt_ps(a);
    /// One step of Newton's method, which fails at zero, at infinity and for subnormals.
    inverse_sqrt_f32(a: F32) -> F32 = {
        let estimate = _mm256_rsqrt_ps(a);
        let excess = _mm256_fmsub_ps(mul_f32(a, estimate), estimate, splat_f32(1.0));
        let refined = fma_f32(mul_f32(estimate, splat_f32(-0.5)), excess, estimate);
        let is_close = less_f32(splat_f32(0.0), refined);
        if all(is_close) {
            return refined;
        }
        std::hint::cold_path();
        select_f32(is_close, refined, div_f32(splat_f32(1.0), sqrt_f32(a)))
    };
    equal_f32(a: F32, b: F32) -> Mask = to_bits(_mm256_cmp_ps::<_CMP_EQ_OQ>(a, b));
    less_f32(a: F32, b: F32) -> Mask = to_bits(_mm256_cmp_ps::<_CMP_LT_OQ>(a, b));
    less_equal_f32(a: F32, b: F32) -> Mask = to_bits(_mm256_cmp_ps::<_CMP_LE_OQ>(a, b));

    signed_to_float(a: U32) -> F32 = _mm256_cvtepi32_ps(a);
    unsigned_to_float(a: U32) -> F32 = {
        let (high, low) = (_mm256_srli_epi32::<16>(a), and_u32(a, splat_u32(0xffff)));
        fma_f32(signed_to_float(high), splat_f32(65536.0), signed_to_float(low))
    };
    float_to_signed(a: F32) -> U32 = _mm256_cvttps_epi32(a);
    /// From 2^31 up, the signed conversion gives just the top bit.
    float_to_unsigned(a: F32) -> U32 = {
        let (low, high) = (float_to_signed(a), float_to_signed(sub_f32(a, splat_f32(2147483648.0))));
        or_u32(low, and_u32(high, _mm256_srai_epi32::<31>(low)))
    };
    to_half(a: F32) -> U32 = _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(a));
    from_half(a: U32) -> F32 = _mm256_cvtph_ps(low_halves(a));
    low_halves(a: U32) -> __m128i = {
        let halves = and_u32(a, splat_u32(0xffff));
        _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves))
    };

    /// Hides where a vector came from, so that it is not loaded again.
    settle<ONCE: bool>(loaded: U32) -> U32 = {
        let mut value = loaded;
        if ONCE {
            asm!("/* {0} */", inout(ymm_reg) value, options(pure, nomem, nostack, preserves_flags));
        }
        value
    };
    load_bytes(cell: *const u8) -> U32 =
        _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cell.cast::<Unaligned<i64>>().read_volatile().0));
    load_halves(cell: *const u16) -> U32 = _mm256_cvtepu16_epi32(cell.cast::<Unaligned<__m128i>>().read_volatile().0);
    store_bytes(cell: *mut u8, values: U32) = {
        let halves = low_halves(and_u32(values, splat_u32(0xff)));
        cell.cast::<i64>().write_unaligned(_mm_cvtsi128_si64(_mm_packus_epi16(halves, halves)))
    };
    store_halves(cell: *mut u16, values: U32) = _mm_storeu_si128(cell.cast(), low_halves(values));
    load_masked<ONCE: bool>(cell: *const u32, mask: Mask) -> U32 = settle::<ONCE>(_mm256_maskload_epi32(cell.cast(), mask));
    /// The masked instruction is very slow on some processors.
    store_masked(cell: *mut u32, values: U32, mask: Mask) = if all(mask) {
        store(cell, values)
    } else if any(mask) {
        _mm256_maskstore_epi32(cell.cast(), mask, values)
    };
    gather<ONCE: bool>(cells: *const u32, indices: U32, mask: Mask) -> U32 =
        settle::<ONCE>(_mm256_mask_i32gather_epi32::<4>(splat_u32(0), cells.cast(), indices, mask));
    scatter(cells: *mut u32, indices: U32, values: U32, mask: Mask) = scatter_by_lanes!(cells, indices, values, mask);

    /// Transposes the four by four words in each half.
    transpose(rows: [U32; 4]) -> [U32; 4] = {
        let (a, b) = (_mm256_unpacklo_epi32(rows[0], rows[1]), _mm256_unpackhi_epi32(rows[0], rows[1]));
        let (c, d) = (_mm256_unpacklo_epi32(rows[2], rows[3]), _mm256_unpackhi_epi32(rows[2], rows[3]));
        [_mm256_unpacklo_epi64(a, c), _mm256_unpackhi_epi64(a, c), _mm256_unpacklo_epi64(b, d), _mm256_unpackhi_epi64(b, d)]
    };
    load_row<COUNT: usize>(row: *mut u32) -> __m128i = match COUNT {
        2 => _mm_loadl_epi64(row.cast()),
        3 => _mm_insert_epi32::<2>(_mm_loadl_epi64(row.cast()), row.add(2).read() as i32),
        _ => _mm_loadu_si128(row.cast()),
    };
    store_row<COUNT: usize>(row: *mut u32, words: __m128i) = if COUNT == 4 {
        _mm_storeu_si128(row.cast(), words)
    } else {
        _mm_storel_epi64(row.cast(), words);
        if COUNT == 3 {
            row.add(2).write(_mm_extract_epi32::<2>(words) as u32)
        }
    };
    load_rows<ONCE: bool, COUNT: usize>(rows: [*mut u32; LANES]) -> [U32; 4] = {
        let pair = |low: usize| settle::<ONCE>(_mm256_set_m128i(load_row::<COUNT>(rows[low + 4]), load_row::<COUNT>(rows[low])));
        transpose([pair(0), pair(1), pair(2), pair(3)])
    };
    store_rows<COUNT: usize>(rows: [*mut u32; LANES], columns: [U32; 4]) = {
        let pairs = transpose(columns);
        for low in 0..4 {
            store_row::<COUNT>(rows[low], _mm256_castsi256_si128(pairs[low]));
        }
        for low in 0..4 {
            store_row::<COUNT>(rows[low + 4], _mm256_extracti128_si256::<1>(pairs[low]));
        }
    };
}

derived_operations!(#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2")]);
