//! The `onnx` target: a model for each launch file that the configuration lists.

use super::Compiler;
use crate::config::ListedLaunch;
use crate::error::{Error, Result};
use crate::files::Output;
use crate::parallel;

impl Compiler<'_> {
    pub(super) fn graphs(&self) -> Result<Vec<Output>> {
        Error::gather(parallel::map(&self.project.config.onnx, |listed| self.graph(listed)))
    }

    #[cfg(feature = "onnx")]
    fn graph(&self, listed: &ListedLaunch) -> Result<Output> {
        use crate::files::resolve;
        let (root, config) = (self.project.folder(), &self.project.config);
        let launch = crate::launch::LaunchFile::read(&root.join(&listed.path))?;
        launch.require_self_contained()?;
        let kernel = resolve(&launch.kernel_path()?);
        let unit = self
            .units
            .iter()
            .find(|unit| resolve(&root.join(&unit.file.path)) == kernel)
            .ok_or_else(|| launch.error(format!("`{}` is not a file of the kernel folder", kernel.display())))?;
        let read = |path: &str| self.folder.get(path);
        let job = super::Job { file: unit.file, module: &unit.module, config, read: &read, prefix: &self.prefix };
        let path = std::path::Path::new(&listed.path).with_extension("onnx");
        Ok(Output {
            path: format!("onnx/{}", path.display()),
            bytes: kernel_emit::onnx::write(&launch.translate(&job)?),
        })
    }

    #[cfg(not(feature = "onnx"))]
    fn graph(&self, listed: &ListedLaunch) -> Result<Output> {
        Err(Error::new(format!("kernel-build needs its feature `onnx` for `{}{}`", self.prefix, listed.path))
            .help("add `features = [\"onnx\"]` to it in Cargo.toml"))
    }
}
