//! Operations on registers. Every float operation names its rounding, which keeps the driver from fusing any further.

use kernel_ir::ssa::{Binary, Builtin, Op, Type, Unary, Value};

use super::function::{Writer, bit_type};
use crate::lines::emit;

/// The type of an operation on numbers.
pub(super) fn number_type(ty: Type, signed: bool) -> String {
    let kind = if ty.is_float() { 'f' } else { ['u', 's'][usize::from(signed)] };
    format!("{kind}{}", ty.bits())
}

impl Writer<'_> {
    pub(super) fn operation(&mut self, value: Value) {
        let ty = self.kernel[value].ty;
        self.declare(&[value]);
        match self.kernel[value].op {
            Op::Unary(op, a) => self.unary(value, op, a),
            Op::Binary(op, a, b) => self.binary(value, op, a, b),
            Op::Select(condition, a, b) => emit!(self, "selp.{} %{value}, %{a}, %{b}, %{condition};", bit_type(ty)),
            Op::MulAdd(_, a, b, c) => emit!(self, "fma.rn.{} %{value}, %{a}, %{b}, %{c};", number_type(ty, false)),
            Op::Timer => emit!(self, "mov.u64 %{value}, %globaltimer;"),
            op => unreachable!("{op:?} is not computed by a statement"),
        }
    }

    fn unary(&mut self, value: Value, op: Unary, a: Value) {
        let (from, to) = (self.kernel[a].ty, self.kernel[value].ty);
        let signed = matches!(op, Unary::SignedToFloat | Unary::FloatToSigned | Unary::SignExtend);
        let (source, target, bits) = (number_type(from, signed), number_type(to, signed), bit_type(from));
        let instruction = match op {
            Unary::Not => format!("not.{bits}"),
            Unary::Negate => format!("neg.{target}"),
            Unary::Abs => format!("abs.{target}"),
            Unary::Floor => format!("cvt.rmi.{target}.{source}"),
            Unary::Ceil => format!("cvt.rpi.{target}.{source}"),
            Unary::Round => format!("cvt.rni.{target}.{source}"),
            Unary::Trunc | Unary::FloatToSigned | Unary::FloatToUnsigned => format!("cvt.rzi.{target}.{source}"),
            Unary::Sqrt => format!("sqrt.rn.{target}"),
            Unary::InverseSqrt => "rsqrt.approx.f32".to_owned(),
            Unary::HardwareExp2 => "ex2.approx.ftz.f32".to_owned(),
            Unary::ReverseBits => format!("brev.{bits}"),
            Unary::Bitcast => format!("mov.{bits}"),
            Unary::FloatToFloat if to == Type::F64 => "cvt.f64.f32".to_owned(),
            Unary::SignedToFloat | Unary::UnsignedToFloat | Unary::FloatToFloat => format!("cvt.rn.{target}.{source}"),
            Unary::ZeroExtend | Unary::SignExtend | Unary::Truncate => format!("cvt.{target}.{source}"),
            Unary::CountOnes | Unary::LeadingZeros => {
                let name = if op == Unary::CountOnes { "popc" } else { "clz" };
                return emit!(self, "{name}.{bits} %word, %{a};\ncvt.{target}.u32 %{value}, %word;");
            }
            Unary::ToHalf => return emit!(self, "cvt.rn.f16.f32 %half, %{a};\ncvt.u32.u16 %{value}, %half;"),
            Unary::FromHalf => return emit!(self, "cvt.u16.u32 %half, %{a};\ncvt.f32.f16 %{value}, %half;"),
            Unary::Ballot if self.kernel.is_true(a) => return emit!(self, "mov.b32 %{value}, {};", self.lanes),
            Unary::Ballot => return emit!(self, "vote.sync.ballot.b32 %{value}, %{a}, {};", self.lanes),
            Unary::Elementary(_) | Unary::Any => unreachable!("coarsened code has no {op:?}"),
        };
        emit!(self, "{instruction} %{value}, %{a};");
    }

    fn binary(&mut self, value: Value, op: Binary, a: Value, b: Value) {
        let ty = self.kernel[a].ty;
        let signed = matches!(op, Binary::MinSigned | Binary::MaxSigned | Binary::ShrSigned | Binary::LessSigned);
        let (number, bits) = (number_type(ty, signed), bit_type(ty));
        let rounding = if ty.is_float() { ".rn" } else { "" };
        let instruction = match op {
            Binary::Add => format!("add{rounding}.{number}"),
            Binary::Sub => format!("sub{rounding}.{number}"),
            Binary::Mul if !ty.is_float() => format!("mul.lo.{number}"),
            Binary::Mul => format!("mul.rn.{number}"),
            Binary::MulHigh => format!("mul.hi.{number}"),
            Binary::Div if ty == Type::F32 && self.kernel.constant(a) == Some(1f32.to_bits().into()) => {
                return emit!(self, "rcp.rn.f32 %{value}, %{b};");
            }
            Binary::Div => format!("div{rounding}.{number}"),
            Binary::Min | Binary::MinSigned => format!("min.{number}"),
            Binary::Max | Binary::MaxSigned => format!("max.{number}"),
            Binary::And => format!("and.{bits}"),
            Binary::Or => format!("or.{bits}"),
            Binary::Xor => format!("xor.{bits}"),
            Binary::Equal => format!("setp.eq.{number}"),
            Binary::Less | Binary::LessSigned => format!("setp.lt.{number}"),
            Binary::LessEqual => format!("setp.le.{number}"),
            Binary::Shl | Binary::Shr | Binary::ShrSigned => {
                let name = if op == Binary::Shl { format!("shl.{bits}") } else { format!("shr.{number}") };
                return emit!(self, "cvt.u32.u{} %word, %{b};\n{name} %{value}, %{a}, %word;", ty.bits());
            }
            Binary::Shuffle => {
                let (mode, source) = match self.kernel[b].op {
                    Op::Binary(Binary::Xor, lane, mask)
                        if self.kernel[lane].op == Op::Builtin(Builtin::SubgroupLane) =>
                    {
                        ("bfly", mask)
                    }
                    _ => ("idx", b),
                };
                return emit!(self, "shfl.sync.{mode}.b32 %{value}, %{a}, %{source}, 31, {};", self.lanes);
            }
            Binary::DivSigned | Binary::Rem | Binary::RemSigned => unreachable!("coarsened code has no {op:?}"),
        };
        emit!(self, "{instruction} %{value}, %{a}, %{b};");
    }
}
