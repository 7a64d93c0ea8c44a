//! The few real functions of a module: its [`Intrinsic`]s with their portable bodies, and floats from bits.

use std::cell::OnceCell;
use std::rc::Rc;

use kernel_source::Span;
use naga::{
    AddressSpace, ArraySize, AtomicFunction, BinaryOperator as Op, Expression, Function, GlobalVariable, Handle,
    MathFunction, Statement, StorageAccess, Type, TypeInner, VectorSize,
};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::builder::Statements;
use super::value::{Scalar, Value};
use crate::rust::ty::Prim;
use crate::{INTRINSIC_PREFIX, Intrinsic};

/// A known array, and the constant that it became.
type Table = (Rc<Vec<Value>>, Handle<naga::Constant>);

/// What all entry points of a module share.
#[derive(Default)]
pub(super) struct Helpers {
    /// The first binding that no entry point uses.
    pub free_binding: u32,
    pub sites: FxHashMap<(Span, String), usize>,
    /// Known arrays that are constants of the module, by address. Each is kept, so that its address stays its own.
    pub tables: FxHashMap<(*const Vec<Value>, Handle<Type>), Table>,
    functions: FxHashMap<String, Handle<Function>>,
    lengths: OnceCell<Handle<GlobalVariable>>,
}

/// A buffer with numbers narrower than a word. To naga it is an array of words, which are atomic if it is written,
/// since neighbours share a word.
pub(in crate::rust) struct PackedBuffer {
    pub(super) global: Handle<GlobalVariable>,
    pub(super) writable: bool,
    /// The bytes of its smallest number, in which offsets are counted.
    pub(super) unit: u32,
}

fn word(value: u32) -> Scalar {
    Scalar::of(Prim::U32, value.into())
}

impl Lowerer<'_> {
    /// The function of this name. `write` makes its body, the first time.
    pub(super) fn helper(
        &mut self,
        name: String,
        params: &[Prim],
        result: Option<Prim>,
        write: impl FnOnce(&mut Self, &[Scalar]) -> Option<Scalar>,
    ) -> Handle<Function> {
        if let Some(&function) = self.helpers.functions.get(&name) {
            return function;
        }
        let (outer, span) = (std::mem::take(&mut self.code), std::mem::take(&mut self.span));
        let mut arguments = Vec::new();
        for (position, &prim) in params.iter().enumerate() {
            let ty = self.scalar_type(prim);
            self.code.function.arguments.push(naga::FunctionArgument { name: None, ty, binding: None });
            arguments.push(Scalar::computed(prim, self.declare(Expression::FunctionArgument(position as u32))));
        }
        self.code.function.result =
            result.map(|prim| naga::FunctionResult { ty: self.scalar_type(prim), binding: None });
        let value = write(self, &arguments).map(|value| self.operand(value));
        self.statement(Statement::Return { value });
        self.span = span;
        let function = Function { name: Some(name.clone()), ..std::mem::replace(&mut self.code, outer).finish() };
        let function = self.module.functions.append(function, naga::Span::UNDEFINED);
        self.helpers.functions.insert(name, function);
        function
    }

    /// Calls an intrinsic that takes nothing and has no portable body.
    pub(super) fn call_native(&mut self, intrinsic: Intrinsic, result: Option<Prim>) -> Option<Scalar> {
        let function =
            self.helper(intrinsic.function_name(""), &[], result, |_, _| result.map(|prim| Scalar::of(prim, 0)));
        self.call_function(function, &[]).zip(result).map(|(value, prim)| Scalar::computed(prim, value))
    }

    pub(super) fn add_global(
        &mut self,
        name: String,
        space: AddressSpace,
        binding: Option<u32>,
        ty: Handle<Type>,
    ) -> Handle<GlobalVariable> {
        let binding = binding.map(|binding| naga::ResourceBinding { group: 0, binding });
        let memory_decorations = naga::MemoryDecorations::empty();
        let (variable, span) =
            (GlobalVariable { name: Some(name), space, binding, ty, init: None, memory_decorations }, self.naga_span());
        self.module.global_variables.append(variable, span)
    }

    fn when(&mut self, condition: Scalar, write: impl FnOnce(&mut Self)) {
        let mut accept = Statements::default();
        self.inside(&mut accept, write);
        let condition = self.operand(condition);
        self.statement(Statement::If { condition, accept: accept.into_block(), reject: naga::Block::new() });
    }

    pub(super) fn float_from_bits(&mut self, float: Prim, bits: Prim) -> Handle<Function> {
        let name = format!("{}_from_bits", float.name());
        self.helper(name, &[bits], Some(float), |this, arguments| Some(this.reinterpret(arguments[0], float)))
    }

    /// [`Intrinsic::Check`]. The first fault is kept, as later ones may only follow from it.
    pub(super) fn check_function(&mut self) -> Handle<Function> {
        self.helper(Intrinsic::Check.function_name(""), &[Prim::Bool, Prim::U32], None, |this, arguments| {
            let space = AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE };
            let (ty, binding) = (this.add_type(None, TypeInner::Atomic(naga::Scalar::U32)), this.helpers.free_binding);
            let global = this.add_global(format!("{INTRINSIC_PREFIX}fault"), space, Some(binding), ty);
            let (pointer, failed) = (this.declare(Expression::GlobalVariable(global)), this.not(arguments[0]));
            this.when(failed, |this| {
                let earlier = Scalar::computed(Prim::U32, this.emit(Expression::Load { pointer }));
                let is_first = this.binary(Op::Equal, earlier, word(0));
                this.when(is_first, |this| {
                    let code = this.binary(Op::Add, arguments[1], word(1));
                    let value = this.operand(code);
                    this.statement(Statement::Store { pointer, value });
                });
            });
            None
        })
    }

    /// The number of elements of `bytes` bytes in a packed buffer.
    pub(super) fn packed_len(&mut self, buffer: &PackedBuffer, bytes: u32) -> Scalar {
        let name = Intrinsic::NarrowLength { bytes: bytes as u8 }.function_name(&format!("_{}", buffer.global.index()));
        let function = self.helper(name, &[], Some(Prim::U32), |this, _| {
            let pointer = this.declare(Expression::GlobalVariable(buffer.global));
            let words = Scalar::computed(Prim::U32, this.emit(Expression::ArrayLength(pointer)));
            let (room, exact) = (this.binary(Op::Multiply, words, word(4 / bytes)), this.exact_bytes(buffer));
            let exact = this.binary(Op::Divide, exact, word(bytes));
            Some(this.math(MathFunction::Min, &[room, exact]))
        });
        Scalar::computed(Prim::Usize, self.call_function(function, &[]).expect("it has a result"))
    }

    /// A buffer's length as the host gave it. Its binding is rounded up to whole words.
    fn exact_bytes(&mut self, buffer: &PackedBuffer) -> Scalar {
        let global = self.helpers.lengths.get().copied().unwrap_or_else(|| {
            let base = self.add_type(None, TypeInner::Vector { size: VectorSize::Quad, scalar: naga::Scalar::U32 });
            let count = std::num::NonZeroU32::MIN.saturating_add(self.helpers.free_binding / 4);
            let ty = self.add_type(None, TypeInner::Array { base, size: ArraySize::Constant(count), stride: 16 });
            let binding = Some(self.helpers.free_binding + 1);
            let global = self.add_global(format!("{INTRINSIC_PREFIX}lengths"), AddressSpace::Uniform, binding, ty);
            *self.helpers.lengths.get_or_init(|| global)
        });
        let binding = self.module.global_variables[buffer.global].binding.map_or(0, |slot| slot.binding);
        let base = self.declare(Expression::GlobalVariable(global));
        let base = self.emit(Expression::AccessIndex { base, index: binding / 4 });
        let pointer = self.emit(Expression::AccessIndex { base, index: binding % 4 });
        Scalar::computed(Prim::U32, self.emit(Expression::Load { pointer }))
    }

    /// The pointer to the word that holds an element, and the element's shift in it.
    fn word_of(&mut self, buffer: &PackedBuffer, bytes: u32, element: Scalar) -> (Handle<Expression>, Scalar) {
        let (base, position) = (
            self.declare(Expression::GlobalVariable(buffer.global)),
            self.binary(Op::Divide, element, word(4 / bytes)),
        );
        let (index, within) = (self.operand(position), self.binary(Op::Modulo, element, word(4 / bytes)));
        (self.emit(Expression::Access { base, index }), self.binary(Op::Multiply, within, word(8 * bytes)))
    }

    /// Loads the bits of an element whose index is checked.
    pub(super) fn load_packed(&mut self, buffer: &PackedBuffer, bytes: u32, element: Scalar) -> Scalar {
        let name = Intrinsic::LoadNarrow { bytes: bytes as u8 }.function_name(&format!("_{}", buffer.global.index()));
        let function = self.helper(name, &[Prim::U32], Some(Prim::U32), |this, arguments| {
            let (pointer, shift) = this.word_of(buffer, bytes, arguments[0]);
            let whole = Scalar::computed(Prim::U32, this.emit(Expression::Load { pointer }));
            let lowered = this.binary(Op::ShiftRight, whole, shift);
            Some(this.binary(Op::And, lowered, word((1 << (8 * bytes)) - 1)))
        });
        Scalar::computed(Prim::U32, self.call_function(function, &[element]).expect("it has a result"))
    }

    /// Stores the low bits of a word as an element whose index is checked.
    pub(super) fn store_packed(&mut self, buffer: &PackedBuffer, bytes: u32, element: Scalar, bits: Scalar) {
        let name = Intrinsic::StoreNarrow { bytes: bytes as u8 }.function_name(&format!("_{}", buffer.global.index()));
        let function = self.helper(name, &[Prim::U32, Prim::U32], None, |this, arguments| {
            let (pointer, shift) = this.word_of(buffer, bytes, arguments[0]);
            let mask = this.binary(Op::ShiftLeft, word((1 << (8 * bytes)) - 1), shift);
            let raised = this.binary(Op::ShiftLeft, arguments[1], shift);
            let steps = [
                (AtomicFunction::And, this.not(mask)),
                (AtomicFunction::InclusiveOr, this.binary(Op::And, raised, mask)),
            ];
            for (fun, value) in steps {
                let value = this.operand(value);
                this.statement(Statement::Atomic { pointer, fun, value, result: None });
            }
            None
        });
        self.call_function(function, &[element, bits]);
    }
}
