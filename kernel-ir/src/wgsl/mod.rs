//! The WGSL front end: naga's parser, with repairs where naga departs from the specification.

mod aliasing;
mod declarations;
mod fold;
mod lanes;
mod layout;
mod outline;
mod parse;
mod probe;
mod type_limits;

use std::sync::Arc;

use kernel_source::{Diagnostic, Sources};
pub use outline::{MAX_NESTING, MAX_OPERATORS};

use crate::{Language, Module};

/// Lowers the joined text of `sources`. naga recurses deeply, so call this on a thread with a large stack.
pub fn lower(sources: &Arc<Sources>) -> Result<Module, Vec<Diagnostic>> {
    let one = |error| vec![error];
    let text = sources.text();
    let outline = outline::Outline::new(text).map_err(one)?;
    type_limits::check(text, &outline).map_err(one)?;
    let (mut naga, text) = parse::parse(text, &outline).map_err(one)?;
    let probe = probe::Probe::new(&text, sources.text().len(), &outline);
    layout::inherit_alignments(&mut naga, &outline, &probe).map_err(one)?;
    lanes::make_unsigned(&mut naga);
    aliasing::check(&naga).map_err(one)?;
    let mut declarations = declarations::read(&naga, &outline);
    probe.add_abstract_constants(&mut declarations.constants);
    declarations.constants.sort_by_key(|constant| constant.span);
    Module::new(naga, sources, Language::Wgsl, declarations)
}
