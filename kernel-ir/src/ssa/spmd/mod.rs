//! From what one invocation does to what one thread does for several.
//!
//! Both targets use [`widen`], which runs invocations in step under masks. For the CPU, [`regions`] first cuts the
//! workgroup at its barriers, and [`chunks`] walks each region in tiles of vectors, with a path that [`speculate`] has
//! freed of checks.

mod bounds;
mod chunks;
mod coarsen;
mod layout;
mod plan;
mod regions;
mod speculate;
mod tile;
mod transpose;
mod version;
mod widen;

pub use self::coarsen::{Coarsened, coarsen, for_short_loops, one_per_thread};
pub(crate) use self::layout::is_global_x;
use super::passes::{Expansion, expand};
use super::{Kernel, Pipeline};

/// How much code may be spent on speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// One vector at a time, always with checks.
    Compact,
    /// Several vectors in step, and a second path without checks.
    Fast,
}

/// What the vectoriser needs to know of an instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The 32-bit lanes of a vector.
    pub width: u32,
    /// The number of vector registers.
    pub registers: u32,
    /// How much code to spend.
    pub effort: Effort,
}

/// What one thread does for a workgroup, or for a row of them.
///
/// Its control flow is the same in all lanes, and it has no private memory and only the grid's barriers. Values that
/// depend on [`Builtin::Lane`](super::Builtin::Lane) are vectors.
#[derive(Clone, Debug)]
pub struct Vectorized {
    /// The code.
    pub kernel: Kernel,
    /// The most workgroups along x that one run of the code can take.
    pub merged_groups: u32,
}

/// Turns a kernel into vector code.
///
/// Returns `None` for vectors of over 8 lanes if the kernel's workgroup suits narrower ones better.
pub fn vectorize(kernel: &Kernel, machine: Machine) -> Option<Vectorized> {
    let layout = layout::Layout::choose(kernel, machine)?;
    let mut pipeline = Pipeline::new(kernel);
    pipeline.run(|builder, body| expand(builder, body, Expansion::Functions));
    if machine.effort == Effort::Fast {
        pipeline.run(|builder, body| transpose::transpose(builder, body, &layout));
    }
    pipeline.run(|builder, body| regions::split(builder, body, &layout));
    pipeline.run(|builder, body| expand(builder, body, Expansion::Division));
    Some(Vectorized { kernel: pipeline.finish(), merged_groups: layout.merged_groups })
}
