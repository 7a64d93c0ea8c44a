//! Our wording for the validation errors that users meet. The rest keep naga's, less its handles.

use std::error::Error;

use kernel_source::{Diagnostic, Language, Lexer, Span};
use naga::common::wgsl::TypeContext;
use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::valid::{
    CallError, Disalignment, EntryPointError, ExpressionError, FunctionError, GlobalUse, GlobalVariableError,
    TypeError, TypeFlags, ValidationError,
};
use naga::{Expression, Function, GlobalVariable, Handle, Type, TypeInner, WithSpan};

use super::without_handles;
use crate::span_of;

/// Explains an error in `module`, whose spans point into `text`.
pub(crate) fn explain(module: &naga::Module, text: &str, error: &WithSpan<ValidationError>) -> Diagnostic {
    let mut spans = error.spans().map(|&(span, _)| span_of(span)).filter(|span| span.is_known());
    let span = spans.by_ref().last().unwrap_or_default();
    let mut place = Place { module, text, span };
    let ours = match error.as_inner() {
        ValidationError::Type { handle, source, .. } => place.of_type(*handle, source),
        ValidationError::GlobalVariable { handle, source, .. } => place.of_global(*handle, source),
        ValidationError::Function { handle, source, .. } => {
            module.functions.try_get(*handle).ok().and_then(|function| place.of_function(function, source))
        }
        ValidationError::EntryPoint { name, stage, source } => {
            if !place.span.is_known() {
                place.span = find(text, Span::new(0..text.len()), ["fn", name]).unwrap_or_default();
            }
            let entry = module.entry_points.iter().find(|entry| entry.name == *name && entry.stage == *stage);
            entry.and_then(|entry| place.of_entry(entry, source))
        }
        _ => None,
    };
    ours.unwrap_or_else(|| place.in_nagas_words(error.as_inner()))
}

/// The place of two tokens in a row.
fn find(text: &str, within: Span, pair: [&str; 2]) -> Option<Span> {
    let start = within.start as usize;
    let tokens: Vec<_> = Lexer::new(text.get(start..within.end as usize)?, Language::Wgsl).collect();
    let found = tokens.windows(2).find(|found| [found[0].text, found[1].text] == pair)?;
    Some(Span::new(start + found[0].start..start + found[1].end()))
}

struct Place<'a> {
    module: &'a naga::Module,
    text: &'a str,
    span: Span,
}

impl Place<'_> {
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }

    fn in_nagas_words(&self, mut error: &dyn Error) -> Diagnostic {
        while let Some(source) = error.source() {
            error = source;
        }
        let message = error.to_string();
        let Some((_, flags)) = message.split_once("Capabilities(") else {
            return self.error(without_handles(&message));
        };
        let feature = flags.split(')').next().unwrap_or_default().to_lowercase().replace('_', " ");
        let error = self.error(format!("the extension for {feature} is not supported"));
        if feature == "immediates" { error.help("use `var<uniform>`") } else { error }
    }

    fn type_name(&self, ty: Handle<Type>) -> String {
        self.module.to_ctx().type_to_string(ty)
    }

    fn inner_name(&self, inner: &TypeInner) -> String {
        match inner {
            TypeInner::Struct { .. } => "struct".into(),
            _ => self.module.to_ctx().type_resolution_to_string(&naga::proc::TypeResolution::Value(inner.clone())),
        }
    }

    /// The type of an expression, or with `pointee` of what it points at.
    fn type_of(&self, function: &Function, expression: Handle<Expression>, pointee: bool) -> Option<String> {
        let context = ResolveContext::with_locals(self.module, &function.local_variables, &function.arguments);
        let mut types = Typifier::new();
        function.expressions.try_get(expression).ok()?;
        types.grow(expression, &function.expressions, &context).ok()?;
        let ty =
            if pointee { &types.get(expression, &self.module.types).pointer_base_type()? } else { &types[expression] };
        Some(self.module.to_ctx().type_resolution_to_string(ty))
    }

    /// Moves to a member of a struct, and returns its name.
    fn member(&mut self, ty: Handle<Type>, index: u32) -> Option<String> {
        let TypeInner::Struct { members, .. } = &self.module.types[ty].inner else { return None };
        let name = members.get(index as usize)?.name.clone()?;
        self.span = find(self.text, span_of(self.module.types.get_span(ty)), [&name, ":"]).unwrap_or(self.span);
        Some(name)
    }

    /// Something that has a type, or has a type made of it. Arrays and inferred types have no place of their own.
    fn user_of(&self, ty: Handle<Type>) -> Option<Span> {
        let module = self.module;
        let mut types = vec![ty];
        let mut places = Vec::new();
        // A type comes after its parts.
        for (outer, declared) in module.types.iter() {
            let is_made_of_it = match &declared.inner {
                TypeInner::Array { base, .. } | TypeInner::Pointer { base, .. } => types.contains(base),
                TypeInner::Struct { members, .. } => members.iter().any(|member| types.contains(&member.ty)),
                _ => false,
            };
            if is_made_of_it {
                types.push(outer);
                places.push(module.types.get_span(outer));
            }
        }
        let (constants, globals) = (&module.constants, &module.global_variables);
        places.extend(constants.fetch_if(|it| types.contains(&it.ty)).map(|it| constants.get_span(it)));
        places.extend(globals.fetch_if(|it| types.contains(&it.ty)).map(|it| globals.get_span(it)));
        let entries = module.entry_points.iter().map(|entry| &entry.function);
        for function in module.functions.iter().map(|(_, function)| function).chain(entries) {
            let (locals, expressions) = (&function.local_variables, &function.expressions);
            let has_type = |expression: &Expression| match *expression {
                Expression::Compose { ty, .. } | Expression::ZeroValue(ty) => types.contains(&ty),
                Expression::FunctionArgument(index) => types.contains(&function.arguments[index as usize].ty),
                _ => false,
            };
            places.extend(locals.fetch_if(|it| types.contains(&it.ty)).map(|it| locals.get_span(it)));
            places.extend(expressions.fetch_if(has_type).map(|it| expressions.get_span(it)));
        }
        places.into_iter().map(span_of).find(|span| span.is_known())
    }

    fn of_type(&mut self, ty: Handle<Type>, error: &TypeError) -> Option<Diagnostic> {
        if !self.span.is_known() {
            self.span = self.user_of(ty).unwrap_or_default();
        }
        Some(match error {
            TypeError::InvalidDynamicArray(name, _) => {
                self.span = find(self.text, self.span, [name, ":"]).unwrap_or(self.span);
                self.error(format!(
                    "`{name}` is runtime-sized, so it must be the last member of `{}`",
                    self.type_name(ty)
                ))
            }
            TypeError::InvalidArrayBaseType(base) => {
                self.error(format!("`{}` cannot be the element of an array", self.type_name(*base)))
            }
            TypeError::InvalidData(member) => {
                self.error(format!("`{}` cannot be in a struct", self.type_name(*member)))
            }
            TypeError::InvalidArraySize(_) => self.error("an array's length must be at least 1"),
            _ => return None,
        })
    }

    fn of_global(&mut self, global: Handle<GlobalVariable>, error: &GlobalVariableError) -> Option<Diagnostic> {
        let ty = self.type_name(self.module.global_variables.try_get(global).ok()?.ty);
        let unshareable = || {
            self.error(format!("`{ty}` cannot be placed in a buffer"))
                .help("a `bool` has no layout: use a `u32` for it")
        };
        Some(match *error {
            GlobalVariableError::Alignment(_, _, Disalignment::NonHostShareable) => unshareable(),
            GlobalVariableError::MissingTypeFlags { required, seen } => match required - seen {
                missing if missing.contains(TypeFlags::HOST_SHAREABLE) => unshareable(),
                _ => self.error(format!("`{ty}` cannot be placed in this address space")).note(
                    "runtime-sized arrays need `var<storage>`, and atomics `var<storage, read_write>` or `var<workgroup>`",
                ),
            },
            GlobalVariableError::Alignment(_, array, Disalignment::ArrayStride { stride, alignment }) => self
                .error(format!(
                    "the elements of `{}` are {stride} bytes apart, and a uniform needs a multiple of {alignment}",
                    self.type_name(array)
                ))
                .help("use `vec4` elements, or `var<storage>`"),
            GlobalVariableError::Alignment(_, owner, Disalignment::MemberOffset { index, offset, alignment }) => {
                let name = self.member(owner, index)?;
                self.error(format!("`{name}` is at offset {offset}, and a uniform needs a multiple of {alignment}"))
                    .help(format!("give it `@align({alignment})`"))
            }
            GlobalVariableError::Alignment(_, owner, Disalignment::MemberOffsetAfterStruct { index, offset, expected }) => {
                let name = self.member(owner, index)?;
                self.error(format!("`{name}` is at offset {offset}, and after a struct a uniform needs {expected}"))
                    .help("give it `@align(16)`")
            }
            GlobalVariableError::InvalidBinding => {
                self.error("buffers, textures and samplers need `@group` and `@binding`, and nothing else may have them")
            }
            _ => return None,
        })
    }

    fn of_entry(&self, entry: &naga::EntryPoint, error: &EntryPointError) -> Option<Diagnostic> {
        let variables = &self.module.global_variables;
        let (name, stage) = (&entry.name, format!("{:?}", entry.stage).to_lowercase());
        Some(match *error {
            EntryPointError::Function(ref error) => return self.of_function(&entry.function, error),
            EntryPointError::BindingCollision(global) => {
                let at = variables.try_get(global).ok()?.binding?;
                let (group, binding) = (at.group, at.binding);
                let error = self.error(format!("`{name}` uses two variables at group {group}, binding {binding}"));
                let (other, _) = variables.iter().find(|&(other, it)| other != global && it.binding == Some(at))?;
                error.label(span_of(variables.get_span(other)), "this one has the same numbers")
            }
            EntryPointError::InvalidGlobalUsage(global, usage) => {
                let verb = if usage.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC) { "write to" } else { "read" };
                let variable = variables.try_get(global).ok()?.name.as_deref()?;
                self.error(format!("the {stage} stage `{name}` may not {verb} `{variable}`"))
            }
            EntryPointError::ForbiddenStageOperations => {
                self.error(format!("`{name}` does something that a {stage} stage cannot")).note(
                    "barriers need a compute stage; `discard`, derivatives and `textureSample` need a fragment stage",
                )
            }
            EntryPointError::OutOfRangeWorkgroupSize => self.error(format!(
                "a workgroup of `{name}` must have between 1 and {} invocations",
                crate::analyses::MAX_INVOCATIONS
            )),
            _ => return None,
        })
    }

    fn of_function(&self, function: &Function, error: &FunctionError) -> Option<Diagnostic> {
        let name = function.name.as_deref()?;
        let type_of = |expression| self.type_of(function, expression, false);
        Some(self.error(match *error {
            FunctionError::Expression { ref source, .. } => self.of_expression(function, source)?,
            FunctionError::InvalidReturnType { expression, expected_ty } => match (expression, expected_ty) {
                (None, ty) => format!("`{name}` must return a `{}` on every path", self.type_name(ty?)),
                (Some(value), Some(ty)) => {
                    format!("`{name}` returns `{}`, not `{}`", self.type_name(ty), type_of(value)?)
                }
                (Some(_), None) => format!("`{name}` has no return type, so it cannot return a value"),
            },
            FunctionError::InvalidIfType(value) => format!("a condition must be a `bool`, not `{}`", type_of(value)?),
            FunctionError::InvalidSwitchType(value) => format!("`switch` takes an integer, not `{}`", type_of(value)?),
            FunctionError::InvalidStorePointer(_) => {
                let error = self.error("this cannot be assigned to");
                return Some(
                    error.note("uniforms are read-only, and so is storage unless it is declared `read_write`"),
                );
            }
            FunctionError::InvalidStoreTypes { pointer, value } => {
                format!("a `{}` cannot be stored in a `{}`", type_of(value)?, self.type_of(function, pointer, true)?)
            }
            FunctionError::InvalidCall {
                error: CallError::ArgumentType { index, required, seen_expression }, ..
            } => {
                let (given, wanted) = (type_of(seen_expression)?, self.type_name(required));
                format!("argument {} has type `{given}`, but must be `{wanted}`", index + 1)
            }
            FunctionError::InvalidCall { error: CallError::ArgumentCount { required, seen }, .. } => {
                format!("the function takes {required} arguments, but {seen} were given")
            }
            _ => return None,
        }))
    }

    fn of_expression(&self, function: &Function, error: &ExpressionError) -> Option<String> {
        let type_of = |expression| self.type_of(function, expression, false);
        Some(match *error {
            ExpressionError::InvalidBinaryOperandTypes { op, lhs_expr, rhs_expr, .. } => {
                let operator = naga::back::binary_operation_str(op);
                format!("`{operator}` cannot take `{}` and `{}`", type_of(lhs_expr)?, type_of(rhs_expr)?)
            }
            ExpressionError::InvalidUnaryOperandType(_, value) => {
                format!("this operator cannot take `{}`", type_of(value)?)
            }
            ExpressionError::InvalidIndexType(index) => {
                format!("an index must be an integer, not `{}`", type_of(index)?)
            }
            ExpressionError::InvalidBaseType(base) => format!("`{}` cannot be indexed", type_of(base)?),
            ExpressionError::NegativeIndex(_) => "this index is negative".into(),
            ExpressionError::IndexOutOfBounds(_, index) => format!("index {index} is out of range"),
            ExpressionError::InvalidArrayType(_) => "`arrayLength` takes a pointer to a runtime-sized array".into(),
            ExpressionError::InvalidArgumentType(_, index, value) => {
                format!("argument {} cannot have type `{}`", index + 1, type_of(value)?)
            }
            ExpressionError::SelectValuesTypeMismatch { ref accept, ref reject } => {
                format!(
                    "`select` cannot choose between `{}` and `{}`",
                    self.inner_name(reject),
                    self.inner_name(accept)
                )
            }
            ExpressionError::SelectConditionNotABool { ref actual } => {
                format!("the condition of this `select` cannot be `{}`", self.inner_name(actual))
            }
            ExpressionError::ShiftAmountTooLarge { ref lhs_type, .. } => {
                format!("this shifts by more bits than `{}` has", self.inner_name(lhs_type))
            }
            ExpressionError::DivideByZero => "division by a constant zero".into(),
            _ => return None,
        })
    }
}
