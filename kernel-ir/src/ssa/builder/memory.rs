//! Loads, stores and atomics. A load is shared with an earlier one while its memory cannot have changed.

use super::Builder;
use crate::ssa::{Access, Atomic, Memory, MemoryId, Op, Range, Scope, Space, Statement, Type, Value};

impl Builder {
    /// Adds a memory of `cells` cells of `cell` bytes.
    pub(in crate::ssa) fn add_memory(&mut self, space: Space, cell: u8, cells: u32) -> MemoryId {
        self.kernel.memories.push(Memory { space, bytes: cells.saturating_mul(cell.into()), cell });
        self.versions.push(0);
        MemoryId(self.versions.len() as u32 - 1)
    }

    /// Turns a memory that only ever holds these patterns into a table.
    pub(in crate::ssa) fn freeze(&mut self, memory: MemoryId, cells: Vec<u64>) {
        self.kernel.memories[memory.index()].space = Space::Table(cells);
    }

    /// Loads a value of any type, from cells that hold a `Bool` as 1 or 0.
    pub(in crate::ssa) fn load_word(&mut self, ty: Type, access: Access) -> Value {
        if ty != Type::Bool {
            return self.load(ty, access);
        }
        let word = self.load(Type::I32, access);
        self.not_equal(word, 0)
    }

    /// Stores a value of any type, a `Bool` as 1 or 0.
    pub(in crate::ssa) fn store_word(&mut self, access: Access, value: Value) {
        let word = if self[value].ty == Type::Bool { self.one_if(Type::I32, value) } else { value };
        self.store(access, word);
    }

    /// A cell, known to exist, of a memory that is no buffer.
    pub(in crate::ssa) fn cell(&mut self, memory: MemoryId, index: Value) -> Access {
        Access { memory, bytes: self[memory].cell, index, guard: self.truth(true) }
    }

    pub(in crate::ssa) fn load(&mut self, ty: Type, access: Access) -> Value {
        let access = access.map(|value| self.resolve(value));
        if self.constant(access.guard) == Some(0) {
            return self.bits(ty, 0);
        }
        let memory = &self[access.memory];
        let index =
            self.constant(access.index).filter(|index| (index + 1) * u64::from(access.bytes) <= memory.bytes.into());
        let known = match (&memory.space, index) {
            (Space::Table(cells), Some(index)) => Op::Constant(cells[index as usize]),
            (Space::Uniform, Some(index)) => Op::Field(access.memory, access.bytes, index as u32),
            _ => {
                let narrow = access.bytes < 4;
                let range = if narrow { Range::between(0, (1 << (8 * access.bytes)) - 1) } else { Range::FULL };
                return self.share((ty, Op::Load(access), self.version(access.memory)), range);
            }
        };
        let (value, zero) = (self.floating(ty, known), self.bits(ty, 0));
        self.select(access.guard, value, zero)
    }

    pub(in crate::ssa) fn store(&mut self, access: Access, value: Value) {
        let access = access.map(|value| self.resolve(value));
        let value = self.resolve(value);
        if self.constant(access.guard) == Some(0) || self[value].op == Op::Undefined {
            return;
        }
        self.push(Statement::Store(access, value));
        self.touch(access.memory);
    }

    pub(in crate::ssa) fn atomic(&mut self, ty: Type, atomic: Atomic, access: Access) -> Value {
        let access = access.map(|value| self.resolve(value));
        if self.constant(access.guard) == Some(0) {
            return self.bits(ty, 0);
        }
        self.touch(access.memory);
        self.unshared(ty, Op::Atomic(atomic, access), Range::FULL)
    }

    pub(in crate::ssa) fn barrier(&mut self, scope: Scope) {
        self.touch_all();
        if !matches!(self.frame().block.last(), Some(Statement::Barrier(last)) if *last == scope) {
            self.push(Statement::Barrier(scope));
        }
    }

    /// Adds a fence or a signal, after which any memory may have changed.
    pub(in crate::ssa) fn order(&mut self, statement: Statement) {
        self.touch_all();
        self.push(statement);
    }

    /// Computes an operation whose result depends on where it stands.
    pub(super) fn unshared(&mut self, ty: Type, op: Op, range: Range) -> Value {
        let value = self.define(ty, op, range);
        self.push(Statement::Let(value));
        value
    }

    fn version(&self, memory: MemoryId) -> u32 {
        if self[memory].is_writable() { self.versions[memory.index()].max(self.common_version) } else { 0 }
    }

    fn touch(&mut self, memory: MemoryId) {
        self.clock += 1;
        self.versions[memory.index()] = self.clock;
    }

    /// Forgets the content of every writable memory.
    pub(in crate::ssa) fn touch_all(&mut self) {
        self.clock += 1;
        self.common_version = self.clock;
    }
}
