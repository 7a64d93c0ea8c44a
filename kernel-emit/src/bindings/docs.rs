//! Makes users' text safe in a doc comment: it can never become a doctest, markup for a browser, or code.

/// The lines of a doc comment, in Markdown whose only code blocks are marked as `text`.
pub(super) fn inert(text: &str) -> Vec<String> {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    let mut lines = Vec::new();
    let mut in_block = false;
    for line in text.lines().map(printable) {
        if ["```", "~~~"].iter().any(|mark| line.trim_start().starts_with(mark)) {
            in_block = !in_block;
            lines.push(if in_block { format!("{fence}text") } else { fence.clone() });
        } else {
            lines.push(if in_block { line } else { prose(&line) });
        }
    }
    lines.extend(in_block.then_some(fence));
    lines
}

/// A line outside a code block. Without runs of blanks or of fence marks, it cannot start one, even in a list.
fn prose(line: &str) -> String {
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = line.replace("```", r"\`\`\`").replace("~~~", r"\~\~\~");
    // Only where backticks plainly pair up is the text between them surely a code span.
    let has_spans = line.matches('`').count() % 2 == 0 && !line.contains("``") && !line.contains('\\');
    let escape = |(index, part): (usize, &str)| {
        if has_spans && index % 2 == 1 { part.to_owned() } else { part.replace('<', "&lt;") }
    };
    line.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}

/// A name or a path as a code span.
pub(super) fn quoted(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'_' | b'a'..=b'~')) {
        return format!("`{text}`");
    }
    format!("`{}`", printable(text).replace('`', "'"))
}

/// Spells out control characters, and those that turn the direction of text, which rustc refuses in comments.
fn printable(line: &str) -> String {
    let spell = |character: char| match character {
        '\t' => "    ".to_owned(),
        '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            character.escape_unicode().to_string()
        }
        _ => character.to_string(),
    };
    line.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn leaves_no_doctest_or_markup() {
        for (text, expected) in [
            ("Adds `a<b>` to <b>y", "Adds `a<b>` to &lt;b>y"),
            ("```rust\n  panic!()\n```", "````text\n  panic!()\n````"),
            ("~~~\nopen", "```text\nopen\n```"),
            ("a\n\n    indented\n-\t\tlisted\n> ```", "a\n\nindented\n- listed\n> \\`\\`\\`"),
            ("a\u{202e}b\rc", "a\\u{202e}b\\u{d}c"),
        ] {
            assert_eq!(inert(text).join("\n"), expected);
        }
    }
}
