//! Packages outside this workspace, built by Cargo. They share a target folder, so the compiler is built once.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Said, Sandbox};

pub(crate) const INCLUDE: &str = "pub mod kernels { include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\")); }";

/// Prints where `saxpy` faults when `x` is too short.
const FAULT: &str = "
use shipped::kernels::saxpy::{Params, Saxpy};
fn main() -> Result<(), kernel_rt::Error> {
    let device = kernel_rt::Device::cpu();
    let (x, y) = (&device.zeroed(1)?, &mut device.zeroed(2)?);
    let error = Saxpy { params: &Params { a: 1.0 }, x, y }.launch(&device, kernel_rt::Grid::threads(2)).unwrap_err();
    Ok(println!(\"{error}\"))
}";

/// A library whose `apply` runs its own `saxpy` kernel.
const LIBRARY: &str = "
pub fn apply() -> Result<f32, kernel_rt::Error> {
    let device = kernel_rt::Device::cpu();
    let (x, mut y) = (device.upload(&[2.0])?, device.upload(&[10.0])?);
    let params = &kernels::saxpy::Params { a: 3.0 };
    kernels::saxpy::Saxpy { params, x: &x, y: &mut y }.launch(&device, kernel_rt::Grid::threads(1))?;
    Ok(y.to_vec()?[0])
}";

pub(crate) fn cargo(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split(' ')).current_dir(sandbox.path("")).env("CARGO_TERM_COLOR", "never");
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages"));
    command.env("CARGO_NET_OFFLINE", "true").env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
    command
}

pub(crate) fn said(command: &mut Command) -> Said {
    command.output().unwrap().into()
}

pub(crate) fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
}

/// Runs `init -p` with each of `arguments`.
pub(crate) fn init(sandbox: &Sandbox, arguments: &[&str]) {
    // The same versions as here, which are all downloaded.
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("Cargo.lock"), sandbox.path("Cargo.lock")).unwrap();
    for arguments in arguments {
        said(sandbox.command(&format!("init -p {arguments}")).env("CARGO_NET_OFFLINE", "true")).ok();
    }
}

/// A workspace of `app`, which has a library and a program, and of `shipped`, which commits its output.
fn workspace() -> Sandbox {
    let library = format!("#![deny(warnings)]\n#![forbid(unsafe_code)]\n{INCLUDE}{LIBRARY}");
    let program = format!(
        "{INCLUDE}{LIBRARY} fn main() {{ println!(\"{{:?}}\", [apply(), app::apply(), shipped::apply()].map(Result::unwrap)); }}"
    );
    let sandbox = Sandbox::new(&[
        ("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"app\", \"shipped\"]\n"),
        ("app/Cargo.toml", &(manifest("app") + "[dependencies]\nshipped = { path = \"../shipped\" }\n")),
        ("app/src/lib.rs", &library),
        ("app/src/main.rs", &program),
        ("shipped/Cargo.toml", &manifest("shipped")),
        ("shipped/src/lib.rs", &library),
        ("shipped/examples/fault.rs", FAULT),
    ]);
    init(&sandbox, &["app --wgsl", "shipped"]);
    assert!(sandbox.run("init -p app").ok().err.contains("already builds the kernels"));
    sandbox.edit_secretly("shipped/Cargo.toml", "kernel-build = {", "kernel-build = { default-features = false,");
    sandbox.edit_secretly("shipped/kernels/saxpy.rs", "+=", "-=");
    sandbox.write("shipped/kernels/kernels.toml", "generated = \"../generated\"\n");
    sandbox.run("generate -p shipped").ok();
    sandbox
}

#[test]
fn two_crates_keep_their_own_kernels_and_rebuild_only_what_changed() {
    let sandbox = workspace();
    let run = || said(&mut cargo(&sandbox, "run --verbose -p app")).ok();
    let runs_a_script = |said: &Said| said.err.contains("build-script-build`");
    assert_eq!(run().out, "[16.0, 16.0, 4.0]\n");

    let again = run();
    assert!(!again.err.contains("Compiling") && !runs_a_script(&again), "{}", again.err);
    sandbox.write("app/src/main.rs", sandbox.read("app/src/main.rs") + "\n// Edited.\n");
    let edited = run();
    assert!(edited.err.contains("Compiling app") && !runs_a_script(&edited), "{}", edited.err);
    sandbox.write("app/kernels/saxpy.wgsl", sandbox.read("app/kernels/saxpy.wgsl").replace("+=", "*="));
    let edited = run();
    assert!(runs_a_script(&edited), "{}", edited.err);
    assert_eq!(edited.out, "[60.0, 60.0, 4.0]\n");

    // Names and comments that are not Rust's stay text, in the bindings and in what Cargo is told.
    let awkward = "/// \"# \\ \u{202e} */\n///\n///     panic!()\noverride größe: u32;
        @compute @workgroup_size(größe) fn main() {}";
    let name = if cfg!(unix) { "a \"b\"\ncargo::error=c {ü}" } else { "a {ü}" };
    sandbox.write(&format!("app/kernels/{name}.WGSL"), awkward);
    let tested = said(&mut cargo(&sandbox, "test --doc -p app")).ok();
    assert!(tested.out.contains("running 0 tests") && tested.err.contains("`größe` has no value"), "{tested:?}");

    let tree = said(&mut cargo(&sandbox, "tree -p shipped --edges build,normal --prefix none")).ok().out;
    assert!(tree.contains("kernel-build") && !tree.contains("naga") && !tree.contains("syn "), "{tree}");
    let faults_at = |position: &str| {
        let report = said(&mut cargo(&sandbox, "run -p shipped --example fault")).ok().out;
        assert!(report.contains(&format!("kernels/saxpy.rs:{position}")), "{report}");
    };
    faults_at("12:28");
    let reformatted =
        sandbox.read("shipped/kernels/saxpy.rs").replace("[f32]) {", "[f32],\n) {").replace("* x[", "*\n  x[");
    sandbox.write("shipped/kernels/saxpy.rs", reformatted);
    faults_at("14:3");
    said(cargo(&sandbox, "doc --no-deps -p shipped").env("DOCS_RS", "1")).ok();
    sandbox.write("shipped/kernels/saxpy.rs", sandbox.read("shipped/kernels/saxpy.rs").replace("-=", "/="));
    let stale = said(&mut cargo(&sandbox, "build -p shipped"));
    assert!(stale.code != Some(0) && stale.err.contains("kernel `saxpy` is stale"), "{}", stale.err);
}
