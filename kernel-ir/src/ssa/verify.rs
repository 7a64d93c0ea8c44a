//! Checks the rules of the SSA form:
//!
//! 1. A value is defined once, and used only where it is visible.
//! 2. Conditions and guards are `Bool`s, indices are `I32`s, and the operands of one operation agree in type.
//! 3. What an arm yields, an exit gives or a turn hands on has the types of the values that receive it.
//! 4. An exit stands directly in the body of a loop.
//! 5. Only writable memory is written, and only a memory's own size of cell is used.

use super::{Binary, Kernel, Op, Statement, Type, Value};

/// Returns the first broken rule, which is a fault in the compiler.
pub fn verify(kernel: &Kernel) -> Result<(), String> {
    let mut verifier = Verifier { kernel, visible: vec![false; kernel.values.len()] };
    verifier.block(&kernel.body, &[], None)
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    visible: Vec<bool>,
}

impl Verifier<'_> {
    /// `outputs` pairs what leaves the block at its end with what receives it. `exits` receive what an exit gives.
    fn block(
        &mut self,
        block: &[Statement],
        outputs: &[(Value, Value)],
        exits: Option<&[Value]>,
    ) -> Result<(), String> {
        for statement in block {
            self.statement(statement, exits)?;
            statement.results().iter().try_for_each(|&result| self.define(result))?;
        }
        outputs.iter().try_for_each(|&(value, receiver)| self.expect(value, self.kernel[receiver].ty))?;
        block.iter().flat_map(Statement::results).for_each(|result| self.visible[result.index()] = false);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, exits: Option<&[Value]>) -> Result<(), String> {
        if let Some((access, writes)) = self.kernel.access(statement) {
            self.expect(access.index, Type::I32)?;
            self.expect(access.guard, Type::Bool)?;
            let memory = &self.kernel[access.memory];
            if (writes && !memory.is_writable()) || (!memory.is_buffer() && memory.cell != access.bytes) {
                return Err(format!("{} does not allow {statement:?}", access.memory));
            }
        }
        match statement {
            Statement::Let(value) => self.operation(*value),
            Statement::Store(_, value) => self.expect(*value, self.kernel[*value].ty),
            Statement::Check(ok, _) => self.expect(*ok, Type::Bool),
            Statement::Barrier(_) | Statement::Fence(_) | Statement::Signal(_) => Ok(()),
            Statement::Exit(condition, values) => {
                self.expect(*condition, Type::Bool)?;
                let pairs = pairs(values, exits.ok_or("an exit is not directly in a loop")?)?;
                pairs.into_iter().try_for_each(|(value, result)| self.expect(value, self.kernel[result].ty))
            }
            Statement::If(choice) => {
                self.expect(choice.condition, Type::Bool)?;
                choice
                    .arms
                    .iter()
                    .try_for_each(|arm| self.block(&arm.block, &pairs(&arm.yields, &choice.results)?, None))
            }
            Statement::Loop(repeat) => {
                for carried in &repeat.carried {
                    self.expect(carried.first, self.kernel[carried.parameter].ty)?;
                    self.define(carried.parameter)?;
                }
                let outputs: Vec<_> = repeat.carried.iter().map(|it| (it.next, it.parameter)).collect();
                self.block(&repeat.body, &outputs, Some(&repeat.results))?;
                repeat.carried.iter().for_each(|it| self.visible[it.parameter.index()] = false);
                Ok(())
            }
        }
    }

    fn operation(&self, value: Value) -> Result<(), String> {
        let ty = self.kernel[value].ty;
        let expected = match self.kernel[value].op {
            Op::Binary(Binary::Shuffle, a, lane) => vec![(a, ty), (lane, Type::I32)],
            Op::Binary(op, a, b) if op.compares() => vec![(a, self.kernel[b].ty), (b, self.kernel[a].ty)],
            Op::Binary(_, a, b) => vec![(a, ty), (b, ty)],
            Op::Select(condition, a, b) => vec![(condition, Type::Bool), (a, ty), (b, ty)],
            Op::MulAdd(_, a, b, c) => vec![(a, ty), (b, ty), (c, ty)],
            op if op.floats() || op == Op::Joined => return Err(format!("{value} has no operation to compute")),
            op => {
                let mut operands = Vec::new();
                op.for_each_operand(|operand| operands.push((operand, self.kernel[operand].ty)));
                operands
            }
        };
        expected.into_iter().try_for_each(|(operand, ty)| self.expect(operand, ty))
    }

    fn define(&mut self, value: Value) -> Result<(), String> {
        if std::mem::replace(&mut self.visible[value.index()], true) {
            return Err(format!("{value} is defined twice"));
        }
        Ok(())
    }

    fn expect(&self, value: Value, ty: Type) -> Result<(), String> {
        if !self.visible[value.index()] && !self.kernel[value].op.floats() {
            return Err(format!("{value} is used where it is not visible"));
        }
        if self.kernel[value].ty != ty {
            return Err(format!("{value} is used as {ty:?}"));
        }
        Ok(())
    }
}

fn pairs(values: &[Value], receivers: &[Value]) -> Result<Vec<(Value, Value)>, String> {
    if values.len() != receivers.len() {
        return Err(format!("{values:?} do not match {receivers:?}"));
    }
    Ok(values.iter().copied().zip(receivers.iter().copied()).collect())
}
