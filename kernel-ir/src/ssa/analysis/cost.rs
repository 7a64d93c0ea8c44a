//! Rough costs, in simple instructions.

use super::Counter;
use crate::ssa::{Binary, Kernel, Loop, Op, Statement, Unary, walk};

/// The cost of a statement itself, without those nested in it.
pub(in crate::ssa) fn of_statement(kernel: &Kernel, statement: &Statement) -> u32 {
    let Statement::Let(value) = statement else { return 1 };
    match kernel[*value].op {
        Op::Unary(Unary::Not | Unary::Bitcast, _) => 0,
        // It is mostly part of an address.
        Op::Binary(Binary::Add, ..) if kernel.split_constant(*value).1 != 0 => 0,
        Op::Unary(Unary::Elementary(_), _) => 18,
        Op::Unary(Unary::Sqrt | Unary::InverseSqrt, _) => 5,
        Op::Binary(Binary::Div, ..) if kernel[*value].ty.is_float() => 5,
        Op::Binary(Binary::Div | Binary::DivSigned | Binary::Rem | Binary::RemSigned, ..) => 10,
        Op::Atomic(..) => 24,
        _ => 1,
    }
}

/// The size of a block's code.
pub(in crate::ssa) fn size(kernel: &Kernel, block: &[Statement]) -> u32 {
    let mut total = 0u32;
    walk(block, &mut |statement| total = total.saturating_add(of_statement(kernel, statement)));
    total
}

/// The most turns that a loop takes, if that is known.
pub(in crate::ssa) fn turns(kernel: &Kernel, repeat: &Loop) -> Option<u32> {
    let counter = Counter::of(kernel, repeat)?;
    let first = kernel[counter.carried.first].range.bounds(counter.signed).0;
    let end = kernel[counter.bound].range.bounds(counter.signed).1 + i64::from(counter.inclusive);
    let step = kernel.constant(counter.step).filter(|&step| step > 0)?;
    Some(((end - first).max(0) as u64).div_ceil(step)).filter(|&turns| turns <= 1 << 16).map(|turns| turns as u32)
}

/// The turns that a loop is taken to have.
pub(in crate::ssa) fn likely_turns(kernel: &Kernel, repeat: &Loop) -> f64 {
    turns(kernel, repeat).map_or(16.0, f64::from)
}

/// The most work that an invocation does, or `None` if its loops depend on data. A loop with a grid sync counts once.
pub fn work_per_invocation(kernel: &Kernel) -> Option<u64> {
    work(kernel, &kernel.body)
}

fn work(kernel: &Kernel, block: &[Statement]) -> Option<u64> {
    block.iter().try_fold(0u64, |total, statement| {
        total.checked_add(match statement {
            Statement::If(choice) => {
                work(kernel, &choice.arms[0].block)?.checked_add(work(kernel, &choice.arms[1].block)?)?
            }
            Statement::Loop(repeat) if statement.syncs_grid() => work(kernel, &repeat.body)?,
            Statement::Loop(repeat) => work(kernel, &repeat.body)?.checked_mul(turns(kernel, repeat)?.into())?,
            _ => of_statement(kernel, statement).into(),
        })
    })
}
