//! Device memory. It is allocated and freed as cudarc does it, so that a `CudaSlice` can become one and back.

use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DriverError, result};

use super::mapped::Mapped;
use super::tenancy::Lodged;
use crate::Error;
use crate::backend::Region;

pub(super) struct Allocation {
    /// Zero once the memory has been given away.
    pub address: CUdeviceptr,
    pub stream: Arc<CudaStream>,
}

impl Allocation {
    fn new(stream: &Arc<CudaStream>, size: usize) -> Result<Self, DriverError> {
        stream.context().bind_to_thread()?;
        // The driver refuses an empty allocation.
        let size = size.max(1);
        // SAFETY: the stream is alive and its context is current. Both callers fill the memory before any use.
        let address = unsafe {
            match stream.context().has_async_alloc() {
                true => result::malloc_async(stream.cu_stream(), size)?,
                false => result::malloc_sync(size)?,
            }
        };
        Ok(Self { address, stream: stream.clone() })
    }

    pub(super) fn zeroed(stream: &Arc<CudaStream>, size: usize) -> Result<Self, DriverError> {
        let allocation = Self::new(stream, size)?;
        // SAFETY: the allocation has that size.
        unsafe { result::memset_d8_async(allocation.address, 0, size.max(1), stream.cu_stream()) }?;
        Ok(allocation)
    }

    pub(super) fn holding(stream: &Arc<CudaStream>, bytes: &[u8]) -> Result<Self, DriverError> {
        let allocation = Self::new(stream, bytes.len())?;
        // SAFETY: the allocation has that size, and `new` made the context current.
        unsafe { upload(stream, allocation.address, bytes) }?;
        Ok(allocation)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let context = self.stream.context();
        if self.address == 0 || context.bind_to_thread().is_err() {
            return;
        }
        // SAFETY: this owns the memory, and all work on it is in this stream, before the free.
        _ = unsafe {
            match context.has_async_alloc() {
                true => result::free_async(self.address, self.stream.cu_stream()),
                false => self.stream.synchronize().and_then(|()| result::free_sync(self.address)),
            }
        };
    }
}

pub(super) fn address_of(region: &Region) -> Result<CUdeviceptr, Error> {
    let mapped = |_| region.memory::<Lodged<Mapped>>().map(|mapped| mapped.device);
    Ok(region.memory::<Allocation>().map(|allocation| allocation.address).or_else(mapped)? + region.offset as u64)
}

/// Queues a copy to the device, and returns when `bytes` is no longer read.
///
/// # Safety
/// The stream's context must be current, and `to` must have room for `bytes`.
pub(super) unsafe fn upload(stream: &CudaStream, to: CUdeviceptr, bytes: &[u8]) -> Result<(), DriverError> {
    /// Up to here, another copy on the host is cheaper than a wait.
    const SMALL: usize = 16 << 10;
    match bytes.len() {
        0 => Ok(()),
        // SAFETY: the driver has staged pageable memory, which a new vector is, by the time it returns.
        1..=SMALL => unsafe { result::memcpy_htod_async(to, &Vec::from(bytes), stream.cu_stream()) },
        // SAFETY: the caller's memory may be pinned, and then read later, but not after the wait.
        _ => unsafe { result::memcpy_htod_async(to, bytes, stream.cu_stream()) }.and_then(|()| stream.synchronize()),
    }
}
