//! Removes the pointer arguments that naga cannot take: those to buffers, to workgroup memory, and to parts.
//!
//! The callee is copied once for each shape of its pointers. A copy names a module-scope variable directly, takes a
//! pointer to a whole local one, and takes the indices on the way to a part as further arguments. It runs before
//! validation, so it assumes no more than that handles are in range.

use kernel_source::Diagnostic;
use naga::common::wgsl::TypeContext;
use naga::front::Typifier;
use naga::proc::{ResolveContext, TypeResolution};
use naga::{
    AddressSpace, Arena, Block, Expression, Function, FunctionArgument, GlobalVariable, Handle, Range, Span, Statement,
    Type, TypeInner,
};
use rustc_hash::FxHashMap;

use crate::analyses::operands::{each_handle_mut, each_operand_mut};
use crate::analyses::reach::{blocks_mut, each_statement, functions};
use crate::span_of;

/// The most expressions that the copies may have together. Their number can double with each level of calls.
const MAX_COPIED: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    Global(Handle<GlobalVariable>),
    /// The further argument with this index.
    Passed(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Fixed(u32),
    /// The further argument with this index.
    Passed(usize),
}

/// What tells the copies of a function apart.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Shape {
    /// The way to each argument that is a pointer, by its index.
    pointers: Vec<(u32, Root, Vec<Step>)>,
    /// The types of the further arguments.
    passed: Vec<Handle<Type>>,
}

pub(crate) fn specialize_calls(module: &mut naga::Module) -> Result<(), Diagnostic> {
    let takes_pointer = |function: &Function| spaces(module, function).next().is_some();
    if !functions(module).any(takes_pointer) || !functions(module).any(|function| needs_work(module, function)) {
        return Ok(());
    }
    let mut copier = Copier { module, functions: Arena::new(), copies: FxHashMap::default(), copied: 0 };
    let handles: Vec<_> = copier.module.functions.iter().map(|(handle, _)| handle).collect();
    for handle in handles {
        if spaces(copier.module, &copier.module.functions[handle]).all(is_local) {
            copier.copy(handle, Shape::default())?;
        }
    }
    for entry in 0..copier.module.entry_points.len() {
        let mut function = std::mem::take(&mut copier.module.entry_points[entry].function);
        copier.redirect_calls(&mut function)?;
        copier.module.entry_points[entry].function = function;
    }
    module.functions = copier.functions;
    Ok(())
}

fn spaces<'a>(module: &'a naga::Module, function: &'a Function) -> impl Iterator<Item = AddressSpace> + 'a {
    function.arguments.iter().filter_map(|argument| module.types[argument.ty].inner.pointer_space())
}

fn is_local(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::Function | AddressSpace::Private)
}

fn needs_work(module: &naga::Module, function: &Function) -> bool {
    let mut found = !spaces(module, function).all(is_local);
    each_statement(&function.body, &mut |statement, _| {
        if let Statement::Call { function: callee, arguments, .. } = statement {
            found |= !is_plain(module, function, &module.functions[*callee], arguments);
        }
    });
    found
}

/// Whether naga can take a call as it is.
fn is_plain(module: &naga::Module, caller: &Function, callee: &Function, arguments: &[Handle<Expression>]) -> bool {
    callee.arguments.iter().zip(arguments).all(|(parameter, &argument)| {
        module.types[parameter.ty].inner.pointer_space().is_none_or(|space| {
            is_local(space)
                && !matches!(caller.expressions[argument], Expression::Access { .. } | Expression::AccessIndex { .. })
        })
    })
}

struct Copier<'a> {
    /// It keeps the old functions until the end.
    module: &'a mut naga::Module,
    functions: Arena<Function>,
    copies: FxHashMap<(Handle<Function>, Shape), Handle<Function>>,
    copied: usize,
}

impl Copier<'_> {
    fn copy(&mut self, original: Handle<Function>, shape: Shape) -> Result<Handle<Function>, Diagnostic> {
        let key = (original, shape);
        if let Some(&copy) = self.copies.get(&key) {
            return Ok(copy);
        }
        let span = self.module.functions.get_span(original);
        let mut function = self.module.functions[original].clone();
        if !key.1.pointers.is_empty() {
            self.copied += function.expressions.len();
            if self.copied > MAX_COPIED {
                return Err(Diagnostic::error(
                    span_of(span),
                    "this function is called with too many different pointers",
                ));
            }
            reshape(&mut function, &key.1, span);
        }
        self.redirect_calls(&mut function)?;
        let copy = self.functions.append(function, span);
        self.copies.insert(key, copy);
        Ok(copy)
    }

    fn redirect_calls(&mut self, function: &mut Function) -> Result<(), Diagnostic> {
        let mut body = std::mem::take(&mut function.body);
        let mut results = Vec::new();
        self.redirect_block(&mut body, function, &mut Typifier::new(), &mut results)?;
        function.body = body;
        // Until now these had to name the old functions, for their types.
        for (result, callee) in results {
            function.expressions[result] = Expression::CallResult(callee);
        }
        Ok(())
    }

    fn redirect_block(
        &mut self,
        block: &mut Block,
        caller: &Function,
        types: &mut Typifier,
        results: &mut Vec<(Handle<Expression>, Handle<Function>)>,
    ) -> Result<(), Diagnostic> {
        for (statement, span) in block.span_iter_mut() {
            if let Statement::Call { function, arguments, result } = statement {
                let span = span.map_or(Span::UNDEFINED, |span| *span);
                let shape = if is_plain(self.module, caller, &self.module.functions[*function], arguments) {
                    Shape::default()
                } else {
                    Call { module: self.module, caller, types, span, shape: Shape::default(), passed: Vec::new() }
                        .reshape(*function, arguments)?
                };
                *function = self.copy(*function, shape)?;
                results.extend(result.map(|result| (result, *function)));
            }
            for inner in blocks_mut(statement) {
                self.redirect_block(inner, caller, types, results)?;
            }
        }
        Ok(())
    }
}

/// A call whose shape is being found.
struct Call<'a> {
    module: &'a mut naga::Module,
    caller: &'a Function,
    types: &'a mut Typifier,
    span: Span,
    shape: Shape,
    passed: Vec<Handle<Expression>>,
}

impl Call<'_> {
    /// Changes the arguments to those that the copy takes.
    fn reshape(
        mut self,
        callee: Handle<Function>,
        arguments: &mut Vec<Handle<Expression>>,
    ) -> Result<Shape, Diagnostic> {
        let parameters: Vec<_> = self.module.functions[callee].arguments.iter().map(|argument| argument.ty).collect();
        if parameters.len() != arguments.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            return Err(self.error(format!("the function takes {wanted} arguments, but {given} were given")));
        }
        let mut values = Vec::new();
        for (index, (&parameter, &argument)) in parameters.iter().zip(&*arguments).enumerate() {
            if self.module.types[parameter].inner.pointer_space().is_none() {
                values.push(argument);
                continue;
            }
            let given = self.type_of(argument)?;
            if !self.module.compare_types(&TypeResolution::Handle(parameter), &given) {
                let names = self.module.to_ctx();
                let (wanted, given) = (names.type_to_string(parameter), names.type_resolution_to_string(&given));
                return Err(self.error(format!("argument {} has type `{given}`, but must be `{wanted}`", index + 1)));
            }
            let (root, steps) = self.way_to(argument)?;
            self.shape.pointers.push((index as u32, root, steps));
        }
        *arguments = [values, self.passed].concat();
        Ok(self.shape)
    }

    fn error(&self, message: String) -> Diagnostic {
        Diagnostic::error(span_of(self.span), message)
    }

    fn type_of(&mut self, expression: Handle<Expression>) -> Result<TypeResolution, Diagnostic> {
        let context = ResolveContext::with_locals(self.module, &self.caller.local_variables, &self.caller.arguments);
        match self.types.grow(expression, &self.caller.expressions, &context) {
            Ok(()) => Ok(self.types[expression].clone()),
            Err(_) => Err(self.error("an expression of this function has no type".into())),
        }
    }

    fn way_to(&mut self, pointer: Handle<Expression>) -> Result<(Root, Vec<Step>), Diagnostic> {
        let (base, step) = match self.caller.expressions[pointer] {
            Expression::AccessIndex { base, index } => (base, Step::Fixed(index)),
            Expression::Access { base, index } => (base, Step::Passed(self.pass(index)?)),
            Expression::GlobalVariable(global) => return Ok((Root::Global(global), Vec::new())),
            _ => return Ok((Root::Passed(self.pass(pointer)?), Vec::new())),
        };
        let (root, mut steps) = self.way_to(base)?;
        steps.push(step);
        Ok((root, steps))
    }

    /// Makes a further argument. Two parts of one variable share one, since whole variables may not alias.
    fn pass(&mut self, value: Handle<Expression>) -> Result<usize, Diagnostic> {
        let expressions = &self.caller.expressions;
        let is_variable = matches!(expressions[value], Expression::LocalVariable(_) | Expression::FunctionArgument(_));
        if let Some(index) =
            self.passed.iter().position(|&other| is_variable && expressions[other] == expressions[value])
        {
            return Ok(index);
        }
        let ty = match self.type_of(value)? {
            TypeResolution::Handle(ty) => ty,
            TypeResolution::Value(inner @ (TypeInner::Scalar(_) | TypeInner::Pointer { .. })) => {
                self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
            }
            TypeResolution::Value(_) => return Err(self.error("an index must be an integer".into())),
        };
        self.shape.passed.push(ty);
        self.passed.push(value);
        Ok(self.passed.len() - 1)
    }
}

/// Replaces a function's pointer arguments with expressions at its start.
fn reshape(function: &mut Function, shape: &Shape, span: Span) {
    let mut old_expressions = function.expressions.take();
    let mut old_body = std::mem::take(&mut function.body);
    let old_arguments = std::mem::take(&mut function.arguments);
    let way_to = |index| shape.pointers.iter().find(|&&(pointer, ..)| pointer as usize == index);
    let take = |function: &mut Function, argument| {
        function.arguments.push(argument);
        function.expressions.append(Expression::FunctionArgument(function.arguments.len() as u32 - 1), span)
    };
    let values =
        old_arguments.into_iter().enumerate().map(|(index, argument)| way_to(index).is_none().then_some(argument));
    let values: Vec<_> = values.map(|argument| argument.map(|argument| take(function, argument))).collect();
    let passed: Vec<_> =
        shape.passed.iter().map(|&ty| take(function, FunctionArgument { name: None, ty, binding: None })).collect();
    let mut pointers = shape.pointers.iter().map(|(_, root, steps)| follow(function, *root, steps, &passed, span));
    let arguments: Vec<_> = values.into_iter().filter_map(|value| value.or_else(|| pointers.next())).collect();

    let mut moved: Vec<Handle<Expression>> = Vec::with_capacity(old_expressions.len());
    for (_, mut expression, span) in old_expressions.drain() {
        each_operand_mut(&mut expression, |operand| *operand = moved[operand.index()]);
        moved.push(match expression {
            Expression::FunctionArgument(index) => arguments[index as usize],
            expression => function.expressions.append(expression, span),
        });
    }
    renumber(&mut old_body, &moved);
    function.body.extend_block(old_body);
    for (_, local) in function.local_variables.iter_mut() {
        local.init = local.init.map(|init| moved[init.index()]);
    }
    let names = std::mem::take(&mut function.named_expressions).into_iter();
    let names = names.map(|(expression, name)| (moved[expression.index()], name));
    function.named_expressions = names.filter(|(expression, _)| !arguments.contains(expression)).collect();
}

/// Appends the expressions that lead from a root to a part of it.
fn follow(
    function: &mut Function,
    root: Root,
    steps: &[Step],
    passed: &[Handle<Expression>],
    span: Span,
) -> Handle<Expression> {
    let mut base = match root {
        Root::Global(global) => function.expressions.append(Expression::GlobalVariable(global), span),
        Root::Passed(index) => passed[index],
    };
    for step in steps {
        let part = match *step {
            Step::Fixed(index) => Expression::AccessIndex { base, index },
            Step::Passed(index) => Expression::Access { base, index: passed[index] },
        };
        base = function.expressions.append(part, span);
        function.body.push(Statement::Emit(Range::new_from_bounds(base, base)), span);
    }
    base
}

fn renumber(block: &mut Block, moved: &[Handle<Expression>]) {
    for statement in block.iter_mut() {
        if let Statement::Emit(range) = statement
            && let Some((first, last)) = range.first_and_last()
        {
            *range = Range::new_from_bounds(moved[first.index()], moved[last.index()]);
        }
        each_handle_mut(statement, |handle| *handle = moved[handle.index()]);
        blocks_mut(statement).into_iter().for_each(|inner| renumber(inner, moved));
    }
}
