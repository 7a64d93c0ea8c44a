//! Unary and binary operators, and casts.

use kernel_source::{Diagnostic, Span};
use naga::BinaryOperator as Op;

use super::calls::Argument;
use super::members::Choice;
use super::table::Class;
use super::{Checker, LateCheck, Obligation, node};
use crate::rust::Result;
use crate::rust::program::ScopeId;
use crate::rust::tree::{CallId, Expr, Kind, Operator};
use crate::rust::ty::{Head, Prim, Ty};

/// An operator that is built in if its operands are numbers, and a call of a trait's method if not.
pub(super) struct Operation {
    operator: Operator,
    operands: Vec<Ty>,
    result: Ty,
    call: CallId,
    pub span: Span,
}

/// The symbol of an operator, and the method of its trait.
fn spelling(operator: Operator) -> (&'static str, &'static str) {
    match operator {
        Operator::Negate => ("-", "neg"),
        Operator::Not => ("!", "not"),
        Operator::Binary(Op::Add) => ("+", "add"),
        Operator::Binary(Op::Subtract) => ("-", "sub"),
        Operator::Binary(Op::Multiply) => ("*", "mul"),
        Operator::Binary(Op::Divide) => ("/", "div"),
        Operator::Binary(Op::Modulo) => ("%", "rem"),
        Operator::Binary(Op::And) => ("&", "bitand"),
        Operator::Binary(Op::InclusiveOr) => ("|", "bitor"),
        Operator::Binary(Op::ExclusiveOr) => ("^", "bitxor"),
        Operator::Binary(Op::ShiftLeft) => ("<<", "shl"),
        Operator::Binary(_) => (">>", "shr"),
    }
}

/// The operator, and whether it also assigns.
fn binary_operator(op: &syn::BinOp) -> Option<(Op, bool)> {
    use syn::BinOp as B;
    let plain = match op {
        B::Add(_) | B::AddAssign(_) => Op::Add,
        B::Sub(_) | B::SubAssign(_) => Op::Subtract,
        B::Mul(_) | B::MulAssign(_) => Op::Multiply,
        B::Div(_) | B::DivAssign(_) => Op::Divide,
        B::Rem(_) | B::RemAssign(_) => Op::Modulo,
        B::BitAnd(_) | B::BitAndAssign(_) => Op::And,
        B::BitOr(_) | B::BitOrAssign(_) => Op::InclusiveOr,
        B::BitXor(_) | B::BitXorAssign(_) => Op::ExclusiveOr,
        B::Shl(_) | B::ShlAssign(_) => Op::ShiftLeft,
        B::Shr(_) | B::ShrAssign(_) => Op::ShiftRight,
        B::And(_) => Op::LogicalAnd,
        B::Or(_) => Op::LogicalOr,
        B::Eq(_) => Op::Equal,
        B::Ne(_) => Op::NotEqual,
        B::Lt(_) => Op::Less,
        B::Le(_) => Op::LessEqual,
        B::Gt(_) => Op::Greater,
        B::Ge(_) => Op::GreaterEqual,
        _ => return None,
    };
    let assigns = matches!(op, B::AddAssign(_) | B::SubAssign(_) | B::MulAssign(_) | B::DivAssign(_) | B::RemAssign(_))
        || matches!(
            op,
            B::BitAndAssign(_) | B::BitOrAssign(_) | B::BitXorAssign(_) | B::ShlAssign(_) | B::ShrAssign(_)
        );
    Some((plain, assigns))
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary, span: Span) -> Result<Expr> {
        if let (syn::UnOp::Neg(_), syn::Expr::Lit(literal)) = (&unary.op, &*unary.expr)
            && matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_))
        {
            return self.literal(&literal.lit, true, None, span);
        }
        let operand = self.expr(&unary.expr, None)?;
        match unary.op {
            syn::UnOp::Neg(_) => self.operator(Operator::Negate, vec![operand], span),
            syn::UnOp::Not(_) => self.operator(Operator::Not, vec![operand], span),
            _ => {
                self.known(&operand.ty, operand.span)?;
                let target = self.deref(operand).map_err(|operand| {
                    Diagnostic::error(span, format!("cannot dereference `{}`", self.table.show(&operand.ty)))
                })?;
                Ok(Expr { span, ..target })
            }
        }
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary, span: Span) -> Result<Expr> {
        let unknown = || self.origin.error(&binary.op, "kernels cannot have this operator");
        let (op, assigns) = binary_operator(&binary.op).ok_or_else(unknown)?;
        if assigns {
            let place = self.expr(&binary.left, None)?;
            // A reference gets a better error from `update`.
            let place = if self.table.shallow(&place.ty).target().is_some() { place } else { self.assignable(place)? };
            let value = self.expr(&binary.right, None)?;
            return self.update(op, place, value, span);
        }
        if matches!(op, Op::LogicalAnd | Op::LogicalOr) {
            let left = Box::new(self.expr_as(&binary.left, &Ty::BOOL)?);
            let right = Box::new(self.maybe(|this| this.expr_as(&binary.right, &Ty::BOOL))?.0);
            return Ok(node(
                if op == Op::LogicalAnd { Kind::And(left, right) } else { Kind::Or(left, right) },
                Ty::BOOL,
                span,
            ));
        }
        let (left, right) = (self.expr(&binary.left, None)?, self.expr(&binary.right, None)?);
        match op {
            Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual => {
                self.compare(op, left, right, span)
            }
            _ => self.operator(Operator::Binary(op), vec![left, right], span),
        }
    }

    fn is_users(&self, ty: &Ty) -> bool {
        self.table.shallow(ty).adt().is_some_and(|(adt, _)| adt.scope != ScopeId::LIBRARY)
    }

    /// Drops references, except one to a user's type, since its `impl` may be for the reference.
    fn operand(&self, mut operand: Expr, keep_users: bool) -> Expr {
        while self.table.shallow(&operand.ty).target().is_some_and(|target| !(keep_users && self.is_users(target))) {
            operand = self.deref(operand).unwrap_or_else(|same| same);
        }
        operand
    }

    pub(super) fn compare(&mut self, op: Op, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        let (left, right) = (self.operand(left, false), self.operand(right, false));
        if self.is_slice(&left.ty) || self.is_slice(&right.ty) {
            return Err(
                Diagnostic::error(span, "kernels cannot compare slices").help("compare their elements in a loop")
            );
        }
        let right = self.coerce(right, &left.ty)?;
        let is_ordering = !matches!(op, Op::Equal | Op::NotEqual);
        if is_ordering && matches!(self.table.shallow(&left.ty), Ty::Of(Head::Vector, _)) {
            return Err(
                Diagnostic::error(span, "vectors have no order").help("use `cmplt` and the like, with `all` or `any`")
            );
        }
        Ok(node(Kind::Compare(op, Box::new(left), Box::new(right)), Ty::BOOL, span))
    }

    fn operator(&mut self, operator: Operator, operands: Vec<Expr>, span: Span) -> Result<Expr> {
        let operands: Vec<_> = operands.into_iter().map(|operand| self.operand(operand, true)).collect();
        let result = self.fresh();
        let call =
            self.operation(operator, operands.iter().map(|operand| operand.ty.clone()).collect(), &result, span)?;
        Ok(node(Kind::Operator(operator, call, operands), result, span))
    }

    fn operation(&mut self, operator: Operator, operands: Vec<Ty>, result: &Ty, span: Span) -> Result<CallId> {
        let call = self.new_call(None, span);
        self.oblige(Obligation::Operation(Operation { operator, operands, result: result.clone(), call, span }))?;
        Ok(call)
    }

    pub(super) fn update(&mut self, op: Op, place: Expr, value: Expr, span: Span) -> Result<Expr> {
        let (value, ty) = (self.operand(value, true), place.ty.clone());
        let (symbol, method) = spelling(Operator::Binary(op));
        if self.is_users(&ty) {
            let candidates = self.fitting(&self.members_named(&format!("{method}_assign"), false), &ty)?;
            if candidates.is_empty() {
                return Err(Diagnostic::error(
                    span,
                    format!("`{}` does not implement `{symbol}=`", self.table.show(&ty)),
                ));
            }
            let arguments = vec![Argument::Checked(self.borrow(place, true)?), Argument::Checked(value)];
            return self.apply_member(&ty, candidates, None, arguments, span);
        }
        if self.table.shallow(&ty).target().is_some() {
            let error = Diagnostic::error(span, format!("cannot apply `{symbol}=` to `{}`", self.table.show(&ty)));
            return Err(error.help("dereference it with `*`"));
        }
        let call = self.operation(Operator::Binary(op), vec![ty.clone(), value.ty.clone()], &ty, span)?;
        Ok(node(Kind::Update { op, call, place: Box::new(place), value: Box::new(value) }, Ty::unit(), span))
    }

    /// The type of a number or `bool`, with a stand-in if only its class is known.
    fn primitive(&self, ty: &Ty) -> Option<Prim> {
        match (self.table.shallow(ty), self.table.class(ty)) {
            (Ty::Prim(prim), _) if !prim.is_half() => Some(*prim),
            (_, Some(Class::Integer)) => Some(Prim::I32),
            (_, Some(Class::Float)) => Some(Prim::F64),
            _ => None,
        }
    }

    /// Whether the operation could be decided.
    pub(super) fn try_operation(
        &mut self,
        Operation { operator, operands, result, call, span }: &Operation,
    ) -> Result<bool> {
        if operands.iter().any(|ty| self.table.shallow(ty).is_never()) {
            self.table.unify(result, &operands[0]);
            return Ok(true);
        }
        if !self.is_users(&operands[0]) && operands.iter().any(|ty| self.table.class(ty) == Some(Class::Any)) {
            return Ok(false);
        }
        let (symbol, method) = spelling(*operator);
        let failure =
            format!("cannot apply `{symbol}` to `{{0}}`{}", if operands.len() == 2 { " and `{1}`" } else { "" });
        let (self_ty, inputs, span) = (operands[0].clone(), operands.clone(), *span);
        let mut choice = Choice {
            candidates: Vec::new(),
            self_ty,
            inputs,
            result: result.clone(),
            call: Some(*call),
            span,
            failure,
        };
        let (left, right) = (&operands[0], &operands[operands.len() - 1]);
        let (Some(left_prim), Some(right_prim)) = (self.primitive(left), self.primitive(right)) else {
            choice.candidates = self.members_named(method, false);
            choice.candidates.retain(|def| def.owner.as_ref().is_some_and(|owner| owner.trait_path.is_some()));
            return self.oblige(Obligation::Choice(choice)).map(|_| true);
        };
        let is_shift = matches!(operator, Operator::Binary(Op::ShiftLeft | Op::ShiftRight));
        let applies = |prim: Prim| match operator {
            Operator::Not | Operator::Binary(Op::And | Op::InclusiveOr | Op::ExclusiveOr) => !prim.is_float(),
            _ if is_shift => prim.is_int(),
            _ => prim != Prim::Bool,
        };
        if !applies(left_prim) || !applies(right_prim) {
            return self.try_choice(&choice);
        }
        if !is_shift && !self.table.unify(left, right) {
            let help = self.mismatch(left, right, span).notes;
            return self.try_choice(&choice).map_err(|error| Diagnostic { notes: help, ..error });
        }
        if *operator == Operator::Negate {
            self.late.push((LateCheck::Negation(left.clone()), span));
        }
        self.require(result, left, span).map(|()| true)
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast, span: Span) -> Result<Expr> {
        let (value, ty) = (self.expr(&cast.expr, None)?, self.ty(&self.env.clone(), &cast.ty)?);
        if self.table.shallow(&ty).target().is_some() {
            return self.coerce(value, &ty);
        }
        self.aim_literals(&value, &ty);
        self.late.push((LateCheck::Cast(value.ty.clone(), ty.clone()), span));
        Ok(node(Kind::Cast(Box::new(value)), ty, span))
    }

    /// A literal that is cast takes the target's type if it can, so `3_000_000_000 as u32` is never an `i32`.
    fn aim_literals(&mut self, value: &Expr, target: &Ty) {
        match &value.kind {
            Kind::Int(_) | Kind::Float(..) => drop(self.table.unify(&value.ty, target)),
            Kind::Operator(Operator::Negate | Operator::Not, _, operands) => self.aim_literals(&operands[0], target),
            Kind::Block(_, Some(tail)) => self.aim_literals(tail, target),
            _ => {}
        }
    }
}

pub(super) fn verify_cast(from: &Ty, to: &Ty, span: Span) -> Result<()> {
    let help = match (from, to) {
        _ if from == to || from.is_never() => return Ok(()),
        (_, Ty::Var(_)) => return Err(super::unknown_type(span)),
        (Ty::Prim(from), _) if from.is_half() => "use `to_f32()`".into(),
        (_, Ty::Prim(prim)) if prim.is_half() => format!("use `{to}::from_f32`"),
        (Ty::Prim(_), Ty::Prim(Prim::Bool)) => "compare it with zero".into(),
        (Ty::Prim(Prim::Bool), Ty::Prim(prim)) if prim.is_float() => format!("write `as u32 as {to}`"),
        (Ty::Prim(_), Ty::Prim(_)) => return Ok(()),
        (Ty::Of(Head::Adt(adt), _), Ty::Prim(prim)) if adt.is_fieldless_enum() && prim.is_int() => return Ok(()),
        (Ty::Of(Head::Vector, _), _) => "use `as_vec3()`, `as_ivec2()` and the like".into(),
        (Ty::Of(Head::Ref | Head::RefMut, _), _) => "dereference it with `*`".into(),
        _ => "`as` converts numbers, and `bool` and fieldless enums to integers".to_owned(),
    };
    Err(Diagnostic::error(span, format!("cannot cast `{from}` to `{to}`")).help(help))
}
