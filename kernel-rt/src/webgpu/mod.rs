//! The wgpu device: WGSL on Vulkan, Metal and DirectX 12.
//!
//! A sequence is one submit, and other launches are submitted in [batches](batch). wgpu's errors are caught in scopes, and never reach the device's handler, which would panic.

mod batch;
mod dispatch;
mod interop;
mod memory;
mod pipeline;
mod render;
mod reports;
mod textures;
mod variant;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use crate::backend::{Backend, Launch, Memory, Overrides, Region, Replay, Step};
use crate::gpu::{fallible_kernels, launch_on_copies};
use crate::owed::Owed;
use crate::{Error, ErrorKind, Kernel, Sampler, TexelFormat};
use dispatch::{Command, Dispatch};
pub use interop::Encoder;
pub(crate) use interop::{adapter, open};
pub use render::{BindGroups, RenderOptions, RenderPipeline};

struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    /// Why the device was lost, if it is ours and was.
    lost: Arc<OnceLock<String>>,
    pipelines: Mutex<HashMap<pipeline::Key, Arc<pipeline::Pipeline>>>,
    /// The latest launches, which the next ones mostly repeat. Memory that is dropped takes its entries out.
    recent: Arc<dispatch::Recent>,
    batch: Mutex<batch::Batch>,
    reports: Mutex<reports::Reports>,
    /// Held while reports are on their way to `owed`.
    collecting: Mutex<()>,
    owed: Owed,
    samplers: Mutex<Vec<(Sampler, wgpu::Sampler)>>,
    /// What downloads pass through.
    staging: Mutex<Option<wgpu::Buffer>>,
}

impl Gpu {
    fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self {
            limits: device.limits(),
            device,
            queue,
            lost: Arc::default(),
            pipelines: Mutex::default(),
            recent: Arc::default(),
            batch: Mutex::default(),
            reports: Mutex::default(),
            collecting: Mutex::default(),
            owed: Owed::default(),
            samplers: Mutex::default(),
            staging: Mutex::default(),
        }
    }

    /// Makes calls to wgpu, and returns the first error that they raise.
    fn checked<T>(&self, calls: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scope = |filter| self.device.push_error_scope(filter);
        let (invalid, internal, out_of_memory) = (scope(Validation), scope(Internal), scope(OutOfMemory));
        let result = calls();
        let errors = [out_of_memory, internal, invalid].map(|scope| pollster::block_on(scope.pop()));
        if let Some(why) = self.lost.get() {
            return Err(lost(why));
        }
        match errors.into_iter().flatten().next() {
            None => result,
            Some(wgpu::Error::OutOfMemory { .. }) => {
                Err(Error::new(ErrorKind::OutOfMemory, "the GPU is out of memory"))
            }
            Some(error) => Err(Error::new(ErrorKind::Device, format!("wgpu failed: {}", error.to_string().trim_end()))),
        }
    }

    /// Waits for all work so far.
    fn finish(&self) -> Result<(), Error> {
        self.drain();
        // wgpu panics if the device is lost while it waits.
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(wgpu::PollType::wait_indefinitely()))) {
            Ok(polled) => polled.map(drop).map_err(lost),
            Err(_) => Err(lost(self.lost.get().map_or("its driver failed", String::as_str))),
        }
    }
}

fn lost(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Device, format!("the GPU was lost: {why}"))
}

impl Backend for Gpu {
    fn name(&self) -> String {
        let info = self.device.adapter_info();
        format!("{} (wgpu, {})", info.name, info.backend)
    }

    fn supports(&self, kernel: &'static Kernel) -> Result<(), Error> {
        pipeline::check(&self.device, kernel)
    }

    fn allocate(&self, size: usize) -> Result<Arc<Memory>, Error> {
        self.checked(|| self.reserve(size, size as u64))
    }

    fn allocate_texture(&self, format: TexelFormat, size: [u32; 2]) -> Result<Option<Arc<Memory>>, Error> {
        self.checked(|| self.create_texture(format, size)).map(Some)
    }

    fn write(&self, to: &Region, bytes: &[u8]) -> Result<(), Error> {
        self.checked(|| self.upload(to, bytes))
    }

    fn read(&self, from: &Region, bytes: &mut [u8]) -> Result<(), Error> {
        self.checked(|| self.download(from, bytes).and_then(|()| self.collect_reports()))
    }

    fn copy(&self, from: &Region, to: &Region) -> Result<(), Error> {
        self.checked(|| match Command::copy(from, to)? {
            Some(command) => {
                self.queue(command);
                Ok(())
            }
            // wgpu copies whole words only.
            None => {
                let mut bytes = vec![0; from.size];
                self.download(from, &mut bytes).and_then(|()| self.upload(to, &bytes))
            }
        })
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let spare = |index, region: &Region| match self.can_bind(launch.kernel, index, region)? {
            true => Ok(None),
            false => self.reserve(region.size, memory::bound_size(launch.kernel, index, region)).map(Some),
        };
        self.owed.expect(launch.kernel);
        self.checked(|| launch_on_copies(self, launch, spare, |launch| self.launch_recent(launch)))
    }

    fn launches_indirectly(&self) -> bool {
        true
    }

    fn workgroup_size(&self, kernel: &'static Kernel, overrides: &Overrides) -> Result<[u32; 3], Error> {
        self.checked(|| Ok(self.pipeline(kernel, variant::Variant::new(Some(overrides)))?.workgroup_size))
    }

    fn wait(&self) -> Result<(), Error> {
        self.checked(|| self.collect_reports().and_then(|()| self.finish()))
    }

    fn prepare(self: Arc<Self>, steps: &[Step]) -> Result<Option<Replay>, Error> {
        let dispatch = |launch: &Launch<'_>| match self.first_unbindable(launch)? {
            Some(_) => Ok(None),
            None => Ok(Some(Command::Dispatch(Arc::new(Dispatch::new(&self, launch)?), launch.groups))),
        };
        let command = |step: &Step| match step {
            Step::Launch(stored) => {
                stored.with(|launch| self.checked(|| dispatch(launch)).map_err(|error| error.in_kernel(launch.kernel)))
            }
            Step::Copy { from, to } => Command::copy(from, to),
        };
        let commands: Option<Vec<_>> = steps.iter().map(command).collect::<Result<_, _>>()?;
        let Some(commands) = commands else { return Ok(None) };
        let kernels = fallible_kernels(steps);
        Ok(Some(Box::new(move || {
            kernels.iter().for_each(|kernel| self.owed.expect(kernel));
            self.checked(|| {
                self.replay(&commands);
                Ok(())
            })
        })))
    }
}
