//! Spreads work over threads, within Cargo's jobserver where there is one.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, mpsc};
use std::{panic, thread};

use jobserver::{Acquired, Client};

/// Parsers and analyses recurse, with large frames in an unoptimised build. Only the pages in use take memory.
const STACK_BYTES: usize = if usize::BITS < 64 { 64 << 20 } else { 256 << 20 };

static JOBSERVER: LazyLock<Option<Client>> = LazyLock::new(|| {
    // SAFETY: the descriptors that the environment names were inherited from the parent, and nothing in a build script
    // or in the command owns or closes them. They are checked to be pipes, and this runs once.
    unsafe { Client::from_env_ext(true) }.client.ok()
});

/// Lets a child process reach the jobserver.
pub(crate) fn share_jobserver(command: &mut Command) {
    if let Some(client) = &*JOBSERVER {
        client.configure(command);
    }
}

enum Event {
    /// Another thread may start, and holds this token, if any, while it works.
    Slot(Option<Acquired>),
    /// A thread found nothing left to start.
    Drained,
}

/// Sends [`Event::Drained`] even if its thread panics.
struct Notice(mpsc::Sender<Event>);

impl Drop for Notice {
    fn drop(&mut self) {
        self.0.send(Event::Drained).ok();
    }
}

/// Calls `work` on each item, on threads with large stacks, and returns the results in order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.is_empty() {
        return Vec::new();
    }
    let extra_threads = thread::available_parallelism().map_or(1, usize::from).min(items.len()) - 1;
    let (sender, events) = mpsc::channel();
    // The process has one slot of its own.
    sender.send(Event::Slot(None)).ok();
    let tokens = sender.clone();
    let forward =
        move |token: std::io::Result<Acquired>| drop(token.map(|token| tokens.send(Event::Slot(Some(token)))));
    let helper = JOBSERVER.clone().filter(|_| extra_threads > 0).map(|client| client.into_helper_thread(forward));
    for _ in 0..extra_threads {
        match &helper {
            Some(Ok(helper)) => helper.request_token(),
            Some(Err(_)) => {}
            None => drop(sender.send(Event::Slot(None))),
        }
    }

    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::with_capacity(items.len())));
    let drain = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = work(item);
            results.lock().expect("a push does not panic").push((index, result));
        }
    };
    thread::scope(|scope| {
        let mut threads = Vec::new();
        while let Ok(Event::Slot(token)) = events.recv() {
            let held = (token, Notice(sender.clone()));
            let run = || {
                let _held = held;
                drain();
            };
            threads.extend(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run));
        }
        // Gives back the tokens that came too late, or are still to come.
        drop((helper, events));
        for thread in threads {
            thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        }
    });
    // Something is left only if the system refused every thread.
    drain();
    let mut results = results.into_inner().expect("a push does not panic");
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
