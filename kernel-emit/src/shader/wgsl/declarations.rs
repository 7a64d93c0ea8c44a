//! Types, attributes, and the declarations at module scope.

use std::fmt::Write;

use naga::common::wgsl::{ToWgsl, TryToWgsl, TypeContext, address_space_str};
use naga::proc::Layouter;
use naga::valid::GlobalUse;
use naga::{
    AddressSpace, ArraySize, Binding, BuiltIn, Expression, GlobalVariable, Handle, Interpolation, Sampling, Scalar,
    ShaderStage, Span, StorageAccess, StructMember, Type, TypeInner,
};

use super::expression::Scope;
use super::names::{Item, member};
use super::textures::{SAMPLER, TEXELS, access};
use super::{Printer, Reader};

impl Printer<'_> {
    pub(super) fn scalar(&mut self, scalar: Scalar) -> &'static str {
        match scalar {
            Scalar::F16 => self.enable("f16"),
            Scalar::F64 => self.enable("wgpu_f64"),
            Scalar::I16 | Scalar::U16 => self.enable("wgpu_int16"),
            _ => {}
        }
        scalar.try_to_wgsl().expect("a valid module has no abstract scalars")
    }

    pub(super) fn ty(&mut self, out: &mut String, ty: Handle<Type>) {
        match self.module.naga.types[ty].inner {
            TypeInner::Struct { .. } => out.push_str(self.names.of(Item::Struct(ty))),
            ref inner => self.inner(out, inner),
        }
    }

    pub(super) fn inner(&mut self, out: &mut String, inner: &TypeInner) {
        match *inner {
            TypeInner::Scalar(scalar) => out.push_str(self.scalar(scalar)),
            TypeInner::Image { class, .. } if self.reader == Reader::Native => {
                out.extend(["ptr<storage, ", TEXELS, ", ", access(class), ">"]);
            }
            TypeInner::Sampler { .. } if self.reader == Reader::Native => out.push_str(SAMPLER),
            TypeInner::Array { base, size, .. } => {
                out.push_str("array<");
                self.ty(out, base);
                match size {
                    ArraySize::Constant(count) => _ = write!(out, ", {count}"),
                    ArraySize::Pending(size) => {
                        out.push_str(", ");
                        self.override_value(out, size);
                    }
                    ArraySize::Dynamic => {}
                }
                out.push('>');
            }
            TypeInner::Pointer { base, space } => {
                out.push_str(if space == AddressSpace::Private { "ptr<private, " } else { "ptr<function, " });
                self.ty(out, base);
                out.push('>');
            }
            _ => {
                if let Some(scalar) = inner.scalar() {
                    self.scalar(scalar);
                }
                _ = self.module.naga.to_ctx().write_type_inner(inner, out);
            }
        }
    }

    /// An override, or the expression for one that naga made up for an array's size.
    pub(super) fn override_value(&mut self, out: &mut String, handle: Handle<naga::Override>) {
        match self.module.naga.overrides[handle] {
            naga::Override { name: None, init: Some(init), .. } => self.global_value(out, init),
            _ => out.push_str(self.names.of(Item::Override(handle))),
        }
    }

    pub(super) fn global_value(&mut self, out: &mut String, value: Handle<Expression>) {
        Scope::global(self).value(out, value);
    }

    pub(super) fn stage(&mut self, out: &mut String) {
        let point = &self.module.naga.entry_points[self.entry];
        match point.stage {
            ShaderStage::Vertex => return out.push_str("@vertex\n"),
            ShaderStage::Fragment => return out.push_str("@fragment\n"),
            _ => out.push_str("@compute @workgroup_size("),
        }
        for (axis, size) in point.workgroup_size.into_iter().enumerate() {
            match point.workgroup_size_overrides.and_then(|sizes| sizes[axis]) {
                // All three must have one type.
                Some(size) => {
                    out.push_str("u32(");
                    self.global_value(out, size);
                    out.push(')');
                }
                None => _ = write!(out, "{size}"),
            }
            out.push_str(if axis == 2 { ")\n" } else { ", " });
        }
    }

    /// The attributes of a value that passes into or out of a stage.
    pub(super) fn binding(&mut self, out: &mut String, binding: Option<&Binding>) {
        match binding {
            None => {}
            Some(&Binding::BuiltIn(builtin)) => {
                match builtin {
                    BuiltIn::Position { invariant: true } => out.push_str("@invariant "),
                    BuiltIn::ClipDistances => self.enable("clip_distances"),
                    BuiltIn::PrimitiveIndex => self.enable("primitive_index"),
                    BuiltIn::NumSubgroups
                    | BuiltIn::SubgroupId
                    | BuiltIn::SubgroupSize
                    | BuiltIn::SubgroupInvocationId => {
                        self.enable("subgroups");
                    }
                    _ => {}
                }
                match builtin.try_to_wgsl() {
                    Some(name) => out.extend(["@builtin(", name, ") "]),
                    None => self.refuse(Span::UNDEFINED, &format!("built-in value {builtin:?}")),
                }
            }
            Some(&Binding::Location { location, interpolation, sampling, blend_src, .. }) => {
                _ = write!(out, "@location({location}) ");
                if let Some(source) = blend_src {
                    self.enable("dual_source_blending");
                    _ = write!(out, "@blend_src({source}) ");
                }
                let kind = interpolation.unwrap_or(Interpolation::Perspective);
                match sampling.filter(|&sampling| sampling != Sampling::Center) {
                    Some(sampling) => out.extend(["@interpolate(", kind.to_wgsl(), ", ", sampling.to_wgsl(), ") "]),
                    None if kind != Interpolation::Perspective => out.extend(["@interpolate(", kind.to_wgsl(), ") "]),
                    None => {}
                }
            }
        }
    }

    /// Declares all that was named. Returns the text, and the key of each override.
    pub(super) fn declarations(&mut self) -> (String, Vec<(String, String)>) {
        let naga = &self.module.naga;
        let mut layouts = Layouter::default();
        let (mut declared, mut keys) = (Vec::new(), Vec::new());
        while let Some(item) = self.names.undeclared.pop() {
            let (mut out, name) = (String::new(), self.names.of(item).to_owned());
            match item {
                Item::Function(_) => continue,
                Item::Struct(ty) => {
                    layouts.update(naga.to_ctx()).expect("a valid module has layouts");
                    self.structure(&mut out, &name, ty, &layouts);
                }
                Item::Constant(handle) => {
                    let constant = &naga.constants[handle];
                    self.declare(&mut out, "const", &name, constant.ty, Some(constant.init));
                }
                Item::Override(handle) => {
                    let declared = &naga.overrides[handle];
                    let keyword = declared.id.map_or("override".into(), |id| format!("@id({id}) override"));
                    self.declare(&mut out, &keyword, &name, declared.ty, declared.init);
                    keys.push((
                        declared.name.clone().unwrap_or_default(),
                        declared.id.map_or(name, |id| id.to_string()),
                    ));
                }
                Item::Global(handle) => {
                    let variable = &naga.global_variables[handle];
                    match (&naga.types[variable.ty].inner, variable.binding) {
                        (&TypeInner::Image { class, .. }, Some(at)) if self.reader == Reader::Native => {
                            self.check_texture(handle);
                            out = format!("{}var<storage, {}> {name}: {TEXELS};\n", place(at), access(class));
                        }
                        _ => self.declare(&mut out, &self.var(handle), &name, variable.ty, variable.init),
                    }
                }
            }
            declared.push((item, out));
        }
        // MSL's buffer of sizes is in the order of these declarations.
        let slot = |item| if let Item::Global(global) = item { naga.global_variables[global].binding } else { None };
        declared.sort_by_key(|&(item, _)| (slot(item), item));
        keys.sort();
        let mut text: String = declared.into_iter().map(|(_, text)| text).collect();
        if !text.is_empty() {
            text.push('\n');
        }
        (text, keys)
    }

    fn declare(
        &mut self,
        out: &mut String,
        keyword: &str,
        name: &str,
        ty: Handle<Type>,
        init: Option<Handle<Expression>>,
    ) {
        out.extend([keyword, " ", name, ": "]);
        self.ty(out, ty);
        if let Some(init) = init {
            out.push_str(" = ");
            self.global_value(out, init);
        }
        out.push_str(";\n");
    }

    /// Whether a variable that is declared writable stays so. A buffer that a compute kernel only reads does not, so
    /// that a launch may pass it twice.
    pub(super) fn keeps_write_access(&self, global: Handle<GlobalVariable>) -> bool {
        let (naga, uses) = (&self.module.naga, self.module.info.get_entry_point(self.entry));
        uses[global].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC)
            || naga.entry_points[self.entry].stage != ShaderStage::Compute
            || has_atomics(naga, naga.global_variables[global].ty)
    }

    /// The start of a variable's declaration.
    fn var(&self, global: Handle<GlobalVariable>) -> String {
        let GlobalVariable { mut space, binding, .. } = self.module.naga.global_variables[global];
        if matches!(space, AddressSpace::Storage { .. }) && !self.keeps_write_access(global) {
            space = AddressSpace::Storage { access: StorageAccess::LOAD };
        }
        if self.reader == Reader::Native && space == AddressSpace::Handle {
            space = AddressSpace::Uniform;
        }
        let place = binding.map_or(String::new(), place);
        match address_space_str(space) {
            (Some(space), Some(access)) => format!("{place}var<{space}, {access}>"),
            (Some(space), None) => format!("{place}var<{space}>"),
            (None, _) => format!("{place}var"),
        }
    }

    /// A struct, with `@size` wherever the next member or the end would otherwise come too early.
    fn structure(&mut self, out: &mut String, name: &str, ty: Handle<Type>, layouts: &Layouter) {
        let types = &self.module.naga.types;
        let TypeInner::Struct { ref members, span } = types[ty].inner else { return };
        out.extend(["struct ", name, " {\n"]);
        for (index, &StructMember { ty: member_ty, ref binding, offset, .. }) in members.iter().enumerate() {
            out.push_str("    ");
            let (next_ty, next) = members.get(index + 1).map_or((ty, span), |next| (next.ty, next.offset));
            if layouts[next_ty].alignment.round_up(offset + layouts[member_ty].size) != next
                && !types[member_ty].inner.is_dynamically_sized(types)
            {
                _ = write!(out, "@size({}) ", next - offset);
            }
            self.binding(out, binding.as_ref());
            out.extend([&member(members, index), ": "]);
            self.ty(out, member_ty);
            out.push_str(",\n");
        }
        out.push_str("}\n\n");
    }
}

fn place(at: naga::ResourceBinding) -> String {
    format!("@group({}) @binding({}) ", at.group, at.binding)
}

fn has_atomics(module: &naga::Module, ty: Handle<Type>) -> bool {
    match module.types[ty].inner {
        TypeInner::Atomic(_) => true,
        TypeInner::Array { base, .. } => has_atomics(module, base),
        TypeInner::Struct { ref members, .. } => members.iter().any(|member| has_atomics(module, member.ty)),
        _ => false,
    }
}
