//! One kernel file that is compiled on its own, with the imports and options of the folder around it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kernel_build::Error;
use kernel_build::steps::{self, CONFIG_FILE, Config, Input, Job};
use kernel_emit::bindings::names;

use crate::Result;

pub(crate) struct KernelFile {
    /// The kernel folder.
    pub(crate) root: PathBuf,
    pub(crate) input: Input,
    pub(crate) module: String,
    pub(crate) config: Config,
}

impl KernelFile {
    /// Reads a file. Its kernel folder is the nearest that is called `kernels` or has a configuration, or else its own.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let own_folder = steps::resolve(path.parent().unwrap_or(Path::new("")));
        let is_root = |folder: &&Path| folder.ends_with("kernels") || folder.join(CONFIG_FILE).is_file();
        let root = own_folder.ancestors().find(is_root).unwrap_or(&own_folder);
        let below = own_folder.iter().skip(root.iter().count()).chain(path.file_name());
        let relative = below.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let root = root.strip_prefix(steps::resolve(Path::new(""))).unwrap_or(root);
        let module = names::modules(&[&relative]).remove(0);
        Self::in_folder(root, &relative, module)
    }

    pub(crate) fn in_folder(root: &Path, path: &str, module: String) -> Result<Self> {
        Ok(Self { root: root.to_owned(), input: Input::read(root, path)?, module, config: Config::read(root)? })
    }

    /// Runs `work` with the job for this file. `watch` hears of each import before it is looked for.
    pub(crate) fn with_job<T>(&self, watch: &dyn Fn(&Path), work: impl FnOnce(&Job) -> Result<T>) -> Result<T> {
        let (imports, errors) = (RefCell::new(BTreeMap::new()), RefCell::new(Vec::new()));
        let load = |path: &str| {
            let file = self.root.join(path);
            watch(&file);
            let input = file.is_file().then(|| Input::read(&self.root, path))?;
            // A job borrows its imports for as long as it lives, which is about as long as the process does.
            input.map(|input| &*Box::leak(Box::new(input))).map_err(|error| errors.borrow_mut().push(error)).ok()
        };
        let read = |path: &str| match path == self.input.path {
            true => Some(&self.input),
            false => *imports.borrow_mut().entry(path.to_owned()).or_insert_with(|| load(path)),
        };
        let prefix = self.root.join("").display().to_string();
        let result =
            work(&Job { file: &self.input, module: &self.module, config: &self.config, read: &read, prefix: &prefix });
        result.map_err(|error| Error::join(errors.take().into_iter().chain([error])))
    }
}
