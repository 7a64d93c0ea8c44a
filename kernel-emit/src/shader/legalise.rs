//! Makes a module that naga's writers cannot get wrong.
//!
//! naga's IR is hard to edit and easy to print. So the entry point is printed as WGSL in which every guard is spelled
//! out, and parsed again. Groups, bindings and layouts stay. Names and spans do not.

use std::sync::Arc;

use kernel_ir::analyses::loops::{Ending, ending};
use kernel_ir::analyses::reach::{callees, each_statement};
use kernel_ir::interface::Declarations;
use kernel_ir::{Module, validate};
use kernel_source::{Diagnostic, Sources};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Expression, Function};

use super::wgsl::{Reader, is_open_shift, print, widened_first};
use super::{Artifact, Slot};

/// An index is clamped, since naga cannot skip an atomic. A texel outside its texture is zero.
pub(super) const BOUNDS: BoundsCheckPolicies = BoundsCheckPolicies {
    index: BoundsCheckPolicy::Restrict,
    buffer: BoundsCheckPolicy::Restrict,
    image_load: BoundsCheckPolicy::ReadZeroSkipWrite,
    binding_array: BoundsCheckPolicy::Restrict,
};

/// A module with one entry point, in which shifts are masked and loops end.
pub(super) struct Legal {
    pub naga: naga::Module,
    pub info: ModuleInfo,
    /// The slots at the groups and bindings of the source.
    pub slots: Vec<Slot>,
}

impl Legal {
    pub(super) fn new(module: &Module, entry: usize, reader: Reader) -> Result<Self, Diagnostic> {
        let (naga, text, slots) = reparse(module, entry, reader)?;
        let info = validate(&naga, &text).map_err(|error| our_fault(module, entry, &error.message))?;
        Ok(Self { naga, info, slots })
    }

    pub(super) fn point(&self) -> &naga::EntryPoint {
        &self.naga.entry_points[0]
    }
}

fn our_fault(module: &Module, entry: usize, why: &str) -> Diagnostic {
    Diagnostic::error(module.entry_span(entry), format!("this became invalid as it was legalised: {why}"))
        .note("that is a bug in the compiler")
}

fn reparse(module: &Module, entry: usize, reader: Reader) -> Result<(naga::Module, String, Vec<Slot>), Diagnostic> {
    let Artifact { bytes, slots, .. } = print(module, entry, reader)?;
    let text = String::from_utf8_lossy(&bytes).replacen("enable subgroups;", "", 1);
    let naga = naga::front::wgsl::parse_str(&text).map_err(|error| our_fault(module, entry, error.message()))?;
    Ok((naga, text, slots))
}

/// Whether an entry point has a shift, a conversion or a loop that [`Legal`] would change. Most have none.
pub(super) fn needs_legalising(module: &Module, entry: usize) -> bool {
    let naga = &module.naga;
    let needs = |function: &Function, info: &FunctionInfo| {
        let mut found = function.expressions.iter().any(|(_, expression)| match *expression {
            Expression::Binary { op, right, .. } => is_open_shift(&function.expressions, op, right),
            Expression::As { expr, target } => widened_first(info[expr].ty.inner_with(&naga.types), target).is_some(),
            _ => false,
        });
        each_statement(&function.body, &mut |statement, _| {
            found = found || ending(naga, function, info, statement) != Ending::Certain;
        });
        found
    };
    let function = &naga.entry_points[entry].function;
    needs(function, module.info.get_entry_point(entry))
        || callees(naga, function).into_iter().any(|callee| needs(&naga.functions[callee], &module.info[callee]))
}

/// Gives a module for the native targets, whose only entry point has buffers in place of textures.
///
/// A texture is an `array<vec4<u32>>`: its width and height, and then the bits of each texel's four values, row by row.
/// A sampler is a uniform `vec4<u32>`: whether it is linear, and how it wraps along each axis.
pub fn textures_as_buffers(module: &Module, entry: usize) -> Result<Module, Diagnostic> {
    let (naga, text, _) = reparse(module, entry, Reader::Native)?;
    let sources = Arc::new(Sources::single("(textures as buffers)", &text));
    let declarations = Declarations { fault_sites: module.declarations.fault_sites.clone(), ..Declarations::default() };
    Module::new(naga, &sources, module.language, declarations)
        .map_err(|errors| our_fault(module, entry, &errors[0].message))
}
