//! What vectors need of their components.
//!
//! Only [`Rsqrt`] is in the prelude. The other traits cannot be named from outside.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

/// The reciprocal of the square root, which GPUs have as one instruction.
pub trait Rsqrt {
    /// `1.0 / self.sqrt()`. In a kernel it may be off by 4 ULP.
    fn rsqrt(self) -> Self;
}

/// Declares a trait whose methods are the inherent ones of the same name, and implements it.
macro_rules! forward {
    ($name:ident: [$($bounds:tt)*] for $($ty:ty),+; $constants:tt $methods:tt) => {
        forward!(@declare $name [$($bounds)*] $constants $methods);
        $(forward!(@implement $name $ty; $constants $methods);)+
    };
    (@declare $name:ident [$($bounds:tt)*] { $($constant:ident = $value:expr;)* } { $($method:ident($($argument:ident),*) -> $result:ty;)* }) => {
        pub trait $name: $($bounds)* {
            $(const $constant: Self;)*
            $(fn $method(self $(, $argument: Self)*) -> $result;)*
        }
    };
    (@implement $name:ident $ty:ty; { $($constant:ident = $value:expr;)* } { $($method:ident($($argument:ident),*) -> $result:ty;)* }) => {
        impl $name for $ty {
            $(const $constant: Self = $value;)*
            $(fn $method(self $(, $argument: Self)*) -> $result {
                forward!(@call $ty, self, $method $(, $argument)*)
            })*
        }
    };
    (@call $ty:ty, $this:expr, as_f32) => { $this as f32 };
    (@call $ty:ty, $this:expr, as_f64) => { $this as f64 };
    (@call $ty:ty, $this:expr, as_i32) => { $this as i32 };
    (@call $ty:ty, $this:expr, as_u32) => { $this as u32 };
    (@call $ty:ty, $this:expr, least_of, $other:expr) => { <$ty>::min($this, $other) };
    (@call $ty:ty, $this:expr, greatest_of, $other:expr) => { <$ty>::max($this, $other) };
    (@call $ty:ty, $this:expr, $method:ident $(, $argument:expr)*) => { <$ty>::$method($this $(, $argument)*) };
}

forward! {
    Number: [
        Copy + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
            + Rem<Output = Self>
    ] for f32, f64, i32, u32;
    {
        ZERO = 0 as Self;
        ONE = 1 as Self;
        LEAST = Self::MIN;
        GREATEST = Self::MAX;
    } {
        least_of(other) -> Self;
        greatest_of(other) -> Self;
        rem_euclid(other) -> Self;
        as_f32() -> f32;
        as_f64() -> f64;
        as_i32() -> i32;
        as_u32() -> u32;
    }
}

forward! {
    Signed: [Number + Neg<Output = Self>] for f32, f64, i32;
    {
        NEG_ONE = -1 as Self;
    } {
        abs() -> Self;
        signum() -> Self;
    }
}

forward! {
    Float: [Signed] for f32, f64;
    {
        HALF = 0.5;
        UNBOUNDED = Self::INFINITY;
        NEG_UNBOUNDED = Self::NEG_INFINITY;
    } {
        ceil() -> Self;
        copysign(sign) -> Self;
        exp() -> Self;
        floor() -> Self;
        fract() -> Self;
        is_finite() -> bool;
        is_nan() -> bool;
        mul_add(factor, addend) -> Self;
        powf(exponent) -> Self;
        recip() -> Self;
        round() -> Self;
        sqrt() -> Self;
        trunc() -> Self;
    }
}

impl<T: Float> Rsqrt for T {
    fn rsqrt(self) -> Self {
        self.sqrt().recip()
    }
}
