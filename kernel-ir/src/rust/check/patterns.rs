//! Patterns, with Rust's default binding modes.

use std::rc::Rc;

use kernel_source::{Diagnostic, Span};
use naga::BinaryOperator;
use syn::Pat;
use syn::punctuated::Punctuated;

use super::calls::{Named, NamedPart};
use super::{Checker, LateCheck, counted};
use crate::rust::Result;
use crate::rust::items::DefKind;
use crate::rust::paths::{Namespace, Res};
use crate::rust::syntax::name_of;
use crate::rust::tree::{Callee, Expr, Kind, Pattern, PatternKind};
use crate::rust::ty::{Head, Ty};

/// How a bare name binds: by value, or by a reference that may be mutable.
type Mode = Option<bool>;

type Patterns = Punctuated<Pat, syn::Token![,]>;

impl Checker<'_> {
    pub(super) fn irrefutable_pattern(&mut self, written: &Pat, ty: &Ty) -> Result<Pattern> {
        let pattern = self.pattern(written, ty)?;
        if !matches!(pattern.kind, PatternKind::Bind { inner: None, .. }) {
            self.late.push((LateCheck::Coverage(vec![pattern.clone()], false), pattern.span));
        }
        Ok(pattern)
    }

    pub(super) fn pattern(&mut self, written: &Pat, ty: &Ty) -> Result<Pattern> {
        self.pattern_in(written, ty, None)
    }

    fn pattern_in(&mut self, written: &Pat, ty: &Ty, mode: Mode) -> Result<Pattern> {
        let span = self.origin.of(written);
        let kind = match written {
            Pat::Wild(_) => PatternKind::Any,
            Pat::Paren(inner) => return self.pattern_in(&inner.pat, ty, mode),
            Pat::Ident(binding) if !self.names_a_value(binding) => self.binding(binding, ty, mode, span)?,
            Pat::Or(or) => self.alternatives(or, ty, mode)?,
            Pat::Reference(reference) => {
                let target = self.fresh();
                self.require(ty, &Ty::reference(reference.mutability.is_some(), target.clone()), span)?;
                PatternKind::Deref(Box::new(self.pattern_in(&reference.pat, &target, None)?))
            }
            _ => {
                self.solve()?;
                match self.table.shallow(ty).clone() {
                    Ty::Of(head @ (Head::Ref | Head::RefMut), target) => {
                        let mode = Some(head == Head::RefMut && mode != Some(false));
                        PatternKind::Deref(Box::new(self.pattern_in(written, &target[0], mode)?))
                    }
                    _ => self.structure(written, ty, mode, span)?,
                }
            }
        };
        Ok(Pattern { kind, ty: ty.clone(), span })
    }

    /// Whether a bare name is a constant or a variant, and so binds nothing.
    fn names_a_value(&self, binding: &syn::PatIdent) -> bool {
        let name = name_of(&binding.ident);
        let is_plain = binding.by_ref.is_none() && binding.mutability.is_none() && binding.subpat.is_none();
        is_plain
            && (!self.is_library() || name.starts_with(char::is_uppercase))
            && match self.program.lookup(self.env.scope, &name, Namespace::Values) {
                Some(Res::Def(def)) => matches!(def.kind, DefKind::Const { .. }),
                found => found.is_some(),
            }
    }

    fn binding(&mut self, binding: &syn::PatIdent, ty: &Ty, mode: Mode, span: Span) -> Result<PatternKind> {
        let inner =
            binding.subpat.as_ref().map(|(_, inner)| self.pattern_in(inner, ty, mode).map(Box::new)).transpose()?;
        let mutable = binding.mutability.is_some();
        let mode = if binding.by_ref.is_some() { Some(mutable) } else { mode.filter(|_| !mutable) };
        let ty = mode.map_or_else(|| ty.clone(), |mutable| Ty::reference(mutable, ty.clone()));
        self.require_sized(&ty, span)?;
        let local = self.declare(name_of(&binding.ident), &ty, mutable && mode.is_none(), span);
        Ok(PatternKind::Bind { local, by_reference: mode.is_some(), inner })
    }

    fn alternatives(&mut self, or: &syn::PatOr, ty: &Ty, mode: Mode) -> Result<PatternKind> {
        let locals = self.locals.len();
        let cases = or.cases.iter().map(|case| self.pattern_in(case, ty, mode)).collect::<Result<_>>()?;
        match self.locals.get(locals) {
            Some(local) => Err(Diagnostic::error(local.span, "in kernels, a pattern with `|` cannot bind names")
                .help("write an arm for each alternative, or bind the whole value with `name @ (a | b)`")),
            None => Ok(PatternKind::Or(cases)),
        }
    }

    /// A pattern that looks into a value that is not a reference.
    fn structure(&mut self, written: &Pat, ty: &Ty, mode: Mode, span: Span) -> Result<PatternKind> {
        match written {
            Pat::Ident(name) => self.path_pattern(None, &name.ident.clone().into(), ty, span),
            Pat::Path(path) => self.path_pattern(path.qself.as_ref(), &path.path, ty, span),
            Pat::Lit(literal) => {
                let value = self.literal(&literal.lit, false, None, span)?;
                self.equal_to(value, ty)
            }
            Pat::Range(range) => self.range_pattern(range, ty, span),
            Pat::Tuple(tuple) => {
                if !tuple.elems.iter().any(is_rest) {
                    let shape = Ty::Of(Head::Tuple, tuple.elems.iter().map(|_| self.fresh()).collect());
                    self.require(ty, &shape, span)?;
                }
                let Ty::Of(Head::Tuple, _) = self.known(ty, span)? else {
                    return Err(self.cannot_match("a tuple", ty, span));
                };
                let fields = self.fields(ty, 0, None)?;
                Ok(PatternKind::Parts { variant: 0, parts: self.positional(&tuple.elems, &fields, mode, span)? })
            }
            Pat::TupleStruct(pattern) => {
                let Named::Constructor(own, variant) = self.named(pattern.qself.as_ref(), &pattern.path, span)? else {
                    return Err(self.origin.error(&pattern.path, "this is not a struct or a variant"));
                };
                self.require(ty, &own, span)?;
                let fields = self.fields(ty, variant, None)?;
                Ok(PatternKind::Parts { variant, parts: self.positional(&pattern.elems, &fields, mode, span)? })
            }
            Pat::Struct(pattern) => self.struct_pattern(pattern, ty, mode, span),
            Pat::Slice(slice) => self.slice_pattern(&slice.elems, ty, mode, span),
            _ => Err(Diagnostic::error(span, "kernels cannot have this kind of pattern here")),
        }
    }

    fn cannot_match(&self, what: &str, ty: &Ty, span: Span) -> Diagnostic {
        Diagnostic::error(span, format!("expected `{}`, found {what}", self.table.show(ty)))
    }

    fn path_pattern(
        &mut self,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
        ty: &Ty,
        span: Span,
    ) -> Result<PatternKind> {
        let value = self.constant_path(qself, path, span)?;
        if let Kind::Construct { variant, .. } = value.kind {
            self.require(ty, &value.ty, span)?;
            return Ok(PatternKind::Parts { variant, parts: Vec::new() });
        }
        self.equal_to(value, ty)
    }

    fn constant_path(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path, span: Span) -> Result<Expr> {
        let value = self.path_value(qself, path, span)?;
        if let Kind::Local(_) = value.kind {
            return Err(
                Diagnostic::error(span, "a pattern cannot use a variable").help("use a guard: `x if x < limit`")
            );
        }
        Ok(value)
    }

    fn equal_to(&mut self, value: Expr, ty: &Ty) -> Result<PatternKind> {
        self.require(ty, &value.ty, value.span)?;
        Ok(match self.integer_of(&value)? {
            Some(integer) => PatternKind::Range(integer, integer),
            None => PatternKind::Compare(vec![(BinaryOperator::Equal, Rc::new(value))]),
        })
    }

    fn integer_of(&mut self, value: &Expr) -> Result<Option<i128>> {
        let callee = match value.kind {
            Kind::Int(integer) => return Ok(Some(integer)),
            Kind::Const(call) if matches!(self.table.shallow(&value.ty), Ty::Prim(_)) => self.callees[call].0.as_ref(),
            _ => None,
        };
        let Some(Callee { def, args }) = callee else { return Ok(None) };
        let args: Vec<_> = args.iter().map(|arg| self.table.resolve(arg)).collect();
        if !args.iter().all(Ty::is_concrete) {
            return Ok(None);
        }
        Ok(self.program.constant(&Callee { def: def.clone(), args })?.known_integer())
    }

    fn range_pattern(&mut self, range: &syn::ExprRange, ty: &Ty, span: Span) -> Result<PatternKind> {
        let is_closed = matches!(range.limits, syn::RangeLimits::Closed(_));
        let upper = if is_closed { BinaryOperator::LessEqual } else { BinaryOperator::Less };
        let (mut tests, mut integers) = (Vec::new(), Some([i128::MIN, i128::MAX]));
        for (side, (op, end)) in
            [(BinaryOperator::GreaterEqual, &range.start), (upper, &range.end)].into_iter().enumerate()
        {
            let value = match end.as_deref() {
                None => continue,
                Some(syn::Expr::Path(path)) => {
                    self.constant_path(path.qself.as_ref(), &path.path, self.origin.of(path))?
                }
                Some(end) => self.expr(end, None)?,
            };
            self.require(ty, &value.ty, value.span)?;
            integers = integers.zip(self.integer_of(&value)?).map(|(mut ends, end)| {
                ends[side] = end.saturating_sub((op == BinaryOperator::Less).into());
                ends
            });
            tests.push((op, Rc::new(value)));
        }
        match integers {
            Some([first, last]) if first > last => Err(Diagnostic::error(span, "this range is empty")),
            Some([first, last]) => Ok(PatternKind::Range(first, last)),
            None => Ok(PatternKind::Compare(tests)),
        }
    }

    /// Matches patterns, of which one may be `..`, with fields by position.
    fn positional(
        &mut self,
        written: &Patterns,
        fields: &[NamedPart],
        mode: Mode,
        span: Span,
    ) -> Result<Vec<(usize, Pattern)>> {
        let positions = self.positions(written, fields.len(), span)?;
        let part = |(index, part): (usize, &Pat)| {
            Ok((fields[index].position, self.pattern_in(part, &fields[index].ty, mode)?))
        };
        positions.into_iter().map(part).collect()
    }

    fn positions<'p>(&self, written: &'p Patterns, count: usize, span: Span) -> Result<Vec<(usize, &'p Pat)>> {
        let (before, after) = self.split_at_rest(written)?;
        let given = before.len() + after.as_ref().map_or(0, Vec::len);
        if given > count || (after.is_none() && given < count) {
            return Err(Diagnostic::error(
                span,
                format!("this pattern has {}, and the value has {count}", counted(given, "part")),
            ));
        }
        let after = after.unwrap_or_default();
        Ok(before.into_iter().enumerate().chain((count - after.len()..).zip(after)).collect())
    }

    fn split_at_rest<'p>(&self, written: &'p Patterns) -> Result<(Vec<&'p Pat>, Option<Vec<&'p Pat>>)> {
        let named_rest =
            |part: &&Pat| matches!(part, Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) if is_rest(inner));
        if let Some(rest) = written.iter().find(named_rest) {
            return Err(self
                .origin
                .error(rest, "in kernels, `..` cannot be given a name")
                .help("take a range, as in `&x[1..]`"));
        }
        let mut before: Vec<_> = written.iter().collect();
        let after = written.iter().position(is_rest).map(|rest| before.drain(rest..).skip(1).collect());
        Ok((before, after))
    }

    fn struct_pattern(&mut self, pattern: &syn::PatStruct, ty: &Ty, mode: Mode, span: Span) -> Result<PatternKind> {
        let (own, variant) = self.braced_constructor(pattern.qself.as_ref(), &pattern.path)?;
        self.require(ty, &own, span)?;
        let (mut left, mut parts) = (self.fields(ty, variant, None)?, Vec::new());
        for field in &pattern.fields {
            let declared = self.take_field(ty, &mut left, &field.member)?;
            parts.push((declared.position, self.pattern_in(&field.pat, &declared.ty, mode)?));
        }
        if let (Some(missing), None) = (left.first(), &pattern.rest) {
            let error = Diagnostic::error(span, format!("this pattern leaves out the field `{}`", missing.name));
            return Err(error.help("end it with `..`"));
        }
        Ok(PatternKind::Parts { variant, parts })
    }

    fn slice_pattern(&mut self, written: &Patterns, ty: &Ty, mode: Mode, span: Span) -> Result<PatternKind> {
        self.known(ty, span)?;
        match self.table.resolve(ty) {
            ref array @ Ty::Of(Head::Array, ref args) => {
                let len = array.len().unwrap_or(written.len());
                self.require(&args[1], &Ty::Const(len as i128), span)?;
                let element = self.table.shallow(ty).element().unwrap_or(&args[0]).clone();
                let positions = self.positions(written, len, span)?.into_iter();
                let parts = positions.map(|(index, part)| Ok((index, self.pattern_in(part, &element, mode)?)));
                Ok(PatternKind::Parts { variant: 0, parts: parts.collect::<Result<_>>()? })
            }
            Ty::Of(Head::Slice, args) => {
                let (before, after) = self.split_at_rest(written)?;
                let mut check = |parts: Vec<&Pat>| {
                    parts.iter().map(|part| self.pattern_in(part, &args[0], mode)).collect::<Result<_>>()
                };
                Ok(PatternKind::Slice { before: check(before)?, after: after.map(check).transpose()? })
            }
            _ => Err(self.cannot_match("an array", ty, span)),
        }
    }
}

fn is_rest(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Rest(_))
}
