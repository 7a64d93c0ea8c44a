//! Threads that help a launch.
//!
//! The caller always works on its own job and can finish it alone, so it never waits for a worker to become free, only
//! for those that joined. That is why launches from many threads, or from inside another pool, cannot deadlock.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread spins before it sleeps. Waking it again costs about as much.
const SPIN: Duration = Duration::from_micros(100);

/// Takes the number of the thread, and returns once no work is left to claim. It must not unwind.
pub(super) type Work<'a> = dyn Fn(usize) + Sync + 'a;

pub(super) struct Pool {
    shared: Arc<Shared>,
    threads: usize,
    started: Once,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// The length of [`State::jobs`], for spinning without the lock.
    open_jobs: AtomicUsize,
    job_opened: Condvar,
    helper_left: Condvar,
}

#[derive(Default)]
struct State {
    jobs: Vec<&'static Job<'static>>,
    sleeping_workers: usize,
    sleeping_callers: usize,
    closed: bool,
}

struct Job<'a> {
    work: &'a Work<'a>,
    /// The workers that are inside `work`. It changes only under the lock.
    helpers: AtomicUsize,
}

impl Pool {
    /// A pool that counts the caller among its `threads`. They start with the first job.
    pub(super) fn new(threads: usize) -> Self {
        Self { shared: Arc::default(), threads, started: Once::new() }
    }

    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `work` on this thread, as number 0, and on each worker that is free in time.
    pub(super) fn run(&self, work: &Work<'_>) {
        self.started.call_once(|| self.start());
        let job = Job { work, helpers: AtomicUsize::new(0) };
        // SAFETY: workers find the job only through the list, and count themselves in `helpers` under the same lock.
        // `Open`, also when unwinding, takes it off the list and waits for that count to be zero before `job` ends.
        let erased = unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(&job) };
        let _open = Open::new(&self.shared, erased);
        work(0);
    }

    fn start(&self) {
        for number in 1..self.threads {
            let shared = Arc::clone(&self.shared);
            let builder = std::thread::Builder::new().name(format!("kernel-cpu-{number}"));
            // With fewer workers, launches are slower but still right.
            if builder.spawn(move || shared.serve(number)).is_err() {
                break;
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        self.shared.job_opened.notify_all();
    }
}

/// A job that workers may join, until this is dropped.
struct Open<'a> {
    shared: &'a Shared,
    job: &'static Job<'static>,
}

impl<'a> Open<'a> {
    fn new(shared: &'a Shared, job: &'static Job<'static>) -> Self {
        let mut state = shared.lock();
        state.jobs.push(job);
        let (open_jobs, wake) = (state.jobs.len(), state.sleeping_workers > 0);
        shared.open_jobs.store(open_jobs, Ordering::Relaxed);
        drop(state);
        if wake {
            shared.job_opened.notify_all();
        }
        Self { shared, job }
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.shared.close(&mut self.shared.lock(), self.job);
        let is_alone = || self.job.helpers.load(Ordering::Acquire) == 0;
        if !spin_until(is_alone) {
            let mut state = self.shared.lock();
            state.sleeping_callers += 1;
            state = self.shared.helper_left.wait_while(state, |_| !is_alone()).unwrap_or_else(PoisonError::into_inner);
            state.sleeping_callers -= 1;
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self, state: &mut State, job: &Job<'static>) {
        state.jobs.retain(|open| !std::ptr::eq(*open, job));
        self.open_jobs.store(state.jobs.len(), Ordering::Relaxed);
    }

    fn serve(&self, number: usize) {
        loop {
            let saw_job = spin_until(|| self.open_jobs.load(Ordering::Relaxed) != 0);
            let mut state = self.lock();
            if !saw_job && state.jobs.is_empty() && !state.closed {
                state.sleeping_workers += 1;
                state = self.job_opened.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.sleeping_workers -= 1;
            }
            if state.closed {
                return;
            }
            let Some(&job) = state.jobs.get(number % state.jobs.len().max(1)) else { continue };
            job.helpers.fetch_add(1, Ordering::Relaxed);
            drop(state);
            (job.work)(number);
            let mut state = self.lock();
            self.close(&mut state, job);
            job.helpers.fetch_sub(1, Ordering::Release);
            if state.sleeping_callers > 0 {
                self.helper_left.notify_all();
            }
        }
    }
}

/// Whether `is_ready` came true within [`SPIN`].
pub(super) fn spin_until(is_ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if is_ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
        // The thread that this one waits for may need this core.
        std::thread::yield_now();
    }
}
