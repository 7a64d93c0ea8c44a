//! Unrolls short loops whose number of turns is known.

use rustc_hash::FxHashMap;

use crate::ssa::analysis::cost;
use crate::ssa::builder::Builder;
use crate::ssa::rewrite::{Copier, Mapping, Rewrite};
use crate::ssa::{Block, Kernel, Loop, Space, Statement, Value, constant, contains};

/// The size up to which a loop is unrolled.
const BUDGET: u32 = 400;
/// The same for a loop that indexes private memory, which unrolling may turn into registers.
const PROMOTION_BUDGET: u32 = 3000;
const MAX_TURNS: u32 = 64;

pub(in crate::ssa) fn can_unroll(kernel: &Kernel, body: &[Statement]) -> bool {
    contains(
        body,
        &|statement| matches!(statement, Statement::Loop(repeat) if plan(kernel, repeat, &|it| it).is_some()),
    )
}

pub(in crate::ssa) fn unroll(builder: &mut Builder, body: &[Statement]) -> Block {
    Unroller(Copier::new(builder)).rewrite(body)
}

/// How a loop ends: after this many whole turns, at this position of its body.
#[derive(Clone, Copy)]
struct Ending {
    turns: u32,
    position: usize,
}

/// Runs a loop on its constants. `outside` says what the values outside it have become.
fn simulate(kernel: &Kernel, repeat: &Loop, outside: &impl Fn(Value) -> Value, max_turns: u32) -> Option<Ending> {
    let inside: Vec<Value> = repeat.body.iter().flat_map(Statement::results).copied().collect();
    let evaluate = |value, parameters: &FxHashMap<Value, Option<u64>>| {
        constant::evaluate(kernel, value, &|leaf| match parameters.get(&leaf) {
            Some(&bits) => bits,
            None if inside.contains(&leaf) => None,
            None => kernel.constant(outside(leaf)),
        })
    };
    let mut parameters = repeat.carried.iter().map(|it| (it.parameter, kernel.constant(outside(it.first)))).collect();
    let exits: Vec<_> = (repeat.body.iter().enumerate())
        .filter_map(
            |(position, it)| if let Statement::Exit(condition, _) = it { Some((position, *condition)) } else { None },
        )
        .collect();
    for turns in 0..=max_turns {
        for &(position, condition) in &exits {
            if evaluate(condition, &parameters)? == 1 {
                return Some(Ending { turns, position });
            }
        }
        let next = |it: &crate::ssa::Carried| parameters[&it.parameter].and_then(|_| evaluate(it.next, &parameters));
        parameters = repeat.carried.iter().map(|it| (it.parameter, next(it))).collect();
    }
    None
}

/// The size of a block with its loops unrolled, or `None` if one of them cannot be.
fn unrolled_size(kernel: &Kernel, block: &[Statement]) -> Option<u32> {
    let size = |statement: &Statement| match statement {
        Statement::If(choice) => choice.arms.iter().map(|arm| unrolled_size(kernel, &arm.block)).sum(),
        Statement::Loop(repeat) => {
            let turns = simulate(kernel, repeat, &|it| it, MAX_TURNS)?.turns;
            Some(unrolled_size(kernel, &repeat.body)? * turns.max(1)).filter(|&size| size <= PROMOTION_BUDGET)
        }
        _ => Some(cost::of_statement(kernel, statement)),
    };
    block.iter().map(size).sum()
}

fn plan(kernel: &Kernel, repeat: &Loop, outside: &impl Fn(Value) -> Value) -> Option<Ending> {
    let ending = simulate(kernel, repeat, outside, MAX_TURNS)?;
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

struct Unroller<'a>(Copier<'a>);

impl Rewrite for Unroller<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.0.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        let Statement::Loop(repeat) = statement else { return self.copy(statement) };
        let Some(ending) = plan(self.0.builder, repeat, &|value| self.0.mapping.get(value)) else {
            return self.copy(statement);
        };
        let mut values: Vec<_> = repeat.carried.iter().map(|it| self.get(it.first)).collect();
        for _ in 0..ending.turns {
            values = turn(self, repeat, &values, &repeat.body);
        }
        turn(self, repeat, &values, &repeat.body[..ending.position]);
        if let Statement::Exit(_, given) = &repeat.body[ending.position] {
            let results = self.get_all(given);
            self.0.mapping.set_all(&repeat.results, &results);
        }
    }
}

/// Copies statements of a loop's body, less its exits, for one turn. Returns the values for the next.
fn turn(pass: &mut impl Rewrite, repeat: &Loop, values: &[Value], statements: &[Statement]) -> Vec<Value> {
    repeat.carried.iter().zip(values).for_each(|(it, &value)| pass.set(it.parameter, value));
    statements.iter().filter(|it| !matches!(it, Statement::Exit(..))).for_each(|it| pass.statement(it));
    repeat.carried.iter().map(|it| pass.get(it.next)).collect()
}
