//! Atomics, lane by lane. Those on workgroup memory are plain accesses, since one thread owns the workgroup.

use kernel_ir::ssa::{Access, Atomic, Binary, Type, Value};

use super::function::Writer;
use super::operation::{literal, scalar_binary, scalar_type, vector_of};

const RELAXED: &str = "std::sync::atomic::Ordering::Relaxed";

/// Writes the expression for one atomic on `cell`, given its operands.
type Step = fn(Atomic, Type, &[String]) -> String;

impl Writer<'_> {
    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic, access: Access) -> String {
        let operands = match atomic {
            Atomic::Load => return self.load(value, access),
            Atomic::Exchange(a) | Atomic::Update(_, a) => vec![a],
            Atomic::CompareExchange(a, b) => vec![a, b],
        };
        let (ty, memory) = (self.kernel[value].ty, access.memory);
        let each_lane = |writer: &mut Self, step: Step| writer.each_lane(ty, atomic, access, &operands, step);
        if self.tallies.iter().any(|tally| tally.memory == memory) {
            return format!("if {memory}_own {{ {} }} else {{ {} }}", each_lane(self, plain), each_lane(self, locked));
        }
        let step = if self.is_shared(memory) { locked } else { plain };
        each_lane(self, step)
    }

    fn each_lane(&mut self, ty: Type, atomic: Atomic, access: Access, operands: &[Value], step: Step) -> String {
        let step =
            |address: &str, operands: &[String]| format!("{{ let cell = {address}; {} }}", step(atomic, ty, operands));
        if let Atomic::Update(op, operand) = atomic
            && self.is_uniform(access.index)
            && !ty.is_float()
        {
            let step = step(&self.address(access, scalar_type(ty)), &["total".to_owned()]);
            return self.combined(op, operand, access.guard, &step);
        }
        let address = format!("({} as *mut {}).add(index)", access.memory, scalar_type(ty));
        let lanes: Vec<_> = (0..operands.len()).map(|at| format!("x{at}[lane]")).collect();
        self.by_lanes(access, operands, ty, &step(&address, &lanes))
    }

    /// Lanes that update one cell take one `step` together, and work out what each would have seen.
    fn combined(&mut self, op: Binary, operand: Value, guard: Value, step: &str) -> String {
        let (ty, operands, mask) = (self.kernel[operand].ty, self.lanes(operand), self.vector(guard));
        let advance = |name: &str| format!("{name} = {}", scalar_binary(op, ty, name, "x[lane]"));
        format!(
            "{{ let (x, mut total, mut out) = ({operands}, {}, [{}; LANES]); if any({mask}) {{ \
             for_lanes({mask}, |lane| {}); let mut seen = {step}; for_lanes({mask}, |lane| {{ out[lane] = seen; {} }}); }} {} }}",
            literal(ty, op.identity(ty)),
            literal(ty, 0),
            advance("total"),
            advance("seen"),
            vector_of(ty, "out"),
        )
    }
}

/// What a cell becomes, given `old`.
fn updated(atomic: Atomic, ty: Type, x: &[String]) -> String {
    match atomic {
        Atomic::Update(op, _) => scalar_binary(op, ty, "old", &x[0]),
        Atomic::CompareExchange(..) => format!("if old == {} {{ {} }} else {{ old }}", x[0], x[1]),
        Atomic::Load | Atomic::Exchange(_) => x[0].clone(),
    }
}

fn plain(atomic: Atomic, ty: Type, x: &[String]) -> String {
    format!("let old = cell.read(); cell.write({}); old", updated(atomic, ty, x))
}

pub(super) fn locked(atomic: Atomic, ty: Type, x: &[String]) -> String {
    let is_signed = matches!(atomic, Atomic::Update(Binary::MinSigned | Binary::MaxSigned, _));
    let cell =
        format!("std::sync::atomic::Atomic{}{}::from_ptr(cell.cast())", if is_signed { 'I' } else { 'U' }, ty.bits());
    let name = scalar_type(ty);
    if ty.is_float() {
        let update = format!("|bits| {{ let old = {name}::from_bits(bits); ({}).to_bits() }}", updated(atomic, ty, x));
        return format!("{name}::from_bits({cell}.update({RELAXED}, {RELAXED}, {update}))");
    }
    let method = match atomic {
        Atomic::CompareExchange(..) => {
            return format!(
                "{cell}.compare_exchange({}, {}, {RELAXED}, {RELAXED}).unwrap_or_else(|old| old)",
                x[0], x[1]
            );
        }
        Atomic::Update(Binary::And, _) => "fetch_and",
        Atomic::Update(Binary::Or, _) => "fetch_or",
        Atomic::Update(Binary::Xor, _) => "fetch_xor",
        Atomic::Update(Binary::Min | Binary::MinSigned, _) => "fetch_min",
        Atomic::Update(Binary::Max | Binary::MaxSigned, _) => "fetch_max",
        Atomic::Update(..) => "fetch_add",
        Atomic::Load | Atomic::Exchange(_) => "swap",
    };
    format!("{cell}.{method}({} as _, {RELAXED}) as {name}", x[0])
}
