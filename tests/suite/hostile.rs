//! No kernel touches memory outside its buffers on the CPU, whatever its indices and races.

use std::alloc::{GlobalAlloc, Layout, System};

use kernel_rt::{Buffer, Codec, Device, Grid};
use tests::kernels::numbers::hostile::{Item, Main};

/// A multiple of every page size and of the size of [`Item`], which nothing else here asks for.
const GUARDED_BYTES: usize = (3 * 7) << 16;
const GUARD_BYTES: usize = 1 << 16;
const CANARY: u32 = 0xdead_beef;

/// Puts allocations of [`GUARDED_BYTES`] between pages that cannot be touched.
struct Guarding;

#[global_allocator]
static ALLOCATOR: Guarding = Guarding;

// SAFETY: a mapping is aligned to a page, has the size that was asked for, and is freed only by its own size.
unsafe impl GlobalAlloc for Guarding {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout is the caller's. The new mapping is ours alone, and the part that is opened lies inside it.
        unsafe {
            if layout.size() != GUARDED_BYTES {
                return System.alloc(layout);
            }
            let (all, flags) = (GUARDED_BYTES + 2 * GUARD_BYTES, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            let mapping = libc::mmap(std::ptr::null_mut(), all, libc::PROT_NONE, flags, -1, 0);
            let inside = mapping.wrapping_byte_add(GUARD_BYTES);
            let is_open = mapping != libc::MAP_FAILED
                && libc::mprotect(inside, GUARDED_BYTES, libc::PROT_READ | libc::PROT_WRITE) == 0;
            if is_open { inside.cast() } else { std::ptr::null_mut() }
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: `alloc` made it in the same way, as the size is the same.
        unsafe {
            match layout.size() {
                GUARDED_BYTES => drop(libc::munmap(start.sub(GUARD_BYTES).cast(), GUARDED_BYTES + 2 * GUARD_BYTES)),
                _ => System.dealloc(start, layout),
            }
        }
    }
}

/// A buffer of canaries between guard pages.
fn guarded<T: Codec>(device: &Device) -> Buffer<T> {
    let words = vec![CANARY; GUARDED_BYTES / 4];
    let start = words.as_ptr();
    let buffer = device.upload_vec(words).unwrap();
    assert_eq!(buffer.as_slice().unwrap().as_ptr(), start);
    buffer.cast()
}

#[test]
fn guard_pages_and_canaries_stay_untouched() {
    let mut random = fastrand::Rng::with_seed(1);
    for device in tests::devices().iter().filter(|device| device.name().starts_with("CPU")) {
        for (len, at_end) in [0, 1, 7, 33, 1000].into_iter().flat_map(|len| [(len, false), (len, true)]) {
            // One side of each range touches a guard page, and the other touches canaries.
            let part = |whole: usize| if at_end { whole - len..whole } else { 0..len };
            let (fixed, [mut words, mut counts], mut items) =
                (guarded(device), [(); 2].map(|()| guarded(device)), guarded::<Item>(device));
            let (word_part, item_part) = (part(words.len()), part(items.len()));
            for start in [0, len as u32 / 2, (len as u32).wrapping_sub(5), 0x3fff_fff0, 0x7fff_fff0, u32::MAX - 20] {
                let wild = |_| {
                    [len as u32, u32::MAX, 1 << 30, 1 << 31, 0][random.usize(..5)]
                        .wrapping_add(random.u32(..9))
                        .wrapping_sub(4)
                };
                let mut words = words.range_mut(word_part.clone()).unwrap();
                words.write(&(0..len).map(wild).collect::<Vec<_>>()).unwrap();
                let kernel = Main {
                    start: &start,
                    fixed: &fixed.range(word_part.clone()).unwrap(),
                    words: &mut words,
                    items: &mut items.range_mut(item_part.clone()).unwrap(),
                    counts: &mut counts.range_mut(word_part.clone()).unwrap(),
                };
                kernel.launch(device, Grid::groups(64)).unwrap();
            }
            let item_words = item_part.start * Item::SIZE / 4..item_part.end * Item::SIZE / 4;
            for (buffer, part) in
                [(fixed, 0..0), (words, word_part.clone()), (counts, word_part), (items.cast(), item_words)]
            {
                let all = buffer.as_slice().unwrap();
                assert!(
                    all[..part.start].iter().chain(&all[part.end..]).all(|&word| word == CANARY),
                    "on {device}, with {len}"
                );
            }
        }
    }
}
