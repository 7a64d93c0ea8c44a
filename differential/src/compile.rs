//! Compiles cases in this process, many to one call of rustc.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use kernel_emit::{cpu, ptx, shader};
use kernel_ir::{FloatMode, Module, ssa};
use kernel_rt::record::{self, Access, Artifact, Binding, Compiled, CpuCode, Kernel, Role, Scalar, Target, Type};
use kernel_source::{Diagnostic, Sources};

use crate::rust::KERNEL_MARK;
use crate::{Case, Family, Result};

const UNOPTIMISED: &str = "-Copt-level=0";
const WORDS: Type = Type::Array { element: &Type::Scalar(Scalar::U32), len: None, stride: 4 };
const BINDINGS: &[Binding] = &[
    Binding { name: "params", group: 0, binding: 0, access: Access::Uniform, ty: &Type::Vector(Scalar::U32, 4) },
    Binding { name: "input", group: 0, binding: 1, access: Access::Read, ty: &WORDS },
    Binding { name: "output", group: 0, binding: 2, access: Access::Write, ty: &WORDS },
    Binding { name: "counters", group: 0, binding: 3, access: Access::Write, ty: &WORDS },
];

/// `run` of a Rust case, as rustc compiled it. It takes the input and its length, and gives four words.
pub(crate) type Reference = unsafe extern "C" fn(*const u32, usize, &mut [u32; 4]);

/// A case that has been lowered.
pub(crate) struct Lowered {
    module: Module,
    native: ssa::Kernel,
    path: String,
}

pub(crate) struct Builder {
    folder: tempfile::TempDir,
    files: Cell<usize>,
    support: OnceCell<PathBuf>,
    /// Whether the CPU code is optimised, as it is for users.
    optimises: bool,
}

/// Devices keep records for good.
fn leaked<T>(items: impl IntoIterator<Item = T>) -> &'static [T] {
    Vec::from_iter(items).leak()
}

impl Builder {
    pub(crate) fn new(optimises: bool) -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir()?, files: Cell::new(0), support: OnceCell::new(), optimises })
    }

    fn write(&self, extension: &str, text: &str) -> Result<String> {
        let name = format!("file{}.{extension}", self.files.replace(self.files.get() + 1));
        std::fs::write(self.folder.path().join(&name), text)?;
        Ok(name)
    }

    pub(crate) fn lower(&self, case: &Case) -> Result<Lowered> {
        let text = case.tree.to_string();
        let (path, first) =
            (self.write(case.family.extension(), &text)?, |errors: Vec<Diagnostic>| errors[0].message.clone());
        let module = match case.family {
            Family::Rust => {
                kernel_ir::rust::lower(&path, &|it| (it == path).then(|| text.clone()), None)
                    .map_err(|it| first(it.errors))?
                    .module
            }
            _ => kernel_ir::wgsl::lower(&Arc::new(Sources::single(&path, &text))).map_err(first)?,
        };
        let float = if case.family == Family::Portable { FloatMode::Fused } else { FloatMode::Strict };
        Ok(Lowered { native: ssa::lower(&module, 0, float).map_err(|error| error.message)?, module, path })
    }

    /// The record, with code for those of `targets` that need no rustc.
    pub(crate) fn record(
        &self,
        lowered: &Lowered,
        targets: &[Target],
        cpu: Option<CpuCode>,
    ) -> Result<&'static Kernel> {
        let mut artifacts = Vec::from_iter(cpu.map(Artifact::Cpu));
        artifacts.extend(targets.contains(&Target::Ptx).then(|| ptx_artifact(&lowered.native)));
        artifacts.extend(targets.contains(&Target::Wgsl).then(|| wgsl_artifact(&lowered.module)).transpose()?);
        let (folder, path) = (self.folder.path().display().to_string().leak(), lowered.path.clone().leak());
        let entry = lowered.module.entry_point(0);
        Ok(Box::leak(Box::new(Kernel {
            name: path,
            digest: path,
            stage: record::Stage::Compute,
            workgroup_size: entry.workgroup_size.unwrap_or_default(),
            workgroup_bytes: entry.workgroup_bytes.unwrap_or_default(),
            bindings: BINDINGS,
            capabilities: &[],
            artifacts: leaked(artifacts),
            sites: &[],
            source: record::Source { folder, path, entry: "main", values: &[], defines: &[], strict: true },
        })))
    }

    /// The machine code of each kernel, in the forms that are not skipped.
    pub(crate) fn machine_code(&self, kernels: &[&Lowered], skipped: &[&str]) -> Result<Vec<CpuCode>> {
        if self.support.get().is_none() {
            let arguments = ["--crate-type=rlib", "--crate-name", cpu::SUPPORT_CRATE];
            let support = self.rustc(cpu::SUPPORT_SOURCE, "rlib", &arguments)?;
            self.support.get_or_init(|| support);
        }
        let symbols: Vec<_> = (0..kernels.len()).map(|index| format!("kernel_{index}")).collect();
        let source =
            cpu::write(&symbols.iter().zip(kernels).map(|(symbol, it)| (&**symbol, &it.native)).collect::<Vec<_>>());
        let support =
            format!("--extern={}={}", cpu::SUPPORT_CRATE, self.support.get().map_or(Path::new(""), |it| it).display());
        let level: &[&str] = if self.optimises { &[] } else { &[UNOPTIMISED] };
        let library = self.load(&source, &[&[&*support], skipped, level].concat())?;
        // SAFETY: the `cpu` target wrote these symbols, and the library is never unloaded.
        symbols.iter().map(|symbol| Ok(unsafe { CpuCode::new(*library.get(symbol.as_bytes())?) })).collect()
    }

    pub(crate) fn references(&self, cases: &[Case]) -> Result<Vec<Reference>> {
        let module = |(index, case): (usize, &Case)| {
            let text = case.tree.to_string();
            format!(
                "mod case{index} {{ {} #[unsafe(no_mangle)] unsafe extern \"C\" fn run{index}(input: *const u32, len: usize, out: &mut [u32; 4]) {{
                *out = run(unsafe {{ std::slice::from_raw_parts(input, len) }}); }} }}",
                text.split(KERNEL_MARK).next().unwrap_or_default()
            )
        };
        let library = self.load(&cases.iter().enumerate().map(module).collect::<String>(), &[UNOPTIMISED])?;
        // SAFETY: each symbol has this type, as written just above, and the library is never unloaded.
        (0..cases.len()).map(|index| Ok(unsafe { *library.get(format!("run{index}").as_bytes())? })).collect()
    }

    fn load(&self, source: &str, arguments: &[&str]) -> Result<&'static libloading::Library> {
        let path = self.rustc(
            source,
            std::env::consts::DLL_EXTENSION,
            &[&["--crate-type=cdylib", "-Cstrip=symbols"], arguments].concat(),
        )?;
        // SAFETY: rustc has just made it from our own source, which has no initialisers.
        Ok(Box::leak(Box::new(unsafe { libloading::Library::new(path)? })))
    }

    fn rustc(&self, source: &str, extension: &str, arguments: &[&str]) -> Result<PathBuf> {
        let name = self.write("rs", source)?;
        let output = self.folder.path().join(format!("lib{name}")).with_extension(extension);
        let mut command = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        let ran = command
            .env("KERNEL_OBJECT", "")
            .args(cpu::RUSTC_FLAGS)
            .args(arguments)
            .arg(self.folder.path().join(name))
            .arg("-o")
            .arg(&output)
            .output()?;
        let errors = String::from_utf8_lossy(&ran.stderr);
        if ran.status.success() {
            Ok(output)
        } else {
            Err(errors.lines().take(12).collect::<Vec<_>>().join("\n").into())
        }
    }
}

/// The record without its fine entry, if it has one. CUDA then takes the entry for large grids on a small one too.
pub(crate) fn for_large_grids(kernel: &Kernel) -> Option<&'static Kernel> {
    const FINE: &str = ".entry kernel_fine(";
    let Ok(Artifact::Ptx(ptx)) = kernel.artifact(Target::Ptx) else { return None };
    let text = ptx.text.contains(FINE).then(|| ptx.text.replace(FINE, ".entry unused(").leak())?;
    // SAFETY: it is the compiler's code, with one entry renamed.
    let artifacts = leaked([Artifact::Ptx(unsafe { Compiled::new(record::Ptx { text, ..**ptx }) })]);
    Some(Box::leak(Box::new(Kernel { artifacts, ..*kernel })))
}

fn ptx_artifact(kernel: &ssa::Kernel) -> Artifact {
    let ptx::Artifact { text, entry, block, parameter_bytes, slots } = ptx::write(kernel);
    let slots = leaked(slots.iter().map(|slot| record::Slot { offset: slot.offset, inline: slot.inline }));
    // SAFETY: the compiler has just written it.
    Artifact::Ptx(unsafe {
        Compiled::new(record::Ptx { text: text.leak(), entry: entry.leak(), block, parameter_bytes, slots })
    })
}

fn wgsl_artifact(module: &Module) -> Result<Artifact> {
    let written = shader::write(shader::Target::Wgsl, module, 0).map_err(|error| error.message)?;
    let slot = |slot: &shader::Slot| {
        let role = match slot.role {
            shader::Role::Resource(index) => Role::Resource(index),
            shader::Role::Fault => Role::Fault,
            _ => Role::Lengths,
        };
        record::ShaderSlot { role, group: slot.group, index: slot.index, writable: slot.writable }
    };
    let (slots, bytes, entry) = (leaked(written.slots.iter().map(slot)), written.bytes.leak(), written.entry.leak());
    // SAFETY: the compiler has just written it.
    Ok(Artifact::Shader(unsafe {
        Compiled::new(record::Shader { target: Target::Wgsl, bytes, entry, slots, override_keys: &[] })
    }))
}
