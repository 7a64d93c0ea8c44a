//! Checks a kernel against a device, and compiles it once for each [`Variant`].

use std::sync::Arc;

use wgpu::{BufferBindingType, BufferUsages, Features, ShaderStages};

use super::Gpu;
use super::reports::REPORT_BYTES;
use super::textures::handle_types;
use super::variant::Variant;
use crate::gpu::{address, lock};
use crate::record::{Access, Artifact, Capability, Role, Shader, ShaderSlot, Target};
use crate::{Error, ErrorKind, Kernel};

/// The most pipelines with run-time overrides that are kept. A program may try values without end.
const MAX_OVERRIDDEN: usize = 256;

pub(super) type Key = (usize, Variant);

pub(super) struct Pipeline {
    pub kernel: &'static Kernel,
    pub shader: &'static Shader,
    pub compiled: wgpu::ComputePipeline,
    /// One for each group up to the last that is used.
    pub layouts: Vec<wgpu::BindGroupLayout>,
    pub workgroup_size: [u32; 3],
    /// Where the kernel stores a fault.
    pub report: wgpu::Buffer,
}

/// The features that give a capability.
pub(super) fn features(capability: Capability) -> Features {
    match capability {
        Capability::F16 => Features::SHADER_F16,
        Capability::F64 => Features::SHADER_F64,
        Capability::Int16 => Features::SHADER_I16,
        Capability::Int64 => Features::SHADER_INT64,
        Capability::AtomicInt64 => Features::SHADER_INT64_ATOMIC_ALL_OPS,
        Capability::AtomicF32 => Features::SHADER_FLOAT32_ATOMIC,
        Capability::Subgroups => Features::SUBGROUP,
        Capability::SubgroupBarrier => Features::SUBGROUP_BARRIER,
        // A kernel with any of the last three has no WGSL.
        Capability::Textures | Capability::GridSync | Capability::Fence | Capability::Resident => Features::empty(),
    }
}

pub(super) fn shader(kernel: &Kernel) -> Result<&'static Shader, Error> {
    match kernel.artifact(Target::Wgsl)? {
        Artifact::Shader(shader) if shader.slots.len() >= kernel.bindings.len() => Ok(shader),
        _ => Err(Error::invalid("its record does not match its WGSL")),
    }
}

/// The WGSL as wgpu takes it: without the directive for subgroups, which browsers need and wgpu refuses.
pub(super) fn source(shader: &Shader) -> &'static str {
    let text = shader.text().unwrap_or_default();
    text.strip_prefix("enable subgroups;").unwrap_or(text)
}

/// Says why a device cannot run a kernel, if that is known without compiling it.
pub(super) fn check(device: &wgpu::Device, kernel: &Kernel) -> Result<(), Error> {
    let (slots, limits) = (shader(kernel)?.slots, device.limits());
    if let Some(&capability) = kernel.capabilities.iter().find(|&&needed| !device.features().contains(features(needed)))
    {
        let why = format!("it needs wgpu's feature {}, which the device lacks", features(capability));
        return Err(Error::new(ErrorKind::Unsupported, why));
    }
    let count =
        |access: &[Access]| slots.iter().filter(|slot| access.contains(&access_of(kernel, slot))).count() as u64;
    let uniforms = kernel.bindings.iter().filter(|binding| binding.access == Access::Uniform);
    let most = |number: fn(&ShaderSlot) -> u32| slots.iter().map(|slot| u64::from(number(slot)) + 1).max().unwrap_or(0);
    let [x, y, z] = kernel.workgroup_size.map(u64::from);
    let needs = [
        ("invocations in a workgroup", x * y * z, limits.max_compute_invocations_per_workgroup.into()),
        ("invocations along x", x, limits.max_compute_workgroup_size_x.into()),
        ("invocations along y", y, limits.max_compute_workgroup_size_y.into()),
        ("invocations along z", z, limits.max_compute_workgroup_size_z.into()),
        ("bytes of workgroup memory", kernel.workgroup_bytes.into(), limits.max_compute_workgroup_storage_size.into()),
        ("storage buffers", count(&[Access::Read, Access::Write]), limits.max_storage_buffers_per_shader_stage.into()),
        ("uniforms", count(&[Access::Uniform]), limits.max_uniform_buffers_per_shader_stage.into()),
        ("bind groups", most(|slot| slot.group), limits.max_bind_groups.into()),
        ("binding numbers in a group", most(|slot| slot.index), limits.max_bindings_per_bind_group.into()),
        (
            "bytes in a uniform",
            uniforms.map(|binding| binding.ty.min_bytes()).max().unwrap_or(0),
            limits.max_uniform_buffer_binding_size,
        ),
    ];
    match needs.into_iter().find(|(_, needed, limit)| needed > limit) {
        Some((what, needed, limit)) => {
            Err(Error::new(ErrorKind::Limit, format!("it needs {needed} {what}, and the device's limit is {limit}")))
        }
        None => Ok(()),
    }
}

fn access_of(kernel: &Kernel, slot: &ShaderSlot) -> Access {
    match slot.role {
        Role::Resource(index) => kernel.bindings[index].access,
        Role::Fault => Access::Write,
        _ => Access::Uniform,
    }
}

/// What wgpu must be told of each slot, with its group. A graphics stage's uniforms have dynamic offsets.
pub(super) fn layout_entries(
    kernel: &Kernel,
    shader: &Shader,
    slots: &[ShaderSlot],
    visibility: ShaderStages,
) -> Result<Vec<(u32, wgpu::BindGroupLayoutEntry)>, Error> {
    let handles = handle_types(kernel, shader)?;
    let entry = |slot: &ShaderSlot| {
        let (ty, has_dynamic_offset) = match access_of(kernel, slot) {
            Access::Uniform => {
                (BufferBindingType::Uniform, visibility != ShaderStages::COMPUTE || slot.role == Role::GroupCount)
            }
            _ => (BufferBindingType::Storage { read_only: !slot.writable }, false),
        };
        let handle = handles.iter().find(|(place, _)| *place == (slot.group, slot.index));
        let ty =
            handle.map_or(wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None }, |&(_, ty)| ty);
        (slot.group, wgpu::BindGroupLayoutEntry { binding: slot.index, visibility, ty, count: None })
    };
    Ok(slots.iter().map(entry).collect())
}

/// Compiles the text of an artifact, or of a variant of one.
pub(super) fn compile(device: &wgpu::Device, kernel: &Kernel, text: &str) -> wgpu::ShaderModule {
    let descriptor =
        wgpu::ShaderModuleDescriptor { label: Some(kernel.name), source: wgpu::ShaderSource::Wgsl(text.into()) };
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
    // SAFETY: the text is our compiler's, which has proven that each loop ends or given it a counter of its own.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
}

/// The slot in group 0 that tells a variant for large grids which tile it runs.
pub(super) fn tile_slot(shader: &Shader) -> ShaderSlot {
    let is_free = |&index: &u32| shader.slots.iter().all(|slot| (slot.group, slot.index) != (0, index));
    ShaderSlot { role: Role::GroupCount, group: 0, index: (0..).find(is_free).unwrap_or(0), writable: false }
}

impl Gpu {
    pub(super) fn pipeline(&self, kernel: &'static Kernel, variant: Variant) -> Result<Arc<Pipeline>, Error> {
        let key = (address(kernel), variant);
        if let Some(pipeline) = lock(&self.pipelines).get(&key) {
            return Ok(pipeline.clone());
        }
        let pipeline = Arc::new(self.checked(|| self.build(kernel, &key.1))?);
        let mut pipelines = lock(&self.pipelines);
        if pipelines.keys().filter(|(_, variant)| variant.is_overridden()).count() >= MAX_OVERRIDDEN {
            pipelines.retain(|(_, variant), _| !variant.is_overridden());
        }
        Ok(pipelines.entry(key).or_insert(pipeline).clone())
    }

    /// The layout of each group up to the last that has an entry, and of all together.
    pub(super) fn layouts(
        &self,
        entries: &[(u32, wgpu::BindGroupLayoutEntry)],
    ) -> (Vec<wgpu::BindGroupLayout>, wgpu::PipelineLayout) {
        let layout_of = |group| {
            let entries: Vec<_> = entries.iter().filter(|entry| entry.0 == group).map(|entry| entry.1).collect();
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        let groups: Vec<_> = (0..entries.iter().map(|entry| entry.0 + 1).max().unwrap_or(0)).map(layout_of).collect();
        let bind_group_layouts = &groups.iter().map(Some).collect::<Vec<_>>();
        let whole = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts, immediate_size: 0 };
        let whole = self.device.create_pipeline_layout(&whole);
        (groups, whole)
    }

    fn build(&self, kernel: &'static Kernel, variant: &Variant) -> Result<Pipeline, Error> {
        let shader = shader(kernel)?;
        let code = variant.apply(kernel, shader)?;
        check(&self.device, &Kernel { workgroup_size: code.workgroup_size, ..*kernel })?;
        let slots: Vec<_> = shader.slots.iter().copied().chain(variant.is_tiled.then(|| tile_slot(shader))).collect();
        let (layouts, layout) = self.layouts(&layout_entries(kernel, shader, &slots, ShaderStages::COMPUTE)?);
        let compiled = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(kernel.name),
            layout: Some(&layout),
            module: &compile(&self.device, kernel, &code.text),
            entry_point: Some(shader.entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &code.constants,
                zero_initialize_workgroup_memory: true,
            },
            cache: None,
        });
        let report = self.buffer(REPORT_BYTES, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
        Ok(Pipeline { kernel, shader, compiled, layouts, workgroup_size: code.workgroup_size, report })
    }
}
