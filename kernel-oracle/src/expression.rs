//! Evaluates expressions for the active invocations.

use std::rc::Rc;

use naga::valid::FunctionInfo;
use naga::{Arena, BinaryOperator, Expression, Function, Handle, RelationalFunction, Scalar, Span, TypeInner};

use crate::math::{self, Operand};
use crate::memory::{Address, Elements, Use, pointee, width};
use crate::number;
use crate::workgroup::{Column, Halt, Lane, Run, Workgroup};

/// One call, by all the invocations that make it.
pub(crate) struct Frame<'m> {
    pub function: &'m Function,
    pub info: &'m FunctionInfo,
    pub values: Vec<Option<Rc<Column>>>,
    pub arguments: Vec<Rc<Column>>,
    /// The memory of its first local variable.
    pub first_local: usize,
    pub result: Column,
    /// The invocations that have left the innermost loop or `switch`, and those that go on with the next round.
    pub broken: Vec<Lane>,
    pub continued: Vec<Lane>,
}

/// A column with its type.
struct Typed {
    column: Rc<Column>,
    scalar: Scalar,
    rows: usize,
}

impl Typed {
    fn of(&self, lane: Lane) -> Operand<'_> {
        Operand { words: self.column.of(lane), scalar: self.scalar, rows: self.rows }
    }
}

impl<'m> Workgroup<'m> {
    pub(crate) fn type_of(&self, frame: &Frame<'m>, handle: Handle<Expression>) -> &'m TypeInner {
        frame.info[handle].ty.inner_with(&self.module.naga.types)
    }

    pub(crate) fn scalar_of(&self, frame: &Frame<'m>, handle: Handle<Expression>) -> Scalar {
        self.type_of(frame, handle).scalar().unwrap_or(Scalar::U32)
    }

    /// The value of an expression that has been emitted, or that needs no emitting.
    pub(crate) fn value(&mut self, frame: &mut Frame<'m>, handle: Handle<Expression>) -> Run<Rc<Column>> {
        if let Some(column) = &frame.values[handle.index()] {
            return Ok(Rc::clone(column));
        }
        let pointer = |memory| {
            let mut column = Column::shared(Address::default().into());
            column.memory = memory;
            Rc::new(column)
        };
        let column = match frame.function.expressions[handle] {
            Expression::FunctionArgument(position) => Rc::clone(&frame.arguments[position as usize]),
            Expression::GlobalVariable(global) => pointer(global.index()),
            Expression::LocalVariable(local) => pointer(frame.first_local + local.index()),
            _ => Rc::new(Column::shared(self.constant(&frame.function.expressions, handle)?)),
        };
        Ok(Rc::clone(frame.values[handle.index()].insert(column)))
    }

    fn typed(&mut self, frame: &mut Frame<'m>, handle: Handle<Expression>) -> Run<Typed> {
        let rows = match *self.type_of(frame, handle) {
            TypeInner::Vector { size: rows, .. } | TypeInner::Matrix { rows, .. } => rows as usize,
            _ => 1,
        };
        Ok(Typed { scalar: self.scalar_of(frame, handle), rows, column: self.value(frame, handle)? })
    }

    pub(crate) fn constant(&self, arena: &Arena<Expression>, handle: Handle<Expression>) -> Run<Vec<u64>> {
        let naga = &self.module.naga;
        Ok(match arena[handle] {
            Expression::Literal(literal) => vec![number::literal(literal)],
            Expression::Constant(constant) => self.constant(&naga.global_expressions, naga.constants[constant].init)?,
            Expression::ZeroValue(ty) => vec![0; width(naga, &naga.types[ty].inner)],
            Expression::Splat { size, value } => self.constant(arena, value)?.repeat(size as usize),
            Expression::Compose { ref components, .. } => {
                components.iter().map(|&part| self.constant(arena, part)).collect::<Run<Vec<_>>>()?.concat()
            }
            _ => return Err(Halt::Unsupported("this constant")),
        })
    }

    pub(crate) fn evaluate(
        &mut self,
        frame: &mut Frame<'m>,
        handle: Handle<Expression>,
        lanes: &[Lane],
    ) -> Run<Column> {
        let (naga, span) = (&self.module.naga, frame.function.expressions.get_span(handle));
        let mut out = Column::new(width(naga, self.type_of(frame, handle)), self.lanes.len());
        match frame.function.expressions[handle] {
            Expression::Access { base, index } => {
                let (scalar, index) = (self.scalar_of(frame, index), self.value(frame, index)?);
                let index = |lane| number::integer(scalar, index.scalar(lane)).min(i64::MAX.into()) as i64;
                self.part(frame, base, &index, lanes, &mut out, span)?;
            }
            Expression::AccessIndex { base, index } => {
                self.part(frame, base, &|_| index.into(), lanes, &mut out, span)?
            }
            Expression::Load { pointer } => self.load(frame, pointer, lanes, &mut out, span)?,
            Expression::ArrayLength(pointer) => {
                let stride = Elements::of(naga, &pointee(naga, self.type_of(frame, pointer))).map_or(1, |it| it.stride);
                let pointer = self.value(frame, pointer)?;
                lanes.iter().for_each(|&lane| out.of_mut(lane)[0] = self.room(&pointer, lane, stride) as u64);
            }
            Expression::Compose { ref components, .. } => {
                let parts: Vec<_> = components.iter().map(|&part| self.value(frame, part)).collect::<Run<_>>()?;
                for &lane in lanes {
                    out.of_mut(lane)
                        .iter_mut()
                        .zip(parts.iter().flat_map(|part| part.of(lane)))
                        .for_each(|(to, from)| *to = *from);
                }
            }
            ref expression => self.compute(frame, expression, self.scalar_of(frame, handle), lanes, &mut out)?,
        }
        Ok(out)
    }

    /// The expressions that work on scalars, vectors and matrices. `to` is the result's scalar.
    fn compute(
        &mut self,
        frame: &mut Frame<'m>,
        expression: &Expression,
        to: Scalar,
        lanes: &[Lane],
        out: &mut Column,
    ) -> Run<()> {
        let mut handles = Vec::new();
        kernel_ir::analyses::operands::each_operand(expression, |operand| handles.push(operand));
        let columns: Vec<_> = handles.into_iter().map(|operand| self.typed(frame, operand)).collect::<Run<_>>()?;
        let mut operands = Vec::new();
        for &lane in lanes {
            operands.clear();
            operands.extend(columns.iter().map(|column| column.of(lane)));
            apply(expression, &operands, to, out.of_mut(lane))
                .ok_or(Halt::Unsupported("an operation of this kernel"))?;
        }
        Ok(())
    }

    /// How many elements fit between a pointer and the end of its buffer.
    fn room(&self, pointer: &Column, lane: Lane, stride: usize) -> usize {
        self.memories[pointer.memory].bytes.len().saturating_sub(pointer.scalar(lane) as usize) / stride
    }

    /// A field or element of a value, or a pointer to one.
    fn part(
        &mut self,
        frame: &mut Frame<'m>,
        base: Handle<Expression>,
        index: &dyn Fn(Lane) -> i64,
        lanes: &[Lane],
        out: &mut Column,
        span: Span,
    ) -> Run<()> {
        let (naga, base_type, base) = (&self.module.naga, self.type_of(frame, base), self.value(frame, base)?);
        let (is_pointer, whole) = (base_type.pointer_space().is_some(), pointee(naga, base_type));
        out.memory = base.memory;
        // A field is the only element of an array that starts at it.
        let (count, stride, start) = match (&whole, Elements::of(naga, &whole)) {
            (TypeInner::Struct { members, .. }, _) => {
                let (earlier, own) = members.split_at(index(0) as usize);
                let scalars = || earlier.iter().map(|member| width(naga, &naga.types[member.ty].inner)).sum();
                (Some(members.len()), 0, if is_pointer { own[0].offset as usize } else { scalars() })
            }
            (_, Some(elements)) => {
                (elements.count, if is_pointer { elements.stride } else { width(naga, &elements.ty) }, 0)
            }
            (_, None) => return Err(Halt::Unsupported("this access")),
        };
        for &lane in lanes {
            let (index, len) = (index(lane), count.unwrap_or_else(|| self.room(&base, lane, stride)));
            let distance = usize::try_from(index).ok().filter(|&index| index < len).map(|index| start + index * stride);
            let (from, to) = (base.of(lane), out.of_mut(lane));
            match distance {
                Some(distance) if is_pointer => to.copy_from_slice(&[from[0] + distance as u64, from[1], from[2]]),
                Some(distance) => to.copy_from_slice(&from[distance..distance + to.len()]),
                None if is_pointer => to.copy_from_slice(&[
                    from[0],
                    (index.max(i32::MIN.into()) as u64).wrapping_add(1 << 32),
                    len as u64,
                ]),
                None => self.bad_index("a value", index, len, lane, span),
            }
        }
        Ok(())
    }

    pub(crate) fn load(
        &mut self,
        frame: &mut Frame<'m>,
        pointer: Handle<Expression>,
        lanes: &[Lane],
        out: &mut Column,
        span: Span,
    ) -> Run<()> {
        let ty = self.type_of(frame, pointer);
        let how = if ty.is_atomic_pointer(&self.module.naga.types) { Use::AtomicRead } else { Use::Read };
        let (leaves, pointer) = (self.leaves_behind(ty), self.value(frame, pointer)?);
        for &lane in lanes {
            let Some(start) = self.offset(&pointer, lane, span) else { continue };
            for (slot, &(offset, scalar)) in out.of_mut(lane).iter_mut().zip(&*leaves) {
                *slot = self.access(pointer.memory, lane, start + offset, scalar.width.into(), how, 0, span);
            }
        }
        Ok(())
    }
}

/// One invocation's part of [`Workgroup::compute`].
fn apply(expression: &Expression, operands: &[Operand<'_>], to: Scalar, out: &mut [u64]) -> Option<()> {
    let first = *operands.first()?;
    let mut each =
        |component: &dyn Fn(usize) -> u64| out.iter_mut().enumerate().for_each(|(at, slot)| *slot = component(at));
    let is_matrix = |operand: &Operand<'_>| operand.rows < operand.words.len();
    match *expression {
        Expression::Splat { .. } => each(&|_| first.at(0)),
        Expression::Swizzle { pattern, .. } => each(&|at| first.at(pattern[at] as usize)),
        Expression::Unary { op, .. } => each(&|at| number::unary(op, first.scalar, first.at(at))),
        Expression::Binary { op: BinaryOperator::Multiply, .. }
            if operands.iter().any(is_matrix) && operands.iter().all(|operand| operand.words.len() > 1) =>
        {
            out.copy_from_slice(&math::matrix_product(first, operands[1]));
        }
        Expression::Binary { op, .. } => each(&|at| number::binary(op, first.scalar, first.at(at), operands[1].at(at))),
        Expression::Select { .. } => each(&|at| operands[if first.at(at) != 0 { 1 } else { 2 }].at(at)),
        Expression::Relational { fun, .. } => each(&|at| {
            u64::from(match fun {
                RelationalFunction::All => !first.words.contains(&0),
                RelationalFunction::Any => first.words.contains(&1),
                RelationalFunction::IsNan => number::float(first.scalar, first.at(at)).is_nan(),
                RelationalFunction::IsInf => number::float(first.scalar, first.at(at)).is_infinite(),
            })
        }),
        Expression::As { .. } => each(&|at| number::convert(first.scalar, to, first.at(at))),
        Expression::Bitcast { .. } => out.copy_from_slice(&number::reinterpret(first.scalar, to, first.words)),
        Expression::Math { fun, .. } => out.copy_from_slice(&math::call(fun, operands)?),
        _ => return None,
    }
    Some(())
}
