//! Picks a device for a set of kernels.

use crate::{CpuOptions, Device, Error, ErrorKind, Kernel};

impl Device {
    /// The first device that can run all of `kernels`: CUDA, else a GPU through wgpu, else the CPU. An adapter that is
    /// software, such as lavapipe or WARP, comes last, since the CPU device is faster.
    ///
    /// `KERNEL_DEVICE` overrides the choice: see [`Self::named`].
    ///
    /// # Errors
    /// If no device can, or if the one that `KERNEL_DEVICE` names cannot.
    pub fn best_for(kernels: &[&'static Kernel]) -> Result<Self, Error> {
        let able = |device: Result<Self, Error>| {
            let device = device?;
            kernels.iter().try_for_each(|kernel| device.supports(kernel)).map(|()| device)
        };
        if let Some(name) = setting("KERNEL_DEVICE") {
            return able(Self::named(&name));
        }
        // A driver is slow to start, so it is not asked about kernels that have no code for it.
        #[cfg(any(feature = "cuda", feature = "wgpu"))]
        let all_have = |target| kernels.iter().all(|kernel| kernel.artifact(target).is_ok());
        #[cfg(feature = "cuda")]
        if all_have(crate::record::Target::Ptx)
            && let Ok(device) = able(Self::cuda(0))
        {
            return Ok(device);
        }
        #[cfg(feature = "wgpu")]
        if all_have(crate::record::Target::Wgsl)
            && let Ok(adapter) = crate::webgpu::adapter()
        {
            let (on_wgpu, on_cpu) = (|| able(crate::webgpu::open(&adapter)), || able(Self::named("cpu")));
            return match adapter.get_info().device_type {
                wgpu::DeviceType::Cpu => on_cpu().or_else(|error| on_wgpu().map_err(|_| error)),
                _ => on_wgpu().or_else(|_| on_cpu()),
            };
        }
        able(Self::named("cpu"))
    }

    /// The device with this name: `cpu`, `wgpu`, `cuda`, or `cuda:1` and so on.
    ///
    /// # Errors
    /// If there is none.
    pub fn named(name: &str) -> Result<Self, Error> {
        let unavailable = |why: String| Err(Error::new(ErrorKind::Unavailable, why));
        let ordinal =
            if name == "cuda" { Some(0usize) } else { name.strip_prefix("cuda:").and_then(|n| n.parse().ok()) };
        match (name, ordinal) {
            ("cpu", _) => Self::cpu_with(CpuOptions::default()),
            #[cfg(feature = "wgpu")]
            ("wgpu", _) => Self::wgpu(),
            #[cfg(not(feature = "wgpu"))]
            ("wgpu", _) => unavailable("the device `wgpu` needs kernel-rt's feature `wgpu`".into()),
            #[cfg(feature = "cuda")]
            (_, Some(ordinal)) => Self::cuda(ordinal),
            #[cfg(not(feature = "cuda"))]
            (_, Some(_)) => unavailable(format!("the device `{name}` needs kernel-rt's feature `cuda`")),
            _ => unavailable(format!("there is no device `{name}`: try `cpu`, `wgpu` or `cuda`")),
        }
    }
}

/// The value of an environment variable, unless it is empty.
pub(crate) fn setting(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
