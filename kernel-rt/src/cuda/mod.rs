//! The CUDA device: PTX through the driver, which is loaded at run time.
//!
//! All work goes to one stream, and memory is freed in that stream's order, so nothing waits but `wait` and transfers.

mod entries;
mod faults;
mod graph;
mod interop;
mod mapped;
mod memory;
mod program;
mod resident;
mod tenancy;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaStream, DriverError, result};

use crate::backend::{Backend, Launch, Memory, Region, Replay, Step};
use crate::gpu::{address, fallible_kernels, launch_on_copies, lock};
use crate::owed::Owed;
use crate::record::{Artifact, Ptx, Target};
use crate::resident::unreported::Unreported;
use crate::{Error, ErrorKind, Kernel};
use faults::Faults;
use memory::Allocation;
use program::Program;

/// What PTX assumes of a buffer's address.
const ALIGNMENT: u64 = 16;

pub(crate) struct Cuda {
    stream: Arc<CudaStream>,
    name: String,
    /// The compute capability as PTX writes it, such as 90.
    architecture: i32,
    programs: Mutex<HashMap<usize, Arc<Program>>>,
    faults: Mutex<Faults>,
    owed: Owed,
    unreported: Unreported,
}

fn driver_error(error: DriverError) -> Error {
    let kind = match error.0 {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES | CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => {
            ErrorKind::Limit
        }
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION | CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU => ErrorKind::Unsupported,
        _ => ErrorKind::Device,
    };
    let words = error.error_string().map(|words| words.to_string_lossy()).unwrap_or_default();
    Error::new(kind, format!("CUDA failed with {:?}: {words}", error.0))
}

fn ptx(kernel: &Kernel) -> Result<&'static Ptx, Error> {
    match kernel.artifact(Target::Ptx)? {
        Artifact::Ptx(ptx) => Ok(ptx),
        _ => Err(Error::invalid("its `ptx` artifact is not PTX")),
    }
}

impl Cuda {
    fn new(stream: Arc<CudaStream>) -> Result<Self, DriverError> {
        let context = stream.context();
        let (major, minor) = context.compute_capability()?;
        let (name, faults) = (format!("{} (CUDA)", context.name()?), Mutex::new(Faults::new(context)));
        Ok(Self {
            name,
            architecture: major * 10 + minor,
            programs: Mutex::default(),
            faults,
            owed: Owed::default(),
            unreported: Unreported::default(),
            stream,
        })
    }

    /// Makes the context current, as every call to the driver needs.
    fn bind(&self) -> Result<(), Error> {
        self.stream.context().bind_to_thread().map_err(driver_error)
    }

    fn program(&self, kernel: &'static Kernel) -> Result<Arc<Program>, Error> {
        let mut programs = lock(&self.programs);
        if let Some(program) = programs.get(&address(kernel)) {
            return Ok(program.clone());
        }
        self.supports(kernel)?;
        let fault = lock(&self.faults).word_for(kernel).map_err(driver_error)?;
        let program = Arc::new(Program::load(&self.stream, kernel, fault)?);
        programs.insert(address(kernel), program.clone());
        Ok(program)
    }

    /// Queues a launch whose buffers are all aligned.
    fn launch_aligned(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let mut call = self.program(launch.kernel)?.call(launch)?;
        self.owed.expect(launch.kernel);
        // SAFETY: the launch's regions are alive now, and are freed in the order of this stream.
        unsafe { call.queue(&self.stream) }.map_err(driver_error)
    }
}

impl Backend for Cuda {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn supports(&self, kernel: &'static Kernel) -> Result<(), Error> {
        let target = ptx(kernel)?.text.lines().find_map(|line| line.strip_prefix(".target sm_")?.trim().parse().ok());
        match target.filter(|&needed: &i32| needed > self.architecture) {
            None => Ok(()),
            Some(needed) => {
                let why = format!("it needs sm_{needed}, and {} is sm_{}", self.name, self.architecture);
                Err(Error::new(ErrorKind::Unsupported, why))
            }
        }
    }

    fn load(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.program(kernel).map(drop)
    }

    fn allocate(&self, size: usize) -> Result<Arc<Memory>, Error> {
        Ok(Arc::new(Allocation::zeroed(&self.stream, size).map_err(driver_error)?))
    }

    fn allocate_with(&self, bytes: &[u8]) -> Result<Option<Arc<Memory>>, Error> {
        Ok(Some(Arc::new(Allocation::holding(&self.stream, bytes).map_err(driver_error)?)))
    }

    fn write(&self, to: &Region, bytes: &[u8]) -> Result<(), Error> {
        self.bind()?;
        // SAFETY: the region has the size of `bytes`, and is alive.
        unsafe { memory::upload(&self.stream, memory::address_of(to)?, bytes) }.map_err(driver_error)
    }

    fn read(&self, from: &Region, bytes: &mut [u8]) -> Result<(), Error> {
        self.bind()?;
        // SAFETY: the region has the size of `bytes`, and the wait ends the copy while both are borrowed.
        unsafe { result::memcpy_dtoh_async(bytes, memory::address_of(from)?, self.stream.cu_stream()) }
            .map_err(driver_error)?;
        self.wait()
    }

    fn copy(&self, from: &Region, to: &Region) -> Result<(), Error> {
        let (source, target) = (memory::address_of(from)?, memory::address_of(to)?);
        self.bind()?;
        // SAFETY: the regions have one size, are alive now, and are freed in the order of this stream.
        unsafe { result::memcpy_dtod_async(target, source, to.size, self.stream.cu_stream()) }.map_err(driver_error)
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let spare = |_, region: &Region| match memory::address_of(region)? % ALIGNMENT {
            0 => Ok(None),
            _ => self.allocate(region.size).map(Some),
        };
        launch_on_copies(self, launch, spare, |launch| self.launch_aligned(launch))
    }

    fn wait(&self) -> Result<(), Error> {
        self.stream.synchronize().map_err(driver_error)?;
        let faults = lock(&self.faults);
        self.owed.settle(faults.take()).and_then(|()| self.unreported.take())
    }

    fn prepare(self: Arc<Self>, steps: &[Step]) -> Result<Option<Replay>, Error> {
        let (kernels, graph) = (fallible_kernels(steps), graph::Graph::capture(self.clone(), steps)?);
        Ok(graph.map(|graph| {
            Box::new(move || {
                kernels.iter().for_each(|kernel| self.owed.expect(kernel));
                graph.launch()
            }) as Replay
        }))
    }
}

impl Drop for Cuda {
    /// Queued launches still use the programs and the fault words.
    fn drop(&mut self) {
        _ = self.stream.synchronize();
    }
}
