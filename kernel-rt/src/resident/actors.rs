//! What a resident kernel is started with.

use std::sync::Arc;

use super::clock::WallClock;
use crate::{Error, ErrorKind};

const DEFAULT_CAPACITY: u32 = 64;
const MAX_CAPACITY: u32 = 1 << 20;
/// More than any device runs at once. It bounds the work of finding that out.
const MAX_ACTORS: usize = 1 << 16;

/// The actors of a resident kernel, and the routes between them. Each is one workgroup.
#[derive(Clone)]
#[must_use]
pub struct Actors {
    pub(crate) count: usize,
    pub(super) capacity: u32,
    /// Each as its receiver and its sender.
    routes: Vec<(usize, usize)>,
    pub(super) wall_clock: Option<WallClock>,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "only a GPU has a watchdog"))]
    pub(crate) despite_watchdog: bool,
}

impl Actors {
    /// So many actors, numbered from 0. Each has a queue from the host and one to it.
    pub fn new(count: usize) -> Self {
        Self { count, capacity: DEFAULT_CAPACITY, routes: Vec::new(), wall_clock: None, despite_watchdog: false }
    }

    /// The messages that each queue holds. The default is 64.
    pub fn capacity(self, capacity: u32) -> Self {
        Self { capacity, ..self }
    }

    /// Adds a queue for each `(from, to)`, so that the actor `from` can send to `to`.
    pub fn routes(mut self, routes: impl IntoIterator<Item = (usize, usize)>) -> Self {
        self.routes.extend(routes.into_iter().map(|(from, to)| (to, from)));
        self.routes.sort_unstable();
        self.routes.dedup();
        self
    }

    /// Takes the wall time, in milliseconds, from `clock` and not from the system. The actors have the time that it gave
    /// at the host's last send or receive. With `|| 0`, stamps only count events.
    pub fn wall_clock(self, clock: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self { wall_clock: Some(Arc::new(clock)), ..self }
    }

    /// Starts even on a GPU that drives a display, whose watchdog ends a kernel after some seconds.
    pub fn despite_watchdog(self) -> Self {
        Self { despite_watchdog: true, ..self }
    }

    /// Each route as its sender and its receiver, in the order of their rings.
    pub(crate) fn each_route(&self) -> impl ExactSizeIterator<Item = (usize, usize)> {
        self.routes.iter().map(|&(to, from)| (from, to))
    }

    pub(super) fn check(&self, is_broadcast: bool) -> Result<(), Error> {
        let Self { count, capacity, .. } = *self;
        if count == 0 {
            Err(Error::invalid("it needs at least one actor"))
        } else if count > MAX_ACTORS {
            Err(Error::new(ErrorKind::Limit, format!("no device runs {count} actors at once")))
        } else if !(1..=MAX_CAPACITY).contains(&capacity) {
            let kind = if capacity == 0 { ErrorKind::Invalid } else { ErrorKind::Limit };
            Err(Error::new(kind, format!("a queue holds 1 to {MAX_CAPACITY} messages, not {capacity}")))
        } else if is_broadcast && !self.routes.is_empty() {
            Err(Error::invalid("it takes a `Broadcast`, which has no routes"))
        } else if let Some((from, to)) = self.each_route().find(|&(from, to)| from.max(to) >= count) {
            Err(Error::invalid(format!("there is a route from {from} to {to}, but the actors are 0 to {}", count - 1)))
        } else {
            Ok(())
        }
    }

    /// The weight of each actor. For each and one more, the first route that leads to it. The sender of each route.
    pub(super) fn route_table(&self) -> Vec<u32> {
        let firsts = (0..=self.count).map(|actor| self.routes.partition_point(|&(to, _)| to < actor));
        let numbers = firsts.chain(self.each_route().map(|(from, _)| from)).map(|number| number as u32);
        (0..self.count).map(weight).chain(numbers).collect()
    }
}

/// What a message to an actor counts in the balance. It looks random, so that those of different actors do not cancel.
pub(super) fn weight(actor: usize) -> u32 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix(actor as u64 + 1))) >> 32) as u32 | 1
}
