//! The constant record of an entry point, as a literal of `kernel_rt::record::Kernel`.
//!
//! The literals stand in blocks that import all of `kernel_rt::record`, so they name host structs through `self::`.

use kernel_ir::interface::{Binding, ResourceType, Struct, Type};

use super::code::{Code, put};
use super::names::Case;
use super::structs::Structs;
use super::{Artifact, Content, Kernel};
use crate::shader;

/// Where a record stands.
pub(super) struct Place<'a> {
    /// The kernel file, relative to its folder.
    pub(super) path: &'a str,
    /// The number of modules between it and the root of the bindings.
    pub(super) depth: usize,
}

pub(super) fn write(code: &mut Code, kernel: &Kernel, structs: &Structs, place: &Place) {
    let entry = &kernel.entry;
    code.line("pub const KERNEL: &'static kernel_rt::Kernel = {");
    code.line("use kernel_rt::record::*;");
    code.line("static RECORD: Kernel = Kernel {");
    put!(code, "name: {:?},", kernel.name);
    put!(code, "digest: \"{}\",", kernel.digest);
    put!(code, "stage: Stage::{:?},", entry.stage);
    put!(code, "workgroup_size: {:?},", entry.workgroup_size.unwrap_or_default());
    put!(code, "workgroup_bytes: {},", entry.workgroup_bytes.unwrap_or_default());
    code.list("bindings: &[", &entry.bindings.iter().map(|used| binding(used, structs)).collect::<Vec<_>>(), "],");
    let capabilities = entry.capabilities.iter().map(|(capability, _)| format!("Capability::{capability:?}"));
    code.list("capabilities: &[", &capabilities.collect::<Vec<_>>(), "],");
    code.line("artifacts: &[");
    for built in &kernel.artifacts {
        artifact(code, built);
    }
    code.line("],");
    match &kernel.sites {
        Some(path) => put!(code, "sites: include!({path:?}),"),
        None => code.line("sites: &[],"),
    }
    let source = [
        format!("folder: {}FOLDER", "super::".repeat(place.depth)),
        format!("path: {:?}", place.path),
        format!("entry: {:?}", entry.name),
        format!("values: &{:?}", kernel.values),
        format!("defines: &{:?}", kernel.defines),
        format!("strict: {}", kernel.strict),
    ];
    code.list("source: Source {", &source, "},");
    code.line("};");
    code.line("&RECORD");
    code.line("};");
}

fn binding(binding: &Binding, structs: &Structs) -> String {
    let variable = &binding.variable;
    let (access, ty) = match &variable.ty {
        ResourceType::Uniform(ty) => ("Uniform", type_of(ty, structs)),
        ResourceType::Storage { ty, .. } => (if binding.written { "Write" } else { "Read" }, type_of(ty, structs)),
        handle => ("Handle", format!("Type::Handle({:?})", handle.to_string())),
    };
    let (name, group, slot) = (&variable.name, variable.group, variable.binding);
    format!("Binding {{ name: {name:?}, group: {group}, binding: {slot}, access: Access::{access}, ty: &{ty} }}")
}

fn artifact(code: &mut Code, artifact: &Artifact) {
    let (target, path) = (Case::Camel.apply(artifact.target), &artifact.path);
    match &artifact.content {
        Content::Cpu { symbol } => put!(code, "Artifact::Cpu(kernel_rt::link_cpu!({symbol:?}, {path:?})),"),
        Content::Ptx(ptx) => {
            code.line("Artifact::Ptx(kernel_rt::compiled!(Ptx {");
            put!(code, "text: include_str!({path:?}),");
            put!(code, "entry: {:?},", ptx.entry);
            put!(code, "block: {:?},", ptx.block);
            put!(code, "parameter_bytes: {},", ptx.parameter_bytes);
            let slots =
                ptx.slots.iter().map(|slot| format!("Slot {{ offset: {}, inline: {} }}", slot.offset, slot.inline));
            code.list("slots: &[", &slots.collect::<Vec<_>>(), "],");
            code.line("})),");
        }
        Content::Shader(shader) => {
            code.line("Artifact::Shader(kernel_rt::compiled!(Shader {");
            put!(code, "target: Target::{target},");
            put!(code, "bytes: include_bytes!({path:?}),");
            put!(code, "entry: {:?},", shader.entry);
            let slots = shader.slots.iter().map(|shader::Slot { role, group, index, writable }| {
                format!("ShaderSlot {{ role: Role::{role:?}, group: {group}, index: {index}, writable: {writable} }}")
            });
            code.list("slots: &[", &slots.collect::<Vec<_>>(), "],");
            put!(code, "override_keys: &{:?},", shader.override_keys);
            code.line("})),");
        }
        Content::Missing(reason) => put!(code, "Artifact::Missing(Target::{target}, {reason:?}),"),
    }
}

/// Writes a struct's layout as an associated constant.
pub(super) fn layout(code: &mut Code, constant: &str, layout: &Struct, structs: &Structs) {
    put!(code, "pub const {constant}: kernel_rt::record::Type = {{");
    code.line("use kernel_rt::record::*;");
    let fields = layout.fields.iter().map(|field| {
        format!("Field {{ name: {:?}, offset: {}, ty: &{} }}", field.name, field.offset, type_of(&field.ty, structs))
    });
    let open = format!("Type::Struct {{ name: {:?}, size: {}, fields: &[", layout.name, layout.size);
    code.list(&open, &fields.collect::<Vec<_>>(), "] }");
    code.line("};");
}

fn type_of(ty: &Type, structs: &Structs) -> String {
    match ty {
        Type::Scalar(scalar) | Type::Atomic(scalar) => format!("Type::Scalar(Scalar::{scalar:?})"),
        Type::Vector { scalar, size } => format!("Type::Vector(Scalar::{scalar:?}, {size})"),
        Type::Matrix { scalar, columns, rows, stride } => {
            format!("Type::Matrix {{ scalar: Scalar::{scalar:?}, columns: {columns}, rows: {rows}, stride: {stride} }}")
        }
        Type::Array { element, count, stride } => {
            format!("Type::Array {{ element: &{}, len: {count:?}, stride: {stride} }}", type_of(element, structs))
        }
        Type::Struct(layout) => {
            format!("self::{}::{}LAYOUT", structs.name(layout), if structs.is_std140(layout) { "STD140_" } else { "" })
        }
    }
}
