//! The bytes that a launch starts from, and the comparison of those that it leaves.

use std::fs;
use std::path::Path;

use kernel_ir::interface::{ResourceType, Type, Variable};
use kernel_source::suggest;

use super::file::{Content, Given, LaunchFile};
use super::values::{self, Number, Place};
use crate::error::{Error, Result};

/// The size of the largest binding on any device.
const MAX_BYTES: u64 = u32::MAX as u64;

/// How many wrong values of one buffer are spelt out.
const SHOWN_DIFFERENCES: usize = 5;

/// The buffers of a launch file, read against the variables of its kernel file.
pub struct Buffers<'a> {
    /// The launch file.
    pub launch: &'a LaunchFile,
    /// Those of the entry point first, since Rust kernels of one file may use a name each in its own way.
    pub variables: Vec<&'a Variable>,
    /// Hears of each data file before it is read.
    pub watch: &'a dyn Fn(&Path),
}

impl Buffers<'_> {
    fn type_of(&self, name: &str) -> Result<&Type> {
        let variable = self.variables.iter().find(|variable| variable.name == name).ok_or_else(|| {
            let known = self.variables.iter().map(|variable| &variable.name);
            self.launch.error(format!("the kernel has no buffer `{name}`")).help(suggest(name, known))
        })?;
        match &variable.ty {
            ResourceType::Uniform(ty) | ResourceType::Storage { ty, .. } => Ok(ty),
            _ => Err(self.launch.error(format!("`{name}` is a texture or a sampler, which a launch file cannot give"))),
        }
    }

    /// The start of a buffer, for people to read.
    pub fn preview(&self, name: &str, bytes: &[u8]) -> Result<String> {
        Ok(values::preview(self.type_of(name)?, bytes))
    }

    /// Whether the kernel declares that it may write a buffer.
    pub fn is_writable(&self, name: &str) -> bool {
        let variable = self.variables.iter().find(|variable| variable.name == name);
        variable.is_some_and(|variable| matches!(variable.ty, ResourceType::Storage { writable: true, .. }))
    }

    /// What the launch file gives for a buffer or a uniform.
    pub fn initial(&self, name: &str) -> Result<Vec<u8>> {
        self.type_of(name)?;
        match self.launch.buffers.get(name) {
            Some(given) => self.bytes(name, &given.0),
            None => Err(self.launch.error(format!("\"buffers\" has nothing for `{name}`"))),
        }
    }

    fn bytes(&self, name: &str, content: &Content) -> Result<Vec<u8>> {
        let ty = self.type_of(name)?;
        let fits = |size: u64| match size {
            ..=MAX_BYTES => Ok(()),
            _ => Err(self.launch.error(format!("`{name}` has {size} bytes, but a buffer must be under 4 GiB"))),
        };
        if content.tolerance.is_some_and(|tolerance| content.values.is_none() || tolerance < 0.0) {
            return Err(self
                .launch
                .error(format!("the tolerance of `{name}` must go with \"values\", and not be negative")));
        }
        match (&content.words, &content.values, &content.file, content.zeros) {
            (Some(words), None, None, None) => Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect()),
            (None, Some(json), None, None) => {
                fits(values::size_of(ty, json) as u64)?;
                values::encode(name, ty, json).map_err(|message| self.launch.error(message))
            }
            (None, None, Some(file), None) => {
                let path = self.launch.beside(file);
                (self.watch)(&path);
                let failed = |cause| Error::io("read", &path, cause);
                let metadata = path.metadata().map_err(failed)?;
                if !metadata.is_file() {
                    return Err(self.launch.error(format!("`{}` is not a regular file", path.display())));
                }
                fits(metadata.len())?;
                fs::read(&path).map_err(failed)
            }
            (None, None, None, Some(count)) => {
                let size = values::size_with_tail(ty, count as usize);
                fits(size as u64).map(|()| vec![0; size])
            }
            _ => Err(self
                .launch
                .error(format!("`{name}` needs exactly one of \"words\", \"values\", \"file\" and \"zeros\""))),
        }
    }

    /// How `actual` differs from what is expected of a buffer, if it does.
    pub fn compare(&self, name: &str, Given(content): &Given, actual: &[u8]) -> Result<Option<String>> {
        let expected = self.bytes(name, content)?;
        if expected.len() != actual.len() {
            return Ok(Some(format!("`{name}` has {} bytes, and {} are expected", actual.len(), expected.len())));
        }
        let (mut lines, mut count) = (String::new(), 0);
        let mut differs = |describe: &dyn Fn() -> String| {
            count += 1;
            if count <= SHOWN_DIFFERENCES {
                lines += &format!("\n  {}", describe());
            }
        };
        if let Some(json) = &content.values {
            let mut visit = |offset: usize, expected: Number, place: Place| {
                let found = Number::read(expected.scalar, &actual[offset..]);
                if let Some(found) = found.filter(|it| !it.matches(expected, content.tolerance.unwrap_or(0.0))) {
                    differs(&|| format!("{place}: expected {expected}, found {found}"));
                }
            };
            values::walk(self.type_of(name)?, json, 0, Place::Buffer(name), &mut visit).map_err(Error::new)?;
        } else {
            let word = |bytes: &[u8]| bytes.iter().rev().fold(0u32, |word, &byte| word << 8 | u32::from(byte));
            let pairs = expected.chunks(4).zip(actual.chunks(4)).enumerate();
            for (index, (expected, found)) in pairs.filter(|(_, (expected, found))| expected != found) {
                let (expected, found) = (word(expected), word(found));
                differs(&|| {
                    format!("word {index}: expected {expected} ({expected:#010x}), found {found} ({found:#010x})")
                });
            }
        }
        let places = if count == 1 { "place" } else { "places" };
        Ok((count > 0).then(|| format!("`{name}` is wrong in {count} {places}{lines}")))
    }
}
