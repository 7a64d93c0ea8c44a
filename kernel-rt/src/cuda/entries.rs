//! The entries of a PTX module, and the choice among them for one launch.

use std::ffi::CStr;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
use cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use cudarc::driver::sys::{CUfunction, CUmodule};
use cudarc::driver::{CudaContext, DriverError, result};

use crate::backend::Launch;
use crate::record::Ptx;

/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: u64 = 256;

/// From this many bytes of buffers for each invocation, its loops are taken to be long. A thread that runs several
/// invocations takes one turn at a time, and falls behind sooner.
const LONG_LOOP_BYTES: u64 = 96;
const LONG_COARSE_LOOP_BYTES: u64 = 56;

/// The most bytes of buffers that a block copies. More would leave a multiprocessor with few blocks.
const TALLY_BYTES: usize = 16 << 10;

/// The shared memory that a block may have without asking.
const SHARED_BYTES: usize = 48 << 10;

pub(super) struct Entries {
    main: CUfunction,
    /// The same kernel, where it has more threads than `main` or more loads in flight in each.
    fine: Option<CUfunction>,
    has_deep_loops: bool,
    tally: Option<Tally>,
    block: [u32; 3],
    processors: u32,
}

/// The same kernel with blocks that run many workgroups.
struct Tally {
    function: CUfunction,
    is_fine: bool,
    /// The arguments whose updates they gather.
    slots: Vec<usize>,
}

/// One way to run a launch.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub function: CUfunction,
    pub block: [u32; 3],
    pub blocks: [u32; 3],
    pub shared_bytes: u32,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Entries {}
// SAFETY: as above, and nothing here changes.
unsafe impl Sync for Entries {}
// SAFETY: as for `Entries`.
unsafe impl Send for Choice {}

impl Entries {
    /// # Safety
    /// `module` must be loaded, and outlive the result.
    pub(super) unsafe fn find(
        context: &CudaContext,
        module: CUmodule,
        main: &CStr,
        ptx: &Ptx,
    ) -> Result<Self, DriverError> {
        // SAFETY: as the caller promises.
        let function = |name: &CStr| unsafe { result::module::get_function(module, name.into()) };
        // compute-sanitizer counts a lookup that fails as an error.
        let optional = |name: &CStr| {
            let is_there = ptx.text.contains(&format!(".entry {}(", name.to_string_lossy()));
            is_there.then(|| function(name).ok()).flatten()
        };
        let tallied = ptx.text.lines().find_map(|line| line.strip_prefix("// tallied: "));
        let tallied = tallied.map(|slots| slots.split(' ').flat_map(str::parse).collect());
        let tally = |slots| {
            let fine = optional(c"kernel_fine_tally");
            Some(Tally { is_fine: fine.is_some(), function: fine.or_else(|| optional(c"kernel_tally"))?, slots })
        };
        Ok(Self {
            main: function(main)?,
            fine: optional(c"kernel_fine"),
            has_deep_loops: ptx.text.lines().any(|line| line == "// deep loops"),
            tally: tallied.and_then(tally),
            block: ptx.block,
            processors: context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
        })
    }

    /// Makes room for the threads' private memory. A launch would do that too, but then wait for every other kernel.
    pub(super) fn reserve_stack(&self, context: &CudaContext) -> Result<(), DriverError> {
        for function in
            [Some(self.main), self.fine, self.tally.as_ref().map(|tally| tally.function)].into_iter().flatten()
        {
            // SAFETY: the function's module is loaded.
            let bytes =
                unsafe { result::function::get_function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) }?
                    as usize;
            if bytes > context.get_limit(CU_LIMIT_STACK_SIZE)? {
                context.set_limit(CU_LIMIT_STACK_SIZE, bytes)?;
            }
        }
        Ok(())
    }

    /// How many blocks of a function the GPU runs at once.
    pub(super) fn most_at_once(
        &self,
        function: CUfunction,
        block: [u32; 3],
        shared_bytes: usize,
    ) -> Result<u32, DriverError> {
        // SAFETY: the function's module is loaded.
        let each = unsafe {
            result::occupancy::max_active_block_per_multiprocessor(function, threads(block) as i32, shared_bytes)
        }?;
        Ok(each as u32 * self.processors)
    }

    /// The context must be current.
    pub(super) fn choose(&self, launch: &Launch<'_>) -> Choice {
        let main = Choice { function: self.main, block: self.block, blocks: launch.groups, shared_bytes: 0 };
        let groups = launch.groups.iter().fold(1u64, |all, &count| all.saturating_mul(count.into()));
        let block = launch.kernel.workgroup_size;
        let fine = self.fine.map_or(main, |function| Choice { function, block, ..main });
        if groups < u64::from(self.processors) * BUSY_THREADS / threads(self.block) {
            return fine;
        }
        let bytes = || launch.arguments.iter().map(|argument| argument.size() as u64).sum::<u64>();
        let long = if self.block == block { LONG_LOOP_BYTES } else { LONG_COARSE_LOOP_BYTES };
        let loops_are_long = self.has_deep_loops && bytes() / long / groups >= threads(block);
        self.tallying(launch, groups).unwrap_or(if loops_are_long { fine } else { main })
    }

    /// As many blocks as run at once, if each then has enough invocations to pay for its copies.
    fn tallying(&self, launch: &Launch<'_>, groups: u64) -> Option<Choice> {
        let Tally { function, is_fine, slots } = self.tally.as_ref()?;
        let bytes: usize = slots.iter().map(|&slot| launch.arguments[slot].size()).sum();
        let fits = bytes <= TALLY_BYTES && bytes + launch.kernel.workgroup_bytes as usize <= SHARED_BYTES;
        // A block's position must not wrap as it steps past the end of an axis.
        if !fits || launch.groups.iter().any(|&count| count > i32::MAX as u32) {
            return None;
        }
        let block = if *is_fine { launch.kernel.workgroup_size } else { self.block };
        let blocks = self.most_at_once(*function, block, bytes).ok().filter(|&blocks| blocks > 0)?;
        let invocations = (groups / u64::from(blocks)).saturating_mul(threads(launch.kernel.workgroup_size));
        let choice = Choice { function: *function, block, blocks: [blocks, 1, 1], shared_bytes: bytes as u32 };
        (invocations > 0 && invocations >= bytes as u64 / 2).then_some(choice)
    }
}

fn threads(block: [u32; 3]) -> u64 {
    block.into_iter().map(u64::from).product()
}
