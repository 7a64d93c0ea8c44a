//! The build script's side: what Cargo tells it, and what it tells Cargo.

use std::path::{Path, PathBuf};
use std::{env, process};

use crate::error::{Error, Result};
use crate::{Project, native};

/// Compiles the package's kernel folder into `OUT_DIR`.
///
/// On failure it prints every error and ends the build script. [`try_build`] returns them instead.
pub fn build() {
    if let Err(error) = try_build() {
        eprintln!("{error}");
        process::exit(1);
    }
}

/// Compiles the package's kernel folder into `OUT_DIR`.
///
/// The folder is `kernels/`, unless `[package.metadata.kernels] dir` in `Cargo.toml` names another.
///
/// # Errors
/// Every error in the folder, or what is stale in committed output.
pub fn try_build() -> Result<(), Error> {
    // Cargo runs a build script in its package, and paths relative to it make the shortest messages.
    let package = variable("CARGO_MANIFEST_DIR")?;
    let is_here = env::current_dir().is_ok_and(|here| package.canonicalize().is_ok_and(|package| package == here));
    let package = if is_here { Path::new("") } else { &package };
    instruct("rerun-if-changed", package.join("Cargo.toml").display());
    Project::of_package(package)?.build_for_cargo(variable("OUT_DIR")?)
}

impl Project {
    /// Like [`Self::build`], and tells Cargo what to watch, what to link and what to warn of.
    ///
    /// A build script calls this for a further folder, with a folder of its own under `OUT_DIR`.
    ///
    /// # Errors
    /// As for [`Self::build`].
    pub fn build_for_cargo(&self, out: impl AsRef<Path>) -> Result<(), Error> {
        instruct("rerun-if-changed", self.folder().display());
        if let Some(generated) = self.generated_folder() {
            instruct("rerun-if-changed", generated.display());
        }
        for name in native::VARIABLES {
            instruct("rerun-if-env-changed", name);
        }
        let package = variable("CARGO_MANIFEST_DIR")?;
        let relative = self.folder().strip_prefix(package).unwrap_or(self.folder());
        let built = self.clone().placed_at(relative).build(out)?;
        for warning in &built.warnings {
            instruct("warning", warning);
        }
        if let Some(folder) = built.library.as_deref().and_then(Path::parent) {
            instruct("rustc-link-search", format!("native={}", folder.display()));
        }
        Ok(())
    }
}

fn variable(name: &str) -> Result<PathBuf> {
    let unset = || Error::new(format!("`{name}` is not set")).help("call this from a build script");
    env::var_os(name).map(PathBuf::from).ok_or_else(unset)
}

/// Prints one instruction. A line break in a user's file name cannot start another.
fn instruct(key: &str, value: impl ToString) {
    println!("cargo::{key}={}", value.to_string().replace(['\n', '\r'], " "));
}
