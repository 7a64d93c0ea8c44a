//! Buffers and transfers. wgpu moves and binds whole words only, while a region may start and end at any byte.

use std::sync::{Arc, OnceLock, Weak};

use wgpu::BufferUsages as Usages;

use super::dispatch::Recent;
use super::{Gpu, lost};
use crate::backend::{Launch, Memory, Region};
use crate::gpu::{lock, regions};
use crate::record::Type;
use crate::{Error, ErrorKind, Kernel};

/// What every buffer must allow.
pub(super) const USAGES: Usages = Usages::STORAGE.union(Usages::COPY_SRC).union(Usages::COPY_DST);

/// The most that one transfer stages at a time.
const CHUNK: usize = 64 << 20;

/// The least size of a buffer. It has room for the one element that wgpu wants to see of most empty arrays.
const LEAST: u64 = 256;

pub(super) struct Allocation {
    pub buffer: wgpu::Buffer,
    /// The bytes that regions may cover. Any after them are padding.
    pub size: usize,
    pub recent: Weak<Recent>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(recent) = self.recent.upgrade() {
            recent.forget(&self.buffer);
        }
    }
}

/// The buffer and offset of a region, if it may be treated as `size` bytes long and starts at a multiple of `align`.
pub(super) fn widened(region: &Region, size: u64, align: u32) -> Result<Option<(&wgpu::Buffer, u64)>, Error> {
    let (allocation, offset) = (region.memory::<Allocation>()?, region.offset as u64);
    let only_padding_follows = region.offset + region.size == allocation.size;
    let fits = size == region.size as u64 || (only_padding_follows && offset + size <= allocation.buffer.size());
    Ok((fits && offset.is_multiple_of(align.into())).then_some((&allocation.buffer, offset)))
}

/// The offset and stride of a type's runtime-sized array.
pub(super) fn tail(ty: &Type) -> Option<(u64, u64)> {
    match *ty {
        Type::Array { len: None, stride, .. } => Some((0, stride.into())),
        Type::Struct { fields: [.., last], .. } => tail(last.ty).map(|(_, stride)| (last.offset.into(), stride)),
        _ => None,
    }
}

/// The size at which a region is bound: whole words, and no less than its type with one element in its tail.
pub(super) fn bound_size(kernel: &Kernel, index: usize, region: &Region) -> u64 {
    let ty = kernel.bindings[index].ty;
    let declared = if let Type::Struct { size, .. } = *ty { size.into() } else { 0 };
    let least = tail(ty).map_or(0, |(offset, stride)| offset + stride).max(declared);
    least.max(region.size as u64).next_multiple_of(4)
}

impl Gpu {
    pub(super) fn buffer(&self, size: u64, usage: Usages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// Allocates `size` bytes of zeros, padded to at least `capacity`.
    pub(super) fn reserve(&self, size: usize, capacity: u64) -> Result<Arc<Memory>, Error> {
        let most = self.limits.max_buffer_size;
        if capacity > most & !3 {
            let why = format!("a buffer of {size} bytes is past the device's limit of {most}");
            return Err(Error::new(ErrorKind::Limit, why));
        }
        let usages = USAGES | Usages::INDIRECT | Usages::VERTEX | Usages::INDEX | Usages::UNIFORM;
        let buffer = self.buffer(capacity.next_multiple_of(4).max(LEAST), usages);
        Ok(Arc::new(Allocation { buffer, size, recent: Arc::downgrade(&self.recent) }))
    }

    /// Whether a launch's argument can be bound where it lies.
    pub(super) fn can_bind(&self, kernel: &Kernel, index: usize, region: &Region) -> Result<bool, Error> {
        let (size, most) = (bound_size(kernel, index, region), self.limits.max_storage_buffer_binding_size);
        if size > most {
            let why =
                format!("`{}` has {size} bytes, and the device binds at most {most}", kernel.bindings[index].name);
            return Err(Error::new(ErrorKind::Limit, why));
        }
        Ok(widened(region, size, self.limits.min_storage_buffer_offset_alignment)?.is_some())
    }

    /// The index of an argument that cannot be bound where it lies.
    pub(super) fn first_unbindable(&self, launch: &Launch<'_>) -> Result<Option<usize>, Error> {
        for (index, region) in regions(launch) {
            if !self.can_bind(launch.kernel, index, region)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The error for a buffer that cannot be bound, where no copy can stand in for it.
    pub(super) fn unbindable(&self, name: &str) -> Error {
        let align = self.limits.min_storage_buffer_offset_alignment;
        Error::invalid(format!(
            "here `{name}` must start at a multiple of {align} bytes, and be whole words and not empty"
        ))
    }

    pub(super) fn upload(&self, to: &Region, bytes: &[u8]) -> Result<(), Error> {
        self.flush();
        if let Some(view) = to.memory.downcast_ref::<wgpu::TextureView>() {
            self.write_texture(view.texture(), bytes);
            return Ok(());
        }
        let allocation = to.memory::<Allocation>()?;
        let (head, rest) = bytes.split_at(bytes.len().min(to.offset.wrapping_neg() % 4));
        let (words, end) = rest.split_at(rest.len() & !3);
        let start = to.offset + head.len();
        self.upload_within_word(allocation, to.offset, head)?;
        self.upload_within_word(allocation, start + words.len(), end)?;
        for (index, chunk) in words.chunks(CHUNK).enumerate() {
            self.queue.write_buffer(&allocation.buffer, (start + index * CHUNK) as u64, chunk);
            // wgpu holds on to the staged bytes, and starts no copy, until the next submit.
            if chunk.len() >= 64 << 10 {
                self.queue.submit([]);
            }
        }
        Ok(())
    }

    fn upload_within_word(&self, to: &Allocation, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        if !bytes.is_empty() {
            let (start, mut word) = (offset & !3, [0; 4]);
            if offset != start || offset + bytes.len() != to.size {
                self.fetch(&to.buffer, start, &mut word)?;
            }
            word[offset - start..][..bytes.len()].copy_from_slice(bytes);
            self.queue.write_buffer(&to.buffer, start as u64, &word);
        }
        Ok(())
    }

    pub(super) fn download(&self, from: &Region, bytes: &mut [u8]) -> Result<(), Error> {
        if let Some(view) = from.memory.downcast_ref::<wgpu::TextureView>() {
            return self.read_texture(view.texture(), bytes);
        }
        let buffer = &from.memory::<Allocation>()?.buffer;
        let mut chunks = bytes.chunks_mut(CHUNK).enumerate();
        chunks.try_for_each(|(index, chunk)| self.fetch(buffer, from.offset + index * CHUNK, chunk))
    }

    fn fetch(&self, from: &wgpu::Buffer, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let skipped = offset % 4;
        let size = (skipped + bytes.len()).next_multiple_of(4) as u64;
        self.staged(
            size,
            |encoder, staging| encoder.copy_buffer_to_buffer(from, (offset - skipped) as u64, staging, 0, size),
            |staged| bytes.copy_from_slice(&staged[skipped..][..bytes.len()]),
        )
    }

    /// Submits the commands that fill `size` bytes of the staging buffer, waits, and lends those bytes to `read`.
    pub(super) fn staged<T>(
        &self,
        size: u64,
        fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, Error> {
        let kept = lock(&self.staging).take().filter(|staging| staging.size() >= size);
        let staging = kept.unwrap_or_else(|| self.buffer(size.max(LEAST), Usages::MAP_READ | Usages::COPY_DST));
        self.submit(|encoder| fill(encoder, &staging));
        let mapped = Arc::new(OnceLock::new());
        let outcome = mapped.clone();
        staging.map_async(wgpu::MapMode::Read, ..size, move |result| _ = outcome.set(result));
        self.finish()?;
        // Another thread's poll may be the one that runs the callback.
        mapped.wait().as_ref().map_err(lost)?;
        let value = read(&staging.get_mapped_range(..size).map_err(lost)?);
        staging.unmap();
        *lock(&self.staging) = Some(staging);
        Ok(value)
    }
}
