//! Host memory that the GPU reaches, so that either side reads what the other wrote with no call to the driver.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use cudarc::driver::sys::{self, CUdeviceptr};
use cudarc::driver::{CudaContext, DriverError, result};

use super::tenancy::Lodged;

pub(super) const PAGE_BYTES: usize = 4096;

pub(super) struct Mapped {
    context: Arc<CudaContext>,
    /// It starts a page.
    pub host: NonNull<u8>,
    pub device: CUdeviceptr,
    size: usize,
}

// SAFETY: any thread may free the memory.
unsafe impl Send for Mapped {}
// SAFETY: once it is shared, the memory is only accessed atomically.
unsafe impl Sync for Mapped {}

impl Mapped {
    /// At least `size` zeros.
    pub(super) fn zeroed(context: &Arc<CudaContext>, size: usize) -> Result<Lodged<Self>, DriverError> {
        // With few sizes, memory that could not be freed soon finds a new use.
        let size = size.max(PAGE_BYTES).next_power_of_two();
        let mapped = match Lodged::reclaim(context, |kept: &Self| kept.size == size) {
            Some(kept) => kept,
            None => Lodged::new(context, Self::allocate(context, size)?),
        };
        // SAFETY: the memory has that size, and nothing else uses it yet.
        unsafe { mapped.host.write_bytes(0, size) };
        Ok(mapped)
    }

    fn allocate(context: &Arc<CudaContext>, size: usize) -> Result<Self, DriverError> {
        context.bind_to_thread()?;
        let mut device = 0;
        // SAFETY: the context is current, and an allocation that succeeds is not null.
        unsafe {
            let host = result::malloc_host(size, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            let mapped = sys::cuMemHostGetDevicePointer_v2(&raw mut device, host, 0).result();
            mapped.inspect_err(|_| _ = result::free_host(host))?;
            Ok(Self { context: context.clone(), host: NonNull::new_unchecked(host.cast()), device, size })
        }
    }

    pub(super) fn words(&self) -> &[AtomicU32] {
        // SAFETY: the memory is aligned and initialised, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.host.as_ptr().cast(), self.size / 4) }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        _ = self.context.bind_to_thread();
        // SAFETY: its owner waited for the kernels that use it.
        _ = unsafe { result::free_host(self.host.as_ptr().cast()) };
    }
}
