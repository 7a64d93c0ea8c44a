//! Statements. `break`, `continue` and `return` become flags that skip the code after them, as far as the top of a
//! loop's body, where an exit can stand.

use naga::valid::FunctionInfo;
use naga::{AtomicFunction, Barrier, Expression, Function, Handle, ScalarKind, SwitchCase, SwitchValue};

use super::{Call, Lowered, Lowerer, Result};
use crate::ssa::builder::branch;
use crate::ssa::{Access, Atomic, Binary, Op, Scope, Space, Type, Value};
use crate::{Intrinsic, span_of};

type Step<'m> = (&'m naga::Statement, &'m naga::Span);

/// How a stretch of code was left: one `Bool` each for `break`, `continue` and `return`.
#[derive(Clone, Copy)]
struct Leaving {
    broke: Value,
    continued: Value,
    returned: Value,
}

/// The statements of a block, with plain nested blocks spliced in.
fn steps(block: &naga::Block) -> Vec<Step<'_>> {
    let mut flat = Vec::new();
    for step in block.span_iter() {
        match step.0 {
            naga::Statement::Block(nested) => flat.extend(steps(nested)),
            _ => flat.push(step),
        }
    }
    flat
}

impl<'m> Lowerer<'m> {
    pub(super) fn inline(
        &mut self,
        function: &'m Function,
        info: &'m FunctionInfo,
        arguments: Vec<Lowered>,
    ) -> Result<Vec<Value>> {
        self.spend(function.expressions.len() + 1)?;
        let result_type = function.result.as_ref().map(|result| self.inner(result.ty));
        let result = result_type.map(|ty| self.declare(Space::Private, ty)).transpose()?;
        let expressions = vec![None; function.expressions.len()];
        let mut call = Call { function, info, arguments, locals: Vec::new(), expressions, result };
        for (local, variable) in function.local_variables.iter() {
            self.locate(function.local_variables.get_span(local));
            let init = variable.init.filter(|&init| !matches!(function.expressions[init], Expression::ZeroValue(_)));
            let first = init.map(|init| self.scalars(&mut call, init)).transpose()?;
            call.locals.push(self.declare_private(self.inner(variable.ty), first.as_deref())?);
        }
        self.sequence(&mut call, &steps(&function.body))?;
        call.result.zip(result_type).map_or(Ok(Vec::new()), |(place, ty)| self.load(&place, ty))
    }

    pub(super) fn locate(&mut self, span: naga::Span) {
        if span.is_defined() {
            self.builder.span = span_of(span);
        }
    }

    fn staying(&mut self) -> Leaving {
        let never = self.builder.truth(false);
        Leaving { broke: never, continued: never, returned: never }
    }

    fn choose(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Result<Leaving>) -> Result<Leaving> {
        let mut failure = None;
        let flags = branch(self, condition, |this, truth| {
            let outcome = if failure.is_none() { arm(this, truth) } else { Ok(this.staying()) };
            let leaving = outcome.unwrap_or_else(|error| {
                failure = Some(error);
                this.staying()
            });
            vec![leaving.broke, leaving.continued, leaving.returned]
        });
        failure.map_or(Ok(Leaving { broke: flags[0], continued: flags[1], returned: flags[2] }), Err)
    }

    fn sequence(&mut self, call: &mut Call<'m>, steps: &[Step<'m>]) -> Result<Leaving> {
        for (position, &step) in steps.iter().enumerate() {
            let leaving = self.statement(call, step)?;
            let left = self.builder.reduce(Binary::Or, &[leaving.broke, leaving.continued, leaving.returned]);
            if self.builder.constant(left) != Some(0) {
                let rest = &steps[position + 1..];
                return self.choose(left, |this, left| if left { Ok(leaving) } else { this.sequence(call, rest) });
            }
        }
        Ok(self.staying())
    }

    fn statement(&mut self, call: &mut Call<'m>, (statement, span): Step<'m>) -> Result<Leaving> {
        use naga::Statement::*;
        self.locate(*span);
        self.spend(1)?;
        let (staying, always) = (self.staying(), self.builder.truth(true));
        match statement {
            Break => Ok(Leaving { broke: always, ..staying }),
            Continue => Ok(Leaving { continued: always, ..staying }),
            Return { value } => {
                if let Some((value, place)) = value.zip(call.result.clone()) {
                    let scalars = self.scalars(call, value)?;
                    self.store(&place, call.type_of(self.module, value), &scalars)?;
                }
                Ok(Leaving { returned: always, ..staying })
            }
            If { condition, accept, reject } => {
                let condition = self.scalar(call, *condition)?;
                self.choose(condition, |this, truth| this.sequence(call, &steps(if truth { accept } else { reject })))
            }
            Switch { selector, cases } => {
                let selector = self.scalar(call, *selector)?;
                let mut groups: Vec<_> = cases.split_inclusive(|case| !case.fall_through).collect();
                groups.sort_by_key(|group| group.iter().any(|case| case.value == SwitchValue::Default));
                Ok(Leaving { broke: staying.broke, ..self.switch(call, selector, &groups)? })
            }
            Loop { body, continuing, break_if } => {
                Ok(Leaving { returned: self.repeat(call, body, continuing, *break_if)?, ..staying })
            }
            _ => self.effect(call, statement).map(|()| staying),
        }
    }

    /// Runs the group of cases that matches. Only the last group may be the default.
    fn switch(&mut self, call: &mut Call<'m>, selector: Value, groups: &[&'m [SwitchCase]]) -> Result<Leaving> {
        if let [group] = groups {
            let (last, selectors) = (&group[group.len() - 1], &group[..group.len() - 1]);
            if selectors.iter().any(|case| !case.body.is_empty()) {
                return Err(self.unsupported("a case that falls through"));
            }
            return self.sequence(call, &steps(&last.body));
        }
        // Halving keeps the nesting shallow however many cases there are.
        let (front, back) = groups.split_at(groups.len() / 2);
        let mut in_front = self.builder.truth(false);
        for case in front.iter().copied().flatten() {
            let matches = match case.value {
                SwitchValue::I32(value) => self.builder.equal(selector, value),
                SwitchValue::U32(value) => self.builder.equal(selector, value),
                SwitchValue::Default => continue,
            };
            in_front = self.builder.or(in_front, matches);
        }
        self.choose(in_front, |this, truth| this.switch(call, selector, if truth { front } else { back }))
    }

    /// Lowers a loop, and returns whether it was left by `return`.
    fn repeat(
        &mut self,
        call: &mut Call<'m>,
        body: &'m naga::Block,
        continuing: &'m naga::Block,
        break_if: Option<Handle<Expression>>,
    ) -> Result<Value> {
        let open = self.builder.open_loop(&[]);
        let body = steps(body);
        for (position, &step) in body.iter().enumerate() {
            let leaving = self.statement(call, step)?;
            self.exit(leaving);
            if self.builder.constant(leaving.continued) != Some(0) {
                let rest = &body[position + 1..];
                let skip = |this: &mut Self, skip| if skip { Ok(this.staying()) } else { this.sequence(call, rest) };
                let leaving = self.choose(leaving.continued, skip)?;
                self.exit(leaving);
                break;
            }
        }
        self.sequence(call, &steps(continuing))?;
        if let Some(condition) = break_if {
            let leaving = Leaving { broke: self.scalar(call, condition)?, ..self.staying() };
            self.exit(leaving);
        }
        let returned = self.builder.close_loop(open, &[], &[Type::Bool])[0];
        Ok(if self.builder[returned].op == Op::Undefined { self.builder.truth(false) } else { returned })
    }

    fn exit(&mut self, leaving: Leaving) {
        let left = self.builder.or(leaving.broke, leaving.returned);
        let returned = if left == leaving.returned { self.builder.truth(true) } else { leaving.returned };
        self.builder.exit(left, vec![returned]);
    }

    /// Lowers a statement after which the next one always runs.
    fn effect(&mut self, call: &mut Call<'m>, statement: &'m naga::Statement) -> Result<()> {
        use naga::Statement::*;
        let (result, scalars) = match statement {
            Emit(range) => return range.clone().try_for_each(|expression| self.emit(call, expression)),
            ControlBarrier(scope) => {
                self.builder.barrier(if *scope == Barrier::SUB_GROUP { Scope::Subgroup } else { Scope::Workgroup });
                if *scope == crate::GRID_BARRIER {
                    self.builder.barrier(Scope::Grid);
                }
                return Ok(());
            }
            Store { pointer, value } => {
                let (place, ty) = self.pointer(call, *pointer)?;
                if let Expression::ZeroValue(_) = call.function.expressions[*value] {
                    return self.store_zero(&place, &ty);
                }
                let scalars = self.scalars(call, *value)?;
                return self.store(&place, &ty, &scalars);
            }
            Atomic { pointer, fun, value, result } => (*result, self.atomic(call, *pointer, *fun, *value)?),
            WorkGroupUniformLoad { pointer, result } => {
                let (place, ty) = self.pointer(call, *pointer)?;
                self.builder.barrier(Scope::Workgroup);
                let scalars = self.load(&place, &ty)?;
                self.builder.barrier(Scope::Workgroup);
                (Some(*result), scalars)
            }
            Call { function, arguments, result } => (*result, self.call(call, *function, arguments)?),
            SubgroupBallot { result, .. }
            | SubgroupGather { result, .. }
            | SubgroupCollectiveOperation { result, .. }
            | SubgroupBallotFindBit { result, .. } => (Some(*result), self.subgroup(call, statement)?),
            _ => return Err(self.unsupported("this statement")),
        };
        if let Some(result) = result {
            call.expressions[result.index()] = Some(Lowered::Scalars(scalars.into()));
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        call: &mut Call<'m>,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        operand: Handle<Expression>,
    ) -> Result<Vec<Value>> {
        let (place, ty) = self.pointer(call, pointer)?;
        let naga::TypeInner::Atomic(scalar) = ty else { return Err(self.unsupported("this atomic")) };
        let (ty, operand) = (self.value_type(scalar)?, self.scalar(call, operand)?);
        let update =
            |unsigned, signed| Atomic::Update(if scalar.kind == ScalarKind::Sint { signed } else { unsigned }, operand);
        let atomic = match function {
            AtomicFunction::Add => Atomic::Update(Binary::Add, operand),
            AtomicFunction::Subtract => Atomic::Update(Binary::Add, self.builder.negate(operand)),
            AtomicFunction::And => Atomic::Update(Binary::And, operand),
            AtomicFunction::InclusiveOr => Atomic::Update(Binary::Or, operand),
            AtomicFunction::ExclusiveOr => Atomic::Update(Binary::Xor, operand),
            AtomicFunction::Min => update(Binary::Min, Binary::MinSigned),
            AtomicFunction::Max => update(Binary::Max, Binary::MaxSigned),
            AtomicFunction::Exchange { compare: None } => Atomic::Exchange(operand),
            AtomicFunction::Exchange { compare: Some(expected) } => {
                Atomic::CompareExchange(self.scalar(call, expected)?, operand)
            }
        };
        let access = self.access(&place, scalar);
        let old = self.builder.atomic(ty, atomic, access);
        Ok(match atomic {
            Atomic::CompareExchange(expected, _) => vec![old, self.builder.equal(old, expected)],
            _ => vec![old],
        })
    }

    fn call(
        &mut self,
        caller: &mut Call<'m>,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
    ) -> Result<Vec<Value>> {
        let function = &self.module.functions[callee];
        if let Some(intrinsic) = Intrinsic::of(function) {
            let arguments = arguments.iter().map(|&it| self.scalar(caller, it)).collect::<Result<Vec<_>>>()?;
            return self.intrinsic(intrinsic, function, &arguments);
        }
        let arguments = arguments.iter().map(|&it| self.lowered(caller, it)).collect::<Result<_>>()?;
        self.inline(function, &self.info[callee], arguments)
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, function: &Function, arguments: &[Value]) -> Result<Vec<Value>> {
        match intrinsic {
            Intrinsic::LoadNarrow { bytes } | Intrinsic::StoreNarrow { bytes } | Intrinsic::NarrowLength { bytes } => {
                return self.narrow(bytes, function, arguments);
            }
            Intrinsic::Timer => return Ok(vec![self.builder.operation(Type::I64, Op::Timer)]),
            Intrinsic::Check => {
                let site =
                    self.builder.constant(arguments[1]).ok_or_else(|| self.unsupported("a computed fault site"))?;
                self.builder.check(arguments[0], site as u32);
            }
            Intrinsic::Fence(reach) => self.builder.order(crate::ssa::Statement::Fence(reach)),
            Intrinsic::Signal(signal) => self.builder.order(crate::ssa::Statement::Signal(signal)),
        }
        Ok(Vec::new())
    }

    fn narrow(&mut self, bytes: u8, function: &Function, arguments: &[Value]) -> Result<Vec<Value>> {
        let buffer = function.expressions.iter().find_map(|(_, expression)| match expression {
            Expression::GlobalVariable(global) if self.module.global_variables[*global].binding.is_some() => {
                self.globals[global.index()].as_ref()
            }
            _ => None,
        });
        let memory = buffer.ok_or_else(|| self.unsupported("a narrow access with no buffer"))?.memory();
        let b = &mut self.builder;
        let size = b.floating(Type::I32, Op::Length(memory));
        let length = b.div(size, u32::from(bytes));
        let Some(&index) = arguments.first() else { return Ok(vec![length]) };
        let access = Access { memory, bytes, index, guard: b.less(index, length) };
        Ok(match arguments.get(1) {
            Some(&bits) => {
                b.store(access, bits);
                Vec::new()
            }
            None => vec![b.load(Type::I32, access)],
        })
    }
}
