//! A graph of tensors. Operators are named after those of ONNX, opset 18, and mean the same.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use kernel_source::Span;

/// The type of a tensor's elements. Inside a graph, a 32-bit integer is an `I64` that holds its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Element {
    Bool,
    I32,
    U32,
    I64,
    F32,
    F64,
}

/// Names a tensor of a [`Graph`]. It prints as `t3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tensor(pub usize);

/// What is known of a tensor.
#[derive(Clone, Debug)]
pub struct TensorInfo {
    /// The type of its elements.
    pub element: Element,
    /// Its extents, outermost first.
    pub shape: Vec<usize>,
    /// If it is a constant, the bits of its elements.
    pub constant: Option<Vec<u64>>,
}

/// What a node does.
#[derive(Clone, Debug)]
pub enum Operator {
    /// One with no attributes, by its name.
    Plain(&'static str),
    /// To the element type of the output.
    Cast,
    /// Along the first axis.
    Concat,
    /// With this order of axes.
    Transpose(Vec<usize>),
    /// Over the given axes, or all, which are dropped.
    Reduce(&'static str),
    /// `ScatterElements` with this reduction.
    Scatter(&'static str),
    /// Repeats a body while its first output is true.
    Loop(Box<Body>),
}

/// What a `Loop` repeats. It may use any tensor that comes before the loop.
#[derive(Clone, Debug)]
pub struct Body {
    /// The number of the turn, the condition, and what is carried.
    pub inputs: Vec<Tensor>,
    /// Its nodes, in order.
    pub nodes: Vec<Node>,
    /// The condition, and what is carried.
    pub outputs: Vec<Tensor>,
}

/// One operation.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it does.
    pub operator: Operator,
    /// What it reads.
    pub inputs: Vec<Tensor>,
    /// What it makes.
    pub outputs: Vec<Tensor>,
    /// The source that it comes from.
    pub span: Span,
}

/// Whether a graph has only the operators that accelerators tend to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// No gather, scatter or loop.
    Dense,
    /// Any operator.
    General,
}

/// A launch as operations on whole tensors.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Every tensor, also those that no node uses any more.
    pub tensors: Vec<TensorInfo>,
    /// The inputs with their names.
    pub inputs: Vec<(String, Tensor)>,
    /// The outputs with their names. Each is made by a node.
    pub outputs: Vec<(String, Tensor)>,
    /// The nodes, in order.
    pub nodes: Vec<Node>,
    /// An extent of the inputs and outputs that may as well be any other, and its name.
    pub named_length: Option<(usize, String)>,
    /// The source of the nodes that are being added.
    pub(super) span: Span,
}

impl std::ops::Index<Tensor> for Graph {
    type Output = TensorInfo;

    fn index(&self, tensor: Tensor) -> &TensorInfo {
        &self.tensors[tensor.0]
    }
}

impl Graph {
    pub(super) fn new(span: Span) -> Self {
        Self {
            tensors: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            nodes: Vec::new(),
            named_length: None,
            span,
        }
    }

    pub(super) fn tensor(&mut self, element: Element, shape: Vec<usize>) -> Tensor {
        self.tensors.push(TensorInfo { element, shape, constant: None });
        Tensor(self.tensors.len() - 1)
    }

    pub(super) fn constant(&mut self, element: Element, shape: Vec<usize>, bits: Vec<u64>) -> Tensor {
        self.tensors.push(TensorInfo { element, shape, constant: Some(bits) });
        Tensor(self.tensors.len() - 1)
    }

    pub(super) fn integer(&mut self, number: i64) -> Tensor {
        self.constant(Element::I64, Vec::new(), vec![number as u64])
    }

    pub(super) fn float(&mut self, number: f32) -> Tensor {
        self.constant(Element::F32, Vec::new(), vec![number.to_bits().into()])
    }

    pub(super) fn list(&mut self, numbers: impl IntoIterator<Item = i64>) -> Tensor {
        let bits: Vec<_> = numbers.into_iter().map(|number| number as u64).collect();
        self.constant(Element::I64, vec![bits.len()], bits)
    }

    pub(super) fn add_input(&mut self, name: String, element: Element, shape: Vec<usize>) -> Tensor {
        let input = self.tensor(element, shape);
        self.inputs.push((name, input));
        input
    }

    pub(super) fn add_output(&mut self, name: String, tensor: Tensor) {
        let is_new = self.nodes.iter().any(|node| node.outputs.contains(&tensor))
            && self.outputs.iter().all(|it| it.1 != tensor);
        let output = if is_new { tensor } else { self.map("Identity", &[tensor]) };
        self.outputs.push((name, output));
    }

    pub(super) fn add(&mut self, operator: Operator, inputs: &[Tensor], element: Element, shape: Vec<usize>) -> Tensor {
        let output = self.tensor(element, shape);
        self.nodes.push(Node { operator, inputs: inputs.to_vec(), outputs: vec![output], span: self.span });
        output
    }

    /// An elementwise operator on scalars and tensors of one shape.
    pub(super) fn map(&mut self, name: &'static str, inputs: &[Tensor]) -> Tensor {
        let compares = matches!(name, "Equal" | "Less" | "LessOrEqual" | "IsNaN");
        let element = if compares { Element::Bool } else { self[inputs[inputs.len() - 1]].element };
        let shape = inputs.iter().map(|&input| &self[input].shape).max_by_key(|shape| shape.len()).cloned();
        self.add(Operator::Plain(name), inputs, element, shape.unwrap_or_default())
    }

    /// An elementwise operator with an integer on the right.
    pub(super) fn with(&mut self, name: &'static str, left: Tensor, right: i64) -> Tensor {
        let right = self.integer(right);
        self.map(name, &[left, right])
    }

    pub(super) fn cast(&mut self, tensor: Tensor, element: Element) -> Tensor {
        if self[tensor].element == element {
            tensor
        } else {
            self.add(Operator::Cast, &[tensor], element, self[tensor].shape.clone())
        }
    }

    /// `Reshape` or `Expand`.
    pub(super) fn shaped(&mut self, name: &'static str, tensor: Tensor, shape: &[usize]) -> Tensor {
        if self[tensor].shape == shape {
            return tensor;
        }
        let extents = self.list(shape.iter().map(|&extent| extent as i64));
        self.add(Operator::Plain(name), &[tensor, extents], self[tensor].element, shape.to_vec())
    }

    pub(super) fn len(&self, tensor: Tensor) -> usize {
        self[tensor].shape.iter().product()
    }

    pub(super) fn remove_dead_nodes(&mut self) {
        let mut live = vec![false; self.tensors.len()];
        self.outputs.iter().for_each(|(_, output)| live[output.0] = true);
        retain_live(&mut self.nodes, &mut live);
    }

    /// Every node, those of loops too.
    pub fn all_nodes(&self) -> Vec<&Node> {
        fn list<'a>(nodes: &'a [Node], all: &mut Vec<&'a Node>) {
            for node in nodes {
                all.push(node);
                if let Operator::Loop(body) = &node.operator {
                    list(&body.nodes, all);
                }
            }
        }
        let mut all = Vec::new();
        list(&self.nodes, &mut all);
        all
    }

    pub(super) fn first_general_node(&self) -> Option<&Node> {
        self.nodes
            .iter()
            .find(|node| matches!(node.operator, Operator::Loop(_) | Operator::Scatter(_) | Operator::Plain("Gather")))
    }

    /// Whether it is dense.
    pub fn form(&self) -> Form {
        if self.first_general_node().is_some() { Form::General } else { Form::Dense }
    }

    /// The names of its operators, sorted.
    pub fn operators(&self) -> Vec<String> {
        self.all_nodes().iter().map(|node| node.operator.to_string()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn describe(&self, tensors: &[Tensor]) -> String {
        let describe = |&tensor: &Tensor| match &self[tensor] {
            TensorInfo { element: Element::F32, constant: Some(bits), .. } if bits.len() == 1 => {
                format!("{:?}", f32::from_bits(bits[0] as u32))
            }
            TensorInfo { constant: Some(bits), .. } if bits.len() <= 4 => {
                format!("{:?}", bits.iter().map(|&it| it as i64).collect::<Vec<_>>())
            }
            TensorInfo { element, shape, .. } => format!("{tensor}: {element:?}{shape:?}"),
        };
        tensors.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    fn write_nodes(&self, out: &mut Formatter, nodes: &[Node], indent: usize) -> fmt::Result {
        for Node { operator, inputs, outputs, .. } in nodes {
            writeln!(out, "{:indent$}{} = {operator}({})", "", self.describe(outputs), self.describe(inputs))?;
            if let Operator::Loop(body) = operator {
                writeln!(out, "{:indent$}  from {}", "", self.describe(&body.inputs))?;
                self.write_nodes(out, &body.nodes, indent + 2)?;
                writeln!(out, "{:indent$}  to {}", "", self.describe(&body.outputs))?;
            }
        }
        Ok(())
    }
}

fn retain_live(nodes: &mut Vec<Node>, live: &mut [bool]) {
    nodes.reverse();
    nodes.retain_mut(|node| {
        if !node.outputs.iter().any(|output| live[output.0]) {
            return false;
        }
        if let Operator::Loop(body) = &mut node.operator {
            body.outputs.iter().for_each(|output| live[output.0] = true);
            retain_live(&mut body.nodes, live);
        }
        node.inputs.iter().for_each(|input| live[input.0] = true);
        true
    });
    nodes.reverse();
}

impl Display for Tensor {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "t{}", self.0)
    }
}

impl Display for Operator {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Plain(name) | Self::Reduce(name) => name,
            Self::Cast => "Cast",
            Self::Concat => "Concat",
            Self::Transpose(_) => "Transpose",
            Self::Scatter(_) => "ScatterElements",
            Self::Loop(_) => "Loop",
        })
    }
}

impl Display for Form {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(if *self == Self::Dense { "dense" } else { "general" })
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.inputs
            .iter()
            .try_for_each(|(name, input)| writeln!(out, "input {name} = {}", self.describe(&[*input])))?;
        self.write_nodes(out, &self.nodes, 0)?;
        self.outputs.iter().try_for_each(|(name, output)| writeln!(out, "output {name} = {output}"))
    }
}
