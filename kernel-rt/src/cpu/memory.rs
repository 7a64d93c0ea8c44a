//! The CPU device's allocations, and the claims that keep threads from racing on them.
//!
//! Borrows of a [`Buffer`](crate::Buffer) are not enough, since a recorded sequence reaches its buffers without one.

use std::alloc::{Layout, alloc_zeroed};
use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::backend::Region;
use crate::codec::Plain;
use crate::{Error, ErrorKind};

/// The alignment of our own allocations: a cache line, and the widest vector.
const ALIGNMENT: usize = 64;

/// The value of [`HostMemory::users`] while it is being written.
const WRITER: usize = usize::MAX;

/// Initialised bytes in which any content is valid. Every [`Region`] of one lies within it.
pub(crate) struct HostMemory {
    pub(super) address: *mut u8,
    /// The `Vec` that `address` points into. It is not touched while the bytes are in use.
    owner: Box<dyn Any + Send + Sync>,
    /// The number of readers, or [`WRITER`].
    users: AtomicUsize,
}

// SAFETY: the bytes belong to `owner`, which is `Send`.
unsafe impl Send for HostMemory {}
// SAFETY: threads reach the bytes only under a `Claim`, or through the only handle that there is.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub(super) fn zeroed(size: usize) -> Result<Self, Error> {
        let no_room = || Error::new(ErrorKind::OutOfMemory, format!("no room for a buffer of {size} bytes"));
        // Aligning by hand lets the allocator hand out fresh pages without clearing them.
        let capacity = size.checked_add(ALIGNMENT).ok_or_else(no_room)?;
        let layout = Layout::array::<u8>(capacity).map_err(|_| no_room())?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) };
        if start.is_null() {
            return Err(no_room());
        }
        // SAFETY: the global allocator gave exactly these bytes, all initialised.
        let mut bytes = unsafe { Vec::from_raw_parts(start, capacity, capacity) };
        let address = bytes.as_mut_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT));
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(address, size);
        Ok(Self { address, owner: Box::new((bytes,)), users: AtomicUsize::new(0) })
    }

    pub(crate) fn around<T: Send + Sync + 'static>(mut values: Vec<T>, _: Plain<T>) -> Self {
        Self { address: values.as_mut_ptr().cast(), owner: Box::new(values), users: AtomicUsize::new(0) }
    }

    /// Takes back the vector given to [`Self::around`], if it has this type and `size` bytes.
    /// The caller then drops `self`.
    pub(crate) fn take_vec<T: 'static>(&mut self, size: usize) -> Option<Vec<T>> {
        self.owner.downcast_mut::<Vec<T>>().filter(|values| size_of_val(&values[..]) == size).map(std::mem::take)
    }

    pub(crate) fn address_of(&self, region: &Region) -> *mut u8 {
        self.address.wrapping_add(region.offset())
    }

    fn try_claim(&self, write: bool) -> bool {
        let next = |users| if write { (users == 0).then_some(WRITER) } else { (users < WRITER - 1).then(|| users + 1) };
        self.users.try_update(Ordering::Acquire, Ordering::Relaxed, next).is_ok()
    }

    fn release(&self, write: bool) {
        if write {
            self.users.store(0, Ordering::Release);
        } else {
            self.users.fetch_sub(1, Ordering::Release);
        }
    }
}

/// An allocation to claim, and whether for writing.
pub(super) type Use<'a> = Option<(&'a HostMemory, bool)>;

/// The right to read or write some allocations, until it is dropped.
pub(super) struct Claim<'a>(&'a [Use<'a>]);

impl<'a> Claim<'a> {
    /// Waits until all of `uses` are free. None that is written may be listed twice.
    ///
    /// It holds nothing while it waits, so it cannot deadlock. Waiting is rare: it takes a sequence that runs on one
    /// thread while another uses its buffers.
    pub(super) fn new(uses: &'a [Use<'a>]) -> Self {
        let is_taken = |wanted: &Use| wanted.is_some_and(|(memory, write)| !memory.try_claim(write));
        while let Some(taken) = uses.iter().position(is_taken) {
            drop(Self(&uses[..taken]));
            std::thread::sleep(Duration::from_micros(50));
        }
        Self(uses)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        for (memory, write) in self.0.iter().flatten() {
            memory.release(*write);
        }
    }
}

/// Kernels that stream or gather spend much of their time on page tables unless pages are huge.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(address: *mut u8, size: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    const MADV_HUGEPAGE: std::ffi::c_int = 14;
    unsafe extern "C" {
        fn madvise(address: *mut u8, size: usize, advice: std::ffi::c_int) -> std::ffi::c_int;
    }
    let skipped = address.align_offset(HUGE_PAGE);
    let whole = size.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the pages lie inside the allocation, and this advice never changes their content.
        unsafe { madvise(address.add(skipped), whole, MADV_HUGEPAGE) };
    }
}
