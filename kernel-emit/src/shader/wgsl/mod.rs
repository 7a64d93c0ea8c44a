//! Prints one entry point, and what it reaches, as WGSL that browsers and wgpu read alike.
//!
//! naga's own writer drops `@size` and the overrides in sizes, panics on an override that is computed from another,
//! and turns `let` values into constant expressions, which then overflow. This one also gives a counter to each loop
//! that is not proven to end, so that wgpu need not give one to all.

mod declarations;
mod expression;
mod guards;
mod loops;
mod names;
mod statement;
mod textures;

use kernel_ir::Module;
use kernel_ir::analyses::reach::callees;
use kernel_source::Diagnostic;
use naga::ShaderStage;

use super::{Artifact, Role, declared_slots};
pub(super) use guards::{is_open_shift, widened_first};
use names::{Item, Names};

/// Who reads the text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    /// Something that gives WGSL its meaning, but for shifts and loops.
    Faithful,
    /// A writer that leaves indices, division and conversions to the driver too.
    Careless,
    /// Our native targets, which have no textures, and need no counters.
    Native,
}

/// What the printing of one artifact shares.
struct Printer<'a> {
    module: &'a Module,
    entry: usize,
    reader: Reader,
    /// The text of each function that the guards call.
    helpers: Vec<String>,
    names: Names<'a>,
    /// The `enable` directives that the text needs.
    extensions: Vec<&'static str>,
    /// The first thing met that WGSL cannot say.
    error: Option<Diagnostic>,
}

pub(super) fn write(module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    print(module, entry, Reader::Faithful)
}

/// The entry point comes last, with its header on one line. The wgpu device relies on that.
pub(super) fn print(module: &Module, entry: usize, reader: Reader) -> Result<Artifact, Diagnostic> {
    let (naga, point) = (&module.naga, &module.naga.entry_points[entry]);
    let mut printer = Printer {
        module,
        entry,
        reader,
        helpers: Vec::new(),
        names: Names::new(naga),
        extensions: Vec::new(),
        error: None,
    };
    // The names that a host may look for are claimed first.
    let name = printer.names.fresh(Some(&point.name));
    let resources = module.resources(entry);
    for resource in &resources {
        printer.names.of(Item::Global(resource.global));
    }
    let mut functions = String::new();
    for callee in callees(naga, &point.function) {
        let name = printer.names.of(Item::Function(callee)).to_owned();
        statement::function(&mut printer, &mut functions, &name, &naga.functions[callee], &module.info[callee]);
        functions.push('\n');
    }
    printer.stage(&mut functions);
    statement::function(&mut printer, &mut functions, &name, &point.function, module.info.get_entry_point(entry));
    let (declarations, override_keys) = printer.declarations();
    if let Some(error) = printer.error {
        return Err(error);
    }
    let mut slots = declared_slots(module, entry);
    for slot in &mut slots {
        if let Role::Resource(index) = slot.role {
            slot.writable &= printer.keeps_write_access(resources[index].global);
        }
    }
    let text = [printer.directives(), declarations, printer.helpers.concat(), functions].concat();
    Ok(Artifact { bytes: text.into(), entry: name, slots, override_keys })
}

impl Printer<'_> {
    fn enable(&mut self, extension: &'static str) {
        if !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
    }

    fn need(&mut self, helper: &str) {
        if !self.helpers.iter().any(|other| other == helper) {
            self.helpers.push(helper.to_owned());
        }
    }

    fn refuse(&mut self, span: naga::Span, what: &str) {
        let span = if span.is_defined() { kernel_ir::span_of(span) } else { self.module.entry_span(self.entry) };
        let who = if self.reader == Reader::Native { "the CPU and CUDA have" } else { "WGSL has" };
        self.error.get_or_insert_with(|| Diagnostic::error(span, format!("{who} no {what}")));
    }

    fn directives(&self) -> String {
        let mut text = String::new();
        // This comes first, so that a host can take it off for wgpu, which refuses it.
        let has_subgroups = self.extensions.contains(&"subgroups");
        let mut extensions = self.extensions.clone();
        extensions.sort_by_key(|&extension| (extension != "subgroups", extension));
        for extension in extensions {
            text.extend(["enable ", extension, ";\n"]);
        }
        // Neither rule makes a kernel wrong, and the source may have switched them off.
        if has_subgroups {
            text.push_str("diagnostic(off, subgroup_uniformity);\n");
        }
        if self.module.naga.entry_points[self.entry].stage == ShaderStage::Fragment {
            text.push_str("diagnostic(off, derivative_uniformity);\n");
        }
        if !text.is_empty() {
            text.push('\n');
        }
        text
    }
}
