//! Where a message goes, what became of it, and what comes back.

use std::ops::Range;

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "a message that was not sent is lost"]
pub enum Delivery {
    /// It is in the queue.
    Sent,
    /// The queue has no room. Nothing was overwritten.
    Full,
    /// No queue leads there.
    NoRoute,
}

/// What an actor sent to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply<T> {
    /// The message.
    pub message: T,
    /// Its sender.
    pub actor: usize,
    /// The sender's clock as it sent it.
    pub stamp: u64,
}

/// The recipient of each message to a kernel that takes a `Broadcast`.
#[derive(Clone, Copy, Debug)]
pub struct Everyone;

/// Whom the host sends to: an actor's number, or [`Everyone`].
pub trait Recipient: sealed::Sealed {}

impl Recipient for usize {}
impl Recipient for Everyone {}

mod sealed {
    use super::{Everyone, Range};

    pub trait Sealed {
        const IS_BROADCAST: bool;

        fn among(self, actors: usize) -> Option<Range<usize>>;
    }

    impl Sealed for usize {
        const IS_BROADCAST: bool = false;

        fn among(self, actors: usize) -> Option<Range<usize>> {
            (self < actors).then(|| self..self + 1)
        }
    }

    impl Sealed for Everyone {
        const IS_BROADCAST: bool = true;

        fn among(self, actors: usize) -> Option<Range<usize>> {
            Some(0..actors)
        }
    }
}
