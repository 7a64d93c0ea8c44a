//! `generate` and `check`, and the build from committed output.

use serde_json::{Value, json};

use crate::{LONER, Sandbox};

const WGSL: &str = "targets = [\"wgsl\"]\n";
const COMMITTED: &str = "targets = [\"wgsl\", \"spirv\"]\ngenerated = \"../generated\"\n";
const HELPER: &str = "kernels/shared/helper.wgsl";

/// Each stale kernel after `change`, with its changed inputs and whether its interface changed.
fn stale_after(change: impl FnOnce(&Sandbox)) -> Value {
    let sandbox = Sandbox::package(WGSL);
    sandbox.run("generate").ok();
    change(&sandbox);
    let before = sandbox.files("kernels");
    let said = sandbox.run("check --json");
    assert!(before == sandbox.files("kernels"), "`check` wrote something");
    let report: Value = serde_json::from_str(&said.out).unwrap();
    assert_eq!(said.code, Some(i32::from(report["fresh"] == false)), "{}", said.err);
    sandbox.run("generate").ok();
    sandbox.run("check").ok();
    let brief = |stale: &Value| json!([stale["kernel"], stale["inputs"], stale["interface_changed"]]);
    report["stale"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn layout_and_plain_comments_make_nothing_stale() {
    assert_eq!(stale_after(|it| it.edit_secretly(HELPER, "x: u32) ->", "\r\n  x: u32, // Any.\r\n)->")), json!([]));
    assert_eq!(
        stale_after(|it| it.write("kernels/kernels.toml", "float='fused' # As ever.\ntargets=['wgsl']")),
        json!([])
    );
}

#[test]
fn an_edited_helper_makes_exactly_its_users_stale() {
    let expected =
        json!([["image::user", ["shared/helper.wgsl"], false], ["shared::helper", ["shared/helper.wgsl"], false]]);
    assert_eq!(stale_after(|it| it.edit_secretly(HELPER, "2u", "3u")), expected);
    assert_eq!(stale_after(|it| it.edit_secretly(HELPER, "fn", "/// Doubles.\nfn")), expected);
}

#[test]
fn added_removed_and_reshaped_kernels_are_stale() {
    assert_eq!(stale_after(|it| it.write("kernels/new.wgsl", LONER)), json!([["new", ["new.wgsl"], true]]));
    assert_eq!(stale_after(|it| it.remove("kernels/loner.wgsl")), json!([["loner", ["loner.wgsl"], true]]));
    assert_eq!(
        stale_after(|it| it.edit_secretly("kernels/loner.wgsl", "2u", "4u")),
        json!([["loner", ["loner.wgsl"], true]])
    );
}

#[test]
fn only_a_kernel_that_was_there_before_has_a_note_on_its_interface() {
    let sandbox = Sandbox::package(WGSL);
    sandbox.run("generate").ok();
    sandbox.edit_secretly(HELPER, "2u", "3u");
    sandbox.write("kernels/new.wgsl", LONER);
    let parts = ["kernel `image::user` is stale", "module `shared::helper` is stale", "kernel `new` is stale"];
    assert_eq!(sandbox.run("check").fails(&parts).err.matches("its interface").count(), 1);
}

#[test]
fn a_changed_option_is_stale() {
    let with = |more: &'static str| move |it: &Sandbox| it.write("kernels/kernels.toml", format!("{WGSL}{more}"));
    assert_eq!(stale_after(with("float = \"strict\""))[1], json!(["loner", ["float"], false]));
    let variant = with("[variants.\"loner::main\".wide]\noverrides = { SIZE = 8 }");
    assert_eq!(stale_after(variant), json!([["loner", ["variants.loner::main.wide"], true]]));
    assert_eq!(stale_after(|it| it.remove("kernels/kernels.lock")), json!([[null, ["kernels.lock"], null]]));
}

#[test]
fn a_workspace_is_checked_package_by_package() {
    let manifest = |name| format!("[package]\nname = \"{name}\"\n[package.metadata.kernels]\ndir = \"gpu\"\n");
    let sandbox =
        Sandbox::new(&[("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"a\", \"b\", \"plain\"]\n")]);
    for name in ["a", "b", "plain"] {
        sandbox.write(&format!("{name}/Cargo.toml"), manifest(name));
        sandbox.write(&format!("{name}/src/lib.rs"), "");
    }
    for name in ["a", "b"] {
        sandbox.write(&format!("{name}/gpu/kernels.toml"), WGSL);
        sandbox.write(&format!("{name}/gpu/k.wgsl"), LONER);
    }
    sandbox.run("generate --workspace").ok();
    sandbox.edit_secretly("b/gpu/k.wgsl", "[0]", "[1]");
    sandbox.run("check -p a").ok();
    let said = ["kernel `k` is stale: `b/gpu/k.wgsl` changed", "interface is the same", "`cargo kernel generate -p b`"];
    sandbox.run("check").fails(&said);
}

#[test]
fn committed_output_that_is_stale_or_damaged_fails_the_build_and_the_check() {
    const ARTIFACT: &str = "generated/wgsl/loner.main.wgsl";
    type Change = fn(&Sandbox);
    let changes: [(Change, &str); 7] = [
        (|it| it.edit_secretly(HELPER, "2u", "3u"), "`kernels/shared/helper.wgsl` changed"),
        (|it| it.write("kernels/new.wgsl", LONER), "`kernels/new.wgsl` is new"),
        (|it| it.edit_secretly("kernels/kernels.toml", ", \"spirv\"", ""), "option `targets` changed"),
        (|it| it.edit_secretly(ARTIFACT, "2u", "3u"), "loner.main.wgsl` was edited or cut short"),
        (|it| it.write("generated/kernels.rs", ""), "kernels.rs` was edited or cut short"),
        (|it| it.remove("generated/spirv/loner.main.spv"), "loner.main.spv` was removed"),
        (|it| it.remove("kernels/kernels.lock"), "kernels.lock"),
    ];
    for (change, message) in changes {
        let sandbox = Sandbox::package(COMMITTED);
        sandbox.run("generate").ok();
        change(&sandbox);
        sandbox.run("build kernels --out out").fails(&[message, "cargo kernel generate"]);
        sandbox.run("check").fails(&[message, "cargo kernel generate"]);
        sandbox.run("generate").ok();
        sandbox.run("build kernels --out out").ok();
    }
}

#[test]
fn committed_output_survives_a_checkout_and_follows_its_kernels() {
    let sandbox = Sandbox::package(COMMITTED);
    sandbox.run("generate").ok();
    let generated = sandbox.contents("generated");
    for path in ["generated/kernels.rs", "generated/wgsl/loner.main.wgsl", "kernels/kernels.lock", HELPER] {
        sandbox.edit_secretly(path, "\n", "\r\n");
    }
    sandbox.run("build kernels --out out").ok();
    assert!(sandbox.contents("out") == generated);

    sandbox.write("generated/README.md", "Mine.");
    sandbox.remove("kernels/image/user.wgsl");
    sandbox.run("generate").ok();
    assert!(!sandbox.path("generated/wgsl/image").exists() && sandbox.path("generated/README.md").exists());
}
