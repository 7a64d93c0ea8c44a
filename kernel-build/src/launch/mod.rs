//! Launch files, which `cargo kernel run` runs and the `onnx` target turns into graphs.

mod buffers;
mod file;
mod graph;
mod values;

use kernel_ir::Module;
use kernel_ir::interface::Stage;
use kernel_source::suggest;

pub use self::buffers::Buffers;
pub(crate) use self::file::KERNEL_EXTENSIONS;
pub use self::file::LaunchFile;
use crate::compile::Job;
use crate::config::Variant;
use crate::error::Result;

impl LaunchFile {
    /// Lowers the kernel file, and finds the entry point and the variant that the launch asks for.
    pub fn lower(&self, job: &Job) -> Result<(Module, usize, Variant)> {
        let mut variant = self.variant()?;
        if self.entry.is_none() && !variant.generics.is_empty() {
            let (_, generic) = job.lower_listing_generics(&Variant::default())?;
            let unclear = |_| self.error("\"generics\" needs \"entry\", unless the file has just one generic kernel");
            [variant.entry] = generic.try_into().map_err(unclear)?;
        }
        let (module, generic) = job.lower_listing_generics(&variant)?;
        let is_meant = |name: &&String| self.entry.as_ref().map_or(module.entry_count() == 0, |entry| entry == *name);
        if let Some(name) = generic.iter().find(is_meant).filter(|_| variant.generics.is_empty()) {
            return Err(self.error(format!("`{name}` is generic")).help("give it \"generics\""));
        }
        let entry = entry_of(&module, self)?;
        if module.entry_point(entry).handler.is_some() {
            let error = self.error(format!("`{}` is resident, so it has no launch", module.entry_name(entry)));
            return Err(error.help("a program starts it, and sends it messages"));
        }
        Ok((module, entry, variant))
    }
}

fn entry_of(module: &Module, launch: &LaunchFile) -> Result<usize> {
    let entries: Vec<_> =
        (0..module.entry_count()).filter(|&it| module.entry_point(it).stage == Stage::Compute).collect();
    let names = entries.iter().map(|&entry| module.entry_name(entry));
    match (&launch.entry, &entries[..]) {
        (Some(name), _) => module.entry_index(name).filter(|entry| entries.contains(entry)).ok_or_else(|| {
            launch.error(format!("the kernel has no compute entry point `{name}`")).help(suggest(name, names))
        }),
        (None, [only]) => Ok(*only),
        (None, []) => Err(launch.error("the kernel has no compute entry point")),
        (None, _) => {
            let help = format!("choose one with \"entry\": {}", names.collect::<Vec<_>>().join(", "));
            Err(launch.error("the kernel has several entry points").help(help))
        }
    }
}
