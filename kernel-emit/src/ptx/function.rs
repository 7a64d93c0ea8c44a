//! The kernel's prologue and control flow. The value `N` lives in the register `%vN`.

use std::collections::BTreeSet;

use kernel_ir::Reach;
use kernel_ir::ssa::{
    Builtin, Clusters, Coarsened, If, Kernel, Loop, Op, SUBGROUP_SIZE, Scope, Statement, Tally, Type, Value, Variances,
    contains,
};

use super::Slot;
use crate::lines::emit;

/// With only this many threads on a multiprocessor, each may have 64 registers. Left alone, the driver aims at 32.
const HALF_OF_THREADS: u32 = 1024;

pub(super) struct Writer<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) watched: Vec<bool>,
    pub(super) slots: &'a [Slot],
    /// The register with the lanes of the warp that are here. The hardware's own mask may hold only some of them.
    pub(super) lanes: String,
    pub(super) text: String,
    /// Present if the kernel has subgroup operations.
    variances: Option<Variances>,
    sites: BTreeSet<u32>,
    names: u32,
    /// The buffers whose updates the block gathers, over all the workgroups that it runs.
    pub(super) tallies: &'a [Tally],
    pub(super) block: [u32; 3],
    /// Who sees the atomics on buffers as such.
    pub(super) scope: &'static str,
    /// Whether a thread may have exited since the block was last counted.
    may_miss_threads: bool,
    can_fault: bool,
}

pub(super) fn write(entry: &str, code: &Coarsened, slots: &[Slot], parameter_bytes: u32, tallies: &[Tally]) -> String {
    let (kernel, [x, y, z]) = (&code.kernel, code.block);
    let variances = kernel.uses_subgroups().then(|| Variances::of_kernel(kernel, 1));
    let (lanes, sites) = ("%lanes".to_owned(), BTreeSet::new());
    let can_fault = contains(&kernel.body, &|it| matches!(it, Statement::Check(..)));
    let is_resident = kernel.is_resident();
    let meets_host = is_resident || contains(&kernel.body, &|it| matches!(it, Statement::Fence(Reach::System)));
    let scope = if meets_host { "sys" } else { "gpu" };
    let mut writer = Writer {
        kernel,
        watched: kernel.watched_memories(),
        slots,
        lanes,
        text: String::new(),
        variances,
        sites,
        names: 0,
        tallies,
        block: code.block,
        scope,
        may_miss_threads: false,
        can_fault,
    };

    emit!(
        writer,
        "\n.visible .entry {entry}(.param .align 16 .b8 parameters[{parameter_bytes}])\n.reqntid {x}, {y}, {z}"
    );
    if code.wants_registers {
        emit!(writer, ".minnctapersm {}", (HALF_OF_THREADS / (x * y * z)).clamp(1, 16));
    }
    emit!(writer, "{{");
    emit!(writer, ".reg .b32 %lanes, %word;\n.reg .b64 %wide;\n.reg .b16 %half;");
    if (x * y * z) % SUBGROUP_SIZE == 0 {
        emit!(writer, "mov.b32 %lanes, 0xffffffff;");
    } else {
        emit!(writer, "activemask.b32 %lanes;");
    }
    writer.declare_memories();
    if !tallies.is_empty() {
        writer.open_tallies();
        // A thread may have faulted in an earlier workgroup.
        writer.may_miss_threads = can_fault;
    }
    kernel.floating_values(&kernel.body).into_iter().for_each(|value| writer.define_floating(value));
    writer.block(&kernel.body, None);
    if !tallies.is_empty() {
        writer.close_tallies();
    }
    emit!(writer, "ret;");
    let call_off = if kernel.syncs_grid() { super::grid::CALL_OFF } else { "" };
    // The host must see the replies that came before a fault.
    let flush = if is_resident { "fence.sc.sys;\n" } else { "" };
    for site in std::mem::take(&mut writer.sites) {
        emit!(
            writer,
            "$fault{site}:\n{flush}ld.param.u64 %wide, [parameters];\nst.volatile.u32 [%wide], {};\n{call_off}exit;",
            site + 1
        );
    }
    emit!(writer, "}}");
    writer.text
}

/// The type of a register, and of an operation that only moves bits.
pub(super) fn bit_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "pred",
        Type::I32 | Type::F32 => "b32",
        Type::I64 | Type::F64 => "b64",
    }
}

/// Where a loop's exits go.
#[derive(Clone, Copy)]
struct Exits<'a> {
    label: u32,
    results: &'a [Value],
    tracks_lanes: bool,
}

impl Writer<'_> {
    pub(super) fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub(super) fn number(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    /// Declares a register for a passing value.
    pub(super) fn temporary(&mut self, ty: Type) -> String {
        let name = format!("%t{}", self.number());
        emit!(self, ".reg .{} {name};", bit_type(ty));
        name
    }

    pub(super) fn declare(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| emit!(self, ".reg .{} %{value};", bit_type(self.kernel[value].ty)));
    }

    fn define_floating(&mut self, value: Value) {
        self.declare(&[value]);
        let (ty, axis_name) = (bit_type(self.kernel[value].ty), |axis: u8| char::from(b'x' + axis));
        match self.kernel[value].op {
            Op::Constant(bits) => emit!(self, "mov.{ty} %{value}, {bits:#x};"),
            Op::Builtin(Builtin::ThreadId(axis)) => emit!(self, "mov.b32 %{value}, %tid.{};", axis_name(axis)),
            Op::Builtin(Builtin::SubgroupLane) => emit!(self, "mov.b32 %{value}, %laneid;"),
            Op::Builtin(Builtin::GroupCount(axis)) => {
                emit!(self, "ld.param.b32 %{value}, [parameters+{}];", 8 + 4 * axis)
            }
            Op::Builtin(Builtin::GroupId(axis)) if !self.tallies.is_empty() => {
                emit!(self, "mov.b32 %{value}, %group{axis};")
            }
            Op::Builtin(Builtin::GroupId(axis)) => {
                emit!(self, "ld.param.b32 %word, [parameters+{}];", 20 + 4 * axis);
                emit!(self, "mov.b32 %{value}, %ctaid.{};\nadd.u32 %{value}, %{value}, %word;", axis_name(axis));
            }
            Op::Length(memory) => {
                emit!(self, "ld.param.b32 %{value}, [parameters+{}];", self.slots[memory.index()].offset + 8)
            }
            Op::Field(memory, bytes, index) => self.load_field(value, memory, bytes, index),
            _ => emit!(self, "mov.{ty} %{value}, 0;"),
        }
    }

    fn assign(&mut self, receivers: &[Value], values: &[Value]) {
        // A value that is also assigned here must be read first.
        let mut source = |&value: &Value| {
            if !receivers.contains(&value) {
                return format!("%{value}");
            }
            let saved = self.temporary(self.kernel[value].ty);
            emit!(self, "mov.{} {saved}, %{value};", bit_type(self.kernel[value].ty));
            saved
        };
        let sources: Vec<_> = values.iter().map(&mut source).collect();
        for (&receiver, source) in receivers.iter().zip(sources) {
            emit!(self, "mov.{} %{receiver}, {source};", bit_type(self.kernel[receiver].ty));
        }
    }

    fn block(&mut self, block: &[Statement], exits: Option<Exits>) {
        let clusters = Clusters::find(self.kernel, block, &|cluster| self.is_one_access(cluster));
        for (position, statement) in block.iter().enumerate() {
            match (clusters.at(position), statement) {
                (Some(Some(cluster)), _) => self.access(cluster),
                (Some(None), _) => {}
                (_, Statement::Let(value)) => match self.kernel[*value].op {
                    Op::Load(access) => self.single_access(access, *value, false),
                    Op::Atomic(atomic, access) => self.atomic(*value, atomic, access),
                    _ => self.operation(*value),
                },
                (_, Statement::Store(access, value)) => self.single_access(*access, *value, true),
                (_, Statement::Check(ok, site)) => {
                    self.may_miss_threads = true;
                    self.sites.insert(*site);
                    emit!(self, "@!%{ok} bra $fault{site};");
                }
                (_, Statement::Barrier(Scope::Workgroup) | Statement::Signal(_)) => self.barrier(),
                (_, Statement::Fence(Reach::Workgroup)) => emit!(self, "fence.sc.cta;"),
                (_, Statement::Fence(Reach::Device)) => emit!(self, "fence.sc.gpu;"),
                (_, Statement::Fence(Reach::System)) => emit!(self, "fence.sc.sys;"),
                (_, Statement::Barrier(Scope::Grid)) => {
                    self.may_miss_threads = self.can_fault;
                    emit!(self, "call.uni grid_sync;");
                }
                (_, Statement::Barrier(Scope::Subgroup)) => emit!(self, "bar.warp.sync {};", self.lanes),
                (_, Statement::If(choice)) => self.choose(choice),
                (_, Statement::Loop(repeat)) => self.repeat(repeat),
                (_, Statement::Exit(condition, values)) => {
                    exits.into_iter().for_each(|exits| self.exit(*condition, values, exits))
                }
            }
        }
    }

    /// Whether a condition parts a warp on the way to a subgroup operation in this block.
    fn parts_subgroup(&self, condition: Value, block: &[Statement]) -> bool {
        self.variances.as_ref().is_some_and(|variances| !variances.is_same_in_step(condition))
            && contains(block, &|statement| self.kernel.is_subgroup_operation(statement))
    }

    fn choose(&mut self, choice: &If) {
        let (label, condition, outer) = (self.number(), choice.condition, self.lanes.clone());
        self.declare(&choice.results);
        let lanes = [(0, ""), (1, "!")].map(|(arm, negation)| {
            if !self.parts_subgroup(condition, &choice.arms[arm].block) {
                return outer.clone();
            }
            let lanes = self.temporary(Type::I32);
            emit!(self, "vote.sync.ballot.b32 {lanes}, {negation}%{condition}, {outer};");
            lanes
        });
        emit!(self, "@!%{condition} bra $else{label};");
        let endings = [format!("bra $end{label};\n$else{label}:"), format!("$end{label}:")];
        let (before, mut after) = (self.may_miss_threads, false);
        for ((arm, lanes), ending) in choice.arms.iter().zip(lanes).zip(endings) {
            (self.lanes, self.may_miss_threads) = (lanes, before);
            self.block(&arm.block, None);
            after |= self.may_miss_threads;
            self.assign(&choice.results, &arm.yields);
            emit!(self, "{ending}");
        }
        (self.lanes, self.may_miss_threads) = (outer, after);
    }

    fn repeat(&mut self, repeat: &Loop) {
        let parameters: Vec<_> = repeat.carried.iter().map(|it| it.parameter).collect();
        let (first, next): (Vec<_>, Vec<_>) = repeat.carried.iter().map(|it| (it.first, it.next)).unzip();
        let (label, outer) = (self.number(), self.lanes.clone());
        let tracks_lanes = repeat.exits().any(|(condition, _)| self.parts_subgroup(condition, &repeat.body));
        if tracks_lanes {
            self.lanes = self.temporary(Type::I32);
            emit!(self, "mov.b32 {}, {outer};", self.lanes);
        }
        self.declare(&repeat.results);
        self.declare(&parameters);
        self.assign(&parameters, &first);
        emit!(self, "$loop{label}:\n.pragma \"nounroll\";");
        let exits_threads = |it: &Statement| matches!(it, Statement::Check(..) | Statement::Barrier(Scope::Grid));
        self.may_miss_threads |= self.can_fault && contains(&repeat.body, &exits_threads);
        let throughout = self.may_miss_threads;
        self.block(&repeat.body, Some(Exits { label, results: &repeat.results, tracks_lanes }));
        self.assign(&parameters, &next);
        emit!(self, "bra $loop{label};\n$end{label}:");
        (self.lanes, self.may_miss_threads) = (outer, throughout);
    }

    /// After a check, a barrier counts the threads, and ends the block if one has faulted. The others could otherwise
    /// wait in a loop for what it was to store, or send a message that it was to fill.
    fn barrier(&mut self) {
        if !std::mem::take(&mut self.may_miss_threads) {
            return emit!(self, "bar.sync 0;");
        }
        let truth = self.temporary(Type::Bool);
        emit!(self, "mov.pred {truth}, 1;\nbar.red.popc.u32 %word, 0, {truth};");
        emit!(self, "setp.ne.u32 {truth}, %word, {};\n@{truth} exit;", self.threads());
    }

    fn exit(&mut self, condition: Value, values: &[Value], exits: Exits) {
        self.assign(exits.results, values);
        if exits.tracks_lanes {
            emit!(self, "vote.sync.ballot.b32 {0}, !%{condition}, {0};", self.lanes);
        }
        emit!(self, "@%{condition} bra $end{};", exits.label);
    }
}
