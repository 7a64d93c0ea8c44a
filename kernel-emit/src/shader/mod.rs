//! The targets that a graphics API compiles: WGSL, SPIR-V for Vulkan, MSL, HLSL and GLSL.
//!
//! WGSL is printed here. The others come from naga's writers, with every option stated, after the module has been
//! checked against the target's capabilities and legalised where a writer would change its meaning.

mod faults;
#[cfg(feature = "glsl")]
mod glsl;
#[cfg(feature = "hlsl")]
mod hlsl;
mod json;
mod legalise;
#[cfg(feature = "msl")]
mod msl;
mod spirv;
mod target;
mod wgsl;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use json::describe;
use kernel_ir::{INTRINSIC_PREFIX, Module};
use kernel_source::Diagnostic;
pub use legalise::textures_as_buffers;
pub use target::Target;

/// One entry point in one [`Target`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// The file's contents.
    pub bytes: Vec<u8>,
    /// The entry point's name in it, which may differ from the source's.
    pub entry: String,
    /// Where the host binds what: first each resource in order, and then whatever else the artifact needs.
    pub slots: Vec<Slot>,
    /// For each override that the artifact keeps, its name in the source and the key by which a pipeline sets it.
    pub override_keys: Vec<(String, String)>,
}

/// A place at which the host binds something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// What it binds.
    pub role: Role,
    /// The bind group, descriptor set or register space.
    pub group: u32,
    /// The binding or register.
    pub index: u32,
    /// Whether the artifact declares it writable.
    pub writable: bool,
}

impl Slot {
    fn place(&self) -> naga::ResourceBinding {
        naga::ResourceBinding { group: self.group, binding: self.index }
    }
}

/// What a [`Slot`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The entry point's resource with this index.
    Resource(usize),
    /// A writable storage buffer of one `u32`, zeroed by the host, to which a fault stores its site + 1.
    Fault,
    /// A uniform buffer of `u32`s: word `k` is the exact byte length of the buffer that is declared at binding `k`.
    Lengths,
    /// For MSL, a buffer with a `u32` byte length for each of the entry point's runtime-sized resources, in order.
    Sizes,
    /// For HLSL, a constant buffer of three `u32`s: the number of workgroups along each axis, or for a vertex stage
    /// the first vertex and the first instance.
    GroupCount,
}

/// Writes an entry point, or says why the target is out of its reach.
///
/// Only WGSL takes a module that still has overrides. Pass what [`kernel_ir::specialize`] gave for the others.
pub fn write(target: Target, module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    target.check(module, entry)?;
    let module = &*faults::stop_at_faults(module, entry)?;
    // naga's writers panic on some valid modules.
    catch_unwind(AssertUnwindSafe(|| write_checked(target, module, entry)))
        .unwrap_or_else(|_| Err(target.refusal(module, entry, "its writer failed")))
}

fn write_checked(target: Target, module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    match target {
        Target::Wgsl => wgsl::write(module, entry),
        Target::Spirv => spirv::write(module, entry),
        #[cfg(feature = "msl")]
        Target::Msl => msl::write(module, entry),
        #[cfg(feature = "hlsl")]
        Target::Hlsl => hlsl::write(module, entry),
        #[cfg(feature = "glsl")]
        Target::Glsl => glsl::write(module, entry),
        #[cfg(not(all(feature = "msl", feature = "hlsl", feature = "glsl")))]
        _ => Err(target.refusal(module, entry, format!("kernel-build needs its feature `{}`", target.name()))),
    }
}

/// The slots of an entry point at the groups and bindings of its source.
fn declared_slots(module: &Module, entry: usize) -> Vec<Slot> {
    let variables = &module.naga.global_variables;
    let resources = module.resources(entry).into_iter().enumerate();
    let mut roles: Vec<_> = resources.map(|(index, resource)| (Role::Resource(index), resource.global)).collect();
    for (global, variable) in variables.iter() {
        let reserved = variable.name.as_deref().is_some_and(|name| name.starts_with(INTRINSIC_PREFIX));
        if reserved && !module.info.get_entry_point(entry)[global].is_empty() {
            roles.push((
                if variable.space == naga::AddressSpace::Uniform { Role::Lengths } else { Role::Fault },
                global,
            ));
        }
    }
    let slot = |(role, global)| {
        let naga::GlobalVariable { binding, space, .. } = &variables[global];
        let writable =
            matches!(space, naga::AddressSpace::Storage { access } if access.contains(naga::StorageAccess::STORE));
        binding.map(|binding| Slot { role, group: binding.group, index: binding.binding, writable })
    };
    roles.into_iter().filter_map(slot).collect()
}
