//! The support crate of the `cpu` target: the same vector operations for each instruction set.
//!
//! The build script compiles these files with the user's toolchain. This root exists so that they are linted and tested
//! here too. Everything is inlined into the kernels, so only their object files are linked.
//!
//! Every function is `unsafe` on the same terms: the processor has the module's instruction set, and each cell that is
//! addressed and not masked off exists.

#![allow(clippy::missing_safety_doc, missing_docs, unsafe_op_in_unsafe_fn)]

#[macro_use]
pub mod common;
#[cfg(target_arch = "x86_64")]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
pub mod avx512;
pub mod portable;

/// The portable form spells out what the others have instructions for, so each checks the other.
#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::{avx2, portable};

    fn with_avx2(test: unsafe fn()) {
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: a test needs only these instructions.
            unsafe { test() }
        } else {
            eprintln!("skipped: this processor has no AVX2");
        }
    }

    #[test]
    fn conversions_of_f16_agree() {
        #[target_feature(enable = "avx2")]
        unsafe fn test() {
            let canonical = |number: f32| if number.is_nan() { u32::MAX } else { number.to_bits() };
            for half in 0..=0xffff {
                let number = avx2::lanes_f32(avx2::from_half(avx2::splat_u32(half)))[0];
                assert_eq!(
                    canonical(portable::lanes_f32(portable::from_half(portable::splat_u32(half)))[0]),
                    canonical(number)
                );
                // Around the tie between this f16 and its neighbour.
                let step = f32::from_bits(number.to_bits() & f32::INFINITY.to_bits()).max(0.5f32.powi(14)) / 1024.0;
                for near in
                    [0.0, 0.49, 0.5, 0.51].map(|share| number + share * step).into_iter().filter(|it| !it.is_nan())
                {
                    let ours = portable::lanes_u32(portable::to_half(portable::splat_f32(near)))[0];
                    assert_eq!(ours, avx2::lanes_u32(avx2::to_half(avx2::splat_f32(near)))[0], "{near}");
                }
            }
        }
        with_avx2(test);
    }

    #[test]
    fn division_through_floats_is_exact() {
        #[target_feature(enable = "avx2")]
        unsafe fn test() {
            let edges = [1, 2, 3, 641, 65_535, 65_537, 6_700_417, (1 << 31) - 1, 1 << 31, u32::MAX - 1, u32::MAX];
            for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                assert_eq!(
                    avx2::lanes_u32(avx2::div_u32(avx2::splat_u32(a), avx2::splat_u32(b))),
                    [a / b; avx2::LANES]
                );
            }
        }
        with_avx2(test);
    }
}
