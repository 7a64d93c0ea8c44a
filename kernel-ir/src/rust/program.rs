//! Everything that is known of the files so far: their scopes, and the bodies and constants that were worked out.
//!
//! Checking a body may evaluate a constant, which checks other bodies, so all of this is shared and grows on demand.
//! No borrow of a table is held across a call.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use kernel_source::{Diagnostic, Sources, Span};
use rustc_hash::FxHashMap;

use super::collect::Collector;
use super::items::{Adt, Def, Owner};
use super::library::Library;
use super::lower::{self, Value};
use super::paths::{Import, Namespace, Res, TraitId};
use super::syntax::{Origin, docs_of, parse_file};
use super::tree::{Body, Callee};
use super::ty::{Head, Prim, Ty};
use super::{Result, check};

/// How deeply aliases, imports, constants and types may be defined in terms of each other.
const MAX_DEFINITION_DEPTH: u32 = 100;

/// Names a file, a folder, an inline module, or a block that has items.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ScopeId(usize);

impl ScopeId {
    pub(super) const LIBRARY: Self = Self(0);
}

#[derive(Clone)]
pub(super) enum Placement {
    /// A file or a folder, by its path with no extension. The kernel folder's is empty.
    Path(String),
    /// A `mod` inside this scope.
    Module(ScopeId),
    /// A block inside this scope, whose names it sees.
    Block(ScopeId),
}

pub(super) struct Scope {
    pub placement: Placement,
    origin: Origin,
    /// The file that it is part of.
    file: ScopeId,
    pub names: FxHashMap<(Namespace, String), Res>,
    pub imports: Vec<Rc<Import>>,
    docs: String,
}

/// The numbers behind an enum's variants.
pub(super) struct Tags {
    pub prim: Prim,
    pub values: Vec<i128>,
}

pub(super) struct Program<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    sources: RefCell<Sources>,
    errors: RefCell<Vec<Diagnostic>>,
    scopes: RefCell<Vec<Scope>>,
    by_path: RefCell<FxHashMap<String, ScopeId>>,
    defs: RefCell<Vec<Def>>,
    adts: RefCell<Vec<Adt>>,
    impls: RefCell<Vec<Owner>>,
    supertraits: RefCell<FxHashMap<TraitId, Vec<syn::Path>>>,
    members: RefCell<FxHashMap<String, Vec<Def>>>,
    bodies: RefCell<FxHashMap<Callee, Result<Rc<Body>>>>,
    /// `None` while a constant is being evaluated.
    constants: RefCell<FxHashMap<Callee, Option<Result<Value>>>>,
    parts: RefCell<FxHashMap<Ty, Rc<[Ty]>>>,
    tags: RefCell<FxHashMap<Adt, Rc<Tags>>>,
    depth: Cell<u32>,
    /// The imports that are being resolved, so that a cycle of them ends.
    pub open_imports: RefCell<Vec<(*const Import, String)>>,
    pub library: Library,
}

impl<'a> Program<'a> {
    pub(super) fn new(read: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let program = Self {
            read,
            sources: RefCell::default(),
            errors: RefCell::default(),
            scopes: RefCell::default(),
            by_path: RefCell::default(),
            defs: RefCell::default(),
            adts: RefCell::default(),
            impls: RefCell::default(),
            supertraits: RefCell::default(),
            members: RefCell::default(),
            bodies: RefCell::default(),
            constants: RefCell::default(),
            parts: RefCell::default(),
            tags: RefCell::default(),
            depth: Cell::new(0),
            open_imports: RefCell::default(),
            library: Library::default(),
        };
        program.add_scope(Placement::Module(ScopeId::LIBRARY), Origin(None), None);
        program
    }

    /// The text that was read, and the errors in its items.
    pub(super) fn finish(self) -> (Sources, Vec<Diagnostic>) {
        (self.sources.into_inner(), self.errors.into_inner())
    }

    pub(super) fn report(&self, error: Diagnostic) {
        self.errors.borrow_mut().push(error);
    }

    pub(super) fn has_errors(&self) -> bool {
        !self.errors.borrow().is_empty()
    }

    /// Runs `work` one level deeper among definitions, so that a cycle of them is an error at `span`.
    pub(super) fn nested<T>(&self, span: Span, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.get() >= MAX_DEFINITION_DEPTH {
            let error = Diagnostic::error(span, "this is defined in terms of itself");
            return Err(error.note(format!("or through more than {MAX_DEFINITION_DEPTH} other definitions")));
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }

    fn add_scope(&self, placement: Placement, origin: Origin, file: Option<ScopeId>) -> ScopeId {
        let mut scopes = self.scopes.borrow_mut();
        let id = ScopeId(scopes.len());
        let (names, imports, docs) = Default::default();
        scopes.push(Scope { placement, origin, file: file.unwrap_or(id), names, imports, docs });
        id
    }

    pub(super) fn scope<T>(&self, scope: ScopeId, read: impl FnOnce(&Scope) -> T) -> T {
        read(&self.scopes.borrow()[scope.0])
    }

    pub(super) fn origin(&self, scope: ScopeId) -> Origin {
        self.scope(scope, |scope| scope.origin)
    }

    pub(super) fn docs(&self, scope: ScopeId) -> String {
        self.scope(scope, |scope| scope.docs.clone())
    }

    pub(super) fn is_file(&self, scope: ScopeId) -> bool {
        self.scope(scope, |scope| matches!(scope.placement, Placement::Path(_)) && scope.origin.0.is_some())
    }

    /// Reads a file once, with the files that it imports.
    pub(super) fn file(&self, path: &str) -> Option<ScopeId> {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        if let Some(&scope) = self.by_path.borrow().get(stem) {
            return self.is_file(scope).then_some(scope);
        }
        let text = (self.read)(path)?;
        let base = {
            let mut sources = self.sources.borrow_mut();
            let file = sources.add_file(path, &text);
            sources.append(file, 0..text.len())
        };
        let scope = self.add_scope(Placement::Path(stem.into()), Origin(Some(base)), None);
        self.by_path.borrow_mut().insert(stem.into(), scope);
        match parse_file(&text, base) {
            Ok(file) => {
                self.scopes.borrow_mut()[scope.0].docs = docs_of(&file.attrs);
                self.fill(scope, file.items);
            }
            Err(error) => self.report(error),
        }
        Some(scope)
    }

    /// The file with this path and no extension, or else the folder, which need not exist.
    pub(super) fn file_or_folder(&self, stem: &str) -> ScopeId {
        let file = if stem.is_empty() { None } else { self.file(&format!("{stem}.rs")) };
        let known = file.or_else(|| self.by_path.borrow().get(stem).copied());
        known.unwrap_or_else(|| {
            let scope = self.add_scope(Placement::Path(stem.into()), Origin(None), None);
            self.by_path.borrow_mut().insert(stem.into(), scope);
            scope
        })
    }

    pub(super) fn inline_module(&self, outer: ScopeId) -> ScopeId {
        self.add_scope(Placement::Module(outer), self.origin(outer), Some(self.scope(outer, |outer| outer.file)))
    }

    /// A scope for the items of a block.
    pub(super) fn block(&self, outer: ScopeId, items: Vec<syn::Item>) -> ScopeId {
        let scope = self.add_scope(Placement::Block(outer), self.origin(outer), None);
        self.fill(scope, items);
        scope
    }

    fn fill(&self, scope: ScopeId, items: Vec<syn::Item>) {
        Collector::new(self, scope).collect(items);
        let filled = scope.0..self.scopes.borrow().len();
        for scope in filled.map(ScopeId) {
            for import in self.scope(scope, |scope| scope.imports.clone()) {
                if let Err(error) = self.nested(import.path[0].1, || self.check_import(scope, &import)) {
                    self.report(error);
                }
            }
        }
    }

    pub(super) fn define(
        &self,
        scope: ScopeId,
        namespace: Namespace,
        name: String,
        span: Span,
        res: Res,
    ) -> Result<()> {
        match self.scopes.borrow_mut()[scope.0].names.insert((namespace, name.clone()), res) {
            Some(_) => Err(Diagnostic::error(span, format!("`{name}` is defined twice"))),
            None => Ok(()),
        }
    }

    pub(super) fn add_import(&self, scope: ScopeId, import: Import) {
        self.scopes.borrow_mut()[scope.0].imports.push(Rc::new(import));
    }

    pub(super) fn add_def(&self, def: &Def) {
        self.defs.borrow_mut().push(def.clone());
        if def.owner.is_some() {
            self.members.borrow_mut().entry(def.name.clone()).or_default().push(def.clone());
        }
    }

    pub(super) fn add_adt(&self, adt: &Adt) {
        self.adts.borrow_mut().push(adt.clone());
    }

    pub(super) fn add_impl(&self, owner: &Owner) {
        self.impls.borrow_mut().push(owner.clone());
    }

    pub(super) fn add_trait(&self, id: TraitId, supertraits: Vec<syn::Path>) {
        self.supertraits.borrow_mut().insert(id, supertraits);
    }

    pub(super) fn supertraits(&self, id: &TraitId) -> Vec<syn::Path> {
        self.supertraits.borrow().get(id).cloned().unwrap_or_default()
    }

    pub(super) fn defs_in_file(&self, file: ScopeId) -> Vec<Def> {
        self.defs.borrow().iter().filter(|def| self.scope(def.scope, |scope| scope.file == file)).cloned().collect()
    }

    pub(super) fn adts_in_file(&self, file: ScopeId) -> Vec<Adt> {
        self.adts.borrow().iter().filter(|adt| self.scope(adt.scope, |scope| scope.file == file)).cloned().collect()
    }

    /// The users' `impl` blocks.
    pub(super) fn impls(&self) -> Vec<Owner> {
        self.impls.borrow().clone()
    }

    /// The members of users' `impl` blocks and traits that have this name.
    pub(super) fn user_members(&self, name: &str) -> Vec<Def> {
        self.members.borrow().get(name).cloned().unwrap_or_default()
    }

    pub(super) fn user_member_names(&self) -> Vec<String> {
        self.members.borrow().keys().cloned().collect()
    }

    /// The typed tree of one instance of a function or constant.
    pub(super) fn body(&self, callee: &Callee) -> Result<Rc<Body>> {
        if let Some(body) = self.bodies.borrow().get(callee) {
            return body.clone();
        }
        let body = self.nested(callee.def.span, || check::body(self, callee));
        self.bodies.borrow_mut().insert(callee.clone(), body.clone());
        body
    }

    /// The value of one instance of a constant.
    pub(super) fn constant(&self, callee: &Callee) -> Result<Value> {
        if let Some(known) = self.constants.borrow().get(callee) {
            let cycle =
                || Diagnostic::error(callee.def.span, format!("`{}` is defined in terms of itself", callee.def.name));
            return known.clone().unwrap_or_else(|| Err(cycle()));
        }
        self.constants.borrow_mut().insert(callee.clone(), None);
        let value = self.body(callee).and_then(|body| self.nested(callee.def.span, || lower::evaluate(self, &body)));
        self.constants.borrow_mut().insert(callee.clone(), Some(value.clone()));
        value
    }

    /// The types of the parts of a tuple, struct or enum. See [`first_part`](super::items::AdtData::first_part).
    pub(super) fn parts(&self, ty: &Ty) -> Result<Rc<[Ty]>> {
        let (adt, args) = match ty {
            Ty::Of(Head::Tuple, parts) => return Ok(Rc::clone(parts)),
            Ty::Of(Head::Adt(adt), args) => (adt, args),
            _ => return Ok(Rc::new([])),
        };
        if let Some(parts) = self.parts.borrow().get(ty) {
            return Ok(Rc::clone(parts));
        }
        let tag = if adt.is_enum { Some(Ty::Prim(self.tags(adt)?.prim)) } else { None };
        let parts: Rc<[Ty]> = tag.into_iter().chain(check::field_types(self, adt, args)?).collect();
        // A type that contains itself ends here, and not in whatever walks it later.
        self.nested(adt.span, || parts.iter().try_for_each(|part| self.check_finite(part)))?;
        self.parts.borrow_mut().insert(ty.clone(), Rc::clone(&parts));
        Ok(parts)
    }

    fn check_finite(&self, ty: &Ty) -> Result<()> {
        match ty {
            Ty::Of(Head::Adt(_), _) => self.parts(ty).map(drop),
            Ty::Of(_, args) => args.iter().try_for_each(|arg| self.check_finite(arg)),
            _ => Ok(()),
        }
    }

    pub(super) fn tags(&self, adt: &Adt) -> Result<Rc<Tags>> {
        if let Some(tags) = self.tags.borrow().get(adt) {
            return Ok(Rc::clone(tags));
        }
        let mut values: Vec<i128> = Vec::new();
        for variant in &adt.variants {
            let value = match &variant.discriminant {
                Some(value) => self.nested(adt.span, || check::discriminant(self, adt.scope, value))?,
                None => values.last().map_or(0, |last| last + 1),
            };
            if values.contains(&value) {
                return Err(Diagnostic::error(
                    adt.span,
                    format!("two variants of `{}` have the value {value}", adt.name),
                ));
            }
            values.push(value);
        }
        let fits = |prim: &Prim| values.iter().all(|value| (prim.range().0..=prim.range().1).contains(value));
        let too_wide = || Diagnostic::error(adt.span, format!("the values of `{}` do not fit in 32 bits", adt.name));
        let prim = [Prim::U32, Prim::I32].into_iter().find(fits).ok_or_else(too_wide)?;
        let tags = Rc::new(Tags { prim, values });
        self.tags.borrow_mut().insert(adt.clone(), Rc::clone(&tags));
        Ok(tags)
    }
}
