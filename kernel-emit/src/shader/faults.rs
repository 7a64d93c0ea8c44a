//! Makes a faulted invocation of a Rust kernel stop, on targets that have no way to trap.
//!
//! The front end inlines everything, so all checks are in the entry point. Where no barrier follows, a failed check
//! returns. Elsewhere the others would wait for it in vain, so it goes on with a flag set: it stores nothing, and leaves
//! each loop after the current round. A loop with a barrier can only be left together, so there the workgroup votes,
//! rarely enough that it costs next to nothing.

use std::borrow::Cow;

use kernel_ir::analyses::check_uniformity;
use kernel_ir::analyses::loops::{Ending, ending};
use kernel_ir::analyses::reach::{blocks, blocks_mut, each_statement, root};
use kernel_ir::{Intrinsic, Module, validate};
use kernel_source::Diagnostic;
use naga::{
    AddressSpace, BinaryOperator as Op, Block, Expression, Function, GlobalVariable, Handle, Literal, LocalVariable,
    Scalar, ShaderStage, Span, Statement, Type, TypeInner,
};

/// A counted loop with no more rounds than this just runs out, which leaves it easy to unroll.
const SHORT_LOOP: u32 = 1024;
/// The rounds of a loop with a barrier from one vote to the next.
const ROUNDS_PER_VOTE: u32 = 256;

/// The module, with this entry point's faults spelled out.
pub(super) fn stop_at_faults(module: &Module, entry: usize) -> Result<Cow<'_, Module>, Diagnostic> {
    let is_check = |(_, function): &(_, &Function)| Intrinsic::of(function) == Some(Intrinsic::Check);
    let Some((check, _)) = module.naga.functions.iter().find(is_check) else { return Ok(Cow::Borrowed(module)) };
    let point = &module.naga.entry_points[entry];
    let mut calls_check = false;
    each_statement(&point.function.body, &mut |statement, _| {
        calls_check |= matches!(statement, Statement::Call { function, .. } if *function == check);
    });
    if !calls_check {
        return Ok(Cow::Borrowed(module));
    }
    let rewrite = |chosen: &[Leaving]| Rewriter::new(module, entry, check, chosen).run();
    let is_sound = |rewritten: &Module| check_uniformity(rewritten).is_ok();
    let (rewritten, loops) = rewrite(&[])?;
    if loops == 0 || is_sound(&rewritten) {
        return Ok(Cow::Owned(rewritten));
    }
    // Some loop computes a value that decides on a later barrier, so leaving it alone would skip that barrier.
    let mut chosen = vec![Leaving::Never; loops];
    for position in 0..loops {
        for way in [Leaving::Alone, Leaving::Together, Leaving::Never] {
            chosen[position] = way;
            if way == Leaving::Never || is_sound(&rewrite(&chosen)?.0) {
                break;
            }
        }
    }
    Ok(Cow::Owned(rewrite(&chosen)?.0))
}

/// How a faulted invocation gets out of a loop that a barrier may follow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leaving {
    Alone,
    /// With its workgroup, after a vote.
    Together,
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OnFault {
    Return,
    SetFlag,
    /// Graphics stages have no faults, and only stay in bounds.
    Ignore,
}

struct Rewriter<'a> {
    original: &'a Module,
    entry: usize,
    check: Handle<Function>,
    naga: naga::Module,
    function: Function,
    /// The way out of each loop that needs one, in order. Past its end, the usual way is taken.
    chosen: &'a [Leaving],
    loops: usize,
    /// The pointer to the invocation's flag, once a check may have set it.
    faulted: Option<Handle<Expression>>,
    /// The pointer to the workgroup's flag.
    vote: Option<Handle<Expression>>,
}

fn block_of<const N: usize>(statements: [Statement; N]) -> Block {
    Block::from_vec(statements.into())
}

fn when(condition: Handle<Expression>, accept: Block) -> Statement {
    Statement::If { condition, accept, reject: Block::new() }
}

fn unless(condition: Handle<Expression>, reject: Block) -> Statement {
    Statement::If { condition, accept: Block::new(), reject }
}

fn contains(statement: &Statement, test: impl Fn(&Statement) -> bool) -> bool {
    let mut found = test(statement);
    for block in blocks(statement) {
        each_statement(block, &mut |inner, _| found |= test(inner));
    }
    found
}

fn is_barrier(statement: &Statement) -> bool {
    matches!(statement, Statement::ControlBarrier(_) | Statement::WorkGroupUniformLoad { .. })
}

impl<'a> Rewriter<'a> {
    fn new(original: &'a Module, entry: usize, check: Handle<Function>, chosen: &'a [Leaving]) -> Self {
        let mut naga = original.naga.clone();
        let function = std::mem::take(&mut naga.entry_points[entry].function);
        Self { original, entry, check, naga, function, chosen, loops: 0, faulted: None, vote: None }
    }

    /// The new module, and the number of loops that needed a way out.
    fn run(mut self) -> Result<(Module, usize), Diagnostic> {
        let body = std::mem::take(&mut self.function.body);
        self.function.body = match self.naga.entry_points[self.entry].stage {
            ShaderStage::Compute => self.entry_body(body),
            _ => self.block(body, OnFault::Ignore),
        };
        let Self { original: Module { sources, language, declarations, .. }, mut naga, .. } = self;
        naga.entry_points[self.entry].function = self.function;
        let info = validate(&naga, sources.text())?;
        let (sources, declarations) = (sources.clone(), declarations.clone());
        Ok((Module { naga, info, sources, language: *language, declarations }, self.loops))
    }

    fn entry_body(&mut self, body: Block) -> Block {
        let split = body.iter().rposition(|statement| contains(statement, is_barrier)).map_or(0, |last| last + 1);
        let (mut before, mut after) = (Block::new(), Block::new());
        for (position, (statement, span)) in body.span_into_iter().enumerate() {
            if position < split { &mut before } else { &mut after }.push(statement, span);
        }
        let mut body = self.block(before, OnFault::SetFlag);
        if let Some(pointer) = self.faulted {
            let faulted = self.emit(&mut body, Expression::Load { pointer });
            body.push(when(faulted, block_of([Statement::Return { value: None }])), Span::UNDEFINED);
        }
        body.extend_block(self.block(after, OnFault::Return));
        body
    }

    fn block(&mut self, block: Block, on_fault: OnFault) -> Block {
        let mut out = Block::with_capacity(block.len());
        for (statement, span) in block.span_into_iter() {
            let statement = match statement {
                Statement::Call { function, arguments, .. } if function == self.check => match on_fault {
                    OnFault::Ignore => continue,
                    _ => self.checked(arguments, on_fault),
                },
                _ if on_fault == OnFault::SetFlag && self.stores(&statement) => match self.faulted {
                    Some(pointer) => unless(self.emit(&mut out, Expression::Load { pointer }), block_of([statement])),
                    None => statement,
                },
                Statement::Loop { .. } if on_fault == OnFault::SetFlag => self.leavable(statement),
                _ => self.with_blocks(statement, on_fault),
            };
            out.push(statement, span);
        }
        out
    }

    fn with_blocks(&mut self, mut statement: Statement, on_fault: OnFault) -> Statement {
        for inner in blocks_mut(&mut statement) {
            *inner = self.block(std::mem::take(inner), on_fault);
        }
        statement
    }

    fn checked(&mut self, mut arguments: Vec<Handle<Expression>>, on_fault: OnFault) -> Statement {
        let ok = std::mem::replace(&mut arguments[0], self.literal(Literal::Bool(false)));
        let stop = match on_fault {
            OnFault::Return => Statement::Return { value: None },
            _ => Statement::Store { pointer: self.flag(), value: self.literal(Literal::Bool(true)) },
        };
        unless(ok, block_of([Statement::Call { function: self.check, arguments, result: None }, stop]))
    }

    /// Whether a statement writes memory that others see. An atomic comes in a block with the store of its result.
    fn stores(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Store { pointer, .. } => {
                matches!(self.function.expressions[root(&self.function, *pointer)], Expression::GlobalVariable(_))
            }
            Statement::Block(block) => matches!(block.first(), Some(Statement::Atomic { .. })),
            Statement::Call { function, .. } => {
                matches!(Intrinsic::of(&self.naga.functions[*function]), Some(Intrinsic::StoreNarrow { .. }))
            }
            _ => matches!(statement, Statement::ImageStore { .. }),
        }
    }

    /// A loop that a faulted invocation leaves.
    fn leavable(&mut self, statement: Statement) -> Statement {
        let check = self.check;
        if contains(&statement, |inner| matches!(inner, Statement::Call { function, .. } if *function == check)) {
            // A store may come before the check in the text, and after it in time.
            self.flag();
        }
        let is_short = self.is_short(&statement);
        let usual = if contains(&statement, is_barrier) { Leaving::Together } else { Leaving::Alone };
        let mut statement = self.with_blocks(statement, OnFault::SetFlag);
        if let (Statement::Loop { continuing, break_if, .. }, Some(pointer), false) =
            (&mut statement, self.faulted, is_short)
        {
            let faulted = self.emit(continuing, Expression::Load { pointer });
            *break_if = match self.chosen.get(self.loops).copied().unwrap_or(usual) {
                Leaving::Alone => Some(faulted),
                Leaving::Together => Some(self.workgroup_vote(continuing, faulted)),
                Leaving::Never => None,
            };
            self.loops += 1;
        }
        statement
    }

    /// Whether the loop is a `for` up to a small number.
    fn is_short(&self, statement: &Statement) -> bool {
        let Statement::Loop { body, continuing, .. } = statement else { return false };
        let function = &self.original.naga.entry_points[self.entry].function;
        let Some(Statement::If { condition, .. }) = body.iter().find(|first| !matches!(first, Statement::Emit(_)))
        else {
            return false;
        };
        let Expression::Binary { op: Op::Less, right, .. } = function.expressions[*condition] else { return false };
        let is_small = match function.expressions[right] {
            Expression::Literal(Literal::U32(end)) => end <= SHORT_LOOP,
            Expression::Literal(Literal::I32(end)) => end.unsigned_abs() <= SHORT_LOOP,
            _ => false,
        };
        let info = self.original.info.get_entry_point(self.entry);
        is_small && !continuing.is_empty() && ending(&self.original.naga, function, info, statement) == Ending::Certain
    }

    /// Whether the workgroup now agrees that one of it has faulted. Then all count as faulted.
    fn workgroup_vote(&mut self, out: &mut Block, faulted: Handle<Expression>) -> Handle<Expression> {
        let (rounds, agreed) = (self.local("rounds", Scalar::U32), self.local("agreed", Scalar::BOOL));
        let [zero, one, period] = [0, 1, ROUNDS_PER_VOTE].map(|value| self.literal(Literal::U32(value)));
        let before = self.emit(out, Expression::Load { pointer: rounds });
        let round = self.emit(out, Expression::Binary { op: Op::Add, left: before, right: one });
        out.push(Statement::Store { pointer: rounds, value: round }, Span::UNDEFINED);
        let phase = self.emit(out, Expression::Binary { op: Op::Modulo, left: round, right: period });
        let is_due = self.emit(out, Expression::Binary { op: Op::Equal, left: phase, right: zero });

        let (pointer, ty) = (self.vote(), self.scalar_type(Scalar::U32));
        let result = self.declare(Expression::WorkGroupUniformLoadResult { ty });
        let mut vote = block_of([
            when(faulted, block_of([Statement::Store { pointer, value: one }])),
            Statement::WorkGroupUniformLoad { pointer, result },
        ]);
        let value = self.emit(&mut vote, Expression::Binary { op: Op::NotEqual, left: result, right: zero });
        vote.extend_block(block_of([agreed, self.flag()].map(|pointer| Statement::Store { pointer, value })));
        out.push(when(is_due, vote), Span::UNDEFINED);
        self.emit(out, Expression::Load { pointer: agreed })
    }

    fn flag(&mut self) -> Handle<Expression> {
        let flag = self.faulted.unwrap_or_else(|| self.local("faulted", Scalar::BOOL));
        *self.faulted.insert(flag)
    }

    fn vote(&mut self) -> Handle<Expression> {
        let vote = self.vote.unwrap_or_else(|| {
            let variable = GlobalVariable {
                name: Some("any_faulted".into()),
                space: AddressSpace::WorkGroup,
                binding: None,
                ty: self.scalar_type(Scalar::U32),
                init: None,
                memory_decorations: naga::MemoryDecorations::empty(),
            };
            let global = self.naga.global_variables.append(variable, Span::UNDEFINED);
            self.declare(Expression::GlobalVariable(global))
        });
        *self.vote.insert(vote)
    }

    fn scalar_type(&mut self, scalar: Scalar) -> Handle<Type> {
        self.naga.types.insert(Type { name: None, inner: TypeInner::Scalar(scalar) }, Span::UNDEFINED)
    }

    fn local(&mut self, name: &str, scalar: Scalar) -> Handle<Expression> {
        let variable = LocalVariable { name: Some(name.into()), ty: self.scalar_type(scalar), init: None };
        let variable = self.function.local_variables.append(variable, Span::UNDEFINED);
        self.declare(Expression::LocalVariable(variable))
    }

    fn literal(&mut self, literal: Literal) -> Handle<Expression> {
        self.declare(Expression::Literal(literal))
    }

    fn declare(&mut self, expression: Expression) -> Handle<Expression> {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    fn emit(&mut self, out: &mut Block, expression: Expression) -> Handle<Expression> {
        let handle = self.declare(expression);
        out.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)), Span::UNDEFINED);
        handle
    }
}
