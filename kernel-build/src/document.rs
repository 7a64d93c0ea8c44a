//! Reads TOML with errors that point at the line, and without serde, which would slow every user's cold build.

use std::ops::Range;
use std::path::Path;

use kernel_source::{Diagnostic, Sources, Span, suggest};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};
use crate::folder::read_text;

/// The size of the largest TOML file. The lock of ten thousand kernels has about 7 MiB.
const MAX_BYTES: u64 = 64 << 20;

/// The text of a TOML file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Document(Sources);

impl Document {
    /// Reads the file, if there is one.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        Ok(Some(Self(Sources::single(&path.display().to_string(), &read_text(path, MAX_BYTES)?))))
    }

    /// Parses the text, and has `read` make something of its root table.
    pub(crate) fn parse<T>(&self, read: impl FnOnce(Item) -> Result<T>) -> Result<T> {
        let root = DeTable::parse(self.0.text()).map_err(|error| {
            let range = error.span().unwrap_or_default();
            self.error(Diagnostic::error(Span::new(range.start..range.end.max(1)), error.message()))
        })?;
        let value = Spanned::new(0..1, DeValue::Table(root.into_inner()));
        read(Item { document: self, key: "", key_range: 0..1, value: &value })
    }

    /// A span of this file as `path:line:column`.
    #[cfg(feature = "compiler")]
    pub(crate) fn position(&self, span: Span) -> Option<String> {
        self.0.position(span)
    }

    /// Prints a diagnostic whose spans point into this file.
    pub(crate) fn error(&self, diagnostic: Diagnostic) -> Error {
        Error::rendered(diagnostic.render(&self.0, ""))
    }
}

/// A value with its key.
#[derive(Clone)]
pub(crate) struct Item<'a> {
    document: &'a Document,
    pub(crate) key: &'a str,
    key_range: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Item<'a> {
    pub(crate) fn key_span(&self) -> Span {
        Span::new(self.key_range.clone())
    }

    pub(crate) fn value(&self) -> &'a DeValue<'a> {
        self.value.get_ref()
    }

    /// An error at the value.
    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        self.document.error(Diagnostic::error(Span::new(self.value.span()), message))
    }

    pub(crate) fn mismatch(&self, expected: &str) -> Error {
        self.error(format!("expected {expected} for `{}`, found {}", self.key, self.value().type_str()))
    }

    pub(crate) fn unknown_key(&self, known: &[&str]) -> Error {
        let error = Diagnostic::error(self.key_span(), format!("unknown key `{}`", self.key));
        self.document.error(error.help(suggest(self.key, known)))
    }

    /// The entries of a table, by key.
    pub(crate) fn entries(&self) -> Result<Vec<Self>> {
        let table = self.value().as_table().ok_or_else(|| self.mismatch("a table"))?;
        let entry = |(key, value): (&'a Spanned<_>, _)| {
            let name: &'a toml::de::DeString = key.get_ref();
            Self { document: self.document, key: name, key_range: key.span(), value }
        };
        let mut entries: Vec<_> = table.iter().map(entry).collect();
        // Another crate may switch on toml's `preserve_order`.
        entries.sort_by_key(|entry| entry.key);
        Ok(entries)
    }

    pub(crate) fn get(&self, key: &str) -> Result<Option<Self>> {
        Ok(self.entries()?.into_iter().find(|entry| entry.key == key))
    }

    pub(crate) fn elements(&self) -> Result<Vec<Self>> {
        let array = self.value().as_array().ok_or_else(|| self.mismatch("an array"))?;
        Ok(array.iter().map(|value| Self { value, ..self.clone() }).collect())
    }

    pub(crate) fn string(&self) -> Result<&'a str> {
        self.value().as_str().ok_or_else(|| self.mismatch("a string"))
    }

    /// The position of the string among `choices`.
    pub(crate) fn choice(&self, what: &str, choices: &[&str]) -> Result<usize> {
        let name = self.string()?;
        let unknown = || self.error(format!("unknown {what} `{name}`")).help(suggest(name, choices));
        choices.iter().position(|choice| *choice == name).ok_or_else(unknown)
    }

    pub(crate) fn integer(&self) -> Result<i128> {
        let integer = self.value().as_integer().ok_or_else(|| self.mismatch("an integer"))?;
        i128::from_str_radix(integer.as_str(), integer.radix()).map_err(|_| self.error("this integer is too large"))
    }
}

/// A TOML string or quoted key.
pub(crate) fn quote(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\u{:04X}", u32::from(character)),
        _ => character.into(),
    };
    if text.contains(|character: char| matches!(character, '"' | '\\') || character.is_control()) {
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    format!("\"{text}\"")
}
