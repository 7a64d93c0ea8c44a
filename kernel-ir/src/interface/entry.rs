//! An entry point as its host sees it.

use kernel_source::{Diagnostic, Span};

use super::{Binding, Override, Type};

/// Where in a pipeline an entry point runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// On a grid of workgroups.
    #[default]
    Compute,
    /// Once per vertex.
    Vertex,
    /// Once per fragment.
    Fragment,
}

impl Stage {
    /// The name of its attribute.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
        }
    }
}

/// Something that not every target or device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capability {
    /// `f16` values.
    F16,
    /// `f64` values.
    F64,
    /// `i16` and `u16` values.
    Int16,
    /// `i64` and `u64` values.
    Int64,
    /// Atomic operations on `f32`.
    AtomicF32,
    /// Atomic operations on 64-bit integers.
    AtomicInt64,
    /// Subgroup operations and ids.
    Subgroups,
    /// `subgroupBarrier`.
    SubgroupBarrier,
    /// Textures and samplers.
    Textures,
    /// `grid_sync`.
    GridSync,
    /// `fence`.
    Fence,
    /// An `Actor` or a `Broadcast`.
    Resident,
}

impl Capability {
    /// Every capability, in order.
    pub const ALL: [Self; 12] = [
        Self::F16,
        Self::F64,
        Self::Int16,
        Self::Int64,
        Self::AtomicF32,
        Self::AtomicInt64,
        Self::Subgroups,
        Self::SubgroupBarrier,
        Self::Textures,
        Self::GridSync,
        Self::Fence,
        Self::Resident,
    ];

    /// The name in messages and records.
    pub fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::F64 => "f64",
            Self::Int16 => "int16",
            Self::Int64 => "int64",
            Self::AtomicF32 => "atomic-f32",
            Self::AtomicInt64 => "atomic-int64",
            Self::Subgroups => "subgroups",
            Self::SubgroupBarrier => "subgroup-barrier",
            Self::Textures => "textures",
            Self::GridSync => "grid_sync",
            Self::Fence => "fence",
            Self::Resident => "resident",
        }
    }

    /// Whether only `cpu` and `ptx` have it. No other target promises that workgroups run at the same time.
    pub fn is_only_native(self) -> bool {
        matches!(self, Self::GridSync | Self::Fence | Self::Resident)
    }

    /// Why any other target cannot have a kernel that needs these, if it cannot.
    pub fn refusal_elsewhere(needs: &[(Self, Span)], target: &str) -> Option<Diagnostic> {
        let &(capability, span) = needs.iter().rfind(|(capability, _)| capability.is_only_native())?;
        let what = match capability {
            Self::Resident => "resident kernels, which need".to_owned(),
            _ => format!("`{}`, which needs", capability.name()),
        };
        Some(Diagnostic::error(span, format!("the target `{target}` has no {what} `cpu` or `ptx`")))
    }
}

/// How a value that a vertex stage wrote reaches a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interpolation {
    /// `perspective`, `linear` or `flat`.
    pub kind: &'static str,
    /// `center`, `centroid`, `sample`, `first` or `either`.
    pub sampling: &'static str,
}

/// A value with a `@location` that passes into or out of a graphics stage.
#[derive(Clone, Debug, PartialEq)]
pub struct Varying {
    /// The name of the argument or field. A bare result has none.
    pub name: String,
    /// The location.
    pub location: u32,
    /// A scalar or a vector.
    pub ty: Type,
    /// How it is interpolated, which matters only between a vertex and a fragment stage.
    pub interpolation: Interpolation,
    /// The name of the struct whose field it is, if any.
    pub owner: Option<String>,
}

/// The messages of a resident kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Handler {
    /// What the host and the actors send to an actor. Like the next, it is `None` for `()`.
    pub request: Option<Type>,
    /// What an actor sends to the host.
    pub reply: Option<Type>,
    /// Whether every workgroup gets every request.
    pub is_broadcast: bool,
}

impl Handler {
    /// How many of the kernel's bindings, from the first on, are its queues. The runtime supplies them.
    pub const QUEUE_BINDINGS: usize = 4;
}

/// Everything that a host needs to know of an entry point, whatever the target.
#[derive(Clone, Debug, PartialEq)]
pub struct EntryPoint {
    /// The name in the source.
    pub name: String,
    /// The doc comment.
    pub docs: String,
    /// The function's name in the source.
    pub span: Span,
    /// The stage.
    pub stage: Stage,
    /// The invocations along each axis. `None` for graphics stages, and while an override decides it.
    pub workgroup_size: Option<[u32; 3]>,
    /// The bytes of workgroup memory, counted as WebGPU does. `None` while an override decides it.
    pub workgroup_bytes: Option<u32>,
    /// The variables that it uses, in the order of [`Module::resources`](crate::Module::resources).
    pub bindings: Vec<Binding>,
    /// The overrides that it depends on. A specialised module has none.
    pub overrides: Vec<Override>,
    /// What it needs, in order, each with the first place that needs it.
    pub capabilities: Vec<(Capability, Span)>,
    /// Whether it has sites: places where it can raise a fault, or where it prints.
    pub faults: bool,
    /// Vertex attributes, or the varyings that a fragment stage takes, in the order of declaration.
    pub inputs: Vec<Varying>,
    /// The varyings that a vertex stage gives, or colour outputs.
    pub outputs: Vec<Varying>,
    /// Present if it is a resident kernel.
    pub handler: Option<Handler>,
}

impl EntryPoint {
    /// The bindings that the source declares, which leaves out a resident kernel's queues.
    pub fn declared_bindings(&self) -> &[Binding] {
        &self.bindings[self.handler.as_ref().map_or(0, |_| Handler::QUEUE_BINDINGS)..]
    }
}
