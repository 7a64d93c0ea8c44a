//! HLSL. Each slot's register is its place in the list of slots, in space 0, whatever its class.

use kernel_ir::Module;
use kernel_ir::interface::Capability;
use kernel_source::Diagnostic;
use naga::back::hlsl::{BindTarget, Options, PipelineOptions, SamplerIndexBufferKey, ShaderModel, Writer};
use naga::{Binding, BuiltIn, TypeInner};

use super::legalise::Legal;
use super::wgsl::Reader;
use super::{Artifact, Role, Slot, Target};

pub(super) fn write(module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    let refuse = |why: String| Target::Hlsl.refusal(module, entry, why);
    let legal = Legal::new(module, entry, Reader::Careless)?;
    let register = |register| BindTarget { register, ..BindTarget::default() };
    let mut slots: Vec<_> = (0..).zip(&legal.slots).map(|(index, slot)| Slot { group: 0, index, ..*slot }).collect();
    let count = slots.len() as u32;
    let constants = needs_constants(&legal).then(|| register(count));
    slots.extend(constants.map(|_| Slot { role: Role::GroupCount, group: 0, index: count, writable: false }));
    let has_wide_atomics = module.capabilities(entry).iter().any(|&(it, _)| it == Capability::AtomicInt64);
    let options = Options {
        shader_model: if has_wide_atomics { ShaderModel::V6_6 } else { ShaderModel::V6_2 },
        binding_map: (0..).zip(&legal.slots).map(|(index, slot)| (slot.place(), register(index))).collect(),
        fake_missing_bindings: false,
        special_constants_binding: constants,
        immediates_target: None,
        sampler_heap_target: Default::default(),
        sampler_buffer_binding_map: (legal.slots.iter())
            .map(|slot| (SamplerIndexBufferKey { group: slot.group }, register(0)))
            .collect(),
        dynamic_storage_buffer_offsets_targets: Default::default(),
        external_texture_binding_map: Default::default(),
        zero_initialize_workgroup_memory: true,
        restrict_indexing: false,
        force_loop_bounding: false,
        task_dispatch_limits: None,
        mesh_shader_primitive_indices_clamp: true,
        ray_query_initialization_tracking: true,
    };
    let (mut text, pipeline) = (String::new(), PipelineOptions { entry_point: None, multisampled: false });
    let written = Writer::new(&mut text, &options, &pipeline).write(&legal.naga, &legal.info, None);
    let name = written.map_err(|error| refuse(error.to_string()))?.entry_point_names.remove(0);
    let name = name.map_err(|error| refuse(error.to_string()))?;
    Ok(Artifact { bytes: mend(&text).into(), entry: name, slots, override_keys: Vec::new() })
}

/// Whether the entry point takes a built-in value that Direct3D lacks, or counts from elsewhere.
fn needs_constants(legal: &Legal) -> bool {
    let needs = |binding: &Option<Binding>| {
        matches!(
            binding,
            Some(Binding::BuiltIn(BuiltIn::NumWorkGroups | BuiltIn::VertexIndex | BuiltIn::InstanceIndex))
        )
    };
    legal.point().function.arguments.iter().any(|argument| match &legal.naga.types[argument.ty].inner {
        TypeInner::Struct { members, .. } => members.iter().any(|member| needs(&member.binding)),
        _ => needs(&argument.binding),
    })
}

/// Makes naga's declarations those that any host and compiler take.
fn mend(text: &str) -> String {
    let is_sampler_heap =
        |line: &&str| line.contains("SamplerHeap[2048]") || line.contains("SamplerIndexArray : register");
    let mended = |line| {
        plain_sampler(line)
            .or_else(|| braced_array(line))
            .or_else(|| braced_zeros(line))
            .unwrap_or_else(|| format!("{line}\n"))
    };
    text.lines().filter(|line| !is_sampler_heap(line)).map(mended).collect()
}

/// Gives a sampler a register. naga takes it from a heap by way of a buffer of indices, as wgpu arranges them.
fn plain_sampler(line: &str) -> Option<String> {
    let (declaration, lookup) = line.strip_prefix("static const Sampler")?.split_once(" = naga")?;
    let register = lookup.strip_suffix("]];")?.rsplit('[').next()?;
    Some(format!("Sampler{declaration} : register(s{register});\n"))
}

/// Initialises a static array with braces. naga calls a function, which glslang cannot do there.
fn braced_array(line: &str) -> Option<String> {
    let (declaration, call) = line.strip_prefix("static ")?.split_once("] = Constructarray")?;
    let elements = call.split_once('(')?.1.strip_suffix(");")?;
    Some(format!("static {declaration}] = {{ {elements} }};\n"))
}

/// Zeroes a short array with braces. naga casts a zero to it, which glslang cannot do.
fn braced_zeros(line: &str) -> Option<String> {
    let (start, array) = line.strip_suffix("])0;")?.rsplit_once('(')?;
    let (element, count) = array.split_once('[')?;
    let zeros = vec![format!("({element})0"); count.parse().ok().filter(|&count| count <= 64)?].join(", ");
    Some(match start.strip_suffix("return ") {
        Some(indent) => format!("{indent}{element} zeros[{count}] = {{ {zeros} }};\n{indent}return zeros;\n"),
        None if start.trim_start().trim_start_matches("static ").starts_with(&format!("{element} ")) => {
            format!("{start}{{ {zeros} }};\n")
        }
        None => return None,
    })
}
