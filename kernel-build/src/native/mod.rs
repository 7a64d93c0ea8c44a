//! Turns the `cpu` target's Rust into a library, optimised whatever the profile of the program around it.
//!
//! The library is named by the digest of its sources, so that two crates' kernels never meet under one name.

mod archive;
mod objects;
mod rustc;

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

use self::objects::Objects;
use crate::digest;
use crate::error::{Error, Result};
use crate::files::{self, Output};
use crate::out_dir::OutDir;
use crate::project::Progress;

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

    /// Brings the static library up to date. docs.rs links nothing, and gets none.
    pub(crate) fn build(&self, out: &OutDir, progress: Progress) -> Result<Linked> {
        let (library, names) = if self.sources.is_empty() || env::var_os(DOCS_RS).is_some() {
            (None, vec![String::new(); self.sources.len()])
        } else {
            let is_msvc = env::var("CARGO_CFG_TARGET_ENV").map_or(cfg!(target_env = "msvc"), |name| name == "msvc");
            let path = if is_msvc { format!("cpu/{}.lib", self.name()) } else { format!("cpu/lib{}.a", self.name()) };
            let names = self.archive(out, &path, progress)?;
            (Some(path), names)
        };
        let mut paths = Vec::from_iter(library.clone());
        for ((source, _), name) in self.sources.iter().zip(names) {
            let note = Output { path: object_note(source), bytes: name.into_bytes() };
            out.write(&note)?;
            paths.push(note.path);
        }
        Ok(Linked { library: library.map(|path| out.root.join(path)), paths })
    }

    /// Writes the library to `path`, and gives the name of each source's object.
    fn archive(&self, out: &OutDir, path: &str, progress: Progress) -> Result<Vec<String>> {
        let forms = env::var(FORMS).ok().filter(|forms| !forms.is_empty());
        let objects = Objects::open(self, out, forms.as_deref().map(skipped_forms).transpose()?.unwrap_or_default())?;
        let names = objects.update(progress)?;
        let distinct = Vec::from_iter(names.iter().collect::<BTreeSet<_>>());
        // The library may be another compiler's, so that it exists proves nothing.
        let stamp = format!("{}.done", digest::of_parts(&names));
        if !(objects.folder.join(&stamp).exists() && out.root.join(path).exists()) {
            objects.keep_only(&distinct);
            objects.archive(&distinct, &out.root.join(path))?;
            files::write_if_changed(&objects.folder.join(&stamp), b"")?;
        }
        Ok(names)
    }

    /// Links one source as a dynamic library whose function `kernel_program` calls `symbol`.
    #[cfg(feature = "compiler")]
    pub(crate) fn build_dynamic(&self, out: &OutDir, symbol: &str, forms: &str) -> Result<PathBuf> {
        let path = out.root.join(format!("{}{}", self.name(), env::consts::DLL_SUFFIX));
        if !path.exists() {
            let objects = Objects::open(self, out, skipped_forms(forms)?)?;
            let name = objects.update(|_, _, _| ())?.remove(0);
            let source = format!(
                "unsafe extern \"C\" {{ safe fn {symbol}{name}() -> *const u8; }}
                 #[unsafe(no_mangle)] pub extern \"C\" fn kernel_program() -> *const u8 {{ {symbol}{name}() }}"
            );
            objects.archive(&[&name], &objects.folder.join("indexed.a"))?;
            objects.wrap("indexed.a", "cdylib", &source, &path)?;
        }
        Ok(path)
    }
}

/// What a [`Library`] left in the output folder.
pub(crate) struct Linked {
    pub(crate) library: Option<PathBuf>,
    /// All the files, relative to that folder.
    pub(crate) paths: Vec<String>,
}

/// The file from which the bindings learn how the symbols of the CPU source at `path` end.
pub(crate) fn object_note(path: &str) -> String {
    format!("{}.object", path.trim_end_matches(".rs"))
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
