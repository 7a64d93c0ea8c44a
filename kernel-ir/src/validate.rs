//! Runs naga's validator, and puts its errors in the user's terms.

use std::error::Error;

use kernel_source::{Diagnostic, Span};
use naga::WithSpan;
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};

use crate::span_of;

/// Validates a module. An error that naga gives no place is put at `fallback`.
pub fn validate(module: &naga::Module, fallback: Span) -> Result<ModuleInfo, Diagnostic> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map_err(|error| explain(module, &error, fallback))
}

pub(crate) fn explain(_module: &naga::Module, error: &WithSpan<ValidationError>, fallback: Span) -> Diagnostic {
    let span = error.spans().last().map_or(fallback, |(span, _)| span_of(*span));
    let mut cause: &dyn Error = error.as_inner();
    while let Some(source) = cause.source() {
        cause = source;
    }
    Diagnostic::error(span, cause.to_string())
}
