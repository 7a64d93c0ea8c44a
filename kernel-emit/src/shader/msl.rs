//! Metal Shading Language. Buffers, textures and samplers are each numbered from 0, in the order of the slots.

use kernel_ir::Module;
use kernel_source::Diagnostic;
use naga::TypeInner;
use naga::back::msl::{self, BindSamplerTarget, BindTarget, EntryPointResources, Options, PipelineOptions};

use super::legalise::{BOUNDS, Legal};
use super::wgsl::Reader;
use super::{Artifact, Role, Slot, Target};

/// The entries of Metal's tables for buffers, textures and samplers.
const LIMITS: [(u8, &str); 3] = [(31, "buffers"), (128, "textures"), (16, "samplers")];

pub(super) fn write(module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    let refuse = |why: String| Target::Msl.refusal(module, entry, why);
    let legal = Legal::new(module, entry, Reader::Faithful)?;
    let (resources, slots) = number(&legal).map_err(refuse)?;
    let options = Options {
        lang_version: (3, 0),
        per_entry_point_map: [(legal.point().name.clone(), resources)].into(),
        inline_samplers: Vec::new(),
        spirv_cross_compatibility: false,
        fake_missing_bindings: false,
        bounds_check_policies: BOUNDS,
        zero_initialize_workgroup_memory: true,
        force_loop_bounding: false,
        task_dispatch_limits: None,
        mesh_shader_primitive_indices_clamp: true,
        emit_int_div_checks: true,
        ray_query_initialization_tracking: true,
    };
    let pipeline = PipelineOptions {
        entry_point: None,
        allow_and_force_point_size: false,
        vertex_pulling_transform: false,
        vertex_buffer_mappings: Vec::new(),
        binding_array_length_map: Default::default(),
    };
    let (text, mut written) =
        msl::write_string(&legal.naga, &legal.info, &options, &pipeline).map_err(|error| refuse(error.to_string()))?;
    // The writer leaves out an entry point that it cannot write, and says so only here.
    let name = written.entry_point_names.remove(0).map_err(|error| refuse(error.to_string()))?;
    Ok(Artifact { bytes: with_own_workgroup_memory(&text).into(), entry: name, slots, override_keys: Vec::new() })
}

/// Moves workgroup variables from the kernel's parameters, which the host would have to size, into its body.
fn with_own_workgroup_memory(text: &str) -> String {
    let Some((head, parameters, body)) = text.rfind("kernel void ").and_then(|start| {
        let (name, rest) = text[start..].split_once("(\n")?;
        rest.split_once(") {\n").map(|(parameters, body)| (&text[..start + name.len()], parameters, body))
    }) else {
        return text.to_owned();
    };
    let parameters = parameters.lines().map(|line| line.trim_start_matches([',', ' ']));
    let (moved, kept): (Vec<_>, Vec<_>) = parameters.partition(|parameter| parameter.starts_with("threadgroup "));
    let variables: String =
        moved.iter().map(|parameter| format!("    {};\n", parameter.replacen('&', "", 1))).collect();
    format!("{head}(\n  {}\n) {{\n{variables}{body}", kept.join("\n, "))
}

fn number(legal: &Legal) -> Result<(EntryPointResources, Vec<Slot>), String> {
    let mut used = [0; 3];
    let mut next = |table: usize| {
        let (limit, what) = LIMITS[table];
        used[table] += 1;
        if used[table] <= limit { Ok(used[table] - 1) } else { Err(format!("Metal binds at most {limit} {what}")) }
    };
    let (mut resources, mut slots, mut needs_sizes) = (EntryPointResources::default(), Vec::new(), false);
    for &slot in &legal.slots {
        let mut variables = legal.naga.global_variables.iter().map(|(_, variable)| variable);
        let variable =
            variables.find(|variable| variable.binding == Some(slot.place())).expect("each slot is declared");
        let inner = &legal.naga.types[variable.ty].inner;
        let mut target = BindTarget { mutable: slot.writable, ..BindTarget::default() };
        let index = match inner {
            TypeInner::Image { .. } => *target.texture.insert(next(1)?),
            TypeInner::Sampler { .. } => {
                next(2).inspect(|&index| target.sampler = Some(BindSamplerTarget::Resource(index)))?
            }
            _ => *target.buffer.insert(next(0)?),
        };
        needs_sizes |= inner.is_dynamically_sized(&legal.naga.types);
        resources.resources.insert(slot.place(), target);
        slots.push(Slot { group: 0, index: index.into(), ..slot });
    }
    if needs_sizes {
        let index = *resources.sizes_buffer.insert(next(0)?);
        slots.push(Slot { role: Role::Sizes, group: 0, index: index.into(), writable: false });
    }
    Ok((resources, slots))
}
