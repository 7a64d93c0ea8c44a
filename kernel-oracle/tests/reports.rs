//! Each kind of report on a planted bug, and no report once the bug is mended.

use kernel_oracle::{Finding, Options, Order, Report, device_with, take_reports};
use kernel_rt::record::{Access, Binding, Kernel, Scalar, Site, Source, Stage, Type};
use kernel_rt::{Argument, ErrorKind, Grid};

/// Runs two workgroups of a kernel whose one buffer is `data`, with 32 words.
fn run_file(path: &'static str, text: &str, options: Options) -> (Vec<u32>, Vec<Report>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(path), text).unwrap();
    let ty = &Type::Array { element: &Type::Scalar(Scalar::U32), len: None, stride: 4 };
    let folder_name = folder.path().display().to_string().leak();
    let kernel = Box::leak(Box::new(Kernel {
        name: "planted",
        digest: "",
        stage: Stage::Compute,
        workgroup_size: [16, 1, 1],
        workgroup_bytes: 0,
        bindings: vec![Binding { name: "data", group: 0, binding: 0, access: Access::Write, ty }].leak(),
        capabilities: &[],
        artifacts: &[],
        sites: &[Site { file: "k.rs", line: 0, column: 0, message: "" }],
        source: Source { folder: folder_name, path, entry: "main", values: &[], defines: &[], strict: false },
    }));
    let device = device_with(options).unwrap();
    let mut data = device.zeroed::<u32>(32).unwrap();
    let launched = device.launch(kernel, Grid::groups(2), &[Argument::write(&mut data)]);
    let mut reports = take_reports(&device);
    assert_eq!(launched.is_err(), reports.iter().any(Report::is_error), "{launched:?}");
    assert!(launched.err().is_none_or(|error| matches!(error.kind(), ErrorKind::Bug | ErrorKind::Fault)));
    reports.iter_mut().for_each(|report| report.text = report.text.replace(&*folder_name, "."));
    (data.to_vec().unwrap(), reports)
}

/// The body starts on line 2. `lid` counts within the workgroup, and `id` within the grid.
fn run(body: &str, options: Options) -> (Vec<u32>, Vec<Report>) {
    let text = format!(
        "@compute @workgroup_size(16) fn main(@builtin(local_invocation_index) lid: u32, @builtin(workgroup_id) group: vec3u) {{ let id = group.x * 16 + lid; _ = &data;\n{body} }}
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        struct Cell {{ a: u32, b: array<u32, 2> }}
        var<workgroup> tile: array<u32, 16>; var<workgroup> cells: array<Cell, 16>; var<workgroup> next: atomic<u32>;"
    );
    run_file("k.wgsl", &text, options)
}

const NARROW: Options = Options { subgroup_size: 4, order: Order::Forward, step_limit: 500, print_warnings: false };

fn findings(body: &str) -> Vec<(Finding, u32, String)> {
    run(body, NARROW).1.into_iter().map(|report| (report.finding, report.line, report.message)).collect()
}

#[track_caller]
fn assert_found(body: &str, finding: Finding, line: u32, message: &str) {
    assert_eq!(findings(body), [(finding, line, message.to_owned())]);
}

#[test]
fn a_race_shows_both_places() {
    let (_, reports) = run("tile[lid] = id;\ndata[id] = tile[15 - lid];", NARROW);
    let expected = "\
error: data race on `tile[15]`: invocation 15 of workgroup 0 writes it, and invocation 0 of workgroup 0 reads it
  --> ./k.wgsl:3:12
  |
2 | tile[lid] = id;
  | -------------- the earlier access
3 | data[id] = tile[15 - lid]; }
  |            ^^^^^^^^^^^^^^
  |
  = help: put a barrier for workgroup memory between them, or use atomics";
    assert_eq!(reports.iter().map(Report::to_string).collect::<Vec<_>>(), [expected]);
}

#[test]
fn only_a_barrier_of_the_right_scope_orders_accesses() {
    let is_racy = |body: String| findings(&body).iter().any(|found| found.0 == Finding::Race);
    for (barrier, orders) in [
        ("", [false, false, false]),
        ("subgroupBarrier();", [true, false, false]),
        ("workgroupBarrier();", [true, true, false]),
        ("_ = workgroupUniformLoad(&cells[0].a);", [true, true, false]),
        ("storageBarrier();", [false, false, true]),
    ] {
        let bodies = [
            format!("tile[lid] = id; {barrier} data[id] = tile[lid ^ 1];"),
            format!("tile[lid] = id; {barrier} data[id] = tile[lid ^ 4];"),
            format!("data[id] = id; {barrier} tile[lid] = data[id ^ 4];"),
        ];
        assert_eq!(bodies.map(|body| !is_racy(body)), orders, "{barrier}");
    }
}

#[test]
fn a_write_races_with_any_earlier_reader() {
    let start = "if lid == 0 { cells[2].b[1] = 1; } workgroupBarrier();\n";
    let message =
        "data race on `cells[2].b[1]`: invocation 3 of workgroup 0 reads it, and invocation 9 of workgroup 0 writes it";
    let readers = "if lid == 3 || lid == 9 { data[id] = cells[2].b[1]; } if lid == 9 { data[id] = cells[2].b[1]; }\n";
    assert_found(&format!("{start}{readers}if lid == 9 {{ cells[2].b[1] = 2; }}"), Finding::Race, 4, message);
}

#[test]
fn nothing_orders_workgroups() {
    let message =
        "data race on `data[0]`: invocation 0 of workgroup 0 writes it, and invocation 0 of workgroup 1 writes it";
    assert_found("storageBarrier(); data[lid] = id; storageBarrier();", Finding::Race, 2, message);
}

#[test]
fn unwritten_workgroup_memory_is_a_warning() {
    let body = "if lid < 15 { tile[lid] = 1; } workgroupBarrier();\ndata[id] = tile[15 - lid];";
    assert_found(
        body,
        Finding::Unwritten,
        3,
        "invocation 0 of workgroup 0 reads `tile[15]`, which nothing wrote, so it is zero",
    );
}

#[test]
fn indices_out_of_range() {
    let message =
        |who, index, what, len| format!("invocation {who} uses the index {index} in {what}, where the length is {len}");
    assert_found("data[id + 1] = 1;", Finding::BadIndex, 2, &message("15 of workgroup 1", 32, "`data`", 32));
    assert_found(
        "cells[lid].b[i32(lid) - 1] = 1;",
        Finding::BadIndex,
        2,
        &message("0 of workgroup 0", -1, "`cells`", 2),
    );
    assert_found("data[id] = vec3(id)[lid / 5];", Finding::BadIndex, 2, &message("15 of workgroup 0", 3, "a value", 3));
    assert_eq!(findings("let place = &data[id + 1]; if id < 31 { *place = 1; }"), []);
}

#[test]
fn an_inactive_lane_cannot_be_read_but_one_past_the_end_can() {
    let message = "invocation 1 of workgroup 0 reads lane 2 of its subgroup, which is inactive";
    assert_found("if lid != 2 { data[id] = subgroupShuffleDown(id, 1u); }", Finding::InactiveLane, 2, message);
    assert_eq!(findings("data[id] = subgroupShuffleDown(id, 1u) + subgroupShuffleUp(id, 1u);"), []);
}

#[test]
fn a_lane_may_be_abstract_or_signed() {
    let lanes = |body| run(body, NARROW).0[..4].to_vec();
    assert_eq!(lanes("data[id] = subgroupShuffleXor(id, 1);"), [1, 0, 3, 2]);
    assert_eq!(lanes("const last = 3i; if id < 8 { data[id] = subgroupBroadcast(id, last); }"), [3; 4]);
    assert_eq!(lanes("data[id] = subgroupShuffle(id, 3 - i32(lid % 4));"), [3, 2, 1, 0]);
}

#[test]
fn an_endless_loop_is_stopped() {
    let body = "for (var i = 0u; i < 2; i++) {\nwhile lid == 6 {\nfor (var j = 0; j < 3; j++) {} } }";
    assert_found(body, Finding::EndlessLoop, 3, "invocation 6 of workgroup 0 is still in this loop after 99 rounds");
}

#[test]
fn the_order_and_the_subgroup_size_can_vary() {
    let tickets = |order| run("data[id] = atomicAdd(&next, 1);", Options { order, ..NARROW }).0[..16].to_vec();
    assert!(tickets(Order::Forward).into_iter().eq(0..16) && tickets(Order::Reverse).into_iter().eq((0..16).rev()));
    assert_eq!(tickets(Order::Shuffled(1)), tickets(Order::Shuffled(1)));
    assert_ne!(tickets(Order::Shuffled(1)), tickets(Order::Shuffled(2)));
    let sum = |subgroup_size| run("data[id] = subgroupAdd(1u);", Options { subgroup_size, ..NARROW }).0[0];
    assert_eq!([4, 8, 128].map(sum), [4, 8, 16]);
    assert!(device_with(Options { subgroup_size: 12, ..NARROW }).is_err());
}

#[test]
fn rust_kernels_have_the_same_reports() {
    let report = |element: &str, body: &str| {
        let text = format!(
            "use kernel_rt::prelude::*;\n#[kernel(workgroup = 16)] fn main(t: Thread, data: &mut [{element}]) {{\n{body} }}"
        );
        run_file("k.rs", &text, NARROW).1.into_iter().map(|it| (it.finding, it.line, it.message)).next()
    };
    let fault = "index out of bounds: the len is 32 but the index is 32, in invocation 0 of workgroup 1";
    assert_eq!(report("u32", "data[2 * t.global_index()] = 1;"), Some((Finding::Fault, 3, fault.into())));
    assert_eq!(report("u8", "data[t.global_index()] += 1;"), None);
    let race =
        "data race on `data[5]`: invocation 10 of workgroup 0 writes it, and invocation 11 of workgroup 0 writes it";
    assert_eq!(
        report("u8", "if t.global_index() > 9 { data[t.global_index() / 2] = 1; }"),
        Some((Finding::Race, 3, race.into()))
    );
}
