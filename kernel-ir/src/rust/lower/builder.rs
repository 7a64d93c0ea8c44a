//! Appends expressions and statements to one of naga's functions.

use naga::{Block, BuiltIn, Expression, Function, Handle, Literal, Statement, Type, TypeInner};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::actors::Resident;
use super::value::{Scalar, Source};
use crate::analyses::operands::each_operand;
use crate::interface::Stage;
use crate::rust::ty::Prim;

/// An expression this deep gets a name, or a writer would print more brackets than a parser takes.
const MAX_NESTING: u8 = 24;

/// Statements that are not in a block yet.
#[derive(Default)]
pub(super) struct Statements {
    pub list: Vec<(Statement, naga::Span)>,
    /// Roughly what running them needlessly would cost.
    pub cost: usize,
}

/// A cost that rules out running something needlessly.
pub(super) const DEAR: usize = 1000;

impl Statements {
    pub(super) fn into_block(self) -> Block {
        let mut block = Block::with_capacity(self.list.len());
        for (statement, span) in self.list {
            block.push(statement, span);
        }
        block
    }
}

/// A function in the making.
#[derive(Default)]
pub(super) struct Code {
    pub function: Function,
    /// The innermost open block.
    pub current: Statements,
    /// What runs first, so that its values are in reach everywhere.
    pub prologue: Statements,
    /// The number of open blocks, and how many of them are loops.
    pub depth: usize,
    pub loops: usize,
    /// A loop inside this many others has to be lowered again, because of an assignment to a reference here.
    pub stale: Option<(usize, kernel_source::Span)>,
    pub workgroup_size: [u32; 3],
    pub stage: Stage,
    pub resident: Option<Resident>,
    /// The locations that a graphics stage's inputs have taken.
    pub locations: u32,
    /// The textures and samplers, by their numbers.
    pub handles: Vec<Handle<Expression>>,
    /// For each expression, the depth of its tree down to names.
    nesting: Vec<u8>,
    literals: FxHashMap<Scalar, Handle<Expression>>,
    opaque: FxHashMap<Scalar, Handle<Expression>>,
}

impl Code {
    pub(super) fn finish(mut self) -> Function {
        self.prologue.list.append(&mut self.current.list);
        Function { body: self.prologue.into_block(), ..self.function }
    }
}

/// How a scalar is held at run time.
pub(super) fn naga_scalar(prim: Prim) -> naga::Scalar {
    match prim {
        Prim::Bool => naga::Scalar::BOOL,
        Prim::U64 => naga::Scalar::U64,
        Prim::I64 => naga::Scalar::I64,
        Prim::F32 => naga::Scalar::F32,
        Prim::F64 => naga::Scalar::F64,
        _ if prim.is_signed() => naga::Scalar::I32,
        _ => naga::Scalar::U32,
    }
}

/// The literal for a known scalar. There is none for an infinity or a NaN.
pub(super) fn literal(scalar: Scalar) -> Option<Literal> {
    let value = scalar.known()?;
    Some(match scalar.prim {
        Prim::Bool => Literal::Bool(value != 0),
        Prim::U64 => Literal::U64(value as u64),
        Prim::I64 => Literal::I64(value as i64),
        Prim::F32 => Literal::F32(Some(f32::from_bits(value as u32)).filter(|float| float.is_finite())?),
        Prim::F64 => Literal::F64(Some(f64::from_bits(value as u64)).filter(|float| float.is_finite())?),
        prim if prim.is_signed() => Literal::I32(value as i32),
        _ => Literal::U32(value as u32),
    })
}

impl Lowerer<'_> {
    pub(super) fn naga_span(&self) -> naga::Span {
        naga::Span::new(self.span.start, self.span.end)
    }

    pub(super) fn add_type(&mut self, name: Option<String>, inner: TypeInner) -> Handle<Type> {
        self.module.types.insert(Type { name, inner }, naga::Span::UNDEFINED)
    }

    pub(super) fn scalar_type(&mut self, prim: Prim) -> Handle<Type> {
        self.add_type(None, TypeInner::Scalar(naga_scalar(prim)))
    }

    /// Adds an expression that a statement gives its value, or that needs no evaluation.
    pub(super) fn declare(&mut self, expression: Expression) -> Handle<Expression> {
        self.code.nesting.push(0);
        let span = self.naga_span();
        self.code.function.expressions.append(expression, span)
    }

    /// Adds an expression, and evaluates it here.
    pub(super) fn emit(&mut self, expression: Expression) -> Handle<Expression> {
        let mut nesting = 0;
        each_operand(&expression, |operand| nesting = self.code.nesting[operand.index()].max(nesting));
        // A pointer with a name would be harder to follow.
        let is_step = matches!(expression, Expression::Access { .. } | Expression::AccessIndex { .. });
        let (handle, span) = (self.declare(expression), self.naga_span());
        if nesting < MAX_NESTING || is_step {
            self.code.nesting[handle.index()] = nesting.saturating_add(1);
        } else {
            self.code.function.named_expressions.insert(handle, "part".into());
        }
        let statements = &mut self.code.current;
        statements.cost += 1;
        match statements.list.last_mut() {
            Some((Statement::Emit(range), _)) if range.index_range().end as usize == handle.index() => {
                *range = naga::Range::new_from_bounds(range.clone().next().unwrap_or(handle), handle);
            }
            _ => statements.list.push((Statement::Emit(naga::Range::new_from_bounds(handle, handle)), span)),
        }
        handle
    }

    pub(super) fn statement(&mut self, statement: Statement) {
        let span = self.naga_span();
        self.code.current.list.push((statement, span));
        self.code.current.cost += DEAR;
    }

    pub(super) fn append(&mut self, mut statements: Statements) {
        self.code.current.list.append(&mut statements.list);
        self.code.current.cost += statements.cost;
    }

    /// Lets `write` add to `statements`, which are a block inside the current one.
    pub(super) fn inside<T>(&mut self, statements: &mut Statements, write: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(statements, &mut self.code.current);
        self.code.depth += 1;
        let result = write(self);
        self.code.depth -= 1;
        std::mem::swap(statements, &mut self.code.current);
        result
    }

    pub(super) fn call_function(
        &mut self,
        function: Handle<Function>,
        arguments: &[Scalar],
    ) -> Option<Handle<Expression>> {
        let arguments = arguments.iter().map(|argument| self.operand(*argument)).collect();
        let has_result = self.module.functions[function].result.is_some();
        let result = has_result.then(|| self.declare(Expression::CallResult(function)));
        self.statement(Statement::Call { function, arguments, result });
        result
    }

    /// The expression for a scalar.
    pub(super) fn operand(&mut self, scalar: Scalar) -> Handle<Expression> {
        if let Source::Computed(handle) = scalar.source {
            return handle;
        }
        if let Some(&handle) = self.code.literals.get(&scalar) {
            return handle;
        }
        let Some(literal) = literal(scalar) else { return self.opaque(scalar) };
        let handle = self.declare(Expression::Literal(literal));
        self.code.literals.insert(scalar, handle);
        handle
    }

    /// A known float as a call's result, which WGSL does not take for a constant and so cannot refuse.
    pub(super) fn opaque(&mut self, scalar: Scalar) -> Handle<Expression> {
        if let Some(&handle) = self.code.opaque.get(&scalar) {
            return handle;
        }
        let bits = Scalar { prim: if scalar.prim == Prim::F64 { Prim::U64 } else { Prim::U32 }, ..scalar };
        let function = self.float_from_bits(scalar.prim, bits.prim);
        let mut prologue = std::mem::take(&mut self.code.prologue);
        let handle = self.inside(&mut prologue, |this| this.call_function(function, &[bits])).expect("it has a result");
        self.code.prologue = prologue;
        self.code.opaque.insert(scalar, handle);
        handle
    }

    /// An input of the entry point.
    pub(super) fn built_in(&mut self, built_in: BuiltIn, name: &str, ty: Handle<Type>) -> Handle<Expression> {
        let (binding, arguments) = (Some(naga::Binding::BuiltIn(built_in)), &mut self.code.function.arguments);
        let position = arguments.iter().position(|argument| argument.binding == binding).unwrap_or_else(|| {
            arguments.push(naga::FunctionArgument { name: Some(name.into()), ty, binding });
            arguments.len() - 1
        });
        self.declare(Expression::FunctionArgument(position as u32))
    }
}
