//! The proof that a type is nothing but its bytes, and the casts that rest on it.

use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use std::marker::PhantomData;
use std::slice;

/// Proves that `T` has no padding and no destructor, and that every bit pattern is a valid `T`.
pub struct Plain<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Plain<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Plain<T> {}

impl<T> Plain<T> {
    /// # Safety
    /// `T` must have no padding and no destructor, and every bit pattern must be a valid `T`.
    pub const unsafe fn new() -> Self {
        Self(PhantomData)
    }

    /// The proof for a struct whose fields are plain and fill it, each at its encoded offset.
    ///
    /// # Safety
    /// `fields` must give, for each field of `T`, its [`Self::size`], its offset in `T` and its encoded offset.
    #[doc(hidden)]
    pub const unsafe fn of_struct(size: usize, mut fields: &[(Option<usize>, usize, usize)]) -> Option<Self> {
        let mut filled = 0;
        while let [(Some(bytes), offset, encoded), rest @ ..] = fields
            && *offset == *encoded
        {
            filled += *bytes;
            fields = rest;
        }
        let dense = fields.is_empty() && filled == size && size == size_of::<T>();
        if dense && !std::mem::needs_drop::<T>() { Some(Self(PhantomData)) } else { None }
    }

    /// The size of `T`, if it is plain.
    #[doc(hidden)]
    pub const fn size(proof: Option<Self>) -> Option<usize> {
        if proof.is_some() { Some(size_of::<T>()) } else { None }
    }

    /// The proof for an array whose encoded elements are `stride` bytes apart.
    pub(super) const fn array<const N: usize>(element: Option<Self>, stride: usize) -> Option<Plain<[T; N]>> {
        if element.is_some() && stride == size_of::<T>() { Some(Plain(PhantomData)) } else { None }
    }

    pub(crate) fn bytes(self, values: &[T]) -> &[u8] {
        // SAFETY: `T` has no padding, so every byte of the slice is initialised.
        unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
    }

    pub(crate) fn bytes_mut(self, values: &mut [T]) -> &mut [u8] {
        // SAFETY: `T` has no padding, and whatever is written leaves valid values.
        unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
    }

    /// A copy of the whole values in `bytes`, which need not be aligned.
    #[inline]
    pub(super) fn to_vec(self, bytes: &[u8]) -> Vec<T> {
        let len = bytes.len().checked_div(size_of::<T>()).unwrap_or(0);
        let mut values = Vec::<T>::with_capacity(len);
        // SAFETY: both sides have room for `len` values and are apart, and any bytes are valid values.
        unsafe {
            values.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), len * size_of::<T>());
            values.set_len(len);
        }
        values
    }

    /// `len` values of all zeros, in pages that the system need not touch yet.
    pub(crate) fn zeroed(self, len: usize) -> Vec<T> {
        let layout = Layout::array::<T>(len).expect("as many bytes exist already");
        if layout.size() == 0 {
            return Vec::new();
        }
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) };
        if start.is_null() {
            handle_alloc_error(layout);
        }
        // SAFETY: the global allocator gave room for exactly `len` values, and all zeros is a valid `T`.
        unsafe { Vec::from_raw_parts(start.cast(), len, len) }
    }
}
