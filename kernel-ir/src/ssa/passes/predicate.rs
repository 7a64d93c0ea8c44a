//! Turns short `if`s into guarded accesses and selects, so that a GPU can have the loads of several in flight at once.

use crate::ssa::analysis::cost;
use crate::ssa::builder::{Builder, Builds};
use crate::ssa::rewrite::{Copier, Mapping, Rewrite};
use crate::ssa::{Access, Block, If, Op, Statement, Value};

/// The size up to which both arms run.
const BUDGET: u32 = 24;

pub(in crate::ssa) fn predicate(builder: &mut Builder, body: &[Statement]) -> Block {
    Predicator(Copier::new(builder)).rewrite(body)
}

struct Predicator<'a>(Copier<'a>);

impl Rewrite for Predicator<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.0.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::If(choice) if self.is_short_load(choice) => {
                let condition = self.get(choice.condition);
                let opposite = self.builder().not(condition);
                let [accepted, rejected] = [(0, condition), (1, opposite)].map(|(arm, taken)| {
                    choice.arms[arm].block.iter().for_each(|statement| self.guarded(statement, taken));
                    self.get_all(&choice.arms[arm].yields)
                });
                for (position, &result) in choice.results.iter().enumerate() {
                    let chosen = self.builder().select(condition, accepted[position], rejected[position]);
                    self.set(result, chosen);
                }
            }
            _ => self.copy(statement),
        }
    }
}

impl Predicator<'_> {
    /// Whether an `if` only computes, with loads from buffers.
    fn is_short_load(&self, choice: &If) -> bool {
        let kernel = &**self.0.builder;
        let is_plain = |statement: &Statement| {
            matches!(statement, Statement::Let(value) if match kernel[*value].op {
                Op::Load(access) => kernel[access.memory].is_buffer(),
                op => op.is_pure(),
            })
        };
        choice.arms.iter().all(|arm| arm.block.iter().all(is_plain) && cost::size(kernel, &arm.block) <= BUDGET)
    }

    fn guarded(&mut self, statement: &Statement, taken: Value) {
        let Some((access, _)) = self.0.builder.access(statement) else { return self.copy(statement) };
        let (access, value, b) = (self.0.access(access), statement.results()[0], &mut *self.0.builder);
        let guard = b.and(access.guard, taken);
        self.0.mapping.set(value, b.load(b[value].ty, Access { guard, ..access }));
    }
}
