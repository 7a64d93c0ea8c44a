//! Buffers that a kernel only adds to, such as a histogram's bins. A thread gathers its updates in a copy of its own and
//! applies them once, which spares it locked instructions and cache lines that bounce between cores.
//!
//! Nothing in the launch can tell, as relaxed atomics may happen late and nothing reads the buffer.

use kernel_ir::ssa::{Atomic, Binary, Kernel, MemoryId, Op, Statement, Type, Value, walk};

use super::atomic::{identity, locked};
use super::function::Writer;
use crate::lines::emit;

/// The largest buffer that gets a copy.
pub(super) const TALLY_BYTES: usize = 64 << 10;

/// An atomic update: its operation, itself, and its result.
type Update = (Binary, Atomic, Value);

/// The buffers that can be tallied, each with the one operation that updates it.
pub(super) fn find(kernel: &Kernel) -> Vec<(MemoryId, Binary, Atomic)> {
    let mut accesses = Vec::new();
    walk(&kernel.body, &mut |statement| {
        let Some((access, _)) = kernel.access(statement) else { return };
        let update = match *statement {
            Statement::Let(value) => match kernel[value].op {
                Op::Atomic(atomic @ Atomic::Update(op, _), _) if kernel[value].ty == Type::I32 => {
                    Some((op, atomic, value))
                }
                _ => None,
            },
            _ => None,
        };
        accesses.extend(kernel[access.memory].is_buffer().then_some((access.memory, update)));
    });
    if accesses.iter().all(|(_, update)| update.is_none()) {
        return Vec::new();
    }
    let uses = kernel.use_counts(&kernel.body);
    accesses.sort_by_key(|&(memory, _)| memory);
    let tally = |accesses: &[(MemoryId, Option<Update>)]| {
        let (memory, (op, atomic, _)) = (accesses[0].0, accesses[0].1?);
        let is_blind = |(same, _, result): Update| same == op && uses[result.index()] == 0;
        accesses.iter().all(|(_, update)| update.is_some_and(is_blind)).then_some((memory, op, atomic))
    };
    accesses.chunk_by(|a, b| a.0 == b.0).filter_map(tally).collect()
}

impl Writer<'_> {
    /// Points a memory at a fresh copy in the scratch, if the workgroups to run are enough to pay for that.
    pub(super) fn open_tally(&mut self, memory: MemoryId, op: Binary, scratch: usize) {
        let invocations = self.kernel.invocations();
        emit!(self, "let ({memory}_shared, {memory}_cells) = ({memory} as *mut u32, {memory}_bytes as usize / 4);");
        emit!(
            self,
            "let {memory}_own = {memory}_cells as u64 <= ((end - first) * {invocations} / 2).min({});",
            TALLY_BYTES / 4
        );
        emit!(self, "let {memory} = if {memory}_own {{ scratch.add({scratch}) }} else {{ {memory} }};");
        let start = identity(op, Type::I32);
        emit!(
            self,
            "if {memory}_own {{ std::slice::from_raw_parts_mut({memory} as *mut u32, {memory}_cells).fill({start}); }}"
        );
    }

    pub(super) fn close_tally(&mut self, memory: MemoryId, op: Binary, atomic: Atomic) {
        emit!(self, "for at in 0..if {memory}_own {{ {memory}_cells }} else {{ 0 }} {{");
        emit!(self, "let (total, cell) = (({memory} as *mut u32).add(at).read(), {memory}_shared.add(at));");
        emit!(
            self,
            "if total != {} {{ {}; }}\n}}",
            identity(op, Type::I32),
            locked(atomic, Type::I32, &["total".to_owned()])
        );
    }
}
