//! Loops that count.

use crate::ssa::builder::Builder;
use crate::ssa::rewrite::Mapping;
use crate::ssa::{Binary, Carried, Kernel, Loop, Op, Range, Statement, Type, Unary, Value};

/// A loop that begins by leaving unless `counter < bound` (or `<=`), and adds a fixed step in each turn.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) carried: Carried,
    pub(crate) step: Value,
    pub(crate) bound: Value,
    pub(crate) signed: bool,
    pub(crate) inclusive: bool,
    /// Where the test stands in the body. Only `Let`s come before it.
    pub(crate) position: usize,
}

impl Counter {
    pub(crate) fn of(kernel: &Kernel, repeat: &Loop) -> Option<Self> {
        let position = repeat.body.iter().position(|statement| !matches!(statement, Statement::Let(_)))?;
        let Statement::Exit(condition, _) = repeat.body[position] else { return None };
        let (test, inclusive) = match kernel[condition].op {
            Op::Unary(Unary::Not, test) => (test, false),
            _ => (condition, true),
        };
        let Op::Binary(order @ (Binary::Less | Binary::LessSigned), a, b) = kernel[test].op else { return None };
        let (parameter, bound) = if inclusive { (b, a) } else { (a, b) };
        let carried = *repeat.carried.iter().find(|it| it.parameter == parameter)?;
        let step = step_of(kernel, repeat, &carried)?;
        let signed = order == Binary::LessSigned;
        is_invariant(repeat, bound).then_some(Self { carried, step, bound, signed, inclusive, position })
    }

    /// Builds the test that ends the loop, on other values.
    pub(in crate::ssa) fn is_done(self, builder: &mut Builder, counter: Value, bound: Value) -> Value {
        let order = if self.signed { Binary::LessSigned } else { Binary::Less };
        if self.inclusive {
            return builder.binary(order, bound, counter);
        }
        let more = builder.binary(order, counter, bound);
        builder.not(more)
    }
}

/// What each turn adds to a carried `I32`, if that is always the same.
pub(in crate::ssa) fn step_of(kernel: &Kernel, repeat: &Loop, carried: &Carried) -> Option<Value> {
    let Op::Binary(Binary::Add, a, b) = kernel[carried.next].op else { return None };
    let step = if a == carried.parameter { b } else { Some(a).filter(|_| b == carried.parameter)? };
    (kernel[step].ty == Type::I32 && is_invariant(repeat, step)).then_some(step)
}

/// For a value that the top of a loop's body can see: whether it comes from outside.
fn is_invariant(repeat: &Loop, value: Value) -> bool {
    repeat.carried.iter().all(|it| it.parameter != value)
        && repeat.body.iter().all(|statement| !statement.results().contains(&value))
}

/// The range of a carried value in every turn, given what the values outside the loop have become.
pub(in crate::ssa) fn carried_range(kernel: &Kernel, repeat: &Loop, carried: &Carried, mapping: &Mapping) -> Range {
    if kernel[carried.parameter].ty != Type::I32 {
        return Range::FULL;
    }
    let range = |value| kernel[mapping.get(value)].range;
    let first = range(carried.first);
    if let Op::Binary(op @ (Binary::Shr | Binary::ShrSigned), shrinking, count) = kernel[carried.next].op
        && shrinking == carried.parameter
        && kernel.constant(count).is_some()
        && (op == Binary::Shr || first.is_non_negative())
    {
        return Range::between(0, first.bounds(false).1);
    }
    let Some(step) = step_of(kernel, repeat, carried) else { return Range::FULL };
    let zeros = first.zeros().min(range(step).zeros());
    let Some(counter) = Counter::of(kernel, repeat).filter(|it| it.carried.parameter == carried.parameter) else {
        return Range::FULL.aligned(zeros);
    };
    let (low, high) = first.bounds(counter.signed);
    let last = range(counter.bound).bounds(counter.signed).1 - i64::from(!counter.inclusive);
    let past = last + range(step).bounds(false).1;
    let wraps = past > Range::FULL.bounds(counter.signed).1;
    (if wraps { Range::FULL } else { Range::between(low, high.max(past)) }).aligned(zeros)
}
