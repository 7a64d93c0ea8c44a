//! Finds and reads the files of a kernel folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use kernel_source::{Language, normalize};

use crate::digest;
use crate::error::{Error, Result};

/// The size of the largest kernel or configuration file.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The size of the largest launch file. Larger data belongs in a `file`.
pub(crate) const MAX_LAUNCH_BYTES: u64 = 256 << 20;

/// A kernel file, or one that kernels import.
#[derive(Debug)]
pub struct Input {
    /// The path relative to the kernel folder, with `/` between its parts.
    pub path: String,
    /// The language that its extension stands for.
    pub language: Language,
    /// The normalised text.
    pub text: String,
    tokens: OnceLock<String>,
}

impl Input {
    /// Reads the file at `path` in the kernel folder `root`.
    pub fn read(root: &Path, path: &str) -> Result<Self> {
        let file = root.join(path);
        let language = language_of(path)
            .ok_or_else(|| Error::new(format!("`{}` is neither a .wgsl nor a .rs file", file.display())))?;
        Ok(Self { path: path.to_owned(), language, text: read_text(&file, MAX_FILE_BYTES)?, tokens: OnceLock::new() })
    }

    pub(crate) fn token_digest(&self) -> &str {
        self.tokens.get_or_init(|| digest::of_tokens(&self.text, self.language))
    }
}

/// Reads a text file of at most `limit` bytes, and normalises it.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    let failed = |cause| Error::io("read", path, cause);
    if fs::metadata(path).map_err(failed)?.len() > limit {
        return Err(Error::new(format!("`{}` is larger than the limit of {} MiB", path.display(), limit >> 20)));
    }
    String::from_utf8(fs::read(path).map_err(failed)?).map(normalize).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        Error::new(format!("{}:{line}: the text is not UTF-8", path.display())).help("save the file as UTF-8")
    })
}

pub(crate) fn language_of(name: &str) -> Option<Language> {
    match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "wgsl" => Some(Language::Wgsl),
        "rs" => Some(Language::Rust),
        _ => None,
    }
}

/// Every file of a kernel folder, by path.
#[derive(Debug)]
pub(crate) struct Folder {
    pub(crate) files: Vec<Input>,
}

impl Folder {
    /// Reads the folder and those below it. Files that cannot be read give errors, and the rest can still be compiled.
    pub(crate) fn scan(root: &Path) -> (Self, Vec<Error>) {
        let mut scan = Scan { root, open: Vec::new(), files: Vec::new(), errors: Vec::new() };
        if let Err(error) = scan.folder("") {
            scan.errors.push(error);
        }
        scan.files.sort_by(|a, b| a.path.cmp(&b.path));
        scan.errors.sort_by(|a, b| a.messages().cmp(b.messages()));
        (Self { files: scan.files }, scan.errors)
    }

    /// Like [`Self::scan`], where a file that cannot be read ends the work.
    pub(crate) fn scan_strictly(root: &Path) -> Result<Self> {
        let (folder, errors) = Self::scan(root);
        if errors.is_empty() { Ok(folder) } else { Err(Error::join(errors)) }
    }

    pub(crate) fn index(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Input> {
        self.index(path).map(|index| &self.files[index])
    }
}

struct Scan<'a> {
    root: &'a Path,
    /// The real paths of the folders being read, by which a link that leads back up is known.
    open: Vec<PathBuf>,
    files: Vec<Input>,
    errors: Vec<Error>,
}

impl Scan<'_> {
    /// Reads one folder, whose `prefix` is empty or ends in `/`.
    fn folder(&mut self, prefix: &str) -> Result<()> {
        let folder = self.root.join(prefix);
        let failed = |cause| Error::io("read the folder", &folder, cause);
        let real = folder.canonicalize().map_err(failed)?;
        if self.open.iter().any(|open| open.starts_with(&real)) {
            return Ok(());
        }
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(failed)?;
        self.open.push(real);
        for entry in entries {
            if let Err(error) = self.entry(prefix, &entry) {
                self.errors.push(error);
            }
        }
        self.open.pop();
        Ok(())
    }

    fn entry(&mut self, prefix: &str, entry: &fs::DirEntry) -> Result<()> {
        let raw_name = entry.file_name();
        let name = raw_name.to_string_lossy();
        // Hidden files, the locks and backups of editors, and the file that shows Rust kernels to rustc.
        if name.starts_with(['.', '#', '~']) || name.ends_with('~') || name == "mod.rs" {
            return Ok(());
        }
        let is_kernel = language_of(&name).is_some();
        let kind = match entry.file_type() {
            Ok(kind) if kind.is_symlink() => fs::metadata(entry.path()).map(|target| target.file_type()),
            kind => kind,
        };
        match kind {
            Ok(kind) if kind.is_dir() || (kind.is_file() && is_kernel) => {
                if raw_name.to_str().is_none() {
                    return Err(Error::new(format!("the name of `{}` is not UTF-8", entry.path().display())));
                } else if kind.is_dir() {
                    return self.folder(&format!("{prefix}{name}/"));
                }
                self.files.push(Input::read(self.root, &format!("{prefix}{name}"))?);
                Ok(())
            }
            Err(cause) if is_kernel => Err(Error::io("read", &entry.path(), cause)),
            _ => Ok(()),
        }
    }
}
