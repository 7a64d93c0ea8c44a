//! What can be bound to an entry point.

use std::fmt;

use super::{Scalar, Type, Variable};

/// A variable that one entry point uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// The declaration.
    pub variable: Variable,
    /// Whether the entry point may write to it, also through a helper or an atomic.
    pub written: bool,
}

/// The kind of thing behind a [`Variable`].
#[derive(Clone, Debug, PartialEq)]
pub enum ResourceType {
    /// A value that is passed with the launch.
    Uniform(Type),
    /// A buffer.
    Storage {
        /// Its contents.
        ty: Type,
        /// Whether it is declared `read_write`. A bind group layout must say so even if nothing is written.
        writable: bool,
    },
    /// A texture.
    Texture(Texture),
    /// A sampler.
    Sampler {
        /// Whether it compares depths.
        comparison: bool,
    },
}

/// Prints the variable's type as WGSL spells it.
impl fmt::Display for ResourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texture = match self {
            Self::Uniform(ty) | Self::Storage { ty, .. } => return ty.fmt(f),
            Self::Sampler { comparison } => {
                return f.write_str(if *comparison { "sampler_comparison" } else { "sampler" });
            }
            Self::Texture(texture) => texture,
        };
        let samples = if texture.multisampled { "multisampled_" } else { "" };
        let shape = match texture.dimension {
            TextureDimension::D1 => "1d",
            TextureDimension::D2 => "2d",
            TextureDimension::D2Array => "2d_array",
            TextureDimension::D3 => "3d",
            TextureDimension::Cube => "cube",
            TextureDimension::CubeArray => "cube_array",
        };
        match texture.kind {
            TextureKind::Sampled { scalar } => write!(f, "texture_{samples}{shape}<{}>", scalar.name()),
            TextureKind::Depth => write!(f, "texture_depth_{samples}{shape}"),
            TextureKind::Storage { format, read, write } => {
                let access = if read && write {
                    "read_write"
                } else if write {
                    "write"
                } else {
                    "read"
                };
                write!(f, "texture_storage_{shape}<{}, {access}>", format.0)
            }
        }
    }
}

/// The type of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// Its shape.
    pub dimension: TextureDimension,
    /// What its texels are, and how they are reached.
    pub kind: TextureKind,
    /// Whether a texel has several samples.
    pub multisampled: bool,
}

/// The shape of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after WebGPU's view dimension")]
pub enum TextureDimension {
    D1,
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
}

/// What a texture's texels are, and how they are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureKind {
    /// Fetched or sampled as four `f32`, `i32` or `u32`.
    Sampled {
        /// Which of the three.
        scalar: Scalar,
    },
    /// Depths.
    Depth,
    /// Loaded and stored in a fixed format.
    Storage {
        /// The format.
        format: TexelFormat,
        /// Whether it is declared readable.
        read: bool,
        /// Whether it is declared writable.
        write: bool,
    },
}

/// The format of a storage texture, by its WGSL name, such as `rgba8unorm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat(pub &'static str);
