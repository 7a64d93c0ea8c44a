//! The code of the GPU targets in a record, with what a host must know to bind it.

use std::ops::Deref;

use crate::record::Target;

/// Code as `kernel-build` wrote it, which devices run without checks of their own.
#[derive(Clone, Copy, Debug)]
pub struct Compiled<T>(T);

impl<T> Compiled<T> {
    /// Vouches for code.
    ///
    /// # Safety
    /// `kernel-build` must have generated all of `code`. Other code could loop forever where its compiler assumes that
    /// it does not, or reach memory outside its buffers.
    pub const unsafe fn new(code: T) -> Self {
        Self(code)
    }

    /// The code.
    pub const fn get(&self) -> &T {
        &self.0
    }
}

impl<T> Deref for Compiled<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Makes a [`Compiled`] in generated bindings, which may be part of a crate that forbids `unsafe`.
#[doc(hidden)]
#[macro_export]
macro_rules! compiled {
    ($code:expr) => {{
        let code = $code;
        // SAFETY: only `kernel-build` writes calls of this macro, around its own output.
        unsafe { $crate::record::Compiled::new(code) }
    }};
}

/// An entry point in the language of a graphics API.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    /// The language.
    pub target: Target,
    /// The text, or SPIR-V's words in little-endian order.
    pub bytes: &'static [u8],
    /// The entry point's name in it.
    pub entry: &'static str,
    /// Where the host binds what: first each of the kernel's bindings in order, and then whatever else it needs.
    pub slots: &'static [ShaderSlot],
    /// For each override that WGSL keeps, its name in the source and the key by which a pipeline sets it.
    pub override_keys: &'static [(&'static str, &'static str)],
}

impl Shader {
    /// The text, unless it is SPIR-V.
    pub fn text(&self) -> Option<&'static str> {
        std::str::from_utf8(self.bytes).ok().filter(|_| !matches!(self.target, Target::Spirv | Target::Opencl))
    }
}

/// A place at which the host binds something to a [`Shader`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderSlot {
    /// What it binds.
    pub role: Role,
    /// The bind group, descriptor set or register space.
    pub group: u32,
    /// The binding or register.
    pub index: u32,
    /// Whether the shader declares it writable.
    pub writable: bool,
}

/// What a [`ShaderSlot`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The kernel's binding with this index.
    Resource(usize),
    /// A storage buffer of one `u32`, zeroed by the host, to which a fault stores its site + 1.
    Fault,
    /// A uniform buffer of `u32`s: word `k` is the exact byte length of the buffer that is declared at binding `k`.
    Lengths,
    /// For MSL, a buffer with a `u32` byte length for each of the kernel's runtime-sized bindings, in order.
    Sizes,
    /// For HLSL, a constant buffer of three `u32`s: the number of workgroups along each axis, or for a vertex stage
    /// the first vertex and the first instance.
    GroupCount,
}

/// A PTX module, and the way to fill its one parameter.
#[derive(Clone, Copy, Debug)]
pub struct Ptx {
    /// The module.
    pub text: &'static str,
    /// The entry point's name in it.
    pub entry: &'static str,
    /// The threads of the block that runs one workgroup.
    pub block: [u32; 3],
    /// The size of the parameter.
    pub parameter_bytes: u32,
    /// The place of each binding in the parameter.
    pub slots: &'static [Slot],
}

/// The place of a binding in a [`Ptx`] kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The bytes before it.
    pub offset: u32,
    /// Whether it holds a uniform's bytes, and not a `u64` address and a `u32` length.
    pub inline: bool,
}
