//! The artifacts for other hosts: outside tools accept them, and hosts that read only their JSON records run them.

mod vulkan;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use kernel_build::{Project, Target};
use kernel_emit::shader;
use kernel_ir::interface::Capability;
use serde_json::{Value, json};

const FOLDERS: [&str; 3] = ["cases/run", "cases/names", "kernels"];

/// The cases that GLSL cannot express.
const NOT_IN_GLSL: [&str; 6] = [
    "layout_align_inherited",
    "layout_align_inherited_uniform",
    "layout_f16",
    "layout_mat_cx2_uniform",
    "layout_padding_kept",
    "layout_size_align",
];

/// HLSL that glslang, whose HLSL is incomplete, cannot compile: it lacks `Load<half>` and several kinds of cast.
const BEYOND_GLSLANG: [&str; 4] = ["layout_f16.", "layout_mat_cx2_uniform.", "items.", "widen."];

/// Where every folder was built for every export target, and the warnings of `cases/run`.
static BUILT: LazyLock<(PathBuf, Vec<String>)> = LazyLock::new(|| {
    let out = env::temp_dir().join(format!("kernel-exports-{}", std::process::id()));
    let out = Some(Path::new(env!("CARGO_TARGET_TMPDIR")))
        .filter(|path| path.is_dir())
        .map_or(out, |path| path.join("exports"));
    let targets = [Target::Wgsl, Target::Spirv, Target::Msl, Target::Hlsl, Target::Glsl, Target::Opencl];
    let build = |folder| {
        let project = Project::open(tests::path(folder)).unwrap().with_targets(&targets).with_optional_targets();
        project.build(out.join(folder)).unwrap().warnings
    };
    let [warnings, ..] = FOLDERS.map(build);
    (out, warnings)
});

fn read_json(path: &Path) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// The files of a target, over all folders, whose names end so.
fn files(target: &str, extension: &str) -> Vec<PathBuf> {
    let mut pending: Vec<_> = FOLDERS.iter().map(|folder| BUILT.0.join(folder).join(target)).collect();
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => found.extend(path.extension().is_some_and(|it| it == extension).then(|| path.clone())),
        }
    }
    assert!(found.len() > 40, "only {} artifacts for `{target}`", found.len());
    found
}

/// A record, and the artifact beside it.
fn open(record: &Path) -> (Value, PathBuf) {
    let json = read_json(record);
    let artifact = record.with_file_name(json["file"].as_str().unwrap());
    (json, artifact)
}

/// The launch file of each case, with the record of its artifact if the target can express it.
fn cases(target: &str) -> Vec<(PathBuf, PathBuf)> {
    let (records, mut cases) = (files(target, "json"), Vec::new());
    for path in tests::files("cases/run", "json") {
        let (launch, stem) = (read_json(&path), path.file_stem().unwrap().to_str().unwrap());
        let variant = if launch["overrides"].is_object() { "_launch" } else { "" };
        let start = format!("{stem}.{}{variant}.", launch["entry"].as_str().unwrap_or("main"));
        let record = records.iter().find(|record| record.file_name().unwrap().to_string_lossy().starts_with(&start));
        assert_eq!(record.is_none(), target == "glsl" && NOT_IN_GLSL.contains(&stem), "{stem} for `{target}`");
        cases.extend(record.map(|record| (path.clone(), record.clone())));
    }
    cases
}

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}\n{out}{errors}");
}

/// Compiles GLSL or HLSL to SPIR-V for Vulkan, unless glslang is known not to.
fn glslang(record: &Value, artifact: &Path) -> Option<Vec<u8>> {
    let spirv = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("glslang");
    match (record["target"].as_str(), &record["stage"].as_str().unwrap()[..4]) {
        (Some("glsl"), "comp") => command.arg("-V"),
        // A vertex stage may have a plain uniform, as only OpenGL allows.
        (Some("glsl"), _) => command.args(["-G", "--auto-map-locations"]),
        _ if BEYOND_GLSLANG.iter().any(|start| record["file"].as_str().unwrap().starts_with(start)) => return None,
        (_, stage) => command.args(["-D", "-V", "-S", stage, "-e", record["entry"].as_str().unwrap()]),
    };
    succeed(command.args(["--target-env", "spirv1.3", "-o"]).arg(spirv.path()).arg(artifact));
    Some(fs::read(spirv.path()).unwrap())
}

/// Runs each case on the SPIR-V that `compile` gives for its artifact.
fn run_on_vulkan(target: &str, compile: impl Fn(&Value, &Path) -> Option<Vec<u8>>) {
    let Some(host) = vulkan::Host::open() else { return };
    let mut failures = Vec::new();
    for (launch, record) in cases(target) {
        let (record, artifact) = open(&record);
        if let Some(spirv) = compile(&record, &artifact) {
            let wrong = host.run(&record, &spirv, &read_json(&launch));
            failures.extend(wrong.iter().map(|wrong| format!("{}: {wrong}", artifact.display())));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn spirv_runs_on_vulkan() {
    run_on_vulkan("spirv", |_, artifact| fs::read(artifact).ok());
}

#[test]
fn glsl_runs_through_glslang() {
    if tests::tool("glslang").is_some() {
        run_on_vulkan("glsl", glslang);
    }
}

/// HLSL is not run: glslang gives the length of a byte address buffer in words, so every bounds check would be wrong.
#[test]
fn glslang_accepts_the_glsl_and_hlsl() {
    for record in tests::tool("glslang").iter().flat_map(|_| [files("glsl", "json"), files("hlsl", "json")].concat()) {
        let (record, artifact) = open(&record);
        glslang(&record, &artifact);
    }
}

#[test]
fn glsl_refuses_by_name_what_it_cannot_express() {
    for case in NOT_IN_GLSL {
        let refusal = format!("`{case}::main` has no `glsl` code: the target `glsl` ");
        assert!(BUILT.1.iter().any(|warning| warning.contains(&refusal)), "{case}: {:?}", BUILT.1);
    }
}

#[test]
fn spirv_val_accepts_the_opencl() {
    for artifact in tests::tool("spirv-val").iter().flat_map(|_| files("opencl", "spv")) {
        succeed(Command::new("spirv-val").args(["--target-env", "opencl2.2"]).arg(artifact));
    }
}

/// A host's script, if its interpreter has what it needs: run with no arguments, it only loads that.
fn script(interpreter: &str, name: &str) -> Option<Command> {
    if !tests::tool(interpreter)?.arg(tests::path(name)).output().unwrap().status.success() {
        tests::skip_outside_ci(format!("`{interpreter} {name}` lacks a package or a driver"));
        return None;
    }
    let mut command = Command::new(interpreter);
    command.arg(tests::path(name));
    Some(command)
}

#[test]
fn opencl_runs_on_an_opencl_driver() {
    if let Some(mut host) = script("python3", "hosts/opencl.py") {
        succeed(host.args(cases("opencl").into_iter().flat_map(<[PathBuf; 2]>::from)));
    }
}

#[test]
fn a_fault_on_opencl_leaves_no_barrier_waiting() {
    let Some(mut host) = script("python3", "hosts/opencl.py") else { return };
    let folder = tempfile::tempdir().unwrap();
    let launch = |values: [u32; 4]| json!({ "values": { "words": values }, "found": { "words": [0, 0, 0, 0] } });
    let launches = [
        json!({ "workgroups": [1, 1, 1], "buffers": launch([2, 0, 5, 0]), "expect": { "found": [2, 2, 6, 6] } }),
        json!({ "workgroups": [1, 1, 1], "buffers": launch([u32::MAX, 0, 0, 5]), "expect": {}, "fault": "index out of bounds" }),
    ];
    for (index, launch) in launches.iter().enumerate() {
        let path = folder.path().join(index.to_string());
        fs::write(&path, launch.to_string()).unwrap();
        host.arg(path).arg(BUILT.0.join("kernels/opencl/devices/fault.search.spv.json"));
    }
    succeed(&mut host);
}

/// A barrier that orders too little still gives right results on most devices.
#[test]
fn a_rust_barrier_orders_both_kinds_of_memory_in_every_language() {
    for (file, calls) in [
        ("wgsl/devices/fault.search.wgsl", ["storageBarrier()", "workgroupBarrier()"]),
        ("msl/devices/fault.search.metal", ["mem_flags::mem_device", "mem_flags::mem_threadgroup"]),
        ("hlsl/devices/fault.search.hlsl", ["DeviceMemoryBarrierWithGroupSync()", "GroupMemoryBarrierWithGroupSync()"]),
        ("glsl/devices/fault.search.comp", ["memoryBarrierBuffer()", "memoryBarrierShared()"]),
    ] {
        let text = fs::read_to_string(BUILT.0.join("kernels").join(file)).unwrap();
        assert!(calls.iter().all(|call| text.contains(call)), "{text}");
    }
}

#[test]
fn tint_accepts_the_wgsl() {
    // Browsers have none of naga's extensions.
    let is_standard = |path: &PathBuf| {
        let text = fs::read_to_string(path).unwrap();
        !["enable wgpu_", "i64", "u64", "atomic<f32>", "subgroupBarrier"].iter().any(|word| text.contains(word))
    };
    if let Some(mut tint) = script("node", "hosts/tint.cjs") {
        succeed(tint.args(files("wgsl", "wgsl").into_iter().filter(is_standard)));
    }
}

/// No compiler for MSL is at hand, so this only checks that each record tells the truth about its text.
#[test]
fn msl_has_the_entry_point_and_slots_of_its_record() {
    for path in files("msl", "json") {
        let (record, artifact) = open(&path);
        let text = fs::read_to_string(&artifact).unwrap();
        let (_, parameters) = text.rsplit_once(&format!(" {}(\n", record["entry"].as_str().unwrap())).unwrap();
        let parameters = parameters.split_once(") {\n").unwrap().0;
        for slot in record["slots"].as_array().unwrap() {
            let kind = slot["resource"].as_u64().and_then(|index| record["bindings"][index as usize]["kind"].as_str());
            let table = kind.filter(|kind| ["texture", "sampler"].contains(kind)).unwrap_or("buffer");
            assert!(
                parameters.contains(&format!("[[{table}({})]]", slot["index"])),
                "{slot} in {}",
                artifact.display()
            );
        }
        assert!(!parameters.contains(" threadgroup "), "{}", artifact.display());
    }
}

#[test]
fn the_docs_have_the_table_of_capabilities() {
    let docs = fs::read_to_string(tests::path("../docs/targets.md")).unwrap();
    for capability in Capability::ALL {
        let cells = shader::Target::ALL.map(|target| if target.has(capability) { "yes" } else { "no" });
        let row = format!("| `{}` | {} |", capability.name(), cells.join(" | "));
        assert!(docs.contains(&row), "docs/targets.md lacks the row\n{row}");
    }
}
