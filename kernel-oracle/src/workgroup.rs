//! The state of a launch, which runs one workgroup at a time.
//!
//! A workgroup runs in lockstep: each statement is done by all its active invocations before the next. So a barrier has
//! nothing to wait for. Races are found by what barriers order, and so do not depend on this or any other schedule.

use std::rc::Rc;

use kernel_ir::Module;
use naga::{AddressSpace, Binding, BuiltIn, Handle, Type, TypeInner};
use rustc_hash::FxHashMap;

use crate::memory::{Leaf, Memory};
use crate::races::Clock;
use crate::report::Findings;
use crate::{Options, Order};

/// An invocation, by its index in the workgroup.
pub(crate) type Lane = usize;

/// Why a launch ends early.
pub(crate) enum Halt {
    /// A Rust kernel faulted at this site.
    Fault(u32),
    StepLimit,
    Unsupported(&'static str),
}

pub(crate) type Run<T> = Result<T, Halt>;

/// One expression's value in each invocation, as the bits of its scalars.
#[derive(Clone, Default)]
pub(crate) struct Column {
    words: Vec<u64>,
    width: usize,
    /// 0 if all invocations share one value.
    stride: usize,
    /// For a pointer, the memory that it points into. Its words are then an [`Address`](crate::memory::Address).
    pub memory: usize,
}

impl Column {
    pub(crate) fn shared(words: Vec<u64>) -> Self {
        Self { width: words.len(), words, stride: 0, memory: 0 }
    }

    pub(crate) fn new(width: usize, lanes: usize) -> Self {
        Self { words: vec![0; width * lanes], width, stride: width, memory: 0 }
    }

    pub(crate) fn of(&self, lane: Lane) -> &[u64] {
        &self.words[lane * self.stride..][..self.width]
    }

    pub(crate) fn of_mut(&mut self, lane: Lane) -> &mut [u64] {
        &mut self.words[lane * self.stride..][..self.width]
    }

    pub(crate) fn scalar(&self, lane: Lane) -> u64 {
        self.words[lane * self.stride]
    }
}

pub(crate) struct Workgroup<'m> {
    pub module: &'m Module,
    pub options: Options,
    pub groups: [u32; 3],
    /// All invocations, in the order in which they act.
    pub lanes: Vec<Lane>,
    /// Each invocation's position in `lanes`.
    pub turns: Vec<usize>,
    /// The global variables by handle, and then the variables of the open calls.
    pub memories: Vec<Memory>,
    pub leaves: FxHashMap<Handle<Type>, Rc<[Leaf]>>,
    pub clock: Clock,
    /// The rounds that the workgroup's loops have taken.
    pub steps: u64,
    /// The loops that are running, with their rounds.
    pub open_loops: Vec<(naga::Span, u64)>,
    pub findings: Findings,
    /// The lines that were printed: a site, and then its words.
    pub printed: Vec<u32>,
}

/// The position of `index` along three axes of these lengths.
pub(crate) fn axes(index: u64, [x, y, _]: [u32; 3]) -> [u64; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / x / y]
}

/// The number at a position of `0..count` in this order.
fn in_order(order: Order, count: u64, position: u64) -> u64 {
    let Order::Shuffled(seed) = order else {
        return if order == Order::Forward { position } else { count - 1 - position };
    };
    // Each round permutes the numbers under a power of two, and those past `count` go round again.
    let (mask, shift) = (count.next_power_of_two() - 1, count.ilog2() / 2 + 1);
    let round = |number: u64, key: u64| {
        let mixed =
            number.wrapping_add(seed.rotate_left(key as u32 * 16) ^ key).wrapping_mul(0x9e37_79b9_7f4a_7c15) & mask;
        mixed ^ (mixed >> shift)
    };
    let mut numbers = std::iter::successors(Some(position), |&number| Some((0..4).fold(number, round)));
    numbers.by_ref().skip(1).find(|&number| number < count).unwrap_or(position)
}

impl<'m> Workgroup<'m> {
    /// `contents` has the bytes of each resource of the module's one entry point.
    pub(crate) fn new(module: &'m Module, options: Options, groups: [u32; 3], contents: Vec<Vec<u8>>) -> Self {
        let count: u32 = module.naga.entry_points[0].workgroup_size.iter().product();
        let lanes: Vec<_> =
            (0..count.into()).map(|position| in_order(options.order, count.into(), position) as Lane).collect();
        let mut turns = vec![0; lanes.len()];
        lanes.iter().enumerate().for_each(|(turn, &lane)| turns[lane] = turn);
        let variables = module.naga.global_variables.iter();
        let mut memories: Vec<_> = variables.map(|(_, variable)| Memory::new(module, variable)).collect();
        for (resource, bytes) in module.resources(0).into_iter().zip(contents) {
            memories[resource.global.index()].bind(bytes, resource.written);
        }
        let (leaves, open_loops, findings, printed) = Default::default();
        let clock = Clock::new(options.subgroup_size as usize);
        Self { module, options, groups, lanes, turns, memories, leaves, clock, steps: 0, open_loops, findings, printed }
    }

    /// What was found, and the bytes of each resource that may have been written.
    pub(crate) fn finish(mut self) -> (Findings, Vec<Option<Vec<u8>>>) {
        let resources = self.module.resources(0).into_iter();
        let written =
            resources.map(|it| it.written.then(|| std::mem::take(&mut self.memories[it.global.index()].bytes)));
        let written = written.collect();
        (self.findings, written)
    }

    pub(crate) fn run_all(&mut self) -> Run<()> {
        let count = self.groups.iter().map(|&count| u64::from(count)).product();
        (0..count).try_for_each(|position| self.run(in_order(self.options.order, count, position)))
    }

    fn run(&mut self, group: u64) -> Run<()> {
        let (naga, uses) = (&self.module.naga, self.module.info.get_entry_point(0));
        self.clock.start(group, self.lanes.len());
        self.steps = 0;
        for (global, variable) in naga.global_variables.iter().filter(|(global, _)| !uses[*global].is_empty()) {
            if matches!(variable.space, AddressSpace::Private | AddressSpace::WorkGroup) {
                self.memories[global.index()].reset(naga, self.lanes.len());
                if let Some(init) = variable.init {
                    let value = self.constant(&naga.global_expressions, init)?;
                    self.initialise(global.index(), &value);
                }
            }
        }
        let function = &naga.entry_points[0].function;
        let arguments =
            function.arguments.iter().map(|argument| self.input(argument.ty, argument.binding.as_ref()).map(Rc::new));
        let arguments = arguments.collect::<Run<_>>()?;
        self.call(function, uses, arguments, self.lanes.clone()).map(drop)
    }

    fn input(&self, ty: Handle<Type>, binding: Option<&Binding>) -> Run<Column> {
        let bindings: Vec<_> = match &self.module.naga.types[ty].inner {
            TypeInner::Struct { members, .. } => members.iter().map(|member| member.binding.as_ref()).collect(),
            _ => vec![binding],
        };
        let mut words = Vec::new();
        for lane in 0..self.lanes.len() {
            for binding in &bindings {
                let Some(Binding::BuiltIn(built_in)) = binding else { return Err(Halt::Unsupported("this input")) };
                words.extend(self.built_in(*built_in, lane as u64)?);
            }
        }
        let width = words.len() / self.lanes.len();
        Ok(Column { words, width, stride: width, memory: 0 })
    }

    fn built_in(&self, built_in: BuiltIn, lane: u64) -> Run<Vec<u64>> {
        let (size, width) = (self.module.naga.entry_points[0].workgroup_size, u64::from(self.options.subgroup_size));
        let (local, group) = (axes(lane, size), axes(self.clock.group, self.groups));
        Ok(match built_in {
            BuiltIn::GlobalInvocationId => {
                (0..3).map(|axis| group[axis] * u64::from(size[axis]) + local[axis]).collect()
            }
            BuiltIn::LocalInvocationId => local.into(),
            BuiltIn::LocalInvocationIndex => vec![lane],
            BuiltIn::WorkGroupId => group.into(),
            BuiltIn::WorkGroupSize => size.map(u64::from).into(),
            BuiltIn::NumWorkGroups => self.groups.map(u64::from).into(),
            BuiltIn::SubgroupSize => vec![width],
            BuiltIn::NumSubgroups => vec![(self.lanes.len() as u64).div_ceil(width)],
            BuiltIn::SubgroupId => vec![lane / width],
            BuiltIn::SubgroupInvocationId => vec![lane % width],
            _ => return Err(Halt::Unsupported("this input")),
        })
    }

    /// Names invocations in messages. It borrows nothing, so findings can be added meanwhile.
    pub(crate) fn namer(&self) -> impl Fn(u64, Lane) -> String + Copy + use<> {
        let (size, groups) = (self.module.naga.entry_points[0].workgroup_size, self.groups);
        let position = |index, lengths: [u32; 3]| match (axes(index, lengths), lengths) {
            ([x, ..], [_, 1, 1]) => x.to_string(),
            ([x, y, _], [_, _, 1]) => format!("({x}, {y})"),
            ([x, y, z], _) => format!("({x}, {y}, {z})"),
        };
        move |group, lane| {
            format!("invocation {} of workgroup {}", position(lane as u64, size), position(group, groups))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shuffle_has_each_number_once() {
        for count in [1, 2, 7, 64, 100] {
            let shuffled = |seed| (0..count).map(|at| in_order(Order::Shuffled(seed), count, at)).collect::<Vec<_>>();
            let mut sorted = shuffled(1);
            sorted.sort();
            assert!(sorted.iter().copied().eq(0..count));
            assert!(count < 7 || (shuffled(1) != sorted && shuffled(1) != shuffled(2)));
        }
    }
}
