//! Sixteen lanes, on AVX-512 F, BW, DQ, VL and CD.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use crate::avx2;

pub const LANES: usize = 16;
// SAFETY: a vector is its lanes, and any bits are valid.
const LANE_NUMBERS: U32 = unsafe { transmute([0u32, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]) };
const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

pub type U32 = __m512i;
pub type F32 = __m512;
/// One bit for each lane.
pub type Mask = __mmask16;

pub use self::fma_f32 as mul_add_f32;
pub use crate::avx2::mul_add;

operations! {
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512cd,bmi1,bmi2")]
    splat_u32(a: u32) -> U32 = _mm512_set1_epi32(a as i32);
    splat_bool(a: bool) -> Mask = (a as Mask).wrapping_neg();
    and_bool(a: Mask, b: Mask) -> Mask = a & b;
    or_bool(a: Mask, b: Mask) -> Mask = a | b;
    xor_bool(a: Mask, b: Mask) -> Mask = a ^ b;
    ballot(a: Mask) -> u32 = a.into();
    shuffle_u32(a: U32, lanes: U32) -> U32 = _mm512_permutexvar_epi32(lanes, a);
    select_f32(mask: Mask, a: F32, b: F32) -> F32 = _mm512_mask_blend_ps(mask, b, a);
    halves(a: U32) -> [avx2::U32; 2] = [_mm512_castsi512_si256(a), _mm512_extracti64x4_epi64::<1>(a)];
    join(low: avx2::U32, high: avx2::U32) -> U32 = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high);

    add_u32(a: U32, b: U32) -> U32 = _mm512_add_epi32(a, b);
    sub_u32(a: U32, b: U32) -> U32 = _mm512_sub_epi32(a, b);
    mul_u32(a: U32, b: U32) -> U32 = _mm512_mullo_epi32(a, b);
    mul_high_u32(a: U32, b: U32) -> U32 = {
        let odd = _mm512_mul_epu32(_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b));
        _mm512_mask_blend_epi32(0xaaaa, _mm512_srli_epi64::<32>(_mm512_mul_epu32(a, b)), odd)
    };
    /// An f64 holds both numbers exactly, and their quotient well enough to truncate.
    div_u32(a: U32, b: U32) -> U32 = {
        let (a, b) = (halves(a), halves(b));
        let divide = |half: usize| _mm512_cvttpd_epu32(_mm512_div_pd(_mm512_cvtepu32_pd(a[half]), _mm512_cvtepu32_pd(b[half])));
        join(divide(0), divide(1))
    };
    min_u32(a: U32, b: U32) -> U32 = _mm512_min_epu32(a, b);
    max_u32(a: U32, b: U32) -> U32 = _mm512_max_epu32(a, b);
    min_signed_u32(a: U32, b: U32) -> U32 = _mm512_min_epi32(a, b);
    max_signed_u32(a: U32, b: U32) -> U32 = _mm512_max_epi32(a, b);
    and_u32(a: U32, b: U32) -> U32 = _mm512_and_si512(a, b);
    or_u32(a: U32, b: U32) -> U32 = _mm512_or_si512(a, b);
    xor_u32(a: U32, b: U32) -> U32 = _mm512_xor_si512(a, b);
    shl_u32(a: U32, b: U32) -> U32 = _mm512_sllv_epi32(a, b);
    shr_u32(a: U32, b: U32) -> U32 = _mm512_srlv_epi32(a, b);
    shr_signed_u32(a: U32, b: U32) -> U32 = _mm512_srav_epi32(a, b);
    equal_u32(a: U32, b: U32) -> Mask = _mm512_cmpeq_epi32_mask(a, b);
    less_u32(a: U32, b: U32) -> Mask = _mm512_cmplt_epu32_mask(a, b);
    less_signed_u32(a: U32, b: U32) -> Mask = _mm512_cmplt_epi32_mask(a, b);

    add_f32(a: F32, b: F32) -> F32 = _mm512_add_ps(a, b);
    sub_f32(a: F32, b: F32) -> F32 = _mm512_sub_ps(a, b);
    mul_f32(a: F32, b: F32) -> F32 = _mm512_mul_ps(a, b);
    div_f32(a: F32, b: F32) -> F32 = _mm512_div_ps(a, b);
    /// The instruction gives its second operand if either is a NaN.
    min_f32(a: F32, b: F32) -> F32 = select_f32(equal_f32(b, b), _mm512_min_ps(a, b), a);
    max_f32(a: F32, b: F32) -> F32 = select_f32(equal_f32(b, b), _mm512_max_ps(a, b), a);
    fma_f32(a: F32, b: F32, c: F32) -> F32 = _mm512_fmadd_ps(a, b, c);
    floor_f32(a: F32) -> F32 = _mm512_roundscale_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(a);
    ceil_f32(a: F32) -> F32 = _mm512_roundscale_ps::<{ _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC }>(a);
    trunc_f32(a: F32) -> F32 = _mm512_roundscale_ps::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(a);
    round_f32(a: F32) -> F32 = _mm512_roundscale_ps::<NEAREST>(a);
    sqrt_f32(a: F32) -> F32 = _mm512_sqrt_ps(a);
    /// One step of Newton's method. At zero and infinity the estimate is exact, and the step would give a NaN.
    inverse_sqrt_f32(a: F32) -> F32 = {
        let estimate = _mm512_rsqrt14_ps(a);
        let error = _mm512_fnmadd_ps(mul_f32(a, estimate), estimate, splat_f32(1.0));
        _mm512_mask3_fmadd_ps(mul_f32(estimate, splat_f32(0.5)), error, estimate, equal_f32(error, error))
    };
    equal_f32(a: F32, b: F32) -> Mask = _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(a, b);
    less_f32(a: F32, b: F32) -> Mask = _mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b);
    less_equal_f32(a: F32, b: F32) -> Mask = _mm512_cmp_ps_mask::<_CMP_LE_OQ>(a, b);

    signed_to_float(a: U32) -> F32 = _mm512_cvtepi32_ps(a);
    unsigned_to_float(a: U32) -> F32 = _mm512_cvtepu32_ps(a);
    float_to_signed(a: F32) -> U32 = _mm512_cvttps_epi32(a);
    float_to_unsigned(a: F32) -> U32 = _mm512_cvttps_epu32(a);
    to_half(a: F32) -> U32 = _mm512_cvtepu16_epi32(_mm512_cvtps_ph::<NEAREST>(a));
    from_half(a: U32) -> F32 = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(a));

    /// Hides where a vector came from, so that it is not loaded again.
    settle<ONCE: bool>(loaded: U32) -> U32 = {
        let mut value = loaded;
        if ONCE {
            asm!("/* {0} */", inout(zmm_reg) value, options(pure, nomem, nostack, preserves_flags));
        }
        value
    };
    load_bytes(cell: *const u8) -> U32 = _mm512_cvtepu8_epi32(cell.cast::<Unaligned<__m128i>>().read_volatile().0);
    load_halves(cell: *const u16) -> U32 = _mm512_cvtepu16_epi32(cell.cast::<Unaligned<__m256i>>().read_volatile().0);
    store_bytes(cell: *mut u8, values: U32) = _mm_storeu_si128(cell.cast(), _mm512_cvtepi32_epi8(values));
    store_halves(cell: *mut u16, values: U32) = _mm256_storeu_si256(cell.cast(), _mm512_cvtepi32_epi16(values));
    load_masked<ONCE: bool>(cell: *const u32, mask: Mask) -> U32 = settle::<ONCE>(_mm512_maskz_loadu_epi32(mask, cell.cast()));
    store_masked(cell: *mut u32, values: U32, mask: Mask) = _mm512_mask_storeu_epi32(cell.cast(), mask, values);
    gather<ONCE: bool>(cells: *const u32, indices: U32, mask: Mask) -> U32 =
        settle::<ONCE>(_mm512_mask_i32gather_epi32::<4>(splat_u32(0), mask, indices, cells.cast()));
    scatter(cells: *mut u32, indices: U32, values: U32, mask: Mask) =
        _mm512_mask_i32scatter_epi32::<4>(cells.cast(), mask, indices, values);
    load_rows<ONCE: bool, COUNT: usize>(rows: [*mut u32; LANES]) -> [U32; 4] = {
        let [low, high]: [[*mut u32; avx2::LANES]; 2] = transmute(rows);
        let (low, high) = (avx2::load_rows::<ONCE, COUNT>(low), avx2::load_rows::<ONCE, COUNT>(high));
        [join(low[0], high[0]), join(low[1], high[1]), join(low[2], high[2]), join(low[3], high[3])]
    };
    store_rows<COUNT: usize>(rows: [*mut u32; LANES], columns: [U32; 4]) = {
        let rows: [[*mut u32; avx2::LANES]; 2] = transmute(rows);
        let [a, b, c, d] = [halves(columns[0]), halves(columns[1]), halves(columns[2]), halves(columns[3])];
        avx2::store_rows::<COUNT>(rows[0], [a[0], b[0], c[0], d[0]]);
        avx2::store_rows::<COUNT>(rows[1], [a[1], b[1], c[1], d[1]]);
    };
}

derived_operations!(#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512cd,bmi1,bmi2")]);
