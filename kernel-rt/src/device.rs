//! The one API of all devices, and the checks that every backend can then rely on.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::backend::{Backend, Launch, Memory, Overrides, Region, Value};
use crate::codec::{encode_slice, not_one_value};
use crate::cpu::{Cpu, HostMemory};
use crate::record::{Access, Binding, Capability, Stage, Type};
use crate::{Argument, Buffer, Codec, CpuOptions, Error, ErrorKind, Grid, Kernel, Recording, Sampler};

/// Something that holds buffers and runs kernels. A clone is the same device.
///
/// Uploads, launches and copies take effect in the order of the calls, and may return before they are done.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) overrides: Option<Overrides>,
}

impl Device {
    /// The CPU, with its best instruction set and all its cores.
    ///
    /// `KERNEL_CPU_FORM` (`portable`, `avx2` or `avx512`) and `KERNEL_CPU_THREADS` override those. If either has a
    /// bad value, launches say so.
    pub fn cpu() -> Self {
        Self::new(Cpu::new(CpuOptions::default()))
    }

    /// The CPU, with a chosen instruction set or number of threads.
    ///
    /// # Errors
    /// If this CPU lacks the instruction set, or a setting has a bad value.
    pub fn cpu_with(options: CpuOptions) -> Result<Self, Error> {
        let cpu = Cpu::new(options);
        cpu.settings()?;
        Ok(Self::new(cpu))
    }

    /// A device of a kind that another crate implements.
    pub fn new(backend: impl Backend) -> Self {
        Self { backend: Arc::new(backend), overrides: None }
    }

    /// The same device, on which launches give their WGSL overrides these values. A `bool` is 0 or 1.
    ///
    /// Only wgpu can do that, as it compiles kernels at run time. Elsewhere those launches fail.
    #[must_use]
    pub fn with_overrides(&self, values: &[(&str, f64)]) -> Self {
        let overrides: Overrides = values.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        Self { backend: self.backend.clone(), overrides: Some(overrides).filter(|values| !values.is_empty()) }
    }

    /// The backend, if it is a `B`.
    pub fn backend<B: Backend>(&self) -> Option<&B> {
        (&*self.backend as &dyn Any).downcast_ref()
    }

    /// The kind and model, for people to read.
    pub fn name(&self) -> String {
        self.backend.name()
    }

    /// Checks that this device can run `kernel`.
    ///
    /// # Errors
    /// Says why it cannot.
    pub fn supports(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.backend.supports(kernel).map_err(|error| error.in_kernel(kernel))
    }

    /// Has CUDA's driver compile these kernels now, and not at their first launch. It cannot while a kernel is
    /// [resident](crate::Resident). Other devices only check that they can run them.
    ///
    /// # Errors
    /// If the device cannot run one.
    pub fn load(&self, kernels: &[&'static Kernel]) -> Result<(), Error> {
        kernels.iter().try_for_each(|kernel| self.backend.load(kernel).map_err(|error| error.in_kernel(kernel)))
    }

    /// A buffer with a copy of `values`.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn upload<T: Codec>(&self, values: &[T]) -> Result<Buffer<T>, Error> {
        let bytes = encode_slice(values)?;
        if let Some(memory) = self.backend.allocate_with(&bytes)? {
            return Ok(self.whole(memory, bytes.len()));
        }
        let buffer = self.allocate(Some(bytes.len()))?;
        if !bytes.is_empty() {
            self.backend.write(buffer.region(), &bytes)?;
        }
        Ok(buffer)
    }

    /// Like [`Self::upload`]. On the CPU, where `T` is its own encoding, the buffer is the vector's memory.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn upload_vec<T: Codec>(&self, values: Vec<T>) -> Result<Buffer<T>, Error> {
        let size = size_of_val(&values[..]);
        match T::PLAIN {
            Some(plain) if size != 0 && self.backend::<Cpu>().is_some() => {
                Ok(self.whole(Arc::new(HostMemory::around(values, plain)), size))
            }
            _ => self.upload(&values),
        }
    }

    /// A buffer of `len` values whose bytes are all zero.
    ///
    /// # Errors
    /// If the device has no room, or if `T` needs [`Self::zeroed_with_tail`].
    pub fn zeroed<T: Codec>(&self, len: usize) -> Result<Buffer<T>, Error> {
        if T::TAIL_STRIDE != 0 && len != 1 {
            return Err(not_one_value::<T>(len));
        }
        self.allocate(len.checked_mul(T::SIZE))
    }

    /// A buffer of one value, all zeros, whose array of run-time size has `tail_len` elements.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn zeroed_with_tail<T: Codec>(&self, tail_len: usize) -> Result<Buffer<T>, Error> {
        self.allocate(tail_len.checked_mul(T::TAIL_STRIDE).and_then(|tail| tail.checked_add(T::SIZE)))
    }

    /// A buffer around `size` bytes that exist already, for backends that adopt a program's own memory.
    /// `memory` has the type that the backend's [`allocate`](Backend::allocate) gives.
    pub fn adopt<T: Codec>(&self, memory: impl Any + Send + Sync, size: usize) -> Buffer<T> {
        self.whole(Arc::new(memory), size)
    }

    /// Queues a launch, with an argument for each of the kernel's bindings. Generated bindings call this.
    ///
    /// # Errors
    /// If the device cannot run the kernel, an argument or the grid does not fit, or the kernel faults.
    pub fn launch(&self, kernel: &'static Kernel, grid: Grid, arguments: &[Argument<'_>]) -> Result<(), Error> {
        match self.check_launch(kernel, grid, arguments)? {
            Some(launch) => self.issue(&launch).map_err(|error| error.in_kernel(kernel)),
            None => Ok(()),
        }
    }

    /// Gives the backend a launch that was checked.
    pub(crate) fn issue(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let Some(counts) = launch.indirect.filter(|_| !self.backend.launches_indirectly()) else {
            return self.backend.launch(launch);
        };
        let mut bytes = [[0; 4]; 3];
        self.backend.read(&Region { size: Grid::COUNT_BYTES, ..counts.clone() }, bytes.as_flattened_mut())?;
        let groups = Grid::groups(bytes.map(u32::from_le_bytes)).groups_of(launch.kernel)?;
        if groups.contains(&0) { Ok(()) } else { self.backend.launch(&Launch { groups, indirect: None, ..*launch }) }
    }

    /// Waits for all the work so far.
    ///
    /// # Errors
    /// If a launch faulted, or the device failed.
    pub fn wait(&self) -> Result<(), Error> {
        self.backend.wait()
    }

    /// Starts a sequence of launches and copies that can be replayed cheaply.
    pub fn record(&self) -> Recording {
        Recording::new(self.clone())
    }

    /// Checks a launch as [`Self::launch`] does, and gives `None` if its grid is empty.
    ///
    /// # Errors
    /// If an argument or the grid does not fit.
    pub fn check_launch<'a>(
        &'a self,
        kernel: &'static Kernel,
        grid: Grid<'a>,
        arguments: &'a [Argument<'a>],
    ) -> Result<Option<Launch<'a>>, Error> {
        if kernel.capabilities.contains(&Capability::Resident) {
            return Err(Error::invalid("it is resident, so it is not launched: call its `start`").in_kernel(kernel));
        }
        let launch = self.check_grid(kernel, grid, arguments)?;
        if launch.groups.contains(&0) { self.supports(kernel).map(|()| None) } else { Ok(Some(launch)) }
    }

    pub(crate) fn check_grid<'a>(
        &'a self,
        kernel: &'static Kernel,
        grid: Grid<'a>,
        arguments: &'a [Argument<'a>],
    ) -> Result<Launch<'a>, Error> {
        if kernel.stage != Stage::Compute {
            return Err(Error::new(ErrorKind::Unsupported, "only compute kernels can be launched").in_kernel(kernel));
        }
        self.check_arguments(kernel, arguments)?;
        if let Some(counts) = grid.counts {
            self.check_counts(counts, arguments).map_err(|error| error.in_kernel(kernel))?;
        }
        let groups = match &self.overrides {
            None => grid.groups_of(kernel)?,
            Some(overrides) => {
                let size = self.backend.workgroup_size(kernel, overrides).map_err(|error| error.in_kernel(kernel))?;
                grid.groups_of(&Kernel { workgroup_size: size, ..*kernel })?
            }
        };
        Ok(Launch { kernel, groups, arguments, indirect: grid.counts, overrides: self.overrides.as_ref() })
    }

    pub(crate) fn check_arguments(&self, kernel: &Kernel, arguments: &[Argument<'_>]) -> Result<(), Error> {
        if arguments.len() != kernel.bindings.len() {
            let message = format!("it takes {} arguments, not {}", kernel.bindings.len(), arguments.len());
            return Err(Error::invalid(message).in_kernel(kernel));
        }
        for (index, binding) in kernel.bindings.iter().enumerate() {
            self.check_argument(kernel.stage, binding, &arguments[index], &arguments[..index]).map_err(|error| {
                Error::new(error.kind(), format!("`{}` {}", binding.name, error.message())).in_kernel(kernel)
            })?;
        }
        Ok(())
    }

    fn check_counts(&self, counts: &Region, arguments: &[Argument]) -> Result<(), Error> {
        let overwrites = |argument: &Argument| {
            argument.writable && matches!(argument.value, Value::Buffer(region) if region.shares_memory_with(counts))
        };
        if counts.device != *self {
            Err(Error::invalid("the grid is in a buffer of another device"))
        } else if counts.size < Grid::COUNT_BYTES || !counts.offset.is_multiple_of(4) {
            Err(Error::invalid("a buffer that holds a grid must start with three `u32`s"))
        } else if arguments.iter().any(overwrites) {
            Err(Error::invalid("the grid is in a buffer that the launch writes"))
        } else {
            Ok(())
        }
    }

    fn check_argument(
        &self,
        stage: Stage,
        binding: &Binding,
        argument: &Argument,
        earlier: &[Argument],
    ) -> Result<(), Error> {
        let (size, least) = (argument.size() as u64, binding.ty.min_bytes());
        let handle = if let Type::Handle(spelling) = *binding.ty { spelling } else { "" };
        let region = match (binding.access, argument.value) {
            (Access::Handle, Value::Uniform(_)) if handle == "sampler" && size == Sampler::SIZE as u64 => return Ok(()),
            (Access::Handle, Value::Buffer(region)) if argument.format.is_none_or(|format| format.fits(handle)) => {
                region
            }
            (Access::Handle, _) => return Err(Error::invalid(format!("must be a `{handle}`"))),
            (Access::Uniform, Value::Buffer(region)) if stage != Stage::Compute => region,
            (Access::Uniform, Value::Uniform(_)) if size == least => return Ok(()),
            (Access::Uniform, _) => return Err(Error::invalid(format!("must be a uniform of {least} bytes"))),
            (_, Value::Uniform(_)) => return Err(Error::invalid("must be a buffer")),
            (_, Value::Buffer(region)) => region,
        };
        let clashes = |other: &Argument| {
            (argument.writable || other.writable)
                && matches!(other.value, Value::Buffer(other) if other.shares_memory_with(region))
        };
        if region.device != *self {
            Err(Error::invalid(format!("is a buffer of another device, {}", region.device.name())))
        } else if (binding.access == Access::Write || handle.ends_with("write>")) && !argument.writable {
            Err(Error::invalid("is written, so it must be passed as `&mut`"))
        } else if size < least {
            Err(Error::invalid(format!("is too short: it has {size} bytes, and its type takes {least}")))
        } else if size > u32::MAX.into() {
            Err(Error::new(ErrorKind::Limit, format!("has {size} bytes, but a binding must be under 4 GiB")))
        } else if earlier.iter().any(clashes) {
            Err(Error::invalid("shares its memory with another argument, and one of them is written"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_copy(&self, from: &Region, to: &Region) -> Result<(), Error> {
        if from.device != *self || to.device != *self {
            Err(Error::invalid("cannot copy a buffer of another device: download it and upload it"))
        } else if from.size != to.size {
            Err(Error::invalid(format!("cannot copy {} bytes over a buffer of {}", from.size, to.size)))
        } else if from.shares_memory_with(to) {
            Err(Error::invalid("cannot copy within one buffer"))
        } else {
            Ok(())
        }
    }

    fn allocate<T>(&self, size: Option<usize>) -> Result<Buffer<T>, Error> {
        let size = size.ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "the buffer's size overflows `usize`"))?;
        Ok(self.whole(self.backend.allocate(size)?, size))
    }

    pub(crate) fn whole<T>(&self, memory: Arc<Memory>, size: usize) -> Buffer<T> {
        Buffer::new(Region { memory, device: Self { backend: self.backend.clone(), overrides: None }, offset: 0, size })
    }
}

/// Whether the two are clones of one device, so that they share their buffers.
impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.backend, &other.backend)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
