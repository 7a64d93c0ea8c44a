//! The further entry of a kernel that only adds to some of its buffers.
//!
//! Atomics on a few global addresses take turns, whatever the number of multiprocessors. So here a block runs many
//! workgroups, gathers their updates in dynamic shared memory, and applies them once. The register `%mN_copy` holds the
//! address of the copy of the memory `N`.

use kernel_ir::ssa::{Space, Tally, Type};

use super::function::Writer;
use super::memory::update_name;
use crate::lines::emit;

/// The copies, and the line by which the host learns their slots.
pub(super) fn definitions(tallies: &[Tally]) -> String {
    let slots: Vec<_> = tallies.iter().map(|tally| tally.memory.index().to_string()).collect();
    format!("\n// tallied: {}\n.extern .shared .align 16 .b8 tallies[];\n", slots.join(" "))
}

impl Writer<'_> {
    /// Clears the copies, and starts the loop over workgroups, whose position is in `%groupN`.
    pub(super) fn open_tallies(&mut self) {
        emit!(self, ".reg .pred %more;\n.reg .b32 %thread, %at, %size, %total, %group<3>, %step<3>, %count<3>;");
        emit!(
            self,
            "mov.b32 %thread, %tid.z;\nmov.b32 %word, %tid.y;\nmad.lo.u32 %thread, %thread, {}, %word;",
            self.block[1]
        );
        emit!(self, "mov.b32 %word, %tid.x;\nmad.lo.u32 %thread, %thread, {}, %word;", self.block[0]);
        emit!(self, "mov.u32 %total, tallies;");
        for tally in self.tallies {
            let (memory, identity) = (tally.memory, tally.op.identity(Type::I32));
            emit!(self, ".reg .b32 %{memory}_copy;\nmov.b32 %{memory}_copy, %total;");
            self.each_cell(tally, |this| emit!(this, "st.shared.b32 [%word], {identity:#x};"));
            emit!(self, "add.u32 %total, %total, %size;");
        }
        (0..3).for_each(|axis| emit!(self, "ld.param.b32 %count{axis}, [parameters+{}];", 8 + 4 * axis));
        for (name, source) in [("%group", "%ctaid.x"), ("%step", "%nctaid.x")] {
            emit!(self, "mov.b32 {name}2, {source};");
            for axis in 0..2 {
                emit!(self, "rem.u32 {name}{axis}, {name}2, %count{axis};\ndiv.u32 {name}2, {name}2, %count{axis};");
            }
        }
        emit!(self, "bar.sync 0;\n$group:\n.pragma \"nounroll\";");
    }

    /// Ends the loop over workgroups, and applies the copies.
    pub(super) fn close_tallies(&mut self) {
        let used = self.kernel.used_memories(&self.kernel.body);
        if used.iter().any(|&memory| self.kernel[memory].space == Space::Workgroup) {
            emit!(self, "bar.sync 0;");
        }
        (0..3).for_each(|axis| emit!(self, "add.u32 %group{axis}, %group{axis}, %step{axis};"));
        for axis in 0..2 {
            emit!(self, "setp.ge.u32 %more, %group{axis}, %count{axis};");
            emit!(self, "@%more sub.u32 %group{axis}, %group{axis}, %count{axis};");
            emit!(self, "@%more add.u32 %group{0}, %group{0}, 1;", axis + 1);
        }
        emit!(self, "setp.lt.u32 %more, %group2, %count2;\n@%more bra $group;\nbar.sync 0;");
        for tally in self.tallies {
            let (memory, identity, update) =
                (tally.memory, tally.op.identity(Type::I32), update_name(tally.op, Type::I32));
            self.each_cell(tally, |this| {
                emit!(this, "ld.shared.b32 %total, [%word];\nsetp.ne.u32 %more, %total, {identity:#x};");
                emit!(this, "cvt.u64.u32 %wide, %at;\nadd.u64 %wide, %wide, %{memory};");
                emit!(this, "@%more red.relaxed.gpu.global.{update} [%wide], %total;");
            });
        }
    }

    /// Shares out the cells of a copy. `%at` is a cell's offset, `%word` its address, and `%size` the bytes of all.
    fn each_cell(&mut self, Tally { memory, .. }: &Tally, body: impl FnOnce(&mut Self)) {
        let (label, length_at) = (self.number(), self.slots[memory.index()].offset + 8);
        emit!(self, "ld.param.b32 %size, [parameters+{length_at}];\nand.b32 %size, %size, 0xfffffffc;");
        emit!(self, "shl.b32 %at, %thread, 2;\n$loop{label}:\n.pragma \"nounroll\";");
        emit!(self, "setp.ge.u32 %more, %at, %size;\n@%more bra $end{label};\nadd.u32 %word, %{memory}_copy, %at;");
        body(self);
        emit!(self, "add.u32 %at, %at, {};\nbra $loop{label};\n$end{label}:", 4 * self.threads());
    }
}
