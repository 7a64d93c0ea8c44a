//! How each value differs between invocations: from lane to lane of a vector, and from vector to vector.
//!
//! A fact holds among the invocations that compute the value together. So a counter in a loop that invocations leave at
//! different times is uniform, and only the loop's results are not.

use std::ops::BitOr;

use crate::ssa::{Atomic, Binary, Builtin, Kernel, Loop, Op, Space, Statement, Type, Unary, Value};

/// How a value differs between the lanes of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Not at all.
    Uniform,
    /// Each lane of the `I32` has `step` more than the one before.
    Strided {
        /// The difference between neighbours, which is not zero.
        step: i32,
        /// Whether the first lane is a multiple of the number of lanes.
        aligned: bool,
    },
    /// In a way that follows from the lanes' numbers, which often leaves neighbours close.
    Computed,
    /// In a way that depends on data.
    Loaded,
}

/// What makes a value differ between vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ssa) struct Sources(u8);

impl Sources {
    pub(in crate::ssa) const NONE: Self = Self(0);
    /// When the vector runs. Vectors that run in step agree.
    pub(in crate::ssa) const TIME: Self = Self(8);
    const ALL: Self = Self(15);

    /// The position along an axis.
    pub(in crate::ssa) fn axis(axis: usize) -> Self {
        Self(1 << axis)
    }

    pub(in crate::ssa) fn has_axis(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ssa) struct Variance {
    pub(in crate::ssa) shape: Shape,
    pub(in crate::ssa) sources: Sources,
}

impl Variance {
    pub(in crate::ssa) const NONE: Self = Self::uniform(Sources::NONE);

    pub(in crate::ssa) const fn uniform(sources: Sources) -> Self {
        Self { shape: Shape::Uniform, sources }
    }

    /// The variance of a value that is one of these two in all lanes alike.
    fn either(self, other: Self) -> Self {
        let shape = match (self.shape, other.shape) {
            (Shape::Strided { step, aligned }, Shape::Strided { step: same, aligned: too }) if step == same => {
                Shape::Strided { step, aligned: aligned && too }
            }
            _ => (self | other).shape,
        };
        Self { shape, ..self | other }
    }

    /// The variance of a value that was picked by a condition.
    fn under(self, condition: Self) -> Self {
        let shape = if condition.shape == Shape::Uniform { self.shape } else { (self | condition).shape };
        Self { shape, ..self | condition }
    }
}

impl BitOr for Variance {
    type Output = Self;

    /// The variance of any function of both.
    fn bitor(self, other: Self) -> Self {
        let shape = match (self.shape, other.shape) {
            (Shape::Uniform, Shape::Uniform) => Shape::Uniform,
            (Shape::Loaded, _) | (_, Shape::Loaded) => Shape::Loaded,
            _ => Shape::Computed,
        };
        Self { shape, sources: Sources(self.sources.0 | other.sources.0) }
    }
}

/// The variance of every value of a block.
pub struct Variances {
    width: u32,
    /// For each value, one more than its place in `known`, or 0.
    places: Vec<u32>,
    known: Vec<Variance>,
    changed: bool,
}

impl Variances {
    /// Analyses a kernel's body, for vectors of `width` lanes.
    pub fn of_kernel(kernel: &Kernel, width: u32) -> Self {
        Self::new(kernel, &kernel.body, width, &[])
    }

    /// Analyses a block for vectors of `width` lanes. `seeds` vary as given, at least; other values from outside do not.
    pub(in crate::ssa) fn new(kernel: &Kernel, block: &[Statement], width: u32, seeds: &[(Value, Variance)]) -> Self {
        let mut this = Self { width, places: vec![0; kernel.values.len()], known: Vec::new(), changed: true };
        seeds.iter().for_each(|&(value, variance)| this.set(value, variance));
        for value in kernel.floating_values(block) {
            let lanes = if width == 1 { Shape::Uniform } else { Shape::Strided { step: 1, aligned: true } };
            let variance = match kernel[value].op {
                Op::Builtin(Builtin::Lane) => Variance { shape: lanes, sources: Sources::NONE },
                Op::Builtin(Builtin::SubgroupLane) => Variance { shape: lanes, sources: Sources::axis(0) },
                Op::Builtin(Builtin::LocalId(axis) | Builtin::ThreadId(axis)) => {
                    Variance::uniform(Sources::axis(axis.into()))
                }
                _ => continue,
            };
            if this.get(value).is_none() {
                this.set(value, variance);
            }
        }
        while std::mem::take(&mut this.changed) {
            this.block(kernel, block);
        }
        this
    }

    /// Whether all invocations that run in step agree on a value.
    pub fn is_same_in_step(&self, value: Value) -> bool {
        [Variance::NONE, Variance::uniform(Sources::TIME)].contains(&self.of(value))
    }

    /// How a value differs between lanes.
    pub fn shape(&self, value: Value) -> Shape {
        self.of(value).shape
    }

    pub(in crate::ssa) fn of(&self, value: Value) -> Variance {
        self.get(value).unwrap_or(Variance::NONE)
    }

    fn get(&self, value: Value) -> Option<Variance> {
        let place = if value.index() < self.places.len() { self.places[value.index()] } else { 0 };
        if place == 0 { None } else { Some(self.known[place as usize - 1]) }
    }

    /// Raises a value's variance, and says whether that changed an earlier finding.
    fn raise(&mut self, value: Value, variance: Variance) -> bool {
        let Some(earlier) = self.get(value) else {
            self.known.push(variance);
            self.places[value.index()] = self.known.len() as u32;
            return false;
        };
        let raised = earlier.either(variance);
        self.known[self.places[value.index()] as usize - 1] = raised;
        raised != earlier
    }

    fn set(&mut self, value: Value, variance: Variance) {
        self.raise(value, variance);
    }

    /// The variance of a value that is one of several, of which an undefined one can be like the others.
    fn one_of(&self, kernel: &Kernel, values: impl Iterator<Item = Value>) -> Variance {
        let defined = values.filter(|&value| kernel[value].op != Op::Undefined);
        defined.map(|value| self.of(value)).reduce(Variance::either).unwrap_or(Variance::NONE)
    }

    fn block(&mut self, kernel: &Kernel, block: &[Statement]) {
        for statement in block {
            match statement {
                Statement::Let(value) => self.set(*value, self.operation(kernel, *value)),
                Statement::If(choice) => {
                    choice.arms.iter().for_each(|arm| self.block(kernel, &arm.block));
                    for (position, &result) in choice.results.iter().enumerate() {
                        let yielded = self.one_of(kernel, choice.arms.iter().map(|arm| arm.yields[position]));
                        self.set(result, yielded.under(self.of(choice.condition)));
                    }
                }
                Statement::Loop(repeat) => self.repeat(kernel, repeat),
                _ => {}
            }
        }
    }

    fn repeat(&mut self, kernel: &Kernel, repeat: &Loop) {
        repeat.carried.iter().for_each(|it| self.set(it.parameter, self.of(it.first)));
        self.block(kernel, &repeat.body);
        for carried in &repeat.carried {
            self.changed |=
                self.raise(carried.parameter, self.one_of(kernel, [carried.next, carried.parameter].into_iter()));
        }
        let leaving = self.of_exits(repeat);
        for (position, &result) in repeat.results.iter().enumerate() {
            self.set(result, self.one_of(kernel, repeat.exits().map(|(_, values)| values[position])).under(leaving));
        }
    }

    /// How the turn in which a loop is left varies.
    pub(in crate::ssa) fn of_exits(&self, repeat: &Loop) -> Variance {
        repeat.exits().fold(Variance::NONE, |all, (condition, _)| all | self.of(condition))
    }

    fn operation(&self, kernel: &Kernel, value: Value) -> Variance {
        let op = kernel[value].op;
        let own =
            Variance { shape: if self.width == 1 { Shape::Uniform } else { Shape::Loaded }, sources: Sources::ALL };
        let mut mixed = Variance::NONE;
        op.for_each_operand(|operand| mixed = mixed | self.of(operand));
        match op {
            Op::Unary(Unary::Any, _) => Variance::uniform(mixed.sources),
            Op::Unary(Unary::Ballot, _) | Op::Timer => Variance::uniform(Sources::TIME),
            Op::Binary(Binary::Shuffle, _, lane) if self.shape(lane) == Shape::Uniform => {
                self.of(lane) | Variance::uniform(Sources::TIME)
            }
            Op::Binary(Binary::Shuffle, ..) => own,
            Op::Load(access) if kernel[access.memory].space == Space::Private => own,
            Op::Load(_) if mixed.shape == Shape::Uniform => mixed,
            Op::Load(_) => Variance { shape: Shape::Loaded, ..mixed },
            Op::Atomic(Atomic::Load, _) if mixed.shape == Shape::Uniform => mixed | Variance::uniform(Sources::TIME),
            Op::Atomic(..) => own,
            Op::Select(condition, a, b) => self.of(a).either(self.of(b)).under(self.of(condition)),
            Op::Binary(op, a, b) if kernel[value].ty == Type::I32 && mixed.shape == Shape::Computed => {
                Variance { shape: self.progression(kernel, op, a, b).unwrap_or(Shape::Computed), ..mixed }
            }
            _ => mixed,
        }
    }

    /// The shape of an operation whose lanes follow from doing it on the first ones.
    fn progression(&self, kernel: &Kernel, op: Binary, a: Value, b: Value) -> Option<Shape> {
        let lane_bits = self.width.ilog2();
        let parts = |value: Value| match self.shape(value) {
            Shape::Uniform => Some((0, kernel[value].range.zeros() >= lane_bits)),
            Shape::Strided { step, aligned } => Some((step, aligned)),
            _ => None,
        };
        let ((step, aligned), (other_step, other_aligned)) = (parts(a)?, parts(b)?);
        let constant = kernel.constant(b).map(|bits| bits as u32);
        let (is_lanes, lane_mask) = (step == 1 && aligned, self.width - 1);
        let (step, aligned) = match op {
            Binary::Add => (step.wrapping_add(other_step), aligned && other_aligned),
            Binary::Sub => (step.wrapping_sub(other_step), aligned && other_aligned),
            Binary::Mul => (step.wrapping_mul(constant? as i32), aligned || other_aligned),
            // The lanes differ only in their lowest bits.
            Binary::And if is_lanes && constant? & lane_mask == lane_mask => (1, true),
            Binary::And if is_lanes && constant? & lane_mask == 0 => (0, true),
            Binary::Xor | Binary::Or | Binary::Rem if is_lanes && other_step == 0 && other_aligned => (1, true),
            Binary::Div if is_lanes && other_step == 0 && other_aligned => (0, false),
            Binary::Shr | Binary::ShrSigned if is_lanes && (lane_bits..32).contains(&constant?) => (0, false),
            _ => return None,
        };
        Some(if step == 0 { Shape::Uniform } else { Shape::Strided { step, aligned } })
    }
}
