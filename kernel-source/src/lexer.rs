//! A small lexer for WGSL and Rust, which tells meaning from layout without a compiler.
//!
//! It accepts any text. Two texts with the same tokens mean the same, if both are valid: where spacing could matter,
//! as in `- -x` and `--x`, the tokens differ. It runs unoptimised in build scripts, so it indexes bytes in plain loops.

/// The language of a kernel file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// A `.wgsl` file.
    Wgsl,
    /// A `.rs` file.
    Rust,
}

/// What sort of text a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    /// A number, with its suffix.
    Number,
    /// A string or character literal, a lifetime, or a block comment that never ends.
    Quoted,
    /// An operator or a bracket. The longest operator wins, so `>>` is one token.
    Punctuation,
    /// A `///`, `//!`, `/** */` or `/*! */` comment with its markers, less any trailing blanks.
    Doc,
}

/// A stretch of text that is neither blank nor a plain comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// Its sort.
    pub kind: TokenKind,
    /// Its text.
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: usize,
}

impl Token<'_> {
    /// The offset one past its last byte.
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// The tokens of a text, in order.
#[derive(Clone, Debug)]
pub struct Lexer<'a> {
    text: &'a str,
    bytes: &'a [u8],
    len: usize,
    at: usize,
    is_rust: bool,
}

impl<'a> Lexer<'a> {
    /// Starts at the beginning of `text`.
    pub fn new(text: &'a str, language: Language) -> Self {
        Self { text, bytes: text.as_bytes(), len: text.len(), at: 0, is_rust: matches!(language, Language::Rust) }
    }

    /// The byte `ahead` places on, or 0 past the end.
    #[inline(always)]
    fn peek(&self, ahead: usize) -> u8 {
        if self.at + ahead < self.len { self.bytes[self.at + ahead] } else { 0 }
    }

    /// The length of the blank outside ASCII that starts here, or 0. Both languages have the same five.
    fn wide_blank(&self) -> usize {
        match (self.peek(0), self.peek(1), self.peek(2)) {
            (0xc2, 0x85, _) => 2,
            (0xe2, 0x80, 0x8e | 0x8f | 0xa8 | 0xa9) => 3,
            _ => 0,
        }
    }

    fn skip_word(&mut self) {
        while self.at < self.len {
            match self.bytes[self.at] {
                b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => self.at += 1,
                0x80.. if self.wide_blank() == 0 => self.at += 1,
                _ => break,
            }
        }
    }

    fn skip_number(&mut self) {
        let is_hex = self.peek(0) == b'0' && self.peek(1) | 0x20 == b'x';
        self.skip_word();
        // In Rust, `1..n` and `1.max(n)` start with an integer.
        let ends_here = self.is_rust && matches!(self.peek(1), b'.' | b'_' | b'a'..=b'z' | b'A'..=b'Z' | 0x80..);
        if self.peek(0) == b'.' && !ends_here {
            self.at += 1;
            self.skip_word();
        }
        let exponent = if is_hex { b'p' } else { b'e' };
        let is_signed = matches!((self.peek(0), self.peek(1)), (b'+' | b'-', b'0'..=b'9'));
        // The `e` of `1usize-1` follows a letter.
        if is_signed && self.bytes[self.at - 1] | 0x20 == exponent && self.bytes[self.at - 2] != b'z' {
            self.at += 1;
            self.skip_word();
        }
    }

    fn skip_line(&mut self) {
        while self.at < self.len {
            match self.bytes[self.at] {
                b'\n' => break,
                0x0b..=0x0d if !self.is_rust => break,
                0xc2 if !self.is_rust && self.peek(1) == 0x85 => break,
                0xe2 if !self.is_rust && self.peek(1) == 0x80 && matches!(self.peek(2), 0xa8 | 0xa9) => break,
                _ => self.at += 1,
            }
        }
    }

    /// Returns whether the comment ends before the text does.
    fn skip_block_comment(&mut self) -> bool {
        let mut depth = 0usize;
        while self.at < self.len {
            match (self.peek(0), self.peek(1)) {
                (b'/', b'*') => depth += 1,
                (b'*', b'/') => depth -= 1,
                _ => {
                    self.at += 1;
                    continue;
                }
            }
            self.at += 2;
            if depth == 0 {
                return true;
            }
        }
        false
    }

    fn skip_quoted(&mut self, quote: u8) {
        self.at += 1;
        while self.at < self.len && self.bytes[self.at] != quote {
            self.at += if self.bytes[self.at] == b'\\' { 2 } else { 1 };
        }
        self.at = self.len.min(self.at + 1);
    }

    fn skip_character_or_lifetime(&mut self) {
        let width = self.text[self.at + 1..].chars().next().map_or(0, char::len_utf8);
        if self.peek(1) == b'\\' || self.peek(1 + width) == b'\'' {
            self.skip_quoted(b'\'');
        } else {
            self.at += 1;
            self.skip_word();
        }
    }

    /// Goes on from the `r` of `r#name` or `r#"text"#`.
    fn skip_raw(&mut self) -> TokenKind {
        let rest = &self.text[self.at..];
        let hashes = &rest[..rest.len() - rest.trim_start_matches('#').len()];
        self.at += hashes.len();
        if self.peek(0) != b'"' {
            self.skip_word();
            return TokenKind::Word;
        }
        let end = self.text[self.at + 1..].find(&format!("\"{hashes}"));
        self.at = end.map_or(self.len, |end| self.at + end + 2 + hashes.len());
        TokenKind::Quoted
    }

    fn operator_length(&self) -> usize {
        match (self.peek(0), self.peek(1), self.peek(2)) {
            (b'<', b'<', b'=') | (b'>', b'>', b'=') | (b'.', b'.', b'=' | b'.') => 3,
            (b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', _) => 2,
            (b'-' | b'=', b'>', _) => 2,
            (first @ (b'<' | b'>' | b'&' | b'|' | b':' | b'.'), second, _) if first == second => 2,
            (b'+', b'+', _) | (b'-', b'-', _) if !self.is_rust => 2,
            _ => 1,
        }
    }

    /// Passes a comment, and gives its kind unless it is a plain one.
    fn comment(&mut self) -> Option<TokenKind> {
        let (opener, third, fourth) = (self.peek(1), self.peek(2), self.peek(3));
        if opener == b'/' {
            self.skip_line();
        } else if !self.skip_block_comment() {
            return Some(TokenKind::Quoted);
        }
        (third == b'!' || (third == opener && fourth != opener && fourth != b'/')).then_some(TokenKind::Doc)
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        while self.at < self.len {
            let start = self.at;
            let kind = match self.bytes[start] {
                b' ' | b'\t'..=b'\r' => {
                    self.at += 1;
                    continue;
                }
                0x80.. if self.wide_blank() != 0 => {
                    self.at += self.wide_blank();
                    continue;
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => {
                    self.skip_word();
                    let may_be_raw = self.is_rust && matches!(self.peek(0), b'#' | b'"');
                    if may_be_raw && matches!(&self.text[start..self.at], "r" | "br" | "cr") {
                        self.skip_raw()
                    } else {
                        TokenKind::Word
                    }
                }
                first @ (b'0'..=b'9' | b'.') if first != b'.' || (!self.is_rust && self.peek(1).is_ascii_digit()) => {
                    self.skip_number();
                    TokenKind::Number
                }
                b'/' if matches!(self.peek(1), b'/' | b'*') => match self.comment() {
                    Some(kind) => return Some(Token { kind, text: self.text[start..self.at].trim_end(), start }),
                    None => continue,
                },
                b'"' => {
                    self.skip_quoted(b'"');
                    TokenKind::Quoted
                }
                b'\'' if self.is_rust => {
                    self.skip_character_or_lifetime();
                    TokenKind::Quoted
                }
                _ => {
                    self.at += self.operator_length();
                    TokenKind::Punctuation
                }
            };
            return Some(Token { kind, text: &self.text[start..self.at], start });
        }
        None
    }
}

/// The tokens that carry meaning: all but the trailing commas that formatters add and remove.
pub fn significant_tokens(text: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 3);
    // For each open bracket, whether a comma before its end is mere layout, and the commas that surely part its items.
    // In `(x,)` the only one makes a tuple.
    let mut open: Vec<(bool, u32)> = Vec::new();
    for token in Lexer::new(text, language) {
        if matches!(token.kind, TokenKind::Punctuation) {
            match token.text.as_bytes()[0] {
                b'(' => open.push((matches!(language, Language::Wgsl) || starts_arguments(&tokens), 0)),
                b'[' | b'{' => open.push((true, 0)),
                b',' if let Some((_, commas)) = open.last_mut() => *commas += 1,
                // A comma before these may belong to generic arguments or to a closure's parameters.
                b'>' | b'|' if let (">" | ">>" | "|", Some((_, commas))) = (token.text, open.last_mut()) => *commas = 0,
                b')' | b']' | b'}' => {
                    let is_layout = matches!(open.pop(), Some((true, _) | (_, 2..)));
                    if let [.., before, Token { text: ",", .. }] = tokens[..]
                        && is_layout
                        && !matches!(before.text, "," | ";" | "(" | "[" | "{")
                    {
                        tokens.pop();
                    }
                }
                _ => {}
            }
        }
        tokens.push(token);
    }
    tokens
}

/// Whether a Rust `(` after these tokens belongs to a function or macro name.
fn starts_arguments(before: &[Token]) -> bool {
    const BEFORE_TUPLES: [&str; 13] =
        ["as", "break", "const", "else", "for", "if", "impl", "in", "let", "match", "mut", "return", "while"];
    let ([.., name, Token { text: "!", .. }] | [.., name]) = before else { return false };
    name.kind == TokenKind::Word && !BEFORE_TUPLES.contains(&name.text)
}

/// Gives a file's text the one form that everything else reads: no byte-order mark, and `\n` after every line.
pub fn normalize(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::Language::{Rust, Wgsl};
    use super::*;

    fn spaced(text: &str, language: Language) -> String {
        significant_tokens(text, language).iter().map(|token| token.text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn splits_text_into_tokens() {
        for (language, text, expected) in [
            (Wgsl, "a=-1.5e-3f+.5*0x1p-2/0x1e-2;", "a = - 1.5e-3f + .5 * 0x1p-2 / 0x1e - 2 ;"),
            (Wgsl, "i--;a- -b;x>>=größe\u{2028}y", "i -- ; a - - b ; x >>= größe y"),
            (Wgsl, "a/* b /* c */ d */e // f\u{85}g /**/ //// h", "a e g"),
            (Wgsl, "/// one  \n/** two */ //! three\nx /* open", "/// one /** two */ //! three x /* open"),
            (Wgsl, "f(a,) struct S{a:u32,} g(,)", "f ( a ) struct S { a : u32 } g ( , )"),
            (Rust, "0..=1.max(2.)+1usize-1", "0 ..= 1 . max ( 2. ) + 1usize - 1"),
            (
                Rust,
                r##"'a:loop{'"';'\'';"// \"";r#"" x"#;r#in}"##,
                r##"'a : loop { '"' ; '\'' ; "// \"" ; r#"" x"# ; r#in }"##,
            ),
            (
                Rust,
                "f(a,);m!(a,);(a,b,);let (a,)=(g::<A,B>(),)",
                "f ( a ) ; m ! ( a ) ; ( a , b ) ; let ( a , ) = ( g :: < A , B > ( ) , )",
            ),
        ] {
            assert_eq!(spaced(text, language), expected);
        }
    }

    #[test]
    fn normalizes_line_ends_and_marks() {
        assert_eq!(normalize("\u{feff}a\r\nb\rc".into()), "a\nb\nc\n");
    }
}
