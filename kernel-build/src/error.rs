//! What went wrong, ready to print.

use std::collections::HashSet;
use std::path::Path;
use std::{fmt, io};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// One or more errors in rustc's style, each with its position where it has one.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    messages: Vec<String>,
}

impl Error {
    /// An error with no position.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::rendered(format!("error: {message}"))
    }

    /// An error from the file system: `cannot <action> <path>: <cause>`.
    pub fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::new(format!("cannot {action} `{}`: {cause}", path.display()))
    }

    pub(crate) fn rendered(message: String) -> Self {
        Self { messages: vec![message.trim_end().to_owned()] }
    }

    /// Says what to do about the last error.
    #[must_use]
    pub fn help(self, text: impl fmt::Display) -> Self {
        self.remark("help", text)
    }

    /// Adds background to the last error.
    #[must_use]
    pub fn note(self, text: impl fmt::Display) -> Self {
        self.remark("note", text)
    }

    fn remark(mut self, kind: &str, text: impl fmt::Display) -> Self {
        if let Some(last) = self.messages.last_mut() {
            last.push_str(&format!("\n  = {kind}: {text}"));
        }
        self
    }

    /// The errors, one by one.
    pub fn messages(&self) -> &[String] {
        &self.messages
    }

    /// Joins errors. One that several kernels report, as for a file that they all import, is kept once.
    pub fn join(errors: impl IntoIterator<Item = Self>) -> Self {
        let mut seen = HashSet::new();
        let messages = errors.into_iter().flat_map(|error| error.messages);
        Self { messages: messages.filter(|message| seen.insert(message.clone())).collect() }
    }

    /// Every value, or else every error.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut errors = Vec::new();
        let values = results.into_iter().filter_map(|result| result.map_err(|error| errors.push(error)).ok()).collect();
        if errors.is_empty() { Ok(values) } else { Err(Self::join(errors)) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.messages.join("\n\n"))
    }
}

/// As `Display`, so that `unwrap` and `?` in a build script print something readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
