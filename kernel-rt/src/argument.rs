//! The arguments of a launch, with their types erased.

use std::any::Any;

use crate::backend::Region;
use crate::codec::{Format, Own};
use crate::{Buffer, Codec, TexelFormat, Texture, Uniforms};

/// What a launch passes for one [`Binding`](crate::record::Binding). Generated bindings make these.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub(crate) value: Value<'a>,
    /// Only a `&mut Buffer` sets this, which is what lets the CPU write in place.
    pub(crate) writable: bool,
    /// A texture's format, unless the program made it with wgpu.
    pub(crate) format: Option<TexelFormat>,
}

/// An [`Argument`] as a backend sees it.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// A uniform, or a [`Sampler`](crate::Sampler).
    Uniform(Uniform<'a>),
    /// A storage buffer, or a texture.
    Buffer(&'a Region),
}

/// A uniform that is not encoded yet, so that a backend can write it straight to where it belongs.
#[derive(Clone, Copy)]
pub struct Uniform<'a>(Encoding<'a>);

#[derive(Clone, Copy)]
enum Encoding<'a> {
    Done(&'a [u8]),
    Pending { value: &'a dyn Any, size: usize, write: fn(&dyn Any, &mut [u8]) },
}

impl<'a> Argument<'a> {
    /// A uniform in the layout of its codec.
    #[inline]
    pub fn uniform<T: Codec>(value: &'a T) -> Self {
        Self::uniform_as::<Own, T>(value)
    }

    /// A uniform in the layout `F`.
    #[inline]
    pub fn uniform_as<F: Format<T>, T: 'static>(value: &'a T) -> Self {
        if let Some(plain) = F::PLAIN {
            return Self::uniform_bytes(plain.bytes(std::slice::from_ref(value)));
        }
        let write = |value: &dyn Any, out: &mut [u8]| F::write(value.downcast_ref().expect("it was a `T`"), out);
        Self {
            value: Value::Uniform(Uniform(Encoding::Pending { value, size: F::SIZE, write })),
            writable: false,
            format: None,
        }
    }

    /// A uniform that is encoded already.
    #[inline]
    pub fn uniform_bytes(bytes: &'a [u8]) -> Self {
        Self { value: Value::Uniform(Uniform(Encoding::Done(bytes))), writable: false, format: None }
    }

    /// A buffer that the kernel only reads.
    #[inline]
    pub fn read<T>(buffer: &'a Buffer<T>) -> Self {
        Self { value: Value::Buffer(buffer.region()), writable: false, format: None }
    }

    /// A buffer that the kernel may write.
    #[inline]
    pub fn write<T>(buffer: &'a mut Buffer<T>) -> Self {
        Self { value: Value::Buffer(buffer.region()), writable: true, format: None }
    }

    /// A texture that the kernel only reads. A sampler is passed as a uniform.
    pub fn read_texture(texture: &'a Texture) -> Self {
        Self { value: Value::Buffer(&texture.region), writable: false, format: texture.format }
    }

    /// A texture that the kernel may write.
    pub fn write_texture(texture: &'a mut Texture) -> Self {
        Self { writable: true, ..Self::read_texture(texture) }
    }

    /// The values of a graphics stage's uniform.
    pub fn uniforms<T, F>(uniforms: &'a Uniforms<T, F>) -> Self {
        Self { value: Value::Buffer(&uniforms.region), writable: false, format: None }
    }

    /// The uniform or buffer.
    #[inline]
    pub fn value(&self) -> Value<'a> {
        self.value
    }

    /// The size of the uniform or buffer in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        match self.value {
            Value::Uniform(uniform) => uniform.size(),
            Value::Buffer(region) => region.size(),
        }
    }
}

impl Uniform<'_> {
    /// The size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        match self.0 {
            Encoding::Done(bytes) => bytes.len(),
            Encoding::Pending { size, .. } => size,
        }
    }

    /// Overwrites the first [`Self::size`] bytes of `out`, padding included.
    ///
    /// # Panics
    /// If there are fewer.
    #[inline]
    pub fn write(&self, out: &mut [u8]) {
        let out = &mut out[..self.size()];
        match self.0 {
            Encoding::Done(bytes) => out.copy_from_slice(bytes),
            Encoding::Pending { value, write, .. } => {
                out.fill(0);
                write(value, out);
            }
        }
    }

    /// The bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size()];
        self.write(&mut bytes);
        bytes
    }
}

/// The two methods of a generated launch struct, which pass these arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! launch_methods {
    ($this:ident => $arguments:expr) => {
        /// Queues the kernel on `device`.
        ///
        /// # Errors
        /// If the device cannot run it, a buffer or the grid does not fit, or it faults.
        #[inline]
        pub fn launch($this, device: &$crate::Device, grid: $crate::Grid) -> ::core::result::Result<(), $crate::Error> {
            device.launch(Self::KERNEL, grid, &$arguments)
        }

        /// Adds the launch to a recording.
        ///
        /// # Errors
        /// If the device cannot run it, or a buffer or the grid does not fit.
        #[inline]
        pub fn record(
            $this,
            to: &mut dyn $crate::Recorder,
            grid: $crate::Grid,
        ) -> ::core::result::Result<(), $crate::Error> {
            to.record(Self::KERNEL, grid, &$arguments)
        }
    };
}
