//! `init`: gives a package its dependencies, a build script and a first kernel. It replaces no file.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anstream::eprintln;
use kernel_build::{Error, Project};

use crate::workspace::Selection;
use crate::{Result, terminal};

const BUILD_SCRIPT: &str = "fn main() {\n    kernel_build::build();\n}\n";

#[derive(clap::Args)]
pub(crate) struct Init {
    /// Write the first kernel in WGSL, and not in Rust
    #[arg(long)]
    wgsl: bool,
    /// Depend on this git repository [default: where this command was installed from]
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Depend on the checkout in this folder
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Init {
    pub(crate) fn execute(&self) -> Result<()> {
        let member = self.selection.only_member()?;
        let mut is_complete = true;
        for (name, kind) in [("kernel-rt", None), ("kernel-build", Some("--build"))] {
            if !member.dependencies.iter().any(|dependency| dependency == name) {
                is_complete = false;
                cargo_add(&member.root, name, self.source_of(name)?.into_iter().chain(kind.map(OsString::from)))?;
            }
        }
        let script = member.build_script.clone().unwrap_or_else(|| member.root.join("build.rs"));
        let text = fs::read_to_string(&script);
        let is_called = text.as_ref().is_ok_and(|text| text.contains("kernel_build::"));
        match text {
            Ok(_) if is_called => {}
            Ok(_) => terminal::warning(format!("add `kernel_build::build();` to `main` in {}", script.display())),
            Err(_) => create(&script, BUILD_SCRIPT)?,
        }
        let folder = member.root.join(Project::folder_in(&member.root)?);
        if fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none()) {
            fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, cause))?;
            if self.wgsl {
                create(&folder.join("saxpy.wgsl"), include_str!("templates/saxpy.wgsl"))?;
            } else {
                create(&folder.join("saxpy.rs"), include_str!("templates/saxpy.rs"))?;
            }
            eprintln!("\nLaunch it like this:\n\n{}", include_str!("templates/main.rs").trim_end());
        } else if is_complete && is_called {
            terminal::status("Unchanged", format!("the package already builds the kernels in {}", folder.display()));
        }
        Ok(())
    }

    /// Where `cargo add` is to find a crate. Never the registry, where `kernel-build` is somebody else's.
    fn source_of(&self, name: &str) -> Result<Vec<OsString>> {
        let git = |url: &str| vec!["--git".into(), url.into()];
        let path = |checkout: &Path| vec!["--path".into(), checkout.join(name).into()];
        let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).parent().filter(|root| root.join(name).is_dir());
        let source = self.git.as_deref().map(git).or_else(|| self.path.as_deref().map(path));
        source.or_else(installed_from_git).or_else(|| built_from.map(path)).ok_or_else(|| {
            Error::new("cannot tell where this command came from").help("pass `--git URL` or `--path DIR`")
        })
    }
}

/// The repository, with any branch, tag or revision, that `cargo install` noted for this very program.
fn installed_from_git() -> Option<Vec<OsString>> {
    let installs = fs::read_to_string(env::current_exe().ok()?.parent()?.with_file_name(".crates.toml")).ok()?;
    let prefix = concat!("\"cargo-kernel ", env!("CARGO_PKG_VERSION"), " (git+");
    let source = installs.lines().find_map(|line| line.strip_prefix(prefix))?.split_once('#')?.0;
    let (url, query) = source.split_once('?').unwrap_or((source, ""));
    let pin = query.split_once('=').map(|(kind, name)| format!("--{kind}={}", name.replace("%2F", "/")));
    Some(["--git".to_owned(), url.to_owned()].into_iter().chain(pin).map(OsString::from).collect())
}

fn cargo_add(package: &Path, name: &str, arguments: impl Iterator<Item = OsString>) -> Result<()> {
    let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let mut command = Command::new(&cargo);
    command.args(["add", "--quiet", name, "--manifest-path"]).arg(package.join("Cargo.toml")).args(arguments);
    if !command.status().map_err(|cause| Error::io("run", Path::new(&cargo), cause))?.success() {
        return Err(Error::new(format!("`cargo add` could not add `{name}`")));
    }
    terminal::status("Added", name);
    Ok(())
}

fn create(path: &Path, text: &str) -> Result<()> {
    let written = fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|cause| Error::io("create", path, cause))?;
    terminal::status("Created", path.display());
    Ok(())
}
