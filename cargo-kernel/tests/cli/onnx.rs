//! `onnx`, and the target of that name.

use std::process::Command;

use crate::{Said, Sandbox};

const LAUNCH: &str = r#"{ "kernel": "image/user.wgsl", "threads": 8, "buffers": { "data": { "zeros": 8 } } }"#;

#[test]
fn models_give_right_results_on_onnxruntime() {
    let host = || {
        let mut python = Command::new("python3");
        python.arg("-B").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/hosts/graphs.py"));
        python
    };
    if !host().output().is_ok_and(|loaded| loaded.status.success()) {
        return crate::skip_outside_ci("there is no python3 with onnx and onnxruntime");
    }
    Said::from(host().arg(env!("CARGO_BIN_EXE_cargo-kernel")).output().unwrap()).ok();
}

#[test]
fn what_is_not_dense_is_named_at_its_line() {
    let kernel = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(1) fn main() {
            data[0] = data[data[1]];
        }";
    let launch = |options| format!(r#"{{ "threads": 1, "buffers": {{ "data": [0, 0] }}, "onnx": {{ {options} }} }}"#);
    let sandbox = Sandbox::new(&[("a.wgsl", kernel), ("a.json", &launch(""))]);
    assert!(sandbox.run("onnx a.json --out a.onnx").ok().out.starts_with("form: general\noperators: "));
    sandbox.write("a.json", launch(r#""require": "dense""#));
    sandbox.run("onnx a.json --out a.onnx").fails(&["needs a `Gather`", "a.wgsl:3:"]);
    sandbox.write("a.json", launch(r#""length": "n""#));
    sandbox.run("onnx a.json --out a.onnx").fails(&["the length cannot stay open"]);
}

#[test]
fn listed_launches_are_built_and_locked() {
    let sandbox = Sandbox::package("targets = [\"wgsl\"]\nonnx = [\"twice.json\"]");
    sandbox.run("build kernels --out out").fails(&["`twice.json` is not a .json file", "kernels.toml:2:"]);
    sandbox.write("kernels/twice.json", LAUNCH);
    sandbox.run("build kernels --out out").ok();
    sandbox.run("onnx kernels/twice.json --out alone/twice.onnx").ok();
    assert_eq!(sandbox.contents("out/onnx"), sandbox.contents("alone"));

    // Only a model that is translated again loses a change that keeps its length.
    let blank = vec![0; sandbox.contents("alone")["twice.onnx"].len()];
    let is_remade_after = |change: &dyn Fn()| {
        sandbox.write("out/onnx/twice.onnx", &blank);
        change();
        sandbox.run("build kernels --out out").ok();
        sandbox.contents("out/onnx")["twice.onnx"] != blank
    };
    assert!(!is_remade_after(&|| sandbox.edit_secretly("kernels/loner.wgsl", "2u", "4u")));
    assert!(is_remade_after(&|| sandbox.edit_secretly("kernels/shared/helper.wgsl", "2u", "3u")));
    assert!(is_remade_after(&|| sandbox.edit_secretly("kernels/image/user.wgsl", "(4)", "(2)")));
    assert!(is_remade_after(&|| sandbox.edit_secretly("kernels/twice.json", "\"zeros\": 8", "\"zeros\": 9")));

    sandbox.run("generate").ok();
    sandbox.run("check").ok();
    sandbox.edit_secretly("kernels/twice.json", "\"threads\": 8", "\"threads\": 4");
    sandbox.run("check").fails(&["twice.json` changed"]);
}
