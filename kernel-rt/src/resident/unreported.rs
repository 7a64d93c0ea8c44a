//! The error of a resident kernel that was dropped, which its device returns at the next wait or download.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::Error;

#[derive(Default)]
pub(crate) struct Unreported {
    /// Spares a wait the lock.
    is_set: AtomicBool,
    error: Mutex<Option<Error>>,
}

impl Unreported {
    pub(super) fn keep(&self, error: Error) {
        self.error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.is_set.store(true, Ordering::Release);
    }

    #[inline]
    pub(crate) fn take(&self) -> Result<(), Error> {
        if !self.is_set.load(Ordering::Relaxed) || !self.is_set.swap(false, Ordering::Acquire) {
            return Ok(());
        }
        self.error.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }
}
