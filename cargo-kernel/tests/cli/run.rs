//! `run`, and the forms of a launch file.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::errors::{damaged, fuzz_seeds};
use crate::{HELPER, Sandbox, USER};

const MOVE: &str = "
struct Body { at: vec3<f32>, id: i32 }
struct Swarm { steps: u32, bodies: array<Body> }
override SCALE: f32;
@group(0) @binding(0) var<uniform> shift: mat2x3<f32>;
@group(0) @binding(1) var<storage, read_write> swarm: Swarm;
@group(0) @binding(2) var<storage, read> ids: array<i32>;
@group(0) @binding(3) var<storage, read_write> count: array<u32>;
@compute @workgroup_size(2) fn advance(@builtin(local_invocation_index) i: u32) {
    swarm.bodies[i] = Body(swarm.bodies[i].at * SCALE + shift[i], ids[i]);
    count[i] += 1u;
}
@compute @workgroup_size(1) fn idle() {}
";

fn launch() -> Value {
    let body = json!({ "at": [1, 2, 3], "id": 0 });
    json!({
        "kernel": "../move.wgsl",
        "entry": "advance",
        "threads": 2,
        "overrides": { "SCALE": 0.1 },
        "buffers": {
            "shift": { "values": [[0, 0, 1], [0, 0, "inf"]] },
            "swarm": { "values": { "steps": 7, "bodies": [body, body] } },
            "ids": { "file": "ids.bin" },
            "count": { "zeros": 2 },
        },
        "expect": {
            "swarm": { "tolerance": 1e-6, "values": {
                "steps": 7,
                "bodies": [{ "at": [0.1, 0.2, 1.3], "id": -1 }, { "at": [0.1, 0.2, "inf"], "id": 5 }],
            } },
            "count": [1, 1],
        },
    })
}

fn sandbox(launch: &Value) -> Sandbox {
    let sandbox = Sandbox::new(&[("move.wgsl", MOVE), ("launches/a.json", &launch.to_string())]);
    sandbox.write("launches/ids.bin", [-1i32, 5].map(i32::to_le_bytes).concat());
    sandbox
}

#[test]
fn runs_saves_and_times_a_launch() {
    let sandbox = sandbox(&launch());
    let said = sandbox.run("run launches/a.json --save saved --repeat 3 --json").ok();
    let report: Value = serde_json::from_str(&said.out).unwrap();
    assert!(report["ok"] == true && report["compared"] == 2 && report["median_ms"].is_f64(), "{report}");
    let saved = sandbox.contents("saved");
    assert_eq!(Vec::from_iter(saved.keys()), ["count.bin", "swarm.bin"]);
    assert_eq!(saved["count.bin"], [1, 0, 0, 0, 1, 0, 0, 0]);
}

#[test]
fn a_wrong_result_names_the_place() {
    let mut launch = launch();
    launch["expect"]["swarm"]["values"]["bodies"][1]["at"][0] = json!("nan");
    launch["expect"]["count"] = json!([1, 2]);
    let parts = ["swarm.bodies[1].at[0]: expected NaN, found 0.1", "word 1: expected 2 (0x00000002), found 1"];
    sandbox(&launch).run("run launches/a.json").fails(&parts);
}

#[test]
fn each_mistake_in_a_launch_file_has_its_own_error() {
    let cases = [
        ("/entry", json!("advanse"), "did you mean `advance`?"),
        ("/entry", Value::Null, "several entry points"),
        ("/kernel", Value::Null, "no .wgsl or .rs file of the same name"),
        ("/threads", json!([1, 2, 3, 4]), "a list of one to three"),
        ("/overrides", json!({ "SCALE": 1, "SCALES": 1 }), "did you mean `SCALE`?"),
        ("/overrides", json!({}), "override `SCALE` has no value"),
        ("/buffers/count", json!({ "wrods": [] }), "did you mean `words`?"),
        ("/buffers/count", json!({ "words": [], "zeros": 1 }), "exactly one of"),
        ("/buffers/count", json!({ "words": [-1] }), "launches/a.json:1:"),
        ("/buffers/count", json!({ "values": [1.5] }), "`count[0]` has type `u32`"),
        ("/buffers/count", json!({ "zeros": 4_000_000_000u32 }), "under 4 GiB"),
        ("/buffers/ids/file", json!("none.bin"), "cannot read `launches/none.bin`"),
        ("/buffers/shift/values", json!([[0, 0, 0]]), "must be a list of 2, not a list of 1"),
        ("/buffers/swarm/values/bodies/0", json!({ "at": [0, 0, 0], "di": 0 }), "did you mean `id`?"),
        ("/buffers", json!({ "cuont": [] }), "did you mean `count`?"),
        ("/buffers", json!({}), "\"buffers\" has nothing for `ids`"),
    ];
    for (pointer, value, message) in cases {
        let mut launch = launch();
        *launch.pointer_mut(pointer).unwrap() = value;
        sandbox(&launch).run("run launches/a.json").fails(&[message]);
    }
    let sandbox = Sandbox::new(&[("deep.json", &format!("{{\"expect\":{{\"a\":{{\"values\":{}", "[".repeat(100_000)))]);
    sandbox.run("run deep.json").fails(&["deep.json:1:", "recursion limit"]);
    sandbox.run("run k.rs").fails(&["`k.rs` is a kernel, and not a launch file", "`k.json`"]);
}

/// The JSON pointers to a value and to all its parts.
fn pointers(json: &Value) -> Vec<String> {
    let parts: Vec<_> = match json {
        Value::Array(elements) => elements.iter().enumerate().map(|(at, part)| (at.to_string(), part)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, part)| (name.clone(), part)).collect(),
        _ => Vec::new(),
    };
    let below =
        parts.iter().flat_map(|(step, part)| pointers(part).into_iter().map(move |rest| format!("/{step}{rest}")));
    below.chain([String::new()]).collect()
}

/// Puts an odd value in place of a random part of the JSON.
fn replace_a_part(json: &mut Value, random: &mut Rng) {
    let pointer = random.choice(pointers(json)).unwrap();
    let part = json.pointer_mut(&pointer).unwrap();
    let odd = json!([null, true, 0, 3, -1, 0.5, 1e300, 4294967296u64, "", "nan", ".", [], [[0]], [1, 2, 3], {}, { "zeros": 0 }]);
    *part = random.choice(odd.as_array().unwrap()).unwrap().clone();
}

#[test]
fn damaged_launch_files_never_panic() {
    let (sandbox, mut codes) = (sandbox(&launch()), BTreeSet::new());
    for seed in fuzz_seeds(150) {
        let (mut launch, mut random) = (launch(), Rng::with_seed(seed));
        let text = if random.bool() {
            damaged(&launch.to_string(), seed)
        } else {
            replace_a_part(&mut launch, &mut random);
            launch.to_string()
        };
        sandbox.write("launches/a.json", &text);
        let said = sandbox.run("run launches/a.json --device oracle");
        assert!(said.code == Some(0) || said.code == Some(1) && said.err.contains("error: "), "{text}\n{said:?}");
        assert!(!said.err.contains("panicked"), "{text}\n{said:?}");
        codes.insert(said.code);
    }
    assert_eq!(codes.len(), 2, "all had the same outcome");
}

#[test]
fn watch_runs_again_when_an_import_changes() {
    let launch = "\u{feff}{ \"workgroups\": [1],\r\n \"buffers\": { \"data\": { \"values\": [21] } } }";
    let sandbox = Sandbox::new(&[("k.wgsl", USER), ("shared/helper.wgsl", HELPER), ("k.json", launch)]);
    let mut child = sandbox.command("run k.json --watch").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let first = lines.next();
    sandbox.write("shared/helper.wgsl", HELPER.replace("2u", "10u"));
    let second = lines.next();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!([first, second].map(|line| line.unwrap().unwrap()), ["data = [42]", "data = [210]"]);
}

#[test]
fn runs_an_instance_of_a_generic_rust_kernel() {
    let kernel = "use kernel_rt::prelude::*;
        use super::common::BASE;
        #[kernel(workgroup = 1)] pub fn fill<const N: u32>(out: &mut [u32]) { out[1] = BASE + N; }";
    let sandbox = Sandbox::new(&[("k.rs", kernel), ("common.rs", "pub const BASE: u32 = 40;")]);
    let run = |generics: Value, len: u32| {
        let launch = json!({ "workgroups": 1, "generics": generics, "buffers": { "out": { "zeros": len } } });
        sandbox.write("k.json", launch.to_string());
        sandbox.run("run k.json")
    };
    assert_eq!(run(json!({ "N": 2 }), 2).ok().out, "out = [0, 42]\n");
    run(json!({ "N": 2 }), 1).fails(&["k.rs:3:", "out of bounds"]);
    run(json!({}), 2).fails(&["`fill` is generic"]);
}

#[test]
fn a_kernel_that_is_cut_into_pieces_keeps_its_values_and_its_faults() {
    const STEPS: u32 = 1050;
    let steps: String = (0..STEPS).map(|step| format!("x = (x ^ x >> 3) * 5 + data[{}];\n", step / 150)).collect();
    let kernel = format!(
        "use kernel_rt::prelude::*; #[kernel(workgroup = 1)] pub fn mix(data: &[u32], out: &mut [u32]) {{
        let mut x = 1; for _ in 0..data[0] {{\n{steps} }} out[0] = x; }}"
    );
    let sandbox = Sandbox::new(&[("k.rs", &kernel)]);
    assert!(sandbox.run("inspect k.rs --target cpu").ok().out.contains("move ||"), "it is too short for pieces");
    let run = |data: &[u32]| {
        sandbox.write("k.json", json!({ "threads": 1, "buffers": { "data": data, "out": [0] } }).to_string());
        sandbox.run("run k.json")
    };
    let data = [2, 3, 5, 7, 11, 13, 17];
    let step = |x: u32, step: u32| (x ^ x >> 3).wrapping_mul(5).wrapping_add(data[step as usize / 150]);
    assert_eq!(run(&data).ok().out, format!("out = [{}]\n", (0..STEPS).chain(0..STEPS).fold(1, step)));
    run(&data[..6]).fails(&["k.rs:903:", "out of bounds"]);
}
