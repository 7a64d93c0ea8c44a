//! An entry point's interface as text: what `inspect` prints, and what the lock's interface digest covers.

use std::collections::BTreeSet;

use kernel_ir::interface::{EntryPoint, ResourceType, Struct, Type};

/// Everything that a host must agree with: sizes, bindings, access, layouts with their padding, and capabilities.
pub fn describe(entry: &EntryPoint) -> String {
    let mut lines = vec![format!("stage: {}", entry.stage.name())];
    lines.extend(entry.workgroup_size.map(|[x, y, z]| format!("workgroup size: {x} x {y} x {z}")));
    lines.extend(entry.workgroup_bytes.filter(|&bytes| bytes > 0).map(|n| format!("workgroup memory: {n} bytes")));
    let capabilities: Vec<_> = entry.capabilities.iter().map(|(capability, _)| capability.name()).collect();
    lines.push(format!(
        "capabilities: {}",
        if capabilities.is_empty() { "none".into() } else { capabilities.join(", ") }
    ));
    lines.extend(entry.overrides.iter().map(|open| format!("override {}: {}", open.name, open.ty.name())));
    for (direction, varyings) in [("input", &entry.inputs), ("output", &entry.outputs)] {
        lines
            .extend(varyings.iter().map(|it| format!("{direction} @location({}) {}: {}", it.location, it.name, it.ty)));
    }
    let mut layouts = Layouts::default();
    if let Some(handler) = &entry.handler {
        let to = if handler.is_broadcast { " (to every workgroup)" } else { "" };
        let [request, reply] =
            [&handler.request, &handler.reply].map(|ty| ty.as_ref().map_or("()".into(), |ty| layouts.add(ty)));
        lines.extend([format!("request: {request}{to}"), format!("reply: {reply}")]);
    }
    lines.push(if entry.declared_bindings().is_empty() { "bindings: none" } else { "bindings:" }.into());
    for binding in entry.declared_bindings() {
        let variable = &binding.variable;
        let (ty, access) = match &variable.ty {
            ResourceType::Uniform(ty) => (layouts.add(ty), " (uniform)"),
            ResourceType::Storage { ty, .. } if binding.written => (layouts.add(ty), " (storage, written)"),
            ResourceType::Storage { ty, .. } => (layouts.add(ty), " (storage, read)"),
            handle => (handle.to_string(), ""),
        };
        lines.push(format!(
            "  @group({}) @binding({}) {}: {ty}{access}",
            variable.group, variable.binding, variable.name
        ));
    }
    lines.extend(layouts.tables);
    lines.join("\n") + "\n"
}

/// A table for each struct that was met.
#[derive(Default)]
struct Layouts {
    seen: BTreeSet<*const Struct>,
    tables: Vec<String>,
}

impl Layouts {
    /// Spells a type, with its stride if that leaves gaps.
    fn add(&mut self, ty: &Type) -> String {
        match ty {
            Type::Array { element, stride, .. } => {
                self.add(element);
                if *stride != element.size() {
                    return format!("{ty}, stride {stride}");
                }
            }
            Type::Matrix { scalar, rows, stride, .. } if *stride != scalar.bytes() * rows => {
                return format!("{ty}, column stride {stride}");
            }
            Type::Struct(layout) if self.seen.insert(&**layout) => {
                let table = self.table(layout, ty.is_runtime_sized());
                self.tables.push(table);
            }
            _ => {}
        }
        ty.to_string()
    }

    fn table(&mut self, layout: &Struct, has_tail: bool) -> String {
        let row = |offset: u32, size: &str, what: &str| format!("\n  {offset:>6}  {size:>6}  {what}");
        let padding = |from: u32, to: u32| {
            if to > from { row(from, &(to - from).to_string(), "(padding)") } else { String::new() }
        };
        let size = if has_tail { "runtime-sized".into() } else { format!("{} bytes", layout.size) };
        let mut table = format!("\nstruct {} ({size})\n  offset    size  field", layout.name);
        let mut end = 0;
        for field in &layout.fields {
            let size = if field.ty.is_runtime_sized() { "rest".into() } else { field.ty.size().to_string() };
            table += &padding(end, field.offset);
            table += &row(field.offset, &size, &format!("{}: {}", field.name, self.add(&field.ty)));
            end = field.offset.saturating_add(field.ty.size());
        }
        if has_tail { table } else { table + &padding(end, layout.size) }
    }
}
