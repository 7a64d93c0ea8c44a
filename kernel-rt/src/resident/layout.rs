//! Where the queues lie in memory, in words of 64 bits. The compiler's `library/actors.rs` explains each word.

use super::ring::Ring;
use crate::{Error, ErrorKind};

const LINE: usize = 16;

pub(super) const STOP: usize = 0;
pub(super) const WALL: usize = 1;
const REPLIES_TAKEN: usize = 2;
const REQUESTS_TAKEN: usize = LINE;
pub(super) const STARTED: usize = LINE + 1;
pub(super) const BALANCE: usize = LINE + 2;

const SENT: usize = 0;
const TAKEN: usize = LINE;

const SLOTS: usize = 2 * LINE;

/// The words of a slot that its stamp fills.
pub(super) const STAMP_WORDS: usize = 2;

/// The words that a message of so many bytes fills.
pub(super) const fn words_of(bytes: usize) -> usize {
    STAMP_WORDS + bytes.div_ceil(4)
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The rings of a mailbox.
    pub requests: Ring,
    pub replies: Ring,
    pub mailbox_size: usize,
    /// The number of each ring's first message.
    pub first: u32,
}

impl Layout {
    pub(super) fn new(capacity: u32, request_bytes: usize, reply_bytes: usize) -> Self {
        let slots = capacity.next_power_of_two();
        let ring = |taken_at, slots_at, bytes| {
            let slot_size = words_of(bytes).next_multiple_of(8);
            (Ring { taken_at, slots_at, slot_size, slots, capacity }, slots_at + slots as usize * slot_size)
        };
        let (requests, end) = ring(REQUESTS_TAKEN, SLOTS, request_bytes);
        let (replies, mailbox_size) = ring(REPLIES_TAKEN, end, reply_bytes);
        // A slot of zeros is not taken for a message of the first lap. And every run tests that the numbers may wrap.
        Self { requests, replies, mailbox_size, first: (2 * slots).wrapping_neg() }
    }

    /// The kernel's first uniform.
    pub(super) fn settings(&self) -> [u32; 3] {
        [self.requests.capacity, self.requests.slots, self.first]
    }

    pub(super) fn mailbox_words(&self, actors: usize) -> Result<usize, Error> {
        within_a_binding(actors, self.mailbox_size)
    }

    /// The empty rings of so many routes.
    pub(super) fn route_rings(&self, routes: usize) -> Result<Vec<u64>, Error> {
        // A route carries requests.
        let size = self.replies.slots_at;
        let mut words = vec![0; within_a_binding(routes, size)?];
        for ring in words.chunks_mut(size) {
            (ring[SENT], ring[TAKEN]) = (self.first.into(), self.first.into());
        }
        Ok(words)
    }
}

fn within_a_binding(count: usize, size: usize) -> Result<usize, Error> {
    let words = count.checked_mul(size).filter(|&words| words <= u32::MAX as usize / 8);
    words.ok_or_else(|| Error::new(ErrorKind::Limit, "its queues would take 4 GiB or more: lower their capacity"))
}
