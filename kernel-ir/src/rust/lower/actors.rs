//! Handlers: kernels that take an `Actor`, and that the library's `reside` calls for each message.

use std::rc::Rc;

use kernel_source::Span;
use naga::{BinaryOperator as Op, Expression, Statement};

use super::entry::Parameters;
use super::layout::{Layout, LayoutKind, Space};
use super::memory::unsigned;
use super::value::{Memory, MemoryKind, Place, Scalar, Storage, Value};
use super::{Flow, Lowerer, Stop};
use crate::interface::{Handler, Type};
use crate::rust::tree::{Body, Callee, Pattern};
use crate::rust::ty::{Head, Prim, Ty};
use crate::rust::{Result, host};
use crate::{BOARD, Intrinsic, Signal};

/// The most bytes in a message. Each invocation holds all of it.
const MAX_MESSAGE_BYTES: u32 = 1024;
/// The words of the library's board that are not the message.
const BOARD_EXTRA_WORDS: u32 = 7;

const SIGNALS: [(&str, Signal); 3] =
    [("signal_yield", Signal::Yield), ("signal_park", Signal::Park), ("signal_wake", Signal::Wake)];

/// A handler whose loop is being lowered.
#[derive(Clone)]
pub(super) struct Resident {
    pub is_broadcast: bool,
    body: Rc<Body>,
    callee: Callee,
    /// The position of the actor among `arguments`.
    position: usize,
    arguments: Vec<Value>,
}

/// What `reside` takes, and what the host sees of it.
pub(super) struct Queues {
    pub handler: Handler,
    span: Span,
    position: usize,
    messages: Vec<Ty>,
    arguments: Vec<Value>,
}

pub(super) fn is_actor(ty: &Ty) -> bool {
    matches!(ty.library_name(), Some("Actor" | "Broadcast"))
}

/// The parameters that make a kernel a handler, with their positions.
pub(super) fn actor_parameters(body: &Body) -> impl Iterator<Item = (usize, &Pattern)> {
    body.params.iter().enumerate().filter(|(_, param)| is_actor(&body.resolve(&param.ty)))
}

impl Lowerer<'_> {
    /// Declares the bindings of a handler's queues, which come before its own.
    pub(super) fn queues(&mut self, body: &Body, parameters: &mut Parameters<'_>) -> Result<Option<Queues>> {
        let mut actors = actor_parameters(body);
        let Some((position, actor)) = actors.next() else { return Ok(None) };
        if let Some((_, second)) = actors.next() {
            self.span = second.span;
            return Err(self.error("a kernel can take only one `Actor` or `Broadcast`"));
        }
        self.span = actor.span;
        let ty = body.resolve(&actor.ty);
        self.check_stage(&ty)?;
        let messages = ty.adt().map_or(Vec::new(), |(_, arguments)| arguments.to_vec());
        let (request, reply) = (self.message_type(&messages[0])?, self.message_type(&messages[1])?);

        let (word, wide) = (Ty::Prim(Prim::U32), Ty::Prim(Prim::U64));
        let queue = Ty::of(Head::Slice, [Ty::of(Head::Atomic, [wide.clone()])]);
        let board_words = BOARD_EXTRA_WORDS + self.wire_words(&messages[0])?.max(self.wire_words(&messages[1])?);
        let board = Ty::of(Head::Array, [wide.clone(), Ty::Const(board_words.into())]);
        let is_broadcast = ty.library_name() == Some("Broadcast");
        let arguments = vec![
            Scalar::truth(is_broadcast).into(),
            self.uniform("actor_settings", &Ty::of(Head::Vector, [word.clone(), Ty::Const(3)]), parameters)?,
            self.buffer("actor_routes", &Ty::of(Head::Slice, [word.clone()]), false, parameters)?,
            self.buffer("actor_mailboxes", &queue, false, parameters)?,
            self.buffer("actor_rings", &queue, false, parameters)?,
            self.workgroup_slice(BOARD, &board, parameters)?,
            self.workgroup_memory("actor_note", &wide, parameters)?,
            self.workgroup_memory("actor_nearest", &Ty::of(Head::Atomic, [word]), parameters)?,
        ];
        let handler = Handler { request, reply, is_broadcast };
        Ok(Some(Queues { handler, span: actor.span, position, messages, arguments }))
    }

    fn message_type(&mut self, ty: &Ty) -> Result<Option<Type>> {
        if *ty == Ty::unit() {
            return Ok(None);
        }
        if ty.target().is_some() {
            return Err(self
                .error("a message cannot be a reference")
                .help("keep the data in a buffer, and send an index"));
        }
        let on_host = host::binding_type(self, ty, Space::Buffer)?;
        let layout = self.layout(ty, Space::Buffer)?;
        if layout.has_atomics || on_host.is_runtime_sized() {
            return Err(self.error(format!("a message is a plain value, and `{ty}` is not")));
        }
        if layout.size > MAX_MESSAGE_BYTES {
            let error =
                self.error(format!("a message has at most {MAX_MESSAGE_BYTES} bytes, and `{ty}` has {}", layout.size));
            return Err(error.help("keep the data in a buffer, and send an index"));
        }
        Ok(Some(on_host))
    }

    fn wire_words(&mut self, ty: &Ty) -> Result<u32> {
        Ok(if *ty == Ty::unit() { 0 } else { self.layout(ty, Space::Buffer)?.size.div_ceil(4) })
    }

    fn workgroup_slice(&mut self, name: &str, array: &Ty, parameters: &mut Parameters<'_>) -> Result<Value> {
        let Value::Ref(place) = self.workgroup_memory(name, array, parameters)? else { unreachable!("it is borrowed") };
        Ok(Value::Ref(self.window(place, Scalar::index(0), Scalar::index(array.len().unwrap_or(0)))))
    }

    /// Writes the loop that calls a handler for each message.
    pub(super) fn reside(
        &mut self,
        queues: &Queues,
        body: Rc<Body>,
        kernel: &Callee,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        let (is_broadcast, position) = (queues.handler.is_broadcast, queues.position);
        self.code.resident = Some(Resident { is_broadcast, body, callee: kernel.clone(), position, arguments });
        self.span = queues.span;
        self.call_library("reside", queues.messages.clone(), queues.arguments.clone())
    }

    /// The intrinsics of the library's `actors.rs`.
    pub(super) fn actor_intrinsic(&mut self, name: &str, types: &[Ty], arguments: &[Value]) -> Flow<Option<Value>> {
        if let Some(&(_, signal)) = SIGNALS.iter().find(|(known, _)| *known == name) {
            self.call_native(Intrinsic::Signal(signal), None);
            return Ok(Some(Value::unit()));
        }
        Ok(Some(match name {
            "handler" => {
                let mut resident = self.code.resident.clone().expect("only `reside` calls a handler");
                resident.arguments[resident.position] = arguments[0].clone();
                self.inline(&resident.body, Some(&resident.callee), resident.arguments)?
            }
            "timer" => self.call_native(Intrinsic::Timer, Some(Prim::U64)).map_or(Value::Absent, Value::from),
            "wire_words" => Scalar::index(self.wire_words(&types[0])? as usize).into(),
            "to_wire" => self.write_wire(arguments[0].target()?, &arguments[1], &types[0])?,
            "from_wire" => {
                let layout = self.layout(&types[0], Space::Buffer)?;
                self.read_wire(arguments[0].target()?, &layout, 0)?
            }
            "snapshot" => self.snapshot(arguments[0].target()?)?,
            _ => return Ok(None),
        }))
    }

    fn snapshot(&mut self, array: &Place) -> Flow<Value> {
        let Storage::Memory(memory) = &*array.root else { return Err(Stop::Diverged) };
        let result = self.declare(Expression::WorkGroupUniformLoadResult { ty: memory.layout.naga });
        self.statement(Statement::WorkGroupUniformLoad { pointer: memory.expression, result });
        let copy = Storage::Memory(Memory { expression: result, kind: MemoryKind::Loaded, ..memory.clone() });
        Ok(Value::Ref(Place { window: array.window, ..Place::new(copy) }))
    }

    fn wire_word(&mut self, words: &Place, index: u32) -> Place {
        self.element(words.clone(), Scalar::index(index as usize), Ty::Prim(Prim::U64))
    }

    fn read_wire(&mut self, words: &Place, layout: &Layout, offset: u32) -> Flow<Value> {
        let LayoutKind::Scalar { prim, .. } = layout.kind else {
            let parts = parts(layout).into_iter().map(|(at, part)| self.read_wire(words, part, offset + at));
            return parts.collect::<Flow<_>>().map(Value::parts);
        };
        let mut bits = Scalar::of(unsigned(layout.size), 0);
        for half in 0..layout.size.div_ceil(4) {
            let place = self.wire_word(words, offset / 4 + half);
            let word = self.load_from(&place.root, &place.steps)?.scalar()?;
            let word = self.convert(word, Prim::U32);
            let lowered = self.binary(Op::ShiftRight, word, shift(offset % 4));
            let piece = self.convert(lowered, bits.prim);
            let piece = self.binary(Op::ShiftLeft, piece, shift(4 * half));
            bits = self.binary(Op::InclusiveOr, bits, piece);
        }
        Ok(self.scalar_of_bits(bits, prim).into())
    }

    fn write_wire(&mut self, words: &Place, value: &Value, ty: &Ty) -> Flow<Value> {
        let layout = self.layout(ty, Space::Buffer)?;
        let mut encoded = vec![Scalar::of(Prim::U32, 0); self.wire_words(ty)? as usize];
        self.encode(value, &layout, 0, &mut encoded)?;
        for (index, word) in (0..).zip(encoded) {
            let (place, word) = (self.wire_word(words, index), self.convert(word, Prim::U64));
            self.store_in(&place.root, &place.steps, &word.into())?;
        }
        Ok(Value::unit())
    }

    fn encode(&mut self, value: &Value, layout: &Layout, offset: u32, words: &mut [Scalar]) -> Flow<()> {
        let Value::Scalar(scalar) = value else {
            let values = self.split(value)?;
            let mut parts = values.iter().zip(parts(layout));
            return parts.try_for_each(|(value, (at, part))| self.encode(value, part, offset + at, words));
        };
        let bits = self.reinterpret(*scalar, unsigned(layout.size));
        for half in 0..layout.size.div_ceil(4) {
            let piece = self.binary(Op::ShiftRight, bits, shift(4 * half));
            let piece = self.convert(piece, Prim::U32);
            let (raised, word) =
                (self.binary(Op::ShiftLeft, piece, shift(offset % 4)), &mut words[(offset / 4 + half) as usize]);
            *word = self.binary(Op::InclusiveOr, *word, raised);
        }
        Ok(())
    }
}

fn shift(bytes: u32) -> Scalar {
    Scalar::of(Prim::U32, (8 * bytes).into())
}

/// The parts of an array or struct, with their offsets.
fn parts(layout: &Layout) -> Vec<(u32, &Layout)> {
    match &layout.kind {
        LayoutKind::Scalar { .. } => Vec::new(),
        LayoutKind::Array { element, len, stride, .. } => {
            (0..len.unwrap_or(0)).map(|at| (at * stride, &**element)).collect()
        }
        LayoutKind::Struct(fields) => fields.iter().map(|(offset, field)| (*offset, &**field)).collect(),
    }
}
