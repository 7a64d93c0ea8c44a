//! What the host sees of a Rust file: its types with their layouts, and its public constants.

use std::sync::Arc;

use super::Result;
use super::items::{Adt, DefKind};
use super::lower::{Layout, LayoutKind, Lowerer, Space, Value};
use super::program::ScopeId;
use super::tree::Callee;
use super::ty::{Head, Prim, Ty};
use crate::interface::{self, Constant, Field, Scalar, ScalarValue, Struct, Type};

/// The most fields in a struct of the host. Records and codecs spell each one out.
const MAX_FIELDS: usize = 1 << 14;

/// The type of a buffer's content or of a uniform. It also declares the structs in it.
pub(super) fn binding_type(lowerer: &mut Lowerer<'_>, ty: &Ty, space: Space) -> Result<Type> {
    let in_buffer = host_type(lowerer, ty, Space::Buffer)?;
    if space == Space::Buffer { Ok(in_buffer) } else { host_type(lowerer, ty, space) }
}

/// Declares the file's doc comment, and those of its public structs and constants that the host can have.
pub(super) fn declare_public_items(lowerer: &mut Lowerer<'_>, file: ScopeId) {
    let program = lowerer.program;
    lowerer.declarations.docs = program.docs(file);
    let public_adts = || {
        program.adts_in_file(file).into_iter().filter(|adt| adt.scope == file && adt.public && adt.params.is_empty())
    };
    for adt in public_adts() {
        // One that holds a reference, for example, is only for kernels.
        let _ = host_type(lowerer, &Ty::of(Head::Adt(adt), []), Space::Buffer);
    }
    for def in
        program.defs_in_file(file).into_iter().filter(|def| def.scope == file && def.public && def.owner.is_none())
    {
        let callee = Callee { def: def.clone(), args: Vec::new() };
        if matches!(def.kind, DefKind::Const { .. })
            && let (Ok(body), Ok(value)) = (program.body(&callee), program.constant(&callee))
            && let Ok(ty) = host_type(lowerer, &body.resolve(&body.result), Space::Buffer)
        {
            let (name, docs, value) = (def.name.clone(), def.docs.clone(), host_value(&value));
            lowerer.declarations.constants.push(Constant { name, docs, span: def.span, ty, value });
        }
    }
    // The host holds an enum as its number.
    for adt in public_adts().filter(|adt| adt.is_fieldless_enum()) {
        let Ok(tags) = program.tags(&adt) else { continue };
        lowerer.declarations.constants.extend(adt.variants.iter().zip(&tags.values).map(|(variant, &tag)| Constant {
            name: format!("{}::{}", adt.name, variant.name),
            docs: String::new(),
            span: adt.span,
            ty: Type::Scalar(host_scalar(tags.prim)),
            value: interface::Value::Scalar(ScalarValue::Int(tag)),
        }));
    }
}

fn host_value(value: &Value) -> interface::Value {
    match value {
        Value::Scalar(scalar) => interface::Value::Scalar(match (scalar.known_float(), scalar.known().unwrap_or(0)) {
            (Some(float), _) => ScalarValue::Float(float),
            (None, truth) if scalar.prim == Prim::Bool => ScalarValue::Bool(truth != 0),
            (None, integer) => ScalarValue::Int(integer),
        }),
        Value::Parts(parts) => interface::Value::Parts(parts.iter().map(host_value).collect()),
        _ => interface::Value::Parts(Vec::new()),
    }
}

fn host_scalar(prim: Prim) -> Scalar {
    match prim {
        Prim::Bool => Scalar::Bool,
        Prim::U8 => Scalar::U8,
        Prim::U16 => Scalar::U16,
        Prim::U32 | Prim::Usize => Scalar::U32,
        Prim::U64 => Scalar::U64,
        Prim::I8 => Scalar::I8,
        Prim::I16 => Scalar::I16,
        Prim::I32 | Prim::Isize => Scalar::I32,
        Prim::I64 => Scalar::I64,
        Prim::F16 => Scalar::F16,
        Prim::Bf16 => Scalar::Bf16,
        Prim::F32 => Scalar::F32,
        Prim::F64 => Scalar::F64,
    }
}

fn host_type(lowerer: &mut Lowerer<'_>, ty: &Ty, space: Space) -> Result<Type> {
    let help = match ty {
        Ty::Of(Head::Ref | Head::RefMut, _) => "give each buffer a parameter of its own",
        Ty::Of(Head::Shared, _) => "workgroup memory is a parameter of its own: `&mut Shared<T>`",
        Ty::Of(Head::Tuple, _) => "use a struct",
        Ty::Of(Head::Adt(adt), _) if adt.is_enum && !adt.is_fieldless_enum() => {
            "use a struct with a field for the kind"
        }
        Ty::Of(Head::Adt(adt), _) if adt.scope == ScopeId::LIBRARY => {
            "use numbers, vectors, arrays and your own structs"
        }
        Ty::Of(Head::Adt(adt), _) if !adt.is_enum && adt.variants[0].fields.is_empty() => "it needs a field",
        Ty::Of(Head::Array, _) if ty.len() == Some(0) => "it needs an element",
        Ty::Of(Head::Never | Head::Text, _) | Ty::Var(_) | Ty::Const(_) => {
            "use numbers, vectors, arrays and your own structs"
        }
        _ => "",
    };
    if !help.is_empty() {
        return Err(lowerer.error(format!("the host cannot pass a `{ty}`")).help(help));
    }
    // The parts come first, so that an error names the one at fault.
    let element = ty.element().map(|element| host_type(lowerer, element, space)).transpose()?;
    if let Some((adt, _)) = ty.adt().filter(|(adt, _)| !adt.is_enum) {
        return host_struct(lowerer, ty, adt, space).map(Type::Struct);
    }
    let is_vector = matches!(ty, Ty::Of(Head::Vector, _));
    Ok(match (&lowerer.layout(ty, space)?.kind, element) {
        (LayoutKind::Scalar { prim, .. }, _) if matches!(ty, Ty::Of(Head::Atomic, _)) => {
            Type::Atomic(host_scalar(*prim))
        }
        (LayoutKind::Scalar { prim, .. }, _) => Type::Scalar(host_scalar(*prim)),
        (&LayoutKind::Array { len: Some(size), .. }, Some(Type::Scalar(scalar))) if is_vector => {
            Type::Vector { scalar, size }
        }
        (&LayoutKind::Array { len: Some(columns), stride, .. }, Some(Type::Vector { scalar, size })) if is_vector => {
            Type::Matrix { scalar, columns, rows: size, stride }
        }
        (&LayoutKind::Array { len, stride, .. }, Some(element)) => {
            Type::Array { element: Box::new(element), count: len, stride }
        }
        _ => unreachable!("only a struct has a struct's layout"),
    })
}

fn host_struct(lowerer: &mut Lowerer<'_>, ty: &Ty, adt: &Adt, space: Space) -> Result<Arc<Struct>> {
    if let Some(known) = lowerer.host_structs.get(&(ty.clone(), space)) {
        return Ok(Arc::clone(known));
    }
    let types: Vec<_> =
        lowerer.program.parts(ty)?.iter().map(|part| host_type(lowerer, part, space)).collect::<Result<_>>()?;
    if types.iter().map(count_fields).sum::<usize>() > MAX_FIELDS {
        return Err(lowerer.error(format!("`{ty}` has more than {MAX_FIELDS} fields, with those of its parts")));
    }
    let layout = lowerer.layout(ty, space)?;
    let Layout { size, kind: LayoutKind::Struct(parts), .. } = &*layout else { unreachable!("it is a struct") };
    let field = |((field, ty), (offset, _)): ((&super::items::Field, _), &(u32, _))| {
        let name = if adt.variants[0].braced { field.name.clone() } else { format!("_{}", field.name) };
        Field { name, docs: field.docs.clone(), offset: *offset, ty, location: None, builtin: false }
    };
    let fields = adt.variants[0].fields.iter().zip(types).zip(parts).map(field).collect();
    let declared =
        Arc::new(Struct { name: instance_name(ty), docs: adt.docs.clone(), span: adt.span, size: *size, fields });
    lowerer.host_structs.insert((ty.clone(), space), Arc::clone(&declared));
    if space == Space::Buffer {
        // Every file lists the same layouts, whichever it uses, so that the struct is one host type.
        let as_uniform =
            if layout.fits_a_uniform() { Some(host_struct(lowerer, ty, adt, Space::Uniform)?) } else { None };
        let both = [Arc::clone(&declared)].into_iter().chain(as_uniform.filter(|other| *other != declared));
        lowerer.declarations.structs.extend(both);
    }
    Ok(declared)
}

fn count_fields(ty: &Type) -> usize {
    match ty {
        Type::Struct(declared) => declared.fields.iter().map(|field| count_fields(&field.ty)).sum(),
        Type::Array { element, .. } => count_fields(element),
        _ => 1,
    }
}

/// `Pair<f32, 4>` is `PairF32x4`. A struct that is not generic keeps its name.
fn instance_name(ty: &Ty) -> String {
    let text = ty.to_string();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        if word.starts_with(char::is_numeric) && name.ends_with(char::is_numeric) {
            name.push('x');
        }
        name.extend(word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)));
    }
    name
}
