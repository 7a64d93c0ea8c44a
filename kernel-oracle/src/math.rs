//! WGSL's built-in functions, by the specification's formulas.

use naga::{MathFunction as Math, Scalar, ScalarKind as Kind};

use crate::number::{bit_count, convert, extreme, float, integer, reinterpret, round, step, wrap};

/// A scalar, a vector, or a matrix by columns.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub words: &'a [u64],
    pub scalar: Scalar,
    /// The length of a column, which for a vector is all of it.
    pub rows: usize,
}

impl Operand<'_> {
    /// A component. A scalar stands for every one.
    pub(crate) fn at(&self, position: usize) -> u64 {
        self.words[position % self.words.len()]
    }

    fn floats(&self) -> Vec<f64> {
        self.words.iter().map(|&bits| float(self.scalar, bits)).collect()
    }

    fn transposed(&self) -> Vec<u64> {
        (0..self.rows).flat_map(|row| self.words.iter().skip(row).step_by(self.rows).copied()).collect()
    }
}

/// The sum of products, from the left.
fn dot(scalar: Scalar, left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| step(scalar, a * b)).reduce(|sum, next| step(scalar, sum + next)).unwrap_or(0.0)
}

/// A product in which a matrix meets a matrix or a vector.
pub(crate) fn matrix_product(left: Operand<'_>, right: Operand<'_>) -> Vec<u64> {
    let rows = if left.rows < left.words.len() { left.transposed() } else { left.words.to_vec() };
    let (rows, scalar) = (Operand { words: &rows, ..left }.floats(), left.scalar);
    let column =
        |column: &[f64]| rows.chunks(right.rows).map(|row| round(scalar, dot(scalar, row, column))).collect::<Vec<_>>();
    right.floats().chunks(right.rows).flat_map(column).collect()
}

/// The scalars of a function's result, or `None` if it does not exist for these types.
pub(crate) fn call(function: Math, operands: &[Operand<'_>]) -> Option<Vec<u64>> {
    let first = operands[0];
    if let Some(result) = packing(function, operands) {
        return Some(result);
    }
    match (function, first.scalar.kind) {
        (Math::Transpose, _) => return Some(first.transposed()),
        (Math::Modf | Math::Frexp, _) => return Some(split(function, first)),
        (Math::Dot, Kind::Sint | Kind::Uint) => {
            let products = first.words.iter().zip(operands[1].words).map(|(a, b)| a.wrapping_mul(*b));
            return Some(vec![wrap(first.scalar, products.fold(0, u64::wrapping_add).into())]);
        }
        (_, Kind::Float) if let Some(result) = geometric(function, operands) => {
            return Some(result.into_iter().map(|value| round(first.scalar, value)).collect());
        }
        _ => {}
    }
    let component = |position| {
        let bits = [0, 1, 2, 3].map(|index| operands.get(index).map_or(0, |operand| operand.at(position)));
        let clamp = |x, low, high| extreme(first.scalar, false, extreme(first.scalar, true, x, low), high);
        match function {
            Math::Min | Math::Max => Some(extreme(first.scalar, function == Math::Max, bits[0], bits[1])),
            Math::Clamp => Some(clamp(bits[0], bits[1], bits[2])),
            Math::Saturate => Some(clamp(bits[0], 0, round(first.scalar, 1.0))),
            _ if first.scalar.kind == Kind::Float => of_floats(function, first.scalar, bits, operands.len()),
            _ => of_integers(function, first.scalar, bits),
        }
    };
    (0..first.words.len()).map(component).collect()
}

fn of_integers(function: Math, scalar: Scalar, [bits, second, third, fourth]: [u64; 4]) -> Option<u64> {
    let (value, size) = (integer(scalar, bits), u64::from(bit_count(scalar)));
    let field = |offset: u64, count: u64| (offset.min(size), count.min(size - offset.min(size)));
    let result = match function {
        Math::Abs => value.abs(),
        Math::Sign => value.signum(),
        Math::CountOneBits => bits.count_ones().into(),
        Math::CountLeadingZeros => (bits.leading_zeros() - (64 - size as u32)).into(),
        Math::CountTrailingZeros => bits.trailing_zeros().min(size as u32).into(),
        Math::ReverseBits => (bits.reverse_bits() >> (64 - size)).into(),
        Math::FirstTrailingBit => {
            if bits == 0 {
                -1
            } else {
                bits.trailing_zeros().into()
            }
        }
        Math::FirstLeadingBit => value.max(!value).checked_ilog2().map_or(-1, i128::from),
        Math::ExtractBits => {
            let (offset, count) = field(second, third);
            let part = (value >> offset) & ((1 << count) - 1);
            if scalar.kind == Kind::Sint && count > 0 && part >> (count - 1) == 1 { part - (1 << count) } else { part }
        }
        Math::InsertBits => {
            let (offset, count) = field(third, fourth);
            let mask = ((1i128 << count) - 1) << offset;
            value & !mask | i128::from(second) << offset & mask
        }
        _ => return None,
    };
    Some(wrap(scalar, result))
}

fn of_floats(function: Math, scalar: Scalar, bits: [u64; 4], count: usize) -> Option<u64> {
    let ([x, y, z, _], s) = (bits.map(|bits| float(scalar, bits)), |value| step(scalar, value));
    let value = match function {
        Math::Abs => return Some(bits[0] & !(1 << (bit_count(scalar) - 1))),
        Math::Floor => x.floor(),
        Math::Ceil => x.ceil(),
        Math::Trunc => x.trunc(),
        Math::Round => x.round_ties_even(),
        Math::Fract => x - x.floor(),
        Math::Sqrt => x.sqrt(),
        Math::InverseSqrt => 1.0 / s(x.sqrt()),
        Math::Sign => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        Math::Step => f64::from(x <= y),
        Math::Radians => x * s(1f64.to_radians()),
        Math::Degrees => x * s(1f64.to_degrees()),
        Math::Fma if scalar.width == 8 => x.mul_add(y, z),
        Math::Fma => (x as f32).mul_add(y as f32, z as f32).into(),
        Math::Mix => dot(scalar, &[x, y], &[s(1.0 - z), z]),
        Math::SmoothStep => {
            let ratio = s(s(z - x) / s(y - x));
            let t = if ratio.is_nan() { 0.0 } else { ratio.clamp(0.0, 1.0) };
            s(t * t) * s(3.0 - 2.0 * t)
        }
        Math::QuantizeToF16 => float(Scalar::F16, round(Scalar::F16, x)),
        Math::Ldexp => x * 2f64.powi((bits[1] as i32).clamp(-1000, 1000)),
        _ if scalar.width == 8 => return None,
        _ => kernel_ir::ssa::evaluate(function, &[&[x as f32][..], &[y as f32]][..count.min(2)])?[0].into(),
    };
    Some(round(scalar, value))
}

/// The fractions, and then the whole parts or the exponents.
fn split(function: Math, operand: Operand<'_>) -> Vec<u64> {
    let scalar = operand.scalar;
    let parts = |x: f64| {
        if function == Math::Modf {
            return (round(scalar, x - x.trunc()), round(scalar, x.trunc()));
        }
        let exponent = if x == 0.0 || !x.is_finite() { 0 } else { (x.to_bits() >> 52 & 0x7ff) as i32 - 1022 };
        (round(scalar, x / 2.0 / 2f64.powi(exponent - 1)), (exponent as u32).into())
    };
    let (fractions, others): (Vec<_>, Vec<_>) = operand.floats().into_iter().map(parts).unzip();
    [fractions, others].concat()
}

/// The functions that mix the components of floats.
fn geometric(function: Math, operands: &[Operand<'_>]) -> Option<Vec<f64>> {
    use Math::{Cross, Determinant, Distance, Dot, FaceForward, Length, Normalize, Reflect, Refract};
    if !matches!(function, Cross | Determinant | Distance | Dot | FaceForward | Length | Normalize | Reflect | Refract)
    {
        return None;
    }
    let scalar = operands[0].scalar;
    let [x, y, z] = [0, 1, 2].map(|index| operands.get(index).map(Operand::floats).unwrap_or_default());
    let s = |value| step(scalar, value);
    let length = |v: &[f64]| if let [only] = v { only.abs() } else { s(dot(scalar, v, v).sqrt()) };
    let minus =
        |a: &[f64], factor: f64, b: &[f64]| a.iter().zip(b).map(|(a, b)| s(a - s(factor * b))).collect::<Vec<_>>();
    Some(match function {
        Dot => vec![dot(scalar, &x, &y)],
        Determinant => vec![determinant(scalar, &x, operands[0].rows)],
        Length => vec![length(&x)],
        Distance => vec![length(&minus(&x, 1.0, &y))],
        Normalize => x.iter().map(|part| part / length(&x)).collect(),
        Cross => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| determinant(scalar, &[x[i], x[j], y[i], y[j]], 2)).into(),
        FaceForward => x.iter().map(|&part| if dot(scalar, &y, &z) < 0.0 { part } else { -part }).collect(),
        Reflect => minus(&x, s(2.0 * dot(scalar, &y, &x)), &y),
        _ => {
            let (along, ratio) = (dot(scalar, &y, &x), z[0]);
            let k = s(1.0 - s(s(ratio * ratio) * s(1.0 - s(along * along))));
            let scaled: Vec<_> = x.iter().map(|part| s(ratio * part)).collect();
            if k < 0.0 { vec![0.0; x.len()] } else { minus(&scaled, s(s(ratio * along) + s(k.sqrt())), &y) }
        }
    })
}

/// Along the first column.
fn determinant(scalar: Scalar, matrix: &[f64], size: usize) -> f64 {
    let term = |row: usize| {
        let minor: Vec<_> = (size..matrix.len()).filter(|at| at % size != row).map(|at| matrix[at]).collect();
        let product = step(scalar, matrix[row] * if size == 1 { 1.0 } else { determinant(scalar, &minor, size - 1) });
        if row.is_multiple_of(2) { product } else { -product }
    };
    (0..size).map(term).reduce(|sum, next| step(scalar, sum + next)).unwrap_or(0.0)
}

fn packing(function: Math, operands: &[Operand<'_>]) -> Option<Vec<u64>> {
    use Math::*;
    let part = |kind, width| Scalar { kind, width };
    let part = match function {
        Pack4x8snorm | Unpack4x8snorm | Pack4xI8 | Pack4xI8Clamp | Unpack4xI8 | Dot4I8Packed => part(Kind::Sint, 1),
        Pack4x8unorm | Unpack4x8unorm | Pack4xU8 | Pack4xU8Clamp | Unpack4xU8 | Dot4U8Packed => part(Kind::Uint, 1),
        Pack2x16snorm | Unpack2x16snorm => part(Kind::Sint, 2),
        Pack2x16unorm | Unpack2x16unorm => part(Kind::Uint, 2),
        Pack2x16float | Unpack2x16float => Scalar::F16,
        _ => return None,
    };
    let (first, (least, most)) = (operands[0], crate::number::range(part));
    let pack = |narrow: &dyn Fn(u64) -> u64| {
        reinterpret(part, Scalar::U32, &first.words.iter().map(|&bits| narrow(bits)).collect::<Vec<_>>())
    };
    let unpack = |operand: Operand<'_>| reinterpret(Scalar::U32, part, operand.words).into_iter();
    let lowest = if least < 0 { -1.0 } else { 0.0 };
    Some(match function {
        Pack4xI8 | Pack4xU8 => pack(&|bits| bits),
        Pack4xI8Clamp | Pack4xU8Clamp => pack(&|bits| integer(first.scalar, bits).clamp(least, most) as u64),
        Pack2x16float => pack(&|bits| convert(Scalar::F32, part, bits)),
        Pack4x8snorm | Pack4x8unorm | Pack2x16snorm | Pack2x16unorm => {
            pack(&|bits| (f32::from_bits(bits as u32).max(lowest).min(1.0) * most as f32 + 0.5).floor() as i64 as u64)
        }
        Unpack4xI8 | Unpack4xU8 => unpack(first).map(|bits| convert(part, Scalar::U32, bits)).collect(),
        Unpack2x16float => unpack(first).map(|bits| convert(part, Scalar::F32, bits)).collect(),
        Dot4I8Packed | Dot4U8Packed => {
            vec![wrap(
                Scalar::U32,
                unpack(first).zip(unpack(operands[1])).map(|(a, b)| integer(part, a) * integer(part, b)).sum(),
            )]
        }
        _ => {
            unpack(first).map(|bits| (integer(part, bits) as f32 / most as f32).max(lowest).to_bits().into()).collect()
        }
    })
}
