//! The only way to make statements. It folds constants, shares common subexpressions and tracks ranges as it goes,
//! so every pass that copies code through it also simplifies that code.
//!
//! While a block is open, a value's [`Range`] includes what the enclosing conditions imply.

mod control;
mod fold;
mod memory;
mod shorthand;

use std::ops::Deref;

use kernel_source::Span;
use rustc_hash::FxHashMap;

pub(super) use self::control::{Builds, branch};
pub(super) use self::shorthand::Operand;
use super::{Block, Builtin, Definition, Kernel, Op, Range, SUBGROUP_SIZE, Statement, Type, Value};

/// A block that is still being written.
#[derive(Default)]
struct Frame {
    block: Block,
    /// Entries of [`Builder::computed`] that end with the block.
    computed: Vec<Key>,
    /// Ranges to restore when the block ends.
    outer_ranges: Vec<(Value, Range)>,
}

/// An operation and, for a load, the [version](Builder::versions) of its memory.
type Key = (Type, Op, u32);

pub(super) struct Builder {
    kernel: Kernel,
    frames: Vec<Frame>,
    computed: FxHashMap<Key, Value>,
    /// For each value, how many blocks were open when it was made. Floating values have 0.
    depths: Vec<u32>,
    /// For each memory, when it may last have changed, by [`Self::clock`].
    versions: Vec<u32>,
    /// When every memory may last have changed.
    common_version: u32,
    clock: u32,
    /// The place in the source that new values stand for.
    pub(super) span: Span,
}

impl Deref for Builder {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        &self.kernel
    }
}

impl Builder {
    /// Takes over a kernel, and returns its body for rewriting.
    pub(super) fn new(mut kernel: Kernel) -> (Self, Block) {
        let body = std::mem::take(&mut kernel.body);
        let mut computed = FxHashMap::default();
        for (index, definition) in kernel.values.iter().enumerate() {
            if definition.op.floats() {
                computed.insert((definition.ty, definition.op, 0), Value(index as u32));
            }
        }
        let (depths, versions) = (vec![0; kernel.values.len()], vec![0; kernel.memories.len()]);
        (
            Self {
                kernel,
                frames: Vec::new(),
                computed,
                depths,
                versions,
                common_version: 0,
                clock: 0,
                span: Span::default(),
            },
            body,
        )
    }

    pub(super) fn finish(self, body: Block) -> Kernel {
        Kernel { body, ..self.kernel }
    }

    /// How many blocks are open.
    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Starts a nested block.
    pub(super) fn open(&mut self) {
        self.frames.push(Frame::default());
    }

    /// Ends the innermost block, and forgets what held only there.
    pub(super) fn close(&mut self) -> Block {
        let frame = self.frames.pop().expect("a block is open");
        for key in &frame.computed {
            self.computed.remove(key);
        }
        for &(value, range) in frame.outer_ranges.iter().rev() {
            self.kernel.values[value.index()].range = range;
        }
        frame.block
    }

    /// Adds a block's statements to the open one as they are. Later code shares none of their values.
    pub(super) fn append(&mut self, block: Block) {
        self.frame().block.extend(block);
        self.touch_all();
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a block is open")
    }

    fn push(&mut self, statement: Statement) {
        self.frame().block.push(statement);
    }

    fn define(&mut self, ty: Type, op: Op, range: Range) -> Value {
        let range = if ty == Type::Bool && range == Range::FULL { Range::between(0, 1) } else { range };
        self.kernel.values.push(Definition { ty, op, range, span: self.span });
        self.depths.push(if op.floats() { 0 } else { self.frames.len() as u32 });
        Value(self.depths.len() as u32 - 1)
    }

    /// A value that something other than an operation will define.
    pub(super) fn joined(&mut self, ty: Type, range: Range) -> Value {
        self.define(ty, Op::Joined, range)
    }

    /// Computes an operation as it stands, unless its value is at hand.
    fn share(&mut self, key @ (ty, op, _): Key, range: Range) -> Value {
        if let Some(&value) = self.computed.get(&key) {
            return value;
        }
        let value = self.define(ty, op, range);
        self.computed.insert(key, value);
        if !op.floats() {
            let frame = self.frame();
            frame.computed.push(key);
            frame.block.push(Statement::Let(value));
        }
        value
    }

    /// A value of an operation that [floats](Op::floats).
    pub(super) fn floating(&mut self, ty: Type, op: Op) -> Value {
        let range = match op {
            Op::Constant(bits) if matches!(ty, Type::I32 | Type::Bool) => Range::exactly(bits as u32),
            Op::Builtin(Builtin::LocalId(axis)) => Range::between(0, i64::from(self.workgroup_size[axis as usize]) - 1),
            Op::Builtin(Builtin::SubgroupLane) => Range::between(0, i64::from(SUBGROUP_SIZE) - 1),
            Op::Length(memory) => Range::between(self[memory].bytes.into(), u32::MAX.into()),
            _ => Range::FULL,
        };
        self.share((ty, op, 0), range)
    }

    /// The lane numbers of vectors of this width.
    pub(super) fn lanes(&mut self, width: u32) -> Value {
        if width == 1 {
            return self.int(0);
        }
        self.builtin_below(Builtin::Lane, width)
    }

    /// A built-in whose range only the pass that brings it in knows.
    pub(super) fn builtin_below(&mut self, builtin: Builtin, end: u32) -> Value {
        self.share((Type::I32, Op::Builtin(builtin), 0), Range::between(0, i64::from(end) - 1))
    }

    /// Narrows a value's range until the open block ends.
    fn refine(&mut self, value: Value, range: Range) {
        let known = self[value].range;
        let narrower = known.intersect(range);
        if narrower != known && self[value].op != Op::Undefined {
            self.frame().outer_ranges.push((value, known));
            self.kernel.values[value.index()].range = narrower;
        }
    }

    /// The constant that a value must be here, or else the value.
    pub(super) fn resolve(&mut self, value: Value) -> Value {
        match self[value].range.single() {
            Some(bits) if self.constant(value).is_none() => self.bits(self[value].ty, bits.into()),
            _ => value,
        }
    }

    /// Whether a value was made outside the blocks that have just been closed.
    fn is_visible(&self, value: Value) -> bool {
        self.depths[value.index()] as usize <= self.frames.len()
    }
}
