//! Short names for common operations.

use super::Builder;
use crate::ssa::{Binary, Builtin, Op, Type, Unary, Value, constant};

/// A value, or a Rust number that becomes a constant of the other operand's type.
pub(in crate::ssa) trait Operand: Copy {
    fn to_value(self, builder: &mut Builder, ty: Type) -> Value;
}

impl Operand for Value {
    fn to_value(self, _: &mut Builder, _: Type) -> Value {
        self
    }
}

macro_rules! integer_operands {
    ($($int:ty),*) => {$(
        impl Operand for $int {
            fn to_value(self, builder: &mut Builder, ty: Type) -> Value {
                builder.bits(ty, self as u64)
            }
        }
    )*};
}
integer_operands!(i32, u32, i64);

impl Operand for f64 {
    fn to_value(self, builder: &mut Builder, ty: Type) -> Value {
        builder.bits(ty, constant::float_bits(ty, self))
    }
}

macro_rules! binary_shorthands {
    ($($name:ident $op:ident),*) => {$(
        pub(in crate::ssa) fn $name(&mut self, left: Value, right: impl Operand) -> Value {
            self.apply(Binary::$op, left, right)
        }
    )*};
}

impl Builder {
    binary_shorthands!(add Add, sub Sub, mul Mul, div Div, rem Rem, min Min, max Max, and And, or Or, xor Xor);
    binary_shorthands!(shl Shl, shr Shr, equal Equal, less Less, less_signed LessSigned);

    pub(in crate::ssa) fn apply(&mut self, op: Binary, left: Value, right: impl Operand) -> Value {
        let right = self.like(left, right);
        self.binary(op, left, right)
    }

    /// A number in the type of `model`.
    pub(in crate::ssa) fn like(&mut self, model: Value, number: impl Operand) -> Value {
        number.to_value(self, self[model].ty)
    }

    pub(in crate::ssa) fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.floating(ty, Op::Constant(bits & ty.all_ones()))
    }

    pub(in crate::ssa) fn int(&mut self, number: u32) -> Value {
        self.bits(Type::I32, number.into())
    }

    pub(in crate::ssa) fn truth(&mut self, truth: bool) -> Value {
        self.bits(Type::Bool, truth.into())
    }

    pub(in crate::ssa) fn undefined(&mut self, ty: Type) -> Value {
        self.floating(ty, Op::Undefined)
    }

    pub(in crate::ssa) fn builtin(&mut self, builtin: Builtin) -> Value {
        self.floating(Type::I32, Op::Builtin(builtin))
    }

    /// The invocation's number in its workgroup.
    pub(in crate::ssa) fn local_index(&mut self) -> Value {
        let mut index = self.int(0);
        for axis in (0..3).rev() {
            let id = self.builtin(Builtin::LocalId(axis));
            let rows = self.mul(index, self.workgroup_size[axis as usize]);
            index = self.add(rows, id);
        }
        index
    }

    /// An operation whose result has its operand's type.
    pub(in crate::ssa) fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.convert(op, self[a].ty, a)
    }

    pub(in crate::ssa) fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub(in crate::ssa) fn bitcast(&mut self, ty: Type, a: Value) -> Value {
        self.convert(Unary::Bitcast, ty, a)
    }

    pub(in crate::ssa) fn not_equal(&mut self, left: Value, right: impl Operand) -> Value {
        let equal = self.equal(left, right);
        self.not(equal)
    }

    pub(in crate::ssa) fn greater(&mut self, left: Value, right: impl Operand) -> Value {
        let right = self.like(left, right);
        self.less(right, left)
    }

    /// `replacement` if the condition holds, else `value`.
    pub(in crate::ssa) fn replace_if(&mut self, condition: Value, value: Value, replacement: impl Operand) -> Value {
        let replacement = self.like(value, replacement);
        self.select(condition, replacement, value)
    }

    /// 1 or 0 for a `Bool`.
    pub(in crate::ssa) fn one_if(&mut self, ty: Type, condition: Value) -> Value {
        let zero = self.bits(ty, 0);
        if ty.is_float() { self.replace_if(condition, zero, 1.0) } else { self.replace_if(condition, zero, 1) }
    }

    pub(in crate::ssa) fn negate(&mut self, a: Value) -> Value {
        if self[a].ty.is_float() {
            return self.unary(Unary::Negate, a);
        }
        let zero = self.like(a, 0);
        self.sub(zero, a)
    }

    /// The magnitude of a signed integer, which for the least one is itself.
    pub(in crate::ssa) fn abs_integer(&mut self, a: Value) -> Value {
        let negated = self.negate(a);
        self.binary(Binary::MaxSigned, a, negated)
    }

    /// The number of zeros below an integer's lowest set bit.
    pub(in crate::ssa) fn trailing_zeros(&mut self, a: Value) -> Value {
        let reversed = self.unary(Unary::ReverseBits, a);
        self.unary(Unary::LeadingZeros, reversed)
    }

    /// The low and the high word of a 64-bit value.
    pub(in crate::ssa) fn split_words(&mut self, wide: Value) -> [Value; 2] {
        let bits = self.bitcast(Type::I64, wide);
        [bits, self.shr(bits, 32)].map(|word| self.convert(Unary::Truncate, Type::I32, word))
    }

    /// The 64-bit value with this low and high word.
    pub(in crate::ssa) fn join_words(&mut self, ty: Type, words: [Value; 2]) -> Value {
        let [low, high] = words.map(|word| self.convert(Unary::ZeroExtend, Type::I64, word));
        let high = self.shl(high, 32);
        let bits = self.or(low, high);
        self.bitcast(ty, bits)
    }

    /// Joins values with an operation, from the left.
    pub(in crate::ssa) fn reduce(&mut self, op: Binary, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |sum, &value| self.binary(op, sum, value))
    }
}
