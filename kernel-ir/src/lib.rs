//! The front ends, the [`Module`] that they lower to, its analyses, and the SSA form of the native targets.
//!
//! This crate never knows files, Cargo, or any target's syntax.

#![forbid(unsafe_code)]

pub mod analyses;
pub mod interface;
mod intrinsic;
mod module;
mod pointers;
pub mod print;
pub mod rust;
mod specialize;
pub mod ssa;
pub mod tensor;
mod validate;
pub mod wgsl;

use intrinsic::BOARD;
pub use intrinsic::{GRID_BARRIER, INTRINSIC_PREFIX, Intrinsic, Reach, Signal};
pub use kernel_source::Language;
pub use module::{FloatMode, Module, Resource, span_of};
pub use specialize::{SpecializeError, specialize};
pub use validate::validate;
