//! One pass over a file's tokens for what naga's module does not keep: doc comments, the places of names, `@align`
//! and `@size`, and the text of constants. It also refuses nesting that would overflow a stack.
//!
//! It accepts any text, and is only right for text that naga goes on to accept.

use std::ops::Range;

use kernel_source::{Diagnostic, Language, Lexer, Span, Token, TokenKind};
use rustc_hash::FxHashMap;

use crate::INTRINSIC_PREFIX;

/// The deepest nesting of brackets, and of `else if`, which naga nests.
pub const MAX_NESTING: usize = 127;
/// The most operators between two commas or semicolons. naga recurses once for each.
pub const MAX_OPERATORS: usize = 1000;

/// A declaration at module scope.
#[derive(Default)]
pub(super) struct Item<'a> {
    /// `const`, `fn`, `struct` and so on. Directives count too.
    pub keyword: &'a str,
    pub name: &'a str,
    /// The place of the name.
    pub span: Span,
    /// From the keyword to the end.
    pub text: Range<usize>,
    pub docs: String,
    pub members: Vec<Member<'a>>,
}

/// A member of a struct, with the text of its attributes' expressions.
#[derive(Default)]
pub(super) struct Member<'a> {
    pub docs: String,
    pub align: Option<&'a str>,
    pub size: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub docs: String,
    pub items: Vec<Item<'a>>,
    by_name: FxHashMap<&'a str, usize>,
}

impl<'a> Outline<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, Diagnostic> {
        let mut scanner = Scanner { text, lexer: Lexer::new(text, Language::Wgsl), nesting: Nesting::default() };
        let mut outline = Self::default();
        let mut docs = String::new();
        while let Some(token) = scanner.next()? {
            match (token.kind, token.text) {
                (TokenKind::Doc, text) if text.as_bytes()[2] == b'!' => push_doc(&mut outline.docs, text),
                (TokenKind::Doc, text) => push_doc(&mut docs, text),
                (TokenKind::Punctuation, "@") => _ = scanner.next()?,
                (TokenKind::Word, _) if scanner.nesting.depth() == 0 => {
                    let item = scanner.item(token, std::mem::take(&mut docs))?;
                    if matches!(item.keyword, "alias" | "const" | "fn" | "override" | "struct" | "var") {
                        outline.by_name.insert(item.name, outline.items.len());
                    }
                    outline.items.push(item);
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    pub(super) fn item(&self, name: &str) -> Option<&Item<'a>> {
        self.by_name.get(name).map(|&index| &self.items[index])
    }
}

/// Adds the lines of a doc comment, without its markers.
fn push_doc(docs: &mut String, comment: &str) {
    let is_block = comment.as_bytes()[1] == b'*';
    let body = if is_block { comment[3..].strip_suffix("*/").unwrap_or_default().trim() } else { &comment[3..] };
    for line in body.split('\n') {
        let line = if is_block { line.trim_start().strip_prefix('*').unwrap_or(line.trim_start()) } else { line };
        if !docs.is_empty() {
            docs.push('\n');
        }
        docs.push_str(line.strip_prefix(' ').unwrap_or(line).trim_end());
    }
}

/// How deep the syntax tree is at the current token.
#[derive(Default)]
struct Nesting {
    /// For each open bracket, `operators` and `branches` as they were before it.
    open: Vec<(usize, usize)>,
    /// The operators of the current expression and those around it.
    operators: usize,
    /// The `else`s of the current statement and those around it.
    branches: usize,
    after_block: bool,
}

impl Nesting {
    fn depth(&self) -> usize {
        self.open.len()
    }

    fn step(&mut self, token: Token) -> Result<(), String> {
        let first = token.text.as_bytes()[0];
        if std::mem::replace(&mut self.after_block, first == b'}') {
            let outer = self.open.last().map_or(0, |&(_, branches)| branches);
            self.branches = if token.text == "else" { self.branches + 1 } else { outer };
        }
        match first {
            b'(' | b'[' | b'{' => {
                self.operators = if first == b'{' { 0 } else { self.operators + 1 };
                self.open.push((self.operators, self.branches));
            }
            b')' | b']' | b'}' => (self.operators, self.branches) = self.open.pop().unwrap_or_default(),
            b',' | b';' => self.operators = self.open.last().map_or(0, |&(operators, _)| operators),
            _ if matches!(token.kind, TokenKind::Punctuation) => self.operators += 1,
            _ => return Ok(()),
        }
        if self.open.len() + self.branches > MAX_NESTING {
            return Err(format!("brackets and `else if` are nested more than {MAX_NESTING} deep"));
        }
        if self.operators > MAX_OPERATORS {
            return Err(format!("this expression has more than {MAX_OPERATORS} operators"));
        }
        Ok(())
    }
}

struct Scanner<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    nesting: Nesting,
}

fn span(token: Token) -> Span {
    Span::new(token.start..token.end())
}

impl<'a> Scanner<'a> {
    fn next(&mut self) -> Result<Option<Token<'a>>, Diagnostic> {
        let Some(token) = self.lexer.next() else { return Ok(None) };
        if (self.nesting.after_block || matches!(token.kind, TokenKind::Punctuation))
            && !matches!(token.kind, TokenKind::Doc)
            && let Err(message) = self.nesting.step(token)
        {
            return Err(Diagnostic::error(span(token), message).help("split it with `let` or a function"));
        }
        Ok(Some(token))
    }

    /// Reads from after a declaration's keyword to its end.
    fn item(&mut self, keyword: Token<'a>, docs: String) -> Result<Item<'a>, Diagnostic> {
        let text = keyword.start..self.text.len();
        let mut item = Item { keyword: keyword.text, text, docs, ..Item::default() };
        let is_struct = keyword.text == "struct";
        let mut in_template = false;
        while let Some(token) = self.next()? {
            match token.text.as_bytes()[0] {
                b'{' if is_struct => {
                    item.text.end = self.members(&mut item.members)?;
                    break;
                }
                b';' | b'}' if self.nesting.open.is_empty() => {
                    item.text.end = token.end();
                    break;
                }
                _ if item.span.end != 0 => {}
                b'<' => in_template = true,
                b'>' => in_template = false,
                _ if token.kind == TokenKind::Word && !in_template => {
                    (item.name, item.span) = (token.text, span(token))
                }
                _ => {}
            }
        }
        if item.name.starts_with(INTRINSIC_PREFIX) {
            return Err(Diagnostic::error(
                item.span,
                format!("names that start with `{INTRINSIC_PREFIX}` are reserved"),
            ));
        }
        Ok(item)
    }

    /// Reads from after a struct's `{`, and returns the offset after its `}`.
    fn members(&mut self, members: &mut Vec<Member<'a>>) -> Result<usize, Diagnostic> {
        let mut member = Member::default();
        let mut previous = "";
        while let Some(token) = self.next()? {
            match token.text {
                "}" => return Ok(token.end()),
                ":" => members.push(std::mem::take(&mut member)),
                "align" if previous == "@" => member.align = Some(self.argument()?),
                "size" if previous == "@" => member.size = Some(self.argument()?),
                text if token.kind == TokenKind::Doc => push_doc(&mut member.docs, text),
                _ => {}
            }
            previous = token.text;
        }
        Ok(self.text.len())
    }

    /// Reads `(expression)`, and returns the expression.
    fn argument(&mut self) -> Result<&'a str, Diagnostic> {
        let depth = self.nesting.depth();
        let start = self.next()?.map_or(self.text.len(), |open| open.end());
        let mut end = start;
        while let Some(token) = self.next()?.filter(|_| self.nesting.depth() > depth) {
            if token.text != "," {
                end = token.end();
            }
        }
        Ok(&self.text[start..end])
    }
}
