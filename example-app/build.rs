//! Compiles `kernels/`, and for wgpu the kernels of the example `particles`.

use std::env;
use std::path::PathBuf;

use kernel_build::{Error, Project};

fn main() -> Result<(), Error> {
    if env::var_os("CARGO_FEATURE_WGPU").is_some() {
        let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
        Project::open("examples/particles/kernels")?.build_for_cargo(out.join("particles"))?;
    }
    kernel_build::build();
    Ok(())
}
