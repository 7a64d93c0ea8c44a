//! Host structs: plain Rust with no padding fields, each with its codec and its layout.

use std::sync::Arc;

use kernel_ir::Language;
use kernel_ir::interface::{Scalar, Struct, Type};
use rustc_hash::FxHashMap;

use super::code::{Code, put};
use super::names::{Case, Scope, escape};
use super::types::is_boxed;
use super::{Definition, HostTypes, Lowering, record};

/// The longest array for which the standard library has `Default`.
const MAX_DEFAULT_LEN: u32 = 32;

/// One host struct.
struct Host<'a> {
    name: String,
    file: &'a str,
    fields: Vec<String>,
    own: &'a Struct,
    /// A Rust struct's layout as a uniform, where that differs.
    std140: Option<&'a Struct>,
    /// The first lowering that has it.
    lowering: usize,
    traits: Traits,
}

/// What a host type can do.
#[derive(Clone, Copy)]
struct Traits {
    copy: bool,
    derives_default: bool,
    codec: bool,
}

/// The host structs of one kernel file, over all its lowerings.
pub(super) struct Structs<'a> {
    pub(super) host: HostTypes,
    hosts: Vec<Host<'a>>,
    /// For the address of each declared layout: its host struct, and whether it is that struct's std140 layout.
    by_layout: FxHashMap<*const Struct, (usize, bool)>,
}

impl<'a> Structs<'a> {
    /// Lowerings share a struct unless their defines or generics change it. Then its name gains the variant's.
    pub(super) fn collect(lowerings: &'a [Lowering], host: HostTypes, names: &mut Scope) -> Self {
        let mut structs = Self { host, hosts: Vec::new(), by_layout: FxHashMap::default() };
        for (index, lowering) in lowerings.iter().enumerate() {
            let first_new = structs.hosts.len();
            for layout in &lowering.module.declarations.structs {
                structs.add(layout, index, lowering);
            }
            let wanted = structs.hosts[first_new..].iter().map(|host| match &lowering.variant {
                Some(variant) if names.is_taken(&host.own.name) => format!("{}_{variant}", host.own.name),
                _ => host.own.name.clone(),
            });
            let wanted: Vec<_> = wanted.collect();
            for (host, name) in structs.hosts[first_new..].iter_mut().zip(names.claim(&wanted)) {
                host.name = name;
            }
        }
        structs
    }

    fn add(&mut self, layout: &'a Arc<Struct>, index: usize, lowering: &'a Lowering) {
        let module = &lowering.module;
        let file = module.sources.origin(layout.span).map_or("", |(file, _)| &file.path);
        let mut namesakes = self.hosts.iter().enumerate().filter(|(_, host)| host.own.name == layout.name);
        let place = namesakes.find_map(|(at, host)| match host.std140 {
            _ if host.file != file => None,
            _ if self.is_same(host.own, layout) => Some((at, false)),
            Some(std140) => self.is_same(std140, layout).then_some((at, true)),
            None => (host.lowering == index && host.own.span == layout.span).then_some((at, true)),
        });
        match place {
            Some((at, true)) => self.hosts[at].std140 = Some(layout),
            Some((_, false)) => {}
            None => {
                let sources: Vec<_> = layout.fields.iter().map(|field| &field.name).collect();
                let fields = Scope::new(Case::Snake).claim(&sources).iter().map(|name| escape(name)).collect();
                let mut traits = Traits { copy: true, derives_default: true, codec: true };
                for field in &layout.fields {
                    self.restrict(&mut traits, &field.ty, module.language);
                }
                let name = String::new();
                self.hosts.push(Host { name, file, fields, own: layout, std140: None, lowering: index, traits });
            }
        }
        self.by_layout.insert(Arc::as_ptr(layout), place.unwrap_or((self.hosts.len() - 1, false)));
    }

    /// Whether two layouts are equal but for their positions in the source.
    fn is_same(&self, a: &Struct, b: &Struct) -> bool {
        let mut pairs = a.fields.iter().zip(&b.fields);
        (a.size, a.fields.len()) == (b.size, b.fields.len())
            && pairs.all(|(a, b)| (&a.name, a.offset) == (&b.name, b.offset) && self.is_same_type(&a.ty, &b.ty))
    }

    pub(super) fn is_same_type(&self, a: &Type, b: &Type) -> bool {
        match (a, b) {
            (Type::Struct(a), Type::Struct(b)) => self.place(a) == self.place(b),
            (Type::Array { element: a, count, stride }, Type::Array { element: b, count: len, stride: step }) => {
                (count, stride) == (len, step) && self.is_same_type(a, b)
            }
            _ => a == b,
        }
    }

    /// Takes away the traits that a field of type `ty` rules out.
    fn restrict(&self, traits: &mut Traits, ty: &Type, language: Language) {
        match ty {
            // WGSL keeps `bool` out of buffers, and gives it no layout.
            Type::Scalar(Scalar::Bool) | Type::Vector { scalar: Scalar::Bool, .. } => {
                traits.codec &= language == Language::Rust;
            }
            Type::Array { element, count, .. } => {
                traits.copy &= count.is_some() && !is_boxed(ty);
                traits.derives_default &= count.is_none_or(|count| count <= MAX_DEFAULT_LEN) && !is_boxed(ty);
                self.restrict(traits, element, language);
            }
            Type::Struct(layout) => {
                let inner = self.hosts[self.place(layout).0].traits;
                traits.copy &= inner.copy;
                traits.codec &= inner.codec;
                traits.derives_default &= inner.derives_default || inner.codec;
            }
            _ => {}
        }
    }

    fn place(&self, layout: &Struct) -> (usize, bool) {
        self.by_layout.get(&std::ptr::from_ref(layout)).copied().unwrap_or_else(|| {
            let equal = |(at, host): (usize, &Host)| {
                (host.own == layout || host.std140 == Some(layout)).then(|| (at, host.own != layout))
            };
            self.hosts.iter().enumerate().find_map(equal).expect("a front end declares every struct before its uses")
        })
    }

    pub(super) fn name(&self, layout: &Struct) -> &str {
        &self.hosts[self.place(layout).0].name
    }

    pub(super) fn field_names(&self, layout: &Struct) -> &[String] {
        &self.hosts[self.place(layout).0].fields
    }

    pub(super) fn is_copy(&self, layout: &Struct) -> bool {
        self.hosts[self.place(layout).0].traits.copy
    }

    pub(super) fn is_std140(&self, layout: &Struct) -> bool {
        self.place(layout).1
    }

    pub(super) fn definitions(&self, depth: usize) -> Vec<Definition> {
        let define = |host: &Host| {
            let mut code = Code::new(depth);
            self.write(&mut code, host);
            let contains = host.own.fields.iter().filter_map(|field| self.struct_in(&field.ty)).collect();
            Definition { name: host.name.clone(), file: host.file.to_owned(), code: code.finish(), contains }
        };
        self.hosts.iter().map(define).collect()
    }

    fn struct_in(&self, ty: &Type) -> Option<usize> {
        match ty {
            Type::Array { element, .. } => self.struct_in(element),
            Type::Struct(layout) => Some(self.place(layout).0),
            _ => None,
        }
    }

    fn write(&self, code: &mut Code, host: &Host) {
        let Host { name, own, traits, .. } = host;
        let types: Vec<_> = own.fields.iter().map(|field| self.host_type(&field.ty)).collect();
        code.gap();
        code.docs_named(&own.docs, &own.name, name);
        let copy = if traits.copy { " Copy," } else { "" };
        let default = if traits.derives_default { " Default," } else { "" };
        put!(code, "#[derive(Clone,{copy} Debug,{default} PartialEq)]");
        code.line("#[repr(C)]");
        put!(code, "pub struct {name} {{");
        for ((field, name), ty) in own.fields.iter().zip(&host.fields).zip(&types) {
            code.docs_named(&field.docs, &field.name, name);
            put!(code, "pub {name}: {ty},");
        }
        code.line("}");
        if !traits.codec {
            return;
        }
        code.gap();
        self.codec(code, "", host, own, &types);
        if let Some(std140) = host.std140 {
            self.codec(code, "Std140 for ", host, std140, &types);
        }
        code.gap();
        put!(code, "impl {name} {{");
        code.line("/// Where each field lies in a buffer.");
        record::layout(code, "LAYOUT", own, self);
        if let Some(std140) = host.std140 {
            code.line("/// Where each field lies in a uniform.");
            record::layout(code, "STD140_LAYOUT", std140, self);
        }
        code.line("}");
        if !traits.derives_default {
            code.gap();
            put!(code, "impl ::std::default::Default for {name} {{");
            code.line("fn default() -> Self {");
            code.line("kernel_rt::Codec::read(&::std::vec![0; <Self as kernel_rt::Codec>::SIZE])");
            code.line("}");
            code.line("}");
        }
    }

    fn codec(&self, code: &mut Code, prefix: &str, host: &Host, layout: &Struct, types: &[String]) {
        let tail = layout.fields.last().filter(|field| field.ty.is_runtime_sized());
        let size = tail.map_or(layout.size, |tail| tail.offset);
        let fields =
            layout.fields.iter().zip(&host.fields).zip(types).map(|((field, name), ty)| match self.format(&field.ty) {
                Some(format) => format!("{name}: {ty} = {} as {format}", field.offset),
                None => format!("{name}: {ty} = {}", field.offset),
            });
        code.list(&format!("kernel_rt::codec!({prefix}{}, {size} {{", host.name), &fields.collect::<Vec<_>>(), "});");
    }
}
