//! `build`: what an edit reaches, and files as users really have them.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use crate::{HELPER, LONER, Sandbox, USER};

const BUILD: &str = "build kernels --out out --targets wgsl,spirv";

/// The outputs that a build writes or removes after `change`.
fn touched_by(sandbox: &Sandbox, change: impl FnOnce()) -> Vec<String> {
    let before = sandbox.files("out");
    change();
    sandbox.run(BUILD).ok();
    let after = sandbox.files("out");
    let mut names: Vec<_> =
        before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name)).collect();
    names.retain(|name| !name.starts_with("spirv/"));
    names.sort();
    names.dedup();
    names.into_iter().cloned().collect()
}

#[test]
fn an_edit_rewrites_only_what_it_reaches() {
    let sandbox = Sandbox::package("");
    sandbox.run(BUILD).ok();
    sandbox.write("out/wgsl/mine.txt", "not an output");
    let helper = "kernels/shared/helper.wgsl";
    let user = ["kernels.rs", "wgsl/image/user.main.wgsl"];
    assert_eq!(touched_by(&sandbox, || ()), [""; 0]);
    assert_eq!(touched_by(&sandbox, || sandbox.edit_secretly(helper, "{ ", "{ // Doubles.\n")), [""; 0]);
    assert_eq!(touched_by(&sandbox, || sandbox.edit_secretly(helper, "2u", "3u")), user);
    assert_eq!(touched_by(&sandbox, || sandbox.write("kernels/image/helper.wgsl", HELPER)), user);
    assert_eq!(touched_by(&sandbox, || sandbox.write("out/wgsl/image/user.main.wgsl", "cut")), user[1..]);
    assert_eq!(touched_by(&sandbox, || sandbox.remove("kernels/image/user.wgsl")), user);
    assert!(!sandbox.path("out/wgsl/image").exists() && sandbox.path("out/wgsl/mine.txt").exists());
}

#[test]
fn output_depends_on_neither_the_place_nor_the_editor() {
    let clean = Sandbox::package("");
    clean.run(BUILD).ok();
    let messy = Sandbox::package("\u{feff}# Größe\r\nfloat = \"fused\"\r\n");
    messy.write(
        "kernels/image/user.wgsl",
        format!("\u{feff}// Größe\r\n{}", USER.replace('\n', "\r\n").replace(' ', "\t")),
    );
    messy.write("kernels/shared/helper.wgsl", HELPER.replace("u32)", "u32,)").trim_end().to_owned() + " // no newline");
    for litter in ["loner.wgsl~", "#loner.wgsl#", ".loner.wgsl.swp", "._loner.wgsl", "loner.wgsl.bak", ".old/a.wgsl"] {
        messy.write(&format!("kernels/{litter}"), "not a kernel");
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::symlink;
        std::fs::rename(messy.path("kernels/shared"), messy.path("elsewhere")).unwrap();
        symlink("../elsewhere", messy.path("kernels/shared")).unwrap();
        symlink("..", messy.path("kernels/image/up")).unwrap();
        symlink("user@host.1234", messy.path("kernels/.#loner.wgsl")).unwrap();
    }
    messy.run(BUILD).ok();
    assert!(clean.contents("out") == messy.contents("out"));
}

#[test]
fn an_empty_folder_has_no_kernels() {
    let sandbox = Sandbox::new(&[("kernels/.gitkeep", "")]);
    sandbox.run("build kernels --out out").ok();
    assert!(sandbox.read("out/kernels.rs").contains("pub static ALL: &[&kernel_rt::Kernel] = &[];"));
}

#[test]
fn output_never_replaces_a_users_files() {
    let sandbox = Sandbox::new(&[("wgsl/a.wgsl", LONER), ("src/kernels.rs", "// Mine."), ("lib/cpu/a.rs", "// Mine.")]);
    for out in ["wgsl", "wgsl/out", "."] {
        sandbox.run(&format!("build wgsl --out {out}")).fails(&["would mix with the kernels"]);
    }
    sandbox.run("build wgsl --out src").fails(&["does not look generated"]);
    sandbox.run("build wgsl --out lib").fails(&["does not look generated"]);
    assert_eq!(["src/kernels.rs", "lib/cpu/a.rs"].map(|path| sandbox.read(path)), ["// Mine."; 2]);
}

#[test]
fn builds_that_are_killed_or_run_at_once_leave_the_next_one_right() {
    let sandbox = Sandbox::package("");
    (0..40).for_each(|index| sandbox.write(&format!("kernels/k{index}.wgsl"), USER));
    sandbox.run("build kernels --out expected --targets wgsl,spirv").ok();
    let start = || sandbox.command(BUILD).stderr(Stdio::null()).spawn().unwrap();
    for delay in [5, 20, 40, 70, 110] {
        sandbox.write("kernels/shared/helper.wgsl", HELPER.replace("2u", "3u"));
        let mut doomed = start();
        sleep(Duration::from_millis(delay));
        doomed.kill().and_then(|()| doomed.wait()).unwrap();
        sandbox.write("kernels/shared/helper.wgsl", HELPER);
        for mut twin in [start(), start()] {
            assert!(twin.wait().unwrap().success());
        }
        assert!(sandbox.contents("out") == sandbox.contents("expected"), "after a kill at {delay} ms");
    }
}

#[cfg(unix)]
#[test]
fn rustc_runs_through_the_wrapper_and_only_for_what_changed() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::package("targets = [\"cpu\"]");
    sandbox.write("wrapper", "#!/bin/sh\necho \"$@\" >> \"$(dirname \"$0\")/calls\"\nexec \"$@\"\n");
    std::fs::set_permissions(sandbox.path("wrapper"), PermissionsExt::from_mode(0o755)).unwrap();
    let compiled = || {
        sandbox.write("calls", "");
        crate::Said::from(
            sandbox.command("build kernels --out out").env("RUSTC_WRAPPER", "./wrapper").output().unwrap(),
        )
        .ok();
        ["out/cpu/image/user.object", "out/cpu/loner.object"]
            .map(|note| sandbox.read("calls").contains(&sandbox.read(note)))
    };
    assert_eq!(compiled(), [true, true]);
    assert_eq!(compiled(), [false, false]);
    sandbox.edit_secretly("kernels/shared/helper.wgsl", "2u", "3u");
    assert_eq!(compiled(), [true, false]);
    let libraries: Vec<_> = sandbox.contents("out/cpu").into_iter().filter(|(name, _)| name.ends_with(".a")).collect();
    assert_eq!(libraries.len(), 1);
    // LTO fails in a crate that bundles a member named like one of its own.
    assert!(!String::from_utf8_lossy(&libraries[0].1).contains(".rcgu.o/"));
}

#[test]
fn the_library_depends_on_earlier_builds_only_in_a_dev_build() {
    let sandbox = Sandbox::new(&[]);
    (0..16).for_each(|index| sandbox.write(&format!("kernels/k{index}.wgsl"), LONER));
    let build = |out: &str, profile: &str| {
        let mut command = sandbox.command(&format!("build kernels --out {out} --targets cpu"));
        crate::packages::said(command.env("PROFILE", profile).env("KERNEL_BUILD_FORMS", "portable")).ok();
        sandbox.contents(out)
    };
    let before = build("out", "debug");
    sandbox.edit_secretly("kernels/k0.wgsl", "2u", "3u");
    let edited = build("out", "debug");
    let moved: Vec<_> =
        edited.keys().filter(|name| name.ends_with(".object") && before[*name] != edited[*name]).collect();
    assert_eq!(moved, ["cpu/k0.object"]);
    let clean = build("clean", "release");
    assert!(edited != clean && build("out", "release") == clean);
}

#[test]
fn inspect_shows_padding_and_code() {
    let sandbox = Sandbox::package("[variants.\"loner::main\".wide]\noverrides = { SIZE = 64 }");
    assert!(sandbox.run("inspect loner::main.wide").ok().out.contains("workgroup size: 64 x 1 x 1"));
    assert!(sandbox.run("inspect kernels/image/user.wgsl --target spirv").ok().out.contains("OpIMul"));
    sandbox.run("inspect image::usr").fails(&["did you mean `image::user`?"]);
    sandbox.write(
        "kernels/gap.wgsl",
        "struct Gap { a: f32, b: vec2<f32> } @group(0) @binding(1) var<uniform> gap: Gap;
         @compute @workgroup_size(1) fn main() { _ = gap.a; }",
    );
    let layout = "  @group(0) @binding(1) gap: Gap (uniform)

struct Gap (16 bytes)
  offset    size  field
       0       4  a: f32
       4       4  (padding)
       8       8  b: vec2<f32>
";
    let said = sandbox.run("inspect gap").ok();
    assert!(said.out.ends_with(layout), "{}", said.out);
}
