//! Opens a CUDA device, and shares streams and memory with a program that uses cudarc.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DeviceRepr, sys};

use super::memory::Allocation;
use super::{Cuda, driver_error};
use crate::{Buffer, Codec, Device, Error, ErrorKind};

/// The oldest driver that has every function that we call. cudarc panics on one that is missing.
const OLDEST_DRIVER: i32 = 11_040;

impl Device {
    /// The NVIDIA GPU with this number, in its primary context and on a stream of its own.
    ///
    /// # Errors
    /// If there is no driver, or no such GPU.
    pub fn cuda(ordinal: usize) -> Result<Self, Error> {
        let unavailable =
            |why: &str| Error::new(ErrorKind::Unavailable, format!("there is no CUDA device {ordinal}: {why}"));
        let mut version = 0;
        // SAFETY: this loads NVIDIA's driver library, as any use of CUDA does, and passes it a valid pointer.
        if !unsafe { sys::is_culib_present() && sys::cuDriverGetVersion(&raw mut version).result().is_ok() } {
            return Err(unavailable("no NVIDIA driver is installed"));
        }
        if version < OLDEST_DRIVER {
            return Err(unavailable("the driver is older than CUDA 11.4"));
        }
        let context = CudaContext::new(ordinal.min(i32::MAX as usize));
        let context = context.map_err(|error| unavailable(driver_error(error).message()))?;
        Self::from_cuda(context.new_stream().map_err(driver_error)?)
    }

    /// A device that queues its work on the program's own stream, in order with the program's.
    ///
    /// # Errors
    /// If the driver fails, or the stream is the per-thread one, which is not one order of work.
    pub fn from_cuda(stream: Arc<CudaStream>) -> Result<Self, Error> {
        if stream == stream.context().per_thread_stream() {
            return Err(Error::invalid("a device needs one stream, and not one for each thread"));
        }
        Ok(Self::new(Cuda::new(stream).map_err(driver_error)?))
    }

    /// The stream, if this is a CUDA device.
    pub fn as_cuda(&self) -> Option<&Arc<CudaStream>> {
        self.backend::<Cuda>().map(|cuda| &cuda.stream)
    }

    /// Takes over a slice's memory, with no copy. [`Buffer::into_cuda_slice`] gives it back.
    ///
    /// # Errors
    /// If this is no CUDA device, or the slice is of another context.
    pub fn adopt_cuda_slice<T: Codec + DeviceRepr>(&self, slice: CudaSlice<T>) -> Result<Buffer<T>, Error> {
        let stream = self.as_cuda().filter(|stream| stream.context() == slice.context());
        let stream = stream.ok_or_else(|| Error::invalid("the slice is not of this device's CUDA context"))?.clone();
        let (home, size) = (slice.stream().clone(), slice.num_bytes());
        // `leak` makes the slice's own stream wait for all its users.
        let allocation = Allocation { address: slice.leak(), stream };
        if home != allocation.stream {
            allocation.stream.join(&home).map_err(driver_error)?;
        }
        Ok(self.adopt(allocation, size))
    }
}

impl<T: Codec + DeviceRepr> Buffer<T> {
    /// Gives the memory to cudarc, with no copy.
    ///
    /// # Errors
    /// Returns the buffer if it is not on a CUDA device, a [`Sequence`](crate::Sequence) shares it, or `T` is not its
    /// own encoding.
    pub fn into_cuda_slice(mut self) -> Result<CudaSlice<T>, Self> {
        let (len, is_plain) = (self.len(), T::PLAIN.is_some() && size_of::<T>() == T::SIZE);
        let is_whole = is_plain && self.region.offset == 0;
        let memory = Arc::get_mut(&mut self.region.memory).and_then(|memory| memory.downcast_mut::<Allocation>());
        let Some(Allocation { address, stream }) = memory.filter(|_| is_whole) else { return Err(self) };
        // SAFETY: the memory holds `len` values, any bits of which are valid. It was allocated as cudarc will free it,
        // and the allocation no longer owns it.
        let mut slice = unsafe { stream.upgrade_device_ptr::<T>(std::mem::take(address), len) };
        // This records a write, for which cudarc makes other streams wait.
        drop(cudarc::driver::DevicePtrMut::device_ptr_mut(&mut slice, stream));
        Ok(slice)
    }
}
