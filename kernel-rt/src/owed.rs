//! Sees to it that a thread learns of its own launch's fault, even if another thread's wait found that first.

use std::sync::{Arc, Mutex, Weak};

use crate::gpu::lock;
use crate::{Error, Kernel};

thread_local!(static THREAD: Arc<()> = Arc::default());

/// The kernels that can fault, and that a thread has launched since its last wait.
#[derive(Default)]
pub(crate) struct Owed(Mutex<Vec<Debt>>);

struct Debt {
    /// It dangles once the thread has ended.
    thread: Weak<()>,
    kernel: &'static str,
    error: Option<Error>,
}

fn this_thread() -> Weak<()> {
    THREAD.try_with(Arc::downgrade).unwrap_or_default()
}

impl Owed {
    /// Comes before the launch is queued.
    pub(crate) fn expect(&self, kernel: &'static Kernel) {
        if kernel.sites.is_empty() {
            return;
        }
        let (thread, mut debts) = (this_thread(), lock(&self.0));
        if !debts.iter().any(|debt| debt.thread.ptr_eq(&thread) && debt.kernel == kernel.name) {
            debts.push(Debt { thread, kernel: kernel.name, error: None });
        }
    }

    /// What a wait returns that has found these errors. No other wait may come between the finding and this.
    pub(crate) fn settle(&self, found: Vec<Error>) -> Result<(), Error> {
        let (thread, mut debts) = (this_thread(), lock(&self.0));
        for debt in debts.iter_mut().filter(|debt| debt.error.is_none()) {
            debt.error = found.iter().find(|error| error.kernel() == Some(debt.kernel)).cloned();
        }
        debts.retain(|debt| debt.thread.strong_count() > 0);
        let own: Vec<_> = debts.extract_if(.., |debt| debt.thread.ptr_eq(&thread)).collect();
        // A thread may also wait for the launches of others.
        own.into_iter().filter_map(|debt| debt.error).chain(found).next().map_or(Ok(()), Err)
    }
}
