//! Real kernels of other projects build for the default targets, and their bindings compile.
//!
//! Cargo fetches the crates. `../corpus/` lists the files of each that both naga and Tint accept. Compiling all their
//! CPU code to machine code takes rustc minutes, so that is left out unless `KERNEL_TEST_FULL_CORPUS` is set.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Sandbox;
use crate::packages::{INCLUDE, cargo, init, manifest, said};

const LISTS: [(&str, &str, &str); 2] = [
    ("numr", "1.2.0", include_str!("../corpus/numr-1.2.0.txt")),
    ("rlx-wgpu", "0.2.19", include_str!("../corpus/rlx-wgpu-0.2.19.txt")),
];

/// The variants are vello's own permutations.
const CONFIG: &str = r#"
targets = ["cpu", "ptx", "spirv", "wgsl"]

[variants]
"vello::pathtag_scan::main".small.defines = ["small"]
"vello::fine::main".msaa8.defines = ["msaa", "msaa8"]
"vello::fine::main".msaa16.defines = ["msaa", "msaa16"]
"#;

/// The folder into which Cargo unpacks a published crate.
pub(crate) fn fetch(name: &str, version: &str) -> Option<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))?;
    let find = || {
        let registries = fs::read_dir(home.join("registry/src")).ok()?.flatten();
        registries.map(|registry| registry.path().join(format!("{name}-{version}"))).find(|folder| folder.is_dir())
    };
    find().or_else(|| {
        said(cargo(&Sandbox::new(&[]), &format!("info {name}@{version}")).env_remove("CARGO_NET_OFFLINE"));
        find()
    })
}

fn copy_shaders(from: &Path, to: &str, sandbox: &Sandbox) {
    for path in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        sandbox.write(&format!("{to}/{}", path.file_name().unwrap().display()), fs::read(&path).unwrap());
    }
}

fn package() -> Option<Sandbox> {
    let sandbox = Sandbox::new(&[
        ("Cargo.toml", &(manifest("corpus") + "[workspace]\n")),
        ("src/lib.rs", &format!("#![deny(warnings)]\n#![forbid(unsafe_code)]\n{INCLUDE}\n{MENTIONS}")),
        ("kernels/kernels.toml", CONFIG),
    ]);
    for (name, version, list) in LISTS {
        let folder = fetch(name, version)?;
        list.lines()
            .for_each(|path| sandbox.write(&format!("kernels/{name}/{path}"), fs::read(folder.join(path)).unwrap()));
    }
    let vello = fetch("vello_shaders", "0.12.1")?;
    copy_shaders(&vello.join("shader"), "kernels/vello", &sandbox);
    copy_shaders(&vello.join("shader/shared"), "kernels/vello/shared", &sandbox);
    Some(sandbox)
}

/// Compiles only if every kernel is there, and two of vello's stages share their `Config`.
const MENTIONS: &str = "
const _: () = assert!(kernels::ALL.len() == 610);
pub fn shared(config: kernels::vello::coarse::Config) -> kernels::vello::fine::Config { config }";

#[test]
fn published_kernels_build_and_their_bindings_compile() {
    let Some(sandbox) = package() else {
        return crate::skip_outside_ci("Cargo could not fetch the corpus");
    };
    init(&sandbox, &["corpus"]);
    let mut check = cargo(&sandbox, "check");
    if env::var_os("KERNEL_TEST_FULL_CORPUS").is_none() {
        check.env("DOCS_RS", "1");
    }
    let checked = said(&mut check).ok();
    assert!(!checked.err.contains("warning"), "{}", checked.err);
}
