//! One whole launch as a graph of tensors, for tool chains that take graphs and no kernels.
//!
//! Running all invocations in lockstep is a legal schedule for a race-free kernel that never waits in a loop. So a value
//! becomes a tensor with one element per invocation, and a barrier becomes nothing.
//!
//! The launch fixes the grid, the lengths and the uniforms, so whatever does not depend on data is computed here, for
//! every invocation. Where the indices that come of that are a strided view, no gather or scatter is needed.

mod compute;
mod control;
mod graph;
mod lanes;
mod length;
mod memory;
mod sums;
mod view;

use kernel_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

pub use self::graph::*;
use self::lanes::{Frame, Lanes};
use crate::interface::Capability;
use crate::interface::{self, Binding, ResourceType, Scalar};
use crate::ssa::{self, Kernel, MemoryId, Space};
use crate::{FloatMode, Language, Module};

/// The most invocations of a launch, and the most entries of any table that is computed for it.
const MAX_LANES: usize = 1 << 24;

type Result<T> = std::result::Result<T, Diagnostic>;

/// What a graph is fixed to.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The size of the grid in workgroups.
    pub groups: [u32; 3],
    /// The arguments, in the order of [`Module::resources`].
    pub buffers: Vec<Buffer>,
    /// The scalars of uniforms that stay inputs of the graph, such as `params.a`.
    pub open_fields: Vec<String>,
    /// A name for the length of an elementwise kernel's buffers, which then stays open.
    pub named_length: Option<String>,
    /// Whether a loop that sums floats may become a reduction or a matrix product, which add in another order.
    pub reorder_sums: bool,
    /// Whether the general form is an error.
    pub require_dense: bool,
}

/// One argument of a [`Launch`].
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Its size.
    pub bytes: u32,
    /// Its content, if it is a uniform.
    pub uniform: Option<Vec<u8>>,
}

struct Translator<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    launch: &'a Launch,
    graph: Graph,
    /// The invocations that run, from the whole grid down to those of the innermost `if`.
    frames: Vec<Frame>,
    /// What each memory holds by now, as a flat tensor.
    memories: Vec<Option<Tensor>>,
    /// The open fields, by their uniform and offset.
    fields: FxHashMap<(usize, u32), Tensor>,
    /// How often each value is read.
    uses: Vec<u32>,
    /// How many `Loop` operators are open.
    open_loops: u32,
}

/// Translates the only entry point of a module that has no overrides left.
///
/// # Errors
/// At the first thing that has no exact translation, or that is not dense if that is required.
pub fn translate(module: &Module, float: FloatMode, launch: &Launch) -> Result<Graph> {
    let (kernel, entry) = (ssa::lower(module, 0, float)?, module.entry_point(0));
    Capability::refusal_elsewhere(&entry.capabilities, "onnx").map_or(Ok(()), Err)?;
    let mut extents = launch.groups.iter().chain(&kernel.workgroup_size);
    let lanes =
        extents.try_fold(1usize, |all, &extent| all.checked_mul(extent as usize).filter(|&all| all <= MAX_LANES));
    let lanes = lanes
        .ok_or_else(|| Diagnostic::error(entry.span, format!("a graph can have at most {MAX_LANES} invocations")))?;
    let mut translator = Translator {
        module,
        kernel: &kernel,
        launch,
        graph: Graph::new(entry.span),
        frames: vec![Frame::whole(lanes)],
        memories: vec![None; kernel.memories.len()],
        fields: FxHashMap::default(),
        uses: kernel.use_counts(&kernel.body),
        open_loops: 0,
    };
    let buffers = translator.declare_buffers(&entry.bindings)?;
    launch.open_fields.iter().try_for_each(|path| translator.open_field(&entry.bindings, path))?;
    if lanes > 0 {
        translator.block(&kernel.body, &Lanes::truth(true))?;
    }
    for (index, name, element) in buffers.into_iter().filter(|(index, ..)| kernel.memories[*index].is_writable()) {
        let Some(content) = translator.memories[index] else { continue };
        let output = translator.export(content, element);
        translator.graph.add_output(format!("{name}_out"), output);
    }
    let mut graph = translator.graph;
    graph.remove_dead_nodes();
    if let Some(name) = &launch.named_length {
        graph.named_length = Some((length::prove_elementwise(&kernel, launch, lanes, entry.span)?, name.clone()));
    }
    match graph.first_general_node() {
        Some(node) if launch.require_dense => {
            let error =
                Diagnostic::error(node.span, format!("this needs a `{}`, so the graph is not dense", node.operator));
            let may_reorder = matches!(node.operator, Operator::Loop(_)) && !launch.reorder_sums;
            Err(if may_reorder { error.help("a loop that only sums is dense if sums may be reordered") } else { error })
        }
        _ => Ok(graph),
    }
}

/// The first scalar of a type.
fn first_scalar(ty: &interface::Type) -> Option<Scalar> {
    use interface::Type::*;
    match ty {
        Scalar(scalar) | Atomic(scalar) | Vector { scalar, .. } | Matrix { scalar, .. } => Some(*scalar),
        Array { element, .. } => first_scalar(element),
        Struct(layout) => first_scalar(&layout.fields.first()?.ty),
    }
}

fn element_of(scalar: Option<Scalar>, span: Span) -> Result<Element> {
    match scalar {
        Some(Scalar::F32) => Ok(Element::F32),
        Some(Scalar::I32) => Ok(Element::I32),
        Some(Scalar::U32) => Ok(Element::U32),
        _ => Err(Diagnostic::error(span, "a graph's inputs can only hold `f32`, `i32` or `u32`")),
    }
}

impl Translator<'_> {
    fn refuse(&self, what: &str) -> Diagnostic {
        Diagnostic::error(self.graph.span, format!("{what} cannot be translated to a graph"))
    }

    /// Whether `min` and `max` must pass over a NaN, which WGSL leaves open.
    fn skips_nans(&self) -> bool {
        self.module.language == Language::Rust
    }

    /// Makes an input of each storage buffer, and returns its place, name and element.
    fn declare_buffers(&mut self, bindings: &[Binding]) -> Result<Vec<(usize, String, Element)>> {
        let mut buffers = Vec::new();
        for (index, Binding { variable, .. }) in bindings.iter().enumerate() {
            let least = self.kernel.memories[index].bytes;
            let given = self
                .launch
                .buffers
                .get(index)
                .filter(|it| it.uniform.as_ref().map_or(it.bytes as usize, Vec::len) >= least as usize);
            let too_short =
                || Diagnostic::error(variable.span, format!("`{}` needs at least {least} bytes", variable.name));
            let bytes = given.ok_or_else(too_short)?.bytes;
            if let ResourceType::Storage { ty, .. } = &variable.ty {
                let element = element_of(first_scalar(ty), variable.span)?;
                let input = self.graph.add_input(variable.name.clone(), element, vec![bytes as usize / 4]);
                self.memories[index] = Some(self.import(input));
                buffers.push((index, variable.name.clone(), element));
            }
        }
        Ok(buffers)
    }

    fn open_field(&mut self, bindings: &[Binding], path: &str) -> Result<()> {
        let mut names = path.split('.');
        let root = names.next();
        let found = bindings.iter().enumerate().find_map(|(index, Binding { variable, .. })| match &variable.ty {
            ResourceType::Uniform(ty) if Some(variable.name.as_str()) == root => Some((index, 0, ty)),
            _ => None,
        });
        let found = names.fold(found, |found, name| {
            let (index, offset, interface::Type::Struct(layout)) = found? else { return None };
            layout.fields.iter().find(|field| field.name == name).map(|field| (index, offset + field.offset, &field.ty))
        });
        let Some((index, offset, interface::Type::Scalar(scalar))) = found else {
            return Err(Diagnostic::error(
                self.graph.span,
                format!("`{path}` is not a scalar in one of the kernel's uniforms"),
            ));
        };
        if !self.fields.contains_key(&(index, offset)) {
            let input = self.graph.add_input(path.to_owned(), element_of(Some(*scalar), self.graph.span)?, Vec::new());
            let held = self.import(input);
            self.fields.insert((index, offset), held);
        }
        Ok(())
    }

    /// The 32-bit words of a uniform or a table.
    fn fixed_words(&self, memory: MemoryId) -> Option<Vec<u32>> {
        match &self.kernel[memory].space {
            Space::Table(cells) => Some(cells.iter().map(|&bits| bits as u32).collect()),
            _ => {
                let bytes = self.launch.buffers.get(memory.index())?.uniform.as_ref()?;
                Some(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
            }
        }
    }
}
