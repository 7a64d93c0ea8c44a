//! Keeps a kernel resident on a stream of its own, with its mailboxes in host memory.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT;
use cudarc::driver::sys::{CUresult, cuStreamQuery};

use super::mapped::Mapped;
use super::memory::address_of;
use super::program::Call;
use super::tenancy::{Lodged, Tenant};
use super::{ALIGNMENT, Cuda, driver_error};
use crate::backend::{Backend, Launch, StoredLaunch};
use crate::gpu::regions;
use crate::resident::home::{Home, Residence, SharedWords};
use crate::resident::unreported::Unreported;
use crate::{Actors, Error, ErrorKind};

struct Running {
    stream: Arc<CudaStream>,
    /// Its own word, so that the fault goes to its handle and not to whoever waits for the device.
    fault: Lodged<Mapped>,
    _call: Call,
    launch: StoredLaunch,
    _tenant: Tenant,
}

impl Home for Cuda {
    fn share(&self, words: usize) -> Result<SharedWords, Error> {
        let memory = Mapped::zeroed(self.stream.context(), 8 * words).map_err(driver_error)?;
        let words = NonNull::slice_from_raw_parts(memory.host.cast(), words);
        // SAFETY: the memory starts a page, has that many zeros, and never moves.
        Ok(unsafe { SharedWords::new(Arc::new(memory), words) })
    }

    fn unreported(&self) -> &Unreported {
        &self.unreported
    }

    fn settle(&self, launch: StoredLaunch, actors: &Actors) -> Result<Box<dyn Residence>, Error> {
        let context = self.stream.context();
        if !actors.despite_watchdog
            && context.attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT).map_err(driver_error)? != 0
        {
            let why = "has a watchdog, which ends a kernel after some seconds: see `Actors::despite_watchdog`";
            return Err(Error::new(ErrorKind::Unsupported, format!("{} {why}", self.name)));
        }
        launch.with(check_alignment)?;

        let (program, fault) = (self.program(launch.kernel)?, Mapped::zeroed(context, 4).map_err(driver_error)?);
        let mut call = launch.with(|launch| program.call(launch))?.into_resident(fault.device)?;
        let stream = context.new_stream().map_err(driver_error)?;
        self.wait()?;
        let tenant = Tenant::new(context);
        self.bind()?;
        // SAFETY: the context is current, and `launch` keeps the buffers until the stream has been waited for.
        unsafe { call.queue(&stream) }.map_err(driver_error)?;
        Ok(Box::new(Running { stream, fault, _call: call, launch, _tenant: tenant }))
    }
}

/// An ordinary launch would run on a copy.
fn check_alignment(launch: &Launch<'_>) -> Result<(), Error> {
    regions(launch).try_for_each(|(index, region)| match address_of(region)? % ALIGNMENT {
        0 => Ok(()),
        _ => {
            let name = launch.kernel.bindings[index].name;
            Err(Error::invalid(format!("`{name}` must start at a multiple of {ALIGNMENT} bytes to stay resident")))
        }
    })
}

impl Residence for Running {
    fn check(&self) -> Result<(), Error> {
        Error::check_fault(self.launch.kernel, self.fault.words()[0].load(Ordering::Acquire))
    }

    fn has_ended(&self) -> bool {
        // SAFETY: the stream is alive.
        self.stream.context().bind_to_thread().is_err()
            || unsafe { cuStreamQuery(self.stream.cu_stream()) } != CUresult::CUDA_ERROR_NOT_READY
    }

    fn join(self: Box<Self>) -> Result<(), Error> {
        self.stream.synchronize().map_err(driver_error)?;
        self.check()
    }
}
