//! What files declare. Types and bodies stay as syntax until something needs them.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use kernel_source::Span;

use super::program::ScopeId;

/// A shared item that equals only itself.
pub(super) struct Unique<T>(Rc<T>);

impl<T> Unique<T> {
    pub(super) fn new(item: T) -> Self {
        Self(Rc::new(item))
    }
}

impl<T> Clone for Unique<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T> Deref for Unique<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> PartialEq for Unique<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Unique<T> {}

impl<T> Hash for Unique<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

/// A struct or an enum.
pub(super) type Adt = Unique<AdtData>;
/// A function, constant or type alias, which may belong to an [`Owner`].
pub(super) type Def = Unique<DefData>;
/// An `impl` block or a trait.
pub(super) type Owner = Unique<OwnerData>;

pub(super) struct AdtData {
    pub name: String,
    pub docs: String,
    pub span: Span,
    pub scope: ScopeId,
    pub public: bool,
    pub params: Vec<Rc<Param>>,
    pub derives: Vec<String>,
    pub is_enum: bool,
    /// A struct has one.
    pub variants: Vec<Variant>,
}

pub(super) struct Variant {
    pub name: String,
    /// Whether its fields have names.
    pub braced: bool,
    pub fields: Vec<Field>,
    pub discriminant: Option<syn::Expr>,
    pub is_default: bool,
}

pub(super) struct Field {
    /// Its position, if it has no name.
    pub name: String,
    pub docs: String,
    pub public: bool,
    pub ty: syn::Type,
}

impl AdtData {
    /// Whether it is an enum whose values are just numbers.
    pub(super) fn is_fieldless_enum(&self) -> bool {
        self.is_enum && self.variants.iter().all(|variant| variant.fields.is_empty())
    }

    /// The position of a variant's first field among a value's parts: an enum's tag, then the fields of all variants.
    pub(super) fn first_part(&self, variant: usize) -> usize {
        usize::from(self.is_enum) + self.variants[..variant].iter().map(|earlier| earlier.fields.len()).sum::<usize>()
    }
}

/// A generic parameter.
pub(super) struct Param {
    pub name: String,
    /// The type of a const parameter.
    pub const_ty: Option<syn::Type>,
    pub default: Option<syn::GenericArgument>,
    pub bounds: Vec<syn::Path>,
}

pub(super) struct OwnerData {
    pub scope: ScopeId,
    /// A trait's first is `Self`.
    pub params: Vec<Rc<Param>>,
    /// The type that an `impl` is for.
    pub self_ty: Option<syn::Type>,
    /// The trait that it implements or declares.
    pub trait_path: Option<syn::Path>,
}

pub(super) struct DefData {
    pub name: String,
    pub docs: String,
    pub span: Span,
    pub scope: ScopeId,
    pub public: bool,
    pub owner: Option<Owner>,
    /// Its own, which follow those of its owner.
    pub params: Vec<Rc<Param>>,
    pub kind: DefKind,
    pub kernel: Option<Kernel>,
}

/// In a trait, a missing body is left to the `impl`. In the library, it makes an intrinsic.
pub(super) enum DefKind {
    Fn { signature: Box<syn::Signature>, body: Option<syn::Block> },
    Const { ty: Box<syn::Type>, value: Option<Box<syn::Expr>> },
    Alias(Box<syn::Type>),
}

/// The arguments of `#[kernel]`.
pub(super) struct Kernel {
    pub stage: crate::interface::Stage,
    /// The size along each axis that is given.
    pub workgroup: Vec<syn::Expr>,
}

impl DefData {
    pub(super) fn all_params(&self) -> impl Iterator<Item = &Rc<Param>> {
        self.owner.iter().flat_map(|owner| &owner.params).chain(&self.params)
    }

    pub(super) fn is_generic(&self) -> bool {
        self.all_params().next().is_some()
    }

    pub(super) fn is_library(&self) -> bool {
        self.scope == ScopeId::LIBRARY
    }

    pub(super) fn signature(&self) -> Option<&syn::Signature> {
        if let DefKind::Fn { signature, .. } = &self.kind { Some(signature) } else { None }
    }

    pub(super) fn has_body(&self) -> bool {
        !matches!(self.kind, DefKind::Fn { body: None, .. } | DefKind::Const { value: None, .. })
    }
}
