//! One writer per target, and the Rust bindings: IR in, bytes out.
//!
//! This crate never knows files or Cargo.

#![forbid(unsafe_code)]

pub mod bindings;
pub mod cpu;
mod lines;
#[cfg(feature = "onnx")]
pub mod onnx;
#[cfg(feature = "opencl")]
pub mod opencl;
pub mod ptx;
pub mod shader;
