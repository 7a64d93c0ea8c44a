//! Render pipelines from a vertex and a fragment stage, and their bind groups.

use std::num::NonZero;
use std::sync::Arc;

use wgpu::{BindingType, ShaderStages, VertexFormat};

use super::Gpu;
use super::memory::{Allocation, bound_size};
use super::pipeline::{self, layout_entries};
use super::variant::Variant;
use crate::backend::{Memory, Value};
use crate::graphics::{Pick, Stage, Varying, varyings_match};
use crate::record::{self, Access, Role, Scalar, Shader};
use crate::{Argument, Device, Error, ErrorKind, Kernel};

/// What a [`RenderPipeline`] needs that its stages do not say.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions<'a> {
    /// The colour attachments, by location.
    pub targets: &'a [Option<wgpu::ColorTargetState>],
    /// The indices of the vertex buffers that advance with each instance, and not with each vertex.
    pub per_instance: &'a [usize],
    /// Layouts to use in place of the vertex stage's own, such as for packed attributes.
    pub vertex_buffers: Option<&'a [Option<wgpu::VertexBufferLayout<'a>>]>,
    /// How vertices make primitives.
    pub primitive: wgpu::PrimitiveState,
    /// The depth and stencil tests.
    pub depth_stencil: Option<wgpu::DepthStencilState>,
    /// The samples of a pixel.
    pub multisample: wgpu::MultisampleState,
}

/// A vertex stage and a fragment stage, compiled for a wgpu device.
#[derive(Debug)]
pub struct RenderPipeline {
    device: Device,
    stages: [&'static Kernel; 2],
    compiled: wgpu::RenderPipeline,
    layouts: Vec<wgpu::BindGroupLayout>,
}

/// The resources of both stages of a [`RenderPipeline`], bound.
pub struct BindGroups {
    pipeline: wgpu::RenderPipeline,
    groups: Vec<Group>,
}

struct Group {
    bound: wgpu::BindGroup,
    /// The memory behind each dynamic offset, in the order of the bindings.
    uniforms: Vec<Arc<Memory>>,
}

/// A stage's argument at its place.
struct Placed<'a> {
    kernel: &'static Kernel,
    index: usize,
    value: Value<'a>,
}

impl RenderPipeline {
    /// Compiles the stages `V` and `F`. A program in which their varyings do not match does not build.
    ///
    /// # Errors
    /// If the device is not wgpu or cannot run them, or wgpu refuses the options.
    pub fn new<V: Stage, F: Stage>(device: &Device, options: &RenderOptions<'_>) -> Result<Self, Error> {
        const {
            let is_pair =
                matches!((V::RECORD.stage, F::RECORD.stage), (record::Stage::Vertex, record::Stage::Fragment));
            assert!(is_pair, "a render pipeline takes a vertex stage, and then a fragment stage");
            assert!(
                varyings_match(V::OUTPUTS, F::INPUTS),
                "the fragment stage takes what the vertex stage does not give"
            );
        }
        let attributes: Vec<Vec<_>> = (V::VERTEX_BUFFERS.iter())
            .map(|buffer| buffer.attributes.iter().map(|&place| attribute(V::INPUTS, place)).collect())
            .collect::<Result<_, _>>()?;
        let layout = |(index, attributes): (usize, _)| {
            let per_instance = options.per_instance.contains(&index);
            let step_mode = if per_instance { wgpu::VertexStepMode::Instance } else { wgpu::VertexStepMode::Vertex };
            Some(wgpu::VertexBufferLayout {
                array_stride: V::VERTEX_BUFFERS[index].stride.into(),
                step_mode,
                attributes,
            })
        };
        let own: Vec<_> = attributes.iter().map(Vec::as_slice).enumerate().map(layout).collect();
        let (gpu, stages) = (device.gpu()?, [V::RECORD, F::RECORD]);
        stages.into_iter().try_for_each(|stage| device.supports(stage))?;
        let made = gpu.checked(|| Self::compile(device, stages, options.vertex_buffers.unwrap_or(&own), options));
        made.map_err(|error| error.in_kernel(V::RECORD))
    }

    fn compile(
        device: &Device,
        stages: [&'static Kernel; 2],
        buffers: &[Option<wgpu::VertexBufferLayout<'_>>],
        options: &RenderOptions<'_>,
    ) -> Result<Self, Error> {
        let (gpu, shaders) = (device.gpu()?, [pipeline::shader(stages[0])?, pipeline::shader(stages[1])?]);
        let (layouts, layout) = gpu.layouts(&merged_entries(stages, shaders)?);
        let code = |stage: usize| {
            Variant::for_stage(device.overrides.as_ref(), shaders, stage).apply(stages[stage], shaders[stage])
        };
        let codes = [code(0)?, code(1)?];
        let modules = [0, 1].map(|stage| pipeline::compile(&gpu.device, stages[stage], &codes[stage].text));
        let constants = |stage: usize| wgpu::PipelineCompilationOptions {
            constants: &codes[stage].constants,
            ..Default::default()
        };
        let compiled = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(stages[0].name),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &modules[0],
                entry_point: Some(shaders[0].entry),
                compilation_options: constants(0),
                buffers,
            },
            fragment: Some(wgpu::FragmentState {
                module: &modules[1],
                entry_point: Some(shaders[1].entry),
                compilation_options: constants(1),
                targets: options.targets,
            }),
            primitive: options.primitive,
            depth_stencil: options.depth_stencil.clone(),
            multisample: options.multisample,
            multiview_mask: None,
            cache: None,
        });
        Ok(Self { device: device.clone(), stages, compiled, layouts })
    }

    /// wgpu's pipeline, for a program that makes bind groups of its own. Every uniform has a dynamic offset.
    pub fn as_wgpu(&self) -> &wgpu::RenderPipeline {
        &self.compiled
    }

    /// Binds the resources of both stages. Where they share a binding, they must be given the same one.
    ///
    /// # Errors
    /// If these are other stages than the pipeline's, or a resource does not fit.
    pub fn bind<V: Stage, F: Stage>(&self, mut vertex: V, mut fragment: F) -> Result<BindGroups, Error> {
        if !self.stages.iter().zip([V::RECORD, F::RECORD]).all(|(&ours, given)| std::ptr::eq(ours, given)) {
            return Err(Error::invalid("the pipeline was made of other stages").in_kernel(V::RECORD));
        }
        let arguments = [vertex.arguments(), fragment.arguments()];
        let mut placed: Vec<Vec<(u32, Placed)>> = self.layouts.iter().map(|_| Vec::new()).collect();
        for (kernel, arguments) in self.stages.into_iter().zip(&arguments) {
            self.device.check_arguments(kernel, arguments)?;
            place(kernel, arguments, &mut placed).map_err(|error| error.in_kernel(kernel))?;
        }
        let gpu = self.device.gpu()?;
        let group = |(layout, placed): (_, Vec<_>)| gpu.checked(|| gpu.bind_stages(layout, placed));
        let groups = self.layouts.iter().zip(placed).map(group).collect::<Result<_, _>>()?;
        Ok(BindGroups { pipeline: self.compiled.clone(), groups })
    }
}

impl BindGroups {
    /// Sets the pipeline and the bind groups. Each uniform has the value that is picked of it, or else its first.
    pub fn set(&self, pass: &mut wgpu::RenderPass<'_>, picks: &[Pick<'_>]) {
        pass.set_pipeline(&self.pipeline);
        for (index, group) in (0..).zip(&self.groups) {
            let offset = |memory| {
                picks.iter().find(|pick| Arc::ptr_eq(&pick.region.memory, memory)).map_or(0, |pick| pick.offset)
            };
            pass.set_bind_group(index, &group.bound, &group.uniforms.iter().map(offset).collect::<Vec<_>>());
        }
    }
}

fn attribute(inputs: &[Varying], (location, offset): (u32, u32)) -> Result<wgpu::VertexAttribute, Error> {
    use VertexFormat as To;
    let input = inputs.iter().find(|input| input.location == location);
    let format = input.and_then(|input| {
        let formats = match input.scalar {
            Scalar::F32 => [To::Float32, To::Float32x2, To::Float32x3, To::Float32x4],
            Scalar::U32 => [To::Uint32, To::Uint32x2, To::Uint32x3, To::Uint32x4],
            Scalar::I32 => [To::Sint32, To::Sint32x2, To::Sint32x3, To::Sint32x4],
            Scalar::F16 => [To::Float16, To::Float16x2, To::Float16x4, To::Float16x4],
            _ => return None,
        };
        formats.get(input.components.checked_sub(1)? as usize).copied()
    });
    let why =
        || Error::new(ErrorKind::Unsupported, format!("the attribute at location {location} has no vertex format"));
    Ok(wgpu::VertexAttribute { format: format.ok_or_else(why)?, offset: offset.into(), shader_location: location })
}

/// The layout entries of both stages by group, with one for a binding that they share.
fn merged_entries(
    stages: [&Kernel; 2],
    shaders: [&Shader; 2],
) -> Result<Vec<(u32, wgpu::BindGroupLayoutEntry)>, Error> {
    let mut merged: Vec<(u32, wgpu::BindGroupLayoutEntry)> = Vec::new();
    for (stage, visibility) in [ShaderStages::VERTEX, ShaderStages::FRAGMENT].into_iter().enumerate() {
        if shaders[stage].slots.len() != stages[stage].bindings.len() {
            return Err(Error::new(ErrorKind::Unsupported, "a graphics stage cannot take buffers of narrow types"));
        }
        for (group, entry) in layout_entries(stages[stage], shaders[stage], shaders[stage].slots, visibility)? {
            match merged.iter_mut().find(|(other, known)| (*other, known.binding) == (group, entry.binding)) {
                None => merged.push((group, entry)),
                Some((_, known)) => {
                    known.visibility |= visibility;
                    // A texture that either stage samples must be filterable.
                    if matches!(
                        entry.ty,
                        BindingType::Texture { sample_type: wgpu::TextureSampleType::Float { filterable: true }, .. }
                    ) {
                        known.ty = entry.ty;
                    }
                }
            }
        }
    }
    Ok(merged)
}

/// Adds a stage's arguments to their groups.
fn place<'a>(
    kernel: &'static Kernel,
    arguments: &[Argument<'a>],
    groups: &mut [Vec<(u32, Placed<'a>)>],
) -> Result<(), Error> {
    for slot in pipeline::shader(kernel)?.slots {
        let Role::Resource(index) = slot.role else { continue };
        let (value, group) = (arguments[index].value, &mut groups[slot.group as usize]);
        let is_same = |other: Value<'_>| match (value, other) {
            (Value::Buffer(a), Value::Buffer(b)) => a.shares_memory_with(b) && (a.offset, a.size) == (b.offset, b.size),
            (Value::Uniform(a), Value::Uniform(b)) => a.to_vec() == b.to_vec(),
            _ => false,
        };
        match group.iter().find(|(binding, _)| *binding == slot.index) {
            None => group.push((slot.index, Placed { kernel, index, value })),
            Some((_, other)) if is_same(other.value) => {}
            Some(_) => {
                let name = kernel.bindings[index].name;
                return Err(Error::invalid(format!(
                    "`{name}` shares its binding with the vertex stage, which was given another"
                )));
            }
        }
    }
    Ok(())
}

impl Gpu {
    fn bind_stages(&self, layout: &wgpu::BindGroupLayout, mut placed: Vec<(u32, Placed)>) -> Result<Group, Error> {
        placed.sort_by_key(|&(binding, _)| binding);
        let handle = |(_, it): &(_, Placed)| {
            (it.kernel.bindings[it.index].access == Access::Handle).then(|| self.handle(it.value))
        };
        let handles: Vec<_> = placed.iter().map(|placed| handle(placed).transpose()).collect::<Result<_, _>>()?;
        let (mut entries, mut uniforms) = (Vec::new(), Vec::new());
        for (&(binding, Placed { kernel, index, value }), handle) in placed.iter().zip(&handles) {
            let declared = &kernel.bindings[index];
            let resource = match (handle, value) {
                (Some(handle), _) => handle.resource(),
                (None, Value::Uniform(_)) => {
                    return Err(Error::invalid(format!("`{}` must be `Uniforms`", declared.name)));
                }
                (None, Value::Buffer(region)) => {
                    let size = if declared.access == Access::Uniform {
                        uniforms.push(region.memory.clone());
                        declared.ty.min_bytes().next_multiple_of(16)
                    } else if self.can_bind(kernel, index, region)?
                        && bound_size(kernel, index, region) == region.size as u64
                    {
                        region.size as u64
                    } else {
                        return Err(self.unbindable(declared.name).in_kernel(kernel));
                    };
                    let (buffer, offset) = (&region.memory::<Allocation>()?.buffer, region.offset as u64);
                    wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: NonZero::new(size) })
                }
            };
            entries.push(wgpu::BindGroupEntry { binding, resource });
        }
        let bound =
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        Ok(Group { bound, uniforms })
    }
}
