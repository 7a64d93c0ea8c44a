//! The one error type of the runtime.

use std::fmt;

use crate::record::{Kernel, Site};

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A Rust kernel did what makes Rust panic. [`Error::site`] says where.
    Fault,
    /// The kernel has no code for this device, or needs a capability that the device lacks.
    Unsupported,
    /// A buffer, range, value or setting does not fit its use.
    Invalid,
    /// A grid, buffer or kernel is past a limit of the device.
    Limit,
    /// The device has no room for a buffer.
    OutOfMemory,
    /// There is no such device, or no driver for it.
    Unavailable,
    /// The device was lost, or its driver failed.
    Device,
    /// The oracle found a bug in the kernel.
    Bug,
}

/// Why a device, buffer or launch failed.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    kernel: Option<&'static str>,
    site: Option<&'static Site>,
}

impl Error {
    /// An error whose `message` gives the cause, in lower case and with no full stop.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), kernel: None, site: None }))
    }

    /// The fault that `kernel` raised at the site with this number.
    #[cold]
    pub fn fault(kernel: &Kernel, site: u32) -> Self {
        let site = kernel.sites.get(site as usize);
        let mut error = Self::new(ErrorKind::Fault, site.map_or("unknown fault", |site| site.message));
        error.0.site = site;
        error.in_kernel(kernel)
    }

    /// What the word means in which `kernel` reports a fault: the site + 1, or 0 for none.
    #[inline]
    pub(crate) fn check_fault(kernel: &Kernel, word: u32) -> Result<(), Self> {
        word.checked_sub(1).map_or(Ok(()), |site| Err(Self::fault(kernel, site)))
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Replaces the cause with one that says more.
    #[must_use]
    pub fn with_message(mut self, message: impl fmt::Display) -> Self {
        self.0.message = message.to_string();
        self
    }

    /// Names the kernel at fault, unless one is named already.
    #[must_use]
    pub fn in_kernel(mut self, kernel: &Kernel) -> Self {
        self.0.kernel.get_or_insert(kernel.name);
        self
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the kernel's name or the position.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the kernel, if the error concerns one.
    pub fn kernel(&self) -> Option<&'static str> {
        self.0.kernel
    }

    /// Where in the source a fault was raised.
    pub fn site(&self) -> Option<&'static Site> {
        self.0.site
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.kernel, self.0.site) {
            (Some(kernel), Some(Site { file, line, column, .. })) => {
                write!(f, "kernel `{kernel}` faulted at {file}:{line}:{column}: ")?;
            }
            (Some(kernel), None) => write!(f, "kernel `{kernel}`: ")?,
            (None, _) => {}
        }
        f.write_str(&self.0.message)
    }
}

/// The same text as `Display`, since this is what `unwrap` and a failed `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
