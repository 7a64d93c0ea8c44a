//! Expands `#import`, `#ifdef`, `#ifndef`, `#else` and `#endif` in WGSL.
//!
//! The result is made only of stretches of the files, so every position leads back to its true file and line. A file
//! is imported once, however often it is named. WGSL's own directives, such as `enable f16;`, move to the top, where
//! the language wants them.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::ops::Range;

use crate::{Diagnostic, FileId, Language, Lexer, Sources, Span, Token, TokenKind, suggest};

/// The longest chain of imports.
pub const MAX_IMPORT_DEPTH: usize = 64;

const DIRECTIVES: [&str; 5] = ["import", "ifdef", "ifndef", "else", "endif"];

/// A fault in a directive, with the file that its span points into.
#[derive(Debug)]
pub struct ExpandError {
    /// The file at fault.
    pub sources: Sources,
    /// The fault.
    pub diagnostic: Diagnostic,
}

/// Joins the file at `path`, whose text is `text`, with its imports under a set of `defines`.
///
/// `read` gives the [normalized](crate::normalize) text at a path relative to the kernel folder.
pub fn expand<'a>(
    path: &str,
    text: &'a str,
    defines: &[String],
    read: &dyn Fn(&str) -> Option<&'a str>,
) -> Result<Sources, Box<ExpandError>> {
    if !text.contains('#') {
        return Ok(Sources::single(path, text));
    }
    let mut expander =
        Expander { defines, read, sources: Sources::default(), chain: Vec::new(), head: Vec::new(), body: Vec::new() };
    expander.file(path, text)?;
    let Expander { mut sources, head, body, .. } = expander;
    for (file, range) in head.into_iter().chain(body) {
        sources.append(file, range);
    }
    Ok(sources)
}

/// The names that `#ifdef` and `#ifndef` test in some files, also in lines that a condition drops.
pub fn tested_names(sources: &Sources) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for file in sources.files() {
        let tokens: Vec<_> = Lexer::new(&file.text, Language::Wgsl).map(|token| token.text).collect();
        names.extend(tokens.windows(3).filter(|it| matches!(it, ["#", "ifdef" | "ifndef", _])).map(|it| it[2]));
    }
    names
}

/// Where `#import name` looks, in order: beside the importer and then in each folder above it, each time directly and
/// then under `shared/`.
fn candidates(importer: &str, name: &str) -> Vec<String> {
    let mut folder: Vec<&str> = importer.split('/').collect();
    let mut found = Vec::new();
    while folder.pop().is_some() {
        for middle in [None, Some("shared")] {
            let mut parts = folder.clone();
            let stays_inside = middle.into_iter().chain(name.split('/')).all(|part| match part {
                "." => true,
                ".." => parts.pop().is_some(),
                _ => {
                    parts.push(part);
                    true
                }
            });
            found.extend(stays_inside.then(|| parts.join("/")));
        }
    }
    let has_extension = name.to_ascii_lowercase().ends_with(".wgsl");
    let endings: &[&str] = if has_extension { &[""] } else { &[".wgsl", ".WGSL"] };
    found.iter().flat_map(|stem| endings.iter().map(move |ending| format!("{stem}{ending}"))).collect()
}

struct Expander<'a, 'b> {
    defines: &'b [String],
    read: &'b dyn Fn(&str) -> Option<&'a str>,
    sources: Sources,
    /// The files being expanded, outermost first.
    chain: Vec<String>,
    head: Vec<(FileId, Range<usize>)>,
    body: Vec<(FileId, Range<usize>)>,
}

/// An `#ifdef` or `#ifndef` that is still open.
struct Condition {
    span: Span,
    outer_holds: bool,
    holds: bool,
    has_else: bool,
}

/// One file's tokens, and the conditions around the present one.
struct Cursor<'a, 'b> {
    path: &'b str,
    text: &'a str,
    tokens: Peekable<Lexer<'a>>,
    /// The end of the last token that was taken.
    end: usize,
    conditions: Vec<Condition>,
}

impl<'a> Cursor<'a, '_> {
    fn take_if(&mut self, wanted: impl FnOnce(&Token) -> bool) -> Option<Token<'a>> {
        self.tokens.next_if(wanted).inspect(|token| self.end = token.end())
    }

    fn take_on_line(&mut self, wanted: impl FnOnce(&Token) -> bool) -> Option<Token<'a>> {
        let (text, end) = (self.text, self.end);
        self.take_if(|token| !text[end..token.start].contains('\n') && wanted(token))
    }

    fn word(&mut self) -> Option<&'a str> {
        self.take_on_line(|token| token.kind == TokenKind::Word).map(|token| token.text)
    }

    /// Reads `a`, `a::b`, `a/b` or `"a/b.wgsl"`.
    fn import_name(&mut self) -> Option<String> {
        if let Some(quoted) = self.take_on_line(|token| token.kind == TokenKind::Quoted) {
            return Some(quoted.text.strip_prefix('"')?.strip_suffix('"')?.to_owned());
        }
        let mut name = self.word()?.to_owned();
        while self.take_on_line(|token| matches!(token.text, "::" | "/")).is_some() {
            name.extend(["/", self.word()?]);
        }
        Some(name)
    }

    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|condition| condition.outer_holds && condition.holds)
    }

    fn fail(&self, diagnostic: Diagnostic) -> Box<ExpandError> {
        Box::new(ExpandError { sources: Sources::single(self.path, self.text), diagnostic })
    }

    /// An error that covers the directive so far, from `start`.
    fn error(&self, start: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(Span::new(start..self.end), message)
    }
}

impl<'a> Expander<'a, '_> {
    fn file(&mut self, path: &str, text: &'a str) -> Result<(), Box<ExpandError>> {
        let file = self.sources.add_file(path, text);
        self.chain.push(path.to_owned());
        let tokens = Lexer::new(text, Language::Wgsl).peekable();
        let mut cursor = Cursor { path, text, tokens, end: 0, conditions: Vec::new() };
        let (mut copied, mut in_preamble) = (0, true);
        while let Some(token) = cursor.take_if(|_| true) {
            let is_ours = token.text == "#";
            let is_hoisted = in_preamble && matches!(token.text, "enable" | "requires" | "diagnostic");
            if !is_ours && !is_hoisted {
                in_preamble &= token.kind == TokenKind::Doc || !cursor.is_active();
                continue;
            }
            if cursor.is_active() {
                self.body.push((file, copied..token.start));
            }
            if is_ours {
                self.directive(&mut cursor, token.start)?;
            } else {
                while cursor.take_if(|token| token.text != "#").is_some_and(|token| token.text != ";") {}
                self.head.extend(cursor.is_active().then_some((file, token.start..cursor.end)));
            }
            copied = cursor.end;
        }
        if let Some(open) = cursor.conditions.last() {
            return Err(cursor.fail(Diagnostic::error(open.span, "this condition has no `#endif`")));
        }
        self.body.push((file, copied..text.len()));
        self.chain.pop();
        Ok(())
    }

    fn directive(&mut self, cursor: &mut Cursor<'a, '_>, start: usize) -> Result<(), Box<ExpandError>> {
        let directive = cursor.word().unwrap_or_default();
        if directive == "import" {
            return self.import(cursor, start);
        }
        self.condition(cursor, directive, start).map_err(|diagnostic| cursor.fail(diagnostic))
    }

    fn condition(&self, cursor: &mut Cursor, directive: &str, start: usize) -> Result<(), Diagnostic> {
        match directive {
            "ifdef" | "ifndef" => {
                let name = cursor.word().ok_or_else(|| cursor.error(start, format!("`#{directive}` needs a name")))?;
                let holds = self.defines.iter().any(|define| define == name) == (directive == "ifdef");
                let span = Span::new(start..cursor.end);
                cursor.conditions.push(Condition { span, outer_holds: cursor.is_active(), holds, has_else: false });
            }
            "else" => match cursor.conditions.last_mut() {
                Some(open) if !open.has_else => (open.holds, open.has_else) = (!open.holds, true),
                Some(_) => return Err(cursor.error(start, "this condition already has an `#else`")),
                None => return Err(cursor.error(start, "`#else` without `#ifdef` or `#ifndef`")),
            },
            "endif" => {
                cursor.conditions.pop().ok_or_else(|| cursor.error(start, "`#endif` without `#ifdef` or `#ifndef`"))?;
            }
            _ => {
                let error = cursor.error(start, format!("unknown directive `#{directive}`"));
                return Err(error.help(suggest(directive, DIRECTIVES)));
            }
        }
        match cursor.take_on_line(|token| token.kind != TokenKind::Doc) {
            Some(extra) => Err(cursor.error(extra.start, format!("unexpected `{}` after `#{directive}`", extra.text))),
            None => Ok(()),
        }
    }

    fn import(&mut self, cursor: &mut Cursor<'a, '_>, start: usize) -> Result<(), Box<ExpandError>> {
        let Some(name) = cursor.import_name() else {
            let help = "write `#import name`, `#import folder::name` or `#import \"folder/name.wgsl\"`";
            return Err(cursor.fail(cursor.error(start, "`#import` needs the name of a file").help(help)));
        };
        cursor.take_on_line(|token| token.text == ";");
        if !cursor.is_active() {
            return Ok(());
        }
        let mut candidates = candidates(cursor.path, &name);
        // `blur.wgsl` may import `shared/blur.wgsl`, so its own path is the last resort.
        candidates.sort_by_key(|path| path == cursor.path);
        let Some((path, text)) = candidates.iter().find_map(|path| Some((path, (self.read)(path)?))) else {
            candidates.retain(|path| !path.ends_with(".WGSL"));
            let note = if candidates.is_empty() {
                "imports cannot leave the kernel folder".to_owned()
            } else {
                format!("looked in the kernel folder for {}", candidates.join(", "))
            };
            return Err(cursor.fail(cursor.error(start, format!("cannot find the import `{name}`")).note(note)));
        };
        if let Some(first) = self.chain.iter().position(|open| open == path) {
            let cycle = format!("{} -> {path}", self.chain[first..].join(" -> "));
            let help = "move what these files share into a file of its own";
            return Err(cursor.fail(cursor.error(start, format!("imports form a cycle: {cycle}")).help(help)));
        }
        if self.chain.len() > MAX_IMPORT_DEPTH {
            return Err(cursor.fail(cursor.error(start, format!("imports nest more than {MAX_IMPORT_DEPTH} deep"))));
        }
        if self.sources.files().iter().any(|file| file.path == *path) { Ok(()) } else { self.file(path, text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: [(&str, &str); 6] = [
        ("shared/a.wgsl", "enable f16;\nA\n"),
        ("shared/b.wgsl", "#import a\n#ifdef X\nBX\n#endif\n"),
        ("deep/a.wgsl", "NEAR\n"),
        ("deep/my file.wgsl", "SPACED\n"),
        ("ping.wgsl", "#import pong\n"),
        ("pong.wgsl", "\n#import ping\n"),
    ];

    /// The tokens of the expansion, or the error with its position.
    fn expanded(path: &str, text: &str) -> String {
        let read = |path: &str| FILES.iter().find(|file| file.0 == path).map(|file| file.1);
        match expand(path, text, &["X".to_owned()], &read) {
            Ok(sources) => Lexer::new(sources.text(), Language::Wgsl).map(|token| format!("{} ", token.text)).collect(),
            Err(error) => {
                let at = error.sources.locate(error.diagnostic.span()).unwrap();
                format!("{}:{}: {}", error.sources.file(at.file).path, at.line, error.diagnostic.message)
            }
        }
    }

    #[test]
    fn expands_directives() {
        for (path, text, expected) in [
            ("k.wgsl", "#import b\n#import a;\nK // #import c\n", "enable f16 ; A BX K "),
            ("a.wgsl", "#import a\n", "enable f16 ; A "),
            ("deep/k.wgsl", "#import a\n#import \"my file.wgsl\"\n", "NEAR SPACED "),
            ("k.wgsl", "#import deep::a\n", "NEAR "),
            ("k.wgsl", "#ifndef X\n#import none\n#ifdef X\n1\n#else\n2\n#endif\n#else\n3\n#endif // X\n", "3 "),
            ("k.wgsl", "#import ping\n", "pong.wgsl:2: imports form a cycle: ping.wgsl -> pong.wgsl -> ping.wgsl"),
            ("k.wgsl", "\n#import \"../a\"\n", "k.wgsl:2: cannot find the import `../a`"),
            ("k.wgsl", "#import\na\n", "k.wgsl:1: `#import` needs the name of a file"),
            ("k.wgsl", "#ifdef X\n#ifdef Y\n#endif\n", "k.wgsl:1: this condition has no `#endif`"),
            ("k.wgsl", "#ifdef X && Y\n#endif\n", "k.wgsl:1: unexpected `&&` after `#ifdef`"),
            ("k.wgsl", "#ifdef X\n#else\n#else\n", "k.wgsl:3: this condition already has an `#else`"),
            ("k.wgsl", "#endif\n", "k.wgsl:1: `#endif` without `#ifdef` or `#ifndef`"),
            ("k.wgsl", "#define X\n", "k.wgsl:1: unknown directive `#define`"),
        ] {
            assert_eq!(expanded(path, text), expected);
        }
    }
}
