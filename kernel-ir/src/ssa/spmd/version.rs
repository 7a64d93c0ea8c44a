//! Copies of code that take the guesses of [`speculate`] as true.

use super::speculate::{Guess, Guesses, Speculation, speculate};
use crate::ssa::analysis::Counter;
use crate::ssa::builder::{Builder, Builds};
use crate::ssa::passes::remove_dead_code;
use crate::ssa::rewrite::{Copier, Mapping, Rewrite, types_of};
use crate::ssa::{Binary, Block, Loop, Op, Range, Statement, Type, Unary, Value, Variances, contains};

struct Believer<'a> {
    copier: Copier<'a>,
    guesses: &'a Guesses,
}

impl Speculation {
    /// The code for when the test passes.
    pub(super) fn believe(&self, builder: &mut Builder, block: &[Statement]) -> Block {
        let mut body = Believer { copier: Copier::new(builder), guesses: &self.guesses }.rewrite(block);
        remove_dead_code(builder, &mut body);
        body
    }
}

/// In code for single invocations, gives each loop that would gain a second copy without checks.
pub(super) fn version_loops(builder: &mut Builder, body: &[Statement]) -> Block {
    let variances = Variances::new(builder, &[], 1, &[]);
    LoopVersioner { copier: Copier::new(builder), variances }.rewrite(body)
}

struct LoopVersioner<'a> {
    copier: Copier<'a>,
    variances: Variances,
}

impl Rewrite for LoopVersioner<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let Statement::Loop(repeat) = statement else { return self.copy(statement) };
        let needs_all = |it: &Statement| it.has_barrier() || self.copier.builder.is_subgroup_operation(it);
        if contains(&repeat.body, &|it| matches!(it, Statement::Loop(_)) || needs_all(it)) {
            return self.copy(statement);
        }
        let checked = self.copier.rewrite(std::slice::from_ref(statement));
        let (results, builder) = (self.get_all(&repeat.results), &mut *self.copier.builder);
        let speculation = speculate(builder, &checked, &self.variances, &[]);
        let (test, none) =
            (speculation.as_ref().map_or_else(|| builder.truth(false), |it| it.test), Guesses::default());
        let joined = builder.branch(test, |builder, passed| {
            let guesses = speculation.as_ref().filter(|_| passed).map_or(&none, |it| &it.guesses);
            let mut believer = Believer { copier: Copier::new(builder), guesses };
            believer.statements(&checked);
            believer.get_all(&results)
        });
        self.copier.mapping.set_all(&repeat.results, &joined);
    }
}

impl Rewrite for Believer<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        match (self.guesses.get(&std::ptr::from_ref(statement)), statement) {
            (Some(&Guess::Operand(operand)), Statement::Let(value)) => {
                let operand = self.get(operand);
                self.set(*value, operand);
            }
            (Some(&Guess::Quotient(quotient)), Statement::Let(value)) => {
                let (op, b) = (self.copier.operation(*value), &mut *self.copier.builder);
                let taken = match op {
                    Op::Binary(Binary::Rem | Binary::RemSigned, dividend, divisor) => Some((dividend, divisor)),
                    Op::Binary(Binary::And, dividend, mask) => Some((dividend, b.add(mask, 1))),
                    _ => None,
                };
                let result = taken.map_or(quotient, |(dividend, divisor)| {
                    let multiple = b.mul(quotient, divisor);
                    b.sub(dividend, multiple)
                });
                self.set(*value, result);
            }
            (Some(&Guess::Together(lowest)), Statement::Loop(repeat)) => self.together(repeat, lowest),
            (Some(Guess::Truths(truths)), _) if !truths.is_empty() => {
                let condition = match *statement {
                    Statement::Check(condition, _) => condition,
                    Statement::If(ref choice) => choice.condition,
                    _ => self.copier.builder.access(statement).map_or(truths[0].0, |(access, _)| access.guard),
                };
                let (usual, believed) = (self.get(condition), self.believe(condition, truths, 0));
                self.set(condition, believed);
                self.copy(statement);
                self.set(condition, usual);
            }
            _ => self.copy(statement),
        }
    }
}

impl Believer<'_> {
    fn believe(&mut self, condition: Value, truths: &[(Value, bool)], depth: u32) -> Value {
        if let Some(&(_, truth)) = truths.iter().find(|(part, _)| *part == condition) {
            return self.builder().truth(truth);
        }
        match self.copier.builder[condition].op {
            op @ (Op::Unary(Unary::Not, _) | Op::Binary(Binary::And | Binary::Or, ..)) if depth < 12 => {
                let op = op.map(|part| self.believe(part, truths, depth + 1));
                self.builder().operation(Type::Bool, op)
            }
            _ => self.get(condition),
        }
    }

    /// Counts the loop from `lowest`, and gives each invocation its own counter as a fixed distance from that.
    fn together(&mut self, repeat: &Loop, lowest: Value) {
        let Some(counter) = Counter::of(self.copier.builder, repeat) else { return self.copy_loop(repeat) };
        let first = repeat.carried.iter().map(|it| (self.copier.mapping.get(it.first), Range::FULL));
        let (first, own_first) =
            (first.chain([(lowest, Range::FULL)]).collect::<Vec<_>>(), self.get(counter.carried.first));
        let (step, bound) = (self.get(counter.step), self.get(counter.bound));
        let Copier { builder, mapping } = &mut self.copier;
        let distance = builder.sub(own_first, lowest);
        let open = builder.open_loop(&first);
        repeat.carried.iter().zip(&open.parameters).for_each(|(it, &parameter)| mapping.set(it.parameter, parameter));
        let shared = open.parameters[repeat.carried.len()];
        mapping.set(counter.carried.parameter, builder.add(shared, distance));
        self.statements(&repeat.body[..counter.position]);
        if let Statement::Exit(_, values) = &repeat.body[counter.position] {
            let (done, values) = (counter.is_done(self.builder(), shared, bound), self.get_all(values));
            self.builder().exit(done, values);
        }
        self.statements(&repeat.body[counter.position + 1..]);
        let Copier { builder, mapping } = &mut self.copier;
        let next: Vec<_> =
            repeat.carried.iter().map(|it| mapping.get(it.next)).chain([builder.add(shared, step)]).collect();
        let types = types_of(builder, &repeat.results);
        let results = builder.close_loop(open, &next, &types);
        mapping.set_all(&repeat.results, &results);
    }
}
