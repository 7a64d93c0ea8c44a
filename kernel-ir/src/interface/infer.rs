//! Infers an [`EntryPoint`] from a module's code.

use naga::{AddressSpace, Handle, ShaderStage, TypeInner};

use super::{Binding, EntryPoint, Interpolation, Scalar, Stage, Type, Varying};
use crate::analyses::{capabilities, overrides_used, reach};
use crate::{Intrinsic, Module};

impl Module {
    /// The number of entry points.
    pub fn entry_count(&self) -> usize {
        self.naga.entry_points.len()
    }

    /// The index of the entry point with this name.
    pub fn entry_index(&self, name: &str) -> Option<usize> {
        self.naga.entry_points.iter().position(|entry| entry.name == name)
    }

    /// The name of an entry point.
    pub fn entry_name(&self, entry: usize) -> &str {
        &self.naga.entry_points[entry].name
    }

    /// Describes an entry point. Specialise the module first to learn the sizes that overrides decide.
    pub fn entry_point(&self, entry: usize) -> EntryPoint {
        let point = &self.naga.entry_points[entry];
        let declared = self.declarations.entries.iter().find(|declared| declared.name == point.name);
        let stage = match point.stage {
            ShaderStage::Vertex => Stage::Vertex,
            ShaderStage::Fragment => Stage::Fragment,
            _ => Stage::Compute,
        };
        let sized = stage == Stage::Compute && point.workgroup_size_overrides.is_none();
        let callees = reach::callees(&self.naga, &point.function);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for argument in &point.function.arguments {
            self.varyings(argument.name.as_deref(), argument.ty, argument.binding.as_ref(), None, &mut inputs);
        }
        if let Some(result) = &point.function.result {
            self.varyings(None, result.ty, result.binding.as_ref(), None, &mut outputs);
        }
        let used = overrides_used(self, entry, &callees);
        EntryPoint {
            name: point.name.clone(),
            docs: declared.map(|declared| declared.docs.clone()).unwrap_or_default(),
            span: self.entry_span(entry),
            stage,
            workgroup_size: sized.then_some(point.workgroup_size),
            workgroup_bytes: self.workgroup_bytes(entry),
            bindings: self.bindings(entry),
            overrides: self.declarations.overrides.iter().filter(|o| used.contains(&&*o.name)).cloned().collect(),
            capabilities: capabilities(self, entry, &callees),
            faults: (callees.iter().map(|&callee| &self.naga.functions[callee])).any(|callee| {
                Intrinsic::of(callee) == Some(Intrinsic::Check) || crate::print::site_of(callee).is_some()
            }),
            inputs,
            outputs,
            handler: declared.and_then(|declared| declared.handler.clone()),
        }
    }

    /// What an entry point needs of a device, each with a place that needs it.
    pub fn capabilities(&self, entry: usize) -> Vec<(super::Capability, kernel_source::Span)> {
        capabilities(self, entry, &reach::callees(&self.naga, &self.naga.entry_points[entry].function))
    }

    fn bindings(&self, entry: usize) -> Vec<Binding> {
        let binding = |resource: crate::Resource| {
            let name = self.naga.global_variables[resource.global].name.as_deref();
            let variable = self.declarations.variables.iter().find(|variable| Some(&*variable.global) == name);
            let variable = variable.expect("a front end declares every variable that a host binds").clone();
            Binding { variable, written: resource.written }
        };
        self.resources(entry).into_iter().map(binding).collect()
    }

    /// The bytes of workgroup memory that an entry point uses, unless an override decides them.
    pub fn workgroup_bytes(&self, entry: usize) -> Option<u32> {
        let uses = self.info.get_entry_point(entry);
        let mut total = 0u32;
        for (global, variable) in self.naga.global_variables.iter() {
            if variable.space == AddressSpace::WorkGroup && !uses[global].is_empty() {
                let inner = &self.naga.types[variable.ty].inner;
                if let TypeInner::Array { size: naga::ArraySize::Pending(_), .. } = inner {
                    return None;
                }
                let size = inner.try_size(self.naga.to_ctx()).unwrap_or(u32::MAX);
                total = total.saturating_add(size.checked_next_multiple_of(16).unwrap_or(u32::MAX));
            }
        }
        Some(total)
    }

    fn varyings(
        &self,
        name: Option<&str>,
        ty: Handle<naga::Type>,
        binding: Option<&naga::Binding>,
        owner: Option<&str>,
        found: &mut Vec<Varying>,
    ) {
        let naga::Type { name: type_name, inner } = &self.naga.types[ty];
        let ty = match *inner {
            TypeInner::Scalar(scalar) => Type::Scalar(Scalar::of(scalar)),
            TypeInner::Vector { size, scalar } => Type::Vector { scalar: Scalar::of(scalar), size: size.into() },
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    let owner = type_name.as_deref();
                    self.varyings(member.name.as_deref(), member.ty, member.binding.as_ref(), owner, found);
                }
                return;
            }
            _ => return,
        };
        if let Some(&naga::Binding::Location { location, interpolation, sampling, .. }) = binding {
            let (name, owner) = (name.unwrap_or_default().to_owned(), owner.map(str::to_owned));
            found.push(Varying { name, location, ty, interpolation: spell(interpolation, sampling), owner });
        }
    }
}

fn spell(interpolation: Option<naga::Interpolation>, sampling: Option<naga::Sampling>) -> Interpolation {
    use naga::common::wgsl::ToWgsl;
    let kind = interpolation.unwrap_or(naga::Interpolation::Flat);
    let usual = if kind == naga::Interpolation::Flat { naga::Sampling::First } else { naga::Sampling::Center };
    Interpolation { kind: kind.to_wgsl(), sampling: sampling.unwrap_or(usual).to_wgsl() }
}
