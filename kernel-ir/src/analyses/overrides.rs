//! Which overrides an entry point depends on.

use naga::{ArraySize, Expression, Function, Handle, TypeInner};

use super::operands::each_operand;
use crate::Module;

/// The names of the overrides that an entry point uses, also through sizes and other overrides' initialisers.
pub(crate) fn overrides_used<'a>(module: &'a Module, entry: usize, callees: &[Handle<Function>]) -> Vec<&'a str> {
    let naga = &module.naga;
    if naga.overrides.is_empty() {
        return Vec::new();
    }
    let point = &naga.entry_points[entry];
    let mut overrides = Vec::new();
    let mut expressions: Vec<_> = point.workgroup_size_overrides.iter().flatten().flatten().copied().collect();
    for function in callees.iter().map(|&callee| &naga.functions[callee]).chain([&point.function]) {
        for (_, expression) in function.expressions.iter() {
            match *expression {
                Expression::Override(handle) => overrides.push(handle),
                Expression::GlobalVariable(global) => {
                    let variable = &naga.global_variables[global];
                    expressions.extend(variable.init);
                    if let TypeInner::Array { size: ArraySize::Pending(size), .. } = naga.types[variable.ty].inner {
                        overrides.push(size);
                    }
                }
                _ => {}
            }
        }
    }
    let mut seen = vec![false; naga.global_expressions.len()];
    let mut names = Vec::new();
    while !(overrides.is_empty() && expressions.is_empty()) {
        for handle in overrides.drain(..) {
            names.extend(naga.overrides[handle].name.as_deref());
            expressions.extend(naga.overrides[handle].init);
        }
        while let Some(handle) = expressions.pop() {
            match naga.global_expressions[handle] {
                _ if std::mem::replace(&mut seen[handle.index()], true) => {}
                Expression::Override(handle) => overrides.push(handle),
                ref expression => each_operand(expression, |operand| expressions.push(operand)),
            }
        }
    }
    names
}
