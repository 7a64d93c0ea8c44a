//! A launch with its pipeline and bind groups made, and the commands that run it.

use std::num::NonZero;
use std::sync::{Arc, Mutex};

use wgpu::BufferUsages;

use super::Gpu;
use super::memory::{Allocation, bound_size, tail, widened};
use super::pipeline::{Pipeline, shader, tile_slot};
use super::reports::COUNTS_AT;
use super::variant::Variant;
use crate::backend::{Launch, Region, Value};
use crate::gpu::{Tile, lock, regions, tiles};
use crate::record::{Access, Role, ShaderSlot};
use crate::{Error, ErrorKind, Grid};

/// How many launches keep their bind groups.
const MAX_RECENT: usize = 64;

/// The most calls into which a grid is cut.
const MAX_TILES: usize = 1 << 17;

/// The bytes that describe a tile to the kernel.
const TILE_BYTES: usize = 32;

pub(super) enum Command {
    /// A launch on this many workgroups, unless it is tiled or indirect.
    Dispatch(Arc<Dispatch>, [u32; 3]),
    Copy {
        from: (wgpu::Buffer, u64),
        to: (wgpu::Buffer, u64),
        size: u64,
    },
}

impl Command {
    /// Gives `None` unless the regions are whole words.
    pub(super) fn copy(from: &Region, to: &Region) -> Result<Option<Self>, Error> {
        let size = to.size.next_multiple_of(4) as u64;
        let place = |region| Ok::<_, Error>(widened(region, size, 4)?.map(|(buffer, offset)| (buffer.clone(), offset)));
        Ok(place(from)?.zip(place(to)?).map(|(from, to)| Self::Copy { from, to, size }))
    }
}

pub(super) struct Dispatch {
    pub pipeline: Arc<Pipeline>,
    groups: Vec<wgpu::BindGroup>,
    /// Holds the uniforms, and then the tiles.
    uniforms: Option<wgpu::Buffer>,
    /// Each with its dynamic offset. It is empty for a grid that one call runs.
    tiles: Vec<(Tile, u32)>,
    indirect: Option<(wgpu::Buffer, u64)>,
}

/// The bytes of all uniforms of a launch, and the offset and size of each slot's.
struct Uniforms {
    bytes: Vec<u8>,
    places: Vec<(usize, usize)>,
    align: usize,
}

impl Uniforms {
    fn new(gpu: &Gpu, launch: &Launch<'_>, slots: &[ShaderSlot]) -> Self {
        let align = gpu.limits.min_uniform_buffer_offset_alignment as usize;
        let mut uniforms = Self { bytes: Vec::new(), places: Vec::with_capacity(slots.len()), align };
        for slot in slots {
            match slot.role {
                Role::Resource(index) => match launch.arguments[index].value {
                    Value::Uniform(uniform) => uniform.write(uniforms.add(uniform.size())),
                    Value::Buffer(_) => uniforms.places.push((0, 0)),
                },
                Role::Lengths => {
                    // The shader's array may also cover the numbers of bindings that this entry point does not use.
                    let words = slots.iter().map(|slot| slot.index as usize + 1).max().unwrap_or(0);
                    let lengths = uniforms.add(4 * words).as_chunks_mut().0;
                    for (index, region) in regions(launch) {
                        lengths[slots[index].index as usize] = (region.size as u32).to_le_bytes();
                    }
                }
                _ => uniforms.places.push((0, 0)),
            }
        }
        uniforms
    }

    fn add(&mut self, size: usize) -> &mut [u8] {
        let (start, size) = (self.bytes.len().next_multiple_of(self.align), size.next_multiple_of(16));
        self.places.push((start, size));
        self.bytes.resize(start + size, 0);
        &mut self.bytes[start..]
    }

    /// Describes each tile, and returns it with its offset from the first.
    fn add_tiles(&mut self, groups: [u32; 3], most: u32) -> Result<Vec<(Tile, u32)>, Error> {
        let all: Vec<_> = tiles(groups, [most; 3]).take(MAX_TILES + 1).collect();
        if all.len() > MAX_TILES {
            return Err(Error::new(ErrorKind::Limit, format!("the grid {groups:?} is too large for wgpu")));
        }
        let stride = TILE_BYTES.next_multiple_of(self.align) as u32;
        for tile in &all {
            let words = [tile.first, groups].map(|[x, y, z]| [x, y, z, 0].map(u32::to_le_bytes));
            self.add(TILE_BYTES).copy_from_slice(words.as_flattened().as_flattened());
        }
        Ok(all.into_iter().zip((0..).step_by(stride as usize)).collect())
    }
}

fn variant(gpu: &Gpu, launch: &Launch<'_>, slots: &[ShaderSlot]) -> Variant {
    let mut variant = Variant::new(launch.overrides);
    variant.is_tiled = launch.groups.iter().any(|&count| count > gpu.limits.max_compute_workgroups_per_dimension);
    for (index, region) in regions(launch) {
        let (ty, bound) = (launch.kernel.bindings[index].ty, bound_size(launch.kernel, index, region));
        if bound != region.size as u64
            && let Some((offset, stride)) = tail(ty)
            // A Rust kernel is told the exact lengths of its narrow buffers.
            && !(ty.widest_scalar() < 4 && slots.iter().any(|slot| slot.role == Role::Lengths))
        {
            let excess = (bound - offset) / stride - (region.size as u64 - offset) / stride;
            variant.excess.extend((excess != 0).then_some((index, excess)));
        }
    }
    variant
}

/// Makes a launch's bind groups. `places` says where each slot's value lies in `uniforms`.
fn bind(
    gpu: &Gpu,
    launch: &Launch<'_>,
    pipeline: &Pipeline,
    slots: &[ShaderSlot],
    uniforms: Option<&wgpu::Buffer>,
    places: &[(usize, usize)],
) -> Result<Vec<wgpu::BindGroup>, Error> {
    let arguments = launch.kernel.bindings.iter().zip(launch.arguments);
    let handles =
        arguments.map(|(binding, argument)| (binding.access == Access::Handle).then(|| gpu.handle(argument.value)));
    let handles: Vec<_> = handles.map(Option::transpose).collect::<Result<_, _>>()?;
    let range = |buffer, offset: usize, size: u64| {
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: offset as u64, size: NonZero::new(size) })
    };
    let mut entries = vec![Vec::new(); pipeline.layouts.len()];
    for (slot, &(start, size)) in slots.iter().zip(places) {
        let resource = match (slot.role, uniforms) {
            (Role::Resource(index), _) if let Some(handle) = &handles[index] => handle.resource(),
            (Role::Resource(index), _) if let Value::Buffer(region) = launch.arguments[index].value => {
                range(&region.memory::<Allocation>()?.buffer, region.offset, bound_size(launch.kernel, index, region))
            }
            (Role::Fault, _) | (_, None) => range(&pipeline.report, 0, 4),
            (_, Some(uniforms)) => range(uniforms, start, size as u64),
        };
        entries[slot.group as usize].push(wgpu::BindGroupEntry { binding: slot.index, resource });
    }
    let label = Some(launch.kernel.name);
    let group = |(layout, entries): (_, &Vec<_>)| {
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries })
    };
    Ok(pipeline.layouts.iter().zip(&entries).map(group).collect())
}

impl Dispatch {
    /// Prepares a launch whose arguments can all be bound where they lie.
    pub(super) fn new(gpu: &Gpu, launch: &Launch<'_>) -> Result<Self, Error> {
        let mut slots = shader(launch.kernel)?.slots.to_vec();
        let variant = variant(gpu, launch, &slots);
        let (is_tiled, pipeline) = (variant.is_tiled, gpu.pipeline(launch.kernel, variant)?);
        let mut uniforms = Uniforms::new(gpu, launch, &slots);
        let mut tiles = Vec::new();
        if is_tiled {
            tiles = uniforms.add_tiles(launch.groups, gpu.limits.max_compute_workgroups_per_dimension)?;
            slots.push(tile_slot(pipeline.shader));
        }
        let usages = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let buffer = (!uniforms.bytes.is_empty()).then(|| gpu.buffer(uniforms.bytes.len() as u64, usages));
        let groups = bind(gpu, launch, &pipeline, &slots, buffer.as_ref(), &uniforms.places)?;
        let indirect =
            launch.indirect.map(|counts| Ok((counts.memory::<Allocation>()?.buffer.clone(), counts.offset as u64)));
        let dispatch = Self { pipeline, groups, uniforms: buffer, tiles, indirect: indirect.transpose()? };
        dispatch.set_uniforms(gpu, &uniforms.bytes);
        Ok(dispatch)
    }

    fn set_uniforms(&self, gpu: &Gpu, bytes: &[u8]) {
        if let Some(buffer) = &self.uniforms {
            gpu.queue.write_buffer(buffer, 0, bytes);
        }
    }

    /// Whether it may leave something in its pipeline's report.
    pub(super) fn reports(&self) -> bool {
        self.indirect.is_some() || self.pipeline.shader.slots.iter().any(|slot| slot.role == Role::Fault)
    }

    fn encode(&self, pass: &mut wgpu::ComputePass<'_>, [x, y, z]: [u32; 3]) {
        pass.set_pipeline(&self.pipeline.compiled);
        for (index, group) in (0..).zip(&self.groups).skip(usize::from(!self.tiles.is_empty())) {
            pass.set_bind_group(index, group, &[]);
        }
        for &(Tile { count: [x, y, z], .. }, offset) in &self.tiles {
            pass.set_bind_group(0, &self.groups[0], &[offset]);
            pass.dispatch_workgroups(x, y, z);
        }
        match &self.indirect {
            Some((counts, offset)) => pass.dispatch_workgroups_indirect(counts, *offset),
            None if self.tiles.is_empty() => pass.dispatch_workgroups(x, y, z),
            None => {}
        }
    }
}

/// Encodes commands, with launches that follow each other in one pass.
pub(super) fn encode(encoder: &mut wgpu::CommandEncoder, commands: &[Command]) {
    let mut pass = None;
    for command in commands {
        match command {
            Command::Copy { from, to, size } => {
                pass = None;
                encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *size);
            }
            Command::Dispatch(dispatch, groups) => {
                if let Some((counts, offset)) = &dispatch.indirect {
                    // wgpu skips a grid that is too large, and says nothing.
                    pass = None;
                    let report = &dispatch.pipeline.report;
                    encoder.copy_buffer_to_buffer(counts, *offset, report, COUNTS_AT, Grid::COUNT_BYTES as u64);
                }
                let begin = || encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default()).forget_lifetime();
                dispatch.encode(pass.get_or_insert_with(begin), *groups);
            }
        }
    }
}

/// The latest launches, oldest first.
#[derive(Default)]
pub(super) struct Recent(Mutex<Vec<Remembered>>);

struct Remembered {
    dispatch: Arc<Dispatch>,
    /// Each buffer with the offset and size of its region.
    buffers: Vec<(wgpu::Buffer, usize, usize)>,
    /// What the uniform buffer holds.
    uniforms: Vec<u8>,
}

impl Recent {
    /// Drops the bind groups that would keep a buffer alive.
    pub(super) fn forget(&self, buffer: &wgpu::Buffer) {
        lock(&self.0).retain(|remembered| remembered.buffers.iter().all(|(other, ..)| other != buffer));
    }
}

impl Gpu {
    /// Queues a launch, with the bind groups of an earlier one on the same buffers if there is one.
    pub(super) fn launch_recent(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let slots = shader(launch.kernel)?.slots;
        let variant = variant(self, launch, slots);
        let has_handles = launch.kernel.bindings.iter().any(|binding| binding.access == Access::Handle);
        if variant.is_tiled || launch.indirect.is_some() || has_handles {
            self.queue(Command::Dispatch(Arc::new(Dispatch::new(self, launch)?), launch.groups));
            return Ok(());
        }
        let (pipeline, uniforms) = (self.pipeline(launch.kernel, variant)?, Uniforms::new(self, launch, slots).bytes);
        let place =
            |(_, region): (_, &Region)| Ok((region.memory::<Allocation>()?.buffer.clone(), region.offset, region.size));
        let buffers: Vec<_> = regions(launch).map(place).collect::<Result<_, Error>>()?;
        // The entry is taken out, so that no other thread changes its uniforms before they are submitted.
        let mut recent = lock(&self.recent.0);
        let found = recent.iter().rposition(|old| {
            // One that waits in the batch must keep its uniforms.
            let is_free = old.uniforms == uniforms || Arc::strong_count(&old.dispatch) == 1;
            Arc::ptr_eq(&old.dispatch.pipeline, &pipeline) && old.buffers == buffers && is_free
        });
        let found = found.map(|index| recent.remove(index));
        drop(recent);
        let dispatch = match found {
            Some(old) if old.uniforms == uniforms => old.dispatch,
            Some(old) => {
                old.dispatch.set_uniforms(self, &uniforms);
                old.dispatch
            }
            None => Arc::new(self.checked(|| Dispatch::new(self, launch))?),
        };
        self.queue(Command::Dispatch(dispatch.clone(), launch.groups));
        let mut recent = lock(&self.recent.0);
        if recent.len() == MAX_RECENT {
            recent.remove(0);
        }
        recent.push(Remembered { dispatch, buffers, uniforms });
        Ok(())
    }
}
