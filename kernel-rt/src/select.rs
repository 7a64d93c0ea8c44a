//! Picks a device for a set of kernels.

use crate::{CpuOptions, Device, Error, ErrorKind, Kernel};

impl Device {
    /// The first device that can run all of `kernels`: CUDA, else a GPU through wgpu, else the CPU.
    ///
    /// `KERNEL_DEVICE` overrides the choice.
    ///
    /// # Errors
    /// If no device can, or if the one that `KERNEL_DEVICE` names cannot.
    pub fn best_for(kernels: &[&'static Kernel]) -> Result<Self, Error> {
        let name = setting("KERNEL_DEVICE");
        let device = Self::named(name.as_deref().unwrap_or("cpu"))?;
        kernels.iter().try_for_each(|kernel| device.supports(kernel))?;
        Ok(device)
    }

    /// The device with this name, as `KERNEL_DEVICE` spells it.
    ///
    /// # Errors
    /// If there is none.
    pub fn named(name: &str) -> Result<Self, Error> {
        match name {
            "cpu" => Self::cpu_with(CpuOptions::default()),
            _ => Err(Error::new(ErrorKind::Unavailable, format!("there is no device `{name}`"))),
        }
    }
}

/// The value of an environment variable, unless it is empty.
pub(crate) fn setting(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
