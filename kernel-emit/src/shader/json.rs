//! An artifact's record as JSON, for hosts that are not written in Rust.

use kernel_ir::interface::{Binding, EntryPoint, ResourceType, Type, Varying};

use super::{Artifact, Role, Slot};

/// A JSON string. Names are identifiers or paths, so `"` and `\` are rare.
fn quoted(text: &str) -> String {
    let escaped = |c: char| if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.into() };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

fn object(fields: &[(&str, String)]) -> String {
    let fields: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\": {value}")).collect();
    format!("{{{}}}", fields.join(", "))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// A list with one item on each line.
fn table(items: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| format!("\n    {item}")).collect();
    if lines.is_empty() { "[]".into() } else { format!("[{}\n  ]", lines.join(",")) }
}

fn nullable(value: Option<impl ToString>) -> String {
    value.map_or("null".into(), |value| value.to_string())
}

/// All that a host needs to run the artifact of `point` for `target`, which lies beside the record as `file`.
///
/// `fault_messages` has what went wrong at each site.
pub fn describe(point: &EntryPoint, target: &str, file: &str, artifact: &Artifact, fault_messages: &[&str]) -> String {
    let key = |(name, key): &(String, String)| object(&[("name", quoted(name)), ("key", quoted(key))]);
    let fields = [
        ("version", "1".into()),
        ("target", quoted(target)),
        ("file", quoted(file)),
        ("entry", quoted(&artifact.entry)),
        ("stage", quoted(point.stage.name())),
        ("workgroup_size", nullable(point.workgroup_size.map(|size| format!("{size:?}")))),
        ("workgroup_bytes", nullable(point.workgroup_bytes)),
        ("capabilities", list(point.capabilities.iter().map(|(capability, _)| quoted(capability.name())))),
        ("bindings", table(point.bindings.iter().map(binding))),
        ("slots", table(artifact.slots.iter().map(slot))),
        ("overrides", table(artifact.override_keys.iter().map(key))),
        ("inputs", table(point.inputs.iter().map(varying))),
        ("outputs", table(point.outputs.iter().map(varying))),
        ("faults", table(fault_messages.iter().filter(|_| point.faults).map(|message| quoted(message)))),
    ];
    let lines: Vec<_> = fields.iter().map(|(key, value)| format!("  \"{key}\": {value}")).collect();
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

fn binding(Binding { variable, written }: &Binding) -> String {
    let (kind, ty) = match &variable.ty {
        ResourceType::Uniform(ty) => ("uniform", layout(ty)),
        ResourceType::Storage { ty, .. } => ("storage", layout(ty)),
        handle @ ResourceType::Texture(_) => ("texture", object(&[("type", quoted(&handle.to_string()))])),
        handle @ ResourceType::Sampler { .. } => ("sampler", object(&[("type", quoted(&handle.to_string()))])),
    };
    object(&[
        ("name", quoted(&variable.name)),
        ("kind", quoted(kind)),
        ("group", variable.group.to_string()),
        ("binding", variable.binding.to_string()),
        ("written", written.to_string()),
        ("layout", ty),
    ])
}

fn slot(slot: &Slot) -> String {
    let (role, resource) = match slot.role {
        Role::Resource(index) => ("resource", Some(index)),
        Role::Fault => ("fault", None),
        Role::Lengths => ("lengths", None),
        Role::Sizes => ("sizes", None),
        Role::GroupCount => ("group_count", None),
    };
    object(&[
        ("role", quoted(role)),
        ("resource", nullable(resource)),
        ("group", slot.group.to_string()),
        ("index", slot.index.to_string()),
        ("writable", slot.writable.to_string()),
    ])
}

fn varying(varying: &Varying) -> String {
    let (name, ty) = (quoted(&varying.name), quoted(&varying.ty.to_string()));
    object(&[("name", name), ("location", varying.location.to_string()), ("type", ty)])
}

fn layout(ty: &Type) -> String {
    let mut fields = vec![("type", quoted(&ty.to_string())), ("size", ty.size().to_string())];
    match ty {
        Type::Matrix { stride, .. } => fields.push(("stride", stride.to_string())),
        Type::Array { element, count, stride } => {
            fields.extend([("count", nullable(*count)), ("stride", stride.to_string()), ("element", layout(element))]);
        }
        Type::Struct(declared) => {
            let members = declared.fields.iter().map(|field| {
                object(&[
                    ("name", quoted(&field.name)),
                    ("offset", field.offset.to_string()),
                    ("layout", layout(&field.ty)),
                ])
            });
            fields.push(("fields", list(members)));
        }
        _ => {}
    }
    object(&fields)
}
