//! The command and the build script, used from outside as their users do.

mod build;
mod check;
mod corpus;
mod errors;
mod onnx;
mod packages;
mod pipelines;
mod run;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use tempfile::TempDir;

/// A kernel that imports `HELPER`.
const USER: &str = "#import helper
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3<u32>) { data[id.x] = twice(data[id.x]); }
";
const HELPER: &str = "fn twice(x: u32) -> u32 { return x * 2u; }\n";
const LONER: &str = "override SIZE: u32 = 2u;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(SIZE)
fn main() { data[0] = SIZE; }
";

/// Says that a test did not run, which the harness does not hide. CI must have what it needs.
fn skip_outside_ci(reason: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{reason}");
    writeln!(std::io::stderr(), "skipped: {reason}").ok();
}

/// A folder in which the command runs.
struct Sandbox(TempDir);

/// What a program said.
#[derive(Debug)]
struct Said {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Sandbox {
    fn new(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("with space ").tempdir().unwrap());
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    /// A package with two kernels and a helper, and these lines in its `kernels.toml`.
    fn package(config: &str) -> Self {
        Self::new(&[
            ("Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[workspace]\n"),
            ("src/lib.rs", ""),
            ("kernels/kernels.toml", config),
            ("kernels/image/user.wgsl", USER),
            ("kernels/shared/helper.wgsl", HELPER),
            ("kernels/loner.wgsl", LONER),
        ])
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    /// Replaces some text, and keeps the file's modification time.
    fn edit_secretly(&self, path: &str, old: &str, new: &str) {
        let (text, time) = (self.read(path), self.path(path).metadata().unwrap().modified().unwrap());
        assert!(text.contains(old), "{path} has no `{old}`");
        self.write(path, text.replace(old, new));
        File::options().write(true).open(self.path(path)).unwrap().set_modified(time).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-kernel"));
        command.arg("kernel").args(arguments.split(' ')).current_dir(self.0.path()).env("CARGO_TERM_COLOR", "never");
        command
    }

    fn run(&self, arguments: &str) -> Said {
        self.command(arguments).output().unwrap().into()
    }

    /// Each file below a folder, apart from hidden ones, with its content and its modification time.
    fn files(&self, folder: &str) -> BTreeMap<String, (Vec<u8>, SystemTime)> {
        fn visit(folder: &Path, prefix: &str, files: &mut BTreeMap<String, (Vec<u8>, SystemTime)>) {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let (name, metadata) = (entry.file_name().into_string().unwrap(), entry.metadata().unwrap());
                if name.starts_with('.') {
                } else if metadata.is_dir() {
                    visit(&entry.path(), &format!("{prefix}{name}/"), files);
                } else {
                    files.insert(
                        prefix.to_owned() + &name,
                        (fs::read(entry.path()).unwrap(), metadata.modified().unwrap()),
                    );
                }
            }
        }
        let mut files = BTreeMap::new();
        visit(&self.path(folder), "", &mut files);
        files
    }

    fn contents(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        self.files(folder).into_iter().map(|(name, (bytes, _))| (name, bytes)).collect()
    }
}

impl From<Output> for Said {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Said {
    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self
    }

    /// Asserts that the program failed with code 1, and said each of `parts`.
    #[track_caller]
    fn fails(self, parts: &[&str]) -> Self {
        assert_eq!(self.code, Some(1), "expected {parts:?} in:\n{}", self.err);
        parts.iter().for_each(|part| assert!(self.err.contains(part), "no `{part}` in:\n{}", self.err));
        self
    }
}
