//! The proof that a graph holds for buffers of any length, given a grid that covers them.

use kernel_source::{Diagnostic, Span};

use super::{Launch, Result};
use crate::ssa::{Binary, Builtin, Kernel, Op, Space, Statement, Value, is_global_x, walk};

/// Returns the launch's length, if each invocation touches only its own element and does not otherwise know its place.
///
/// The bounds that guard it must all be that length: a buffer's own, or a field of a uniform that serves nothing else.
pub(super) fn prove_elementwise(kernel: &Kernel, launch: &Launch, invocations: usize, entry: Span) -> Result<usize> {
    let refuse = |span: Span, why: &str| Diagnostic::error(span, format!("the length cannot stay open: {why}"));
    let mut lengths = launch.buffers.iter().filter(|buffer| buffer.uniform.is_none()).map(|buffer| buffer.bytes / 4);
    let length = lengths.next().unwrap_or(0);
    let is_row = invocations == (launch.groups[0] * kernel.workgroup_size[0]) as usize;
    if length < 2 || lengths.any(|other| other != length) || !is_row || invocations < length as usize {
        return Err(refuse(entry, "the buffers need one length of at least 2, and a grid along x that covers it"));
    }
    let is_id = |value: Value| {
        is_global_x(kernel, value)
            || (kernel.workgroup_size[0] == 1 && kernel[value].op == Op::Builtin(Builtin::GroupId(0)))
    };
    let is_length = |value: Value| match kernel[value].op {
        Op::Binary(Binary::Shr, bytes, two) => {
            matches!(kernel[bytes].op, Op::Length(_)) && kernel.constant(two) == Some(2)
        }
        Op::Field(memory, 4, index) => {
            let bytes = launch.buffers[memory.index()].uniform.as_deref().unwrap_or_default();
            bytes.as_chunks().0.get(index as usize) == Some(&length.to_le_bytes())
        }
        _ => false,
    };
    // Whatever tells an invocation's place or the length, and may be used only to find its own element.
    let mut secrets = kernel.floating_values(&kernel.body);
    secrets.retain(|&value| matches!(kernel[value].op, Op::Builtin(_) | Op::Length(_)));
    let mut guards = Vec::new();
    walk(&kernel.body, &mut |statement| {
        let Statement::Let(value) = *statement else { return };
        match kernel[value].op {
            Op::Binary(Binary::Less, id, bound) if is_id(id) && is_length(bound) => {
                guards.push(value);
                secrets.push(bound);
            }
            Op::Binary(Binary::Mul, group, _) if kernel[group].op == Op::Builtin(Builtin::GroupId(0)) => {
                secrets.push(value)
            }
            _ => secrets.extend((is_id(value) || is_length(value)).then_some(value)),
        }
    });
    let (mut span, mut fault) = (entry, None);
    walk(&kernel.body, &mut |statement| {
        if let Statement::Let(value) = *statement {
            span = kernel[value].span;
            if secrets.contains(&value) || guards.contains(&value) {
                return;
            }
        }
        let access = kernel.access(statement).map(|(access, _)| access);
        let is_own =
            access.is_none_or(|it| matches!(kernel[it.memory].space, Space::Storage { .. }) && is_id(it.index));
        let mut told = 0;
        kernel.for_each_operand(statement, |operand| told += usize::from(secrets.contains(&operand)));
        if fault.is_none() && (!is_own || told > usize::from(access.is_some())) {
            fault = Some(refuse(span, "this depends on more than the invocation's own elements"));
        }
    });
    fault.map_or(Ok(length as usize), Err)
}
