//! A launch as a graph of tensors.

use kernel_ir::interface::ResourceType;
use kernel_ir::tensor::{self, Buffer, Graph};

use super::{Buffers, LaunchFile};
use crate::compile::Job;
use crate::error::{Error, Result};

impl LaunchFile {
    /// Translates the launch. Of storage buffers, only the sizes count.
    pub fn translate(&self, job: &Job) -> Result<Graph> {
        let (module, entry, variant) = self.lower(job)?;
        let module = job.specialize(&module, entry, &variant)?;
        let entry = module.entry_point(0);
        let variables = entry.bindings.iter().map(|binding| &binding.variable).collect();
        let buffers = Buffers { launch: self, variables, watch: &|_| () };
        let given = Error::gather(buffers.variables.iter().map(|variable| {
            let bytes = buffers.initial(&variable.name)?;
            let is_uniform = matches!(variable.ty, ResourceType::Uniform(_));
            Ok(Buffer { bytes: bytes.len() as u32, uniform: is_uniform.then_some(bytes) })
        }))?;
        let launch = tensor::Launch {
            groups: self.groups(module.naga.entry_points[0].workgroup_size)?,
            buffers: given,
            open_fields: self.onnx.inputs.clone(),
            named_length: self.onnx.length.clone(),
            reorder_sums: self.onnx.reorder,
            require_dense: self.onnx.require.is_some(),
        };
        tensor::translate(&module, job.float_mode(), &launch).map_err(|error| {
            job.error(&module.sources, error).note(format!("for the launch `{}`", self.path.display()))
        })
    }

    /// Refuses data files, of which the lock would hold no digest.
    pub(crate) fn require_self_contained(&self) -> Result<()> {
        match self.buffers.iter().find(|(_, given)| given.0.file.is_some()) {
            Some((name, _)) => Err(self
                .error(format!("`{name}` comes from a file, which a listed launch cannot have"))
                .help("only the size of a storage buffer counts, so give it as \"zeros\"")),
            None => Ok(()),
        }
    }
}
