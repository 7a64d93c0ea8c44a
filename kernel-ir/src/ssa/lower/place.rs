//! Pointers, and the memories behind variables.
//!
//! A buffer keeps the module's layout. Any other variable becomes one memory per *leaf*, which is a scalar field however
//! deep in structs it lies. Arrays, matrices and vectors around a leaf are the dimensions of its memory. So each memory
//! has one type, and a computed index into one field does not keep the others from becoming values.

use std::rc::Rc;

use kernel_source::Diagnostic;
use naga::{ArraySize, Handle, Scalar, ScalarKind, TypeInner};

use super::{Lowerer, Result};
use crate::ssa::{Access, MemoryId, Op, Space, Type, Unary, Value};

/// Up to this many cells are zeroed one by one, which lets them become values.
const MAX_UNROLLED_FILL: u32 = 128;
/// The largest variable of one invocation.
const MAX_PRIVATE_BYTES: u32 = 64 << 10;

/// A leaf's scalar, and how many of them one value of the type has.
pub(super) type Leaf = (Scalar, u32);

#[derive(Clone)]
pub(super) struct Place {
    /// The buffer, or the memory of the first leaf.
    memory: MemoryId,
    /// Indices with their strides. In a buffer they count bytes; elsewhere, values of the place's type.
    terms: Vec<(Value, u32)>,
    offset: u32,
    /// Conditions under which every index is in range.
    guards: Vec<Value>,
}

impl Place {
    pub(super) fn buffer(memory: MemoryId) -> Self {
        Self { memory, terms: Vec::new(), offset: 0, guards: Vec::new() }
    }

    pub(super) fn memory(&self) -> MemoryId {
        self.memory
    }
}

/// The parts of an array, matrix or vector.
pub(super) struct Elements {
    pub(super) ty: TypeInner,
    /// `None` for a runtime-sized array.
    pub(super) count: Option<u32>,
    stride: u32,
}

/// The bytes of a buffer that come before any runtime-sized array.
pub(super) fn fixed_bytes(module: &naga::Module, ty: Handle<naga::Type>) -> u32 {
    let is_dynamic = |ty| module.types[ty].inner.is_dynamically_sized(&module.types);
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } if is_dynamic(ty) => members.last().map_or(0, |tail| tail.offset),
        _ if is_dynamic(ty) => 0,
        sized => sized.size(module.to_ctx()),
    }
}

impl Lowerer<'_> {
    /// The type that holds a scalar while it is computed with.
    pub(super) fn value_type(&self, scalar: Scalar) -> Result<Type> {
        Ok(match (scalar.kind, scalar.width) {
            (ScalarKind::Bool, _) => Type::Bool,
            (ScalarKind::Sint | ScalarKind::Uint, 4) => Type::I32,
            (ScalarKind::Sint | ScalarKind::Uint, 8) => Type::I64,
            (ScalarKind::Float, 2 | 4) => Type::F32,
            (ScalarKind::Float, 8) => Type::F64,
            _ => return Err(self.unsupported("a 16-bit integer")),
        })
    }

    pub(super) fn elements(&self, ty: &TypeInner) -> Result<Elements> {
        let (ty, count, stride) = match *ty {
            TypeInner::Vector { size, scalar } => (TypeInner::Scalar(scalar), Some(size as u32), scalar.width.into()),
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = (rows as u32).next_power_of_two() * u32::from(scalar.width);
                (TypeInner::Vector { size: rows, scalar }, Some(columns as u32), stride)
            }
            TypeInner::Array { base, size: ArraySize::Constant(count), stride } => {
                (self.inner(base).clone(), Some(count.get()), stride)
            }
            TypeInner::Array { base, size: ArraySize::Dynamic, stride } => (self.inner(base).clone(), None, stride),
            _ => return Err(self.unsupported("a value of this type")),
        };
        Ok(Elements { ty, count, stride })
    }

    /// The type behind a pointer.
    pub(super) fn pointee(&self, pointer: &TypeInner) -> TypeInner {
        match *pointer {
            TypeInner::Pointer { base, .. } => self.inner(base).clone(),
            TypeInner::ValuePointer { size: Some(size), scalar, .. } => TypeInner::Vector { size, scalar },
            TypeInner::ValuePointer { size: None, scalar, .. } => TypeInner::Scalar(scalar),
            ref value => value.clone(),
        }
    }

    pub(super) fn leaves(&self, ty: &TypeInner) -> Result<Vec<Leaf>> {
        Ok(match ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => vec![(*scalar, 1)],
            TypeInner::Struct { members, .. } => {
                members.iter().map(|member| self.leaves(self.inner(member.ty))).collect::<Result<Vec<_>>>()?.concat()
            }
            _ => {
                let elements = self.elements(ty)?;
                let repeat = |(scalar, count): Leaf| (scalar, count.saturating_mul(elements.count.unwrap_or(0)));
                self.leaves(&elements.ty)?.into_iter().map(repeat).collect()
            }
        })
    }

    pub(super) fn scalar_count(&self, ty: &TypeInner) -> Result<usize> {
        Ok(self.leaves(ty)?.iter().map(|&(_, count)| count as usize).sum())
    }

    /// Makes the memories of a variable, with arbitrary content.
    pub(super) fn declare(&mut self, space: Space, ty: &TypeInner) -> Result<Place> {
        let first = MemoryId(self.builder.memories.len() as u32);
        for (scalar, count) in self.leaves(ty)? {
            let cell = if scalar == Scalar::F16 && space == Space::Workgroup { 2 } else { scalar.width.max(4) };
            let memory = self.builder.add_memory(space.clone(), cell, count);
            if space == Space::Private && self.builder[memory].bytes > MAX_PRIVATE_BYTES {
                let message = format!("a variable of one invocation may take at most {MAX_PRIVATE_BYTES} bytes");
                return Err(Diagnostic::error(self.builder.span, message).help("keep the data in a storage buffer"));
            }
        }
        Ok(Place::buffer(first))
    }

    /// Makes a variable that starts as `first`, or as zero.
    pub(super) fn declare_private(&mut self, ty: &TypeInner, first: Option<&[Value]>) -> Result<Place> {
        let place = self.declare(Space::Private, ty)?;
        match first {
            Some(first) => self.store(&place, ty, first)?,
            None => self.store_zero(&place, ty)?,
        }
        Ok(place)
    }

    /// Puts a value where it can be indexed.
    pub(super) fn spill(&mut self, ty: &TypeInner, scalars: Rc<[Value]>) -> Result<Place> {
        let Some(patterns) = scalars.iter().map(|&value| self.builder.constant(value)).collect::<Option<Vec<_>>>()
        else {
            return self.declare_private(ty, Some(&scalars));
        };
        let key = (scalars, self.leaves(ty)?);
        if let Some(place) = self.tables.get(&key) {
            return Ok(place.clone());
        }
        let place = Place::buffer(MemoryId(self.builder.memories.len() as u32));
        let mut tables = vec![Vec::new(); key.1.len()];
        let mut order = Vec::new();
        self.leaf_order(ty, 0, &mut order)?;
        order.into_iter().zip(patterns).for_each(|(leaf, bits)| tables[leaf].push(bits));
        for (cells, &(scalar, count)) in tables.into_iter().zip(&key.1) {
            self.builder.add_memory(Space::Table(cells), scalar.width.max(4), count);
        }
        self.tables.insert(key, place.clone());
        Ok(place)
    }

    /// Lists the leaf of each scalar of a value, and returns the leaf after the last.
    pub(super) fn leaf_order(&self, ty: &TypeInner, first: usize, order: &mut Vec<usize>) -> Result<usize> {
        match ty {
            TypeInner::Scalar(_) | TypeInner::Atomic(_) => {
                order.push(first);
                Ok(first + 1)
            }
            TypeInner::Struct { members, .. } => {
                members.iter().try_fold(first, |leaf, member| self.leaf_order(self.inner(member.ty), leaf, order))
            }
            _ => {
                let elements = self.elements(ty)?;
                (0..elements.count.unwrap_or(0)).try_fold(first, |_, _| self.leaf_order(&elements.ty, first, order))
            }
        }
    }

    /// A struct's member, or an element at a fixed position.
    pub(super) fn part(&mut self, place: &Place, ty: &TypeInner, position: u32) -> Result<Place> {
        let TypeInner::Struct { members, .. } = ty else {
            let index = self.builder.int(position);
            return self.element(place, ty, index);
        };
        let mut part = place.clone();
        if self.builder[place.memory].is_buffer() {
            part.offset += members[position as usize].offset;
        } else {
            for earlier in &members[..position as usize] {
                part.memory.0 += self.leaves(self.inner(earlier.ty))?.len() as u32;
            }
        }
        Ok(part)
    }

    pub(super) fn element(&mut self, place: &Place, ty: &TypeInner, index: Value) -> Result<Place> {
        let Elements { count, mut stride, .. } = self.elements(ty)?;
        let mut element = place.clone();
        if !self.builder[place.memory].is_buffer() {
            element.scale(count.unwrap_or(0));
            stride = 1;
        }
        match (self.builder.constant(index), count) {
            (Some(position), Some(count)) if position < count.into() => element.offset += position as u32 * stride,
            _ => {
                let length = self.length(place, ty)?;
                element.guards.push(self.builder.less(index, length));
                element.terms.push((index, stride));
            }
        }
        Ok(element)
    }

    pub(super) fn length(&mut self, array: &Place, ty: &TypeInner) -> Result<Value> {
        let Elements { count, stride, .. } = self.elements(ty)?;
        if let Some(count) = count {
            return Ok(self.builder.int(count));
        }
        let bytes = self.builder.floating(Type::I32, Op::Length(array.memory));
        let tail = self.builder.sub(bytes, array.offset);
        Ok(self.builder.div(tail, stride))
    }

    /// The cell of a scalar's place.
    pub(super) fn access(&mut self, place: &Place, scalar: Scalar) -> Access {
        let b = &mut self.builder;
        let (bytes, unit) =
            if b[place.memory].is_buffer() { (scalar.width, scalar.width) } else { (b[place.memory].cell, 1) };
        let mut index = b.int(place.offset / u32::from(unit));
        for &(term, stride) in &place.terms {
            let scaled = b.mul(term, stride / u32::from(unit));
            index = b.add(index, scaled);
        }
        let always = b.truth(true);
        let guard = place.guards.iter().fold(always, |all, &guard| b.and(all, guard));
        Access { memory: place.memory, bytes, index, guard }
    }

    /// The cells of a place, in the order of its scalars.
    fn cells(&mut self, place: &Place, ty: &TypeInner, cells: &mut Vec<(Access, Scalar)>) -> Result<()> {
        match ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                self.spend(1)?;
                cells.push((self.access(place, *scalar), *scalar));
            }
            TypeInner::Struct { members, .. } => {
                for (position, member) in (0..).zip(members) {
                    let part = self.part(place, ty, position)?;
                    self.cells(&part, self.inner(member.ty), cells)?;
                }
            }
            _ => {
                let elements = self.elements(ty)?;
                for position in 0..elements.count.unwrap_or(0) {
                    let part = self.part(place, ty, position)?;
                    self.cells(&part, &elements.ty, cells)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn load(&mut self, place: &Place, ty: &TypeInner) -> Result<Vec<Value>> {
        let mut cells = Vec::new();
        self.cells(place, ty, &mut cells)?;
        let load = |(access, scalar): (Access, Scalar)| {
            let ty = self.value_type(scalar)?;
            let b = &mut self.builder;
            Ok(if access.bytes == 2 {
                let bits = b.load(Type::I32, access);
                b.convert(Unary::FromHalf, ty, bits)
            } else {
                b.load(ty, access)
            })
        };
        cells.into_iter().map(load).collect()
    }

    pub(super) fn store(&mut self, place: &Place, ty: &TypeInner, scalars: &[Value]) -> Result<()> {
        let mut cells = Vec::new();
        self.cells(place, ty, &mut cells)?;
        let b = &mut self.builder;
        for (&(access, _), &value) in cells.iter().zip(scalars) {
            let value = if access.bytes == 2 { b.convert(Unary::ToHalf, Type::I32, value) } else { value };
            b.store(access, value);
        }
        Ok(())
    }

    pub(super) fn zero(&mut self, ty: &TypeInner) -> Result<Vec<Value>> {
        self.spend(self.scalar_count(ty)?)?;
        let (leaves, mut order) = (self.leaves(ty)?, Vec::new());
        self.leaf_order(ty, 0, &mut order)?;
        order.into_iter().map(|leaf| self.value_type(leaves[leaf].0).map(|ty| self.builder.bits(ty, 0))).collect()
    }

    pub(super) fn store_zero(&mut self, place: &Place, ty: &TypeInner) -> Result<()> {
        if self.builder[place.memory].space != Space::Private || self.scalar_count(ty)? <= MAX_UNROLLED_FILL as usize {
            let zero = self.zero(ty)?;
            return self.store(place, ty, &zero);
        }
        for (position, (scalar, count)) in (0..).zip(self.leaves(ty)?) {
            let mut leaf = Place { memory: MemoryId(place.memory.0 + position), ..place.clone() };
            leaf.scale(count);
            let first = self.access(&leaf, scalar);
            let stored = self.value_type(scalar)?;
            let (start, end, zero) = (self.builder.int(0), self.builder.int(count), self.builder.bits(stored, 0));
            self.builder.count(start, end, 1, |b, cell| {
                let index = b.add(first.index, cell);
                b.store(Access { index, ..first }, zero);
            });
        }
        Ok(())
    }
}

impl Place {
    /// Counts in parts, of which each value has `count`.
    fn scale(&mut self, count: u32) {
        self.terms.iter_mut().for_each(|(_, stride)| *stride *= count);
        self.offset *= count;
    }
}
