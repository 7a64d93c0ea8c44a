//! Bad configuration, lock and launch files get an error with its place, and never a panic.

use std::ops::Range;

use kernel_build::Project;

use crate::{HELPER, LONER, Sandbox, USER};

const BUILD: &str = "build kernels --out out --targets wgsl";

#[test]
fn each_mistake_in_the_configuration_has_its_own_error() {
    let variant = |lines: &str| format!("[variants.\"loner::main\".wide]\n{lines}");
    let cases: [(String, &[&str]); 17] = [
        ("tragets = []".into(), &["unknown key `tragets`", "kernels.toml:1:1", "did you mean `targets`?"]),
        ("\ntargets = [\"sprv\"]".into(), &["unknown target `sprv`", "kernels.toml:2:12", "did you mean `spirv`?"]),
        ("targets = \"cpu\"".into(), &["expected an array for `targets`, found string"]),
        ("float = \"fast\"\nx = 1".into(), &["expected one of `fused`, `strict`", "unknown key `x`"]),
        ("targets = [".into(), &["kernels.toml:1:"]),
        (format!("targets = {}", "[".repeat(100_000)), &["kernels.toml:1:"]),
        ("[variants.\"loner::main\"]\ndefines = []".into(), &["this variant has no name"]),
        ("[variants.loner.wide]".into(), &["`loner` is not the path of an entry point"]),
        ("[variants.\"lonr::main\".wide]".into(), &["there is no kernel file `lonr`", "did you mean `loner`?"]),
        ("[variants.\"loner::mian\".wide]".into(), &["has no entry point `mian`", "did you mean `main`?"]),
        (variant("override = {}"), &["did you mean `overrides`?"]),
        (variant("overrides = { SIZ = 1 }"), &["no override `SIZ`", "kernels.toml:2:15", "did you mean `SIZE`?"]),
        (variant("overrides = { SIZE = 1.5 }"), &["1.5 is a fraction", "kernels.toml:2:15"]),
        (variant("overrides = { SIZE = -1 }"), &["out of its range"]),
        (variant("overrides = { SIZE = 0 }"), &["at least 1", "loner.wgsl:4:", "in the variant `wide`"]),
        (variant("defines = [\"A=1\"]"), &["`A=1` is not a name"]),
        (variant("generics = { T = \"f32\" }"), &["a WGSL kernel has no `generics`"]),
    ];
    let sandbox = Sandbox::package("");
    for (config, parts) in cases {
        sandbox.write("kernels/kernels.toml", config);
        assert!(sandbox.run(BUILD).fails(parts).err.len() < 2000);
    }
    sandbox.write("kernels/kernels.toml", variant(""));
    sandbox.write("kernels/loner.wgsl", LONER.replace(" = 2u", ""));
    sandbox.run(BUILD).fails(&["override `SIZE` has no value", "loner.wgsl:1:"]);
}

#[test]
fn a_define_that_nothing_tests_gets_a_warning() {
    let sandbox = Sandbox::package("[variants.\"image::user::main\".quick]\ndefines = [\"FAST\", \"CLMAP\"]");
    sandbox.write("kernels/shared/helper.wgsl", format!("#ifndef FAST\n#ifdef CLAMP\n#endif\n#endif\n{HELPER}"));
    let warning = "defines `CLMAP`, which no condition tests; did you mean `CLAMP`?";
    let said = sandbox.run(BUILD).ok().err;
    assert!(said.contains(&format!("user.wgsl: the variant `quick` {warning}")) && !said.contains("`FAST`"), "{said}");
    sandbox.write(
        "kernels/image/user.json",
        r#"{ "threads": 4, "defines": ["CLMAP"], "buffers": { "data": [0, 0, 0, 0] } }"#,
    );
    assert!(sandbox.run("run kernels/image/user.json --device oracle").ok().err.contains(warning));
}

#[test]
fn one_build_reports_every_file_and_an_import_once() {
    let sandbox = Sandbox::package("");
    sandbox.write("kernels/second_user.wgsl", USER);
    sandbox.write("kernels/shared/helper.wgsl", "\nfn twice(x: u32) -> u32 { return y; }");
    sandbox.write("kernels/cycle.wgsl", "#import cycle");
    sandbox.write("kernels/latin.wgsl", b"\n\n// Gr\xf6\xdfe");
    sandbox.write("kernels/huge.wgsl", " ".repeat(5 << 20));
    let parts = ["latin.wgsl:3: the text is not UTF-8", "larger than the limit of 4 MiB", "imports form a cycle"];
    assert_eq!(sandbox.run(BUILD).fails(&parts).err.matches("kernels/shared/helper.wgsl:2:34").count(), 1);
}

#[test]
fn a_target_out_of_reach_is_an_error_only_if_it_is_listed() {
    let sandbox = Sandbox::new(&[("kernels/open.wgsl", &LONER.replace(" = 2u", ""))]);
    let parts = ["kernels/open.wgsl:1:", "`open::main` has no", "override `SIZE` has no value"];
    sandbox.run("build kernels --out out --targets spirv,wgsl").fails(&parts);
    let said = sandbox.run("build kernels --out out").ok();
    assert!(said.err.starts_with("warning: ") && parts.iter().all(|part| said.err.contains(part)), "{}", said.err);
}

#[test]
fn a_lock_cannot_name_files_outside_the_generated_folder() {
    let sandbox = Sandbox::package("targets = [\"wgsl\"]\ngenerated = \"../generated\"");
    sandbox.run("generate").ok();
    sandbox.edit_secretly("kernels/kernels.lock", "wgsl/loner.main.wgsl", "../src/lib.rs");
    sandbox.run("check").fails(&["lies outside the generated folder", "kernels.lock:"]);
    sandbox.run("generate").ok();
    assert!(sandbox.path("src/lib.rs").exists());
}

#[test]
fn wrong_usage_exits_with_two() {
    for arguments in ["biuld", "build kernels", "build kernels --out o --targets gpu", "run a.json --repeat 0"] {
        assert_eq!(Sandbox::new(&[]).run(arguments).code, Some(2), "{arguments}");
    }
}

/// `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer run.
pub(crate) fn fuzz_seeds(usual: u64) -> Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    setting("FUZZ_SEED", 0)..setting("FUZZ_SEED", 0) + setting("FUZZ_ROUNDS", usual)
}

/// Seeded damage to a file: stretches removed, doubled or replaced.
pub(crate) fn damaged(text: &str, seed: u64) -> String {
    const PIECES: [&str; 12] =
        ["\"", "[", "]", "{", "=", ".", "\n", "é", "-1e999", "99999999999999999999999", "::", "../"];
    let mut random = fastrand::Rng::with_seed(seed);
    let mut below = |limit: usize| random.usize(..limit);
    let mut text = text.to_owned();
    for _ in 0..=below(2) {
        let start = text.floor_char_boundary(below(text.len()));
        let range = start..text.floor_char_boundary(start + below(8));
        let piece =
            [String::new(), text[range.clone()].repeat(2), PIECES[below(PIECES.len())].to_owned()][below(3)].clone();
        text.replace_range(range, &piece);
    }
    text
}

#[test]
fn damaged_configuration_and_lock_files_never_panic() {
    let config = "targets = [\"wgsl\"]\ngenerated = \"../generated\"
        [variants.\"loner::main\".wide]\noverrides = { SIZE = 8 }\ndefines = [\"A\"]\n";
    let sandbox = Sandbox::package(config);
    sandbox.run("generate").ok();
    let mut refusals = 0;
    for path in ["kernels/kernels.lock", "kernels/kernels.toml"] {
        let intact = sandbox.read(path);
        for seed in fuzz_seeds(150) {
            sandbox.write(path, damaged(&intact, seed));
            let outcome = Project::open(sandbox.path("kernels")).and_then(|project| {
                let stale = project.check();
                project.build(sandbox.path("out")).and(stale)
            });
            let message = outcome.err().map(|error| error.to_string()).inspect(|_| refusals += 1);
            assert!(
                message.is_none_or(|text| text.starts_with("error: ") && !text.contains("bug")),
                "{path}, seed {seed}"
            );
        }
        sandbox.write(path, intact);
    }
    assert!(refusals > 150, "only {refusals} were refused");
}
