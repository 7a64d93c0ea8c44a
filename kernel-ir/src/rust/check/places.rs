//! Fields, indexing, borrows, assignment and coercion.

use kernel_source::{Diagnostic, Span, suggest};

use super::calls::{Argument, member_name};
use super::table::Class;
use super::{Checker, node};
use crate::rust::Result;
use crate::rust::program::ScopeId;
use crate::rust::tree::{Expr, Kind};
use crate::rust::ty::{Head, Ty};

impl Checker<'_> {
    /// What a reference or `Shared` holds, or else the expression back.
    pub(super) fn deref(&self, expr: Expr) -> Result<Expr, Expr> {
        let span = expr.span;
        match self.table.shallow(&expr.ty).clone() {
            Ty::Of(Head::Ref | Head::RefMut, args) => Ok(node(Kind::Deref(Box::new(expr)), args[0].clone(), span)),
            Ty::Of(Head::Shared, args) => Ok(Expr { ty: args[0].clone(), ..expr }),
            _ => Err(expr),
        }
    }

    /// Like [`Self::deref`], and an array becomes a slice.
    pub(super) fn step_inward(&self, expr: Expr) -> Result<Expr, Expr> {
        self.deref(expr).or_else(|expr| match self.table.shallow(&expr.ty).clone() {
            Ty::Of(Head::Array, args) => {
                let span = expr.span;
                Ok(node(Kind::Unsize(Box::new(expr)), Ty::of(Head::Slice, [args[0].clone()]), span))
            }
            _ => Err(expr),
        })
    }

    pub(super) fn deref_all(&mut self, mut expr: Expr) -> Result<Expr> {
        loop {
            self.known(&expr.ty, expr.span)?;
            match self.deref(expr) {
                Ok(inner) => expr = inner,
                Err(expr) => return Ok(expr),
            }
        }
    }

    pub(super) fn borrow(&mut self, mut place: Expr, mutable: bool) -> Result<Expr> {
        if mutable {
            self.require_mutable(&mut place)?;
        }
        let (ty, span) = (Ty::reference(mutable, place.ty.clone()), place.span);
        Ok(node(Kind::Borrow { mutable, place: Box::new(place) }, ty, span))
    }

    /// Checks that a place may change. A user's `index` on the way becomes `index_mut`.
    pub(super) fn require_mutable(&mut self, place: &mut Expr) -> Result<()> {
        self.require_writable(place, false)
    }

    /// With `through`, what changes is behind a `&mut` that the place holds, so a variable need not be `mut`.
    fn require_writable(&mut self, place: &mut Expr, through: bool) -> Result<()> {
        match &mut place.kind {
            Kind::Local(local) if !through && !self.locals[*local].mutable => {
                let local = &self.locals[*local];
                let error =
                    Diagnostic::error(place.span, format!("cannot change `{}`, as it is not `mut`", local.name));
                Err(error.label(local.span, "declare it with `mut`"))
            }
            Kind::Field(base, _) | Kind::Index(base, _) | Kind::Unsize(base) | Kind::Subslice { slice: base, .. } => {
                self.require_writable(base, through)
            }
            Kind::Deref(reference) => {
                if self.is_shared_index(reference) {
                    self.make_index_mutable(reference)?;
                }
                if let ty @ Ty::Of(Head::Ref, args) = &self.table.show(&reference.ty).clone() {
                    let error = Diagnostic::error(reference.span, format!("cannot change what is behind a `{ty}`"));
                    return Err(error.help(format!("take a `&mut {}`", args[0])));
                }
                self.require_writable(reference, true)
            }
            _ => Ok(()),
        }
    }

    fn is_shared_index(&self, reference: &Expr) -> bool {
        let Kind::Call(call, _) = &reference.kind else { return false };
        self.callees[*call].0.as_ref().is_some_and(|callee| callee.def.name == "index")
    }

    fn make_index_mutable(&mut self, reference: &mut Expr) -> Result<()> {
        let Kind::Call(_, arguments) = &mut reference.kind else { return Ok(()) };
        if let Ok([Expr { kind: Kind::Borrow { place, .. }, .. }, index]) =
            <[Expr; 2]>::try_from(std::mem::take(arguments))
        {
            *reference = self.custom_index(*place, index, true, reference.span)?;
        }
        Ok(())
    }

    fn custom_index(&mut self, base: Expr, index: Expr, mutable: bool, span: Span) -> Result<Expr> {
        let (ty, name) = (base.ty.clone(), if mutable { "index_mut" } else { "index" });
        let candidates = self.fitting(&self.members_named(name, false), &ty)?;
        if candidates.is_empty() {
            let how = if mutable { " for writing" } else { "" };
            return Err(Diagnostic::error(base.span, format!("cannot index `{}`{how}", self.table.show(&ty))));
        }
        let arguments = vec![Argument::Checked(self.borrow(base, mutable)?), Argument::Checked(index)];
        self.apply_member(&ty, candidates, None, arguments, span)
    }

    pub(super) fn field(&mut self, field: &syn::ExprField, span: Span) -> Result<Expr> {
        let base = self.expr(&field.base, None)?;
        let (base, name) = (self.deref_all(base)?, member_name(&field.member));
        let is_closed =
            self.hides_fields(&base.ty) || self.table.shallow(&base.ty).adt().is_some_and(|(adt, _)| adt.is_enum);
        if !is_closed && let Some(part) = self.fields(&base.ty, 0, Some(&name))?.pop() {
            return Ok(node(Kind::Field(Box::new(base), part.position), part.ty, span));
        }
        let error = self.origin.error(&field.member, format!("`{}` has no field `{name}`", self.table.show(&base.ty)));
        let fields = if is_closed { Vec::new() } else { self.fields(&base.ty, 0, None)? };
        Err(match self.method(base, &name, None, Vec::new(), span) {
            Ok(_) => error.help(format!("it is a method: write `{name}()`")),
            Err(_) if fields.is_empty() => error,
            Err(_) => error.help(suggest(&name, fields.iter().map(|field| &field.name))),
        })
    }

    pub(super) fn index(&mut self, indexing: &syn::ExprIndex, span: Span) -> Result<Expr> {
        let base = self.expr(&indexing.expr, None)?;
        let (base, index) = (self.deref_all(base)?, self.expr(&indexing.index, None)?);
        let Some(element) = self.table.shallow(&base.ty).element().cloned() else {
            let reference = self.custom_index(base, index, false, span)?;
            self.known(&reference.ty, span)?;
            return self.deref(reference).map_err(|_| Diagnostic::error(span, "`index` must give a reference"));
        };
        self.solve()?;
        let is_range = self.table.shallow(&index.ty).adt().is_some_and(|(adt, _)| adt.scope == ScopeId::LIBRARY);
        if !is_range {
            let index = self.coerce(index, &Ty::USIZE)?;
            return Ok(node(Kind::Index(Box::new(base), Box::new(index)), element, span));
        }
        let slice = if self.is_slice(&base.ty) { Ok(base) } else { self.step_inward(base) };
        let slice = slice.map_err(|base| Diagnostic::error(base.span, "only arrays and slices have ranges"))?;
        if let Some((_, [bound])) = self.table.shallow(&index.ty).clone().adt() {
            self.require(&Ty::USIZE, bound, index.span)?;
        }
        let arguments = vec![Argument::Checked(node(Kind::Int(0), Ty::USIZE, span))];
        let Kind::Call(bounds, mut arguments) = self.method(index, "bounds", None, arguments, span)?.kind else {
            unreachable!("a method call is a call")
        };
        let (ty, range) = (slice.ty.clone(), Box::new(arguments.swap_remove(0)));
        Ok(node(Kind::Subslice { slice: Box::new(slice), range, bounds }, ty, span))
    }

    pub(super) fn assign(&mut self, assign: &syn::ExprAssign, span: Span) -> Result<Expr> {
        let target = self.assignment_target(&assign.left)?;
        let value = self.expr_as(&assign.right, &target.ty)?;
        Ok(node(Kind::Assign { target: Box::new(target), value: Box::new(value) }, Ty::unit(), span))
    }

    fn assignment_target(&mut self, target: &syn::Expr) -> Result<Expr> {
        let span = self.origin.of_expr(target);
        let (syn::Expr::Tuple(syn::ExprTuple { elems, .. }) | syn::Expr::Array(syn::ExprArray { elems, .. })) = target
        else {
            return match target {
                syn::Expr::Infer(_) => Ok(node(Kind::Discard, self.fresh(), span)),
                _ => self.expr(target, None).and_then(|place| self.assignable(place)),
            };
        };
        let parts: Vec<_> = elems.iter().map(|part| self.assignment_target(part)).collect::<Result<_>>()?;
        let ty = if let syn::Expr::Tuple(_) = target {
            Ty::Of(Head::Tuple, parts.iter().map(|part| part.ty.clone()).collect())
        } else {
            let element = self.fresh();
            parts.iter().try_for_each(|part| self.require(&element, &part.ty, part.span))?;
            Ty::of(Head::Array, [element, Ty::Const(parts.len() as i128)])
        };
        Ok(node(Kind::List(parts), ty, span))
    }

    pub(super) fn assignable(&mut self, mut place: Expr) -> Result<Expr> {
        let mut root = &place;
        while let Kind::Field(base, _) | Kind::Index(base, _) = &root.kind {
            root = base;
        }
        if !place.is_place() || matches!(root.kind, Kind::Const(_)) {
            return Err(Diagnostic::error(place.span, "cannot assign to this"));
        }
        self.require_sized(&place.ty, place.span)
            .map_err(|error| Diagnostic { notes: Vec::new(), ..error }.help("use `copy_from_slice`"))?;
        self.require_mutable(&mut place)?;
        Ok(place)
    }

    /// Makes an expression have a type, by the conversions that Rust makes unasked.
    pub(super) fn coerce(&mut self, expr: Expr, wanted: &Ty) -> Result<Expr> {
        if self.table.shallow(&expr.ty).is_never() || self.table.unify(wanted, &expr.ty) {
            return Ok(expr);
        }
        let error = self.mismatch(wanted, &expr.ty, expr.span);
        let Ty::Of(head @ (Head::Ref | Head::RefMut), target) = self.table.shallow(wanted).clone() else {
            return Err(error);
        };
        if self.table.shallow(&expr.ty).target().is_none() {
            return Err(error);
        }
        let mut place = expr;
        while self.table.class(&place.ty) != Some(Class::Any)
            && let Ok(inner) = self.step_inward(place)
        {
            if self.table.unify(&target[0], &inner.ty) {
                return self.borrow(inner, head == Head::RefMut).map_err(|_| error);
            }
            place = inner;
        }
        Err(error)
    }
}
