//! Compiles `kernels/`, and the kernels of the examples.

use std::env;
use std::path::PathBuf;

use kernel_build::{Error, Project};

fn main() -> Result<(), Error> {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    Project::open("examples/nearest/kernels")?.build_for_cargo(out.join("nearest"))?;
    if env::var_os("CARGO_FEATURE_WGPU").is_some() {
        Project::open("examples/particles/kernels")?.build_for_cargo(out.join("particles"))?;
    }
    kernel_build::build();
    Ok(())
}
