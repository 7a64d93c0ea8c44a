//! Cuts long code into closures that are never inlined, since rustc's time grows with the square of a function's length.

use kernel_ir::ssa::{Kernel, Statement, Value, walk};
use rustc_hash::FxHashMap;

use super::function::Writer;
use crate::lines::emit;

/// The most statements of a block that stays whole.
const WHOLE_SIZE: usize = 3000;
/// The most statements that are joined into one piece of a longer block.
const PIECE_SIZE: usize = 500;
/// Fewer statements than this are not worth a call.
const LEAST_PIECE: usize = 50;

/// Where a kernel's blocks are cut.
#[derive(Default)]
pub(super) struct Pieces {
    /// For the first statement of each piece, how many of its block belong to it.
    lengths: FxHashMap<*const Statement, usize>,
    /// How often the whole code names each value, if there are pieces.
    mentions: FxHashMap<Value, u32>,
    /// How many pieces are being written.
    open: u32,
}

impl Pieces {
    pub(super) fn find(kernel: &Kernel) -> Self {
        let mut pieces = Self::default();
        pieces.cut(&kernel.body);
        if !pieces.lengths.is_empty() {
            pieces.mentions = mentions(kernel, &kernel.body);
        }
        pieces
    }

    /// Cuts from the inside out, so that inner loops stay whole. Returns the statements that remain outside pieces.
    fn cut(&mut self, block: &[Statement]) -> usize {
        let size = |statement: &Statement| match statement {
            Statement::If(choice) => 1 + self.cut(&choice.arms[0].block) + self.cut(&choice.arms[1].block),
            Statement::Loop(repeat) => 1 + self.cut(&repeat.body),
            _ => 1,
        };
        let sizes: Vec<_> = block.iter().map(size).collect();
        let mut remaining = sizes.iter().sum();
        if remaining <= WHOLE_SIZE {
            return remaining;
        }
        let mut start = 0;
        while start < block.len() {
            let (mut end, mut size) = (start, 0);
            // A closure cannot leave the loop around it, or span phases.
            while block.get(end).is_some_and(|it| !matches!(it, Statement::Exit(..)) && !it.syncs_grid())
                && (end == start || size + sizes[end] <= PIECE_SIZE)
            {
                (end, size) = (end + 1, size + sizes[end]);
            }
            if size >= LEAST_PIECE {
                self.lengths.insert(&block[start], end - start);
                remaining -= size - 1;
            }
            start = end.max(start + 1);
        }
        remaining
    }

    /// The first piece of a block that is not written yet, with what comes before and after it.
    pub(super) fn take<'b>(&mut self, block: &'b [Statement]) -> Option<[&'b [Statement]; 3]> {
        let (start, length) =
            block.iter().enumerate().find_map(|(at, it)| Some((at, self.lengths.remove(&std::ptr::from_ref(it))?)))?;
        Some([&block[..start], &block[start..start + length], &block[start + length..]])
    }

    /// The statement that ends the run with a status.
    pub(super) fn leave(&self, status: impl std::fmt::Display) -> String {
        if self.open == 0 { format!("return {status}") } else { format!("return Err({status})") }
    }
}

/// How often a block names each value.
pub(super) fn mentions(kernel: &Kernel, block: &[Statement]) -> FxHashMap<Value, u32> {
    let mut counts = FxHashMap::default();
    let mut count = |value| *counts.entry(value).or_default() += 1;
    walk(block, &mut |statement| {
        kernel.for_each_operand(statement, &mut count);
        // An address is written as a base and a constant.
        kernel.access(statement).and_then(|(access, _)| kernel.split_constant(access.index).0).map(&mut count);
    });
    counts
}

impl Writer<'_> {
    /// Writes a closure that gives the values which later code needs, or the status that ends the run, and calls it.
    pub(super) fn piece(&mut self, piece: &[Statement]) {
        let inside = mentions(self.kernel, piece);
        let results = piece.iter().flat_map(Statement::results);
        let given = results.filter(|value| self.pieces.mentions.get(value) != inside.get(value));
        let given: String = given.map(|value| format!("{value}, ")).collect();
        // `#[inline(never)]` does not keep LLVM from inlining these closures.
        emit!(self, "let ({given}) = match std::hint::black_box::<&dyn Fn() -> Result<_, u32>>(&move || {{");
        self.pieces.open += 1;
        self.block(piece, &[], (&[], &[]));
        self.pieces.open -= 1;
        emit!(self, "Ok(({given}))\n}})() {{ Ok(given) => given, Err(status) => {} }};", self.pieces.leave("status"));
    }
}
