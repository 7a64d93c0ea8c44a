//! Runs statements. A list of lanes says which invocations get to a statement, and it leaves those that get past it.

use std::rc::Rc;

use kernel_ir::{Intrinsic, span_of};
use kernel_source::Diagnostic;
use naga::valid::FunctionInfo;
use naga::{
    AtomicFunction, Barrier, BinaryOperator as Op, Block, Expression, Function, Handle, Span, Statement, SwitchCase,
    SwitchValue,
};

use crate::expression::Frame;
use crate::memory::{Memory, Use, width};
use crate::number;
use crate::report::Finding;
use crate::workgroup::{Column, Halt, Lane, Run, Workgroup};

impl<'m> Workgroup<'m> {
    pub(crate) fn call(
        &mut self,
        function: &'m Function,
        info: &'m FunctionInfo,
        arguments: Vec<Rc<Column>>,
        mut lanes: Vec<Lane>,
    ) -> Run<Column> {
        let (naga, first_local) = (&self.module.naga, self.memories.len());
        for (_, variable) in function.local_variables.iter() {
            self.memories.push(Memory::local(naga, variable, self.lanes.len()));
            if let Some(init) = variable.init {
                self.initialise(self.memories.len() - 1, &self.constant(&function.expressions, init)?);
            }
        }
        let result = function.result.as_ref().map_or(0, |result| width(naga, &naga.types[result.ty].inner));
        let (values, result) = (vec![None; function.expressions.len()], Column::new(result, self.lanes.len()));
        let mut frame =
            Frame { function, info, values, arguments, first_local, result, broken: Vec::new(), continued: Vec::new() };
        self.block(&mut frame, &function.body, &mut lanes)?;
        self.memories.truncate(first_local);
        Ok(frame.result)
    }

    fn block(&mut self, frame: &mut Frame<'m>, block: &'m Block, lanes: &mut Vec<Lane>) -> Run<()> {
        for (statement, span) in block.span_iter() {
            if lanes.is_empty() {
                break;
            }
            self.statement(frame, statement, lanes, *span)?;
        }
        Ok(())
    }

    fn join(&self, lanes: &mut Vec<Lane>, mut others: Vec<Lane>) {
        if !others.is_empty() {
            lanes.append(&mut others);
            lanes.sort_unstable_by_key(|&lane| self.turns[lane]);
        }
    }

    /// Takes the invocations for which a condition holds out of `lanes`.
    fn take_if(
        &mut self,
        frame: &mut Frame<'m>,
        condition: Handle<Expression>,
        lanes: &mut Vec<Lane>,
    ) -> Run<Vec<Lane>> {
        let condition = self.value(frame, condition)?;
        Ok(lanes.extract_if(.., |lane| condition.scalar(*lane) != 0).collect())
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'m>,
        statement: &'m Statement,
        lanes: &mut Vec<Lane>,
        span: Span,
    ) -> Run<()> {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    frame.values[handle.index()] = Some(Rc::new(self.evaluate(frame, handle, lanes)?));
                }
            }
            Statement::Block(ref block) => self.block(frame, block, lanes)?,
            Statement::If { condition, ref accept, ref reject } => {
                let mut accepted = self.take_if(frame, condition, lanes)?;
                self.block(frame, accept, &mut accepted)?;
                self.block(frame, reject, lanes)?;
                self.join(lanes, accepted);
            }
            Statement::Switch { selector, ref cases } => self.switch(frame, selector, cases, lanes)?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.repeat(frame, body, continuing, break_if, lanes, span)?
            }
            Statement::Break => frame.broken.append(lanes),
            Statement::Continue => frame.continued.append(lanes),
            Statement::Return { value } => {
                if let Some(value) = value {
                    let value = self.value(frame, value)?;
                    lanes.iter().for_each(|&lane| frame.result.of_mut(lane).copy_from_slice(value.of(lane)));
                }
                lanes.clear();
            }
            Statement::ControlBarrier(scopes) => self.clock.barrier(scopes, lanes),
            Statement::MemoryBarrier(_) => {}
            Statement::Store { pointer, value } => self.store(frame, pointer, value, lanes, span)?,
            Statement::Atomic { pointer, fun, value, result } => {
                let old = self.atomic(frame, pointer, fun, value, lanes, span)?;
                result.into_iter().for_each(|result| frame.values[result.index()] = Some(Rc::new(old.clone())));
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let mut out = Column::new(width(&self.module.naga, self.type_of(frame, result)), self.lanes.len());
                self.clock.barrier(Barrier::WORK_GROUP, lanes);
                self.load(frame, pointer, lanes, &mut out, span)?;
                self.clock.barrier(Barrier::WORK_GROUP, lanes);
                frame.values[result.index()] = Some(Rc::new(out));
            }
            Statement::Call { function, ref arguments, result } => {
                let value = self.call_handle(frame, function, arguments, lanes, span)?;
                if let Some(result) = result {
                    frame.values[result.index()] = Some(Rc::new(value));
                }
            }
            _ => self.subgroup_statement(frame, statement, lanes, span)?,
        }
        Ok(())
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'m>,
        selector: Handle<Expression>,
        cases: &'m [SwitchCase],
        lanes: &mut Vec<Lane>,
    ) -> Run<()> {
        let (selector, outer) = (self.value(frame, selector)?, std::mem::take(&mut frame.broken));
        let case_of = |lane| {
            let wanted = selector.scalar(lane) as u32;
            let named = |case: &SwitchCase| {
                case.value == SwitchValue::U32(wanted) || case.value == SwitchValue::I32(wanted as i32)
            };
            cases.iter().position(named).or_else(|| cases.iter().position(|case| case.value == SwitchValue::Default))
        };
        let mut running = Vec::new();
        for (position, case) in cases.iter().enumerate() {
            self.join(&mut running, lanes.extract_if(.., |lane| case_of(*lane) == Some(position)).collect());
            self.block(frame, &case.body, &mut running)?;
            if !case.fall_through {
                frame.broken.append(&mut running);
            }
        }
        self.join(lanes, std::mem::replace(&mut frame.broken, outer));
        Ok(())
    }

    fn repeat(
        &mut self,
        frame: &mut Frame<'m>,
        body: &'m Block,
        continuing: &'m Block,
        break_if: Option<Handle<Expression>>,
        lanes: &mut Vec<Lane>,
        span: Span,
    ) -> Run<()> {
        let (outer_broken, outer_continued) = (std::mem::take(&mut frame.broken), std::mem::take(&mut frame.continued));
        self.open_loops.push((span, 0));
        while let Some(&first) = lanes.first() {
            self.count_round(first)?;
            self.block(frame, body, lanes)?;
            self.join(lanes, std::mem::take(&mut frame.continued));
            self.block(frame, continuing, lanes)?;
            if let Some(condition) = break_if.filter(|_| !lanes.is_empty()) {
                let mut leaving = self.take_if(frame, condition, lanes)?;
                frame.broken.append(&mut leaving);
            }
        }
        self.open_loops.pop();
        frame.continued = outer_continued;
        self.join(lanes, std::mem::replace(&mut frame.broken, outer_broken));
        Ok(())
    }

    fn count_round(&mut self, lane: Lane) -> Run<()> {
        self.steps += 1;
        self.open_loops.last_mut().into_iter().for_each(|(_, rounds)| *rounds += 1);
        if self.steps <= self.options.step_limit {
            return Ok(());
        }
        let (span, rounds) = self.open_loops.iter().copied().max_by_key(|(_, rounds)| *rounds).unwrap_or_default();
        let (who, limit) = (self.namer()(self.clock.group, lane), self.options.step_limit);
        self.findings.add(Finding::EndlessLoop, [span; 2], || {
            Diagnostic::error(span_of(span), format!("{who} is still in this loop after {} rounds", rounds - 1))
                .note(format!("the step limit for all loops of a workgroup is {limit}"))
        });
        Err(Halt::StepLimit)
    }

    fn store(
        &mut self,
        frame: &mut Frame<'m>,
        pointer: Handle<Expression>,
        value: Handle<Expression>,
        lanes: &[Lane],
        span: Span,
    ) -> Run<()> {
        let ty = self.type_of(frame, pointer);
        let how = if ty.is_atomic_pointer(&self.module.naga.types) { Use::AtomicWrite } else { Use::Write };
        let (leaves, pointer, value) = (self.leaves_behind(ty), self.value(frame, pointer)?, self.value(frame, value)?);
        for &lane in lanes {
            let Some(start) = self.offset(&pointer, lane, span) else { continue };
            for (&bits, &(offset, scalar)) in value.of(lane).iter().zip(&*leaves) {
                self.access(pointer.memory, lane, start + offset, scalar.width.into(), how, bits, span);
            }
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        frame: &mut Frame<'m>,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
        lanes: &[Lane],
        span: Span,
    ) -> Run<Column> {
        let (scalar, pointer, value) =
            (self.scalar_of(frame, value), self.value(frame, pointer)?, self.value(frame, value)?);
        let compare = if let AtomicFunction::Exchange { compare } = function { compare } else { None };
        let compare = compare.map(|compare| self.value(frame, compare)).transpose()?;
        let mut out = Column::new(1 + usize::from(compare.is_some()), self.lanes.len());
        for &lane in lanes {
            let Some(offset) = self.offset(&pointer, lane, span) else { continue };
            let old = self.access(pointer.memory, lane, offset, scalar.width.into(), Use::AtomicRead, 0, span);
            let (given, is_expected) =
                (value.scalar(lane), compare.as_ref().is_none_or(|compare| compare.scalar(lane) == old));
            let new = match function {
                AtomicFunction::Add => number::binary(Op::Add, scalar, old, given),
                AtomicFunction::Subtract => number::binary(Op::Subtract, scalar, old, given),
                AtomicFunction::And => old & given,
                AtomicFunction::InclusiveOr => old | given,
                AtomicFunction::ExclusiveOr => old ^ given,
                AtomicFunction::Min | AtomicFunction::Max => {
                    number::extreme(scalar, function == AtomicFunction::Max, old, given)
                }
                AtomicFunction::Exchange { .. } => {
                    if is_expected {
                        given
                    } else {
                        old
                    }
                }
            };
            self.access(pointer.memory, lane, offset, scalar.width.into(), Use::AtomicWrite, new, span);
            out.of_mut(lane).iter_mut().zip([old, is_expected.into()]).for_each(|(slot, bits)| *slot = bits);
        }
        Ok(out)
    }

    fn call_handle(
        &mut self,
        frame: &mut Frame<'m>,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        lanes: &[Lane],
        span: Span,
    ) -> Run<Column> {
        let function = &self.module.naga.functions[callee];
        let values: Vec<_> = arguments.iter().map(|&argument| self.value(frame, argument)).collect::<Run<_>>()?;
        let bytes = match Intrinsic::of(function) {
            None if let Some(site) = kernel_ir::print::site_of(function) => {
                let line = |&lane| [site].into_iter().chain(values.iter().map(move |word| word.scalar(lane) as u32));
                self.printed.extend(lanes.iter().flat_map(line));
                return Ok(Column::default());
            }
            None => return self.call(function, &self.module.info[callee], values, lanes.to_vec()),
            Some(Intrinsic::Check) => {
                let failed = lanes.iter().find(|&&lane| values[0].scalar(lane) == 0);
                return failed.map_or(Ok(Column::default()), |&lane| {
                    self.fault(frame, arguments[0], values[1].scalar(lane) as u32, lane, span)
                });
            }
            Some(
                Intrinsic::LoadNarrow { bytes } | Intrinsic::StoreNarrow { bytes } | Intrinsic::NarrowLength { bytes },
            ) => usize::from(bytes),
            Some(Intrinsic::Fence(_) | Intrinsic::Signal(_) | Intrinsic::Timer) => {
                return Err(Halt::Unsupported("this intrinsic"));
            }
        };
        let buffer = function.expressions.iter().find_map(|(_, expression)| match expression {
            Expression::GlobalVariable(global) => Some(global.index()),
            _ => None,
        });
        let (buffer, mut out) =
            (buffer.ok_or(Halt::Unsupported("a narrow access with no buffer"))?, Column::new(1, self.lanes.len()));
        for &lane in lanes {
            out.of_mut(lane)[0] = match &values[..] {
                [] => (self.memories[buffer].bytes.len() / bytes) as u64,
                [index] => self.access(buffer, lane, index.scalar(lane) as usize * bytes, bytes, Use::Read, 0, span),
                [index, bits, ..] => self.access(
                    buffer,
                    lane,
                    index.scalar(lane) as usize * bytes,
                    bytes,
                    Use::Write,
                    bits.scalar(lane),
                    span,
                ),
            };
        }
        Ok(out)
    }

    fn fault(
        &mut self,
        frame: &mut Frame<'m>,
        condition: Handle<Expression>,
        site: u32,
        lane: Lane,
        span: Span,
    ) -> Run<Column> {
        let mut message =
            self.module.declarations.fault_sites.get(site as usize).map(|it| it.message.clone()).unwrap_or_default();
        if let Expression::Binary { op: Op::Less, left, right } = frame.function.expressions[condition]
            && message == "index out of bounds"
        {
            let (index, len) = (self.value(frame, left)?.scalar(lane), self.value(frame, right)?.scalar(lane));
            message = format!("{message}: the len is {len} but the index is {index}");
        }
        let who = self.namer()(self.clock.group, lane);
        self.findings.at(Finding::Fault, span, || format!("{message}, in {who}"));
        Err(Halt::Fault(site))
    }
}
