//! Prints textures as buffers, in the form that [`textures_as_buffers`](crate::shader::textures_as_buffers) states.

use naga::common::wgsl::ToWgsl;
use naga::{Expression, GlobalVariable, Handle, ImageClass, ImageDimension, ImageQuery, StorageAccess, TypeInner};

use super::Printer;
use super::expression::Scope;

pub(super) const TEXELS: &str = "array<vec4<u32>>";
pub(super) const SAMPLER: &str = "vec4<u32>";

/// `ACCESS` stands for the buffer's access mode.
const LOAD: &str = "\
fn _load_ACCESS(t: ptr<storage, array<vec4u>, ACCESS>, at: vec2u) -> vec4u {
    let size = (*t)[0].xy;
    if any(at >= size) { return vec4u(); }
    return (*t)[1u + at.y * size.x + at.x];
}\n\n";

const STORE: &str = "\
fn _store(t: ptr<storage, array<vec4u>, read_write>, at: vec2u, texel: vec4u) {
    let size = (*t)[0].xy;
    if all(at < size) { (*t)[1u + at.y * size.x + at.x] = texel; }
}\n\n";

/// The modes of wrapping are clamp, repeat and mirror.
const SAMPLE: &str = "\
fn _wrap(at: i32, size: i32, mode: u32) -> u32 {
    if mode == 0u { return u32(clamp(at, 0, size - 1)); }
    let period = size * i32(mode);
    let phase = (at % period + period) % period;
    return u32(select(phase, period - 1 - phase, phase >= size));
}

fn _texel(t: ptr<storage, array<vec4u>, read>, how: vec4u, at: vec2i) -> vec4f {
    let size = vec2i((*t)[0].xy);
    return bitcast<vec4f>((*t)[1u + _wrap(at.y, size.y, how.z) * u32(size.x) + _wrap(at.x, size.x, how.y)]);
}

fn _sample(t: ptr<storage, array<vec4u>, read>, how: vec4u, uv: vec2f, offset: vec2i) -> vec4f {
    let position = uv * vec2f((*t)[0].xy);
    if how.x == 0u { return _texel(t, how, vec2i(floor(position)) + offset); }
    let corner = floor(position - 0.5);
    let weight = position - 0.5 - corner;
    let at = vec2i(corner) + offset;
    let top = mix(_texel(t, how, at), _texel(t, how, at + vec2(1, 0)), weight.x);
    let bottom = mix(_texel(t, how, at + vec2(0, 1)), _texel(t, how, at + vec2(1, 1)), weight.x);
    return mix(top, bottom, weight.y);
}\n\n";

pub(super) fn access(class: ImageClass) -> &'static str {
    match class {
        ImageClass::Storage { access, .. } if access.contains(StorageAccess::STORE) => "read_write",
        _ => "read",
    }
}

/// For a storage format: the type of its values, and what is left of `v` once it has been stored.
fn stored(format: &str) -> Option<(&'static str, String)> {
    let (channels, encoding) = format.split_at(format.find(|c: char| c.is_ascii_digit())?);
    let (ty, rounded) = match encoding {
        "8unorm" => ("vec4f", "round(saturate(v) * 255.0) / 255.0"),
        "8snorm" => ("vec4f", "round(clamp(v, vec4(-1.0), vec4(1.0)) * 127.0) / 127.0"),
        "8uint" => ("vec4u", "min(v, vec4(255u))"),
        "8sint" => ("vec4i", "clamp(v, vec4(-128), vec4(127))"),
        "16float" => ("vec4f", "quantizeToF16(v)"),
        "32float" => ("vec4f", "v"),
        "32uint" => ("vec4u", "v"),
        "32sint" => ("vec4i", "v"),
        _ => return None,
    };
    match channels {
        "r" => Some((ty, format!("{ty}(({rounded}).x, 0, 0, 1)"))),
        "rg" => Some((ty, format!("{ty}(({rounded}).xy, 0, 1)"))),
        "rgba" => Some((ty, rounded.to_owned())),
        _ => None,
    }
}

impl Printer<'_> {
    pub(super) fn check_texture(&mut self, global: Handle<GlobalVariable>) {
        let naga = &self.module.naga;
        let TypeInner::Image { dim, arrayed, class } = naga.types[naga.global_variables[global].ty].inner else {
            return;
        };
        let lacking = match class {
            _ if dim != ImageDimension::D2 || arrayed => "textures but plain 2D ones".to_owned(),
            ImageClass::Sampled { multi: false, .. } => return,
            ImageClass::Storage { format, .. } if stored(format.to_wgsl()).is_some() => return,
            ImageClass::Storage { format, .. } => format!("storage textures of `{}`", format.to_wgsl()),
            _ => "depth or multisampled textures".to_owned(),
        };
        self.refuse(naga.global_variables.get_span(global), &lacking);
    }
}

impl Scope<'_, '_> {
    fn class(&self, image: Handle<Expression>) -> Option<ImageClass> {
        if let TypeInner::Image { class, .. } = *self.inner(image) { Some(class) } else { None }
    }

    /// Prints a texture or an operation on one, and returns whether the expression was either.
    pub(super) fn texture_operation(&mut self, out: &mut String, handle: Handle<Expression>) -> bool {
        match self.expressions[handle] {
            Expression::GlobalVariable(global) if self.class(handle).is_some() => {
                out.extend(["&", self.printer.names.of(super::Item::Global(global))]);
            }
            Expression::ImageQuery { image, query: ImageQuery::Size { .. } } => {
                self.call(out, "(*", &[Some(image)]);
                out.push_str(")[0].xy");
            }
            Expression::ImageQuery { .. } => out.push_str("1u"),
            Expression::ImageLoad { image, coordinate, .. } => {
                let access = self.class(image).map_or("read", access);
                self.printer.need(&LOAD.replace("ACCESS", access));
                out.push_str("bitcast<");
                self.printer.inner(out, self.inner(handle));
                out.extend([">(_load_", access, "("]);
                self.value(out, image);
                self.call(out, ", vec2u", &[Some(coordinate)]);
                out.push_str("))");
            }
            Expression::ImageSample {
                image, sampler, coordinate, offset, gather: None, clamp_to_edge: false, ..
            } => {
                self.printer.need(SAMPLE);
                self.call(out, "_sample", &[Some(image), Some(sampler), Some(coordinate)]);
                out.pop();
                self.call(out, ", vec2i", &[offset]);
                out.push(')');
            }
            Expression::ImageSample { .. } => {
                self.printer.refuse(self.expressions.get_span(handle), "such way to sample")
            }
            _ => return false,
        }
        true
    }

    pub(super) fn store_texel(
        &mut self,
        out: &mut String,
        image: Handle<Expression>,
        coordinate: Handle<Expression>,
        value: Handle<Expression>,
    ) {
        let Some(ImageClass::Storage { format, .. }) = self.class(image) else { return };
        // The texture's declaration is refused.
        let Some((ty, texel)) = stored(format.to_wgsl()) else { return };
        let name = format!("_as_{}", format.to_wgsl());
        self.printer.need(STORE);
        self.printer.need(&format!("fn {name}(v: {ty}) -> vec4u {{ return bitcast<vec4u>({texel}); }}\n\n"));
        out.push_str("_store(");
        self.value(out, image);
        self.call(out, ", vec2u", &[Some(coordinate)]);
        self.call(out, &format!(", {name}"), &[Some(value)]);
        out.push_str(");\n");
    }
}
