//! A kernel with its arguments on a device, launched with no generated types.

use std::collections::BTreeMap;
use std::time::Instant;

use kernel_build::Error;
use kernel_rt::record::Access;
use kernel_rt::{Argument, Buffer, Device, Grid, Kernel};

use crate::Result;

pub(super) struct Bound<'a> {
    device: &'a Device,
    kernel: &'static Kernel,
    grid: Grid<'static>,
    resources: Vec<Resource>,
}

enum Resource {
    Uniform(Vec<u8>),
    Buffer(Buffer<u8>),
}

impl<'a> Bound<'a> {
    pub(super) fn new(
        device: &'a Device,
        kernel: &'static Kernel,
        grid: Grid<'static>,
        contents: &BTreeMap<&str, Vec<u8>>,
    ) -> Result<Self, kernel_rt::Error> {
        let resources = kernel.bindings.iter().map(|binding| {
            let bytes = &contents[binding.name];
            if binding.access != Access::Uniform {
                return device.upload(bytes).map(Resource::Buffer);
            }
            // As in WebGPU, a uniform's buffer may be longer than its type.
            Ok(Resource::Uniform(bytes[..bytes.len().min(binding.ty.min_bytes() as usize)].to_vec()))
        });
        Ok(Self { device, kernel, grid, resources: resources.collect::<Result<_, _>>()? })
    }

    /// Launches and waits, and gives the milliseconds that took.
    pub(super) fn launch(&mut self) -> Result<f64> {
        let arguments = self.resources.iter_mut().zip(self.kernel.bindings).map(|(resource, binding)| match resource {
            Resource::Uniform(bytes) => Argument::uniform_bytes(bytes),
            Resource::Buffer(buffer) => match binding.access {
                Access::Write => Argument::write(buffer),
                _ => Argument::read(buffer),
            },
        });
        let arguments: Vec<_> = arguments.collect();
        let start = Instant::now();
        self.device.launch(self.kernel, self.grid, &arguments).and_then(|()| self.device.wait()).map_err(Error::new)?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }

    /// The name and content of each buffer that the kernel may write.
    pub(super) fn written(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let downloads =
            self.resources.iter().zip(self.kernel.bindings).filter_map(|(resource, binding)| match resource {
                Resource::Buffer(buffer) if binding.access == Access::Write => {
                    Some(buffer.to_vec().map(|it| (binding.name, it)))
                }
                _ => None,
            });
        downloads.collect::<Result<_, _>>().map_err(Error::new)
    }
}
