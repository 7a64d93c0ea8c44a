//! SPIR-V for Vulkan 1.1.

use kernel_ir::Module;
use kernel_source::Diagnostic;
use naga::back::spv::{self, BindingInfo, Options, PipelineOptions, WriterFlags, ZeroInitializeWorkgroupMemoryMode};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};

use super::{Artifact, declared_slots};

pub(super) fn write(module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    let point = &module.naga.entry_points[entry];
    let bindings = module.naga.global_variables.iter().filter_map(|(_, variable)| variable.binding);
    let same_place = |at: naga::ResourceBinding| {
        (
            at,
            BindingInfo {
                descriptor_set: at.group,
                binding: at.binding,
                binding_array_size: None,
                external_texture: false,
            },
        )
    };
    let options = Options {
        lang_version: (1, 3),
        flags: WriterFlags::CLAMP_FRAG_DEPTH,
        fake_missing_bindings: false,
        binding_map: bindings.map(same_place).collect(),
        capabilities: None,
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer: BoundsCheckPolicy::Restrict,
            image_load: BoundsCheckPolicy::ReadZeroSkipWrite,
            binding_array: BoundsCheckPolicy::Restrict,
        },
        zero_initialize_workgroup_memory: ZeroInitializeWorkgroupMemoryMode::Polyfill,
        force_loop_bounding: true,
        ray_query_initialization_tracking: true,
        trace_ray_argument_validation: true,
        use_storage_input_output_16: false,
        debug_info: None,
        task_dispatch_limits: None,
        mesh_shader_primitive_indices_clamp: true,
        emit_int_div_checks: true,
    };
    let pipeline = PipelineOptions { shader_stage: point.stage, entry_point: point.name.clone() };
    let words = spv::write_vec(&module.naga, &module.info, &options, Some(&pipeline))
        .map_err(|error| Diagnostic::error(module.entry_span(entry), error.to_string()))?;
    let mut bytes = Vec::with_capacity(words.len() * 4);
    for word in words {
        bytes.extend_from_slice(&word.to_le_bytes());
    }
    Ok(Artifact { bytes, entry: point.name.clone(), slots: declared_slots(module, entry), override_keys: Vec::new() })
}
