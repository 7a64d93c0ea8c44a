//! Writes outputs so that a reader, or the next build after a kill, sees a whole file or none.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};

/// A generated file.
#[derive(Clone, Debug)]
pub struct Output {
    /// The path relative to the output folder, with `/` between its parts.
    pub path: String,
    /// The content.
    pub bytes: Vec<u8>,
}

/// Replaces a file in one step. If it already has this content, it keeps its modification time.
pub fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let draft = draft_of(path);
    let written = fs::write(&draft, bytes).or_else(|_| {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(&draft, bytes)
    });
    written.and_then(|()| fs::rename(&draft, path)).map_err(|cause| Error::io("write", path, cause))
}

/// Where a file is written before it takes its place. One that a killed build left is overwritten by the next.
fn draft_of(path: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(".part");
    path.with_file_name(name)
}

/// Removes a file that an earlier run wrote under `root`, and the folders that this leaves empty.
pub(crate) fn remove(root: &Path, path: &str) -> Result<()> {
    let file = root.join(path);
    match fs::remove_file(&file) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(Error::io("remove", &file, cause)),
        _ => {}
    }
    let mut parents = file.ancestors().skip(1).take_while(|&parent| parent != root);
    while parents.next().is_some_and(|parent| fs::remove_dir(parent).is_ok()) {}
    Ok(())
}

/// Whether a path that was read from a file stays below the folder that it is joined to.
pub(crate) fn stays_inside(path: &str) -> bool {
    !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// The real path of a folder that may not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    let mut resolved = std::env::current_dir().unwrap_or_default();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// Waits until no other build uses `folder`, and keeps them out while the result lives.
pub(crate) fn exclude_others(folder: &Path) -> Result<File> {
    let path = folder.join("lock");
    let file = fs::create_dir_all(folder).and_then(|()| File::create(&path));
    let file = file.map_err(|cause| Error::io("create", &path, cause))?;
    // As Cargo does, go on where the file system has no locks.
    file.lock().ok();
    Ok(file)
}
