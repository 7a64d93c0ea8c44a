//! Unrolls loops: wholly if they are short and their number of turns is known, or else a few turns at a time.

use rustc_hash::FxHashMap;

use super::defer::LateChecks;
use crate::ssa::analysis::{Counter, carried_range, cost};
use crate::ssa::builder::{Builder, branch};
use crate::ssa::rewrite::{Copier, Mapping, Rewrite, types_of};
use crate::ssa::{Block, Carried, Kernel, Loop, Op, Range, Space, Statement, Value, constant, contains};

/// The size up to which a loop is unrolled.
const BUDGET: u32 = 400;
/// The same for a loop that indexes private memory, which unrolling may turn into registers.
const PROMOTION_BUDGET: u32 = 3000;
/// The most that one pass adds to a whole kernel. The loops that come after that stay.
const KERNEL_BUDGET: u32 = 12_000;
const MAX_TURNS: u32 = 64;
/// What a batch of turns leaves over goes in batches of half the size, down to this one.
const LEAST_BATCH: u32 = 4;

pub(in crate::ssa) fn can_unroll(kernel: &Kernel, body: &[Statement]) -> bool {
    contains(
        body,
        &|statement| matches!(statement, Statement::Loop(repeat) if plan(kernel, repeat, &|it| it).is_some()),
    )
}

pub(in crate::ssa) fn unroll(builder: &mut Builder, body: &[Statement]) -> Block {
    Unroller { copier: Copier::new(builder), budget: KERNEL_BUDGET }.rewrite(body)
}

/// How a loop ends: after this many whole turns, at this position of its body.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub turns: u32,
    pub position: usize,
}

/// Gives the bits of the values that are known.
pub(super) type Known<'a> = &'a dyn Fn(Value) -> Option<u64>;

/// Runs a loop on what is known outside it. `each_turn` gets what is known in each whole turn, and may give up.
pub(super) fn simulate(
    kernel: &Kernel,
    repeat: &Loop,
    outside: Known,
    each_turn: &mut dyn FnMut(Known) -> Option<()>,
) -> Option<Ending> {
    let inside: Vec<Value> = repeat.body.iter().flat_map(Statement::results).copied().collect();
    let evaluate = |value, parameters: &FxHashMap<Value, Option<u64>>| {
        constant::evaluate(kernel, value, &|leaf| match parameters.get(&leaf) {
            Some(&bits) => bits,
            None if inside.contains(&leaf) => None,
            None => outside(leaf),
        })
    };
    let mut parameters = repeat.carried.iter().map(|it| (it.parameter, outside(it.first))).collect();
    let exits: Vec<_> = (repeat.body.iter().enumerate())
        .filter_map(
            |(position, it)| if let Statement::Exit(condition, _) = it { Some((position, *condition)) } else { None },
        )
        .collect();
    for turns in 0..=MAX_TURNS {
        for &(position, condition) in &exits {
            if evaluate(condition, &parameters)? == 1 {
                return Some(Ending { turns, position });
            }
        }
        each_turn(&|value| evaluate(value, &parameters))?;
        let next = |it: &Carried| parameters[&it.parameter].and_then(|_| evaluate(it.next, &parameters));
        parameters = repeat.carried.iter().map(|it| (it.parameter, next(it))).collect();
    }
    None
}

/// The size of a block with its loops unrolled, or `None` if one of them cannot be.
fn unrolled_size(kernel: &Kernel, block: &[Statement]) -> Option<u32> {
    let size = |statement: &Statement| match statement {
        Statement::If(choice) => choice.arms.iter().map(|arm| unrolled_size(kernel, &arm.block)).sum(),
        Statement::Loop(repeat) => {
            let turns = simulate(kernel, repeat, &|it| kernel.constant(it), &mut |_| Some(()))?.turns;
            Some(unrolled_size(kernel, &repeat.body)? * turns.max(1)).filter(|&size| size <= PROMOTION_BUDGET)
        }
        _ => Some(cost::of_statement(kernel, statement)),
    };
    block.iter().map(size).sum()
}

fn plan(kernel: &Kernel, repeat: &Loop, outside: &impl Fn(Value) -> Value) -> Option<Ending> {
    let ending = simulate(kernel, repeat, &|it| kernel.constant(outside(it)), &mut |_| Some(()))?;
    let indexes_private = contains(&repeat.body, &|statement| {
        kernel.access(statement).is_some_and(|(access, _)| {
            let memory = &kernel[access.memory];
            memory.space == Space::Private && memory.cells() <= MAX_TURNS && kernel.constant(access.index).is_none()
        })
    });
    let budget = if indexes_private { PROMOTION_BUDGET } else { BUDGET };
    let fits = |size: u32| size.saturating_mul(ending.turns) <= budget;
    let pays = match unrolled_size(kernel, &repeat.body) {
        Some(size) => fits(size),
        None => indexes_private && fits(8 * cost::size(kernel, &repeat.body)),
    };
    (pays || ending.turns <= 1).then_some(ending)
}

struct Unroller<'a> {
    copier: Copier<'a>,
    /// What is left of [`KERNEL_BUDGET`].
    budget: u32,
}

impl Rewrite for Unroller<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let Statement::Loop(repeat) = statement else { return self.copy(statement) };
        let kernel = &**self.copier.builder;
        let Some((ending, left)) = plan(kernel, repeat, &|value| self.copier.mapping.get(value)).and_then(|ending| {
            let growth = cost::size(kernel, &repeat.body).saturating_mul(ending.turns.saturating_sub(1));
            Some((ending, self.budget.checked_sub(growth)?))
        }) else {
            return self.copy(statement);
        };
        self.budget = left;
        let mut values: Vec<_> = repeat.carried.iter().map(|it| self.get(it.first)).collect();
        for _ in 0..ending.turns {
            values = turn(self, repeat, &values, &repeat.body);
        }
        finish(self, repeat, &values, ending.position);
    }
}

/// Where the checks of a batch of turns are made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::ssa) enum Checks {
    InTheirTurns,
    /// If the loop only reads. No branch then keeps one turn's loads from being issued with another's.
    AfterTheBatch,
}

/// Makes the counted loops that `turns` names take that many turns at a time.
///
/// The indices of neighbouring turns then differ by constants.
pub(in crate::ssa) fn unroll_partly(
    builder: &mut Builder,
    body: &[Statement],
    checks: Checks,
    turns: impl Fn(&Kernel, &Loop) -> u32,
) -> Block {
    PartUnroller { copier: Copier::new(builder), checks, turns }.rewrite(body)
}

struct PartUnroller<'a, F> {
    copier: Copier<'a>,
    checks: Checks,
    turns: F,
}

impl<F: Fn(&Kernel, &Loop) -> u32> Rewrite for PartUnroller<'_, F> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let Statement::Loop(repeat) = statement else { return self.copy(statement) };
        let kernel = &**self.copier.builder;
        let is_plain = repeat.exits().count() == 1 && !contains(&repeat.body, &|it| matches!(it, Statement::Loop(_)));
        let counter = Counter::of(kernel, repeat).filter(|it| is_plain && !it.inclusive);
        let step = counter.and_then(|it| kernel.constant(it.step)).filter(|step| (1..1 << 20).contains(step));
        match (counter.zip(step), (self.turns)(kernel, repeat)) {
            (Some((counter, step)), turns @ 2..) => self.in_batches(repeat, counter, step as u32, turns),
            _ => self.copy(statement),
        }
    }
}

impl<F: Fn(&Kernel, &Loop) -> u32> PartUnroller<'_, F> {
    fn in_batches(&mut self, repeat: &Loop, counter: Counter, step: u32, turns: u32) {
        let Copier { builder: b, mapping } = &mut self.copier;
        let (start, bound) = (mapping.get(counter.carried.first), mapping.get(counter.bound));
        let (none, distance) = (counter.is_done(b, start, bound), b.sub(bound, start));
        let reach = b.sub(distance, 1);
        let later_turns = b.div(reach, step);
        let all_turns = b.add(later_turns, 1);
        let all_turns = b.replace_if(none, all_turns, 0);
        let (batches, last_turns) = (b.div(all_turns, turns), b.rem(all_turns, turns));

        let range = |it: &Carried| {
            let whole = carried_range(b, repeat, it, mapping);
            let batch_zeros =
                if it.parameter == counter.carried.parameter { (step * turns).trailing_zeros() } else { 0 };
            whole.aligned(batch_zeros.min(b[mapping.get(it.first)].range.zeros()))
        };
        let first = repeat.carried.iter().map(|it| (mapping.get(it.first), range(it)));
        let open = b.open_loop(&first.chain([(batches, Range::FULL)]).collect::<Vec<_>>());
        let (mut values, left) =
            (open.parameters[..repeat.carried.len()].to_vec(), open.parameters[repeat.carried.len()]);
        let (done, types) = (b.equal(left, 0), types_of(b, &values));
        b.exit(done, values.clone());
        let always = b.truth(true);
        let defers = self.checks == Checks::AfterTheBatch
            && repeat.body.iter().all(|statement| match statement {
                Statement::Let(value) => !matches!(b[*value].op, Op::Atomic(..)),
                other => matches!(other, Statement::Check(..) | Statement::Exit(..)),
            });
        let mut due = Vec::new();
        for _ in 0..turns {
            values = if defers {
                turn(&mut LateChecks::new(&mut self.copier, always, &mut due), repeat, &values, &repeat.body)
            } else {
                turn(self, repeat, &values, &repeat.body)
            };
        }
        due.into_iter().for_each(|(ok, site)| self.copier.builder.check(ok, site));
        values.push(self.copier.builder.sub(left, 1));
        let reached = self.copier.builder.close_loop(open, &values, &types);

        if self.copier.builder.constant(last_turns) == Some(0) {
            return finish(self, repeat, &reached, counter.position);
        }
        if defers && turns <= LEAST_BATCH {
            let reached = self.last_turns(repeat, reached, last_turns, turns - 1);
            return finish(self, repeat, &reached, counter.position);
        }
        let mut rest = repeat.clone();
        rest.carried.iter_mut().zip(reached).for_each(|(it, value)| it.first = value);
        match Counter::of(self.copier.builder, &rest) {
            Some(counter) if turns > LEAST_BATCH => self.in_batches(&rest, counter, step, turns / 2),
            _ => self.copy_loop(&rest),
        }
    }

    /// Takes `count` turns that only read, which is at most `most`, as one batch under guards.
    fn last_turns(&mut self, repeat: &Loop, first: Vec<Value>, count: Value, most: u32) -> Vec<Value> {
        let any = self.copier.builder.not_equal(count, 0);
        branch(self, any, |this, any| {
            let (mut values, mut kept, mut due) = (first.clone(), first.clone(), Vec::new());
            for number in (0..most).filter(|_| any) {
                let b = &mut *this.copier.builder;
                let number = b.int(number);
                let wanted = if b.constant(number) == Some(0) { b.truth(true) } else { b.less(number, count) };
                values = turn(&mut LateChecks::new(&mut this.copier, wanted, &mut due), repeat, &values, &repeat.body);
                kept.iter_mut()
                    .zip(&values)
                    .for_each(|(kept, &new)| *kept = this.copier.builder.select(wanted, new, *kept));
            }
            due.into_iter().for_each(|(ok, site)| this.copier.builder.check(ok, site));
            kept
        })
    }
}

/// Copies the last turn of a loop, as far as the exit at this position.
pub(super) fn finish(pass: &mut impl Rewrite, repeat: &Loop, values: &[Value], position: usize) {
    turn(pass, repeat, values, &repeat.body[..position]);
    if let Statement::Exit(_, given) = &repeat.body[position] {
        let results = pass.get_all(given);
        pass.parts().1.set_all(&repeat.results, &results);
    }
}

/// Copies statements of a loop's body, less its exits, for one turn. Returns the values for the next.
pub(super) fn turn(pass: &mut impl Rewrite, repeat: &Loop, values: &[Value], statements: &[Statement]) -> Vec<Value> {
    repeat.carried.iter().zip(values).for_each(|(it, &value)| pass.set(it.parameter, value));
    statements.iter().filter(|it| !matches!(it, Statement::Exit(..))).for_each(|it| pass.statement(it));
    repeat.carried.iter().map(|it| pass.get(it.next)).collect()
}
