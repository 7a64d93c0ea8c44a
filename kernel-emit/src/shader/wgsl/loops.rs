//! Loops, with a counter for each that is not proven to end.

use kernel_ir::analyses::loops::{Ending, ending};
use kernel_ir::analyses::operands::each_operand;
use naga::{AddressSpace, Block, Expression, Handle, MathFunction, Statement, StorageAccess};

use super::Reader;
use super::statement::Body;

/// How far into a bound's operands we look for whether it is fixed.
const MAX_BOUND_DEPTH: u32 = 6;

impl Body<'_, '_> {
    /// Prints a loop. One that ends unless a fixed bound is near the limit is printed twice, with one test before
    /// them, since any counter in a loop keeps drivers from unrolling it.
    pub(super) fn repeat(&mut self, whole: &Statement) {
        let ending = match self.scope.printer.reader {
            Reader::Native => Ending::Certain,
            _ => ending(&self.scope.printer.module.naga, self.function, self.info, whole),
        };
        match ending {
            // Within the rare copy, further copies would double with each level.
            Ending::Within { bound, limit, rising, .. }
                if self.guards.is_empty() && self.is_fixed(bound, MAX_BOUND_DEPTH) =>
            {
                let names = self.scope.names.clone();
                self.if_beyond(bound, limit, rising);
                for (ending, end) in [(ending, "} else {\n"), (Ending::Certain, "}\n")] {
                    self.indent += 1;
                    self.counted(whole, ending);
                    self.indent -= 1;
                    self.line(end);
                    self.scope.names.clone_from(&names);
                }
            }
            _ => self.counted(whole, ending),
        }
    }

    /// Whether an expression of a loop that starts here can be computed here, with the value that it always has.
    fn is_fixed(&self, handle: Handle<Expression>, depth: u32) -> bool {
        let is_read_only = |pointer| match self.scope.inner(pointer).pointer_space() {
            Some(AddressSpace::Storage { access }) => !access.contains(StorageAccess::STORE),
            space => space == Some(AddressSpace::Uniform),
        };
        let expression = &self.function.expressions[handle];
        let mut is_fixed = match *expression {
            _ if self.scope.names[handle.index()].is_some() => return true,
            Expression::Load { pointer } => is_read_only(pointer),
            Expression::Literal(_)
            | Expression::Constant(_)
            | Expression::Override(_)
            | Expression::GlobalVariable(_) => true,
            Expression::Access { .. } | Expression::AccessIndex { .. } | Expression::ArrayLength(_) => true,
            Expression::Binary { .. } | Expression::As { .. } | Expression::Math { fun: MathFunction::Min, .. } => true,
            _ => false,
        };
        each_operand(expression, |operand| is_fixed = is_fixed && depth > 0 && self.is_fixed(operand, depth - 1));
        is_fixed
    }

    fn counted(&mut self, whole: &Statement, ending: Ending) {
        let &Statement::Loop { ref body, ref continuing, break_if } = whole else { return };
        let (counter, outer_guards) = (self.loops, self.guards.len());
        if ending != Ending::Certain {
            self.loops += 1;
            self.line(&format!("var _left{counter} = vec2(0xffffffffu);\n"));
        }
        let start = self.out.len();
        self.line("loop {\n");
        match ending {
            Ending::Certain => {}
            Ending::Within { .. } => self.guards.push((counter, ending)),
            Ending::Unknown => self.count(counter),
        }
        let mut values = Vec::new();
        self.indent += 1;
        for (statement, &span) in body.span_iter() {
            let earlier = self.bound.len();
            self.statement(statement, span);
            values.extend(self.bound.drain(earlier..).map(|value| (value, self.out.len())));
        }
        self.guards.truncate(outer_guards);
        if !continuing.is_empty() || break_if.is_some() {
            self.continuing(continuing, break_if, start, values);
        }
        self.indent -= 1;
        self.line("}\n");
    }

    /// Prints the end of a loop that starts at the offset `start`. `values` has each `let` of the body, and its end.
    ///
    /// Those that the block uses reach it through variables. naga's writers for HLSL and GLSL move the block before
    /// the body, and there would compute them anew from variables that have changed.
    fn continuing(
        &mut self,
        block: &Block,
        break_if: Option<Handle<Expression>>,
        start: usize,
        values: Vec<(Handle<Expression>, usize)>,
    ) {
        let kept = |value: Handle<Expression>| format!("_k{}_", value.index());
        let names: Vec<_> =
            values.iter().map(|&(value, _)| self.scope.names[value.index()].replace(kept(value))).collect();
        let block_start = self.out.len();
        self.line("continuing {\n");
        self.block(block);
        if let Some(condition) = break_if {
            self.around("    break if ", condition, ";\n");
        }
        self.line("}\n");
        let text = self.out[block_start..].to_owned();
        if !text.contains("_k") {
            return;
        }
        let (indent, mut declarations) = ("    ".repeat(self.indent - 1), String::new());
        for ((value, end), name) in
            values.into_iter().zip(names).rev().filter(|((value, _), _)| text.contains(&kept(*value)))
        {
            self.out.insert_str(end, &format!("{indent}    {} = {};\n", kept(value), name.unwrap_or_default()));
            declarations.extend([&indent, "var ", &kept(value), ": "]);
            self.scope.type_of(&mut declarations, value);
            declarations.push_str(";\n");
        }
        self.out.insert_str(start, &declarations);
    }

    /// Counts an iteration, and leaves the loop after 2^64 of them.
    fn count(&mut self, counter: usize) {
        self.line(&format!("    if all(_left{counter} == vec2(0u)) {{ break; }}\n"));
        self.line(&format!("    _left{counter} -= vec2(u32(_left{counter}.y == 0u), 1u);\n"));
    }

    /// If `handle` is the test of the innermost guarded loop, counts the iterations in which its bound is unsafe.
    pub(super) fn guard(&mut self, handle: Handle<Expression>) {
        if let Some(&(counter, Ending::Within { test, bound, limit, rising })) = self.guards.last()
            && test == handle
        {
            self.if_beyond(bound, limit, rising);
            self.count(counter);
            self.line("}\n");
        }
    }

    fn if_beyond(&mut self, bound: Handle<Expression>, limit: i128, rising: bool) {
        let suffix = if self.scope.inner(bound).scalar() == Some(naga::Scalar::U64) { "lu" } else { "" };
        self.around("if ", bound, &format!(" {} {limit}{suffix} {{\n", if rising { '>' } else { '<' }));
    }
}
