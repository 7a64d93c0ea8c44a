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
use self::layout::Layout;
pub(crate) use self::layout::is_global_x;
use super::passes::{Expansion, expand};
use super::{Kernel, Pipeline, walk};

/// The most statements of code with tiles, which make it up to nine times as long.
const TILED_BUDGET: usize = 3000;
/// The most statements of code with a second path, which makes it about twice as long.
const SPECULATIVE_BUDGET: usize = 8000;

/// How much code may be spent on speed. Each adds to the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// One vector at a time, always with checks.
    Compact,
    /// What takes no more code: workgroup memory by columns, and single lanes where vectors would only gather.
    Checked,
    /// A second path without checks.
    Speculative,
    /// Several vectors in step.
    Fast,
}

impl Effort {
    /// The most statements that its code may have, and the effort for a kernel that needs more.
    fn budget(self) -> Option<(usize, Self)> {
        match self {
            Self::Fast => Some((TILED_BUDGET, Self::Speculative)),
            Self::Speculative => Some((SPECULATIVE_BUDGET, Self::Checked)),
            Self::Checked | Self::Compact => None,
        }
    }
}

/// What the vectoriser needs to know of an instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The 32-bit lanes of a vector.
    pub width: u32,
    /// The number of vector registers.
    pub registers: u32,
    /// The most code to spend.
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

/// Turns a kernel into vector code, with the greatest effort whose code fits its budget.
///
/// Returns `None` for vectors of over 8 lanes if the kernel's workgroup suits narrower ones better.
pub fn vectorize(kernel: &Kernel, machine: Machine) -> Option<Vectorized> {
    let mut layout = Layout::choose(kernel, machine)?;
    let least = statements(kernel) * (layout.granule() / machine.width) as usize;
    while let Some((budget, lesser)) = layout.machine.effort.budget() {
        let code = (least <= budget).then(|| vectorize_as(kernel, &layout));
        if let Some(code) = code.filter(|code| statements(&code.kernel) <= budget) {
            return Some(code);
        }
        layout.machine.effort = lesser;
    }
    Some(vectorize_as(kernel, &layout))
}

fn statements(kernel: &Kernel) -> usize {
    let mut count = 0;
    walk(&kernel.body, &mut |_| count += 1);
    count
}

fn vectorize_as(kernel: &Kernel, layout: &Layout) -> Vectorized {
    let mut pipeline = Pipeline::new(kernel);
    pipeline.run(|builder, body| expand(builder, body, Expansion::Functions));
    if layout.machine.effort >= Effort::Checked {
        pipeline.run(|builder, body| transpose::transpose(builder, body, layout));
    }
    pipeline.run(|builder, body| regions::split(builder, body, layout));
    pipeline.run(|builder, body| expand(builder, body, Expansion::Division));
    Vectorized { kernel: pipeline.finish(), merged_groups: layout.merged_groups }
}
