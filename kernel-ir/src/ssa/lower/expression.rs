//! Expressions: constants, parts of values and places, and loads.

use std::rc::Rc;

use naga::{Expression, Handle, Literal, RelationalFunction, Scalar, TypeInner};

use super::place::Place;
use super::{Argument, Call, Lowered, Lowerer, Result, call_builtin};
use crate::ssa::{Atomic, Binary, Type, Unary, Value};

impl<'m> Lowerer<'m> {
    /// Evaluates an expression here.
    pub(super) fn emit(&mut self, call: &mut Call<'m>, expression: Handle<Expression>) -> Result<()> {
        self.locate(call.function.expressions.get_span(expression));
        call.expressions[expression.index()] = Some(self.evaluate(call, expression)?);
        Ok(())
    }

    /// What an expression has become. Those that need no `Emit` are evaluated where they are used.
    pub(super) fn lowered(&mut self, call: &mut Call<'m>, expression: Handle<Expression>) -> Result<Lowered> {
        match &call.expressions[expression.index()] {
            Some(lowered) => Ok(lowered.clone()),
            None => self.evaluate(call, expression),
        }
    }

    pub(super) fn scalars(&mut self, call: &mut Call<'m>, expression: Handle<Expression>) -> Result<Rc<[Value]>> {
        match self.lowered(call, expression)? {
            Lowered::Scalars(scalars) => Ok(scalars),
            Lowered::Stored(place) => Ok(self.load(&place, call.type_of(self.module, expression))?.into()),
            Lowered::Pointer(_) => Err(self.unsupported("a pointer in this position")),
        }
    }

    pub(super) fn scalar(&mut self, call: &mut Call<'m>, expression: Handle<Expression>) -> Result<Value> {
        Ok(self.scalars(call, expression)?[0])
    }

    /// A pointer's place and the type that lies there.
    pub(super) fn pointer(
        &mut self,
        call: &mut Call<'m>,
        expression: Handle<Expression>,
    ) -> Result<(Place, TypeInner)> {
        let Lowered::Pointer(place) = self.lowered(call, expression)? else {
            return Err(self.unsupported("this pointer"));
        };
        Ok((place, self.pointee(call.type_of(self.module, expression))))
    }

    /// A scalar, vector or matrix with its type.
    pub(super) fn argument(&mut self, call: &mut Call<'m>, expression: Handle<Expression>) -> Result<Argument> {
        let ty = call.type_of(self.module, expression);
        let scalar = ty.scalar().ok_or_else(|| self.unsupported("an operand of this type"))?;
        let scalars = self.scalars(call, expression)?.to_vec();
        let rows = if let TypeInner::Matrix { rows, .. } = ty { *rows as usize } else { scalars.len() };
        Ok(Argument { scalars, scalar, rows })
    }

    /// The value of one of the module's own expressions.
    pub(super) fn constant(&mut self, expression: Handle<Expression>) -> Result<Rc<[Value]>> {
        if let Some(scalars) = self.constants.get(&expression) {
            return Ok(Rc::clone(scalars));
        }
        let scalars = self.construct(&self.module.global_expressions[expression], Self::constant)?;
        self.constants.insert(expression, Rc::clone(&scalars));
        Ok(scalars)
    }

    /// Evaluates the kinds of expression that constants are made of.
    fn construct(
        &mut self,
        expression: &Expression,
        mut operand: impl FnMut(&mut Self, Handle<Expression>) -> Result<Rc<[Value]>>,
    ) -> Result<Rc<[Value]>> {
        Ok(match expression {
            Expression::Literal(literal) => [self.literal(*literal)?].into(),
            Expression::Constant(constant) => self.constant(self.module.constants[*constant].init)?,
            Expression::ZeroValue(ty) => self.zero(self.inner(*ty))?.into(),
            Expression::Splat { size, value } => operand(self, *value)?.repeat(*size as usize).into(),
            Expression::Compose { components, .. } => {
                let mut scalars = Vec::new();
                for &component in components {
                    let part = operand(self, component)?;
                    self.spend(part.len())?;
                    scalars.extend_from_slice(&part);
                }
                scalars.into()
            }
            _ => return Err(self.unsupported("this expression")),
        })
    }

    fn literal(&mut self, literal: Literal) -> Result<Value> {
        let bits = match literal {
            Literal::Bool(truth) => truth.into(),
            Literal::U32(number) => number.into(),
            Literal::I32(number) => number as u64,
            Literal::U64(number) => number,
            Literal::I64(number) => number as u64,
            Literal::F16(number) => number.to_f32().to_bits().into(),
            Literal::F32(number) => number.to_bits().into(),
            Literal::F64(number) => number.to_bits(),
            _ => return Err(self.unsupported("a literal of this type")),
        };
        let ty = self.value_type(literal.scalar())?;
        Ok(self.builder.bits(ty, bits))
    }

    fn evaluate(&mut self, call: &mut Call<'m>, expression: Handle<Expression>) -> Result<Lowered> {
        Ok(match call.function.expressions[expression] {
            Expression::FunctionArgument(position) => call.arguments[position as usize].clone(),
            Expression::LocalVariable(local) => Lowered::Pointer(call.locals[local.index()].clone()),
            // A variable that is only named has no place, and is never accessed.
            Expression::GlobalVariable(global) => {
                self.globals[global.index()].clone().map_or(Lowered::Scalars([].into()), Lowered::Pointer)
            }
            Expression::AccessIndex { base, index } => self.fixed_part(call, base, index)?,
            Expression::Access { base, index } => self.computed_part(call, base, index)?,
            Expression::Load { pointer } => Lowered::Scalars(match self.pointer(call, pointer)? {
                (place, TypeInner::Atomic(scalar)) => {
                    let (ty, access) = (self.value_type(scalar)?, self.access(&place, scalar));
                    [self.builder.atomic(ty, Atomic::Load, access)].into()
                }
                (place, ty) => self.load(&place, &ty)?.into(),
            }),
            Expression::ArrayLength(pointer) => {
                let (place, ty) = self.pointer(call, pointer)?;
                Lowered::Scalars([self.length(&place, &ty)?].into())
            }
            _ => Lowered::Scalars(self.compute(call, expression)?),
        })
    }

    fn fixed_part(&mut self, call: &mut Call<'m>, base: Handle<Expression>, position: u32) -> Result<Lowered> {
        let ty = self.pointee(call.type_of(self.module, base));
        Ok(match self.lowered(call, base)? {
            Lowered::Pointer(place) => Lowered::Pointer(self.part(&place, &ty, position)?),
            Lowered::Stored(place) => Lowered::Stored(self.part(&place, &ty, position)?),
            Lowered::Scalars(scalars) if scalars.is_empty() => Lowered::Scalars(scalars),
            Lowered::Scalars(scalars) => {
                let position = position as usize;
                let (start, count) = if let TypeInner::Struct { members, .. } = &ty {
                    let count = |member: &naga::StructMember| self.scalar_count(self.inner(member.ty));
                    (members[..position].iter().map(count).sum::<Result<_>>()?, count(&members[position])?)
                } else {
                    let count = self.scalar_count(&self.elements(&ty)?.ty)?;
                    (position * count, count)
                };
                Lowered::Scalars(scalars[start..start + count].into())
            }
        })
    }

    fn computed_part(
        &mut self,
        call: &mut Call<'m>,
        base: Handle<Expression>,
        index: Handle<Expression>,
    ) -> Result<Lowered> {
        let ty = self.pointee(call.type_of(self.module, base));
        let mut index = self.scalar(call, index)?;
        if self.builder[index].ty == Type::I64 {
            let clamped = self.builder.min(index, u32::MAX);
            index = self.builder.convert(Unary::Truncate, Type::I32, clamped);
        }
        let stored = match self.lowered(call, base)? {
            Lowered::Pointer(place) => return Ok(Lowered::Pointer(self.element(&place, &ty, index)?)),
            Lowered::Scalars(scalars) if scalars.is_empty() => return Ok(Lowered::Scalars(scalars)),
            Lowered::Scalars(scalars) => self.spill(&ty, scalars)?,
            Lowered::Stored(place) => place,
        };
        let (element, element_type) = (self.element(&stored, &ty, index)?, self.elements(&ty)?.ty);
        Ok(match element_type {
            TypeInner::Scalar(_) => Lowered::Scalars(self.load(&element, &element_type)?.into()),
            _ => Lowered::Stored(element),
        })
    }

    /// Evaluates an expression whose operands and result are all plain values.
    fn compute(&mut self, call: &mut Call<'m>, expression: Handle<Expression>) -> Result<Rc<[Value]>> {
        let result_scalar = call.type_of(self.module, expression).scalar();
        let scalars = match call.function.expressions[expression] {
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.scalars(call, vector)?;
                return Ok(pattern[..size as usize].iter().map(|&component| vector[component as usize]).collect());
            }
            Expression::Select { condition, accept, reject } => {
                let condition = self.scalars(call, condition)?;
                let (accept, reject) = (self.scalars(call, accept)?, self.scalars(call, reject)?);
                let select = |at: usize| self.builder.select(condition[at % condition.len()], accept[at], reject[at]);
                return Ok((0..accept.len()).map(select).collect());
            }
            Expression::Unary { op, expr } => {
                let apply =
                    if op == naga::UnaryOperator::Negate { super::Builder::negate } else { super::Builder::not };
                return Ok(self.scalars(call, expr)?.iter().map(|&value| apply(&mut self.builder, value)).collect());
            }
            Expression::Bitcast { expr, ty } => {
                let target = self.inner(ty).scalar().ok_or_else(|| self.unsupported("this bitcast"))?;
                let (ty, argument) = (self.value_type(target)?, self.argument(call, expr)?);
                return Ok(super::bits::reinterpret(&mut self.builder, &argument, target, ty).into());
            }
            Expression::Relational { fun, argument } => {
                let argument = self.scalars(call, argument)?;
                self.relation(fun, &argument)
            }
            Expression::Binary { op, left, right } => {
                let (left, right) = (self.argument(call, left)?, self.argument(call, right)?);
                super::arithmetic::binary(&mut self.builder, op, &left, &right)
            }
            Expression::As { expr, target } => {
                let (ty, Argument { scalars, scalar, .. }) = (self.value_type(target)?, self.argument(call, expr)?);
                scalars
                    .iter()
                    .map(|&value| super::arithmetic::convert(&mut self.builder, value, scalar, target, ty))
                    .collect()
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let arguments = [Some(arg), arg1, arg2, arg3].into_iter().flatten();
                let arguments = arguments.map(|argument| self.argument(call, argument)).collect::<Result<Vec<_>>>()?;
                call_builtin(&mut self.builder, fun, &arguments)
                    .ok_or_else(|| self.unsupported("this function, on this type,"))?
            }
            ref other => return self.construct(other, |this, operand| this.scalars(call, operand)),
        };
        if result_scalar == Some(Scalar::F16) {
            return Ok(scalars.into_iter().map(|value| super::bits::round_to_half(&mut self.builder, value)).collect());
        }
        Ok(scalars.into())
    }

    fn relation(&mut self, relation: RelationalFunction, argument: &[Value]) -> Vec<Value> {
        let b = &mut self.builder;
        match relation {
            RelationalFunction::All => vec![b.reduce(Binary::And, argument)],
            RelationalFunction::Any => vec![b.reduce(Binary::Or, argument)],
            RelationalFunction::IsNan => argument.iter().map(|&x| b.not_equal(x, x)).collect(),
            RelationalFunction::IsInf => {
                let is_infinite = |&x: &Value| {
                    let magnitude = b.unary(Unary::Abs, x);
                    b.equal(magnitude, f64::INFINITY)
                };
                argument.iter().map(is_infinite).collect()
            }
        }
    }
}
