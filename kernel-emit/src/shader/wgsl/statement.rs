//! Functions and statements, and the choice of which expressions get a `let`.

use std::fmt::Write;

use kernel_ir::analyses::loops::Ending;
use kernel_ir::analyses::operands::each_operand;
use naga::valid::{FunctionInfo, GlobalUse};
use naga::{
    AtomicFunction, Barrier, Block, CollectiveOperation, Direction, Expression, Function, GatherMode, Handle,
    MathFunction, Span, Statement, SwitchCase, SwitchValue, TypeInner,
};

use super::expression::Scope;
use super::names::Item;
use super::{Printer, Reader};

/// The deepest that expressions are nested, which is well within what parsers take.
const MAX_DEPTH: u8 = 24;

/// What is known of an expression that has no name.
#[derive(Clone, Copy, Default)]
struct Inline {
    /// Whether WGSL would evaluate it before the kernel runs.
    is_constant: bool,
    depth: u8,
}

pub(super) struct Body<'p, 'a> {
    pub scope: Scope<'p, 'a>,
    pub out: &'p mut String,
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    inline: Vec<Inline>,
    pub indent: usize,
    pub loops: usize,
    /// The enclosing loops that end within a limit, by the numbers of their counters.
    pub guards: Vec<(usize, Ending)>,
    /// The expressions that have been given a `let`, in order.
    pub bound: Vec<Handle<Expression>>,
}

pub(super) fn function<'a>(
    printer: &mut Printer<'a>,
    out: &mut String,
    name: &str,
    function: &'a Function,
    info: &'a FunctionInfo,
) {
    let arguments = signature(printer, out, name, function);
    let locals: Vec<_> =
        function.local_variables.iter().map(|(_, it)| printer.names.fresh(it.name.as_deref())).collect();
    let (mut names, mut inline) =
        (vec![None; function.expressions.len()], vec![Inline::default(); function.expressions.len()]);
    for (handle, expression) in function.expressions.iter() {
        match *expression {
            Expression::FunctionArgument(index) => names[handle.index()] = Some(arguments[index as usize].clone()),
            Expression::LocalVariable(local) => names[handle.index()] = Some(locals[local.index()].clone()),
            Expression::Literal(_) | Expression::Constant(_) | Expression::Override(_) | Expression::ZeroValue(_) => {
                inline[handle.index()].is_constant = true;
            }
            _ => {}
        }
    }
    let scope = Scope { printer, expressions: &function.expressions, info: Some(info), names };
    let mut body =
        Body { scope, out, function, info, inline, indent: 0, loops: 0, guards: Vec::new(), bound: Vec::new() };
    for ((_, local), name) in function.local_variables.iter().zip(&locals) {
        body.out.extend(["    var ", name, ": "]);
        body.scope.printer.ty(body.out, local.ty);
        if let Some(init) = local.init {
            body.out.push_str(" = ");
            body.scope.value(body.out, init);
        }
        body.out.push_str(";\n");
    }
    body.mention_idle_resources();
    body.block(&function.body);
    body.line("}\n");
}

/// Prints up to the opening brace, and returns what stands for each argument.
fn signature(printer: &mut Printer, out: &mut String, name: &str, function: &Function) -> Vec<String> {
    out.extend(["fn ", name, "("]);
    let mut places = Vec::new();
    for argument in &function.arguments {
        out.push_str(if places.is_empty() { "" } else { ", " });
        printer.binding(out, argument.binding.as_ref());
        let name = printer.names.fresh(argument.name.as_deref());
        out.extend([&name, ": "]);
        printer.ty(out, argument.ty);
        let is_pointer = printer.module.naga.types[argument.ty].inner.pointer_space().is_some();
        places.push(if is_pointer { format!("(*{name})") } else { name });
    }
    out.push(')');
    if let Some(result) = &function.result {
        out.push_str(" -> ");
        printer.binding(out, result.binding.as_ref());
        printer.ty(out, result.ty);
    }
    out.push_str(" {\n");
    places
}

impl Body<'_, '_> {
    pub(super) fn line(&mut self, start: &str) {
        for _ in 0..self.indent {
            self.out.push_str("    ");
        }
        self.out.push_str(start);
    }

    /// Keeps the resources that are named and never accessed, as by `_ = &buffer`, part of the interface.
    fn mention_idle_resources(&mut self) {
        for (handle, expression) in self.function.expressions.iter() {
            if let Expression::GlobalVariable(global) = *expression
                && self.info[global] == GlobalUse::QUERY
            {
                self.around("    _ = ", handle, ";\n");
            }
        }
    }

    /// A line with a value in it.
    pub(super) fn around(&mut self, start: &str, value: Handle<Expression>, end: &str) {
        self.line(start);
        self.scope.value(self.out, value);
        self.out.push_str(end);
    }

    pub(super) fn block(&mut self, block: &Block) {
        self.indent += 1;
        for (statement, &span) in block.span_iter() {
            self.statement(statement, span);
        }
        self.indent -= 1;
    }

    pub(super) fn statement(&mut self, statement: &Statement, span: Span) {
        match *statement {
            Statement::Emit(ref range) => range.clone().for_each(|handle| self.emit(handle)),
            Statement::Block(ref block) => {
                // Every name is unique, so no scope is needed, and braces are only nested so deep.
                block.span_iter().for_each(|(statement, &span)| self.statement(statement, span));
            }
            Statement::If { condition, ref accept, ref reject } => {
                self.around("if ", condition, " {\n");
                self.block(accept);
                if !reject.is_empty() {
                    self.line("} else {\n");
                    self.block(reject);
                }
                self.line("}\n");
            }
            Statement::Switch { selector, ref cases } => self.switch(selector, cases, span),
            Statement::Loop { .. } => self.repeat(statement),
            Statement::Break => self.line("break;\n"),
            Statement::Continue => self.line("continue;\n"),
            Statement::Kill => self.line("discard;\n"),
            Statement::Return { value: None } => self.line("return;\n"),
            Statement::Return { value: Some(value) } => self.around("return ", value, ";\n"),
            Statement::Store { pointer, value } if !self.scope.is_atomic(pointer) => {
                self.line("");
                self.scope.place(self.out, pointer);
                self.out.push_str(" = ");
                self.scope.value(self.out, value);
                self.out.push_str(";\n");
            }
            Statement::ControlBarrier(barrier) | Statement::MemoryBarrier(barrier) => self.barrier(barrier),
            // Only the CPU and the oracle print.
            Statement::DebugPrintf { .. } => {}
            _ => self.call_statement(statement, span),
        }
    }

    fn call_statement(&mut self, statement: &Statement, span: Span) {
        match *statement {
            Statement::Call { function, ref arguments, result } => {
                let name = self.scope.printer.names.of(Item::Function(function)).to_owned();
                self.call(result, &name, &arguments.iter().copied().map(Some).collect::<Vec<_>>());
            }
            Statement::Store { pointer, value } => self.call(None, "atomicStore", &[Some(pointer), Some(value)]),
            Statement::Atomic { pointer, fun, value, result } => {
                let compare = if let AtomicFunction::Exchange { compare } = fun { compare } else { None };
                self.call(result, atomic_name(fun), &[Some(pointer), compare, Some(value)]);
                if let (Some(result), Some(_)) = (result, compare) {
                    self.repack(result, ["old_value", "exchanged"]);
                }
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.call(Some(result), "workgroupUniformLoad", &[Some(pointer)]);
            }
            Statement::ImageStore { image, coordinate, value, .. } if self.scope.printer.reader == Reader::Native => {
                self.line("");
                self.scope.store_texel(self.out, image, coordinate, value);
            }
            Statement::ImageStore { image, coordinate, array_index, value } => {
                self.call(None, "textureStore", &[Some(image), Some(coordinate), array_index, Some(value)]);
            }
            Statement::SubgroupBallot { result, predicate: None } => {
                self.scope.printer.enable("subgroups");
                self.bind(result);
                self.out.push_str("subgroupBallot(true);\n");
            }
            Statement::SubgroupBallot { result, predicate } => self.subgroup(result, "subgroupBallot", &[predicate]),
            Statement::SubgroupGather { mode, argument, result } => {
                let (name, lane) = gather_name(mode);
                self.subgroup(result, name, &[Some(argument), lane]);
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                let scan = match collective_op {
                    CollectiveOperation::Reduce => "",
                    CollectiveOperation::InclusiveScan => "Inclusive",
                    CollectiveOperation::ExclusiveScan => "Exclusive",
                };
                self.subgroup(result, &format!("subgroup{scan}{op:?}"), &[Some(argument)]);
            }
            _ => self.scope.printer.refuse(span, "such statement"),
        }
    }

    /// Starts a `let` for an expression, which goes by that name from now on.
    fn bind(&mut self, handle: Handle<Expression>) {
        let name = self.name_for(handle);
        self.line("let ");
        self.out.extend([&name, " = "]);
        self.scope.names[handle.index()] = Some(name);
    }

    fn name_for(&mut self, handle: Handle<Expression>) -> String {
        self.bound.push(handle);
        match self.function.named_expressions.get(&handle) {
            Some(name) => self.scope.printer.names.fresh(Some(name)),
            None => format!("_e{}", handle.index()),
        }
    }

    fn call(&mut self, result: Option<Handle<Expression>>, name: &str, arguments: &[Option<Handle<Expression>>]) {
        match result {
            Some(result) => self.bind(result),
            None => self.line(""),
        }
        self.scope.call(self.out, name, arguments);
        self.out.push_str(";\n");
    }

    fn subgroup(&mut self, result: Handle<Expression>, name: &str, arguments: &[Option<Handle<Expression>>]) {
        self.scope.printer.enable("subgroups");
        self.call(Some(result), name, arguments);
    }

    /// Moves the result of a built-in function into a struct of ours, since a variable cannot name the type of that.
    fn repack(&mut self, handle: Handle<Expression>, [first, second]: [&str; 2]) {
        let (Some(ty), Some(name)) = (self.scope.resolution(handle).handle(), self.scope.names[handle.index()].take())
        else {
            return;
        };
        let packed = format!("_s{}", handle.index());
        self.line(&format!("let {packed} = "));
        self.scope.printer.ty(self.out, ty);
        _ = writeln!(self.out, "({name}.{first}, {name}.{second});");
        self.scope.names[handle.index()] = Some(packed);
    }

    fn emit(&mut self, handle: Handle<Expression>) {
        let expression = &self.function.expressions[handle];
        let (mut all_constant, mut depth, mut first) = (true, 0, None);
        each_operand(expression, |operand| {
            let inline = self.inline[operand.index()];
            all_constant &= inline.is_constant;
            depth = depth.max(inline.depth);
            first = first.or(Some(operand));
        });
        let uses = self.info[handle].ref_count;
        let is_literal = all_constant && matches!(expression, Expression::Compose { .. } | Expression::Splat { .. });
        let must_wait = all_constant && !is_literal;
        let needs_name = match *expression {
            _ if self.scope.is_pointer(handle) => false,
            // These stay constant, as a texture's offset must.
            _ if is_literal && matches!(self.scope.inner(handle), TypeInner::Vector { .. }) => false,
            Expression::Load { .. } | Expression::ImageLoad { .. } | Expression::ImageSample { .. } => true,
            Expression::Derivative { .. } | Expression::Math { fun: MathFunction::Frexp | MathFunction::Modf, .. } => {
                true
            }
            // Some are written as sums with no brackets around them.
            Expression::Math { .. } if self.scope.printer.reader == Reader::Careless => true,
            _ => must_wait || uses > 1 || depth >= MAX_DEPTH || self.function.named_expressions.contains_key(&handle),
        };
        if needs_name {
            self.evaluate(handle, first.filter(|_| must_wait));
        } else {
            self.inline[handle.index()] = Inline { is_constant: is_literal, depth: depth.saturating_add(1) };
        }
        if !self.guards.is_empty() {
            self.guard(handle);
        }
    }

    /// Prints a `let`. With `operand` in one of its own, the expression is computed as the kernel runs, where an
    /// overflow is no error.
    fn evaluate(&mut self, handle: Handle<Expression>, operand: Option<Handle<Expression>>) {
        if let Some(operand) = operand {
            let name = format!("_c{}", handle.index());
            self.around(&format!("let {name} = "), operand, ";\n");
            self.scope.names[operand.index()] = Some(name);
        }
        let name = self.name_for(handle);
        self.line("let ");
        self.out.push_str(&name);
        self.out.push_str(" = ");
        self.scope.place(self.out, handle);
        self.out.push_str(";\n");
        self.scope.names[handle.index()] = Some(name);
        if let Some(operand) = operand {
            self.scope.names[operand.index()] = None;
        }
        match self.function.expressions[handle] {
            Expression::Math { fun: MathFunction::Frexp, .. } => self.repack(handle, ["fract", "exp"]),
            Expression::Math { fun: MathFunction::Modf, .. } => self.repack(handle, ["fract", "whole"]),
            _ => {}
        }
    }

    fn barrier(&mut self, barrier: Barrier) {
        let is_native = self.scope.printer.reader == Reader::Native;
        for (scope, call) in [
            (Barrier::STORAGE, "storageBarrier();\n"),
            (Barrier::WORK_GROUP, "workgroupBarrier();\n"),
            (Barrier::TEXTURE, if is_native { "storageBarrier();\n" } else { "textureBarrier();\n" }),
            (Barrier::SUB_GROUP, "subgroupBarrier();\n"),
        ] {
            if barrier.contains(scope) {
                self.line(call);
            }
        }
    }

    fn switch(&mut self, selector: Handle<Expression>, cases: &[SwitchCase], span: Span) {
        self.around("switch ", selector, " {\n");
        self.indent += 1;
        for labels in cases.split_inclusive(|case| !case.fall_through) {
            self.line("case ");
            for case in labels {
                _ = match case.value {
                    SwitchValue::I32(value) => write!(self.out, "{value}"),
                    SwitchValue::U32(value) => write!(self.out, "{value}u"),
                    SwitchValue::Default => write!(self.out, "default"),
                };
                self.out.push_str(if case.fall_through { ", " } else { " {\n" });
                if case.fall_through && !case.body.is_empty() {
                    self.scope.printer.refuse(span, "case that falls through");
                }
                self.block(&case.body);
            }
            self.line("}\n");
        }
        self.indent -= 1;
        self.line("}\n");
    }
}

fn atomic_name(function: AtomicFunction) -> &'static str {
    match function {
        AtomicFunction::Add => "atomicAdd",
        AtomicFunction::Subtract => "atomicSub",
        AtomicFunction::And => "atomicAnd",
        AtomicFunction::InclusiveOr => "atomicOr",
        AtomicFunction::ExclusiveOr => "atomicXor",
        AtomicFunction::Min => "atomicMin",
        AtomicFunction::Max => "atomicMax",
        AtomicFunction::Exchange { compare: None } => "atomicExchange",
        AtomicFunction::Exchange { .. } => "atomicCompareExchangeWeak",
    }
}

fn gather_name(mode: GatherMode) -> (&'static str, Option<Handle<Expression>>) {
    match mode {
        GatherMode::BroadcastFirst => ("subgroupBroadcastFirst", None),
        GatherMode::Broadcast(lane) => ("subgroupBroadcast", Some(lane)),
        GatherMode::Shuffle(lane) => ("subgroupShuffle", Some(lane)),
        GatherMode::ShuffleDown(delta) => ("subgroupShuffleDown", Some(delta)),
        GatherMode::ShuffleUp(delta) => ("subgroupShuffleUp", Some(delta)),
        GatherMode::ShuffleXor(mask) => ("subgroupShuffleXor", Some(mask)),
        GatherMode::QuadBroadcast(lane) => ("quadBroadcast", Some(lane)),
        GatherMode::QuadSwap(Direction::X) => ("quadSwapX", None),
        GatherMode::QuadSwap(Direction::Y) => ("quadSwapY", None),
        GatherMode::QuadSwap(Direction::Diagonal) => ("quadSwapDiagonal", None),
    }
}
