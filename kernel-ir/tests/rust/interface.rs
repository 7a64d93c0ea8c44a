//! What a host sees of a Rust file.

use kernel_ir::interface::{Capability, ResourceType, ScalarValue, Value};
use kernel_ir::rust::Instance;

use crate::{lower, lower_files, rendered};

#[test]
fn the_signature_is_the_layout_and_the_body_decides_the_access() {
    let text = "
        /// Does little.
        #[kernel(workgroup = [4, 2 * HALF])]
        fn k(t: Thread, unused: f32, tile: &mut Shared<[u8; 6]>, read: &mut [u8], written: &mut [f32], idle: &[u32]) {
            tile[0] = read[0];
            written[0] = tile[0] as f32;
        }
        const HALF: u32 = 4;";
    let entry = lower(text).unwrap().module.entry_point(0);
    let bindings: Vec<_> =
        entry.bindings.iter().map(|it| (&*it.variable.name, it.variable.binding, it.written)).collect();
    assert_eq!(bindings, [("unused", 0, false), ("read", 1, false), ("written", 2, true), ("idle", 3, false)]);
    assert!(matches!(entry.bindings[0].variable.ty, ResourceType::Uniform(_)));
    assert_eq!(
        (entry.workgroup_size, entry.workgroup_bytes, &*entry.docs),
        (Some([4, 8, 1]), Some(32), "Does little.")
    );
}

#[test]
fn only_what_runs_needs_a_capability() {
    let capabilities = |body: &str| {
        let text = format!("#[kernel] fn k(t: Thread, out: &mut [f32]) {{ {body} }}");
        lower(&text).unwrap().module.entry_point(0).capabilities.into_iter().map(|it| it.0).collect::<Vec<_>>()
    };
    assert_eq!(capabilities("let third = 1.0 / 3.0; out[0] = third as f32 + (1u64 << 40) as f32;"), []);
    assert_eq!(capabilities("out[0] = f16::from_f32(out[1]).to_f32();"), []);
    assert_eq!(capabilities("out[0] = (out[1] as f64 / 3.0) as f32;"), [Capability::F64]);
    assert_eq!(capabilities("out[0] = t.subgroup_sum(out[1]);"), [Capability::Subgroups]);
}

#[test]
fn each_barrier_has_its_scope() {
    use naga::Barrier;
    let text =
        "#[kernel] fn k(t: Thread) { t.barrier(); t.workgroup_barrier(); t.storage_barrier(); t.subgroup_barrier(); }";
    let module = lower(text).unwrap().module;
    let scopes = module.naga.entry_points[0].function.body.iter().filter_map(|statement| match statement {
        naga::Statement::ControlBarrier(scope) => Some(*scope),
        _ => None,
    });
    assert!(scopes.eq([
        Barrier::WORK_GROUP | Barrier::STORAGE,
        Barrier::WORK_GROUP,
        Barrier::STORAGE,
        Barrier::SUB_GROUP
    ]));
}

#[test]
fn files_reach_each_other_by_folder() {
    let files = [
        (
            "image/blur.rs",
            "use super::{super::math, taps::*}; pub const SUM: u32 = math::cube(RADIUS) + super::edge::WIDTH;",
        ),
        ("image/taps.rs", "pub use super::super::math::TWO as RADIUS; pub use super::blur::*;"),
        ("image/edge.rs", "pub const WIDTH: u32 = 100; #[cfg(test)] mod tests { fn any() { vec![1]; } }"),
        ("math.rs", "pub const TWO: u32 = 2; pub const fn cube(n: u32) -> u32 { n.pow(3) }"),
    ];
    let module = lower_files(&files, None).map_err(rendered).unwrap().module;
    assert_eq!(module.declarations.constants[0].value, Value::Scalar(ScalarValue::Int(108)));
}

#[test]
fn a_generic_kernel_exists_only_as_instances() {
    let text = "use kernel_rt::prelude::*; #[kernel(workgroup = N)] fn k<T: Default, const N: u32>(x: &mut [T]) { x[0] = T::default(); }";
    let instance = |generics: &[(&str, &str)]| {
        let generics: Vec<_> = generics.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let lowered = lower_files(&[("k.rs", text)], Some(Instance { entry: "k", generics: &generics }));
        lowered.map(|it| it.module.entry_point(0).workgroup_size).map_err(|failure| failure.errors[0].message.clone())
    };
    let plain = lower_files(&[("k.rs", text)], None).unwrap();
    assert_eq!((plain.module.entry_count(), plain.generic_kernels), (0, vec!["k".to_owned()]));
    assert_eq!(instance(&[("T", "Vec3"), ("N", "8")]), Ok(Some([8, 1, 1])));
    assert_eq!(instance(&[("T", "f16")]).unwrap_err(), "the variant gives no value for `N`");
    assert_eq!(instance(&[("M", "1")]).unwrap_err(), "`k` has no generic parameter `M`");
    assert_eq!(instance(&[("T", "4"), ("N", "8")]).unwrap_err(), "the variant's `T = 4` does not fit: expected a type");
}

#[test]
fn positions_count_characters() {
    let error = lower("/* größe */ fn größe(länge: u32) -> f32 { länge }").unwrap_err();
    assert!(error.contains("k.rs:1:43"), "{error}");
}

#[test]
fn the_examples_in_the_manual_compile() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/rust-kernels.md")).unwrap();
    let examples: Vec<_> = manual.split("```rust").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(examples.len() >= 4);
    for example in examples {
        let generics = [("T".into(), "f16".into()), ("GROUP".into(), "128".into())];
        let instance = example.contains("fn widen").then_some(Instance { entry: "widen", generics: &generics });
        assert!(lower_files(&[("k.rs", example)], instance).map_err(rendered).unwrap().module.entry_count() > 0);
    }
}
