//! Gives a struct the alignment of its members' `@align`, which naga forgets once the struct is laid out.
//!
//! Without this, offsets and strides around such a struct would differ from the specification's and from browsers'.

use kernel_source::Diagnostic;
use naga::proc::Layouter;
use naga::valid::MAX_TYPE_SIZE;
use naga::{ArraySize, StructMember, TypeInner};

use super::outline::{Item, Outline};
use super::probe::Probe;

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    align: u64,
}

pub(super) fn inherit_alignments(
    module: &mut naga::Module,
    outline: &Outline,
    probe: &Probe,
) -> Result<(), Diagnostic> {
    if !outline.items.iter().any(|item| item.members.iter().any(|member| member.align.is_some())) {
        return Ok(());
    }
    let mut natural = Layouter::default();
    if natural.update(module.to_ctx()).is_err() {
        // The validator reports this, with its place.
        return Ok(());
    }
    let mut layouts: Vec<Layout> = Vec::new();
    let types: Vec<_> = module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect();
    for (handle, mut ty) in types {
        let mut layout = Layout { size: natural[handle].size.into(), align: (natural[handle].alignment * 1).into() };
        match &mut ty.inner {
            TypeInner::Array { base, size, stride } => {
                let Layout { size: element, align } = layouts[base.index()];
                let count = if let ArraySize::Constant(count) = size { count.get() } else { 1 };
                *stride = u32::try_from(element.next_multiple_of(align)).unwrap_or(u32::MAX);
                layout = Layout { size: u64::from(*stride) * u64::from(count), align };
            }
            TypeInner::Struct { members, span } => {
                if let Some(item) = ty.name.as_deref().and_then(|name| outline.item(name)) {
                    layout = place(members, item, &layouts, probe)?;
                    *span = layout.size as u32;
                }
            }
            _ => {}
        }
        layouts.push(layout);
        if ty != module.types[handle] {
            module.types.replace(handle, ty);
        }
    }
    Ok(())
}

/// Lays out a struct's members.
fn place(members: &mut [StructMember], item: &Item, layouts: &[Layout], probe: &Probe) -> Result<Layout, Diagnostic> {
    let error = |message: String| Diagnostic::error(item.span, message);
    let arguments: Vec<_> = item.members.iter().flat_map(|member| [member.align, member.size]).flatten().collect();
    let values = probe.integers(&arguments).ok_or_else(|| error("an `@align` or `@size` has no value".into()))?;
    let mut values = values.into_iter().map(u64::from);
    let mut whole = Layout { size: 0, align: 1 };
    for (member, outlined) in members.iter_mut().zip(&item.members) {
        let least = layouts[member.ty.index()];
        let align = outlined.align.and_then(|_| values.next()).unwrap_or(least.align);
        let size = outlined.size.and_then(|_| values.next()).unwrap_or(least.size);
        if align < least.align || size < least.size {
            let (name, Layout { size, align }) = (member.name.as_deref().unwrap_or_default(), least);
            return Err(error(format!("member `{name}` needs an alignment of {align} and a size of {size}, or more")));
        }
        let offset = whole.size.next_multiple_of(align);
        whole = Layout { size: offset + size, align: whole.align.max(align) };
        if whole.size.next_multiple_of(whole.align) > MAX_TYPE_SIZE.into() {
            return Err(error(format!("`{}` is larger than {MAX_TYPE_SIZE} bytes", item.name)));
        }
        member.offset = offset as u32;
    }
    Ok(Layout { size: whole.size.next_multiple_of(whole.align), align: whole.align })
}
