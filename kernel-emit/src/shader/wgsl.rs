//! WGSL.

use kernel_ir::Module;
use kernel_source::Diagnostic;
use naga::back::wgsl::{WriterFlags, write_string};

use super::{Artifact, declared_slots};

pub(super) fn write(module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    let text = write_string(&module.naga, &module.info, WriterFlags::empty())
        .map_err(|error| Diagnostic::error(module.entry_span(entry), error.to_string()))?;
    let mut headers = text.lines().filter_map(|line| line.strip_prefix("fn ")?.split('(').next());
    let name = headers.nth(module.naga.functions.len() + entry).unwrap_or_default().to_owned();
    Ok(Artifact { entry: name, bytes: text.into(), slots: declared_slots(module, entry), override_keys: Vec::new() })
}
