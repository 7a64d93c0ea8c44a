//! The scalar SSA form behind the native targets, and its passes.
//!
//! A [`Kernel`] is what one invocation does: a tree of `if`s and loops over values that are defined once.
//!
//! - A value is computed at its `Let`, and is visible from there to the end of its block. Constants, built-ins and
//!   uniforms [float](Op::floats): they have no `Let`, and are visible everywhere.
//! - Pure operations never trap, so they may run where their result is not needed.
//! - Every access has a guard, which is its bounds check. A pass drops a guard only with proof, which may rest on the
//!   conditions around the access. So a load never leaves its `if`, or passes an exit or a check.
//! - Control flow is structured. A loop is left only through an exit at the top level of its body.
//!
//! [`lower`] makes the form that all targets share. [`vectorize`] turns it into what one CPU thread does for a whole
//! workgroup, and [`coarsen`] into what one GPU thread does for one or several invocations.

mod analysis;
mod builder;
pub(crate) mod constant;
mod display;
mod kernel;
mod lower;
mod math;
mod op;
mod passes;
mod range;
mod rewrite;
mod spmd;
#[cfg(test)]
mod tests;
mod verify;

use kernel_source::{Diagnostic, Span};

pub(crate) use self::analysis::Counter;
pub use self::analysis::{Cluster, Clusters, Shape, Tally, Variances, work_per_invocation};
use self::builder::Builder;
pub use self::kernel::*;
pub use self::op::*;
pub use self::range::Range;
pub(crate) use self::spmd::is_global_x;
pub use self::spmd::{Coarsened, Effort, Machine, Vectorized, coarsen, for_short_loops, one_per_thread, vectorize};
pub use self::verify::verify;
use crate::{FloatMode, Module};

/// The invocations in a subgroup, on every native target.
pub const SUBGROUP_SIZE: u32 = 32;

/// Lowers and optimises a compute entry point of a module that has no overrides left.
///
/// # Errors
/// If the entry point uses something that the native targets lack, or is past their limits.
pub fn lower(module: &Module, entry: usize, float: FloatMode) -> Result<Kernel, Diagnostic> {
    let (builder, body) = lower::entry_point(module, entry, float)?;
    let mut pipeline = Pipeline { builder, body };
    pipeline.run(passes::promote);
    pipeline.tidy();
    // Unrolling fixes indices, which lets arrays become values, which may fix the bounds of further loops.
    for _ in 0..2 {
        if !passes::can_unroll(&pipeline.builder, &pipeline.body) {
            break;
        }
        pipeline.run(passes::unroll);
        pipeline.run(passes::promote);
        pipeline.tidy();
    }
    pipeline.run(passes::zero_workgroup_memory);
    pipeline.run(passes::fuse);
    let kernel = pipeline.finish();
    verify(&kernel).map_err(|fault| Diagnostic::error(Span::default(), format!("internal error: {fault}")))?;
    Ok(kernel)
}

/// What a built-in function gives on the native targets with `float = "strict"`, bit for bit.
///
/// Each argument is an `f32` scalar or vector. Returns `None` for a function that takes or gives anything else.
pub fn evaluate(function: naga::MathFunction, arguments: &[&[f32]]) -> Option<Vec<f32>> {
    let (mut builder, _) = Builder::new(Kernel::empty([1; 3], FloatMode::Strict, Vec::new()));
    builder.open();
    let argument = |numbers: &&[f32]| lower::Argument {
        scalars: numbers.iter().map(|number| builder.bits(Type::F32, number.to_bits().into())).collect(),
        scalar: naga::Scalar::F32,
        rows: numbers.len(),
    };
    let arguments: Vec<_> = arguments.iter().map(argument).collect();
    let result = lower::call_builtin(&mut builder, function, &arguments)?;
    let number = |value: Value| builder.constant(value).filter(|_| builder[value].ty == Type::F32);
    result.into_iter().map(|value| number(value).map(|bits| f32::from_bits(bits as u32))).collect()
}

/// A body on its way through passes.
struct Pipeline {
    builder: Builder,
    body: Block,
}

impl Pipeline {
    fn new(kernel: &Kernel) -> Self {
        let (builder, body) = Builder::new(kernel.clone());
        Self { builder, body }
    }

    fn run(&mut self, pass: impl FnOnce(&mut Builder, &[Statement]) -> Block) {
        self.body = pass(&mut self.builder, &self.body);
        // Build scripts run with debug assertions, where this would cost every user's build.
        #[cfg(test)]
        verify(&Kernel { body: self.body.clone(), ..self.builder.clone() }).expect("a pass keeps the rules");
    }

    fn tidy(&mut self) {
        passes::remove_dead_code(&self.builder, &mut self.body);
        self.run(rewrite::simplify);
    }

    fn finish(mut self) -> Kernel {
        passes::remove_dead_code(&self.builder, &mut self.body);
        self.builder.finish(self.body)
    }
}
