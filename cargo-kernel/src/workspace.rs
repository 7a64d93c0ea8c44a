//! `generate` and `check`, for a package or a whole workspace.

use std::path::{Path, PathBuf};

use anstream::println;
use cargo_metadata::{MetadataCommand, Package};
use kernel_build::{Error, Project, Stale};
use kernel_source::suggest;
use serde_json::json;

use crate::{Result, terminal};

/// Which kernel folders to work on. By default, those of the packages that `cargo build` would build here.
#[derive(clap::Args, Default)]
pub(crate) struct Selection {
    /// Only this package (may be repeated)
    #[arg(long, short, value_name = "NAME")]
    package: Vec<String>,
    /// Every package of the workspace
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    selection: Selection,
    /// Also print the findings as JSON on standard output
    #[arg(long)]
    json: bool,
}

/// A package, by the shortest path to it.
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) root: PathBuf,
    pub(crate) dependencies: Vec<String>,
    pub(crate) build_script: Option<PathBuf>,
}

impl Member {
    fn new(package: &Package) -> Self {
        let root = package.manifest_path.as_std_path().parent().unwrap_or(Path::new(""));
        let here = std::env::current_dir().unwrap_or_default();
        Self {
            name: package.name.to_string(),
            root: root.strip_prefix(&here).unwrap_or(root).to_owned(),
            dependencies: package.dependencies.iter().map(|dependency| dependency.name.clone()).collect(),
            build_script: package.targets.iter().find(|it| it.is_custom_build()).map(|it| it.src_path.clone().into()),
        }
    }

    /// A folder that is called `kernels` may be anything. It is ours if something else says so too.
    fn has_kernels(&self) -> bool {
        let Ok(folder) = Project::folder_in(&self.root).map(|folder| self.root.join(folder)) else { return true };
        let has = |name| folder.join(name).exists();
        has("kernels.lock")
            || has("kernels.toml")
            || (has("") && self.dependencies.iter().any(|it| it == "kernel-build"))
    }

    fn project(&self) -> Result<Project> {
        Ok(Project::of_package(&self.root)?.with_progress(terminal::progress))
    }
}

impl Selection {
    fn members(&self) -> Result<Vec<Member>> {
        let mut command = MetadataCommand::new();
        if let Some(path) = &self.manifest_path {
            command.manifest_path(path);
        }
        let metadata = command.no_deps().exec().map_err(|error| match error {
            cargo_metadata::Error::CargoMetadata { stderr } => Error::new(stderr.trim_start_matches("error: ")),
            error => Error::new(error),
        })?;
        let all = metadata.workspace_packages();
        let named = |name: &String| {
            let unknown = || Error::new(format!("the workspace has no package `{name}`"));
            let package = all.iter().copied().find(|package| package.name.as_str() == name);
            package.ok_or_else(|| unknown().help(suggest(name, all.iter().map(|package| package.name.as_str()))))
        };
        let packages = match self.package.as_slice() {
            [] if self.workspace => all.clone(),
            [] => metadata.workspace_default_packages(),
            names => Error::gather(names.iter().map(named))?,
        };
        Ok(packages.into_iter().map(Member::new).collect())
    }

    /// The one package that is selected.
    pub(crate) fn only_member(&self) -> Result<Member> {
        let several = |_| Error::new("more than one package is selected").help("name one with `--package`");
        <[Member; 1]>::try_from(self.members()?).map(|[member]| member).map_err(several)
    }

    /// The selected packages that have kernels. One that was asked for alone or by name must have some.
    pub(crate) fn members_with_kernels(&self) -> Result<Vec<Member>> {
        let mut members = self.members()?;
        if members.len() > 1 && self.package.is_empty() {
            members.retain(Member::has_kernels);
        }
        if members.is_empty() {
            return Err(Error::new("no package here has a kernel folder").help("`cargo kernel init` adds one"));
        }
        Ok(members)
    }

    pub(crate) fn generate(&self) -> Result<()> {
        let generate = |member: &Member| {
            let project = member.project()?;
            terminal::report("Generated", &project.generate()?, project.folder());
            Ok(())
        };
        Error::gather(self.members_with_kernels()?.iter().map(generate)).map(drop)
    }

    /// The command that mends a package, from where this one was run.
    fn remedy(&self, member: &Member) -> String {
        let manifest = self.manifest_path.as_ref().map(|path| format!(" --manifest-path {}", path.display()));
        let package = (!member.root.as_os_str().is_empty()).then(|| format!(" -p {}", member.name));
        format!("cargo kernel generate{}{}", manifest.unwrap_or_default(), package.unwrap_or_default())
    }
}

impl Check {
    pub(crate) fn execute(&self) -> Result<()> {
        let (mut findings, mut failures, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        let members = self.selection.members_with_kernels().map_err(|error| failures.push(error));
        for member in members.iter().flatten() {
            let command = self.selection.remedy(member);
            match member.project().and_then(|project| project.check()) {
                Ok(stale) if stale.is_empty() => terminal::status("Fresh", &member.name),
                Ok(stale) => {
                    findings.extend(stale.iter().map(|stale| as_json(stale, &member.name, &command)));
                    errors.extend(Stale::to_error(&stale, &command));
                }
                Err(error) => failures.push(error),
            }
        }
        let is_fresh = findings.is_empty() && failures.is_empty();
        if self.json {
            let messages: Vec<_> = failures.iter().flat_map(Error::messages).collect();
            println!("{:#}", json!({ "fresh": is_fresh, "stale": findings, "errors": messages }));
        }
        if is_fresh { Ok(()) } else { Err(Error::join(failures.into_iter().chain(errors))) }
    }
}

fn as_json(stale: &Stale, package: &str, command: &str) -> serde_json::Value {
    json!({
        "package": package,
        "kernel": stale.kernel,
        "file": stale.file,
        "inputs": stale.inputs,
        "causes": stale.causes,
        "interface_changed": stale.interface_changed,
        "command": command,
    })
}
