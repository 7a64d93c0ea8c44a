//! What a host sees of a module, with no naga in it.
//!
//! A front end fills in the [`Declarations`]. An [`EntryPoint`] is inferred from them and from the code, by
//! [`Module::entry_point`](crate::Module::entry_point). Every offset and stride is the true one on every target.

mod entry;
mod infer;
mod resource;
mod types;

use std::sync::Arc;

use kernel_source::Span;

pub use entry::{Capability, EntryPoint, Handler, Interpolation, Stage, Varying};
pub use resource::{Binding, ResourceType, TexelFormat, Texture, TextureDimension, TextureKind};
pub use types::{Field, Scalar, ScalarValue, Struct, Type, Value};

/// What a file declares, whether or not an entry point uses it. Each list is in a stable order.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// The file's own doc comment. Like every `docs` here, it is plain lines with no comment markers.
    pub docs: String,
    /// The structs, each after those that it contains.
    pub structs: Vec<Arc<Struct>>,
    /// The constants.
    pub constants: Vec<Constant>,
    /// The overrides.
    pub overrides: Vec<Override>,
    /// The variables that a host binds.
    pub variables: Vec<Variable>,
    /// The entry points.
    pub entries: Vec<Entry>,
    /// The places that can fault. The index is the site number.
    pub fault_sites: Vec<FaultSite>,
}

/// A named constant.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// The name in the source.
    pub name: String,
    /// The doc comment.
    pub docs: String,
    /// The declaration.
    pub span: Span,
    /// The type. An abstract number is `i32` or `f32`, as WGSL would make it, or 64 bits wide if it needs that.
    pub ty: Type,
    /// The value.
    pub value: Value,
}

/// A constant that a variant, or a launch on wgpu, can set.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    /// The name in the source.
    pub name: String,
    /// The doc comment.
    pub docs: String,
    /// The declaration.
    pub span: Span,
    /// The number given by `@id`.
    pub id: Option<u16>,
    /// The type.
    pub ty: Scalar,
    /// Whether it has no initialiser.
    pub required: bool,
}

/// A variable that a host binds.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The name in the source.
    pub name: String,
    /// The name of the global variable in [`Module::naga`](crate::Module::naga), which no other global has.
    pub global: String,
    /// The doc comment.
    pub docs: String,
    /// The declaration.
    pub span: Span,
    /// The bind group.
    pub group: u32,
    /// The number within the group.
    pub binding: u32,
    /// What is bound.
    pub ty: ResourceType,
}

/// What the source says of an entry point, apart from its code.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The name of the entry point in [`Module::naga`](crate::Module::naga).
    pub name: String,
    /// The doc comment.
    pub docs: String,
    /// The function's name.
    pub span: Span,
    /// Present if it is a resident kernel.
    pub handler: Option<Handler>,
}

/// A place at which a Rust kernel can fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FaultSite {
    /// The expression.
    pub span: Span,
    /// What went wrong, such as `index out of bounds`.
    pub message: String,
}
