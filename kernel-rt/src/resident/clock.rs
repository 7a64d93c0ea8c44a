//! The host's hybrid logical clock. A stamp is 48 bits of milliseconds since 1970, over a counter of 16 bits.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::Error;

const COUNTER_BITS: u32 = 16;
/// The latest wall time. It leaves the counter half of all stamps, so that it never overflows.
const MAX_MILLISECONDS: u64 = u64::MAX >> (COUNTER_BITS + 1);
/// How far a foreign stamp may be ahead. One from a broken clock would otherwise drag all later stamps along.
const MAX_LEAD_MILLISECONDS: u64 = 60_000;

/// Gives the milliseconds since 1970.
pub(super) type WallClock = Arc<dyn Fn() -> u64 + Send + Sync>;

pub(super) struct Clock {
    /// In place of the system's.
    custom: Option<WallClock>,
    /// The wall time when it was last read.
    wall: u64,
    last: u64,
}

impl Clock {
    pub(super) fn new(custom: Option<WallClock>) -> Self {
        let mut clock = Self { custom, wall: 0, last: 0 };
        clock.advance(0);
        clock
    }

    pub(super) fn now(&self) -> u64 {
        self.last
    }

    /// What an actor needs to keep the wall time: the last reading, over whether its own timer may carry that on.
    pub(super) fn for_actors(&self) -> u64 {
        self.wall << 1 | u64::from(self.custom.is_none())
    }

    /// Moves past the last stamp, the wall time and `received`.
    pub(super) fn advance(&mut self, received: u64) -> u64 {
        self.wall = self.read_wall();
        self.last = (self.last.max(received) + 1).max(self.wall << COUNTER_BITS);
        self.last
    }

    /// Like [`Self::advance`], for a stamp that is not one of our own.
    pub(super) fn observe(&mut self, stamp: u64) -> Result<u64, Error> {
        match (stamp >> COUNTER_BITS).saturating_sub(self.read_wall()) {
            lead if lead > MAX_LEAD_MILLISECONDS && stamp > self.last => Err(Error::invalid(format!(
                "the stamp is {lead} ms ahead, and at most {MAX_LEAD_MILLISECONDS} are allowed"
            ))),
            _ => Ok(self.advance(stamp)),
        }
    }

    fn read_wall(&self) -> u64 {
        let system = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        self.custom.as_ref().map_or_else(system, |custom| custom()).min(MAX_MILLISECONDS)
    }
}
