//! Reads what a WGSL file declares from naga's module and the file's outline.

use std::sync::Arc;

use kernel_source::Span;
use naga::common::wgsl::ToWgsl;
use naga::{
    AddressSpace, Arena, ArraySize, Expression, Handle, ImageClass, ImageDimension, Literal, StorageAccess, TypeInner,
};

use super::outline::Outline;
use crate::interface::{
    Constant, Declarations, Entry, Field, Override, ResourceType, Scalar, ScalarValue, Struct, TexelFormat, Texture,
    TextureDimension, TextureKind, Type, Value, Variable,
};

/// A constant larger than this is not shown to the host: `array<u32, 100000000>()` is short to write.
const MAX_CONSTANT_BYTES: u32 = 256 << 10;

/// The host's view of each type of a module, by index. Pointers, textures and the like have none.
pub(super) struct Types<'a> {
    module: &'a naga::Module,
    types: Vec<Option<Type>>,
}

impl<'a> Types<'a> {
    pub(super) fn new(module: &'a naga::Module, outline: &Outline) -> Self {
        let mut types = Self { module, types: Vec::with_capacity(module.types.len()) };
        for (_, ty) in module.types.iter() {
            let converted = types.convert(ty, outline);
            types.types.push(converted);
        }
        types
    }

    fn get(&self, ty: Handle<naga::Type>) -> Option<Type> {
        self.types[ty.index()].clone()
    }

    fn convert(&self, ty: &naga::Type, outline: &Outline) -> Option<Type> {
        Some(match ty.inner {
            TypeInner::Scalar(scalar) => Type::Scalar(Scalar::of(scalar)),
            TypeInner::Atomic(scalar) => Type::Atomic(Scalar::of(scalar)),
            TypeInner::Vector { size, scalar } => Type::Vector { scalar: Scalar::of(scalar), size: size.into() },
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = u32::from(rows).next_power_of_two() * u32::from(scalar.width);
                Type::Matrix { scalar: Scalar::of(scalar), columns: columns.into(), rows: rows.into(), stride }
            }
            TypeInner::Array { base, size, stride } => {
                let count = match size {
                    ArraySize::Constant(count) => Some(count.get()),
                    ArraySize::Dynamic => None,
                    ArraySize::Pending(_) => return None,
                };
                Type::Array { element: Box::new(self.get(base)?), count, stride }
            }
            TypeInner::Struct { ref members, span: size } => {
                // The structs that built-in functions return are in no outline.
                let item = outline.item(ty.name.as_deref()?).filter(|item| item.members.len() == members.len())?;
                let mut fields = Vec::with_capacity(members.len());
                for (member, outlined) in members.iter().zip(&item.members) {
                    let location = match member.binding {
                        Some(naga::Binding::Location { location, .. }) => Some(location),
                        _ => None,
                    };
                    fields.push(Field {
                        name: member.name.clone()?,
                        docs: outlined.docs.clone(),
                        offset: member.offset,
                        ty: self.get(member.ty)?,
                        location,
                        builtin: matches!(member.binding, Some(naga::Binding::BuiltIn(_))),
                    });
                }
                let (name, docs) = (item.name.to_owned(), item.docs.clone());
                Type::Struct(Arc::new(Struct { name, docs, span: item.span, size, fields }))
            }
            _ => return None,
        })
    }

    /// The type and value of a constant.
    pub(super) fn constant(&self, ty: Handle<naga::Type>, init: Handle<Expression>) -> Option<(Type, Value)> {
        let ty = self.get(ty)?;
        let mut scalars = Vec::new();
        (ty.size() <= MAX_CONSTANT_BYTES)
            .then(|| self.flatten(&self.module.global_expressions, init, &mut scalars))??;
        let value = shape(&ty, &mut scalars.into_iter())?;
        Some((ty, value))
    }

    /// Appends the scalars of an evaluated expression.
    pub(super) fn flatten(
        &self,
        arena: &Arena<Expression>,
        expression: Handle<Expression>,
        scalars: &mut Vec<ScalarValue>,
    ) -> Option<()> {
        match arena[expression] {
            Expression::Literal(literal) => scalars.push(value_of(literal)),
            Expression::Constant(constant) => {
                self.flatten(&self.module.global_expressions, self.module.constants[constant].init, scalars)?
            }
            Expression::ZeroValue(ty) => zeros(&self.get(ty)?, scalars),
            Expression::Splat { size, value } => {
                (0..u8::from(size)).try_for_each(|_| self.flatten(arena, value, scalars))?
            }
            Expression::Compose { ref components, .. } => {
                components.iter().try_for_each(|&component| self.flatten(arena, component, scalars))?;
            }
            _ => return None,
        }
        Some(())
    }
}

fn value_of(literal: Literal) -> ScalarValue {
    match literal {
        Literal::Bool(value) => ScalarValue::Bool(value),
        Literal::F16(value) => ScalarValue::Float(value.into()),
        Literal::F32(value) => ScalarValue::Float(value.into()),
        Literal::F64(value) | Literal::AbstractFloat(value) => ScalarValue::Float(value),
        Literal::U16(value) => ScalarValue::Int(value.into()),
        Literal::I16(value) => ScalarValue::Int(value.into()),
        Literal::U32(value) => ScalarValue::Int(value.into()),
        Literal::I32(value) => ScalarValue::Int(value.into()),
        Literal::U64(value) => ScalarValue::Int(value.into()),
        Literal::I64(value) | Literal::AbstractInt(value) => ScalarValue::Int(value.into()),
    }
}

fn zeros(ty: &Type, scalars: &mut Vec<ScalarValue>) {
    let (scalar, count) = match *ty {
        Type::Scalar(scalar) | Type::Atomic(scalar) => (scalar, 1),
        Type::Vector { scalar, size } => (scalar, size),
        Type::Matrix { scalar, columns, rows, .. } => (scalar, columns * rows),
        Type::Array { ref element, count, .. } => return (0..count.unwrap_or(0)).for_each(|_| zeros(element, scalars)),
        Type::Struct(ref layout) => return layout.fields.iter().for_each(|field| zeros(&field.ty, scalars)),
    };
    let zero = match scalar {
        Scalar::Bool => ScalarValue::Bool(false),
        Scalar::F16 | Scalar::F32 | Scalar::F64 => ScalarValue::Float(0.0),
        _ => ScalarValue::Int(0),
    };
    scalars.extend((0..count).map(|_| zero));
}

fn shape(ty: &Type, scalars: &mut impl Iterator<Item = ScalarValue>) -> Option<Value> {
    let mut repeat = |part: &Type, count: u32| (0..count).map(|_| shape(part, scalars)).collect::<Option<_>>();
    Some(Value::Parts(match *ty {
        Type::Scalar(_) | Type::Atomic(_) => return scalars.next().map(Value::Scalar),
        Type::Vector { scalar, size } => repeat(&Type::Scalar(scalar), size)?,
        Type::Matrix { scalar, columns, rows, .. } => repeat(&Type::Vector { scalar, size: rows }, columns)?,
        Type::Array { ref element, count, .. } => repeat(element, count?)?,
        Type::Struct(ref layout) => {
            layout.fields.iter().map(|field| shape(&field.ty, scalars)).collect::<Option<_>>()?
        }
    }))
}

/// Everything but the abstract constants, which naga's module no longer has.
pub(super) fn read(module: &naga::Module, outline: &Outline) -> Declarations {
    let types = Types::new(module, outline);
    let mut declarations = Declarations { docs: outline.docs.clone(), ..Declarations::default() };
    let about = |name: &Option<String>| -> Option<(String, String, Span)> {
        outline.item(name.as_deref()?).map(|item| (item.name.to_owned(), item.docs.clone(), item.span))
    };
    for ty in &types.types {
        if let Some(Type::Struct(layout)) = ty {
            declarations.structs.push(Arc::clone(layout));
        }
    }
    for (_, constant) in module.constants.iter() {
        if let Some((name, docs, span)) = about(&constant.name)
            && let Some((ty, value)) = types.constant(constant.ty, constant.init)
        {
            declarations.constants.push(Constant { name, docs, span, ty, value });
        }
    }
    for (_, declared) in module.overrides.iter() {
        if let Some((name, docs, span)) = about(&declared.name)
            && let Some(Type::Scalar(ty)) = types.get(declared.ty)
        {
            let (id, required) = (declared.id, declared.init.is_none());
            declarations.overrides.push(Override { name, docs, span, id, ty, required });
        }
    }
    for (global, variable) in module.global_variables.iter() {
        if let Some(naga::ResourceBinding { group, binding }) = variable.binding
            && let Some((name, docs, span)) = about(&variable.name)
            && let Some(ty) = resource_type(&types, global)
        {
            declarations.variables.push(Variable { global: name.clone(), name, docs, span, group, binding, ty });
        }
    }
    for item in module.entry_points.iter().filter_map(|entry| outline.item(&entry.name)) {
        declarations.entries.push(Entry {
            name: item.name.to_owned(),
            docs: item.docs.clone(),
            span: item.span,
            handler: None,
        });
    }
    declarations.overrides.sort_by_key(|declared| declared.span);
    declarations.variables.sort_by_key(|variable| variable.span);
    declarations
}

fn resource_type(types: &Types, global: Handle<naga::GlobalVariable>) -> Option<ResourceType> {
    let variable = &types.module.global_variables[global];
    Some(match (variable.space, &types.module.types[variable.ty].inner) {
        (AddressSpace::Uniform, _) => ResourceType::Uniform(types.get(variable.ty)?),
        (AddressSpace::Storage { access }, _) => {
            ResourceType::Storage { ty: types.get(variable.ty)?, writable: access.contains(StorageAccess::STORE) }
        }
        (_, &TypeInner::Sampler { comparison }) => ResourceType::Sampler { comparison },
        (_, &TypeInner::Image { dim, arrayed, class }) => {
            let dimension = match (dim, arrayed) {
                (ImageDimension::D1, _) => TextureDimension::D1,
                (ImageDimension::D2, false) => TextureDimension::D2,
                (ImageDimension::D2, true) => TextureDimension::D2Array,
                (ImageDimension::D3, _) => TextureDimension::D3,
                (ImageDimension::Cube, false) => TextureDimension::Cube,
                (ImageDimension::Cube, true) => TextureDimension::CubeArray,
            };
            let kind = match class {
                ImageClass::Sampled { kind, .. } => {
                    TextureKind::Sampled { scalar: Scalar::of(naga::Scalar { kind, width: 4 }) }
                }
                ImageClass::Depth { .. } => TextureKind::Depth,
                ImageClass::Storage { format, access } => TextureKind::Storage {
                    format: TexelFormat(format.to_wgsl()),
                    read: access.contains(StorageAccess::LOAD),
                    write: access.contains(StorageAccess::STORE),
                },
                ImageClass::External => return None,
            };
            ResourceType::Texture(Texture { dimension, kind, multisampled: class.is_multisampled() })
        }
        _ => return None,
    })
}
