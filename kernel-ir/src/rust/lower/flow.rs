//! Branches, loops and jumps.
//!
//! naga's `break` leaves only the innermost loop or `switch`. So a labelled block, and an inlined function that
//! returns early, is a `switch` with one case. A jump across several sets a flag, which is tested after each.

use naga::{Expression, Statement, SwitchCase, SwitchValue};

use super::builder::Statements;
use super::value::{Memory, Place, Scalar, Value};
use super::{Flow, Lowerer, Stop};
use crate::Intrinsic;
use crate::rust::tree::{Expr, Label};
use crate::rust::ty::{Prim, Ty};

/// The most that both arms of a branch may cost, if they are both run and the result is selected.
const MAX_SPECULATION: usize = 16;
/// The most parts of a value that is selected.
const MAX_SELECTED_PARTS: usize = 16;

/// How often a loop's body may be lowered.
const MAX_ATTEMPTS: usize = 8;

/// A loop or a labelled block that is open.
pub(super) struct Exit {
    label: Label,
    is_loop: bool,
    /// The variable for the value that it ends with.
    result: Option<Place>,
    /// Whether control can get to what follows it.
    is_reached: bool,
    /// The jumps from inside it that go further out.
    passing: Vec<Jump>,
    /// The flags of a `break` and of a `continue` to it.
    flags: [Option<Memory>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Jump {
    exit: usize,
    continues: bool,
}

type Arms<'f, 'a> = dyn FnMut(&mut Lowerer<'a>, bool) -> Flow<Value> + 'f;

impl<'a> Lowerer<'a> {
    /// Lowers code as a block of its own. There is no value if it diverges.
    fn block(&mut self, lower: impl FnOnce(&mut Self) -> Flow<Value>) -> Flow<(Statements, Option<Value>)> {
        let mut statements = Statements::default();
        match self.inside(&mut statements, lower) {
            Ok(value) => Ok((statements, Some(value))),
            Err(Stop::Diverged) => Ok((statements, None)),
            Err(stop) => Err(stop),
        }
    }

    /// `if condition { arms(true) } else { arms(false) }`, with a result of type `ty`.
    pub(super) fn branch(&mut self, condition: Scalar, ty: &Ty, arms: &mut Arms<'_, 'a>) -> Flow<Value> {
        match condition.known() {
            Some(truth) => return arms(self, truth != 0),
            None if self.is_constant => return Err(self.not_constant().into()),
            None => {}
        }
        let (mut accept, accepted) = self.block(|this| arms(this, true))?;
        let (mut reject, rejected) = self.block(|this| arms(this, false))?;
        match (accepted, rejected) {
            (None, None) => {
                self.write_if(condition, accept, reject);
                Err(Stop::Diverged)
            }
            (Some(value), None) => Ok(self.guard(condition, true, reject, accept, value)),
            (None, Some(value)) => Ok(self.guard(condition, false, accept, reject, value)),
            (Some(a), Some(b))
                if accept.cost + reject.cost <= MAX_SPECULATION && can_select(&a, &b, &mut { MAX_SELECTED_PARTS }) =>
            {
                self.append(accept);
                self.append(reject);
                Ok(self.select_parts(condition, &a, &b))
            }
            (Some(a), Some(b)) => {
                let result = self.variable("result", ty)?;
                self.inside(&mut accept, |this| this.store_in(&result.root, &[], &a))?;
                self.inside(&mut reject, |this| this.store_in(&result.root, &[], &b))?;
                self.write_if(condition, accept, reject);
                self.load_from(&result.root, &[])
            }
        }
    }

    fn write_if(&mut self, condition: Scalar, accept: Statements, reject: Statements) {
        let condition = self.operand(condition);
        self.statement(Statement::If { condition, accept: accept.into_block(), reject: reject.into_block() });
    }

    /// Writes a branch that goes on only if `condition` equals `stays`. The arm that goes on needs no block.
    fn guard(
        &mut self,
        condition: Scalar,
        stays: bool,
        mut leaves: Statements,
        goes_on: Statements,
        value: Value,
    ) -> Value {
        if let [(Statement::Call { function, arguments, .. }, _)] = &mut leaves.list[..]
            && Intrinsic::of(&self.module.functions[*function]) == Some(Intrinsic::Check)
            && matches!(self.code.function.expressions[arguments[0]], Expression::Literal(_))
        {
            let ok = if stays { condition } else { self.not(condition) };
            arguments[0] = self.operand(ok);
            self.append(leaves);
        } else if stays {
            self.write_if(condition, Statements::default(), leaves);
        } else {
            self.write_if(condition, leaves, Statements::default());
        }
        self.append(goes_on);
        value
    }

    fn select_parts(&mut self, condition: Scalar, a: &Value, b: &Value) -> Value {
        match (a, b) {
            (Value::Scalar(a), Value::Scalar(b)) => self.select(condition, *a, *b).into(),
            (Value::Parts(a), Value::Parts(b)) => {
                Value::parts(a.iter().zip(&**b).map(|(a, b)| self.select_parts(condition, a, b)).collect())
            }
            (Value::Absent, only) | (only, _) => only.clone(),
        }
    }

    /// `first && rest()`, or `first || rest()` if `is_and` is false.
    pub(super) fn short_circuit(
        &mut self,
        first: Scalar,
        is_and: bool,
        rest: &mut dyn FnMut(&mut Self) -> Flow<Scalar>,
    ) -> Flow<Scalar> {
        let arms = &mut |this: &mut Self, truth| {
            if truth == is_and { rest(this).map(Value::Scalar) } else { Ok(Scalar::truth(truth).into()) }
        };
        self.branch(first, &Ty::BOOL, arms)?.scalar()
    }

    fn open(&mut self, label: Label, is_loop: bool, ty: &Ty) -> Flow<()> {
        let result = if self.is_constant { None } else { Some(self.variable("result", ty)?) };
        self.exits.push(Exit { label, is_loop, result, is_reached: false, passing: Vec::new(), flags: [None, None] });
        Ok(())
    }

    /// Lowers code that a `break` to `label` can leave.
    pub(super) fn labelled(
        &mut self,
        label: Label,
        ty: &Ty,
        lower: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let position = self.exits.len();
        self.open(label, false, ty)?;
        if self.is_constant {
            let result = lower(self);
            self.exits.truncate(position);
            return match result {
                Err(Stop::Jump(exit, Some(value))) if exit == position => Ok(value),
                result => result,
            };
        }
        let (mut body, value) = self.block(lower)?;
        let exit = &self.exits[position];
        if !exit.is_reached && exit.passing.is_empty() {
            // Known values ruled out every jump.
            self.exits.pop();
            self.append(body);
            return value.ok_or(Stop::Diverged);
        }
        if let Some(value) = value {
            self.inside(&mut body, |this| this.set_result(position, &value))?;
        }
        let selector = self.operand(Scalar::of(Prim::U32, 0));
        let case = SwitchCase { value: SwitchValue::Default, body: body.into_block(), fall_through: false };
        self.close(Statement::Switch { selector, cases: vec![case] })
    }

    pub(super) fn repeat(&mut self, label: Label, ty: &Ty, body: &Expr, step: Option<&Expr>) -> Flow<Value> {
        let position = self.exits.len();
        self.open(label, true, ty)?;
        if self.is_constant {
            let result = self.run_loop(position, body, step);
            self.exits.truncate(position);
            return result;
        }
        self.code.loops += 1;
        let body = self.loop_body(body)?;
        let (continuing, _) = self.block(|this| step.map_or(Ok(Value::unit()), |step| this.value(step)))?;
        self.code.loops -= 1;
        self.close(Statement::Loop { body: body.into_block(), continuing: continuing.into_block(), break_if: None })
    }

    /// Lowers a body again until each reference in it knows all the memory that it can point into.
    fn loop_body(&mut self, body: &Expr) -> Flow<Statements> {
        let (first, outer) = (self.code.function.expressions.len(), self.code.loops - 1);
        for attempt in 1.. {
            let (statements, _) = self.block(|this| this.value(body))?;
            let Some((_, span)) = self.code.stale.take_if(|(loops, _)| *loops == outer) else { return Ok(statements) };
            if attempt == MAX_ATTEMPTS {
                self.span = span;
                break;
            }
            self.code.function.named_expressions.retain(|handle, _| handle.index() < first);
        }
        Err(self.error("in each round of its loop, this reference points into new memory").help("keep an index").into())
    }

    fn run_loop(&mut self, position: usize, body: &Expr, step: Option<&Expr>) -> Flow<Value> {
        loop {
            match self.value(body) {
                Err(Stop::Jump(exit, Some(value))) if exit == position => return Ok(value),
                Err(Stop::Jump(exit, None)) if exit == position => {}
                result => drop(result?),
            }
            step.map(|step| self.value(step)).transpose()?;
        }
    }

    /// Writes the innermost exit as `statement`, and sends on the jumps that pass through it.
    fn close(&mut self, statement: Statement) -> Flow<Value> {
        let exit = self.exits.pop().expect("an exit is open");
        for &jump in &exit.passing {
            if self.is_direct(jump) {
                let flag = self.flag(jump);
                self.write(&flag, &Scalar::truth(false).into())?;
            }
        }
        self.statement(statement);
        for jump in exit.passing {
            let flag = self.flag(jump);
            let is_taken = self.read(&flag)?.scalar()?;
            let mut onward = Statements::default();
            self.inside(&mut onward, |this| this.hop(jump));
            self.write_if(is_taken, onward, Statements::default());
        }
        match exit.result.filter(|_| exit.is_reached) {
            Some(result) => self.load_from(&result.root, &[]),
            None => Err(Stop::Diverged),
        }
    }

    fn set_result(&mut self, exit: usize, value: &Value) -> Flow<()> {
        self.exits[exit].is_reached = true;
        self.exits[exit].result.clone().map_or(Ok(()), |result| self.store_in(&result.root, &[], value))
    }

    /// `break` with a value, or `continue` with none. A label that is not open is the entry point's own.
    pub(super) fn jump(&mut self, label: Label, value: Option<Value>) -> Flow<Value> {
        let first = self.frame().first_exit;
        let Some(exit) = (first..self.exits.len()).rfind(|&exit| self.exits[exit].label == label) else {
            self.statement(Statement::Return { value: None });
            return Err(Stop::Diverged);
        };
        if self.is_constant {
            return Err(Stop::Jump(exit, value));
        }
        value.iter().try_for_each(|value| self.set_result(exit, value))?;
        let jump = Jump { exit, continues: value.is_none() };
        if !self.is_direct(jump) {
            let flag = self.flag(jump);
            self.write(&flag, &Scalar::truth(true).into())?;
        }
        self.hop(jump);
        Err(Stop::Diverged)
    }

    /// Whether one of naga's statements makes the whole jump from here.
    fn is_direct(&self, jump: Jump) -> bool {
        self.exits[jump.exit + 1..].iter().all(|between| jump.continues && !between.is_loop)
    }

    fn hop(&mut self, jump: Jump) {
        let is_direct = self.is_direct(jump);
        if let Some(innermost) = self.exits.last_mut().filter(|exit| !is_direct && !exit.passing.contains(&jump)) {
            innermost.passing.push(jump);
        }
        self.statement(if is_direct && jump.continues { Statement::Continue } else { Statement::Break });
    }

    fn flag(&mut self, jump: Jump) -> Memory {
        let known = self.exits[jump.exit].flags[usize::from(jump.continues)].clone();
        let flag = known.unwrap_or_else(|| self.scalar_variable("leaving", Prim::Bool));
        self.exits[jump.exit].flags[usize::from(jump.continues)].insert(flag).clone()
    }
}

fn can_select(a: &Value, b: &Value, budget: &mut usize) -> bool {
    *budget = budget.saturating_sub(1);
    match (a, b) {
        (Value::Absent, _) | (_, Value::Absent) | (Value::Scalar(_), Value::Scalar(_)) => *budget > 0,
        (Value::Parts(a), Value::Parts(b)) => a.iter().zip(&**b).all(|(a, b)| can_select(a, b, budget)),
        _ => false,
    }
}
