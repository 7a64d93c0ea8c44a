//! Turns written types into [`Ty`].

use std::rc::Rc;

use kernel_source::{Diagnostic, Span};
use syn::{GenericArgument, PathArguments, PathSegment};

use super::members::Qualifier;
use super::{Checker, counted, too_large};
use crate::rust::Result;
use crate::rust::items::{Adt, Def, DefKind, Field, Owner, Param};
use crate::rust::paths::{Namespace, Res, Segment};
use crate::rust::program::ScopeId;
use crate::rust::syntax::name_of;
use crate::rust::ty::{Head, Ty};

/// The most aliases that one body may expand, as each can double the work.
const MAX_ALIASES: usize = 200_000;

/// What the names in a written type mean.
#[derive(Clone)]
pub(super) struct Env {
    pub scope: ScopeId,
    pub params: Vec<(Rc<Param>, Ty)>,
    pub owner: Option<Owner>,
    pub self_ty: Option<Ty>,
}

impl Env {
    pub(super) fn new(scope: ScopeId) -> Self {
        Self { scope, params: Vec::new(), owner: None, self_ty: None }
    }

    pub(super) fn param(&self, name: &str) -> Option<&(Rc<Param>, Ty)> {
        self.params.iter().rev().find(|(param, _)| param.name == name)
    }

    fn with(scope: ScopeId, params: &[Rc<Param>], args: &[Ty]) -> Self {
        Self { params: params.iter().cloned().zip(args.iter().cloned()).collect(), ..Self::new(scope) }
    }
}

/// What a path reaches without choosing among `impl` blocks.
pub(super) enum Reached<'p> {
    /// An item, with the segment that names it.
    Item(Res, &'p PathSegment),
    /// A type that is complete already.
    Type(Ty),
    /// A member of a type or trait, with the segment that names it.
    Member(Qualifier, String, &'p PathSegment),
}

impl Checker<'_> {
    pub(super) fn ty(&mut self, env: &Env, ty: &syn::Type) -> Result<Ty> {
        let origin = self.program.origin(env.scope);
        let refuse = |what: &str, help: &str| Err(origin.error(ty, format!("kernels cannot have {what}")).help(help));
        Ok(match ty {
            syn::Type::Path(path) => self.path_type(env, path.qself.as_ref(), &path.path, false)?,
            syn::Type::Reference(to) => Ty::reference(to.mutability.is_some(), self.ty(env, &to.elem)?),
            syn::Type::Slice(slice) => Ty::of(Head::Slice, [self.sized_type(env, &slice.elem)?]),
            syn::Type::Array(array) => Ty::of(
                Head::Array,
                [self.sized_type(env, &array.elem)?, self.const_argument(env, &array.len, &Ty::USIZE)?],
            ),
            syn::Type::Tuple(tuple) => {
                Ty::Of(Head::Tuple, tuple.elems.iter().map(|ty| self.sized_type(env, ty)).collect::<Result<_>>()?)
            }
            syn::Type::Paren(inner) => self.ty(env, &inner.elem)?,
            syn::Type::Never(_) => Ty::never(),
            syn::Type::Infer(_) => self.fresh(),
            syn::Type::TraitObject(_) => {
                return refuse("trait objects", "use a generic parameter, or an enum and `match`");
            }
            syn::Type::ImplTrait(_) => return refuse("`impl Trait` here", "name the type, or use a generic parameter"),
            syn::Type::FnPtr(_) => return refuse("function pointers", "use a trait and a generic parameter"),
            syn::Type::Ptr(_) => return refuse("raw pointers", "use a reference, or an index into a slice"),
            _ => return refuse("this kind of type", "name the type"),
        })
    }

    fn sized_type(&mut self, env: &Env, written: &syn::Type) -> Result<Ty> {
        let ty = self.ty(env, written)?;
        if self.is_slice(&ty) {
            self.require_sized(&ty, self.program.origin(env.scope).of(written))?;
        }
        Ok(ty)
    }

    pub(super) fn is_slice(&self, ty: &Ty) -> bool {
        matches!(self.table.shallow(ty), Ty::Of(Head::Slice, _))
    }

    pub(super) fn require_sized(&self, ty: &Ty, span: Span) -> Result<()> {
        if self.is_slice(ty) {
            let message = format!("the size of `{}` is not known", self.table.show(ty));
            return Err(Diagnostic::error(span, message).help("put it behind `&`"));
        }
        Ok(())
    }

    /// The type that a path names. With `infer`, its generic arguments may be left out.
    pub(super) fn path_type(
        &mut self,
        env: &Env,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
        infer: bool,
    ) -> Result<Ty> {
        match self.reach(env, qself, path, Namespace::Types, infer)? {
            Reached::Type(ty) => Ok(ty),
            Reached::Item(res, segment) => self.item_type(env, &res, segment, infer),
            Reached::Member(qualifier, name, segment) => {
                self.associated_type(env, qualifier, name, self.program.origin(env.scope).span(segment.ident.span()))
            }
        }
    }

    pub(super) fn reach<'p>(
        &mut self,
        env: &Env,
        qself: Option<&syn::QSelf>,
        path: &'p syn::Path,
        namespace: Namespace,
        infer: bool,
    ) -> Result<Reached<'p>> {
        let origin = self.program.origin(env.scope);
        let names: Vec<Segment> =
            path.segments.iter().map(|s| (name_of(&s.ident), origin.span(s.ident.span()))).collect();
        let (mut reached, used) = match qself {
            Some(qself) => self.qualified(env, qself, path, &names)?,
            None => {
                match env.param(&names[0].0).map(|(_, ty)| ty).or(env.self_ty.as_ref().filter(|_| names[0].0 == "Self"))
                {
                    Some(ty) => (Reached::Type(ty.clone()), 1),
                    None => {
                        let (res, used) = self.program.resolve(env.scope, &names, namespace)?;
                        (Reached::Item(res, &path.segments[used - 1]), used)
                    }
                }
            }
        };
        if let Reached::Item(Res::Member(of, name), segment) = &reached {
            let bare = PathSegment::from(segment.ident.clone());
            let of = Qualifier { ty: self.item_type(env, of, &bare, true)?, of_trait: None };
            reached = Reached::Member(of, name.clone(), segment);
        }
        for (index, (name, _)) in names.iter().enumerate().skip(used) {
            let qualifier = match reached {
                Reached::Item(Res::Trait(id), _) => Qualifier { ty: self.fresh(), of_trait: Some(id) },
                Reached::Item(res, segment) => {
                    Qualifier { ty: self.item_type(env, &res, segment, infer)?, of_trait: None }
                }
                Reached::Type(ty) => Qualifier { ty, of_trait: None },
                Reached::Member(qualifier, name, _) => {
                    Qualifier { ty: self.associated_type(env, qualifier, name, names[index - 1].1)?, of_trait: None }
                }
            };
            reached = Reached::Member(qualifier, name.clone(), &path.segments[index]);
        }
        Ok(reached)
    }

    /// Reaches the start of `<T>::name` or `<T as Trait>::name`.
    fn qualified<'p>(
        &mut self,
        env: &Env,
        qself: &syn::QSelf,
        path: &'p syn::Path,
        names: &[Segment],
    ) -> Result<(Reached<'p>, usize)> {
        let (ty, position) = (self.ty(env, &qself.ty)?, qself.position);
        if position == 0 {
            return Ok((Reached::Type(ty), 0));
        }
        let (Res::Trait(id), _) = self.program.resolve(env.scope, &names[..position], Namespace::Types)? else {
            return Err(Diagnostic::error(names[position - 1].1, "this is not a trait"));
        };
        let qualifier = Qualifier { ty, of_trait: Some(id) };
        Ok((Reached::Member(qualifier, names[position].0.clone(), &path.segments[position]), position + 1))
    }

    pub(super) fn item_type(&mut self, env: &Env, res: &Res, segment: &PathSegment, infer: bool) -> Result<Ty> {
        let origin = self.program.origin(env.scope);
        match res {
            Res::Prim(prim) => self.generic_arguments(env, env.scope, &[], segment, false).map(|_| Ty::Prim(*prim)),
            Res::Adt(adt) => {
                let args = self.generic_arguments(env, adt.scope, &adt.params, segment, infer)?;
                Ok(Ty::Of(Head::Adt(adt.clone()), args.into()))
            }
            Res::Builtin(head, count) => {
                let param =
                    |const_ty| Rc::new(Param { name: String::new(), const_ty, default: None, bounds: Vec::new() });
                let length = || syn::Type::Verbatim(proc_macro2::TokenStream::new());
                let params: Vec<_> = (0..*count).map(|position| param((position == 1).then(length))).collect();
                let args = self.generic_arguments(env, ScopeId::LIBRARY, &params, segment, infer)?;
                args.iter().try_for_each(|arg| self.require_sized(arg, origin.span(segment.ident.span())))?;
                Ok(Ty::Of(head.clone(), args.into()))
            }
            Res::Def(def) if matches!(def.kind, DefKind::Alias(_)) => {
                let args = self.generic_arguments(env, def.scope, &def.params, segment, infer)?;
                let ty = self.signature(def, &Env::with(def.scope, &def.params, &args))?.1;
                self.aliases += 1;
                if self.aliases > MAX_ALIASES || self.table.is_too_large(&ty) {
                    return Err(too_large(origin.span(segment.ident.span())));
                }
                Ok(ty)
            }
            Res::Trait(_) => Err(origin
                .error(&segment.ident, format!("`{}` is a trait, and kernels cannot have trait objects", segment.ident))
                .help("use a generic parameter")),
            _ => Err(origin.error(&segment.ident, format!("`{}` is not a type", segment.ident))),
        }
    }

    /// The arguments that `segment`, written in `env`, gives for parameters that are declared in `scope`.
    pub(super) fn generic_arguments(
        &mut self,
        env: &Env,
        scope: ScopeId,
        params: &[Rc<Param>],
        segment: &PathSegment,
        infer: bool,
    ) -> Result<Vec<Ty>> {
        let origin = self.program.origin(env.scope);
        let written: Vec<_> = match &segment.arguments {
            PathArguments::None => Vec::new(),
            PathArguments::AngleBracketed(list) => {
                list.args.iter().filter(|arg| !matches!(arg, GenericArgument::Lifetime(_))).collect()
            }
            PathArguments::Parenthesized(_) => return Err(origin.error(segment, "kernels cannot have closures")),
        };
        let wrong_count = || {
            let (name, wanted) = (&segment.ident, counted(params.len(), "generic argument"));
            origin.error(segment, format!("`{name}` takes {wanted}, not {}", written.len()))
        };
        if written.len() > params.len() {
            return Err(wrong_count());
        }
        let mut declared = Env::new(scope);
        for (position, param) in params.iter().enumerate() {
            let arg = match (written.get(position), &param.default) {
                (Some(arg), _) => self.generic_argument(env, &declared, param, arg)?,
                (None, _) if (infer && written.is_empty()) || param.name.starts_with("__Impl") => self.fresh(),
                (None, Some(default)) => self.program.nested(origin.span(segment.ident.span()), || {
                    self.generic_argument(&declared, &declared, param, default)
                })?,
                (None, None) => return Err(wrong_count()),
            };
            declared.params.push((Rc::clone(param), arg));
        }
        Ok(declared.params.into_iter().map(|(_, arg)| arg).collect())
    }

    /// An argument that is written in `env`, for a parameter that is declared in `declared`.
    pub(super) fn generic_argument(
        &mut self,
        env: &Env,
        declared: &Env,
        param: &Param,
        arg: &GenericArgument,
    ) -> Result<Ty> {
        let const_ty = match &param.const_ty {
            Some(syn::Type::Verbatim(_)) => Some(Ty::USIZE),
            Some(ty) => Some(self.ty(declared, ty)?),
            None => None,
        };
        let origin = self.program.origin(env.scope);
        match (arg, const_ty) {
            (GenericArgument::Type(ty), None) | (GenericArgument::Type(ty @ syn::Type::Infer(_)), _) => {
                self.ty(env, ty)
            }
            (GenericArgument::Const(value), Some(ty)) => self.const_argument(env, value, &ty),
            // A bare name parses as a type.
            (GenericArgument::Type(syn::Type::Path(syn::TypePath { qself, path, .. })), Some(ty)) => {
                let value = syn::ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() };
                self.const_argument(env, &syn::Expr::Path(value), &ty)
            }
            (_, Some(_)) => Err(origin.error(arg, "expected a constant")),
            (_, None) => Err(origin.error(arg, "expected a type")),
        }
    }

    /// An array's length, or the argument of a const generic.
    pub(super) fn const_argument(&mut self, env: &Env, value: &syn::Expr, ty: &Ty) -> Result<Ty> {
        match value {
            syn::Expr::Infer(_) => return Ok(self.fresh()),
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) if *ty == Ty::USIZE => {
                if let (Ok(value), "") = (literal.base10_parse::<u32>(), literal.suffix()) {
                    return Ok(Ty::Const(value.into()));
                }
            }
            syn::Expr::Path(path) => {
                let param = path.path.get_ident().and_then(|ident| env.param(&name_of(ident)));
                if let Some((_, arg)) = param.filter(|(param, _)| param.const_ty.is_some()) {
                    return Ok(arg.clone());
                }
            }
            _ => {}
        }
        // Another checker has other variables, so it gets only what is known.
        let known = |ty: &Ty| Some(self.table.resolve(ty)).filter(Ty::is_concrete);
        let params = env.params.iter().filter_map(|(param, arg)| Some((Rc::clone(param), known(arg)?))).collect();
        let inner = Env { params, self_ty: env.self_ty.as_ref().and_then(known), ..env.clone() };
        let span = self.program.origin(env.scope).of_expr(value);
        let ty = self.table.resolve(ty);
        let result = self.program.nested(span, || Checker::new(self.program, inner).into_value(value, &ty));
        let result = result.map_err(|error| self.blame_variable(value, span).unwrap_or(error))?;
        let not_integer = || Diagnostic::error(span, "a const generic must be an integer or a `bool`");
        result.known_integer().map(Ty::Const).ok_or_else(not_integer)
    }

    fn blame_variable(&self, value: &syn::Expr, span: Span) -> Option<Diagnostic> {
        let syn::Expr::Path(path) = value else { return None };
        let name = name_of(path.path.get_ident()?);
        self.local_named(&name)?;
        let error = Diagnostic::error(span, format!("`{name}` is a variable, and this must be a constant"));
        Some(error.help("use a `const`, or a const generic"))
    }

    pub(super) fn field_type(&mut self, adt: &Adt, args: &[Ty], field: &Field) -> Result<Ty> {
        self.ty(&Env::with(adt.scope, &adt.params, args), &field.ty)
    }

    pub(super) fn self_type(&mut self, env: &Env, owner: &Owner) -> Result<Ty> {
        match &owner.self_ty {
            Some(ty) => self.ty(env, ty),
            None => Ok(env.params[0].1.clone()),
        }
    }

    /// The inputs and the result of a function. A constant's type, or an alias's, is a result with no inputs.
    pub(super) fn signature(&mut self, def: &Def, env: &Env) -> Result<(Vec<Ty>, Ty)> {
        let signature = match &def.kind {
            DefKind::Fn { signature, .. } => signature,
            DefKind::Const { ty, .. } | DefKind::Alias(ty) => {
                return Ok((Vec::new(), self.program.nested(def.span, || self.ty(env, ty))?));
            }
        };
        let mut inputs = Vec::new();
        for input in &signature.inputs {
            inputs.push(match input {
                syn::FnArg::Typed(syn::PatType { ty, .. })
                | syn::FnArg::Receiver(syn::Receiver { kind: syn::ReceiverKind::Typed(_, ty), .. }) => {
                    self.sized_type(env, ty)?
                }
                syn::FnArg::Receiver(receiver) => {
                    let outside = || self.program.origin(env.scope).error(receiver, "`self` needs an `impl` block");
                    let this = env.self_ty.clone().ok_or_else(outside)?;
                    match receiver.kind {
                        syn::ReceiverKind::Reference(_, _, mutable) => Ty::reference(mutable.is_some(), this),
                        _ => this,
                    }
                }
            });
        }
        let output = match &signature.output {
            syn::ReturnType::Default => Ty::unit(),
            syn::ReturnType::Type(_, ty) => self.sized_type(env, ty)?,
        };
        Ok((inputs, output))
    }
}
