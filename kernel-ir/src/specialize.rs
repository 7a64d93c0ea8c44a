//! Makes a variant of an entry point by giving its overrides values.

use std::borrow::Cow;
use std::sync::Arc;

use kernel_source::Diagnostic;
use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::{ArraySize, TypeInner};

use crate::analyses::{check_limits, overrides_used, reach};
use crate::interface::{Override, Scalar, ScalarValue};
use crate::{Module, span_of, validate};

/// Why an entry point cannot be specialised.
#[derive(Clone, Debug)]
pub enum SpecializeError {
    /// A value was given for a name that is no override of the file.
    Unknown {
        /// That name.
        name: String,
        /// The names of the overrides.
        known: Vec<String>,
    },
    /// The entry point uses an override that has no initialiser and was given no value.
    Missing(Box<Override>),
    /// A value is not one of its override's type, such as a fraction for an integer.
    Mismatch(Box<Override>, ScalarValue),
    /// With these values the kernel is wrong: its workgroup is empty or too large, or it divides by a constant zero.
    Invalid(Diagnostic),
}

impl SpecializeError {
    /// The error, at its place in the kernel if it has one.
    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            Self::Unknown { name, known } => {
                let error = Diagnostic::error(kernel_source::Span::default(), format!("there is no override `{name}`"));
                error.help(kernel_source::suggest(name, known))
            }
            Self::Missing(declared) => {
                Diagnostic::error(declared.span, format!("override `{}` has no value", declared.name))
                    .help("give it a default, or a value in a variant in kernels.toml")
            }
            Self::Mismatch(declared, value) => {
                let (name, ty) = (&declared.name, declared.ty.name());
                let cause = match (value, declared.ty) {
                    (ScalarValue::Bool(_), _) | (_, Scalar::Bool) => "is of another type",
                    (ScalarValue::Float(value), Scalar::I32 | Scalar::U32) if value.fract() != 0.0 => "is a fraction",
                    _ => "is out of its range",
                };
                Diagnostic::error(declared.span, format!("override `{name}` has type `{ty}`, and {value} {cause}"))
            }
            Self::Invalid(diagnostic) => diagnostic.clone(),
        }
    }
}

/// Gives a module whose only entry point, at index 0, is `entry`, and in which every override has its value.
///
/// `values` go by the names in the source, whether or not an override has an `@id`. A module that has just that entry
/// point and no overrides is borrowed.
pub fn specialize<'a>(
    module: &'a Module,
    entry: usize,
    values: &[(String, ScalarValue)],
) -> Result<Cow<'a, Module>, SpecializeError> {
    let constants = pipeline_constants(module, values)?;
    let point = &module.naga.entry_points[entry];
    if module.entry_count() == 1 && module.naga.overrides.is_empty() {
        return Ok(Cow::Borrowed(module));
    }
    // An override that was given a value no longer needs those in its initialiser, so naga decides what is missing.
    let processed = process_overrides(&module.naga, &module.info, Some((point.stage, &point.name)), &constants);
    let (naga, info) = processed.map_err(|error| explain(module, entry, values, error))?;
    let mut variant = Module {
        naga: naga.into_owned(),
        info: info.into_owned(),
        sources: Arc::clone(&module.sources),
        language: module.language,
        declarations: Arc::clone(&module.declarations),
    };
    if !variant.naga.overrides.is_empty() {
        fix_array_sizes(&mut variant).map_err(SpecializeError::Invalid)?;
    }
    check_limits(&variant, 0).map_err(SpecializeError::Invalid)?;
    Ok(Cow::Owned(variant))
}

fn pipeline_constants(module: &Module, values: &[(String, ScalarValue)]) -> Result<PipelineConstants, SpecializeError> {
    let overrides = &module.declarations.overrides;
    let mut constants = PipelineConstants::default();
    for (name, value) in values {
        let declared = overrides.iter().find(|declared| declared.name == *name).ok_or_else(|| {
            let known = overrides.iter().map(|declared| declared.name.clone()).collect();
            SpecializeError::Unknown { name: name.clone(), known }
        })?;
        let number =
            fit(*value, declared.ty).ok_or_else(|| SpecializeError::Mismatch(declared.clone().into(), *value))?;
        constants.insert(key(declared), number);
    }
    Ok(constants)
}

/// How naga, like WebGPU, names an override.
fn key(declared: &Override) -> String {
    declared.id.map_or_else(|| declared.name.clone(), |id| id.to_string())
}

/// The value as naga takes it, if it is one of type `ty`.
fn fit(value: ScalarValue, ty: Scalar) -> Option<f64> {
    let number = match value {
        ScalarValue::Bool(value) => return (ty == Scalar::Bool).then_some(value.into()),
        ScalarValue::Int(value) => value as f64,
        ScalarValue::Float(value) => value,
    };
    let whole = |min: f64, max: f64| number.fract() == 0.0 && (min..=max).contains(&number);
    // Larger integers have lost bits on the way to an `f64`.
    let exact = 2f64.powi(53) - 1.0;
    let fits = match ty {
        Scalar::U16 => whole(0.0, u16::MAX.into()),
        Scalar::I16 => whole(i16::MIN.into(), i16::MAX.into()),
        Scalar::U32 => whole(0.0, u32::MAX.into()),
        Scalar::I32 => whole(i32::MIN.into(), i32::MAX.into()),
        Scalar::U64 => whole(0.0, exact),
        Scalar::I64 => whole(-exact, exact),
        Scalar::F16 => half::f16::from_f64(number).is_finite(),
        Scalar::F32 => (number as f32).is_finite(),
        Scalar::F64 => number.is_finite(),
        Scalar::Bool | Scalar::U8 | Scalar::I8 | Scalar::Bf16 => false,
    };
    fits.then_some(number)
}

fn explain(
    module: &Module,
    entry: usize,
    values: &[(String, ScalarValue)],
    error: PipelineConstantError,
) -> SpecializeError {
    let (span, name) = (module.entry_span(entry), module.entry_name(entry));
    let mut diagnostic = match error {
        PipelineConstantError::MissingValue(missing) => {
            match module.declarations.overrides.iter().find(|declared| key(declared) == missing) {
                Some(declared) => return SpecializeError::Missing(declared.clone().into()),
                None => Diagnostic::error(span, format!("override `{missing}` has no value")),
            }
        }
        PipelineConstantError::NegativeWorkgroupSize => {
            Diagnostic::error(span, format!("the workgroup size of `{name}` must be at least 1 along each axis"))
        }
        PipelineConstantError::ValidationError(error) => {
            // Its handles are those of a compacted module, so only its words and place are of use.
            let mut diagnostic = validate::explain(&naga::Module::default(), module.sources.text(), &error);
            if !diagnostic.span().is_known() {
                diagnostic.labels[0].span = span;
            }
            diagnostic
        }
        error => Diagnostic::error(span, format!("an override expression in `{name}` has no value: {error}")),
    };
    let used = overrides_used(module, entry, &reach::callees(&module.naga, &module.naga.entry_points[entry].function));
    for (name, value) in values.iter().filter(|(name, _)| used.contains(&&**name)) {
        diagnostic = diagnostic.note(format!("`{name}` is {value}"));
    }
    SpecializeError::Invalid(diagnostic)
}

/// Turns the sizes that overrides gave into plain ones, and drops the overrides, so that no later step meets either.
fn fix_array_sizes(module: &mut Module) -> Result<(), Diagnostic> {
    let naga = &mut module.naga;
    let mut fixed = Vec::new();
    for (handle, ty) in naga.types.iter() {
        if let TypeInner::Array { base, size: size @ ArraySize::Pending(source), stride } = ty.inner {
            let count = match size.resolve(naga.to_ctx()) {
                Ok(naga::proc::IndexableLength::Known(count)) => count.try_into().ok(),
                _ => None,
            };
            let span = span_of(naga.overrides.get_span(source));
            let count = count.ok_or_else(|| Diagnostic::error(span, "an array's length must be at least 1"))?;
            // The name keeps the type apart from an equal one, which `replace` would refuse.
            let name = Some(format!("sized_array_{}", handle.index()));
            fixed.push((
                handle,
                naga::Type { name, inner: TypeInner::Array { base, size: ArraySize::Constant(count), stride } },
            ));
        }
    }
    for (handle, ty) in fixed {
        naga.types.replace(handle, ty);
    }
    naga.overrides.clear();
    Ok(())
}
