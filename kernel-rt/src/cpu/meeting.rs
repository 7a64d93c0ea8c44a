//! Runs a kernel whose workgroups wait for each other, on threads that all run at once. A fault releases those at a barrier.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::Instant;

use super::abi::Signal;
use super::pool::spin_until;
use crate::{Actors, Error, ErrorKind, Kernel};

/// More than any GPU runs at once. Each takes scratch of its own.
const MAX_GROUPS: u64 = 8192;
const MAX_ACTORS: u64 = 256;

pub(super) struct Meeting {
    groups: u64,
    /// The threads.
    members: Vec<Member>,
    /// The arrivals at all syncs so far.
    arrivals: AtomicU64,
    is_off: AtomicBool,
    sleepers: Mutex<()>,
    wake: Condvar,
    /// The site + 1 of the first fault.
    fault: AtomicU32,
    /// Why not all workgroups run.
    failure: OnceLock<Error>,
}

#[derive(Default)]
struct Member {
    thread: OnceLock<Thread>,
    /// The actors that it can send to.
    receivers: Vec<usize>,
}

/// What generated code calls at a `grid_sync`. It returns whether to go on.
///
/// # Safety
/// `meeting` is null, or points to a [`Meeting`].
pub(super) unsafe extern "C" fn meet(meeting: *const c_void) -> bool {
    // SAFETY: as the caller promises.
    unsafe { meeting.cast::<Meeting>().as_ref() }.is_some_and(Meeting::wait)
}

/// What the generated code of an actor calls.
///
/// # Safety
/// As for [`meet`].
pub(super) unsafe extern "C" fn signal(meeting: *const c_void, group: u64, signal: Signal) {
    // SAFETY: as the caller promises.
    let Some(meeting) = (unsafe { meeting.cast::<Meeting>().as_ref() }) else { return };
    match signal {
        Signal::Yield => thread::yield_now(),
        Signal::Park => thread::park(),
        Signal::Wake => meeting.members[group as usize].receivers.iter().for_each(|&actor| meeting.wake(actor)),
    }
}

pub(super) extern "C" fn timer() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

pub(super) fn no_thread(cause: &std::io::Error) -> Error {
    Error::new(ErrorKind::Limit, format!("cannot start a thread: {cause}"))
}

fn check_count(count: u64, most: u64, what: &str) -> Result<(), Error> {
    let why = || format!("the CPU runs at most {most} {what} at once, not {count}");
    if count <= most { Ok(()) } else { Err(Error::new(ErrorKind::Limit, why())) }
}

impl Meeting {
    /// For a launch with `grid_sync`, whose workgroups share so many threads.
    pub(super) fn of_grid(groups: u64, threads: usize) -> Result<Self, Error> {
        check_count(groups, MAX_GROUPS, "workgroups with `grid_sync`")?;
        Ok(Self::new(groups, threads))
    }

    /// For a resident kernel, with a thread for each actor.
    pub(super) fn of_actors(actors: &Actors) -> Result<Self, Error> {
        check_count(actors.count as u64, MAX_ACTORS, "actors")?;
        let mut meeting = Self::new(actors.count as u64, actors.count);
        actors.each_route().for_each(|(from, to)| meeting.members[from].receivers.push(to));
        Ok(meeting)
    }

    fn new(groups: u64, threads: usize) -> Self {
        let members = (0..threads).map(|_| Member::default()).collect();
        let (arrivals, is_off, sleepers, wake, fault, failure) = Default::default();
        Self { groups, members, arrivals, is_off, sleepers, wake, fault, failure }
    }

    /// Ends an actor's sleep, or its next one.
    pub(super) fn wake(&self, actor: usize) {
        self.members[actor].thread.get().into_iter().for_each(Thread::unpark);
    }

    fn wait(&self) -> bool {
        let arrived = self.arrivals.fetch_add(1, Ordering::AcqRel) + 1;
        let all = arrived.next_multiple_of(self.members.len() as u64);
        let is_over = || self.arrivals.load(Ordering::Acquire) >= all || self.is_off.load(Ordering::Relaxed);
        if arrived == all {
            self.wake_all();
        } else if !spin_until(is_over) {
            let guard = self.sleepers.lock().unwrap_or_else(PoisonError::into_inner);
            drop(self.wake.wait_while(guard, |()| !is_over()));
        }
        !self.is_off.load(Ordering::Relaxed)
    }

    /// Taking the lock puts this after any sleeper's last look.
    fn wake_all(&self) {
        drop(self.sleepers.lock());
        self.wake.notify_all();
    }

    fn call_off(&self) {
        self.is_off.store(true, Ordering::Relaxed);
        self.wake_all();
    }

    pub(super) fn fail(&self, error: &Error) {
        self.failure.get_or_init(|| error.clone());
        self.call_off();
    }

    /// What has gone wrong so far.
    pub(super) fn outcome(&self, kernel: &Kernel) -> Result<(), Error> {
        Error::check_fault(kernel, self.fault.load(Ordering::Acquire))?;
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Calls `run(first, end)` on all threads at once, each with its share of the workgroups. Returns a status other than 0 if any did.
    pub(super) fn hold(&self, run: impl Fn(u64, u64) -> u32 + Sync) -> Result<u32, Error> {
        let attend = |member: u64| {
            self.members[member as usize].thread.get_or_init(thread::current);
            let first_of = |member: u64| self.groups * member / self.members.len() as u64;
            let status = run(first_of(member), first_of(member + 1));
            if status != 0 {
                _ = self.fault.compare_exchange(0, status, Ordering::Release, Ordering::Relaxed);
                self.call_off();
            }
        };
        thread::scope(|scope| {
            let start = |member| thread::Builder::new().spawn_scoped(scope, move || attend(member)).map(drop);
            match (1..self.members.len() as u64).try_for_each(start) {
                Ok(()) => attend(0),
                Err(error) => self.fail(&no_thread(&error)),
            }
        });
        self.failure.get().cloned().map_or(Ok(self.fault.load(Ordering::Relaxed)), Err)
    }
}
