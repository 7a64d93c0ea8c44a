//! A value in every invocation that runs, and the sets of invocations that do.
//!
//! Invocations are numbered by their position in the whole grid, with x running fastest.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Element, Result, Tensor, Translator};
use crate::ssa::{Builtin, Op, Type, Value};

/// A value with one element for each invocation, or a single one for all.
#[derive(Clone)]
pub(super) enum Lanes {
    /// Bit patterns that do not depend on data.
    Known(Rc<[u32]>),
    Computed(Tensor),
}

impl Lanes {
    pub(super) fn all(bits: u32) -> Self {
        Self::Known([bits].into())
    }

    pub(super) fn truth(truth: bool) -> Self {
        Self::all(truth.into())
    }

    pub(super) fn known(bits: Vec<u32>) -> Self {
        if bits.len() > 1 && bits.iter().all(|&it| it == bits[0]) {
            Self::all(bits[0])
        } else {
            Self::Known(bits.into())
        }
    }

    /// The bit pattern that all invocations are known to have.
    pub(super) fn single(&self) -> Option<u32> {
        match self {
            Self::Known(bits) if bits.len() == 1 => Some(bits[0]),
            _ => None,
        }
    }

    /// The bit pattern of each of so many invocations, if they are known.
    pub(super) fn table(&self, count: usize) -> Option<Vec<u32>> {
        let Self::Known(bits) = self else { return None };
        Some(if bits.len() == 1 { vec![bits[0]; count] } else { bits.to_vec() })
    }
}

/// Some invocations, and the values that they have.
#[derive(Clone)]
pub(super) struct Frame {
    pub(super) count: usize,
    /// Which of the outer frame's invocations these are, unless they are the same.
    picks: Option<Rc<[u32]>>,
    values: FxHashMap<Value, Lanes>,
}

impl Frame {
    pub(super) fn whole(count: usize) -> Self {
        Self { count, picks: None, values: FxHashMap::default() }
    }

    pub(super) fn picking(picks: &[u32]) -> Self {
        Self { picks: Some(picks.into()), ..Self::whole(picks.len()) }
    }
}

pub(super) fn element_for(ty: Type) -> Element {
    match ty {
        Type::Bool => Element::Bool,
        Type::F32 | Type::F64 => Element::F32,
        Type::I32 | Type::I64 => Element::I64,
    }
}

impl Translator<'_> {
    /// The number of invocations that run.
    pub(super) fn count(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.count)
    }

    pub(super) fn set(&mut self, value: Value, lanes: Lanes) {
        self.frames.last_mut().into_iter().for_each(|frame| _ = frame.values.insert(value, lanes.clone()));
    }

    pub(super) fn set_all(&mut self, values: &[Value], lanes: Vec<Lanes>) {
        values.iter().zip(lanes).for_each(|(&value, lanes)| self.set(value, lanes));
    }

    pub(super) fn get(&mut self, value: Value) -> Result<Lanes> {
        if self.kernel[value].ty.bits() == 64 {
            return Err(self.refuse("a 64-bit number"));
        }
        let owner = self.frames.iter().rposition(|frame| frame.values.contains_key(&value));
        let lanes = match owner {
            Some(owner) => self.frames[owner].values[&value].clone(),
            None => self.floating(value)?,
        };
        if owner == Some(self.frames.len() - 1) {
            return Ok(lanes);
        }
        let lanes = self.bring(lanes, owner.unwrap_or(0));
        self.set(value, lanes.clone());
        Ok(lanes)
    }

    pub(super) fn get_all(&mut self, values: &[Value]) -> Result<Vec<Lanes>> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    /// Narrows a value of an outer frame to the invocations that run.
    pub(super) fn bring(&mut self, lanes: Lanes, from: usize) -> Lanes {
        let picks: Vec<_> = self.frames[from + 1..].iter().filter_map(|frame| frame.picks.clone()).collect();
        picks.iter().fold(lanes, |lanes, picks| self.pick(&lanes, picks))
    }

    pub(super) fn pick(&mut self, lanes: &Lanes, picks: &[u32]) -> Lanes {
        match lanes {
            Lanes::Known(bits) if bits.len() > 1 => {
                Lanes::known(picks.iter().map(|&pick| bits[pick as usize]).collect())
            }
            Lanes::Known(_) => lanes.clone(),
            Lanes::Computed(tensor) => Lanes::Computed(self.graph.take(*tensor, picks)),
        }
    }

    /// For each invocation of the grid, its position along an axis.
    pub(super) fn positions(&self, axis: usize) -> impl Iterator<Item = u32> + use<> {
        let extent = |axis: usize| self.launch.groups[axis] * self.kernel.workgroup_size[axis];
        let (before, extent) = ((0..axis).map(extent).product::<u32>(), extent(axis));
        (0..self.frames[0].count as u32).map(move |lane| lane / before % extent)
    }

    fn floating(&mut self, value: Value) -> Result<Lanes> {
        let along = |axis: u8, part: fn(u32, u32) -> u32| {
            let size = self.kernel.workgroup_size[axis as usize];
            Lanes::known(self.positions(axis.into()).map(|position| part(position, size)).collect())
        };
        Ok(match self.kernel[value].op {
            Op::Constant(bits) => Lanes::all(bits as u32),
            Op::Builtin(Builtin::LocalId(axis)) => along(axis, |position, size| position % size),
            Op::Builtin(Builtin::GroupId(axis)) => along(axis, |position, size| position / size),
            Op::Builtin(Builtin::GroupCount(axis)) => Lanes::all(self.launch.groups[axis as usize]),
            Op::Builtin(_) => return Err(self.refuse("a subgroup")),
            Op::Length(memory) => Lanes::all(self.launch.buffers[memory.index()].bytes),
            Op::Field(memory, 4, index) => match self.fields.get(&(memory.index(), 4 * index)) {
                Some(&input) => Lanes::Computed(input),
                None => Lanes::all(
                    self.fixed_words(memory).and_then(|words| words.get(index as usize).copied()).unwrap_or(0),
                ),
            },
            Op::Field(..) => return Err(self.refuse("a 16-bit number")),
            _ => Lanes::all(0),
        })
    }

    /// A value as a scalar, or a tensor with an element for each invocation.
    pub(super) fn tensor(&mut self, lanes: &Lanes, ty: Type) -> Tensor {
        match lanes {
            Lanes::Computed(tensor) => *tensor,
            Lanes::Known(bits) => {
                let shape = if bits.len() == 1 { Vec::new() } else { vec![bits.len()] };
                self.graph.constant(element_for(ty), shape, bits.iter().map(|&it| it.into()).collect())
            }
        }
    }

    /// A value as a tensor with an element for each invocation.
    pub(super) fn full_tensor(&mut self, lanes: &Lanes, ty: Type) -> Tensor {
        let tensor = self.tensor(lanes, ty);
        self.graph.shaped("Expand", tensor, &[self.count()])
    }

    /// An input as the graph holds it.
    pub(super) fn import(&mut self, input: Tensor) -> Tensor {
        match self.graph[input].element {
            Element::F32 => input,
            element => {
                let wide = self.graph.cast(input, Element::I64);
                if element == Element::I32 { self.wrap(wide) } else { wide }
            }
        }
    }

    pub(super) fn export(&mut self, held: Tensor, element: Element) -> Tensor {
        let number = if element == Element::I32 { self.signed(held) } else { held };
        self.graph.cast(number, element)
    }
}
