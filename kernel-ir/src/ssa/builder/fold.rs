//! Arithmetic, simplified as it is built. No rule here changes a float's bits, a NaN's aside.
//!
//! Constants stand on the right, and a constant term of an integer sum stands outermost, so that neighbouring indices
//! share their base.

use super::Builder;
use crate::ssa::{Binary, Fusion, Op, Range, Type, Unary, Value, constant};

impl Builder {
    /// Builds any operation but [`Op::Joined`].
    pub(in crate::ssa) fn operation(&mut self, ty: Type, op: Op) -> Value {
        match op {
            Op::Unary(op, a) => self.convert(op, ty, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Select(condition, a, b) => self.select(condition, a, b),
            Op::MulAdd(fusion, a, b, c) => self.mul_add(fusion, a, b, c),
            Op::Timer => self.unshared(ty, op, Range::FULL),
            Op::Load(access) => self.load(ty, access),
            Op::Atomic(atomic, access) => self.atomic(ty, atomic, access),
            _ => self.floating(ty, op),
        }
    }

    pub(in crate::ssa) fn convert(&mut self, op: Unary, ty: Type, a: Value) -> Value {
        let a = self.resolve(a);
        let from = self[a].ty;
        if let Some(bits) = self.constant(a).and_then(|bits| constant::unary(op, from, ty, bits)) {
            return self.bits(ty, bits);
        }
        let range = match (op, self[a].op) {
            (Unary::Bitcast | Unary::FloatToFloat, _) if from == ty => return a,
            (Unary::Not | Unary::Negate | Unary::Bitcast, Op::Unary(inner, x)) if inner == op => return x,
            (Unary::Truncate, Op::Unary(Unary::ZeroExtend | Unary::SignExtend, x)) => return x,
            (Unary::ToHalf, Op::Unary(Unary::FromHalf, x)) => return self.and(x, 0xffff),
            (Unary::UnsignedToFloat, _) if from == Type::I32 && self[a].range.is_non_negative() => {
                return self.convert(Unary::SignedToFloat, ty, a);
            }
            (Unary::Ballot, _) => return self.unshared(ty, Op::Unary(op, a), Range::FULL),
            (Unary::CountOnes | Unary::LeadingZeros, _) if ty == Type::I32 => Range::between(0, 32),
            (Unary::ToHalf, _) => Range::between(0, 0xffff),
            _ => Range::FULL,
        };
        let value = self.share((ty, Op::Unary(op, a), 0), range);
        self.resolve(value)
    }

    pub(in crate::ssa) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (mut a, mut b) = (self.resolve(a), self.resolve(b));
        let operands = self[a].ty;
        let ty = if op.compares() { Type::Bool } else { operands };
        match (self.constant(a), self.constant(b)) {
            (Some(_), _) if op == Binary::Shuffle => return a,
            _ if op == Binary::Shuffle => return self.unshared(ty, Op::Binary(op, a, b), Range::FULL),
            (Some(x), Some(y)) => {
                if let Some(bits) = constant::binary(op, operands, x, y) {
                    return self.bits(ty, bits);
                }
            }
            (left, None) if op.commutes() && (left.is_some() || b < a) => (a, b) = (b, a),
            _ => {}
        }
        let range =
            if operands == Type::I32 { Range::of_binary(op, self[a].range, self[b].range) } else { Range::FULL };
        if let Some(bits) = range.single() {
            return self.bits(ty, bits.into());
        }
        let simpler = match operands {
            Type::Bool => self.simplify_logic(op, a, b),
            Type::I32 | Type::I64 => self.simplify_integers(op, a, b),
            Type::F32 | Type::F64 => self.simplify_floats(op, a, b),
        };
        let value = simpler.unwrap_or_else(|| self.share((ty, Op::Binary(op, a, b), 0), range));
        // A rewritten sum may know less than the operands did.
        self.refine(value, range);
        self.resolve(value)
    }

    fn simplify_logic(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let opposite = self[b].op == Op::Unary(Unary::Not, a);
        let repeats = |outer: Value, inner: Value| matches!(self[outer].op, Op::Binary(same, x, y) if same == op && (x == inner || y == inner));
        Some(match (op, self.constant(b)) {
            (Binary::Equal, _) => {
                let different = self.xor(a, b);
                self.not(different)
            }
            (Binary::And, Some(1)) | (Binary::Or | Binary::Xor, Some(0)) => a,
            (Binary::And | Binary::Or, Some(_)) => b,
            (Binary::Xor, Some(_)) => self.not(a),
            (Binary::And | Binary::Or, _) if a == b || repeats(b, a) => b,
            (Binary::And | Binary::Or, _) if opposite => self.truth(op == Binary::Or),
            _ => return None,
        })
    }

    fn simplify_floats(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let ty = self[a].ty;
        let number = constant::float(ty, self.constant(b)?);
        let is_power_of_two = number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs());
        match op {
            Binary::Mul if number == 1.0 => Some(a),
            Binary::Div if is_power_of_two => Some(self.mul(a, number.recip())),
            _ => None,
        }
    }

    fn simplify_integers(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        if a == b {
            match op {
                Sub | Xor => return Some(self.like(a, 0)),
                And | Or | Min | Max | MinSigned | MaxSigned => return Some(a),
                Equal | Less | LessSigned => return Some(self.truth(op == Equal)),
                _ => {}
            }
        }
        if self[a].ty == Type::I32
            && let Some(value) = self.simplify_by_range(op, a, b).or_else(|| self.simplify_sum(op, a, b))
        {
            return Some(value);
        }
        let bits = self.constant(b)?;
        Some(match op {
            Add | Sub | Or | Xor | Shl | Shr | ShrSigned if bits == 0 => a,
            Mul | Div | DivSigned if bits == 1 => a,
            Mul | And if bits == 0 => b,
            Sub => self.add(a, bits.wrapping_neg() as i64),
            Shl if bits < self[a].ty.bits().into() => self.mul(a, 1i64 << bits),
            Div if bits.is_power_of_two() => self.shr(a, bits.trailing_zeros()),
            Rem if bits.is_power_of_two() => self.and(a, (bits - 1) as i64),
            Equal => match self[a].op {
                Op::Select(condition, x, y) if self.constant(x).is_some() && self.constant(y).is_some() => {
                    let (x, y) = (self.equal(x, b), self.equal(y, b));
                    self.select(condition, x, y)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn simplify_by_range(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let (left, right) = (self[a].range, self[b].range);
        match op {
            Min | Max | MinSigned | MaxSigned => {
                let signed = matches!(op, MinSigned | MaxSigned);
                let a_is_least = right.less(left, signed) == Some(false);
                let ordered = a_is_least || left.less(right, signed) == Some(false);
                ordered.then_some(if a_is_least == matches!(op, Min | MinSigned) { a } else { b })
            }
            DivSigned | RemSigned | ShrSigned | LessSigned if left.is_non_negative() && right.is_non_negative() => {
                let unsigned = match op {
                    DivSigned => Div,
                    RemSigned => Rem,
                    ShrSigned => Shr,
                    _ => Less,
                };
                Some(self.binary(unsigned, a, b))
            }
            Rem => (left.less(right, false) == Some(true)).then_some(a),
            And => {
                let possible =
                    ((left.bounds(false).1 as u64 + 1).next_power_of_two() - 1) >> left.zeros() << left.zeros();
                (possible & !self.constant(b)? == 0).then_some(a)
            }
            Or | Xor => {
                let fits_below = |low: Range, high: Range| low.bounds(false).1 < 1 << high.zeros();
                (fits_below(left, right) || fits_below(right, left)).then(|| self.add(a, b))
            }
            _ => None,
        }
    }

    /// Moves constant terms outwards.
    fn simplify_sum(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if !matches!(op, Binary::Add | Binary::Sub | Binary::Mul) {
            return None;
        }
        let ((x, i), (y, j)) = (self.split_constant(a), self.split_constant(b));
        let (base, offset) = match (op, x, y) {
            (Binary::Add, Some(x), None) if i != 0 => (x, i.wrapping_add(j)),
            (Binary::Add, Some(x), Some(y)) if i != 0 || j != 0 => (self.add(x, y), i.wrapping_add(j)),
            (Binary::Sub, Some(x), Some(y)) if i != 0 || j != 0 => (self.sub(x, y), i.wrapping_sub(j)),
            (Binary::Mul, Some(x), None) if i != 0 => (self.mul(x, j), i.wrapping_mul(j)),
            (Binary::Mul, Some(x), None) => {
                let Op::Binary(Binary::Mul, inner, factor) = self[x].op else { return None };
                let factor = self.constant(factor)? as i32;
                return Some(self.mul(inner, factor.wrapping_mul(j)));
            }
            (Binary::Sub, Some(x), Some(y)) => {
                let Op::Binary(Binary::Add, left, right) = self[x].op else { return None };
                return (left == y || right == y).then_some(if left == y { right } else { left });
            }
            _ => return None,
        };
        Some(self.add(base, offset))
    }

    pub(in crate::ssa) fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let (condition, a, b) = (self.resolve(condition), self.resolve(a), self.resolve(b));
        let ty = self[a].ty;
        match (self[condition].op, self[a].op, self[b].op) {
            (Op::Constant(truth), ..) => return if truth == 1 { a } else { b },
            (_, _, Op::Undefined) => return a,
            (_, Op::Undefined, _) => return b,
            _ if a == b => return a,
            (Op::Unary(Unary::Not, opposite), ..) => return self.select(opposite, b, a),
            (_, Op::Select(same, inner, _), _) if same == condition => return self.select(condition, inner, b),
            (_, _, Op::Select(same, _, inner)) if same == condition => return self.select(condition, a, inner),
            _ if ty == Type::Bool => {
                let opposite = self.not(condition);
                return match (self.constant(a), self.constant(b)) {
                    (Some(1), _) => self.or(condition, b),
                    (_, Some(1)) => self.or(opposite, a),
                    _ => {
                        let (a, b) = (self.and(condition, a), self.and(opposite, b));
                        self.or(a, b)
                    }
                };
            }
            // A guarded load is zero already where its guard fails.
            (_, Op::Load(access), Op::Constant(0)) if access.guard == condition => return a,
            // The form in which a divisor is kept from being zero.
            (Op::Binary(Binary::Equal, x, zero), Op::Constant(1), _)
                if x == b && !ty.is_float() && self.constant(zero) == Some(0) =>
            {
                return self.max(b, a);
            }
            _ => {}
        }
        let range = if ty == Type::I32 { self[a].range.union(self[b].range) } else { Range::FULL };
        self.share((ty, Op::Select(condition, a, b), 0), range)
    }

    pub(in crate::ssa) fn mul_add(&mut self, fusion: Fusion, a: Value, b: Value, c: Value) -> Value {
        let ty = self[a].ty;
        match (self.constant(a), self.constant(b), self.constant(c)) {
            (Some(a), Some(b), Some(c)) => self.bits(ty, constant::mul_add(ty, a, b, c)),
            _ => self.share((ty, Op::MulAdd(fusion, a, b, c), 0), Range::FULL),
        }
    }
}
