//! SPIR-V for OpenCL, from the SSA form.
//!
//! The kernel takes, for each resource in order, a `global` pointer and a `uint` length in bytes. If it can fault, a
//! pointer to the fault word comes last. Values that control flow joins live in variables, which drivers promote.

mod control;
mod memory;
mod operation;

use kernel_ir::FloatMode;
use kernel_ir::ssa::{self, Builtin, Kernel, Op, Statement, Type, Value};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, LinkageType,
    MemoryModel, StorageClass, Word,
};
use rustc_hash::FxHashMap;

use crate::shader::{Artifact, Role, Slot};

/// The kernel's name in every artifact. `main` is not allowed.
const ENTRY: &str = "kernel_main";

/// Fails only if an instruction is put outside a block, which would be our bug.
type Built<T = Word> = Result<T, rspirv::dr::Error>;

struct Writer<'a> {
    kernel: &'a Kernel,
    out: Builder,
    /// The OpenCL.std instructions.
    library: Word,
    /// The id of each value, by index.
    values: Vec<Word>,
    /// The variable of each value that control flow joins.
    joined: FxHashMap<Value, Word>,
    constants: FxHashMap<(Word, u64), Word>,
    capabilities: Vec<Capability>,
    builtins: Vec<(BuiltIn, Word)>,
    /// For each memory that is used, its start as a pointer to bytes; and for each buffer, its length.
    starts: Vec<Word>,
    lengths: Vec<Word>,
    /// A variable through which halves are converted.
    half_cell: Word,
    faults: Option<control::Faults>,
    /// The block that is being filled.
    block: Word,
}

/// Writes a kernel, or says why OpenCL is out of its reach.
pub fn write(kernel: &Kernel) -> Result<Artifact, String> {
    let uses_lane =
        kernel.floating_values(&kernel.body).iter().any(|&it| kernel[it].op == Op::Builtin(Builtin::SubgroupLane));
    if uses_lane || ssa::contains(&kernel.body, &|statement| kernel.is_subgroup_operation(statement)) {
        return Err("the target `opencl` has no `subgroups`".into());
    }
    let buffers = kernel.memories.iter().filter(|memory| memory.is_buffer());
    let slot = |index: usize, role, writable| Slot { role, group: 0, index: 2 * index as u32, writable };
    let mut slots: Vec<_> =
        buffers.enumerate().map(|(index, it)| slot(index, Role::Resource(index), it.is_writable())).collect();
    let (buffer_count, faults) = (slots.len(), ssa::contains(&kernel.body, &|it| matches!(it, Statement::Check(..))));
    slots.extend(faults.then(|| slot(buffer_count, Role::Fault, true)));
    let words = Writer::new(kernel).module(buffer_count, faults).map_err(|error| format!("internal error: {error}"))?;
    let bytes = words.into_iter().flat_map(Word::to_le_bytes).collect();
    Ok(Artifact { bytes, entry: ENTRY.into(), slots, override_keys: Vec::new() })
}

impl<'a> Writer<'a> {
    fn new(kernel: &'a Kernel) -> Self {
        let mut out = Builder::new();
        out.set_version(1, 0);
        out.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
        Self {
            kernel,
            library: out.ext_inst_import("OpenCL.std"),
            out,
            values: vec![0; kernel.values.len()],
            joined: FxHashMap::default(),
            constants: FxHashMap::default(),
            capabilities: vec![
                Capability::Addresses,
                Capability::Linkage,
                Capability::Kernel,
                Capability::Int8,
                Capability::Int64,
            ],
            builtins: Vec::new(),
            starts: vec![0; kernel.memories.len()],
            lengths: Vec::new(),
            half_cell: 0,
            faults: None,
            block: 0,
        }
    }

    fn module(mut self, buffer_count: usize, faults: bool) -> Built<Vec<Word>> {
        let (void, word, byte) = (self.out.type_void(), self.ty(Type::I32), self.integer(1));
        let bytes = self.pointer(StorageClass::CrossWorkgroup, byte);
        let mut parameters = [bytes, word].repeat(buffer_count);
        parameters.extend(faults.then(|| self.pointer(StorageClass::CrossWorkgroup, word)));
        let signature = self.out.type_function(void, parameters.clone());
        let function = self.out.begin_function(void, None, FunctionControl::NONE, signature)?;
        let parameters: Vec<_> =
            parameters.into_iter().map(|ty| self.out.function_parameter(ty)).collect::<Built<_>>()?;
        for (index, &[start, length]) in parameters.as_chunks().0.iter().enumerate() {
            self.starts[index] = start;
            self.lengths.push(length);
        }
        self.block = self.out.begin_block(None)?;
        self.declare_joined();
        self.half_cell = self.variable(word);
        self.faults = parameters.last().filter(|_| faults).map(|&word| self.declare_faults(word));
        self.declare_memories();
        for value in self.kernel.floating_values(&self.kernel.body) {
            self.define(value)?;
        }
        self.start_faults()?;
        self.statements(&self.kernel.body, None)?;
        self.out.ret()?;
        self.out.end_function()?;

        let interface: Vec<_> = self.builtins.iter().map(|&(_, variable)| variable).collect();
        self.out.entry_point(ExecutionModel::Kernel, function, ENTRY, interface);
        self.out.execution_mode(function, ExecutionMode::LocalSize, self.kernel.workgroup_size);
        if self.kernel.float == FloatMode::Strict {
            self.out.execution_mode(function, ExecutionMode::ContractionOff, []);
        }
        self.capabilities.into_iter().for_each(|capability| self.out.capability(capability));
        Ok(self.out.module().assemble())
    }

    fn need(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    fn integer(&mut self, bytes: u8) -> Word {
        if bytes == 2 {
            self.need(Capability::Int16);
        }
        self.out.type_int(8 * u32::from(bytes), 0)
    }

    fn ty(&mut self, ty: Type) -> Word {
        if ty == Type::F64 {
            self.need(Capability::Float64);
        }
        match ty {
            Type::Bool => self.out.type_bool(),
            Type::I32 | Type::I64 => self.out.type_int(ty.bits(), 0),
            Type::F32 | Type::F64 => self.out.type_float(ty.bits(), None),
        }
    }

    fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.out.type_pointer(None, class, pointee)
    }

    /// A variable of the function. All must come before any other instruction.
    fn variable(&mut self, ty: Word) -> Word {
        let pointer = self.pointer(StorageClass::Function, ty);
        self.out.variable(pointer, None, StorageClass::Function, None)
    }

    /// A variable of the module.
    fn global(&mut self, class: StorageClass, ty: Word, initializer: Option<Word>) -> Word {
        let (pointer, id) = (self.pointer(class, ty), self.out.id());
        let operands = [Operand::StorageClass(class)].into_iter().chain(initializer.map(Operand::IdRef)).collect();
        let variable = rspirv::dr::Instruction::new(rspirv::spirv::Op::Variable, Some(pointer), Some(id), operands);
        self.out.module_mut().types_global_values.push(variable);
        id
    }

    /// A constant of a type with this many bits.
    fn constant_of(&mut self, ty: Word, width: u32, bits: u64) -> Word {
        *self.constants.entry((ty, bits)).or_insert_with(|| match (width, bits) {
            (1, 0) => self.out.constant_false(ty),
            (1, _) => self.out.constant_true(ty),
            (64, _) => self.out.constant_bit64(ty, bits),
            _ => self.out.constant_bit32(ty, bits as u32),
        })
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Word {
        let id = self.ty(ty);
        self.constant_of(id, ty.bits(), bits)
    }

    fn builtin(&mut self, builtin: BuiltIn, axis: u8) -> Built {
        let (size, word) = (self.ty(Type::I64), self.ty(Type::I32));
        let vector = self.out.type_vector(size, 3);
        let known = self.builtins.iter().find(|&&(other, _)| other == builtin).map(|&(_, variable)| variable);
        let variable = known.unwrap_or_else(|| {
            let variable = self.global(StorageClass::Input, vector, None);
            let linkage = [format!("__spirv_BuiltIn{builtin:?}").into(), LinkageType::Import.into()];
            self.out.decorate(variable, Decoration::BuiltIn, [builtin.into()]);
            self.out.decorate(variable, Decoration::Constant, []);
            self.out.decorate(variable, Decoration::LinkageAttributes, linkage);
            self.builtins.push((builtin, variable));
            variable
        });
        let axes = self.out.load(vector, None, variable, None, [])?;
        let wide = self.out.composite_extract(size, None, axes, [axis.into()])?;
        self.out.u_convert(word, None, wide)
    }

    fn id(&self, value: Value) -> Word {
        self.values[value.index()]
    }
}
