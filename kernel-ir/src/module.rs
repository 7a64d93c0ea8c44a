//! The typed, structured form that both front ends produce.

use std::sync::Arc;

use kernel_source::{Diagnostic, Language, Sources, Span};
use naga::valid::{GlobalUse, ModuleInfo};
use naga::{GlobalVariable, Handle};

use crate::interface::Declarations;
use crate::{INTRINSIC_PREFIX, analyses, pointers, validate};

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
    /// What the file declares, as its host sees it. It goes by names, since compaction renumbers handles.
    pub declarations: Arc<Declarations>,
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
    /// Validates what a front end made, and applies the rules that naga lacks: limits and uniform barriers.
    ///
    /// Functions may take pointers to any address space, and to parts of variables. In the module that results, a
    /// pointer argument is always a whole local or private variable.
    pub fn new(
        mut naga: naga::Module,
        sources: &Arc<Sources>,
        language: Language,
        declarations: Declarations,
    ) -> Result<Self, Vec<Diagnostic>> {
        pointers::specialize_calls(&mut naga).map_err(|error| vec![error])?;
        let info = validate(&naga, sources.text()).map_err(|error| vec![error])?;
        let (sources, declarations) = (Arc::clone(sources), Arc::new(declarations));
        let module = Self { naga, info, sources, language, declarations };
        let mut errors: Vec<_> =
            (0..module.entry_count()).filter_map(|entry| analyses::check_limits(&module, entry).err()).collect();
        errors.extend(analyses::check_uniformity(&module).err());
        errors.extend(analyses::check_stages(&module).err());
        if errors.is_empty() { Ok(module) } else { Err(errors) }
    }

    /// Where an entry point is named in the source.
    pub fn entry_span(&self, entry: usize) -> Span {
        let name = self.entry_name(entry);
        self.declarations.entries.iter().find(|declared| declared.name == name).map(|e| e.span).unwrap_or_default()
    }

    /// The resources of an entry point by group and binding, which is the order of a launch's arguments.
    ///
    /// Variables with reserved names, which only the portable bodies of intrinsics use, are not among them.
    pub fn resources(&self, entry: usize) -> Vec<Resource> {
        let uses = self.info.get_entry_point(entry);
        let mut resources: Vec<_> = (self.naga.global_variables.iter())
            .filter(|(global, variable)| variable.binding.is_some() && !uses[*global].is_empty())
            .filter(|(_, variable)| !variable.name.as_deref().is_some_and(|name| name.starts_with(INTRINSIC_PREFIX)))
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
