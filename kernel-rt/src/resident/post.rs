//! A resident kernel from its start to its end, whatever the types of its messages.

use std::time::{Duration, Instant};

use super::home::{Residence, home_of};
use super::mailboxes::Mailboxes;
use crate::{Device, Error, ErrorKind, Kernel};

/// How long the actors may take to start. On a GPU that others keep full, they never do.
const START_TIMEOUT: Duration = Duration::from_secs(10);
/// How long actors get to finish what they have to say to each other, at a drop or after a fault.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Post {
    pub kernel: &'static Kernel,
    /// Present until the kernel is stopped.
    residence: Option<Box<dyn Residence>>,
    /// How it ended.
    outcome: Result<(), Error>,
    /// Whether the program has been told of a fault.
    pub is_reported: bool,
    pub mailboxes: Mailboxes,
    device: Device,
}

impl Post {
    /// Waits until all actors run.
    pub(super) fn open(
        device: &Device,
        kernel: &'static Kernel,
        residence: Box<dyn Residence>,
        mailboxes: Mailboxes,
    ) -> Result<Self, Error> {
        let started = wait_for(START_TIMEOUT, || residence.check().map(|()| mailboxes.have_started().then_some(())));
        if started == Ok(Some(())) {
            let (residence, device) = (Some(residence), device.clone());
            return Ok(Self { kernel, residence, outcome: Ok(()), is_reported: false, mailboxes, device });
        }
        // To wait here could take for ever. Once an actor does run, it sees the stop and touches no buffer.
        mailboxes.stop();
        (0..mailboxes.len()).for_each(|actor| residence.wake(actor));
        _ = std::thread::Builder::new().spawn(move || residence.join());
        let why = format!("its actors did not all start within {START_TIMEOUT:?}, as other kernels fill the device");
        Err(started.err().unwrap_or_else(|| Error::new(ErrorKind::Limit, why)))
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.residence.as_ref().map_or_else(|| self.outcome.clone(), |residence| residence.check())
    }

    pub(super) fn check_running(&mut self) -> Result<(), Error> {
        self.check().inspect_err(|_| self.is_reported = true)?;
        self.residence.as_ref().map(drop).ok_or_else(|| Error::invalid("it was stopped").in_kernel(self.kernel))
    }

    pub(super) fn put(&mut self, actor: usize, message: &[[u8; 4]]) {
        self.mailboxes.put(actor, message);
        self.residence.iter().for_each(|residence| residence.wake(actor));
    }

    /// Waits up to `timeout` for all messages to be handled, and ends the kernel. Returns whether they were.
    /// Meanwhile `take` takes replies, so that no handler waits for the host.
    pub(super) fn stop(
        &mut self,
        timeout: Duration,
        mut take: impl FnMut(&mut Mailboxes) -> Option<()>,
    ) -> Result<bool, Error> {
        if let Some(residence) = self.residence.take() {
            let (mailboxes, mut failed) = (&mut self.mailboxes, None);
            _ = wait_for(timeout, || {
                mailboxes.make_room(&mut take);
                // After a fault the balance never returns, though the other actors may still have mail.
                let is_given_up = residence.check().is_err()
                    && (!mailboxes.has_routes || failed.get_or_insert_with(Instant::now).elapsed() >= GRACE);
                Ok((is_given_up || mailboxes.are_balanced()).then_some(()))
            });
            mailboxes.stop();
            (0..mailboxes.len()).for_each(|actor| residence.wake(actor));
            _ = wait_for(Duration::MAX, || {
                mailboxes.make_room(&mut take);
                Ok(residence.has_ended().then_some(()))
            });
            self.outcome = residence.join().map_err(|error| error.in_kernel(self.kernel));
        }
        self.outcome.clone().map(|()| self.mailboxes.are_balanced())
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        let lost = || Error::new(ErrorKind::Limit, "it was dropped while its actors still had messages for each other");
        let stopped = self.stop(GRACE, |mailboxes| mailboxes.take(&mut [[0; 4]]).map(drop));
        let outcome = stopped.and_then(|is_settled| is_settled.then_some(()).ok_or_else(lost));
        if let (Err(error), Ok(home), false) = (outcome, home_of(&self.device), self.is_reported) {
            home.unreported().keep(error.in_kernel(self.kernel));
        }
    }
}

/// Polls, since a GPU cannot wake a thread. The pauses grow, and add at most a sixteenth to a wait.
pub(super) fn wait_for<T>(
    timeout: Duration,
    mut poll: impl FnMut() -> Result<Option<T>, Error>,
) -> Result<Option<T>, Error> {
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
