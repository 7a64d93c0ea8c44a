//! Source text: tokens, positions, imports and diagnostics.
//!
//! This crate never knows naga or syn, so a build that only verifies committed output can use it.

#![forbid(unsafe_code)]

mod diagnostic;
mod imports;
mod lexer;
mod sources;
mod suggest;

pub use diagnostic::{Diagnostic, Label, Severity};
pub use imports::{ExpandError, MAX_IMPORT_DEPTH, expand, tested_names};
pub use lexer::{Language, Lexer, Token, TokenKind, normalize, significant_tokens};
pub use sources::{FileId, Location, SourceFile, Sources, Span};
pub use suggest::suggest;
