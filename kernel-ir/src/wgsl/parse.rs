//! Gives naga's parser a text that it accepts, and puts its errors in the user's terms.
//!
//! Every repair keeps all offsets, so spans still point into the user's text.

use std::borrow::Cow;

use kernel_source::{Diagnostic, Language, Lexer, Span, TokenKind, suggest};
use naga::front::wgsl::{ParseError, parse_str};

use super::outline::Outline;
use crate::span_of;
use crate::validate::without_handles;

/// Extensions that we have, but that naga refuses to hear named.
const UNSPOKEN: [&str; 3] = ["subgroups", "subgroup_id", "unrestricted_pointer_parameters"];

/// The one subgroup function that naga lacks.
const ELECT: &str = "\nfn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }\n";

/// Returns the module, and the text that it was parsed from.
pub(super) fn parse<'a>(text: &'a str, outline: &Outline) -> Result<(naga::Module, Cow<'a, str>), Diagnostic> {
    let mut text = Cow::Borrowed(text);
    for item in outline.items.iter().filter(|item| matches!(item.keyword, "enable" | "requires")) {
        if let Some(directive) = without_unspoken(&text[item.text.clone()]) {
            text.to_mut().replace_range(item.text.clone(), &directive);
        }
    }
    if text.contains("subgroupElect") && outline.item("subgroupElect").is_none() {
        text.to_mut().push_str(ELECT);
    }
    match parse_str(&text) {
        Ok(module) => Ok((module, text)),
        Err(error) => Err(explain(&error, &text)),
    }
}

/// The directive with blanks for the names in [`UNSPOKEN`], if it has any.
fn without_unspoken(directive: &str) -> Option<String> {
    let tokens: Vec<_> = Lexer::new(directive, Language::Wgsl).collect();
    let is_unspoken = |name: &str| UNSPOKEN.contains(&name);
    tokens.iter().find(|token| is_unspoken(token.text))?;
    if tokens[1..].iter().all(|token| is_unspoken(token.text) || matches!(token.text, "," | ";")) {
        return Some(" ".repeat(directive.len()));
    }
    let mut directive = directive.to_owned();
    for pair in tokens.windows(2).filter(|pair| is_unspoken(pair[0].text)) {
        let range = pair[0].start..if pair[1].text == "," { pair[1].end() } else { pair[0].end() };
        directive.replace_range(range.clone(), &" ".repeat(range.len()));
    }
    Some(directive)
}

fn explain(error: &ParseError, text: &str) -> Diagnostic {
    let mut labels = error.labels().map(|(span, label)| (span_of(span), label)).filter(|(span, _)| span.is_known());
    let (span, label) = labels.next().unwrap_or((Span::new(0..1), ""));
    let quoted = text.get(span.start as usize..span.end as usize).unwrap_or_default();
    let message = error.message();
    if message.starts_with("Not implemented as constant expression") {
        return Diagnostic::error(span, "this built-in function cannot be used in a constant expression yet")
            .help("inside a function, write `let` for `const`; at module scope, return the value from a function");
    }
    let mut diagnostic = Diagnostic::error(span, without_handles(message));
    if label != message {
        diagnostic.labels[0].message = without_handles(label);
    }
    for (span, label) in labels {
        diagnostic = diagnostic.label(span, without_handles(label));
    }
    for note in error.notes() {
        diagnostic = diagnostic.note(without_handles(note));
    }
    if message.starts_with("no definition in scope") {
        let words = Lexer::new(text, Language::Wgsl).filter(|word| word.kind == TokenKind::Word && word.text != quoted);
        let built_in = naga::keywords::wgsl::BUILTIN_IDENTIFIERS.iter().copied();
        let help = suggest(quoted, words.map(|word| word.text).chain(built_in));
        if help.starts_with("did you mean") {
            diagnostic = diagnostic.help(help);
        }
    }
    diagnostic
}
