//! The WGSL front end: naga's parser and validator.

use std::sync::Arc;

use kernel_source::{Diagnostic, Sources, Span};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::{Language, Module, span_of};

/// Lowers the joined text of `sources`.
pub fn lower(sources: &Arc<Sources>) -> Result<Module, Vec<Diagnostic>> {
    let naga = naga::front::wgsl::parse_str(sources.text()).map_err(|error| {
        let span = error.labels().next().map_or(Span::default(), |(span, _)| span_of(span));
        vec![Diagnostic::error(span, error.message())]
    })?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&naga).map_err(|error| {
        let span = error.spans().last().map_or(Span::default(), |(span, _)| span_of(*span));
        vec![Diagnostic::error(span, error.to_string())]
    })?;
    Ok(Module { naga, info, sources: Arc::clone(sources), language: Language::Wgsl })
}
