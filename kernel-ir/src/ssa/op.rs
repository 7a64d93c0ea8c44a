//! The operations that define values.

use super::{MemoryId, Value};

/// The type of a value. Integers have no sign: operations do. An f16 is held as the `F32` of the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    /// Whether this is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The width in bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// The bit pattern with every bit set.
    pub fn all_ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// A number that the launch supplies. Axes are 0, 1 and 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// The invocation's position in its workgroup.
    LocalId(u8),
    /// The workgroup's position in the grid.
    GroupId(u8),
    /// The size of the grid in workgroups.
    GroupCount(u8),
    /// The invocation's position in its subgroup.
    SubgroupLane,
    /// In coarsened code: the thread's position in its block.
    ThreadId(u8),
    /// In vector code: the number of each lane.
    Lane,
    /// In vector code: how many workgroups along x run as one, from `GroupId(0)` on.
    MergedGroups,
}

/// An operation on one value. A conversion's target is the type of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Unary {
    /// Flips a `Bool`, or every bit of an integer.
    Not,
    /// Floats only, like the five that follow.
    Negate,
    Abs,
    Floor,
    Ceil,
    Trunc,
    /// Ties go to even.
    Round,
    Sqrt,
    /// Within 4 ULP, and not the same on every target.
    InverseSqrt,
    CountOnes,
    LeadingZeros,
    ReverseBits,
    Bitcast,
    SignedToFloat,
    UnsignedToFloat,
    /// Truncates. The result is arbitrary for a NaN or a number out of range.
    FloatToSigned,
    /// Truncates. The result is arbitrary for a NaN or a number out of range.
    FloatToUnsigned,
    FloatToFloat,
    ZeroExtend,
    SignExtend,
    Truncate,
    /// The bits of the nearest f16.
    ToHalf,
    /// The number in an f16's bits, which are the low 16.
    FromHalf,
    /// A function that the pass `expand` spells out.
    Elementary(Elementary),
    /// A GPU's own 2^x: within 2 ULP, with subnormal results flushed to zero.
    HardwareExp2,
    /// In vector code: whether a `Bool` is set in any lane.
    Any,
    /// A `Bool` of every active invocation of the subgroup, one bit each. In vector code: of every lane.
    Ballot,
}

/// The `F32` functions from which all other transcendental ones are built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Elementary {
    Exp,
    Exp2,
    Log,
    Log2,
    Sin,
    Cos,
    Tanh,
    Atan,
}

/// An operation on two values of one type. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The high half of an unsigned product.
    MulHigh,
    /// Of floats or unsigned integers. An integer divisor of zero gives an arbitrary result, here and below.
    Div,
    DivSigned,
    Rem,
    RemSigned,
    /// Of floats or unsigned integers. A NaN loses to a number, and of two zeros either may win.
    Min,
    Max,
    MinSigned,
    MaxSigned,
    And,
    Or,
    Xor,
    /// A count of the type's width or more gives an arbitrary result, here and below.
    Shl,
    Shr,
    ShrSigned,
    Equal,
    /// Of floats or unsigned integers.
    Less,
    LessSigned,
    /// Of floats.
    LessEqual,
    /// The left operand of the subgroup's invocation that the right one, an `I32`, names modulo the subgroup's size.
    /// In vector code: of that lane, modulo the number of lanes.
    Shuffle,
}

impl Binary {
    /// Whether the result is a `Bool`.
    pub fn compares(self) -> bool {
        matches!(self, Self::Equal | Self::Less | Self::LessSigned | Self::LessEqual)
    }

    /// The bits of the operand with which an atomic update of an integer changes nothing.
    pub fn identity(self, ty: Type) -> u64 {
        let sign = 1 << (ty.bits() - 1);
        match self {
            Self::And | Self::Min => ty.all_ones(),
            Self::MinSigned => sign - 1,
            Self::MaxSigned => sign,
            _ => 0,
        }
    }

    /// Whether the operands may be swapped.
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHigh | Min | Max | MinSigned | MaxSigned | And | Or | Xor | Equal)
    }
}

/// Whether a multiply-add rounds once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fusion {
    /// Where that is fast.
    Allowed,
    /// Always.
    Required,
}

/// An indivisible, relaxed access that gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// Changes nothing.
    Load,
    /// Stores the operand.
    Exchange(Value),
    /// Stores the result of an operation on the old value and the operand.
    Update(Binary, Value),
    /// Stores the second operand if the old value equals the first. It never fails spuriously.
    CompareExchange(Value, Value),
}

/// One cell of a memory. If the guard is false, a load gives zero and a store does nothing; if not, the cell exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The memory.
    pub memory: MemoryId,
    /// The size of a cell: 1 or 2 for the low end of an `I32`, else that of the value.
    pub bytes: u8,
    /// The number of the cell.
    pub index: Value,
    /// Whether the access is made.
    pub guard: Value,
}

impl Access {
    /// The same access with its values replaced.
    #[must_use]
    pub fn map(self, mut replace: impl FnMut(Value) -> Value) -> Self {
        Self { index: replace(self.index), guard: replace(self.guard), ..self }
    }
}

/// What defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A bit pattern.
    Constant(u64),
    /// Any value at all.
    Undefined,
    /// See [`Builtin`].
    Builtin(Builtin),
    /// The size of a buffer in bytes.
    Length(MemoryId),
    /// A cell of a uniform buffer, by its size and number.
    Field(MemoryId, u8, u32),
    /// A parameter or result of an `if` or a loop.
    Joined,
    /// See [`Unary`].
    Unary(Unary, Value),
    /// See [`Binary`].
    Binary(Binary, Value, Value),
    /// The second operand if the first is true, else the third.
    Select(Value, Value, Value),
    /// `a * b + c` in floats.
    MulAdd(Fusion, Value, Value, Value),
    /// The device's time in nanoseconds, from any start.
    Timer,
    /// The content of a cell.
    Load(Access),
    /// See [`Atomic`].
    Atomic(Atomic, Access),
}

impl Op {
    /// Whether the value stands in no block, and may be used anywhere.
    pub fn floats(self) -> bool {
        matches!(self, Self::Constant(_) | Self::Undefined | Self::Builtin(_) | Self::Length(_) | Self::Field(..))
    }

    /// Whether the value depends on other invocations of the subgroup, or other lanes.
    pub fn crosses_lanes(self) -> bool {
        matches!(self, Self::Unary(Unary::Any | Unary::Ballot, _) | Self::Binary(Binary::Shuffle, ..))
    }

    /// Whether the value follows from its operands alone, so that computing it anywhere is harmless.
    pub fn is_pure(self) -> bool {
        !matches!(self, Self::Joined | Self::Timer | Self::Load(_) | Self::Atomic(..)) && !self.crosses_lanes()
    }

    /// The same operation with its operands replaced, in order.
    #[must_use]
    pub fn map(self, mut replace: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Unary(op, a) => Self::Unary(op, replace(a)),
            Self::Binary(op, a, b) => Self::Binary(op, replace(a), replace(b)),
            Self::Select(a, b, c) => Self::Select(replace(a), replace(b), replace(c)),
            Self::MulAdd(fusion, a, b, c) => Self::MulAdd(fusion, replace(a), replace(b), replace(c)),
            Self::Load(access) => Self::Load(access.map(replace)),
            Self::Atomic(atomic, access) => {
                let atomic = match atomic {
                    Atomic::Load => atomic,
                    Atomic::Exchange(a) => Atomic::Exchange(replace(a)),
                    Atomic::Update(op, a) => Atomic::Update(op, replace(a)),
                    Atomic::CompareExchange(a, b) => Atomic::CompareExchange(replace(a), replace(b)),
                };
                Self::Atomic(atomic, access.map(replace))
            }
            _ => self,
        }
    }

    /// Visits the operands.
    pub fn for_each_operand(self, mut visit: impl FnMut(Value)) {
        let _ = self.map(|operand| {
            visit(operand);
            operand
        });
    }

    /// The cell that is read, if any.
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Atomic(_, access) => Some(access),
            _ => None,
        }
    }
}
