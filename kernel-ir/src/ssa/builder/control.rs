//! `if`s, loops and checks, and what their conditions imply.

use super::Builder;
use crate::ssa::{Arm, Binary, Carried, If, Loop, Op, Range, Statement, Type, Value};

/// A loop whose body is being written.
pub(in crate::ssa) struct OpenLoop {
    pub(in crate::ssa) parameters: Vec<Value>,
    first: Vec<Value>,
}

impl Builder {
    /// Takes a `Bool` to have this truth until the open block ends.
    pub(in crate::ssa) fn assume(&mut self, condition: Value, truth: bool) {
        if self.constant(condition).is_none() {
            self.refine(condition, Range::exactly(truth.into()));
        }
        for (part, truth) in self.conjuncts(condition, truth) {
            self.refine(part, Range::exactly(truth.into()));
            if let Op::Binary(op, a, b) = self[part].op
                && self[a].ty == Type::I32
            {
                self.imply_order(op, a, b, truth);
            }
        }
    }

    fn imply_order(&mut self, op: Binary, a: Value, b: Value, truth: bool) {
        if op != Binary::Equal {
            let (least, greatest, gap) = if truth { (a, b, 1) } else { (b, a, 0) };
            let signed = op == Binary::LessSigned;
            let ((low, _), (_, high)) = (self[least].range.bounds(signed), self[greatest].range.bounds(signed));
            self.refine(least, Range::between(low, high - gap));
            self.refine(greatest, Range::between(low + gap, high));
        } else if truth {
            self.refine(a, self[b].range);
            self.refine(b, self[a].range);
        } else if self.constant(b) == Some(0) {
            self.refine(a, Range::between(1, u32::MAX.into()));
        }
    }

    pub(in crate::ssa) fn check(&mut self, ok: Value, site: u32) {
        let ok = self.resolve(ok);
        if !self.is_true(ok) {
            self.push(Statement::Check(ok, site));
            self.assume(ok, true);
        }
    }

    /// Starts the arm that runs when the condition has this truth.
    pub(in crate::ssa) fn open_arm(&mut self, condition: Value, truth: bool) {
        self.open();
        self.assume(condition, truth);
    }

    pub(in crate::ssa) fn close_arm(&mut self, yields: Vec<Value>) -> Arm {
        Arm { block: self.close(), yields }
    }

    /// Joins two arms, and returns the results.
    pub(in crate::ssa) fn join_arms(&mut self, condition: Value, mut arms: [Arm; 2]) -> Vec<Value> {
        let yields = [std::mem::take(&mut arms[0].yields), std::mem::take(&mut arms[1].yields)];
        let mut choice = If { condition, arms, results: Vec::new() };
        let mut results = Vec::new();
        for (&a, &b) in yields[0].iter().zip(&yields[1]) {
            if self.is_visible(a) && self.is_visible(b) {
                results.push(self.select(condition, a, b));
                continue;
            }
            let result = self.joined(self[a].ty, self[a].range.union(self[b].range));
            choice.arms[0].yields.push(a);
            choice.arms[1].yields.push(b);
            choice.results.push(result);
            results.push(result);
        }
        if choice.arms.iter().any(|arm| !arm.block.is_empty()) {
            self.push(Statement::If(Box::new(choice)));
        }
        results
    }

    /// Builds an `if` with `arm`, which is told which side to build and returns what that side yields.
    pub(in crate::ssa) fn branch(
        &mut self,
        condition: Value,
        arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        branch(self, condition, arm)
    }

    /// Starts a loop with these first values, which stay in these ranges.
    pub(in crate::ssa) fn open_loop(&mut self, first: &[(Value, Range)]) -> OpenLoop {
        self.touch_all();
        self.open();
        let parameters = first.iter().map(|&(value, range)| self.joined(self[value].ty, range)).collect();
        OpenLoop { parameters, first: first.iter().map(|&(value, _)| value).collect() }
    }

    /// Leaves the loop, whose body must be the open block, if the condition holds.
    pub(in crate::ssa) fn exit(&mut self, condition: Value, values: Vec<Value>) {
        let condition = self.resolve(condition);
        if self.constant(condition) != Some(0) {
            self.push(Statement::Exit(condition, values));
            self.assume(condition, false);
        }
    }

    /// Ends a loop whose exits give values of these types, and returns its results.
    pub(in crate::ssa) fn close_loop(&mut self, open: OpenLoop, next: &[Value], types: &[Type]) -> Vec<Value> {
        let mut body = self.close();
        let mut exits: Vec<_> = (body.iter_mut())
            .filter_map(|statement| if let Statement::Exit(_, values) = statement { Some(values) } else { None })
            .map(|values| (std::mem::take(values), values))
            .collect();
        let (mut results, mut defined) = (Vec::new(), Vec::new());
        for (position, &ty) in types.iter().enumerate() {
            let first = exits.first().map_or_else(|| self.undefined(ty), |(given, _)| given[position]);
            if self.is_visible(first) && exits.iter().all(|(given, _)| given[position] == first) {
                results.push(first);
                continue;
            }
            let range =
                exits.iter().fold(self[first].range, |range, (given, _)| range.union(self[given[position]].range));
            exits.iter_mut().for_each(|(given, kept)| kept.push(given[position]));
            defined.push(self.joined(ty, range));
            results.extend(defined.last());
        }
        let carried = (open.parameters.iter().zip(&open.first).zip(next))
            .map(|((&parameter, &first), &next)| Carried { parameter, first, next })
            .collect();
        self.push(Statement::Loop(Box::new(Loop { carried, body, results: defined })));
        results
    }

    /// Builds `for (i = start; i < end; i += step)`, or just its body if that runs once. `end + step` may not wrap.
    pub(in crate::ssa) fn count(
        &mut self,
        start: Value,
        end: Value,
        step: u32,
        mut body: impl FnMut(&mut Self, Value),
    ) {
        let ((low, latest), (earliest, high)) = (self[start].range.bounds(false), self[end].range.bounds(false));
        if latest < earliest && high <= low + i64::from(step) {
            return body(self, start);
        }
        let zeros = self[start].range.zeros().min(step.trailing_zeros());
        let open = self.open_loop(&[(start, Range::between(low, latest.max(high + i64::from(step))).aligned(zeros))]);
        let counter = open.parameters[0];
        let more = self.less(counter, end);
        let done = self.not(more);
        self.exit(done, Vec::new());
        body(self, counter);
        let next = self.add(counter, step);
        self.close_loop(open, &[next], &[]);
    }
}

/// Something that holds the builder.
pub(in crate::ssa) trait Builds {
    fn builder(&mut self) -> &mut Builder;
}

impl Builds for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}

/// [`Builder::branch`] for a pass that holds the builder. Only one side is built if the condition is known.
pub(in crate::ssa) fn branch<P: Builds>(
    pass: &mut P,
    condition: Value,
    mut arm: impl FnMut(&mut P, bool) -> Vec<Value>,
) -> Vec<Value> {
    let condition = pass.builder().resolve(condition);
    if let Some(truth) = pass.builder().constant(condition) {
        return arm(pass, truth == 1);
    }
    let arms = [true, false].map(|truth| {
        pass.builder().open_arm(condition, truth);
        let yields = arm(pass, truth);
        pass.builder().close_arm(yields)
    });
    pass.builder().join_arms(condition, arms)
}
