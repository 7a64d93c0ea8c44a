//! A thread gathers its updates of a [`Tally`] in a copy of its own and applies them once, which spares it locked
//! instructions and cache lines that bounce between cores.

use kernel_ir::ssa::{Tally, Type};

use super::atomic::locked;
use super::function::Writer;
use super::operation::literal;
use crate::lines::emit;

/// The largest buffer that gets a copy.
pub(super) const TALLY_BYTES: usize = 64 << 10;

impl Writer<'_> {
    /// Points a memory at a fresh copy in the scratch, if the workgroups to run are enough to pay for that.
    pub(super) fn open_tally(&mut self, Tally { memory, op, .. }: Tally, scratch: usize) {
        let invocations = self.kernel.invocations();
        emit!(self, "let ({memory}_shared, {memory}_cells) = ({memory} as *mut u32, {memory}_bytes as usize / 4);");
        emit!(
            self,
            "let {memory}_own = {memory}_cells as u64 <= ((end - first) * {invocations} / 2).min({});",
            TALLY_BYTES / 4
        );
        emit!(self, "let {memory} = if {memory}_own {{ scratch.add({scratch}) }} else {{ {memory} }};");
        let start = literal(Type::I32, op.identity(Type::I32));
        emit!(
            self,
            "if {memory}_own {{ std::slice::from_raw_parts_mut({memory} as *mut u32, {memory}_cells).fill({start}); }}"
        );
    }

    pub(super) fn close_tally(&mut self, Tally { memory, op, atomic }: Tally) {
        emit!(self, "for at in 0..if {memory}_own {{ {memory}_cells }} else {{ 0 }} {{");
        emit!(self, "let (total, cell) = (({memory} as *mut u32).add(at).read(), {memory}_shared.add(at));");
        emit!(
            self,
            "if total != {} {{ {}; }}\n}}",
            literal(Type::I32, op.identity(Type::I32)),
            locked(atomic, Type::I32, &["total".to_owned()])
        );
    }
}
