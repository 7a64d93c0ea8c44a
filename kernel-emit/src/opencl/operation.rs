//! The operations that define values.

use kernel_ir::ssa::{self, Binary, Builtin, Elementary, Fusion, Type, Unary, Value};
use rspirv::dr::{InsertPoint, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass, Word};

use rspirv::spirv::OpenclStd100Op as ClOp;

use super::{Built, Writer};

/// An instruction of the core, or of OpenCL's library.
enum Code {
    Core(Op),
    Library(ClOp),
}

use Code::{Core, Library};

impl Writer<'_> {
    pub(super) fn instruction(&mut self, op: Op, ty: Word, operands: &[Word]) -> Built {
        let id = self.out.id();
        let operands = operands.iter().copied().map(Operand::IdRef).collect();
        self.out.insert_into_block(InsertPoint::End, Instruction::new(op, Some(ty), Some(id), operands)).map(|()| id)
    }

    fn apply(&mut self, code: Code, ty: Type, operands: &[Word]) -> Built {
        let ty = self.ty(ty);
        match code {
            Core(op) => self.instruction(op, ty, operands),
            Library(op) => {
                self.out.ext_inst(ty, None, self.library, op as Word, operands.iter().copied().map(Operand::IdRef))
            }
        }
    }

    pub(super) fn define(&mut self, value: Value) -> Built<()> {
        let ssa::Definition { ty, op, .. } = self.kernel[value];
        self.values[value.index()] = match op {
            ssa::Op::Constant(bits) => self.constant(ty, bits),
            ssa::Op::Undefined => self.constant(ty, 0),
            ssa::Op::Builtin(Builtin::LocalId(axis)) => self.builtin(BuiltIn::LocalInvocationId, axis)?,
            ssa::Op::Builtin(Builtin::GroupId(axis)) => self.builtin(BuiltIn::WorkgroupId, axis)?,
            ssa::Op::Builtin(Builtin::GroupCount(axis)) => self.builtin(BuiltIn::NumWorkgroups, axis)?,
            ssa::Op::Length(memory) => self.lengths[memory.index()],
            ssa::Op::Field(memory, bytes, index) => {
                let index = self.constant(Type::I32, index.into());
                self.read(memory, bytes, index, ty)?
            }
            ssa::Op::Unary(op, a) => self.unary(op, self.kernel[a].ty, ty, self.id(a))?,
            ssa::Op::Binary(op, a, b) => self.binary(op, self.kernel[a].ty, self.id(a), self.id(b))?,
            ssa::Op::Select(a, b, c) => self.apply(Core(Op::Select), ty, &[a, b, c].map(|it| self.id(it)))?,
            ssa::Op::MulAdd(Fusion::Required, a, b, c) => {
                self.apply(Library(ClOp::fma), ty, &[a, b, c].map(|it| self.id(it)))?
            }
            ssa::Op::MulAdd(Fusion::Allowed, a, b, c) => {
                let product = self.binary(Binary::Mul, ty, self.id(a), self.id(b))?;
                self.binary(Binary::Add, ty, product, self.id(c))?
            }
            ssa::Op::Load(access) => self.load(access, ty)?,
            ssa::Op::Atomic(atomic, access) => self.atomic(atomic, access, ty)?,
            ssa::Op::Builtin(_) | ssa::Op::Joined | ssa::Op::Timer => {
                unreachable!("a kernel that reaches OpenCL defines no {op:?}")
            }
        };
        Ok(())
    }

    fn unary(&mut self, op: Unary, from: Type, to: Type, a: Word) -> Built {
        let code = match op {
            Unary::Bitcast | Unary::FloatToFloat | Unary::ZeroExtend | Unary::Truncate if from == to => return Ok(a),
            Unary::ZeroExtend if from == Type::Bool => {
                let operands = [a, self.constant(to, 1), self.constant(to, 0)];
                return self.apply(Core(Op::Select), to, &operands);
            }
            Unary::CountOnes | Unary::LeadingZeros => {
                let count =
                    self.apply(Library(if op == Unary::CountOnes { ClOp::popcount } else { ClOp::clz }), from, &[a])?;
                return self.unary(Unary::Truncate, from, to, count);
            }
            Unary::ReverseBits => return self.reverse_bits(to, a),
            Unary::ToHalf | Unary::FromHalf => return self.half(op, a),
            Unary::Not => Core(if to == Type::Bool { Op::LogicalNot } else { Op::Not }),
            Unary::Negate => Core(Op::FNegate),
            Unary::Abs => Library(ClOp::fabs),
            Unary::Floor => Library(ClOp::floor),
            Unary::Ceil => Library(ClOp::ceil),
            Unary::Trunc => Library(ClOp::trunc),
            Unary::Round => Library(ClOp::rint),
            Unary::Sqrt => Library(ClOp::sqrt),
            Unary::InverseSqrt => Library(ClOp::rsqrt),
            Unary::Bitcast => Core(Op::Bitcast),
            Unary::SignedToFloat => Core(Op::ConvertSToF),
            Unary::UnsignedToFloat => Core(Op::ConvertUToF),
            Unary::FloatToSigned => Core(Op::ConvertFToS),
            Unary::FloatToUnsigned => Core(Op::ConvertFToU),
            Unary::FloatToFloat => Core(Op::FConvert),
            Unary::ZeroExtend | Unary::Truncate => Core(Op::UConvert),
            Unary::SignExtend => Core(Op::SConvert),
            Unary::HardwareExp2 => Library(ClOp::exp2),
            Unary::Elementary(function) => Library(elementary(function)),
            Unary::Any | Unary::Ballot => unreachable!("subgroups were refused"),
        };
        self.apply(code, to, &[a])
    }

    /// Swaps ever larger groups of bits.
    fn reverse_bits(&mut self, ty: Type, mut value: Word) -> Built {
        for width in (0..ty.bits().ilog2()).map(|power| 1u64 << power) {
            let (mask, count) = (self.constant(ty, ty.all_ones() / ((1 << width) + 1)), self.constant(ty, width));
            let low = self.binary(Binary::And, ty, value, mask)?;
            let high = self.binary(Binary::Shr, ty, value, count)?;
            let parts = [self.binary(Binary::Shl, ty, low, count)?, self.binary(Binary::And, ty, high, mask)?];
            value = self.apply(Core(Op::BitwiseOr), ty, &parts)?;
        }
        Ok(value)
    }

    /// Converts through memory, which every OpenCL device can do.
    fn half(&mut self, op: Unary, value: Word) -> Built {
        self.need(Capability::Float16Buffer);
        let (half, void, word) = (self.out.type_float(16, None), self.out.type_void(), self.ty(Type::I32));
        let (pointer, offset, zero) =
            (self.pointer(StorageClass::Function, half), self.constant(Type::I64, 0), self.constant(Type::I32, 0));
        let address = self.out.bitcast(pointer, None, self.half_cell)?;
        self.out.store(self.half_cell, if op == Unary::FromHalf { value } else { zero }, None, [])?;
        if op == Unary::FromHalf {
            return self.apply(Library(ClOp::vload_half), Type::F32, &[offset, address]);
        }
        self.out.ext_inst(
            void,
            None,
            self.library,
            ClOp::vstore_half as Word,
            [value, offset, address].map(Operand::IdRef),
        )?;
        self.out.load(word, None, self.half_cell, None, [])
    }

    pub(super) fn binary(&mut self, op: Binary, ty: Type, a: Word, mut b: Word) -> Built {
        let either = |integer, float| if ty.is_float() { float } else { integer };
        let bitwise = |integer, truth| Core(if ty == Type::Bool { truth } else { integer });
        let code = match op {
            Binary::Add => either(Core(Op::IAdd), Core(Op::FAdd)),
            Binary::Sub => either(Core(Op::ISub), Core(Op::FSub)),
            Binary::Mul => either(Core(Op::IMul), Core(Op::FMul)),
            Binary::MulHigh => Library(ClOp::u_mul_hi),
            Binary::Div => either(Core(Op::UDiv), Core(Op::FDiv)),
            Binary::DivSigned => Core(Op::SDiv),
            Binary::Rem => either(Core(Op::UMod), Library(ClOp::fmod)),
            Binary::RemSigned => Core(Op::SRem),
            Binary::Min => either(Library(ClOp::u_min), Library(ClOp::fmin)),
            Binary::Max => either(Library(ClOp::u_max), Library(ClOp::fmax)),
            Binary::MinSigned => Library(ClOp::s_min),
            Binary::MaxSigned => Library(ClOp::s_max),
            Binary::And => bitwise(Op::BitwiseAnd, Op::LogicalAnd),
            Binary::Or => bitwise(Op::BitwiseOr, Op::LogicalOr),
            Binary::Xor => bitwise(Op::BitwiseXor, Op::LogicalNotEqual),
            Binary::Shl => Core(Op::ShiftLeftLogical),
            Binary::Shr => Core(Op::ShiftRightLogical),
            Binary::ShrSigned => Core(Op::ShiftRightArithmetic),
            Binary::Equal => either(bitwise(Op::IEqual, Op::LogicalEqual), Core(Op::FOrdEqual)),
            Binary::Less => either(Core(Op::ULessThan), Core(Op::FOrdLessThan)),
            Binary::LessSigned => Core(Op::SLessThan),
            Binary::LessEqual => Core(Op::FOrdLessThanEqual),
            Binary::Shuffle => unreachable!("subgroups were refused"),
        };
        // In the SSA form these never trap or poison, whatever their operands.
        match code {
            Core(Op::UDiv | Op::UMod | Op::SDiv | Op::SRem) => b = self.divisor(op, ty, a, b)?,
            Core(Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic) => {
                let mask = self.constant(ty, (ty.bits() - 1).into());
                b = self.binary(Binary::And, ty, b, mask)?;
            }
            _ => {}
        }
        self.apply(code, if op.compares() { Type::Bool } else { ty }, &[a, b])
    }

    /// The divisor, or 1 where it is zero or the quotient would overflow.
    fn divisor(&mut self, op: Binary, ty: Type, a: Word, b: Word) -> Built {
        let [zero, one, least, minus_one] =
            [0, 1, 1 << (ty.bits() - 1), ty.all_ones()].map(|bits| self.constant(ty, bits));
        let mut traps = self.binary(Binary::Equal, ty, b, zero)?;
        if matches!(op, Binary::DivSigned | Binary::RemSigned) {
            let both = [self.binary(Binary::Equal, ty, a, least)?, self.binary(Binary::Equal, ty, b, minus_one)?];
            let overflows = self.apply(Core(Op::LogicalAnd), Type::Bool, &both)?;
            traps = self.binary(Binary::Or, Type::Bool, traps, overflows)?;
        }
        self.apply(Core(Op::Select), ty, &[traps, one, b])
    }
}

fn elementary(function: Elementary) -> ClOp {
    match function {
        Elementary::Exp => ClOp::exp,
        Elementary::Exp2 => ClOp::exp2,
        Elementary::Log => ClOp::log,
        Elementary::Log2 => ClOp::log2,
        Elementary::Sin => ClOp::sin,
        Elementary::Cos => ClOp::cos,
        Elementary::Tanh => ClOp::tanh,
        Elementary::Atan => ClOp::atan,
    }
}
