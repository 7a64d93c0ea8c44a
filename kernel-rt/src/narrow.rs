//! The two 16-bit floats. Narrowing rounds to nearest even, overflows to infinity, and keeps NaN and zero's sign.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

/// An IEEE 754 half-precision float.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
#[expect(non_camel_case_types, reason = "named like the primitive floats")]
pub struct f16(u16);

/// A float with the range of `f32` and eight bits of precision.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
#[expect(non_camel_case_types, reason = "named like the primitive floats")]
pub struct bf16(u16);

/// The difference between the exponent biases of `f32` and `f16`, in the place of an `f32`'s exponent.
const REBIAS: u32 = (127 - 15) << 23;

impl f16 {
    /// One.
    pub const ONE: Self = Self(0x3c00);

    /// The nearest value.
    pub const fn from_f32(value: f32) -> Self {
        let magnitude = value.abs().to_bits();
        let bits = match magnitude {
            0x7f80_0001.. => 0x7e00,
            0x4780_0000.. => 0x7c00,
            0x3880_0000.. => (magnitude - REBIAS + 0xfff + ((magnitude >> 13) & 1)) >> 13,
            // Adding a half leaves the subnormal, rounded, in the lowest bits.
            _ => (value.abs() + 0.5).to_bits() - 0.5f32.to_bits(),
        };
        Self((bits | ((value.to_bits() >> 16) & 0x8000)) as u16)
    }

    /// The same value, exactly.
    pub const fn to_f32(self) -> f32 {
        let magnitude = (self.0 & 0x7fff) as u32;
        let bits = match magnitude {
            0x7c00.. => (magnitude << 13) | 0x7f80_0000,
            0x0400.. => (magnitude << 13) + REBIAS,
            _ => (magnitude as f32 / 16_777_216.0).to_bits(),
        };
        f32::from_bits(bits | ((self.0 as u32 & 0x8000) << 16))
    }
}

impl bf16 {
    /// One.
    pub const ONE: Self = Self(0x3f80);

    /// The nearest value.
    pub const fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = if value.is_nan() { bits | 0x0040_0000 } else { bits + 0x7fff + ((bits >> 16) & 1) };
        Self((rounded >> 16) as u16)
    }

    /// The same value, exactly.
    pub const fn to_f32(self) -> f32 {
        f32::from_bits((self.0 as u32) << 16)
    }
}

macro_rules! narrow_float {
    ($name:ident) => {
        impl $name {
            /// Positive zero.
            pub const ZERO: Self = Self(0);

            /// The value with these bits.
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// The value's bits.
            pub const fn to_bits(self) -> u16 {
                self.0
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> f32 {
                value.to_f32()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }

        impl Neg for $name {
            type Output = Self;
            fn neg(self) -> Self {
                Self(self.0 ^ 0x8000)
            }
        }

        narrow_float!($name: Add add AddAssign add_assign, Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign, Div div DivAssign div_assign);
    };
    ($name:ident: $($Op:ident $op:ident $Assign:ident $assign:ident),*) => {$(
        impl $Op for $name {
            type Output = Self;
            fn $op(self, other: Self) -> Self {
                Self::from_f32(self.to_f32().$op(other.to_f32()))
            }
        }

        impl $Assign for $name {
            fn $assign(&mut self, other: Self) {
                *self = self.$op(other);
            }
        }
    )*};
}

narrow_float!(f16);
narrow_float!(bf16);
