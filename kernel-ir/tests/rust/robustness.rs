//! No text makes the front end panic, hang, or run out of stack.

use std::path::Path;

use kernel_source::{Language, Lexer};

use crate::{lower, lower_files};

#[test]
fn input_past_a_limit_is_refused() {
    let kernel = |body: String| format!("#[kernel] fn k(n: u32, out: &mut [u32]) {{ {body} }}");
    let doubling = |first: &str, next: &dyn Fn(usize) -> String| (1..40).map(next).collect::<String>() + first;
    for (text, expected) in [
        (kernel(format!("out[0] = {}n{};", "(".repeat(9999), ")".repeat(9999))), "nested too deeply"),
        (kernel(format!("out[0] = {}n;", "!".repeat(99999))), "nested too deeply"),
        (kernel(format!("out[0] = n{};", " + n".repeat(99999))), "nested too deeply"),
        (kernel(format!("{} {{}}", "if n == 1 {} else ".repeat(9999))), "nested too deeply"),
        (kernel("return ".repeat(99999)), "nested too deeply"),
        (kernel("|a, b| ".repeat(99999)), "nested too deeply"),
        (format!("type T = {};", "Result<u32, ".repeat(99999)), "nested too deeply"),
        (kernel(format!("let x = n; {}", "let x = (x, x); ".repeat(99))), "type is too large"),
        (kernel("let x = [[0u32; 60000]; 60000]; out[0] = x[n as usize][0];".into()), "too many for a value"),
        (
            doubling("struct S0(u32); #[kernel] fn k(x: &mut [S39]) {}", &|n| {
                format!("struct S{n}(S{0}, S{0});", n - 1)
            }),
            "more than 16384 fields",
        ),
        (
            doubling("fn f0() {} #[kernel] fn k() { f39(); }", &|n| format!("fn f{n}() {{ f{0}(); f{0}(); }}", n - 1)),
            "once its calls are inlined",
        ),
        (doubling("type T0 = u32;", &|n| format!("type T{n} = (T{0}, T{0});", n - 1)), "type is too large"),
        ("fn f<T>(x: T) { f((x,)) } #[kernel] fn k() { f(1) }".into(), "type is too large"),
        ("const fn f(n: u32) -> u32 { f(n + 1) } const C: u32 = f(0);".into(), "nest more than"),
        ("type A = B; type B = A;".into(), "in terms of itself"),
        ("struct S<T>(Option<S<[T; 1]>>); #[kernel] fn k(x: &S<u32>) {}".into(), "in terms of itself"),
        ("use a as b; use b as a; fn f() { a() }".into(), "cannot find"),
    ] {
        let error = lower(&text).err().unwrap_or_default();
        assert!(error.contains(expected), "{expected}: {}", &error[..error.len().min(300)]);
    }
}

#[test]
fn input_just_within_the_limits_compiles() {
    let kernel = |body: String| format!("#[kernel] fn k(n: u32, out: &mut [u32]) {{ {body} }}");
    let arms: String = (0..500).map(|n| format!("{n} => out[{n}],")).collect();
    for body in [
        format!("out[0] = {}n{};", "(".repeat(95), ")".repeat(95)),
        format!("out[0] = {}n;", "!".repeat(990)),
        format!("out[0] = n{};", " + n".repeat(990)),
        format!("out[0] = match n {{ {arms} _ => 0 }};"),
        format!("out[0] = [{}][n as usize];", "-1i32 as u32, ".repeat(5000)),
    ] {
        lower(&kernel(body)).unwrap();
    }
}

/// Changes a few tokens of each test kernel at random. `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer run.
#[test]
fn mutated_kernels_are_lowered_or_refused() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/kernels/rust");
    let read = |name: &str| std::fs::read_to_string(folder.join(name).with_extension("rs")).unwrap();
    let names = [
        "faults",
        "layout",
        "neural",
        "sorting",
        "threads",
        "language/floats",
        "language/flow",
        "language/items",
        "language/slices",
    ];
    let (texts, words) = (names.map(read), read("language/words"));
    for text in &texts {
        lower_files(&[("k.rs", text), ("words.rs", &words)], None).map_err(crate::rendered).unwrap();
    }
    for round in setting("FUZZ_SEED", 0)..setting("FUZZ_SEED", 0) + setting("FUZZ_ROUNDS", 200) {
        let mut random = fastrand::Rng::with_seed(round);
        let mut text = random.choice(&texts).unwrap().clone();
        for _ in 0..random.usize(1..3) {
            let tokens: Vec<_> =
                Lexer::new(&text, Language::Rust).filter(|token| !"()[]{}".contains(token.text)).collect();
            let victim = *random.choice(&tokens).unwrap();
            let alike: Vec<_> = tokens.iter().filter(|token| token.kind == victim.kind).collect();
            let other = random.choice(alike).unwrap().text.to_owned();
            let new = random
                .choice(["", &other, &other, &other, &other, "panic!()", "_", &format!("&{}", victim.text)])
                .unwrap()
                .to_owned();
            text.replace_range(victim.start..victim.end(), &new);
        }
        let outcome = std::panic::catch_unwind(|| lower_files(&[("k.rs", &text), ("words.rs", &words)], None).err());
        let failure = outcome.unwrap_or_else(|_| panic!("round {round} panics"));
        for error in failure.iter().flat_map(|failure| &failure.errors) {
            // naga's validator should never be the one to find a mistake.
            let is_ours =
                error.span().is_known() && !error.notes.iter().any(|note| note.contains("bug in the compiler"));
            assert!(is_ours, "round {round}: {}", error.render(&failure.as_ref().unwrap().sources, ""));
        }
    }
}
