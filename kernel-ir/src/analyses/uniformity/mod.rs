//! Checks that every invocation of a workgroup reaches each barrier, by the rules of the WGSL specification.
//!
//! A function becomes a graph in which each value, and each stretch of control flow, points at what it depends on. No
//! barrier may reach a value that varies between invocations. A function's [`Summary`] stands for it at its calls.

mod graph;
mod walk;

use graph::{Graph, Needs, Node, Varies};
use kernel_source::Diagnostic;
use naga::{Barrier, Function, Span, Statement};

use super::reach::{each_statement, functions};
use crate::{GRID_BARRIER, Language, Module, span_of};

/// How many barriers are searched for the one to blame, each in time linear in the function.
const MAX_SUSPECTS: usize = 64;

/// What a caller needs to know of a function.
#[derive(Default)]
struct Summary {
    /// A barrier within, and the inputs that must be uniform for all of them.
    barrier: Option<(Span, Needs)>,
    /// What the result depends on.
    result: Needs,
    /// What each argument's pointee depends on afterwards, if it is a pointer to a local variable.
    pointees: Vec<Option<Needs>>,
}

/// A place that all invocations must reach together.
struct Demand {
    node: Node,
    /// The barrier, or the call that leads to it.
    at: Span,
    barrier: Span,
}

/// Checks that every barrier is reached by all invocations of a workgroup, or by none.
pub fn check_uniformity(module: &Module) -> Result<(), Diagnostic> {
    if module.language == Language::Rust {
        check(module, Scope::Grid)?;
    }
    check(module, Scope::Workgroup).map_err(|mut error| {
        for label in error.labels.iter_mut().filter(|_| module.language == Language::Rust) {
            label.message = label.message.replace("workgroupUniformLoad", "t.workgroup_uniform_load");
        }
        error
    })
}

/// Who must agree.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Workgroup,
    Grid,
}

fn check(module: &Module, scope: Scope) -> Result<(), Diagnostic> {
    if !functions(&module.naga).any(|function| has_barrier(function, scope)) {
        return Ok(());
    }
    let mut summaries = Vec::new();
    for (index, function) in functions(&module.naga).enumerate() {
        let is_entry = index >= module.naga.functions.len();
        let walked = walk::walk(&module.naga, function, is_entry, scope, &summaries);
        let mut needs = Needs::default();
        let mut seen = walked.graph.unseen();
        for demand in &walked.demands {
            walked.graph.gather(demand.node, &mut seen, &mut needs);
            if let Some(varies) = needs.varies {
                let mut entries = module.declarations.entries.iter();
                let is_handler = entries.any(|it| it.handler.is_some() && function.name.as_ref() == Some(&it.name));
                return Err(match is_handler && scope == Scope::Workgroup {
                    true => report_in_handler(&walked, demand, varies),
                    false => report(demand, varies, scope),
                });
            }
        }
        summaries.push(Summary {
            barrier: walked.demands.first().map(|demand| (demand.barrier, needs)),
            result: walked.graph.needs(walked.result),
            pointees: walked.pointees.iter().map(|node| node.map(|node| walked.graph.needs(node))).collect(),
        });
    }
    Ok(())
}

fn waits_for(scope: Scope, statement: &Statement) -> bool {
    match *statement {
        _ if scope == Scope::Grid => {
            matches!(*statement, Statement::ControlBarrier(barrier) if barrier == GRID_BARRIER)
        }
        Statement::ControlBarrier(barrier) => barrier != Barrier::SUB_GROUP,
        _ => matches!(statement, Statement::WorkGroupUniformLoad { .. }),
    }
}

fn has_barrier(function: &Function, scope: Scope) -> bool {
    let mut found = false;
    each_statement(&function.body, &mut |statement, _| found |= waits_for(scope, statement));
    found
}

/// A mistake in a handler upsets the loop around it, and so every barrier. The one to blame comes after the branch.
fn report_in_handler(walked: &walk::Walked, first: &Demand, varies: Varies) -> Diagnostic {
    let branch = span_of(varies.branch.unwrap_or(varies.at)).start;
    let later = walked.demands.iter().filter(|demand| span_of(demand.at).start >= branch);
    let blamed = later.take(MAX_SUSPECTS).find(|demand| walked.graph.needs(demand.node).varies.is_some());
    report(blamed.unwrap_or(first), varies, Scope::Workgroup)
        .note("sends, receives and ticks are barriers too, and the first invocation's message is sent")
}

fn report(demand: &Demand, varies: Varies, scope: Scope) -> Diagnostic {
    let whole = if scope == Scope::Grid { "grid" } else { "workgroup" };
    let mut error =
        Diagnostic::error(span_of(demand.at), format!("not every invocation of the {whole} may reach this barrier"));
    if demand.barrier != demand.at {
        error.message = format!("not every invocation of the {whole} may reach the barrier in this call");
        error = error.label(span_of(demand.barrier), "the barrier");
    }
    if let Some(branch) = varies.branch.filter(|&branch| branch != varies.at) {
        error = error.label(span_of(branch), "invocations may part ways here");
    }
    error.label(span_of(varies.at), varies.why).help("keep the barrier outside the branch, and return only after it")
}
