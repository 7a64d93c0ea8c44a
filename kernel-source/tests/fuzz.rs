//! No text makes the lexer or the imports panic or hang. `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer run.

use fastrand::Rng;
use kernel_source::{Diagnostic, Language, Lexer, Span, expand, normalize, significant_tokens, suggest};

fn rounds(usual: u64) -> impl Iterator<Item = Rng> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    (setting("FUZZ_SEED", 0)..).take(setting("FUZZ_ROUNDS", usual) as usize).map(Rng::with_seed)
}

/// Up to `most` of the pieces, which are parted by `|`.
fn jumble(random: &mut Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<_> = pieces.split('|').collect();
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn any_text_is_tokens_in_order() {
    let pieces = "\"|'|\\|r|br|#|/|*|!|é|\u{2028}|\u{85}|\u{1f980}|1|0x|e|p|z|.|-|>|=|\n|\r| |)|,|(|[|}|\0|\u{feff}";
    for mut random in rounds(20_000) {
        let text = jumble(&mut random, pieces, 16);
        for language in [Language::Wgsl, Language::Rust] {
            let tokens: Vec<_> = Lexer::new(&text, language).collect();
            assert!(tokens.iter().all(|it| !it.text.is_empty() && text[it.start..it.end()] == *it.text), "{text:?}");
            assert!(tokens.windows(2).all(|pair| pair[0].end() <= pair[1].start), "{text:?}");
            let kept = significant_tokens(&text, language);
            assert!(tokens.iter().all(|token| token.text == "," || kept.contains(token)), "{text:?}");
        }
    }
}

#[test]
fn any_files_are_joined_or_refused_at_a_place() {
    let pieces = "#import a\n|#import b;|#import deep::c\n|#import \"../a.wgsl\"\n|#import |#ifdef X\n|#ifndef X\n|\
        #ifdef Y\ny\n#else\nn\n#endif\n|#else\n|#endif\n|#endif\n|#|::|\"|enable f16;|enable |é |x |x\n|\n|/*|*/|//|/// d\n";
    let paths = ["k.wgsl", "a.wgsl", "shared/b.wgsl", "deep/c.wgsl"];
    let mut outcomes = [0, 0];
    for mut random in rounds(20_000) {
        let texts = paths.map(|_| normalize(jumble(&mut random, pieces, 5)));
        let read = |wanted: &str| paths.iter().position(|path| *path == wanted).map(|at| &*texts[at]);
        let expanded = expand(paths[0], &texts[0], &["X".to_owned()], &read);
        outcomes[usize::from(expanded.is_ok())] += 1;
        match expanded {
            Err(error) => assert!(error.diagnostic.render(&error.sources, "").contains(".wgsl:"), "{texts:?}"),
            Ok(sources) => {
                for token in Lexer::new(sources.text(), Language::Wgsl) {
                    let span = Span::new(token.start..token.end());
                    let (file, offset) = sources.origin(span).unwrap();
                    assert_eq!(file.text[offset..].chars().next(), token.text.chars().next(), "{texts:?}");
                    assert!(Diagnostic::error(span, "here").render(&sources, "").contains(&file.path), "{texts:?}");
                }
            }
        }
    }
    assert!(outcomes.iter().all(|count| count * 10 > outcomes[0] + outcomes[1]), "{outcomes:?}");
}

/// Each would take hours if its time grew with the square of its length.
#[test]
fn huge_names_and_deep_lists_are_no_trouble() {
    const LONG: usize = 1 << 20;
    assert!(expand("k.wgsl", &format!("#import {}a\n", "a::".repeat(LONG)), &[], &|_| None).is_err());
    assert!(!suggest(&"a".repeat(LONG), ["b".repeat(LONG)]).starts_with("did you mean"));
    let tuples = format!("{}a{}", "(".repeat(LONG), ",)".repeat(LONG));
    assert_eq!(significant_tokens(&tuples, Language::Rust).len(), 3 * LONG + 1);
}
