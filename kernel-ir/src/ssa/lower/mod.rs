//! From a module's entry point to the SSA form.
//!
//! Every call is inlined and every vector, matrix, struct and array is taken apart into scalars. Variables all start
//! as memory, which [`promote`](super::passes::promote) turns into values.

mod arithmetic;
mod bits;
mod builtin;
mod expression;
mod place;
mod statement;
mod subgroup;

use std::rc::Rc;

use kernel_source::Diagnostic;
use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, BuiltIn, Expression, Function, Handle, TypeInner};
use rustc_hash::FxHashMap;

pub(super) use self::builtin::{Argument, call_builtin};
use self::place::Place;
use super::builder::{Builder, Builds};
use super::{Block, Builtin, Kernel, Memory, MemoryId, SUBGROUP_SIZE, Space, Value};
use crate::{FloatMode, Module, span_of};

/// The most operations that a kernel may have once every call is inlined.
const MAX_OPERATIONS: usize = 200_000;
/// The deepest that blocks may nest once every call is inlined. Each early exit nests the code after it.
const MAX_NESTING: usize = 400;

type Result<T> = std::result::Result<T, Diagnostic>;

/// What an expression has become.
#[derive(Clone)]
enum Lowered {
    /// Its scalars, in the order of their declaration.
    Scalars(Rc<[Value]>),
    /// A value that lies in memory which no longer changes, so that it can be indexed.
    Stored(Place),
    Pointer(Place),
}

/// One inlined call.
struct Call<'m> {
    function: &'m Function,
    info: &'m FunctionInfo,
    arguments: Vec<Lowered>,
    locals: Vec<Place>,
    expressions: Vec<Option<Lowered>>,
    /// Where `return` puts its value.
    result: Option<Place>,
}

impl<'m> Call<'m> {
    fn type_of(&self, module: &'m naga::Module, expression: Handle<Expression>) -> &'m TypeInner {
        self.info[expression].ty.inner_with(&module.types)
    }
}

struct Lowerer<'m> {
    module: &'m naga::Module,
    info: &'m naga::valid::ModuleInfo,
    builder: Builder,
    globals: Vec<Option<Place>>,
    constants: FxHashMap<Handle<Expression>, Rc<[Value]>>,
    tables: FxHashMap<(Rc<[Value]>, Vec<place::Leaf>), Place>,
    /// The work so far, which counts what folds away too.
    operations: usize,
}

impl Builds for Lowerer<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

/// Lowers an entry point. The builder that made the body comes with it.
pub(super) fn entry_point(module: &Module, entry: usize, float: FloatMode) -> Result<(Builder, Block)> {
    let (point, info) = (&module.naga.entry_points[entry], module.info.get_entry_point(entry));
    let mut globals = vec![None; module.naga.global_variables.len()];
    let mut memories = Vec::new();
    for resource in module.resources(entry) {
        let variable = &module.naga.global_variables[resource.global];
        let space = match variable.space {
            AddressSpace::Uniform => Space::Uniform,
            AddressSpace::Storage { .. } => Space::Storage { written: resource.written },
            _ => {
                let span = span_of(module.naga.global_variables.get_span(resource.global));
                return Err(Diagnostic::error(span, "textures and samplers need a graphics API"));
            }
        };
        globals[resource.global.index()] = Some(Place::buffer(MemoryId(memories.len() as u32)));
        memories.push(Memory { space, bytes: place::fixed_bytes(&module.naga, variable.ty), cell: 0 });
    }
    let kernel = Kernel::empty(point.workgroup_size, float, memories);
    let mut lowerer = Lowerer {
        module: &module.naga,
        info: &module.info,
        builder: Builder::new(kernel).0,
        globals,
        constants: FxHashMap::default(),
        tables: FxHashMap::default(),
        operations: 0,
    };
    lowerer.builder.span = point.function.body.span_iter().next().map(|(_, span)| span_of(*span)).unwrap_or_default();
    if point.stage != naga::ShaderStage::Compute {
        return Err(Diagnostic::error(lowerer.builder.span, "graphics stages need a graphics API"));
    }
    lowerer.builder.open();
    lowerer.declare_globals(info)?;
    let arguments = (point.function.arguments.iter())
        .map(|argument| Ok(Lowered::Scalars(lowerer.input(argument.ty, argument.binding.as_ref())?.into())))
        .collect::<Result<_>>()?;
    lowerer.inline(&point.function, info, arguments)?;
    let body = lowerer.builder.close();
    Ok((lowerer.builder, body))
}

impl<'m> Lowerer<'m> {
    fn unsupported(&self, what: &str) -> Diagnostic {
        Diagnostic::error(self.builder.span, format!("{what} cannot be compiled to native code"))
    }

    fn inner(&self, ty: Handle<naga::Type>) -> &'m TypeInner {
        &self.module.types[ty].inner
    }

    /// Counts work, and refuses a kernel that is past the limits.
    fn spend(&mut self, operations: usize) -> Result<()> {
        self.operations = self.operations.saturating_add(operations);
        let excess = if self.operations > MAX_OPERATIONS {
            format!("has more than {MAX_OPERATIONS} operations")
        } else if self.builder.depth() > MAX_NESTING {
            format!("nests more than {MAX_NESTING} blocks and early exits")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(self.builder.span, format!("the kernel {excess} once its calls are inlined"))
            .help("use loops for repeated calls and for copies of large arrays, or split the kernel"))
    }

    fn declare_globals(&mut self, uses: &FunctionInfo) -> Result<()> {
        for (global, variable) in self.module.global_variables.iter() {
            if uses[global].is_empty() || variable.binding.is_some() {
                continue;
            }
            self.builder.span = span_of(self.module.global_variables.get_span(global));
            let place = match variable.space {
                AddressSpace::WorkGroup => self.declare(Space::Workgroup, self.inner(variable.ty))?,
                AddressSpace::Private => {
                    let first = variable.init.map(|init| self.constant(init)).transpose()?;
                    self.declare_private(self.inner(variable.ty), first.as_deref())?
                }
                _ => return Err(self.unsupported("a variable in this address space")),
            };
            self.globals[global.index()] = Some(place);
        }
        Ok(())
    }

    /// The scalars of an entry point's argument.
    fn input(&mut self, ty: Handle<naga::Type>, binding: Option<&Binding>) -> Result<Vec<Value>> {
        if let TypeInner::Struct { members, .. } = self.inner(ty) {
            let members = members.iter().map(|member| self.input(member.ty, member.binding.as_ref()));
            return Ok(members.collect::<Result<Vec<_>>>()?.concat());
        }
        let b = &mut self.builder;
        let size = b.workgroup_size;
        let mut axes = |builtin: fn(u8) -> Builtin| (0..3).map(|axis| b.builtin(builtin(axis))).collect::<Vec<_>>();
        Ok(match binding {
            Some(Binding::BuiltIn(BuiltIn::LocalInvocationId)) => axes(Builtin::LocalId),
            Some(Binding::BuiltIn(BuiltIn::WorkGroupId)) => axes(Builtin::GroupId),
            Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)) => axes(Builtin::GroupCount),
            Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)) => {
                let (groups, locals) = (axes(Builtin::GroupId), axes(Builtin::LocalId));
                let global = |axis: usize| {
                    let start = b.mul(groups[axis], size[axis]);
                    b.add(start, locals[axis])
                };
                (0..3).map(global).collect()
            }
            Some(Binding::BuiltIn(BuiltIn::WorkGroupSize)) => size.iter().map(|&extent| b.int(extent)).collect(),
            Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex)) => vec![b.local_index()],
            Some(Binding::BuiltIn(BuiltIn::SubgroupSize)) => vec![b.int(SUBGROUP_SIZE)],
            Some(Binding::BuiltIn(BuiltIn::NumSubgroups)) => vec![b.int(b.invocations().div_ceil(SUBGROUP_SIZE))],
            Some(Binding::BuiltIn(BuiltIn::SubgroupInvocationId)) => vec![b.builtin(Builtin::SubgroupLane)],
            Some(Binding::BuiltIn(BuiltIn::SubgroupId)) => {
                let index = b.local_index();
                vec![b.div(index, SUBGROUP_SIZE)]
            }
            _ => return Err(self.unsupported("this input")),
        })
    }
}
