//! Runs typed trees at compile time, and writes what is not known then as naga's IR.
//!
//! - Every call is inlined. Structs, tuples and enums fall apart into scalars, and a reference is a [`Place`] that
//!   exists only here. Arrays and vectors are the only composite variables.
//! - Operations on known values are always folded. WGSL would refuse some of them, such as `0u - 1u`.
//! - After a fault, control falls through to what follows, with unspecified values. So a fault is never a divergent
//!   `return` that a later barrier would object to. Each target stops a faulted invocation in its own way.
//! - A constant is evaluated by the same code, with variables in cells, so that nothing is left to write.

mod actors;
mod builder;
mod compare;
mod entry;
mod expr;
mod flow;
mod fold;
mod helpers;
mod intrinsics;
mod layout;
mod memory;
mod patterns;
mod print;
mod scalars;
mod stages;
mod textures;
mod value;
mod variables;

use std::rc::Rc;
use std::sync::Arc;

use kernel_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::Result;
use super::paths::{Namespace, Res};
use super::program::Program;
use super::tree::{Body, Callee, FUNCTION};
use super::ty::Ty;
use crate::interface::{Declarations, Stage, Struct};
use builder::Code;
use flow::Exit;
use helpers::Helpers;
pub(super) use layout::{Layout, LayoutKind, Space};
use value::Place;
pub(super) use value::Value;

/// The most steps that one kernel or constant may take, after inlining.
const MAX_STEPS: usize = 1_000_000;
/// How deeply expressions may nest, after inlining.
const MAX_DEPTH: usize = 1500;

/// Why an expression gives no value.
enum Stop {
    /// Control does not get past it. What it does instead is written already.
    Diverged,
    /// In a constant, it leaves the exit at this position, or goes on with its next round if there is no value.
    Jump(usize, Option<Value>),
    Error(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

type Flow<T> = Result<T, Stop>;

pub(super) struct Lowerer<'a> {
    pub program: &'a Program<'a>,
    pub declarations: Declarations,
    pub host_structs: FxHashMap<(Ty, Space), Arc<Struct>>,
    module: naga::Module,
    code: Code,
    helpers: Helpers,
    layouts: FxHashMap<(Ty, Space), Rc<Layout>>,
    weights: FxHashMap<Ty, usize>,
    /// The calls that are being inlined, innermost last.
    frames: Vec<Frame>,
    exits: Vec<Exit>,
    /// The innermost expression that the user wrote. The library's code takes the place of its call.
    pub span: Span,
    is_constant: bool,
    steps: usize,
    depth: usize,
}

struct Frame {
    body: Rc<Body>,
    callee: Option<Callee>,
    locals: Vec<Option<Place>>,
    /// The position of its first exit among all.
    first_exit: usize,
    /// Inside `each!`, the current component.
    component: usize,
}

/// The value of a body that has no parameters.
pub(super) fn evaluate(program: &Program<'_>, body: &Rc<Body>) -> Result<Value> {
    let mut lowerer = Lowerer { is_constant: true, span: body.value.span, ..Lowerer::new(program) };
    match lowerer.inline(body, None, Vec::new()) {
        Ok(value) if value.is_known() => Ok(value),
        Err(Stop::Error(error)) => Err(error),
        _ => Err(lowerer.not_constant()),
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn new(program: &'a Program<'a>) -> Self {
        Self {
            program,
            declarations: Declarations::default(),
            host_structs: FxHashMap::default(),
            module: naga::Module::default(),
            code: Code::default(),
            helpers: Helpers::default(),
            layouts: FxHashMap::default(),
            weights: FxHashMap::default(),
            frames: Vec::new(),
            exits: Vec::new(),
            span: Span::default(),
            is_constant: false,
            steps: 0,
            depth: 0,
        }
    }

    pub(super) fn finish(mut self) -> (naga::Module, Declarations) {
        // Unused parts of values would ask for capabilities that nothing needs.
        naga::compact::compact(&mut self.module, naga::compact::KeepUnused::No);
        (self.module, self.declarations)
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("expressions are lowered inside a body")
    }

    /// A type of the current body, with no variables.
    fn resolve(&mut self, ty: &Ty) -> Ty {
        self.frame().body.resolve(ty)
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }

    fn not_constant(&self) -> Diagnostic {
        self.error("this cannot be computed at compile time").note("a constant can use what a `const fn` can")
    }

    /// Gives an error from the library the place of the code that led there.
    fn placed(&self, mut error: Diagnostic) -> Diagnostic {
        if !error.span().is_known() {
            error.labels[0].span = self.span;
        }
        error
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        match self.is_constant {
            _ if self.steps <= MAX_STEPS => Ok(()),
            true => Err(self.error(format!("this constant takes more than {MAX_STEPS} steps to compute"))),
            false => Err(self
                .error(format!("the kernel has more than {MAX_STEPS} operations once its calls are inlined"))
                .help("call large functions from fewer places, for example in a loop")),
        }
    }

    fn call(&mut self, callee: &Callee, arguments: Vec<Value>) -> Flow<Value> {
        let def = &callee.def;
        if !def.has_body() {
            return self.intrinsic(&def.name, &callee.args, &arguments);
        }
        // The library recurses only as far as known values lead it, and so may a constant.
        let is_open = |frame: &Frame| frame.callee.as_ref().is_some_and(|open| open == callee);
        if !def.is_library() && !self.is_constant && self.frames.iter().any(is_open) {
            let error = self.error(format!("kernels cannot have recursion, and `{}` calls itself", def.name));
            return Err(error.help("write a loop, with an array as its stack if it needs one").into());
        }
        let body = self.program.body(callee).map_err(|error| self.in_instance(error, callee))?;
        self.inline(&body, Some(callee), arguments)
    }

    fn in_instance(&self, error: Diagnostic, Callee { def, args }: &Callee) -> Diagnostic {
        if !error.span().is_known() || args.is_empty() {
            return self.placed(error);
        }
        let arguments: Vec<_> =
            def.all_params().zip(args).map(|(param, arg)| format!("`{} = {arg}`", param.name)).collect();
        error.label(self.span, format!("with {}", arguments.join(" and ")))
    }

    fn call_library(&mut self, name: &str, args: Vec<Ty>, arguments: Vec<Value>) -> Flow<Value> {
        match self.program.library.item(self.program, name, Namespace::Values) {
            Some(Res::Def(def)) => self.call(&Callee { def, args }, arguments),
            _ => unreachable!("the library has `{name}`"),
        }
    }

    fn inline(&mut self, body: &Rc<Body>, callee: Option<&Callee>, arguments: Vec<Value>) -> Flow<Value> {
        let (locals, first_exit) = (vec![None; body.locals.len()], self.exits.len());
        self.frames.push(Frame { body: Rc::clone(body), callee: callee.cloned(), locals, first_exit, component: 0 });
        let bound = body.params.iter().zip(arguments).try_for_each(|(param, value)| self.bind_value(param, value));
        let is_entry_point = self.frames.len() == 1 && !self.is_constant && self.code.stage == Stage::Compute;
        let result = bound.and_then(|()| match body.has_return && !is_entry_point {
            true => self.labelled(FUNCTION, &body.result, &mut |this| this.value(&body.value)),
            false => self.value(&body.value),
        });
        self.frames.pop();
        result
    }
}
