//! The fields of ONNX's protocol buffer messages that a model of ours has, under ONNX's own names and numbers.

use prost::Message;

#[derive(Clone, Message)]
pub(super) struct Model {
    #[prost(int64, tag = 1)]
    pub(super) ir_version: i64,
    #[prost(string, tag = 2)]
    pub(super) producer_name: String,
    #[prost(message, optional, tag = 7)]
    pub(super) graph: Option<Graph>,
    #[prost(message, repeated, tag = 8)]
    pub(super) opset_import: Vec<OperatorSet>,
}

#[derive(Clone, Message)]
pub(super) struct OperatorSet {
    #[prost(int64, tag = 2)]
    pub(super) version: i64,
}

#[derive(Clone, Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = 1)]
    pub(super) node: Vec<Node>,
    #[prost(string, tag = 2)]
    pub(super) name: String,
    #[prost(message, repeated, tag = 5)]
    pub(super) initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = 11)]
    pub(super) input: Vec<Value>,
    #[prost(message, repeated, tag = 12)]
    pub(super) output: Vec<Value>,
}

#[derive(Clone, Message)]
pub(super) struct Node {
    #[prost(string, repeated, tag = 1)]
    pub(super) input: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    pub(super) output: Vec<String>,
    #[prost(string, tag = 4)]
    pub(super) op_type: String,
    #[prost(message, repeated, tag = 5)]
    pub(super) attribute: Vec<Attribute>,
}

#[derive(Clone, Message)]
pub(super) struct Attribute {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(int64, optional, tag = 3)]
    pub(super) i: Option<i64>,
    #[prost(string, optional, tag = 4)]
    pub(super) s: Option<String>,
    #[prost(message, optional, tag = 6)]
    pub(super) g: Option<Graph>,
    #[prost(int64, repeated, tag = 8)]
    pub(super) ints: Vec<i64>,
    #[prost(int32, tag = 20)]
    pub(super) r#type: i32,
}

#[derive(Clone, Message)]
pub(super) struct Tensor {
    #[prost(int64, repeated, tag = 1)]
    pub(super) dims: Vec<i64>,
    #[prost(int32, tag = 2)]
    pub(super) data_type: i32,
    #[prost(string, tag = 8)]
    pub(super) name: String,
    #[prost(bytes, tag = 9)]
    pub(super) raw_data: Vec<u8>,
}

#[derive(Clone, Message)]
pub(super) struct Value {
    #[prost(string, tag = 1)]
    pub(super) name: String,
    #[prost(message, optional, tag = 2)]
    pub(super) r#type: Option<Type>,
}

#[derive(Clone, Message)]
pub(super) struct Type {
    #[prost(message, optional, tag = 1)]
    pub(super) tensor_type: Option<TensorType>,
}

#[derive(Clone, Message)]
pub(super) struct TensorType {
    #[prost(int32, tag = 1)]
    pub(super) elem_type: i32,
    #[prost(message, optional, tag = 2)]
    pub(super) shape: Option<Shape>,
}

#[derive(Clone, Message)]
pub(super) struct Shape {
    #[prost(message, repeated, tag = 1)]
    pub(super) dim: Vec<Dimension>,
}

#[derive(Clone, Message)]
pub(super) struct Dimension {
    #[prost(int64, optional, tag = 1)]
    pub(super) dim_value: Option<i64>,
    #[prost(string, optional, tag = 2)]
    pub(super) dim_param: Option<String>,
}

impl Attribute {
    pub(super) fn integer(name: &str, number: i64) -> Self {
        Self { name: name.into(), r#type: 2, i: Some(number), ..Self::default() }
    }

    pub(super) fn text(name: &str, text: &str) -> Self {
        Self { name: name.into(), r#type: 3, s: Some(text.into()), ..Self::default() }
    }

    pub(super) fn graph(name: &str, graph: Graph) -> Self {
        Self { name: name.into(), r#type: 5, g: Some(graph), ..Self::default() }
    }

    pub(super) fn integers(name: &str, ints: Vec<i64>) -> Self {
        Self { name: name.into(), r#type: 7, ints, ..Self::default() }
    }
}
