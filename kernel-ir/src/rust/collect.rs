//! Reads syn's items into a scope, and refuses the kinds that kernels cannot have.

use std::rc::Rc;

use kernel_source::{Diagnostic, Span};
use syn::punctuated::Punctuated;
use syn::{Attribute, Item, Token};

use super::Result;
use super::items::{AdtData, Def, DefData, DefKind, Field, Kernel, Owner, OwnerData, Param, Unique, Variant};
use super::paths::{Import, Namespace, Res, TraitId};
use super::program::{Program, ScopeId};
use super::syntax::{Origin, docs_of, is_for_tests, last_name, name_of, refuse_cfg};
use crate::interface::Stage;

/// Reads the items of one scope.
pub(super) struct Collector<'a> {
    pub program: &'a Program<'a>,
    pub scope: ScopeId,
    pub origin: Origin,
}

/// What all kinds of [`Def`] have.
struct Header<'a> {
    attributes: &'a [Attribute],
    ident: &'a syn::Ident,
    generics: &'a syn::Generics,
    public: bool,
}

impl<'a> Collector<'a> {
    pub(super) fn new(program: &'a Program<'a>, scope: ScopeId) -> Self {
        Self { program, scope, origin: program.origin(scope) }
    }

    /// Declares the items, and reports those that kernels cannot have.
    pub(super) fn collect(&self, items: impl IntoIterator<Item = Item>) {
        for item in items {
            if let Err(error) = self.item(item) {
                self.program.report(error);
            }
        }
    }

    fn item(&self, item: Item) -> Result<()> {
        if is_for_tests(attributes_of(&item), self.origin)? {
            return Ok(());
        }
        let is_public = |visibility: &syn::Visibility| !matches!(visibility, syn::Visibility::Inherited);
        let refuse = |span, what: &str, help: &str| {
            Err(Diagnostic::error(self.origin.span(span), format!("kernels cannot have {what}")).help(help))
        };
        match item {
            Item::Fn(item) => {
                self.declare(self.function(&item.attrs, is_public(&item.vis), item.sig, Some(*item.block), None)?)
            }
            Item::Const(syn::ItemConst { attrs, vis, ident, ty, expr, .. })
            | Item::Static(syn::ItemStatic {
                attrs,
                vis,
                ident,
                ty,
                expr,
                mutability: syn::StaticMutability::None,
                ..
            }) => {
                let generics = &syn::Generics::default();
                let header = Header { attributes: &attrs, ident: &ident, generics, public: is_public(&vis) };
                self.declare(self.def(&header, DefKind::Const { ty, value: Some(expr) }, None)?)
            }
            Item::Type(syn::ItemType { attrs, vis, ident, generics, ty, .. }) => {
                let header = Header { attributes: &attrs, ident: &ident, generics: &generics, public: is_public(&vis) };
                self.declare(self.def(&header, DefKind::Alias(ty), None)?)
            }
            Item::Struct(syn::ItemStruct { attrs, vis, ident, generics, fields, .. }) => {
                let header = Header { attributes: &attrs, ident: &ident, generics: &generics, public: is_public(&vis) };
                self.adt(&header, false, vec![self.variant(&[], &ident, fields, None)?])
            }
            Item::Enum(syn::ItemEnum { attrs, vis, ident, generics, variants, .. }) => {
                let header = Header { attributes: &attrs, ident: &ident, generics: &generics, public: is_public(&vis) };
                let variant = |v: syn::Variant| self.variant(&v.attrs, &v.ident, v.fields, v.discriminant.map(|d| d.1));
                self.adt(&header, true, variants.into_iter().map(variant).collect::<Result<_>>()?)
            }
            Item::Impl(item) => self.impl_block(item),
            Item::Trait(item) => self.trait_block(item),
            Item::Use(item) => self.imports(&item.tree, &mut Vec::new()),
            Item::Mod(syn::ItemMod { ident, content: Some((_, items)), .. }) => {
                let module = self.program.inline_module(self.scope);
                Collector { scope: module, ..*self }.collect(items);
                self.name(Namespace::Types, &ident, Res::Module(module))
            }
            Item::Mod(item) => {
                let help = format!("each file is a module already: write `use super::{};`", item.ident);
                refuse(item.ident.span(), "`mod` declarations", &help)
            }
            Item::Static(item) => refuse(
                item.ident.span(),
                "`static mut`",
                "take a `&mut [T]` for memory that all invocations share, or `&mut Shared<T>` for one workgroup's",
            ),
            Item::Union(item) => refuse(item.ident.span(), "unions", "use `to_bits` and `from_bits`"),
            Item::Macro(item) => {
                refuse(item.mac.path.segments[0].ident.span(), "macros of their own", "write a generic function")
            }
            other => Err(self.origin.error(&other, "kernels cannot have this kind of item").help(
                "a kernel file holds functions, structs, enums, traits, `impl` blocks, constants, aliases and `use`",
            )),
        }
    }

    fn name(&self, namespace: Namespace, ident: &syn::Ident, res: Res) -> Result<()> {
        self.program.define(self.scope, namespace, name_of(ident), self.origin.span(ident.span()), res)
    }

    /// Makes a definition known to its scope, or to method look-up if it has an owner.
    pub(super) fn declare(&self, def: Def) -> Result<()> {
        self.program.add_def(&def);
        let namespace = if matches!(def.kind, DefKind::Alias(_)) { Namespace::Types } else { Namespace::Values };
        match def.owner {
            None if def.name != "_" => {
                self.program.define(self.scope, namespace, def.name.clone(), def.span, Res::Def(def))
            }
            _ => Ok(()),
        }
    }

    fn def(&self, header: &Header<'_>, kind: DefKind, owner: Option<&Owner>) -> Result<Def> {
        let kernel = self.kernel(header.attributes)?;
        let span = self.origin.span(header.ident.span());
        if kernel.is_some()
            && (owner.is_some() || !matches!(kind, DefKind::Fn { .. }) || !self.program.is_file(self.scope))
        {
            return Err(Diagnostic::error(span, "`#[kernel]` goes on a function at the top level of a file"));
        }
        Ok(Unique::new(DefData {
            name: name_of(header.ident),
            docs: docs_of(header.attributes),
            span,
            scope: self.scope,
            public: header.public,
            owner: owner.cloned(),
            params: params_of(header.generics),
            kind,
            kernel,
        }))
    }

    fn function(
        &self,
        attributes: &[Attribute],
        public: bool,
        mut signature: syn::Signature,
        body: Option<syn::Block>,
        owner: Option<&Owner>,
    ) -> Result<Def> {
        if signature.asyncness.is_some() || signature.abi.is_some() || !matches!(signature.safety, syn::Safety::Default)
        {
            let error =
                self.origin.error(&signature.ident, "kernels cannot have `async`, `extern` or `unsafe` functions");
            return Err(error.help("write a plain `fn`"));
        }
        name_anonymous_params(&mut signature);
        let (ident, generics) = (signature.ident.clone(), signature.generics.clone());
        let header = Header { attributes, ident: &ident, generics: &generics, public };
        self.def(&header, DefKind::Fn { signature: Box::new(signature), body }, owner)
    }

    fn kernel(&self, attributes: &[Attribute]) -> Result<Option<Kernel>> {
        const USAGE: &str = "write `#[kernel(workgroup = 64)]`, or `workgroup = [8, 8]` for two or three axes";
        let stage_of = |attribute: &Attribute| match &*last_name(attribute.path()) {
            "kernel" => Some(Stage::Compute),
            "vertex" => Some(Stage::Vertex),
            "fragment" => Some(Stage::Fragment),
            _ => None,
        };
        let Some((stage, attribute)) = attributes.iter().find_map(|it| Some((stage_of(it)?, it))) else {
            return Ok(None);
        };
        let mut workgroup = Vec::new();
        if matches!(attribute.meta, syn::Meta::Path(_)) {
            return Ok(Some(Kernel { stage, workgroup }));
        }
        if stage != Stage::Compute {
            return Err(self.origin.error(attribute, format!("`#[{}]` takes no arguments", stage.name())));
        }
        let arguments = attribute.parse_args_with(Punctuated::<syn::MetaNameValue, Token![,]>::parse_terminated);
        let malformed = |_| self.origin.error(attribute, "`#[kernel]` takes `name = value`").help(USAGE);
        for argument in arguments.map_err(malformed)? {
            if !argument.path.is_ident("workgroup") {
                let message = format!("`#[kernel]` has no argument `{}`", last_name(&argument.path));
                return Err(self.origin.error(&argument.path, message).help(USAGE));
            }
            if !workgroup.is_empty() {
                return Err(self.origin.error(&argument.path, "`workgroup` is given twice"));
            }
            let span = self.origin.of(&argument.value);
            workgroup = match argument.value {
                syn::Expr::Array(syn::ExprArray { elems, .. }) | syn::Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                    elems.into_iter().collect()
                }
                size => vec![size],
            };
            if !(1..=3).contains(&workgroup.len()) {
                return Err(Diagnostic::error(span, "a workgroup has one to three axes").help(USAGE));
            }
        }
        Ok(Some(Kernel { stage, workgroup }))
    }

    fn variant(
        &self,
        attributes: &[Attribute],
        ident: &syn::Ident,
        fields: syn::Fields,
        discriminant: Option<syn::Expr>,
    ) -> Result<Variant> {
        refuse_cfg(attributes, self.origin)?;
        let braced = matches!(fields, syn::Fields::Named(_));
        let mut found: Vec<Field> = Vec::new();
        for (position, field) in fields.into_iter().enumerate() {
            refuse_cfg(&field.attrs, self.origin)?;
            let name = field.ident.as_ref().map_or_else(|| position.to_string(), name_of);
            if found.iter().any(|earlier| earlier.name == name) {
                return Err(self.origin.error(&field.ident, format!("the field `{name}` is declared twice")));
            }
            let public = !matches!(field.vis, syn::Visibility::Inherited);
            found.push(Field { name, docs: docs_of(&field.attrs), public, ty: field.ty });
        }
        let is_default = attributes.iter().any(|attribute| attribute.path().is_ident("default"));
        Ok(Variant { name: name_of(ident), braced, fields: found, discriminant, is_default })
    }

    fn adt(&self, header: &Header<'_>, is_enum: bool, variants: Vec<Variant>) -> Result<()> {
        let span = self.origin.span(header.ident.span());
        if self.kernel(header.attributes)?.is_some() {
            return Err(Diagnostic::error(span, "`#[kernel]` goes on a function at the top level of a file"));
        }
        if variants.is_empty() {
            return Err(Diagnostic::error(span, "kernels cannot have an enum with no variants"));
        }
        let lists = header.attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
        let paths = lists.flat_map(|list| list.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated));
        let adt = Unique::new(AdtData {
            name: name_of(header.ident),
            docs: docs_of(header.attributes),
            span,
            scope: self.scope,
            public: header.public,
            params: params_of(header.generics),
            derives: paths.flatten().map(|path| last_name(&path)).collect(),
            is_enum,
            variants,
        });
        self.program.add_adt(&adt);
        if !is_enum && !adt.variants[0].braced {
            self.name(Namespace::Values, header.ident, Res::Adt(adt.clone()))?;
        }
        self.name(Namespace::Types, header.ident, Res::Adt(adt))
    }

    /// The `impl` block itself, without its members.
    pub(super) fn owner(&self, item: &syn::ItemImpl) -> Owner {
        Unique::new(OwnerData {
            scope: self.scope,
            params: params_of(&item.generics),
            self_ty: Some((*item.self_ty).clone()),
            trait_path: item.trait_.as_ref().map(|(path, _)| path.clone()),
        })
    }

    fn impl_block(&self, item: syn::ItemImpl) -> Result<()> {
        if let Some((path, _)) = &item.trait_ {
            let name = last_name(path);
            let help = match &*name {
                // These only matter to the host.
                "Debug" | "Display" | "Hash" => return Ok(()),
                "Clone" => "write `#[derive(Clone, Copy)]`",
                "Drop" | "Deref" | "DerefMut" => "write a method, and call it",
                "Iterator" | "IntoIterator" => "write a method that gives an `Option`, and call it in `while let`",
                _ => "",
            };
            if !help.is_empty() {
                return Err(self.origin.error(path, format!("kernels cannot implement `{name}`")).help(help));
            }
        }
        let owner = self.owner(&item);
        self.program.add_impl(&owner);
        for member in item.items {
            let def = match member {
                syn::ImplItem::Fn(member) if is_for_tests(&member.attrs, self.origin)? => continue,
                syn::ImplItem::Fn(member) => {
                    self.function(&member.attrs, true, member.sig, Some(member.block), Some(&owner))
                }
                syn::ImplItem::Const(syn::ImplItemConst { attrs, ident, generics, ty, expr, .. }) => {
                    let header = Header { attributes: &attrs, ident: &ident, generics: &generics, public: true };
                    self.def(&header, DefKind::Const { ty: Box::new(ty), value: Some(Box::new(expr)) }, Some(&owner))
                }
                syn::ImplItem::Type(syn::ImplItemType { attrs, ident, generics, ty, .. }) => {
                    let header = Header { attributes: &attrs, ident: &ident, generics: &generics, public: true };
                    self.def(&header, DefKind::Alias(Box::new(ty)), Some(&owner))
                }
                other => Err(self.origin.error(&other, "an `impl` block holds functions, constants and types")),
            };
            self.declare(def?)?;
        }
        Ok(())
    }

    fn trait_block(&self, item: syn::ItemTrait) -> Result<()> {
        let path = syn::Path::from(item.ident.clone());
        let this = Rc::new(Param { name: "Self".into(), const_ty: None, default: None, bounds: vec![path.clone()] });
        let params = [this].into_iter().chain(params_of(&item.generics)).collect();
        let owner = Unique::new(OwnerData { scope: self.scope, params, self_ty: None, trait_path: Some(path) });
        for member in item.items {
            if let Some(def) = self.trait_member(member, true, Some(&owner))? {
                self.declare(def)?;
            }
        }
        let id = TraitId { scope: self.scope, name: name_of(&item.ident) };
        self.program.add_trait(id.clone(), item.supertraits.iter().filter_map(trait_path).collect());
        self.name(Namespace::Types, &item.ident, Res::Trait(id))
    }

    /// A member whose body may be missing. An associated type that is only declared gives nothing.
    pub(super) fn trait_member(
        &self,
        member: syn::TraitItem,
        public: bool,
        owner: Option<&Owner>,
    ) -> Result<Option<Def>> {
        match member {
            syn::TraitItem::Fn(member) => {
                self.function(&member.attrs, public, member.sig, member.default, owner).map(Some)
            }
            syn::TraitItem::Const(syn::TraitItemConst { attrs, ident, generics, ty, default, .. }) => {
                let header = Header { attributes: &attrs, ident: &ident, generics: &generics, public };
                let value = default.map(|(_, value)| Box::new(value));
                self.def(&header, DefKind::Const { ty: Box::new(ty), value }, owner).map(Some)
            }
            syn::TraitItem::Type(syn::TraitItemType { attrs, ident, generics, default, .. }) => {
                let header = Header { attributes: &attrs, ident: &ident, generics: &generics, public };
                default.map(|(_, ty)| self.def(&header, DefKind::Alias(Box::new(ty)), owner)).transpose()
            }
            other => Err(self.origin.error(&other, "a trait holds functions, constants and types")),
        }
    }

    fn imports(&self, tree: &syn::UseTree, path: &mut Vec<(String, Span)>) -> Result<()> {
        let segment = |ident: &syn::Ident| (name_of(ident), self.origin.span(ident.span()));
        let (ident, rename) = match tree {
            syn::UseTree::Path(inner) => {
                path.push(segment(&inner.ident));
                self.imports(&inner.tree, path)?;
                path.pop();
                return Ok(());
            }
            syn::UseTree::Group(group) => return group.items.iter().try_for_each(|tree| self.imports(tree, path)),
            syn::UseTree::Glob(_) if path.is_empty() => {
                return Err(self.origin.error(tree, "`*` needs a path before it"));
            }
            syn::UseTree::Glob(_) => {
                self.program.add_import(self.scope, Import { name: None, path: path.clone() });
                return Ok(());
            }
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(name_of(&rename.rename))),
        };
        let mut path = path.clone();
        if ident != "self" || path.is_empty() {
            path.push(segment(ident));
        }
        let name = rename.or_else(|| path.last().map(|(name, _)| name.clone()));
        self.program.add_import(self.scope, Import { name, path });
        Ok(())
    }
}

fn attributes_of(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(syn::ItemConst { attrs, .. })
        | Item::Enum(syn::ItemEnum { attrs, .. })
        | Item::ExternCrate(syn::ItemExternCrate { attrs, .. })
        | Item::Fn(syn::ItemFn { attrs, .. })
        | Item::Impl(syn::ItemImpl { attrs, .. })
        | Item::Macro(syn::ItemMacro { attrs, .. })
        | Item::Mod(syn::ItemMod { attrs, .. })
        | Item::Static(syn::ItemStatic { attrs, .. })
        | Item::Struct(syn::ItemStruct { attrs, .. })
        | Item::Trait(syn::ItemTrait { attrs, .. })
        | Item::Type(syn::ItemType { attrs, .. })
        | Item::Use(syn::ItemUse { attrs, .. }) => attrs,
        _ => &[],
    }
}

fn trait_path(bound: &syn::TypeParamBound) -> Option<syn::Path> {
    if let syn::TypeParamBound::Trait(bound) = bound { Some(bound.path.clone()) } else { None }
}

/// The type and const parameters, with their bounds from the `where` clause too.
fn params_of(generics: &syn::Generics) -> Vec<Rc<Param>> {
    let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let param = |param: &syn::GenericParam| match param {
        syn::GenericParam::Type(param) => {
            let later = clauses.clone().filter_map(|predicate| match predicate {
                syn::WherePredicate::Type(syn::PredicateType { bounded_ty: syn::Type::Path(ty), bounds, .. }) => {
                    ty.path.is_ident(&param.ident).then_some(bounds)
                }
                _ => None,
            });
            let bounds = param.bounds.iter().chain(later.flatten()).filter_map(trait_path);
            let default = param.default.clone().map(|(_, ty)| syn::GenericArgument::Type(ty));
            Some(Param { name: name_of(&param.ident), const_ty: None, default, bounds: bounds.collect() })
        }
        syn::GenericParam::Const(param) => {
            let default = param.default.clone().map(|(_, value)| syn::GenericArgument::Const(value));
            Some(Param { name: name_of(&param.ident), const_ty: Some(param.ty.clone()), default, bounds: Vec::new() })
        }
        _ => None,
    };
    generics.params.iter().filter_map(param).map(Rc::new).collect()
}

/// Turns each `impl Trait` among the arguments into a generic parameter.
fn name_anonymous_params(signature: &mut syn::Signature) {
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let syn::FnArg::Typed(input) = input else { continue };
        let mut ty = &mut *input.ty;
        while let syn::Type::Reference(syn::TypeReference { elem, .. })
        | syn::Type::Slice(syn::TypeSlice { elem, .. }) = ty
        {
            ty = elem;
        }
        if let syn::Type::ImplTrait(anonymous) = ty {
            let ident = syn::Ident::new(&format!("__Impl{position}"), anonymous.impl_token.span);
            let param = syn::TypeParam { bounds: std::mem::take(&mut anonymous.bounds), ..ident.clone().into() };
            signature.generics.params.push(syn::GenericParam::Type(param));
            *ty = syn::Type::Path(syn::TypePath { attrs: Vec::new(), qself: None, path: ident.into() });
        }
    }
}
