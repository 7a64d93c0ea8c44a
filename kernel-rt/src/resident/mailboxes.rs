//! The host's side of all actors' mailboxes, with the clock whose wall time they carry.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Actors;
use super::actors::weight;
use super::clock::Clock;
use super::home::SharedWords;
use super::layout::{BALANCE, Layout, STARTED, STOP, WALL};
use super::ring::{Reader, Writer};

pub(super) struct Mailboxes {
    shared: SharedWords,
    size: usize,
    ends: Vec<(Writer, Reader)>,
    /// The actor whose replies are looked for first.
    turn: usize,
    pub clock: Clock,
    /// The wall time that the actors have.
    told: u64,
    /// The weights of all that the host has sent.
    balance: u32,
    capacity: usize,
    pub has_routes: bool,
}

impl Mailboxes {
    pub(super) fn new(shared: SharedWords, layout: Layout, actors: &Actors) -> Self {
        let Layout { requests, replies, mailbox_size: size, first } = layout;
        let ends = |words| (Writer::new(requests, words, first), Reader::new(replies, words, first));
        let ends = shared.words().chunks(size).map(ends).collect();
        let (clock, capacity) = (Clock::new(actors.wall_clock.clone()), actors.capacity as usize);
        let has_routes = actors.each_route().len() > 0;
        let mut mailboxes = Self { shared, size, ends, turn: 0, clock, told: 0, balance: 0, capacity, has_routes };
        mailboxes.advance(0);
        mailboxes
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    fn all(&self) -> impl Iterator<Item = &[AtomicU64]> {
        self.shared.words().chunks(self.size)
    }

    #[inline]
    fn of(&mut self, actor: usize) -> (&mut (Writer, Reader), &[AtomicU64]) {
        (&mut self.ends[actor], &self.shared.words()[actor * self.size..][..self.size])
    }

    pub(super) fn have_started(&self) -> bool {
        self.all().all(|words| words[STARTED].load(Ordering::Acquire) != 0)
    }

    /// Whether every message is handled.
    ///
    /// When a handler ends, its actor adds the weights of what it sent and subtracts those of what it took. The earliest
    /// handler that is not counted yet leaves its actor's weight over, however stale the words that are read here.
    pub(super) fn are_balanced(&self) -> bool {
        self.all().fold(self.balance, |sum, words| sum.wrapping_add(words[BALANCE].load(Ordering::Acquire) as u32)) == 0
    }

    /// Has `take` take replies until there is none, or as many as the queues hold: an actor may never run out of them.
    pub(super) fn make_room(&mut self, take: &mut impl FnMut(&mut Self) -> Option<()>) {
        _ = (0..self.capacity.saturating_mul(self.len())).try_for_each(|_| take(self));
    }

    /// Advances the clock, and passes a new wall time on.
    pub(super) fn advance(&mut self, received: u64) -> u64 {
        let stamp = self.clock.advance(received);
        if std::mem::replace(&mut self.told, self.clock.for_actors()) != self.told {
            self.all().for_each(|words| words[WALL].store(self.told, Ordering::Relaxed));
        }
        stamp
    }

    #[inline]
    pub(super) fn has_room(&mut self, actor: usize) -> bool {
        let ((writer, _), words) = self.of(actor);
        writer.has_room(words)
    }

    #[inline]
    pub(super) fn put(&mut self, actor: usize, message: &[[u8; 4]]) {
        let ((writer, _), words) = self.of(actor);
        writer.put(words, message);
        self.balance = self.balance.wrapping_add(weight(actor));
    }

    /// Takes a reply, and says whose it is.
    pub(super) fn take(&mut self, message: &mut [[u8; 4]]) -> Option<usize> {
        let actor = (self.turn..self.len()).chain(0..self.turn).find(|&actor| {
            let ((_, reader), words) = self.of(actor);
            reader.take(words, message)
        })?;
        self.turn = actor + 1;
        Some(actor)
    }

    /// Tells each actor to end after the requests so far.
    pub(super) fn stop(&self) {
        for (words, (writer, _)) in self.all().zip(&self.ends) {
            words[STOP].store(1 << 32 | u64::from(writer.next), Ordering::Release);
        }
    }
}
