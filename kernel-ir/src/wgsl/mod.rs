//! The WGSL front end: naga's parser, with repairs where naga departs from the specification.

mod declarations;
mod outline;

use std::sync::Arc;

use kernel_source::{Diagnostic, Sources, Span};
pub use outline::{MAX_NESTING, MAX_OPERATORS};

use crate::{Language, Module, span_of};

/// Lowers the joined text of `sources`.
pub fn lower(sources: &Arc<Sources>) -> Result<Module, Vec<Diagnostic>> {
    let outline = outline::Outline::new(sources.text()).map_err(|error| vec![error])?;
    let naga = naga::front::wgsl::parse_str(sources.text()).map_err(|error| {
        let span = error.labels().next().map_or(Span::default(), |(span, _)| span_of(span));
        vec![Diagnostic::error(span, error.message())]
    })?;
    let declarations = declarations::read(&naga, &outline);
    Module::new(naga, sources, Language::Wgsl, declarations)
}
