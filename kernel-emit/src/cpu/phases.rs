//! Cuts a kernel at its grid syncs, so that one thread can run many workgroups.
//!
//! The `if`s and loops around a sync go the same way in all workgroups, so they run once. Each run of statements between
//! them is a *phase*, which runs for each of the thread's workgroups in turn. Every workgroup has scratch of its own, with
//! a slot for each value that outlives its phase.

use kernel_ir::ssa::{Kernel, Loop, Statement, Value, walk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::function::Writer;
use super::pieces::mentions;
use crate::lines::emit;

/// Room for the widest vector.
const SLOT_BYTES: usize = 128;

pub(super) struct Phases<'w, 'a> {
    writer: &'w mut Writer<'a>,
    /// How often the whole code names each value.
    mentions: FxHashMap<Value, u32>,
    offsets: FxHashMap<Value, usize>,
    /// The bytes of a workgroup's scratch so far.
    bytes: usize,
}

/// Values, and the ones that become them.
type Handover<'v> = (&'v [Value], &'v [Value]);

/// An actor has a thread to itself, as it waits for others at any time.
pub(super) fn has_phases(kernel: &Kernel) -> bool {
    kernel.syncs_grid() && !kernel.is_resident()
}

impl<'w, 'a> Phases<'w, 'a> {
    /// Writes the kernel's body, given the scratch that its memories take. Returns the scratch of one workgroup.
    pub(super) fn write(writer: &'w mut Writer<'a>, bytes: usize) -> usize {
        let kernel = writer.kernel;
        let mut phases =
            Self { writer, mentions: mentions(kernel, &kernel.body), offsets: FxHashMap::default(), bytes };
        phases.block(&kernel.body, None, (&[], &[]));
        emit!(phases.writer, "const GROUP_SCRATCH: usize = {};", phases.bytes);
        phases.bytes
    }

    /// A pointer to a value's slot. Outside a phase it is that of the thread's first workgroup.
    fn slot(&mut self, value: Value) -> String {
        let offset = *self.offsets.entry(value).or_insert_with(|| {
            self.bytes += SLOT_BYTES;
            self.bytes - SLOT_BYTES
        });
        format!("(scratch.add({offset}) as *mut {})", self.writer.type_of(value))
    }

    fn block(&mut self, mut block: &[Statement], repeat: Option<&Loop>, handover: Handover) {
        while let Some(at) = block.iter().position(|it| it.syncs_grid() || matches!(it, Statement::Exit(..))) {
            self.step(&block[..at], &block[at], repeat);
            block = &block[at + 1..];
        }
        self.phase(block, handover);
    }

    /// Writes a phase, and the statement that ends it.
    fn step(&mut self, run: &[Statement], end: &Statement, repeat: Option<&Loop>) {
        match end {
            Statement::If(choice) => {
                self.decide(run, choice.condition);
                for (arm, end) in choice.arms.iter().zip(["} else {", "}"]) {
                    self.block(&arm.block, None, (&choice.results, &arm.yields));
                    emit!(self.writer, "{end}");
                }
            }
            Statement::Exit(condition, values) => {
                self.decide(run, *condition);
                self.phase(&[], (repeat.map_or(&[], |repeat| &repeat.results), values));
                emit!(self.writer, "break;\n}}");
            }
            Statement::Loop(inner) => {
                let parameters: Vec<_> = inner.carried.iter().map(|it| it.parameter).collect();
                let (first, next): (Vec<_>, Vec<_>) = inner.carried.iter().map(|it| (it.first, it.next)).unzip();
                self.phase(run, (&parameters, &first));
                emit!(self.writer, "loop {{");
                self.block(&inner.body, Some(inner), (&parameters, &next));
                emit!(self.writer, "}}");
            }
            sync => {
                self.phase(run, (&[], &[]));
                self.writer.block(std::slice::from_ref(sync), &[], (&[], &[]));
            }
        }
    }

    /// Writes a phase, and opens an `if` on a condition that is known after it.
    fn decide(&mut self, run: &[Statement], condition: Value) {
        self.phase(run, (&[condition], &[condition]));
        let slot = self.slot(condition);
        emit!(self.writer, "if {slot}.read() {{");
    }

    fn phase(&mut self, run: &[Statement], (receivers, values): Handover) {
        if run.is_empty() && receivers.is_empty() {
            return;
        }
        let (kernel, inside) = (self.writer.kernel, mentions(self.writer.kernel, run));
        emit!(self.writer, "let (mut walk, mut next) = (Walk::new(groups, first, end), scratch);");
        emit!(self.writer, "while walk.advance(groups, 1) {{\nlet scratch = next;\nnext = next.add(GROUP_SCRATCH);");
        self.writer.begin_workgroup();

        let defined = defined_in(run);
        let mut needed: Vec<_> = inside.keys().chain(values).copied().collect();
        needed.retain(|value| !kernel[*value].op.floats() && !defined.contains(value));
        needed.sort_unstable();
        needed.dedup();
        for value in needed {
            let slot = self.slot(value);
            emit!(self.writer, "let {value} = {slot}.read();");
        }
        self.writer.block(run, &[], (&[], &[]));

        // All were read above, so no write changes what another one gives.
        let lasting = run.iter().flat_map(Statement::results).filter(|it| self.mentions.get(it) != inside.get(it));
        let writes: Vec<_> = lasting.map(|it| (it, it)).chain(receivers.iter().zip(values)).collect();
        for (&receiver, &value) in writes {
            let (slot, held) = (self.slot(receiver), self.writer.held_like(value, receiver));
            emit!(self.writer, "{slot}.write({held});");
        }
        self.writer.close_scope(0);
        emit!(self.writer, "}}");
    }
}

fn defined_in(run: &[Statement]) -> FxHashSet<Value> {
    let mut defined = FxHashSet::default();
    walk(run, &mut |statement| {
        defined.extend(statement.results());
        if let Statement::Loop(repeat) = statement {
            defined.extend(repeat.carried.iter().map(|it| it.parameter));
        }
    });
    defined
}
