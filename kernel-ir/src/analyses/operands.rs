//! The expression handles inside expressions and statements, which naga offers no way to visit.
//!
//! Ray queries, cooperative matrices and mesh stages are left out: no front end lets them through.

use naga::{AtomicFunction, Expression, GatherMode, Handle, ImageQuery, SampleLevel, Statement};

/// Matches an expression by `&` or by `&mut`, and gives each operand to `$visit`.
macro_rules! operands {
    ($expression:expr, $visit:expr) => {
        match $expression {
            Expression::Compose { components, .. } => {
                for component in components {
                    $visit(component);
                }
            }
            Expression::AccessIndex { base: a, .. }
            | Expression::Splat { value: a, .. }
            | Expression::Swizzle { vector: a, .. }
            | Expression::Load { pointer: a }
            | Expression::Unary { expr: a, .. }
            | Expression::Derivative { expr: a, .. }
            | Expression::Relational { argument: a, .. }
            | Expression::As { expr: a, .. }
            | Expression::Bitcast { expr: a, .. }
            | Expression::ArrayLength(a) => $visit(a),
            Expression::Access { base: a, index: b }
            | Expression::Binary { left: a, right: b, .. }
            | Expression::ImageQuery { image: a, query: ImageQuery::Size { level: Some(b) } } => {
                [a, b].into_iter().for_each($visit);
            }
            Expression::ImageQuery { image, .. } => $visit(image),
            Expression::Select { condition, accept, reject } => {
                [condition, accept, reject].into_iter().for_each($visit)
            }
            Expression::Math { arg, arg1, arg2, arg3, .. } => {
                [arg].into_iter().chain(arg1).chain(arg2).chain(arg3).for_each($visit);
            }
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                [image, coordinate].into_iter().chain(array_index).chain(sample).chain(level).for_each($visit);
            }
            Expression::ImageSample { image, sampler, coordinate, array_index, offset, level, depth_ref, .. } => {
                let levels = match level {
                    SampleLevel::Auto | SampleLevel::Zero => Vec::new(),
                    SampleLevel::Exact(a) | SampleLevel::Bias(a) => vec![a],
                    SampleLevel::Gradient { x, y } => vec![x, y],
                };
                let fixed = [image, sampler, coordinate].into_iter();
                fixed.chain(array_index).chain(offset).chain(levels).chain(depth_ref).for_each($visit);
            }
            _ => {}
        }
    };
}

/// Visits the operands of an expression.
pub fn each_operand(expression: &Expression, mut visit: impl FnMut(Handle<Expression>)) {
    let mut visit = |operand: &Handle<Expression>| visit(*operand);
    operands!(expression, &mut visit);
}

/// Visits the operands of an expression, to be changed.
pub fn each_operand_mut(expression: &mut Expression, mut visit: impl FnMut(&mut Handle<Expression>)) {
    operands!(expression, &mut visit);
}

/// Visits the operands and the result of a statement, to be changed. It skips `Emit` and the blocks inside.
pub fn each_handle_mut(statement: &mut Statement, mut visit: impl FnMut(&mut Handle<Expression>)) {
    let visit = &mut visit;
    match statement {
        Statement::If { condition: a, .. }
        | Statement::Switch { selector: a, .. }
        | Statement::Loop { break_if: Some(a), .. }
        | Statement::Return { value: Some(a) } => visit(a),
        Statement::Store { pointer: a, value: b }
        | Statement::WorkGroupUniformLoad { pointer: a, result: b }
        | Statement::SubgroupCollectiveOperation { argument: a, result: b, .. }
        | Statement::SubgroupBallotFindBit { argument: a, result: b, .. } => [a, b].into_iter().for_each(visit),
        Statement::ImageStore { image, coordinate, array_index, value }
        | Statement::ImageAtomic { image, coordinate, array_index, value, .. } => {
            [image, coordinate, value].into_iter().chain(array_index).for_each(visit);
        }
        Statement::Atomic { pointer, fun, value, result } => {
            if let AtomicFunction::Exchange { compare: Some(compare) } = fun {
                visit(compare);
            }
            [pointer, value].into_iter().chain(result).for_each(visit);
        }
        Statement::Call { arguments, result, .. } => arguments.iter_mut().chain(result).for_each(visit),
        Statement::DebugPrintf { arguments, .. } => arguments.iter_mut().for_each(visit),
        Statement::SubgroupBallot { result, predicate } => [result].into_iter().chain(predicate).for_each(visit),
        Statement::SubgroupGather { mode, argument, result } => {
            if let GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::ShuffleDown(lane)
            | GatherMode::ShuffleUp(lane)
            | GatherMode::ShuffleXor(lane)
            | GatherMode::QuadBroadcast(lane) = mode
            {
                visit(lane);
            }
            [argument, result].into_iter().for_each(visit);
        }
        _ => {}
    }
}
