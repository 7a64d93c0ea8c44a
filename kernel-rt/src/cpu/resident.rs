//! Keeps a kernel resident on threads of its own.
//!
//! The pool would not do: a handler may try a full queue again and again, and so hold the thread that its peer needs.

use std::ptr::NonNull;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::meeting::{Meeting, no_thread};
use super::{Cpu, HostMemory};
use crate::backend::StoredLaunch;
use crate::resident::home::{Home, Residence, SharedWords};
use crate::resident::unreported::Unreported;
use crate::{Actors, Error, ErrorKind, Kernel};

struct Threads {
    kernel: &'static Kernel,
    meeting: Arc<Meeting>,
    /// It starts the others, and runs the first actor.
    first: JoinHandle<Result<(), Error>>,
}

impl Home for Cpu {
    fn share(&self, words: usize) -> Result<SharedWords, Error> {
        let memory = HostMemory::zeroed(8 * words)?;
        let start = NonNull::new(memory.address.cast()).expect("an allocation has an address");
        // SAFETY: the memory is aligned to a cache line, has that many zeros, and never moves.
        Ok(unsafe { SharedWords::new(Arc::new(memory), NonNull::slice_from_raw_parts(start, words)) })
    }

    fn unreported(&self) -> &Unreported {
        &self.unreported
    }

    fn settle(&self, launch: StoredLaunch, actors: &Actors) -> Result<Box<dyn Residence>, Error> {
        let kernel = launch.kernel;
        let meeting = Arc::new(Meeting::of_actors(actors)?);
        let (cpu, own) = (self.clone(), meeting.clone());
        let run = move || launch.with(|launch| cpu.run(launch, Some(&own))).inspect_err(|error| own.fail(error));
        let first = thread::Builder::new().name("kernel-actor".into()).spawn(run);
        let first = first.map_err(|error| no_thread(&error))?;
        Ok(Box::new(Threads { kernel, meeting, first }))
    }
}

impl Residence for Threads {
    fn wake(&self, actor: usize) {
        self.meeting.wake(actor);
    }

    fn check(&self) -> Result<(), Error> {
        self.meeting.outcome(self.kernel)
    }

    fn has_ended(&self) -> bool {
        self.first.is_finished()
    }

    fn join(self: Box<Self>) -> Result<(), Error> {
        self.first.join().unwrap_or_else(|_| Err(Error::new(ErrorKind::Device, "an actor's thread panicked")))
    }
}
