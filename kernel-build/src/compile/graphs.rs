//! The `onnx` target: a model for each launch file that the configuration lists.

use std::collections::BTreeSet;

use super::Compiler;
use crate::config::ListedLaunch;
use crate::error::{Error, Result};
use crate::files::Output;
use crate::parallel;

/// A model, and each path of the folder that was looked up for it, found or not.
pub(super) type Graph = (Output, BTreeSet<String>);

impl Compiler<'_> {
    pub(super) fn graphs(&self) -> Result<Vec<Output>> {
        Error::gather(parallel::map(&self.project.config.onnx, |listed| Ok(self.graph(listed)?.0)))
    }

    #[cfg(feature = "onnx")]
    pub(super) fn graph(&self, listed: &ListedLaunch) -> Result<Graph> {
        use crate::files::resolve;
        let (root, config) = (self.project.folder(), &self.project.config);
        let launch = crate::launch::LaunchFile::read(&root.join(&listed.path))?;
        launch.require_self_contained()?;
        let kernel = resolve(&launch.kernel_path()?);
        let units: Vec<_> = self.units.iter().filter(|unit| resolve(&root.join(&unit.file.path)) == kernel).collect();
        let unit = units
            .first()
            .ok_or_else(|| launch.error(format!("`{}` is not a file of the kernel folder", kernel.display())))?;
        let stem = listed.path.strip_suffix(".json").unwrap_or_default();
        let namesakes = crate::launch::KERNEL_EXTENSIONS.as_flattened().iter().map(|it| format!("{stem}.{it}"));
        let lookups = std::cell::RefCell::new(BTreeSet::from_iter(namesakes));
        lookups.borrow_mut().extend(units.iter().map(|unit| unit.file.path.clone()));
        let read = |path: &str| {
            lookups.borrow_mut().insert(path.to_owned());
            self.folder.get(path)
        };
        let job = super::Job { file: unit.file, module: &unit.module, config, read: &read, prefix: &self.prefix };
        let bytes = kernel_emit::onnx::write(&launch.translate(&job)?);
        Ok((Output { path: format!("onnx/{stem}.onnx"), bytes }, lookups.take()))
    }

    #[cfg(not(feature = "onnx"))]
    pub(super) fn graph(&self, listed: &ListedLaunch) -> Result<Graph> {
        Err(Error::new(format!("kernel-build needs its feature `onnx` for `{}{}`", self.prefix, listed.path))
            .help("add `features = [\"onnx\"]` to it in Cargo.toml"))
    }
}
