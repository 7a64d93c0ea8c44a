//! Memories, and the accesses to them. The register `%mN` holds the address of the memory `N`.

use kernel_ir::ssa::{Access, Atomic, Binary, Cluster, MemoryId, Space, Type, Value};

use super::function::{Writer, bit_type};
use super::operation::number_type;
use crate::lines::emit;

/// The largest distance, in cells, that is added to an address instead of to its index.
const MAX_DISPLACEMENT: u32 = 1 << 20;

/// The end of the instruction for an atomic update.
pub(super) fn update_name(op: Binary, ty: Type) -> String {
    let (bits, number) = (bit_type(ty), number_type(ty, matches!(op, Binary::MinSigned | Binary::MaxSigned)));
    match op {
        Binary::And => format!("and.{bits}"),
        Binary::Or => format!("or.{bits}"),
        Binary::Xor => format!("xor.{bits}"),
        Binary::Min | Binary::MinSigned => format!("min.{number}"),
        Binary::Max | Binary::MaxSigned => format!("max.{number}"),
        _ => format!("add.{number}"),
    }
}

impl Writer<'_> {
    fn is_tallied(&self, memory: MemoryId) -> bool {
        self.tallies.iter().any(|tally| tally.memory == memory)
    }

    fn space(&self, memory: MemoryId) -> &'static str {
        match self.kernel[memory].space {
            _ if self.is_tallied(memory) => "shared",
            Space::Uniform if self.slots[memory.index()].inline => "param",
            Space::Uniform | Space::Storage { .. } | Space::Table(_) => "global",
            Space::Workgroup => "shared",
            Space::Private => "local",
        }
    }

    pub(super) fn declare_memories(&mut self) {
        for (index, slot) in self.slots.iter().enumerate() {
            emit!(self, ".reg .b64 %m{index};");
            if slot.inline {
                emit!(self, "mov.b64 %m{index}, parameters;\nadd.u64 %m{index}, %m{index}, {};", slot.offset);
            } else {
                emit!(self, "ld.param.u64 %wide, [parameters+{}];\ncvta.to.global.u64 %m{index}, %wide;", slot.offset);
            }
        }
        for memory in
            self.kernel.used_memories(&self.kernel.body).into_iter().filter(|&it| !self.kernel[it].is_buffer())
        {
            let (space, bytes) = (self.space(memory), self.kernel[memory].bytes);
            if let Space::Table(cells) = &self.kernel[memory].space {
                let (bits, patterns) =
                    (8 * self.kernel[memory].cell, cells.iter().map(u64::to_string).collect::<Vec<_>>());
                emit!(self, ".global .align 16 .b{bits} {memory}[{}] = {{{}}};", cells.len(), patterns.join(", "));
            } else {
                emit!(self, ".{space} .align 16 .b8 {memory}[{bytes}];");
            }
            let width = if space == "shared" { 32 } else { 64 };
            emit!(self, ".reg .b{width} %{memory};\nmov.u{width} %{memory}, {memory};");
        }
    }

    pub(super) fn load_field(&mut self, value: Value, memory: MemoryId, bytes: u8, index: u32) {
        let (slot, bits, offset) = (self.slots[memory.index()], 8 * bytes, index * u32::from(bytes));
        if slot.inline {
            emit!(self, "ld.param.u{bits} %{value}, [parameters+{}];", slot.offset + offset);
        } else {
            emit!(self, "ld.global.nc.u{bits} %{value}, [%{memory}+{offset}];");
        }
    }

    /// A memory has under 2^30 words. So if `base + offset` is a valid index, `base` read with a sign is exact.
    fn address(&mut self, access: Access, base: Option<Value>, offset: i32) -> String {
        let (memory, bytes) = (access.memory, access.bytes);
        let (index, offset) = match base {
            Some(base) if bytes >= 4 && offset.unsigned_abs() <= MAX_DISPLACEMENT => (format!("%{base}"), offset),
            _ => {
                let (index, base) = (self.temporary(Type::I32), base.map_or("0".to_owned(), |base| format!("%{base}")));
                emit!(self, "add.s32 {index}, {base}, {offset};");
                (index, 0)
            }
        };
        let is_shared = self.space(memory) == "shared";
        let address = self.temporary(if is_shared { Type::I32 } else { Type::I64 });
        if is_shared {
            let copy = if self.is_tallied(memory) { "_copy" } else { "" };
            emit!(self, "mad.lo.s32 {address}, {index}, {bytes}, %{memory}{copy};");
        } else {
            // The driver does better with these two than with `mad.wide`.
            emit!(self, "mul.wide.{}32 {address}, {index}, {bytes};", if bytes < 4 { 'u' } else { 's' });
            emit!(self, "add.s64 {address}, %{memory}, {address};");
        }
        format!("[{address}+{}]", offset * i32::from(bytes))
    }

    /// Declares what an access gives, zero if its guard fails, and returns the prefix that guards its instruction.
    fn guard(&mut self, access: Access, results: &[Value]) -> String {
        self.declare(results);
        if self.kernel.is_true(access.guard) {
            return String::new();
        }
        results.iter().for_each(|&result| emit!(self, "mov.{} %{result}, 0;", bit_type(self.kernel[result].ty)));
        format!("@%{} ", access.guard)
    }

    /// Whether a cluster has the size and the alignment of a vector access.
    pub(super) fn is_one_access(&self, cluster: &Cluster) -> bool {
        let count = cluster.values.len() as u32;
        count.is_power_of_two()
            && count * u32::from(cluster.access.bytes) <= 16
            && cluster.offset.trailing_zeros() >= count.ilog2()
            && cluster.base.is_none_or(|base| self.kernel[base].range.zeros() >= count.ilog2())
    }

    pub(super) fn single_access(&mut self, access: Access, value: Value, writes: bool) {
        let (base, offset) = self.kernel.split_constant(access.index);
        self.access(&Cluster { access, base, offset, values: vec![value], writes });
    }

    pub(super) fn access(&mut self, cluster: &Cluster) {
        let Cluster { access, base, offset, ref values, writes } = *cluster;
        let (address, space) = (self.address(access, base, offset), self.space(access.memory));
        let guard = self.guard(access, if writes { &[] } else { values });
        let (bits, registers) = (8 * access.bytes, values.iter().map(|value| format!("%{value}")).collect::<Vec<_>>());
        let (ty, registers) = match &registers[..] {
            [single] => (format!("u{bits}"), single.clone()),
            several => (format!("v{}.u{bits}", several.len()), format!("{{{}}}", several.join(", "))),
        };
        if writes {
            let order =
                if self.watched[access.memory.index()] { format!(".relaxed.{}", self.scope) } else { String::new() };
            emit!(self, "{guard}st{order}.{space}.{ty} {address}, {registers};");
        } else {
            let cache = if space == "global" && !self.kernel[access.memory].is_writable() { ".nc" } else { "" };
            emit!(self, "{guard}ld.{space}{cache}.{ty} {registers}, {address};");
        }
    }

    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic, access: Access) {
        let (base, offset) = self.kernel.split_constant(access.index);
        let (address, space, ty) =
            (self.address(access, base, offset), self.space(access.memory), self.kernel[value].ty);
        let (guard, scope, bits) =
            (self.guard(access, &[value]), if space == "shared" { "cta" } else { self.scope }, bit_type(ty));
        let (operation, operands) = match atomic {
            Atomic::Load => return emit!(self, "{guard}ld.relaxed.{scope}.{space}.{bits} %{value}, {address};"),
            Atomic::Exchange(a) => (format!("exch.{bits}"), format!("%{a}")),
            Atomic::CompareExchange(a, b) => (format!("cas.{bits}"), format!("%{a}, %{b}")),
            Atomic::Update(op, a) => (update_name(op, ty), format!("%{a}")),
        };
        emit!(self, "{guard}atom.relaxed.{scope}.{space}.{operation} %{value}, {address}, {operands};");
    }
}
