//! The words to which kernels store their faults. They are in host memory, so a wait reads them with no transfer.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaContext, DriverError};

use super::mapped::{Mapped, PAGE_BYTES};
use super::tenancy::Lodged;
use crate::{Error, Kernel};

const PAGE_WORDS: usize = PAGE_BYTES / 4;

pub(super) struct Faults {
    context: Arc<CudaContext>,
    pages: Vec<Lodged<Mapped>>,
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
            self.pages.push(Mapped::zeroed(&self.context, PAGE_BYTES)?);
        }
        self.kernels.push(kernel);
        Ok(self.pages[index / PAGE_WORDS].device + (index % PAGE_WORDS * 4) as u64)
    }

    /// Clears all faults, and returns them.
    pub(super) fn take(&self) -> Vec<Error> {
        let words = self.kernels.iter().zip(self.pages.iter().flat_map(|page| page.words()));
        let raised = words.filter(|(_, word)| word.load(Ordering::Relaxed) != 0);
        raised.map(|(kernel, word)| Error::fault(kernel, word.swap(0, Ordering::Relaxed) - 1)).collect()
    }
}
