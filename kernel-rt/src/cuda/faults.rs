//! The words to which kernels store their faults. They are host memory that the GPU reaches, so a wait reads them
//! with no transfer.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::{self, CUdeviceptr};
use cudarc::driver::{CudaContext, DriverError, result};

use crate::{Error, Kernel};

const PAGE_WORDS: usize = 1024;

struct Page {
    host: NonNull<[AtomicU32; PAGE_WORDS]>,
    device: CUdeviceptr,
}

// SAFETY: the page is only ever accessed atomically, and any thread may free it.
unsafe impl Send for Page {}

pub(super) struct Faults {
    context: Arc<CudaContext>,
    pages: Vec<Page>,
    /// The owner of each word, in order.
    kernels: Vec<&'static Kernel>,
}

impl Faults {
    pub(super) fn new(context: &Arc<CudaContext>) -> Self {
        Self { context: context.clone(), pages: Vec::new(), kernels: Vec::new() }
    }

    /// The device address of a new word.
    pub(super) fn word_for(&mut self, kernel: &'static Kernel) -> Result<CUdeviceptr, DriverError> {
        let index = self.kernels.len();
        if index == self.pages.len() * PAGE_WORDS {
            self.add_page()?;
        }
        self.kernels.push(kernel);
        Ok(self.pages[index / PAGE_WORDS].device + (index % PAGE_WORDS * 4) as u64)
    }

    fn add_page(&mut self) -> Result<(), DriverError> {
        self.context.bind_to_thread()?;
        let mut device = 0;
        // SAFETY: the context is current, and the allocation is zeroed within its size before it is used.
        let host = unsafe {
            let host = result::malloc_host(PAGE_WORDS * 4, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            host.cast::<u32>().write_bytes(0, PAGE_WORDS);
            let mapped = sys::cuMemHostGetDevicePointer_v2(&raw mut device, host, 0).result();
            mapped.inspect_err(|_| _ = result::free_host(host))?;
            NonNull::new_unchecked(host.cast())
        };
        self.pages.push(Page { host, device });
        Ok(())
    }

    /// Clears all faults, and returns one of them.
    pub(super) fn take(&self) -> Result<(), Error> {
        // SAFETY: each page is initialised, and lives as long as `self`.
        let words = self.pages.iter().flat_map(|page| unsafe { page.host.as_ref() });
        let mut result = Ok(());
        for (kernel, word) in self.kernels.iter().zip(words) {
            if word.load(Ordering::Relaxed) != 0 {
                result = result.and(Err(Error::fault(kernel, word.swap(0, Ordering::Relaxed) - 1)));
            }
        }
        result
    }
}

impl Drop for Faults {
    fn drop(&mut self) {
        _ = self.context.bind_to_thread();
        for page in &self.pages {
            // SAFETY: the device waited for its stream before it dropped this.
            _ = unsafe { result::free_host(page.host.as_ptr().cast()) };
        }
    }
}
