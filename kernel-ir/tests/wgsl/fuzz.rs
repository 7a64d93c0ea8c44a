//! No change to a kernel makes the front end or the passes panic. `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer run.

use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use kernel_ir::{FloatMode, specialize, ssa};
use kernel_source::{Diagnostic, Language, Lexer, Sources};

const ODD_TOKENS: [&str; 16] = [
    "",
    "0",
    "-1",
    "4294967295",
    "1e39",
    "é",
    "@",
    "{",
    ")",
    "<",
    ";",
    "/*",
    "/** d */",
    "@align(0)",
    "struct",
    "alias",
];

fn cases() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases");
    let entries = ["run", "names", "refuse"].iter().flat_map(|name| folder.join(name).read_dir().unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "wgsl"));
    paths.sort();
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

fn mutate(text: &mut String, random: &mut Rng) {
    let tokens: Vec<_> = Lexer::new(text, Language::Wgsl).collect();
    let Some(&victim) = random.choice(&tokens) else { return };
    let alike: Vec<_> = tokens.iter().filter(|token| token.kind == victim.kind).map(|token| token.text).collect();
    let new = if random.u8(..4) == 0 { random.choice(ODD_TOKENS) } else { random.choice(alike) };
    let (range, new) = (victim.start..victim.end(), new.unwrap().to_owned());
    text.replace_range(range, &new);
}

/// The errors of the front end and of each entry point.
fn errors_of(sources: &Arc<Sources>) -> Vec<Diagnostic> {
    kernel_ir::wgsl::lower(sources).map_or_else(std::convert::identity, |module| {
        let special = (0..module.entry_count()).filter_map(|entry| specialize(&module, entry, &[]).ok());
        special.filter_map(|special| ssa::lower(&special, 0, FloatMode::Fused).err()).collect()
    })
}

#[test]
fn mutated_cases_are_lowered_or_refused() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (cases, mut lowered) = (cases(), 0);
    for round in setting("FUZZ_SEED", 0)..setting("FUZZ_SEED", 0) + setting("FUZZ_ROUNDS", 1000) {
        let mut random = Rng::with_seed(round);
        let mut text = random.choice(&cases).unwrap().clone();
        (0..random.usize(1..3)).for_each(|_| mutate(&mut text, &mut random));
        let sources = Arc::new(Sources::single("k.wgsl", &text));
        let errors = crate::on_large_stack(|| errors_of(&sources)).unwrap_or_else(|_| panic!("round {round}:\n{text}"));
        lowered += usize::from(errors.is_empty());
        for error in errors {
            let report = error.render(&sources, "");
            assert!(
                report.contains("k.wgsl:") && !report.contains("internal error"),
                "round {round}: {report}\n{text}"
            );
        }
    }
    assert!(lowered > 0, "no change was harmless");
}
