//! Compiles the workloads, and the kernels that only the CPU and CUDA can run.

use std::env;
use std::path::PathBuf;

use kernel_build::{Error, Project};

fn main() -> Result<(), Error> {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    Project::open("resident")?.build_for_cargo(out.join("resident"))?;
    kernel_build::try_build()
}
