//! A Rust kernel's `println!`.
//!
//! Each is a call of a function with an empty body, so a target that cannot print has nothing to do. The function's
//! name ends in a site number, and that site's message is the template: text in which `{{` is a brace, and in which
//! `{f32:.3}` takes the next argument with that type and style. Arguments are `u32`s, two for a 64-bit number.

use naga::{
    AddressSpace, ArraySize, AtomicFunction, BinaryOperator, Expression, Function, GlobalVariable, Handle, Literal,
    ResourceBinding, Scalar, Span, Statement, StorageAccess, Type, TypeInner,
};

use crate::{INTRINSIC_PREFIX, Module, validate};

pub(crate) fn function_name(site: usize) -> String {
    format!("{INTRINSIC_PREFIX}print_{site}")
}

/// The site of the line that a function prints, if it prints.
pub fn site_of(function: &Function) -> Option<u32> {
    function.name.as_deref()?.strip_prefix(INTRINSIC_PREFIX)?.strip_prefix("print_")?.parse().ok()
}

/// Whether any function of a module prints.
pub fn prints(module: &Module) -> bool {
    module.naga.functions.iter().any(|(_, function)| site_of(function).is_some())
}

/// The module with one more buffer, after all its others, in which lines are logged.
///
/// The buffer's first word counts those that follow, or would if they fitted. Each line is its site, then its arguments.
pub fn with_log(module: &Module) -> Module {
    let mut naga = module.naga.clone();
    let mut add_type = |inner| naga.types.insert(Type { name: None, inner }, Span::UNDEFINED);
    let (word, base) = (add_type(TypeInner::Scalar(Scalar::U32)), add_type(TypeInner::Atomic(Scalar::U32)));
    let log = GlobalVariable {
        name: Some("log".into()),
        space: AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE },
        binding: Some(ResourceBinding { group: u32::MAX, binding: 0 }),
        ty: add_type(TypeInner::Array { base, size: ArraySize::Dynamic, stride: 4 }),
        init: None,
        memory_decorations: naga::MemoryDecorations::empty(),
    };
    let log = naga.global_variables.append(log, Span::UNDEFINED);
    for (_, function) in naga.functions.iter_mut() {
        if let Some(site) = site_of(function) {
            write_body(function, site, log, word);
        }
    }
    let info = validate(&naga, module.sources.text()).expect("the log keeps a module valid");
    Module { naga, info, ..module.clone() }
}

fn write_body(function: &mut Function, site: u32, log: Handle<GlobalVariable>, word: Handle<Type>) {
    let count = function.arguments.len() as u32 + 1;
    (function.expressions, function.body) = Default::default();
    let literal = |function: &mut Function, value| add(function, Expression::Literal(Literal::U32(value)));
    let base = add(function, Expression::GlobalVariable(log));
    let (pointer, value) = (add(function, Expression::AccessIndex { base, index: 0 }), literal(function, count));
    let left = function.expressions.append(Expression::AtomicResult { ty: word, comparison: false }, Span::UNDEFINED);
    let reserve = Statement::Atomic { pointer, fun: AtomicFunction::Add, value, result: Some(left) };
    function.body.push(reserve, Span::UNDEFINED);
    for position in 0..count {
        let value = match position.checked_sub(1) {
            Some(argument) => add(function, Expression::FunctionArgument(argument)),
            None => literal(function, site),
        };
        let right = literal(function, position + 1);
        let index = add(function, Expression::Binary { op: BinaryOperator::Add, left, right });
        let pointer = add(function, Expression::Access { base, index });
        function.body.push(Statement::Store { pointer, value }, Span::UNDEFINED);
    }
}

fn add(function: &mut Function, expression: Expression) -> Handle<Expression> {
    let needs_emit = !expression.needs_pre_emit();
    let handle = function.expressions.append(expression, Span::UNDEFINED);
    if needs_emit {
        function.body.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)), Span::UNDEFINED);
    }
    handle
}
