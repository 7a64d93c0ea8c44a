//! Lowers one kernel file, once for each set of defines or generics, and lists the kernels to make of it.

use std::borrow::Cow;
use std::sync::Arc;

use kernel_emit::bindings::Lowering;
use kernel_ir::interface::ScalarValue;
use kernel_ir::rust::Instance;
use kernel_ir::{FloatMode, Module, SpecializeError, specialize};
use kernel_source::{Diagnostic, Language, Sources, expand, suggest, tested_names};

use crate::config::{Config, Literal, Variant};
use crate::error::{Error, Result};
use crate::folder::Input;

/// One kernel file, and all that compiling it depends on.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The file.
    pub file: &'a Input,
    /// Its module, such as `image::blur`.
    pub module: &'a str,
    /// The options. Their variants are not read.
    pub config: &'a Config,
    /// Finds a file that it imports.
    pub read: &'a dyn Fn(&str) -> Option<&'a Input>,
    /// What goes before a file's path in a message.
    pub prefix: &'a str,
}

/// The lowerings of a file, and the kernels to make of them.
#[derive(Debug, Default)]
pub struct Plan<'a> {
    /// The lowerings.
    pub lowerings: Vec<Lowering>,
    /// The kernels.
    pub wanted: Vec<Wanted<'a>>,
    /// What to tell the user even so.
    pub warnings: Vec<String>,
}

/// One entry point in one variant.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// The index of its lowering.
    pub lowering: usize,
    /// The index of the entry point there.
    pub entry: usize,
    /// The variant, or nothing for the entry point as it stands.
    pub variant: Option<&'a Variant>,
}

impl Plan<'_> {
    /// A kernel's name within its file, such as `main` or `main.wide`.
    pub fn name(&self, wanted: &Wanted) -> String {
        let entry = self.lowerings[wanted.lowering].module.entry_name(wanted.entry);
        match wanted.variant {
            Some(variant) if !variant.name.is_empty() => format!("{entry}.{}", variant.name),
            _ => entry.to_owned(),
        }
    }

    pub(super) fn has_variants(&self, entry: &str) -> bool {
        self.wanted.iter().filter_map(|wanted| wanted.variant).any(|variant| variant.split().1 == entry)
    }
}

impl<'a> Job<'a> {
    /// Runs the front end under a variant's defines or generics.
    pub fn lower(&self, variant: &Variant) -> Result<Module> {
        self.lower_listing_generics(variant).map(|(module, _)| module)
    }

    /// Also gives the names of the entry points that exist only as variants.
    pub fn lower_listing_generics(&self, variant: &Variant) -> Result<(Module, Vec<String>)> {
        let Input { path, text, language, .. } = self.file;
        let misplaced = match language {
            Language::Wgsl => (!variant.generics.is_empty()).then_some("a WGSL kernel has no `generics`"),
            Language::Rust => (!variant.defines.is_empty() || !variant.overrides.is_empty())
                .then_some("a Rust kernel takes `generics`, and has no `defines` or `overrides`"),
        };
        if let Some(message) = misplaced {
            return Err(self.config.document.error(Diagnostic::error(variant.span, message)));
        }
        match language {
            Language::Wgsl => {
                let read = |path: &str| (self.read)(path).map(|input| input.text.as_str());
                let sources = expand(path, text, &variant.defines, &read)
                    .map_err(|failure| self.error(&failure.sources, failure.diagnostic))?;
                let sources = Arc::new(sources);
                Ok((kernel_ir::wgsl::lower(&sources).map_err(|errors| self.errors(&sources, errors))?, Vec::new()))
            }
            Language::Rust => {
                let read = |wanted: &str| if wanted == path { Some(self.file) } else { (self.read)(wanted) };
                let generics: Vec<_> = variant.generics.iter().map(|it| (it.name.clone(), it.value.clone())).collect();
                let instance =
                    (!generics.is_empty()).then(|| Instance { entry: variant.split().1, generics: &generics });
                let lowered = kernel_ir::rust::lower(path, &|path| read(path).map(|file| file.text.clone()), instance)
                    .map_err(|failure| self.errors(&failure.sources, failure.errors))?;
                Ok((lowered.module, lowered.generic_kernels))
            }
        }
    }

    /// Lowers the file as it stands, and as `variants` need it.
    pub fn plan(&self, variants: &[&'a Variant]) -> Result<Plan<'a>> {
        let mut plan = Plan::default();
        let plain = Variant::default();
        let plain_error = self.lower_listing_generics(&plain).map(|(module, generic)| {
            for name in generic.iter().filter(|name| variants.iter().all(|variant| variant.split().1 != *name)) {
                let path = format!("{}{}", self.prefix, self.file.path);
                plan.warnings.push(format!("{path}: `{name}` is generic, and no variant gives it `generics`"));
            }
            plan.wanted.extend((0..module.entry_count()).map(|entry| Wanted { lowering: 0, entry, variant: None }));
            plan.lowerings.push(Lowering { module, variant: None });
        });
        // Each variant that needed a lowering, with the index of that lowering.
        let mut lowered = vec![(&plain, plain_error.clone().map(|()| 0))];
        let wanted = Error::gather(variants.iter().map(|&variant| {
            let index = lowered.iter().position(|(earlier, _)| lower_alike(earlier, variant)).unwrap_or_else(|| {
                let lowering = self.lower(variant).map(|module| {
                    plan.lowerings.push(Lowering { module, variant: Some(variant.name.clone()) });
                    plan.lowerings.len() - 1
                });
                let is_old = |error: &Error| plain_error.as_ref().err() == Some(error);
                lowered.push((variant, lowering.map_err(|e| if is_old(&e) { e } else { self.in_variant(e, variant) })));
                lowered.len() - 1
            });
            let lowering = lowered[index].1.clone()?;
            Ok(Wanted {
                lowering,
                entry: self.entry_of(&plan.lowerings[lowering].module, variant)?,
                variant: Some(variant),
            })
        }));
        match (plain_error, wanted) {
            (Ok(()), wanted) => plan.wanted.extend(wanted?),
            // A file may be written to need one define or another.
            (Err(error), Ok(wanted)) if !wanted.is_empty() && self.file.language == Language::Wgsl => {
                let cause = error.messages()[0].lines().next().unwrap_or_default().trim_start_matches("error: ");
                let path = format!("{}{}", self.prefix, self.file.path);
                plan.warnings.push(format!("{path}: only its variants are built, since with no defines: {cause}"));
                plan.wanted = wanted;
            }
            (Err(error), wanted) => return Err(Error::join([error].into_iter().chain(wanted.err()))),
        }
        for wanted in &plan.wanted {
            let module = &plan.lowerings[wanted.lowering].module;
            plan.warnings.extend(wanted.variant.into_iter().flat_map(|variant| self.idle_defines(module, variant)));
        }
        Ok(plan)
    }

    /// A warning for each of a variant's defines that no condition tests, and so may be misspelt.
    pub fn idle_defines(&self, module: &Module, variant: &Variant) -> Vec<String> {
        let tested = if variant.defines.is_empty() { Default::default() } else { tested_names(&module.sources) };
        let owner =
            if variant.name.is_empty() { "the launch".into() } else { format!("the variant `{}`", variant.name) };
        let warning = |name: &String| {
            let help = if tested.is_empty() { String::new() } else { format!("; {}", suggest(name, &tested)) };
            format!("{}{}: {owner} defines `{name}`, which no condition tests{help}", self.prefix, self.file.path)
        };
        variant.defines.iter().filter(|name| !tested.contains(name.as_str())).map(warning).collect()
    }

    fn entry_of(&self, module: &Module, variant: &Variant) -> Result<usize> {
        let name = variant.split().1;
        module.entry_index(name).ok_or_else(|| {
            let error = Diagnostic::error(variant.span, format!("`{}` has no entry point `{name}`", self.module));
            let known = (0..module.entry_count()).map(|entry| module.entry_name(entry));
            self.config.document.error(error.help(suggest(name, known)))
        })
    }

    /// The entry point with a variant's overrides.
    pub fn specialize<'m>(&self, module: &'m Module, entry: usize, variant: &Variant) -> Result<Cow<'m, Module>> {
        let value = |literal| match literal {
            Literal::Bool(value) => ScalarValue::Bool(value),
            Literal::Int(value) => ScalarValue::Int(value),
            Literal::Float(value) => ScalarValue::Float(value),
        };
        let values: Vec<_> = variant.overrides.iter().map(|given| (given.name.clone(), value(given.value))).collect();
        specialize(module, entry, &values).map_err(|error| {
            let at = |name: &str| {
                let given = variant.overrides.iter().find(|given| given.name == name);
                Diagnostic::error(given.map(|given| given.span).unwrap_or_default(), error.diagnostic().message)
            };
            match &error {
                SpecializeError::Unknown { name, known } => {
                    self.config.document.error(at(name).help(suggest(name, known)))
                }
                SpecializeError::Mismatch(declared, _) => self.config.document.error(at(&declared.name)),
                _ => self.in_variant(self.error(&module.sources, error.diagnostic()), variant),
            }
        })
    }

    /// How the native targets round `a * b + c`.
    pub fn float_mode(&self) -> FloatMode {
        if self.config.strict_floats { FloatMode::Strict } else { FloatMode::Fused }
    }

    /// Prints a diagnostic whose spans point into `sources`.
    pub fn error(&self, sources: &Sources, mut diagnostic: Diagnostic) -> Error {
        if sources.origin(diagnostic.span()).is_none() {
            diagnostic = diagnostic.note(format!("in {}{}", self.prefix, self.file.path));
        }
        Error::rendered(diagnostic.render(sources, self.prefix))
    }

    fn errors(&self, sources: &Sources, diagnostics: Vec<Diagnostic>) -> Error {
        Error::join(diagnostics.into_iter().map(|diagnostic| self.error(sources, diagnostic)))
    }

    /// Says which variant an error in the kernel belongs to.
    fn in_variant(&self, error: Error, variant: &Variant) -> Error {
        match self.config.document.position(variant.span) {
            Some(position) => error.note(format!("in the variant `{}`, at {position}", variant.name)),
            None => error,
        }
    }
}

/// Whether one lowering serves both. Overrides come later, and a Rust instance is one entry point.
fn lower_alike(a: &Variant, b: &Variant) -> bool {
    a.defines == b.defines && a.generics.is_empty() && b.generics.is_empty()
}
