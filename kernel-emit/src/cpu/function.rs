//! One form of a kernel as a Rust function: its prologue and its control flow.
//!
//! `vN` is the value `N`: a scalar if it is uniform, its first lane if it is strided, and otherwise a vector.
//! `wN` is a uniform or strided value as a vector.

use kernel_ir::Reach;
use kernel_ir::ssa::{
    Builtin, Clusters, If, Kernel, Loop, MemoryId, Op, Shape, Space, Statement, Tally, Type, Value, Variances,
    Vectorized,
};

use super::operation::{literal, scalar_type};
use super::phases::{Phases, has_phases};
use super::pieces::Pieces;
use super::tally::TALLY_BYTES;
use crate::lines::emit;

/// Each memory starts on its own cache line.
const MEMORY_ALIGNMENT: usize = 64;

pub(super) struct Function {
    pub(super) text: String,
    pub(super) scratch_bytes: usize,
}

pub(super) struct Writer<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) variances: Variances,
    pub(super) tallies: Vec<Tally>,
    pub(super) watched: Vec<bool>,
    pub(super) pieces: Pieces,
    pub(super) text: String,
    /// The floating values that differ between workgroups.
    per_group: Vec<Value>,
    /// The memories that lie in the scratch, with their offsets.
    in_scratch: Vec<(MemoryId, usize)>,
    /// For each value, whether its `wN` is in scope.
    is_widened: Vec<bool>,
    widened: Vec<Value>,
}

impl Function {
    pub(super) fn write(code: &Vectorized, width: u32) -> Self {
        let kernel = &code.kernel;
        let mut writer = Writer {
            kernel,
            variances: Variances::of_kernel(kernel, width),
            tallies: Vec::new(),
            per_group: Vec::new(),
            in_scratch: Vec::new(),
            watched: kernel.watched_memories(),
            pieces: Pieces::find(kernel),
            text: String::new(),
            is_widened: vec![false; kernel.values.len()],
            widened: Vec::new(),
        };
        emit!(
            writer,
            "unsafe extern \"C\" fn run(launch: *const Launch, scratch: *mut u8, first: u64, end: u64) -> u32 {{"
        );
        let mut scratch_bytes = writer.declare_memories();
        emit!(writer, "let groups = (*launch).groups;");
        let (per_group, per_launch): (_, Vec<_>) = kernel
            .floating_values(&kernel.body)
            .into_iter()
            .partition(|&value| matches!(kernel[value].op, Op::Builtin(Builtin::GroupId(_) | Builtin::MergedGroups)));
        writer.per_group = per_group;
        per_launch.into_iter().for_each(|value| writer.declare_floating(value));
        if has_phases(kernel) {
            scratch_bytes = Phases::write(&mut writer, scratch_bytes);
        } else {
            writer.tallies = Tally::find(kernel);
            for tally in writer.tallies.clone() {
                writer.open_tally(tally, scratch_bytes);
                scratch_bytes += TALLY_BYTES;
            }
            emit!(writer, "let mut walk = Walk::new(groups, first, end);");
            emit!(writer, "while walk.advance(groups, {}) {{", code.merged_groups);
            writer.begin_workgroup();
            writer.block(&kernel.body, &[], (&[], &[]));
            emit!(writer, "}}");
            writer.tallies.clone().into_iter().for_each(|tally| writer.close_tally(tally));
        }
        emit!(writer, "0\n}}");
        Self { text: writer.text, scratch_bytes }
    }
}

impl Writer<'_> {
    /// Names the address of each buffer and table, and returns the bytes that the other memories take.
    fn declare_memories(&mut self) -> usize {
        let kernel = self.kernel;
        for index in 0..kernel.memories.iter().take_while(|memory| memory.is_buffer()).count() {
            emit!(self, "let m{index} = (*(*launch).bindings.add({index})).address;");
            emit!(self, "let m{index}_bytes = (*(*launch).bindings.add({index})).bytes as u32;");
        }
        let mut scratch = 0;
        for memory in kernel.used_memories(&kernel.body).into_iter().filter(|&memory| !kernel[memory].is_buffer()) {
            if let Space::Table(cells) = &kernel[memory].space {
                let bits = 8 * kernel[memory].cell;
                emit!(self, "static TABLE_{memory}: [u{bits}; {}] = {cells:?};", cells.len());
                emit!(self, "let {memory} = &raw const TABLE_{memory} as *mut u8;");
            } else {
                self.in_scratch.push((memory, scratch));
                scratch += (kernel[memory].bytes as usize).next_multiple_of(MEMORY_ALIGNMENT);
            }
        }
        scratch
    }

    /// Names what belongs to the workgroup that `walk` is at.
    pub(super) fn begin_workgroup(&mut self) {
        self.in_scratch.iter().for_each(|(memory, offset)| emit!(self, "let {memory} = scratch.add({offset});"));
        self.per_group.clone().into_iter().for_each(|value| self.declare_floating(value));
    }

    fn declare_floating(&mut self, value: Value) {
        let ty = self.kernel[value].ty;
        let expression = match self.kernel[value].op {
            Op::Builtin(Builtin::GroupId(axis)) => format!("walk.group[{axis}]"),
            Op::Builtin(Builtin::GroupCount(axis)) => format!("groups[{axis}]"),
            Op::Builtin(Builtin::MergedGroups) => "walk.merged".to_owned(),
            Op::Builtin(_) => "0u32".to_owned(),
            Op::Length(memory) => format!("{memory}_bytes"),
            Op::Field(memory, 2, index) => format!("({memory} as *const u16).add({index}).read_unaligned() as u32"),
            Op::Field(memory, _, index) => {
                format!("({memory} as *const {}).add({index}).read_unaligned()", scalar_type(ty))
            }
            _ => return,
        };
        emit!(self, "let {value} = {expression};");
    }

    pub(super) fn is_vector(&self, value: Value) -> bool {
        matches!(self.variances.shape(value), Shape::Computed | Shape::Loaded)
    }

    pub(super) fn is_uniform(&self, value: Value) -> bool {
        self.variances.shape(value) == Shape::Uniform
    }

    /// The value of the first lane.
    pub(super) fn scalar(&mut self, value: Value) -> String {
        match self.kernel[value].op {
            Op::Constant(bits) => literal(self.kernel[value].ty, bits),
            Op::Undefined => literal(self.kernel[value].ty, 0),
            _ if self.is_vector(value) => format!("{}[0]", self.lanes(value)),
            _ => value.to_string(),
        }
    }

    pub(super) fn vector(&mut self, value: Value) -> String {
        if self.is_vector(value) {
            return value.to_string();
        }
        let name = format!("w{}", value.index());
        if !std::mem::replace(&mut self.is_widened[value.index()], true) {
            self.widened.push(value);
            let (scalar, ty) = (self.scalar(value), self.kernel[value].ty);
            match self.variances.shape(value) {
                Shape::Strided { step, .. } => emit!(self, "let {name} = strided({scalar}, {});", step as u32),
                _ if ty.bits() == 64 => emit!(self, "let {name} = [{scalar}; LANES];"),
                _ => emit!(self, "let {name} = splat_{}({scalar});", scalar_type(ty)),
            }
        }
        name
    }

    /// The value as an array.
    pub(super) fn lanes(&mut self, value: Value) -> String {
        let (vector, ty) = (self.vector(value), self.kernel[value].ty);
        if ty.bits() == 64 { vector } else { format!("lanes_{}({vector})", scalar_type(ty)) }
    }

    /// A value in the form in which `receiver` is held.
    pub(super) fn held_like(&mut self, value: Value, receiver: Value) -> String {
        if self.is_vector(receiver) { self.vector(value) } else { self.scalar(value) }
    }

    fn assign(&mut self, receivers: &[Value], values: &[Value]) {
        let texts: Vec<_> =
            values.iter().zip(receivers).map(|(&value, &receiver)| self.held_like(value, receiver)).collect();
        // A value that is also assigned here must be read first.
        if values.iter().any(|value| receivers.contains(value)) {
            receivers.iter().zip(&texts).for_each(|(receiver, text)| emit!(self, "let next_{receiver} = {text};"));
            receivers.iter().for_each(|receiver| emit!(self, "{receiver} = next_{receiver};"));
        } else {
            receivers.iter().zip(&texts).for_each(|(receiver, text)| emit!(self, "{receiver} = {text};"));
        }
    }

    /// Writes a block in a scope that the caller has opened, and then hands `values` to `receivers`.
    /// `results` are those of the loop whose body it is.
    pub(super) fn block(&mut self, block: &[Statement], results: &[Value], (receivers, values): (&[Value], &[Value])) {
        let (outer, mut rest) = (self.widened.len(), block);
        while let Some([before, piece, after]) = self.pieces.take(rest) {
            self.statements(before, results);
            self.piece(piece);
            rest = after;
        }
        self.statements(rest, results);
        self.assign(receivers, values);
        self.close_scope(outer);
    }

    /// Forgets all but the first `outer` of the `wN`.
    pub(super) fn close_scope(&mut self, outer: usize) {
        self.widened.drain(outer..).for_each(|value| self.is_widened[value.index()] = false);
    }

    fn statements(&mut self, block: &[Statement], results: &[Value]) {
        let clusters = Clusters::find(self.kernel, block, &|cluster| self.transposes(cluster));
        for (position, statement) in block.iter().enumerate() {
            match (clusters.at(position), statement) {
                (Some(Some(cluster)), _) => self.cluster(cluster),
                (_, Statement::Barrier(kernel_ir::ssa::Scope::Grid)) => {
                    emit!(self, "if !((*launch).meet)((*launch).meeting) {{ {}; }}", self.pieces.leave(0))
                }
                (_, Statement::Fence(Reach::Device | Reach::System)) => {
                    emit!(self, "std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);")
                }
                (_, Statement::Signal(signal)) => {
                    emit!(self, "((*launch).signal)((*launch).meeting, first, Signal::{signal:?});")
                }
                // One thread runs the whole workgroup.
                (Some(None), _) | (_, Statement::Barrier(_) | Statement::Fence(Reach::Workgroup)) => {}
                (_, Statement::Let(value)) => self.define(*value),
                (_, Statement::Store(access, value)) => self.store(*access, *value),
                (_, Statement::Check(ok, site)) => {
                    let ok = if self.is_vector(*ok) { format!("all({ok})") } else { self.scalar(*ok) };
                    emit!(self, "if !{ok} {{ std::hint::cold_path(); {}; }}", self.pieces.leave(site + 1));
                }
                (_, Statement::If(choice)) => self.choose(choice),
                (_, Statement::Loop(repeat)) => self.repeat(repeat),
                (_, Statement::Exit(condition, values)) => {
                    emit!(self, "if {} {{", self.scalar(*condition));
                    self.block(&[], &[], (results, values));
                    emit!(self, "break;\n}}");
                }
            }
        }
    }

    fn define(&mut self, value: Value) {
        let expression = match self.kernel[value].op {
            Op::Load(access) => self.load(value, access),
            Op::Atomic(atomic, access) => self.atomic(value, atomic, access),
            Op::Timer => "((*launch).timer)()".to_owned(),
            _ => self.operation(value),
        };
        emit!(self, "let {value} = {expression};");
    }

    pub(super) fn type_of(&self, value: Value) -> &'static str {
        match self.kernel[value].ty {
            ty if !self.is_vector(value) => scalar_type(ty),
            Type::Bool => "Mask",
            Type::I32 => "U32",
            Type::F32 => "F32",
            Type::I64 => "[u64; LANES]",
            Type::F64 => "[f64; LANES]",
        }
    }

    fn declare(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| emit!(self, "let mut {value}: {};", self.type_of(value)));
    }

    fn choose(&mut self, choice: &If) {
        self.declare(&choice.results);
        emit!(self, "if {} {{", self.scalar(choice.condition));
        for (arm, end) in choice.arms.iter().zip(["} else {", "}"]) {
            self.block(&arm.block, &[], (&choice.results, &arm.yields));
            emit!(self, "{end}");
        }
    }

    fn repeat(&mut self, repeat: &Loop) {
        let parameters: Vec<_> = repeat.carried.iter().map(|it| it.parameter).collect();
        let (first, next): (Vec<_>, Vec<_>) = repeat.carried.iter().map(|it| (it.first, it.next)).unzip();
        self.declare(&repeat.results);
        self.declare(&parameters);
        self.assign(&parameters, &first);
        emit!(self, "loop {{");
        self.block(&repeat.body, &repeat.results, (&parameters, &next));
        emit!(self, "}}");
    }
}
