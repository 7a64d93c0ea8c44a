//! Compiles a whole folder: which files are kernels, what each gives, and the bindings that join them.

mod cache;
mod describe;
mod emit;
mod generate;
mod graphs;
mod incremental;
mod job;
mod writer;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use kernel_emit::bindings::{self, Fragment, HostTypes, Part, Root, names};
use kernel_emit::cpu;
use kernel_source::{Diagnostic, Language, Lexer, suggest};

pub use self::describe::describe;
pub use self::emit::Compiled;
pub(crate) use self::incremental::build;
pub use self::job::{Job, Plan, Wanted};
pub use self::writer::lower_natively;
use crate::config::Variant;
use crate::error::{Error, Result};
use crate::files::Output;
use crate::folder::{Folder, Input};
use crate::native::{Library, SUPPORT_PATH};
use crate::out_dir::{BINDINGS, OutDir};
use crate::{Project, digest, parallel};

/// One file of the folder, with its place in the bindings.
struct Unit<'a> {
    file: &'a Input,
    module: String,
    variants: Vec<&'a Variant>,
}

/// What the folder as a whole needs of a file once its artifacts are written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Summary {
    fragment: Fragment,
    warnings: Vec<String>,
    /// The path and digest of its CPU source.
    cpu: Option<(String, String)>,
}

/// What came of a file, and every other path that was looked up on the way, found or not.
struct Outcome<T> {
    lookups: BTreeSet<String>,
    result: Result<T>,
}

/// A scanned folder.
struct Compiler<'a> {
    project: &'a Project,
    folder: &'a Folder,
    units: Vec<Unit<'a>>,
    prefix: String,
    /// The errors that belong to no unit.
    errors: Vec<Error>,
}

impl<'a> Compiler<'a> {
    fn new(project: &'a Project, folder: &'a Folder, mut errors: Vec<Error>) -> Self {
        let mut variants: BTreeMap<&str, Vec<&Variant>> = BTreeMap::new();
        for variant in &project.config.variants {
            variants.entry(variant.split().0).or_default().push(variant);
        }
        let unit = |(file, module): (_, String)| Unit {
            file,
            variants: variants.remove(&*module).unwrap_or_default(),
            module,
        };
        let units: Vec<_> = folder.files.iter().zip(modules_of(folder)).map(unit).collect();
        for variant in variants.into_values().flatten() {
            let (module, entry) = variant.split();
            let modules = units.iter().map(|unit| &unit.module);
            let error = if module.is_empty() || modules.clone().any(|known| *known == variant.entry) {
                let error =
                    Diagnostic::error(variant.span, format!("`{}` is not the path of an entry point", variant.entry));
                error.help("name the module and the function, as in `[variants.\"image::blur::main\".wide]`")
            } else {
                let error =
                    Diagnostic::error(variant.span, format!("there is no kernel file `{module}` for `{entry}`"));
                error.help(suggest(module, modules))
            };
            errors.push(project.config.document.error(error));
        }
        Self { project, folder, units, prefix: project.message_prefix(), errors }
    }

    /// Compiles some of the units on all threads, and has `finish` make something of each.
    fn compile<T: Send>(
        &self,
        units: &[&Unit],
        finish: impl Fn(&Unit, Compiled) -> Result<T> + Sync,
    ) -> Vec<Outcome<T>> {
        let done = AtomicUsize::new(0);
        parallel::map(units, |unit| {
            let lookups = RefCell::new(BTreeSet::new());
            let read = |path: &str| {
                lookups.borrow_mut().insert(path.to_owned());
                self.folder.get(path)
            };
            let Unit { file, module, variants } = unit;
            let job = Job { file, module, config: &self.project.config, read: &read, prefix: &self.prefix };
            let attempt = panic::catch_unwind(AssertUnwindSafe(|| finish(unit, job.emit(job.plan(variants)?)?)));
            let result = attempt.unwrap_or_else(|_| {
                let error = Error::new(format!("the compiler failed on `{}{}`", self.prefix, file.path));
                Err(error.note("this is a bug in kernel-build: please report it with that file"))
            });
            (self.project.progress)("Compiling", done.fetch_add(1, Ordering::Relaxed) + 1, units.len());
            let mut lookups = lookups.take();
            lookups.remove(&file.path);
            Outcome { lookups, result }
        })
    }

    /// Each unit's result, or else every error in the folder.
    ///
    /// A WGSL file that others import may use their names. So if it has no entry point, it need not compile alone.
    fn settle<T: Default>(&self, outcomes: Vec<Outcome<T>>) -> Result<Vec<T>> {
        let (lookups, results): (Vec<_>, Vec<_>) = outcomes.into_iter().map(|it| (it.lookups, it.result)).unzip();
        let is_library = |unit: &Unit| {
            unit.variants.is_empty()
                && lookups.iter().any(|paths| paths.contains(&unit.file.path))
                && is_wgsl_without_entry_point(unit.file)
        };
        let results = self.units.iter().zip(results).map(|(unit, result)| match result {
            Err(_) if is_library(unit) => Ok(T::default()),
            result => result,
        });
        Error::gather(self.errors.iter().cloned().map(Err).chain(results))
    }

    /// Splits what was made of a file into its summary and its files.
    fn package(&self, unit: &Unit, compiled: Compiled) -> (Summary, Vec<Output>) {
        let Compiled { lowerings, kernels, cpu, warnings, site_lists: mut outputs, .. } = compiled;
        let (config, depth) = (&self.project.config, unit.module.split("::").count());
        let host = HostTypes { glam: config.glam, half: config.half };
        let fragment = bindings::write(&unit.file.path, depth, &lowerings, &kernels, host);
        for kernel in &kernels {
            for artifact in &kernel.artifacts {
                outputs.extend(
                    artifact.content.bytes().map(|bytes| Output { path: artifact.path.clone(), bytes: bytes.to_vec() }),
                );
                outputs.extend(writer::json_record(kernel, artifact, &lowerings[kernel.lowering].module));
            }
        }
        let source = cpu.as_ref().map(|cpu| (cpu.path.clone(), digest::of_bytes(&cpu.bytes)));
        outputs.extend(cpu);
        (Summary { fragment, warnings, cpu: source }, outputs)
    }

    /// The library of the CPU code, and the files that belong to no one unit.
    fn assemble(&self, summaries: &[&Summary]) -> (Library, Vec<Output>) {
        let library = library_of(summaries.iter().filter_map(|summary| summary.cpu.clone()).collect());
        let parts = self.units.iter().zip(summaries);
        let parts = parts.map(|(unit, summary)| Part {
            path: &unit.file.path,
            module: &unit.module,
            fragment: &summary.fragment,
        });
        let name = (!library.sources.is_empty()).then(|| library.name());
        let root = Root { folder: self.project.in_package.as_deref(), library: name.as_deref() };
        let bindings =
            Output { path: BINDINGS.into(), bytes: bindings::assemble(&parts.collect::<Vec<_>>(), root).into_bytes() };
        (library, name.map(|_| support()).into_iter().chain([bindings]).collect())
    }
}

fn modules_of(folder: &Folder) -> Vec<String> {
    names::modules(&folder.files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>())
}

/// The path and the module of each readable file of a kernel folder.
pub fn modules(root: &Path) -> Vec<(String, String)> {
    let (folder, _) = Folder::scan(root);
    let modules = modules_of(&folder);
    folder.files.into_iter().map(|file| file.path).zip(modules).collect()
}

fn is_wgsl_without_entry_point(file: &Input) -> bool {
    let tokens: Vec<_> = Lexer::new(&file.text, file.language).map(|token| token.text).collect();
    let is_stage = |pair: &[&str]| matches!(pair, ["@", "compute" | "vertex" | "fragment"]);
    file.language == Language::Wgsl && !tokens.windows(2).any(is_stage)
}

fn support() -> Output {
    Output { path: SUPPORT_PATH.into(), bytes: cpu::SUPPORT_SOURCE.into() }
}

fn library_of(sources: Vec<(String, String)>) -> Library {
    if sources.is_empty() {
        return Library::default();
    }
    Library {
        support_crate: cpu::SUPPORT_CRATE.into(),
        support_digest: digest::of_bytes(cpu::SUPPORT_SOURCE.as_bytes()),
        flags: cpu::RUSTC_FLAGS.iter().map(|&flag| flag.into()).collect(),
        sources,
    }
}

/// Links CPU code as a dynamic library in `folder`, with one function, `kernel_program`, which stands for `symbol`.
///
/// `forms` lists the instruction sets to compile for, such as `portable,avx2`.
pub fn dynamic_library(source: &Output, symbol: &str, forms: &str, folder: &Path) -> Result<PathBuf> {
    let out = OutDir::open(folder)?;
    out.write(&support())?;
    out.write(source)?;
    library_of(vec![(source.path.clone(), digest::of_bytes(&source.bytes))]).build_dynamic(&out, symbol, forms)
}
