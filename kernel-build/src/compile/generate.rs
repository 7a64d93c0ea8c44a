//! `generate` and `check`, which compile everything in memory and so go by content alone.

use std::collections::BTreeSet;

use super::{Compiler, Summary, describe};
use crate::error::Result;
use crate::files::{self, Output};
use crate::folder::Folder;
use crate::lock::{Findings, GENERATOR, Lock, Locked, Table};
use crate::out_dir::refuse_foreign_files;
use crate::{Built, Project, Stale, committed, digest};

/// What `generate` would write now.
struct Generation {
    lock: Lock,
    outputs: Vec<Output>,
    warnings: Vec<String>,
}

impl Project {
    /// Writes `kernels.lock`, and the `generated` folder if one is set.
    ///
    /// # Errors
    /// Every error in the folder.
    pub fn generate(&self) -> Result<Built> {
        let (Generation { lock, outputs, warnings }, _) = self.generation()?;
        if let Some(generated) = self.generated_folder() {
            self.keep_apart(&generated)?;
            // Only what an earlier run put in this very folder is ours. A lock that cannot be read vouches for nothing.
            let old = Lock::read(self.folder()).ok().flatten();
            let old = old.filter(|old| old.options.get("generated") == lock.options.get("generated"));
            if old.is_none() {
                refuse_foreign_files(&generated)?;
            }
            for output in &outputs {
                files::write_if_changed(&generated.join(&output.path), &output.bytes)?;
            }
            let kept: BTreeSet<_> = outputs.iter().map(|output| output.path.as_str()).collect();
            for (_, orphan, _) in old.iter().flat_map(Lock::all_outputs).filter(|(_, path, _)| !kept.contains(path)) {
                files::remove(&generated, orphan)?;
            }
        }
        files::write_if_changed(&Lock::path(self.folder()), lock.to_toml().as_bytes())?;
        Ok(Built { kernels: lock.kernel_count(), warnings, library: None })
    }

    /// Finds what [`Self::generate`] would change, and writes nothing.
    ///
    /// # Errors
    /// Every error in the folder, or a lock that cannot be read.
    pub fn check(&self) -> Result<Vec<Stale>> {
        let (fresh, folder) = self.generation()?;
        let Some(lock) = Lock::read(self.folder())? else {
            let cause = format!("there is no `{}`", Lock::path(self.folder()).display());
            return Ok(vec![Stale { inputs: vec!["kernels.lock".into()], causes: vec![cause], ..Stale::default() }]);
        };
        let mut findings = Findings::of_inputs(&lock, &fresh.lock.options, &folder, self.message_prefix());
        if let Some(generated) = self.generated_folder().filter(|_| lock.options.contains_key("generated")) {
            committed::read_outputs(&lock, &generated, &mut findings);
        }
        findings.compare_with(&fresh.lock);
        Ok(findings.into_vec())
    }

    fn generation(&self) -> Result<(Generation, Folder)> {
        let (folder, errors) = Folder::scan(self.folder());
        let compiler = Compiler::new(self, &folder, errors);
        let is_committed = self.config.generated.is_some();
        let outcomes = compiler.compile(&compiler.units.iter().collect::<Vec<_>>(), |unit, compiled| {
            let interfaces = compiled.kernels.iter().map(|kernel| {
                let name = kernel.name[unit.module.len() + "::".len()..].to_owned();
                (name, digest::of_bytes(describe(&kernel.entry).as_bytes()))
            });
            let locked =
                Locked { inputs: compiled.inputs.clone(), interfaces: interfaces.collect(), ..Locked::default() };
            let (summary, outputs) = compiler.package(unit, compiled);
            Ok((
                Locked { outputs: digests(&outputs), ..locked },
                summary,
                if is_committed { outputs } else { Vec::new() },
            ))
        });
        let results: Vec<(Locked, Summary, Vec<Output>)> = compiler.settle(outcomes)?;

        let mut lock = Lock { generator: GENERATOR.into(), options: Lock::options_of(&self.config), ..Lock::default() };
        let (mut outputs, mut warnings) = (compiler.graphs()?, Vec::new());
        if is_committed {
            let (library, shared) = compiler.assemble(&results.iter().map(|result| &result.1).collect::<Vec<_>>());
            if !library.sources.is_empty() {
                lock.cpu =
                    Table::from([("crate".into(), library.support_crate), ("flags".into(), library.flags.join(" "))]);
            }
            outputs.extend(shared);
        }
        lock.outputs = digests(&outputs);
        for (unit, (mut locked, summary, own)) in compiler.units.iter().zip(results) {
            locked.module.clone_from(&unit.module);
            // A file that only compiles as an import has no result of its own.
            locked.inputs.insert(unit.file.path.clone(), unit.file.token_digest().to_owned());
            lock.kernels.insert(unit.file.path.clone(), locked);
            outputs.extend(own);
            warnings.extend(summary.warnings);
        }
        Ok((Generation { lock, outputs, warnings }, folder))
    }
}

fn digests(outputs: &[Output]) -> Table {
    outputs.iter().map(|output| (output.path.clone(), digest::of_bytes(&output.bytes))).collect()
}
