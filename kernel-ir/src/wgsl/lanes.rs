//! Makes the lane of each shuffle and broadcast a `u32`. WGSL also allows `1` and an `i32`, and naga does not.

use std::mem::take;

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{Block, Expression, Function, GatherMode, Handle, Literal, Module, Range, Scalar, Statement, TypeInner};

use crate::analyses::reach::blocks_mut;

pub(super) fn make_unsigned(module: &mut Module) {
    for handle in module.functions.iter().map(|(handle, _)| handle).collect::<Vec<_>>() {
        let function = take(&mut module.functions[handle]);
        module.functions[handle] = repaired(module, function);
    }
    for index in 0..module.entry_points.len() {
        let function = take(&mut module.entry_points[index].function);
        module.entry_points[index].function = repaired(module, function);
    }
}

fn repaired(module: &Module, mut function: Function) -> Function {
    if !function.expressions.iter().any(|(_, it)| matches!(it, Expression::SubgroupOperationResult { .. })) {
        return function;
    }
    let mut body = take(&mut function.body);
    Repair { module, function: &mut function, types: Typifier::new() }.block(&mut body);
    Function { body, ..function }
}

struct Repair<'a> {
    module: &'a Module,
    function: &'a mut Function,
    types: Typifier,
}

impl Repair<'_> {
    fn block(&mut self, block: &mut Block) {
        for (mut statement, span) in take(block).span_into_iter() {
            blocks_mut(&mut statement).into_iter().for_each(|inner| self.block(inner));
            if let Statement::SubgroupGather { mode, .. } = &mut statement
                && let GatherMode::Broadcast(lane)
                | GatherMode::QuadBroadcast(lane)
                | GatherMode::Shuffle(lane)
                | GatherMode::ShuffleDown(lane)
                | GatherMode::ShuffleUp(lane)
                | GatherMode::ShuffleXor(lane) = mode
                && let Some(unsigned) = self.unsigned(*lane)
            {
                let (is_emitted, expressions) = (!unsigned.needs_pre_emit(), &mut self.function.expressions);
                *lane = expressions.append(unsigned, expressions.get_span(*lane));
                if is_emitted {
                    block.push(Statement::Emit(Range::new_from_bounds(*lane, *lane)), span);
                }
            }
            block.push(statement, span);
        }
    }

    /// The lane as a `u32`, if it is an `i32`. A negative literal stays, for validation to refuse.
    fn unsigned(&mut self, lane: Handle<Expression>) -> Option<Expression> {
        let Function { expressions, local_variables, arguments, .. } = &*self.function;
        if let Expression::Literal(Literal::I32(value)) = expressions[lane] {
            return Some(Expression::Literal(Literal::U32(value.try_into().ok()?)));
        }
        let context = ResolveContext::with_locals(self.module, local_variables, arguments);
        self.types.grow(lane, expressions, &context).ok()?;
        let is_signed = *self.types.get(lane, &self.module.types) == TypeInner::Scalar(Scalar::I32);
        is_signed.then_some(Expression::As { expr: lane, target: Scalar::U32 })
    }
}
