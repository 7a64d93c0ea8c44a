//! What one build leaves for the next, as a flat list of strings, which is cheap to read without optimisation.

use std::time::UNIX_EPOCH;
use std::{env, fs};

use kernel_emit::bindings::{Definition, Fragment};

use super::Summary;
use crate::error::Result;
use crate::files::write_if_changed;
use crate::lock::GENERATOR;
use crate::out_dir::OutDir;

/// What came of one kernel file or listed launch, and all that it came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Entry {
    /// The file's path and module, its variants, and the options.
    pub(super) key: String,
    /// The file and each path that it looked up, with the digest of the text there, or an empty one.
    pub(super) inputs: Vec<(String, String)>,
    /// The files that were written for it, with their lengths.
    pub(super) outputs: Vec<(String, usize)>,
    pub(super) summary: Summary,
}

/// The entries that this very program saved in a list. A damaged list counts as none.
pub(super) fn load(out: &OutDir, list: &str) -> Vec<Entry> {
    let bytes = fs::read(out.cache.join(list)).unwrap_or_default();
    bytes.strip_prefix(generator_stamp().as_bytes()).and_then(|mut rest| Stored::take(&mut rest)).unwrap_or_default()
}

pub(super) fn save(out: &OutDir, list: &str, entries: &[&Entry]) -> Result<()> {
    let mut bytes = generator_stamp().into_bytes();
    entries.len().put(&mut bytes);
    entries.iter().for_each(|entry| entry.put(&mut bytes));
    write_if_changed(&out.cache.join(list), &bytes)
}

/// Tells apart two builds of the compiler, which have one version number when they come from a checkout.
fn generator_stamp() -> String {
    let program = env::current_exe().and_then(fs::metadata).ok();
    let stamp = program.and_then(|file| Some((file.len(), file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?)));
    format!("{GENERATOR} {stamp:?}")
}

trait Stored: Sized {
    fn put(&self, bytes: &mut Vec<u8>);
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

impl Stored for usize {
    fn put(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&(*self as u64).to_le_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let (number, rest) = bytes.split_first_chunk()?;
        *bytes = rest;
        Some(u64::from_le_bytes(*number) as usize)
    }
}

impl Stored for String {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.len().put(bytes);
        bytes.extend_from_slice(self.as_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let length = usize::take(bytes)?;
        str::from_utf8(bytes.split_off(..length)?).ok().map(str::to_owned)
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.len().put(bytes);
        self.iter().for_each(|item| item.put(bytes));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let mut items = Vec::new();
        for _ in 0..usize::take(bytes)? {
            items.push(T::take(bytes)?);
        }
        Some(items)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        usize::from(self.is_some()).put(bytes);
        self.iter().for_each(|item| item.put(bytes));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Vec::take(bytes)?.pop())
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.0.put(bytes);
        self.1.put(bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

macro_rules! stored_structs {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl Stored for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                $(self.$field.put(bytes);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Stored::take(bytes)?),* })
            }
        }
    )*};
}

stored_structs! {
    Entry { key, inputs, outputs, summary }
    Summary { fragment, warnings, cpu }
    Fragment { docs, structs, items, launches }
    Definition { name, file, code, contains }
}
