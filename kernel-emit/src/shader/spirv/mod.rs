//! SPIR-V for Vulkan 1.1.

mod mend;

use kernel_ir::Module;
use kernel_source::Diagnostic;
use naga::back::spv::{self, BindingInfo, Options, PipelineOptions, WriterFlags, ZeroInitializeWorkgroupMemoryMode};

use super::legalise::{BOUNDS, Legal, needs_legalising};
use super::wgsl::Reader;
use super::{Artifact, Slot, Target, declared_slots};

pub(super) fn write(module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    let legal = needs_legalising(module, entry).then(|| Legal::new(module, entry, Reader::Faithful)).transpose()?;
    let (naga, info, point) = match &legal {
        Some(legal) => (&legal.naga, &legal.info, legal.point()),
        None => (&module.naga, &module.info, &module.naga.entry_points[entry]),
    };
    let slots = legal.as_ref().map_or_else(|| declared_slots(module, entry), |legal| legal.slots.clone());
    let same_place = |slot: &Slot| {
        let (descriptor_set, binding) = (slot.group, slot.index);
        (slot.place(), BindingInfo { descriptor_set, binding, binding_array_size: None, external_texture: false })
    };
    let options = Options {
        lang_version: (1, 3),
        flags: WriterFlags::CLAMP_FRAG_DEPTH | WriterFlags::ADJUST_COORDINATE_SPACE,
        fake_missing_bindings: false,
        binding_map: slots.iter().map(same_place).collect(),
        capabilities: None,
        bounds_check_policies: BOUNDS,
        zero_initialize_workgroup_memory: ZeroInitializeWorkgroupMemoryMode::Polyfill,
        force_loop_bounding: false,
        ray_query_initialization_tracking: true,
        trace_ray_argument_validation: true,
        use_storage_input_output_16: false,
        debug_info: None,
        task_dispatch_limits: None,
        mesh_shader_primitive_indices_clamp: true,
        emit_int_div_checks: true,
    };
    let pipeline = PipelineOptions { shader_stage: point.stage, entry_point: point.name.clone() };
    let words = spv::write_vec(naga, info, &options, Some(&pipeline))
        .map_err(|error| Target::Spirv.refusal(module, entry, error))?;
    let words = mend::mend(words);
    let mut bytes = Vec::with_capacity(words.len() * 4);
    for word in words {
        bytes.extend_from_slice(&word.to_le_bytes());
    }
    Ok(Artifact { bytes, entry: point.name.clone(), slots, override_keys: Vec::new() })
}
