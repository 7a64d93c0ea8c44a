//! Parsing, and the few things that every reader of syn's tree needs.

use kernel_source::{Diagnostic, Language, Lexer, Span, Token, TokenKind};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Expr};

use super::Result;

/// The most brackets that may be open at once.
const MAX_BRACKETS: usize = 100;
/// The most operators and keywords that may build on each other, with no `;` or `,` between them.
const MAX_CHAIN: usize = 1000;

/// The offset in the joined sources of the text that a syntax tree came from. The library has none.
#[derive(Clone, Copy)]
pub(super) struct Origin(pub Option<usize>);

impl Origin {
    pub(super) fn span(self, span: proc_macro2::Span) -> Span {
        self.between(span, span)
    }

    pub(super) fn between(self, first: proc_macro2::Span, last: proc_macro2::Span) -> Span {
        self.0.map_or(Span::default(), |base| Span::new(base + first.byte_range().start..base + last.byte_range().end))
    }

    /// The span of any node. It prints the node's tokens, so keep it for errors and small nodes.
    pub(super) fn of(self, node: &impl Spanned) -> Span {
        if self.0.is_some() { self.span(node.span()) } else { Span::default() }
    }

    pub(super) fn of_expr(self, expr: &Expr) -> Span {
        if self.0.is_some() { self.between(first_token(expr), last_token(expr)) } else { Span::default() }
    }

    pub(super) fn error(self, node: &impl Spanned, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.of(node), message)
    }

    pub(super) fn syntax_error(self, error: &syn::Error) -> Diagnostic {
        Diagnostic::error(self.span(error.span()), error.to_string())
    }
}

fn first_token(expr: &Expr) -> proc_macro2::Span {
    match expr {
        Expr::Assign(e) => first_token(&e.left),
        Expr::Binary(e) => first_token(&e.left),
        Expr::Call(e) => first_token(&e.func),
        Expr::Cast(e) => first_token(&e.expr),
        Expr::Field(e) => first_token(&e.base),
        Expr::Index(e) => first_token(&e.expr),
        Expr::MethodCall(e) => first_token(&e.receiver),
        Expr::Array(e) => e.bracket_token.span.open(),
        Expr::Block(e) => e.block.brace_token.span.open(),
        Expr::ForLoop(e) => e.for_token.span,
        Expr::If(e) => e.if_token.span,
        Expr::Lit(e) => e.lit.span(),
        Expr::Loop(e) => e.loop_token.span,
        Expr::Match(e) => e.match_token.span,
        Expr::Paren(e) => e.paren_token.span.open(),
        Expr::Path(e) if e.qself.is_none() => e.path.segments[0].ident.span(),
        Expr::Tuple(e) => e.paren_token.span.open(),
        Expr::Unary(e) => e.op.span(),
        Expr::While(e) => e.while_token.span,
        _ => expr.span(),
    }
}

fn last_token(expr: &Expr) -> proc_macro2::Span {
    match expr {
        Expr::Assign(e) => last_token(&e.right),
        Expr::Binary(e) => last_token(&e.right),
        Expr::Unary(e) => last_token(&e.expr),
        Expr::If(e) => e.else_branch.as_ref().map_or(e.then_branch.brace_token.span.close(), |(_, e)| last_token(e)),
        Expr::Array(e) => e.bracket_token.span.close(),
        Expr::Block(e) => e.block.brace_token.span.close(),
        Expr::Call(e) => e.paren_token.span.close(),
        Expr::Cast(e) => e.ty.span(),
        Expr::Field(e) => e.member.span(),
        Expr::ForLoop(e) => e.body.brace_token.span.close(),
        Expr::Index(e) => e.bracket_token.span.close(),
        Expr::Lit(e) => e.lit.span(),
        Expr::Loop(e) => e.body.brace_token.span.close(),
        Expr::Match(e) => e.brace_token.span.close(),
        Expr::MethodCall(e) => e.paren_token.span.close(),
        Expr::Paren(e) => e.paren_token.span.close(),
        Expr::Tuple(e) => e.paren_token.span.close(),
        Expr::While(e) => e.body.brace_token.span.close(),
        _ => expr.span(),
    }
}

/// Parses a file whose text starts at `base` in the joined sources.
pub(super) fn parse_file(text: &str, base: usize) -> Result<syn::File> {
    check_nesting(text, base)?;
    syn::parse_str(text).map_err(|error| {
        let mut diagnostic = Origin(Some(base)).syntax_error(&error);
        // syn has no position for the end of a file.
        if error.span().byte_range().end == 0 {
            let end = base + text.trim_end().len();
            diagnostic.labels[0].span = Span::new(end.saturating_sub(1)..end);
        }
        if diagnostic.message.starts_with("cannot parse string") {
            diagnostic.message = "this is not a token of Rust, or it never ends".into();
        }
        diagnostic
    })
}

/// Checks that brackets match, and that nothing nests so deeply that syn, or a walk of its tree, runs out of stack.
pub(super) fn check_nesting(text: &str, base: usize) -> Result<()> {
    let span = |token: &Token| Span::new(base + token.start..base + token.end());
    // For each open bracket, the chain that led to it.
    let mut open: Vec<(Token, usize)> = Vec::new();
    let (mut chain, mut angles, mut previous) = (0, 0usize, "");
    for token in Lexer::new(text, Language::Rust).filter(|token| token.kind != TokenKind::Doc) {
        let outer = open.last().map_or(0, |(_, chain)| *chain);
        let is_word = token.kind == TokenKind::Word;
        if previous == "}" && (token.text == "#" || (is_word && !matches!(token.text, "else" | "as" | "in"))) {
            (chain, angles) = (outer, 0);
        }
        match token.text {
            "(" | "[" | "{" => {
                chain += 1;
                open.push((token, chain));
            }
            ")" | "]" | "}" => match open.pop() {
                Some((opener, before)) if ["()", "[]", "{}"].contains(&&*[opener.text, token.text].concat()) => {
                    chain = before;
                }
                Some((opener, _)) => {
                    let error = Diagnostic::error(span(&token), format!("mismatched `{}`", token.text));
                    return Err(error.label(span(&opener), "this is still open"));
                }
                None => return Err(Diagnostic::error(span(&token), format!("unexpected `{}`", token.text))),
            },
            ";" | "=>" => (chain, angles) = (outer, 0),
            // A comma does not end what `<` or a closure's `|` began.
            "," => chain = outer + angles,
            "<" | "|" => (chain, angles) = (chain + 1, angles + 1),
            ">" | ">>" => (chain, angles) = (chain + 1, angles.saturating_sub(token.text.len())),
            "return" | "break" | "yield" | "become" | "as" | "if" | "match" | "while" | "for" | "let" => chain += 1,
            _ => chain += usize::from(token.kind == TokenKind::Punctuation),
        }
        if open.len() > MAX_BRACKETS || chain > MAX_CHAIN {
            let limits = format!("the limits are {MAX_BRACKETS} open brackets and {MAX_CHAIN} operators in a row");
            let error = Diagnostic::error(span(&token), "this is nested too deeply");
            return Err(error.note(limits).help("split it up with `let` and functions"));
        }
        previous = token.text;
    }
    open.pop().map_or(Ok(()), |(token, _)| Err(Diagnostic::error(span(&token), format!("unclosed `{}`", token.text))))
}

/// The name without any `r#`.
pub(super) fn name_of(ident: &syn::Ident) -> String {
    let name = ident.to_string();
    if name.starts_with("r#") { ident.unraw().to_string() } else { name }
}

/// The last name of an attribute's or a macro's path.
pub(super) fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| name_of(&segment.ident)).unwrap_or_default()
}

/// The doc comment, as plain lines.
pub(super) fn docs_of(attributes: &[Attribute]) -> String {
    let texts = attributes.iter().filter_map(|attribute| match &attribute.meta {
        syn::Meta::NameValue(syn::MetaNameValue { path, value: Expr::Lit(value), .. }) if path.is_ident("doc") => {
            if let syn::Lit::Str(text) = &value.lit {
                Some(text.value())
            } else {
                None
            }
        }
        _ => None,
    });
    let text = texts.collect::<Vec<_>>().join("\n");
    text.lines().map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect::<Vec<_>>().join("\n")
}

/// Whether the attributes include `#[cfg(test)]`. No other condition means anything to a kernel.
pub(super) fn is_for_tests(attributes: &[Attribute], origin: Origin) -> Result<bool> {
    let Some(attribute) = attributes.iter().find(|attribute| attribute.path().is_ident("cfg")) else {
        return Ok(false);
    };
    match attribute.parse_args::<syn::Ident>() {
        Ok(condition) if condition == "test" => Ok(true),
        _ => Err(origin
            .error(attribute, "kernels have no `cfg` conditions but `test`")
            .help("use a const generic, and name its values as variants in kernels.toml")),
    }
}

/// Refuses `#[cfg]` where the front end would not obey it.
pub(super) fn refuse_cfg(attributes: &[Attribute], origin: Origin) -> Result<()> {
    match attributes.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        Some(attribute) => Err(origin
            .error(attribute, "in a kernel file, `cfg` can only leave out whole items")
            .help("use `if` on a constant, which costs nothing")),
        None => Ok(()),
    }
}
