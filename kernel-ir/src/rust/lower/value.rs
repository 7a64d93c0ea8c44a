//! What an expression stands for while it is lowered.

use std::cell::RefCell;
use std::rc::Rc;

use naga::{Expression, Handle};

use super::helpers::PackedBuffer;
use super::layout::Layout;
use super::variables::ReferenceVariable;
use super::{Flow, Stop};
use crate::rust::ty::{Prim, Ty};

/// A number or a `bool`.
///
/// At run time a narrow integer is a 32-bit one within its range, and a 16-bit float is its bits in a `u32`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::rust) struct Scalar {
    pub prim: Prim,
    pub(super) source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// The bits, with zeros above them.
    Known(u64),
    Computed(Handle<Expression>),
}

impl Scalar {
    pub(super) fn computed(prim: Prim, expression: Handle<Expression>) -> Self {
        Self { prim, source: Source::Computed(expression) }
    }

    /// The scalar with the low bits of `value`.
    pub(super) fn of(prim: Prim, value: i128) -> Self {
        Self { prim, source: Source::Known(value as u64 & (u64::MAX >> (64 - prim.bits()))) }
    }

    pub(super) fn truth(value: bool) -> Self {
        Self::of(Prim::Bool, value.into())
    }

    pub(super) fn index(value: usize) -> Self {
        Self::of(Prim::Usize, value as i128)
    }

    /// The nearest `f32` or `f64`.
    pub(super) fn float(prim: Prim, value: f64) -> Self {
        Self::of(prim, if prim == Prim::F32 { (value as f32).to_bits().into() } else { value.to_bits().into() })
    }

    /// The value of a known integer or `bool`, or the bits of a known float.
    pub(in crate::rust) fn known(self) -> Option<i128> {
        let Source::Known(bits) = self.source else { return None };
        let unused = 64 - self.prim.bits();
        Some(if self.prim.is_signed() { (((bits << unused) as i64) >> unused).into() } else { bits.into() })
    }

    pub(in crate::rust) fn known_float(self) -> Option<f64> {
        match (self.prim, self.source) {
            (Prim::F16, Source::Known(bits)) => Some(half::f16::from_bits(bits as u16).to_f64()),
            (Prim::Bf16, Source::Known(bits)) => Some(half::bf16::from_bits(bits as u16).to_f64()),
            (Prim::F32, Source::Known(bits)) => Some(f32::from_bits(bits as u32).into()),
            (Prim::F64, Source::Known(bits)) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(in crate::rust) enum Value {
    /// Also an enum with no fields.
    Scalar(Scalar),
    /// A tuple, struct, vector or array. An enum is its tag, then the fields of all its variants.
    Parts(Rc<Vec<Value>>),
    /// An array with this many elements, left in memory that cannot change.
    Array(Rc<Storage>, usize),
    Ref(Place),
    Text(Rc<str>),
    /// A field of a variant that the value cannot be. Code that uses it never runs.
    Absent,
}

impl Value {
    pub(super) fn unit() -> Self {
        Self::parts(Vec::new())
    }

    pub(super) fn parts(parts: Vec<Self>) -> Self {
        Self::Parts(Rc::new(parts))
    }

    pub(super) fn scalar(&self) -> Flow<Scalar> {
        if let Self::Scalar(scalar) = self { Ok(*scalar) } else { Err(Stop::Diverged) }
    }

    /// What a reference points to.
    pub(super) fn target(&self) -> Flow<&Place> {
        if let Self::Ref(place) = self { Ok(place) } else { Err(Stop::Diverged) }
    }

    pub(in crate::rust) fn known_integer(&self) -> Option<i128> {
        self.scalar().ok().filter(|scalar| scalar.known_float().is_none())?.known()
    }

    /// Whether it depends on nothing that happens at run time.
    pub(super) fn is_known(&self) -> bool {
        match self {
            Self::Scalar(scalar) => scalar.known().is_some(),
            Self::Parts(parts) => parts.iter().all(Self::is_known),
            Self::Ref(place) => {
                let indices =
                    place.steps.iter().map(Step::index).chain(place.window.iter().flat_map(|w| [w.start, w.len]));
                matches!(&*place.root, Storage::Value { value, .. } if value.is_known()) && { indices }
                    .all(|index| index.known().is_some())
            }
            Self::Array(..) => false,
            Self::Text(_) | Self::Absent => true,
        }
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

/// Somewhere to load from or store to. Its indices are checked already, and nothing is written until it is used.
#[derive(Clone)]
pub(in crate::rust) struct Place {
    pub(super) root: Rc<Storage>,
    pub(super) steps: Vec<Step>,
    /// For a slice, its part of the array that the steps lead to.
    pub(super) window: Option<Window>,
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub start: Scalar,
    pub len: Scalar,
}

#[derive(Clone)]
pub(super) enum Step {
    Part(usize),
    /// An element, with its type.
    Element(Scalar, Ty),
}

impl Step {
    pub(super) fn index(&self) -> Scalar {
        match self {
            Self::Part(position) => Scalar::index(*position),
            Self::Element(index, _) => *index,
        }
    }
}

impl Place {
    pub(super) fn new(root: Storage) -> Self {
        Self { root: Rc::new(root), steps: Vec::new(), window: None }
    }

    pub(super) fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        Self { window: None, ..self }
    }
}

pub(in crate::rust) enum Storage {
    /// A value that never changes, made inside this many blocks.
    Value {
        value: Value,
        ty: Ty,
        depth: usize,
    },
    /// A variable of a constant's evaluation.
    Cell(RefCell<Value>),
    /// A variable that is a tuple, struct or enum.
    Parts(Vec<Rc<Storage>>),
    Reference(RefCell<ReferenceVariable>),
    Memory(Memory),
    /// Part of a buffer that holds narrow numbers, from this many of the buffer's units on.
    Packed {
        buffer: Rc<PackedBuffer>,
        offset: Scalar,
        layout: Rc<Layout>,
    },
    /// The option with the position that `tag` gives. They all have this type.
    Choice {
        tag: Scalar,
        options: Vec<Place>,
        ty: Ty,
    },
}

/// One of naga's variables, or part of one.
#[derive(Clone)]
pub(in crate::rust) struct Memory {
    pub(super) expression: Handle<Expression>,
    pub(super) layout: Rc<Layout>,
    pub(super) kind: MemoryKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MemoryKind {
    Local,
    Workgroup,
    Buffer {
        writable: bool,
    },
    Uniform,
    /// The expression is the value itself, and not a pointer.
    Loaded,
}

impl MemoryKind {
    pub(super) fn can_change(self) -> bool {
        matches!(self, Self::Local | Self::Workgroup | Self::Buffer { writable: true })
    }
}
