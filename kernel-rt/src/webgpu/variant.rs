//! The ways in which a launch can need other code than the artifact, all rare: overrides, a grid past the device's
//! limit, and a buffer that had to be bound longer than it is.
//!
//! The artifact stays plain, since other hosts use it too. It is edited here, at places that wgpu's naga finds.

use std::borrow::Cow;
use std::fmt::Write;

use wgpu::naga::back::pipeline_constants::process_overrides;
use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::naga::{self, Binding, BuiltIn, Expression, ScalarKind, TypeInner};

use super::pipeline::{source, tile_slot};
use crate::backend::Overrides;
use crate::record::Shader;
use crate::{Error, ErrorKind, Kernel};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// Each value's bits.
    overrides: Vec<(String, u64)>,
    /// Whether it runs one tile of a grid, which a uniform describes: its first workgroup, and the whole grid.
    pub is_tiled: bool,
    /// The bindings whose arrays seem longer than they are, and by how many elements.
    pub excess: Vec<(usize, u64)>,
}

/// What wgpu is given for a variant.
pub(super) struct Code {
    pub text: Cow<'static, str>,
    pub constants: Vec<(&'static str, f64)>,
    pub workgroup_size: [u32; 3],
}

pub(super) fn refused(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Device, format!("wgpu refuses its WGSL: {error}"))
}

impl Variant {
    pub(super) fn new(overrides: Option<&Overrides>) -> Self {
        let values = overrides.iter().flat_map(|values| values.iter());
        Self { overrides: values.map(|(name, value)| (name.clone(), value.to_bits())).collect(), ..Self::default() }
    }

    /// For one of a render pipeline's two stages, which leaves out the overrides that only the other one has.
    pub(super) fn for_stage(overrides: Option<&Overrides>, shaders: [&Shader; 2], stage: usize) -> Self {
        let has = |stage: usize, name: &str| shaders[stage].override_keys.iter().any(|key| key.0 == name);
        let mut variant = Self::new(overrides);
        variant.overrides.retain(|(name, _)| has(stage, name) || !has(1 - stage, name));
        variant
    }

    pub(super) fn is_overridden(&self) -> bool {
        !self.overrides.is_empty()
    }

    pub(super) fn apply(&self, kernel: &Kernel, shader: &Shader) -> Result<Code, Error> {
        let mut code =
            Code { text: source(shader).into(), constants: Vec::new(), workgroup_size: kernel.workgroup_size };
        if *self == Self::default() && shader.override_keys.is_empty() {
            return Ok(code);
        }
        let module = naga::front::wgsl::parse_str(&code.text).map_err(refused)?;
        code.constants = self.constants(&module, shader)?;
        code.workgroup_size = workgroup_size(&module, &code.constants)?;
        self.shorten_arrays(&module, shader, &mut code);
        if self.is_tiled {
            offset_ids(&module, shader, &mut code);
        }
        Ok(code)
    }

    /// The values by their keys. wgpu would silently cut a fraction off.
    fn constants(&self, module: &naga::Module, shader: &Shader) -> Result<Vec<(&'static str, f64)>, Error> {
        if let Some((name, _)) =
            self.overrides.iter().find(|(name, _)| shader.override_keys.iter().all(|key| key.0 != name))
        {
            let known: Vec<_> = shader.override_keys.iter().map(|&(name, _)| name).collect();
            return Err(Error::invalid(format!("it uses no override `{name}`, only {known:?}")));
        }
        let mut constants = Vec::new();
        for (_, declared) in module.overrides.iter() {
            let key = declared.id.map(|id| id.to_string()).or_else(|| declared.name.clone());
            let Some(&(name, key)) = shader.override_keys.iter().find(|known| Some(known.1) == key.as_deref()) else {
                continue;
            };
            let Some(&(_, bits)) = self.overrides.iter().rfind(|(given, _)| given == name) else { continue };
            let value = f64::from_bits(bits);
            match module.types[declared.ty].inner.scalar_kind() {
                Some(ScalarKind::Bool) if value != 0.0 && value != 1.0 => {
                    return Err(Error::invalid(format!(
                        "override `{name}` is a `bool`, and {value} is neither 0 nor 1"
                    )));
                }
                Some(ScalarKind::Sint | ScalarKind::Uint) if value.fract() != 0.0 => {
                    return Err(Error::invalid(format!("override `{name}` is an integer, and {value} is not")));
                }
                _ => constants.push((key, value)),
            }
        }
        Ok(constants)
    }

    fn shorten_arrays(&self, module: &naga::Module, shader: &Shader, code: &mut Code) {
        let helpers = module.functions.iter().map(|(_, function)| function);
        let mut edits = Vec::new();
        for function in helpers.chain(module.entry_points.iter().map(|entry| &entry.function)) {
            for (handle, expression) in function.expressions.iter() {
                if let Expression::ArrayLength(pointer) = *expression
                    && let Some(global) = function.originating_global(pointer)
                    && let Some(at) = module.global_variables[global].binding
                    && let Some(&(_, excess)) = (self.excess.iter()).find(|&&(index, _)| {
                        (shader.slots[index].group, shader.slots[index].index) == (at.group, at.binding)
                    })
                {
                    edits.extend(function.expressions.get_span(handle).to_range().map(|range| (range.start, excess)));
                }
            }
        }
        edits.sort_unstable();
        for (start, excess) in edits.into_iter().rev() {
            // The span is the function's name, and its argument has no brackets.
            let end = code.text[start..].find(')').map_or(start, |close| start + close + 1);
            let shorter = format!("({} - {excess}u)", &code.text[start..end]);
            code.text.to_mut().replace_range(start..end, &shorter);
        }
    }
}

fn workgroup_size(module: &naga::Module, constants: &[(&str, f64)]) -> Result<[u32; 3], Error> {
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).map_err(refused)?;
    let constants = constants.iter().map(|&(key, value)| (key.to_owned(), value)).collect();
    let (module, _) = process_overrides(module, &info, None, &constants)
        .map_err(|error| Error::invalid(format!("its overrides do not fit: {error}")))?;
    Ok(module.entry_points[0].workgroup_size)
}

/// Shadows the entry point's arguments with those of the whole grid. It is the last function, with its header on one
/// line, and no name of the artifact's own starts with `_tile`.
fn offset_ids(module: &naga::Module, shader: &Shader, code: &mut Code) {
    let [x, y, z] = code.workgroup_size;
    let change = |binding: &Option<Binding>| match binding {
        Some(Binding::BuiltIn(BuiltIn::WorkGroupId)) => Some("+= _tile[0].xyz".to_owned()),
        Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)) => Some(format!("+= _tile[0].xyz * vec3u({x}, {y}, {z})")),
        Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)) => Some("= _tile[1].xyz".to_owned()),
        _ => None,
    };
    let mut prologue = String::from("{\n");
    for argument in &module.entry_points[0].function.arguments {
        let name = argument.name.as_deref().unwrap_or_default();
        let mut changes: Vec<_> = change(&argument.binding).into_iter().collect();
        if let TypeInner::Struct { members, .. } = &module.types[argument.ty].inner {
            let of = |member: &naga::StructMember| {
                Some(format!(".{} {}", member.name.as_deref()?, change(&member.binding)?))
            };
            changes.extend(members.iter().filter_map(of));
        }
        _ = write!(prologue, "var _tile_{name} = {name}; ");
        changes.iter().for_each(|change| _ = write!(prologue, "_tile_{name} {change}; "));
        _ = writeln!(prologue, "let {name} = _tile_{name};");
    }
    let text = code.text.to_mut();
    let header = text.rfind("\nfn ").map_or(0, |start| start + 1);
    text.insert_str(text[header..].find('\n').map_or(text.len(), |end| header + end), &prologue);
    _ = writeln!(text, "}}\n@group(0) @binding({}) var<uniform> _tile: array<vec4u, 2>;", tile_slot(shader).index);
}
