//! Blocks, statements, conditions, loops and jumps.

use kernel_source::{Diagnostic, Span};
use naga::BinaryOperator;

use super::calls::Argument;
use super::{Checker, LateCheck, Target, node};
use crate::rust::Result;
use crate::rust::syntax::refuse_cfg;
use crate::rust::tree::{Arm, Expr, FUNCTION, Kind, Label, LocalId, Pattern, PatternKind};
use crate::rust::ty::Ty;

impl Checker<'_> {
    /// Checks code that may not run, and says whether it diverges.
    pub(super) fn maybe<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, bool)> {
        let before = std::mem::take(&mut self.diverges);
        let checked = self.scoped(check)?;
        Ok((checked, std::mem::replace(&mut self.diverges, before)))
    }

    pub(super) fn block_as(&mut self, block: &syn::Block, ty: &Ty) -> Result<Expr> {
        let checked = self.block(block, Some(ty))?;
        self.coerce(checked, ty).map_err(|error| match block.stmts.last() {
            Some(syn::Stmt::Expr(_, Some(semicolon))) => {
                let error = Diagnostic::error(self.origin.span(block.brace_token.span.close()), error.message);
                error.label(self.origin.span(semicolon.span), "without this `;`, the block would have a value")
            }
            _ => Diagnostic::error(self.origin.span(block.brace_token.span.close()), error.message),
        })
    }

    pub(super) fn block(&mut self, block: &syn::Block, expected: Option<&Ty>) -> Result<Expr> {
        let span = self.origin.span(block.brace_token.span.join());
        let ((statements, tail), diverges) = self.maybe(|this| this.statements(&block.stmts, expected))?;
        self.diverges |= diverges;
        let ty = match (&tail, expected) {
            (Some(tail), Some(expected)) if !self.table.shallow(&tail.ty).is_never() => expected.clone(),
            (Some(tail), _) => tail.ty.clone(),
            (None, _) => {
                if diverges {
                    Ty::never()
                } else {
                    Ty::unit()
                }
            }
        };
        Ok(node(Kind::Block(statements, tail), ty, span))
    }

    fn statements(&mut self, written: &[syn::Stmt], expected: Option<&Ty>) -> Result<(Vec<Expr>, Option<Box<Expr>>)> {
        let items: Vec<_> = written
            .iter()
            .filter_map(|s| if let syn::Stmt::Item(item) = s { Some(item.clone()) } else { None })
            .collect();
        if !items.is_empty() {
            self.env.scope = self.program.block(self.env.scope, items);
        }
        let mut statements = Vec::new();
        for (position, statement) in written.iter().enumerate() {
            refuse_cfg(attributes_of(statement), self.origin)?;
            let is_last = position + 1 == written.len();
            statements.push(match statement {
                syn::Stmt::Item(_) => continue,
                syn::Stmt::Local(local) => self.let_statement(local)?,
                syn::Stmt::Expr(tail, None) if is_last => {
                    let tail = match expected {
                        Some(ty) => self.expr_as(tail, ty)?,
                        None => self.expr(tail, None)?,
                    };
                    self.require_sized(&tail.ty, tail.span)?;
                    return Ok((statements, Some(Box::new(tail))));
                }
                syn::Stmt::Expr(value, None) => self.expr_as(value, &Ty::unit())?,
                syn::Stmt::Expr(value, Some(_)) => self.expr(value, None)?,
                syn::Stmt::Macro(call) => {
                    let value = self.macro_call(&call.mac, self.origin.of(&call.mac))?;
                    self.diverges |= value.ty.is_never();
                    if is_last && call.semi_token.is_none() {
                        let tail = if let Some(ty) = expected { self.coerce(value, ty)? } else { value };
                        return Ok((statements, Some(Box::new(tail))));
                    }
                    value
                }
            });
        }
        Ok((statements, None))
    }

    fn let_statement(&mut self, local: &syn::Local) -> Result<Expr> {
        let span = self.origin.between(local.let_token.span, local.semi_token.span);
        let (written, ty) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, self.ty(&self.env.clone(), &typed.ty)?),
            written => (written, self.fresh()),
        };
        let value = local.init.as_ref().map(|init| self.expr_as(&init.expr, &ty).map(Box::new)).transpose()?;
        if value.as_ref().is_some_and(|value| self.table.shallow(&value.ty).is_never()) {
            self.table.unify(&ty, &Ty::never());
        }
        let otherwise = match local.init.as_ref().and_then(|init| init.diverge.as_ref()) {
            Some((token, otherwise)) => match self.maybe(|this| this.expr(otherwise, None))? {
                (otherwise, true) => Some(Box::new(otherwise)),
                _ => {
                    return Err(self
                        .origin
                        .error(token, "the `else` of a `let` must `return`, `break`, `continue` or panic"));
                }
            },
            None => None,
        };
        let first_local = self.locals.len();
        let pattern =
            if otherwise.is_some() { self.pattern(written, &ty)? } else { self.irrefutable_pattern(written, &ty)? };
        // That it is assigned only once is left to rustc.
        for local in self.locals[first_local..].iter_mut().filter(|_| value.is_none()) {
            local.mutable = true;
        }
        Ok(node(Kind::Let { pattern: Box::new(pattern), value, otherwise }, Ty::unit(), span))
    }

    /// A condition, which may be a chain of `let`s. Their names stay in reach.
    fn condition(&mut self, condition: &syn::Expr) -> Result<Expr> {
        let span = self.origin.of_expr(condition);
        let kind = match condition {
            syn::Expr::Let(test) => {
                let value = self.expr(&test.expr, None)?;
                Kind::Matches(Box::new(self.pattern(&test.pat, &value.ty)?), Box::new(value))
            }
            syn::Expr::Binary(syn::ExprBinary { op: syn::BinOp::And(_), left, right, .. }) => {
                let (left, before) = (self.condition(left)?, self.diverges);
                let right = self.condition(right)?;
                self.diverges = before;
                Kind::And(Box::new(left), Box::new(right))
            }
            _ => return self.expr_as(condition, &Ty::BOOL),
        };
        Ok(node(kind, Ty::BOOL, span))
    }

    pub(super) fn if_else(&mut self, choice: &syn::ExprIf, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let ty = match (expected, &choice.else_branch) {
            (_, None) => Ty::unit(),
            (Some(ty), _) => ty.clone(),
            (None, _) => self.fresh(),
        };
        let (condition, (then, then_diverges)) = self.scoped(|this| {
            let condition = this.condition(&choice.cond)?;
            let then = this.maybe(|this| this.block_as(&choice.then_branch, &ty));
            let lacks_else = choice.else_branch.is_none();
            let explain = |error: Diagnostic| match lacks_else && error.message.starts_with("expected `()`") {
                true => error.note("an `if` with no `else` has no value"),
                false => error,
            };
            Ok((condition, then.map_err(explain)?))
        })?;
        let otherwise =
            choice.else_branch.as_ref().map(|(_, otherwise)| self.maybe(|this| this.expr_as(otherwise, &ty)));
        let (otherwise, else_diverges) = otherwise.transpose()?.unzip();
        let ty = if then_diverges && else_diverges == Some(true) { Ty::never() } else { ty };
        let (condition, then) = (Box::new(condition), Box::new(then));
        Ok(node(Kind::If { condition, then, otherwise: otherwise.map(Box::new) }, ty, span))
    }

    pub(super) fn match_arms(&mut self, choice: &syn::ExprMatch, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let subject = self.expr(&choice.expr, None)?;
        let ty = expected.cloned().unwrap_or_else(|| self.fresh());
        let (mut arms, mut all_diverge) = (Vec::new(), true);
        for arm in &choice.arms {
            refuse_cfg(&arm.attrs, self.origin)?;
            let (arm, diverges) = self.maybe(|this| {
                let (pattern, guard) = this.guarded_pattern(&arm.pat, &subject.ty)?;
                Ok(Arm { pattern, guard, value: this.expr_as(&arm.body, &ty)? })
            })?;
            arms.push(arm);
            all_diverge &= diverges;
        }
        let unguarded = arms.iter().filter(|arm| arm.guard.is_none()).map(|arm| arm.pattern.clone());
        self.late.push((LateCheck::Coverage(unguarded.collect(), true), subject.span));
        Ok(node(Kind::Match(Box::new(subject), arms), if all_diverge { Ty::never() } else { ty }, span))
    }

    pub(super) fn guarded_pattern(&mut self, written: &syn::Pat, ty: &Ty) -> Result<(Pattern, Option<Expr>)> {
        match written {
            syn::Pat::Guard(guarded) => {
                Ok((self.pattern(&guarded.pat, ty)?, Some(self.expr_as(&guarded.guard, &Ty::BOOL)?)))
            }
            _ => Ok((self.pattern(written, ty)?, None)),
        }
    }

    /// Checks code that `break` can leave. Gives its label, and whether anything leaves it.
    fn target<T>(
        &mut self,
        name: Option<&syn::Label>,
        is_loop: bool,
        value: Option<Ty>,
        check: impl FnOnce(&mut Self, Label) -> Result<T>,
    ) -> Result<(T, Label, bool)> {
        self.labels += 1;
        let (label, name) = (self.labels, name.map(|label| label.name.ident.to_string()));
        self.targets.push(Target { label, name, is_loop, value, is_left: false });
        let checked = self.maybe(|this| check(this, label))?.0;
        Ok((checked, label, self.targets.pop().is_some_and(|target| target.is_left)))
    }

    pub(super) fn labelled_block(&mut self, block: &syn::ExprBlock, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        if block.label.is_none() {
            return match expected {
                Some(ty) => self.block_as(&block.block, ty),
                None => self.block(&block.block, None),
            };
        }
        let ty = expected.cloned().unwrap_or_else(|| self.fresh());
        let (body, label, is_left) =
            self.target(block.label.as_ref(), false, Some(ty.clone()), |this, _| this.block_as(&block.block, &ty))?;
        Ok(if is_left { node(Kind::Labelled(label, Box::new(body)), ty, span) } else { body })
    }

    pub(super) fn plain_loop(&mut self, repeat: &syn::ExprLoop, expected: Option<&Ty>, span: Span) -> Result<Expr> {
        let ty = expected.cloned().unwrap_or_else(|| self.fresh());
        let check = |this: &mut Self, _| this.block_as(&repeat.body, &Ty::unit());
        let (body, label, is_left) = self.target(repeat.label.as_ref(), true, Some(ty.clone()), check)?;
        Ok(node(Kind::Loop { label, body: Box::new(body), step: None }, if is_left { ty } else { Ty::never() }, span))
    }

    pub(super) fn while_loop(&mut self, repeat: &syn::ExprWhile, span: Span) -> Result<Expr> {
        let (body, label, _) = self.target(repeat.label.as_ref(), true, None, |this, label| {
            let condition = this.condition(&repeat.cond)?;
            Ok(or_break(condition, this.block_as(&repeat.body, &Ty::unit())?, label))
        })?;
        Ok(node(Kind::Loop { label, body: Box::new(body), step: None }, Ty::unit(), span))
    }

    /// Every iterator has a cursor that counts up to an end, so every `for` is a plain counted loop.
    pub(super) fn for_loop(&mut self, repeat: &syn::ExprForLoop, span: Span) -> Result<Expr> {
        let source = self.expr(&repeat.expr, None)?;
        let (head, shown) = (source.span, source.ty.clone());
        self.known(&shown, head)?;
        let refusal = Diagnostic::error(head, format!("kernels cannot iterate over `{}`", self.table.show(&shown)))
            .help("`for` takes ranges of integers, arrays and slices, and their adaptors");
        let iterator = self.method(source, "into_iter", None, Vec::new(), head).map_err(|_| refusal.clone())?;
        let mut statements = Vec::new();
        let iterator = self.hidden_variable(iterator, false, &mut statements);
        let mut cursor_bound = |this: &mut Self, name, mutable| {
            let iterator = this.local(iterator, head);
            let value = this.method(iterator, name, None, Vec::new(), head).map_err(|_| refusal.clone())?;
            Result::<_>::Ok(this.hidden_variable(value, mutable, &mut statements))
        };
        let (end, cursor) = (cursor_bound(self, "end_cursor", false)?, cursor_bound(self, "first_cursor", true)?);
        let (body, label, _) = self.target(repeat.label.as_ref(), true, None, |this, label| {
            let [iterator, end, now, again] = [iterator, end, cursor, cursor].map(|local| this.local(local, head));
            let goes_on = this.compare(BinaryOperator::Less, now, end, head)?;
            let item = this.method(iterator, "at_cursor", None, vec![Argument::Checked(again)], head)?;
            let pattern = Box::new(this.irrefutable_pattern(&repeat.pat, &item.ty)?);
            let bind = node(Kind::Let { pattern, value: Some(Box::new(item)), otherwise: None }, Ty::unit(), head);
            let body = Kind::Block(vec![bind, this.block_as(&repeat.body, &Ty::unit())?], None);
            Ok(or_break(goes_on, node(body, Ty::unit(), span), label))
        })?;
        let cursor = self.local(cursor, head);
        let one = node(Kind::Int(1), cursor.ty.clone(), head);
        let step = Some(Box::new(self.update(BinaryOperator::Add, cursor, one, head)?));
        statements.push(node(Kind::Loop { label, body: Box::new(body), step }, Ty::unit(), span));
        Ok(node(Kind::Block(statements, None), Ty::unit(), span))
    }

    fn hidden_variable(&mut self, value: Expr, mutable: bool, statements: &mut Vec<Expr>) -> LocalId {
        let (local, pattern) = self.hidden_binding(&value.ty, mutable, value.span);
        let span = value.span;
        let kind = Kind::Let { pattern: Box::new(pattern), value: Some(Box::new(value)), otherwise: None };
        statements.push(node(kind, Ty::unit(), span));
        local
    }

    fn hidden_binding(&mut self, ty: &Ty, mutable: bool, span: Span) -> (LocalId, Pattern) {
        let local = self.declare("cursor".into(), ty, mutable, span);
        self.visible.pop();
        (local, Pattern { kind: PatternKind::Bind { local, by_reference: false, inner: None }, ty: ty.clone(), span })
    }

    /// The position among the targets of the one that a `break` or `continue` means.
    fn find_target(&self, label: Option<&syn::Lifetime>, keyword: &str, span: Span) -> Result<usize> {
        let name = label.map(|label| label.ident.to_string());
        let found =
            self.targets.iter().rposition(|target| if name.is_some() { target.name == name } else { target.is_loop });
        found.ok_or_else(|| match name {
            Some(name) => Diagnostic::error(span, format!("there is no label `'{name}` around this `{keyword}`")),
            None => Diagnostic::error(span, format!("`{keyword}` is outside of a loop")),
        })
    }

    pub(super) fn break_out(&mut self, jump: &syn::ExprBreak, span: Span) -> Result<Expr> {
        self.leave(self.find_target(jump.label.as_ref(), "break", span)?, jump.expr.as_deref(), span)
    }

    pub(super) fn continue_loop(&mut self, jump: &syn::ExprContinue, span: Span) -> Result<Expr> {
        match &self.targets[self.find_target(jump.label.as_ref(), "continue", span)?] {
            Target { is_loop: true, label, .. } => Ok(node(Kind::Continue(*label), Ty::never(), span)),
            _ => Err(Diagnostic::error(span, "`continue` needs a loop, and this label is on a block")),
        }
    }

    /// Leaves the target at this position, of which the first is the function.
    pub(super) fn leave(&mut self, target: usize, value: Option<&syn::Expr>, span: Span) -> Result<Expr> {
        self.targets[target].is_left = true;
        let value = match (value, self.targets[target].value.clone()) {
            (_, None) if target == 0 => return Err(Diagnostic::error(span, "`return` is outside of a function")),
            (Some(_), None) => {
                return Err(Diagnostic::error(span, "only `loop` and labelled blocks take a value from `break`"));
            }
            (Some(value), Some(ty)) => Some(Box::new(self.expr_as(value, &ty)?)),
            (None, Some(ty)) => self.require(&ty, &Ty::unit(), span).map(|()| None)?,
            (None, None) => None,
        };
        Ok(node(Kind::Break(self.targets[target].label, value), Ty::never(), span))
    }

    pub(super) fn question_mark(&mut self, attempt: &syn::ExprTry, span: Span) -> Result<Expr> {
        let (value, inner, other) = (self.expr(&attempt.expr, None)?, self.fresh(), self.fresh());
        let (option, result) =
            (self.library_type("Option", vec![inner.clone()]), self.library_type("Option", vec![other]));
        let returns_option = self.targets[0].value.clone().is_some_and(|declared| self.table.unify(&declared, &result));
        if !returns_option || !self.table.unify(&value.ty, &option) {
            let error =
                self.origin.error(&attempt.question_token, "`?` needs an `Option`, in a function that returns one");
            return Err(error.help("write `let Some(x) = ... else { return };`"));
        }
        self.targets[0].is_left = true;
        let (local, binding) = self.hidden_binding(&inner, false, span);
        let some = Pattern { kind: PatternKind::Parts { variant: 1, parts: vec![(1, binding)] }, ty: option, span };
        let none = node(Kind::Construct { variant: 0, parts: Vec::new(), base: None }, result, span);
        let otherwise = Some(Box::new(node(Kind::Break(FUNCTION, Some(Box::new(none))), Ty::never(), span)));
        let bind =
            node(Kind::Let { pattern: Box::new(some), value: Some(Box::new(value)), otherwise }, Ty::unit(), span);
        Ok(node(Kind::Block(vec![bind], Some(Box::new(self.local(local, span)))), inner, span))
    }
}

/// `if condition { body } else { break }`.
fn or_break(condition: Expr, body: Expr, label: Label) -> Expr {
    let span = condition.span;
    let otherwise = Some(Box::new(node(Kind::Break(label, None), Ty::never(), span)));
    node(Kind::If { condition: Box::new(condition), then: Box::new(body), otherwise }, Ty::unit(), span)
}

/// syn hangs a statement's attributes on the leftmost part of its expression.
fn attributes_of(statement: &syn::Stmt) -> &[syn::Attribute] {
    use syn::Expr as E;
    let mut expr = match statement {
        syn::Stmt::Local(syn::Local { attrs, .. }) | syn::Stmt::Macro(syn::StmtMacro { attrs, .. }) => return attrs,
        syn::Stmt::Item(_) => return &[],
        syn::Stmt::Expr(expr, _) => expr,
    };
    while let E::Assign(syn::ExprAssign { left, .. }) | E::Binary(syn::ExprBinary { left, .. }) = expr {
        expr = left;
    }
    match expr {
        E::Block(syn::ExprBlock { attrs, .. })
        | E::Break(syn::ExprBreak { attrs, .. })
        | E::Call(syn::ExprCall { attrs, .. })
        | E::Continue(syn::ExprContinue { attrs, .. })
        | E::Field(syn::ExprField { attrs, .. })
        | E::ForLoop(syn::ExprForLoop { attrs, .. })
        | E::If(syn::ExprIf { attrs, .. })
        | E::Index(syn::ExprIndex { attrs, .. })
        | E::Loop(syn::ExprLoop { attrs, .. })
        | E::Macro(syn::ExprMacro { attrs, .. })
        | E::Match(syn::ExprMatch { attrs, .. })
        | E::MethodCall(syn::ExprMethodCall { attrs, .. })
        | E::Path(syn::ExprPath { attrs, .. })
        | E::Return(syn::ExprReturn { attrs, .. })
        | E::Unary(syn::ExprUnary { attrs, .. })
        | E::While(syn::ExprWhile { attrs, .. }) => attrs,
        _ => &[],
    }
}
