//! Entry points, whose signature is the layout.

use std::rc::Rc;

use kernel_source::Diagnostic;
use naga::{
    AddressSpace, ArraySize, BinaryOperator, Expression, GlobalVariable, Handle, StorageAccess, Type, TypeInner,
};

use super::actors::{actor_parameters, is_actor};
use super::helpers::PackedBuffer;
use super::layout::{Layout, LayoutKind, Space};
use super::value::{Memory, MemoryKind, Place, Scalar, Storage, Value};
use super::{Lowerer, Stop};
use crate::INTRINSIC_PREFIX;
use crate::interface::{Entry, Handler, ResourceType, Stage, Variable};
use crate::rust::tree::{Body, Callee, Pattern, PatternKind};
use crate::rust::ty::{Head, Prim, Ty};
use crate::rust::{Result, check, host};

/// The invocations of a workgroup whose size is not given.
const DEFAULT_WORKGROUP: u32 = 64;

/// The parameters of one entry point so far.
pub(super) struct Parameters<'n> {
    entry: &'n str,
    names: Vec<String>,
    bindings: u32,
}

fn is_handle(ty: &Ty) -> bool {
    matches!(ty.library_name(), Some("Texture" | "StorageTexture" | "Sampler"))
}

impl Lowerer<'_> {
    /// Keeps the bindings of these entry points apart from those of intrinsics.
    pub(in crate::rust) fn reserve_bindings(&mut self, kernels: &[Callee]) {
        let count = |body: Rc<Body>| body.params.len() + actor_parameters(&body).count() * Handler::QUEUE_BINDINGS;
        let counts = kernels.iter().flat_map(|kernel| self.program.body(kernel)).map(count);
        self.helpers.free_binding = counts.max().unwrap_or(0) as u32;
    }

    pub(in crate::rust) fn entry_point(&mut self, kernel: &Callee) -> Result<()> {
        let def = &kernel.def;
        (self.span, self.steps, self.depth, self.code) = (def.span, 0, 0, Default::default());
        self.frames.clear();
        self.exits.clear();
        self.refuse_reserved(&def.name)?;
        let body = self.program.body(kernel).map_err(|error| self.in_instance(error, kernel))?;
        let (stage, result) =
            (def.kernel.as_ref().map_or(Stage::Compute, |kernel| kernel.stage), body.resolve(&body.result));
        if stage == Stage::Compute && result != Ty::unit() {
            return Err(self.error("a kernel returns nothing").help("write results to a `&mut [T]`"));
        }
        let workgroup_size = if stage == Stage::Compute { self.workgroup_size(kernel)? } else { [0; 3] };
        (self.code.workgroup_size, self.code.stage) = (workgroup_size, stage);
        let mut parameters = Parameters { entry: &def.name, names: Vec::new(), bindings: 0 };
        let queues = self.queues(&body, &mut parameters)?;
        let arguments =
            body.params.iter().map(|param| self.parameter(&body, param, &mut parameters)).collect::<Result<_>>()?;
        self.span = def.span;
        let value = match &queues {
            Some(queues) => self.reside(queues, body, kernel, arguments),
            None => self.inline(&body, Some(kernel), arguments),
        };
        self.span = def.span;
        if let Err(Stop::Error(error)) =
            value.and_then(|value| if stage == Stage::Compute { Ok(()) } else { self.stage_output(value, &result) })
        {
            return Err(error);
        }
        self.module.entry_points.push(naga::EntryPoint {
            name: def.name.clone(),
            stage: match stage {
                Stage::Compute => naga::ShaderStage::Compute,
                Stage::Vertex => naga::ShaderStage::Vertex,
                Stage::Fragment => naga::ShaderStage::Fragment,
            },
            early_depth_test: None,
            workgroup_size,
            workgroup_size_overrides: None,
            function: naga::Function { name: Some(def.name.clone()), ..std::mem::take(&mut self.code).finish() },
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        let handler = queues.map(|queues| queues.handler);
        self.declarations.entries.push(Entry {
            name: def.name.clone(),
            docs: def.docs.clone(),
            span: def.span,
            handler,
        });
        Ok(())
    }

    fn refuse_reserved(&self, name: &str) -> Result<()> {
        match name.starts_with(INTRINSIC_PREFIX) {
            true => Err(self.error(format!("names that start with `{INTRINSIC_PREFIX}` are reserved"))),
            false => Ok(()),
        }
    }

    fn workgroup_size(&self, kernel: &Callee) -> Result<[u32; 3]> {
        let mut size = [DEFAULT_WORKGROUP, 1, 1];
        for (axis, written) in size.iter_mut().zip(kernel.def.kernel.iter().flat_map(|kernel| &kernel.workgroup)) {
            let value = check::integer_beside(self.program, kernel, written)?;
            *axis = u32::try_from(value).ok().filter(|value| (1..=1024).contains(value)).ok_or_else(|| {
                let span = self.program.origin(kernel.def.scope).of(written);
                Diagnostic::error(span, format!("an axis of a workgroup has 1 to 1024 invocations, not {value}"))
            })?;
        }
        Ok(size)
    }

    fn parameter(&mut self, body: &Body, param: &Pattern, parameters: &mut Parameters<'_>) -> Result<Value> {
        self.span = param.span;
        let name = match param.kind {
            PatternKind::Bind { local, .. } => body.locals[local].name.clone(),
            _ => format!("arg{}", parameters.names.len()),
        };
        self.refuse_reserved(&name)?;
        if parameters.names.contains(&name) {
            return Err(self.error(format!("two parameters are called `{name}`")));
        }
        parameters.names.push(name.clone());
        let ty = body.resolve(&param.ty);
        self.check_stage(&ty)?;
        match (&ty, ty.target()) {
            _ if is_actor(&ty) || matches!(ty.library_name(), Some("Thread" | "Vertex" | "Fragment")) => {
                Ok(Value::unit())
            }
            (_, Some(target)) if is_actor(target) => {
                Err(self.error("an actor is passed by value").help(format!("write `{target}`")))
            }
            (Ty::Of(_, content), _) if ty.library_name() == Some("In") => self.stage_input(&name, &content[0]),
            _ if is_handle(&ty) => {
                let (inner, resource) = self.handle_type(&ty)?;
                let ty = self.add_type(None, inner);
                let (_, handle) = self.global(&name, AddressSpace::Handle, ty, Some(resource), parameters);
                Ok(self.numbered(handle))
            }
            (_, Some(target)) if is_handle(target) => {
                Err(self.error("textures and samplers are passed by value").help(format!("write `{target}`")))
            }
            (Ty::Of(Head::Shared, _), _) => {
                Err(self.error("workgroup memory is borrowed").help(format!("write `&mut {ty}`")))
            }
            (_, Some(Ty::Of(Head::Shared, content))) => self.workgroup_memory(&name, &content[0], parameters),
            (Ty::Of(head, _), Some(content)) => self.buffer(&name, content, *head == Head::RefMut, parameters),
            _ => self.uniform(&name, &ty, parameters),
        }
    }

    /// Refuses a parameter that belongs to another stage.
    pub(super) fn check_stage(&self, ty: &Ty) -> Result<()> {
        let stage = self.code.stage;
        let (fits, why) = match (ty.library_name(), ty.target()) {
            (Some("Thread"), _) => (stage == Stage::Compute, "only a `#[kernel]` has barriers and subgroups"),
            (_, Some(Ty::Of(Head::Shared, _))) => (stage == Stage::Compute, "only a `#[kernel]` has workgroup memory"),
            _ if is_actor(ty) => (stage == Stage::Compute, "only a `#[kernel]` can stay resident"),
            (Some("Vertex"), _) => (stage == Stage::Vertex, "it is for a `#[vertex]` function"),
            (Some("Fragment"), _) => (stage == Stage::Fragment, "it is for a `#[fragment]` function"),
            (Some("In"), _) => (stage != Stage::Compute, "it is for a `#[vertex]` or `#[fragment]` function"),
            _ => return Ok(()),
        };
        if fits { Ok(()) } else { Err(self.error(format!("a {} stage cannot take a `{ty}`", stage.name())).note(why)) }
    }

    /// Adds a global variable, and declares it to the host if it has a binding.
    fn global(
        &mut self,
        name: &str,
        space: AddressSpace,
        ty: Handle<Type>,
        resource: Option<ResourceType>,
        parameters: &mut Parameters<'_>,
    ) -> (Handle<GlobalVariable>, Handle<Expression>) {
        let mut unique = name.to_owned();
        while self.module.global_variables.iter().any(|(_, other)| other.name.as_ref() == Some(&unique)) {
            unique = format!("{unique}_of_{}", parameters.entry);
        }
        let binding = parameters.bindings;
        let global = self.add_global(unique.clone(), space, resource.is_some().then_some(binding), ty);
        // Each stage numbers its bindings from 0, so the two of a pipeline need a group each.
        let group = u32::from(self.code.stage == Stage::Fragment);
        if let Some(place) = &mut self.module.global_variables[global].binding {
            place.group = group;
        }
        let expression = self.declare(Expression::GlobalVariable(global));
        if let Some(ty) = resource {
            parameters.bindings += 1;
            let (name, span) = (name.to_owned(), self.span);
            // A named expression counts as a use, so the host passes every parameter whatever the body does.
            self.code.function.named_expressions.insert(expression, name.clone());
            self.declarations.variables.push(Variable {
                name,
                global: unique,
                docs: String::new(),
                span,
                group,
                binding,
                ty,
            });
        }
        (global, expression)
    }

    pub(super) fn workgroup_memory(
        &mut self,
        name: &str,
        content: &Ty,
        parameters: &mut Parameters<'_>,
    ) -> Result<Value> {
        let layout = self.layout(content, Space::Local)?;
        let (_, expression) = self.global(name, AddressSpace::WorkGroup, layout.naga, None, parameters);
        Ok(Value::Ref(Place::new(Storage::Memory(Memory { expression, layout, kind: MemoryKind::Workgroup }))))
    }

    pub(super) fn uniform(&mut self, name: &str, ty: &Ty, parameters: &mut Parameters<'_>) -> Result<Value> {
        let resource = ResourceType::Uniform(host::binding_type(self, ty, Space::Uniform)?);
        let layout = self.layout(ty, Space::Uniform)?;
        if layout.has_atomics {
            return Err(self.error("a uniform cannot hold atomics").help(format!("take a `&{ty}`, which is a buffer")));
        }
        if layout.unit < 4 {
            let error = self.error("a uniform cannot hold numbers of less than 32 bits");
            return Err(error.help(format!("use `u32`, `i32` or `f32`, or take a `&{ty}`, which is a buffer")));
        }
        let (_, expression) = self.global(name, AddressSpace::Uniform, layout.naga, Some(resource), parameters);
        match self.read(&Memory { expression, layout, kind: MemoryKind::Uniform }) {
            Err(Stop::Error(error)) => Err(error),
            result => Ok(result.unwrap_or(Value::Absent)),
        }
    }

    pub(super) fn buffer(
        &mut self,
        name: &str,
        content: &Ty,
        mutable: bool,
        parameters: &mut Parameters<'_>,
    ) -> Result<Value> {
        let ty = host::binding_type(self, content, Space::Buffer)?;
        let layout = self.layout(content, Space::Buffer)?;
        let writable = mutable || layout.has_atomics;
        let access = if writable { StorageAccess::LOAD | StorageAccess::STORE } else { StorageAccess::LOAD };
        let (space, resource) = (AddressSpace::Storage { access }, Some(ResourceType::Storage { ty, writable }));
        let stride = if let LayoutKind::Array { len: None, stride, .. } = layout.kind { Some(stride) } else { None };
        let (storage, len) = if layout.unit < 4 {
            let words = self.words_type(&layout, writable)?;
            let (global, _) = self.global(name, space, words, resource, parameters);
            let buffer = Rc::new(PackedBuffer { global, writable, unit: layout.unit });
            let len = stride.map(|stride| {
                let units = self.packed_len(&buffer, buffer.unit);
                self.binary(BinaryOperator::Divide, units, Scalar::index((stride / buffer.unit) as usize))
            });
            (Storage::Packed { buffer, offset: Scalar::index(0), layout }, len)
        } else {
            let (_, expression) = self.global(name, space, layout.naga, resource, parameters);
            let len = stride.map(|_| Scalar::computed(Prim::Usize, self.emit(Expression::ArrayLength(expression))));
            (Storage::Memory(Memory { expression, layout, kind: MemoryKind::Buffer { writable } }), len)
        };
        let place = Place::new(storage);
        Ok(Value::Ref(len.map_or(place.clone(), |len| self.window(place, Scalar::index(0), len))))
    }

    /// What naga takes a packed buffer for.
    fn words_type(&mut self, layout: &Layout, writable: bool) -> Result<Handle<Type>> {
        if layout.has_atomics {
            return Err(self
                .error("a buffer cannot hold both atomics and numbers of less than 32 bits")
                .help("use two buffers"));
        }
        let word = naga::Scalar::U32;
        let base = self.add_type(None, if writable { TypeInner::Atomic(word) } else { TypeInner::Scalar(word) });
        Ok(self.add_type(None, TypeInner::Array { base, size: ArraySize::Dynamic, stride: 4 }))
    }
}
