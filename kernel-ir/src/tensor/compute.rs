//! Pure operations: on known bits where possible, and else as operators.
//!
//! Invocations that are masked off still compute, so nothing here may fail on any input.

use super::lanes::Lanes;
use super::{Element, Result, Tensor, Translator};
use crate::ssa::{Binary, Elementary, Fusion, Op, Type, Unary, Value, constant};

const SIGN_BIT: i64 = 1 << 31;

/// Applies a function to the bits of each invocation, if all operands are known and it has a result for each.
fn on_known(operands: &[&Lanes], function: impl Fn([u64; 3]) -> Option<u64>) -> Option<Lanes> {
    let tables = operands.iter().map(|lanes| if let Lanes::Known(bits) = lanes { Some(&bits[..]) } else { None });
    let tables: Vec<_> = tables.collect::<Option<_>>()?;
    let result = |lane: usize| {
        let mut bits = [0; 3];
        for (bits, table) in bits.iter_mut().zip(&tables) {
            *bits = table[if table.len() == 1 { 0 } else { lane }].into();
        }
        function(bits).map(|bits| bits as u32)
    };
    (0..tables.iter().map(|table| table.len()).max()?).map(result).collect::<Option<_>>().map(Lanes::known)
}

impl Translator<'_> {
    pub(super) fn operation(&mut self, value: Value) -> Result<Lanes> {
        let (kernel, ty) = (self.kernel, self.kernel[value].ty);
        if ty.bits() == 64 {
            return Err(self.refuse("a 64-bit number"));
        }
        if kernel[value].op.crosses_lanes() {
            return Err(self.refuse("a subgroup operation"));
        }
        if let Some((name, operand)) = self.activation(value)
            && let Lanes::Computed(tensor) = self.get(operand)?
        {
            return Ok(Lanes::Computed(self.graph.map(name, &[tensor])));
        }
        match kernel[value].op {
            Op::Unary(op, a) => {
                let (from, a) = (kernel[a].ty, self.get(a)?);
                let known = on_known(&[&a], |[a, ..]| constant::unary(op, from, ty, a));
                known.map_or_else(|| self.unary(op, from, &a).map(Lanes::Computed), Ok)
            }
            Op::Binary(op, a, b) => {
                let (from, a, b) = (kernel[a].ty, self.get(a)?, self.get(b)?);
                Ok(self.binary(op, from, &a, &b))
            }
            Op::Select(condition, a, b) => {
                let (condition, a, b) = (self.get(condition)?, self.get(a)?, self.get(b)?);
                Ok(self.select(ty, &condition, &a, &b))
            }
            Op::MulAdd(fusion, a, b, c) => {
                let operands = [self.get(a)?, self.get(b)?, self.get(c)?];
                let known = on_known(&operands.each_ref(), |[a, b, c]| Some(constant::mul_add(ty, a, b, c)));
                Ok(known.unwrap_or_else(|| self.mul_add(fusion, operands)))
            }
            _ => Err(self.refuse("this operation")),
        }
    }

    /// The activation function that a value is exactly, and its argument.
    fn activation(&self, value: Value) -> Option<(&'static str, Value)> {
        let kernel = self.kernel;
        let is = |value: Value, number: f32| kernel.constant(value) == Some(number.to_bits().into());
        match kernel[value].op {
            _ if kernel[value].ty != Type::F32 => None,
            Op::Binary(Binary::Max, x, zero) if is(zero, 0.0) && !self.skips_nans() => Some(("Relu", x)),
            Op::Select(positive, x, zero) if is(zero, 0.0) && !self.skips_nans() => {
                (kernel[positive].op == Op::Binary(Binary::Less, zero, x)).then_some(("Relu", x))
            }
            Op::Binary(Binary::Div, one, sum) if is(one, 1.0) => {
                let Op::Binary(Binary::Add, power, one) = kernel[sum].op else { return None };
                let Op::Unary(Unary::Elementary(Elementary::Exp), negated) = kernel[power].op else { return None };
                let Op::Unary(Unary::Negate, x) = kernel[negated].op else { return None };
                is(one, 1.0).then_some(("Sigmoid", x))
            }
            _ => None,
        }
    }

    fn mul_add(&mut self, fusion: Fusion, operands: [Lanes; 3]) -> Lanes {
        // An f64 holds the product exactly.
        let element = if fusion == Fusion::Required { Element::F64 } else { Element::F32 };
        let [a, b, c] = operands.map(|operand| {
            let tensor = self.tensor(&operand, Type::F32);
            self.graph.cast(tensor, element)
        });
        let product = self.graph.map("Mul", &[a, b]);
        let sum = self.graph.map("Add", &[product, c]);
        Lanes::Computed(self.graph.cast(sum, Element::F32))
    }

    /// The low 32 bits.
    pub(super) fn wrap(&mut self, number: Tensor) -> Tensor {
        self.graph.with("BitwiseAnd", number, u32::MAX.into())
    }

    /// The number that 32 bits are with a sign.
    pub(super) fn signed(&mut self, bits: Tensor) -> Tensor {
        let biased = self.graph.with("BitwiseXor", bits, SIGN_BIT);
        self.graph.with("Sub", biased, SIGN_BIT)
    }

    pub(super) fn not(&mut self, truth: &Lanes) -> Lanes {
        self.binary(Binary::Xor, Type::Bool, truth, &Lanes::truth(true))
    }

    pub(super) fn and(&mut self, a: &Lanes, b: &Lanes) -> Lanes {
        self.binary(Binary::And, Type::Bool, a, b)
    }

    fn unary(&mut self, op: Unary, from: Type, a: &Lanes) -> Result<Tensor> {
        let a = self.tensor(a, from);
        let name = match op {
            Unary::Not if from == Type::Bool => "Not",
            Unary::Not => return Ok(self.graph.with("BitwiseXor", a, u32::MAX.into())),
            Unary::Negate => "Neg",
            Unary::Abs => "Abs",
            Unary::Floor => "Floor",
            Unary::Ceil => "Ceil",
            Unary::Round => "Round",
            Unary::Sqrt => "Sqrt",
            Unary::Elementary(function) => return Ok(self.elementary(function, a)),
            Unary::InverseSqrt => {
                let root = self.graph.map("Sqrt", &[a]);
                return Ok(self.graph.map("Reciprocal", &[root]));
            }
            Unary::Trunc => {
                let zero = self.graph.float(0.0);
                let parts =
                    [self.graph.map("Less", &[a, zero]), self.graph.map("Ceil", &[a]), self.graph.map("Floor", &[a])];
                let [negative, up, down] = parts.map(Lanes::Computed);
                let chosen = self.select(from, &negative, &up, &down);
                return Ok(self.tensor(&chosen, from));
            }
            Unary::SignedToFloat | Unary::UnsignedToFloat => {
                let number = if op == Unary::SignedToFloat { self.signed(a) } else { a };
                return Ok(self.graph.cast(number, Element::F32));
            }
            Unary::FloatToSigned | Unary::FloatToUnsigned => {
                let number = self.graph.cast(a, Element::I64);
                return Ok(self.wrap(number));
            }
            Unary::Bitcast => {
                return Err(self
                    .refuse("working on the bits of a float")
                    .note("`atan2`, `frexp` and the hyperbolic functions do that too"));
            }
            Unary::ToHalf | Unary::FromHalf => return Err(self.refuse("a 16-bit number")),
            _ => return Err(self.refuse("counting or reversing bits")),
        };
        Ok(self.graph.map(name, &[a]))
    }

    fn elementary(&mut self, function: Elementary, a: Tensor) -> Tensor {
        let graph = &mut self.graph;
        match function {
            Elementary::Exp => graph.map("Exp", &[a]),
            Elementary::Log => graph.map("Log", &[a]),
            Elementary::Sin => graph.map("Sin", &[a]),
            Elementary::Cos => graph.map("Cos", &[a]),
            Elementary::Tanh => graph.map("Tanh", &[a]),
            Elementary::Atan => graph.map("Atan", &[a]),
            Elementary::Exp2 => {
                let two = graph.float(2.0);
                graph.map("Pow", &[two, a])
            }
            Elementary::Log2 => {
                let factors = [graph.map("Log", &[a]), graph.float(std::f32::consts::LOG2_E)];
                graph.map("Mul", &factors)
            }
        }
    }

    pub(super) fn binary(&mut self, op: Binary, ty: Type, a: &Lanes, b: &Lanes) -> Lanes {
        if let Some(known) = on_known(&[a, b], |[a, b, _]| constant::binary(op, ty, a, b)) {
            return known;
        }
        for (fixed, other) in [(a, b), (b, a)] {
            match (ty, op, fixed.single()) {
                (Type::Bool, Binary::And, Some(1))
                | (Type::Bool, Binary::Or, Some(0))
                | (Type::I32, Binary::Add, Some(0)) => return other.clone(),
                (Type::Bool, Binary::And | Binary::Or, Some(_)) => return fixed.clone(),
                _ => {}
            }
        }
        if matches!(op, Binary::Shl | Binary::Shr | Binary::ShrSigned) {
            return Lanes::Computed(self.shift(op, a, b));
        }
        let (a, b) = (self.tensor(a, ty), self.tensor(b, ty));
        Lanes::Computed(match ty {
            Type::Bool => self.graph.map(
                if op == Binary::And {
                    "And"
                } else if op == Binary::Or {
                    "Or"
                } else {
                    "Xor"
                },
                &[a, b],
            ),
            Type::I32 => self.integers(op, a, b),
            _ => self.floats(op, a, b),
        })
    }

    fn floats(&mut self, op: Binary, a: Tensor, b: Tensor) -> Tensor {
        let name = match op {
            Binary::Add => "Add",
            Binary::Sub => "Sub",
            Binary::Mul => "Mul",
            Binary::Div => "Div",
            Binary::Min => "Min",
            Binary::Max => "Max",
            Binary::Equal => "Equal",
            Binary::Less => "Less",
            _ => "LessOrEqual",
        };
        if !matches!(op, Binary::Min | Binary::Max) || !self.skips_nans() {
            return self.graph.map(name, &[a, b]);
        }
        let numbers = [(a, b), (b, a)].map(|(own, other)| {
            let is_nan = self.graph.map("IsNaN", &[own]);
            self.graph.map("Where", &[is_nan, other, own])
        });
        self.graph.map(name, &numbers)
    }

    fn integers(&mut self, op: Binary, bits: Tensor, other_bits: Tensor) -> Tensor {
        use Binary::*;
        let is_signed = matches!(op, DivSigned | RemSigned | MinSigned | MaxSigned | LessSigned);
        let [a, b] = [bits, other_bits].map(|bits| if is_signed { self.signed(bits) } else { bits });
        let graph = &mut self.graph;
        let number = match op {
            And => return graph.map("BitwiseAnd", &[a, b]),
            Or => return graph.map("BitwiseOr", &[a, b]),
            Xor => return graph.map("BitwiseXor", &[a, b]),
            Equal => return graph.map("Equal", &[a, b]),
            Less | LessSigned => return graph.map("Less", &[a, b]),
            Min | MinSigned | Max | MaxSigned => {
                let keeps_left = graph.map("Less", &if matches!(op, Min | MinSigned) { [a, b] } else { [b, a] });
                return graph.map("Where", &[keeps_left, bits, other_bits]);
            }
            Add => graph.map("Add", &[a, b]),
            Sub => graph.map("Sub", &[a, b]),
            Mul => graph.map("Mul", &[a, b]),
            _ => {
                let (is_zero, one) = (graph.with("Equal", b, 0), graph.integer(1));
                let divisor = graph.map("Where", &[is_zero, one, b]);
                let quotient = graph.map("Div", &[a, divisor]);
                let multiple = graph.map("Mul", &[quotient, divisor]);
                if matches!(op, Div | DivSigned) { quotient } else { graph.map("Sub", &[a, multiple]) }
            }
        };
        self.wrap(number)
    }

    /// `BitShift` has no signed types. So this multiplies or divides by a power of two, which an f64 holds exactly.
    fn shift(&mut self, op: Binary, bits: &Lanes, count: &Lanes) -> Tensor {
        let count = self.binary(Binary::And, Type::I32, count, &Lanes::all(31));
        let power = on_known(&[&count], |[count, ..]| Some(1 << count)).unwrap_or_else(|| {
            let (count, two) =
                (self.tensor(&count, Type::I32), self.graph.constant(Element::F64, Vec::new(), vec![2f64.to_bits()]));
            let count = self.graph.cast(count, Element::F64);
            let power = self.graph.map("Pow", &[two, count]);
            Lanes::Computed(self.graph.cast(power, Element::I64))
        });
        let (bits, power) = (self.tensor(bits, Type::I32), self.tensor(&power, Type::I32));
        let number = if op == Binary::ShrSigned {
            // Division would round a negative number up, so it is made on one that is larger by a multiple of the power.
            let (raised, excess) = (self.graph.with("BitwiseXor", bits, SIGN_BIT), self.graph.integer(SIGN_BIT));
            let parts = [raised, excess].map(|part| self.graph.map("Div", &[part, power]));
            self.graph.map("Sub", &parts)
        } else {
            self.graph.map(if op == Binary::Shl { "Mul" } else { "Div" }, &[bits, power])
        };
        self.wrap(number)
    }

    pub(super) fn select(&mut self, ty: Type, condition: &Lanes, a: &Lanes, b: &Lanes) -> Lanes {
        if let Some(truth) = condition.single() {
            return if truth == 1 { a.clone() } else { b.clone() };
        }
        if let Some(known) = on_known(&[condition, a, b], |[truth, a, b]| Some(if truth == 1 { a } else { b })) {
            return known;
        }
        let opposite = self.not(condition);
        if ty == Type::Bool {
            let (a, b) = (self.and(condition, a), self.and(&opposite, b));
            return self.binary(Binary::Or, ty, &a, &b);
        }
        // onnxruntime's `Where` loses the sign of a zero that it takes from its first choice.
        let is_safe = |lanes: &Lanes| {
            ty != Type::F32 || matches!(lanes, Lanes::Known(bits) if !bits.contains(&(SIGN_BIT as u32)))
        };
        let mut choose = |condition: &Lanes, first: &Lanes, second: &Lanes| {
            let inputs = [self.tensor(condition, Type::Bool), self.tensor(first, ty), self.tensor(second, ty)];
            self.graph.map("Where", &inputs)
        };
        Lanes::Computed(if is_safe(a) {
            choose(condition, a, b)
        } else if is_safe(b) {
            choose(&opposite, b, a)
        } else {
            let one = Lanes::all(1f32.to_bits());
            let factors = [choose(condition, &one, b), choose(&opposite, &one, a)];
            self.graph.map("Mul", &factors)
        })
    }
}
