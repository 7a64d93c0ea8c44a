//! Wholly unrolls a nest of loops whose inner lengths follow from the outer counters, as in a sorting network or an FFT.
//!
//! Their strides then become constants. It takes more code than the CPU's compiler could afford.

use super::unroll::{Known, finish, simulate, turn};
use crate::ssa::analysis::cost;
use crate::ssa::builder::Builder;
use crate::ssa::rewrite::{Copier, Mapping, Rewrite};
use crate::ssa::{Block, Kernel, Statement, contains};

/// The most that unrolled nests add to a kernel.
const BUDGET: u32 = 1500;

pub(in crate::ssa) fn unroll_nests(builder: &mut Builder, body: &[Statement]) -> Block {
    Flattener { copier: Copier::new(builder), budget: BUDGET, is_inside: false }.rewrite(body)
}

struct Flattener<'a> {
    copier: Copier<'a>,
    budget: u32,
    /// Whether it is within a nest that has been paid for.
    is_inside: bool,
}

impl Rewrite for Flattener<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let Statement::Loop(repeat) = statement else { return self.copy(statement) };
        let (kernel, mut left) = (&**self.copier.builder, self.budget);
        let known = |value| kernel.constant(self.copier.mapping.get(value));
        let is_nest = || contains(&repeat.body, &|it| matches!(it, Statement::Loop(_)));
        let fits = self.is_inside || (is_nest() && spend(kernel, statement, &known, &mut left).is_some());
        let Some(ending) = fits.then(|| simulate(kernel, repeat, &known, &mut |_| Some(()))).flatten() else {
            return self.copy(statement);
        };
        let was_inside = std::mem::replace(&mut self.is_inside, true);
        self.budget = left;
        let first: Vec<_> = repeat.carried.iter().map(|it| self.get(it.first)).collect();
        let last = (0..ending.turns).fold(first, |values, _| turn(self, repeat, &values, &repeat.body));
        finish(self, repeat, &last, ending.position);
        self.is_inside = was_inside;
    }
}

/// Takes a statement's unrolled size from a budget, if all its loops have known lengths and that is enough.
fn spend(kernel: &Kernel, statement: &Statement, known: Known, budget: &mut u32) -> Option<()> {
    *budget = budget.checked_sub(cost::of_statement(kernel, statement))?;
    match statement {
        Statement::If(choice) => {
            choice.arms.iter().flat_map(|arm| &arm.block).try_for_each(|inner| spend(kernel, inner, known, budget))
        }
        Statement::Loop(repeat) => {
            let each_turn = &mut |known: Known| repeat.body.iter().try_for_each(|it| spend(kernel, it, known, budget));
            simulate(kernel, repeat, known, each_turn).map(drop)
        }
        _ => Some(()),
    }
}
