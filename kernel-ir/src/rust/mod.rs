//! The Rust front end.
//!
//! 1. `collect` reads the `items` of each file, and `paths` resolves names among them.
//! 2. `check` infers the types of one instance of one function, and gives its typed `tree`. A generic function is
//!    checked once for each set of arguments, with no bounds to prove.
//! 3. `lower` runs those trees at compile time, as far as their values are known, and writes the rest as naga's IR.
//!    Every call is inlined, so references, slices and iterators leave no trace. Constants are evaluated the same way.
//!
//! What kernels know of `std` and the prelude is itself Rust source, in `library`.

mod check;
mod collect;
mod host;
mod items;
mod library;
mod lower;
mod paths;
mod program;
mod syntax;
mod tree;
mod ty;

use std::sync::Arc;

use kernel_source::{Diagnostic, Sources, Span, suggest};

use crate::interface::Declarations;
use crate::{Language, Module};
use items::Def;
use lower::Lowerer;
use program::{Program, ScopeId};
use tree::Callee;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// One instance of a generic kernel.
#[derive(Clone, Copy, Debug)]
pub struct Instance<'a> {
    /// The function's name.
    pub entry: &'a str,
    /// Each generic parameter's name, and its argument as Rust text, such as `f16` or `4`.
    pub generics: &'a [(String, String)],
}

/// What a file lowers to.
#[derive(Debug)]
pub struct Lowered {
    /// The kernels that were asked for.
    pub module: Module,
    /// The kernels of the file that are generic, and so exist only as an [`Instance`].
    pub generic_kernels: Vec<String>,
}

/// Why a file does not lower.
#[derive(Debug)]
pub struct Failure {
    /// The files that were read.
    pub sources: Arc<Sources>,
    /// The errors, in the order of the source.
    pub errors: Vec<Diagnostic>,
}

/// Lowers one instance of a kernel in the file at `path`, or else all of its kernels that are not generic.
///
/// `read` gives the text of a file, if it exists. Paths are relative to the kernel folder. Deeply nested source needs
/// 64 MiB of stack.
pub fn lower(
    path: &str,
    read: &dyn Fn(&str) -> Option<String>,
    instance: Option<Instance<'_>>,
) -> Result<Lowered, Failure> {
    let program = Program::new(read);
    let lowered = lower_file(&program, path, instance);
    let (sources, mut errors) = program.finish();
    let sources = Arc::new(sources);
    match lowered {
        Ok((naga, declarations, generic_kernels)) if errors.is_empty() => {
            match Module::new(naga, &sources, Language::Rust, declarations) {
                Ok(module) => return Ok(Lowered { module, generic_kernels }),
                Err(found) => errors = found,
            }
        }
        // An error in the items is likely the cause of any other.
        Err(found) if errors.is_empty() => errors = found,
        _ => {}
    }
    errors.sort_by(|a, b| (a.span(), &a.message).cmp(&(b.span(), &b.message)));
    errors.dedup_by(|a, b| a.span() == b.span() && a.message == b.message);
    Err(Failure { sources, errors })
}

fn lower_file(
    program: &Program<'_>,
    path: &str,
    instance: Option<Instance<'_>>,
) -> Result<(naga::Module, Declarations, Vec<String>), Vec<Diagnostic>> {
    let missing = || vec![Diagnostic::error(Span::default(), format!("cannot read `{path}`"))];
    let root = program.file(path).ok_or_else(missing)?;
    if program.has_errors() {
        return Err(Vec::new());
    }
    let defs = program.defs_in_file(root);
    let mut errors: Vec<_> = defs.iter().filter_map(|def| check::declaration(program, def).err()).collect();
    errors.extend(program.adts_in_file(root).iter().filter_map(|adt| check::definition(program, adt).err()));
    if !errors.is_empty() {
        return Err(errors);
    }

    let kernels: Vec<_> = defs.into_iter().filter(|def| def.kernel.is_some()).collect();
    let (generic, plain): (Vec<_>, Vec<_>) = kernels.iter().partition(|def| def.is_generic());
    let wanted = match instance {
        Some(instance) => vec![instantiate(program, root, &kernels, instance).map_err(|error| vec![error])?],
        None => plain.into_iter().map(|def| Callee { def: def.clone(), args: Vec::new() }).collect(),
    };
    let mut lowerer = Lowerer::new(program);
    lowerer.reserve_bindings(&wanted);
    let errors: Vec<_> = wanted.iter().filter_map(|kernel| lowerer.entry_point(kernel).err()).collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    host::declare_public_items(&mut lowerer, root);
    let (naga, declarations) = lowerer.finish();
    Ok((naga, declarations, generic.into_iter().map(|def| def.name.clone()).collect()))
}

fn instantiate(program: &Program<'_>, root: ScopeId, kernels: &[Def], instance: Instance<'_>) -> Result<Callee> {
    let Some(def) = kernels.iter().find(|def| def.name == instance.entry) else {
        let message = format!("there is no kernel `{}`", instance.entry);
        let help = suggest(instance.entry, kernels.iter().map(|def| &def.name));
        return Err(Diagnostic::error(Span::default(), message).help(help));
    };
    if let Some((name, _)) = instance.generics.iter().find(|(name, _)| def.params.iter().all(|p| p.name != *name)) {
        let error = Diagnostic::error(def.span, format!("`{}` has no generic parameter `{name}`", def.name));
        return Err(error.help(suggest(name, def.params.iter().map(|param| &param.name))));
    }
    let argument = |param: &std::rc::Rc<items::Param>| {
        let Some((name, text)) = instance.generics.iter().find(|(name, _)| *name == param.name) else {
            let error = Diagnostic::error(def.span, format!("the variant gives no value for `{}`", param.name));
            return Err(error.help(format!("add it in kernels.toml: `generics = {{ {} = ... }}`", param.name)));
        };
        check::generic_argument(program, root, param, text).map_err(|error| {
            Diagnostic::error(def.span, format!("the variant's `{name} = {text}` does not fit: {}", error.message))
        })
    };
    Ok(Callee { def: def.clone(), args: def.params.iter().map(argument).collect::<Result<_>>()? })
}
