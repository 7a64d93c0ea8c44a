//! How a workgroup's invocations are dealt to lanes.

use super::Machine;
use crate::ssa::builder::Builder;
use crate::ssa::{Binary, Builtin, Kernel, Op, SUBGROUP_SIZE, Space, Statement, Value};

/// About how many invocations along x run as one row of merged workgroups.
const MERGED_INVOCATIONS: u32 = 4096;
/// The narrowest vector of any machine.
const NARROWEST: u32 = 8;

/// The invocations form a box, and a vector is a stretch of it along x.
pub(super) struct Layout {
    pub(super) machine: Machine,
    /// The size of the box for one workgroup.
    pub(super) extent: [u32; 3],
    /// Whether the box is one row of all invocations in order, because the workgroup's own rows do not fill vectors.
    pub(super) flattened: bool,
    /// The most workgroups that share the box, side by side along x.
    pub(super) merged_groups: u32,
    /// Whether a subgroup's vectors must run in step.
    pub(super) has_subgroups: bool,
}

impl Layout {
    pub(super) fn choose(kernel: &Kernel, machine: Machine) -> Option<Self> {
        let [x, y, z] = kernel.workgroup_size;
        let has_subgroups = kernel.uses_subgroups();
        let cooperates = has_subgroups
            || kernel.body.iter().any(Statement::has_barrier)
            || kernel.used_memories(&kernel.body).iter().any(|&memory| kernel[memory].space == Space::Workgroup);
        let (fills_vectors, is_row) = (x % machine.width == 0, y * z == 1);
        // Merging makes a workgroup's own ids vary along x, so a row that fills vectors merges only if it needs none.
        let merges = !cooperates && if fills_vectors { uses_only_global_x(kernel) } else { is_row || x >= 4 };
        if !merges && !fills_vectors && machine.width > NARROWEST && (x % NARROWEST == 0 || x * y * z <= NARROWEST) {
            return None;
        }
        let flattened = !merges && !is_row && (has_subgroups || !fills_vectors);
        Some(Self {
            machine,
            extent: if flattened { [x * y * z, 1, 1] } else { [x, y, z] },
            flattened,
            merged_groups: if merges { (MERGED_INVOCATIONS / x).max(2) } else { 1 },
            has_subgroups,
        })
    }

    pub(super) fn is_merged(&self) -> bool {
        self.merged_groups > 1
    }

    /// The invocations that always run in step.
    pub(super) fn granule(&self) -> u32 {
        if self.has_subgroups { SUBGROUP_SIZE } else { self.machine.width }
    }

    /// The places that the box has, with each row padded to whole granules.
    pub(super) fn places(&self) -> u32 {
        self.extent[0].next_multiple_of(self.granule()) * self.extent[1] * self.extent[2]
    }

    /// The number of the places before a position in the box.
    pub(super) fn place(&self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        let row = self.extent[0].next_multiple_of(self.granule());
        let terms = [b.mul(z, row * self.extent[1]), b.mul(y, row), x];
        b.reduce(Binary::Add, &terms)
    }

    /// What the built-ins are at a position in the box.
    pub(super) fn builtins(&self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Vec<(Value, Value)> {
        let [width, height, _] = b.workgroup_size;
        let mut ids = vec![(Builtin::LocalId(0), x), (Builtin::LocalId(1), y), (Builtin::LocalId(2), z)];
        if self.flattened {
            let row = b.div(x, width);
            (ids[0].1, ids[1].1, ids[2].1) = (b.rem(x, width), b.rem(row, height), b.div(row, height));
        } else if self.is_merged() {
            let (first, passed) = (b.builtin(Builtin::GroupId(0)), b.div(x, width));
            ids[0].1 = b.rem(x, width);
            ids.push((Builtin::GroupId(0), b.add(first, passed)));
        }
        ids.into_iter().map(|(builtin, value)| (b.builtin(builtin), value)).collect()
    }
}

/// Whether a value is the invocation's position in the whole grid along x.
pub(crate) fn is_global_x(kernel: &Kernel, value: Value) -> bool {
    let is = |value: Value, builtin| kernel[value].op == Op::Builtin(builtin);
    let is_start = |value: Value| {
        matches!(kernel[value].op, Op::Binary(Binary::Mul, group, size)
            if is(group, Builtin::GroupId(0)) && kernel.constant(size) == Some(kernel.workgroup_size[0].into()))
    };
    let Op::Binary(Binary::Add, a, b) = kernel[value].op else { return false };
    (is(a, Builtin::LocalId(0)) && is_start(b)) || (is(b, Builtin::LocalId(0)) && is_start(a))
}

fn uses_only_global_x(kernel: &Kernel) -> bool {
    let uses = kernel.use_counts(&kernel.body);
    let global = kernel.body.iter().flat_map(Statement::results).find(|&&value| is_global_x(kernel, value));
    let Some(&global) = global else { return false };
    let mut exclusive = true;
    kernel[global].op.for_each_operand(|term| {
        exclusive &= uses[term.index()] == 1;
        kernel[term]
            .op
            .for_each_operand(|factor| exclusive &= uses[factor.index()] == 1 || kernel.constant(factor).is_some());
    });
    exclusive
}
