//! Compiles the test kernels, and each folder of cases as a folder of its own.

use std::env;
use std::path::PathBuf;

use kernel_build::{Error, Project};

fn main() -> Result<(), Error> {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    for folder in ["cases/run", "cases/names", "resident/kernels", "host-types"] {
        Project::open(folder)?.build_for_cargo(out.join(folder))?;
    }
    kernel_build::try_build()
}
