//! What a kernel file imports: `use kernel_rt::prelude::*;`.
//!
//! The compiler has its own copy of these names. This one is real Rust, so that rustc and rust-analyzer can check a
//! kernel file, and so that the host can call its pure functions.

mod actor;
mod graphics;
mod matrix;
mod number;
mod shared;
mod square;
mod thread;
mod vector;

pub use std::sync::atomic::Ordering::{self, Relaxed};
pub use std::sync::atomic::{AtomicI32, AtomicU32};
#[cfg(target_has_atomic = "64")]
pub use std::sync::atomic::{AtomicI64, AtomicU64};

pub use actor::{Actor, Broadcast, Envelope};
pub use graphics::{
    Depth, Flat, Fragment, In, NoPerspective, R32Float, Rgba8Unorm, Rgba16Float, Rgba32Float, Sampler, StorageTexture,
    Texture, Vertex,
};
pub use kernel_rt_macros::{fragment, kernel, vertex};
pub use matrix::{Mat2, Mat2x3, Mat2x4, Mat3, Mat3x2, Mat3x4, Mat4, Mat4x2, Mat4x3};
pub use number::Rsqrt;
pub use shared::{AtomicF32, Shared};
pub use thread::{Ballot, Lane, Scope, Thread};
pub use vector::aliases::*;

pub use crate::{Delivery, bf16, f16};
