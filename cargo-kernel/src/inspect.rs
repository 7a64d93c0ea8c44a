//! `inspect`: what the compiler makes of a kernel.

use std::path::Path;

use anstream::{print, println};
use kernel_build::steps::{self, Compiled, Job, Plan, Variant};
use kernel_build::{Error, Project, Target};
use kernel_emit::bindings::{Content, Kernel};
use kernel_source::suggest;
use rspirv::binary::Disassemble;

use crate::kernel_file::KernelFile;
use crate::workspace::Selection;
use crate::{Result, target_parser};

#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// A kernel file, or a path in the bindings: `image::blur`, `image::blur::main` or `image::blur::main.wide`
    kernel: String,
    /// Only this entry point, or variant as in `main.wide`
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Print the optimised IR that the native targets start from
    #[arg(long, conflicts_with = "target")]
    ir: bool,
    /// Print the code for a target
    #[arg(long, value_parser = target_parser())]
    target: Option<Target>,
    #[command(flatten)]
    selection: Selection,
}

impl Inspect {
    pub(crate) fn execute(&self) -> Result<()> {
        let (mut file, entry) = self.find()?;
        if self.ir || self.target.is_some() {
            file.config.targets = Some(self.target.into_iter().collect());
        } else {
            // What is out of reach is then shown with its reason, and is no error.
            file.config.targets_are_optional = true;
        }
        file.with_job(&|_| (), |job| {
            let variants: Vec<_> =
                job.config.variants.iter().filter(|variant| variant.split().0 == job.module).collect();
            let mut plan = job.plan(&variants)?;
            select(&mut plan, job, entry.as_deref().or(self.entry.as_deref()))?;
            if self.ir {
                return print_ir(job, &plan);
            }
            let compiled = job.emit(plan)?;
            match self.target {
                Some(_) => print_code(&compiled),
                None => {
                    println!("{}", compiled.kernels.iter().map(summary).collect::<Vec<_>>().join("\n").trim_end());
                    Ok(())
                }
            }
        })
    }

    /// The file, and the entry point if the argument names one.
    fn find(&self) -> Result<(KernelFile, Option<String>)> {
        let (name, path) = (self.kernel.trim_start_matches("kernels::"), Path::new(&self.kernel));
        let is_source =
            |extension: &std::ffi::OsStr| ["wgsl", "rs"].iter().any(|it| extension.eq_ignore_ascii_case(it));
        if path.is_file() || path.extension().is_some_and(is_source) {
            return Ok((KernelFile::open(path)?, None));
        }
        let mut known = Vec::new();
        for member in self.selection.members_with_kernels()? {
            let project = Project::of_package(&member.root)?;
            known.extend(steps::modules(project.folder()).into_iter().map(|file| (project.folder().to_owned(), file)));
        }
        let (parent, last) = name.rsplit_once("::").unwrap_or_default();
        for (wanted, entry) in [(name, None), (parent, Some(last.to_owned()))] {
            match known.iter().filter(|(_, (_, module))| module == wanted).collect::<Vec<_>>()[..] {
                [] => {}
                [(root, (path, module))] => return Ok((KernelFile::in_folder(root, path, module.clone())?, entry)),
                _ => {
                    return Err(
                        Error::new(format!("several packages have `{wanted}`")).help("name one with `--package`")
                    );
                }
            }
        }
        let modules = known.iter().map(|(_, (_, module))| module);
        Err(Error::new(format!("there is no kernel `{name}`")).help(suggest(name, modules)))
    }
}

fn select(plan: &mut Plan, job: &Job, entry: Option<&str>) -> Result<()> {
    let names: Vec<_> = plan.wanted.iter().map(|wanted| plan.name(wanted)).collect();
    let mut kept = names.iter().map(|name| entry.is_none_or(|entry| entry == name));
    plan.wanted.retain(|_| kept.next() == Some(true));
    match entry {
        _ if !plan.wanted.is_empty() => Ok(()),
        Some(name) => {
            Err(Error::new(format!("`{}` has no entry point `{name}`", job.module)).help(suggest(name, names)))
        }
        None => Err(Error::new(format!("`{}` has no entry point", job.module))),
    }
}

fn summary(kernel: &Kernel) -> String {
    let mut text = format!("kernel: {}\ndigest: {}\n", kernel.name, kernel.digest);
    let built = kernel.artifacts.iter().filter(|artifact| !matches!(artifact.content, Content::Missing(_)));
    text += &format!("targets: {}\n", built.map(|artifact| artifact.target).collect::<Vec<_>>().join(", "));
    for artifact in &kernel.artifacts {
        if let Content::Missing(reason) = &artifact.content {
            text += &format!("  not {}: {reason}\n", artifact.target);
        }
    }
    text + &steps::describe(&kernel.entry)
}

fn print_ir(job: &Job, plan: &Plan) -> Result<()> {
    for wanted in &plan.wanted {
        let module = &plan.lowerings[wanted.lowering].module;
        let special = job.specialize(module, wanted.entry, wanted.variant.unwrap_or(&Variant::default()))?;
        println!(
            "{}",
            steps::lower_natively(&special, job.float_mode()).map_err(|error| job.error(&module.sources, error))?
        );
    }
    Ok(())
}

fn print_code(compiled: &Compiled) -> Result<()> {
    if let Some(cpu) = &compiled.cpu {
        print!("{}", String::from_utf8_lossy(&cpu.bytes));
    }
    for kernel in &compiled.kernels {
        for artifact in &kernel.artifacts {
            let Some(bytes) = artifact.content.bytes() else { continue };
            if compiled.kernels.len() > 1 {
                println!("// {}", kernel.name);
            }
            if artifact.path.ends_with(".spv") {
                println!("{}", rspirv::dr::load_bytes(bytes).map_err(Error::new)?.disassemble());
            } else {
                print!("{}", String::from_utf8_lossy(bytes));
            }
        }
    }
    Ok(())
}
