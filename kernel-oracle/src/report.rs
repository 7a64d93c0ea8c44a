//! What the oracle finds.

use std::fmt;

use kernel_ir::{Module, span_of};
use kernel_rt::Kernel;
use kernel_source::{Diagnostic, Severity};

/// A kind of bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finding {
    /// Two invocations use the same memory with no barrier between them, and at least one writes.
    Race,
    /// An index is out of range in a WGSL kernel. In Rust that is a [`Finding::Fault`].
    BadIndex,
    /// A subgroup operation reads a lane that does not take part in it.
    InactiveLane,
    /// A loop outruns the step limit.
    EndlessLoop,
    /// A Rust kernel does what makes Rust panic.
    Fault,
    /// Workgroup memory is read before anything wrote it. This is only a warning, as it starts as zeros.
    Unwritten,
}

/// One bug, at its first occurrence in a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Its kind.
    pub finding: Finding,
    /// What happened, with the element, the invocations and the workgroup.
    pub message: String,
    /// The file, relative to the kernel folder.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// All of it with the source lines, in rustc's style. `Display` prints this.
    pub text: String,
}

impl Report {
    /// Whether it fails the launch.
    pub fn is_error(&self) -> bool {
        self.finding != Finding::Unwritten
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.trim_end())
    }
}

/// The findings of one launch. Each is kept once for each place, or pair of places, in the source.
#[derive(Default)]
pub(crate) struct Findings(Vec<(Finding, [naga::Span; 2], Diagnostic)>);

impl Findings {
    /// `describe` runs only if the finding is new.
    pub(crate) fn add(&mut self, finding: Finding, places: [naga::Span; 2], describe: impl FnOnce() -> Diagnostic) {
        let [first, second] = places;
        if !self.0.iter().any(|(known, at, _)| *known == finding && (*at == places || *at == [second, first])) {
            self.0.push((finding, places, describe()));
        }
    }

    pub(crate) fn at(&mut self, finding: Finding, span: naga::Span, message: impl FnOnce() -> String) {
        self.add(finding, [span; 2], || Diagnostic::error(span_of(span), message()));
    }

    pub(crate) fn into_reports(self, module: &Module, kernel: &Kernel) -> Vec<Report> {
        let folder = std::path::Path::new(kernel.source.folder);
        let here = std::env::current_dir().unwrap_or_default();
        let prefix = folder.strip_prefix(here).unwrap_or(folder).join("").display().to_string();
        let report = |(finding, _, mut diagnostic): (Finding, _, Diagnostic)| {
            if finding == Finding::Unwritten {
                diagnostic.severity = Severity::Warning;
            }
            let at = module.sources.locate(diagnostic.span());
            let (file, line) = at.map(|at| (module.sources.file(at.file).path.clone(), at.line)).unwrap_or_default();
            Report {
                finding,
                file,
                line,
                text: diagnostic.render(&module.sources, &prefix),
                message: diagnostic.message,
            }
        };
        self.0.into_iter().map(report).collect()
    }
}
