//! Messages and their places.

use crate::{kernel, try_lower};

#[test]
fn errors_name_types_and_places() {
    for (declarations, body, expected) in [
        ("", "dst[0] = i + 1.5f;", "`+` cannot take `u32` and `f32` @ i + 1.5f"),
        (
            "",
            "_ = array(&dst);",
            "`ptr<storage, array<u32>, read_write>` cannot be the element of an array @ array(&dst)",
        ),
        (
            "const BIG = 1e39;",
            "dst[0] = i + BIG;",
            "abstract types may only appear in constant expressions @ const BIG = 1e39;",
        ),
        (
            "struct S { rows: array<array<u32>, 2> }",
            "",
            "`array<u32>` cannot be the element of an array @ struct S { rows: array<array<u32>, 2> }",
        ),
        ("", "n = 1u;", "this cannot be assigned to @ n"),
        ("", "dst[f32(i)] = 1u;", "an index must be an integer, not `f32` @ dst[f32(i)]"),
        ("", "if i { }", "a condition must be a `bool`, not `u32` @ i"),
        ("", "dst[0] = i << 32u;", "this shifts by more bits than `u32` has @ i << 32u"),
        ("fn f() -> u32 { let x = 1.5; return x; }", "", "expected `u32`, found `f32` @ 1.5"),
        (
            "@group(1) @binding(0) var<uniform> u: array<f32, 4>;",
            "",
            "the elements of `array<f32, 4>` are 4 bytes apart, and a uniform needs a multiple of 16 @ var<uniform> u: array<f32, 4>;",
        ),
        ("var<immediate> p: u32;", "", "the extension for immediates is not supported @ var<immediate> p: u32;"),
        (
            "var<workgroup> big: array<u32, 1048576>;",
            "big[i] = 1u;",
            "`main` uses 4194304 bytes of workgroup memory, and the limit is 65536 @ var<workgroup> big: array<u32, 1048576>;",
        ),
        (
            "",
            "var big: array<u32, 1048576>; big[i] = 1u;",
            "each invocation of `main` has 4194304 bytes of variables, and the limit is 262144 @ var big: array<u32, 1048576>",
        ),
        (
            "@compute @workgroup_size(64, 64) fn wide() {}",
            "",
            "a workgroup of `wide` has 4096 invocations, and the limit is 1024 @ wide",
        ),
        (
            "var<private> x: u32; fn f(p: ptr<private, u32>) { *p = x; }",
            "f(&x);",
            "this call reaches one variable by two ways, and writes to it @ f(&x)",
        ),
        (
            "fn f(p: ptr<storage, array<f32>, read_write>) {}",
            "f(&dst);",
            "expected `ptr<storage, array<f32>, read_write>`, found `ptr<storage, array<u32>, read_write>` @ dst",
        ),
        (
            "struct A { @align(32) v: u32 } struct B { @align(16) a: A }",
            "",
            "member `a` needs an alignment of 32 and a size of 32, or more @ B",
        ),
        (
            "const X = 1.0;",
            "const X = 2.0; const Y = bitcast<u32>(X);",
            "this call cannot be computed in a constant expression @ bitcast<u32>",
        ),
        (
            "fn kernel_intrinsic_check() {}",
            "",
            "names that start with `kernel_intrinsic_` are reserved @ kernel_intrinsic_check",
        ),
    ] {
        assert_eq!(try_lower(&kernel(declarations, body)).err().as_deref(), Some(expected));
    }
}

#[test]
fn nesting_has_limits() {
    let sum = |terms: usize| kernel("", &format!("dst[0] = i{};", " + i".repeat(terms)));
    let chain = |arms: usize| kernel("", &format!("if i == 0u {{}}{}", " else if i == 1u {}".repeat(arms)));
    let parentheses = |depth: usize| kernel("", &format!("dst[0] = {}i{};", "(".repeat(depth), ")".repeat(depth)));
    for text in [sum(900), chain(120), parentheses(60), kernel("", &"if i == 0u {} else {}".repeat(500))] {
        assert_eq!(try_lower(&text).err(), None);
    }
    for text in
        [sum(100_000), chain(100_000), parentheses(100_000), kernel("", &format!("_ = {}i;", "~".repeat(100_000)))]
    {
        assert!(try_lower(&text).is_err_and(|error| error.contains("more than")));
    }
}

#[test]
fn types_have_limits() {
    let refusal = |levels: usize, template: &str, is_reversed: bool| {
        let declare = |n: usize| template.replace("Outer", &format!("T{n}")).replace("Inner", &format!("T{}", n - 1));
        let mut types: Vec<_> = (1..=levels).map(declare).collect();
        if is_reversed {
            types.reverse();
        }
        try_lower(&kernel(&(types.concat() + "alias T0 = u32;"), "")).err()
    };
    for is_reversed in [false, true] {
        for chain in ["struct Outer { Outer: Inner }", "alias Outer = array<Inner, 1>;"] {
            assert_eq!(refusal(254, chain, is_reversed), None);
            assert!(refusal(255, chain, is_reversed).unwrap().starts_with("types nest more than 255 deep"));
        }
        let doubling = "struct Outer { a: Inner, b: Inner }";
        assert_eq!(refusal(15, doubling, is_reversed), None);
        let expected = "`T16` has more than 65536 members, with those of its parts @ T16";
        assert_eq!(refusal(40, doubling, is_reversed).as_deref(), Some(expected));
    }
}

#[test]
fn any_mutation_is_lowered_or_refused() {
    let text = kernel(
        "enable f16, subgroups; /** a */ struct S { /// b
        @align(16) a: u32, @size(8) b: f16 } const C = bitcast<u32>(1.0) + 2; const D = 3;
        fn f(p: ptr<storage, u32, read_write>, q: ptr<function, S>) -> u32 { *p = (*q).a; return D; }",
        "var s: S; for (var j = 0u; j < n; j++) { workgroupBarrier(); dst[C] = f(&dst[i], &s); }",
    );
    assert_eq!(try_lower(&text).err(), None);
    let tokens: Vec<_> = kernel_source::Lexer::new(&text, kernel_ir::Language::Wgsl).collect();
    for (index, token) in tokens.iter().enumerate() {
        for other in ["", tokens[index * 7 % tokens.len()].text] {
            let mutant = [&text[..token.start], other, &text[token.end()..]].concat();
            let has_handle = |error: &str| error.split(" @ ").next().is_some_and(|message| message.contains(" [1"));
            assert!(!try_lower(&mutant).is_err_and(|error| has_handle(&error)), "{mutant}");
        }
    }
}
