//! Which capabilities an entry point needs.

use kernel_source::Span;
use naga::valid::FunctionInfo;
use naga::{Barrier, Binding, BuiltIn, Function, Handle, Scalar, ScalarKind, Statement, TypeInner};

use super::reach::each_statement;
use crate::interface::Capability;
use crate::{Intrinsic, Module, span_of};

/// What an entry point and its callees need, in order, each with the first place that needs it.
pub(crate) fn capabilities(module: &Module, entry: usize, callees: &[Handle<Function>]) -> Vec<(Capability, Span)> {
    let mut needs = Needs { module, of_type: Vec::new(), found: Vec::new(), fallback: module.entry_span(entry) };
    for (_, ty) in module.naga.types.iter() {
        let set = needs.of_inner(&ty.inner);
        needs.of_type.push(set);
    }
    let point = &module.naga.entry_points[entry];
    needs.function(&point.function, module.info.get_entry_point(entry));
    for &callee in callees {
        needs.function(&module.naga.functions[callee], &module.info[callee]);
    }
    for argument in &point.function.arguments {
        needs.add(of_binding(argument.binding.as_ref()), naga::Span::UNDEFINED);
    }
    needs.found.sort();
    needs.found
}

/// Capabilities as bits.
type Set = u16;

fn only(capability: Capability) -> Set {
    1 << capability as u16
}

fn of_scalar(scalar: Scalar) -> Set {
    match (scalar.kind, scalar.width) {
        (_, 1 | 4) => 0,
        (ScalarKind::Float, 2) => only(Capability::F16),
        (ScalarKind::Float, _) => only(Capability::F64),
        (_, 2) => only(Capability::Int16),
        _ => only(Capability::Int64),
    }
}

fn of_binding(binding: Option<&Binding>) -> Set {
    match binding {
        Some(Binding::BuiltIn(
            BuiltIn::NumSubgroups | BuiltIn::SubgroupId | BuiltIn::SubgroupSize | BuiltIn::SubgroupInvocationId,
        )) => only(Capability::Subgroups),
        _ => 0,
    }
}

struct Needs<'a> {
    module: &'a Module,
    of_type: Vec<Set>,
    found: Vec<(Capability, Span)>,
    fallback: Span,
}

impl Needs<'_> {
    fn of_inner(&self, inner: &TypeInner) -> Set {
        match *inner {
            TypeInner::Scalar(scalar)
            | TypeInner::Vector { scalar, .. }
            | TypeInner::Matrix { scalar, .. }
            | TypeInner::ValuePointer { scalar, .. } => of_scalar(scalar),
            TypeInner::Atomic(Scalar::F32) => only(Capability::AtomicF32),
            TypeInner::Atomic(Scalar { width: 8, .. }) => only(Capability::AtomicInt64) | only(Capability::Int64),
            TypeInner::Pointer { base, .. } | TypeInner::Array { base, .. } => self.of_type[base.index()],
            TypeInner::Struct { ref members, .. } => (members.iter())
                .fold(0, |set, member| set | self.of_type[member.ty.index()] | of_binding(member.binding.as_ref())),
            TypeInner::Image { .. } | TypeInner::Sampler { .. } => only(Capability::Textures),
            _ => 0,
        }
    }

    fn add(&mut self, set: Set, span: naga::Span) {
        for capability in Capability::ALL.into_iter().filter(|&capability| set & only(capability) != 0) {
            if self.found.iter().all(|&(found, _)| found != capability) {
                self.found.push((capability, if span.is_defined() { span_of(span) } else { self.fallback }));
            }
        }
    }

    fn function(&mut self, function: &Function, info: &FunctionInfo) {
        for (handle, _) in function.expressions.iter() {
            let set = self.of_inner(info[handle].ty.inner_with(&self.module.naga.types));
            if set != 0 {
                self.add(set, function.expressions.get_span(handle));
            }
        }
        each_statement(&function.body, &mut |statement, span| match statement {
            Statement::SubgroupBallot { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupCollectiveOperation { .. }
            | Statement::SubgroupBallotFindBit { .. } => self.add(only(Capability::Subgroups), span),
            Statement::Call { function, .. } => match Intrinsic::of(&self.module.naga.functions[*function]) {
                Some(Intrinsic::Fence(_)) => self.add(only(Capability::Fence), span),
                Some(Intrinsic::Signal(_)) => self.add(only(Capability::Resident), span),
                _ => {}
            },
            Statement::ControlBarrier(barrier) if *barrier == crate::GRID_BARRIER => {
                self.add(only(Capability::GridSync), span)
            }
            Statement::ControlBarrier(barrier) if barrier.contains(Barrier::SUB_GROUP) => {
                self.add(only(Capability::Subgroups) | only(Capability::SubgroupBarrier), span);
            }
            _ => {}
        });
    }
}
