//! The type checker: syn's tree in, a typed [`Body`] out.
//!
//! Inference is local and works as rustc's does, in one pass with variables. A choice among `impl` blocks that depends
//! on a type that is not known yet waits as an [`Obligation`]. Moves, borrows and privacy are left to rustc.

mod calls;
mod control;
mod coverage;
mod expr;
mod format;
mod macros;
mod members;
mod operators;
mod patterns;
mod places;
mod table;
mod types;

use std::rc::Rc;

use kernel_source::{Diagnostic, Span};

use super::Result;
use super::items::{Adt, Def, DefKind, Param};
use super::lower::{self, Value};
use super::program::{Program, ScopeId};
use super::syntax::{Origin, check_nesting};
use super::tree::{Body, CallId, Callee, Expr, FUNCTION, Kind, Label, Local, LocalId, Pattern, PatternKind};
use super::ty::{Head, Prim, Ty};
use members::Choice;
use operators::Operation;
use table::Class;
pub(super) use table::Table;
use types::Env;

struct Checker<'a> {
    program: &'a Program<'a>,
    env: Env,
    origin: Origin,
    table: Table,
    locals: Vec<Local>,
    /// The locals in reach, innermost last.
    visible: Vec<LocalId>,
    /// What `break` can leave, innermost last. The first is the function.
    targets: Vec<Target>,
    labels: Label,
    callees: Vec<(Option<Callee>, Span)>,
    obligations: Vec<Obligation>,
    late: Vec<(LateCheck, Span)>,
    /// Whether the code so far never goes on to what follows.
    diverges: bool,
    /// Inside `each!`, the number of components.
    components: Option<Ty>,
    /// The innermost expression, which stands for a place in the library that it led to.
    span: Span,
    /// The aliases expanded so far.
    aliases: usize,
}

struct Target {
    label: Label,
    name: Option<String>,
    is_loop: bool,
    /// The type of a `break`'s value. `for` and `while` take none.
    value: Option<Ty>,
    is_left: bool,
}

/// Something to decide once more types are known.
enum Obligation {
    Choice(Choice),
    Operation(Operation),
}

/// Something to verify once all types are known.
enum LateCheck {
    Literal(i128, Ty),
    Negation(Ty),
    Cast(Ty, Ty),
    /// Patterns that must cover every value, and whether they are the arms of a `match`.
    Coverage(Vec<Pattern>, bool),
}

/// Checks one instance of a function or constant.
pub(super) fn body(program: &Program<'_>, callee: &Callee) -> Result<Rc<Body>> {
    let mut checker = Checker::for_instance(program, callee)?;
    let (inputs, result) = checker.signature(&callee.def, &checker.env.clone())?;
    checker.targets[0].value = Some(result.clone());
    let (params, value) = match &callee.def.kind {
        DefKind::Fn { signature, body: Some(block) } => {
            let params = signature.inputs.iter().zip(&inputs).map(|(input, ty)| checker.parameter(input, ty));
            let params = params.collect::<Result<_>>()?;
            (params, checker.block_as(block, &result)?)
        }
        DefKind::Const { value: Some(value), .. } => (Vec::new(), checker.expr_as(value, &result)?),
        _ => return Err(Diagnostic::error(callee.def.span, format!("`{}` has no body", callee.def.name))),
    };
    checker.into_body(params, value, result)
}

/// Checks what can be checked of a definition with no generic arguments.
pub(super) fn declaration(program: &Program<'_>, def: &Def) -> Result<()> {
    let callee = Callee { def: def.clone(), args: Vec::new() };
    if let Some(owner) = &def.owner {
        members::trait_of(program, owner)?;
    }
    match def.kind {
        _ if def.is_generic() || !def.has_body() => Ok(()),
        DefKind::Fn { .. } => program.body(&callee).map(drop),
        DefKind::Const { .. } => program.constant(&callee).map(drop),
        DefKind::Alias(_) => {
            let mut checker = Checker::for_instance(program, &callee)?;
            checker.signature(def, &checker.env.clone()).map(drop)
        }
    }
}

/// Checks the fields of a struct or enum that is not generic.
pub(super) fn definition(program: &Program<'_>, adt: &Adt) -> Result<()> {
    if adt.params.is_empty() {
        program.parts(&Ty::of(Head::Adt(adt.clone()), []))?;
    }
    Ok(())
}

/// The types of the fields of all variants.
pub(super) fn field_types(program: &Program<'_>, adt: &Adt, args: &[Ty]) -> Result<Vec<Ty>> {
    let mut checker = Checker::new(program, Env::new(adt.scope));
    let fields = adt.variants.iter().flat_map(|variant| &variant.fields);
    let field_type = |field| {
        let ty = checker.field_type(adt, args, field)?;
        let span = program.origin(adt.scope).of(&field.ty);
        checker.require_sized(&ty, span)?;
        checker.settle()?;
        let ty = checker.table.resolve(&ty);
        if ty.is_concrete() || !args.iter().all(Ty::is_concrete) { Ok(ty) } else { Err(unknown_type(span)) }
    };
    fields.map(field_type).collect()
}

pub(super) fn discriminant(program: &Program<'_>, scope: ScopeId, value: &syn::Expr) -> Result<i128> {
    // Its type depends on `repr`, so a bare number may be as wide as any.
    Checker::new(program, Env::new(scope)).into_integer(value, Prim::I64)
}

/// The value of an integer expression that belongs to an instance of a function, but is outside its body.
pub(super) fn integer_beside(program: &Program<'_>, callee: &Callee, value: &syn::Expr) -> Result<i128> {
    Checker::for_instance(program, callee)?.into_integer(value, Prim::I64)
}

/// The argument that a variant gives as text.
pub(super) fn generic_argument(program: &Program<'_>, scope: ScopeId, param: &Rc<Param>, text: &str) -> Result<Ty> {
    check_nesting(text, 0)?;
    let argument = syn::parse_str(text).map_err(|error| Origin(None).syntax_error(&error))?;
    let mut checker = Checker::new(program, Env::new(scope));
    let ty = match Prim::named(text) {
        // The file need not import `f16` only for this.
        Some(prim) if param.const_ty.is_none() => Ty::Prim(prim),
        _ => checker.generic_argument(&Env::new(scope), &Env::new(scope), param, &argument)?,
    };
    let ty = checker.table.resolve(&ty);
    if ty.is_concrete() { Ok(ty) } else { Err(Diagnostic::error(Span::default(), "it is not a whole type")) }
}

/// The function of this name that a user's `impl` of a trait gives a type, if there is one.
pub(super) fn custom_method(program: &Program<'_>, ty: &Ty, of_trait: &str, name: &str) -> Result<Option<Callee>> {
    for def in program.user_members(name) {
        let Some(owner) = &def.owner else { continue };
        let mut checker = Checker::new(program, Env::new(def.scope));
        if members::trait_of(program, owner)?.is_some_and(|id| id.scope == ScopeId::LIBRARY && id.name == of_trait)
            && let Some(env) = checker.fit_owner(&def, ty)?
        {
            let args = env.params.iter().map(|(_, arg)| checker.table.resolve(arg)).collect();
            return Ok(Some(Callee { def, args }));
        }
    }
    Ok(None)
}

impl<'a> Checker<'a> {
    fn new(program: &'a Program<'a>, env: Env) -> Self {
        Self {
            program,
            origin: program.origin(env.scope),
            env,
            table: Table::default(),
            locals: Vec::new(),
            visible: Vec::new(),
            targets: vec![Target { label: FUNCTION, name: None, is_loop: false, value: None, is_left: false }],
            labels: FUNCTION,
            callees: Vec::new(),
            obligations: Vec::new(),
            late: Vec::new(),
            diverges: false,
            components: None,
            span: Span::default(),
            aliases: 0,
        }
    }

    fn for_instance(program: &'a Program<'a>, Callee { def, args }: &Callee) -> Result<Self> {
        let mut checker = Self::new(program, Env::new(def.scope));
        let mut env = Env { owner: def.owner.clone(), ..Env::new(def.scope) };
        for (param, arg) in def.all_params().zip(args) {
            let arg = if def.is_library() { arg.clone() } else { checker.table.parameter(arg.clone()) };
            env.params.push((Rc::clone(param), arg));
        }
        env.self_ty = def.owner.as_ref().map(|owner| checker.self_type(&env, owner)).transpose()?;
        checker.env = env;
        Ok(checker)
    }

    fn is_library(&self) -> bool {
        self.env.scope == ScopeId::LIBRARY
    }

    fn parameter(&mut self, input: &syn::FnArg, ty: &Ty) -> Result<Pattern> {
        match input {
            syn::FnArg::Typed(input) => self.irrefutable_pattern(&input.pat, ty),
            syn::FnArg::Receiver(receiver) => {
                let span = self.origin.span(receiver.self_token.span);
                let local = self.declare("self".into(), ty, receiver.mutability.is_some(), span);
                Ok(Pattern {
                    kind: PatternKind::Bind { local, by_reference: false, inner: None },
                    ty: ty.clone(),
                    span,
                })
            }
        }
    }

    fn declare(&mut self, name: String, ty: &Ty, mutable: bool, span: Span) -> LocalId {
        self.locals.push(Local { name, ty: ty.clone(), span, mutable });
        self.visible.push(self.locals.len() - 1);
        self.locals.len() - 1
    }

    /// Runs `check`, and then forgets the names that it declared.
    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (visible, scope) = (self.visible.len(), self.env.scope);
        let result = check(self);
        self.visible.truncate(visible);
        self.env.scope = scope;
        result
    }

    fn fresh(&mut self) -> Ty {
        self.table.fresh(Class::Any)
    }

    fn new_call(&mut self, callee: Option<Callee>, span: Span) -> CallId {
        self.callees.push((callee, span));
        self.callees.len() - 1
    }

    /// The type with its outermost constructor, or a number of unknown type.
    fn known(&mut self, ty: &Ty, span: Span) -> Result<Ty> {
        if self.table.class(ty) == Some(Class::Any) {
            self.solve()?;
        }
        match self.table.class(ty) {
            Some(Class::Any) => Err(unknown_type(span)),
            _ => Ok(self.table.shallow(ty).clone()),
        }
    }

    fn require(&mut self, expected: &Ty, found: &Ty, span: Span) -> Result<()> {
        if self.table.unify(expected, found) { Ok(()) } else { Err(self.mismatch(expected, found, span)) }
    }

    fn mismatch(&self, expected: &Ty, found: &Ty, span: Span) -> Diagnostic {
        let (expected, found) = (self.table.show(expected), self.table.show(found));
        let error = Diagnostic::error(span, format!("expected `{expected}`, found `{found}`"));
        match (&expected, &found) {
            (Ty::Prim(to), _) if to.is_half() => error.help(format!("convert it with `{expected}::from_f32`")),
            (Ty::Prim(_), Ty::Prim(from)) if from.is_half() => error.help("convert it with `.to_f32()`"),
            (Ty::Prim(Prim::Bool), Ty::Prim(_)) => error.help("compare it with zero"),
            (Ty::Prim(to), _) if to.is_float() && found == Ty::INTEGER => error.help("write a float, such as `1.0`"),
            (Ty::Prim(_), Ty::Prim(_)) => error.help(format!("convert it with `as {expected}`")),
            (Ty::Of(Head::Ref | Head::RefMut, _), _) if found.target().is_none() => error.help("borrow it"),
            _ if found.target() == Some(&expected) => error.help("dereference it with `*`"),
            _ => error,
        }
    }

    /// Decides `obligation` now if it can be, or else later.
    fn oblige(&mut self, obligation: Obligation) -> Result<bool> {
        let is_met = match &obligation {
            Obligation::Choice(choice) => self.try_choice(choice)?,
            Obligation::Operation(operation) => self.try_operation(operation)?,
        };
        if !is_met {
            self.obligations.push(obligation);
        }
        Ok(is_met)
    }

    fn solve(&mut self) -> Result<()> {
        loop {
            let mut progress = false;
            for obligation in std::mem::take(&mut self.obligations) {
                progress |= self.oblige(obligation)?;
            }
            if !progress {
                return Ok(());
            }
        }
    }

    /// Decides everything that is open, with Rust's defaults for numbers.
    fn settle(&mut self) -> Result<()> {
        self.solve()?;
        self.table.settle_numbers(|class| match class {
            Class::Integer => Some(Ty::Prim(Prim::I32)),
            Class::Float => Some(Ty::Prim(Prim::F64)),
            Class::Any | Class::Parameter => None,
        });
        self.solve()?;
        match self.obligations.first() {
            Some(Obligation::Choice(choice)) => Err(self.ambiguous(choice)),
            Some(Obligation::Operation(operation)) => Err(unknown_type(operation.span)),
            None => Ok(()),
        }
    }

    fn into_body(mut self, params: Vec<Pattern>, value: Expr, result: Ty) -> Result<Rc<Body>> {
        self.settle()?;
        if let Some(local) = self.locals.iter().find(|local| !self.table.resolve(&local.ty).is_concrete()) {
            return Err(unknown_type(local.span));
        }
        for (check, span) in std::mem::take(&mut self.late) {
            self.verify(&check, span)?;
        }
        let mut callees = Vec::new();
        for (mut callee, span) in std::mem::take(&mut self.callees) {
            for arg in callee.iter_mut().flat_map(|callee| &mut callee.args) {
                *arg = Some(self.table.resolve(arg)).filter(Ty::is_concrete).ok_or_else(|| unknown_type(span))?;
            }
            if let Some(callee) = &callee {
                self.verify_classes(callee, span)?;
            }
            callees.push(callee);
        }
        let has_return = self.targets[0].is_left;
        Ok(Rc::new(Body { params, value, result, locals: self.locals, callees, has_return, types: self.table }))
    }

    fn verify(&self, check: &LateCheck, span: Span) -> Result<()> {
        match check {
            LateCheck::Literal(value, ty) => match self.table.shallow(ty) {
                Ty::Prim(prim) if !(prim.range().0..=prim.range().1).contains(value) => {
                    let (least, most) = prim.range();
                    let error = Diagnostic::error(span, format!("{value} does not fit in `{}`", prim.name()));
                    Err(error.note(format!("its range in a kernel is {least}..={most}")))
                }
                _ => Ok(()),
            },
            LateCheck::Negation(ty) => match self.table.shallow(ty) {
                Ty::Prim(prim) if prim.is_unsigned() => {
                    Err(Diagnostic::error(span, format!("cannot negate `{}`", prim.name()))
                        .help("use `wrapping_neg()`"))
                }
                _ => Ok(()),
            },
            LateCheck::Cast(from, to) => {
                operators::verify_cast(&self.table.resolve(from), &self.table.resolve(to), span)
            }
            LateCheck::Coverage(patterns, is_match) => coverage::verify(&self.table, patterns, *is_match, span),
        }
    }

    /// The value of a constant expression.
    fn into_value(mut self, value: &syn::Expr, ty: &Ty) -> Result<Value> {
        let (program, value) = (self.program, self.expr_as(value, ty)?);
        lower::evaluate(program, &self.into_body(Vec::new(), value, ty.clone())?)
    }

    /// The value of a constant of any integer type, which is `default` if nothing says.
    fn into_integer(mut self, value: &syn::Expr, default: Prim) -> Result<i128> {
        let (program, value) = (self.program, self.expr(value, None)?);
        let (ty, span) = (value.ty.clone(), value.span);
        let integer = self.table.fresh(Class::Integer);
        self.require(&integer, &ty, span)?;
        self.table.unify(&ty, &Ty::Prim(default));
        Ok(lower::evaluate(program, &self.into_body(Vec::new(), value, ty)?)?.known_integer().unwrap_or_default())
    }
}

fn unknown_type(span: Span) -> Diagnostic {
    Diagnostic::error(span, "cannot infer this type").help("write it out, as in `let x: f32 = ...`")
}

fn too_large(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this type is too large").help("give its parts names, as structs")
}

fn node(kind: Kind, ty: Ty, span: Span) -> Expr {
    Expr { kind, ty, span }
}

/// `count` things, as in "1 argument".
fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
