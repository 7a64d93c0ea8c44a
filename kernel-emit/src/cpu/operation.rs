//! Pure operations as Rust expressions: on scalars, on vectors, or lane by lane where no instruction does them.

use kernel_ir::ssa::{Binary, Fusion, Op, Type, Unary, Value};

use super::function::Writer;

pub(super) fn scalar_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::I32 => "u32",
        Type::I64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

pub(super) fn literal(ty: Type, bits: u64) -> String {
    match ty {
        Type::Bool => (bits == 1).to_string(),
        Type::I32 | Type::I64 => format!("{bits}{}", scalar_type(ty)),
        Type::F32 | Type::F64 => format!("{}::from_bits({bits:#x})", scalar_type(ty)),
    }
}

/// Turns an array of lanes into a vector.
pub(super) fn vector_of(ty: Type, lanes: &str) -> String {
    if ty.bits() == 64 { lanes.to_owned() } else { format!("vector_{}({lanes})", scalar_type(ty)) }
}

impl Writer<'_> {
    pub(super) fn operation(&mut self, value: Value) -> String {
        let (ty, op) = (self.kernel[value].ty, self.kernel[value].op);
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        let from = self.kernel[operands[operands.len() - 1]].ty;
        match op {
            Op::Unary(Unary::Any, mask) if self.is_uniform(mask) => self.scalar(mask),
            Op::Unary(Unary::Any, mask) => format!("any({mask})"),
            Op::Unary(Unary::Ballot, mask) => format!("ballot({})", self.vector(mask)),
            Op::Binary(Binary::Shuffle, source, lane) if self.is_uniform(lane) => {
                format!("{}[{} as usize % LANES]", self.lanes(source), self.scalar(lane))
            }
            Op::Binary(Binary::Shuffle, source, lane) => {
                format!("shuffle_{}({}, {})", scalar_type(ty), self.vector(source), self.vector(lane))
            }
            _ if !self.is_vector(value) => {
                let texts: Vec<_> = operands.iter().map(|&operand| self.scalar(operand)).collect();
                scalar(op, from, ty, &texts)
            }
            Op::Select(condition, a, b) if self.is_uniform(condition) => {
                format!("if {} {{ {} }} else {{ {} }}", self.scalar(condition), self.vector(a), self.vector(b))
            }
            _ => match vector_function(op, from, ty) {
                Some(function) => {
                    let texts: Vec<_> = operands.iter().map(|&operand| self.vector(operand)).collect();
                    format!("{function}({})", texts.join(", "))
                }
                None => self.lane_by_lane(op, from, ty, &operands),
            },
        }
    }

    fn lane_by_lane(&mut self, op: Op, from: Type, ty: Type, operands: &[Value]) -> String {
        let arrays: String =
            operands.iter().enumerate().map(|(at, &it)| format!("let x{at} = {}; ", self.lanes(it))).collect();
        let lanes: Vec<_> = (0..operands.len()).map(|at| format!("x{at}[lane]")).collect();
        format!(
            "{{ {arrays}let (mut out, mut lane) = ([{}; LANES], 0); while lane < LANES {{ out[lane] = {}; lane += 1; }} {} }}",
            literal(ty, 0),
            scalar(op, from, ty, &lanes),
            vector_of(ty, "out"),
        )
    }
}

/// The support crate's function for an operation, if it has one.
fn vector_function(op: Op, from: Type, to: Type) -> Option<String> {
    if from.bits() == 64 || to.bits() == 64 {
        return None;
    }
    let stem = match op {
        Op::Unary(op, _) => match op {
            Unary::Not => "not",
            Unary::Negate => "negate",
            Unary::Abs => "abs",
            Unary::Floor => "floor",
            Unary::Ceil => "ceil",
            Unary::Trunc => "trunc",
            Unary::Round => "round",
            Unary::Sqrt => "sqrt",
            Unary::InverseSqrt => "inverse_sqrt",
            _ => return conversion_function(op, to).map(str::to_owned),
        },
        Op::Binary(op, ..) => match op {
            Binary::Add => "add",
            Binary::Sub => "sub",
            Binary::Mul => "mul",
            Binary::MulHigh => "mul_high",
            Binary::Div => "div",
            Binary::Min => "min",
            Binary::Max => "max",
            Binary::MinSigned => "min_signed",
            Binary::MaxSigned => "max_signed",
            Binary::And => "and",
            Binary::Or => "or",
            Binary::Xor => "xor",
            Binary::Shl => "shl",
            Binary::Shr => "shr",
            Binary::ShrSigned => "shr_signed",
            Binary::Equal => "equal",
            Binary::Less => "less",
            Binary::LessSigned => "less_signed",
            Binary::LessEqual => "less_equal",
            Binary::DivSigned | Binary::Rem | Binary::RemSigned | Binary::Shuffle => return None,
        },
        Op::MulAdd(Fusion::Required, ..) => "fma",
        Op::MulAdd(Fusion::Allowed, ..) => "mul_add",
        _ => "select",
    };
    Some(format!("{stem}_{}", scalar_type(from)))
}

fn conversion_function(op: Unary, to: Type) -> Option<&'static str> {
    Some(match op {
        Unary::Bitcast if to == Type::F32 => "from_bits",
        Unary::Bitcast => "to_bits",
        Unary::SignedToFloat => "signed_to_float",
        Unary::UnsignedToFloat => "unsigned_to_float",
        Unary::FloatToSigned => "float_to_signed",
        Unary::FloatToUnsigned => "float_to_unsigned",
        Unary::ToHalf => "to_half",
        Unary::FromHalf => "from_half",
        _ => return None,
    })
}

fn scalar(op: Op, from: Type, to: Type, x: &[String]) -> String {
    match op {
        Op::Unary(op, _) => scalar_unary(op, from, to, &x[0]),
        Op::Binary(op, ..) => scalar_binary(op, from, &x[0], &x[1]),
        Op::MulAdd(Fusion::Required, ..) => format!("{}.mul_add({}, {})", x[0], x[1], x[2]),
        Op::MulAdd(..) if to == Type::F32 => format!("mul_add({}, {}, {})", x[0], x[1], x[2]),
        Op::MulAdd(..) => format!("{} * {} + {}", x[0], x[1], x[2]),
        _ => format!("std::hint::select_unpredictable({}, {}, {})", x[0], x[1], x[2]),
    }
}

fn scalar_unary(op: Unary, from: Type, to: Type, a: &str) -> String {
    let target = scalar_type(to);
    match op {
        Unary::Not => format!("!{a}"),
        Unary::Negate => format!("-{a}"),
        Unary::Abs => format!("{a}.abs()"),
        Unary::Floor => format!("{a}.floor()"),
        Unary::Ceil => format!("{a}.ceil()"),
        Unary::Trunc => format!("{a}.trunc()"),
        Unary::Round => format!("{a}.round_ties_even()"),
        Unary::Sqrt => format!("{a}.sqrt()"),
        Unary::InverseSqrt => format!("1.0 / {a}.sqrt()"),
        Unary::CountOnes => format!("{a}.count_ones() as {target}"),
        Unary::LeadingZeros => format!("{a}.leading_zeros() as {target}"),
        Unary::ReverseBits => format!("{a}.reverse_bits()"),
        Unary::Bitcast if to.is_float() => format!("{target}::from_bits({a})"),
        Unary::Bitcast => format!("{a}.to_bits()"),
        Unary::SignedToFloat | Unary::SignExtend => format!("{a} as i{} as {target}", from.bits()),
        Unary::FloatToSigned => format!("{a} as i{} as {target}", to.bits()),
        Unary::UnsignedToFloat | Unary::FloatToUnsigned | Unary::FloatToFloat | Unary::ZeroExtend | Unary::Truncate => {
            format!("{a} as {target}")
        }
        Unary::ToHalf => format!("lanes_u32(to_half(splat_f32({a})))[0]"),
        Unary::FromHalf => format!("lanes_f32(from_half(splat_u32({a})))[0]"),
        Unary::Elementary(_) | Unary::HardwareExp2 | Unary::Any | Unary::Ballot => {
            unreachable!("{op:?} is not pure vector code")
        }
    }
}

pub(super) fn scalar_binary(op: Binary, ty: Type, a: &str, b: &str) -> String {
    let (bits, name) = (ty.bits(), scalar_type(ty));
    let symbol = match op {
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mul => "*",
        Binary::Div if ty.is_float() => "/",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::Shl => "<<",
        Binary::Shr => ">>",
        Binary::Equal => "==",
        Binary::Less => "<",
        Binary::LessEqual => "<=",
        Binary::Div => return format!("{a} / {b}.max(1)"),
        Binary::MulHigh => return format!("(({a} as u128 * {b} as u128) >> {bits}) as {name}"),
        Binary::Min => return format!("{a}.min({b})"),
        Binary::Max => return format!("{a}.max({b})"),
        Binary::MinSigned => return format!("({a} as i{bits}).min({b} as i{bits}) as {name}"),
        Binary::MaxSigned => return format!("({a} as i{bits}).max({b} as i{bits}) as {name}"),
        Binary::ShrSigned => return format!("(({a} as i{bits}) >> {b}) as {name}"),
        Binary::LessSigned => return format!("({a} as i{bits}) < ({b} as i{bits})"),
        Binary::DivSigned | Binary::Rem | Binary::RemSigned | Binary::Shuffle => {
            unreachable!("{op:?} is not pure vector code")
        }
    };
    format!("{a} {symbol} {b}")
}
