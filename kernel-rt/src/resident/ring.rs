//! The host's ends of the queues to and from an actor. The compiler's `library/actors.rs` has the other ends.
//!
//! Each word of a slot has 32 bits of the message, under the message's number. So a slot tells by itself whether it is
//! whole. The reader publishes the number of the next message that it wants, which frees the slots before it.

use std::sync::atomic::{AtomicU64, Ordering};

/// A word that both ends reach. It is a trait so that loom can check the ring.
pub(super) trait Word {
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
}

impl Word for AtomicU64 {
    #[inline]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }
}

/// Where a ring lies among the words.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    /// The word that the reader publishes.
    pub taken_at: usize,
    pub slots_at: usize,
    pub slot_size: usize,
    /// A power of two, and at least `capacity`.
    pub slots: u32,
    pub capacity: u32,
}

impl Ring {
    #[inline]
    fn slot<'a, W>(&self, memory: &'a [W], number: u32) -> &'a [W] {
        &memory[self.slots_at + (number & (self.slots - 1)) as usize * self.slot_size..][..self.slot_size]
    }
}

pub(super) struct Writer {
    ring: Ring,
    /// The number of the next message.
    pub next: u32,
    /// What the reader had published when that was last looked at.
    taken: u32,
}

impl Writer {
    pub(super) fn new(ring: Ring, memory: &[impl Word], first: u32) -> Self {
        memory[ring.taken_at].store(first.into(), Ordering::Relaxed);
        Self { ring, next: first, taken: first }
    }

    #[inline]
    pub(super) fn has_room(&mut self, memory: &[impl Word]) -> bool {
        if self.next.wrapping_sub(self.taken) >= self.ring.capacity {
            self.taken = memory[self.ring.taken_at].load(Ordering::Acquire) as u32;
        }
        self.next.wrapping_sub(self.taken) < self.ring.capacity
    }

    /// Only after [`Self::has_room`] said so.
    #[inline]
    pub(super) fn put(&mut self, memory: &[impl Word], message: &[[u8; 4]]) {
        for (word, &bytes) in self.ring.slot(memory, self.next).iter().zip(message) {
            word.store(u64::from(self.next) << 32 | u64::from(u32::from_le_bytes(bytes)), Ordering::Relaxed);
        }
        self.next = self.next.wrapping_add(1);
    }
}

pub(super) struct Reader {
    ring: Ring,
    next: u32,
}

impl Reader {
    pub(super) fn new(ring: Ring, memory: &[impl Word], first: u32) -> Self {
        memory[ring.taken_at].store(first.into(), Ordering::Relaxed);
        Self { ring, next: first }
    }

    /// Takes the next message, if it is all there. If not, `message` holds nothing of use.
    #[inline]
    pub(super) fn take(&mut self, memory: &[impl Word], message: &mut [[u8; 4]]) -> bool {
        for (word, bytes) in self.ring.slot(memory, self.next).iter().zip(message) {
            let word = word.load(Ordering::Relaxed);
            if (word >> 32) as u32 != self.next {
                return false;
            }
            *bytes = (word as u32).to_le_bytes();
        }
        self.next = self.next.wrapping_add(1);
        memory[self.ring.taken_at].store(self.next.into(), Ordering::Release);
        true
    }
}

#[cfg(test)]
mod tests {
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicU64;

    use super::{Ordering, Reader, Ring, Word, Writer};

    impl Word for AtomicU64 {
        fn load(&self, order: Ordering) -> u64 {
            self.load(order)
        }

        fn store(&self, value: u64, order: Ordering) {
            self.store(value, order);
        }
    }

    fn message(number: u8) -> [[u8; 4]; 2] {
        [[number; 4], [!number; 4]]
    }

    /// Each end tries three times, in every order that the memory model allows. The numbers wrap on the way.
    #[test]
    fn no_interleaving_loses_tears_or_repeats_a_message() {
        for capacity in [1, 2] {
            loom::model(move || {
                let ring = Ring { taken_at: 0, slots_at: 1, slot_size: 2, slots: capacity, capacity };
                let memory = Arc::new([(); 5].map(|()| AtomicU64::new(0)));
                let first = capacity.wrapping_neg();
                let (mut writer, mut reader) = (Writer::new(ring, &*memory, first), Reader::new(ring, &*memory, first));
                let shared = memory.clone();
                let sender = loom::thread::spawn(move || {
                    (0..3).fold(0, |sent, _| {
                        let has_room = writer.has_room(&*shared);
                        if has_room {
                            writer.put(&*shared, &message(sent));
                        }
                        sent + u8::from(has_room)
                    })
                });
                let mut take = || {
                    let mut words = [[0; 4]; 2];
                    reader.take(&*memory, &mut words).then_some(words)
                };
                let mut received: Vec<_> = (0..3).filter_map(|_| take()).collect();
                let sent = sender.join().unwrap();
                received.extend(std::iter::from_fn(take));
                assert!(u32::from(sent) >= capacity);
                assert_eq!(received, (0..sent).map(message).collect::<Vec<_>>());
            });
        }
    }
}
