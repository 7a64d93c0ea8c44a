//! A loaded kernel, and its one parameter.
//!
//! The parameter starts with the address of the fault word, the grid's workgroup counts, and the first workgroup of
//! the call. Each binding follows at its slot: a uniform's bytes, or an address and a length.

use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{self, CUdeviceptr, CUjit_option};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use super::entries::{Choice, Entries};
use super::memory::{Allocation, address_of};
use super::tenancy::{Lodged, while_vacant};
use super::{driver_error, ptx};
use crate::backend::{Launch, Value};
use crate::gpu::tiles;
use crate::record::{Capability, Ptx};
use crate::{Error, ErrorKind, Kernel};

const GROUPS_AT: usize = 8;
const FIRST_GROUP_AT: usize = 20;

/// The most blocks of one call along each axis, on every GPU since Kepler.
const MOST_BLOCKS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

pub(super) struct Program {
    entries: Entries,
    /// The word at which the workgroups meet, if the kernel has `grid_sync`.
    arrivals: Option<CUdeviceptr>,
    ptx: &'static Ptx,
    fault: CUdeviceptr,
    _module: Lodged<Module>,
    stream: Arc<CudaStream>,
    /// Whether a resident kernel has the word of `arrivals`.
    is_taken: AtomicBool,
}

/// A module that is loaded.
struct Module(sys::CUmodule, Arc<CudaContext>);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above, and it never changes.
unsafe impl Sync for Module {}

impl Program {
    pub(super) fn load(stream: &Arc<CudaStream>, kernel: &Kernel, fault: CUdeviceptr) -> Result<Self, Error> {
        let ptx = ptx(kernel)?;
        let c_string = |text| CString::new(text).map_err(Error::invalid);
        let (text, entry) = (c_string(ptx.text)?, c_string(ptx.entry)?);
        let context = stream.context();
        context.bind_to_thread().map_err(driver_error)?;
        let (module, entries) = while_vacant(context, || {
            let module = Module(compile(&text)?, context.clone());
            // SAFETY: the module was just loaded, and the program keeps it.
            let entries = unsafe { Entries::find(context, module.0, &entry, ptx) }.map_err(driver_error)?;
            entries.reserve_stack(context).map_err(driver_error)?;
            Ok((module, entries))
        })?;
        let module = Lodged::new(context, module);
        let syncs_grid = kernel.capabilities.contains(&Capability::GridSync);
        let arrivals = syncs_grid.then(|| module.global(c"grid_arrivals")).transpose().map_err(driver_error)?;
        Ok(Self {
            entries,
            arrivals,
            ptx,
            fault,
            _module: module,
            stream: stream.clone(),
            is_taken: AtomicBool::new(false),
        })
    }

    /// Fills in the parameter, and leaves the context current. Uniforms that are too large for it are uploaded.
    pub(super) fn call(self: Arc<Self>, launch: &Launch<'_>) -> Result<Call, Error> {
        let (slots, mismatch) = (self.ptx.slots, || Error::invalid("its record does not match its PTX"));
        if slots.len() != launch.arguments.len() {
            return Err(mismatch());
        }
        let stream = &self.stream;
        stream.context().bind_to_thread().map_err(driver_error)?;
        let mut parameter = vec![0; self.ptx.parameter_bytes as usize];
        let mut uniforms = Vec::new();
        parameter[..GROUPS_AT].copy_from_slice(&self.fault.to_le_bytes());
        put_axes(&mut parameter[GROUPS_AT..], launch.groups);
        for (slot, argument) in slots.iter().zip(launch.arguments) {
            let later = slots.iter().map(|other| other.offset).filter(|&offset| offset > slot.offset);
            let room = &mut parameter[slot.offset as usize..later.min().unwrap_or(self.ptx.parameter_bytes) as usize];
            let address = match argument.value {
                Value::Uniform(uniform) if slot.inline && uniform.size() <= room.len() => {
                    uniform.write(room);
                    continue;
                }
                _ if slot.inline => return Err(mismatch()),
                Value::Buffer(region) => address_of(region)?,
                Value::Uniform(uniform) => {
                    let copy = Allocation::holding(stream, &uniform.to_vec()).map_err(driver_error)?;
                    uniforms.push_mut(copy).address
                }
            };
            room[..8].copy_from_slice(&address.to_le_bytes());
            room[8..12].copy_from_slice(&(argument.size() as u32).to_le_bytes());
        }
        Ok(Call {
            choice: self.entries.choose(launch),
            program: self,
            parameter,
            _uniforms: uniforms,
            has_arrivals: false,
        })
    }
}

impl Module {
    fn global(&self, name: &CStr) -> Result<CUdeviceptr, DriverError> {
        let mut address = 0;
        // SAFETY: the module is loaded, the name ends in a zero, and the size may be left out.
        unsafe { sys::cuModuleGetGlobal_v2(&raw mut address, std::ptr::null_mut(), self.0, name.as_ptr()) }.result()?;
        Ok(address)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        _ = self.1.bind_to_thread();
        // SAFETY: the device, which holds every program that was launched, has waited for its stream.
        _ = unsafe { result::module::unload(self.0) };
    }
}

/// Has the driver compile PTX. The context must be current.
fn compile(text: &CStr) -> Result<sys::CUmodule, Error> {
    let mut log = vec![0u8; 4096];
    let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
    let mut module = std::ptr::null_mut();
    // SAFETY: the text ends in a zero, each option has its value, and the log has the size that is stated.
    let loaded = unsafe {
        sys::cuModuleLoadDataEx(&raw mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
    };
    loaded.result().map(|()| module).map_err(|error| {
        let (error, log) = (driver_error(error), CStr::from_bytes_until_nul(&log).unwrap_or_default());
        Error::new(error.kind(), format!("{}\n{}", error.message(), log.to_string_lossy()).trim_end())
    })
}

fn put_axes(out: &mut [u8], axes: [u32; 3]) {
    out[..12].copy_from_slice(axes.map(u32::to_le_bytes).as_flattened());
}

/// A launch that is ready to be queued.
pub(super) struct Call {
    program: Arc<Program>,
    parameter: Vec<u8>,
    choice: Choice,
    _uniforms: Vec<Allocation>,
    /// Whether it keeps the program's word for `grid_sync` to itself.
    has_arrivals: bool,
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.has_arrivals {
            self.program.is_taken.store(false, Ordering::Release);
        }
    }
}

impl Call {
    /// Readies it to run beside other launches, with a fault word of its own. The context must be current.
    pub(super) fn into_resident(mut self, fault: CUdeviceptr) -> Result<Self, Error> {
        let Choice { function, block, blocks: [actors, ..], .. } = self.choice;
        let most = self.program.entries.most_at_once(function, block, 0).map_err(driver_error)?;
        if actors > most {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the GPU runs at most {most} of its actors at once, not {actors}"),
            ));
        }
        if self.program.arrivals.is_some() {
            if self.program.is_taken.swap(true, Ordering::Acquire) {
                return Err(Error::new(ErrorKind::Limit, "it has `grid_sync`, and is resident on this device already"));
            }
            self.has_arrivals = true;
        }
        self.parameter[..GROUPS_AT].copy_from_slice(&fault.to_le_bytes());
        Ok(self)
    }

    /// # Safety
    /// The context must be current, and the launch's buffers must stay allocated until the kernel has run.
    pub(super) unsafe fn queue(&mut self, stream: &CudaStream) -> Result<(), DriverError> {
        let Choice { function, block, blocks, shared_bytes } = self.choice;
        if let Some(arrivals) = self.program.arrivals {
            if tiles(blocks, MOST_BLOCKS).nth(1).is_some() {
                return sys::CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE.result();
            }
            let parameters = &mut [self.parameter.as_mut_ptr().cast()];
            // SAFETY: as below. The word is the module's, and the driver refuses more blocks than can run at once.
            return unsafe {
                result::memset_d8_async(arrivals, 0, 4, stream.cu_stream())?;
                result::launch_cooperative_kernel(
                    function,
                    blocks.into(),
                    block.into(),
                    0,
                    stream.cu_stream(),
                    parameters,
                )
            };
        }
        tiles(blocks, MOST_BLOCKS).try_for_each(|tile| {
            put_axes(&mut self.parameter[FIRST_GROUP_AT..], tile.first);
            let (blocks, parameters) = (tile.count.into(), &mut [self.parameter.as_mut_ptr().cast()]);
            // SAFETY: the code is our compiler's, which stays within the lengths in the parameter. The driver copies
            // the parameter before it returns.
            unsafe {
                result::launch_kernel(function, blocks, block.into(), shared_bytes, stream.cu_stream(), parameters)
            }
        })
    }
}
