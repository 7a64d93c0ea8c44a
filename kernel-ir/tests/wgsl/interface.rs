//! What a host learns of a module, and of its variants.

use kernel_ir::interface::{Capability, ScalarValue, Value};
use kernel_ir::specialize;

use crate::{brief, kernel, lower};

fn spell(value: &Value) -> String {
    match value {
        Value::Scalar(value) => value.to_string(),
        Value::Parts(parts) => format!("({})", parts.iter().map(spell).collect::<Vec<_>>().join(" ")),
    }
}

#[test]
fn constants_have_types_and_values() {
    for (expression, expected) in [
        ("16", "i32 16"),
        ("1 << 40", "i64 1099511627776"),
        ("1e300", "f64 1e300"),
        ("vec2(1, 2.5)", "vec2<f32> (1.0 2.5)"),
        ("array(1, TWO)", "array<i32, 2> (1 2)"),
        ("vec4(vec2(true), vec2<bool>())", "vec4<bool> (true true false false)"),
        ("bitcast<i32>(bitcast<u32>(-f32(TWO)) + 1)", "i32 -1073741823"),
        ("bitcast<vec2<f16>>(0xc0003c00u)", "vec2<f16> (1.0 -2.0)"),
        ("transpose(mat2x3f(1, 2, 3, 4, 5, 6))", "mat3x2<f32> ((1.0 4.0) (2.0 5.0) (3.0 6.0))"),
        ("mix(vec2f(0, 8), vec2f(4, 0), 0.25)", "vec2<f32> (1.0 6.0)"),
        ("smoothstep(0f, 4f, 1f)", "f32 0.15625"),
        ("frexp(vec2f(8, -0.375)).exp", "vec2<i32> (4 -1)"),
        ("ldexp(frexp(24f).fract, 3) + modf(-2.5f).fract", "f32 5.5"),
        ("pack4x8snorm(vec4f(1, -1, 0.5, 9))", "u32 2134933887"),
        ("unpack4xI8(pack4xI8(vec4(1, -2, 300, 4)))", "vec4<i32> (1 -2 44 4)"),
        ("unpack2x16snorm(0x80007fffu)", "vec2<f32> (1.0 -1.0)"),
    ] {
        let module = lower(&format!("enable f16; const X = {expression}; const TWO = 2;"));
        let constant = &module.declarations.constants[0];
        assert_eq!(format!("{} {}", constant.ty, spell(&constant.value)), expected);
    }
}

#[test]
fn structs_inherit_alignment_and_keep_docs() {
    let module = lower(
        "//! The file.
        const WIDE = 32;
        /// Outer.
        ///  Indented.
        struct Outer { a: u32, /** Two. */ b: array<Alias, 2>, @size(WIDE / 4) c: u32, d: u32 }
        alias Alias = Inner;
        struct Inner { @align(WIDE,) v: u32 }
        fn f() { /// A doc comment is a plain one here.
        }",
    );
    let outer = &module.declarations.structs[1];
    assert_eq!(outer.fields.iter().map(|field| field.offset).collect::<Vec<_>>(), [0, 32, 96, 104]);
    assert_eq!(outer.size, 128);
    assert_eq!(
        [&module.declarations.docs, &outer.docs, &outer.fields[1].docs],
        ["The file.", "Outer.\n Indented.", "Two."]
    );
}

#[test]
fn access_and_capabilities_come_from_the_body() {
    let module = lower(&kernel(
        "enable subgroups, f16;
        @group(0) @binding(3) var<storage, read_write> total: atomic<u32>;
        @group(0) @binding(4) var<storage, read_write> unused: f16;
        fn bump(p: ptr<storage, atomic<u32>, read_write>) { if subgroupElect() { atomicAdd(p, dst[0]); } }",
        "bump(&total);",
    ));
    let entry = module.entry_point(0);
    let bindings: Vec<_> = entry.bindings.iter().map(|binding| (&*binding.variable.name, binding.written)).collect();
    assert_eq!(bindings, [("dst", false), ("total", true)]);
    assert_eq!(
        entry.capabilities.iter().map(|&(capability, _)| capability).collect::<Vec<_>>(),
        [Capability::Subgroups]
    );
}

const OVERRIDDEN: &str = "
    @id(7) override lanes: u32; override rows = 2; override unused: f32;
    var<workgroup> tile: array<u32, i32(lanes) * rows>;
    @compute @workgroup_size(lanes, 2) fn main() { tile[0] = 1u; }";

#[test]
fn overrides_size_workgroups_and_arrays() {
    let module = lower(OVERRIDDEN);
    let open = module.entry_point(0);
    assert_eq!((open.workgroup_size, open.workgroup_bytes, open.overrides.len()), (None, None, 2));
    let fixed = specialize(&module, 0, &[("lanes".into(), ScalarValue::Int(9))]).unwrap().entry_point(0);
    assert_eq!((fixed.workgroup_size, fixed.workgroup_bytes, fixed.overrides.len()), (Some([9, 2, 1]), Some(80), 0));
}

#[test]
fn each_bad_override_has_its_own_error() {
    use ScalarValue::{Bool, Float, Int};
    let module = lower(OVERRIDDEN);
    for (values, expected) in [
        (&[][..], "override `lanes` has no value @ lanes"),
        (&[("lane", Int(1))], "there is no override `lane` @ "),
        (&[("lanes", Float(1.5))], "override `lanes` has type `u32`, and 1.5 is a fraction @ lanes"),
        (&[("lanes", Int(-1))], "override `lanes` has type `u32`, and -1 is out of its range @ lanes"),
        (&[("lanes", Bool(true))], "override `lanes` has type `u32`, and true is of another type @ lanes"),
        (&[("lanes", Int(0))], "the workgroup size of `main` must be at least 1 along each axis @ main"),
        (&[("lanes", Int(600))], "a workgroup of `main` has 1200 invocations, and the limit is 1024 @ main"),
        (&[("lanes", Int(1)), ("rows", Int(0))], "an array's length must be at least 1 @ main"),
    ] {
        let values: Vec<_> = values.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        assert_eq!(brief(&specialize(&module, 0, &values).unwrap_err().diagnostic(), OVERRIDDEN), expected);
    }
}
