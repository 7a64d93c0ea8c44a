//! The `onnx` target: a graph of tensors as an ONNX model, opset 18.

mod messages;

use std::collections::BTreeSet;

use kernel_ir::tensor::{Element, Graph, Node, Operator, Tensor};
use prost::Message;

use self::messages as proto;

const IR_VERSION: i64 = 8;
const OPSET: i64 = 18;

/// Writes the model.
pub fn write(graph: &Graph) -> Vec<u8> {
    let writer = Writer(graph);
    let ends = |ends: &[(String, Tensor)]| ends.iter().map(|&(_, tensor)| tensor).collect::<Vec<_>>();
    let mut main = writer.graph("kernel".into(), &ends(&graph.inputs), &graph.nodes, &ends(&graph.outputs));
    let read: BTreeSet<_> = graph.all_nodes().iter().flat_map(|node| &node.inputs).map(|input| input.0).collect();
    main.initializer = read.into_iter().filter_map(|tensor| writer.constant(Tensor(tensor))).collect();
    let opset_import = vec![proto::OperatorSet { version: OPSET }];
    proto::Model { ir_version: IR_VERSION, producer_name: "kernel-build".into(), graph: Some(main), opset_import }
        .encode_to_vec()
}

/// The number of an element type, and its size.
fn data_type(element: Element) -> (i32, usize) {
    match element {
        Element::F32 => (1, 4),
        Element::I32 => (6, 4),
        Element::I64 => (7, 8),
        Element::Bool => (9, 1),
        Element::F64 => (11, 8),
        Element::U32 => (12, 4),
    }
}

struct Writer<'a>(&'a Graph);

impl Writer<'_> {
    /// Inner tensors have a `/` in their names, which no buffer has.
    fn name(&self, tensor: Tensor) -> String {
        let named = self.0.inputs.iter().chain(&self.0.outputs).find(|(_, it)| *it == tensor);
        named.map_or_else(|| format!("/{tensor}"), |(name, _)| name.clone())
    }

    fn graph(&self, name: String, inputs: &[Tensor], nodes: &[Node], outputs: &[Tensor]) -> proto::Graph {
        proto::Graph {
            node: nodes.iter().map(|node| self.node(node)).collect(),
            name,
            initializer: Vec::new(),
            input: inputs.iter().map(|&input| self.value(input)).collect(),
            output: outputs.iter().map(|&output| self.value(output)).collect(),
        }
    }

    fn value(&self, tensor: Tensor) -> proto::Value {
        let dimension = |&extent: &usize| match &self.0.named_length {
            Some((length, name)) if *length == extent => {
                proto::Dimension { dim_value: None, dim_param: Some(name.clone()) }
            }
            _ => proto::Dimension { dim_value: Some(extent as i64), dim_param: None },
        };
        let shape = Some(proto::Shape { dim: self.0[tensor].shape.iter().map(dimension).collect() });
        let tensor_type = Some(proto::TensorType { elem_type: data_type(self.0[tensor].element).0, shape });
        proto::Value { name: self.name(tensor), r#type: Some(proto::Type { tensor_type }) }
    }

    fn constant(&self, tensor: Tensor) -> Option<proto::Tensor> {
        let (info, (data_type, size)) = (&self.0[tensor], data_type(self.0[tensor].element));
        let raw_data =
            info.constant.as_ref()?.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect();
        Some(proto::Tensor {
            dims: info.shape.iter().map(|&it| it as i64).collect(),
            data_type,
            name: self.name(tensor),
            raw_data,
        })
    }

    fn node(&self, node: &Node) -> proto::Node {
        use proto::Attribute;
        let attribute = match &node.operator {
            Operator::Plain(_) => None,
            Operator::Cast => Some(Attribute::integer("to", data_type(self.0[node.outputs[0]].element).0.into())),
            Operator::Concat => Some(Attribute::integer("axis", 0)),
            Operator::Reduce(_) => Some(Attribute::integer("keepdims", 0)),
            Operator::Transpose(order) => {
                Some(Attribute::integers("perm", order.iter().map(|&axis| axis as i64).collect()))
            }
            Operator::Scatter(reduction) => Some(Attribute::text("reduction", reduction)),
            Operator::Loop(body) => Some(Attribute::graph(
                "body",
                self.graph(self.name(node.outputs[0]), &body.inputs, &body.nodes, &body.outputs),
            )),
        };
        let names = |tensors: &[Tensor]| tensors.iter().map(|&tensor| self.name(tensor)).collect();
        let (op_type, attribute) = (node.operator.to_string(), attribute.into_iter().collect());
        proto::Node { input: names(&node.inputs), output: names(&node.outputs), op_type, attribute }
    }
}
