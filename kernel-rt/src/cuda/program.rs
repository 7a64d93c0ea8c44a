//! A loaded kernel, and its one parameter.
//!
//! The parameter starts with the address of the fault word, the grid's workgroup counts, and the first workgroup of
//! the call. Each binding follows at its slot: a uniform's bytes, or an address and a length.

use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use cudarc::driver::sys::{self, CUdeviceptr, CUjit_option};
use cudarc::driver::{CudaStream, DriverError, result};

use super::memory::{Allocation, address_of};
use super::{driver_error, ptx};
use crate::backend::{Launch, Value};
use crate::gpu::tiles;
use crate::record::{Capability, Ptx};
use crate::{Error, Kernel};

const GROUPS_AT: usize = 8;
const FIRST_GROUP_AT: usize = 20;

/// The most blocks of one call along each axis, on every GPU since Kepler.
const MOST_BLOCKS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: u64 = 256;

pub(super) struct Program {
    module: sys::CUmodule,
    function: sys::CUfunction,
    /// The same kernel with a thread for each invocation, if `function` has fewer.
    fine: Option<Fine>,
    /// The word at which the workgroups meet, if the kernel has `grid_sync`.
    arrivals: Option<CUdeviceptr>,
    ptx: &'static Ptx,
    fault: CUdeviceptr,
    stream: Arc<CudaStream>,
}

#[derive(Clone, Copy)]
struct Fine {
    function: sys::CUfunction,
    block: [u32; 3],
    /// The number of workgroups under which it is the faster one.
    most_groups: u64,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Program {}
// SAFETY: as above, and nothing here changes.
unsafe impl Sync for Program {}

impl Program {
    pub(super) fn load(stream: &Arc<CudaStream>, kernel: &Kernel, fault: CUdeviceptr) -> Result<Self, Error> {
        let ptx = ptx(kernel)?;
        let c_string = |text| CString::new(text).map_err(Error::invalid);
        let (text, entry) = (c_string(ptx.text)?, c_string(ptx.entry)?);
        stream.context().bind_to_thread().map_err(driver_error)?;
        let (module, function) = (compile(&text)?, std::ptr::null_mut());
        let mut program = Self { module, function, fine: None, arrivals: None, ptx, fault, stream: stream.clone() };
        // SAFETY: the module was just loaded.
        program.function = unsafe { result::module::get_function(module, entry) }.map_err(driver_error)?;
        // SAFETY: as above.
        if let Ok(function) = unsafe { result::module::get_function(module, c"kernel_fine".into()) } {
            let processors =
                stream.context().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT).map_err(driver_error)?;
            let most_groups = processors as u64 * BUSY_THREADS / u64::from(ptx.block.iter().product::<u32>());
            program.fine = Some(Fine { function, block: kernel.workgroup_size, most_groups });
        }
        if kernel.capabilities.contains(&Capability::GridSync) {
            let (mut address, size) = (0, std::ptr::null_mut());
            // SAFETY: the module is loaded, the name ends in a zero, and the size may be left out.
            let found = unsafe { sys::cuModuleGetGlobal_v2(&raw mut address, size, module, c"grid_arrivals".as_ptr()) };
            found.result().map_err(driver_error)?;
            program.arrivals = Some(address);
        }
        Ok(program)
    }

    /// Fills in the parameter. Uniforms that are too large for it are uploaded.
    pub(super) fn call(self: Arc<Self>, launch: &Launch<'_>) -> Result<Call, Error> {
        let (slots, mismatch) = (self.ptx.slots, || Error::invalid("its record does not match its PTX"));
        if slots.len() != launch.arguments.len() {
            return Err(mismatch());
        }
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
                    let copy = Allocation::holding(&self.stream, &uniform.to_vec()).map_err(driver_error)?;
                    uniforms.push_mut(copy).address
                }
            };
            room[..8].copy_from_slice(&address.to_le_bytes());
            room[8..12].copy_from_slice(&(argument.size() as u32).to_le_bytes());
        }
        Ok(Call { program: self, parameter, groups: launch.groups, _uniforms: uniforms })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.stream.context().bind_to_thread();
        // SAFETY: the device, which holds every program that was launched, has waited for its stream.
        _ = unsafe { result::module::unload(self.module) };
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
    groups: [u32; 3],
    _uniforms: Vec<Allocation>,
}

impl Call {
    /// # Safety
    /// The context must be current, and the launch's buffers must stay allocated until the kernel has run.
    pub(super) unsafe fn queue(&mut self, stream: &CudaStream) -> Result<(), DriverError> {
        let Program { function, fine, ptx, arrivals, .. } = *self.program;
        if let Some(arrivals) = arrivals {
            if tiles(self.groups, MOST_BLOCKS).nth(1).is_some() {
                return sys::CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE.result();
            }
            let (grid, parameters) = (self.groups.into(), &mut [self.parameter.as_mut_ptr().cast()]);
            // SAFETY: as below. The word is the module's, and the driver refuses more blocks than can run at once.
            return unsafe {
                result::memset_d8_async(arrivals, 0, 4, stream.cu_stream())?;
                result::launch_cooperative_kernel(function, grid, ptx.block.into(), 0, stream.cu_stream(), parameters)
            };
        }
        let groups = self.groups.iter().fold(1u64, |all, &count| all.saturating_mul(count.into()));
        let fine = fine.filter(|fine| groups < fine.most_groups);
        let (function, block) = fine.map_or((function, ptx.block), |fine| (fine.function, fine.block));
        tiles(self.groups, MOST_BLOCKS).try_for_each(|tile| {
            put_axes(&mut self.parameter[FIRST_GROUP_AT..], tile.first);
            let parameters = &mut [self.parameter.as_mut_ptr().cast()];
            // SAFETY: the code is our compiler's, which stays within the lengths in the parameter. The driver copies
            // the parameter before it returns.
            unsafe {
                result::launch_kernel(function, tile.count.into(), block.into(), 0, stream.cu_stream(), parameters)
            }
        })
    }
}
