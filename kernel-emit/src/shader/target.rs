//! The targets, and the one table of what each can do.

use std::fmt::Display;

use kernel_ir::Module;
use kernel_ir::interface::{Capability, Stage};
use kernel_source::Diagnostic;

/// A language that a graphics API compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// WGSL, for wgpu and browsers. It is the only one that keeps overrides.
    Wgsl,
    /// SPIR-V 1.3, for Vulkan 1.1.
    Spirv,
    /// Metal Shading Language 3.0.
    Msl,
    /// HLSL for shader model 6.
    Hlsl,
    /// GLSL 4.50.
    Glsl,
}

impl Target {
    /// Every target.
    pub const ALL: [Self; 5] = [Self::Wgsl, Self::Spirv, Self::Msl, Self::Hlsl, Self::Glsl];

    /// The name in `kernels.toml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wgsl => "wgsl",
            Self::Spirv => "spirv",
            Self::Msl => "msl",
            Self::Hlsl => "hlsl",
            Self::Glsl => "glsl",
        }
    }

    /// How the name of an artifact's file ends.
    pub fn extension(self, stage: Stage) -> &'static str {
        match (self, stage) {
            (Self::Wgsl | Self::Hlsl, _) => self.name(),
            (Self::Spirv, _) => "spv",
            (Self::Msl, _) => "metal",
            (Self::Glsl, Stage::Compute) => "comp",
            (Self::Glsl, Stage::Vertex) => "vert",
            (Self::Glsl, Stage::Fragment) => "frag",
        }
    }

    /// Whether the target can express a capability. naga's own lists claim more than its writers do.
    pub fn has(self, capability: Capability) -> bool {
        use Capability::{AtomicF32, AtomicInt64, F16, F64, Int16, Int64, SubgroupBarrier};
        let lacks: &[Capability] = match self {
            Self::Wgsl | Self::Spirv => &[],
            Self::Msl => &[F64, AtomicInt64],
            Self::Hlsl => &[AtomicF32, SubgroupBarrier],
            Self::Glsl => &[F16, Int16, Int64, AtomicF32, AtomicInt64, SubgroupBarrier],
        };
        !capability.is_only_native() && !lacks.contains(&capability)
    }

    pub(super) fn check(self, module: &Module, entry: usize) -> Result<(), Diagnostic> {
        if matches!(self, Self::Wgsl | Self::Spirv) && module.language == kernel_ir::Language::Wgsl {
            return Ok(());
        }
        let (needs, name) = (module.capabilities(entry), self.name());
        let lacking = needs.iter().find(|&&(capability, _)| !self.has(capability));
        let refuse = |&(what, span): &(Capability, _)| {
            Diagnostic::error(span, format!("the target `{name}` has no `{}`", what.name()))
        };
        Capability::refusal_elsewhere(&needs, name).or(lacking.map(refuse)).map_or(Ok(()), Err)
    }

    /// The error for an entry point that a writer refuses.
    pub(super) fn refusal(self, module: &Module, entry: usize, why: impl Display) -> Diagnostic {
        let message = format!("`{}` cannot be written as `{}`: {why}", module.entry_name(entry), self.name());
        Diagnostic::error(module.entry_span(entry), message)
    }
}
