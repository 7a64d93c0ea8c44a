//! Outside tools accept the artifacts of every kernel here.

use std::fs;

use kernel_rt::record::{Artifact, Target};

/// Has `tool` judge each kernel's code for `target`, in a file whose name follows `arguments`.
fn validate(target: Target, tool: &str, arguments: &[&str]) {
    if tests::tool(tool).is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (mut judged, mut failures) = (0, Vec::new());
    for kernel in tests::all_kernels() {
        let bytes = match kernel.artifact(target) {
            Ok(Artifact::Shader(shader)) => shader.bytes,
            Ok(Artifact::Ptx(ptx)) => ptx.text.as_bytes(),
            _ => continue,
        };
        fs::write(folder.path().join("code"), bytes).unwrap();
        let output =
            std::process::Command::new(tool).args(arguments).arg("code").current_dir(&folder).output().unwrap();
        if !output.status.success() {
            failures.push(format!("{}: {}", kernel.name, String::from_utf8_lossy(&output.stderr)));
        }
        judged += 1;
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    assert!(judged > 0, "no kernel has {} code", target.name());
}

#[test]
fn spirv_val_accepts_the_spirv() {
    validate(Target::Spirv, "spirv-val", &["--target-env", "vulkan1.1", "--uniform-buffer-standard-layout"]);
}

#[test]
fn ptxas_accepts_the_ptx() {
    validate(Target::Ptx, "ptxas", &["--gpu-name", "sm_75", "--output-file", "code.cubin"]);
}
