//! Loads and stores, for every kind of [`Storage`].

use std::rc::Rc;

use naga::{BinaryOperator as Op, Expression, Handle, Statement};

use super::builder::{DEAR, literal};
use super::helpers::PackedBuffer;
use super::layout::{Layout, LayoutKind, Shape, Space};
use super::value::{Memory, MemoryKind, Place, Scalar, Step, Storage, Value, Window};
use super::{Flow, Lowerer, Stop};
use crate::rust::Result;
use crate::rust::ty::{Head, Prim, Ty};

/// The position that a step takes among `len` parts. One out of range follows a check that must fail.
fn known_position(step: &Step, len: usize) -> Flow<Option<usize>> {
    match step.index().known() {
        Some(position) if position as usize >= len => Err(Stop::Diverged),
        position => Ok(position.map(|position| position as usize)),
    }
}

impl Layout {
    fn len(&self) -> usize {
        match &self.kind {
            LayoutKind::Scalar { .. } => 0,
            LayoutKind::Array { len, .. } => len.map_or(usize::MAX, |len| len as usize),
            LayoutKind::Struct(fields) => fields.len(),
        }
    }

    fn part(self: &Rc<Self>, position: usize) -> &Rc<Self> {
        match &self.kind {
            LayoutKind::Scalar { .. } => self,
            LayoutKind::Array { element, .. } => element,
            LayoutKind::Struct(fields) => &fields[position].1,
        }
    }

    fn is_array(&self) -> bool {
        matches!(self.kind, LayoutKind::Array { is_vector: false, .. })
    }
}

impl Lowerer<'_> {
    /// The element of an array or slice at an index that is checked.
    pub(super) fn element(&mut self, place: Place, index: Scalar, ty: Ty) -> Place {
        let index = place.window.map_or(index, |window| self.binary(Op::Add, window.start, index));
        place.then(Step::Element(index, ty))
    }

    /// A range of an array or slice that is checked.
    pub(super) fn window(&mut self, place: Place, start: Scalar, len: Scalar) -> Place {
        let start = place.window.map_or(start, |window| self.binary(Op::Add, window.start, start));
        Place { window: Some(Window { start, len }), ..place }
    }

    /// Loads a value of type `ty`.
    pub(super) fn load(&mut self, place: &Place, ty: &Ty) -> Flow<Value> {
        if place.window.is_none() {
            return self.load_from(&place.root, &place.steps);
        }
        let ty = self.resolve(ty);
        let parts = self.window_elements(place, &ty)?.into_iter().map(|part| self.load_from(&part.root, &part.steps));
        Ok(Value::parts(parts.collect::<Flow<_>>()?))
    }

    /// Stores a value of type `ty`.
    pub(super) fn store(&mut self, place: &Place, value: &Value, ty: &Ty) -> Flow<()> {
        if place.window.is_none() {
            return self.store_in(&place.root, &place.steps, value);
        }
        let ty = self.resolve(ty);
        let (places, values) = (self.window_elements(place, &ty)?, self.split(value)?);
        places.iter().zip(&*values).try_for_each(|(part, value)| self.store_in(&part.root, &part.steps, value))
    }

    /// The elements of an array that is a range of another.
    fn window_elements(&mut self, place: &Place, array: &Ty) -> Result<Vec<Place>> {
        let (Some(element), Some(len)) = (array.element(), array.len()) else {
            return Err(self.error(format!("a `{array}` cannot be copied as a whole")));
        };
        self.spend(len)?;
        Ok((0..len).map(|index| self.element(place.clone(), Scalar::index(index), element.clone())).collect())
    }

    /// The parts of a tuple, struct or array.
    pub(super) fn split(&mut self, value: &Value) -> Flow<Rc<Vec<Value>>> {
        match value {
            Value::Parts(parts) => Ok(Rc::clone(parts)),
            Value::Array(root, len) => {
                (0..*len).map(|index| self.load_from(root, &[Step::Part(index)])).collect::<Flow<_>>().map(Rc::new)
            }
            _ => Err(Stop::Diverged),
        }
    }

    pub(super) fn load_from(&mut self, root: &Storage, steps: &[Step]) -> Flow<Value> {
        self.spend(1)?;
        match (root, steps) {
            (Storage::Value { value, .. }, _) => self.project(value, steps),
            (Storage::Cell(cell), _) => self.project(&cell.borrow().clone(), steps),
            (Storage::Parts(parts), []) => {
                parts.iter().map(|part| self.load_from(part, &[])).collect::<Flow<_>>().map(Value::parts)
            }
            (Storage::Parts(parts), [step, rest @ ..]) => {
                self.load_from(&parts[known_position(step, parts.len())?.ok_or(Stop::Diverged)?], rest)
            }
            (Storage::Reference(variable), _) => self.load_reference(variable),
            (Storage::Memory(memory), _) => {
                let memory = self.walk(memory, steps)?;
                self.read(&memory)
            }
            (Storage::Packed { buffer, offset, layout }, _) => {
                let (offset, layout) = self.walk_packed(buffer, *offset, layout, steps)?;
                self.read_packed(buffer, offset, &layout)
            }
            (Storage::Choice { tag, options, ty }, _) => {
                let ty = self.type_after(ty, steps)?;
                self.choose(*tag, options, steps, &ty, &mut |this, place| this.load_from(&place.root, &place.steps))
            }
        }
    }

    pub(super) fn store_in(&mut self, root: &Storage, steps: &[Step], value: &Value) -> Flow<()> {
        self.spend(1)?;
        match (root, steps) {
            _ if matches!(value, Value::Absent) => Ok(()),
            (Storage::Cell(cell), _) => {
                let mut whole = cell.borrow_mut();
                let part = steps.iter().try_fold(&mut *whole, |whole, step| match (whole, step.index().known()) {
                    (Value::Parts(parts), Some(position)) => Rc::make_mut(parts).get_mut(position as usize),
                    _ => None,
                });
                *part.ok_or_else(|| self.not_constant())? = value.clone();
                Ok(())
            }
            (Storage::Parts(parts), []) => {
                parts.iter().zip(&*self.split(value)?).try_for_each(|(part, value)| self.store_in(part, &[], value))
            }
            (Storage::Parts(parts), [step, rest @ ..]) => {
                self.store_in(&parts[known_position(step, parts.len())?.ok_or(Stop::Diverged)?], rest, value)
            }
            (Storage::Reference(variable), _) => self.store_reference(variable, value.target()?),
            (Storage::Memory(memory), _) if memory.kind.can_change() => {
                let memory = self.walk(memory, steps)?;
                self.write(&memory, value)
            }
            (Storage::Packed { buffer, offset, layout }, _) if buffer.writable => {
                let (offset, layout) = self.walk_packed(buffer, *offset, layout, steps)?;
                self.write_packed(buffer, offset, &layout, value)
            }
            (Storage::Choice { tag, options, .. }, _) => {
                let store = &mut |this: &mut Self, place: &Place| {
                    this.store_in(&place.root, &place.steps, value).map(|()| Value::unit())
                };
                self.choose(*tag, options, steps, &Ty::unit(), store).map(drop)
            }
            _ => Err(self.error("cannot change this, as it is not `mut`").into()),
        }
    }

    /// Gives `visit` the variable of naga that a place is part of. `ty` is the type of its result.
    pub(super) fn with_memory(
        &mut self,
        place: &Place,
        ty: &Ty,
        visit: &mut dyn FnMut(&mut Self, &Memory) -> Flow<Value>,
    ) -> Flow<Value> {
        match &*place.root {
            Storage::Memory(memory) => {
                let memory = self.walk(memory, &place.steps)?;
                visit(self, &memory)
            }
            Storage::Choice { tag, options, .. } => {
                self.choose(*tag, options, &place.steps, ty, &mut |this, place| this.with_memory(place, ty, visit))
            }
            _ => Err(self.error("this must be in a buffer or in workgroup memory").into()),
        }
    }

    /// Gives `visit` each option, followed by `steps`, in a branch of its own.
    pub(super) fn choose(
        &mut self,
        tag: Scalar,
        options: &[Place],
        steps: &[Step],
        ty: &Ty,
        visit: &mut dyn FnMut(&mut Self, &Place) -> Flow<Value>,
    ) -> Flow<Value> {
        let (last, others) = options.split_last().ok_or(Stop::Diverged)?;
        let place = steps.iter().cloned().fold(last.clone(), Place::then);
        let is_last = if others.is_empty() {
            Scalar::truth(true)
        } else {
            self.binary(Op::Equal, tag, Scalar::index(others.len()))
        };
        self.branch(is_last, ty, &mut |this, taken| match taken {
            true => visit(this, &place),
            false => this.choose(tag, others, steps, ty, visit),
        })
    }

    fn type_after(&self, ty: &Ty, steps: &[Step]) -> Result<Ty> {
        steps.iter().try_fold(ty.clone(), |ty, step| match (step, self.shape(&ty)?) {
            (Step::Part(position), Shape::Parts(parts)) => Ok(parts[*position].clone()),
            (Step::Element(_, element), _) => Ok(element.clone()),
            (_, Shape::Array(element, _)) => Ok(element),
            _ => Ok(ty),
        })
    }

    fn project(&mut self, value: &Value, steps: &[Step]) -> Flow<Value> {
        match (value, steps) {
            (_, []) | (Value::Absent, _) => Ok(value.clone()),
            (Value::Array(root, _), _) => self.load_from(root, steps),
            (Value::Parts(parts), [step, rest @ ..]) => match (known_position(step, parts.len())?, step) {
                (Some(position), _) => self.project(&parts[position], rest),
                (None, Step::Element(_, element)) if !parts.is_empty() => {
                    let array = Ty::of(Head::Array, [element.clone(), Ty::Const(parts.len() as i128)]);
                    let layout = self.layout(&array, Space::Local)?;
                    let expression = self.whole(value, &layout)?;
                    self.load_from(&Storage::Memory(Memory { expression, layout, kind: MemoryKind::Loaded }), steps)
                }
                _ => Err(Stop::Diverged),
            },
            _ => Err(Stop::Diverged),
        }
    }

    fn walk(&mut self, memory: &Memory, steps: &[Step]) -> Flow<Memory> {
        let Memory { mut expression, ref layout, kind } = *memory;
        let mut layout = layout;
        for step in steps {
            let position = known_position(step, layout.len())?;
            let access = match position {
                Some(index) => Expression::AccessIndex { base: expression, index: index as u32 },
                None => Expression::Access { base: expression, index: self.operand(step.index()) },
            };
            self.code.current.cost += if position.is_none() { DEAR } else { 0 };
            expression = self.emit(access);
            if let LayoutKind::Array { wrapped: true, .. } = layout.kind {
                expression = self.emit(Expression::AccessIndex { base: expression, index: 0 });
            }
            layout = layout.part(position.unwrap_or(0));
        }
        Ok(Memory { expression, layout: Rc::clone(layout), kind })
    }

    /// The memory's content as one of naga's values.
    fn fetch(&mut self, memory: &Memory) -> Handle<Expression> {
        // A load that was not asked for could race.
        self.code.current.cost +=
            if matches!(memory.kind, MemoryKind::Workgroup | MemoryKind::Buffer { .. }) { DEAR } else { 0 };
        if memory.kind == MemoryKind::Loaded {
            memory.expression
        } else {
            self.emit(Expression::Load { pointer: memory.expression })
        }
    }

    pub(super) fn read(&mut self, memory: &Memory) -> Flow<Value> {
        let layout = &memory.layout;
        if let LayoutKind::Scalar { prim, as_word } = layout.kind {
            let held = Scalar::computed(if as_word { Prim::U32 } else { prim }, self.fetch(memory));
            return Ok(Value::Scalar(if as_word { self.scalar_of_bits(held, prim) } else { held }));
        }
        if layout.has_atomics {
            return Err(self.error("atomics cannot be copied").help("borrow them, and use `load`").into());
        }
        let takes_copy =
            matches!(layout.kind, LayoutKind::Array { is_vector, .. } if is_vector || memory.kind.can_change());
        let memory = match takes_copy {
            true => Memory { expression: self.fetch(memory), layout: Rc::clone(layout), kind: MemoryKind::Loaded },
            false => memory.clone(),
        };
        let array = Value::Array(Rc::new(Storage::Memory(memory)), layout.len());
        if layout.is_array() { Ok(array) } else { self.split(&array).map(Value::Parts) }
    }

    pub(super) fn write(&mut self, memory: &Memory, value: &Value) -> Flow<()> {
        let layout = &memory.layout;
        if matches!(layout.kind, LayoutKind::Struct(_)) || (layout.has_atomics && layout.is_array()) {
            let root = Storage::Memory(memory.clone());
            let parts = self.split(value)?;
            return parts
                .iter()
                .enumerate()
                .try_for_each(|(index, part)| self.store_in(&root, &[Step::Part(index)], part));
        }
        let value = self.whole(value, layout)?;
        self.statement(Statement::Store { pointer: memory.expression, value });
        Ok(())
    }

    /// A value as one of naga's.
    pub(super) fn whole(&mut self, value: &Value, layout: &Rc<Layout>) -> Flow<Handle<Expression>> {
        self.spend(1)?;
        match (value, &layout.kind) {
            (Value::Scalar(scalar), LayoutKind::Scalar { as_word, .. }) => {
                let held = if *as_word { self.reinterpret(*scalar, Prim::U32) } else { *scalar };
                return Ok(self.operand(held));
            }
            (Value::Array(root, _), _)
                if let Storage::Memory(memory) = &**root
                    && memory.layout.naga == layout.naga =>
            {
                return Ok(self.fetch(memory));
            }
            (Value::Parts(parts), _)
                if let Some(&(_, table)) = self.helpers.tables.get(&(Rc::as_ptr(parts), layout.naga)) =>
            {
                return Ok(self.declare(Expression::Constant(table)));
            }
            _ if is_zero(value) => return Ok(self.declare(Expression::ZeroValue(layout.naga))),
            (Value::Parts(parts), _) if layout.is_array() && has_literals(value) => {
                let init = self.global_expression(value, layout);
                let table = naga::Constant { name: Some("table".into()), ty: layout.naga, init };
                let table = self.module.constants.append(table, naga::Span::UNDEFINED);
                self.helpers.tables.insert((Rc::as_ptr(parts), layout.naga), (Rc::clone(parts), table));
                return Ok(self.declare(Expression::Constant(table)));
            }
            _ => {}
        }
        let parts = self.split(value)?;
        let components =
            parts.iter().enumerate().map(|(index, part)| self.whole(part, layout.part(index))).collect::<Flow<_>>()?;
        Ok(self.emit(Expression::Compose { ty: layout.naga, components }))
    }

    fn global_expression(&mut self, value: &Value, layout: &Rc<Layout>) -> Handle<Expression> {
        let expression = match (value, &layout.kind) {
            (Value::Scalar(scalar), LayoutKind::Scalar { as_word, .. }) => {
                let held = if *as_word { Scalar { prim: Prim::U32, ..*scalar } } else { *scalar };
                Expression::Literal(literal(held).expect("the value has literals"))
            }
            (Value::Parts(parts), _) if !parts.is_empty() => {
                let part = |(index, part)| self.global_expression(part, layout.part(index));
                Expression::Compose { ty: layout.naga, components: parts.iter().enumerate().map(part).collect() }
            }
            _ => Expression::ZeroValue(layout.naga),
        };
        self.module.global_expressions.append(expression, naga::Span::UNDEFINED)
    }

    fn walk_packed(
        &mut self,
        buffer: &PackedBuffer,
        mut offset: Scalar,
        mut layout: &Rc<Layout>,
        steps: &[Step],
    ) -> Flow<(Scalar, Rc<Layout>)> {
        for step in steps {
            let position = known_position(step, layout.len())?.unwrap_or(0);
            let units = |bytes: u32| Scalar::index((bytes / buffer.unit) as usize);
            let distance = match &layout.kind {
                LayoutKind::Struct(fields) => units(fields[position].0),
                LayoutKind::Array { stride, .. } => self.binary(Op::Multiply, step.index(), units(*stride)),
                LayoutKind::Scalar { .. } => units(0),
            };
            (offset, layout) = (self.binary(Op::Add, offset, distance), layout.part(position));
        }
        Ok((offset, Rc::clone(layout)))
    }

    /// The size of the accesses that make up a scalar in a packed buffer, with the index and the shift of each.
    fn pieces(&mut self, buffer: &PackedBuffer, offset: Scalar, size: u32) -> (u32, Vec<(Scalar, Scalar)>) {
        let bytes = size.min(2);
        let first = self.binary(Op::Divide, offset, Scalar::index((bytes / buffer.unit) as usize));
        let piece = |piece: u32| {
            (self.binary(Op::Add, first, Scalar::index(piece as usize)), Scalar::of(Prim::U32, (16 * piece).into()))
        };
        (bytes, (0..size / bytes).map(piece).collect())
    }

    fn read_packed(&mut self, buffer: &Rc<PackedBuffer>, offset: Scalar, layout: &Rc<Layout>) -> Flow<Value> {
        let LayoutKind::Scalar { prim, .. } = layout.kind else {
            let root = Storage::Packed { buffer: Rc::clone(buffer), offset, layout: Rc::clone(layout) };
            let array = Value::Array(Rc::new(root), layout.len());
            return if layout.is_array() && !buffer.writable {
                Ok(array)
            } else {
                self.split(&array).map(Value::Parts)
            };
        };
        let (bytes, pieces) = self.pieces(buffer, offset, layout.size);
        let mut bits = Scalar::of(unsigned(layout.size), 0);
        for (index, shift) in pieces {
            let piece = Scalar { prim: unsigned(bytes), ..self.load_packed(buffer, bytes, index) };
            let piece = self.convert(piece, bits.prim);
            let piece = self.binary(Op::ShiftLeft, piece, shift);
            bits = self.binary(Op::InclusiveOr, bits, piece);
        }
        Ok(self.scalar_of_bits(bits, prim).into())
    }

    /// The scalar that memory holds as these bits.
    pub(super) fn scalar_of_bits(&mut self, bits: Scalar, prim: Prim) -> Scalar {
        match prim {
            Prim::Bool => self.binary(Op::NotEqual, bits, Scalar::of(Prim::U32, 0)),
            _ => self.reinterpret(bits, prim),
        }
    }

    fn write_packed(
        &mut self,
        buffer: &Rc<PackedBuffer>,
        offset: Scalar,
        layout: &Rc<Layout>,
        value: &Value,
    ) -> Flow<()> {
        let Value::Scalar(scalar) = value else {
            let root = Storage::Packed { buffer: Rc::clone(buffer), offset, layout: Rc::clone(layout) };
            let parts = self.split(value)?;
            return parts
                .iter()
                .enumerate()
                .try_for_each(|(index, part)| self.store_in(&root, &[Step::Part(index)], part));
        };
        let bits = self.reinterpret(*scalar, unsigned(layout.size.max(4)));
        let (bytes, pieces) = self.pieces(buffer, offset, layout.size);
        for (index, shift) in pieces {
            let piece = self.binary(Op::ShiftRight, bits, shift);
            let piece = self.convert(piece, Prim::U32);
            self.store_packed(buffer, bytes, index, piece);
        }
        Ok(())
    }
}

pub(super) fn unsigned(bytes: u32) -> Prim {
    [Prim::U8, Prim::U16, Prim::U32, Prim::U64][bytes.ilog2() as usize]
}

fn all_scalars(value: &Value, test: &impl Fn(Scalar) -> bool) -> bool {
    match value {
        Value::Scalar(scalar) => test(*scalar),
        Value::Parts(parts) => parts.iter().all(|part| all_scalars(part, test)),
        _ => matches!(value, Value::Absent),
    }
}

fn is_zero(value: &Value) -> bool {
    all_scalars(value, &|scalar| scalar.known() == Some(0))
}

fn has_literals(value: &Value) -> bool {
    all_scalars(value, &|scalar| literal(scalar).is_some())
}
