//! Notices when a file that a run looked at changes, appears or goes.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

type Stamp = Option<(SystemTime, u64)>;

/// The files of one run, each as it was just before it was read.
#[derive(Default)]
pub(super) struct Watch(RefCell<Vec<(PathBuf, Stamp)>>);

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Watch {
    pub(super) fn add(&self, path: &Path) {
        self.0.borrow_mut().push((path.to_owned(), stamp(path)));
    }

    pub(super) fn wait_for_change(self) {
        while self.0.borrow().iter().all(|(path, old)| stamp(path) == *old) {
            thread::sleep(POLL_INTERVAL);
        }
        // An editor may save in several steps.
        thread::sleep(POLL_INTERVAL);
    }
}
