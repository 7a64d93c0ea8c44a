//! Builds from committed output. It needs no compiler, trusts nothing but digests, and writes only to the output folder.

use std::fs;
use std::path::Path;

use crate::error::{Error, Result};
use crate::files::Output;
use crate::folder::Folder;
use crate::lock::{Findings, Lock};
use crate::native::{Library, SUPPORT_PATH};
use crate::out_dir::{BINDINGS, OutDir};
use crate::{Built, Project, Stale, digest, parallel, sites};

pub(crate) fn build(project: &Project, generated: &Path, out: &Path) -> Result<Built> {
    let lock = Lock::read(project.folder())?.filter(|lock| lock.outputs.contains_key(BINDINGS)).ok_or_else(|| {
        let message = format!("`{}` does not list the committed output", Lock::path(project.folder()).display());
        Error::new(message).help("run `cargo kernel generate` and commit the result")
    })?;
    let folder = Folder::scan_strictly(project.folder())?;
    let mut findings =
        Findings::of_inputs(&lock, &Lock::options_of(&project.config), &folder, project.message_prefix());
    let outputs = read_outputs(&lock, generated, &mut findings);
    if let Some(error) = Stale::to_error(&findings.into_vec(), "cargo kernel generate") {
        return Err(error);
    }

    let out = OutDir::open(out)?;
    let mut paths = Vec::new();
    for (file, output) in outputs {
        let inputs = file.iter().flat_map(|file| lock.kernels[*file].inputs.keys());
        let inputs: Vec<_> = inputs.filter_map(|path| folder.get(path)).collect();
        let output = sites::localize(output, &inputs, project.site_folder())?;
        out.write(&output)?;
        paths.push(output.path);
    }
    let linked = library(&lock).build(&out, project.progress)?;
    out.keep_only(&paths.iter().chain(&linked.paths).map(String::as_str).collect::<Vec<_>>())?;
    Ok(Built { kernels: lock.kernel_count(), warnings: Vec::new(), library: linked.library })
}

/// Reads every output that is intact, with its kernel file, and reports the others.
pub(crate) fn read_outputs<'a>(
    lock: &'a Lock,
    generated: &Path,
    findings: &mut Findings,
) -> Vec<(Option<&'a str>, Output)> {
    let listed: Vec<_> = lock.all_outputs().collect();
    let contents = parallel::map(&listed, |(_, path, digest)| read_intact(&generated.join(path), digest));
    let mut outputs = Vec::new();
    for ((file, path, _), content) in listed.into_iter().zip(contents) {
        match content {
            Ok(bytes) => outputs.push((file, Output { path: path.to_owned(), bytes })),
            Err(change) => findings.add(file, path, format!("`{}` {change}", generated.join(path).display())),
        }
    }
    outputs
}

fn read_intact(path: &Path, digest: &str) -> Result<Vec<u8>, String> {
    let bytes = fs::read(path).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => "was removed".to_owned(),
        _ => format!("cannot be read ({cause})"),
    })?;
    if digest::of_bytes(&bytes) == digest {
        return Ok(bytes);
    }
    // Git may check text out with other line ends.
    let restored = String::from_utf8(bytes).map(|text| text.replace("\r\n", "\n").into_bytes());
    restored.ok().filter(|bytes| digest::of_bytes(bytes) == digest).ok_or_else(|| "was edited or cut short".into())
}

fn library(lock: &Lock) -> Library {
    let value = |table: &crate::lock::Table, key| table.get(key).cloned().unwrap_or_default();
    let outputs = lock.kernels.values().flat_map(|locked| locked.outputs.clone());
    Library {
        support_crate: value(&lock.cpu, "crate"),
        support_digest: value(&lock.outputs, SUPPORT_PATH),
        flags: value(&lock.cpu, "flags").split_whitespace().map(String::from).collect(),
        sources: outputs.filter(|(path, _)| path.starts_with("cpu/")).collect(),
    }
}
