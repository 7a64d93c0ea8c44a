//! A resident kernel's view of its queues and its clock.
//!
//! The whole workgroup must make each call that sends, receives or ticks, as it must reach a barrier.

use std::convert::Infallible;
use std::marker::PhantomData;

use super::Delivery;

/// A message that an actor received.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope<T> {
    /// The message.
    pub message: T,
    /// The actor that sent it, or `None` for the host.
    pub sender: Option<usize>,
    /// The sender's clock as it sent it.
    pub stamp: u64,
}

/// Makes a kernel resident. Each workgroup is then an actor, and runs the kernel once for each message that it gets.
#[derive(Clone, Copy, Debug)]
pub struct Actor<In, Out>(Infallible, PhantomData<fn(Out) -> In>);

/// Like [`Actor`], where every workgroup gets every message, so that they can meet at `grid_sync`.
#[derive(Clone, Copy, Debug)]
pub struct Broadcast<In, Out>(Infallible, PhantomData<fn(Out) -> In>);

macro_rules! common_methods {
    ($($name:ident),*) => {$(
        #[expect(unused_variables, reason = "there is no value to call these on")]
        impl<In, Out> $name<In, Out> {
            /// The message that is being handled.
            pub fn message(&self) -> In {
                match self.0 {}
            }

            /// That message, with its sender and its stamp.
            pub fn envelope(&self) -> Envelope<In> {
                match self.0 {}
            }

            /// Sends the first invocation's `reply` to the host. It never waits.
            pub fn emit(&self, reply: Out) -> Delivery {
                match self.0 {}
            }

            /// The latest stamp: that of the last receive, send or tick.
            pub fn now(&self) -> u64 {
                match self.0 {}
            }

            /// A stamp for an event of the actor's own.
            pub fn tick(&self) -> u64 {
                match self.0 {}
            }
        }
    )*};
}

common_methods!(Actor, Broadcast);

#[expect(unused_variables, reason = "there is no `Actor` to call these on")]
impl<In, Out> Actor<In, Out> {
    /// Its number, which is that of its workgroup.
    pub fn id(&self) -> usize {
        match self.0 {}
    }

    /// How many actors there are.
    pub fn count(&self) -> usize {
        match self.0 {}
    }

    /// Sends the first invocation's `message` along a declared route. It never waits.
    pub fn send(&self, to: usize, message: In) -> Delivery {
        match self.0 {}
    }

    /// Takes one more message, if one is there.
    pub fn try_recv(&self) -> Option<Envelope<In>> {
        match self.0 {}
    }

    /// Whether no further message is there.
    pub fn inbox_is_empty(&self) -> bool {
        match self.0 {}
    }
}
