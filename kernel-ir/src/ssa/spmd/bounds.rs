//! Code that computes, before a tile runs, bounds on the integers in it.
//!
//! A value's [`Interval`] holds a 64-bit number that equals it modulo 2^32, in every invocation of the tile and every
//! turn of its loops. That is so only if the requirements that were made on the way all hold.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Op, Range, Statement, Type, Unary, Value, walk};

/// Keeps sums and constant multiples far from overflowing.
const MAX_MAGNITUDE: i64 = 1 << 60;
const MAX_FACTOR: i64 = i32::MAX as i64;
/// How deep an expression is followed.
const MAX_DEPTH: u32 = 48;

/// An `I64`, if any, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Term(Option<Value>, i64);

impl Term {
    pub(super) fn constant(number: i64) -> Self {
        Self(None, number)
    }

    pub(super) fn plus(self, number: i64) -> Self {
        Self(self.0, self.1 + number)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) low: Term,
    pub(super) high: Term,
    /// What is known of both ends without running.
    limits: (i64, i64),
}

impl Interval {
    fn fixed(low: i64, high: i64) -> Self {
        Self { low: Term::constant(low), high: Term::constant(high), limits: (low, high) }
    }

    /// From the low end of this interval to `high`, which lies within `top`'s limits or a little below.
    pub(super) fn up_to(self, high: Term, top: Self) -> Self {
        Self { low: self.low, high, limits: (self.limits.0, self.limits.1.max(top.limits.1)) }
    }

    pub(super) fn only_high(self) -> Self {
        Self { low: self.high, high: self.high, limits: (self.limits.0 - 1, self.limits.1) }
    }

    /// With the low end replaced by one that is no less than zero.
    pub(super) fn down_to(self, low: Term) -> Self {
        Self { low, ..self }
    }
}

/// What has been required, and found, under one condition.
#[derive(Clone, Default)]
pub(super) struct Findings {
    intervals: FxHashMap<Value, Option<Interval>>,
    /// `left + slack <= right`.
    orders: Vec<(Option<Value>, i64, Option<Value>)>,
    conditions: Vec<Value>,
}

pub(super) struct Bounds<'a> {
    pub(super) builder: &'a mut Builder,
    /// Values that the tile's code defines, and the ids.
    inner: FxHashSet<Value>,
    /// Copies, made before the tile, of the values that are the same throughout it.
    hoisted: FxHashMap<Value, Option<Value>>,
    findings: Findings,
    depth: u32,
}

impl<'a> Bounds<'a> {
    pub(super) fn new(builder: &'a mut Builder, block: &[Statement]) -> Self {
        let mut inner = FxHashSet::default();
        walk(block, &mut |statement| {
            inner.extend(statement.results());
            if let Statement::Loop(repeat) = statement {
                inner.extend(repeat.carried.iter().map(|it| it.parameter));
            }
        });
        Self { builder, inner, hoisted: FxHashMap::default(), findings: Findings::default(), depth: 0 }
    }

    /// Says that an id lies between `first` and `first + span`.
    pub(super) fn declare_id(&mut self, id: Value, first: Value, span: u32) {
        let start = self.exactly(first, false);
        self.inner.insert(id);
        self.hoisted.insert(id, (span == 0 && !self.builder[id].op.floats()).then_some(first));
        let (high, limits) = (start.low.plus(span.into()), (start.limits.0, start.limits.1 + i64::from(span)));
        self.declare(id, Interval { high, limits, ..start });
    }

    pub(super) fn declare(&mut self, value: Value, interval: Interval) {
        self.findings.intervals.insert(value, Some(interval));
    }

    /// Says that a value is this one, from before the tile.
    pub(super) fn declare_invariant(&mut self, value: Value, hoisted: Value) {
        self.hoisted.insert(value, Some(hoisted));
    }

    /// A copy before the tile of a value that is the same throughout it.
    pub(super) fn invariant(&mut self, value: Value) -> Option<Value> {
        if !self.inner.contains(&value) {
            return Some(value);
        }
        if let Some(&known) = self.hoisted.get(&value) {
            return known;
        }
        let (ty, op) = (self.builder[value].ty, self.builder[value].op);
        let mut is_invariant = op.is_pure() && self.depth < MAX_DEPTH;
        self.depth += 1;
        let op = op.map(|operand| {
            let hoisted = if is_invariant { self.invariant(operand) } else { None };
            is_invariant = hoisted.is_some();
            hoisted.unwrap_or(operand)
        });
        self.depth -= 1;
        let hoisted = is_invariant.then(|| self.builder.operation(ty, op));
        self.hoisted.insert(value, hoisted);
        hoisted
    }

    /// The number that an `I32` from before the tile is.
    fn exactly(&mut self, value: Value, signed: bool) -> Interval {
        let limits = self.builder[value].range.bounds(signed);
        if limits.0 == limits.1 {
            return Interval::fixed(limits.0, limits.0);
        }
        let extension = if limits.0 < 0 { Unary::SignExtend } else { Unary::ZeroExtend };
        let term = Term(Some(self.builder.convert(extension, Type::I64, value)), 0);
        Interval { low: term, high: term, limits }
    }

    /// An interval that, if it lies within the type read with this sign, holds the value's own number.
    pub(super) fn number(&mut self, value: Value, signed: bool) -> Option<Interval> {
        match self.invariant(value) {
            Some(hoisted) => Some(self.exactly(hoisted, signed)),
            None => self.interval(value),
        }
    }

    pub(super) fn interval(&mut self, value: Value) -> Option<Interval> {
        if let Some(&known) = self.findings.intervals.get(&value) {
            return known;
        }
        self.depth += 1;
        let computed = if self.depth < MAX_DEPTH { self.compute(value) } else { None };
        self.depth -= 1;
        let interval = computed.or_else(|| {
            let (low, high) = self.builder[value].range.bounds(true);
            (high - low < 1 << 16).then(|| Interval::fixed(low, high))
        });
        self.findings.intervals.insert(value, interval);
        interval
    }

    fn compute(&mut self, value: Value) -> Option<Interval> {
        // Keeping constant terms apart lets neighbouring accesses share one requirement.
        let is_offset = matches!(self.builder.split_constant(value), (Some(_), offset) if offset != 0);
        if !is_offset && let Some(hoisted) = self.invariant(value) {
            return Some(self.exactly(hoisted, true));
        }
        let Op::Binary(op, a, b) = self.builder[value].op else { return None };
        if !matches!(
            op,
            Binary::Add | Binary::Sub | Binary::Mul | Binary::Shr | Binary::Div | Binary::Rem | Binary::Min
        ) {
            return None;
        }
        if matches!(op, Binary::Rem | Binary::Min) {
            let limit = self.invariant(b).or_else(|| self.invariant(a).filter(|_| op == Binary::Min))?;
            let limit = self.exactly(limit, false);
            let least = i64::from(op == Binary::Rem);
            self.confine(limit, least, u32::MAX.into());
            return Some(Interval::fixed(0, 0).up_to(limit.high.plus(-least), limit));
        }
        let (left, right) = (self.interval(a)?, self.interval(b)?);
        match op {
            Binary::Add => self.sum(left, right),
            Binary::Sub => {
                let negated = self.scale(right, -1)?;
                self.sum(left, negated)
            }
            Binary::Mul => self.product(left, right),
            _ => {
                let divisor = match (op, right.limits) {
                    (Binary::Div, _) => right,
                    (_, (count @ 0..32, same)) if count == same => Interval::fixed(1 << count, 1 << count),
                    _ => return None,
                };
                Some(self.quotient(left, divisor))
            }
        }
    }

    pub(super) fn quotient(&mut self, dividend: Interval, divisor: Interval) -> Interval {
        let (dividend, divisor) =
            (self.confine(dividend, 0, u32::MAX.into()), self.confine(divisor, 1, u32::MAX.into()));
        let mut divide = |dividend, divisor| {
            // Dividing in 32 bits is cheaper.
            let (dividend, divisor) = (self.narrow(dividend), self.narrow(divisor));
            let quotient = self.builder.div(dividend, divisor);
            Term(Some(self.builder.convert(Unary::ZeroExtend, Type::I64, quotient)), 0)
        };
        let (low, high) = (divide(dividend.low, divisor.high), divide(dividend.high, divisor.low));
        Interval { low, high, limits: (0, dividend.limits.1) }
    }

    pub(super) fn sum(&mut self, left: Interval, right: Interval) -> Option<Interval> {
        let limits = (left.limits.0 + right.limits.0, left.limits.1 + right.limits.1);
        let mut add =
            |a: Term, b: Term| Term(a.0.zip(b.0).map(|(a, b)| self.builder.add(a, b)).or(a.0).or(b.0), a.1 + b.1);
        let (low, high) = (add(left.low, right.low), add(left.high, right.high));
        Self::if_small(Interval { low, high, limits })
    }

    pub(super) fn scale(&mut self, interval: Interval, factor: i64) -> Option<Interval> {
        let limits = (interval.limits.0.checked_mul(factor)?, interval.limits.1.checked_mul(factor)?);
        let mut scale =
            |term: Term| Some(Term(term.0.map(|it| self.builder.mul(it, factor)), term.1.checked_mul(factor)?));
        let (low, high) = (scale(interval.low)?, scale(interval.high)?);
        let reversed = Interval { low: high, high: low, limits: (limits.1, limits.0) };
        Self::if_small(if factor < 0 { reversed } else { Interval { low, high, limits } })
    }

    /// The greater of zero and the high end.
    pub(super) fn at_least_zero(&mut self, interval: Interval) -> Interval {
        let high = self.wide(interval.high);
        let term = Term(Some(self.builder.apply(Binary::MaxSigned, high, 0)), 0);
        Interval { low: term, high: term, limits: (0, interval.limits.1.max(0)) }
    }

    fn if_small(interval: Interval) -> Option<Interval> {
        let numbers = [interval.limits.0, interval.limits.1, interval.low.1, interval.high.1];
        numbers.iter().all(|number| (-MAX_MAGNITUDE..MAX_MAGNITUDE).contains(number)).then_some(interval)
    }

    pub(super) fn product(&mut self, left: Interval, right: Interval) -> Option<Interval> {
        if right.limits.0 == right.limits.1 {
            return self.scale(left, right.limits.0);
        }
        let (left, right) = (self.confine(left, 0, MAX_FACTOR), self.confine(right, 0, MAX_FACTOR));
        let mut multiply = |a, b| {
            let (a, b) = (self.wide(a), self.wide(b));
            Term(Some(self.builder.mul(a, b)), 0)
        };
        let (low, high) = (multiply(left.low, right.low), multiply(left.high, right.high));
        Some(self.confine(Interval { low, high, limits: (0, left.limits.1 * right.limits.1) }, 0, u32::MAX.into()))
    }

    /// Requires an interval to lie within these numbers.
    pub(super) fn confine(&mut self, interval: Interval, least: i64, greatest: i64) -> Interval {
        if interval.limits.0 < least {
            self.require_order(Term::constant(least), interval.low);
        }
        if interval.limits.1 > greatest {
            self.require_order(interval.high, Term::constant(greatest));
        }
        Interval {
            limits: (interval.limits.0.clamp(least, greatest), interval.limits.1.clamp(least, greatest)),
            ..interval
        }
    }

    /// Requires `a + gap <= b` of two `I32`s, read with this sign. Says whether it could.
    pub(super) fn require_below(&mut self, a: Value, gap: i64, b: Value, signed: bool) -> bool {
        let Some((a, b)) = self.number(a, signed).zip(self.number(b, signed)) else { return false };
        let (least, greatest) = Range::FULL.bounds(signed);
        self.confine(a, least, MAX_MAGNITUDE);
        self.confine(b, -MAX_MAGNITUDE, greatest);
        self.require_order(a.high.plus(gap), b.low);
        true
    }

    pub(super) fn require_order(&mut self, left: Term, right: Term) {
        let slack = left.1 - right.1;
        match self.findings.orders.iter_mut().rev().take(64).find(|it| it.0 == left.0 && it.2 == right.0) {
            Some(earlier) => earlier.1 = earlier.1.max(slack),
            None => self.findings.orders.push((left.0, slack, right.0)),
        }
    }

    pub(super) fn require(&mut self, condition: Value) {
        self.findings.conditions.push(condition);
    }

    fn wide(&mut self, term: Term) -> Value {
        let base = term.0.unwrap_or_else(|| self.builder.bits(Type::I64, 0));
        self.builder.add(base, term.1)
    }

    pub(super) fn narrow(&mut self, term: Term) -> Value {
        let wide = self.wide(term);
        self.builder.convert(Unary::Truncate, Type::I32, wide)
    }

    /// Starts requirements that need only hold under some condition. Give the result to [`Self::leave`].
    pub(super) fn enter(&mut self) -> Findings {
        let inner = Findings { intervals: self.findings.intervals.clone(), ..Findings::default() };
        std::mem::replace(&mut self.findings, inner)
    }

    pub(super) fn leave(&mut self, outer: Findings, excused: Value) {
        let met = self.verdict();
        self.findings = outer;
        let fine = self.builder.or(met, excused);
        self.require(fine);
    }

    /// Whether all requirements are met.
    pub(super) fn verdict(&mut self) -> Value {
        let mut all = std::mem::take(&mut self.findings.conditions);
        for (left, slack, right) in std::mem::take(&mut self.findings.orders) {
            let (left, right) = (self.wide(Term(left, slack)), self.wide(Term(right, 0)));
            let broken = self.builder.less_signed(right, left);
            all.push(self.builder.not(broken));
        }
        all.push(self.builder.truth(true));
        self.builder.reduce(Binary::And, &all)
    }
}
