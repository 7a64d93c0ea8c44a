//! What a device that can keep a kernel resident provides.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::Actors;
use super::unreported::Unreported;
use crate::backend::{Memory, StoredLaunch};
use crate::{Device, Error, ErrorKind};

pub(crate) trait Home {
    /// Allocates zeros that both the host and the device reach.
    fn share(&self, words: usize) -> Result<SharedWords, Error>;

    fn unreported(&self) -> &Unreported;

    /// Starts a launch that was checked, after all work so far.
    fn settle(&self, launch: StoredLaunch, actors: &Actors) -> Result<Box<dyn Residence>, Error>;
}

/// A kernel that was started.
pub(crate) trait Residence: Send {
    /// Tells an actor that there is news in its mailbox.
    fn wake(&self, _actor: usize) {}

    /// Gives the error of a handler that has failed. It does not wait.
    fn check(&self) -> Result<(), Error>;

    /// Whether `join` would return at once.
    fn has_ended(&self) -> bool;

    /// Waits for actors that were told to stop.
    fn join(self: Box<Self>) -> Result<(), Error>;
}

pub(crate) struct SharedWords {
    pub memory: Arc<Memory>,
    words: NonNull<[AtomicU64]>,
}

// SAFETY: the words are atomic, and any thread may free the memory.
unsafe impl Send for SharedWords {}

impl SharedWords {
    /// # Safety
    /// `words` must be initialised and aligned, and stay so while `memory` lives.
    pub(crate) unsafe fn new(memory: Arc<Memory>, words: NonNull<[AtomicU64]>) -> Self {
        Self { memory, words }
    }

    #[inline]
    pub(super) fn words(&self) -> &[AtomicU64] {
        // SAFETY: by the promise of `new`.
        unsafe { self.words.as_ref() }
    }
}

pub(super) fn home_of(device: &Device) -> Result<&dyn Home, Error> {
    #[cfg(feature = "cuda")]
    if let Some(cuda) = device.backend::<crate::cuda::Cuda>() {
        return Ok(cuda);
    }
    let why = || format!("only the CPU and CUDA keep a kernel resident, and not {device}");
    Ok(device.backend::<crate::cpu::Cpu>().ok_or_else(|| Error::new(ErrorKind::Unsupported, why()))?)
}
