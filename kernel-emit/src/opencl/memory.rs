//! Memories, and guarded accesses to their cells.

use kernel_ir::ssa::{Access, Atomic, Binary, MemoryId, Space, Type, Value};
use rspirv::spirv::{Capability, Decoration, Op, Scope, StorageClass, Word};

use super::{Built, Writer};

impl Writer<'_> {
    fn class(&self, memory: MemoryId) -> StorageClass {
        match self.kernel[memory].space {
            Space::Uniform | Space::Storage { .. } => StorageClass::CrossWorkgroup,
            Space::Workgroup => StorageClass::Workgroup,
            Space::Private => StorageClass::Function,
            Space::Table(_) => StorageClass::UniformConstant,
        }
    }

    /// Declares the kernel's own memories, as arrays of integers.
    pub(super) fn declare_memories(&mut self) {
        let kernel = self.kernel;
        for id in kernel.used_memories(&kernel.body).into_iter().filter(|&id| !kernel[id].is_buffer()) {
            let memory = &kernel[id];
            let (cell, count) = (self.integer(memory.cell), self.constant(Type::I32, memory.cells().into()));
            let array = self.out.type_array(cell, count);
            self.starts[id.index()] = match &memory.space {
                Space::Private => self.variable(array),
                Space::Table(cells) => {
                    let cells: Vec<_> =
                        cells.iter().map(|&bits| self.constant_of(cell, 8 * u32::from(memory.cell), bits)).collect();
                    let table = self.out.constant_composite(array, cells);
                    let variable = self.global(StorageClass::UniformConstant, array, Some(table));
                    self.out.decorate(variable, Decoration::Constant, []);
                    variable
                }
                _ => self.global(StorageClass::Workgroup, array, None),
            };
        }
    }

    /// The address of a cell, as that of an integer, and that integer's type.
    fn address(&mut self, memory: MemoryId, bytes: u8, index: Word) -> Built<(Word, Word)> {
        let (cell, size) = (self.integer(bytes), self.ty(Type::I64));
        let pointer = self.pointer(self.class(memory), cell);
        let mut start = self.starts[memory.index()];
        if bytes != 1 || !self.kernel[memory].is_buffer() {
            start = self.out.bitcast(pointer, None, start)?;
        }
        let index = self.out.u_convert(size, None, index)?;
        Ok((self.out.in_bounds_ptr_access_chain(pointer, None, start, index, [])?, cell))
    }

    /// Converts a value to the integer in a cell of this size, or back.
    fn recast(&mut self, value: Word, ty: Type, bytes: u8, to_cell: bool) -> Built {
        let target = if to_cell { self.integer(bytes) } else { self.ty(ty) };
        match ty {
            Type::Bool => {
                let cell = self.integer(bytes);
                let [zero, one] = [0, 1].map(|bits| self.constant_of(cell, 8 * u32::from(bytes), bits));
                if to_cell {
                    self.out.select(target, None, value, one, zero)
                } else {
                    self.out.i_not_equal(target, None, value, zero)
                }
            }
            _ if bytes < 4 => self.out.u_convert(target, None, value),
            Type::F32 | Type::F64 => self.out.bitcast(target, None, value),
            _ => Ok(value),
        }
    }

    pub(super) fn read(&mut self, memory: MemoryId, bytes: u8, index: Word, ty: Type) -> Built {
        let (address, cell) = self.address(memory, bytes, index)?;
        // A racy kernel's load may not be repeated after its bounds check.
        let is_shared = matches!(self.kernel[memory].space, Space::Storage { written: true } | Space::Workgroup);
        let once = (is_shared && !ty.is_float()).then_some(rspirv::spirv::MemoryAccess::VOLATILE);
        let loaded = self.out.load(cell, None, address, once, [])?;
        self.recast(loaded, ty, bytes, false)
    }

    /// Runs `inside` if the access is to be made. It gives a value of type `ty`, if that is some, and else zero does.
    fn guarded(&mut self, access: Access, ty: Option<Type>, inside: impl FnOnce(&mut Self) -> Built) -> Built {
        let truth = self.ty(Type::Bool);
        let guard = match (self.alive()?, self.kernel.is_true(access.guard)) {
            (None, true) => return inside(self),
            (None, false) => self.id(access.guard),
            (Some(alive), _) => self.out.logical_and(truth, None, alive, self.id(access.guard))?,
        };
        let before = self.block;
        let after = self.only_if(guard, true)?;
        let (value, within) = (inside(self)?, self.block);
        self.go_on_at(after)?;
        let Some(ty) = ty else { return Ok(value) };
        let (zero, ty) = (self.constant(ty, 0), self.ty(ty));
        self.out.phi(ty, None, [(value, within), (zero, before)])
    }

    pub(super) fn load(&mut self, access: Access, ty: Type) -> Built {
        self.guarded(access, Some(ty), |this| this.read(access.memory, access.bytes, this.id(access.index), ty))
    }

    pub(super) fn store(&mut self, access: Access, value: Value) -> Built<()> {
        let stored = self.guarded(access, None, |this| {
            let (address, _) = this.address(access.memory, access.bytes, this.id(access.index))?;
            let bits = this.recast(this.id(value), this.kernel[value].ty, access.bytes, true)?;
            this.out.store(address, bits, None, []).map(|()| bits)
        });
        stored.map(drop)
    }

    pub(super) fn atomic(&mut self, atomic: Atomic, access: Access, ty: Type) -> Built {
        if access.bytes == 8 {
            self.need(Capability::Int64Atomics);
        }
        self.guarded(access, Some(ty), |this| {
            let (address, cell) = this.address(access.memory, access.bytes, this.id(access.index))?;
            let bits = |this: &mut Self, value| this.recast(this.id(value), ty, access.bytes, true);
            let (op, operands) = match atomic {
                Atomic::Update(op, operand) if ty.is_float() => return this.update_float(address, op, operand),
                Atomic::Load => (Op::AtomicOr, vec![this.constant_of(cell, ty.bits(), 0)]),
                Atomic::Exchange(value) => (Op::AtomicExchange, vec![bits(this, value)?]),
                Atomic::Update(op, operand) => (integer_update(op), vec![this.id(operand)]),
                Atomic::CompareExchange(expected, new) => {
                    (Op::AtomicCompareExchange, vec![bits(this, new)?, bits(this, expected)?])
                }
            };
            let old = this.relaxed(op, cell, address, &operands)?;
            this.recast(old, ty, access.bytes, false)
        })
    }

    fn relaxed(&mut self, op: Op, cell: Word, address: Word, operands: &[Word]) -> Built {
        let (scope, relaxed) = (self.constant(Type::I32, Scope::Device as u64), self.constant(Type::I32, 0));
        let orders = if op == Op::AtomicCompareExchange { &[relaxed; 2][..] } else { &[relaxed] };
        self.instruction(op, cell, &[&[address, scope], orders, operands].concat())
    }

    /// Retries until no other invocation came between, since OpenCL has no atomic arithmetic on floats.
    fn update_float(&mut self, address: Word, op: Binary, operand: Value) -> Built {
        let (word, float, truth, zero) =
            (self.ty(Type::I32), self.ty(Type::F32), self.ty(Type::Bool), self.constant(Type::I32, 0));
        let (again, done) = (self.out.id(), self.out.id());
        self.go_on_at(again)?;
        let expected = self.relaxed(Op::AtomicOr, word, address, &[zero])?;
        let old = self.out.bitcast(float, None, expected)?;
        let new = self.binary(op, Type::F32, old, self.id(operand))?;
        let new = self.out.bitcast(word, None, new)?;
        let found = self.relaxed(Op::AtomicCompareExchange, word, address, &[new, expected])?;
        let is_done = self.out.i_equal(truth, None, found, expected)?;
        self.out.branch_conditional(is_done, done, again, [])?;
        self.begin(done).map(|()| old)
    }
}

fn integer_update(op: Binary) -> Op {
    match op {
        Binary::Add => Op::AtomicIAdd,
        Binary::Sub => Op::AtomicISub,
        Binary::Min => Op::AtomicUMin,
        Binary::Max => Op::AtomicUMax,
        Binary::MinSigned => Op::AtomicSMin,
        Binary::MaxSigned => Op::AtomicSMax,
        Binary::And => Op::AtomicAnd,
        Binary::Or => Op::AtomicOr,
        Binary::Xor => Op::AtomicXor,
        _ => unreachable!("no language has an atomic {op:?}"),
    }
}
