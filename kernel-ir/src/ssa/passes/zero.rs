//! Zeroes the workgroup memory that may be read before all of it is written.

use crate::ssa::builder::Builder;
use crate::ssa::rewrite::{Copier, Rewrite};
use crate::ssa::{Access, Block, Builtin, Kernel, MemoryId, Op, Scope, Space, Statement, Type, Value, constant};

/// Up to this many stores for each invocation are made with no loop.
const FEW_TURNS: u32 = 8;

pub(in crate::ssa) fn zero_workgroup_memory(builder: &mut Builder, body: &[Statement]) -> Block {
    let mut survey =
        Survey { kernel: builder, stores: Vec::new(), fenced: 0, verdicts: vec![None; builder.memories.len()] };
    survey.block(body, true);
    let exposed: Vec<_> =
        (0..).map(MemoryId).zip(survey.verdicts).filter(|(_, it)| *it == Some(Verdict::Exposed)).collect();
    if exposed.is_empty() {
        return body.to_vec();
    }
    builder.open();
    for (memory, _) in exposed {
        let (cells, invocations) = (builder[memory].cells(), builder.invocations());
        let zero = builder.bits(if builder[memory].cell == 8 { Type::I64 } else { Type::I32 }, 0);
        let (start, end, own) = (builder.int(0), builder.int(cells), builder.local_index());
        let clear = |b: &mut Builder, first| {
            let index = b.add(first, own);
            let access = Access { guard: b.less(index, cells), ..b.cell(memory, index) };
            b.store(access, zero);
        };
        if cells <= FEW_TURNS * invocations {
            for first in (0..cells).step_by(invocations as usize) {
                let first = builder.int(first);
                clear(builder, first);
            }
        } else {
            builder.count(start, end, invocations, clear);
        }
    }
    builder.barrier(Scope::Workgroup);
    Copier::new(builder).statements(body);
    builder.close()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// Wherever the walk is now, every cell has been written.
    Covered,
    Exposed,
}

struct Survey<'a> {
    kernel: &'a Kernel,
    /// The stores to workgroup memory that every invocation has made by now.
    stores: Vec<Access>,
    /// How many of them a barrier has made visible.
    fenced: usize,
    verdicts: Vec<Option<Verdict>>,
}

impl Survey<'_> {
    /// `by_all` says whether all invocations run the block together.
    fn block(&mut self, block: &[Statement], by_all: bool) {
        let outer = (self.stores.len(), self.fenced);
        for statement in block {
            match statement {
                Statement::Barrier(Scope::Workgroup) => self.fenced = self.stores.len(),
                Statement::If(choice) => {
                    choice.arms.iter().for_each(|arm| self.block(&arm.block, statement.has_barrier()))
                }
                Statement::Loop(repeat) => self.block(&repeat.body, statement.has_barrier()),
                _ => match self.kernel.access(statement) {
                    Some((access, _)) if self.kernel[access.memory].space != Space::Workgroup => {}
                    Some((access, _)) if matches!(statement, Statement::Let(_)) => self.read(access.memory),
                    Some((access, _)) if by_all => self.stores.push(access),
                    _ => {}
                },
            }
        }
        if self.fenced != outer.1 {
            self.verdicts.iter_mut().for_each(|verdict| *verdict = verdict.filter(|&it| it == Verdict::Exposed));
        }
        self.stores.truncate(outer.0);
        self.fenced = outer.1;
    }

    fn read(&mut self, memory: MemoryId) {
        if self.verdicts[memory.index()].is_none() {
            self.verdicts[memory.index()] =
                Some(if self.is_covered(memory) { Verdict::Covered } else { Verdict::Exposed });
        }
    }

    fn is_covered(&self, memory: MemoryId) -> bool {
        let (kernel, [width, height, _]) = (self.kernel, self.kernel.workgroup_size);
        let mut missing = kernel[memory].cells();
        let mut written = vec![false; missing as usize];
        for store in self.stores[..self.fenced].iter().filter(|store| store.memory == memory) {
            for invocation in 0..kernel.invocations() {
                let id = [invocation % width, invocation / width % height, invocation / width / height];
                let known = |leaf: Value| match kernel[leaf].op {
                    Op::Builtin(Builtin::LocalId(axis)) => Some(id[axis as usize].into()),
                    _ => None,
                };
                let Some(index) = constant::evaluate(kernel, store.index, &known) else { break };
                if constant::evaluate(kernel, store.guard, &known) == Some(1)
                    && let Some(cell @ false) = written.get_mut(index as usize)
                {
                    *cell = true;
                    missing -= 1;
                }
            }
            if missing == 0 {
                return true;
            }
        }
        false
    }
}
