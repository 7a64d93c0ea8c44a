//! Makes at run time the record that bindings hold as a literal. Devices keep records for good, so it is leaked.

use std::path::Path;

use kernel_build::Error;
use kernel_build::steps::{self, Compiled};
use kernel_emit::bindings::{self, Content};
use kernel_emit::shader;
use kernel_ir::Module;
use kernel_ir::interface::{self, ResourceType};
use kernel_rt::CpuForm;
use kernel_rt::record::{
    self, Access, Artifact, Binding, Capability, CpuCode, Field, Kernel, Role, Scalar, Shader, ShaderSlot, Site,
    Source, Stage, Target, Type,
};

use crate::Result;
use crate::kernel_file::KernelFile;

fn text(text: impl Into<String>) -> &'static str {
    text.into().leak()
}

fn list<T>(items: impl IntoIterator<Item = T>) -> &'static [T] {
    Vec::from_iter(items).leak()
}

fn pairs(pairs: &[(String, String)]) -> &'static [(&'static str, &'static str)] {
    list(pairs.iter().map(|(name, value)| (text(name), text(value))))
}

/// Converts between two enums whose variants have the same names.
macro_rules! namesake {
    ($value:expr, $from:ty => $to:ty: $($variant:ident)*) => {
        match $value { $(<$from>::$variant => <$to>::$variant),* }
    };
}

/// The record of the one compute kernel in `compiled`. Its CPU code, if any, is linked in `scratch` and loaded.
pub(super) fn of(compiled: &Compiled, file: &KernelFile, scratch: &Path) -> Result<&'static Kernel> {
    let (kernel, module) = (&compiled.kernels[0], &compiled.lowerings[0].module);
    let capability = |(capability, _): &(interface::Capability, _)| {
        namesake!(*capability, interface::Capability => Capability:
            F16 F64 Int16 Int64 AtomicF32 AtomicInt64 Subgroups SubgroupBarrier Textures GridSync Fence Resident)
    };
    let artifacts = Error::gather(kernel.artifacts.iter().map(|built| artifact(built, compiled, scratch)))?;
    Ok(Box::leak(Box::new(Kernel {
        name: text(&kernel.name),
        digest: text(&kernel.digest),
        stage: Stage::Compute,
        workgroup_size: kernel.entry.workgroup_size.unwrap_or_default(),
        workgroup_bytes: kernel.entry.workgroup_bytes.unwrap_or_default(),
        bindings: list(kernel.entry.bindings.iter().map(binding)),
        capabilities: list(kernel.entry.capabilities.iter().map(capability)),
        artifacts: list(artifacts),
        sites: sites(module, &file.root),
        source: Source {
            folder: text(file.root.to_string_lossy()),
            path: text(&file.input.path),
            entry: text(&kernel.entry.name),
            values: pairs(&kernel.values),
            defines: list(kernel.defines.iter().map(text)),
            strict: kernel.strict,
        },
    })))
}

fn sites(module: &Module, root: &Path) -> &'static [Site] {
    list(module.declarations.fault_sites.iter().map(|site| {
        let at = module.sources.locate(site.span);
        let (path, line, column) = at.map_or(("", 0, 0), |at| (&module.sources.file(at.file).path, at.line, at.column));
        Site { file: text(root.join(path).to_string_lossy()), line, column, message: text(&site.message) }
    }))
}

fn binding(binding: &interface::Binding) -> Binding {
    let variable = &binding.variable;
    let (access, ty) = match &variable.ty {
        ResourceType::Uniform(ty) => (Access::Uniform, layout(ty)),
        ResourceType::Storage { ty, .. } => (if binding.written { Access::Write } else { Access::Read }, layout(ty)),
        handle => (Access::Handle, &*Box::leak(Box::new(Type::Handle(text(handle.to_string()))))),
    };
    Binding { name: text(&variable.name), group: variable.group, binding: variable.binding, access, ty }
}

fn layout(ty: &interface::Type) -> &'static Type {
    use interface::Type as Host;
    let number =
        |scalar| namesake!(scalar, interface::Scalar => Scalar: Bool U8 I8 U16 I16 U32 I32 U64 I64 F16 Bf16 F32 F64);
    Box::leak(Box::new(match *ty {
        Host::Scalar(scalar) | Host::Atomic(scalar) => Type::Scalar(number(scalar)),
        Host::Vector { scalar, size } => Type::Vector(number(scalar), size),
        Host::Matrix { scalar, columns, rows, stride } => {
            Type::Matrix { scalar: number(scalar), columns, rows, stride }
        }
        Host::Array { ref element, count, stride } => Type::Array { element: layout(element), len: count, stride },
        Host::Struct(ref declared) => {
            let field = |it: &interface::Field| Field { name: text(&it.name), offset: it.offset, ty: layout(&it.ty) };
            Type::Struct {
                name: text(&declared.name),
                size: declared.size,
                fields: list(declared.fields.iter().map(field)),
            }
        }
    }))
}

fn artifact(artifact: &bindings::Artifact, compiled: &Compiled, scratch: &Path) -> Result<Artifact> {
    match &artifact.content {
        Content::Cpu { symbol } => {
            let source = compiled.cpu.as_ref().expect("a kernel's CPU code is in its file's source");
            load(&steps::dynamic_library(source, symbol, cpu_form().name(), scratch)?).map(Artifact::Cpu)
        }
        Content::Ptx(ptx) => {
            let ptx = record::Ptx {
                text: text(&ptx.text),
                entry: text(&ptx.entry),
                block: ptx.block,
                parameter_bytes: ptx.parameter_bytes,
                slots: list(ptx.slots.iter().map(|slot| record::Slot { offset: slot.offset, inline: slot.inline })),
            };
            // SAFETY: the compiler has just written it.
            Ok(Artifact::Ptx(unsafe { record::Compiled::new(ptx) }))
        }
        Content::Shader(shader) => {
            let shader = Shader {
                // No device runs another shader language.
                target: Target::Wgsl,
                bytes: shader.bytes.clone().leak(),
                entry: text(&shader.entry),
                slots: list(shader.slots.iter().map(slot)),
                override_keys: pairs(&shader.override_keys),
            };
            // SAFETY: the compiler has just written it.
            Ok(Artifact::Shader(unsafe { record::Compiled::new(shader) }))
        }
        Content::Missing(reason) => Err(Error::new(reason)),
    }
}

fn slot(slot: &shader::Slot) -> ShaderSlot {
    let role = match slot.role {
        shader::Role::Resource(index) => Role::Resource(index),
        shader::Role::Fault => Role::Fault,
        shader::Role::Lengths => Role::Lengths,
        shader::Role::Sizes => Role::Sizes,
        shader::Role::GroupCount => Role::GroupCount,
    };
    ShaderSlot { role, group: slot.group, index: slot.index, writable: slot.writable }
}

/// The form that the CPU device will pick, and so the only one worth compiling.
fn cpu_form() -> CpuForm {
    let chosen = std::env::var("KERNEL_CPU_FORM").ok().and_then(|name| name.parse().ok());
    chosen.or(CpuForm::ALL.into_iter().rfind(|form| form.is_supported())).unwrap_or(CpuForm::Portable)
}

fn load(path: &Path) -> Result<CpuCode> {
    let failed = |error| Error::new(format!("cannot load `{}`: {error}", path.display()));
    // SAFETY: the library was just linked from the `cpu` target's code, in a folder that only this user can write to.
    // It has no initialisers of its own, exports this function with this type, and is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).map_err(failed)?));
        Ok(CpuCode::new(*library.get(b"kernel_program").map_err(failed)?))
    }
}
