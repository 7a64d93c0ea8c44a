//! Types with their layouts, and values of them.

use std::fmt;
use std::sync::Arc;

use kernel_source::Span;

/// A number or a truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is named after its Rust type")]
pub enum Scalar {
    /// Four bytes, 0 or 1.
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
    /// The size in a buffer, which is also the alignment.
    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::Bool | Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// The name in both languages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::U64 => "u64",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// Converts one of naga's scalars.
    pub(crate) fn of(scalar: naga::Scalar) -> Self {
        use naga::ScalarKind as Kind;
        match (scalar.kind, scalar.width) {
            (Kind::Bool, _) => Self::Bool,
            (Kind::Uint, 2) => Self::U16,
            (Kind::Uint, 4) => Self::U32,
            (Kind::Uint, _) => Self::U64,
            (Kind::Sint, 2) => Self::I16,
            (Kind::Sint, 4) => Self::I32,
            (Kind::Sint | Kind::AbstractInt, _) => Self::I64,
            (Kind::Float, 2) => Self::F16,
            (Kind::Float, 4) => Self::F32,
            (Kind::Float | Kind::AbstractFloat, _) => Self::F64,
        }
    }
}

/// A type as the host knows it, with the place of each of its bytes. Padding shows only as offsets and strides.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A scalar.
    Scalar(Scalar),
    /// A scalar that kernels access atomically. To the host it is a plain one.
    Atomic(Scalar),
    /// Two to four scalars with no gaps.
    Vector {
        /// The type of each.
        scalar: Scalar,
        /// Their number.
        size: u32,
    },
    /// Column vectors.
    Matrix {
        /// The type of each number.
        scalar: Scalar,
        /// The number of columns.
        columns: u32,
        /// The length of a column.
        rows: u32,
        /// The bytes from one column to the next.
        stride: u32,
    },
    /// An array.
    Array {
        /// The type of each element.
        element: Box<Type>,
        /// Their number, or `None` if the buffer's length decides it.
        count: Option<u32>,
        /// The bytes from one element to the next.
        stride: u32,
    },
    /// A struct.
    Struct(Arc<Struct>),
}

impl Type {
    /// The size in bytes. A runtime-sized array counts as one element, which makes this the least size of a binding.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.bytes(),
            Self::Vector { scalar, size } => scalar.bytes() * size,
            Self::Matrix { columns, stride, .. } => columns * stride,
            Self::Array { count, stride, .. } => count.unwrap_or(1).saturating_mul(*stride),
            Self::Struct(layout) => layout.size,
        }
    }

    /// Whether the type is a runtime-sized array, or ends in one.
    pub fn is_runtime_sized(&self) -> bool {
        match self {
            Self::Array { count, .. } => count.is_none(),
            Self::Struct(layout) => layout.fields.last().is_some_and(|field| field.ty.is_runtime_sized()),
            _ => false,
        }
    }
}

/// Prints the type as WGSL spells it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => f.write_str(scalar.name()),
            Self::Atomic(scalar) => write!(f, "atomic<{}>", scalar.name()),
            Self::Vector { scalar, size } => write!(f, "vec{size}<{}>", scalar.name()),
            Self::Matrix { scalar, columns, rows, .. } => write!(f, "mat{columns}x{rows}<{}>", scalar.name()),
            Self::Array { element, count: Some(count), .. } => write!(f, "array<{element}, {count}>"),
            Self::Array { element, count: None, .. } => write!(f, "array<{element}>"),
            Self::Struct(layout) => f.write_str(&layout.name),
        }
    }
}

/// A struct and its layout.
///
/// A Rust struct that is both a uniform (std140) and in a storage buffer can appear twice, with one `name` and `span`
/// but different offsets.
#[derive(Clone, Debug, PartialEq)]
pub struct Struct {
    /// The name in the source.
    pub name: String,
    /// The doc comment.
    pub docs: String,
    /// The declaration. [`Sources::locate`](kernel_source::Sources::locate) gives the file that declares it.
    pub span: Span,
    /// The size in bytes, with the padding at the end and one element of a runtime-sized tail.
    pub size: u32,
    /// The fields, by rising offset.
    pub fields: Vec<Field>,
}

/// A field of a [`Struct`].
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// The name in the source.
    pub name: String,
    /// The doc comment.
    pub docs: String,
    /// The bytes before it.
    pub offset: u32,
    /// The type.
    pub ty: Type,
    /// Its `@location`, in a struct that passes into or out of a stage.
    pub location: Option<u32>,
    /// Whether it is a `@builtin`, which the host does not supply.
    pub builtin: bool,
}

/// A scalar's value. Every value of every [`Scalar`] fits exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScalarValue {
    /// A truth value.
    Bool(bool),
    /// An integer.
    Int(i128),
    /// A float.
    Float(f64),
}

impl fmt::Display for ScalarValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// The value of a constant, shaped like its [`Type`].
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A scalar.
    Scalar(ScalarValue),
    /// A vector's components, a matrix's columns, an array's elements or a struct's fields.
    Parts(Vec<Value>),
}
