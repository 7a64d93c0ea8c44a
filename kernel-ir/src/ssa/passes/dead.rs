//! Removes what no effect depends on, carried values and results included.

use crate::ssa::{Block, Kernel, Statement, Value};

pub(in crate::ssa) fn remove_dead_code(kernel: &Kernel, body: &mut Block) {
    let mut liveness = Liveness { kernel, live: vec![false; kernel.values.len()], again: true };
    while std::mem::take(&mut liveness.again) {
        liveness.mark(body, &[]);
    }
    liveness.sweep(body, &[]);
}

struct Liveness<'a> {
    kernel: &'a Kernel,
    live: Vec<bool>,
    /// Whether a loop's body needs another look, because one of its parameters turned out to be live.
    again: bool,
}

impl Liveness<'_> {
    fn is_live(&self, value: Value) -> bool {
        self.live[value.index()]
    }

    fn keep(&mut self, value: Value) {
        self.live[value.index()] = true;
    }

    fn keep_received(&mut self, values: &[Value], receivers: &[Value]) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            if self.is_live(receiver) {
                self.keep(value);
            }
        }
    }

    fn has_effect(&self, statement: &Statement) -> bool {
        statement.contains(&|statement| match statement {
            Statement::Let(_) => self.kernel.access(statement).is_some_and(|(_, writes)| writes),
            Statement::Store(..)
            | Statement::Check(..)
            | Statement::Barrier(_)
            | Statement::Fence(_)
            | Statement::Signal(_) => true,
            Statement::If(_) | Statement::Loop(_) | Statement::Exit(..) => false,
        })
    }

    fn is_needed(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Exit(..) => true,
            _ => statement.results().iter().any(|&result| self.is_live(result)) || self.has_effect(statement),
        }
    }

    /// `results` are those of the loop whose body this is.
    fn mark(&mut self, block: &[Statement], results: &[Value]) {
        for statement in block.iter().rev() {
            match statement {
                _ if !self.is_needed(statement) => {}
                Statement::Exit(condition, values) => {
                    self.keep(*condition);
                    self.keep_received(values, results);
                }
                Statement::If(choice) => {
                    self.keep(choice.condition);
                    for arm in &choice.arms {
                        self.keep_received(&arm.yields, &choice.results);
                        self.mark(&arm.block, &[]);
                    }
                }
                Statement::Loop(repeat) => {
                    self.mark(&repeat.body, &repeat.results);
                    for carried in &repeat.carried {
                        if self.is_live(carried.parameter) {
                            self.again |= !self.is_live(carried.next);
                            self.keep(carried.first);
                            self.keep(carried.next);
                        }
                    }
                    // A `first` or `next` may be a parameter that was passed over above.
                    self.again |= repeat
                        .carried
                        .iter()
                        .any(|it| self.is_live(it.parameter) && !(self.is_live(it.first) && self.is_live(it.next)));
                }
                _ => self.kernel.for_each_operand(statement, |operand| self.live[operand.index()] = true),
            }
        }
    }

    fn retain_received(&self, values: &mut Vec<Value>, receivers: &[Value]) {
        let mut receivers = receivers.iter();
        values.retain(|_| receivers.next().is_some_and(|&receiver| self.is_live(receiver)));
    }

    fn sweep(&self, block: &mut Block, results: &[Value]) {
        block.retain(|statement| self.is_needed(statement));
        for statement in block {
            match statement {
                Statement::Exit(_, values) => self.retain_received(values, results),
                Statement::If(choice) => {
                    for arm in &mut choice.arms {
                        self.retain_received(&mut arm.yields, &choice.results);
                        self.sweep(&mut arm.block, &[]);
                    }
                    choice.results.retain(|&result| self.is_live(result));
                }
                Statement::Loop(repeat) => {
                    self.sweep(&mut repeat.body, &repeat.results);
                    repeat.results.retain(|&result| self.is_live(result));
                    repeat.carried.retain(|carried| self.is_live(carried.parameter));
                }
                _ => {}
            }
        }
    }
}
