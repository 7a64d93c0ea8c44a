//! The text behind a module, and the way from an offset back to a file, line and column.

use std::ops::Range;

/// A range of bytes in [`Sources::text`]. The default, `0..0`, stands for no position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of a range of [`Sources::text`].
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// Whether the span points anywhere.
    pub fn is_known(self) -> bool {
        self != Self::default()
    }
}

/// Names a file of one [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(usize);

/// One file as the user wrote it.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path relative to the kernel folder, with `/` between its parts.
    pub path: String,
    /// The whole text.
    pub text: String,
}

/// Where a [`Span`] lies in its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file in which the span starts.
    pub file: FileId,
    /// The bytes of that file.
    pub range: Range<usize>,
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
}

/// A stretch of one file that was copied into the joined text.
#[derive(Clone, Debug)]
struct Piece {
    start: usize,
    file: FileId,
    origin: Range<usize>,
}

/// Pieces of files joined into one text, since naga's spans are offsets with no file.
///
/// For WGSL the joined text is what the parser reads, with imports in place. For Rust it is one file after another.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    text: String,
    files: Vec<SourceFile>,
    pieces: Vec<Piece>,
}

impl Sources {
    /// Sources that consist of one whole file.
    pub fn single(path: &str, text: &str) -> Self {
        let mut sources = Self::default();
        let file = sources.add_file(path, text);
        sources.append(file, 0..text.len());
        sources
    }

    /// Registers a file. Its text joins [`Self::text`] through [`Self::append`].
    pub fn add_file(&mut self, path: &str, text: &str) -> FileId {
        self.files.push(SourceFile { path: path.to_owned(), text: text.to_owned() });
        FileId(self.files.len() - 1)
    }

    /// Copies a stretch of a file to the end of the joined text, and returns the offset at which it starts there.
    pub fn append(&mut self, file: FileId, origin: Range<usize>) -> usize {
        let start = self.text.len();
        self.text.push_str(&self.files[file.0].text[origin.clone()]);
        self.pieces.push(Piece { start, file, origin });
        start
    }

    /// The joined text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The file with this id.
    pub fn file(&self, file: FileId) -> &SourceFile {
        &self.files[file.0]
    }

    /// Every file, in the order of registration.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    fn piece(&self, span: Span) -> Option<&Piece> {
        let after = self.pieces.partition_point(|piece| piece.start <= span.start as usize);
        self.pieces[..after].last().filter(|_| span.is_known())
    }

    /// The file in which a span starts, and the offset there. Unlike [`Self::locate`], it counts no lines.
    pub fn origin(&self, span: Span) -> Option<(&SourceFile, usize)> {
        self.piece(span).map(|piece| (self.file(piece.file), piece.origin.start + span.start as usize - piece.start))
    }

    /// Where a span starts, as `path:line:column`.
    pub fn position(&self, span: Span) -> Option<String> {
        self.locate(span).map(|at| format!("{}:{}:{}", self.file(at.file).path, at.line, at.column))
    }

    /// Finds a span in its file. One that runs over into the next piece is cut short.
    pub fn locate(&self, span: Span) -> Option<Location> {
        let (start, end) = (span.start as usize, span.end as usize);
        let piece = self.piece(span)?;
        let text = &self.file(piece.file).text;
        let in_file = |offset: usize| (piece.origin.start + offset - piece.start).min(piece.origin.end);
        let range = text.floor_char_boundary(in_file(start))..text.ceil_char_boundary(in_file(end.max(start)));
        let before = &text[..range.start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = before.matches('\n').count() as u32 + 1;
        let column = before[line_start..].chars().count() as u32 + 1;
        Some(Location { file: piece.file, range, line, column })
    }
}
