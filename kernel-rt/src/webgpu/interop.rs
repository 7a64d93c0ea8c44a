//! Opens a wgpu device, and shares devices, buffers and encoders with a program that uses wgpu.

use std::sync::Arc;

use wgpu::Features;

use super::Gpu;
use super::dispatch::{Command, Dispatch, encode};
use super::memory::{Allocation, USAGES};
use crate::gpu::lock;
use crate::{Argument, Buffer, Codec, Device, Error, ErrorKind, Grid, Kernel, Recorder};

/// The features that some kernel may need.
const WANTED: Features = Features::SHADER_F16
    .union(Features::SHADER_F64)
    .union(Features::SHADER_I16)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(Features::CLIP_DISTANCES)
    .union(Features::DUAL_SOURCE_BLENDING)
    .union(Features::PRIMITIVE_INDEX);

fn unavailable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("there is no wgpu device: {why}"))
}

/// The fastest adapter, unless wgpu's own environment variables ask for another.
pub(crate) fn adapter() -> Result<wgpu::Adapter, Error> {
    // The default would switch on the driver's debug layers in a dev build.
    let flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    let descriptor = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    pollster::block_on(wgpu::Instance::new(descriptor.with_env()).request_adapter(&options)).map_err(unavailable)
}

/// Opens an adapter with all its limits.
pub(crate) fn open(adapter: &wgpu::Adapter) -> Result<Device, Error> {
    let (required_features, required_limits) = (adapter.features() & WANTED, adapter.limits());
    let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(unavailable)?;
    let gpu = Gpu::new(device, queue);
    let lost = gpu.lost.clone();
    gpu.device.set_device_lost_callback(move |reason, message| _ = lost.set(format!("{reason:?} {message}")));
    Ok(Device::new(gpu))
}

impl Device {
    /// The fastest adapter that wgpu finds. `WGPU_BACKEND` and `WGPU_POWER_PREF` steer the choice.
    ///
    /// # Errors
    /// If there is none.
    pub fn wgpu() -> Result<Self, Error> {
        open(&adapter()?)
    }

    /// A device that submits its work to the program's own queue, in order with the program's.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let gpu = Gpu::new(device, queue);
        gpu.share();
        Self::new(gpu)
    }

    /// The device and the queue, if this is a wgpu device. From now on each launch is submitted at once, in order
    /// with what the program submits.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.backend::<Gpu>().inspect(|gpu| gpu.share()).map(|gpu| (&gpu.device, &gpu.queue))
    }

    pub(super) fn gpu(&self) -> Result<&Gpu, Error> {
        self.backend().ok_or_else(|| Error::invalid(format!("{self} is not a wgpu device")))
    }

    /// The program's own buffer as one of `T`, with no copy.
    ///
    /// # Errors
    /// If this is no wgpu device, the buffer lacks the usage `STORAGE`, `COPY_SRC` or `COPY_DST`, or its size is no
    /// multiple of four.
    pub fn adopt_wgpu_buffer<T: Codec>(&self, buffer: wgpu::Buffer) -> Result<Buffer<T>, Error> {
        let recent = Arc::downgrade(&self.gpu()?.recent);
        if !buffer.usage().contains(USAGES) {
            return Err(Error::invalid(format!("the buffer lacks {:?}", USAGES - buffer.usage())));
        }
        let size = usize::try_from(buffer.size()).ok().filter(|size| size.is_multiple_of(4));
        let size = size.ok_or_else(|| Error::invalid("the buffer's size is no multiple of four"))?;
        Ok(self.adopt(Allocation { buffer, size, recent }, size))
    }

    /// A [`Recorder`] that puts launches in the program's own encoder. They run when the program submits it.
    ///
    /// # Errors
    /// If this is no wgpu device.
    pub fn encode_into<'a>(&'a self, encoder: &'a mut wgpu::CommandEncoder) -> Result<Encoder<'a>, Error> {
        self.gpu().map(|gpu| Encoder { device: self, gpu, encoder })
    }
}

impl<T> Buffer<T> {
    /// The bytes of the buffer, if it is on a wgpu device. They can also be vertices, indices or a uniform.
    pub fn as_wgpu(&self) -> Option<wgpu::BufferSlice<'_>> {
        let (allocation, start) = (self.region.memory::<Allocation>().ok()?, self.region.offset as u64);
        Some(allocation.buffer.slice(start..start + self.region.size as u64))
    }
}

/// Records launches into a program's own encoder. [`Device::encode_into`] makes one.
pub struct Encoder<'a> {
    device: &'a Device,
    gpu: &'a Gpu,
    encoder: &'a mut wgpu::CommandEncoder,
}

impl Recorder for Encoder<'_> {
    fn record(&mut self, kernel: &'static Kernel, grid: Grid, arguments: &[Argument<'_>]) -> Result<(), Error> {
        let Some(launch) = self.device.check_launch(kernel, grid, arguments)? else { return Ok(()) };
        let dispatch = self.gpu.checked(|| match self.gpu.first_unbindable(&launch)? {
            None => Dispatch::new(self.gpu, &launch),
            Some(index) => Err(self.gpu.unbindable(kernel.bindings[index].name)),
        });
        let commands = [Command::Dispatch(Arc::new(dispatch.map_err(|error| error.in_kernel(kernel))?), launch.groups)];
        encode(self.encoder, &commands);
        lock(&self.gpu.reports).expect(&commands, true);
        Ok(())
    }
}
