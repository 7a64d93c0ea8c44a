//! The dependency graph of one function.

use naga::Span;

/// A value, or a stretch of control flow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node(usize);

/// Depends on nothing.
pub(super) const UNIFORM: Node = Node(0);

/// What a caller gives a function.
#[derive(Clone, Copy)]
pub(super) enum Input {
    /// The control flow at the call.
    Flow,
    Argument(usize),
    /// What that argument points at.
    Pointee(usize),
}

/// A reason why invocations may differ.
#[derive(Clone, Copy)]
pub(super) struct Varies {
    pub at: Span,
    pub why: &'static str,
    /// The condition through which it came to decide control flow.
    pub branch: Option<Span>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Plain,
    Input(Input),
    Varies(Varies),
    /// The control flow under this condition.
    Branch(Span),
}

/// Everything that some nodes depend on.
#[derive(Default)]
pub(super) struct Needs {
    pub inputs: Vec<Input>,
    pub varies: Option<Varies>,
}

pub(super) struct Graph {
    nodes: Vec<(Kind, Vec<Node>)>,
}

impl Graph {
    pub(super) fn new() -> Self {
        Self { nodes: vec![(Kind::Plain, Vec::new())] }
    }

    pub(super) fn add(&mut self, kind: Kind, depends_on: Vec<Node>) -> Node {
        self.nodes.push((kind, depends_on));
        Node(self.nodes.len() - 1)
    }

    pub(super) fn varies(&mut self, at: Span, why: &'static str) -> Node {
        self.add(Kind::Varies(Varies { at, why, branch: None }), Vec::new())
    }

    pub(super) fn link(&mut self, node: Node, depends_on: Node) {
        if node != depends_on {
            self.nodes[node.0].1.push(depends_on);
        }
    }

    /// A node that depends on both.
    pub(super) fn join(&mut self, a: Node, b: Node) -> Node {
        match (a.0, b.0) {
            (0, _) => b,
            (_, 0) => a,
            (first, second) if first == second => a,
            _ => self.add(Kind::Plain, vec![a, b]),
        }
    }

    pub(super) fn unseen(&self) -> Vec<bool> {
        vec![false; self.nodes.len()]
    }

    pub(super) fn needs(&self, node: Node) -> Needs {
        let mut needs = Needs::default();
        self.gather(node, &mut self.unseen(), &mut needs);
        needs
    }

    /// Adds what `node` depends on, but for what was seen before.
    pub(super) fn gather(&self, node: Node, seen: &mut [bool], needs: &mut Needs) {
        let mut pending = vec![(node, None)];
        while let Some((Node(index), mut branch)) = pending.pop() {
            if std::mem::replace(&mut seen[index], true) {
                continue;
            }
            let (kind, depends_on) = &self.nodes[index];
            match *kind {
                Kind::Plain => {}
                Kind::Input(input) => needs.inputs.push(input),
                Kind::Branch(condition) => branch = Some(condition),
                Kind::Varies(varies) => {
                    _ = needs.varies.get_or_insert(Varies { branch: varies.branch.or(branch), ..varies })
                }
            }
            for &next in depends_on {
                pending.push((next, branch));
            }
        }
    }
}
