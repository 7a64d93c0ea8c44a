//! The ways in which a host type can lie in a struct or a uniform.

use std::marker::PhantomData;

use super::{Codec, Plain};
use crate::Error;

/// A layout for `T`. The items mean what they do in [`Codec`].
#[expect(missing_docs, reason = "documented in `Codec`")]
pub trait Format<T> {
    const SIZE: usize;
    const TAIL_STRIDE: usize = 0;
    const PLAIN: Option<Plain<T>> = None;

    fn tail_len(_value: &T) -> usize {
        0
    }

    fn write(value: &T, out: &mut [u8]);

    fn read(bytes: &[u8]) -> T;

    #[doc(hidden)]
    #[inline]
    fn write_at(value: &T, out: &mut [u8], offset: usize) {
        Self::write(value, &mut out[offset..]);
    }

    #[doc(hidden)]
    #[inline]
    fn read_at(bytes: &[u8], offset: usize) -> T {
        Self::read(&bytes[offset..])
    }

    fn encode(value: &T) -> Vec<u8> {
        if let Some(plain) = Self::PLAIN {
            return plain.bytes(std::slice::from_ref(value)).to_vec();
        }
        let mut bytes = vec![0; Self::SIZE + Self::tail_len(value) * Self::TAIL_STRIDE];
        Self::write(value, &mut bytes);
        bytes
    }

    fn decode(bytes: &[u8]) -> Result<T, Error> {
        if bytes.len() < Self::SIZE {
            let name = std::any::type_name::<T>();
            return Err(Error::invalid(format!("`{name}` takes {} bytes, but there are {}", Self::SIZE, bytes.len())));
        }
        Ok(Self::read(bytes))
    }
}

/// The layout of the type's own [`Codec`].
pub enum Own {}

/// The layout of a Rust kernel's struct as a uniform, where that differs from its layout in a buffer.
pub enum Std140 {}

/// An array, matrix or tail whose elements are `BYTES` apart, each in the format `F`.
pub struct Stride<const BYTES: usize, F = Own>(PhantomData<F>);

impl<T: Codec> Format<T> for Own {
    const SIZE: usize = T::SIZE;
    const TAIL_STRIDE: usize = T::TAIL_STRIDE;
    const PLAIN: Option<Plain<T>> = T::PLAIN;

    #[inline]
    fn tail_len(value: &T) -> usize {
        value.tail_len()
    }

    #[inline]
    fn write(value: &T, out: &mut [u8]) {
        value.write(out);
    }

    #[inline]
    fn read(bytes: &[u8]) -> T {
        T::read(bytes)
    }
}

impl<T, F: Format<T>, const BYTES: usize, const N: usize> Format<[T; N]> for Stride<BYTES, F> {
    const SIZE: usize = BYTES * N;
    const PLAIN: Option<Plain<[T; N]>> = Plain::array(F::PLAIN, BYTES);

    #[inline]
    fn write(values: &[T; N], out: &mut [u8]) {
        write_all::<T, F>(values, BYTES, out);
    }

    #[inline]
    fn read(bytes: &[u8]) -> [T; N] {
        read_array::<T, F, N>(bytes, BYTES)
    }
}

/// For arrays too large for the stack.
impl<T, F: Format<T>, const BYTES: usize, const N: usize> Format<Box<[T; N]>> for Stride<BYTES, F> {
    const SIZE: usize = BYTES * N;

    fn write(values: &Box<[T; N]>, out: &mut [u8]) {
        write_all::<T, F>(&values[..], BYTES, out);
    }

    fn read(bytes: &[u8]) -> Box<[T; N]> {
        read_boxed::<T, F, N>(bytes, BYTES)
    }
}

impl<T, F: Format<T>, const BYTES: usize> Format<Vec<T>> for Stride<BYTES, F> {
    const SIZE: usize = 0;
    const TAIL_STRIDE: usize = BYTES;

    fn tail_len(values: &Vec<T>) -> usize {
        values.len()
    }

    fn write(values: &Vec<T>, out: &mut [u8]) {
        write_all::<T, F>(values, BYTES, out);
    }

    fn read(bytes: &[u8]) -> Vec<T> {
        read_all::<T, F>(bytes, BYTES)
    }
}

#[inline]
pub(super) fn write_all<T, F: Format<T>>(values: &[T], stride: usize, out: &mut [u8]) {
    let out = &mut out[..values.len() * stride];
    match F::PLAIN {
        Some(plain) if stride == size_of::<T>() => out.copy_from_slice(plain.bytes(values)),
        _ => out.chunks_exact_mut(stride.max(1)).zip(values).for_each(|(slot, value)| F::write(value, slot)),
    }
}

#[inline]
pub(super) fn read_all<T, F: Format<T>>(bytes: &[u8], stride: usize) -> Vec<T> {
    bytes.chunks_exact(stride.max(1)).map(F::read).collect()
}

#[inline]
pub(super) fn read_array<T, F: Format<T>, const N: usize>(bytes: &[u8], stride: usize) -> [T; N] {
    let bytes = &bytes[..N * stride];
    std::array::from_fn(|index| F::read(&bytes[index * stride..]))
}

pub(super) fn read_boxed<T, F: Format<T>, const N: usize>(bytes: &[u8], stride: usize) -> Box<[T; N]> {
    let values: Vec<T> = (0..N).map(|index| F::read(&bytes[index * stride..])).collect();
    values.try_into().ok().expect("exactly N values were read")
}
