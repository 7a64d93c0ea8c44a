//! Guesses what a tile's conditions will be, tests that in a few scalar instructions, and makes code that relies on it.
//!
//! The guesses are that indices are in range, that guarded work is done, that clamps do nothing, that a quotient is the
//! same in the whole tile, and that its invocations leave a counted loop together. A wrong guess only costs time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bounds::{Bounds, Interval, Term};
use crate::ssa::analysis::{Counter, cost, step_of};
use crate::ssa::builder::Builder;
use crate::ssa::{
    Access, Arm, Binary, Carried, If, Loop, Op, Range, Shape, Statement, Type, Value, Variances, contains,
};

/// A value with no more possibilities than this comes from local ids. Conditions on it split every workgroup.
const LOCAL_SPAN: i64 = 2048;
/// A comparison with a constant up to this is taken to test for an edge.
const EDGE: u64 = 16;

/// How much more an arm counts as the one that is meant to run if it touches a buffer.
const BUFFER_WORK: u32 = 8;

/// An id that takes the values from `first` to `first + span` in the tile.
pub(super) struct Id {
    pub(super) id: Value,
    pub(super) first: Value,
    pub(super) span: u32,
}

pub(super) enum Guess {
    /// Parts of the statement's condition or guard, and their truth.
    Truths(Vec<(Value, bool)>),
    /// The value is this operand.
    Operand(Value),
    /// The quotient, of which the value is itself or the remainder.
    Quotient(Value),
    /// All invocations take as many turns as one that starts from this value.
    Together(Value),
}

/// Guesses by the statement that they are about.
pub(super) type Guesses = FxHashMap<*const Statement, Guess>;

/// Guesses about a block, and the `Bool` that says whether they hold.
pub(super) struct Speculation {
    pub(super) test: Value,
    pub(super) guesses: Guesses,
}

/// Builds the test in the open block. Returns `None` if nothing is to be gained.
pub(super) fn speculate(
    builder: &mut Builder,
    block: &[Statement],
    variances: &Variances,
    ids: &[Id],
) -> Option<Speculation> {
    let mut bounds = Bounds::new(builder, block);
    ids.iter().for_each(|it| bounds.declare_id(it.id, it.first, it.span));
    let span = ids.iter().map(|it| it.span).sum();
    let mut guesser = Guesser {
        bounds,
        variances,
        span,
        guesses: Guesses::default(),
        counting: FxHashSet::default(),
        consecutive: FxHashSet::default(),
        pays: false,
    };
    guesser.block(block, false);
    guesser.pays.then(|| Speculation { test: guesser.bounds.verdict(), guesses: guesser.guesses })
}

struct Guesser<'a> {
    bounds: Bounds<'a>,
    variances: &'a Variances,
    /// About how many invocations the tile has along x.
    span: u32,
    guesses: Guesses,
    /// The values that depend on a loop whose length is not known.
    counting: FxHashSet<Value>,
    /// The values whose lanes the guesses so far make consecutive.
    consecutive: FxHashSet<Value>,
    /// Whether any guess is about something that is not the same throughout the tile.
    pays: bool,
}

impl Guesser<'_> {
    /// `undecided` says whether a condition that is not guessed keeps some invocations out of the block.
    fn block(&mut self, block: &[Statement], undecided: bool) {
        for statement in block {
            let guess = match statement {
                Statement::Let(value) => self.operation(*value, undecided),
                Statement::Store(access, _) => self.guard(*access, undecided),
                Statement::Check(ok, _) => Some(self.condition(*ok, true, true)),
                Statement::If(choice) => self.choice(choice, undecided),
                Statement::Loop(repeat) => self.repeat(repeat, undecided),
                _ => None,
            };
            self.guesses.extend(guess.map(|guess| (std::ptr::from_ref(statement), guess)));
        }
    }

    fn guard(&mut self, access: Access, undecided: bool) -> Option<Guess> {
        (self.bounds.builder[access.memory].is_buffer() || !undecided).then(|| self.condition(access.guard, true, true))
    }

    fn operation(&mut self, value: Value, undecided: bool) -> Option<Guess> {
        let (ty, op) = (self.bounds.builder[value].ty, self.bounds.builder[value].op);
        let mut counts = false;
        op.for_each_operand(|operand| counts |= self.counting.contains(&operand));
        if counts {
            self.counting.insert(value);
        }
        if let Op::Binary(Binary::Add | Binary::Sub, a, b) = op
            && self.changing(a, b).is_some_and(|term| self.is_consecutive(term))
        {
            self.consecutive.insert(value);
        }
        match op {
            Op::Load(access) | Op::Atomic(_, access) => self.guard(access, undecided),
            Op::Select(condition, a, b) if ty == Type::I32 && !counts => self.fallback(value, condition, a, b),
            Op::Binary(op, a, b) if ty == Type::I32 => match op {
                Binary::Min | Binary::Max | Binary::MinSigned | Binary::MaxSigned => self.clamp(value, op, a, b),
                Binary::Div | Binary::DivSigned | Binary::Rem | Binary::RemSigned if !counts => {
                    self.division(value, op, a, b)
                }
                Binary::Shr | Binary::And if !counts => self.division(value, op, a, b),
                _ => None,
            },
            _ => None,
        }
    }

    fn is_local(&self, value: Value) -> bool {
        let (low, high) = self.bounds.builder[value].range.bounds(true);
        high - low <= LOCAL_SPAN
    }

    /// Of two operands, the one that changes in the tile, if the other does not.
    fn changing(&mut self, a: Value, b: Value) -> Option<Value> {
        match (self.bounds.invariant(a), self.bounds.invariant(b)) {
            (None, Some(_)) => Some(a),
            (Some(_), None) => Some(b),
            _ => None,
        }
    }

    fn clamp(&mut self, value: Value, op: Binary, a: Value, b: Value) -> Option<Guess> {
        let free = self.changing(a, b).filter(|&free| !self.is_local(free))?;
        let (limit, signed) = (if free == a { b } else { a }, matches!(op, Binary::MinSigned | Binary::MaxSigned));
        let (least, greatest) =
            if matches!(op, Binary::Min | Binary::MinSigned) { (free, limit) } else { (limit, free) };
        self.bounds.require_below(least, 0, greatest, signed).then_some(())?;
        self.equate(value, free);
        Some(Guess::Operand(free))
    }

    /// Guesses that a choice between a constant and an index gives the index.
    fn fallback(&mut self, value: Value, condition: Value, a: Value, b: Value) -> Option<Guess> {
        let truth = self.bounds.builder.constant(b).is_some();
        let (index, constant) = if truth { (a, b) } else { (b, a) };
        self.bounds.builder.constant(constant)?;
        if self.is_local(index) || self.bounds.invariant(condition).is_some() {
            return None;
        }
        self.bounds.interval(index)?;
        let Op::Binary(op, left, right) = self.bounds.builder[condition].op else { return None };
        self.require(op, left, right, truth).then(|| self.equate(value, index))?;
        Some(Guess::Operand(index))
    }

    /// Takes a value to be another one from here on.
    fn equate(&mut self, value: Value, other: Value) {
        if let Some(hoisted) = self.bounds.invariant(other) {
            self.bounds.declare_invariant(value, hoisted);
        } else if let Some(interval) = self.bounds.interval(other) {
            self.bounds.declare(value, interval);
        }
        self.consecutive.extend(self.is_consecutive(other).then_some(value));
        self.pays = true;
    }

    fn is_consecutive(&self, value: Value) -> bool {
        matches!(self.variances.shape(value), Shape::Strided { step: 1 | -1, .. }) || self.consecutive.contains(&value)
    }

    fn division(&mut self, value: Value, op: Binary, a: Value, b: Value) -> Option<Guess> {
        let divisor = match (op, self.bounds.builder.constant(b)) {
            (Binary::Shr, Some(count @ 0..31)) => self.bounds.builder.int(1 << count),
            (Binary::And, Some(mask)) if (mask + 1).is_power_of_two() => self.bounds.builder.int((mask + 1) as u32),
            (Binary::Shr | Binary::And, _) => return None,
            _ => self.bounds.invariant(b)?,
        };
        let is_wide = self.bounds.builder[divisor].range.bounds(false).1 > self.span.into();
        if !is_wide || self.is_local(a) || self.bounds.invariant(a).is_some() || !self.is_consecutive(a) {
            return None;
        }
        let (dividend, divisor) = (self.bounds.interval(a)?, self.bounds.interval(divisor)?);
        let dividend = self.bounds.confine(dividend, 0, i32::MAX.into());
        let quotients = self.bounds.quotient(dividend.up_to(dividend.low, dividend), divisor);
        let multiple = self.bounds.product(quotients, divisor)?;
        let taken = self.bounds.scale(multiple, -1)?;
        let remainder = self.bounds.sum(dividend, taken)?;
        self.bounds.require_order(remainder.high.plus(1), divisor.low);
        let quotient = self.bounds.narrow(quotients.low);
        if matches!(op, Binary::Div | Binary::DivSigned | Binary::Shr) {
            self.bounds.declare_invariant(value, quotient);
        } else {
            self.bounds.declare(value, remainder);
            self.consecutive.insert(value);
        }
        self.pays = true;
        Some(Guess::Quotient(quotient))
    }

    /// Guesses what it can of a condition. One that is `certain` fails only in a faulty kernel or at an edge.
    fn condition(&mut self, condition: Value, truth: bool, certain: bool) -> Guess {
        let mut parts = self.bounds.builder.conjuncts(condition, truth);
        parts.retain_mut(|(part, truth)| self.comparison(*part, truth, certain).is_some());
        Guess::Truths(parts)
    }

    fn comparison(&mut self, comparison: Value, truth: &mut bool, certain: bool) -> Option<()> {
        if let Some(hoisted) = self.bounds.invariant(comparison) {
            let wanted = if *truth { hoisted } else { self.bounds.builder.not(hoisted) };
            return certain.then(|| self.bounds.require(wanted));
        }
        let Op::Binary(op, a, b) = self.bounds.builder[comparison].op else { return None };
        let changing = self.changing(a, b).filter(|_| self.bounds.builder[a].ty == Type::I32)?;
        if !certain && (self.is_local(changing) || self.counting.contains(&changing)) {
            return None;
        }
        let is_edge = !certain && self.bounds.builder.constant(b).is_some_and(|bound| bound <= EDGE);
        *truth &= !is_edge;
        self.require(op, a, b, *truth).then_some(())
    }

    /// Requires a comparison of which one side changes to have this truth. Says whether it could.
    fn require(&mut self, op: Binary, a: Value, b: Value, truth: bool) -> bool {
        if self.bounds.builder[a].ty != Type::I32 || self.changing(a, b).is_none() {
            return false;
        }
        let signed = op == Binary::LessSigned;
        let is_low = self.bounds.builder.constant(b).is_some_and(|bound| bound <= EDGE);
        let required = match (op, truth) {
            (Binary::Equal, _) => !truth && is_low && self.bounds.require_below(b, 1, a, false),
            (_, true) => self.bounds.require_below(a, 1, b, signed),
            (_, false) => self.bounds.require_below(b, 0, a, signed),
        };
        self.pays |= required;
        required
    }

    fn choice(&mut self, choice: &If, undecided: bool) -> Option<Guess> {
        if let Some(condition) = self.bounds.invariant(choice.condition) {
            let opposite = self.bounds.builder.not(condition);
            for (arm, excused) in choice.arms.iter().zip([opposite, condition]) {
                let outer = self.bounds.enter();
                self.block(&arm.block, undecided);
                self.bounds.leave(outer, excused);
            }
            return None;
        }
        let builder = &*self.bounds.builder;
        let touches_buffer =
            |it: &Statement| builder.access(it).is_some_and(|(access, _)| builder[access.memory].is_buffer());
        let work = |arm: &Arm| {
            cost::size(builder, &arm.block) + if contains(&arm.block, &touches_buffer) { BUFFER_WORK } else { 0 }
        };
        let [accepted, rejected] = choice.arms.each_ref().map(work);
        let likely = accepted > rejected;
        let is_lopsided = accepted.min(rejected) * 2 < accepted.max(rejected);
        let guess = is_lopsided.then(|| self.condition(choice.condition, likely, false));
        let parts = self.bounds.builder.conjuncts(choice.condition, likely);
        let decided = match &guess {
            Some(Guess::Truths(truths)) if truths.iter().any(|truth| !parts.contains(truth)) => Some(!likely),
            Some(Guess::Truths(truths)) if *truths == parts => Some(likely),
            _ => None,
        };
        for (arm, truth) in choice.arms.iter().zip([true, false]) {
            if decided != Some(!truth) {
                self.block(&arm.block, undecided || decided.is_none());
            }
        }
        guess
    }

    /// Bounds on a loop's carried values hold only past its test, so nothing before that is guessed.
    fn repeat(&mut self, repeat: &Loop, undecided: bool) -> Option<Guess> {
        if cost::turns(self.bounds.builder, repeat).is_none() {
            self.counting.extend(repeat.carried.iter().map(|it| it.parameter));
        }
        let Some(counter) = Counter::of(self.bounds.builder, repeat) else {
            self.block(&repeat.body, true);
            return None;
        };
        let guess = self.count(repeat, counter);
        self.block(&repeat.body[counter.position..], undecided);
        guess
    }

    fn count(&mut self, repeat: &Loop, counter: Counter) -> Option<Guess> {
        let bounds = &mut self.bounds;
        let (first, bound) =
            (bounds.number(counter.carried.first, counter.signed)?, bounds.number(counter.bound, counter.signed)?);
        let step = bounds.interval(counter.step)?;
        let least = Range::FULL.bounds(counter.signed).0;
        let first = bounds.confine(first, least, i32::MAX.into());
        let (bound, step) = (bounds.confine(bound, least, 1 << 30), bounds.confine(step, 1, (1 << 30) - 1));
        let last = bound.high.plus(i64::from(counter.inclusive) - 1);
        let mut values = first.up_to(last, bound);

        let is_stepped = bounds.invariant(counter.bound).is_some() && bounds.invariant(counter.step).is_some();
        let is_spread = bounds.invariant(counter.carried.first).is_none();
        let is_close = matches!(self.variances.shape(counter.carried.first), Shape::Strided { step: 1, .. })
            && bounds.builder[counter.step].range.bounds(false).1 > self.span.into();
        let mut guess = None;
        let has_followers =
            repeat.carried.iter().filter(|it| step_of(bounds.builder, repeat, it).is_some()).count() > 1;
        let is_exact = bounds.builder.constant(counter.step) == Some(1) && !has_followers;
        if is_stepped && !is_exact && (!is_spread || is_close) {
            let turns = self.later_turns(first, bound.up_to(last, bound), step)?;
            let bounds = &mut self.bounds;
            let reach = bounds.product(turns, step).and_then(|advance| bounds.sum(first, advance))?;
            values = first.up_to(reach.high, reach);
            if is_spread {
                bounds.require_order(reach.high, last);
                guess = Some(Guess::Together(bounds.narrow(first.low)));
                self.pays = true;
            }
            repeat.carried.iter().for_each(|carried| _ = self.follow(repeat, carried, turns));
        }
        self.bounds.declare(counter.carried.parameter, values);
        guess
    }

    /// How many turns follow the first, for the invocation that starts lowest, and none if it has none at all.
    fn later_turns(&mut self, first: Interval, last: Interval, step: Interval) -> Option<Interval> {
        let lowest = self.bounds.scale(first.up_to(first.low, first), -1)?;
        let distance = self.bounds.sum(last.only_high(), lowest)?;
        let distance = self.bounds.at_least_zero(distance);
        let turns = self.bounds.quotient(distance, step);
        Some(turns.down_to(Term::constant(0)))
    }

    /// Bounds a value that advances in step with the counter.
    fn follow(&mut self, repeat: &Loop, carried: &Carried, turns: Interval) -> Option<()> {
        let step = step_of(self.bounds.builder, repeat, carried)?;
        let (first, step) = (self.bounds.interval(carried.first)?, self.bounds.interval(step)?);
        let advance = self.bounds.product(turns, step)?;
        let values = self.bounds.sum(first, advance)?;
        self.bounds.declare(carried.parameter, values);
        Some(())
    }
}
