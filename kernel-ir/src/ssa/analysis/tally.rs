//! Buffers that a kernel only adds to, such as a histogram's bins.
//!
//! A target may gather such updates in a copy and apply them later. Nothing in the launch can tell, as relaxed atomics
//! may happen late and nothing reads the buffer.

use crate::ssa::{Access, Atomic, Binary, Kernel, MemoryId, Op, Statement, Type, Value, walk};

/// A buffer of `I32`s whose every access is the same atomic update, with its result unused.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// The buffer.
    pub memory: MemoryId,
    /// The operation of the updates.
    pub op: Binary,
    /// One of them.
    pub atomic: Atomic,
}

impl Tally {
    /// All those of a kernel.
    pub fn find(kernel: &Kernel) -> Vec<Self> {
        let mut accesses = Vec::new();
        walk(&kernel.body, &mut |statement| {
            let Some((Access { memory, .. }, _)) = kernel.access(statement) else { return };
            let update = match *statement {
                Statement::Let(value) if kernel[value].ty == Type::I32 => match kernel[value].op {
                    Op::Atomic(atomic @ Atomic::Update(op, _), _) => Some((Self { memory, op, atomic }, value)),
                    _ => None,
                },
                _ => None,
            };
            accesses.extend(kernel[memory].is_buffer().then_some((memory, update)));
        });
        if accesses.iter().all(|(_, update)| update.is_none()) {
            return Vec::new();
        }
        let uses = kernel.use_counts(&kernel.body);
        accesses.sort_by_key(|&(memory, _)| memory);
        let tally = |accesses: &[(MemoryId, Option<(Self, Value)>)]| {
            let (first, _) = accesses[0].1?;
            let is_blind = |(other, result): (Self, Value)| other.op == first.op && uses[result.index()] == 0;
            accesses.iter().all(|(_, update)| update.is_some_and(is_blind)).then_some(first)
        };
        accesses.chunk_by(|a, b| a.0 == b.0).filter_map(tally).collect()
    }
}
