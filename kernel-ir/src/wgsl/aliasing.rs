//! WGSL's rule that a call may not reach one variable by two ways if it writes by either, which naga does not check.
//!
//! Targets differ in whether they pass a pointer or copy in and out, so such a call would have no one meaning.

use kernel_source::Diagnostic;
use naga::{Expression, Function, GlobalVariable, Handle, LocalVariable, Statement, TypeInner};
use rustc_hash::FxHashMap;

use crate::analyses::reach::{each_statement, functions, root};
use crate::span_of;

/// What a pointer points into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    Argument(u32),
    Global(Handle<GlobalVariable>),
    Local(Handle<LocalVariable>),
}

/// The roots that a function accesses, and whether it writes to each.
type Accesses = FxHashMap<Root, bool>;

pub(super) fn check(module: &naga::Module) -> Result<(), Diagnostic> {
    if !module
        .types
        .iter()
        .any(|(_, ty)| matches!(ty.inner, TypeInner::Pointer { .. } | TypeInner::ValuePointer { .. }))
    {
        return Ok(());
    }
    let mut summaries = Vec::new();
    for function in functions(module) {
        summaries.push(summarize(function, &summaries)?);
    }
    Ok(())
}

fn root_of(function: &Function, pointer: Handle<Expression>) -> Option<Root> {
    match function.expressions[root(function, pointer)] {
        Expression::FunctionArgument(index) => Some(Root::Argument(index)),
        Expression::GlobalVariable(global) => Some(Root::Global(global)),
        Expression::LocalVariable(local) => Some(Root::Local(local)),
        _ => None,
    }
}

fn summarize(function: &Function, summaries: &[Accesses]) -> Result<Accesses, Diagnostic> {
    let mut accesses = Accesses::default();
    let mut note = |root: Option<Root>, writes: bool| {
        if let Some(root @ (Root::Argument(_) | Root::Global(_))) = root {
            *accesses.entry(root).or_default() |= writes;
        }
    };
    for (_, expression) in function.expressions.iter() {
        if let Expression::Load { pointer } = *expression {
            note(root_of(function, pointer), false);
        }
    }
    let mut result = Ok(());
    each_statement(&function.body, &mut |statement, span| match *statement {
        Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => note(root_of(function, pointer), true),
        Statement::WorkGroupUniformLoad { pointer, .. } => note(root_of(function, pointer), false),
        Statement::Call { function: callee, ref arguments, .. } => {
            let mut reached = Accesses::default();
            for (&way, &writes) in &summaries[callee.index()] {
                let root = match way {
                    Root::Argument(index) => arguments.get(index as usize).and_then(|&given| root_of(function, given)),
                    _ => Some(way),
                };
                note(root, writes);
                if root.and_then(|root| reached.insert(root, writes)).is_some_and(|other| other || writes) {
                    result = result.and(Err(span));
                }
            }
        }
        _ => {}
    });
    result.map(|()| accesses).map_err(|span| {
        Diagnostic::error(span_of(span), "this call reaches one variable by two ways, and writes to it")
            .note("a pointer argument may not alias another, or a module-scope variable that the function uses")
            .help("pass one of them by value")
    })
}
