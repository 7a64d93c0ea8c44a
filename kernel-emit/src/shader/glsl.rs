//! GLSL 4.50. Each slot's binding is its place in the list of slots, but a sampler takes the unit of its texture.

use kernel_ir::Module;
use kernel_ir::span_of;
use kernel_source::Diagnostic;
use naga::back::glsl::{Options, PipelineOptions, ReflectionInfo, Version, Writer, WriterFlags};
use naga::proc::Alignment;
use naga::{AddressSpace, ArraySize, Handle, Type, TypeInner};

use super::legalise::{BOUNDS, Legal};
use super::wgsl::Reader;
use super::{Artifact, Slot, Target};

pub(super) fn write(module: &Module, entry: usize) -> Result<Artifact, Diagnostic> {
    let refuse = |why: String| Target::Glsl.refusal(module, entry, why);
    check_layouts(module, entry)?;
    let legal = Legal::new(module, entry, Reader::Careless)?;
    if legal.slots.len() > u8::MAX.into() {
        return Err(refuse(format!("it has more than {} bindings", u8::MAX)));
    }
    let options = Options {
        version: Version::Desktop(450),
        writer_flags: WriterFlags::ADJUST_COORDINATE_SPACE,
        binding_map: legal.slots.iter().map(Slot::place).zip(0..).collect(),
        zero_initialize_workgroup_memory: true,
    };
    let point = legal.point();
    let pipeline = PipelineOptions { shader_stage: point.stage, entry_point: point.name.clone(), multiview: None };
    let mut text = String::new();
    let reflection = Writer::new(&mut text, &legal.naga, &legal.info, &options, &pipeline, BOUNDS)
        .and_then(|mut writer| writer.write())
        .map_err(|error| refuse(error.to_string()))?;
    Ok(Artifact {
        bytes: text.into(),
        entry: "main".into(),
        slots: slots(&legal, &reflection),
        override_keys: Vec::new(),
    })
}

/// A sampler that is used with several textures has a further slot for each but the first.
fn slots(legal: &Legal, reflection: &ReflectionInfo) -> Vec<Slot> {
    let position = |global: Handle<naga::GlobalVariable>| {
        let binding = legal.naga.global_variables[global].binding;
        legal.slots.iter().position(|slot| Some(slot.place()) == binding)
    };
    let mappings = reflection.texture_mapping.values();
    let mut pairs: Vec<_> = mappings.filter_map(|pair| position(pair.sampler?).zip(position(pair.texture))).collect();
    pairs.sort_unstable();
    let mut slots: Vec<_> = (0..).zip(&legal.slots).map(|(index, slot)| Slot { group: 0, index, ..*slot }).collect();
    for (sampler, texture) in pairs {
        let slot = Slot { index: texture as u32, ..slots[sampler] };
        if slots[sampler].index == sampler as u32 { slots[sampler] = slot } else { slots.push(slot) }
    }
    slots
}

/// GLSL places data by its own rules, std140 and std430, so a buffer that they would lay out differently is refused.
fn check_layouts(module: &Module, entry: usize) -> Result<(), Diagnostic> {
    let variables = &module.naga.global_variables;
    for resource in module.resources(entry) {
        let variable = &variables[resource.global];
        let rules = Rules { module: &module.naga, is_std140: variable.space == AddressSpace::Uniform };
        rules.layout(variable.ty, variable.name.as_deref().unwrap_or_default()).map_err(|why| {
            let message = format!("the target `glsl` cannot express this layout: {why}");
            Diagnostic::error(span_of(variables.get_span(resource.global)), message)
                .help("use members for padding in place of `@size` and `@align`, and no two-row matrix in a uniform")
        })?;
    }
    Ok(())
}

struct Rules<'a> {
    module: &'a naga::Module,
    is_std140: bool,
}

impl Rules<'_> {
    /// The alignment of arrays, structs and matrix columns whose contents have `alignment`.
    fn outer(&self, alignment: u32) -> u32 {
        if self.is_std140 { alignment.max(16) } else { alignment }
    }

    /// The size and alignment that GLSL gives a type, or how that departs from the module.
    fn layout(&self, ty: Handle<Type>, path: &str) -> Result<(u32, u32), String> {
        let agree = |what: &str, ours: u32, glsl: u32| match ours == glsl {
            true => Ok(()),
            false => Err(format!("the {what} of `{path}` is {ours}, and would be {glsl}")),
        };
        Ok(match self.module.types[ty].inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => (scalar.width.into(), scalar.width.into()),
            TypeInner::Vector { size, scalar } => {
                (u32::from(size) * u32::from(scalar.width), Alignment::from(size) * u32::from(scalar.width))
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = Alignment::from(rows) * u32::from(scalar.width);
                agree("column stride", stride, self.outer(stride))?;
                (u32::from(columns) * stride, stride)
            }
            TypeInner::Array { base, size, stride } => {
                let (element, alignment) = self.layout(base, &format!("{path}[]"))?;
                agree("stride", stride, element.next_multiple_of(self.outer(alignment)))?;
                (
                    if let ArraySize::Constant(count) = size { count.get() * stride } else { stride },
                    self.outer(alignment),
                )
            }
            TypeInner::Struct { ref members, .. } => {
                let (mut end, mut widest) = (0u32, self.outer(1));
                for member in members {
                    let name = member.name.as_deref().unwrap_or_default();
                    let (size, alignment) = self.layout(member.ty, &format!("{path}.{name}"))?;
                    agree(
                        &format!("offset of `{name}` in the struct"),
                        member.offset,
                        end.next_multiple_of(alignment),
                    )?;
                    (end, widest) = (member.offset + size, widest.max(alignment));
                }
                (end.next_multiple_of(widest), widest)
            }
            _ => (0, 1),
        })
    }
}
