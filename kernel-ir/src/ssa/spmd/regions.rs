//! Cuts a workgroup's code at its barriers, so that one thread can run it.
//!
//! The `if`s and loops that hold a barrier are the same for all invocations, and run once, as does whatever else is
//! uniform. Each run of statements between them is a *region*, which runs for every invocation before the next begins.
//! A value that a later region needs is computed again there if that is cheap, and is otherwise saved.

use rustc_hash::{FxHashMap, FxHashSet};

use super::chunks::{self, Homes, Region};
use super::layout::{Layout, is_global_x};
use crate::ssa::analysis::{Sources, Variance, carried_range};
use crate::ssa::builder::{Builder, Builds, branch};
use crate::ssa::passes::remove_dead_code;
use crate::ssa::rewrite::{Copier, Rewrite, types_of};
use crate::ssa::{
    Access, Binary, Block, Builtin, If, Loop, MemoryId, Op, Range, Scope, Space, Statement, Type, Value, Variances,
    walk,
};

/// The most operations that are done again to spare saving a value.
const RECOMPUTE_BUDGET: u32 = 12;

/// A value that a region is to leave in a memory.
type Export = (MemoryId, Value);

struct Splitter<'a> {
    copier: Copier<'a>,
    layout: &'a Layout,
    variances: Variances,
    /// The values that exist once, outside the regions.
    shared: FxHashSet<Value>,
    /// The private memories that hold values between regions.
    saved: FxHashMap<Value, MemoryId>,
    /// For each value, how many of its uses are still to come.
    uses: Vec<u32>,
    homes: Homes,
}

impl Builds for Splitter<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.copier.builder
    }
}

pub(super) fn split(builder: &mut Builder, body: &[Statement], layout: &Layout) -> Block {
    let (mut seeds, mut users) = (Vec::new(), Vec::new());
    survey(builder, body, &mut seeds, &mut users);
    if layout.is_merged() {
        seeds.push((builder.builtin(Builtin::GroupId(0)), Variance::uniform(Sources::axis(0))));
    }
    users.sort_unstable();
    let mut homes = Homes::default();
    homes.lasting.extend(users.chunk_by(|a, b| a == b).filter(|runs| runs.len() > 1).map(|runs| runs[0]));
    (0..3).flat_map(|axis| [Builtin::LocalId(axis), Builtin::GroupId(axis)]).for_each(|id| _ = builder.builtin(id));

    let (variances, uses) = (Variances::new(builder, body, 1, &seeds), builder.use_counts(body));
    let (shared, saved) = Default::default();
    let mut splitter = Splitter { copier: Copier::new(builder), layout, variances, shared, saved, uses, homes };
    splitter.copier.builder.open();
    splitter.block(body, &[], None);
    splitter.copier.builder.close()
}

/// The runs of a block, each with the statement that ends it.
fn runs(block: &[Statement], is_loop: bool) -> Vec<(&[Statement], Option<&Statement>)> {
    let cuts = |statement: &Statement| (is_loop && matches!(statement, Statement::Exit(..))) || statement.has_barrier();
    let (mut runs, mut rest) = (Vec::new(), block);
    while let Some(position) = rest.iter().position(cuts) {
        runs.push((&rest[..position], Some(&rest[position])));
        rest = &rest[position + 1..];
    }
    runs.push((rest, None));
    runs
}

/// Whether the loads that follow a statement must not be made before it.
fn holds_back(statement: &Statement) -> bool {
    matches!(statement, Statement::Check(..) | Statement::Fence(_))
}

/// Finds the loads that two vectors may see differently, and lists each private memory once per run that uses it.
fn survey(builder: &Builder, block: &[Statement], seeds: &mut Vec<(Value, Variance)>, users: &mut Vec<MemoryId>) {
    for (run, end) in runs(block, true) {
        let mut written = FxHashSet::default();
        walk(run, &mut |statement| written.extend(builder.access(statement).filter(|it| it.1).map(|it| it.0.memory)));
        users.extend(builder.private_memories(run));
        let mut checked = false;
        for outer in run {
            outer.walk(&mut |statement| {
                checked |= holds_back(statement);
                let Some((access, _)) = builder.access(statement) else { return };
                // Another workgroup may write to storage at any time, so only a load that is made once can be trusted.
                let is_made_once = !checked && std::ptr::eq(statement, outer);
                let is_exposed = builder[access.memory].space == (Space::Storage { written: true }) && !is_made_once;
                if is_exposed || written.contains(&access.memory) {
                    seeds.extend(statement.results().iter().map(|&value| (value, Variance::uniform(Sources::TIME))));
                }
            });
        }
        match end {
            Some(Statement::If(choice)) => choice.arms.iter().for_each(|arm| survey(builder, &arm.block, seeds, users)),
            Some(Statement::Loop(repeat)) => survey(builder, &repeat.body, seeds, users),
            _ => {}
        }
    }
}

impl Splitter<'_> {
    fn is_uniform(&self, value: Value) -> bool {
        self.variances.of(value).sources == Sources::NONE
    }

    fn is_shared(&self, value: Value) -> bool {
        self.shared.contains(&value) || (self.copier.builder[value].op.floats() && self.is_uniform(value))
    }

    fn share(&mut self, old: &[Value], new: &[Value]) {
        self.copier.mapping.set_all(old, new);
        self.shared.extend(old);
    }

    fn new_memory(&mut self, space: Space, value: Value) -> MemoryId {
        let cell = (self.copier.builder[value].ty.bits() / 8).max(4) as u8;
        self.copier.builder.add_memory(space, cell, 1)
    }

    /// The memory in which each invocation has this value.
    fn slot(&mut self, value: Value) -> MemoryId {
        if let Some(&memory) = self.saved.get(&value) {
            return memory;
        }
        let memory = self.new_memory(Space::Private, value);
        self.homes.lasting.push(memory);
        self.saved.insert(value, memory);
        memory
    }

    /// The exports that hand values to those of their receivers that vary.
    fn handover(&mut self, values: &[Value], receivers: &[Value]) -> Vec<Export> {
        let varying: Vec<_> = values.iter().zip(receivers).filter(|&(_, &it)| !self.is_uniform(it)).collect();
        varying.into_iter().map(|(&value, &receiver)| (self.slot(receiver), value)).collect()
    }

    /// Of values, those whose receivers are uniform.
    fn uniform_part(&self, values: &[Value], receivers: &[Value]) -> Vec<Value> {
        values.iter().zip(receivers).filter(|&(_, &it)| self.is_uniform(it)).map(|(&value, _)| value).collect()
    }

    /// Splits a block, which ends by making `exports`. If it is a loop's body, the loop comes with it.
    fn block(&mut self, block: &[Statement], exports: &[Export], repeat: Option<&Loop>) {
        for (run, end) in runs(block, repeat.is_some()) {
            match end {
                Some(Statement::If(choice)) => {
                    let condition = self.decide(run, choice.condition, repeat);
                    self.choose(condition, choice);
                }
                Some(Statement::Exit(condition, values)) => {
                    let condition = self.decide(run, *condition, repeat);
                    repeat.into_iter().for_each(|repeat| self.exit(condition, values, repeat));
                }
                Some(Statement::Loop(inner)) => {
                    let (first, parameters): (Vec<_>, Vec<_>) =
                        inner.carried.iter().map(|it| (it.first, it.parameter)).unzip();
                    let exports = self.handover(&first, &parameters);
                    self.run(run, &exports, repeat);
                    self.repeat(inner);
                }
                Some(joint @ (Statement::Barrier(Scope::Grid) | Statement::Signal(_))) => {
                    self.run(run, &[], repeat);
                    self.copier.copy(joint);
                }
                Some(_) => self.run(run, &[], repeat),
                None => self.run(run, exports, repeat),
            }
        }
    }

    /// Does a run, and gets a condition that the language makes the same in all invocations.
    fn decide(&mut self, run: &[Statement], condition: Value, repeat: Option<&Loop>) -> Value {
        if self.is_uniform(condition) {
            self.run(run, &[], repeat);
            return self.copier.get(condition);
        }
        let memory = self.new_memory(Space::Workgroup, condition);
        self.run(run, &[(memory, condition)], repeat);
        self.load(memory, Type::Bool)
    }

    fn only_cell(&mut self, memory: MemoryId) -> Access {
        let zero = self.copier.builder.int(0);
        self.copier.builder.cell(memory, zero)
    }

    fn load(&mut self, memory: MemoryId, ty: Type) -> Value {
        let access = self.only_cell(memory);
        self.copier.builder.load_word(ty, access)
    }

    fn choose(&mut self, condition: Value, choice: &If) {
        let results = branch(self, condition, |this, truth| {
            let arm = &choice.arms[usize::from(!truth)];
            let exports = this.handover(&arm.yields, &choice.results);
            this.block(&arm.block, &exports, None);
            this.copier.mapping.get_all(&this.uniform_part(&arm.yields, &choice.results))
        });
        self.share(&self.uniform_part(&choice.results, &choice.results), &results);
    }

    fn repeat(&mut self, repeat: &Loop) {
        let uniform: Vec<_> = repeat.carried.iter().filter(|it| self.is_uniform(it.parameter)).collect();
        let Copier { builder, mapping } = &mut self.copier;
        let first: Vec<_> =
            uniform.iter().map(|it| (mapping.get(it.first), carried_range(builder, repeat, it, mapping))).collect();
        let open = builder.open_loop(&first);
        self.share(&uniform.iter().map(|it| it.parameter).collect::<Vec<_>>(), &open.parameters);

        let (next, parameters): (Vec<_>, Vec<_>) = repeat.carried.iter().map(|it| (it.next, it.parameter)).unzip();
        let exports = self.handover(&next, &parameters);
        self.block(&repeat.body, &exports, Some(repeat));

        let results = self.uniform_part(&repeat.results, &repeat.results);
        let next = self.copier.mapping.get_all(&self.uniform_part(&next, &parameters));
        let types = types_of(self.copier.builder, &results);
        let joined = self.copier.builder.close_loop(open, &next, &types);
        self.share(&results, &joined);
    }

    fn exit(&mut self, condition: Value, values: &[Value], repeat: &Loop) {
        for (value, result) in values.iter().zip(&repeat.results) {
            self.uses[value.index()] -= 1;
            // What the only exit gives can stay where it is.
            if let Some(&memory) = self.saved.get(value).filter(|_| repeat.exits().count() == 1) {
                self.saved.insert(*result, memory);
            }
        }
        let exports = self.handover(values, &repeat.results);
        branch(self, condition, |this, leaves| {
            this.run(&[], if leaves { &exports } else { &[] }, None);
            Vec::new()
        });
        let given = self.copier.mapping.get_all(&self.uniform_part(values, &repeat.results));
        self.copier.builder.exit(condition, given);
    }

    /// Whether a statement can run once, before the region that it stands in.
    fn runs_once(&self, statement: &Statement, after_check: bool) -> bool {
        let builder = &*self.copier.builder;
        let (mut once, mut own) = (true, Vec::new());
        statement.walk(&mut |inner| {
            if let Statement::Loop(repeat) = inner {
                own.extend(repeat.carried.iter().map(|it| it.parameter));
            }
            own.extend(inner.results());
            once &= match inner {
                Statement::Let(value) => builder[*value].op.is_pure() || !after_check,
                Statement::Store(..) | Statement::Barrier(_) | Statement::Fence(_) => false,
                _ => !after_check,
            };
        });
        once = once && own.iter().all(|&value| self.is_uniform(value));
        own.sort_unstable();
        statement.walk(&mut |inner| {
            builder.for_each_operand(inner, |operand| {
                once = once && (self.is_shared(operand) || own.binary_search(&operand).is_ok())
            });
        });
        once
    }

    /// Spends a budget on computing a value again, and says whether it was enough.
    fn recomputes(&self, value: Value, budget: &mut u32) -> bool {
        let op = self.copier.builder[value].op;
        if self.is_shared(value) || op.floats() {
            return true;
        }
        let mut cheap = op.is_pure() && *budget > 0 && !self.copier.builder[value].ty.is_float();
        *budget = budget.saturating_sub(1);
        op.for_each_operand(|operand| cheap = cheap && self.recomputes(operand, budget));
        cheap
    }

    fn run(&mut self, run: &[Statement], exports: &[Export], repeat: Option<&Loop>) {
        walk(run, &mut |statement| {
            self.copier.builder.for_each_operand(statement, |operand| self.uses[operand.index()] -= 1)
        });
        let (mut statements, mut after_check) = (Vec::new(), false);
        // A line is printed through an atomic, and must not be lost to a later fault.
        let mut may_print = false;
        for statement in run {
            let is_atomic = |it: &Statement| matches!(*it, Statement::Let(value) if matches!(self.copier.builder[value].op, Op::Atomic(..)));
            may_print |= statement.contains(&is_atomic);
            if self.runs_once(statement, after_check) && !(may_print && statement.contains(&holds_back)) {
                self.copier.copy(statement);
                self.shared.extend(statement.results());
            } else {
                after_check |= statement.contains(&holds_back);
                statements.push(statement);
            }
        }
        let (mut exports, mut uniform) = (exports.to_vec(), Vec::new());
        for &value in statements.iter().flat_map(|statement| statement.results()) {
            let handed_on = exports.iter().filter(|export| export.1 == value).count() as u32;
            if self.uses[value.index()] == 0 {
                continue;
            } else if self.is_uniform(value) {
                uniform.push((self.new_memory(Space::Workgroup, value), value));
            } else if self.uses[value.index()] > handed_on && !self.recomputes(value, &mut { RECOMPUTE_BUDGET }) {
                self.reuse_parameter_slot(value, repeat);
                exports.push((self.slot(value), value));
            }
        }
        exports.extend(&uniform);
        let region = self.region(&statements, &exports);
        if !region.body.is_empty() {
            chunks::run(self.copier.builder, self.layout, &region, &mut self.homes);
        }
        for (memory, value) in uniform {
            let loaded = self.load(memory, self.copier.builder[value].ty);
            self.share(&[value], &[loaded]);
        }
    }

    /// Saves a value where the next turn will look for it, if this turn is done with that place.
    fn reuse_parameter_slot(&mut self, value: Value, repeat: Option<&Loop>) {
        let mut carried = repeat.into_iter().flat_map(|repeat| &repeat.carried);
        if let Some(it) = carried.find(|it| it.next == value && self.uses[it.parameter.index()] == 0) {
            let memory = self.slot(it.parameter);
            self.saved.insert(value, memory);
        }
    }

    fn region(&mut self, statements: &[&Statement], exports: &[Export]) -> Region {
        let extent = self.extent(statements, exports);
        let (b, granule) = (&mut *self.copier.builder, self.layout.granule());
        let ids = [0, 1, 2].map(|axis| {
            let last = b[extent[axis]].range.bounds(false).1.max(1) as u64;
            let (last, zeros) = if axis == 0 {
                (last.next_multiple_of(granule.into()), self.layout.machine.width.ilog2())
            } else {
                (last, 0)
            };
            b.joined(Type::I32, Range::between(0, last as i64 - 1).aligned(zeros))
        });
        b.open();
        b.touch_all();
        let lane = b.lanes(self.layout.machine.width);
        let x = b.add(ids[0], lane);
        let builtins = self.layout.builtins(b, [x, ids[1], ids[2]]);
        builtins.iter().for_each(|&(builtin, value)| self.copier.set(builtin, value));

        let (mut present, mut needed) = (FxHashSet::default(), Vec::new());
        for statement in statements {
            statement.walk(&mut |inner| {
                present.extend(inner.results());
                if let Statement::Loop(repeat) = inner {
                    present.extend(repeat.carried.iter().map(|it| it.parameter));
                }
                self.copier.builder.for_each_operand(inner, |operand| needed.push(operand));
            });
        }
        let moved: Vec<_> =
            exports.iter().filter(|(memory, it)| present.contains(it) || self.saved.get(it) != Some(memory)).collect();
        needed
            .into_iter()
            .chain(moved.iter().map(|export| export.1))
            .for_each(|value| self.import(value, &mut present));
        for &statement in statements {
            match *statement {
                Statement::Let(value) if self.layout.is_merged() && is_global_x(self.copier.builder, value) => {
                    let b = &mut *self.copier.builder;
                    let group = b.builtin(Builtin::GroupId(0));
                    let start = b.mul(group, b.workgroup_size[0]);
                    self.copier.mapping.set(value, b.add(start, x));
                }
                Statement::Barrier(Scope::Workgroup) => {}
                _ => self.copier.copy(statement),
            }
        }
        for &(memory, value) in moved {
            let (access, value) = (self.only_cell(memory), self.copier.get(value));
            self.copier.builder.store_word(access, value);
        }
        builtins.iter().for_each(|&(builtin, _)| self.copier.set(builtin, builtin));
        let mut body = self.copier.builder.close();
        remove_dead_code(self.copier.builder, &mut body);
        Region { body, ids, extent }
    }

    /// Makes a value of an earlier region available in this one.
    fn import(&mut self, value: Value, present: &mut FxHashSet<Value>) {
        let (ty, op) = (self.copier.builder[value].ty, self.copier.builder[value].op);
        if op.floats() || self.is_shared(value) || !present.insert(value) {
            return;
        }
        if let Some(&memory) = self.saved.get(&value) {
            let loaded = self.load(memory, ty);
            return self.copier.set(value, loaded);
        }
        op.for_each_operand(|operand| self.import(operand, present));
        self.copier.copy(&Statement::Let(value));
    }

    /// The part of the box that has work. All of a region may stand under a condition such as `local_id < n`.
    fn extent(&mut self, statements: &[&Statement], exports: &[Export]) -> [Value; 3] {
        let b = &mut *self.copier.builder;
        let mut extent = self.layout.extent.map(|size| b.int(size));
        if self.layout.is_merged() {
            let groups = b.builtin(Builtin::MergedGroups);
            let groups = b.min(groups, self.layout.merged_groups);
            extent[0] = b.mul(groups, extent[0]);
        }
        let mut acting = statements.iter().filter(|it| !matches!(it, Statement::Let(value) if b[*value].op.is_pure()));
        let (Some(Statement::If(choice)), None) = (acting.next(), acting.next()) else { return extent };
        let idle = choice.arms.iter().position(|arm| arm.block.is_empty());
        let is_plain = exports.is_empty() && !self.layout.flattened && !self.layout.is_merged();
        let Some(idle) = idle.filter(|_| is_plain) else { return extent };
        for (part, truth) in b.conjuncts(choice.condition, idle == 1) {
            let Op::Binary(op, id, bound) = self.copier.builder[part].op else { continue };
            let Op::Builtin(Builtin::LocalId(axis)) = self.copier.builder[id].op else { continue };
            if truth && self.is_shared(bound) && (op == Binary::Less || self.copier.builder.constant(bound) == Some(0))
            {
                let (b, bound) = (&mut *self.copier.builder, self.copier.mapping.get(bound));
                // Whole vectors spare a second mask beside the condition's own.
                let granule = if axis == 0 { self.layout.granule() } else { 1 };
                let bound = b.min(bound, self.layout.extent[axis as usize]);
                let raised = b.add(bound, if op == Binary::Equal { granule } else { granule - 1 });
                let rounded = b.and(raised, !(granule - 1));
                extent[axis as usize] = b.min(rounded, extent[axis as usize]);
            }
        }
        extent
    }
}
