//! Resolves names and the module part of paths. What follows a type or a trait is left to the type checker.
//!
//! A file is a module and its folder is its parent. Privacy is left to rustc.

use std::rc::Rc;

use kernel_source::{Diagnostic, Span, suggest};

use super::Result;
use super::items::{Adt, Def};
use super::library;
use super::program::{Placement, Program, ScopeId};
use super::ty::{Head, Prim};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    /// Modules, types and traits.
    Types,
    /// Functions, constants and constructors.
    Values,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TraitId {
    pub scope: ScopeId,
    pub name: String,
}

/// What a name stands for.
#[derive(Clone)]
pub(super) enum Res {
    Module(ScopeId),
    /// A module of `std` or `kernel_rt`, by its path.
    Library(String),
    Prim(Prim),
    /// A built-in type that takes this many arguments.
    Builtin(Head, usize),
    Adt(Adt),
    Def(Def),
    Trait(TraitId),
    /// An imported variant or constant of a type.
    Member(Rc<Res>, String),
}

/// One leaf of a `use`.
pub(super) struct Import {
    /// The name that it binds, or `None` for `*`.
    pub name: Option<String>,
    pub path: Vec<(String, Span)>,
}

/// A name of a path, and where it stands.
pub(super) type Segment = (String, Span);

impl Program<'_> {
    /// Follows `path` through modules, and gives what it reaches with the number of segments that took.
    pub(super) fn resolve(&self, scope: ScopeId, path: &[Segment], namespace: Namespace) -> Result<(Res, usize)> {
        let namespace_at = |index: usize| if index + 1 == path.len() { namespace } else { Namespace::Types };
        let (name, span) = &path[0];
        let mut res = match &**name {
            "self" => Res::Module(self.module_of(scope)),
            "super" => self.parent(self.module_of(scope), *span)?,
            "crate" => {
                let error = Diagnostic::error(*span, "a kernel cannot reach the rest of its crate");
                return Err(error.help("put shared code in the kernel folder, and reach it with `super::`"));
            }
            _ => self.lookup(scope, name, namespace_at(0)).ok_or_else(|| self.unknown(scope, &path[0], &[]))?,
        };
        for (index, (name, span)) in path.iter().enumerate().skip(1) {
            let namespace = namespace_at(index);
            res = match &res {
                Res::Module(module) if name == "super" => self.parent(*module, *span)?,
                Res::Module(module) => (self.declared(*module, name, namespace))
                    .or_else(|| self.child(*module, name, namespace, index + 1 < path.len()))
                    .ok_or_else(|| self.not_in_module(*module, &path[index - 1], &path[index]))?,
                Res::Library(module) => (self.library.export(self, module, name, namespace))
                    .ok_or_else(|| library::not_exported(module, name, *span))?,
                Res::Prim(prim) if name == "consts" && prim.is_float() => {
                    Res::Library(format!("{}::consts", prim.name()))
                }
                _ => return Ok((res, index)),
            };
        }
        Ok((res, path.len()))
    }

    /// What a bare name means in a scope.
    pub(super) fn lookup(&self, mut scope: ScopeId, name: &str, namespace: Namespace) -> Option<Res> {
        while scope != ScopeId::LIBRARY {
            if let Some(res) = self.declared(scope, name, namespace) {
                return Some(res);
            }
            match self.scope(scope, |scope| scope.placement.clone()) {
                Placement::Block(outer) => scope = outer,
                _ => return self.library.export(self, library::EVERYWHERE, name, namespace),
            }
        }
        self.library.item(self, name, namespace)
    }

    /// The error for a bare name that means nothing. `others` are the variables and parameters in reach.
    pub(super) fn unknown(&self, scope: ScopeId, (name, span): &Segment, others: &[&str]) -> Diagnostic {
        library::explain_missing(name, *span).unwrap_or_else(|| {
            let mut names = self.names_in(self.module_of(scope));
            names.extend(others.iter().map(|name| name.to_string()).chain(library::prelude_names().map(str::to_owned)));
            let error = Diagnostic::error(*span, format!("cannot find `{name}` here"));
            with_near_miss(error, name, names)
        })
    }

    pub(super) fn check_import(&self, scope: ScopeId, import: &Rc<Import>) -> Result<()> {
        let follow = |namespace| self.follow(scope, import, "", namespace).unwrap_or(Ok(Res::Module(scope)));
        let res = follow(Namespace::Types).or_else(|_| follow(Namespace::Values))?;
        let (name, span) = &import.path[import.path.len() - 1];
        match res {
            Res::Member(ref of, _) if matches!(&**of, Res::Adt(adt) if adt.variants.iter().all(|v| v.name != *name)) => {
                Err(Diagnostic::error(*span, format!("there is no variant `{name}` to import")))
            }
            _ => Ok(()),
        }
    }

    /// What an import's path stands for, or `None` if the search for `wanted` through it is under way already.
    fn follow(&self, scope: ScopeId, import: &Rc<Import>, wanted: &str, namespace: Namespace) -> Option<Result<Res>> {
        self.through(import, wanted, || {
            let (res, used) = self.nested(import.path[0].1, || self.resolve(scope, &import.path, namespace))?;
            match &import.path[used..] {
                [] => Ok(res),
                [(name, _)] => Ok(Res::Member(Rc::new(res), name.clone())),
                [_, (_, span), ..] => Err(Diagnostic::error(*span, "this cannot be imported")),
            }
        })
    }

    fn through<T>(&self, import: &Rc<Import>, wanted: &str, search: impl FnOnce() -> T) -> Option<T> {
        let key = (Rc::as_ptr(import), wanted.to_owned());
        if self.open_imports.borrow().contains(&key) {
            return None;
        }
        self.open_imports.borrow_mut().push(key);
        let found = search();
        self.open_imports.borrow_mut().pop();
        Some(found)
    }

    /// What a scope itself declares or imports under a name.
    fn declared(&self, scope: ScopeId, name: &str, namespace: Namespace) -> Option<Res> {
        if let Some(res) = self.scope(scope, |scope| scope.names.get(&(namespace, name.to_owned())).cloned()) {
            return Some(res);
        }
        let imports = self.scope(scope, |scope| scope.imports.clone());
        let mut named = imports.iter().filter(|import| import.name.as_deref() == Some(name));
        if let Some(res) = named.find_map(|import| self.follow(scope, import, "", namespace)?.ok()) {
            return Some(res);
        }
        if library::is_crate(name) {
            return None;
        }
        let mut globs = imports.iter().filter(|import| import.name.is_none());
        globs.find_map(|glob| match self.follow(scope, glob, "", Namespace::Types)?.ok()? {
            Res::Module(module) => self.through(glob, name, || {
                self.declared(module, name, namespace).or_else(|| self.child(module, name, namespace, false))
            })?,
            Res::Library(module) => self.library.export(self, &module, name, namespace),
            Res::Adt(adt) if adt.is_enum && adt.variants.iter().any(|variant| variant.name == name) => {
                Some(Res::Member(Rc::new(Res::Adt(adt)), name.into()))
            }
            _ => None,
        })
    }

    /// The file of this name in a folder. Nothing lists folders, so with `or_folder` any name may be one.
    fn child(&self, module: ScopeId, name: &str, namespace: Namespace, or_folder: bool) -> Option<Res> {
        let Placement::Path(path) = self.scope(module, |scope| scope.placement.clone()) else { return None };
        let stem = if path.is_empty() { name.to_owned() } else { format!("{path}/{name}") };
        match namespace {
            Namespace::Values => None,
            Namespace::Types if or_folder => Some(Res::Module(self.file_or_folder(&stem))),
            Namespace::Types => self.file(&format!("{stem}.rs")).map(Res::Module),
        }
    }

    fn module_of(&self, scope: ScopeId) -> ScopeId {
        match self.scope(scope, |scope| scope.placement.clone()) {
            Placement::Block(outer) => self.module_of(outer),
            _ => scope,
        }
    }

    fn parent(&self, module: ScopeId, span: Span) -> Result<Res> {
        match self.scope(module, |scope| scope.placement.clone()) {
            Placement::Path(path) if path.is_empty() => Err(Diagnostic::error(span, "this leaves the kernel folder")
                .help("put shared code in the kernel folder; one `super` reaches the files beside this one")),
            Placement::Path(path) => {
                Ok(Res::Module(self.file_or_folder(path.rsplit_once('/').map_or("", |(folder, _)| folder))))
            }
            Placement::Module(outer) | Placement::Block(outer) => Ok(Res::Module(self.module_of(outer))),
        }
    }

    fn names_in(&self, module: ScopeId) -> Vec<String> {
        self.scope(module, |scope| {
            let imported = scope.imports.iter().filter_map(|import| import.name.clone());
            scope.names.keys().map(|(_, name)| name.clone()).chain(imported).collect()
        })
    }

    fn not_in_module(&self, module: ScopeId, (outer, outer_span): &Segment, (name, span): &Segment) -> Diagnostic {
        match self.scope(module, |scope| scope.placement.clone()) {
            Placement::Path(_) if !self.is_file(module) && outer == "super" => {
                Diagnostic::error(*span, format!("there is no file `{name}.rs` in that folder"))
            }
            Placement::Path(path) if !self.is_file(module) => {
                Diagnostic::error(*outer_span, format!("the kernel folder has no `{path}.rs` or `{path}/{name}.rs`"))
            }
            _ => {
                let error = Diagnostic::error(*span, format!("cannot find `{name}` in `{outer}`"));
                with_near_miss(error, name, self.names_in(module))
            }
        }
    }
}

/// Adds "did you mean", if one of `names` is close to `name`.
pub(super) fn with_near_miss(error: Diagnostic, name: &str, names: Vec<String>) -> Diagnostic {
    let help = suggest(name, names);
    if help.starts_with("did you mean") { error.help(help) } else { error }
}
