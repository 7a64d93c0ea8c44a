//! Compiles a folder of Rust and WGSL kernels from a build script.
//!
//! ```no_run
//! // In `main` of build.rs:
//! kernel_build::build();
//! ```
//!
//! The program then includes the bindings:
//!
//! ```text
//! mod kernels {
//!     include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! }
//! ```
//!
//! This crate scans, configures, caches, locks, calls rustc and talks to Cargo. It never knows what is inside a kernel.

#![cfg_attr(not(feature = "compiler"), allow(unreachable_pub, dead_code, reason = "only `steps` exports some items"))]

mod cargo;
mod committed;
#[cfg(feature = "compiler")]
mod compile;
mod config;
mod digest;
mod document;
mod error;
mod files;
mod folder;
#[cfg(feature = "onnx")]
mod launch;
mod lock;
mod native;
mod out_dir;
mod parallel;
mod project;
mod sites;
mod target;

pub use cargo::{build, try_build};
pub use error::Error;
pub use lock::Stale;
pub use project::{Built, Project};
pub use target::Target;

/// The steps of a build, one by one, for `cargo kernel`. Unlike the rest of this crate, they may change in any release.
#[cfg(feature = "compiler")]
#[doc(hidden)]
pub mod steps {
    pub use crate::compile::{Compiled, Job, Plan, Wanted, describe, dynamic_library, lower_natively, modules};
    pub use crate::config::{CONFIG_FILE, Config, Literal, Setting, Variant};
    pub use crate::files::{resolve, write_if_changed};
    pub use crate::folder::Input;
    #[cfg(feature = "onnx")]
    pub use crate::launch::{Buffers, LaunchFile};
    pub use crate::parallel::map as parallel_map;
}
