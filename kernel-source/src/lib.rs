//! Source text: tokens, positions, imports and diagnostics.
//!
//! This crate never knows naga or syn, so a build that only verifies committed output can use it.

#![forbid(unsafe_code)]

mod diagnostic;
mod sources;

pub use diagnostic::{Diagnostic, Label, Severity};
pub use sources::{FileId, Location, SourceFile, Sources, Span};
