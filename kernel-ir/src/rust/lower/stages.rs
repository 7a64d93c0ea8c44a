//! What passes into and out of vertex and fragment stages. Fields take their locations in order.

use naga::{
    Binding, BuiltIn, DerivativeAxis, DerivativeControl, Expression, FunctionArgument, FunctionResult, Handle,
    Interpolation, Sampling, Statement, StructMember, Type, TypeInner, VectorSize,
};

use super::builder::naga_scalar;
use super::layout::Space;
use super::value::{Scalar, Value};
use super::{Flow, Lowerer};
use crate::interface::{self, Stage};
use crate::rust::ty::{Head, Prim, Ty};
use crate::rust::{Result, host};

/// The room that each member of a stage's struct gets. Such a struct is never in memory, so any layout does.
const MEMBER_BYTES: u32 = 16;

/// One scalar or vector that passes between stages.
struct Slot {
    name: String,
    prim: Prim,
    size: Option<VectorSize>,
    binding: Binding,
    /// Whether the user's value has it inside `Flat`, `NoPerspective` or `Depth`.
    is_wrapped: bool,
}

impl Lowerer<'_> {
    /// The slots of a type, and whether it is a struct or a tuple, which has one for each field.
    fn slots(&self, name: &str, ty: &Ty) -> Result<(Vec<Slot>, bool)> {
        let names: Vec<_> = match (ty, ty.adt()) {
            (Ty::Of(Head::Tuple, parts), _) => (0..parts.len()).map(|index| format!("_{index}")).collect(),
            (_, Some((adt, _))) if !adt.is_enum && ty.library_name().is_none() => {
                let prefix = if adt.variants[0].braced { "" } else { "_" };
                adt.variants[0].fields.iter().map(|field| format!("{prefix}{}", field.name)).collect()
            }
            _ => return Ok((vec![self.slot(name.into(), ty, &mut 0)?], false)),
        };
        let mut location = 0;
        let parts = self.program.parts(ty)?;
        let slots = names.into_iter().zip(parts.iter()).map(|(name, part)| self.slot(name, part, &mut location));
        Ok((slots.collect::<Result<_>>()?, true))
    }

    fn slot(&self, name: String, ty: &Ty, next_location: &mut u32) -> Result<Slot> {
        let wrapper = ty.library_name().filter(|name| matches!(*name, "Flat" | "NoPerspective" | "Depth"));
        let inner = if wrapper.is_some() { self.program.parts(ty)?[0].clone() } else { ty.clone() };
        let (element, size) = match (&inner, inner.len()) {
            (Ty::Of(Head::Vector, parts), Some(2)) => (&parts[0], Some(VectorSize::Bi)),
            (Ty::Of(Head::Vector, parts), Some(3)) => (&parts[0], Some(VectorSize::Tri)),
            (Ty::Of(Head::Vector, parts), _) => (&parts[0], Some(VectorSize::Quad)),
            _ => (&inner, None),
        };
        let &Ty::Prim(prim @ (Prim::F32 | Prim::I32 | Prim::U32)) = element else {
            let error = self.error(format!("a `{ty}` cannot pass into or out of a stage"));
            return Err(error.help("use `f32`, `i32`, `u32`, their vectors, or a struct of those"));
        };
        let (interpolation, sampling) = match wrapper {
            Some("NoPerspective") if prim == Prim::F32 => (Interpolation::Linear, Some(Sampling::Center)),
            None if prim == Prim::F32 => (Interpolation::Perspective, Some(Sampling::Center)),
            _ => (Interpolation::Flat, None),
        };
        let (location, interpolation) = (*next_location, Some(interpolation));
        let binding = if wrapper == Some("Depth") {
            Binding::BuiltIn(BuiltIn::FragDepth)
        } else {
            *next_location += 1;
            Binding::Location { location, interpolation, sampling, blend_src: None, per_primitive: false }
        };
        Ok(Slot { name, prim, size, binding, is_wrapped: wrapper.is_some() })
    }

    pub(super) fn vector_type(&mut self, prim: Prim, size: Option<VectorSize>) -> Handle<Type> {
        let scalar = naga_scalar(prim);
        self.add_type(None, size.map_or(TypeInner::Scalar(scalar), |size| TypeInner::Vector { size, scalar }))
    }

    /// A scalar or vector as Rust's value.
    pub(super) fn unpacked(&mut self, base: Handle<Expression>, prim: Prim, size: Option<VectorSize>) -> Value {
        let Some(size) = size else { return Scalar::computed(prim, base).into() };
        let part = |index| Scalar::computed(prim, self.emit(Expression::AccessIndex { base, index })).into();
        Value::parts((0..size.into()).map(part).collect())
    }

    /// Rust's scalar or vector as one expression.
    pub(super) fn packed(&mut self, value: &Value, prim: Prim, size: Option<VectorSize>) -> Flow<Handle<Expression>> {
        if size.is_none() {
            return Ok(self.operand(value.scalar()?));
        }
        let parts = self.split(value)?;
        let components = parts.iter().map(|part| Ok(self.operand(part.scalar()?))).collect::<Flow<_>>()?;
        let ty = self.vector_type(prim, size);
        Ok(self.emit(Expression::Compose { ty, components }))
    }

    fn stage_struct(&mut self, name: String, slots: &[Slot]) -> Handle<Type> {
        let member = |(index, slot): (u32, &Slot)| StructMember {
            name: Some(slot.name.clone()),
            ty: self.vector_type(slot.prim, slot.size),
            binding: Some(slot.binding.clone()),
            offset: index * MEMBER_BYTES,
        };
        let members = (0..).zip(slots).map(member).collect();
        self.add_type(Some(name), TypeInner::Struct { members, span: slots.len() as u32 * MEMBER_BYTES })
    }

    /// The value of a parameter `In<T>`: attributes from one vertex buffer, or varyings.
    pub(super) fn stage_input(&mut self, name: &str, ty: &Ty) -> Result<Value> {
        let (mut slots, is_struct) = self.slots(name, ty)?;
        for slot in &mut slots {
            let Binding::Location { location, .. } = &mut slot.binding else {
                return Err(self.error("`Depth` is only for a fragment stage's result"));
            };
            *location += self.code.locations;
        }
        self.code.locations += slots.len() as u32;
        // The host finds a vertex buffer's layout by this name.
        let host =
            (self.code.stage == Stage::Vertex).then(|| host::binding_type(self, ty, Space::Buffer)).transpose()?;
        let owner =
            if let Some(interface::Type::Struct(layout)) = host { layout.name.clone() } else { "Inputs".into() };
        let (ty, binding) = match &slots[..] {
            [] => return Err(self.error(format!("`{ty}` has nothing to pass")).help("leave the parameter out")),
            [slot] if !is_struct => (self.vector_type(slot.prim, slot.size), Some(slot.binding.clone())),
            _ => (self.stage_struct(owner, &slots), None),
        };
        self.code.function.arguments.push(FunctionArgument { name: Some(name.into()), ty, binding });
        let base = self.declare(Expression::FunctionArgument(self.code.function.arguments.len() as u32 - 1));
        let read = |(index, slot): (u32, &Slot)| {
            let part = if is_struct { self.emit(Expression::AccessIndex { base, index }) } else { base };
            let value = self.unpacked(part, slot.prim, slot.size);
            if slot.is_wrapped { Value::parts(vec![value]) } else { value }
        };
        let parts: Vec<_> = (0..).zip(&slots).map(read).collect();
        Ok(Value::parts(if is_struct { vec![Value::parts(parts)] } else { parts }))
    }

    /// Returns a stage's result: a position with any varyings, or colours with any depth.
    pub(super) fn stage_output(&mut self, value: Value, ty: &Ty) -> Flow<()> {
        let vec4 = Ty::of(Head::Vector, [Ty::Prim(Prim::F32), Ty::Const(4)]);
        let (position, rest, ty) = match ty {
            _ if self.code.stage == Stage::Fragment => (None, value, ty.clone()),
            _ if *ty == vec4 => (Some(value), Value::unit(), Ty::unit()),
            Ty::Of(Head::Tuple, types) if types.len() == 2 && types[0] == vec4 => {
                let parts = self.split(&value)?;
                (Some(parts[0].clone()), parts[1].clone(), types[1].clone())
            }
            _ => {
                let error = self.error(format!("a vertex stage returns a clip position, not a `{ty}`"));
                return Err(error.help("return `Vec4`, or `(Vec4, T)` with the varyings in `T`").into());
            }
        };
        let (mut slots, is_struct) = self.slots("value", &ty)?;
        let mut values = if is_struct { self.split(&rest)?.to_vec() } else { vec![rest] };
        if let Some(position) = position {
            let (binding, size) = (Binding::BuiltIn(BuiltIn::Position { invariant: false }), Some(VectorSize::Quad));
            slots.push(Slot { name: "clip_position".into(), prim: Prim::F32, size, binding, is_wrapped: false });
            values.push(position);
        }
        if slots.is_empty() {
            return Ok(());
        }
        let mut components = Vec::new();
        for (slot, value) in slots.iter().zip(values) {
            let value = if slot.is_wrapped { self.split(&value)?[0].clone() } else { value };
            components.push(self.packed(&value, slot.prim, slot.size)?);
        }
        let ty = self.stage_struct("Outputs".into(), &slots);
        self.code.function.result = Some(FunctionResult { ty, binding: None });
        let value = Some(self.emit(Expression::Compose { ty, components }));
        self.statement(Statement::Return { value });
        Ok(())
    }

    /// A method of `Vertex` or `Fragment`, with the arguments after `self`, if the name is one.
    pub(super) fn stage_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Flow<Option<Value>> {
        let (built_in, prim, size) = match name {
            "vertex_index" => (BuiltIn::VertexIndex, Prim::U32, None),
            "instance_index" => (BuiltIn::InstanceIndex, Prim::U32, None),
            "position" => (BuiltIn::Position { invariant: false }, Prim::F32, Some(VectorSize::Quad)),
            "front_facing" => (BuiltIn::FrontFacing, Prim::Bool, None),
            "discard" => {
                self.statement(Statement::Kill);
                return Ok(Some(Value::unit()));
            }
            "dpdx" | "dpdy" => {
                let axis = if name == "dpdx" { DerivativeAxis::X } else { DerivativeAxis::Y };
                let expr = self.operand(arguments[0].scalar()?);
                let slope = self.emit(Expression::Derivative { axis, ctrl: DerivativeControl::None, expr });
                return Ok(Some(Scalar::computed(Prim::F32, slope).into()));
            }
            _ => return Ok(None),
        };
        let ty = self.vector_type(prim, size);
        let input = self.built_in(built_in, name, ty);
        Ok(Some(self.unpacked(input, prim, size)))
    }
}
