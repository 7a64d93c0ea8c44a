//! Puts fault checks after the loads that follow them. A GPU issues no load past a branch, so each would wait for the last.

use crate::ssa::builder::{Builder, Builds};
use crate::ssa::rewrite::{Copier, Mapping, Rewrite};
use crate::ssa::{Access, Binary, Block, Kernel, Op, Statement, Value};

pub(in crate::ssa) fn defer_checks(builder: &mut Builder, body: &[Statement]) -> Block {
    Deferrer(Copier::new(builder)).rewrite(body)
}

struct Deferrer<'a>(Copier<'a>);

impl Rewrite for Deferrer<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.0.parts()
    }

    fn statements(&mut self, block: &[Statement]) {
        self.loop_body(block.iter().collect());
    }

    fn loop_body(&mut self, block: Vec<&Statement>) {
        let kernel = &**self.0.builder;
        let only_reads = |statement: &Statement| match *statement {
            Statement::Let(value) => kernel[value].op.is_pure() || matches!(kernel[value].op, Op::Load(_)),
            _ => matches!(statement, Statement::Check(..)),
        };
        let runs = block.chunk_by(|a, b| only_reads(a) && only_reads(b));
        for (run, gains) in runs.map(|run| (run, stalls(kernel, run))).collect::<Vec<_>>() {
            let (mut due, always) = (Vec::new(), self.builder().truth(true));
            match gains {
                true => LateChecks::new(&mut self.0, always, &mut due).loop_body(run.to_vec()),
                false => run.iter().for_each(|statement| self.copy(statement)),
            }
            due.into_iter().for_each(|(ok, site)| self.builder().check(ok, site));
        }
    }
}

/// Whether a run waits for a buffer, then checks, and then loads from a buffer again.
fn stalls(kernel: &Kernel, run: &[&Statement]) -> bool {
    let is_fetched = |value: Value| matches!(kernel[value].op, Op::Load(access) if kernel[access.memory].is_buffer());
    let waits = |statement: &Statement| {
        let mut waits = false;
        kernel.for_each_operand(statement, |operand| waits |= is_fetched(operand));
        waits
    };
    let mut rest = run.iter().copied();
    rest.any(waits)
        && rest.any(|statement| matches!(statement, Statement::Check(..)))
        && rest.any(|statement| matches!(*statement, Statement::Let(value) if is_fetched(value)))
}

/// Copies statements that only read, without their checks. Those guard the loads after them instead.
pub(super) struct LateChecks<'a, 'b> {
    copier: &'a mut Copier<'b>,
    /// Whether the statements are meant to run at all.
    wanted: Value,
    /// Whether they are, and all of the checks so far hold.
    passed: Value,
    due: &'a mut Vec<(Value, u32)>,
}

impl<'a, 'b> LateChecks<'a, 'b> {
    /// The caller must make the checks that it finds in `due`.
    pub(super) fn new(copier: &'a mut Copier<'b>, wanted: Value, due: &'a mut Vec<(Value, u32)>) -> Self {
        Self { copier, wanted, passed: wanted, due }
    }
}

impl Rewrite for LateChecks<'_, '_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Check(ok, site) => {
                let ok = self.get(ok);
                self.passed = self.copier.builder.binary(Binary::And, self.passed, ok);
                let idle = self.copier.builder.not(self.wanted);
                self.due.push((self.copier.builder.or(idle, ok), site));
            }
            Statement::Let(old) if let Op::Load(access) = self.copier.operation(old) => {
                let b = &mut *self.copier.builder;
                let guard = b.binary(Binary::And, self.passed, access.guard);
                let new = b.load(b[old].ty, Access { guard, ..access });
                self.set(old, new);
            }
            _ => self.copy(statement),
        }
    }
}
