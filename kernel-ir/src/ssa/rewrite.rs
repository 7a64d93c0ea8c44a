//! Copies code through the builder, which is how every pass works: it overrides the statements that it cares about.
//!
//! A plain copy already simplifies. It also turns small pure `if`s into selects, and lifts invariants out of loops.

use rustc_hash::FxHashSet;

use super::analysis::{carried_range, cost};
use super::builder::{Builder, Builds, branch};
use super::{Access, Block, Carried, If, Loop, Op, Statement, Type, Value};

/// The cost up to which both arms of a pure `if` are computed.
const SELECT_BUDGET: u32 = 12;

/// What old values have become. Any other stands for itself.
#[derive(Clone)]
pub(super) struct Mapping(Vec<u32>);

impl Mapping {
    pub(super) fn new(builder: &Builder) -> Self {
        Self(vec![0; builder.values.len()])
    }

    pub(super) fn get(&self, old: Value) -> Value {
        if old.index() >= self.0.len() || self.0[old.index()] == 0 { old } else { Value(self.0[old.index()] - 1) }
    }

    pub(super) fn get_all(&self, old: &[Value]) -> Vec<Value> {
        old.iter().map(|&value| self.get(value)).collect()
    }

    pub(super) fn set(&mut self, old: Value, new: Value) {
        self.0[old.index()] = new.0 + 1;
    }

    pub(super) fn set_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.set(old, new));
    }
}

/// The state that every rewrite has.
pub(super) struct Copier<'a> {
    pub(super) builder: &'a mut Builder,
    pub(super) mapping: Mapping,
}

impl<'a> Copier<'a> {
    pub(super) fn new(builder: &'a mut Builder) -> Self {
        Self { mapping: Mapping::new(builder), builder }
    }

    pub(super) fn access(&self, old: Access) -> Access {
        old.map(|value| self.mapping.get(value))
    }

    /// The operation of an old value, on the new operands.
    pub(super) fn operation(&self, old: Value) -> Op {
        self.builder[old].op.map(|operand| self.mapping.get(operand))
    }
}

impl Rewrite for Copier<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        (self.builder, &mut self.mapping)
    }
}

impl<T: Rewrite> Builds for T {
    fn builder(&mut self) -> &mut Builder {
        self.parts().0
    }
}

pub(super) trait Rewrite: Sized {
    /// The builder, and what old values have become.
    fn parts(&mut self) -> (&mut Builder, &mut Mapping);

    /// Rewrites one statement into the open block.
    fn statement(&mut self, statement: &Statement) {
        self.copy(statement);
    }

    /// Rewrites a block into a new one.
    fn rewrite(&mut self, block: &[Statement]) -> Block {
        self.builder().open();
        self.statements(block);
        self.builder().close()
    }

    fn get(&mut self, old: Value) -> Value {
        self.parts().1.get(old)
    }

    fn get_all(&mut self, old: &[Value]) -> Vec<Value> {
        self.parts().1.get_all(old)
    }

    fn set(&mut self, old: Value, new: Value) {
        self.parts().1.set(old, new);
    }

    fn statements(&mut self, block: &[Statement]) {
        for statement in block {
            if let Statement::Let(old) = *statement {
                let builder = self.builder();
                builder.span = builder[old].span;
            }
            self.statement(statement);
        }
    }

    /// Rewrites what stays inside a loop.
    fn loop_body(&mut self, body: Vec<&Statement>) {
        body.into_iter().for_each(|statement| self.statement(statement));
    }

    /// Copies a statement itself, and rewrites those nested in it.
    fn copy(&mut self, statement: &Statement) {
        let (builder, mapping) = self.parts();
        match statement {
            Statement::Let(old) => {
                let new = builder.operation(builder[*old].ty, builder[*old].op.map(|operand| mapping.get(operand)));
                mapping.set(*old, new);
            }
            Statement::Store(access, value) => builder.store(access.map(|it| mapping.get(it)), mapping.get(*value)),
            Statement::Check(ok, site) => builder.check(mapping.get(*ok), *site),
            Statement::Barrier(scope) => builder.barrier(*scope),
            Statement::Fence(_) | Statement::Signal(_) => builder.order(statement.clone()),
            Statement::Exit(when, values) => builder.exit(mapping.get(*when), mapping.get_all(values)),
            Statement::If(choice) => self.copy_if(choice),
            Statement::Loop(repeat) => self.copy_loop(repeat),
        }
    }

    fn copy_if(&mut self, choice: &If) {
        let condition = self.get(choice.condition);
        let arm = |pass: &mut Self, truth: bool| {
            let arm = &choice.arms[usize::from(!truth)];
            pass.statements(&arm.block);
            pass.get_all(&arm.yields)
        };
        let results = if is_cheap_and_pure(self.builder(), choice) {
            let (accepted, rejected) = (arm(self, true), arm(self, false));
            accepted.iter().zip(rejected).map(|(&a, b)| self.builder().select(condition, a, b)).collect()
        } else {
            branch(self, condition, arm)
        };
        self.parts().1.set_all(&choice.results, &results);
    }

    fn copy_loop(&mut self, repeat: &Loop) {
        let (fixed, carried): (Vec<&Carried>, Vec<_>) =
            repeat.carried.iter().partition(|it| it.next == it.parameter || it.next == it.first);
        for it in fixed {
            let first = self.get(it.first);
            self.set(it.parameter, first);
        }
        let (invariant, body) = split_invariants(self.builder(), &carried, &repeat.body);
        invariant.into_iter().for_each(|statement| self.statement(statement));

        let (builder, mapping) = self.parts();
        let first: Vec<_> =
            carried.iter().map(|it| (mapping.get(it.first), carried_range(builder, repeat, it, mapping))).collect();
        let open = builder.open_loop(&first);
        carried.iter().zip(&open.parameters).for_each(|(it, &parameter)| mapping.set(it.parameter, parameter));
        self.loop_body(body);

        let (builder, mapping) = self.parts();
        let next: Vec<_> = carried.iter().map(|it| mapping.get(it.next)).collect();
        let results = builder.close_loop(open, &next, &types_of(builder, &repeat.results));
        mapping.set_all(&repeat.results, &results);
    }
}

pub(super) fn types_of(builder: &Builder, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| builder[value].ty).collect()
}

fn is_cheap_and_pure(builder: &Builder, choice: &If) -> bool {
    let mut total = 0;
    choice.arms.iter().flat_map(|arm| &arm.block).all(|statement| {
        total += cost::of_statement(builder, statement);
        total <= SELECT_BUDGET && matches!(statement, Statement::Let(value) if builder[*value].op.is_pure())
    })
}

/// Parts a loop's body into the statements that can run once before it, and the others.
fn split_invariants<'b>(
    builder: &Builder,
    carried: &[&Carried],
    body: &'b [Statement],
) -> (Vec<&'b Statement>, Vec<&'b Statement>) {
    let mut changing: FxHashSet<Value> = carried.iter().map(|it| it.parameter).collect();
    // A load may owe its missing guard to an exit or a check before it.
    let mut always_runs = true;
    body.iter().partition(|statement| {
        let mut invariant = match statement {
            Statement::Let(value) => match builder[*value].op {
                Op::Load(access) => always_runs && !builder[access.memory].is_writable(),
                op => op.is_pure(),
            },
            _ => {
                always_runs = false;
                false
            }
        };
        if invariant {
            builder.for_each_operand(statement, |operand| invariant &= !changing.contains(&operand));
        }
        if !invariant {
            changing.extend(statement.results());
        }
        invariant
    })
}

/// Copies a block as it is, which simplifies it.
pub(super) fn simplify(builder: &mut Builder, block: &[Statement]) -> Block {
    Copier::new(builder).rewrite(block)
}
