//! The cache of machine code for one compiler, target and set of flags.
//!
//! An object holds a batch of kernel files, since each call of rustc has a fixed cost. It is named by the digest of
//! their sources, and that name ends each of its symbols. So a symbol stands for one object everywhere: neither the
//! stale code that an edit leaves in a batch, nor another crate's copy of a kernel, can clash with it.
//! A file in the cache is whole, because it gets its name last.
//!
//! An edit compiles its whole batch again, so that the library depends on the sources alone. A dev build gives that up,
//! and compiles only the edited files.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::rustc::Rustc;
use super::{Library, SUPPORT_PATH, archive};
use crate::error::{Error, Result};
use crate::out_dir::OutDir;
use crate::project::Progress;
use crate::{digest, files, parallel};

/// Batches are made only of so many files that there are still this many, to keep the cores busy.
const MIN_BATCHES: usize = 8;
/// About the most files in a batch.
const BATCH_FILES: usize = 12;

/// The path and the digest of a source.
type Source = (String, String);

pub(super) struct Objects<'a> {
    library: &'a Library,
    rustc: Rustc,
    flags: Vec<String>,
    /// The output folder, which holds the sources.
    root: &'a Path,
    pub(super) folder: PathBuf,
}

impl<'a> Objects<'a> {
    pub(super) fn open(library: &'a Library, out: &'a OutDir, extra_flags: Vec<String>) -> Result<Self> {
        let rustc = Rustc::from_environment();
        let flags = [library.flags.clone(), extra_flags].concat();
        let key = digest::of_parts(flags.iter().chain([&rustc.fingerprint()?, &library.support_digest]));
        let (parent, name) = (out.cache.join("cpu"), &key[..16]);
        remove_all_but(&parent, &HashSet::from([name.into()]));
        let folder = parent.join(name);
        fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, cause))?;
        Ok(Self { library, rustc, flags, root: &out.root, folder })
    }

    fn support_file(&self) -> String {
        format!("lib{}.rlib", self.library.support_crate)
    }

    /// The object that holds the source with this digest, which a file of that name notes.
    fn find(&self, source: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(source)).ok().filter(|name| self.folder.join(object_file(name)).exists())
    }

    /// Compiles the sources that no object holds, and gives the name of each source's object.
    pub(super) fn update(&self, progress: Progress) -> Result<Vec<String>> {
        let is_dev = std::env::var("PROFILE").is_ok_and(|profile| profile == "debug");
        let (mut batches, mut objects) = (batches(&self.library.sources), BTreeMap::new());
        for batch in &mut batches {
            let whole = batch_name(batch);
            let found = |source: &Source| match is_dev {
                true => self.find(&source.1),
                false => self.folder.join(object_file(&whole)).exists().then(|| whole.clone()),
            };
            batch.retain(|&source| found(source).map(|name| objects.insert(source, name)).is_none());
        }
        batches.retain(|batch| !batch.is_empty());
        let support = self.folder.join(self.support_file());
        if !support.exists() {
            let mut command = self.command(self.root);
            command.args([SUPPORT_PATH, "--crate-type=rlib", "--crate-name", &self.library.support_crate]);
            self.produce(&mut command, &support, "compile the support crate of the CPU code")?;
        }
        let (done, missing) = (AtomicUsize::new(0), batches.iter().map(Vec::len).sum());
        let made = Error::gather(parallel::map(&batches, |batch| {
            let name = self.compile(batch, &support)?;
            progress("Optimising", done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len(), missing);
            Ok(name)
        }))?;
        objects.extend(batches.iter().zip(&made).flat_map(|(batch, name)| batch.iter().map(|&it| (it, name.clone()))));
        Ok(self.library.sources.iter().map(|source| objects[source].clone()).collect())
    }

    fn compile(&self, batch: &[&Source], support: &Path) -> Result<String> {
        let name = batch_name(batch);
        let module = |(index, (path, _)): (usize, &&Source)| {
            format!("#[path = {:?}] mod file{index};\n", format!("../../../{path}"))
        };
        let root = format!("batch{name}.rs");
        files::write_if_changed(
            &self.folder.join(&root),
            batch.iter().enumerate().map(module).collect::<String>().as_bytes(),
        )?;
        let mut dependency = OsString::from(format!("--extern={}=", self.library.support_crate));
        dependency.push(support);
        let mut command = self.command(&self.folder);
        // Unlike an rlib, a static library needs no metadata to be computed.
        command.args([&root, "--crate-type=staticlib", "--emit=obj"]).arg(dependency).env("KERNEL_OBJECT", &name);
        let purpose = format!("compile the CPU code in `{}`", self.root.join("cpu").display());
        self.produce(&mut command, &self.folder.join(object_file(&name)), &purpose)?;
        batch.iter().try_for_each(|(_, digest)| files::write_if_changed(&self.folder.join(digest), name.as_bytes()))?;
        Ok(name)
    }

    /// Makes a static library. An rlib is one, with the index that the target's linker wants.
    pub(super) fn archive(&self, names: &[&String], output: &Path) -> Result<()> {
        let member = |(index, name): (usize, &&String)| {
            let path = self.folder.join(object_file(name));
            Ok((format!("{index}.o"), fs::read(&path).map_err(|cause| Error::io("read", &path, cause))?))
        };
        let members = Error::gather(names.iter().enumerate().map(member))?;
        files::write_if_changed(&self.folder.join("plain.a"), &archive::join(&members))?;
        let rlib = self.folder.join("wrapper.rlib");
        self.wrap("plain.a", "rlib", "#![no_std]", &rlib)?;
        let mut bytes = fs::read(&rlib).map_err(|cause| Error::io("read", &rlib, cause))?;
        archive::disown(&mut bytes).ok_or_else(|| Error::new(format!("`{}` is no `ar` archive", rlib.display())))?;
        files::write_if_changed(output, &bytes)
    }

    /// Has rustc join an archive to a crate of `source`. It knows each target's formats and linker, and we do not.
    pub(super) fn wrap(&self, archive: &str, crate_type: &str, source: &str, output: &Path) -> Result<()> {
        files::write_if_changed(&self.folder.join("wrapper.rs"), source.as_bytes())?;
        let mut command = self.command(&self.folder);
        command.args(["-Lnative=.", &format!("-lstatic:+verbatim={archive}"), "wrapper.rs"]);
        command.args(["--crate-type", crate_type, "--crate-name", &self.library.name()]);
        // An rlib notes the folder in which it was made.
        let mut remap = OsString::from("--remap-path-prefix=");
        remap.extend([files::resolve(&self.folder).as_os_str(), "=.".as_ref()]);
        self.produce(command.arg(remap), output, "link the CPU code")
    }

    /// Removes all but these objects, and what leads to them.
    pub(super) fn keep_only(&self, names: &[&String]) {
        let notes = self.library.sources.iter().map(|(_, digest)| digest.clone());
        let kept = names.iter().map(|name| object_file(name)).chain(notes).chain([self.support_file()]);
        remove_all_but(&self.folder, &kept.map(OsString::from).collect());
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = self.rustc.command(folder);
        command.args(&self.flags);
        command
    }

    /// Runs a call with a folder of its own, where a rustc that outlived a killed build cannot meet it.
    fn produce(&self, command: &mut Command, output: &Path, purpose: &str) -> Result<()> {
        let name = output.file_name().unwrap_or_default();
        let scratch = self.folder.join(format!("{}-{}", std::process::id(), name.display()));
        fs::create_dir_all(&scratch).map_err(|cause| Error::io("create", &scratch, cause))?;
        self.rustc.run(command.arg("-o").arg(scratch.join(name)), purpose)?;
        let moved = fs::rename(scratch.join(name), output).and_then(|()| fs::remove_dir_all(&scratch));
        moved.map_err(|cause| Error::io("write", output, cause))
    }
}

/// Deals sources to batches by their paths, so that a new file seldom moves any other.
fn batches(sources: &[Source]) -> Vec<Vec<&Source>> {
    if sources.len() < 2 * MIN_BATCHES {
        return sources.iter().map(|source| vec![source]).collect();
    }
    let mut batches = vec![Vec::new(); (sources.len() / BATCH_FILES).max(MIN_BATCHES).next_power_of_two()];
    for source in sources {
        let number = usize::from_str_radix(&digest::of_bytes(source.0.as_bytes())[..7], 16).unwrap_or_default();
        let place = number % batches.len();
        batches[place].push(source);
    }
    batches
}

fn batch_name(batch: &[&Source]) -> String {
    format!("_{}", &digest::of_parts(batch.iter().map(|(_, digest)| digest))[..24])
}

fn object_file(name: &str) -> String {
    format!("batch{name}.o")
}

/// Tidies a folder of the cache. Whatever cannot be removed only takes room.
fn remove_all_but(folder: &Path, kept: &HashSet<OsString>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if !kept.contains(&entry.file_name()) {
            fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path())).ok();
        }
    }
}
