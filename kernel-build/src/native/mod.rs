//! Turns the `cpu` target's Rust into a library, optimised whatever the profile of the program around it.
//!
//! Each kernel file is one object, cached under the digest of its source. A file in the cache is whole, since it gets
//! its name last. Symbols and libraries are named by digest too, so that two crates' kernels never meet under one name.

mod archive;
mod rustc;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

use self::rustc::Rustc;
use crate::error::{Error, Result};
use crate::out_dir::OutDir;
use crate::project::Progress;
use crate::{digest, files, parallel};

/// The source of the crate that all CPU code uses. No module has a dot in its name.
pub(crate) const SUPPORT_PATH: &str = "cpu/support.lib.rs";

const DOCS_RS: &str = "DOCS_RS";
const FORMS: &str = "KERNEL_BUILD_FORMS";

/// The environment variables that matter here, apart from those that Cargo watches itself.
pub(crate) const VARIABLES: [&str; 2] = [DOCS_RS, FORMS];

/// The CPU code of a folder, whose sources are in the output folder already.
#[derive(Clone, Debug, Default)]
pub(crate) struct Library {
    /// The name of the crate at [`SUPPORT_PATH`].
    pub(crate) support_crate: String,
    /// The digest of its source.
    pub(crate) support_digest: String,
    /// The flags that the code was written for.
    pub(crate) flags: Vec<String>,
    /// The path and digest of each kernel file's source, in the order of the files.
    pub(crate) sources: Vec<(String, String)>,
}

impl Library {
    /// The name by which the bindings link it.
    pub(crate) fn name(&self) -> String {
        format!("kernels_{}", &digest::of_parts(self.sources.iter().map(|(_, digest)| digest))[..32])
    }

    /// Brings the static library up to date, and gives its path in `out`. docs.rs links nothing, and gets none.
    pub(crate) fn build(&self, out: &OutDir, progress: Progress) -> Result<Option<String>> {
        if self.sources.is_empty() || env::var_os(DOCS_RS).is_some() {
            return Ok(None);
        }
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").map_or(cfg!(target_env = "msvc"), |name| name == "msvc");
        let path = if is_msvc { format!("cpu/{}.lib", self.name()) } else { format!("cpu/lib{}.a", self.name()) };
        let forms = env::var(FORMS).ok().filter(|forms| !forms.is_empty());
        let cache = Cache::open(self, out, forms.as_deref())?;
        // The objects may be those of another compiler, so the library itself proves nothing.
        let stamp = format!("{}.done", self.name());
        if !(cache.has(&stamp) && out.root.join(&path).exists()) {
            let objects = cache.objects(progress)?;
            cache.archive(&objects, &out.root.join(&path))?;
            files::write_if_changed(&cache.folder.join(&stamp), b"")?;
            let kept = objects.into_iter().chain([stamp, cache.support_file()]);
            remove_all_but(&cache.folder, &kept.map(OsString::from).collect());
        }
        Ok(Some(path))
    }

    /// Links a dynamic library whose function `kernel_program` calls `symbol`. `forms` is as `KERNEL_BUILD_FORMS`.
    #[cfg(feature = "compiler")]
    pub(crate) fn build_dynamic(&self, out: &OutDir, symbol: &str, forms: &str) -> Result<PathBuf> {
        let path = out.root.join(format!("{}{}", self.name(), env::consts::DLL_SUFFIX));
        if !path.exists() {
            let cache = Cache::open(self, out, Some(forms))?;
            let source = format!(
                "unsafe extern \"C\" {{ safe fn {symbol}() -> *const u8; }}
                 #[unsafe(no_mangle)] pub extern \"C\" fn kernel_program() -> *const u8 {{ {symbol}() }}"
            );
            cache.archive(&cache.objects(|_, _, _| ())?, &cache.folder.join("indexed.a"))?;
            cache.wrap("indexed.a", "cdylib", &source, &path)?;
        }
        Ok(path)
    }
}

/// The objects of one compiler, target and set of flags.
struct Cache<'a> {
    library: &'a Library,
    rustc: Rustc,
    flags: Vec<String>,
    sources: &'a Path,
    folder: PathBuf,
}

impl<'a> Cache<'a> {
    fn open(library: &'a Library, out: &'a OutDir, forms: Option<&str>) -> Result<Self> {
        let rustc = Rustc::from_environment();
        let flags = [library.flags.clone(), forms.map(skipped_forms).transpose()?.unwrap_or_default()].concat();
        let key = digest::of_parts(flags.iter().chain([&rustc.fingerprint()?, &library.support_digest]));
        let (parent, name) = (out.cache.join("cpu"), &key[..16]);
        remove_all_but(&parent, &HashSet::from([name.into()]));
        let folder = parent.join(name);
        fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, cause))?;
        Ok(Self { library, rustc, flags, sources: &out.root, folder })
    }

    fn has(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    fn support_file(&self) -> String {
        format!("lib{}.rlib", self.library.support_crate)
    }

    /// Compiles the objects that are missing, and gives the names of all.
    fn objects(&self, progress: Progress) -> Result<Vec<String>> {
        let crate_name = |digest: &str| format!("kernel_{}", &digest[..32]);
        let object = |digest: &str| format!("{}.o", crate_name(digest));
        let missing: Vec<_> = self.library.sources.iter().filter(|(_, digest)| !self.has(&object(digest))).collect();
        let support = self.folder.join(self.support_file());
        if !support.exists() {
            self.compile(SUPPORT_PATH, &self.library.support_crate, &support, |command| command.arg("--emit=link"))?;
        }
        let mut dependency = OsString::from(format!("--extern={}=", self.library.support_crate));
        dependency.push(&support);
        let done = AtomicUsize::new(0);
        Error::gather(parallel::map(&missing, |(path, digest)| {
            let output = self.folder.join(object(digest));
            let result =
                self.compile(path, &crate_name(digest), &output, |call| call.arg("--emit=obj").arg(&dependency));
            progress("Optimising", done.fetch_add(1, Ordering::Relaxed) + 1, missing.len());
            result
        }))?;
        Ok(self.library.sources.iter().map(|(_, digest)| object(digest)).collect())
    }

    fn compile(
        &self,
        source: &str,
        name: &str,
        output: &Path,
        more: impl Fn(&mut Command) -> &mut Command,
    ) -> Result<()> {
        let mut command = self.rustc.command(self.sources);
        more(command.args(&self.flags).args([source, "--crate-type=lib", "--crate-name", name]));
        self.produce(&mut command, output, &format!("compile `{}`", self.sources.join(source).display()))
    }

    /// Makes a static library. An rlib is one, with the index that the target's linker wants.
    fn archive(&self, objects: &[String], output: &Path) -> Result<()> {
        let member = |(index, name): (usize, &String)| {
            let path = self.folder.join(name);
            Ok((format!("{index}.o"), fs::read(&path).map_err(|cause| Error::io("read", &path, cause))?))
        };
        let members = Error::gather(objects.iter().enumerate().map(member))?;
        files::write_if_changed(&self.folder.join("plain.a"), &archive::join(&members))?;
        self.wrap("plain.a", "rlib", "#![no_std]", output)
    }

    /// Has rustc join an archive to a crate of `source`. It knows each target's formats and linker, and we do not.
    fn wrap(&self, archive: &str, crate_type: &str, source: &str, output: &Path) -> Result<()> {
        files::write_if_changed(&self.folder.join("wrapper.rs"), source.as_bytes())?;
        let mut command = self.rustc.command(&self.folder);
        command.args(&self.flags).args(["-Lnative=.", &format!("-lstatic:+verbatim={archive}"), "wrapper.rs"]);
        command.args(["--crate-type", crate_type, "--crate-name", &self.library.name()]);
        self.produce(&mut command, output, "link the CPU code")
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

/// The flags that leave out the forms that a list such as `portable,avx2` does not name.
fn skipped_forms(list: &str) -> Result<Vec<String>> {
    const NAMES: [&str; 3] = ["portable", "avx2", "avx512"];
    let wanted: Vec<_> = list.split(',').map(str::trim).collect();
    if let Some(unknown) = wanted.iter().find(|name| !NAMES.contains(name)) {
        return Err(
            Error::new(format!("unknown form `{unknown}` in {FORMS}")).help(kernel_source::suggest(unknown, NAMES))
        );
    }
    Ok(NAMES[1..].iter().filter(|name| !wanted.contains(name)).map(|name| format!("--cfg=skip_{name}")).collect())
}

/// Tidies a folder of the cache. Whatever cannot be removed only takes room.
fn remove_all_but(folder: &Path, kept: &HashSet<OsString>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if !kept.contains(&entry.file_name()) {
            fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path())).ok();
        }
    }
}
