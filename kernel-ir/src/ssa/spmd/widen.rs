//! Runs several invocations in step: the lanes of a vector, and a tile of copies of that vector.
//!
//! Each statement is done for every copy before the next begins, and once for all copies that would compute the same.
//! Where invocations may part, both ways are taken under masks. A lane whose mask is off still computes, but touches no
//! memory, and its values are never kept.

use rustc_hash::FxHashMap;

use super::tile::Tile;
use crate::ssa::analysis::{Variance, carried_range, cost};
use crate::ssa::builder::{Builder, Builds, branch};
use crate::ssa::rewrite::{Mapping, types_of};
use crate::ssa::{
    Access, Binary, Builtin, If, Loop, MemoryId, Op, Range, Shape, Statement, Type, Unary, Value, Variances, constant,
    contains,
};

/// The size up to which an arm runs without first testing whether any invocation takes it.
const UNTESTED_ARM_SIZE: u32 = 16;

/// Where an invocation keeps a private memory, between those of the others.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub(super) memory: MemoryId,
    /// The place of its first cell.
    pub(super) first: Value,
    /// The distance between its cells.
    pub(super) stride: u32,
}

/// What sets one copy apart.
pub(super) struct Inputs {
    /// What its ids are.
    pub(super) values: Vec<(Value, Value)>,
    /// The lanes that run.
    pub(super) mask: Value,
    pub(super) homes: FxHashMap<MemoryId, Home>,
}

/// A joined value for one of the copies that differ in it.
#[derive(Clone, Copy)]
struct Slot {
    position: usize,
    copy: usize,
}

pub(super) struct Widener<'a> {
    builder: &'a mut Builder,
    variances: &'a Variances,
    tile: Tile,
    width: u32,
    mappings: Vec<Mapping>,
    /// For each copy, the lanes that run.
    masks: Vec<Value>,
    copies: Vec<Inputs>,
}

impl Builds for Widener<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.builder
    }
}

impl<'a> Widener<'a> {
    pub(super) fn new(
        builder: &'a mut Builder,
        variances: &'a Variances,
        tile: Tile,
        width: u32,
        copies: Vec<Inputs>,
    ) -> Self {
        let mapping = |copy: &Inputs| {
            let mut mapping = Mapping::new(builder);
            copy.values.iter().for_each(|&(old, new)| mapping.set(old, new));
            mapping
        };
        let (mappings, masks) = (copies.iter().map(mapping).collect(), copies.iter().map(|copy| copy.mask).collect());
        Self { builder, variances, tile, width, mappings, masks, copies }
    }

    pub(super) fn block(&mut self, block: &[Statement]) {
        // A run of stores stays together for each copy, so that a vector's components can go as one.
        let is_storing = |statement: &Statement| match statement {
            Statement::Let(value) => self.builder[*value].op.is_pure(),
            _ => matches!(statement, Statement::Store(..)),
        };
        let runs: Vec<_> = block.chunk_by(|a, b| is_storing(a) && is_storing(b)).collect();
        for run in runs {
            run.iter().for_each(|statement| self.statement(statement));
            for copy in 0..self.tile.copies() {
                for statement in run {
                    if let Statement::Store(access, value) = *statement {
                        let access = self.access(access, copy, self.masks[copy]);
                        self.builder.store(access, self.mappings[copy].get(value));
                    }
                }
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(value) => self.define(*value),
            Statement::Check(ok, site) => {
                for copy in 0..self.tile.copies() {
                    let idle = self.builder.not(self.masks[copy]);
                    let ok = self.builder.or(idle, self.mappings[copy].get(*ok));
                    self.builder.check(ok, *site);
                }
            }
            // Vectors that run in step need no barrier, but what they loaded before it is stale.
            Statement::Barrier(_) if self.width > 1 => self.builder.touch_all(),
            Statement::Barrier(scope) => self.builder.barrier(*scope),
            Statement::Fence(_) | Statement::Signal(_) => self.builder.order(statement.clone()),
            Statement::If(choice) if self.diverges(self.variances.of(choice.condition)) => self.both_arms(choice),
            Statement::If(choice) => self.one_arm(choice),
            Statement::Loop(repeat) => self.repeat(repeat),
            Statement::Store(..) | Statement::Exit(..) => {}
        }
    }

    fn diverges(&self, variance: Variance) -> bool {
        variance.shape != Shape::Uniform || self.tile.distinct(variance.sources) > 1
    }

    /// The first copy in which a value is the same as in this one.
    fn leader(&self, value: Value, copy: usize) -> usize {
        self.tile.leader(copy, self.variances.of(value).sources)
    }

    fn slots(&self, receivers: &[Value]) -> Vec<Slot> {
        let all =
            (0..receivers.len()).flat_map(|position| (0..self.tile.copies()).map(move |copy| Slot { position, copy }));
        all.filter(|slot| self.leader(receivers[slot.position], slot.copy) == slot.copy).collect()
    }

    fn gather(&self, slots: &[Slot], values: &[Value]) -> Vec<Value> {
        slots.iter().map(|slot| self.mappings[slot.copy].get(values[slot.position])).collect()
    }

    fn scatter(&mut self, slots: &[Slot], receivers: &[Value], values: &[Value]) {
        slots.iter().zip(values).for_each(|(slot, &value)| self.set(receivers[slot.position], slot.copy, value));
    }

    /// Sets what a value has become in a leading copy and its followers.
    fn set(&mut self, old: Value, leader: usize, new: Value) {
        let sources = self.variances.of(old).sources;
        for copy in leader..self.tile.copies() {
            if self.tile.leader(copy, sources) == leader {
                self.mappings[copy].set(old, new);
            }
        }
    }

    /// The lanes that run in a leading copy or any of its followers.
    fn shared_mask(&mut self, value: Value, leader: usize) -> Value {
        let mut masks: Vec<_> = (leader..self.tile.copies())
            .filter(|&copy| self.leader(value, copy) == leader)
            .map(|copy| self.masks[copy])
            .collect();
        masks.dedup();
        self.builder.reduce(Binary::Or, &masks)
    }

    fn any_lane(&mut self, mask: Value) -> Value {
        if self.width == 1 { mask } else { self.builder.unary(Unary::Any, mask) }
    }

    fn any_running(&mut self) -> Value {
        let mut masks = self.masks.clone();
        masks.dedup();
        let union = self.builder.reduce(Binary::Or, &masks);
        self.any_lane(union)
    }

    fn define(&mut self, value: Value) {
        let (ty, op, sources) = (self.builder[value].ty, self.builder[value].op, self.variances.of(value).sources);
        for copy in 0..self.tile.copies() {
            let leader = self.tile.leader(copy, sources);
            let new = match op {
                _ if leader != copy => self.mappings[leader].get(value),
                Op::Load(access) | Op::Atomic(_, access) => self.load(value, access, copy),
                Op::Unary(Unary::Ballot, predicate) => self.ballot(predicate),
                Op::Binary(Binary::Shuffle, source, lane) => self.shuffle(source, self.mappings[copy].get(lane)),
                _ => self.builder.operation(ty, op.map(|operand| self.mappings[copy].get(operand))),
            };
            self.mappings[copy].set(value, new);
        }
    }

    fn access(&mut self, old: Access, copy: usize, mask: Value) -> Access {
        let mut access = old.map(|value| self.mappings[copy].get(value));
        if let Some(home) = self.copies[copy].homes.get(&old.memory) {
            let distance = self.builder.mul(access.index, home.stride);
            (access.memory, access.index) = (home.memory, self.builder.add(home.first, distance));
        }
        Access { guard: self.builder.and(access.guard, mask), ..access }
    }

    fn load(&mut self, value: Value, old: Access, copy: usize) -> Value {
        let (ty, always) = (self.builder[value].ty, self.builder.truth(true));
        let mut access = self.access(old, copy, always);
        let op = self.builder[value].op.map(|operand| self.mappings[copy].get(operand));
        if matches!(op, Op::Atomic(..)) || !self.builder.is_always_inside(access) {
            let mut mask = self.shared_mask(value, copy);
            if self.variances.shape(value) == Shape::Uniform {
                mask = self.any_lane(mask);
            }
            access.guard = self.builder.and(access.guard, mask);
        }
        if let Op::Atomic(atomic, _) = op {
            self.builder.atomic(ty, atomic, access)
        } else {
            self.builder.load(ty, access)
        }
    }

    /// The copies of a tile are the vectors of one subgroup.
    fn ballot(&mut self, predicate: Value) -> Value {
        let mut ballot = self.builder.int(0);
        for copy in 0..self.tile.copies() {
            let b = &mut *self.builder;
            let votes = b.and(self.mappings[copy].get(predicate), self.masks[copy]);
            let bits = match b.constant(votes) {
                Some(truth) => b.int(truth as u32 * (u32::MAX >> (32 - self.width))),
                None => b.convert(Unary::Ballot, Type::I32, votes),
            };
            let placed = b.shl(bits, copy as u32 * self.width);
            ballot = b.or(ballot, placed);
        }
        ballot
    }

    fn shuffle(&mut self, source: Value, lane: Value) -> Value {
        let (b, copies) = (&mut *self.builder, self.tile.copies());
        let fixed = |number: u32| {
            let known = |leaf: Value| (b[leaf].op == Op::Builtin(Builtin::Lane)).then_some(number.into());
            constant::evaluate(b, lane, &known).map(|lane| lane as usize / self.width as usize % copies)
        };
        let mut owners =
            (0..self.width).map(fixed).collect::<Option<Vec<_>>>().unwrap_or_else(|| (0..copies).collect());
        owners.sort_unstable();
        owners.dedup();
        let (owner, own_lane) = (b.div(lane, self.width), b.rem(lane, self.width));
        let owner = b.rem(owner, copies as u32);
        let mut result = b.undefined(b[source].ty);
        for copy in owners {
            let (value, here) =
                (b.binary(Binary::Shuffle, self.mappings[copy].get(source), own_lane), b.equal(owner, copy as u32));
            result = b.select(here, value, result);
        }
        result
    }

    fn one_arm(&mut self, choice: &If) {
        let (slots, condition) = (self.slots(&choice.results), self.mappings[0].get(choice.condition));
        let results = branch(self, condition, |this, truth| {
            let arm = &choice.arms[usize::from(!truth)];
            this.block(&arm.block);
            this.gather(&slots, &arm.yields)
        });
        self.scatter(&slots, &choice.results, &results);
    }

    fn both_arms(&mut self, choice: &If) {
        let (slots, outer) = (self.slots(&choice.results), self.masks.clone());
        let [accepted, rejected] = [true, false].map(|truth| {
            let arm = &choice.arms[usize::from(!truth)];
            for (copy, &outer) in outer.iter().enumerate() {
                let condition = self.mappings[copy].get(choice.condition);
                let taken = if truth { condition } else { self.builder.not(condition) };
                self.masks[copy] = self.builder.and(outer, taken);
            }
            // A loop that nobody wants might never end, and a fence is dear.
            let is_tested = cost::size(self.builder, &arm.block) > UNTESTED_ARM_SIZE
                || contains(&arm.block, &|statement| matches!(statement, Statement::Loop(_) | Statement::Fence(_)));
            let wanted = if is_tested { self.any_running() } else { self.builder.truth(true) };
            branch(self, wanted, |this, runs| {
                if !runs {
                    return slots
                        .iter()
                        .map(|slot| this.builder.undefined(this.builder[choice.results[slot.position]].ty))
                        .collect();
                }
                this.block(&arm.block);
                this.gather(&slots, &arm.yields)
            })
        });
        self.masks = outer;
        let pick = |(at, slot): (usize, &Slot)| {
            self.builder.select(self.mappings[slot.copy].get(choice.condition), accepted[at], rejected[at])
        };
        let results: Vec<_> = slots.iter().enumerate().map(pick).collect();
        self.scatter(&slots, &choice.results, &results);
    }

    /// A loop that invocations leave at different times also carries their masks, and the results that they left with.
    fn repeat(&mut self, repeat: &Loop) {
        let diverges = self.diverges(self.variances.of_exits(repeat));
        let column = |part: fn(&crate::ssa::Carried) -> Value| repeat.carried.iter().map(part).collect::<Vec<_>>();
        let parameters = column(|it| it.parameter);
        let (carried_slots, result_slots) = (self.slots(&parameters), self.slots(&repeat.results));
        let types =
            types_of(self.builder, &result_slots.iter().map(|it| repeat.results[it.position]).collect::<Vec<_>>());
        let first = |slot: &Slot| {
            let (carried, mapping) = (&repeat.carried[slot.position], &self.mappings[slot.copy]);
            let range = carried_range(self.builder, repeat, carried, mapping);
            // A lane that has left counts on.
            (mapping.get(carried.first), if diverges { Range::FULL.aligned(range.zeros()) } else { range })
        };
        let mut first: Vec<_> = carried_slots.iter().map(first).collect();
        if diverges {
            let unset: Vec<_> = types.iter().map(|&ty| self.builder.undefined(ty)).collect();
            first.extend(self.masks.iter().chain(&unset).map(|&value| (value, Range::FULL)));
        }
        let open = self.builder.open_loop(&first);
        self.scatter(&carried_slots, &parameters, &open.parameters);
        let (outer, mut kept) = (self.masks.clone(), Vec::new());
        if diverges {
            let (masks, results) = open.parameters[carried_slots.len()..].split_at(outer.len());
            (self.masks, kept) = (masks.to_vec(), results.to_vec());
        }
        for stretch in repeat.body.split_inclusive(|statement| matches!(statement, Statement::Exit(..))) {
            self.block(stretch);
            let Some(Statement::Exit(condition, values)) = stretch.last() else { continue };
            let given = self.gather(&result_slots, values);
            if !diverges {
                self.builder.exit(self.mappings[0].get(*condition), given);
                continue;
            }
            for ((kept, given), slot) in kept.iter_mut().zip(given).zip(&result_slots) {
                let running = self.shared_mask(repeat.results[slot.position], slot.copy);
                *kept = self.builder.select(running, given, *kept);
            }
            for copy in 0..outer.len() {
                let stays = self.builder.not(self.mappings[copy].get(*condition));
                self.masks[copy] = self.builder.and(self.masks[copy], stays);
            }
            let running = self.any_running();
            let done = self.builder.not(running);
            self.builder.exit(done, kept.clone());
        }
        let mut next = self.gather(&carried_slots, &column(|it| it.next));
        if diverges {
            next.extend(std::mem::replace(&mut self.masks, outer).into_iter().chain(kept));
        }
        let results = self.builder.close_loop(open, &next, &types);
        self.scatter(&result_slots, &repeat.results, &results);
    }
}
