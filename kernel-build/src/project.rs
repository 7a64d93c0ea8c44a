//! A kernel folder with its options, and the three things to do with one: build, generate and check.

use std::path::{Path, PathBuf};

use crate::config::{Config, configured_folder};
use crate::error::{Error, Result};
use crate::{Target, committed, files};

const DEFAULT_FOLDER: &str = "kernels";

/// Hears that `done` of `total` steps of a stage, such as `Compiling`, are over.
pub(crate) type Progress = fn(stage: &str, done: usize, total: usize);

/// A kernel folder with its options.
#[derive(Clone, Debug)]
pub struct Project {
    folder: PathBuf,
    /// The folder relative to its package, with `/` between its parts, if it was opened as part of one.
    pub(crate) in_package: Option<String>,
    pub(crate) config: Config,
    pub(crate) progress: Progress,
}

/// What a build left.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Built {
    /// The number of entry points and variants.
    pub kernels: usize,
    /// One line for each kernel that cannot reach a default target.
    pub warnings: Vec<String>,
    /// The static library of the CPU code, if there is any.
    pub library: Option<PathBuf>,
}

impl Project {
    /// Opens a kernel folder, and reads its `kernels.toml` if it has one.
    ///
    /// # Errors
    /// If there is no such folder, or the configuration is wrong.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self> {
        let folder = folder.into();
        if !folder.is_dir() {
            let help = "create it with `cargo kernel init`, or name another with `[package.metadata.kernels] dir`";
            return Err(Error::new(format!("there is no kernel folder `{}`", folder.display())).help(help));
        }
        Ok(Self { config: Config::read(&folder)?, folder, in_package: None, progress: |_, _, _| () })
    }

    /// Opens the kernel folder of the package whose `Cargo.toml` is in `package`.
    ///
    /// # Errors
    /// As for [`Self::open`].
    pub fn of_package(package: &Path) -> Result<Self> {
        let relative = Self::folder_in(package)?;
        Ok(Self::open(package.join(&relative))?.placed_at(&relative))
    }

    /// Notes where the folder lies in its package, for faults and the oracle.
    pub(crate) fn placed_at(self, relative: &Path) -> Self {
        let in_package = Some(relative.to_string_lossy().replace('\\', "/").trim_end_matches('/').to_owned());
        Self { in_package, ..self }
    }

    /// Where a package keeps its kernels, or would keep them, relative to `package`.
    ///
    /// # Errors
    /// If its `Cargo.toml` is wrong.
    pub fn folder_in(package: &Path) -> Result<PathBuf> {
        Ok(configured_folder(package)?.unwrap_or_else(|| DEFAULT_FOLDER.into()))
    }

    /// Builds these targets from the sources, whatever `targets` and `generated` say.
    #[must_use]
    pub fn with_targets(mut self, targets: &[Target]) -> Self {
        self.config.targets = Some(targets.to_vec());
        self.config.generated = None;
        self
    }

    /// Makes a target that a kernel cannot reach a warning, as it is for the default targets.
    #[must_use]
    pub fn with_optional_targets(mut self) -> Self {
        self.config.targets_are_optional = true;
        self
    }

    /// Has `report` called, from any thread, when `done` of `total` steps of a stage are over.
    #[must_use]
    pub fn with_progress(self, report: fn(stage: &str, done: usize, total: usize)) -> Self {
        Self { progress: report, ..self }
    }

    /// The kernel folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The folder of committed output, if `generated` names one.
    pub fn generated_folder(&self) -> Option<PathBuf> {
        self.config.generated.as_ref().map(|generated| self.folder.join(generated))
    }

    /// Writes `kernels.rs`, the artifacts and the library of the CPU code to `out`. Only what an edit reaches is
    /// compiled again. With `generated`, the committed output is verified and used instead.
    ///
    /// # Errors
    /// Every error in the folder, or what is stale in committed output.
    pub fn build(&self, out: impl AsRef<Path>) -> Result<Built> {
        let out = out.as_ref();
        self.keep_apart(out)?;
        if let Some(generated) = self.generated_folder() {
            return committed::build(self, &generated, out);
        }
        #[cfg(feature = "compiler")]
        return crate::compile::build(self, out);
        #[cfg(not(feature = "compiler"))]
        Err(Error::new("kernel-build was built without its compiler, and kernels.toml does not set `generated`")
            .help("turn on kernel-build's default features, or set `generated` and run `cargo kernel generate`"))
    }

    /// Refuses an output folder whose files would be taken for kernels, or would replace them.
    pub(crate) fn keep_apart(&self, out: &Path) -> Result<()> {
        let (real_out, real) = (files::resolve(out), files::resolve(&self.folder));
        let mut written = Target::ALL.into_iter().map(Target::name).chain([crate::sites::FOLDER, "onnx"]);
        if real_out.starts_with(&real) || written.any(|name| real.starts_with(real_out.join(name))) {
            let (out, folder) = (out.display(), self.folder.display());
            let error = Error::new(format!("the output in `{out}` would mix with the kernels in `{folder}`"));
            return Err(error.help("choose a folder beside the kernel folder, such as `../generated`"));
        }
        Ok(())
    }

    /// What goes before a file's path in a message.
    pub(crate) fn message_prefix(&self) -> String {
        self.folder.join("").display().to_string()
    }

    /// The kernel folder as a fault names it.
    pub(crate) fn site_folder(&self) -> &str {
        self.in_package.as_deref().unwrap_or(DEFAULT_FOLDER)
    }
}
