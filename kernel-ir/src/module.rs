//! The typed, structured form that both front ends produce.

use std::sync::Arc;

pub use kernel_source::Language;
use kernel_source::{Sources, Span};
use naga::valid::{GlobalUse, ModuleInfo};
use naga::{GlobalVariable, Handle};

/// Whether `a * b + c` may be rounded once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FloatMode {
    /// It may.
    #[default]
    Fused,
    /// It may not, and the native targets agree bit for bit.
    Strict,
}

/// One kernel file, lowered and validated.
///
/// Every operation in [`Self::naga`] has WGSL's meaning, whatever the [`Language`]. The Rust front end spells out
/// where Rust differs, with plain operations or an [`Intrinsic`](crate::Intrinsic).
#[derive(Clone, Debug)]
pub struct Module {
    /// The types, variables and functions. Offsets and strides in it are the true layout.
    pub naga: naga::Module,
    /// What naga's validator inferred about [`Self::naga`].
    pub info: ModuleInfo,
    /// The text that spans point into.
    pub sources: Arc<Sources>,
    /// The language of that text.
    pub language: Language,
}

/// A bound variable that an entry point uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    /// The variable.
    pub global: Handle<GlobalVariable>,
    /// Whether the entry point may write to it, also through a helper or an atomic.
    pub written: bool,
}

impl Module {
    /// The resources of an entry point by group and binding, which is the order of a launch's arguments.
    pub fn resources(&self, entry: usize) -> Vec<Resource> {
        let uses = self.info.get_entry_point(entry);
        let mut resources: Vec<_> = (self.naga.global_variables.iter())
            .filter(|(global, variable)| variable.binding.is_some() && !uses[*global].is_empty())
            .map(|(global, _)| Resource {
                global,
                written: uses[global].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
            })
            .collect();
        resources.sort_by_key(|resource| self.naga.global_variables[resource.global].binding);
        resources
    }
}

/// Converts one of naga's spans.
pub fn span_of(span: naga::Span) -> Span {
    span.to_range().map(Span::new).unwrap_or_default()
}
