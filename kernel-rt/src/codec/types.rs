//! Codecs for numbers, arrays, and the vectors and matrices that need padding.

use super::format::{read_array, read_boxed, write_all};
use super::{Codec, Own, Plain};
use crate::{bf16, f16};

macro_rules! numbers {
    ($($number:ty: $to_bytes:expr, $from_bytes:expr;)*) => {$(
        impl Codec for $number {
            const SIZE: usize = size_of::<Self>();
            // SAFETY: a number has no padding, and every bit pattern is one.
            const PLAIN: Option<Plain<Self>> = Some(unsafe { Plain::new() });

            #[inline]
            fn write(&self, out: &mut [u8]) {
                out[..Self::SIZE].copy_from_slice(&$to_bytes(*self));
            }

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                $from_bytes(*bytes.first_chunk().expect("too few bytes for a number"))
            }
        }

        impl Number for $number {}
    )*};
    (primitive $($number:ty),*) => {
        numbers!($($number: Self::to_le_bytes, Self::from_le_bytes;)*);
    };
    (narrow $($number:ty),*) => {
        numbers!($(
            $number: |value: Self| value.to_bits().to_le_bytes(), |bytes| Self::from_bits(u16::from_le_bytes(bytes));
        )*);
    };
}

/// The types of a vector's components.
pub trait Number: Codec {}

numbers!(primitive u8, i8, u16, i16, u32, i32, u64, i64, f32, f64);
numbers!(narrow f16, bf16);
#[cfg(feature = "half")]
numbers!(narrow half::f16, half::bf16);

/// The message that says nothing.
impl Codec for () {
    const SIZE: usize = 0;

    fn write(&self, _: &mut [u8]) {}

    fn read(_: &[u8]) -> Self {}
}

/// Four bytes, as in std140.
impl Codec for bool {
    const SIZE: usize = 4;

    #[inline]
    fn write(&self, out: &mut [u8]) {
        u32::from(*self).write(out);
    }

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        u32::read(bytes) != 0
    }
}

impl<T: Codec, const N: usize> Codec for [T; N] {
    const SIZE: usize = T::SIZE * N;
    const PLAIN: Option<Plain<Self>> = Plain::array(T::PLAIN, T::SIZE);

    #[inline]
    fn write(&self, out: &mut [u8]) {
        write_all::<T, Own>(self, T::SIZE, out);
    }

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        read_array::<T, Own, N>(bytes, T::SIZE)
    }
}

/// For arrays too large for the stack.
impl<T: Codec, const N: usize> Codec for Box<[T; N]> {
    const SIZE: usize = T::SIZE * N;

    fn write(&self, out: &mut [u8]) {
        write_all::<T, Own>(&self[..], T::SIZE, out);
    }

    fn read(bytes: &[u8]) -> Self {
        read_boxed::<T, Own, N>(bytes, T::SIZE)
    }
}

/// A three-component vector, or a matrix of such columns, as the element of a buffer.
///
/// There each takes the room of four components, so `array<vec3<f32>>` is `Buffer<Padded<[f32; 3]>>`, and
/// `array<mat2x3<f32>>` is `Buffer<Padded<[[f32; 3]; 2]>>`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Padded<T>(pub T);

impl<T> From<T> for Padded<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T: Number> Codec for Padded<[T; 3]> {
    const SIZE: usize = 4 * T::SIZE;

    #[inline]
    fn write(&self, out: &mut [u8]) {
        self.0.write(out);
    }

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self(Codec::read(bytes))
    }
}

impl<T: Number, const COLUMNS: usize> Codec for Padded<[[T; 3]; COLUMNS]> {
    const SIZE: usize = COLUMNS * 4 * T::SIZE;

    #[inline]
    fn write(&self, out: &mut [u8]) {
        write_all::<_, Own>(&self.0, 4 * T::SIZE, out);
    }

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self(read_array::<_, Own, COLUMNS>(bytes, 4 * T::SIZE))
    }
}
