//! `cargo kernel`: builds, runs, inspects and checks kernels, with the library that build scripts use.
//!
//! It exits with 0, with 1 for errors, stale code or a wrong result, and with 2 for wrong usage.

mod init;
mod inspect;
mod kernel_file;
mod onnx;
mod run;
mod terminal;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ColorChoice, Parser, Subcommand};
use kernel_build::{Error, Project, Target, steps};

type Result<T, E = Error> = std::result::Result<T, E>;

/// Builds, runs, inspects and checks kernels written in Rust and WGSL.
#[derive(Parser)]
#[command(name = "cargo-kernel", bin_name = "cargo kernel", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// When to colour messages
    #[arg(long, global = true, value_name = "WHEN", env = "CARGO_TERM_COLOR", default_value_t)]
    color: ColorChoice,
}

#[derive(Subcommand)]
enum Command {
    /// Compile a kernel folder, as the build script does
    Build(Build),
    /// Run one launch with no host code, and compare the result with `expect`
    Run(run::Run),
    /// Export one launch as an ONNX model
    Onnx(onnx::Onnx),
    /// Write kernels.lock, and the `generated` folder if one is set
    Generate(workspace::Selection),
    /// Fail if kernels.lock or the `generated` folder is stale
    Check(workspace::Check),
    /// Show a kernel's interface and layouts, its IR, or its code for a target
    Inspect(inspect::Inspect),
    /// Add the dependencies, build.rs and a first kernel to a package
    Init(init::Init),
}

#[derive(clap::Args)]
struct Build {
    /// The kernel folder
    dir: PathBuf,
    /// Where kernels.rs and the artifacts go
    #[arg(long)]
    out: PathBuf,
    /// The targets, in place of those in kernels.toml
    #[arg(long, value_delimiter = ',', value_parser = target_parser())]
    targets: Option<Vec<Target>>,
}

impl Build {
    fn execute(&self) -> Result<()> {
        let mut project = Project::open(&self.dir)?.with_progress(terminal::progress);
        if let Some(targets) = &self.targets {
            project = project.with_targets(targets);
        }
        terminal::report("Built", &project.build(&self.out)?, &self.out);
        Ok(())
    }
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    let target = |name: String| Target::ALL.into_iter().find(|target| target.name() == name).ok_or("unknown target");
    PossibleValuesParser::new(Target::ALL.map(Target::name)).try_map(target)
}

impl Command {
    fn execute(&self) -> Result<()> {
        match self {
            Self::Build(build) => build.execute(),
            Self::Run(run) => run.execute(),
            Self::Onnx(onnx) => onnx.execute(),
            Self::Generate(selection) => selection.generate(),
            Self::Check(check) => check.execute(),
            Self::Inspect(inspect) => inspect.execute(),
            Self::Init(init) => init.execute(),
        }
    }
}

fn main() -> ExitCode {
    // Cargo passes the name of the subcommand first.
    let arguments = std::env::args_os().enumerate().filter(|(index, argument)| *index != 1 || argument != "kernel");
    let cli = Cli::parse_from(arguments.map(|(_, argument)| argument));
    terminal::set_color(cli.color);
    // The compiler needs a larger stack than the main thread has.
    match Error::gather(steps::parallel_map(&[cli.command], Command::execute)) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(&error);
            ExitCode::FAILURE
        }
    }
}
