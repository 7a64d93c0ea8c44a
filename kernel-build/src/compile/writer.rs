//! Leads each target to its writer.

use kernel_emit::bindings::{Artifact, Content, Kernel};
use kernel_emit::{ptx, shader};
use kernel_ir::interface::{Capability, Stage};
use kernel_ir::{FloatMode, Module, print, ssa};
use kernel_source::Diagnostic;

use crate::Target;
use crate::files::Output;

/// Writes one kernel, target by target.
pub(super) struct Writer<'a> {
    /// The kernel with a value for every override, or why there is none.
    pub(super) special: Result<&'a Module, Diagnostic>,
    /// The entry point with its overrides still open, if its WGSL is to keep them.
    pub(super) open: Option<(&'a Module, usize)>,
    pub(super) float_mode: FloatMode,
    /// The name of its CPU code.
    pub(super) symbol: String,
    /// What the native targets share, once one has asked for it.
    pub(super) ssa: Option<Result<ssa::Kernel, Diagnostic>>,
}

impl Writer<'_> {
    /// The kernel's code for `target`, or why that is out of its reach.
    pub(super) fn write(&mut self, target: Target) -> Result<Content, Diagnostic> {
        if target == Target::Opencl {
            return self.opencl().map(Content::Shader);
        }
        let Some(language) = shader_language(target) else {
            let kernel = self.ssa()?;
            return Ok(match target {
                Target::Ptx => Content::Ptx(ptx::write(kernel)),
                _ => Content::Cpu { symbol: self.symbol.clone() },
            });
        };
        let open = self.open.filter(|_| target == Target::Wgsl);
        let (module, entry) = open.map_or_else(|| self.special.clone().map(|module| (module, 0)), Ok)?;
        shader::write(language, module, entry).map(Content::Shader)
    }

    fn opencl(&mut self) -> Result<shader::Artifact, Diagnostic> {
        let module = self.special.clone()?;
        Capability::refusal_elsewhere(&module.capabilities(0), "opencl").map_or(Ok(()), Err)?;
        let span = module.entry_span(0);
        #[cfg(feature = "opencl")]
        let written = kernel_emit::opencl::write(self.ssa()?);
        #[cfg(not(feature = "opencl"))]
        let written = Err("kernel-build needs its feature `opencl`");
        written.map_err(|why| Diagnostic::error(span, why))
    }

    fn ssa(&mut self) -> Result<&ssa::Kernel, Diagnostic> {
        let lower = || lower_natively(self.special.clone()?, self.float_mode);
        self.ssa.get_or_insert_with(lower).as_ref().map_err(Diagnostic::clone)
    }
}

/// The SSA form of a specialised entry point, with buffers for its textures.
pub fn lower_natively(module: &Module, float_mode: FloatMode) -> Result<ssa::Kernel, Diagnostic> {
    with_buffers(module, |module| ssa::lower(module, 0, float_mode))
}

/// The same with a log for what it prints, or `None` if it prints nothing.
pub(super) fn lower_with_log(module: &Module, float_mode: FloatMode) -> Option<ssa::Kernel> {
    print::prints(module).then_some(())?;
    with_buffers(module, |module| ssa::lower(&print::with_log(module), 0, float_mode)).ok()
}

fn with_buffers<T>(module: &Module, lower: impl Fn(&Module) -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    let entry = module.entry_point(0);
    if entry.stage != Stage::Compute || entry.capabilities.iter().all(|&(it, _)| it != Capability::Textures) {
        return lower(module);
    }
    if let Some(&(capability, span)) = entry.capabilities.iter().rfind(|(it, _)| it.is_only_native()) {
        return Err(Diagnostic::error(
            span,
            format!("a kernel with textures cannot also need `{}`", capability.name()),
        ));
    }
    // The module with buffers for textures has a text of its own, into which its errors point.
    lower(&shader::textures_as_buffers(module, 0)?).map_err(|error| Diagnostic::error(entry.span, error.message))
}

/// The language of a target, unless it is a native one: those start from the SSA form, which only compute kernels have.
pub(super) fn shader_language(target: Target) -> Option<shader::Target> {
    match target {
        Target::Cpu | Target::Ptx | Target::Opencl => None,
        Target::Wgsl => Some(shader::Target::Wgsl),
        Target::Spirv => Some(shader::Target::Spirv),
        Target::Msl => Some(shader::Target::Msl),
        Target::Hlsl => Some(shader::Target::Hlsl),
        Target::Glsl => Some(shader::Target::Glsl),
    }
}

/// How the name of an artifact's file ends.
pub(super) fn extension(target: Target, stage: Stage) -> &'static str {
    let native = if target == Target::Opencl { "spv" } else { target.name() };
    shader_language(target).map_or(native, |language| language.extension(stage))
}

/// The record as JSON, beside an artifact that is meant for another host.
pub(super) fn json_record(kernel: &Kernel, artifact: &Artifact, module: &Module) -> Option<Output> {
    let Content::Shader(code) = &artifact.content else { return None };
    if artifact.target == Target::Wgsl.name() {
        return None;
    }
    let messages: Vec<_> = module.declarations.fault_sites.iter().map(|site| site.message.as_str()).collect();
    let json = shader::describe(&kernel.entry, artifact.target, artifact.path.rsplit('/').next()?, code, &messages);
    Some(Output { path: format!("{}.json", artifact.path), bytes: json.into_bytes() })
}
