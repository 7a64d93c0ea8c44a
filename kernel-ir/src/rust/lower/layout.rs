//! How Rust's types lie in memory, and naga's type for each.

use std::rc::Rc;

use naga::{ArraySize, Handle, StructMember, Type, TypeInner, VectorSize};

use super::Lowerer;
use super::builder::naga_scalar;
use crate::rust::Result;
use crate::rust::ty::{Head, Prim, Ty};

/// The most bytes in a type that has a fixed size.
const MAX_BYTES: u64 = 1 << 30;
/// The most scalars in a value that is not in a buffer or in workgroup memory.
const MAX_SCALARS: usize = 1 << 18;

/// A set of layout rules.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::rust) enum Space {
    /// WGSL's, where every narrow number takes a word. For variables and workgroup memory.
    Local,
    /// WGSL's, where narrow numbers keep their size.
    Buffer,
    /// std140.
    Uniform,
}

pub(in crate::rust) struct Layout {
    /// It means nothing if the layout is packed.
    pub(super) naga: Handle<Type>,
    pub size: u32,
    align: u32,
    /// The bytes of its smallest scalar. Under 4, the layout is packed, and naga has no type for it.
    pub(super) unit: u32,
    pub(super) has_atomics: bool,
    pub kind: LayoutKind,
}

impl Layout {
    pub(in crate::rust) fn fits_a_uniform(&self) -> bool {
        // std140 makes a type at most four times as large.
        self.unit >= 4 && !self.has_atomics && u64::from(self.size) * 4 <= MAX_BYTES
    }
}

pub(in crate::rust) enum LayoutKind {
    /// With `as_word`, memory holds a `u32`: 0 or 1 for a `bool`, and the bits for a float.
    Scalar { prim: Prim, as_word: bool },
    /// With `wrapped`, each of naga's elements is a struct around the element, which gives it its stride.
    Array { element: Rc<Layout>, len: Option<u32>, stride: u32, is_vector: bool, wrapped: bool },
    /// The parts, with their offsets.
    Struct(Vec<(u32, Rc<Layout>)>),
}

/// What a value is made of.
pub(super) enum Shape {
    Scalar(Prim),
    Atomic(Prim),
    /// The element, and the length unless it is a slice.
    Array(Ty, Option<usize>),
    Parts(Rc<[Ty]>),
    Ref(Ty),
}

impl Lowerer<'_> {
    pub(super) fn shape(&self, ty: &Ty) -> Result<Shape> {
        Ok(match ty {
            Ty::Prim(prim) => Shape::Scalar(*prim),
            Ty::Of(Head::Atomic, args) if let Ty::Prim(prim) = args[0] => Shape::Atomic(prim),
            Ty::Of(Head::Shared, args) => self.shape(&args[0])?,
            Ty::Of(Head::Ref | Head::RefMut, args) => Shape::Ref(args[0].clone()),
            Ty::Of(Head::Array | Head::Slice | Head::Vector, args) if ty.len() != Some(0) => {
                Shape::Array(args[0].clone(), ty.len())
            }
            Ty::Of(Head::Adt(adt), _) if adt.is_fieldless_enum() => Shape::Scalar(self.program.tags(adt)?.prim),
            _ => Shape::Parts(self.program.parts(ty).map_err(|error| self.placed(error))?),
        })
    }

    /// Checks that a value of this type is small enough to handle part by part.
    pub(super) fn require_small(&mut self, ty: &Ty) -> Result<()> {
        if self.weight(ty)? > MAX_SCALARS {
            let error =
                self.error(format!("`{ty}` has more than {MAX_SCALARS} numbers, which is too many for a value"));
            return Err(error.help("keep large arrays in a buffer"));
        }
        Ok(())
    }

    fn weight(&mut self, ty: &Ty) -> Result<usize> {
        if let Some(&weight) = self.weights.get(ty) {
            return Ok(weight);
        }
        let weight = match self.shape(ty)? {
            Shape::Array(element, len) => self.weight(&element)?.saturating_mul(len.unwrap_or(1)),
            Shape::Parts(parts) => {
                parts.iter().try_fold(0usize, |sum, part| self.weight(part).map(|w| sum.saturating_add(w)))?
            }
            _ => 1,
        };
        self.weights.insert(ty.clone(), weight.max(1));
        Ok(weight.max(1))
    }

    pub(in crate::rust) fn layout(&mut self, ty: &Ty, space: Space) -> Result<Rc<Layout>> {
        let key = (ty.clone(), space);
        if let Some(layout) = self.layouts.get(&key) {
            return Ok(Rc::clone(layout));
        }
        let layout = Rc::new(match self.shape(ty)? {
            Shape::Scalar(prim) => self.scalar_layout(prim, space, prim == Prim::Bool, false),
            // Few GPUs have float atomics in workgroup memory.
            Shape::Atomic(prim) => self.scalar_layout(prim, space, prim == Prim::F32 && space == Space::Local, true),
            Shape::Array(element, len) => {
                let is_vector = matches!((ty, &element), (Ty::Of(Head::Vector, _), Ty::Prim(_)));
                self.array_layout(&element, len, is_vector, space)?
            }
            Shape::Parts(parts) => self.struct_layout(ty, &parts, space)?,
            Shape::Ref(_) => {
                let error = self.error(format!("kernels cannot keep a `{ty}` in memory or in an array"));
                return Err(error.help("keep an index"));
            }
        });
        self.layouts.insert(key, Rc::clone(&layout));
        Ok(layout)
    }

    pub(super) fn scalar_layout(&mut self, prim: Prim, space: Space, as_word: bool, is_atomic: bool) -> Layout {
        let held = if as_word { naga::Scalar::U32 } else { naga_scalar(prim) };
        let naga = self.add_type(None, if is_atomic { TypeInner::Atomic(held) } else { TypeInner::Scalar(held) });
        let size = if prim.is_narrow() && space != Space::Local { prim.bits() / 8 } else { held.width.max(4).into() };
        Layout {
            naga,
            size,
            align: size,
            unit: size,
            has_atomics: is_atomic,
            kind: LayoutKind::Scalar { prim, as_word },
        }
    }

    fn array_layout(&mut self, element: &Ty, len: Option<usize>, is_vector: bool, space: Space) -> Result<Layout> {
        let element = self.layout(element, space)?;
        let own_stride = element.size.next_multiple_of(element.align);
        let align = match len {
            Some(len) if is_vector => element.size * len.next_power_of_two() as u32,
            _ if space == Space::Uniform => element.align.max(16),
            _ => element.align,
        };
        let stride = if is_vector { own_stride } else { own_stride.next_multiple_of(align) };
        let size = self.fixed_size(u64::from(stride) * len.unwrap_or(1) as u64)?;
        let (len, wrapped) = (len.map(|len| len as u32), stride != own_stride);
        let naga = match self.module.types[element.naga].inner {
            _ if element.unit < 4 => element.naga,
            TypeInner::Scalar(scalar) if is_vector => {
                let size = [VectorSize::Bi, VectorSize::Tri, VectorSize::Quad][len.unwrap_or(4) as usize - 2];
                self.add_type(None, TypeInner::Vector { size, scalar })
            }
            _ => {
                let members =
                    vec![StructMember { name: Some("value".into()), ty: element.naga, binding: None, offset: 0 }];
                let wrapper = TypeInner::Struct { members, span: stride };
                let base = if wrapped { self.add_type(Some("Padded".into()), wrapper) } else { element.naga };
                let size = len.and_then(std::num::NonZeroU32::new).map_or(ArraySize::Dynamic, ArraySize::Constant);
                self.add_type(None, TypeInner::Array { base, size, stride })
            }
        };
        let (unit, has_atomics) = (element.unit, element.has_atomics);
        Ok(Layout {
            naga,
            size,
            align,
            unit,
            has_atomics,
            kind: LayoutKind::Array { element, len, stride, is_vector, wrapped },
        })
    }

    fn struct_layout(&mut self, ty: &Ty, parts: &[Ty], space: Space) -> Result<Layout> {
        let adt = ty.adt().map(|(adt, _)| adt);
        let names = adt.filter(|adt| !adt.is_enum && adt.variants[0].braced).map(|adt| &adt.variants[0].fields);
        let (mut fields, mut members) = (Vec::new(), Vec::new());
        let (mut end, mut align, mut unit, mut has_atomics) =
            (0u32, if space == Space::Uniform { 16 } else { 1 }, 8, false);
        for (position, part) in parts.iter().enumerate() {
            let layout = self.layout(part, space)?;
            let offset = end.next_multiple_of(layout.align);
            end = self.fixed_size(u64::from(offset) + u64::from(layout.size))?;
            (align, unit, has_atomics) =
                (align.max(layout.align), unit.min(layout.unit), has_atomics || layout.has_atomics);
            let name = names.map_or_else(|| format!("part{position}"), |fields| fields[position].name.clone());
            members.push(StructMember { name: Some(name), ty: layout.naga, binding: None, offset });
            fields.push((offset, layout));
        }
        // naga has no empty structs, so a word stands in for one.
        let (size, align) = if parts.is_empty() { (4, 4) } else { (end.next_multiple_of(align), align) };
        let naga = if parts.is_empty() || unit < 4 {
            self.scalar_type(Prim::U32)
        } else {
            self.add_type(Some(adt.map_or("Tuple", |adt| &adt.name).into()), TypeInner::Struct { members, span: size })
        };
        Ok(Layout { naga, size, align, unit, has_atomics, kind: LayoutKind::Struct(fields) })
    }

    fn fixed_size(&self, bytes: u64) -> Result<u32> {
        let too_large = || self.error("this type takes more than 1 GiB").help("use a slice");
        if bytes <= MAX_BYTES { Ok(bytes as u32) } else { Err(too_large()) }
    }
}
