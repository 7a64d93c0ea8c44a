//! The macros of `std` that kernels can use.

use kernel_source::{Diagnostic, Span};
use naga::BinaryOperator;
use syn::Token;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;

use super::{Checker, node};
use crate::rust::Result;
use crate::rust::syntax::last_name;
use crate::rust::tree::{Arm, Expr, Kind, Pattern, PatternKind};
use crate::rust::ty::{Head, Ty};

impl Checker<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro, span: Span) -> Result<Expr> {
        let name = last_name(&call.path);
        match &*name {
            "assert" | "assert_eq" | "assert_ne" => self.assertion(&name, call, span),
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                // A kernel means what a release build means.
                self.maybe(|this| this.assertion(&name["debug_".len()..], call, span))?;
                Ok(node(Kind::List(Vec::new()), Ty::unit(), span))
            }
            "panic" => self.failure(&self.macro_arguments(call)?, "explicit panic", span),
            "unreachable" => self.failure(&self.macro_arguments(call)?, "entered unreachable code", span),
            "todo" | "unimplemented" => self.failure(&self.macro_arguments(call)?, "not implemented", span),
            "println" | "eprintln" => self.print(&self.macro_arguments(call)?, "\n", span),
            "print" | "eprint" => self.print(&self.macro_arguments(call)?, "", span),
            "matches" => self.matches(call, span),
            "each" if self.is_library() => self.each(call, span),
            "vec" => {
                Err(Diagnostic::error(span, "kernels have no heap, so no `vec!`")
                    .help("use an array, such as `[0.0; 16]`"))
            }
            _ => Err(Diagnostic::error(span, format!("kernels cannot use `{name}!`"))
                .help("write a function; kernels have `assert!`, `panic!`, `unreachable!`, `matches!` and `println!`")),
        }
    }

    fn macro_arguments(&self, call: &syn::Macro) -> Result<Vec<syn::Expr>> {
        let arguments = call.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated);
        Ok(arguments.map_err(|error| self.origin.syntax_error(&error))?.into_iter().collect())
    }

    /// A fault with the message that `arguments` start with. Values are not filled into it.
    fn failure(&mut self, arguments: &[syn::Expr], default: &str, span: Span) -> Result<Expr> {
        let message = match arguments.first() {
            Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) => text.value(),
            Some(other) => return Err(self.origin.error(other, "the message must be a string literal")),
            None => default.into(),
        };
        Ok(node(Kind::Fail(message.into()), Ty::never(), span))
    }

    fn assertion(&mut self, name: &str, call: &syn::Macro, span: Span) -> Result<Expr> {
        let (condition, message) = match (name, &self.macro_arguments(call)?[..]) {
            ("assert", [condition, message @ ..]) => {
                (self.expr_as(condition, &Ty::BOOL)?, self.failure(message, "assertion failed", span)?)
            }
            (_, [left, right, message @ ..]) => {
                let (op, symbol) =
                    if name == "assert_eq" { (BinaryOperator::Equal, "==") } else { (BinaryOperator::NotEqual, "!=") };
                let (left, right) = (self.expr(left, None)?, self.expr(right, None)?);
                let default = format!("assertion `left {symbol} right` failed");
                (self.compare(op, left, right, span)?, self.failure(message, &default, span)?)
            }
            _ => return Err(Diagnostic::error(span, format!("`{name}!` needs more arguments"))),
        };
        let then = Box::new(node(Kind::List(Vec::new()), Ty::unit(), span));
        Ok(node(
            Kind::If { condition: Box::new(condition), then, otherwise: Some(Box::new(message)) },
            Ty::unit(),
            span,
        ))
    }

    fn matches(&mut self, call: &syn::Macro, span: Span) -> Result<Expr> {
        let parse = |input: ParseStream<'_>| {
            let (subject, _) = (input.parse::<syn::Expr>()?, input.parse::<Token![,]>()?);
            let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
            let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
            input.parse::<Option<Token![,]>>()?;
            Ok((subject, pattern, guard))
        };
        let (subject, pattern, guard) =
            call.parse_body_with(parse).map_err(|error| self.origin.syntax_error(&error))?;
        let subject = self.expr(&subject, None)?;
        let truth = |value: bool| node(Kind::Int(value.into()), Ty::BOOL, span);
        let hit = self.scoped(|this| {
            let pattern = this.pattern(&pattern, &subject.ty)?;
            let guard = guard.map(|guard| this.expr_as(&guard, &Ty::BOOL)).transpose()?;
            Ok(Arm { pattern, guard, value: truth(true) })
        })?;
        let miss = Arm {
            pattern: Pattern { kind: PatternKind::Any, ty: subject.ty.clone(), span },
            guard: None,
            value: truth(false),
        };
        Ok(node(Kind::Match(Box::new(subject), vec![hit, miss]), Ty::BOOL, span))
    }

    fn each(&mut self, call: &syn::Macro, span: Span) -> Result<Expr> {
        let count = self.fresh();
        self.components = Some(count.clone());
        let component = self.expr(&self.macro_arguments(call)?[0], None)?;
        self.components = None;
        let ty = Ty::of(Head::Vector, [component.ty.clone(), count]);
        Ok(node(Kind::Each(Box::new(component)), ty, span))
    }
}
