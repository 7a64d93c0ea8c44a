//! What a render pipeline needs to know of a vertex or fragment stage: its varyings and its vertex buffers.

use kernel_ir::interface::{Declarations, EntryPoint, Stage, Type, Varying};

use super::code::{Code, put};

/// Implements `kernel_rt::graphics::Stage` for the struct `ty`.
pub(super) fn write(code: &mut Code, ty: &str, entry: &EntryPoint, arguments: &[String], declared: &Declarations) {
    code.line("kernel_rt::graphics_stage!(");
    put!(code, "self::{ty},");
    code.list("self => [", arguments, "],");
    code.list("inputs: [", &entry.inputs.iter().map(varying).collect::<Vec<_>>(), "],");
    code.list("outputs: [", &entry.outputs.iter().map(varying).collect::<Vec<_>>(), "],");
    let attributes = if entry.stage == Stage::Vertex { &entry.inputs[..] } else { &[] };
    let arguments = attributes.chunk_by(|a, b| a.owner.is_some() && a.owner == b.owner);
    code.list("buffers: [", &arguments.map(|attributes| buffer(attributes, declared)).collect::<Vec<_>>(), "],");
    code.line(");");
}

fn varying(Varying { name, location, ty, interpolation, .. }: &Varying) -> String {
    let (scalar, components) = match *ty {
        Type::Vector { scalar, size } => (scalar, size),
        Type::Scalar(scalar) => (scalar, 1),
        _ => unreachable!("a varying is a scalar or a vector"),
    };
    let (kind, sampling) = (interpolation.kind, interpolation.sampling);
    format!("Varying::new({name:?}, {location}, Scalar::{scalar:?}, {components}, \"{kind}, {sampling}\")")
}

/// The attributes of one argument lie as its host type's codec puts them.
fn buffer(attributes: &[Varying], declared: &Declarations) -> String {
    let layout = declared.structs.iter().find(|layout| Some(&layout.name) == attributes[0].owner.as_ref());
    let offset = |attribute: &Varying| {
        let mut fields = layout.iter().flat_map(|layout| &layout.fields);
        fields.find(|field| field.name == attribute.name).map_or(0, |field| field.offset)
    };
    let places: Vec<_> = attributes.iter().map(|attribute| (attribute.location, offset(attribute))).collect();
    let stride = layout.map_or(attributes[0].ty.size(), |layout| layout.size);
    format!("VertexBuffer {{ stride: {stride}, attributes: &{places:?} }}")
}
