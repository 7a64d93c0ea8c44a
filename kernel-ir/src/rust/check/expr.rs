//! The dispatch over expressions, with literals, tuples, arrays and ranges.

use kernel_source::{Diagnostic, Span};

use super::table::Class;
use super::{Checker, LateCheck, node};
use crate::rust::Result;
use crate::rust::paths::{Namespace, Res};
use crate::rust::tree::{Expr, Kind};
use crate::rust::ty::{Head, Prim, Ty};

impl Checker<'_> {
    pub(super) fn expr_as(&mut self, expr: &syn::Expr, ty: &Ty) -> Result<Expr> {
        let expr = self.expr(expr, Some(ty))?;
        self.coerce(expr, ty)
    }

    /// Checks an expression. `expected` is the type that the caller will coerce it to.
    pub(super) fn expr(&mut self, expr: &syn::Expr, expected: Option<&Ty>) -> Result<Expr> {
        let span = self.origin.of_expr(expr);
        let outer = std::mem::replace(&mut self.span, span);
        let checked = self.dispatch(expr, expected, span)?;
        self.span = outer;
        if self.table.is_too_large(&checked.ty) {
            return Err(super::too_large(span));
        }
        self.diverges |= self.table.shallow(&checked.ty).is_never();
        Ok(checked)
    }

    fn dispatch(&mut self, expr: &syn::Expr, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        use syn::Expr as E;
        match expr {
            E::Lit(literal) => self.literal(&literal.lit, false, expected, span),
            E::Path(path) => self.path_value(path.qself.as_ref(), &path.path, span),
            E::Paren(syn::ExprParen { expr, .. }) | E::Group(syn::ExprGroup { expr, .. }) => self.expr(expr, expected),
            E::Call(call) => self.call(call, expected, span),
            E::MethodCall(call) => self.method_call(call, span),
            E::Struct(literal) => self.struct_literal(literal, expected, span),
            E::Tuple(tuple) => self.tuple(tuple, expected, span),
            E::Array(array) => self.array(array, expected, span),
            E::Repeat(repeat) => self.repeat(repeat, expected, span),
            E::Range(range) => self.range(range, span),
            E::Field(field) => self.field(field, span),
            E::Index(index) => self.index(index, span),
            E::Reference(reference) => self.reference(reference, span),
            E::Assign(assign) => self.assign(assign, span),
            E::Unary(unary) => self.unary(unary, span),
            E::Binary(binary) => self.binary(binary, span),
            E::Cast(cast) => self.cast(cast, span),
            E::Block(block) => self.labelled_block(block, expected, span),
            E::Const(constant) => self.block(&constant.block, expected),
            E::If(choice) => self.if_else(choice, expected, span),
            E::Match(choice) => self.match_arms(choice, expected, span),
            E::Loop(repeat) => self.plain_loop(repeat, expected, span),
            E::While(repeat) => self.while_loop(repeat, span),
            E::ForLoop(repeat) => self.for_loop(repeat, span),
            E::Break(jump) => self.break_out(jump, span),
            E::Continue(jump) => self.continue_loop(jump, span),
            E::Return(jump) => self.leave(0, jump.expr.as_deref(), span),
            E::Try(attempt) => self.question_mark(attempt, span),
            E::Macro(call) => self.macro_call(&call.mac, span),
            _ => Err(outside_subset(expr, span)),
        }
    }

    pub(super) fn literal(
        &mut self,
        literal: &syn::Lit,
        negate: bool,
        expected: Option<&Ty>,
        span: Span,
    ) -> Result<Expr> {
        let error = |message: &str| Diagnostic::error(span, message);
        let (digits, suffix) = match literal {
            syn::Lit::Int(number) => (number.base10_digits(), number.suffix()),
            syn::Lit::Float(number) => (number.base10_digits(), number.suffix()),
            syn::Lit::Bool(truth) => return Ok(node(Kind::Int(truth.value.into()), Ty::BOOL, span)),
            syn::Lit::Byte(byte) => return Ok(node(Kind::Int(byte.value().into()), Ty::Prim(Prim::U8), span)),
            syn::Lit::ByteStr(text) => {
                let bytes: Vec<_> =
                    text.value().iter().map(|&byte| node(Kind::Int(byte.into()), Ty::Prim(Prim::U8), span)).collect();
                let ty = Ty::of(Head::Array, [Ty::Prim(Prim::U8), Ty::Const(bytes.len() as i128)]);
                return self.borrow(node(Kind::List(bytes), ty, span), false);
            }
            syn::Lit::Str(text)
                if expected.is_some_and(|ty| matches!(self.table.shallow(ty), Ty::Of(Head::Text, _))) =>
            {
                return Ok(node(Kind::Text(text.value().into()), Ty::of(Head::Text, []), span));
            }
            _ => return Err(error("kernels have no text").help("use bytes: `b'a'` and `b\"abc\"`")),
        };
        let is_float = matches!(literal, syn::Lit::Float(_));
        let ty = match Prim::named(suffix) {
            Some(prim) if prim.is_float() || (prim.is_int() && !is_float) => Ty::Prim(prim),
            _ if suffix.is_empty() => self.table.fresh(if is_float { Class::Float } else { Class::Integer }),
            _ => return Err(error(&format!("kernels have no numbers with the suffix `{suffix}`"))),
        };
        let digits = if negate { format!("-{digits}") } else { digits.to_owned() };
        if is_float || suffix.starts_with('f') {
            let (single, double) =
                digits.parse().ok().zip(digits.parse().ok()).ok_or_else(|| error("this is not a float"))?;
            return Ok(node(Kind::Float(single, double), ty, span));
        }
        let value = digits.parse().map_err(|_| error("this number is too large"))?;
        self.late
            .push((if negate { LateCheck::Negation(ty.clone()) } else { LateCheck::Literal(value, ty.clone()) }, span));
        self.late.extend(negate.then(|| (LateCheck::Literal(value, ty.clone()), span)));
        Ok(node(Kind::Int(value), ty, span))
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let types = match expected.map(|ty| self.table.shallow(ty)) {
            Some(Ty::Of(Head::Tuple, types)) if types.len() == tuple.elems.len() => types.clone(),
            _ => tuple.elems.iter().map(|_| self.fresh()).collect(),
        };
        let parts = tuple.elems.iter().zip(&*types).map(|(part, ty)| self.sized_as(part, ty)).collect::<Result<_>>()?;
        Ok(node(Kind::List(parts), Ty::Of(Head::Tuple, types), span))
    }

    fn sized_as(&mut self, expr: &syn::Expr, ty: &Ty) -> Result<Expr> {
        let expr = self.expr_as(expr, ty)?;
        self.require_sized(&expr.ty, expr.span)?;
        Ok(expr)
    }

    fn element_hint(&mut self, expected: Option<&Ty>) -> Ty {
        match expected.map(|ty| self.table.shallow(ty)) {
            Some(Ty::Of(Head::Array, args)) => args[0].clone(),
            _ => self.fresh(),
        }
    }

    fn array(&mut self, array: &syn::ExprArray, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let element = self.element_hint(expected);
        let parts: Vec<_> = array.elems.iter().map(|part| self.sized_as(part, &element)).collect::<Result<_>>()?;
        let ty = Ty::of(Head::Array, [element, Ty::Const(parts.len() as i128)]);
        Ok(node(Kind::List(parts), ty, span))
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let element = self.element_hint(expected);
        let value = self.sized_as(&repeat.expr, &element)?;
        let len = self.const_argument(&self.env.clone(), &repeat.len, &Ty::USIZE)?;
        Ok(node(Kind::Repeat(Box::new(value)), Ty::of(Head::Array, [element, len]), span))
    }

    fn range(&mut self, range: &syn::ExprRange, span: Span) -> Result<Expr> {
        let is_closed = matches!(range.limits, syn::RangeLimits::Closed(_));
        let name = match (range.start.is_some(), range.end.is_some(), is_closed) {
            (true, true, false) => "Range",
            (true, true, true) => "RangeInclusive",
            (true, false, _) => "RangeFrom",
            (false, true, false) => "RangeTo",
            (false, true, true) => "RangeToInclusive",
            (false, false, _) => "RangeFull",
        };
        let bound = self.fresh();
        let bounds = range.start.iter().chain(&range.end).map(|end| self.expr_as(end, &bound));
        let parts: Vec<_> = bounds.collect::<Result<Vec<_>>>()?.into_iter().enumerate().collect();
        let ty = self.library_type(name, if parts.is_empty() { Vec::new() } else { vec![bound] });
        Ok(node(Kind::Construct { variant: 0, parts, base: None }, ty, span))
    }

    pub(super) fn library_type(&self, name: &str, args: Vec<Ty>) -> Ty {
        match self.program.library.item(self.program, name, Namespace::Types) {
            Some(Res::Adt(adt)) => Ty::Of(Head::Adt(adt), args.into()),
            _ => unreachable!("the library has `{name}`"),
        }
    }

    fn reference(&mut self, reference: &syn::ExprReference, span: Span) -> Result<Expr> {
        let place = self.expr(&reference.expr, None)?;
        Ok(Expr { span, ..self.borrow(place, reference.mutability.is_some())? })
    }
}

fn outside_subset(expr: &syn::Expr, span: Span) -> Diagnostic {
    let (what, help) = match expr {
        syn::Expr::Closure(_) => ("closures", "write a function, and pass it what it needs"),
        syn::Expr::Unsafe(_) => ("`unsafe`", "write safe code: bounds checks that are not needed are removed"),
        syn::Expr::RawAddr(_) => ("raw pointers", "use a reference, or an index into a slice"),
        syn::Expr::Async(_) | syn::Expr::Await(_) => ("`async`", "write a plain function"),
        syn::Expr::Let(_) => ("`let` here", "it goes in the condition of `if` or `while`, joined to others by `&&`"),
        syn::Expr::Infer(_) => ("`_` as a value", "write the value"),
        _ => ("this kind of expression", "docs/rust-kernels.md lists what they can have"),
    };
    Diagnostic::error(span, format!("kernels cannot have {what}")).help(help)
}
