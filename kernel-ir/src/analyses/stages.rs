//! Checks that a file's fragment stage takes only what its vertex stage gives.
//!
//! In a file with more of either, only the program knows which go together, and its `RenderPipeline` checks them.

use kernel_source::Diagnostic;
use naga::ShaderStage;

use crate::Module;
use crate::interface::Varying;

pub(crate) fn check_stages(module: &Module) -> Result<(), Diagnostic> {
    let only = |stage| {
        let mut entries = (0..module.entry_count()).filter(|&entry| module.naga.entry_points[entry].stage == stage);
        entries.next().filter(|_| entries.next().is_none()).map(|entry| module.entry_point(entry))
    };
    let Some((vertex, fragment)) = only(ShaderStage::Vertex).zip(only(ShaderStage::Fragment)) else { return Ok(()) };
    let spell = |it: &Varying| format!("a `{}` ({}, {})", it.ty, it.interpolation.kind, it.interpolation.sampling);
    for taken in &fragment.inputs {
        let given =
            vertex.outputs.iter().find(|given| given.location == taken.location).map_or("nothing".into(), spell);
        if given != spell(taken) {
            let message = format!("`{}` takes {} at location {}", fragment.name, spell(taken), taken.location);
            return Err(
                Diagnostic::error(fragment.span, message).label(vertex.span, format!("this gives {given} there"))
            );
        }
    }
    Ok(())
}
