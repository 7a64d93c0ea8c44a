//! Specialises each kernel of a plan, and writes it for each target.

use kernel_emit::bindings::names::{Case, Scope};
use kernel_emit::bindings::{Artifact, Content, Kernel, Lowering};
use kernel_emit::cpu;
use kernel_ir::interface::Stage;
use kernel_ir::{Module, SpecializeError, specialize, ssa};
use kernel_source::Diagnostic;

use super::writer::{Writer, extension, lower_with_log, shader_language};
use super::{Job, Plan, Wanted};
use crate::config::Variant;
use crate::error::{Error, Result};
use crate::files::Output;
use crate::lock::{GENERATOR, Table};
use crate::{Target, digest, native, sites};

/// Everything made of one kernel file.
#[derive(Debug)]
pub struct Compiled {
    /// The lowerings that the kernels refer to.
    pub lowerings: Vec<Lowering>,
    /// The kernels, each with its artifacts.
    pub kernels: Vec<Kernel>,
    /// The CPU code of all of them.
    pub cpu: Option<Output>,
    /// One line for each kernel that cannot reach a default target.
    pub warnings: Vec<String>,
    /// The token digests of the file and its imports.
    pub(super) inputs: Table,
    pub(super) site_lists: Vec<Output>,
}

/// What the kernels of one file add to as they are written.
struct Emitter<'a, 'file> {
    job: &'a Job<'file>,
    plan: &'a Plan<'a>,
    /// The module as a path, with which the names of its files start.
    stem: String,
    /// The digest of the file's inputs and options and the list of its kernels: all that any of its code depends on.
    digest: String,
    cpu: Vec<(String, ssa::Kernel)>,
    site_lists: Vec<(usize, Output)>,
    warnings: Vec<String>,
}

impl Job<'_> {
    /// Writes every kernel of a plan for every target.
    pub fn emit(&self, plan: Plan) -> Result<Compiled> {
        let files = plan.lowerings.iter().flat_map(|lowering| lowering.module.sources.files());
        let inputs = files.filter_map(|file| (self.read)(&file.path));
        let inputs: Table = inputs.map(|input| (input.path.clone(), input.token_digest().to_owned())).collect();
        let names: Vec<_> = plan.wanted.iter().map(|wanted| plan.name(wanted)).collect();
        let settings = plan.wanted.iter().filter_map(|wanted| wanted.variant).map(Variant::to_string);
        let facts = inputs.clone().into_iter().chain(self.config.options()).flat_map(<[String; 2]>::from);
        let mut emitter = Emitter {
            job: self,
            plan: &plan,
            stem: self.module.replace("::", "/"),
            digest: digest::of_parts(facts.chain(names.clone()).chain(settings).chain([GENERATOR.into()])),
            cpu: Vec::new(),
            site_lists: Vec::new(),
            warnings: plan.warnings.clone(),
        };
        let stems = Scope::new(Case::Snake).claim(&names);
        let kernels = Error::gather(plan.wanted.iter().zip(stems).map(|(wanted, stem)| emitter.kernel(wanted, &stem)))?;

        let Emitter { stem, cpu, site_lists, warnings, .. } = emitter;
        let cpu: Vec<_> = cpu.iter().map(|(symbol, kernel)| (symbol.as_str(), kernel)).collect();
        let cpu = (!cpu.is_empty()).then(|| Output { path: cpu_source(&stem), bytes: cpu::write(&cpu).into_bytes() });
        let site_lists = site_lists.into_iter().map(|(_, list)| list).collect();
        Ok(Compiled { lowerings: plan.lowerings, kernels, cpu, warnings, inputs, site_lists })
    }
}

fn cpu_source(stem: &str) -> String {
    format!("cpu/{stem}.rs")
}

impl Emitter<'_, '_> {
    fn kernel(&mut self, wanted: &Wanted, stem: &str) -> Result<Kernel> {
        let (job, plan) = (self.job, self.plan);
        let module = &plan.lowerings[wanted.lowering].module;
        let has_variants = plan.has_variants(module.entry_name(wanted.entry));
        // An entry point whose overrides have no usable defaults can still get values at run time, through WGSL.
        let special = match wanted.variant {
            Some(variant) => Ok(job.specialize(module, wanted.entry, variant)?),
            None => match specialize(module, wanted.entry, &[]) {
                Err(SpecializeError::Invalid(error)) if !has_variants => return Err(job.error(&module.sources, error)),
                result => result.map_err(|error| error.diagnostic()),
            },
        };
        let special = special.as_deref().map_err(Diagnostic::clone);
        let keeps_overrides = wanted.variant.is_none()
            && !module.declarations.overrides.is_empty()
            && !module.entry_point(wanted.entry).overrides.is_empty();

        let plain = Variant::default();
        let variant = wanted.variant.unwrap_or(&plain);
        let overrides = variant.overrides.iter().map(|given| (given.name.clone(), given.value.to_string()));
        let generics = variant.generics.iter().map(|given| (given.name.clone(), given.value.clone()));
        let name = format!("{}::{}", job.module, plan.name(wanted));
        let entry =
            special.as_ref().map_or_else(|_| module.entry_point(wanted.entry), |special| special.entry_point(0));
        let mut kernel = Kernel {
            digest: digest::of_parts([&self.digest, &name]),
            name,
            lowering: wanted.lowering,
            sites: entry.faults.then(|| self.site_table(wanted.lowering, stem)),
            entry,
            variant: wanted.variant.map(|variant| variant.name.clone()),
            values: overrides.chain(generics).collect(),
            defines: variant.defines.clone(),
            strict: job.config.strict_floats,
            is_template: special.is_err() && has_variants,
            artifacts: Vec::new(),
        };
        let (open, symbol) =
            (keeps_overrides.then_some((module, wanted.entry)), format!("kernel_{}", &kernel.digest[..32]));
        let missed =
            self.write(&mut kernel, stem, Writer { special, open, float_mode: job.float_mode(), symbol, ssa: None });
        if !kernel.is_template {
            self.report(&kernel.name, module, missed)?;
        }
        Ok(kernel)
    }

    /// Gives a kernel its artifacts, and returns the targets that it should have reached and did not.
    fn write(&mut self, kernel: &mut Kernel, stem: &str, mut writer: Writer) -> Vec<(Target, Diagnostic)> {
        let (targets, mut missed) = (self.job.config.targets(), Vec::new());
        for &target in &targets {
            let content = writer.write(target).unwrap_or_else(|reason| {
                missed.push((target, reason.clone()));
                Content::Missing(reason.message)
            });
            let path = match target {
                Target::Cpu => native::object_note(&cpu_source(&self.stem)),
                _ => format!("{}/{}.{stem}.{}", target.name(), self.stem, extension(target, kernel.entry.stage)),
            };
            kernel.artifacts.push(Artifact { target: target.name(), path, content });
        }
        if let Some(Ok(ssa)) = writer.ssa.filter(|_| targets.contains(&Target::Cpu)) {
            // Only the CPU prints.
            let ssa = writer.special.ok().and_then(|module| lower_with_log(module, writer.float_mode)).unwrap_or(ssa);
            self.cpu.push((writer.symbol, ssa));
        }
        // No user expects a graphics stage on the CPU, unless there is nowhere else for it.
        if kernel.entry.stage != Stage::Compute && missed.len() < targets.len() {
            missed.retain(|(target, _)| shader_language(*target).is_some());
        }
        missed
    }

    /// The kernels of one lowering share their sites, under the stem of the first that can fault.
    fn site_table(&mut self, lowering: usize, stem: &str) -> String {
        let index = self.site_lists.iter().position(|(owner, _)| *owner == lowering).unwrap_or_else(|| {
            let list = sites::list(&self.plan.lowerings[lowering].module, &format!("{}.{stem}", self.stem));
            self.site_lists.push((lowering, list));
            self.site_lists.len() - 1
        });
        sites::table_path(&self.site_lists[index].1.path)
    }

    /// A target out of reach is an error if the user listed it, and else a warning. Those with one cause share a line.
    fn report(&mut self, kernel: &str, module: &Module, mut missed: Vec<(Target, Diagnostic)>) -> Result<()> {
        let mut errors = Vec::new();
        while let Some((_, reason)) = missed.first().cloned() {
            let alike = missed.extract_if(.., |(_, other)| *other == reason);
            let targets = alike.map(|(target, _)| format!("`{}`", target.name())).collect::<Vec<_>>().join(" or ");
            let message = format!("`{kernel}` has no {targets} code: {}", reason.message);
            if self.job.config.targets.is_some() && !self.job.config.targets_are_optional {
                errors.push(self.job.error(&module.sources, Diagnostic { message, ..reason }));
            } else {
                let position = module.sources.position(reason.span()).unwrap_or_else(|| self.job.file.path.clone());
                self.warnings.push(format!("{}{position}: {message}", self.job.prefix));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(Error::join(errors)) }
    }
}
