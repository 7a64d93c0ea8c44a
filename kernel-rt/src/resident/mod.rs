//! The host's handle to a kernel that stays on its device and answers messages.

mod actors;
mod clock;
pub(crate) mod home;
mod layout;
mod mailboxes;
mod message;
mod post;
mod ring;
pub(crate) mod unreported;

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::time::Duration;

pub use actors::Actors;
use home::home_of;
use layout::{Layout, STAMP_WORDS, words_of};
use mailboxes::Mailboxes;
pub use message::{Delivery, Everyone, Recipient, Reply};
use post::{Post, wait_for};

use crate::backend::StoredLaunch;
use crate::record::Capability;
use crate::{Argument, Codec, Device, Error, Grid, Kernel};

/// A kernel that runs until this is dropped, and handles messages of the type `In`. Its replies are of the type `Out`.
///
/// The `start` method of a generated launch struct makes one. It keeps the kernel's buffers borrowed.
///
/// A drop [stops](Self::stop) it with a timeout of half a second. If that loses a message, or a fault has not been
/// returned yet, the device's next wait or download gives an error.
pub struct Resident<'a, In, Out, To = usize> {
    post: Post,
    /// The replies that were taken to make room while it stopped.
    kept: VecDeque<Reply<Out>>,
    /// One message on its way, with its stamp.
    wire: Vec<[u8; 4]>,
    types: PhantomData<fn(To, In) -> &'a ()>,
}

impl<'a, In: Codec, Out: Codec, To: Recipient> Resident<'a, In, Out, To> {
    /// Starts a kernel, with an argument for each binding after those of its queues. Generated bindings call this.
    ///
    /// # Errors
    /// If the device cannot run it or so many actors at once, an argument does not fit, or earlier work faulted.
    pub fn start(
        device: &Device,
        kernel: &'static Kernel,
        actors: &Actors,
        arguments: &[Argument<'a>],
    ) -> Result<Self, Error> {
        Self::settle(device, kernel, actors, arguments).map_err(|error| error.in_kernel(kernel))
    }

    fn settle(
        device: &Device,
        kernel: &'static Kernel,
        actors: &Actors,
        arguments: &[Argument],
    ) -> Result<Self, Error> {
        if !kernel.capabilities.contains(&Capability::Resident) {
            return Err(Error::invalid("it takes no `Actor`, so it cannot stay resident"));
        }
        device.supports(kernel)?;
        actors.check(To::IS_BROADCAST)?;
        let (home, layout) = (home_of(device)?, Layout::new(actors.capacity, In::SIZE, Out::SIZE));
        let (settings, routes) = (layout.settings(), device.upload(&actors.route_table())?);
        let mut rings = device.upload_vec(layout.route_rings(actors.each_route().len())?)?;
        let shared = home.share(layout.mailbox_words(actors.count)?)?;
        let mut words = device.whole::<u64>(shared.memory.clone(), size_of_val(shared.words()));
        let mailboxes = Mailboxes::new(shared, layout, actors);

        let queues = [
            Argument::uniform(&settings),
            Argument::read(&routes),
            Argument::write(&mut words),
            Argument::write(&mut rings),
        ];
        let arguments = [&queues, arguments].concat();
        let launch = device.check_grid(kernel, Grid::groups(actors.count as u32), &arguments)?;
        let residence = home.settle(StoredLaunch::of(&launch), actors)?;
        let (post, wire) =
            (Post::open(device, kernel, residence, mailboxes)?, vec![[0; 4]; words_of(In::SIZE.max(Out::SIZE))]);
        Ok(Self { post, wire, kept: VecDeque::new(), types: PhantomData })
    }

    /// Stamps a message and queues it. It never waits. [`Everyone`] gets it only if all have room.
    ///
    /// # Errors
    /// If a handler has faulted, or the kernel was stopped.
    pub fn send(&mut self, to: To, message: &In) -> Result<Delivery, Error> {
        self.post.check_running()?;
        let Some(actors) = to.among(self.post.mailboxes.len()) else { return Ok(Delivery::NoRoute) };
        if !actors.clone().all(|actor| self.post.mailboxes.has_room(actor)) {
            return Ok(Delivery::Full);
        }
        let wire = &mut self.wire[..words_of(In::SIZE)];
        wire.fill([0; 4]);
        let (stamp, payload) = wire.split_at_mut(STAMP_WORDS);
        self.post.mailboxes.advance(0).write(stamp.as_flattened_mut());
        message.write(payload.as_flattened_mut());
        for actor in actors {
            self.post.put(actor, wire);
        }
        Ok(Delivery::Sent)
    }

    /// Takes a reply, if there is one. The actors take turns, and each one's replies come in order.
    ///
    /// # Errors
    /// If a handler has faulted, once the replies from before that are taken.
    pub fn try_recv(&mut self) -> Result<Option<Reply<Out>>, Error> {
        // Asked first, so that no reply can come between the two.
        let health = self.post.check();
        match self.kept.pop_front().or_else(|| take(&mut self.post.mailboxes, &mut self.wire)) {
            None => health.map(|()| None).inspect_err(|_| self.post.is_reported = true),
            reply => Ok(reply),
        }
    }

    /// Like [`Self::try_recv`], but waits up to `timeout` for a reply.
    ///
    /// # Errors
    /// As for [`Self::try_recv`].
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Option<Reply<Out>>, Error> {
        wait_for(timeout, || self.try_recv())
    }

    /// Waits up to `timeout` until every message is handled, also those between actors, and then stops the kernel.
    /// Returns whether they all were. The replies stay, for [`Self::try_recv`].
    ///
    /// After the timeout, each actor still handles what the host has sent it.
    ///
    /// # Errors
    /// If a handler has faulted, or the device failed.
    pub fn stop(&mut self, timeout: Duration) -> Result<bool, Error> {
        self.post.is_reported = true;
        self.post.stop(timeout, |mailboxes| take(mailboxes, &mut self.wire).map(|reply| self.kept.push_back(reply)))
    }
}

fn take<Out: Codec>(mailboxes: &mut Mailboxes, wire: &mut [[u8; 4]]) -> Option<Reply<Out>> {
    let actor = mailboxes.take(&mut wire[..words_of(Out::SIZE)])?;
    let (stamp, payload) = wire.split_at(STAMP_WORDS);
    let stamp = u64::read(stamp.as_flattened());
    mailboxes.advance(stamp);
    Some(Reply { message: Out::read(payload.as_flattened()), actor, stamp })
}

impl<In, Out, To> Resident<'_, In, Out, To> {
    /// The host's latest stamp: that of its last send, receive or tick.
    pub fn now(&self) -> u64 {
        self.post.mailboxes.clock.now()
    }

    /// A stamp for an event of the host's own.
    pub fn tick(&mut self) -> u64 {
        self.post.mailboxes.advance(0)
    }

    /// Merges a stamp from elsewhere, such as another process, and gives a later one.
    ///
    /// # Errors
    /// If it is over 60 seconds ahead of the wall time. The clock then stays as it was.
    pub fn observe(&mut self, stamp: u64) -> Result<u64, Error> {
        self.post.mailboxes.clock.observe(stamp)
    }
}

/// `Post` does the work. This keeps the buffers borrowed until then.
impl<In, Out, To> Drop for Resident<'_, In, Out, To> {
    fn drop(&mut self) {}
}

impl<In, Out, To> std::fmt::Debug for Resident<'_, In, Out, To> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Resident")
            .field("kernel", &self.post.kernel.name)
            .field("actors", &self.post.mailboxes.len())
            .finish()
    }
}

/// The method of a generated launch struct whose kernel stays resident.
#[doc(hidden)]
#[macro_export]
macro_rules! start_method {
    ($this:ident => [$($argument:expr),* $(,)?] -> $handle:ty) => {
        /// Starts the kernel on `device`, where it runs until the handle is dropped.
        ///
        /// # Errors
        /// If the device cannot run it or so many actors at once, or a buffer does not fit.
        pub fn start(
            $this,
            device: &$crate::Device,
            actors: &$crate::Actors,
        ) -> ::core::result::Result<$handle, $crate::Error> {
            $crate::Resident::start(device, Self::KERNEL, actors, &[$($argument),*])
        }
    };
}
