//! The shaders of a real renderer, iced, give bindings that make pipelines on wgpu.

use std::io::Write;
use std::{env, fs};

use crate::Sandbox;
use crate::corpus::fetch;
use crate::packages::{INCLUDE, cargo, init, manifest, said};

/// Each shader, the start of its stages' names, and the files that iced joins to make it.
const SHADERS: [(&str, &str, &str); 6] = [
    ("blit", "", "blit"),
    ("image", "", "vertex image"),
    ("quad_gradient", "Gradient", "quad vertex quad/gradient color color/linear_rgb"),
    ("quad_solid", "Solid", "color quad vertex quad/solid"),
    ("triangle_gradient", "Gradient", "triangle triangle/gradient color color/linear_rgb"),
    ("triangle_solid", "Solid", "triangle triangle/solid color"),
];

const PROGRAM: &str = r#"
use kernel_rt::{Device, RenderOptions, RenderPipeline, wgpu};
fn main() -> Result<(), kernel_rt::Error> {
    let Ok(device) = Device::wgpu() else { return Ok(print!("no device")) };
    let options = RenderOptions { targets: &[Some(wgpu::TextureFormat::Rgba8Unorm.into())], ..Default::default() };
    Ok(print!("{} pipelines", [PIPELINES].len()))
}"#;

fn skip(reason: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "{reason}");
    writeln!(std::io::stderr(), "skipped: {reason}").ok();
}

#[test]
fn iceds_stages_make_pipelines_and_a_mismatched_pair_does_not_build() {
    let Some(iced) = fetch("iced_wgpu", "0.14.0") else { return skip("Cargo could not fetch iced_wgpu") };
    let sandbox = Sandbox::new(&[("Cargo.toml", &(manifest("iced") + "[workspace]\n")), ("src/main.rs", "")]);
    for (name, _, parts) in SHADERS {
        let read = |part| fs::read_to_string(iced.join(format!("src/shader/{part}.wgsl"))).unwrap();
        sandbox.write(&format!("kernels/{name}.wgsl"), parts.split(' ').map(read).collect::<String>());
    }
    init(&sandbox, &["iced"]);
    let run = |pairs: &[(String, String)]| {
        let make = |(vertex, fragment): &_| format!("RenderPipeline::new::<{vertex}, {fragment}>(&device, &options)?,");
        let program = PROGRAM.replace("PIPELINES", &pairs.iter().map(make).collect::<String>());
        sandbox.write("src/main.rs", format!("{INCLUDE}{program}"));
        said(cargo(&sandbox, "run --features kernel-rt/wgpu").env("DOCS_RS", "1"))
    };
    let pairs: [(String, String); 6] =
        SHADERS.map(|(name, start, _)| ["Vs", "Fs"].map(|stage| format!("kernels::{name}::{start}{stage}Main")).into());
    match &*run(&pairs).ok().out {
        "no device" => skip("there is no wgpu device"),
        out => assert_eq!(out, "6 pipelines"),
    }
    let mismatched = run(&[(pairs[0].0.clone(), pairs[1].1.clone())]).err;
    assert!(mismatched.contains("the fragment stage takes what the vertex stage does not give"), "{mismatched}");
}
