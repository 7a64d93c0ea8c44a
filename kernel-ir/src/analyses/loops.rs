//! Proves that loops end, whatever the uniforms, buffers and overrides hold.
//!
//! GPU compilers may assume that a loop ends, so one that does not is undefined behaviour, and must be given a counter.
//! The proof looks at one iteration. It finds an integer variable that every path to the next iteration moves one
//! way, and a comparison on those paths that keeps it from wrapping round. The bound need not be invariant.

use naga::valid::FunctionInfo;
use naga::{
    BinaryOperator as Op, Block, Expression, Function, Handle, Literal, LocalVariable, ScalarKind, Statement,
    TypeInner, UnaryOperator,
};
use rustc_hash::FxHashMap;

use super::reach::{each_statement, root};

/// What is known of whether a loop ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It does.
    Certain,
    /// It does, if only finitely many iterations find `bound` beyond `limit`: there the variable might wrap round.
    Within {
        /// The comparison. It is evaluated in the loop's body, at a place from which `break` leaves the loop.
        test: Handle<Expression>,
        /// Its operand that bounds the variable.
        bound: Handle<Expression>,
        /// The furthest safe value of `bound`.
        limit: i128,
        /// Whether beyond means greater.
        rising: bool,
    },
    /// Nothing.
    Unknown,
}

/// Analyses a statement of `function`. One that is no loop ends.
pub fn ending(module: &naga::Module, function: &Function, info: &FunctionInfo, statement: &Statement) -> Ending {
    let Statement::Loop { body, continuing, break_if } = statement else { return Ending::Certain };
    let mut iteration =
        Iteration { module, function, info, loads: FxHashMap::default(), continues: None, open: Vec::new() };
    let mut state = iteration.block(body, Some(State::default()), true);
    state = merge(state, iteration.continues.take());
    let Some(mut state) = iteration.block(continuing, state, false) else { return Ending::Certain };
    if let Some(condition) = *break_if {
        state.facts.extend(iteration.implied(condition, false, DEPTH).unwrap_or_default());
    }
    let mut best = Ending::Unknown;
    for (local, held) in &state.stored {
        for fact in &state.facts {
            match iteration.progress(*local, held, fact) {
                Some(Ending::Certain) => return Ending::Certain,
                found => best = found.unwrap_or(best),
            }
        }
    }
    best
}

/// How far into a condition's operands the proof looks.
const DEPTH: u32 = 8;

/// A value in terms of the iteration's start.
#[derive(Clone, Copy, PartialEq)]
enum Term {
    /// What the variable held then.
    Start(Handle<LocalVariable>),
    Value(Handle<Expression>),
}

/// `subject op bound`, as found by the comparison `test`.
#[derive(Clone, Copy, PartialEq)]
struct Fact {
    subject: Term,
    op: Op,
    bound: Handle<Expression>,
    test: Handle<Expression>,
}

/// What follows from a truth value. `None` means that it cannot occur.
type Implied = Option<Vec<Fact>>;

/// What a variable was last given.
#[derive(Clone, PartialEq)]
enum Held {
    Term(Term),
    /// A truth value, with what follows from false and from true.
    Truth([Implied; 2]),
    Unknown,
}

/// What holds on all paths to a place.
#[derive(Clone, Default)]
struct State {
    stored: Vec<(Handle<LocalVariable>, Held)>,
    facts: Vec<Fact>,
}

impl State {
    fn get(&self, local: Handle<LocalVariable>) -> Held {
        self.stored
            .iter()
            .find(|(other, _)| *other == local)
            .map_or(Held::Term(Term::Start(local)), |(_, held)| held.clone())
    }

    fn set(&mut self, local: Handle<LocalVariable>, held: Held) {
        self.stored.retain(|(other, _)| *other != local);
        self.stored.push((local, held));
    }
}

fn both(a: Implied, b: Implied) -> Implied {
    /// More facts than this only cost time.
    const MAX_FACTS: usize = 32;
    let mut facts = b?;
    for fact in a? {
        if facts.len() < MAX_FACTS && !facts.contains(&fact) {
            facts.push(fact);
        }
    }
    Some(facts)
}

fn either(a: Implied, b: Implied) -> Implied {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.into_iter().filter(|fact| b.contains(fact)).collect()),
        (a, b) => a.or(b),
    }
}

fn merge(a: Option<State>, b: Option<State>) -> Option<State> {
    let (a, b) = match (a, b) {
        (Some(a), Some(b)) => (a, b),
        (a, b) => return a.or(b),
    };
    let mut merged = State::default();
    for &(local, _) in a.stored.iter().chain(&b.stored) {
        let held = match (a.get(local), b.get(local)) {
            (Held::Truth(x), Held::Truth(y)) => {
                let on = |state: &State, implied: &Implied| both(implied.clone(), Some(state.facts.clone()));
                Held::Truth([0, 1].map(|truth| either(on(&a, &x[truth]), on(&b, &y[truth]))))
            }
            (x, y) if x == y => x,
            _ => Held::Unknown,
        };
        merged.set(local, held);
    }
    merged.facts = either(Some(a.facts), Some(b.facts))?;
    Some(merged)
}

struct Iteration<'a> {
    module: &'a naga::Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    /// What each load of a local variable gave.
    loads: FxHashMap<Handle<Expression>, Held>,
    continues: Option<State>,
    /// The comparisons after which a `break` would leave the loop.
    open: Vec<Handle<Expression>>,
}

impl Iteration<'_> {
    /// Returns the state at the block's end, unless no path gets there.
    fn block(&mut self, block: &Block, mut state: Option<State>, can_break: bool) -> Option<State> {
        for statement in block {
            state = self.statement(statement, state?, can_break);
        }
        state
    }

    fn statement(&mut self, statement: &Statement, mut state: State, can_break: bool) -> Option<State> {
        match *statement {
            Statement::Emit(ref range) => range.clone().for_each(|handle| self.emit(handle, &state, can_break)),
            Statement::Store { pointer, value } => match self.function.expressions[pointer] {
                Expression::LocalVariable(local) => state.set(local, self.held(value)),
                _ => self.forget(pointer, &mut state),
            },
            Statement::Block(ref block) => return self.block(block, Some(state), can_break),
            Statement::If { condition, ref accept, ref reject } => {
                let [accepted, rejected] = [(accept, true), (reject, false)].map(|(block, truth)| {
                    let facts = both(self.implied(condition, truth, DEPTH), Some(state.facts.clone()))?;
                    self.block(block, Some(State { stored: state.stored.clone(), facts }), can_break)
                });
                return merge(accepted, rejected);
            }
            Statement::Break | Statement::Return { .. } => return None,
            Statement::Continue => {
                self.continues = merge(self.continues.take(), Some(state));
                return None;
            }
            Statement::Call { ref arguments, .. } => arguments.iter().for_each(|&given| self.forget(given, &mut state)),
            Statement::Loop { ref body, ref continuing, .. } => _ = self.pass_over(&[body, continuing], &mut state),
            Statement::Switch { ref cases, .. } => {
                let blocks: Vec<_> = cases.iter().map(|case| &case.body).collect();
                if self.pass_over(&blocks, &mut state) {
                    self.continues = merge(self.continues.take(), Some(state.clone()));
                }
            }
            _ => {}
        }
        Some(state)
    }

    fn emit(&mut self, handle: Handle<Expression>, state: &State, can_break: bool) {
        match self.function.expressions[handle] {
            Expression::Load { pointer } => {
                if let Expression::LocalVariable(local) = self.function.expressions[pointer] {
                    self.loads.insert(handle, state.get(local));
                }
            }
            Expression::Binary { op: Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual, .. } if can_break => {
                self.open.push(handle);
            }
            _ => {}
        }
    }

    fn forget(&self, pointer: Handle<Expression>, state: &mut State) {
        if let Expression::LocalVariable(local) = self.function.expressions[root(self.function, pointer)]
            && self.inner(pointer).pointer_space().is_some()
        {
            state.set(local, Held::Unknown);
        }
    }

    /// Forgets all that some blocks may store to, and returns whether they have a `continue`.
    fn pass_over(&self, blocks: &[&Block], state: &mut State) -> bool {
        let mut continues = false;
        for block in blocks {
            each_statement(block, &mut |statement, _| match statement {
                Statement::Store { pointer, .. } => self.forget(*pointer, state),
                Statement::Call { arguments, .. } => arguments.iter().for_each(|&given| self.forget(given, state)),
                Statement::Continue => continues = true,
                _ => {}
            });
        }
        continues
    }

    fn inner(&self, expression: Handle<Expression>) -> &TypeInner {
        self.info[expression].ty.inner_with(&self.module.types)
    }

    fn term(&self, expression: Handle<Expression>) -> Term {
        match self.loads.get(&expression) {
            Some(&Held::Term(term)) => term,
            _ => Term::Value(expression),
        }
    }

    fn held(&self, value: Handle<Expression>) -> Held {
        match self.inner(value) {
            TypeInner::Scalar(naga::Scalar::BOOL) => {
                Held::Truth([false, true].map(|truth| self.implied(value, truth, DEPTH)))
            }
            _ => Held::Term(self.term(value)),
        }
    }

    fn implied(&self, condition: Handle<Expression>, truth: bool, depth: u32) -> Implied {
        let Some(depth) = depth.checked_sub(1) else { return Some(Vec::new()) };
        match self.function.expressions[condition] {
            Expression::Literal(Literal::Bool(value)) => (value == truth).then(Vec::new),
            Expression::Unary { op: UnaryOperator::LogicalNot, expr } => self.implied(expr, !truth, depth),
            Expression::Binary {
                op: op @ (Op::And | Op::LogicalAnd | Op::InclusiveOr | Op::LogicalOr),
                left,
                right,
            } => {
                let combine = if matches!(op, Op::And | Op::LogicalAnd) == truth { both } else { either };
                combine(self.implied(left, truth, depth), self.implied(right, truth, depth))
            }
            Expression::Binary { op, left, right } => {
                let fact = |subject, op, bound| Fact { subject: self.term(subject), op, bound, test: condition };
                let op = if truth { op } else { negated(op) };
                Some(vec![fact(left, op, right), fact(right, mirrored(op), left)])
            }
            _ => match self.loads.get(&condition) {
                Some(Held::Truth(implied)) => implied[usize::from(truth)].clone(),
                _ => Some(Vec::new()),
            },
        }
    }

    fn constant(&self, expression: Handle<Expression>) -> Option<i128> {
        let mut expression = &self.function.expressions[expression];
        while let Expression::Constant(constant) = *expression {
            expression = &self.module.global_expressions[self.module.constants[constant].init];
        }
        match *expression {
            Expression::Literal(Literal::U32(value)) => Some(value.into()),
            Expression::Literal(Literal::I32(value)) => Some(value.into()),
            Expression::Literal(Literal::U64(value)) => Some(value.into()),
            Expression::Literal(Literal::I64(value)) => Some(value.into()),
            _ => None,
        }
    }

    /// What follows if a variable ends each iteration as `held`, and `fact` holds in each.
    fn progress(&self, local: Handle<LocalVariable>, held: &Held, fact: &Fact) -> Option<Ending> {
        let &Held::Term(Term::Value(next)) = held else { return None };
        let Expression::Binary { op, left, right } = self.function.expressions[next] else { return None };
        let start = Term::Start(local);
        let (moved, step) = if op == Op::Add && self.term(right) == start { (right, left) } else { (left, right) };
        // A fact about the new value is one about the next iteration's start.
        if self.term(moved) != start || (fact.subject != start && fact.subject != Term::Value(next)) {
            return None;
        }
        let (min, max) = range_of(self.inner(next))?;
        let (step, bound) = (self.constant(step)?, self.constant(fact.bound));
        let slack = i128::from(matches!(fact.op, Op::Less | Op::Greater));
        let step = match op {
            Op::Add => step,
            Op::Subtract => -step,
            Op::ShiftRight | Op::Divide => {
                let shrinks = if op == Op::Divide { step >= 2 } else { (1..32).contains(&step) };
                let is_positive = match fact.op {
                    Op::Greater | Op::GreaterEqual => bound.unwrap_or(min) + slack >= 1,
                    _ => fact.op == Op::NotEqual && min == 0 && bound == Some(0),
                };
                return (shrinks && is_positive).then_some(Ending::Certain);
            }
            _ => return None,
        };
        let (rising, limit) = match fact.op {
            // Steps of one meet every value.
            Op::NotEqual => return (step.abs() == 1 && bound.is_some()).then_some(Ending::Certain),
            Op::Less | Op::LessEqual if step > 0 => (true, max - step + slack),
            Op::Greater | Op::GreaterEqual if step < 0 => (false, min - step - slack),
            _ => return None,
        };
        let is_safe = if rising { bound.unwrap_or(max) <= limit } else { bound.unwrap_or(min) >= limit };
        if is_safe {
            return Some(Ending::Certain);
        }
        let can_guard = bound.is_none() && fact.subject == start && self.open.contains(&fact.test);
        can_guard.then_some(Ending::Within { test: fact.test, bound: fact.bound, limit, rising })
    }
}

/// The least and greatest value of an integer type of 32 or 64 bits.
fn range_of(ty: &TypeInner) -> Option<(i128, i128)> {
    let &TypeInner::Scalar(naga::Scalar { kind, width: width @ (4 | 8) }) = ty else { return None };
    let half = 1i128 << (8 * width - 1);
    match kind {
        ScalarKind::Uint => Some((0, 2 * half - 1)),
        ScalarKind::Sint => Some((-half, half - 1)),
        _ => None,
    }
}

/// The opposite of a comparison of integers. Any other operator gives one that says nothing.
fn negated(op: Op) -> Op {
    match op {
        Op::Less => Op::GreaterEqual,
        Op::LessEqual => Op::Greater,
        Op::Greater => Op::LessEqual,
        Op::GreaterEqual => Op::Less,
        Op::Equal => Op::NotEqual,
        _ => Op::Equal,
    }
}

fn mirrored(op: Op) -> Op {
    match op {
        Op::Less => Op::Greater,
        Op::LessEqual => Op::GreaterEqual,
        Op::Greater => Op::Less,
        Op::GreaterEqual => Op::LessEqual,
        other => other,
    }
}
