//! The build from sources, which compiles only what an edit reaches.
//!
//! The cache never vouches for a file that is about to change: entries that no longer hold are dropped from it before
//! any output is written. So a build that is killed at any moment leaves the next one right.

use std::collections::HashMap;
use std::path::Path;

use super::cache::{self, Entry};
use super::graphs::Graph;
use super::{Compiled, Compiler, Outcome, Unit};
use crate::config::ListedLaunch;
use crate::error::{Error, Result};
use crate::folder::Folder;
use crate::out_dir::OutDir;
use crate::{Built, Project, digest, parallel, sites};

/// The cache's lists, for kernel files and for listed launches.
const UNITS: &str = "units";
const GRAPHS: &str = "graphs";

pub(crate) fn build(project: &Project, out: &Path) -> Result<Built> {
    let out = OutDir::open(out)?;
    let (folder, errors) = Folder::scan(project.folder());
    let compiler = Compiler::new(project, &folder, errors);
    let incremental = Incremental::new(&compiler, &out);
    let (entries, graphs) = (incremental.update()?, incremental.update_graphs()?);

    let summaries: Vec<_> = entries.iter().map(|entry| &entry.summary).collect();
    let (library, shared) = compiler.assemble(&summaries);
    shared.iter().try_for_each(|output| out.write(output))?;
    let linked = library.build(&out, project.progress)?;
    let paths = shared.iter().map(|output| &output.path).chain(&linked.paths).map(String::as_str);
    out.keep_only(&paths.chain(entries.iter().chain(&graphs).flat_map(paths_of)).collect::<Vec<_>>())?;
    Ok(Built {
        kernels: summaries.iter().map(|summary| summary.fragment.launches.len()).sum(),
        warnings: summaries.iter().flat_map(|summary| summary.warnings.clone()).collect(),
        library: linked.library,
    })
}

fn paths_of(entry: &Entry) -> impl Iterator<Item = &str> {
    entry.outputs.iter().map(|(path, _)| path.as_str())
}

struct Incremental<'a> {
    compiler: &'a Compiler<'a>,
    out: &'a OutDir,
    /// The options that reach every unit, also through its messages.
    options: String,
    /// The digest of each file's whole text, since warnings and fault sites move with its layout.
    digests: Vec<String>,
}

impl<'a> Incremental<'a> {
    fn new(compiler: &'a Compiler, out: &'a OutDir) -> Self {
        let (project, config) = (compiler.project, &compiler.project.config);
        let options =
            format!("{:?}", (config.options(), config.targets.is_some(), &compiler.prefix, project.site_folder()));
        let digests = parallel::map(&compiler.folder.files, |file| digest::of_bytes(file.text.as_bytes()));
        Self { compiler, out, options, digests }
    }

    /// The entry of every unit, from the cache where it still holds.
    fn update(&self) -> Result<Vec<Entry>> {
        let units = &self.compiler.units;
        let kept = self.keep(UNITS, units.iter().map(|unit| self.key(unit)))?;
        let stale: Vec<_> =
            units.iter().zip(&kept).filter(|(_, entry)| entry.is_none()).map(|(unit, _)| unit).collect();

        let mut fresh = self.compiler.compile(&stale, |unit, compiled| self.write(unit, compiled)).into_iter();
        let outcome = |(unit, entry): (&Unit, Option<Entry>)| match entry {
            Some(entry) => {
                let lookups = entry.inputs[1..].iter().map(|(path, _)| path.clone()).collect();
                Some(Outcome { lookups, result: Ok(entry) })
            }
            None => fresh.next().map(|Outcome { lookups, result }| {
                let inputs = self.inputs([&unit.file.path].into_iter().chain(&lookups));
                Outcome { result: result.map(|entry| Entry { inputs, ..entry }), lookups }
            }),
        };
        let outcomes: Vec<_> = units.iter().zip(kept).filter_map(outcome).collect();
        let good: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.result.as_ref().ok()).collect();
        if !stale.is_empty() {
            cache::save(self.out, UNITS, &good)?;
        }
        if good.len() < outcomes.len() || !self.compiler.errors.is_empty() {
            self.out.keep_also(&good.into_iter().flat_map(paths_of).collect::<Vec<_>>())?;
        }
        self.compiler.settle(outcomes)
    }

    /// The same for every listed launch.
    fn update_graphs(&self) -> Result<Vec<Entry>> {
        let launches = &self.compiler.project.config.onnx;
        let key = |listed: &ListedLaunch| format!("{}\0{}\0{}", listed.path, listed.digest, self.options);
        let kept: Vec<_> = launches.iter().zip(self.keep(GRAPHS, launches.iter().map(key))?).collect();
        let made =
            parallel::map(&kept, |(listed, entry)| entry.is_none().then(|| self.compiler.graph(listed)).transpose());
        let write = |((listed, entry), made): ((_, Option<Entry>), Option<Graph>)| {
            let Some((output, lookups)) = made else { return Ok(entry.unwrap_or_default()) };
            self.out.write(&output)?;
            let (inputs, outputs) = (self.inputs(lookups.iter()), vec![(output.path, output.bytes.len())]);
            Ok(Entry { key: key(listed), inputs, outputs, ..Entry::default() })
        };
        let entries = Error::gather(kept.into_iter().zip(Error::gather(made)?).map(write))?;
        cache::save(self.out, GRAPHS, &Vec::from_iter(&entries))?;
        Ok(entries)
    }

    /// For each key, the entry of a list if it still holds. All others leave the cache.
    fn keep(&self, list: &str, keys: impl Iterator<Item = String>) -> Result<Vec<Option<Entry>>> {
        let mut old: HashMap<_, _> =
            cache::load(self.out, list).into_iter().map(|entry| (entry.key.clone(), entry)).collect();
        let kept: Vec<_> = keys.map(|key| old.remove(&key).filter(|entry| self.holds(entry))).collect();
        cache::save(self.out, list, &kept.iter().flatten().collect::<Vec<_>>())?;
        Ok(kept)
    }

    fn inputs<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Vec<(String, String)> {
        paths.map(|path| (path.clone(), self.digest(path).to_owned())).collect()
    }

    fn key(&self, unit: &Unit) -> String {
        let variants = unit.variants.iter().map(|variant| format!("\0{}\0{variant}", variant.option_name()));
        format!("{}\0{}\0{}{}", unit.file.path, unit.module, self.options, variants.collect::<String>())
    }

    fn digest(&self, path: &str) -> &str {
        self.compiler.folder.index(path).map_or("", |index| &self.digests[index])
    }

    fn holds(&self, entry: &Entry) -> bool {
        let is_there = |(path, length): &(String, usize)| {
            self.out.root.join(path).metadata().is_ok_and(|file| file.len() == *length as u64)
        };
        !entry.inputs.is_empty()
            && entry.inputs.iter().all(|(path, digest)| self.digest(path) == digest)
            && entry.outputs.iter().all(is_there)
    }

    /// Writes a unit's files at once, so that a large folder is never in memory as a whole.
    fn write(&self, unit: &Unit, compiled: Compiled) -> Result<Entry> {
        let inputs: Vec<_> = compiled.inputs.keys().filter_map(|path| self.compiler.folder.get(path)).collect();
        let (summary, outputs) = self.compiler.package(unit, compiled);
        let mut entry = Entry { key: self.key(unit), summary, ..Entry::default() };
        for output in outputs {
            let output = sites::localize(output, &inputs, self.compiler.project.site_folder())?;
            self.out.write(&output)?;
            entry.outputs.push((output.path, output.bytes.len()));
        }
        Ok(entry)
    }
}
