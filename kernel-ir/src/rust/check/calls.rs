//! Paths as values, calls, method calls and struct literals.

use std::rc::Rc;

use kernel_source::{Diagnostic, Span, suggest};
use syn::PathSegment;

use super::members::{Choice, Qualifier, Rank};
use super::types::{Env, Reached};
use super::{Checker, Obligation, counted, node};
use crate::rust::Result;
use crate::rust::items::{Def, DefKind};
use crate::rust::paths::{Namespace, Res};
use crate::rust::program::ScopeId;
use crate::rust::syntax::{last_name, name_of, refuse_cfg};
use crate::rust::tree::{Callee, Expr, Kind, LocalId};
use crate::rust::ty::{Head, Ty};

/// What a path stands for as a value.
pub(super) enum Named<'p> {
    Local(LocalId),
    /// A const generic: its value and its type.
    Parameter(Ty, Ty),
    /// A struct or a variant.
    Constructor(Ty, usize),
    Free(Def, &'p PathSegment),
    /// One of these members of a type.
    Member(Ty, Vec<Def>, &'p PathSegment),
}

/// A field of a struct, variant or vector.
pub(super) struct NamedPart {
    pub name: String,
    pub position: usize,
    pub ty: Ty,
}

/// An argument, which the desugaring of `for` and of indexing may have checked already.
pub(super) enum Argument<'s> {
    Written(&'s syn::Expr),
    Checked(Expr),
}

impl Checker<'_> {
    pub(super) fn local_named(&self, name: &str) -> Option<LocalId> {
        self.visible.iter().rev().copied().find(|&local| self.locals[local].name == name)
    }

    pub(super) fn named<'p>(
        &mut self,
        qself: Option<&syn::QSelf>,
        path: &'p syn::Path,
        span: Span,
    ) -> Result<Named<'p>> {
        if let Some(ident) = path.get_ident().filter(|_| qself.is_none()) {
            let name = name_of(ident);
            if let Some(local) = self.local_named(&name) {
                return Ok(Named::Local(local));
            }
            if let Some((param, value)) = self.env.param(&name).cloned()
                && let Some(ty) = &param.const_ty
            {
                return Ok(Named::Parameter(value, self.ty(&self.env.clone(), ty)?));
            }
            if name != "Self" && self.program.lookup(self.env.scope, &name, Namespace::Values).is_none() {
                if self.program.lookup(self.env.scope, &name, Namespace::Types).is_some() {
                    return Err(Diagnostic::error(span, format!("`{name}` is not a value or a function")));
                }
                let locals: Vec<_> = self.visible.iter().map(|&local| &*self.locals[local].name).collect();
                return Err(self.program.unknown(self.env.scope, &(name, span), &locals));
            }
        }
        let env = self.env.clone();
        match self.reach(&env, qself, path, Namespace::Values, true)? {
            Reached::Item(Res::Def(def), segment) => Ok(Named::Free(def, segment)),
            Reached::Item(res @ Res::Adt(_), segment) => {
                Ok(Named::Constructor(self.item_type(&env, &res, segment, true)?, 0))
            }
            Reached::Type(ty) if self.table.shallow(&ty).adt().is_some_and(|(adt, _)| !adt.is_enum) => {
                Ok(Named::Constructor(ty, 0))
            }
            Reached::Member(qualifier, name, segment) => self.member(qualifier, &name, segment),
            _ => Err(Diagnostic::error(span, format!("`{}` is not a value or a function", last_name(path)))),
        }
    }

    fn member<'p>(&mut self, qualifier: Qualifier, name: &str, segment: &'p PathSegment) -> Result<Named<'p>> {
        if let Some(variant) = self.variant_named(&qualifier.ty, name, segment)? {
            return Ok(Named::Constructor(qualifier.ty, variant));
        }
        let (span, candidates) = (self.origin.span(segment.ident.span()), self.candidates(&qualifier, name, false)?);
        match self.table.shallow(&qualifier.ty).adt() {
            _ if !candidates.is_empty() => Ok(Named::Member(qualifier.ty, candidates, segment)),
            Some((adt, _)) if adt.is_enum && name.starts_with(char::is_uppercase) => {
                let error = Diagnostic::error(span, format!("`{}` has no variant `{name}`", adt.name));
                Err(error.help(suggest(name, adt.variants.iter().map(|variant| &variant.name))))
            }
            _ => Err(self.no_member(&[qualifier.ty], "item", name, span)),
        }
    }

    fn variant_named(&mut self, ty: &Ty, name: &str, segment: &PathSegment) -> Result<Option<usize>> {
        let ty = self.table.shallow(ty).clone();
        let Some((adt, args)) = ty.adt().filter(|(adt, _)| adt.is_enum) else { return Ok(None) };
        let variant = adt.variants.iter().position(|variant| variant.name == name);
        if variant.is_some() && !segment.arguments.is_none() {
            let written = self.generic_arguments(&self.env.clone(), adt.scope, &adt.params, segment, true)?;
            let span = self.origin.of(segment);
            args.iter().zip(&written).try_for_each(|(arg, written)| self.require(arg, written, span))?;
        }
        Ok(variant)
    }

    /// The struct, vector or variant that a path names before braces.
    pub(super) fn braced_constructor(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Result<(Ty, usize)> {
        let env = self.env.clone();
        if let Reached::Member(qualifier, name, segment) = self.reach(&env, qself, path, Namespace::Types, true)?
            && let Some(variant) = self.variant_named(&qualifier.ty, &name, segment)?
        {
            return Ok((qualifier.ty, variant));
        }
        let ty = self.path_type(&env, qself, path, true)?;
        match self.table.shallow(&ty) {
            Ty::Of(Head::Vector, _) => Ok((ty, 0)),
            Ty::Of(Head::Adt(adt), _) if !adt.is_enum => Ok((ty, 0)),
            _ => Err(self.origin.error(path, format!("`{}` is not a struct", self.table.show(&ty)))),
        }
    }

    /// The fields of a variant, or of a struct, tuple, vector or matrix as variant 0. With `only`, just that one.
    pub(super) fn fields(&mut self, ty: &Ty, variant: usize, only: Option<&str>) -> Result<Vec<NamedPart>> {
        let mut fields = Vec::new();
        match self.table.shallow(ty).clone() {
            Ty::Of(Head::Adt(adt), args) => {
                for (index, field) in adt.variants[variant].fields.iter().enumerate() {
                    if only.is_none_or(|name| name == field.name) {
                        let (name, position) = (field.name.clone(), adt.first_part(variant) + index);
                        fields.push(NamedPart { name, position, ty: self.field_type(&adt, &args, field)? });
                    }
                }
            }
            Ty::Of(Head::Tuple, parts) => {
                let part =
                    |(position, ty): (usize, &Ty)| NamedPart { name: position.to_string(), position, ty: ty.clone() };
                fields.extend(parts.iter().enumerate().map(part));
            }
            Ty::Of(Head::Vector, args) => {
                let suffix = if matches!(self.table.shallow(&args[0]), Ty::Of(..)) { "_axis" } else { "" };
                let names = ["x", "y", "z", "w"].iter().take(self.table.resolve(ty).len().unwrap_or(0));
                let part =
                    |(position, name)| NamedPart { name: format!("{name}{suffix}"), position, ty: args[0].clone() };
                fields.extend(names.enumerate().map(part));
            }
            _ => {}
        }
        fields.retain(|field| only.is_none_or(|name| name == field.name));
        Ok(fields)
    }

    /// Whether a type is one of the library's structs, whose fields users do not see unless they are `pub`.
    pub(super) fn hides_fields(&self, ty: &Ty) -> bool {
        self.table.shallow(ty).adt().is_some_and(|(adt, _)| {
            let has_private = !adt.is_enum && adt.variants[0].fields.iter().any(|field| !field.public);
            adt.scope == ScopeId::LIBRARY && !self.is_library() && has_private
        })
    }

    /// Takes the field that `member` names out of those that are not given yet.
    pub(super) fn take_field(&self, ty: &Ty, left: &mut Vec<NamedPart>, member: &syn::Member) -> Result<NamedPart> {
        let name = member_name(member);
        if self.hides_fields(ty) {
            return Err(self.origin.error(member, format!("the fields of `{}` are private", self.table.show(ty))));
        }
        let position = left.iter().position(|field| field.name == name).ok_or_else(|| {
            let message = format!("`{}` has no field `{name}`, or it is given twice", self.table.show(ty));
            self.origin.error(member, message).help(suggest(&name, left.iter().map(|field| &field.name)))
        })?;
        Ok(left.remove(position))
    }

    pub(super) fn struct_literal(
        &mut self,
        literal: &syn::ExprStruct,
        expected: Option<&Ty>,
        span: Span,
    ) -> Result<Expr> {
        let (ty, variant) = self.braced_constructor(literal.qself.as_ref(), &literal.path)?;
        self.hint(&ty, expected);
        let mut left = self.fields(&ty, variant, None)?;
        let mut parts = Vec::new();
        for field in &literal.fields {
            refuse_cfg(&field.attrs, self.origin)?;
            let declared = self.take_field(&ty, &mut left, &field.member)?;
            parts.push((declared.position, self.expr_as(&field.expr, &declared.ty)?));
        }
        let base = literal.rest.as_ref().map(|base| self.expr_as(base, &ty).map(Box::new)).transpose()?;
        if let (Some(missing), None) = (left.first(), &base) {
            return Err(self.origin.error(&literal.path, format!("the field `{}` is missing", missing.name)));
        }
        Ok(node(Kind::Construct { variant, parts, base }, ty, span))
    }

    /// Lets the expected type guide the parts of a value. A mismatch is reported later.
    fn hint(&mut self, ty: &Ty, expected: Option<&Ty>) {
        if let Some(expected) = expected {
            self.table.unify(ty, expected);
        }
    }

    pub(super) fn path_value(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path, span: Span) -> Result<Expr> {
        let not_called = || {
            let error = Diagnostic::error(
                span,
                format!("`{}` must be called: kernels have no function values", last_name(path)),
            );
            error.help("call it here, or pass a type that implements a trait")
        };
        match self.named(qself, path, span)? {
            Named::Local(local) => Ok(self.local(local, span)),
            Named::Parameter(value, ty) => match self.table.shallow(&value) {
                Ty::Const(value) => Ok(node(Kind::Int(*value), ty, span)),
                _ => Err(super::unknown_type(span)),
            },
            Named::Constructor(ty, variant) if self.fields(&ty, variant, None)?.is_empty() => {
                Ok(node(Kind::Construct { variant, parts: Vec::new(), base: None }, ty, span))
            }
            Named::Free(def, segment) if def.signature().is_none() => {
                self.apply_def(&def, Env::new(def.scope), Some(segment), Vec::new(), span)
            }
            Named::Member(ty, candidates, segment) if candidates[0].signature().is_none() => {
                self.apply_member(&ty, candidates, Some(segment), Vec::new(), span)
            }
            _ => Err(not_called()),
        }
    }

    pub(super) fn local(&mut self, local: LocalId, span: Span) -> Expr {
        let ty = self.locals[local].ty.clone();
        match (self.components.clone(), self.table.shallow(&ty).clone()) {
            (Some(count), Ty::Of(Head::Vector, args)) if self.table.unify(&count, &args[1]) => {
                node(Kind::Component(local), args[0].clone(), span)
            }
            _ => node(Kind::Local(local), ty, span),
        }
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let callee_span = self.origin.of_expr(&call.func);
        let not_a_function = || Diagnostic::error(callee_span, "this is not a function");
        let syn::Expr::Path(path) = &*call.func else {
            return Err(self.expr(&call.func, None).err().unwrap_or_else(not_a_function));
        };
        let arguments: Vec<_> = call.args.iter().map(Argument::Written).collect();
        match self.named(path.qself.as_ref(), &path.path, callee_span)? {
            Named::Constructor(ty, variant) => {
                self.hint(&ty, expected);
                let fields = self.fields(&ty, variant, None)?;
                let inputs: Vec<_> = fields.iter().map(|field| field.ty.clone()).collect();
                let values = self.arguments(&last_name(&path.path), &inputs, arguments, span)?;
                let parts = fields.iter().map(|field| field.position).zip(values).collect();
                Ok(node(Kind::Construct { variant, parts, base: None }, ty, span))
            }
            Named::Free(def, segment) if def.signature().is_some() => {
                self.apply_def(&def, Env::new(def.scope), Some(segment), arguments, span)
            }
            Named::Member(ty, candidates, segment) if candidates[0].signature().is_some() => {
                self.apply_member(&ty, candidates, Some(segment), arguments, span)
            }
            _ => Err(not_a_function()),
        }
    }

    fn arguments(&mut self, name: &str, inputs: &[Ty], arguments: Vec<Argument<'_>>, span: Span) -> Result<Vec<Expr>> {
        if inputs.len() != arguments.len() {
            let receivers = usize::from(matches!(arguments.first(), Some(Argument::Checked(_))));
            let (wanted, given) =
                (counted(inputs.len().saturating_sub(receivers), "argument"), arguments.len() - receivers);
            return Err(Diagnostic::error(span, format!("`{name}` takes {wanted}, not {given}")));
        }
        let check = |(argument, ty)| match argument {
            Argument::Written(argument) => self.expr_as(argument, ty),
            Argument::Checked(argument) => self.coerce(argument, ty),
        };
        arguments.into_iter().zip(inputs).map(check).collect()
    }

    /// Calls a function, or names a constant. `env` has the arguments of its owner.
    fn apply_def(
        &mut self,
        def: &Def,
        mut env: Env,
        segment: Option<&PathSegment>,
        arguments: Vec<Argument<'_>>,
        span: Span,
    ) -> Result<Expr> {
        let own = match segment.filter(|segment| !segment.arguments.is_none()) {
            Some(segment) => self.generic_arguments(&self.env.clone(), def.scope, &def.params, segment, true)?,
            None => def.params.iter().map(|_| self.fresh()).collect(),
        };
        env.params.extend(def.params.iter().map(Rc::clone).zip(own));
        let (inputs, result) = self.signature(def, &env)?;
        let arguments = self.arguments(&def.name, &inputs, arguments, span)?;
        let callee = Callee { def: def.clone(), args: env.params.into_iter().map(|(_, arg)| arg).collect() };
        let call = self.new_call(Some(callee), span);
        Ok(node(if def.signature().is_some() { Kind::Call(call, arguments) } else { Kind::Const(call) }, result, span))
    }

    /// Like [`Self::apply_def`], for one of `candidates`, which all fit `self_ty`.
    pub(super) fn apply_member(
        &mut self,
        self_ty: &Ty,
        candidates: Vec<Def>,
        segment: Option<&PathSegment>,
        arguments: Vec<Argument<'_>>,
        span: Span,
    ) -> Result<Expr> {
        if let [def] = &candidates[..]
            && let Some(env) = self.fit_owner(def, self_ty)?
        {
            return self.apply_def(def, env, segment, arguments, span);
        }
        let check = |argument| match argument {
            Argument::Written(argument) => self.expr(argument, None),
            Argument::Checked(argument) => Ok(argument),
        };
        let arguments: Vec<_> = arguments.into_iter().map(check).collect::<Result<_>>()?;
        let inputs: Vec<_> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        let (call, result) = (self.new_call(None, span), self.fresh());
        let kind = if candidates[0].signature().is_some() { Kind::Call(call, arguments) } else { Kind::Const(call) };
        let list = (0..inputs.len()).map(|position| format!("{{{position}}}")).collect::<Vec<_>>().join(", ");
        let failure = format!("`{{self}}` has no `{}` that takes `({list})`", candidates[0].name);
        let (self_ty, call) = (self_ty.clone(), Some(call));
        self.oblige(Obligation::Choice(Choice {
            candidates,
            self_ty,
            inputs,
            result: result.clone(),
            call,
            span,
            failure,
        }))?;
        Ok(node(kind, result, span))
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall, span: Span) -> Result<Expr> {
        let receiver = self.expr(&call.receiver, None)?;
        let name = name_of(&call.method);
        // rustc learns these results from bounds, which are not checked here.
        let implied = match &*name {
            "into" => self.target_of_into(&receiver.ty)?,
            "sum" | "product" => self.summand(&receiver.ty, span)?,
            _ => None,
        };
        let arguments = call.turbofish.clone().map_or(syn::PathArguments::None, syn::PathArguments::AngleBracketed);
        let segment = PathSegment { ident: call.method.clone(), arguments };
        let arguments = call.args.iter().map(Argument::Written).collect();
        let value = self.method(receiver, &name, Some(&segment), arguments, span)?;
        self.hint(&value.ty, implied.as_ref());
        Ok(value)
    }

    /// Calls a method, dereferencing and borrowing the receiver as rustc would. With no `segment` the front end itself
    /// makes the call, and means the library's method.
    pub(super) fn method(
        &mut self,
        mut receiver: Expr,
        name: &str,
        segment: Option<&PathSegment>,
        mut arguments: Vec<Argument<'_>>,
        span: Span,
    ) -> Result<Expr> {
        let mut methods = self.members_named(name, segment.is_none());
        methods.retain(|def| borrow_of(def).is_some() && (segment.is_some() || def.scope == ScopeId::LIBRARY));
        let (mut tried, mut is_borrowed) = (Vec::new(), false);
        loop {
            let ty = receiver.ty.clone();
            let is_reference = self.known(&ty, receiver.span)?.target().is_some();
            let mut fitting = self.fitting(&methods, &ty)?;
            // A method that borrows is found one step later, on what the reference points to.
            fitting.retain(|def| !is_reference || borrow_of(def) == Some(None));
            // A slice cannot be passed by value, so such a method takes a reference to it.
            if self.is_slice(&ty) && !is_borrowed && fitting.iter().all(|def| borrow_of(def) == Some(None)) {
                (receiver, is_borrowed) = (self.borrow(receiver, false)?, true);
                continue;
            }
            // The library's traits are for all types here, so they must not hide a method that borrows.
            let order = |def: &Def| {
                let rank = self.rank(def, &ty);
                (rank.max(Rank::TraitDefault), borrow_of(def), rank)
            };
            if let Some(best) = fitting.iter().map(order).min() {
                fitting.retain(|def| order(def) == best);
                if let Some(Some(mutable)) = best.1 {
                    receiver = self.borrow(receiver, mutable)?;
                }
                arguments.insert(0, Argument::Checked(receiver));
                return self.apply_member(&ty, fitting, segment, arguments, span);
            }
            tried.push(ty);
            receiver = match self.step_inward(receiver) {
                Ok(inner) => inner,
                Err(_) => {
                    tried.retain(|ty| self.table.shallow(ty).target().is_none());
                    let span = segment.map_or(span, |segment| self.origin.span(segment.ident.span()));
                    return Err(self.no_member(&tried, "method", name, span));
                }
            };
        }
    }
}

/// How a method takes `self`: by value, or by a reference that may be mutable. `None` if it is not a method.
fn borrow_of(def: &Def) -> Option<Option<bool>> {
    let DefKind::Fn { signature, .. } = &def.kind else { return None };
    Some(match &signature.receiver()?.kind {
        syn::ReceiverKind::Reference(_, _, mutable) => Some(mutable.is_some()),
        syn::ReceiverKind::Typed(_, ty) => {
            if let syn::Type::Reference(to) = &**ty {
                Some(to.mutability.is_some())
            } else {
                None
            }
        }
        _ => None,
    })
}

pub(super) fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(ident) => name_of(ident),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}
