//! The front ends, the [`Module`] that they lower to, its analyses, and the SSA form of the native targets.
//!
//! This crate never knows files, Cargo, or any target's syntax.

#![forbid(unsafe_code)]

mod intrinsic;
mod module;
pub mod wgsl;

pub use intrinsic::{INTRINSIC_PREFIX, Intrinsic};
pub use module::{FloatMode, Language, Module, Resource, span_of};
