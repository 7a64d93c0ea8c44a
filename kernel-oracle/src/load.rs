//! From a kernel's record back to its module.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use kernel_ir::interface::ScalarValue;
use kernel_ir::rust::Instance;
use kernel_ir::{Module, specialize};
use kernel_rt::record::{Capability, Source};
use kernel_rt::{Error, ErrorKind, Kernel};
use kernel_source::{Diagnostic, Sources, expand, normalize};
use rustc_hash::FxHashMap;

/// The module whose only entry point is the kernel, with its variant's values and then these overrides.
pub(crate) fn module_of(kernel: &Kernel, overrides: &[(String, f64)]) -> Result<Module, Error> {
    let unsupported = |why: String| Error::new(ErrorKind::Unsupported, why);
    let source = &kernel.source;
    let is_rust = source.path.to_lowercase().ends_with(".rs");
    let values: Vec<_> = source.values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let module = if is_rust { lower_rust(source, &values) } else { lower_wgsl(source) }.map_err(unsupported)?;

    let changed = || unsupported(format!("`{}` has changed since this program was built", source.path));
    let entry = module.entry_index(source.entry).ok_or_else(changed)?;
    let written = values.iter().filter(|_| !is_rust).map(|(name, text)| (name.clone(), parse_value(text)));
    let given = overrides.iter().map(|(name, value)| (name.clone(), run_time_value(&module, name, *value)));
    let describe = |error: Diagnostic| unsupported(error.message);
    let module = specialize(&module, entry, &written.chain(given).collect::<Vec<_>>());
    let module = module.map_err(|error| describe(error.diagnostic()))?.into_owned();
    let bindings = module.entry_point(0).bindings;
    if !bindings.iter().map(|binding| &*binding.variable.name).eq(kernel.bindings.iter().map(|binding| binding.name)) {
        return Err(changed());
    }
    let lacks = [
        (Capability::Resident, "resident kernels"),
        (Capability::GridSync, "`grid_sync`"),
        (Capability::Fence, "`fence`"),
    ];
    if let Some((_, what)) = lacks.iter().find(|(capability, _)| kernel.capabilities.contains(capability)) {
        return Err(unsupported(format!("the oracle runs one workgroup at a time, so it has no {what}")));
    }
    match kernel.capabilities.contains(&Capability::Textures) {
        true => kernel_emit::shader::textures_as_buffers(&module, 0).map_err(describe),
        false => Ok(module),
    }
}

fn parse_value(text: &str) -> ScalarValue {
    let exact = text.parse().map(ScalarValue::Bool).or_else(|_| text.parse().map(ScalarValue::Int));
    exact.unwrap_or_else(|_| ScalarValue::Float(text.parse().unwrap_or(f64::NAN)))
}

fn run_time_value(module: &Module, name: &str, value: f64) -> ScalarValue {
    let declared = module.declarations.overrides.iter().find(|declared| declared.name == name);
    match declared.map(|declared| declared.ty) {
        Some(kernel_ir::interface::Scalar::Bool) => ScalarValue::Bool(value != 0.0),
        _ if value.fract() == 0.0 => ScalarValue::Int(value as i128),
        _ => ScalarValue::Float(value),
    }
}

fn read(source: &Source, path: &str) -> Option<String> {
    std::fs::read_to_string(Path::new(source.folder).join(path)).ok().map(normalize)
}

fn unreadable(source: &Source) -> String {
    format!("the oracle needs its source, and cannot read `{}`", Path::new(source.folder).join(source.path).display())
}

fn rendered(sources: &Sources, errors: &[Diagnostic]) -> String {
    let errors: String = errors.iter().map(|error| error.render(sources, "")).collect();
    format!("its source no longer compiles:\n{}", errors.trim_end())
}

fn lower_rust(source: &Source, generics: &[(String, String)]) -> Result<Module, String> {
    read(source, source.path).ok_or_else(|| unreadable(source))?;
    let instance = (!generics.is_empty()).then_some(Instance { entry: source.entry, generics });
    let lowered = kernel_ir::rust::lower(source.path, &|path| read(source, path), instance);
    lowered.map(|lowered| lowered.module).map_err(|failure| rendered(&failure.sources, &failure.errors))
}

fn lower_wgsl(source: &Source) -> Result<Module, String> {
    let text = read(source, source.path).ok_or_else(|| unreadable(source))?;
    let defines: Vec<_> = source.defines.iter().map(|name| name.to_string()).collect();
    // `expand` borrows the text of imports, so it runs again once it has named one that is not read yet.
    let mut imports: FxHashMap<String, Option<String>> = FxHashMap::default();
    loop {
        let missing = RefCell::new(Vec::new());
        let look_up = |path: &str| match imports.get(path) {
            Some(text) => text.as_deref(),
            None => {
                missing.borrow_mut().push(path.to_owned());
                None
            }
        };
        let expanded = expand(source.path, &text, &defines, &look_up);
        if missing.borrow().is_empty() {
            let sources = Arc::new(expanded.map_err(|failure| rendered(&failure.sources, &[failure.diagnostic]))?);
            return kernel_ir::wgsl::lower(&sources).map_err(|errors| rendered(&sources, &errors));
        }
        imports.extend(missing.take().into_iter().map(|path| (path.clone(), read(source, &path))));
    }
}
