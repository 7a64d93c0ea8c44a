//! Builds the graph of one function, in the order of its statements.

use naga::{
    AddressSpace, Binding, Block, BuiltIn, Expression, Function, Handle, ImageClass, Span, Statement, StorageAccess,
    SwitchCase, TypeInner,
};

use super::graph::{Input, Kind, UNIFORM};
use super::{Demand, Graph, Needs, Node, Scope, Summary, waits_for};
use crate::analyses::operands::each_operand;
use crate::analyses::reach::root;

/// A function's graph, and the nodes that its summary starts from.
pub(super) struct Walked {
    pub graph: Graph,
    pub demands: Vec<Demand>,
    pub result: Node,
    pub pointees: Vec<Option<Node>>,
}

/// The value of each local variable, and then of each argument's pointee.
type Variables = Vec<Node>;

/// The ways by which control can leave a statement, as bits.
type Exits = u8;
const NEXT: Exits = 1;
const BREAK: Exits = 2;
const CONTINUE: Exits = 4;
const RETURN: Exits = 8;

struct Walker<'a> {
    module: &'a naga::Module,
    function: &'a Function,
    is_entry: bool,
    scope: Scope,
    summaries: &'a [Summary],
    out: Walked,
    values: Vec<Node>,
    flow: Node,
    /// The variables here, unless this place cannot be reached.
    variables: Option<Variables>,
    at_breaks: Option<Variables>,
    at_continues: Option<Variables>,
    at_returns: Option<Variables>,
}

pub(super) fn walk(
    module: &naga::Module,
    function: &Function,
    is_entry: bool,
    scope: Scope,
    summaries: &[Summary],
) -> Walked {
    let mut graph = Graph::new();
    let flow = graph.add(Kind::Input(Input::Flow), Vec::new());
    let mut variables = vec![UNIFORM; function.local_variables.len()];
    for index in 0..function.arguments.len() {
        variables.push(graph.add(Kind::Input(Input::Pointee(index)), Vec::new()));
    }
    let mut walker = Walker {
        module,
        function,
        is_entry,
        scope,
        summaries,
        out: Walked { graph, demands: Vec::new(), result: UNIFORM, pointees: Vec::new() },
        values: vec![UNIFORM; function.expressions.len()],
        flow,
        variables: Some(variables),
        at_breaks: None,
        at_continues: None,
        at_returns: None,
    };
    for (handle, expression) in function.expressions.iter() {
        if let Expression::FunctionArgument(index) = *expression {
            walker.values[handle.index()] = walker.argument(index as usize, function.expressions.get_span(handle));
        }
    }
    walker.block(&function.body);
    let Walker { mut out, variables, mut at_returns, .. } = walker;
    merge(&mut out.graph, &mut at_returns, variables);
    for (index, argument) in function.arguments.iter().enumerate() {
        let is_local = module.types[argument.ty].inner.pointer_space() == Some(AddressSpace::Function);
        let after = at_returns.as_ref().map(|variables| variables[function.local_variables.len() + index]);
        out.pointees.push(after.filter(|_| is_local));
    }
    out
}

/// Lets one more path lead to a place.
fn merge(graph: &mut Graph, place: &mut Option<Variables>, path: Option<Variables>) {
    match (place, path) {
        (Some(place), Some(path)) => place.iter_mut().zip(path).for_each(|(old, new)| *old = graph.join(*old, new)),
        (place @ None, path) => *place = path,
        (Some(_), None) => {}
    }
}

fn is_uniform(binding: Option<&Binding>, scope: Scope) -> bool {
    match binding {
        Some(Binding::BuiltIn(BuiltIn::WorkGroupId)) => scope == Scope::Workgroup,
        Some(Binding::BuiltIn(BuiltIn::NumWorkGroups | BuiltIn::SubgroupSize | BuiltIn::NumSubgroups)) => true,
        _ => false,
    }
}

impl Walker<'_> {
    fn value(&self, expression: Handle<Expression>) -> Node {
        self.values[expression.index()]
    }

    fn argument(&mut self, index: usize, span: Span) -> Node {
        let argument = &self.function.arguments[index];
        let uniform = match &self.module.types[argument.ty].inner {
            _ if !self.is_entry => return self.out.graph.add(Kind::Input(Input::Argument(index)), Vec::new()),
            TypeInner::Struct { members, .. } => {
                members.iter().all(|member| is_uniform(member.binding.as_ref(), self.scope))
            }
            _ => is_uniform(argument.binding.as_ref(), self.scope),
        };
        if uniform { UNIFORM } else { self.out.graph.varies(span, "this differs between invocations") }
    }

    /// The index in [`Variables`] of what a pointer points into, if it is an invocation's local.
    fn variable(&self, pointer: Handle<Expression>) -> Option<usize> {
        match self.function.expressions[root(self.function, pointer)] {
            Expression::LocalVariable(local) => Some(local.index()),
            Expression::FunctionArgument(index) => {
                let space = self.module.types[self.function.arguments[index as usize].ty].inner.pointer_space();
                (space? == AddressSpace::Function).then_some(self.function.local_variables.len() + index as usize)
            }
            _ => None,
        }
    }

    /// What a pointer points at, leaving aside its indices.
    fn pointee(&mut self, pointer: Handle<Expression>, span: Span) -> Node {
        if let (Some(index), Some(variables)) = (self.variable(pointer), &self.variables) {
            return variables[index];
        }
        let space = match self.function.expressions[root(self.function, pointer)] {
            Expression::GlobalVariable(global) => self.module.global_variables[global].space,
            _ => AddressSpace::Private,
        };
        let why = match space {
            AddressSpace::Private => "each invocation has its own private variables",
            AddressSpace::WorkGroup => "workgroup memory can change under a plain load, unlike `workgroupUniformLoad`",
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
                "a writable buffer can change between the loads of two invocations"
            }
            _ => return UNIFORM,
        };
        self.out.graph.varies(span, why)
    }

    fn is_board(&self, pointer: Handle<Expression>) -> bool {
        let Expression::GlobalVariable(global) = self.function.expressions[pointer] else { return false };
        self.module.global_variables[global].name.as_ref().is_some_and(|name| name.starts_with(crate::BOARD))
    }

    fn is_writable_texture(&self, image: Handle<Expression>) -> bool {
        let ty = match self.function.expressions[image] {
            Expression::GlobalVariable(global) => self.module.global_variables[global].ty,
            Expression::FunctionArgument(index) => self.function.arguments[index as usize].ty,
            _ => return true,
        };
        matches!(self.module.types[ty].inner,
            TypeInner::Image { class: ImageClass::Storage { access, .. }, .. } if access.contains(StorageAccess::STORE))
    }

    fn expression(&mut self, handle: Handle<Expression>) {
        let expression = &self.function.expressions[handle];
        let mut node = match *expression {
            Expression::Load { pointer } => self.pointee(pointer, self.function.expressions.get_span(handle)),
            Expression::ImageLoad { image, .. } if self.is_writable_texture(image) => {
                self.out.graph.varies(self.function.expressions.get_span(handle), "a writable texture can change")
            }
            _ => UNIFORM,
        };
        each_operand(expression, |operand| node = self.out.graph.join(node, self.values[operand.index()]));
        self.values[handle.index()] = node;
    }

    fn store(&mut self, pointer: Handle<Expression>, value: Node) {
        let Some(index) = self.variable(pointer) else { return };
        let Some(variables) = &mut self.variables else { return };
        let mut node = self.out.graph.join(value, self.flow);
        if root(self.function, pointer) != pointer {
            let rest = self.out.graph.join(variables[index], self.values[pointer.index()]);
            node = self.out.graph.join(node, rest);
        }
        variables[index] = node;
    }

    fn block(&mut self, block: &Block) -> Exits {
        let mut exits = NEXT;
        for (statement, &span) in block.span_iter() {
            exits = exits & !NEXT | self.statement(statement, span);
            if exits & NEXT == 0 {
                break;
            }
        }
        exits
    }

    fn statement(&mut self, statement: &Statement, span: Span) -> Exits {
        match *statement {
            Statement::Emit(ref range) => range.clone().for_each(|handle| self.expression(handle)),
            Statement::Store { pointer, value } => self.store(pointer, self.value(value)),
            Statement::Block(ref block) => return self.block(block),
            Statement::If { condition, ref accept, ref reject } => {
                return self.choice(condition, &[accept, reject], false);
            }
            Statement::Switch { selector, ref cases } => return self.switch(selector, cases),
            Statement::Loop { ref body, ref continuing, break_if } => return self.repeat(body, continuing, break_if),
            Statement::Break => return self.leave(BREAK),
            Statement::Continue => return self.leave(CONTINUE),
            Statement::Return { value } => {
                let value = self.out.graph.join(value.map_or(UNIFORM, |value| self.value(value)), self.flow);
                self.out.result = self.out.graph.join(self.out.result, value);
                return self.leave(RETURN);
            }
            Statement::Call { function, ref arguments, result } => self.call(function, arguments, result, span),
            Statement::WorkGroupUniformLoad { pointer, .. } if self.scope == Scope::Grid && self.is_board(pointer) => {}
            Statement::WorkGroupUniformLoad { result, .. } if self.scope == Scope::Grid => {
                self.values[result.index()] = self.out.graph.varies(span, "this differs between workgroups");
            }
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                let node = self.out.graph.join(self.flow, self.value(pointer));
                self.out.demands.push(Demand { node, at: span, barrier: span });
            }
            Statement::Atomic { result: Some(result), .. } => {
                self.values[result.index()] =
                    self.out.graph.varies(span, "an atomic gives each invocation its own value");
            }
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. } => {
                self.values[result.index()] = self.out.graph.varies(span, "this differs between subgroups");
            }
            _ if waits_for(self.scope, statement) => {
                self.out.demands.push(Demand { node: self.flow, at: span, barrier: span });
            }
            _ => {}
        }
        NEXT
    }

    fn leave(&mut self, exit: Exits) -> Exits {
        let place = match exit {
            BREAK => &mut self.at_breaks,
            CONTINUE => &mut self.at_continues,
            _ => &mut self.at_returns,
        };
        merge(&mut self.out.graph, place, self.variables.take());
        exit
    }

    fn branch(&mut self, condition: Handle<Expression>) -> Node {
        let kind = Kind::Branch(self.function.expressions.get_span(condition));
        let under = self.out.graph.add(kind, vec![self.value(condition)]);
        self.out.graph.join(self.flow, under)
    }

    /// Runs one of several blocks. Invocations meet again after them, unless some may have jumped elsewhere.
    fn choice(&mut self, condition: Handle<Expression>, arms: &[&Block], catches_break: bool) -> Exits {
        let (flow_before, inside, before) = (self.flow, self.branch(condition), self.variables.take());
        let (mut exits, mut flow_after, mut after) = (0, UNIFORM, None);
        for arm in arms {
            (self.flow, self.variables) = (inside, before.clone());
            exits |= self.block(arm);
            flow_after = self.out.graph.join(flow_after, self.flow);
            merge(&mut self.out.graph, &mut after, self.variables.take());
        }
        if catches_break && exits & BREAK != 0 {
            exits = exits & !BREAK | NEXT;
        }
        (self.flow, self.variables) = (if exits == NEXT { flow_before } else { flow_after }, after);
        exits
    }

    fn switch(&mut self, selector: Handle<Expression>, cases: &[SwitchCase]) -> Exits {
        // A case that falls through is empty: it is one of several labels.
        let arms: Vec<_> = cases.iter().filter(|case| !case.fall_through).map(|case| &case.body).collect();
        let outer = self.at_breaks.take();
        let exits = self.choice(selector, &arms, true);
        merge(&mut self.out.graph, &mut self.variables, std::mem::replace(&mut self.at_breaks, outer));
        exits
    }

    fn repeat(&mut self, body: &Block, continuing: &Block, break_if: Option<Handle<Expression>>) -> Exits {
        let (outer_breaks, outer_continues) = (self.at_breaks.take(), self.at_continues.take());
        let flow_before = self.flow;
        let flow_at_start = self.out.graph.add(Kind::Plain, vec![flow_before]);
        let before = self.variables.take().unwrap_or_default();
        let at_start: Variables =
            before.into_iter().map(|value| self.out.graph.add(Kind::Plain, vec![value])).collect();
        (self.flow, self.variables) = (flow_at_start, Some(at_start.clone()));

        let mut exits = self.block(body);
        merge(&mut self.out.graph, &mut self.variables, std::mem::replace(&mut self.at_continues, outer_continues));
        if self.variables.is_some() {
            self.block(continuing);
            if let Some(condition) = break_if {
                self.flow = self.branch(condition);
                merge(&mut self.out.graph, &mut self.at_breaks, self.variables.clone());
                exits |= BREAK;
            }
        }
        for (&start, end) in at_start.iter().zip(self.variables.take().unwrap_or_default()) {
            self.out.graph.link(start, end);
        }
        let goes_round = exits & (NEXT | CONTINUE) != 0;
        if goes_round {
            self.out.graph.link(flow_at_start, self.flow);
        }
        self.variables = std::mem::replace(&mut self.at_breaks, outer_breaks);
        if exits & RETURN == 0 {
            self.flow = flow_before;
        }
        exits & RETURN | if exits & BREAK == 0 { 0 } else { NEXT }
    }

    /// The node for what a callee needs, in the caller's terms.
    fn substitute(&mut self, needs: &Needs, arguments: &[Handle<Expression>], span: Span) -> Node {
        let mut node = needs.varies.map_or(UNIFORM, |varies| self.out.graph.add(Kind::Varies(varies), Vec::new()));
        for input in &needs.inputs {
            let given = match *input {
                Input::Flow => self.flow,
                Input::Argument(index) => self.value(arguments[index]),
                Input::Pointee(index) => self.pointee(arguments[index], span),
            };
            node = self.out.graph.join(node, given);
        }
        node
    }

    fn call(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
        span: Span,
    ) {
        let summary = &self.summaries[callee.index()];
        if let Some((barrier, needs)) = &summary.barrier {
            let node = self.substitute(needs, arguments, span);
            self.out.demands.push(Demand { node, at: span, barrier: *barrier });
        }
        if let Some(result) = result {
            self.values[result.index()] = self.substitute(&summary.result, arguments, span);
        }
        let changed =
            summary.pointees.iter().zip(arguments).filter_map(|(needs, &pointer)| Some((needs.as_ref()?, pointer)));
        let stores: Vec<_> =
            changed.map(|(needs, pointer)| (pointer, self.substitute(needs, arguments, span))).collect();
        for (pointer, value) in stores {
            self.store(pointer, value);
        }
    }
}
