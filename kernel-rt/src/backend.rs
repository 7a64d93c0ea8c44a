//! What a kind of device implements.
//!
//! [`Device`] checks every call before it reaches a [`Backend`]: regions are this device's own, sizes agree, a launch's
//! arguments fit its bindings, nothing written is passed twice, and no grid or transfer is empty. Work takes effect in
//! the order of the calls. A fault may be returned by the launch, or by the next `wait` or `read`.

use std::any::Any;
use std::sync::Arc;

pub use crate::argument::{Uniform, Value};
pub use crate::print::print_lines;
pub use crate::sequence::{Step, StoredLaunch};
use crate::{Argument, Device, Error, ErrorKind, Kernel, TexelFormat};

/// A backend's own handle to one allocation.
pub type Memory = dyn Any + Send + Sync;

/// Values for a kernel's overrides, by name.
pub type Overrides = Arc<[(String, f64)]>;

/// Runs a recorded sequence once more.
pub type Replay = Box<dyn FnMut() -> Result<(), Error> + Send>;

/// A kind of device. [`Device::new`] wraps one.
pub trait Backend: Any + Send + Sync {
    /// The kind and model, for people to read.
    fn name(&self) -> String;

    /// Says why this device cannot run `kernel`, if it cannot.
    fn supports(&self, kernel: &'static Kernel) -> Result<(), Error>;

    /// Does now what the first launch of `kernel` would.
    fn load(&self, kernel: &'static Kernel) -> Result<(), Error> {
        self.supports(kernel)
    }

    /// Allocates `size` bytes of zeros. The size may be zero, and need not be a multiple of four.
    fn allocate(&self, size: usize) -> Result<Arc<Memory>, Error>;

    /// Allocates memory that holds `bytes`, or gives `None` if that is no faster than `allocate` and `write`.
    fn allocate_with(&self, _bytes: &[u8]) -> Result<Option<Arc<Memory>>, Error> {
        Ok(None)
    }

    /// Allocates a texture of zeros, which [`Self::write`] and [`Self::read`] then move whole, in its own format.
    /// A device with no textures of its own gives `None`, and gets a buffer of `[u32; 4]` for it: the width and height,
    /// and then the bits of each texel's four values.
    fn allocate_texture(&self, _format: TexelFormat, _size: [u32; 2]) -> Result<Option<Arc<Memory>>, Error> {
        Ok(None)
    }

    /// Overwrites a region.
    fn write(&self, to: &Region, bytes: &[u8]) -> Result<(), Error>;

    /// Waits for earlier work, and reads a region.
    fn read(&self, from: &Region, bytes: &mut [u8]) -> Result<(), Error>;

    /// Copies between two allocations.
    fn copy(&self, from: &Region, to: &Region) -> Result<(), Error>;

    /// Queues a launch.
    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error>;

    /// Whether [`Self::launch`] takes [`Launch::indirect`]. If not, the counts are downloaded for it.
    fn launches_indirectly(&self) -> bool {
        false
    }

    /// The workgroup size of `kernel` under these overrides, which its launches then carry.
    fn workgroup_size(&self, _kernel: &'static Kernel, _overrides: &Overrides) -> Result<[u32; 3], Error> {
        let why = "only wgpu takes overrides at run time: name a variant with these values in kernels.toml";
        Err(Error::new(ErrorKind::Unsupported, why))
    }

    /// Waits for all queued work.
    fn wait(&self) -> Result<(), Error>;

    /// Prepares a sequence, or gives `None` if that is no faster than issuing its steps one by one.
    /// The steps, and so their memory, outlive the result.
    fn prepare(self: Arc<Self>, _steps: &[Step]) -> Result<Option<Replay>, Error> {
        Ok(None)
    }
}

/// One launch, checked against its kernel's record.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// What to run.
    pub kernel: &'static Kernel,
    /// The number of workgroups along each axis.
    pub groups: [u32; 3],
    /// One for each of the kernel's bindings. A uniform has exactly its type's size.
    pub arguments: &'a [Argument<'a>],
    /// Memory that starts with the number of workgroups along each axis, in place of `groups`.
    pub indirect: Option<&'a Region>,
    /// The values from [`Device::with_overrides`].
    pub overrides: Option<&'a Overrides>,
}

/// A stretch of one allocation, which it keeps alive.
#[derive(Clone)]
pub struct Region {
    // Declared before `device`, so that memory is freed while its device still exists.
    pub(crate) memory: Arc<Memory>,
    pub(crate) device: Device,
    pub(crate) offset: usize,
    pub(crate) size: usize,
}

impl Region {
    /// The allocation, as the type that the backend made it.
    ///
    /// # Errors
    /// If it has another type.
    #[inline]
    pub fn memory<M: Any>(&self) -> Result<&M, Error> {
        self.memory.downcast_ref().ok_or_else(|| Error::invalid("the buffer belongs to another kind of device"))
    }

    /// The bytes of the allocation before the region.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory)
    }
}
