//! The bindings of the test kernels, and what the tests in `suite/` share.
//!
//! That this crate compiles, and has no doctests, is itself a test of the bindings.

#![deny(warnings)]
#![forbid(unsafe_code)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use kernel_rt::{CpuForm, CpuOptions, Device, Kernel};

/// The bindings of `kernels/`.
pub mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

/// The bindings of `cases/run/`.
pub mod run_cases {
    include!(concat!(env!("OUT_DIR"), "/cases/run/kernels.rs"));
}

/// The bindings of `cases/names/`.
pub mod name_cases {
    include!(concat!(env!("OUT_DIR"), "/cases/names/kernels.rs"));
}

/// The bindings of `resident/kernels/`, which has only the targets that run all workgroups at once.
pub mod resident {
    include!(concat!(env!("OUT_DIR"), "/resident/kernels/kernels.rs"));
}

/// The bindings of `host-types/`.
pub mod host_types {
    include!(concat!(env!("OUT_DIR"), "/host-types/kernels.rs"));
}

/// The record of every kernel here.
pub fn all_kernels() -> impl Iterator<Item = &'static Kernel> {
    [kernels::ALL, run_cases::ALL, name_cases::ALL, resident::ALL].into_iter().flatten().copied()
}

/// Every device that this machine has: each CPU form, wgpu, CUDA and the oracle.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(own_devices);
    &DEVICES
}

/// Like [`devices`], for a test that faults. On a shared GPU, another test's wait would get its error too.
pub fn own_devices() -> Vec<Device> {
    let cpu = |form| Device::cpu_with(CpuOptions { form: Some(form), ..CpuOptions::default() });
    let mut devices: Vec<_> = CpuForm::ALL.into_iter().filter_map(|form| cpu(form).map_err(skip).ok()).collect();
    devices.extend(Device::wgpu().map_err(skip_outside_ci).ok());
    devices.extend(Device::cuda(0).map_err(skip).ok());
    devices.push(kernel_oracle::device());
    devices
}

/// A wgpu device whose queue tests may use, if this machine has one. That in [`devices`] keeps its queue to itself.
pub fn wgpu() -> Option<&'static Device> {
    static DEVICE: LazyLock<Option<Device>> = LazyLock::new(|| Device::wgpu().map_err(skip_outside_ci).ok());
    DEVICE.as_ref()
}

/// Says that part of a test did not run. The harness does not hide this, as it hides `eprintln!`.
pub fn skip(reason: impl std::fmt::Display) {
    std::io::stderr().write_all(format!("skipped: {reason}\n").as_bytes()).ok();
}

/// Like [`skip`], for what CI installs, and so must have.
pub fn skip_outside_ci(reason: impl std::fmt::Display) {
    assert!(env::var("CI").as_deref() != Ok("true"), "{reason}");
    skip(reason);
}

/// A command for an outside tool, if it is on the `PATH`.
pub fn tool(name: &str) -> Option<Command> {
    let is_there = Command::new(name).arg("--version").output().is_ok();
    if !is_there {
        skip_outside_ci(format!("`{name}` is not installed"));
    }
    is_there.then(|| Command::new(name))
}

/// A path in this package. A test binary that was copied to another machine runs from the repository's root.
pub fn path(relative: &str) -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    if package.is_dir() { package } else { Path::new("tests") }.join(relative)
}

/// The files with this extension in a folder of this package, by name. There must be some.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    files.sort();
    assert!(!files.is_empty(), "`{folder}` has no .{extension} files");
    files
}
