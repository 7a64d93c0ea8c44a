//! Vectors between pages that cannot be touched, so that a stray access of the CPU code ends the test run.

#[cfg(not(target_os = "linux"))]
pub(crate) fn copy(words: &[u32], _at_end: bool) -> Vec<u32> {
    words.to_vec()
}

#[cfg(target_os = "linux")]
pub(crate) use linux::copy;

#[cfg(target_os = "linux")]
mod linux {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::cell::Cell;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    /// A multiple of every page size in use.
    const PAGE: usize = 64 << 10;
    /// The addresses that are set aside. None is used twice.
    const ARENA: usize = 16 << 30;

    static START: AtomicUsize = AtomicUsize::new(0);
    static USED: AtomicUsize = AtomicUsize::new(PAGE);

    thread_local! {
        /// If set, this thread's next allocation is fenced, and this says whether it ends at its fence or starts there.
        static REQUEST: Cell<Option<bool>> = const { Cell::new(None) };
    }

    struct Fencing;

    #[global_allocator]
    static ALLOCATOR: Fencing = Fencing;

    // SAFETY: a fenced block is fresh memory of the size asked for, and aligned since that is a multiple of its alignment.
    unsafe impl GlobalAlloc for Fencing {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: the caller's promises are passed on.
            let Some(at_end) = REQUEST.take() else { return unsafe { System.alloc(layout) } };
            let size = layout.size().next_multiple_of(PAGE);
            let offset = USED.fetch_add(size + PAGE, Relaxed);
            let pages = (START.load(Relaxed) + offset) as *mut u8;
            if offset + size >= ARENA
                // SAFETY: the pages lie in the arena, and belong to nothing else.
                || unsafe { libc::mprotect(pages.cast(), size, libc::PROT_READ | libc::PROT_WRITE) } != 0
            {
                return std::ptr::null_mut();
            }
            pages.wrapping_add(if at_end { size - layout.size() } else { 0 })
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            let start = START.load(Relaxed);
            if start == 0 || block.addr().wrapping_sub(start) >= ARENA {
                // SAFETY: a block outside the arena came from the system.
                unsafe { System.dealloc(block, layout) }
            }
        }
    }

    pub(crate) fn copy(words: &[u32], at_end: bool) -> Vec<u32> {
        static RESERVE: std::sync::Once = std::sync::Once::new();
        RESERVE.call_once(|| {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: this only sets fresh addresses aside.
            let arena = unsafe { libc::mmap(std::ptr::null_mut(), ARENA, libc::PROT_NONE, flags, -1, 0) };
            assert_ne!(arena, libc::MAP_FAILED);
            START.store(arena.expose_provenance(), Relaxed);
        });
        REQUEST.set(Some(at_end).filter(|_| !words.is_empty()));
        words.to_vec()
    }
}
