//! Gives naga's parser a text that it accepts, and puts its errors in the user's terms.
//!
//! Every repair keeps all offsets, so spans still point into the user's text.

use std::borrow::Cow;
use std::ops::Range;

use kernel_source::{Diagnostic, Language, Lexer, Span, TokenKind, suggest};
use naga::front::wgsl::{ParseError, parse_str};

use super::fold;
use super::outline::Outline;
use crate::span_of;
use crate::validate::without_handles;

/// Extensions that we have, but that naga refuses to hear named.
const UNSPOKEN: [&str; 3] = ["subgroups", "subgroup_id", "unrestricted_pointer_parameters"];

/// How naga's message starts for a built-in function that it cannot evaluate.
const UNFOLDED: &str = "Not implemented as constant expression";

/// The most such calls in a file. Each costs a parse.
const MAX_FOLDED: usize = 256;

/// The one subgroup function that naga lacks.
const ELECT: &str = "\nfn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }\n";

/// Returns the module, and the text that it was parsed from.
pub(super) fn parse<'a>(text: &'a str, outline: &Outline) -> Result<(naga::Module, Cow<'a, str>), Diagnostic> {
    let (file_len, mut text) = (text.len(), Cow::Borrowed(text));
    for item in outline.items.iter().filter(|item| matches!(item.keyword, "enable" | "requires")) {
        if let Some(directive) = without_unspoken(&text[item.text.clone()]) {
            text.to_mut().replace_range(item.text.clone(), &directive);
        }
    }
    if text.contains("subgroupElect") && outline.item("subgroupElect").is_none() {
        text.to_mut().push_str(ELECT);
    }
    let mut folded = 0;
    loop {
        let error = match parse_str(&text) {
            Ok(module) => return Ok((module, text)),
            Err(error) => error,
        };
        folded += 1;
        // The name starts with a rare letter, and is shorter than any call.
        let name = format!("\u{1c2}{folded}");
        let call = error.labels().next().and_then(|(span, _)| call_at(&text, span.to_range()?.start));
        let call = call
            .filter(|call| folded <= MAX_FOLDED && error.message().starts_with(UNFOLDED) && call.len() >= name.len());
        let declare =
            |call: &Range<usize>| fold::declare(&name, &text[call.clone()], &context(&text, file_len, outline, call)?);
        let Some((declaration, call)) = call.as_ref().and_then(declare).zip(call) else {
            return Err(explain(&error, &text));
        };
        let text = text.to_mut();
        text.replace_range(call.clone(), &(name.clone() + &" ".repeat(call.len() - name.len())));
        text.extend(["\n", &declaration]);
    }
}

/// The call that starts at an offset. naga's span may cover only the function's name.
fn call_at(text: &str, start: usize) -> Option<Range<usize>> {
    let mut depth = 0;
    let end = Lexer::new(&text[start..], Language::Wgsl).find(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        token.text == ")" && depth == 0
    })?;
    Some(start..start + end.end())
}

/// The declarations that a call refers to, directly or not. There are none if a local constant may hide one of them.
fn context(text: &str, file_len: usize, outline: &Outline, call: &Range<usize>) -> Option<String> {
    let words = |range: &Range<usize>| Lexer::new(&text[range.clone()], Language::Wgsl).map(|token| token.text);
    let mut pending: Vec<_> = words(call).collect();
    if let Some(function) = outline.items.iter().find(|item| item.keyword == "fn" && item.text.contains(&call.start)) {
        let mut pairs = words(&function.text).zip(words(&function.text).skip(1));
        if pairs.any(|(keyword, name)| keyword == "const" && pending.contains(&name)) {
            return None;
        }
    }
    let mut items: Vec<_> = outline.items.iter().filter(|item| item.keyword == "enable").collect();
    while let Some(word) = pending.pop() {
        if let Some(item) = outline.item(word).filter(|item| items.iter().all(|other| other.text != item.text)) {
            items.push(item);
            pending.extend(words(&item.text));
        }
    }
    Some(items.iter().map(|item| &text[item.text.clone()]).chain([&text[file_len..]]).collect())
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
    if message.starts_with(UNFOLDED) {
        return Diagnostic::error(span, "this call cannot be computed in a constant expression")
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
