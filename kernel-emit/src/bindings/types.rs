//! The host's spelling of a kernel's types, and of the formats that lay them out.

use kernel_ir::interface::{Scalar, Type};

use super::structs::Structs;

/// An array of more bytes than this is boxed, so that a value of it does not overflow a thread's stack.
const MAX_INLINE_BYTES: u32 = 32 << 10;

/// The libraries whose types stand in for plain arrays and for the runtime's own narrow floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostTypes {
    /// Vectors and square matrices are glam's.
    pub glam: bool,
    /// `f16` and `bf16` are half's.
    pub half: bool,
}

impl HostTypes {
    pub(super) fn scalar(self, scalar: Scalar) -> &'static str {
        match (scalar, self.half) {
            (Scalar::F16, false) => "kernel_rt::f16",
            (Scalar::F16, true) => "kernel_rt::half::f16",
            (Scalar::Bf16, false) => "kernel_rt::bf16",
            (Scalar::Bf16, true) => "kernel_rt::half::bf16",
            _ => scalar.name(),
        }
    }

    /// The type of glam's that stands for a vector or matrix, if one does.
    pub(super) fn glam(self, ty: &Type) -> Option<String> {
        let name = match *ty {
            _ if !self.glam => return None,
            Type::Vector { scalar: Scalar::F32, size } => format!("Vec{size}"),
            Type::Vector { scalar: Scalar::I32, size } => format!("IVec{size}"),
            Type::Vector { scalar: Scalar::U32, size } => format!("UVec{size}"),
            Type::Matrix { scalar: Scalar::F32, columns, rows, .. } if columns == rows => format!("Mat{rows}"),
            _ => return None,
        };
        Some(format!("kernel_rt::glam::{name}"))
    }
}

pub(super) fn is_boxed(ty: &Type) -> bool {
    matches!(ty, Type::Array { count: Some(_), .. }) && ty.size() > MAX_INLINE_BYTES
}

impl Structs<'_> {
    /// The type of a field or a uniform, whose format supplies any padding.
    pub(super) fn host_type(&self, ty: &Type) -> String {
        if let Some(name) = self.host.glam(ty) {
            return name;
        }
        match ty {
            Type::Scalar(scalar) | Type::Atomic(scalar) => self.host.scalar(*scalar).to_owned(),
            Type::Vector { scalar, size } => format!("[{}; {size}]", self.host.scalar(*scalar)),
            Type::Matrix { scalar, columns, rows, .. } => {
                format!("[[{}; {rows}]; {columns}]", self.host.scalar(*scalar))
            }
            Type::Array { element, .. } => array_of(&self.host_type(element), ty),
            Type::Struct(layout) => self.name(layout).to_owned(),
        }
    }

    /// The format in which a [`Self::host_type`] lies as `ty` does, unless its own codec does that.
    pub(super) fn format(&self, ty: &Type) -> Option<String> {
        match ty {
            Type::Scalar(_) | Type::Atomic(_) | Type::Vector { .. } => None,
            Type::Matrix { scalar, rows, stride, .. } => {
                (*stride != scalar.bytes() * rows).then(|| format!("kernel_rt::codec::Stride<{stride}>"))
            }
            Type::Array { element, count, stride } => match self.format(element) {
                Some(inner) => Some(format!("kernel_rt::codec::Stride<{stride}, {inner}>")),
                None if count.is_some() && *stride == element.size() => None,
                None => Some(format!("kernel_rt::codec::Stride<{stride}>")),
            },
            Type::Struct(layout) => self.is_std140(layout).then(|| "kernel_rt::codec::Std140".to_owned()),
        }
    }

    /// The `T` of the `Buffer<T>` behind a storage variable of type `ty`.
    pub(super) fn buffer_element(&self, ty: &Type) -> String {
        match ty {
            Type::Array { element, stride, .. } => self.self_laid(element, *stride),
            _ => self.self_laid(ty, ty.size()),
        }
    }

    /// The type of a resident kernel's message.
    pub(super) fn message(&self, ty: Option<&Type>) -> String {
        ty.map_or("()".into(), |ty| self.self_laid(ty, ty.size()))
    }

    /// A type whose own codec lays it out as `ty`, in `room` bytes.
    fn self_laid(&self, ty: &Type, room: u32) -> String {
        match ty {
            Type::Array { element, stride, .. } => array_of(&self.self_laid(element, *stride), ty),
            Type::Vector { .. } | Type::Matrix { .. } if room != ty.size() || self.format(ty).is_some() => {
                format!("kernel_rt::Padded<{}>", self.host_type(ty))
            }
            _ => self.host_type(ty),
        }
    }
}

/// The host's form of the array type `ty`, with elements of type `element`.
fn array_of(element: &str, ty: &Type) -> String {
    match ty {
        Type::Array { count: Some(count), .. } if is_boxed(ty) => format!("::std::boxed::Box<[{element}; {count}]>"),
        Type::Array { count: Some(count), .. } => format!("[{element}; {count}]"),
        _ => format!("::std::vec::Vec<{element}>"),
    }
}
