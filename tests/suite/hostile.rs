//! No kernel touches memory outside its buffers on the CPU, whatever its indices and races.

use kernel_rt::{Buffer, Codec, Device, Grid};
use tests::kernels::numbers::hostile::{Item, Main};

/// A multiple of every page size and of the size of [`Item`], so that both ends of a buffer touch a guard.
const GUARDED_BYTES: usize = (3 * 7) << 16;
const CANARY: u32 = 0xdead_beef;

/// A buffer of canaries between guard pages.
fn guarded<T: Codec>(device: &Device) -> Buffer<T> {
    let words = crate::fence::copy(&vec![CANARY; GUARDED_BYTES / 4], true);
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
