//! Loads, stores and atomics. A memory is a flat tensor, in which each workgroup or invocation has its own part.

use super::lanes::{Lanes, element_for};
use super::{MAX_LANES, Operator, Result, Tensor, Translator};
use crate::ssa::{Access, Atomic, Binary, MemoryId, Space, Type, Value};

/// An access, for every invocation that runs.
struct Reach {
    content: Tensor,
    positions: Lanes,
    /// Whether it is made. If so, the position exists.
    made: Lanes,
}

impl Translator<'_> {
    /// What a memory holds, which must be values of this type. One of the kernel's own starts as zeros.
    pub(super) fn content(&mut self, memory: MemoryId, ty: Type) -> Result<Tensor> {
        let element = element_for(ty);
        if let Some(words) = self.fixed_words(memory) {
            if self.fields.keys().any(|&(owner, _)| owner == memory.index()) {
                return Err(self.refuse("a computed index into a uniform that has open fields"));
            }
            return Ok(self.graph.constant(element, vec![words.len()], words.into_iter().map(u64::from).collect()));
        }
        let Some(content) = self.memories[memory.index()] else {
            let owners = self.frames[0].count / self.sharers(memory);
            let length = owners * self.kernel[memory].cells() as usize;
            if length > 16 * MAX_LANES {
                return Err(self.refuse("this much memory in all invocations together"));
            }
            let zero = self.graph.constant(element, Vec::new(), vec![0]);
            return Ok(self.graph.shaped("Expand", zero, &[length]));
        };
        if self.graph[content].element != element {
            return Err(self.refuse("a buffer that holds both floats and integers"));
        }
        Ok(content)
    }

    /// How many invocations share one of the kernel's own memories.
    fn sharers(&self, memory: MemoryId) -> usize {
        if self.kernel[memory].space == Space::Workgroup { self.kernel.invocations() as usize } else { 1 }
    }

    fn reach(&mut self, access: Access, ty: Type, mask: &Lanes) -> Result<Reach> {
        if access.bytes != 4 {
            return Err(self.refuse("a number of other than 32 bits"));
        }
        let (memory, content) = (&self.kernel[access.memory], self.content(access.memory, ty)?);
        let owners: Option<Vec<u32>> = match memory.space {
            Space::Private => Some((0..self.frames[0].count as u32).collect()),
            Space::Workgroup => {
                let (size, groups) = (self.kernel.workgroup_size, self.launch.groups);
                let positions = self.positions(0).zip(self.positions(1)).zip(self.positions(2));
                Some(
                    positions
                        .map(|((x, y), z)| (z / size[2] * groups[1] + y / size[1]) * groups[0] + x / size[0])
                        .collect(),
                )
            }
            _ => None,
        };
        let cells = if owners.is_some() { memory.cells() } else { self.graph.len(content) as u32 };
        let starts = owners
            .map_or(Lanes::all(0), |owners| Lanes::known(owners.into_iter().map(|owner| owner * cells).collect()));
        let (starts, index, guard) = (self.bring(starts, 0), self.get(access.index)?, self.get(access.guard)?);
        // A guard that a condition made needless is needed again by the invocations that are masked off.
        let exists = self.binary(Binary::Less, Type::I32, &index, &Lanes::all(cells));
        let allowed = self.and(&guard, &exists);
        Ok(Reach {
            content,
            positions: self.binary(Binary::Add, Type::I32, &starts, &index),
            made: self.and(&allowed, mask),
        })
    }

    pub(super) fn load(&mut self, access: Access, ty: Type) -> Result<Lanes> {
        let Reach { content, positions, made } = self.reach(access, ty, &Lanes::truth(true))?;
        if made.single() == Some(0) || self.graph.len(content) == 0 {
            return Ok(Lanes::all(0));
        }
        if let (Some(words), Some(positions), Some(made)) =
            (self.fixed_words(access.memory), positions.table(self.count()), made.table(self.count()))
        {
            return Ok(Lanes::known(
                positions.iter().zip(made).map(|(&at, made)| if made == 1 { words[at as usize] } else { 0 }).collect(),
            ));
        }
        if let Some((lanes, positions)) = self.known_accesses(&positions, &made).filter(|_| made.single().is_none()) {
            let (loaded, zeros) = (self.graph.take(content, &positions), self.full_tensor(&Lanes::all(0), ty));
            return Ok(Lanes::Computed(self.graph.put(zeros, &lanes, loaded)));
        }
        let safe = self.select(Type::I32, &made, &positions, &Lanes::all(0));
        let loaded = match safe.table(self.count()) {
            Some(positions) => self.graph.take(content, &positions),
            None => {
                let indices = self.tensor(&safe, Type::I32);
                self.graph.gather(content, indices)
            }
        };
        Ok(self.select(ty, &made, &Lanes::Computed(loaded), &Lanes::all(0)))
    }

    /// The invocations that make an access, and their positions, if both are known.
    fn known_accesses(&self, positions: &Lanes, made: &Lanes) -> Option<(Vec<u32>, Vec<u32>)> {
        let (positions, made) = (positions.table(self.count())?, made.table(self.count())?);
        Some((0..).zip(positions).zip(made).filter(|&(_, made)| made == 1).map(|(access, _)| access).unzip())
    }

    pub(super) fn store(&mut self, access: Access, value: Value, mask: &Lanes) -> Result<()> {
        let (ty, mut values) = (self.kernel[value].ty, self.get(value)?);
        // The zeroing of workgroup memory knows no type.
        if values.single() == Some(0) && self.memories[access.memory.index()].is_none() && self.open_loops == 0 {
            return Ok(());
        }
        let Reach { content, positions, made } = self.reach(access, ty, &Lanes::truth(true))?;
        let is_unique =
            |positions: &[u32]| positions.iter().collect::<rustc_hash::FxHashSet<_>>().len() == positions.len();
        let known = self
            .known_accesses(&positions, &made)
            .filter(|(_, positions)| mask.single() == Some(1) || is_unique(positions));
        let stored = if let Some((lanes, positions)) = known {
            values = self.pick(&values, &lanes);
            if mask.single() != Some(1) && !lanes.is_empty() {
                let (mask, old) = (self.pick(mask, &lanes), Lanes::Computed(self.graph.take(content, &positions)));
                values = self.select(ty, &mask, &values, &old);
            }
            let values = self.tensor(&values, ty);
            self.graph.put(content, &positions, values)
        } else {
            let (made, values) = (self.and(&made, mask), self.full_tensor(&values, ty));
            self.scatter(&Reach { content, positions, made }, values, "none")
        };
        self.memories[access.memory.index()] = Some(stored);
        Ok(())
    }

    /// Each invocation that makes no access has a spare place of its own, since two at one place would be undefined.
    fn scatter(&mut self, reach: &Reach, values: Tensor, reduction: &'static str) -> Tensor {
        let (length, count) = (self.graph.len(reach.content), self.count());
        let spares = Lanes::known((length as u32..).take(count).collect());
        let positions = self.select(Type::I32, &reach.made, &reach.positions, &spares);
        let inputs =
            [self.graph.stretch(reach.content, 0, length + count), self.full_tensor(&positions, Type::I32), values];
        let scattered =
            self.graph.add(Operator::Scatter(reduction), &inputs, self.graph[values].element, vec![length + count]);
        self.graph.stretch(scattered, 0, length)
    }

    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic, access: Access, mask: &Lanes) -> Result<Lanes> {
        let ty = self.kernel[value].ty;
        let (op, operand) = match atomic {
            Atomic::Load if self.open_loops == 0 => return self.load(access, ty),
            Atomic::Load => return Err(self.refuse("a loop that reads an atomic")),
            _ if self.uses[value.index()] > 0 => return Err(self.refuse("an atomic whose result is used")),
            Atomic::Exchange(operand) => return self.store(access, operand, mask).map(|()| Lanes::all(0)),
            Atomic::Update(
                op @ (Binary::Add | Binary::Min | Binary::Max | Binary::MinSigned | Binary::MaxSigned),
                operand,
            ) => (op, operand),
            _ => return Err(self.refuse("an atomic other than an addition, a minimum or a maximum")),
        };
        let (mut reach, operands) = (self.reach(access, ty, mask)?, self.get(operand)?);
        let mut operands = self.full_tensor(&operands, ty);
        if matches!(op, Binary::MinSigned | Binary::MaxSigned) {
            (reach.content, operands) = (self.signed(reach.content), self.signed(operands));
        }
        let reduction = match op {
            Binary::Add => "add",
            Binary::Min | Binary::MinSigned => "min",
            _ => "max",
        };
        let updated = self.scatter(&reach, operands, reduction);
        self.memories[access.memory.index()] = Some(if ty == Type::I32 { self.wrap(updated) } else { updated });
        Ok(Lanes::all(0))
    }
}
