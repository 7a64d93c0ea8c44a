//! The library's functions that have no body.

use naga::{
    AtomicFunction, Barrier, BuiltIn, CollectiveOperation, Expression, GatherMode, Handle, MathFunction as Math,
    PredeclaredType, Statement, SubgroupOperation, TypeInner, VectorSize,
};

use super::builder::{Statements, naga_scalar};
use super::layout::LayoutKind;
use super::value::{Memory, MemoryKind, Scalar, Value};
use super::{Flow, Lowerer, Stop};
use crate::rust::ty::{Head, Prim, Ty};
use crate::{Intrinsic, Reach};

const MATH: [(&str, Math); 32] = [
    ("abs", Math::Abs),
    ("acos", Math::Acos),
    ("acosh", Math::Acosh),
    ("asin", Math::Asin),
    ("asinh", Math::Asinh),
    ("atan", Math::Atan),
    ("atan2", Math::Atan2),
    ("atanh", Math::Atanh),
    ("ceil", Math::Ceil),
    ("cos", Math::Cos),
    ("cosh", Math::Cosh),
    ("exp", Math::Exp),
    ("exp2", Math::Exp2),
    ("floor", Math::Floor),
    ("ln", Math::Log),
    ("log2", Math::Log2),
    ("mul_add", Math::Fma),
    ("round_ties_even", Math::Round),
    ("rsqrt", Math::InverseSqrt),
    ("sin", Math::Sin),
    ("sinh", Math::Sinh),
    ("sqrt", Math::Sqrt),
    ("tan", Math::Tan),
    ("tanh", Math::Tanh),
    ("trunc", Math::Trunc),
    ("positive_pow", Math::Pow),
    ("int_min", Math::Min),
    ("int_max", Math::Max),
    ("word_count_ones", Math::CountOneBits),
    ("word_leading_zeros", Math::CountLeadingZeros),
    ("word_trailing_zeros", Math::CountTrailingZeros),
    ("word_reverse_bits", Math::ReverseBits),
];

/// Each with whether it has three axes.
const BUILT_INS: [(&str, BuiltIn, bool); 9] = [
    ("global_id", BuiltIn::GlobalInvocationId, true),
    ("local_id", BuiltIn::LocalInvocationId, true),
    ("group_id", BuiltIn::WorkGroupId, true),
    ("group_count", BuiltIn::NumWorkGroups, true),
    ("local_index", BuiltIn::LocalInvocationIndex, false),
    ("subgroup_size", BuiltIn::SubgroupSize, false),
    ("subgroup_count", BuiltIn::NumSubgroups, false),
    ("subgroup_id", BuiltIn::SubgroupId, false),
    ("lane_id", BuiltIn::SubgroupInvocationId, false),
];

const BARRIERS: [(&str, Barrier); 5] = [
    ("grid_sync", crate::GRID_BARRIER),
    ("barrier", Barrier::WORK_GROUP.union(Barrier::STORAGE)),
    ("workgroup_barrier", Barrier::WORK_GROUP),
    ("storage_barrier", Barrier::STORAGE),
    ("subgroup_barrier", Barrier::SUB_GROUP),
];

const FENCES: [(&str, Reach); 3] =
    [("fence_workgroup", Reach::Workgroup), ("fence_device", Reach::Device), ("fence_system", Reach::System)];

const ATOMICS: [(&str, AtomicFunction); 8] = [
    ("atomic_add", AtomicFunction::Add),
    ("atomic_sub", AtomicFunction::Subtract),
    ("atomic_and", AtomicFunction::And),
    ("atomic_or", AtomicFunction::InclusiveOr),
    ("atomic_xor", AtomicFunction::ExclusiveOr),
    ("atomic_min", AtomicFunction::Min),
    ("atomic_max", AtomicFunction::Max),
    ("atomic_swap", AtomicFunction::Exchange { compare: None }),
];

const COLLECTIVES: [(&str, CollectiveOperation, SubgroupOperation); 13] = [
    ("subgroup_all", CollectiveOperation::Reduce, SubgroupOperation::All),
    ("subgroup_any", CollectiveOperation::Reduce, SubgroupOperation::Any),
    ("subgroup_sum", CollectiveOperation::Reduce, SubgroupOperation::Add),
    ("subgroup_product", CollectiveOperation::Reduce, SubgroupOperation::Mul),
    ("subgroup_min", CollectiveOperation::Reduce, SubgroupOperation::Min),
    ("subgroup_max", CollectiveOperation::Reduce, SubgroupOperation::Max),
    ("subgroup_and", CollectiveOperation::Reduce, SubgroupOperation::And),
    ("subgroup_or", CollectiveOperation::Reduce, SubgroupOperation::Or),
    ("subgroup_xor", CollectiveOperation::Reduce, SubgroupOperation::Xor),
    ("subgroup_inclusive_sum", CollectiveOperation::InclusiveScan, SubgroupOperation::Add),
    ("subgroup_exclusive_sum", CollectiveOperation::ExclusiveScan, SubgroupOperation::Add),
    ("subgroup_inclusive_product", CollectiveOperation::InclusiveScan, SubgroupOperation::Mul),
    ("subgroup_exclusive_product", CollectiveOperation::ExclusiveScan, SubgroupOperation::Mul),
];

impl Lowerer<'_> {
    /// `types` are the generic arguments.
    pub(super) fn intrinsic(&mut self, name: &str, types: &[Ty], arguments: &[Value]) -> Flow<Value> {
        if let Some((_, function)) = MATH.iter().find(|(known, _)| *known == name) {
            let arguments: Vec<_> = arguments.iter().map(Value::scalar).collect::<Flow<_>>()?;
            return Ok(self.math(*function, &arguments).into());
        }
        let prim = |position: usize| if let Ty::Prim(prim) = types[position] { Ok(prim) } else { Err(Stop::Diverged) };
        let scalar = |position: usize| arguments[position].scalar();
        let text = || if let Value::Text(text) = &arguments[0] { Ok(&**text) } else { Err(Stop::Diverged) };
        Ok(match name {
            "bit_width" => Scalar::of(Prim::U32, prim(0)?.bits().into()).into(),
            "lowest" => Scalar::of(prim(0)?, prim(0)?.range().0).into(),
            "highest" => Scalar::of(prim(0)?, prim(0)?.range().1).into(),
            "is_same_type" => Scalar::truth(types[0] == types[1]).into(),
            "is_known" => Scalar::truth(arguments[0].is_known()).into(),
            "convert" => self.convert(scalar(0)?, prim(1)?).into(),
            "reinterpret" => self.reinterpret(scalar(0)?, prim(1)?).into(),
            "unpack_f16" => self.unpack_f16(scalar(0)?).into(),
            "retype" => arguments[0].clone(),
            "default" => self.default_of(&types[0])?,
            "fail" => self.check(Scalar::truth(false), text()?).map(|()| Value::Absent)?,
            "refuse" => return Err(self.error(text()?).into()),
            "len" => self.len_of(arguments[0].target()?, &Ty::unit()).into(),
            "element" | "element_mut" => {
                Value::Ref(self.element(arguments[0].target()?.clone(), scalar(1)?, types[0].clone()))
            }
            "window" | "window_mut" => Value::Ref(self.window(arguments[0].target()?.clone(), scalar(1)?, scalar(2)?)),
            "group_size" => {
                Value::parts(self.code.workgroup_size.map(|size| Scalar::of(Prim::U32, size.into()).into()).into())
            }
            _ if self.is_constant => return Err(self.not_constant().into()),
            _ if name.starts_with("atomic_") || name == "workgroup_uniform_load" => {
                self.memory_intrinsic(name, prim(0)?, arguments)?
            }
            _ if name.starts_with("texture_") => self.texture_intrinsic(name, types, arguments)?,
            _ if let Some(value) = self.actor_intrinsic(name, types, arguments)? => value,
            _ => match self.stage_intrinsic(name, &arguments[1..])? {
                Some(value) => value,
                None => self.thread_intrinsic(name, &arguments[1..])?,
            },
        })
    }

    fn unpack_f16(&mut self, value: Scalar) -> Scalar {
        if let Some(known) = value.known_float() {
            return Scalar::float(Prim::F32, known);
        }
        let arg = self.operand(value);
        let base = self.emit(Expression::Math { fun: Math::Unpack2x16float, arg, arg1: None, arg2: None, arg3: None });
        Scalar::computed(Prim::F32, self.emit(Expression::AccessIndex { base, index: 0 }))
    }

    fn word_vector(&mut self, size: VectorSize) -> Handle<naga::Type> {
        self.add_type(None, TypeInner::Vector { size, scalar: naga::Scalar::U32 })
    }

    fn words_of(&mut self, base: Handle<Expression>, count: u32) -> Value {
        let word = |index| Scalar::computed(Prim::U32, self.emit(Expression::AccessIndex { base, index })).into();
        Value::parts((0..count).map(word).collect())
    }

    /// A method of `Thread`, with the arguments after `self`.
    fn thread_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        if let Some(&(_, built_in, has_axes)) = BUILT_INS.iter().find(|(known, ..)| *known == name) {
            let ty = if has_axes { self.word_vector(VectorSize::Tri) } else { self.scalar_type(Prim::U32) };
            let input = self.built_in(built_in, name, ty);
            let prim = if built_in == BuiltIn::LocalInvocationIndex { Prim::Usize } else { Prim::U32 };
            return Ok(if has_axes { self.words_of(input, 3) } else { Scalar::computed(prim, input).into() });
        }
        if let Some(&(_, reach)) = FENCES.iter().find(|(known, _)| *known == name) {
            self.call_native(Intrinsic::Fence(reach), None);
            return Ok(Value::unit());
        }
        if name == "grid_sync" && self.code.resident.as_ref().is_some_and(|resident| !resident.is_broadcast) {
            let error = self.error("actors handle messages independently, so they cannot meet at `grid_sync`");
            return Err(error.help("take a `Broadcast` in place of the `Actor`, so that all get every message").into());
        }
        if let Some(&(_, scope)) = BARRIERS.iter().find(|(known, _)| *known == name) {
            self.statement(Statement::ControlBarrier(scope));
            return Ok(Value::unit());
        }
        let value = arguments[0].scalar()?;
        let argument = self.operand(value);
        if name == "ballot_words" {
            let result = self.declare(Expression::SubgroupBallotResult);
            self.statement(Statement::SubgroupBallot { result, predicate: Some(argument) });
            return Ok(self.words_of(result, 4));
        }
        let lane = arguments.get(1).map(Value::scalar).transpose()?;
        // WGSL refuses a constant lane that no subgroup has.
        let lane =
            lane.map(|lane| self.operand(lane.known().map_or(lane, |known| Scalar::of(Prim::U32, known.min(127)))));
        let ty = self.scalar_type(value.prim);
        let result = self.declare(Expression::SubgroupOperationResult { ty });
        let gather = |mode| Statement::SubgroupGather { mode, argument, result };
        self.statement(match (name, lane, COLLECTIVES.iter().find(|(known, ..)| *known == name)) {
            (_, _, Some(&(_, collective_op, op))) => {
                Statement::SubgroupCollectiveOperation { op, collective_op, argument, result }
            }
            ("subgroup_broadcast_first", ..) => gather(GatherMode::BroadcastFirst),
            ("subgroup_shuffle", Some(lane), _) => gather(GatherMode::Shuffle(lane)),
            ("subgroup_shuffle_up", Some(delta), _) => gather(GatherMode::ShuffleUp(delta)),
            ("subgroup_shuffle_down", Some(delta), _) => gather(GatherMode::ShuffleDown(delta)),
            ("subgroup_shuffle_xor", Some(mask), _) => gather(GatherMode::ShuffleXor(mask)),
            _ => unreachable!("`{name}` is an intrinsic"),
        });
        Ok(Scalar::computed(value.prim, result).into())
    }

    /// An operation on a scalar of type `prim` in shared memory, which the first reference among the arguments names.
    fn memory_intrinsic(&mut self, name: &str, prim: Prim, arguments: &[Value]) -> Flow<Value> {
        let place = arguments.iter().find_map(|argument| argument.target().ok()).ok_or(Stop::Diverged)?;
        let ty = match name {
            "atomic_store" => Ty::unit(),
            "atomic_holds_bits" => Ty::BOOL,
            "atomic_compare_exchange" => Ty::of(Head::Tuple, [Ty::Prim(prim), Ty::BOOL]),
            _ => Ty::Prim(prim),
        };
        self.with_memory(place, &ty, &mut |this, memory| match name {
            "atomic_load" => this.read(memory),
            "atomic_store" => this.write(memory, &arguments[1]).map(|()| Value::unit()),
            "atomic_holds_bits" => {
                Ok(Scalar::truth(matches!(memory.layout.kind, LayoutKind::Scalar { as_word: true, .. })).into())
            }
            "workgroup_uniform_load" => this.uniform_load(memory),
            _ => this.atomic(name, memory, &arguments[1..]),
        })
    }

    fn uniform_load(&mut self, memory: &Memory) -> Flow<Value> {
        if memory.kind != MemoryKind::Workgroup {
            return Err(self.error("`workgroup_uniform_load` only reads workgroup memory").into());
        }
        let result = self.declare(Expression::WorkGroupUniformLoadResult { ty: memory.layout.naga });
        self.statement(Statement::WorkGroupUniformLoad { pointer: memory.expression, result });
        self.read(&Memory { expression: result, kind: MemoryKind::Loaded, ..memory.clone() })
    }

    fn atomic(&mut self, name: &str, memory: &Memory, operands: &[Value]) -> Flow<Value> {
        let (first, last) = (operands[0].scalar()?, operands[operands.len() - 1].scalar()?);
        if let Some(&(_, fun)) = ATOMICS.iter().find(|(known, _)| *known == name) {
            let ty = self.scalar_type(last.prim);
            return Ok(Scalar::computed(last.prim, self.atomic_statement(memory, fun, last, ty)).into());
        }
        let fun = AtomicFunction::Exchange { compare: Some(self.operand(first)) };
        let ty = self
            .module
            .generate_predeclared_type(PredeclaredType::AtomicCompareExchangeWeakResult(naga_scalar(last.prim)));
        let base = self.atomic_statement(memory, fun, last, ty);
        let part = |(prim, index)| Scalar::computed(prim, self.emit(Expression::AccessIndex { base, index })).into();
        Ok(Value::parts([(last.prim, 0), (Prim::Bool, 1)].map(part).into()))
    }

    /// The result goes through a variable, so that a target can put the operation, as one block, under a condition.
    fn atomic_statement(
        &mut self,
        memory: &Memory,
        fun: AtomicFunction,
        value: Scalar,
        ty: Handle<naga::Type>,
    ) -> Handle<Expression> {
        let (value, old) = (self.operand(value), self.local("old", ty));
        let comparison = matches!(fun, AtomicFunction::Exchange { compare: Some(_) });
        let result = self.declare(Expression::AtomicResult { ty, comparison });
        let mut both = Statements::default();
        self.inside(&mut both, |this| {
            this.statement(Statement::Atomic { pointer: memory.expression, fun, value, result: Some(result) });
            this.statement(Statement::Store { pointer: old, value: result });
        });
        self.statement(Statement::Block(both.into_block()));
        self.emit(Expression::Load { pointer: old })
    }
}
