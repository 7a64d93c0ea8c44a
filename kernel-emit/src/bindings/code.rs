//! Indented Rust text.

use super::docs;

/// The width past which lists are broken over lines.
const WIDTH: usize = 120;

/// Appends a formatted line to a [`Code`].
macro_rules! put {
    ($code:expr, $($format:tt)*) => { $code.line(&format!($($format)*)) };
}
pub(super) use put;

/// Rust text in the making.
pub(super) struct Code {
    text: String,
    indent: String,
}

impl Code {
    pub(super) fn new(depth: usize) -> Self {
        Self { text: String::new(), indent: "    ".repeat(depth) }
    }

    /// Appends a line. One that starts with a closing bracket ends a level, and one that ends with an opening bracket
    /// starts one.
    pub(super) fn line(&mut self, line: &str) {
        let bytes = line.as_bytes();
        if let [b'}' | b']' | b')', ..] = bytes {
            self.indent.truncate(self.indent.len() - 4);
        }
        self.verbatim(line);
        if let [.., b'{' | b'[' | b'('] = bytes {
            self.indent.push_str("    ");
        }
    }

    fn verbatim(&mut self, line: &str) {
        self.text.push_str(&self.indent);
        self.text.push_str(line);
        self.text.push('\n');
    }

    /// Appends an empty line, except at the start of a block.
    pub(super) fn gap(&mut self) {
        self.paste("\n");
    }

    /// Appends text that is indented already.
    pub(super) fn paste(&mut self, text: &str) {
        self.text.push_str(if self.text.ends_with("{\n") { text.trim_start_matches('\n') } else { text });
    }

    /// Appends `items` between `open`, which ends in a bracket, and `close`: on one line if they fit.
    pub(super) fn list(&mut self, open: &str, items: &[String], close: &str) {
        let joined = items.join(", ");
        let pad = if open.ends_with('{') && !items.is_empty() { " " } else { "" };
        if self.indent.len() + open.len() + joined.len() + close.len() + 2 <= WIDTH {
            return self.verbatim(&format!("{open}{pad}{joined}{pad}{close}"));
        }
        self.line(open);
        let widest = items.iter().map(String::len).max().unwrap_or_default();
        let per_line = if widest <= 16 { (WIDTH.saturating_sub(self.indent.len()) / (widest + 2)).max(1) } else { 1 };
        for row in items.chunks(per_line) {
            put!(self, "{},", row.join(", "));
        }
        self.line(close);
    }

    /// Appends a user's doc comment.
    pub(super) fn docs(&mut self, text: &str) {
        if !text.is_empty() {
            for line in docs::inert(text) {
                self.verbatim(format!("/// {line}").trim_end());
            }
        }
    }

    /// Appends a user's doc comment, and then a remark of ours as a paragraph of its own.
    pub(super) fn docs_with(&mut self, text: &str, remark: &str) {
        if !text.is_empty() {
            self.docs(text);
            self.verbatim("///");
        }
        self.verbatim(&format!("/// {remark}"));
    }

    /// Appends the doc comment of an item whose name in the source is `source`, and says so if Rust's is another.
    pub(super) fn docs_named(&mut self, text: &str, source: &str, name: &str) {
        if name.trim_start_matches("r#") == source {
            self.docs(text);
        } else {
            self.docs_with(text, &format!("{} in the source.", docs::quoted(source)));
        }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}
