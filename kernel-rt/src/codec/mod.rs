//! Host values to the bytes that a kernel sees, and back.
//!
//! A type's [`Codec`] is its layout in a buffer. The same host type can lie differently elsewhere: `[[f32; 3]; 3]` is
//! dense as an array of arrays, and padded as a matrix. So a struct's fields and a launch's uniforms name a [`Format`].
//! Bytes are little-endian, and padding is zero.

mod format;
#[cfg(feature = "glam")]
mod glam;
mod plain;
mod types;

use std::borrow::Cow;
use std::mem::MaybeUninit;

pub use format::{Format, Own, Std140, Stride};
pub use plain::Plain;
pub use types::Padded;

use crate::Error;

/// A type that can be the element of a [`Buffer`](crate::Buffer). Generated bindings implement it with
/// [`codec!`](crate::codec!).
pub trait Codec: Sized + Send + Sync + 'static {
    /// The bytes of a value with its padding, or those before its tail if it has one.
    const SIZE: usize;
    /// The stride of the array of run-time size at its end, or 0 if there is none.
    const TAIL_STRIDE: usize = 0;
    /// Present if a value's bytes in memory are already its encoding.
    const PLAIN: Option<Plain<Self>> = None;

    /// The number of elements in the tail.
    fn tail_len(&self) -> usize {
        0
    }

    /// Writes the value at the start of `out`, and leaves the padding as it is.
    ///
    /// # Panics
    /// If `out` is shorter than [`Self::encoded_len`].
    fn write(&self, out: &mut [u8]);

    /// Reads a value from the start of `bytes`. A tail takes all the whole elements that follow.
    ///
    /// # Panics
    /// If `bytes` is shorter than [`Self::SIZE`].
    fn read(bytes: &[u8]) -> Self;

    /// The size of this value's encoding.
    #[inline]
    fn encoded_len(&self) -> usize {
        Self::SIZE + self.tail_len() * Self::TAIL_STRIDE
    }

    /// The value's bytes.
    fn encode(&self) -> Vec<u8> {
        Own::encode(self)
    }

    /// The value that `bytes` hold.
    ///
    /// # Errors
    /// If there are too few.
    fn decode(bytes: &[u8]) -> Result<Self, Error> {
        Own::decode(bytes)
    }
}

/// The bytes of a buffer that holds `values`. They are borrowed where the layouts match.
///
/// # Errors
/// If `T` has a tail and there is not exactly one value.
#[inline]
pub fn encode_slice<T: Codec>(values: &[T]) -> Result<Cow<'_, [u8]>, Error> {
    if let Some(plain) = T::PLAIN {
        return Ok(Cow::Borrowed(plain.bytes(values)));
    }
    if T::TAIL_STRIDE != 0 {
        let [value] = values else { return Err(not_one_value::<T>(values.len())) };
        return Ok(Cow::Owned(value.encode()));
    }
    let size = values.len().checked_mul(T::SIZE).expect("the encoding is larger than memory");
    let mut bytes = Vec::with_capacity(size);
    // Each value's room is zeroed just before it is written, so the optimiser stores zeros only to the padding.
    for (room, value) in bytes.spare_capacity_mut().chunks_exact_mut(T::SIZE.max(1)).zip(values) {
        room.fill(MaybeUninit::new(0));
        // SAFETY: every byte of `room` has just been initialised.
        value.write(unsafe { room.assume_init_mut() });
    }
    // SAFETY: the capacity is at least `size`, and the loop initialised `T::SIZE` bytes for each value.
    unsafe { bytes.set_len(size) };
    Ok(Cow::Owned(bytes))
}

/// The whole values that a buffer's `bytes` hold.
#[inline]
pub fn decode_slice<T: Codec>(bytes: &[u8]) -> Vec<T> {
    if let Some(plain) = T::PLAIN {
        return plain.to_vec(bytes);
    }
    match T::TAIL_STRIDE {
        0 => format::read_all::<T, Own>(bytes, T::SIZE),
        _ => T::decode(bytes).into_iter().collect(),
    }
}

pub(crate) fn not_one_value<T>(count: usize) -> Error {
    let name = std::any::type_name::<T>();
    Error::invalid(format!("`{name}` ends in an array of run-time size, so a buffer holds one value, not {count}"))
}

/// Implements [`Codec`] for a struct, from its size and the type and offset of each field.
///
/// A field that does not lie as its own codec says names a [`Format`] after `as`. If the last field is a `Vec`, the
/// size is that field's offset. With `Std140 for` in front, it implements that format instead.
///
/// ```
/// use kernel_rt::codec::{Codec, Stride};
///
/// #[repr(C)]
/// struct Path {
///     closed: u32,
///     points: Vec<[f32; 3]>,
/// }
/// kernel_rt::codec!(Path, 16 { closed: u32 = 0, points: Vec<[f32; 3]> = 16 as Stride<16> });
///
/// assert_eq!(Path { closed: 1, points: vec![[0.0; 3]; 2] }.encode().len(), 48);
/// ```
#[macro_export]
macro_rules! codec {
    (Std140 for $name:ty, $size:literal { $($field:tt: $ty:ty = $offset:literal $(as $format:ty)?),* $(,)? }) => {
        impl $crate::codec::Format<$name> for $crate::codec::Std140 {
            $crate::codec!(@items $name, $size, value [value: &$name]
                $($field $ty, $offset, $crate::codec!(@format $($format)?);)*);
        }
    };
    ($name:ty, $size:literal { $($field:tt: $ty:ty = $offset:literal $(as $format:ty)?),* $(,)? }) => {
        impl $crate::Codec for $name {
            $crate::codec!(@items $name, $size, self [&self]
                $($field $ty, $offset, $crate::codec!(@format $($format)?);)*);
        }
    };
    (@format) => { $crate::codec::Own };
    (@format $format:ty) => { $format };
    (@items $name:ty, $size:literal, $value:tt [$($receiver:tt)*] $($field:tt $ty:ty, $offset:literal, $format:ty;)*) => {
        const SIZE: usize = $size;
        const TAIL_STRIDE: usize = 0 $(| <$format as $crate::codec::Format<$ty>>::TAIL_STRIDE)*;
        // SAFETY: `read` names every field with its type, so these are all the fields.
        const PLAIN: ::core::option::Option<$crate::codec::Plain<$name>> = unsafe {
            $crate::codec::Plain::of_struct($size, &[$((
                $crate::codec::Plain::size(<$format as $crate::codec::Format<$ty>>::PLAIN),
                ::core::mem::offset_of!($name, $field),
                $offset,
            )),*])
        };

        #[inline]
        fn tail_len($($receiver)*) -> usize {
            0 $(| <$format as $crate::codec::Format<$ty>>::tail_len(&$value.$field))*
        }

        #[inline]
        fn write($($receiver)*, out: &mut [u8]) {
            $(<$format as $crate::codec::Format<$ty>>::write_at(&$value.$field, out, $offset);)*
        }

        #[inline]
        fn read(bytes: &[u8]) -> $name {
            type __Struct = $name;
            __Struct { $($field: <$format as $crate::codec::Format<$ty>>::read_at(bytes, $offset)),* }
        }
    };
}
