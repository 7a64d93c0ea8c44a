//! Variables as bytes, and every load and store with its checks.

use std::rc::Rc;

use kernel_ir::interface::{ResourceType, Type as Declared};
use kernel_ir::{Language, Module, span_of};
use kernel_source::Diagnostic;
use naga::{AddressSpace, ArraySize, GlobalVariable, Handle, Scalar, Span, Type, TypeInner};

use crate::races::{Access, Shadow};
use crate::report::Finding;
use crate::workgroup::{Column, Lane, Workgroup};

/// A scalar inside a value, with the bytes before it.
pub(crate) type Leaf = (usize, Scalar);

/// The words of a pointer: the offset, and then any index that was out of range plus 2^32, with the length that it passed.
pub(crate) type Address = [u64; 3];

pub(crate) struct Memory {
    name: String,
    ty: Handle<Type>,
    /// The true type of a Rust buffer with narrow numbers, which to naga is an array of words.
    packed: Option<Declared>,
    space: AddressSpace,
    pub bytes: Vec<u8>,
    /// The bytes of each invocation's own copy, or 0 if they share one.
    per_lane: usize,
    /// Only for what can be raced on.
    shadow: Option<Shadow>,
}

/// How a scalar is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Memory {
    pub(crate) fn new(module: &Module, variable: &GlobalVariable) -> Self {
        let declared = module.declarations.variables.iter().find(|it| Some(&it.global) == variable.name.as_ref());
        let name = declared.map(|it| &it.name).or(variable.name.as_ref()).cloned().unwrap_or_default();
        let packed = declared.filter(|_| module.language == Language::Rust).and_then(|it| match &it.ty {
            ResourceType::Storage { ty, .. } if has_narrow_numbers(ty) => Some(ty.clone()),
            _ => None,
        });
        Self { name, ty: variable.ty, packed, space: variable.space, bytes: Vec::new(), per_lane: 0, shadow: None }
    }

    pub(crate) fn local(naga: &naga::Module, variable: &naga::LocalVariable, lanes: usize) -> Self {
        let (name, space) = (variable.name.clone().unwrap_or_default(), AddressSpace::Function);
        let mut memory =
            Self { name, ty: variable.ty, packed: None, space, bytes: Vec::new(), per_lane: 0, shadow: None };
        memory.reset(naga, lanes);
        memory
    }

    pub(crate) fn bind(&mut self, bytes: Vec<u8>, is_written: bool) {
        (self.bytes, self.shadow) = (bytes, is_written.then(Shadow::default));
    }

    /// Zeroes a variable that is not bound.
    pub(crate) fn reset(&mut self, naga: &naga::Module, lanes: usize) {
        let size = naga.types[self.ty].inner.size(naga.to_ctx()) as usize;
        let is_shared = self.space == AddressSpace::WorkGroup;
        (self.per_lane, self.shadow) = if is_shared { (0, Some(Shadow::default())) } else { (size, None) };
        self.bytes = vec![0; if is_shared { size } else { size * lanes }];
    }

    /// The scalar at an offset as the source would name it, such as `tile[3].x`.
    fn element_name(&self, naga: &naga::Module, mut offset: usize) -> String {
        match &self.packed {
            Some(Declared::Array { element, stride, .. }) if matches!(**element, Declared::Scalar(_)) => {
                return format!("{}[{}]", self.name, offset / *stride as usize);
            }
            Some(_) => return format!("{} at byte {offset}", self.name),
            None => {}
        }
        let (mut name, mut ty) = (self.name.clone(), naga.types[self.ty].inner.clone());
        loop {
            ty = match (&ty, Elements::of(naga, &ty)) {
                (TypeInner::Struct { members, .. }, _) => {
                    let Some(member) = members.iter().rfind(|member| member.offset as usize <= offset) else {
                        return name;
                    };
                    offset -= member.offset as usize;
                    name = format!("{name}.{}", member.name.as_deref().unwrap_or("_"));
                    naga.types[member.ty].inner.clone()
                }
                (_, Some(elements)) => {
                    name = format!("{name}[{}]", offset / elements.stride);
                    offset %= elements.stride;
                    elements.ty
                }
                (_, None) => return name,
            };
        }
    }
}

fn has_narrow_numbers(ty: &Declared) -> bool {
    match ty {
        Declared::Array { element, .. } => has_narrow_numbers(element),
        Declared::Struct(declared) => declared.fields.iter().any(|field| has_narrow_numbers(&field.ty)),
        _ => ty.size() < 4,
    }
}

/// The parts of an array, matrix or vector.
pub(crate) struct Elements {
    pub ty: TypeInner,
    /// `None` if the buffer's size decides.
    pub count: Option<usize>,
    pub stride: usize,
}

impl Elements {
    pub(crate) fn of(naga: &naga::Module, ty: &TypeInner) -> Option<Self> {
        let (ty, count, stride) = match *ty {
            TypeInner::Vector { size, scalar } => (TypeInner::Scalar(scalar), Some(size as usize), scalar.width.into()),
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = (rows as usize).next_power_of_two() * usize::from(scalar.width);
                (TypeInner::Vector { size: rows, scalar }, Some(columns as usize), stride)
            }
            TypeInner::Array { base, size, stride } => {
                let count = if let ArraySize::Constant(count) = size { Some(count.get() as usize) } else { None };
                (naga.types[base].inner.clone(), count, stride as usize)
            }
            _ => return None,
        };
        Some(Self { ty, count, stride })
    }
}

/// The number of scalars in a value.
pub(crate) fn width(naga: &naga::Module, ty: &TypeInner) -> usize {
    match *ty {
        TypeInner::Vector { size, .. } => size as usize,
        TypeInner::Matrix { columns, rows, .. } => columns as usize * rows as usize,
        TypeInner::Array { base, size: ArraySize::Constant(count), .. } => {
            count.get() as usize * width(naga, &naga.types[base].inner)
        }
        TypeInner::Struct { ref members, .. } => {
            members.iter().map(|member| width(naga, &naga.types[member.ty].inner)).sum()
        }
        TypeInner::Pointer { .. } | TypeInner::ValuePointer { .. } => Address::default().len(),
        _ => 1,
    }
}

fn collect_leaves(naga: &naga::Module, ty: &TypeInner, offset: usize, leaves: &mut Vec<Leaf>) {
    match (ty, Elements::of(naga, ty)) {
        (TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar), _) => leaves.push((offset, *scalar)),
        (TypeInner::Struct { members, .. }, _) => {
            for member in members {
                collect_leaves(naga, &naga.types[member.ty].inner, offset + member.offset as usize, leaves);
            }
        }
        (_, Some(Elements { ty, count, stride })) => {
            (0..count.unwrap_or(0)).for_each(|index| collect_leaves(naga, &ty, offset + index * stride, leaves));
        }
        (_, None) => {}
    }
}

/// The type that a pointer points to.
pub(crate) fn pointee(naga: &naga::Module, pointer: &TypeInner) -> TypeInner {
    match *pointer {
        TypeInner::Pointer { base, .. } => naga.types[base].inner.clone(),
        TypeInner::ValuePointer { size: Some(size), scalar, .. } => TypeInner::Vector { size, scalar },
        TypeInner::ValuePointer { size: None, scalar, .. } => TypeInner::Scalar(scalar),
        ref value => value.clone(),
    }
}

impl Workgroup<'_> {
    /// The scalars that a pointer of this type reaches.
    pub(crate) fn leaves_behind(&mut self, pointer: &TypeInner) -> Rc<[Leaf]> {
        let naga = &self.module.naga;
        let collect = || {
            let mut leaves = Vec::new();
            collect_leaves(naga, &pointee(naga, pointer), 0, &mut leaves);
            leaves.into()
        };
        match *pointer {
            TypeInner::Pointer { base, .. } => Rc::clone(self.leaves.entry(base).or_insert_with(collect)),
            _ => collect(),
        }
    }

    /// Gives each invocation's copy of a variable its first value.
    pub(crate) fn initialise(&mut self, memory: usize, value: &[u64]) {
        let leaves =
            self.leaves_behind(&TypeInner::Pointer { base: self.memories[memory].ty, space: AddressSpace::Function });
        for lane in 0..self.lanes.len() {
            for (&(offset, scalar), &bits) in leaves.iter().zip(value) {
                self.access(memory, lane, offset, scalar.width.into(), Use::Write, bits, Span::UNDEFINED);
            }
        }
    }

    /// The offset that an invocation's pointer has, unless an index on the way was out of range.
    pub(crate) fn offset(&mut self, pointer: &Column, lane: Lane, span: Span) -> Option<usize> {
        let &[offset, index, len] = pointer.of(lane) else { return None };
        if index != 0 {
            let name = format!("`{}`", self.memories[pointer.memory].name);
            self.bad_index(&name, index.wrapping_sub(1 << 32) as i64, len as usize, lane, span);
        }
        (index == 0).then_some(offset as usize)
    }

    pub(crate) fn bad_index(&mut self, what: &str, index: i64, len: usize, lane: Lane, span: Span) {
        let (who, group) = (self.namer(), self.clock.group);
        let message = || format!("{} uses the index {index} in {what}, where the length is {len}", who(group, lane));
        self.findings.at(Finding::BadIndex, span, message);
    }

    /// Reads or writes one scalar, and gives its old bits. Past the end of the memory there are only zeros.
    #[expect(clippy::too_many_arguments, reason = "each is a part of the access")]
    pub(crate) fn access(
        &mut self,
        memory: usize,
        lane: Lane,
        offset: usize,
        bytes: usize,
        how: Use,
        bits: u64,
        span: Span,
    ) -> u64 {
        if self.memories[memory].shadow.is_some() {
            self.watch(memory, lane, offset, how, span);
        }
        let memory = &mut self.memories[memory];
        let start = offset + lane * memory.per_lane;
        let Some(place) = memory.bytes.get_mut(start..start + bytes) else { return 0 };
        let mut old = [0; 8];
        old[..bytes].copy_from_slice(place);
        if matches!(how, Use::Write | Use::AtomicWrite) {
            place.copy_from_slice(&bits.to_le_bytes()[..bytes]);
        }
        u64::from_le_bytes(old)
    }

    fn watch(&mut self, memory: usize, lane: Lane, offset: usize, how: Use, span: Span) {
        let (naga, who, memory) = (&self.module.naga, self.namer(), &mut self.memories[memory]);
        let is_storage = memory.space != AddressSpace::WorkGroup;
        let now = self.clock.stamp(lane, is_storage, span);
        let cell = memory.shadow.get_or_insert_default().entry(offset).or_default();
        let is_unwritten = !is_storage && !cell.is_written && matches!(how, Use::Read | Use::AtomicRead);
        cell.is_written |= how == Use::AtomicWrite;
        let race = match how {
            Use::Read => cell.read(now).map(|write| (write, true)),
            Use::Write => cell.write(now),
            Use::AtomicRead | Use::AtomicWrite => None,
        };
        let element = || memory.element_name(naga, offset);
        if is_unwritten {
            let message =
                || format!("{} reads `{}`, which nothing wrote, so it is zero", who(now.group, lane), element());
            self.findings.at(Finding::Unwritten, span, message);
        }
        if let Some((earlier, was_write)) = race {
            let verb = |is_write| if is_write { "writes" } else { "reads" };
            let actor = |access: Access| who(access.group, access.lane.into());
            self.findings.add(Finding::Race, [span, earlier.span], || {
                let (first, second) = (verb(was_write), verb(how == Use::Write));
                let message = format!(
                    "data race on `{}`: {} {first} it, and {} {second} it",
                    element(),
                    actor(earlier),
                    actor(now)
                );
                let error =
                    Diagnostic::error(span_of(span), message).label(span_of(earlier.span), "the earlier access");
                error.help(match is_storage {
                    _ if earlier.group != now.group => "nothing orders workgroups: use atomics, or a second launch",
                    true => "put a barrier for storage between them, or use atomics",
                    false => "put a barrier for workgroup memory between them, or use atomics",
                })
            });
        }
    }
}
