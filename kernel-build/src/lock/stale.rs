//! What differs between a lock and the files of today.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Lock, Table};
use crate::error::Error;
use crate::folder::Folder;

/// One reason to run `cargo kernel generate`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stale {
    /// The module of the stale kernel, such as `image::blur`, unless the finding concerns the whole folder.
    pub kernel: Option<String>,
    /// Its file, relative to the kernel folder.
    pub file: Option<String>,
    /// The files, options and outputs that differ from the lock.
    pub inputs: Vec<String>,
    /// What became of each of them, in words.
    pub causes: Vec<String>,
    /// Whether what the host sees of it changed. Only the compiler can tell.
    pub interface_changed: Option<bool>,
    /// Whether the file had entry points, and whether it has them now, if that is known.
    pub(crate) has_kernels: Option<[bool; 2]>,
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.has_kernels == Some([false, false]) { "module" } else { "kernel" };
        match self.kernel.as_ref().or(self.file.as_ref()) {
            Some(name) => write!(f, "{noun} `{name}` is stale: ")?,
            None => f.write_str("the generated code is stale: ")?,
        }
        f.write_str(&self.causes.join("; "))?;
        f.write_str(match self.interface_changed.filter(|_| self.has_kernels == Some([true, true])) {
            Some(true) => "\n  = note: its interface changed",
            Some(false) => "\n  = note: its interface is the same",
            None => "",
        })
    }
}

/// The findings so far, by kernel file. Those for the whole folder have none.
pub(crate) struct Findings<'a> {
    lock: &'a Lock,
    /// What goes before a kernel file's path in a message.
    prefix: String,
    found: BTreeMap<Option<String>, Stale>,
}

impl<'a> Findings<'a> {
    /// Compares the inputs, which needs no compiler: the options, the set of files, and their tokens.
    pub(crate) fn of_inputs(lock: &'a Lock, options: &Table, folder: &Folder, prefix: String) -> Self {
        let mut findings = Self { lock, prefix, found: BTreeMap::new() };
        for (name, old, new) in differences(&lock.options, options) {
            findings.option(name, old, new);
        }
        for file in folder.files.iter().filter(|file| !lock.kernels.contains_key(&file.path)) {
            findings.input(&file.path, &file.path, "is new");
        }
        for (path, locked) in &lock.kernels {
            for (input, digest) in &locked.inputs {
                match folder.get(input) {
                    None => findings.input(path, input, "was removed"),
                    Some(file) if file.token_digest() != digest => findings.input(path, input, "changed"),
                    Some(_) => {}
                }
            }
        }
        findings
    }

    fn option(&mut self, name: &str, old: Option<&String>, new: Option<&String>) {
        if let Some(path) = name.strip_prefix("onnx.").filter(|_| old.is_some() && new.is_some()) {
            return self.add(None, path, format!("`{}{path}` changed", self.prefix));
        }
        let cause = match (old, new) {
            (Some(old), Some(new)) => format!("option `{name}` changed from \"{old}\" to \"{new}\""),
            (None, _) => format!("option `{name}` is new"),
            (_, None) => format!("option `{name}` was removed"),
        };
        let module = name.strip_prefix("variants.").and_then(|rest| Some(rest.split('.').next()?.rsplit_once("::")?.0));
        let reached = self.lock.kernels.iter().filter(|(_, locked)| module.is_none_or(|name| name == locked.module));
        let files: Vec<_> = reached.map(|(path, _)| Some(path.as_str())).collect();
        for file in if files.is_empty() { vec![None] } else { files } {
            self.add(file, name, cause.clone());
        }
    }

    fn input(&mut self, kernel: &str, input: &str, change: &str) {
        self.add(Some(kernel), input, format!("`{}{input}` {change}", self.prefix));
    }

    pub(crate) fn add(&mut self, file: Option<&str>, input: &str, cause: String) {
        let kernel = file.and_then(|file| self.lock.kernels.get(file)).map(|locked| locked.module.clone());
        let file = file.map(str::to_owned);
        let stale = self.found.entry(file.clone()).or_insert_with(|| Stale { kernel, file, ..Stale::default() });
        stale.inputs.push(input.to_owned());
        stale.causes.push(cause);
    }

    /// Adds what only compiling shows, from the lock that `generate` would write now.
    #[cfg(feature = "compiler")]
    pub(crate) fn compare_with(&mut self, fresh: &Lock) {
        let (lock, none) = (self.lock, super::Locked::default());
        if lock.generator != fresh.generator {
            let cause = format!("it is from kernel-build {}, and this is {}", lock.generator, fresh.generator);
            self.add(None, "generator", cause);
        }
        for path in lock.kernels.keys().chain(fresh.kernels.keys()).collect::<BTreeSet<_>>() {
            let (old, new) = (lock.kernels.get(path).unwrap_or(&none), fresh.kernels.get(path).unwrap_or(&none));
            let key = Some(path.clone());
            if old != new && !self.found.contains_key(&key) {
                let mut imports = differences(&old.inputs, &new.inputs).peekable();
                if old.module != new.module {
                    self.add(Some(path), path, format!("its module is now `{}`", new.module));
                } else if imports.peek().is_none() {
                    self.add(Some(path), "generator", "the compiler now writes other code for it".into());
                }
                for (input, _, now) in imports {
                    self.input(path, input, if now.is_some() { "is now imported" } else { "is no longer imported" });
                }
            }
            if let Some(stale) = self.found.get_mut(&key) {
                stale.kernel.get_or_insert_with(|| new.module.clone());
                stale.interface_changed = Some(old.interfaces != new.interfaces);
                stale.has_kernels = Some([old, new].map(|locked| !locked.interfaces.is_empty()));
            }
        }
        if self.found.is_empty() && lock != fresh {
            self.add(None, "generator", "the compiler now writes other bindings".into());
        }
    }

    pub(crate) fn into_vec(self) -> Vec<Stale> {
        self.found.into_values().collect()
    }
}

impl Stale {
    /// The findings as an error that names the `command` that mends them, if there are any.
    pub fn to_error(findings: &[Self], command: &str) -> Option<Error> {
        let error = Error::join(findings.iter().map(Error::new)).help(format!("run `{command}` and commit the result"));
        (!findings.is_empty()).then_some(error)
    }
}

/// Each key whose value differs, with the old and the new one.
fn differences<'t>(
    old: &'t Table,
    new: &'t Table,
) -> impl Iterator<Item = (&'t str, Option<&'t String>, Option<&'t String>)> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key.as_str(), old.get(key), new.get(key))).filter(|(_, old, new)| old != new)
}
