//! Turns private memories into values, or into tables if their content never changes.

use crate::ssa::builder::{Builder, Builds, branch};
use crate::ssa::rewrite::{Copier, Mapping, Rewrite, types_of};
use crate::ssa::{Access, Block, If, Loop, MemoryId, Op, Range, Space, Statement, Type, Value, walk};

/// Up to this many cells become values even under a computed index, which then selects among them.
const MAX_SELECTED_CELLS: u32 = 4;

/// How a body uses a private memory.
#[derive(Clone, Default)]
struct Usage {
    ty: Option<Type>,
    accesses: u32,
    has_computed_index: bool,
    /// Whether a store has anything but a fixed cell and a constant.
    has_computed_store: bool,
    constant_stores: Vec<(u64, u64)>,
}

enum Fate {
    Kept,
    Frozen,
    /// Its cells, and the number of its accesses that are still to come.
    Promoted(Vec<Value>, u32),
}

/// A cell of a promoted memory.
type Slot = (MemoryId, usize);

struct Promoter<'a> {
    copier: Copier<'a>,
    fates: Vec<Fate>,
    /// What each enclosing loop changes.
    loops: Vec<Vec<Slot>>,
}

pub(in crate::ssa) fn promote(builder: &mut Builder, body: &[Statement]) -> Block {
    let usages = survey(builder, body);
    let fates = (0..).zip(usages).map(|(memory, usage)| decide(builder, MemoryId(memory), usage)).collect();
    Promoter { copier: Copier::new(builder), fates, loops: Vec::new() }.rewrite(body)
}

fn survey(builder: &Builder, body: &[Statement]) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); builder.memories.len()];
    walk(body, &mut |statement| {
        let Some((access, _)) = builder.access(statement) else { return };
        if builder[access.memory].space != Space::Private {
            return;
        }
        let (usage, index) = (&mut usages[access.memory.index()], builder.constant(access.index));
        usage.accesses += 1;
        usage.has_computed_index |= index.is_none();
        if let Statement::Let(value) | Statement::Store(_, value) = *statement {
            usage.ty = Some(builder[value].ty);
        }
        if let Statement::Store(_, value) = *statement {
            match index.zip(builder.constant(value)) {
                Some(store) => usage.constant_stores.push(store),
                None => usage.has_computed_store = true,
            }
        }
    });
    usages
}

fn decide(builder: &mut Builder, memory: MemoryId, mut usage: Usage) -> Fate {
    let (Some(ty), cells) = (usage.ty, builder[memory].cells()) else { return Fate::Kept };
    if !usage.has_computed_index || cells <= MAX_SELECTED_CELLS {
        return Fate::Promoted(vec![builder.undefined(ty); cells as usize], usage.accesses);
    }
    usage.constant_stores.sort_unstable();
    usage.constant_stores.dedup();
    if usage.has_computed_store || !usage.constant_stores.iter().map(|&(index, _)| index).eq(0..cells.into()) {
        return Fate::Kept;
    }
    builder.freeze(memory, usage.constant_stores.into_iter().map(|(_, bits)| bits).collect());
    Fate::Frozen
}

impl Rewrite for Promoter<'_> {
    fn parts(&mut self) -> (&mut Builder, &mut Mapping) {
        self.copier.parts()
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::If(choice) => self.choose(statement, choice),
            Statement::Loop(repeat) => self.repeat(statement, repeat),
            Statement::Exit(condition, values) => {
                let changed = self.loops.last().map_or(Vec::new(), |slots| self.read(slots));
                let (condition, values) = (self.get(*condition), [self.get_all(values), changed].concat());
                self.builder().exit(condition, values);
            }
            _ => match self.copier.builder.access(statement) {
                Some((access, writes)) => self.access(statement, self.copier.access(access), writes),
                None => self.copy(statement),
            },
        }
    }
}

impl Promoter<'_> {
    fn access(&mut self, statement: &Statement, access: Access, writes: bool) {
        let (cells, remaining) = match &mut self.fates[access.memory.index()] {
            Fate::Promoted(cells, remaining) => (cells, remaining),
            Fate::Frozen if writes => return,
            Fate::Frozen | Fate::Kept => return self.copy(statement),
        };
        *remaining -= 1;
        let Copier { builder, mapping } = &mut self.copier;
        let positions =
            builder.constant(access.index).map_or(0..cells.len(), |index| index as usize..index as usize + 1);
        let candidates = cells.iter_mut().enumerate().skip(positions.start).take(positions.len());
        match *statement {
            Statement::Store(_, value) => {
                for (position, cell) in candidates {
                    let here = builder.equal(access.index, position as u32);
                    let here = builder.and(here, access.guard);
                    *cell = builder.select(here, mapping.get(value), *cell);
                }
            }
            _ => {
                let loaded = statement.results()[0];
                let (mut value, zero) = (builder.undefined(builder[loaded].ty), builder.bits(builder[loaded].ty, 0));
                for (position, cell) in candidates {
                    let here = builder.equal(access.index, position as u32);
                    value = builder.select(here, *cell, value);
                }
                mapping.set(loaded, builder.select(access.guard, value, zero));
            }
        }
    }

    /// The cells that a statement may change, but for those of variables that live only inside it.
    fn changed_by(&self, statement: &Statement) -> Vec<Slot> {
        let builder = &*self.copier.builder;
        let (mut slots, mut accessed) = (Vec::new(), Vec::new());
        statement.walk(&mut |statement| {
            let Some((access, writes)) = builder.access(statement) else { return };
            let Fate::Promoted(cells, _) = &self.fates[access.memory.index()] else { return };
            accessed.push(access.memory);
            match builder.constant(access.index) {
                _ if !writes => {}
                Some(index) if index < cells.len() as u64 => slots.push((access.memory, index as usize)),
                _ => slots.extend((0..cells.len()).map(|position| (access.memory, position))),
            }
        });
        accessed.sort_unstable();
        slots.sort_unstable();
        slots.dedup();
        slots.retain(|&(memory, position)| {
            let Fate::Promoted(cells, remaining) = &self.fates[memory.index()] else { return false };
            let inside = accessed.partition_point(|&it| it <= memory) - accessed.partition_point(|&it| it < memory);
            builder[cells[position]].op != Op::Undefined || inside < *remaining as usize
        });
        slots
    }

    fn read(&self, slots: &[Slot]) -> Vec<Value> {
        let cell = |&(memory, position): &Slot| match &self.fates[memory.index()] {
            Fate::Promoted(cells, _) => Some(cells[position]),
            _ => None,
        };
        slots.iter().filter_map(cell).collect()
    }

    fn write(&mut self, slots: &[Slot], values: &[Value]) {
        for (&(memory, position), &value) in slots.iter().zip(values) {
            if let Fate::Promoted(cells, _) = &mut self.fates[memory.index()] {
                cells[position] = value;
            }
        }
    }

    /// Hands out joined values: first to the old results, then to the cells.
    fn receive(&mut self, old: &[Value], slots: &[Slot], joined: &[Value]) {
        self.copier.mapping.set_all(old, joined);
        self.write(slots, &joined[old.len()..]);
    }

    fn choose(&mut self, statement: &Statement, choice: &If) {
        let slots = self.changed_by(statement);
        let (before, condition) = (self.read(&slots), self.get(choice.condition));
        let joined = branch(self, condition, |this, truth| {
            let arm = &choice.arms[usize::from(!truth)];
            this.write(&slots, &before);
            this.statements(&arm.block);
            [this.get_all(&arm.yields), this.read(&slots)].concat()
        });
        self.receive(&choice.results, &slots, &joined);
    }

    fn repeat(&mut self, statement: &Statement, repeat: &Loop) {
        let slots = self.changed_by(statement);
        let before = self.read(&slots);
        let first = repeat.carried.iter().map(|it| self.copier.mapping.get(it.first)).chain(before.iter().copied());
        let first: Vec<_> = first.map(|value| (value, Range::FULL)).collect();
        let open = self.builder().open_loop(&first);
        let parameters: Vec<_> = repeat.carried.iter().map(|it| it.parameter).collect();
        self.receive(&parameters, &slots, &open.parameters);

        self.loops.push(slots);
        self.statements(&repeat.body);
        let slots = self.loops.pop().unwrap_or_default();

        let next: Vec<_> =
            repeat.carried.iter().map(|it| self.copier.mapping.get(it.next)).chain(self.read(&slots)).collect();
        let types = types_of(self.builder(), &[&repeat.results[..], &before].concat());
        let joined = self.builder().close_loop(open, &next, &types);
        self.receive(&repeat.results, &slots, &joined);
    }
}
