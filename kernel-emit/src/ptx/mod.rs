//! The `ptx` target: text that NVIDIA's driver compiles, for sm_70 and later.
//!
//! A kernel has one parameter, a block of bytes:
//!
//! | Bytes | Content |
//! |---|---|
//! | 0..8 | The address of a `u32` to which a fault stores its site + 1 |
//! | 8..20 | The size of the grid in workgroups |
//! | 20..32 | The first workgroup of this launch, for a grid that takes several |
//! | Each [`Slot`] | A small uniform's bytes, or a buffer's address (`u64`, a multiple of 16) and length in bytes (`u32`) |
//!
//! The module may also have `kernel_fine`, whose block is the workgroup. That one is faster on a grid that would otherwise
//! leave the GPU short of threads. With a line `// deep loops`, it is also faster where each invocation reads much.
//!
//! Where a kernel only adds to some buffers, a line `// tallied: 2 3` lists their slots, and the module also has
//! `kernel_tally` or `kernel_fine_tally`, with the block of its namesake. Any number of its blocks along x, up to the number
//! of workgroups, runs the whole grid. It needs as much dynamic shared memory as those buffers have bytes.

mod function;
mod grid;
mod memory;
mod operation;
mod tally;

use kernel_ir::ssa::{self, Kernel, Space, Tally};

/// The name of the kernel in every artifact.
const ENTRY: &str = "kernel";
const FINE_ENTRY: &str = "kernel_fine";
const TALLY_ENTRY: &str = "kernel_tally";
const FINE_TALLY_ENTRY: &str = "kernel_fine_tally";
const HEADER_BYTES: u32 = 32;
const SLOT_BYTES: u32 = 16;
/// The most that a driver takes.
const MAX_PARAMETER_BYTES: u32 = 4096;

/// A kernel's PTX, and how to launch it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// The module.
    pub text: String,
    /// The name of its kernel.
    pub entry: String,
    /// The threads that run one workgroup, which may be fewer than its invocations.
    pub block: [u32; 3],
    /// The size of the parameter.
    pub parameter_bytes: u32,
    /// Where each resource stands in the parameter.
    pub slots: Vec<Slot>,
}

/// A resource's place in the parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Its first byte.
    pub offset: u32,
    /// Whether it holds a uniform's bytes, and not an address and a length.
    pub inline: bool,
}

/// Writes a kernel.
pub fn write(kernel: &Kernel) -> Artifact {
    let buffers: Vec<_> = kernel.memories.iter().take_while(|memory| memory.is_buffer()).collect();
    let mut spare = MAX_PARAMETER_BYTES.saturating_sub(HEADER_BYTES + SLOT_BYTES * buffers.len() as u32);
    let mut parameter_bytes = HEADER_BYTES;
    let place = |memory: &&ssa::Memory| {
        let extra = memory.bytes.saturating_sub(1) / SLOT_BYTES * SLOT_BYTES;
        let slot = Slot { offset: parameter_bytes, inline: memory.space == Space::Uniform && extra <= spare };
        let extra = if slot.inline { extra } else { 0 };
        spare -= extra;
        parameter_bytes += SLOT_BYTES + extra;
        slot
    };
    let slots: Vec<_> = buffers.iter().map(place).collect();
    let fine = ssa::one_per_thread(kernel);
    let has_deep_loops = fine.has_deep_loops && !kernel.runs_all_at_once();
    let coarse = ssa::coarsen(kernel).or_else(|| has_deep_loops.then(|| ssa::for_short_loops(kernel)));
    let mut text = ".version 7.0\n.target sm_70\n.address_size 64\n".to_owned();
    if kernel.syncs_grid() {
        text += grid::DEFINITIONS;
    }
    for (entry, code) in [ENTRY, FINE_ENTRY].into_iter().zip(coarse.iter().chain([&fine])) {
        text += &function::write(entry, code, &slots, parameter_bytes, &[]);
    }
    let main = coarse.as_ref().unwrap_or(&fine);
    if has_deep_loops && !main.shares_loads {
        text += "\n// deep loops\n";
    }
    let tallies = if kernel.runs_all_at_once() { Vec::new() } else { Tally::find(kernel) };
    if !tallies.is_empty() {
        text += &tally::definitions(&tallies);
        // Few blocks run at once, and need all their threads to keep memory busy.
        let (entry, code) = if main.shares_loads { (TALLY_ENTRY, main) } else { (FINE_TALLY_ENTRY, &fine) };
        text += &function::write(entry, code, &slots, parameter_bytes, &tallies);
    }
    Artifact { text, entry: ENTRY.into(), block: main.block, parameter_bytes, slots }
}
