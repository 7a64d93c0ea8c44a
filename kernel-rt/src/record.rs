//! The constant record of an entry point: all that a device, or a program with its own GPU code, needs to run it.
//!
//! Generated bindings hold each record in a `static`, so its address identifies it. Records are plain literals, which
//! cost rustc little to check.

pub use crate::code::{Compiled, Ptx, Role, Shader, ShaderSlot, Slot};
pub use crate::cpu::CpuCode;
use crate::{Error, ErrorKind};

/// The version of the contract between generated code and this crate.
pub const ABI: u32 = 2;

/// One entry point, in one variant.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The path in the bindings, such as `image::blur::main`.
    pub name: &'static str,
    /// The SHA-256 of everything that the artifacts depend on, in hexadecimal.
    pub digest: &'static str,
    /// The pipeline stage.
    pub stage: Stage,
    /// The invocations of a workgroup along each axis.
    pub workgroup_size: [u32; 3],
    /// The bytes of workgroup memory that it uses.
    pub workgroup_bytes: u32,
    /// The resources that it uses, in the order of a launch's arguments.
    pub bindings: &'static [Binding],
    /// What it needs of a device beyond the basics.
    pub capabilities: &'static [Capability],
    /// Its code for each target that was built, or the reason why there is none.
    pub artifacts: &'static [Artifact],
    /// The places where it can fault, by site number.
    pub sites: &'static [Site],
    /// What it was compiled from.
    pub source: Source,
}

impl Kernel {
    /// The code for `target`.
    ///
    /// # Errors
    /// Says why there is none. The result is never [`Artifact::Missing`].
    pub fn artifact(&self, target: Target) -> Result<&'static Artifact, Error> {
        let name = target.name();
        let reason = match self.artifacts.iter().find(|artifact| artifact.target() == target) {
            Some(Artifact::Missing(_, reason)) => format!("it has no `{name}` code: {reason}"),
            Some(artifact) => return Ok(artifact),
            None => format!("it has no `{name}` code: add \"{name}\" to `targets` in kernels.toml"),
        };
        Err(Error::new(ErrorKind::Unsupported, reason).in_kernel(self))
    }
}

/// The pipeline stage of an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Stage {
    Compute,
    Vertex,
    Fragment,
}

/// Something that not every device can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Capability {
    /// Arithmetic on `f16`.
    F16,
    /// Arithmetic on `f64`.
    F64,
    /// 16-bit integers.
    Int16,
    /// 64-bit integers.
    Int64,
    /// Atomics on 64-bit integers.
    AtomicInt64,
    /// Atomics on `f32`.
    AtomicF32,
    /// Subgroup operations and identifiers.
    Subgroups,
    /// Barriers for one subgroup.
    SubgroupBarrier,
    /// Textures and samplers.
    Textures,
    /// Barriers for the whole grid.
    GridSync,
    /// Fences.
    Fence,
    /// Staying on the device to answer messages.
    Resident,
}

/// A resource of an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The name in the source.
    pub name: &'static str,
    /// The bind group.
    pub group: u32,
    /// The slot in that group.
    pub binding: u32,
    /// How the kernel uses it.
    pub access: Access,
    /// Its type, with the layout.
    pub ty: &'static Type,
}

/// How a kernel uses a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It reads a uniform value.
    Uniform,
    /// It only reads a storage buffer.
    Read,
    /// It writes, and may read, a storage buffer.
    Write,
    /// It is a texture or a sampler.
    Handle,
}

/// The type of one number in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Scalar {
    /// Four bytes, of which any but all zeros is true.
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    /// The size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::Bool | Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

/// A type as it lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A number, or an atomic.
    Scalar(Scalar),
    /// A vector with this many components.
    Vector(Scalar, u32),
    /// A matrix, stored by column.
    Matrix {
        /// The type of its numbers.
        scalar: Scalar,
        /// The number of columns.
        columns: u32,
        /// The number of rows.
        rows: u32,
        /// The bytes from one column to the next.
        stride: u32,
    },
    /// An array.
    Array {
        /// The type of its elements.
        element: &'static Type,
        /// The number of elements, or `None` if the buffer's size decides it.
        len: Option<u32>,
        /// The bytes from one element to the next.
        stride: u32,
    },
    /// A struct.
    Struct {
        /// The name in the source.
        name: &'static str,
        /// The size with its padding.
        size: u32,
        /// The fields, by offset.
        fields: &'static [Field],
    },
    /// A texture or sampler, as WGSL spells it.
    Handle(&'static str),
}

/// A field of a [`Type::Struct`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name in the source.
    pub name: &'static str,
    /// The bytes before it.
    pub offset: u32,
    /// Its type.
    pub ty: &'static Type,
}

impl Type {
    /// The least number of bytes that hold a value. An array of run-time size counts as empty.
    pub fn min_bytes(&self) -> u64 {
        match *self {
            Self::Scalar(scalar) => scalar.size().into(),
            Self::Vector(scalar, len) => u64::from(scalar.size()) * u64::from(len),
            Self::Matrix { columns, stride, .. } => u64::from(columns) * u64::from(stride),
            Self::Array { len, stride, .. } => u64::from(len.unwrap_or(0)) * u64::from(stride),
            Self::Struct { fields: [.., Field { offset, ty: Self::Array { len: None, .. }, .. }], .. } => {
                (*offset).into()
            }
            Self::Struct { size, .. } => size.into(),
            Self::Handle(_) => 0,
        }
    }

    /// The size of the widest number in it.
    pub fn widest_scalar(&self) -> u32 {
        match *self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) | Self::Matrix { scalar, .. } => scalar.size(),
            Self::Array { element, .. } => element.widest_scalar(),
            Self::Struct { fields, .. } => fields.iter().map(|field| field.ty.widest_scalar()).max().unwrap_or(1),
            Self::Handle(_) => 1,
        }
    }
}

/// A kind of output, as listed in `kernels.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Target {
    Cpu,
    Wgsl,
    Ptx,
    Spirv,
    Msl,
    Hlsl,
    Glsl,
    Opencl,
}

impl Target {
    /// The name in `kernels.toml`.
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

/// An entry point's code for one target.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Artifact {
    /// Machine code that is linked into this program.
    Cpu(CpuCode),
    /// A module for CUDA's driver.
    Ptx(Compiled<Ptx>),
    /// Code for a graphics API to compile.
    Shader(Compiled<Shader>),
    /// The kernel cannot reach this target, for this reason.
    Missing(Target, &'static str),
}

impl Artifact {
    /// The target that it is for.
    pub const fn target(&self) -> Target {
        match *self {
            Self::Cpu(_) => Target::Cpu,
            Self::Ptx(_) => Target::Ptx,
            Self::Shader(ref shader) => shader.get().target,
            Self::Missing(target, _) => target,
        }
    }
}

/// A place where a kernel can fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The file, relative to the package.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// What Rust would say there as it panics.
    pub message: &'static str,
}

/// What a kernel was compiled from, so that the oracle can lower it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// The kernel folder on the machine that built this program.
    pub folder: &'static str,
    /// The file, relative to that folder.
    pub path: &'static str,
    /// The entry point's name in the file.
    pub entry: &'static str,
    /// The variant's `overrides` (WGSL) or `generics` (Rust), each value as it would be written in the source.
    pub values: &'static [(&'static str, &'static str)],
    /// The variant's `defines`.
    pub defines: &'static [&'static str],
    /// Whether it was built with `float = "strict"`.
    pub strict: bool,
}
