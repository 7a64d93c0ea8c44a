//! The sizes that no kernel may pass, which naga does not check.
//!
//! They are what the largest devices offer. A smaller device refuses a kernel when it is launched.

use kernel_source::Diagnostic;
use naga::{AddressSpace, Function, ShaderStage};

use super::reach::callees;
use crate::{Module, span_of};

/// The most invocations in a workgroup.
pub const MAX_INVOCATIONS: u32 = 1024;
/// The most workgroup memory that an entry point may use.
pub const MAX_WORKGROUP_BYTES: u32 = 64 << 10;
/// The most memory that one invocation's own variables may take.
pub const MAX_PRIVATE_BYTES: u32 = 256 << 10;

/// Checks an entry point against the limits, as far as overrides do not decide them.
pub(crate) fn check_limits(module: &Module, entry: usize) -> Result<(), Diagnostic> {
    let point = &module.naga.entry_points[entry];
    let name = &point.name;
    let [x, y, z] = point.workgroup_size;
    let invocations = u128::from(x) * u128::from(y) * u128::from(z);
    if point.stage == ShaderStage::Compute && invocations > MAX_INVOCATIONS.into() {
        let message =
            format!("a workgroup of `{name}` has {invocations} invocations, and the limit is {MAX_INVOCATIONS}");
        return Err(Diagnostic::error(module.entry_span(entry), message).help("launch more, smaller workgroups"));
    }
    if let Some(bytes) = module.workgroup_bytes(entry).filter(|&bytes| bytes > MAX_WORKGROUP_BYTES) {
        let message =
            format!("`{name}` uses {bytes} bytes of workgroup memory, and the limit is {MAX_WORKGROUP_BYTES}");
        return Err(too_large(module, entry, &globals(module, entry, AddressSpace::WorkGroup), message));
    }
    let mut private = globals(module, entry, AddressSpace::Private);
    locals(module, &point.function, &mut private);
    for callee in callees(&module.naga, &point.function) {
        locals(module, &module.naga.functions[callee], &mut private);
    }
    let bytes: u64 = private.iter().map(|&(bytes, _)| u64::from(bytes)).sum();
    if bytes > MAX_PRIVATE_BYTES.into() {
        let message =
            format!("each invocation of `{name}` has {bytes} bytes of variables, and the limit is {MAX_PRIVATE_BYTES}");
        return Err(too_large(module, entry, &private, message));
    }
    Ok(())
}

/// A variable's bytes and declaration.
type Variable = (u32, naga::Span);

fn too_large(module: &Module, entry: usize, variables: &[Variable], message: String) -> Diagnostic {
    let largest = variables.iter().max_by_key(|&&(bytes, _)| bytes).map(|&(_, span)| span_of(span));
    let span = largest.filter(|span| span.is_known()).unwrap_or_else(|| module.entry_span(entry));
    Diagnostic::error(span, message).help("keep large arrays in a storage buffer")
}

fn bytes(module: &Module, ty: naga::Handle<naga::Type>) -> u32 {
    module.naga.types[ty].inner.try_size(module.naga.to_ctx()).unwrap_or(u32::MAX)
}

fn globals(module: &Module, entry: usize, space: AddressSpace) -> Vec<Variable> {
    let (variables, uses) = (&module.naga.global_variables, module.info.get_entry_point(entry));
    let used = variables.iter().filter(|&(global, variable)| variable.space == space && !uses[global].is_empty());
    used.map(|(global, variable)| (bytes(module, variable.ty), variables.get_span(global))).collect()
}

fn locals(module: &Module, function: &Function, found: &mut Vec<Variable>) {
    for (local, variable) in function.local_variables.iter() {
        found.push((bytes(module, variable.ty), function.local_variables.get_span(local)));
    }
}
