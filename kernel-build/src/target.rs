//! The kinds of code that a kernel can be compiled to.

/// A kind of output, as listed under `targets` in `kernels.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// SIMD code that is linked into the program.
    Cpu,
    /// WGSL, for wgpu and browsers.
    Wgsl,
    /// PTX, which NVIDIA's driver compiles.
    Ptx,
    /// SPIR-V for Vulkan.
    Spirv,
    /// Metal's shading language. It needs the feature `msl`.
    Msl,
    /// HLSL for DirectX 12. It needs the feature `hlsl`.
    Hlsl,
    /// GLSL. It needs the feature `glsl`.
    Glsl,
    /// SPIR-V for OpenCL. It needs the feature `opencl`.
    Opencl,
}

impl Target {
    /// Every target.
    pub const ALL: [Self; 8] =
        [Self::Cpu, Self::Wgsl, Self::Ptx, Self::Spirv, Self::Msl, Self::Hlsl, Self::Glsl, Self::Opencl];

    /// The targets of a folder that lists none.
    pub const DEFAULT: [Self; 4] = [Self::Cpu, Self::Wgsl, Self::Ptx, Self::Spirv];

    /// The name in `kernels.toml`, which is also the folder of its artifacts.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Wgsl => "wgsl",
            Self::Ptx => "ptx",
            Self::Spirv => "spirv",
            Self::Msl => "msl",
            Self::Hlsl => "hlsl",
            Self::Glsl => "glsl",
            Self::Opencl => "opencl",
        }
    }
}
