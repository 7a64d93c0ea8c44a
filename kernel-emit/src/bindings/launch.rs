//! The launch struct of an entry point: a field for each resource, whose type says how the kernel uses it.

use kernel_ir::interface::{Binding, Declarations, Handler, ResourceType, Stage, Texture, TextureKind};

use super::code::{Code, put};
use super::names::{Case, Scope, escape};
use super::record::{self, Place};
use super::structs::Structs;
use super::{Kernel, docs, stage};

/// The names of the launch structs. One that a host struct has already gains `Kernel`.
pub(super) fn names(kernels: &[Kernel], scope: &mut Scope) -> Vec<String> {
    let wanted = kernels.iter().map(|kernel| {
        let name = format!("{}_{}", kernel.entry.name, kernel.variant.as_deref().unwrap_or_default());
        if scope.is_taken(&name) { name + "_kernel" } else { name }
    });
    scope.claim(&wanted.collect::<Vec<_>>())
}

/// A field, and the expression that makes an argument of it.
struct Parameter {
    ty: String,
    make: String,
}

fn parameter(binding: &Binding, stage: Stage, structs: &Structs) -> Parameter {
    let (ty, make) = match &binding.variable.ty {
        ResourceType::Uniform(ty) if stage != Stage::Compute => {
            let format = structs.format(ty).map_or(String::new(), |format| format!(", {format}"));
            (format!("&'a kernel_rt::Uniforms<{}{format}>", structs.host_type(ty)), "uniforms".into())
        }
        ResourceType::Uniform(ty) => {
            let make = structs.format(ty).map_or("uniform".into(), |format| format!("uniform_as::<{format}, _>"));
            (format!("&'a {}", structs.host_type(ty)), make)
        }
        ResourceType::Storage { ty, .. } => {
            let (borrow, make) = if binding.written { ("&'a mut", "write") } else { ("&'a", "read") };
            (format!("{borrow} kernel_rt::Buffer<{}>", structs.buffer_element(ty)), make.into())
        }
        ResourceType::Texture(Texture { kind: TextureKind::Storage { write: true, .. }, .. }) => {
            ("&'a mut kernel_rt::Texture".into(), "write_texture".into())
        }
        ResourceType::Texture(_) => ("&'a kernel_rt::Texture".into(), "read_texture".into()),
        ResourceType::Sampler { .. } => ("&'a kernel_rt::Sampler".into(), "uniform".into()),
    };
    Parameter { ty, make }
}

pub(super) fn write(
    code: &mut Code,
    name: &str,
    kernel: &Kernel,
    structs: &Structs,
    declared: &Declarations,
    place: &Place,
) {
    let entry = &kernel.entry;
    let bindings = entry.declared_bindings();
    let parameters: Vec<_> = bindings.iter().map(|binding| parameter(binding, entry.stage, structs)).collect();
    let sources: Vec<_> = bindings.iter().map(|binding| &binding.variable.name).collect();
    let fields: Vec<_> = Scope::new(Case::Snake).claim(&sources).iter().map(|field| escape(field)).collect();

    code.gap();
    let variant = kernel.variant.as_deref().map(|name| format!(", in the variant {}", docs::quoted(name)));
    let (stage, source) = (entry.stage.name(), docs::quoted(&entry.name));
    code.docs_with(&entry.docs, &format!("The {stage} entry point {source}{}.", variant.unwrap_or_default()));
    let ty = if parameters.is_empty() {
        put!(code, "pub struct {name} {{}}");
        name.to_owned()
    } else {
        put!(code, "pub struct {name}<'a> {{");
        for ((binding, field), parameter) in bindings.iter().zip(&fields).zip(&parameters) {
            code.docs_named(&binding.variable.docs, &binding.variable.name, field);
            put!(code, "pub {field}: {},", parameter.ty);
        }
        code.line("}");
        format!("{name}<'_>")
    };
    code.gap();
    // A resident kernel keeps its buffers borrowed.
    let keeps = entry.handler.is_some() && !parameters.is_empty();
    put!(code, "impl{} {{", if keeps { format!("<'a> {name}<'a>") } else { format!(" {ty}") });
    code.line("/// The record: all that a device, or a program's own GPU code, needs to run it.");
    record::write(code, kernel, structs, place);
    let argument =
        |(field, parameter): (_, &Parameter)| format!("kernel_rt::Argument::{}(self.{field})", parameter.make);
    let arguments: Vec<_> = fields.iter().zip(&parameters).map(argument).collect();
    if let Some(Handler { request, reply, is_broadcast }) = &entry.handler {
        let (request, reply) = (structs.message(request.as_ref()), structs.message(reply.as_ref()));
        let (lifetime, to) =
            (if keeps { "'a" } else { "'static" }, if *is_broadcast { ", kernel_rt::Everyone" } else { "" });
        let handle = format!("kernel_rt::Resident<{lifetime}, {request}, {reply}{to}>");
        code.gap();
        code.list("kernel_rt::start_method!(self => [", &arguments, &format!("] -> {handle});"));
    } else if entry.stage == Stage::Compute {
        code.gap();
        code.list("kernel_rt::launch_methods!(self => [", &arguments, "]);");
    }
    code.line("}");
    if entry.stage != Stage::Compute {
        code.gap();
        stage::write(code, &ty, entry, &arguments, declared);
    }
}
