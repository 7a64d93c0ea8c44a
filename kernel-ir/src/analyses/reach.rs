//! Walks over statements and the call graph.

use naga::{Block, Expression, Function, Handle, Span, Statement};

/// The blocks directly inside a statement, in the order of the source.
pub fn blocks(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        _ => Vec::new(),
    }
}

/// [`blocks`], to be changed.
pub fn blocks_mut(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
}

/// Visits every statement of a block, each before those inside it.
pub fn each_statement<'a>(block: &'a Block, visit: &mut dyn FnMut(&'a Statement, Span)) {
    for (statement, span) in block.span_iter() {
        visit(statement, *span);
        if matches!(
            statement,
            Statement::Block(_) | Statement::If { .. } | Statement::Loop { .. } | Statement::Switch { .. }
        ) {
            for inner in blocks(statement) {
                each_statement(inner, visit);
            }
        }
    }
}

/// The functions that `function` calls, directly or not, each after those that it calls.
pub fn callees(module: &naga::Module, function: &Function) -> Vec<Handle<Function>> {
    if module.functions.is_empty() {
        return Vec::new();
    }
    let mut seen = vec![false; module.functions.len()];
    let mut found = Vec::new();
    let mut pending = vec![function];
    while let Some(caller) = pending.pop() {
        each_statement(&caller.body, &mut |statement, _| {
            if let Statement::Call { function, .. } = *statement
                && !std::mem::replace(&mut seen[function.index()], true)
            {
                found.push(function);
                pending.push(&module.functions[function]);
            }
        });
    }
    found.sort();
    found
}

/// The variable or argument that a pointer points into.
pub fn root(function: &Function, mut pointer: Handle<Expression>) -> Handle<Expression> {
    while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } = function.expressions[pointer] {
        pointer = base;
    }
    pointer
}

/// Every function of a module, and then every entry point.
pub fn functions(module: &naga::Module) -> impl Iterator<Item = &Function> {
    let helpers = module.functions.iter().map(|(_, function)| function);
    helpers.chain(module.entry_points.iter().map(|entry| &entry.function))
}

/// [`functions`], to be changed.
pub fn functions_mut(module: &mut naga::Module) -> impl Iterator<Item = &mut Function> {
    let helpers = module.functions.iter_mut().map(|(_, function)| function);
    helpers.chain(module.entry_points.iter_mut().map(|entry| &mut entry.function))
}
