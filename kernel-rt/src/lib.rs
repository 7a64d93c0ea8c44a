//! Runs kernels that `kernel-build` compiled: codecs, buffers and devices.
//!
//! This crate never knows the compiler. All that it learns of a kernel is in its [`Kernel`] record.

#[cfg(target_endian = "big")]
compile_error!("kernels share little-endian memory with the host, so the host must be little-endian too");

mod argument;
pub mod backend;
mod buffer;
mod code;
pub mod codec;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
mod error;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod gpu;
pub mod graphics;
mod grid;
mod narrow;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod owed;
pub mod prelude;
mod print;
pub mod record;
mod resident;
mod select;
mod sequence;
mod texture;
#[cfg(feature = "wgpu")]
mod webgpu;

pub use argument::Argument;
pub use buffer::{Buffer, BufferRange, BufferRangeMut};
pub use codec::{Codec, Padded};
pub use cpu::{CpuForm, CpuOptions};
#[cfg(feature = "cuda")]
pub use cudarc;
pub use device::Device;
pub use error::{Error, ErrorKind};
#[cfg(feature = "glam")]
pub use glam;
pub use graphics::Uniforms;
pub use grid::{Extent, Grid};
#[cfg(feature = "half")]
pub use half;
pub use narrow::{bf16, f16};
pub use record::Kernel;
pub use resident::{Actors, Delivery, Everyone, Recipient, Reply, Resident};
pub use sequence::{Recorder, Recording, Sequence};
pub use texture::{Filter, Sampler, TexelFormat, Texture, Wrap};
#[cfg(feature = "wgpu")]
pub use {
    webgpu::{BindGroups, Encoder, RenderOptions, RenderPipeline},
    wgpu,
};
