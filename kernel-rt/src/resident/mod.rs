//! The host's handle to a kernel that stays on its device and answers messages.

mod actors;
mod clock;
pub(crate) mod home;
mod layout;
mod mailboxes;
mod ring;

use std::marker::PhantomData;
use std::ops::Range;
use std::time::{Duration, Instant};

pub use actors::Actors;
use home::{Residence, home_of};
use layout::{Layout, STAMP_WORDS, words_of};
use mailboxes::Mailboxes;

use crate::backend::StoredLaunch;
use crate::record::Capability;
use crate::{Argument, Codec, Device, Error, ErrorKind, Grid, Kernel};

/// How long the actors may take to start. On a GPU that others keep full, they never do.
const START_TIMEOUT: Duration = Duration::from_secs(10);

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

/// A kernel that runs until this is dropped, and handles messages of the type `In`. Its replies are of the type `Out`.
///
/// The `start` method of a generated launch struct makes one. It keeps the kernel's buffers borrowed.
pub struct Resident<'a, In, Out, To = usize> {
    kernel: &'static Kernel,
    /// Present until the kernel is stopped.
    residence: Option<Box<dyn Residence>>,
    mailboxes: Mailboxes,
    /// One message on its way, with its stamp.
    wire: Vec<[u8; 4]>,
    types: PhantomData<(&'a mut (), fn(To, In) -> Out)>,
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
        let residence = Some(home.settle(StoredLaunch::of(&launch), actors)?);
        let wire = vec![[0; 4]; words_of(In::SIZE.max(Out::SIZE))];
        let mut resident = Self { kernel, residence, mailboxes, wire, types: PhantomData };
        if wait_for(START_TIMEOUT, || resident.check().map(|()| resident.mailboxes.have_started().then_some(())))?
            .is_none()
        {
            // To wait here could take for ever. Once the kernel does run, it sees the stop and touches no buffer.
            resident.mailboxes.stop();
            let residence = resident.residence.take();
            std::thread::spawn(move || residence.map(Residence::join));
            let why =
                format!("its actors did not all start within {START_TIMEOUT:?}, as other kernels fill the device");
            return Err(Error::new(ErrorKind::Limit, why));
        }
        Ok(resident)
    }

    /// Stamps a message and queues it. It never waits. [`Everyone`] gets it only if all have room.
    ///
    /// # Errors
    /// If a handler has faulted.
    pub fn send(&mut self, to: To, message: &In) -> Result<Delivery, Error> {
        self.check()?;
        let Some(actors) = to.among(self.mailboxes.len()) else { return Ok(Delivery::NoRoute) };
        if !actors.clone().all(|actor| self.mailboxes.has_room(actor)) {
            return Ok(Delivery::Full);
        }
        let wire = &mut self.wire[..words_of(In::SIZE)];
        wire.fill([0; 4]);
        let (stamp, payload) = wire.split_at_mut(STAMP_WORDS);
        self.mailboxes.advance(0).write(stamp.as_flattened_mut());
        message.write(payload.as_flattened_mut());
        for actor in actors {
            self.mailboxes.put(actor, wire);
            self.residence.iter().for_each(|residence| residence.wake(actor));
        }
        Ok(Delivery::Sent)
    }

    /// Takes a reply, if there is one. The actors take turns, and each one's replies come in order.
    ///
    /// # Errors
    /// If a handler has faulted, once the replies from before that are taken.
    pub fn try_recv(&mut self) -> Result<Option<Reply<Out>>, Error> {
        // Asked first, so that no reply can come between the two.
        let health = self.check();
        self.take().map_or(health.map(|()| None), |reply| Ok(Some(reply)))
    }

    /// Like [`Self::try_recv`], but waits up to `timeout` for a reply.
    ///
    /// # Errors
    /// As for [`Self::try_recv`].
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Option<Reply<Out>>, Error> {
        wait_for(timeout, || self.try_recv())
    }

    /// Stops the kernel, as a drop does, and gives the replies that were not taken.
    ///
    /// Each actor first handles what the host has sent it. What actors still have to say to each other is dropped.
    ///
    /// # Errors
    /// If a handler has faulted, or the device failed.
    pub fn stop(mut self) -> Result<Vec<Reply<Out>>, Error> {
        self.end()?;
        Ok(std::iter::from_fn(|| self.take()).collect())
    }

    fn take(&mut self) -> Option<Reply<Out>> {
        let actor = self.mailboxes.take(&mut self.wire[..words_of(Out::SIZE)])?;
        let (stamp, payload) = self.wire.split_at(STAMP_WORDS);
        let stamp = u64::read(stamp.as_flattened());
        self.mailboxes.advance(stamp);
        Some(Reply { message: Out::read(payload.as_flattened()), actor, stamp })
    }
}

impl<In, Out, To> Resident<'_, In, Out, To> {
    /// The host's latest stamp: that of its last send, receive or tick.
    pub fn now(&self) -> u64 {
        self.mailboxes.clock.now()
    }

    /// A stamp for an event of the host's own.
    pub fn tick(&mut self) -> u64 {
        self.mailboxes.advance(0)
    }

    /// Merges a stamp from elsewhere, such as another process, and gives a later one.
    ///
    /// # Errors
    /// If it is over 60 seconds ahead of the wall time. The clock then stays as it was.
    pub fn observe(&mut self, stamp: u64) -> Result<u64, Error> {
        self.mailboxes.clock.observe(stamp)
    }

    fn check(&self) -> Result<(), Error> {
        self.residence.as_ref().map_or(Ok(()), |residence| residence.check())
    }

    fn end(&mut self) -> Result<(), Error> {
        let Some(residence) = self.residence.take() else { return Ok(()) };
        self.mailboxes.stop();
        (0..self.mailboxes.len()).for_each(|actor| residence.wake(actor));
        residence.join().map_err(|error| error.in_kernel(self.kernel))
    }
}

impl<In, Out, To> Drop for Resident<'_, In, Out, To> {
    fn drop(&mut self) {
        _ = self.end();
    }
}

impl<In, Out, To> std::fmt::Debug for Resident<'_, In, Out, To> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Resident").field("kernel", &self.kernel.name).field("actors", &self.mailboxes.len()).finish()
    }
}

/// Polls, since a GPU cannot wake a thread. The pauses grow, and add at most a sixteenth to a wait.
fn wait_for<T>(timeout: Duration, mut poll: impl FnMut() -> Result<Option<T>, Error>) -> Result<Option<T>, Error> {
    const SPINNING: Duration = Duration::from_micros(8);
    const YIELDING: Duration = Duration::from_millis(1);
    const LONGEST_SLEEP: Duration = Duration::from_millis(1);
    let start = Instant::now();
    loop {
        // Read first, so that the last look comes after the timeout.
        let waited = start.elapsed();
        match poll()? {
            None if waited >= timeout => return Ok(None),
            None if waited < SPINNING => std::hint::spin_loop(),
            None if waited < YIELDING => std::thread::yield_now(),
            None => std::thread::sleep((waited / 16).min(LONGEST_SLEEP).min(timeout - waited)),
            found => return Ok(found),
        }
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
