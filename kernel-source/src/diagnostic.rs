//! Errors and warnings with positions, printed in rustc's style.

use codespan_reporting::diagnostic as report;
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{Chars, Config, emit_into_string};

use crate::{Sources, Span};

/// Whether a [`Diagnostic`] stops the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// A remark on a stretch of source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The stretch.
    pub span: Span,
    /// The remark, which may be empty.
    pub message: String,
}

/// Something to tell the user about their source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether it stops the build.
    pub severity: Severity,
    /// What is wrong, in lower case and with no full stop.
    pub message: String,
    /// The place at fault, and then any related places.
    pub labels: Vec<Label>,
    /// Closing lines, each with its `help: ` or `note: ` prefix.
    pub notes: Vec<String>,
}

impl Diagnostic {
    /// An error at `span`.
    pub fn error(span: impl Into<Span>, message: impl Into<String>) -> Self {
        let labels = vec![Label { span: span.into(), message: String::new() }];
        Self { severity: Severity::Error, message: message.into(), labels, notes: Vec::new() }
    }

    /// Adds a related place.
    #[must_use]
    pub fn label(mut self, span: impl Into<Span>, message: impl Into<String>) -> Self {
        self.labels.push(Label { span: span.into(), message: message.into() });
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn help(mut self, text: impl AsRef<str>) -> Self {
        self.notes.push(format!("help: {}", text.as_ref()));
        self
    }

    /// Adds background.
    #[must_use]
    pub fn note(mut self, text: impl AsRef<str>) -> Self {
        self.notes.push(format!("note: {}", text.as_ref()));
        self
    }

    /// The place at fault.
    pub fn span(&self) -> Span {
        self.labels.first().map(|label| label.span).unwrap_or_default()
    }

    /// Prints the diagnostic with its source lines. Each file's path is prefixed with `folder`.
    pub fn render(&self, sources: &Sources, folder: &str) -> String {
        let mut files = SimpleFiles::new();
        let mut seen = Vec::new();
        let mut labels = Vec::new();
        for label in &self.labels {
            let Some(location) = sources.locate(label.span) else { continue };
            let id = seen.iter().position(|&file| file == location.file).unwrap_or_else(|| {
                let file = sources.file(location.file);
                seen.push(location.file);
                files.add(format!("{folder}{}", file.path), file.text.as_str())
            });
            let style = if labels.is_empty() { report::LabelStyle::Primary } else { report::LabelStyle::Secondary };
            labels.push(report::Label::new(style, id, location.range).with_message(&label.message));
        }
        let report = match self.severity {
            Severity::Error => report::Diagnostic::error(),
            Severity::Warning => report::Diagnostic::warning(),
        };
        let report = report.with_message(&self.message).with_labels(labels).with_notes(self.notes.clone());
        let config = Config { chars: Chars::ascii(), ..Config::default() };
        let text = emit_into_string(&config, &files, &report).unwrap_or_else(|_| self.message.clone());
        text.lines().map(clip).collect()
    }
}

/// Ends a line, early if it is as long as a minified shader.
fn clip(line: &str) -> String {
    const MAX_BYTES: usize = 500;
    let kept = &line[..line.floor_char_boundary(MAX_BYTES)];
    if kept.len() < line.len() && !kept.trim_end().ends_with('|') {
        format!("{kept}...\n")
    } else {
        format!("{}\n", kept.trim_end())
    }
}
