//! Runs a kernel that has `grid_sync`: one thread for each workgroup, and a barrier that a fault releases.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use crate::{Error, ErrorKind};

/// The most workgroups of such a launch.
const MAX_GROUPS: u64 = 256;

/// How often a thread looks before it sleeps, if each has a core.
const SPINS: u32 = 2_000;

pub(super) struct Meeting {
    groups: u64,
    spins: u32,
    /// The arrivals at all syncs so far.
    arrivals: AtomicU64,
    is_off: AtomicBool,
    sleepers: Mutex<()>,
    wake: Condvar,
}

/// What generated code calls at a `grid_sync`. It returns whether to go on.
///
/// # Safety
/// `meeting` is null, or points to a [`Meeting`].
pub(super) unsafe extern "C" fn meet(meeting: *const c_void) -> bool {
    // SAFETY: as the caller promises.
    unsafe { meeting.cast::<Meeting>().as_ref() }.is_some_and(Meeting::wait)
}

impl Meeting {
    pub(super) fn new(groups: u64, threads: usize) -> Result<Self, Error> {
        if groups > MAX_GROUPS {
            let why = format!("with `grid_sync` the CPU runs at most {MAX_GROUPS} workgroups, not {groups}");
            return Err(Error::new(ErrorKind::Limit, why));
        }
        let spins = if groups <= threads as u64 { SPINS } else { 0 };
        let (arrivals, is_off, sleepers, wake) = Default::default();
        Ok(Self { groups, spins, arrivals, is_off, sleepers, wake })
    }

    fn wait(&self) -> bool {
        let arrived = self.arrivals.fetch_add(1, Ordering::AcqRel) + 1;
        let all = arrived.next_multiple_of(self.groups);
        let is_over = || self.arrivals.load(Ordering::Acquire) >= all || self.is_off.load(Ordering::Relaxed);
        if arrived == all {
            self.wake_all();
        } else if !(0..self.spins).inspect(|_| std::hint::spin_loop()).any(|_| is_over()) {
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

    /// Calls `run(group, group + 1)` for all workgroups at once. Returns a status other than 0 if any did.
    pub(super) fn hold(&self, run: impl Fn(u64, u64) -> u32 + Sync) -> Result<u32, Error> {
        let fault = AtomicU32::new(0);
        let attend = |group: u64| {
            let status = run(group, group + 1);
            if status != 0 {
                fault.store(status, Ordering::Relaxed);
                self.call_off();
            }
        };
        let started = thread::scope(|scope| {
            let start = |group| thread::Builder::new().spawn_scoped(scope, move || attend(group)).map(drop);
            (1..self.groups).try_for_each(start).inspect(|()| attend(0)).inspect_err(|_| self.call_off())
        });
        started.map_err(|error| {
            Error::new(ErrorKind::Limit, format!("cannot start a thread for each workgroup: {error}"))
        })?;
        Ok(fault.into_inner())
    }
}
