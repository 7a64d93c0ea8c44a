//! A kernel in SSA form: its values, its memories and its tree of statements.

use std::ops::Index;

use kernel_source::Span;

use super::{Access, Binary, Op, Range, Type};
use crate::{FloatMode, Reach, Signal};

/// How far a condition is taken apart, so that long chains cost no more than their length.
const MAX_CONJUNCTS: usize = 16;

/// Names a value of a [`Kernel`]. It prints as `v7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(super) u32);

impl Value {
    /// Its place among the kernel's values, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names a memory of a [`Kernel`]. It prints as `m2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MemoryId(pub(super) u32);

impl MemoryId {
    /// Its place among the kernel's memories. For a buffer, that is its place among the launch's arguments.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is known of a value.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// Its type.
    pub ty: Type,
    /// The operation that gives it.
    pub op: Op,
    /// The numbers that it can be, if it is an `I32` or a `Bool`.
    pub range: Range,
    /// Where the source asks for it.
    pub span: Span,
}

/// Who owns a memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Space {
    /// A uniform buffer.
    Uniform,
    /// A storage buffer.
    Storage {
        /// Whether the kernel may write to it. One that it may not is not written by anything else meanwhile.
        written: bool,
    },
    /// The workgroup. Its content starts arbitrary: zeroing is spelled out.
    Workgroup,
    /// The invocation. Its content starts arbitrary.
    Private,
    /// The program, which has these bit patterns in its cells.
    Table(Vec<u64>),
}

/// A run of bytes that no other memory overlaps, unless both are read-only.
#[derive(Clone, Debug)]
pub struct Memory {
    /// Who owns it.
    pub space: Space,
    /// Its size, or for a buffer the least size allowed.
    pub bytes: u32,
    /// The size of each of its cells. A buffer's cells may differ, and then this is 0.
    pub cell: u8,
}

impl Memory {
    /// Whether a kernel can change it.
    pub fn is_writable(&self) -> bool {
        matches!(self.space, Space::Storage { written: true } | Space::Workgroup | Space::Private)
    }

    /// Whether the launch supplies it.
    pub fn is_buffer(&self) -> bool {
        matches!(self.space, Space::Uniform | Space::Storage { .. })
    }

    /// The number of cells of a memory that is no buffer.
    pub fn cells(&self) -> u32 {
        self.bytes / u32::from(self.cell.max(1))
    }
}

/// Statements in order. A value is visible from its statement to the end of its block, nested blocks included.
pub type Block = Vec<Statement>;

/// One side of an [`If`].
#[derive(Clone, Debug, Default)]
pub struct Arm {
    /// What it does.
    pub block: Block,
    /// What the `if`'s results become.
    pub yields: Vec<Value>,
}

/// A choice between two arms.
#[derive(Clone, Debug)]
pub struct If {
    /// The `Bool` that picks the first arm.
    pub condition: Value,
    /// The arms for true and for false.
    pub arms: [Arm; 2],
    /// The values that it defines.
    pub results: Vec<Value>,
}

/// A value that a [`Loop`] hands from one turn to the next.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    /// Its name in the body.
    pub parameter: Value,
    /// What it is in the first turn.
    pub first: Value,
    /// What it is in the next turn.
    pub next: Value,
}

/// A body that repeats until one of its own [`Statement::Exit`]s is taken.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The values that change from turn to turn.
    pub carried: Vec<Carried>,
    /// The body.
    pub body: Block,
    /// The values that it defines.
    pub results: Vec<Value>,
}

impl Loop {
    /// The condition of each exit, and what it gives.
    pub fn exits(&self) -> impl Iterator<Item = (Value, &[Value])> {
        self.body.iter().filter_map(|statement| match statement {
            Statement::Exit(condition, values) => Some((*condition, &values[..])),
            _ => None,
        })
    }
}

/// Who waits at a barrier. Each kind orders all memory among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The subgroup.
    Subgroup,
    /// The workgroup.
    Workgroup,
    /// The grid. A barrier of the workgroup comes just before it.
    Grid,
}

/// One step of a kernel.
#[derive(Clone, Debug)]
pub enum Statement {
    /// Computes a value.
    Let(Value),
    /// Writes a cell.
    Store(Access, Value),
    /// Ends the launch with the fault of this site unless the `Bool` is true.
    Check(Value, u32),
    /// Waits for the others.
    Barrier(Scope),
    /// Orders the accesses of one invocation.
    Fence(Reach),
    /// See [`Signal`]. It is a barrier of the workgroup too.
    Signal(Signal),
    /// See [`If`].
    If(Box<If>),
    /// See [`Loop`].
    Loop(Box<Loop>),
    /// Leaves the loop with these results if the `Bool` is true. It stands directly in the loop's body.
    Exit(Value, Vec<Value>),
}

impl Statement {
    /// Visits this statement and those nested in it, in order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement)) {
        visit(self);
        match self {
            Self::If(choice) => choice.arms.iter().for_each(|arm| walk(&arm.block, visit)),
            Self::Loop(repeat) => walk(&repeat.body, visit),
            _ => {}
        }
    }

    /// Whether this statement, or one nested in it, passes a test.
    pub fn contains(&self, test: &impl Fn(&Statement) -> bool) -> bool {
        test(self)
            || match self {
                Self::If(choice) => choice.arms.iter().any(|arm| contains(&arm.block, test)),
                Self::Loop(repeat) => contains(&repeat.body, test),
                _ => false,
            }
    }

    /// Whether this is a workgroup barrier or has one nested in it.
    pub fn has_barrier(&self) -> bool {
        self.contains(&|statement| matches!(statement, Self::Barrier(Scope::Workgroup | Scope::Grid) | Self::Signal(_)))
    }

    /// Whether this is a barrier for the whole grid or has one nested in it.
    pub fn syncs_grid(&self) -> bool {
        self.contains(&|statement| matches!(statement, Self::Barrier(Scope::Grid)))
    }

    /// The values that it makes visible to the statements after it.
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Let(value) => std::slice::from_ref(value),
            Self::If(choice) => &choice.results,
            Self::Loop(repeat) => &repeat.results,
            _ => &[],
        }
    }
}

/// Visits every statement of a block, nested ones too, in order.
pub fn walk<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        statement.walk(visit);
    }
}

/// Whether any statement of a block, nested ones too, passes a test.
pub fn contains(block: &[Statement], test: &impl Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| statement.contains(test))
}

/// One compute entry point with everything inlined.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The invocations of a workgroup along each axis.
    pub workgroup_size: [u32; 3],
    /// Whether multiplications and additions may fuse.
    pub float: FloatMode,
    /// The launch's arguments in their order, and then the kernel's own memories.
    pub memories: Vec<Memory>,
    /// Every value, also those that no statement names any more.
    pub values: Vec<Definition>,
    /// What each invocation does.
    pub body: Block,
}

impl Index<Value> for Kernel {
    type Output = Definition;

    fn index(&self, value: Value) -> &Definition {
        &self.values[value.0 as usize]
    }
}

impl Index<MemoryId> for Kernel {
    type Output = Memory;

    fn index(&self, memory: MemoryId) -> &Memory {
        &self.memories[memory.0 as usize]
    }
}

impl Kernel {
    pub(super) fn empty(workgroup_size: [u32; 3], float: FloatMode, memories: Vec<Memory>) -> Self {
        Self { workgroup_size, float, memories, values: Vec::new(), body: Vec::new() }
    }

    /// Whether it has a barrier for the whole grid.
    pub fn syncs_grid(&self) -> bool {
        self.body.iter().any(Statement::syncs_grid)
    }

    /// Whether it stays on its device and answers messages.
    pub fn is_resident(&self) -> bool {
        contains(&self.body, &|statement| matches!(statement, Statement::Signal(_)))
    }

    /// Whether its workgroups wait for each other or for the host, so that all must run at once.
    pub fn runs_all_at_once(&self) -> bool {
        self.syncs_grid() || self.is_resident()
    }

    /// For each memory, whether it is a buffer that others may be watching, so that a store to it must be whole and not
    /// held back.
    pub fn watched_memories(&self) -> Vec<bool> {
        let mut watched = vec![false; self.memories.len()];
        walk(&self.body, &mut |statement| {
            if let Statement::Let(value) = *statement
                && let Op::Atomic(_, access) = self[value].op
            {
                watched[access.memory.index()] = self[access.memory].is_buffer();
            }
        });
        watched
    }

    /// The number of invocations in a workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    /// The bit pattern of a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether a value is the constant `true`.
    pub fn is_true(&self, value: Value) -> bool {
        self.constant(value) == Some(1)
    }

    /// An `I32` as another value, if any, plus a constant.
    pub fn split_constant(&self, value: Value) -> (Option<Value>, i32) {
        match self[value] {
            Definition { ty: Type::I32, op: Op::Constant(bits), .. } => (None, bits as i32),
            Definition { ty: Type::I32, op: Op::Binary(Binary::Add, base, offset), .. } => {
                self.constant(offset).map_or((Some(value), 0), |bits| (Some(base), bits as i32))
            }
            _ => (Some(value), 0),
        }
    }

    /// The cell that a statement itself touches, and whether it may change it.
    pub fn access(&self, statement: &Statement) -> Option<(Access, bool)> {
        match *statement {
            Statement::Store(access, _) => Some((access, true)),
            Statement::Let(value) => match self[value].op {
                Op::Load(access) | Op::Atomic(super::Atomic::Load, access) => Some((access, false)),
                Op::Atomic(_, access) => Some((access, true)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether an access would stay inside its memory even without its guard.
    pub fn is_always_inside(&self, access: Access) -> bool {
        (self[access.index].range.bounds(false).1 + 1) * i64::from(access.bytes) <= self[access.memory].bytes.into()
    }

    /// The conditions that all hold when a `Bool` has this truth, each with its own truth.
    pub(super) fn conjuncts(&self, condition: Value, truth: bool) -> Vec<(Value, bool)> {
        let (mut pending, mut found) = (vec![(condition, truth)], Vec::new());
        while let Some((condition, truth)) = pending.pop() {
            match self[condition].op {
                Op::Constant(_) => {}
                Op::Unary(super::Unary::Not, opposite) => pending.push((opposite, !truth)),
                Op::Binary(op @ (Binary::And | Binary::Or), a, b)
                    if truth == (op == Binary::And) && found.len() + pending.len() < MAX_CONJUNCTS =>
                {
                    pending.extend([(b, truth), (a, truth)]);
                }
                _ => found.push((condition, truth)),
            }
        }
        found
    }

    /// The memories that a block names, in order.
    pub fn used_memories(&self, block: &[Statement]) -> Vec<MemoryId> {
        let mut used = Vec::new();
        walk(block, &mut |statement| used.extend(self.access(statement).map(|(access, _)| access.memory)));
        used.sort_unstable();
        used.dedup();
        used
    }

    pub(super) fn private_memories(&self, block: &[Statement]) -> Vec<MemoryId> {
        self.used_memories(block).into_iter().filter(|&memory| self[memory].space == Space::Private).collect()
    }

    /// Whether invocations work with others of their subgroup, or ask for their place in it.
    pub fn uses_subgroups(&self) -> bool {
        let is_lane = |&value: &Value| self[value].op == Op::Builtin(super::Builtin::SubgroupLane);
        contains(&self.body, &|it| self.is_subgroup_operation(it))
            || self.floating_values(&self.body).iter().any(is_lane)
    }

    /// Whether a statement itself involves other invocations of the subgroup.
    pub fn is_subgroup_operation(&self, statement: &Statement) -> bool {
        match *statement {
            Statement::Let(value) => self[value].op.crosses_lanes(),
            Statement::Barrier(scope) => scope == Scope::Subgroup,
            _ => false,
        }
    }

    /// Visits the values that a statement itself reads, which includes what its arms yield and its turns hand on.
    pub fn for_each_operand(&self, statement: &Statement, mut visit: impl FnMut(Value)) {
        match statement {
            Statement::Let(value) => self[*value].op.for_each_operand(visit),
            Statement::Store(access, value) => [access.index, access.guard, *value].into_iter().for_each(visit),
            Statement::Check(ok, _) => visit(*ok),
            Statement::Barrier(_) | Statement::Fence(_) | Statement::Signal(_) => {}
            Statement::If(choice) => {
                visit(choice.condition);
                choice.arms.iter().flat_map(|arm| &arm.yields).copied().for_each(visit);
            }
            Statement::Loop(repeat) => repeat.carried.iter().flat_map(|it| [it.first, it.next]).for_each(visit),
            Statement::Exit(condition, values) => {
                visit(*condition);
                values.iter().copied().for_each(visit);
            }
        }
    }

    /// How often a block reads each value.
    pub fn use_counts(&self, block: &[Statement]) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        walk(block, &mut |statement| self.for_each_operand(statement, |operand| counts[operand.index()] += 1));
        counts
    }

    /// The values that a block uses but no block defines, in the order of their first use.
    pub fn floating_values(&self, block: &[Statement]) -> Vec<Value> {
        let mut seen = vec![false; self.values.len()];
        let mut floating = Vec::new();
        walk(block, &mut |statement| {
            self.for_each_operand(statement, |operand| {
                if self[operand].op.floats() && !std::mem::replace(&mut seen[operand.index()], true) {
                    floating.push(operand);
                }
            });
        });
        floating
    }
}
