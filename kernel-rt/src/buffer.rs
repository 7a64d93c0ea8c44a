//! Typed arrays in a device's memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, RangeBounds};
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use crate::backend::Region;
use crate::codec::{decode_slice, encode_slice};
use crate::cpu::HostMemory;
use crate::{Codec, Device, Error};

/// An array of `T` on a [`Device`], which makes it with [`upload`](Device::upload) or [`zeroed`](Device::zeroed).
///
/// `T` alone decides its bytes. If `T` ends in an array of run-time size, the buffer holds one value.
pub struct Buffer<T> {
    pub(crate) region: Region,
    element: PhantomData<fn(T) -> T>,
}

impl<T> Buffer<T> {
    pub(crate) fn new(region: Region) -> Self {
        Self { region, element: PhantomData }
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.region.device
    }

    /// Its place in the device's memory.
    #[inline]
    pub fn region(&self) -> &Region {
        &self.region
    }

    /// The same bytes, as an array of another type. Bytes past the last whole element stay, out of reach.
    pub fn cast<U: Codec>(self) -> Buffer<U> {
        Buffer::new(self.region)
    }
}

impl<T: Codec> Buffer<T> {
    /// The number of values.
    pub fn len(&self) -> usize {
        match T::TAIL_STRIDE {
            0 => self.region.size.checked_div(T::SIZE).unwrap_or(0),
            _ => usize::from(self.region.size >= T::SIZE),
        }
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the launches so far, and downloads the values.
    ///
    /// # Errors
    /// If one of those launches faulted, or the device failed.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        if let Some(plain) = T::PLAIN.filter(|_| size_of::<T>() == T::SIZE) {
            let mut values = plain.zeroed(self.len());
            self.read_bytes(plain.bytes_mut(&mut values))?;
            return Ok(values);
        }
        let mut bytes = vec![0; self.region.size];
        self.read_bytes(&mut bytes)?;
        Ok(decode_slice(&bytes))
    }

    /// Like [`Self::to_vec`], with no copy for a buffer that [`Device::upload_vec`] wrapped.
    ///
    /// # Errors
    /// As for [`Self::to_vec`].
    pub fn into_vec(mut self) -> Result<Vec<T>, Error> {
        self.device().wait()?;
        let size = self.region.size;
        let memory = Arc::get_mut(&mut self.region.memory).and_then(|memory| memory.downcast_mut::<HostMemory>());
        match memory.and_then(|memory| memory.take_vec(size)) {
            Some(values) => Ok(values),
            None => self.to_vec(),
        }
    }

    /// Like [`Self::to_vec`], into a slice of the same length.
    ///
    /// # Errors
    /// If the lengths differ, and as for [`Self::to_vec`].
    pub fn read(&self, out: &mut [T]) -> Result<(), Error> {
        if out.len() != self.len() {
            return Err(Error::invalid(format!("cannot read {} values into a slice of {}", self.len(), out.len())));
        }
        match T::PLAIN.filter(|_| size_of::<T>() == T::SIZE) {
            Some(plain) => self.read_bytes(plain.bytes_mut(out))?,
            None => out.iter_mut().zip(self.to_vec()?).for_each(|(slot, value)| *slot = value),
        }
        Ok(())
    }

    /// Overwrites all the values, after the launches so far. [`Self::range_mut`] picks some of them.
    ///
    /// # Errors
    /// If the sizes differ, or the device failed.
    pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
        let bytes = encode_slice(values)?;
        if bytes.len() != self.region.size {
            let (given, size) = (bytes.len(), self.region.size);
            return Err(Error::invalid(format!("cannot overwrite a buffer of {size} bytes with {given} bytes")));
        }
        if bytes.is_empty() { Ok(()) } else { self.device().backend.write(&self.region, &bytes) }
    }

    /// Queues a copy of another buffer of the same device and size.
    ///
    /// # Errors
    /// If the devices or sizes differ, or the device failed.
    pub fn copy_from(&mut self, from: &Self) -> Result<(), Error> {
        self.device().check_copy(&from.region, &self.region)?;
        if self.region.size == 0 { Ok(()) } else { self.device().backend.copy(&from.region, &self.region) }
    }

    /// Some of the values, as a buffer to read.
    ///
    /// # Errors
    /// If the range is out of bounds.
    pub fn range(&self, range: impl RangeBounds<usize>) -> Result<BufferRange<'_, T>, Error> {
        Ok(BufferRange(self.part(range)?, PhantomData))
    }

    /// Some of the values, as a buffer to read and write.
    ///
    /// # Errors
    /// If the range is out of bounds.
    pub fn range_mut(&mut self, range: impl RangeBounds<usize>) -> Result<BufferRangeMut<'_, T>, Error> {
        Ok(BufferRangeMut(self.part(range)?, PhantomData))
    }

    /// The values in place. That needs the CPU device, a `T` that is its own encoding, and memory that no range or
    /// [`Sequence`](crate::Sequence) shares.
    pub fn as_slice(&self) -> Option<&[T]> {
        // SAFETY: see `in_place`. While `self` is borrowed, new handles to the memory can only read.
        self.in_place().map(|values| unsafe { &*values })
    }

    /// Like [`Self::as_slice`], for writing.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: see `in_place`. While `self` is borrowed, no new handle to the memory can be made.
        self.in_place().map(|values| unsafe { &mut *values })
    }

    /// The values, if they are valid and aligned `T`s in host memory that only this handle reaches.
    fn in_place(&self) -> Option<*mut [T]> {
        let memory = self.region.memory.downcast_ref::<HostMemory>().filter(|_| T::PLAIN.is_some())?;
        let start = memory.address_of(&self.region).cast::<T>();
        let alone = Arc::strong_count(&self.region.memory) == 1;
        // Pairs with the release by which the last other handle was dropped.
        fence(Ordering::Acquire);
        let len = self.region.size.checked_div(size_of::<T>())?;
        (alone && start.is_aligned()).then(|| std::ptr::slice_from_raw_parts_mut(start, len))
    }

    /// Fills `bytes`, which are no more than the buffer's, from its start.
    fn read_bytes(&self, bytes: &mut [u8]) -> Result<(), Error> {
        match bytes.len() {
            0 => self.device().wait(),
            size if size == self.region.size => self.device().backend.read(&self.region, bytes),
            size => self.device().backend.read(&Region { size, ..self.region.clone() }, bytes),
        }
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        let len = self.len();
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if T::TAIL_STRIDE != 0 {
            return Err(Error::invalid("a buffer whose value ends in an array of run-time size has no ranges"));
        }
        if start > end || end > len {
            return Err(Error::invalid(format!("the range {start}..{end} is not within a buffer of {len} values")));
        }
        let (offset, size) = (self.region.offset + start * T::SIZE, (end - start) * T::SIZE);
        Ok(Self::new(Region { offset, size, ..self.region.clone() }))
    }
}

impl<T: Codec> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len()).field("device", self.device()).finish()
    }
}

/// Part of a [`Buffer`], which can stand wherever a `&Buffer` does.
pub struct BufferRange<'a, T>(Buffer<T>, PhantomData<&'a ()>);

/// Part of a [`Buffer`], which can stand wherever a `&mut Buffer` does.
pub struct BufferRangeMut<'a, T>(Buffer<T>, PhantomData<&'a mut ()>);

impl<T> Deref for BufferRange<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

impl<T> Deref for BufferRangeMut<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

impl<T> DerefMut for BufferRangeMut<'_, T> {
    fn deref_mut(&mut self) -> &mut Buffer<T> {
        &mut self.0
    }
}
