//! Runs naga's validator, and puts its errors in the user's terms: names and types, never handle numbers.

mod explain;

pub(crate) use explain::explain;
use kernel_source::Diagnostic;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

/// What kernels may use. Left out are naga's own extensions, such as ray queries, which no runtime of ours binds.
const SUPPORTED: Capabilities = Capabilities::FLOAT64
    .union(Capabilities::SHADER_FLOAT16)
    .union(Capabilities::SHADER_INT16)
    .union(Capabilities::SHADER_INT64)
    .union(Capabilities::SHADER_INT64_ATOMIC_MIN_MAX)
    .union(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Capabilities::SHADER_FLOAT32_ATOMIC)
    .union(Capabilities::SUBGROUP)
    .union(Capabilities::SUBGROUP_BARRIER)
    .union(Capabilities::CUBE_ARRAY_TEXTURES)
    .union(Capabilities::MULTISAMPLED_SHADING)
    .union(Capabilities::LINEAR_INTERPOLATION)
    .union(Capabilities::PRIMITIVE_INDEX)
    .union(Capabilities::CLIP_DISTANCES)
    .union(Capabilities::DUAL_SOURCE_BLENDING);

/// Validates a module whose spans point into `text`.
pub fn validate(module: &naga::Module, text: &str) -> Result<ModuleInfo, Diagnostic> {
    let mut validator = Validator::new(ValidationFlags::all(), SUPPORTED);
    validator.validate(module).map_err(|error| explain(module, text, &error))
}

/// One of naga's messages in our style: in lower case, with no full stop, and with no handles such as `[6]`.
pub(crate) fn without_handles(message: &str) -> String {
    let mut parts = message.strip_suffix('.').unwrap_or(message).split(" [");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once(']') {
            Some((number, rest)) if number.parse::<u32>().is_ok() => plain.push_str(rest),
            _ => plain.extend([" [", part]),
        }
    }
    if let [b'A'..=b'Z', b'a'..=b'z' | b' ', ..] = plain.as_bytes() {
        plain[..1].make_ascii_lowercase();
    }
    plain
}
