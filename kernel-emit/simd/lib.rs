//! The support crate of the `cpu` target: the same vector operations for each instruction set.
//!
//! The build script compiles these files with the user's toolchain. This root exists so that they are linted and tested
//! here too. Everything is inlined into the kernels, so only their object files are linked.
//!
//! Every function is `unsafe` on the same terms: the processor has the module's instruction set, and each cell that is
//! addressed and not masked off exists.

#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, missing_docs, unsafe_op_in_unsafe_fn)]

#[macro_use]
pub mod common;
#[cfg(target_arch = "x86_64")]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
pub mod avx512;
pub mod portable;
