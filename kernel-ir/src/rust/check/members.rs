//! Finds the function, constant or type that a name means for a type, among all `impl` blocks and traits.
//!
//! Every trait counts as imported.

use std::rc::Rc;

use kernel_source::{Diagnostic, Span};

use super::table::Class;
use super::types::Env;
use super::{Checker, Obligation, unknown_type};
use crate::rust::items::{Def, DefKind, Owner};
use crate::rust::paths::{Namespace, Res, Segment, TraitId, with_near_miss};
use crate::rust::program::{Program, ScopeId};
use crate::rust::syntax::{last_name, name_of};
use crate::rust::tree::{CallId, Callee};
use crate::rust::ty::{Head, Prim, Ty};
use crate::rust::{Result, library};

/// Where to look for a member.
#[derive(Clone)]
pub(super) struct Qualifier {
    pub ty: Ty,
    pub of_trait: Option<TraitId>,
}

/// A choice among members of one name, by all the types around the use.
pub(super) struct Choice {
    pub candidates: Vec<Def>,
    pub self_ty: Ty,
    pub inputs: Vec<Ty>,
    pub result: Ty,
    /// Takes the answer. An associated type needs none.
    pub call: Option<CallId>,
    pub span: Span,
    /// The message if nothing fits. `{0}`, `{1}` and `{self}` stand for those types.
    pub failure: String,
}

/// Where several members fit, the least wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Inherent,
    TraitImpl,
    TraitDefault,
    LibraryTraitImpl,
    /// Through a generic parameter, rustc sees only the members of traits.
    InherentOfParameter,
}

pub(super) fn trait_of(program: &Program<'_>, owner: &Owner) -> Result<Option<TraitId>> {
    owner.trait_path.as_ref().map(|path| trait_named(program, owner.scope, path)).transpose()
}

fn trait_named(program: &Program<'_>, scope: ScopeId, path: &syn::Path) -> Result<TraitId> {
    if scope == ScopeId::LIBRARY {
        return Ok(TraitId { scope, name: last_name(path) });
    }
    let origin = program.origin(scope);
    let names: Vec<Segment> = path.segments.iter().map(|s| (name_of(&s.ident), origin.span(s.ident.span()))).collect();
    match program.resolve(scope, &names, Namespace::Types)? {
        (Res::Trait(id), _) => Ok(id),
        _ => Err(origin.error(path, format!("`{}` is not a trait", last_name(path)))),
    }
}

impl Checker<'_> {
    /// All members of this name that the code may use. With `private`, also those that only the library may.
    pub(super) fn members_named(&self, name: &str, private: bool) -> Vec<Def> {
        let mut members = self.program.user_members(name);
        members.retain(|def| def.has_body());
        let library = self.program.library.members(self.program, name);
        members.extend(library.iter().filter(|def| def.public || private || self.is_library()).cloned());
        members
    }

    pub(super) fn rank(&self, def: &Def, self_ty: &Ty) -> Rank {
        match def.owner.as_deref().map(|owner| (&owner.trait_path, &owner.self_ty)) {
            Some((Some(_), _)) if def.is_library() => Rank::LibraryTraitImpl,
            Some((Some(_), Some(_))) => Rank::TraitImpl,
            Some((Some(_), None)) => Rank::TraitDefault,
            _ if self.table.is_parameter(self_ty) => Rank::InherentOfParameter,
            _ => Rank::Inherent,
        }
    }

    /// Makes the owner of `def` be for `self_ty`, if it can be. On failure, the caller rolls the table back.
    pub(super) fn fit_owner(&mut self, def: &Def, self_ty: &Ty) -> Result<Option<Env>> {
        def.owner.as_ref().map_or(Ok(None), |owner| self.fit(owner, self_ty))
    }

    fn fit(&mut self, owner: &Owner, self_ty: &Ty) -> Result<Option<Env>> {
        let params = owner.params.iter().map(|param| (Rc::clone(param), self.fresh())).collect();
        let mut env = Env { scope: owner.scope, params, owner: Some(owner.clone()), self_ty: None };
        let own = self.self_type(&env, owner)?;
        env.self_ty = Some(self_ty.clone());
        Ok((self.table.unify(&own, self_ty) && self.meets_bounds(&env)?).then_some(env))
    }

    /// Runs `attempt`, and then undoes all that it inferred.
    pub(super) fn probe<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (before, obligations) = (self.table.snapshot(), std::mem::take(&mut self.obligations));
        let result = attempt(self);
        self.table.roll_back(before);
        self.obligations = obligations;
        result
    }

    /// Those of `members` whose owner can be for `self_ty`.
    pub(super) fn fitting(&mut self, members: &[Def], self_ty: &Ty) -> Result<Vec<Def>> {
        let mut fitting = Vec::new();
        for def in members {
            if self.probe(|this| this.fit_owner(def, self_ty))?.is_some() {
                fitting.push(def.clone());
            }
        }
        Ok(fitting)
    }

    /// The members that `qualifier::name` may mean.
    pub(super) fn candidates(&mut self, qualifier: &Qualifier, name: &str, is_type: bool) -> Result<Vec<Def>> {
        let mut members = Vec::new();
        for def in self.members_named(name, is_type) {
            let of_trait = || def.owner.as_ref().map_or(Ok(None), |owner| trait_of(self.program, owner));
            let is_wanted = qualifier.of_trait.is_none() || of_trait()? == qualifier.of_trait;
            if is_wanted && matches!(def.kind, DefKind::Alias(_)) == is_type {
                members.push(def);
            }
        }
        let mut fitting = self.fitting(&members, &qualifier.ty)?;
        if fitting.iter().any(|def| self.rank(def, &qualifier.ty) == Rank::Inherent) {
            fitting.retain(|def| self.rank(def, &qualifier.ty) == Rank::Inherent);
        }
        Ok(fitting)
    }

    /// Whether the arguments in `env` may meet their parameters' bounds. What is not known yet may.
    fn meets_bounds(&mut self, env: &Env) -> Result<bool> {
        for (param, arg) in &env.params {
            for bound in &param.bounds {
                let is_met = match env.scope {
                    ScopeId::LIBRARY => self.is_of_class(arg, &last_name(bound)),
                    scope => self.implements(arg, &trait_named(self.program, scope, bound)?, bound)?,
                };
                if !is_met {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Only users' own traits are looked into.
    fn implements(&mut self, ty: &Ty, id: &TraitId, written: &syn::Path) -> Result<bool> {
        if id.scope == ScopeId::LIBRARY || self.table.class(ty) == Some(Class::Any) {
            return Ok(true);
        }
        let (program, span) = (self.program, self.program.origin(id.scope).span(written.segments[0].ident.span()));
        for owner in program.impls() {
            if trait_of(program, &owner)?.as_ref() == Some(id)
                && program.nested(span, || self.probe(|this| this.fit(&owner, ty)))?.is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_of_class(&self, ty: &Ty, class: &str) -> bool {
        let has = |prim: Prim| match class {
            "Int" => prim.is_int(),
            "Signed" => prim.is_signed(),
            "Unsigned" => prim.is_unsigned(),
            "Float" => prim.is_float(),
            "Half" => prim.is_half(),
            "Number" => prim.is_int() || prim.is_float(),
            "Lane" => prim.bits() == 32,
            _ => class == "Prim",
        };
        match (self.table.shallow(ty), self.table.class(ty)) {
            (Ty::Prim(prim), _) => has(*prim),
            (_, Some(Class::Integer)) => has(Prim::I32) || has(Prim::U32),
            (_, Some(Class::Float)) => has(Prim::F32),
            (_, Some(_)) => true,
            (Ty::Of(Head::Ref | Head::RefMut | Head::Shared, _), _) => false,
            (Ty::Of(Head::Adt(adt), _), _)
                if adt.scope == ScopeId::LIBRARY && adt.derives.iter().any(|d| d == class) =>
            {
                true
            }
            _ => class == "Compound",
        }
    }

    /// `U`, if the type is a generic parameter that is bounded by `Into<U>`.
    pub(super) fn target_of_into(&mut self, ty: &Ty) -> Result<Option<Ty>> {
        let (env, concrete) = (self.env.clone(), self.table.resolve(ty));
        for (param, arg) in env.params.iter().filter(|_| self.table.is_parameter(ty)).collect::<Vec<_>>() {
            if self.table.resolve(arg) == concrete
                && let Some(target) = self.target_among(&env, &param.bounds)?
            {
                return Ok(Some(target));
            }
        }
        Ok(None)
    }

    /// What an iterator's items are, or point to, if the type is an iterator.
    pub(super) fn summand(&mut self, ty: &Ty, span: Span) -> Result<Option<Ty>> {
        if self.table.class(ty).is_some() || !self.is_of_class(ty, "Iterator") {
            return Ok(None);
        }
        let qualifier = Qualifier { ty: ty.clone(), of_trait: None };
        let item = self.associated_type(&self.env.clone(), qualifier, "Item".into(), span)?;
        let item = self.known(&item, span)?;
        Ok(Some(item.target().unwrap_or(&item).clone()))
    }

    fn target_among(&mut self, env: &Env, bounds: &[syn::Path]) -> Result<Option<Ty>> {
        for bound in bounds {
            let (program, id) = (self.program, trait_named(self.program, env.scope, bound)?);
            let target = match bound.segments.last().map(|segment| &segment.arguments) {
                Some(syn::PathArguments::AngleBracketed(list)) if id.name == "Into" => match list.args.first() {
                    Some(syn::GenericArgument::Type(target)) => Some(self.ty(env, target)?),
                    _ => None,
                },
                _ => program.nested(program.origin(env.scope).of(bound), || {
                    self.target_among(&Env::new(id.scope), &program.supertraits(&id))
                })?,
            };
            if target.is_some() {
                return Ok(target);
            }
        }
        Ok(None)
    }

    /// Checks the bounds of a library function once all types are known, since its body relies on them.
    pub(super) fn verify_classes(&self, Callee { def, args }: &Callee, span: Span) -> Result<()> {
        for (param, arg) in def.all_params().zip(args).filter(|_| def.is_library()) {
            if !param.bounds.iter().all(|bound| self.is_of_class(arg, &last_name(bound))) {
                return Err(Diagnostic::error(span, format!("`{}` does not work with `{arg}`", def.name)));
            }
        }
        Ok(())
    }

    /// Whether the choice could be made.
    pub(super) fn try_choice(&mut self, choice: &Choice) -> Result<bool> {
        // An associated type may be defined by another, so trying each on an unknown type would never end.
        if choice.call.is_none() && self.table.class(&choice.self_ty) == Some(Class::Any) {
            return Ok(false);
        }
        let mut viable = Vec::new();
        for def in &choice.candidates {
            if self.probe(|this| this.apply(def, choice))?.is_some() {
                viable.push((self.rank(def, &choice.self_ty), def));
            }
        }
        let best = viable.iter().map(|(rank, _)| *rank).min().ok_or_else(|| self.failed(choice))?;
        let is_open = self.table.class(&choice.self_ty).is_some();
        let mut winners = viable.iter().filter(|(rank, _)| *rank == best || is_open).map(|(_, def)| *def);
        // Many traits call their result `Output`, and mostly mean the same type.
        let (Some(def), None) = (winners.next(), winners.next().filter(|_| is_open || choice.call.is_some())) else {
            return Ok(false);
        };
        let callee = self.apply(def, choice)?;
        if let Some(call) = choice.call {
            self.callees[call].0 = callee;
        }
        Ok(true)
    }

    fn apply(&mut self, def: &Def, choice: &Choice) -> Result<Option<Callee>> {
        let Some(mut env) = self.fit_owner(def, &choice.self_ty)? else { return Ok(None) };
        env.params.extend(def.params.iter().map(|param| (Rc::clone(param), self.table.fresh(Class::Any))));
        let (inputs, result) = self.signature(def, &env)?;
        let mut pass = |(wanted, given): (&Ty, &Ty)| match (self.table.shallow(wanted), self.table.shallow(given)) {
            (Ty::Of(Head::Ref, wanted), Ty::Of(Head::RefMut, given)) => {
                let (wanted, given) = (wanted[0].clone(), given[0].clone());
                self.table.unify(&wanted, &given)
            }
            _ => self.table.unify(wanted, given),
        };
        let fits = inputs.len() == choice.inputs.len()
            && inputs.iter().zip(&choice.inputs).all(&mut pass)
            && self.table.unify(&result, &choice.result)
            && self.meets_bounds(&Env {
                params: env.params[..env.params.len() - def.params.len()].to_vec(),
                ..env.clone()
            })?;
        Ok(fits.then(|| Callee { def: def.clone(), args: env.params.into_iter().map(|(_, arg)| arg).collect() }))
    }

    fn failed(&self, choice: &Choice) -> Diagnostic {
        let mut message = choice.failure.replace("{self}", &self.table.show(&choice.self_ty).to_string());
        for (position, input) in choice.inputs.iter().enumerate() {
            message = message.replace(&format!("{{{position}}}"), &self.table.show(input).to_string());
        }
        Diagnostic::error(choice.span, message)
    }

    pub(super) fn ambiguous(&self, choice: &Choice) -> Diagnostic {
        let ty = self.table.resolve(&choice.self_ty);
        if !ty.is_concrete() || !choice.inputs.iter().all(|input| self.table.resolve(input).is_concrete()) {
            return unknown_type(choice.span);
        }
        let name = &choice.candidates[0].name;
        Diagnostic::error(choice.span, format!("`{ty}` has more than one `{name}`"))
            .help(format!("name the trait, as in `<{ty} as Trait>::{name}`"))
    }

    pub(super) fn associated_type(&mut self, env: &Env, qualifier: Qualifier, name: String, span: Span) -> Result<Ty> {
        // Inside an `impl` block, `Self::Output` is the one that the block itself gives.
        if qualifier.of_trait.is_none() && Some(&qualifier.ty) == env.self_ty.as_ref() {
            let mut members = self.members_named(&name, true).into_iter();
            if let Some(def) = members.find(|def| def.owner == env.owner && matches!(def.kind, DefKind::Alias(_))) {
                return Ok(self.signature(&def, env)?.1);
            }
        }
        let is_builtin = matches!(self.table.shallow(&qualifier.ty), Ty::Prim(_) | Ty::Of(Head::Vector, _));
        let candidates = self.candidates(&qualifier, &name, true)?;
        if candidates.is_empty() && name == "Output" && is_builtin {
            return Ok(qualifier.ty);
        }
        let (result, failure) = (self.fresh(), format!("`{{self}}` has no type `{name}`"));
        let (self_ty, inputs, span) = (qualifier.ty, Vec::new(), if span.is_known() { span } else { self.span });
        let choice = Choice { candidates, self_ty, inputs, result: result.clone(), call: None, span, failure };
        self.oblige(Obligation::Choice(choice))?;
        Ok(result)
    }

    /// The error for a member that none of `types` has. The first is the one that the user wrote.
    pub(super) fn no_member(&mut self, types: &[Ty], what: &str, name: &str, span: Span) -> Diagnostic {
        let shown = self.table.show(&types[0]);
        let error = Diagnostic::error(span, format!("`{shown}` has no {what} `{name}` in kernels"));
        if ["map", "filter", "fold", "for_each", "any", "all", "find", "position", "reduce", "map_or"].contains(&name) {
            return error.help("kernels cannot have closures: write a `for` loop or a `match`");
        }
        if shown == Ty::Prim(Prim::F64) && self.has_member(&Ty::Prim(Prim::F32), name) {
            return error.help("only `f32` has it, and a float with no other type is an `f64`");
        }
        let mut names = self.program.user_member_names();
        names.extend(library::member_names().map(str::to_owned));
        // Trying a name parses its members, so only those that look alike are tried.
        names.retain(|other| kernel_source::suggest(name, [other]).starts_with("did you mean"));
        names.retain(|other| other != name && types.iter().any(|ty| self.has_member(ty, other)));
        with_near_miss(error, name, names)
    }

    fn has_member(&mut self, ty: &Ty, name: &str) -> bool {
        self.fitting(&self.members_named(name, false), ty).is_ok_and(|found| !found.is_empty())
    }
}
