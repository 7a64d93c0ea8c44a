//! Calls the compiler that Cargo itself uses, for the target that it builds for.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Error, Result};
use crate::{digest, parallel};

/// The most lines of rustc's output that an error repeats.
const MAX_REPORT_LINES: usize = 40;

pub(super) struct Rustc {
    /// The wrapper, if there is one, and the compiler.
    programs: Vec<OsString>,
    /// The target and the user's flags.
    arguments: Vec<String>,
}

impl Rustc {
    pub(super) fn from_environment() -> Self {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| env::var(name).unwrap_or_default();
        let programs =
            set("RUSTC_WRAPPER").into_iter().chain([set("RUSTC").unwrap_or_else(|| "rustc".into())]).collect();
        let flags = text("CARGO_ENCODED_RUSTFLAGS");
        let mut arguments: Vec<_> = flags.split('\x1f').filter(|flag| !flag.is_empty()).map(String::from).collect();
        // Outside a build script, `TARGET` may mean anything.
        if set("CARGO_CFG_TARGET_ARCH").is_some() && text("TARGET") != text("HOST") {
            arguments.push(format!("--target={}", text("TARGET")));
        }
        // rustc takes this flag only once, and the CPU code brings its own.
        if let Some(at) = arguments.iter().position(|flag| flag.starts_with("--cap-lints")) {
            let length = if arguments[at].contains('=') { 1 } else { 2 };
            arguments.drain(at..arguments.len().min(at + length));
        }
        Self { programs, arguments }
    }

    /// A digest of all here that decides what machine code comes of a source.
    pub(super) fn fingerprint(&self) -> Result<String> {
        let mut command = Command::new(&self.programs[self.programs.len() - 1]);
        let version = self.run(command.arg("-vV"), "tell its version")?;
        Ok(digest::of_parts(self.arguments.iter().chain([&version])))
    }

    /// A call that runs in `folder`, so that relative paths keep the checkout's location out of the result.
    pub(super) fn command(&self, folder: &Path) -> Command {
        // A relative program would be looked for in `folder`.
        let absolute = |program: &OsString| match Path::new(program).components().count() {
            1 => program.clone(),
            _ => std::path::absolute(program).map_or_else(|_| program.clone(), Into::into),
        };
        let mut command = Command::new(absolute(&self.programs[0]));
        command.args(self.programs[1..].iter().map(absolute)).args(&self.arguments).current_dir(folder);
        parallel::share_jobserver(&mut command);
        command
    }

    /// Runs a call to its end, and gives what it printed.
    pub(super) fn run(&self, command: &mut Command, purpose: &str) -> Result<String> {
        let output = command.stdin(Stdio::null()).output().map_err(|cause| {
            let help = "the `cpu` target needs rustc on the PATH, or named by `RUSTC`";
            Error::io("run", Path::new(command.get_program()), cause).help(help)
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let report = String::from_utf8_lossy(&output.stderr);
        let report: Vec<_> = report.lines().take(MAX_REPORT_LINES).collect();
        Err(Error::new(format!("rustc could not {purpose} ({})\n{}", output.status, report.join("\n"))))
    }
}
