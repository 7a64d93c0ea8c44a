"""Scratch packages that turn one folder of kernels into bindings, each with another generator."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from make_kernels import kernel

REPOSITORY = Path(__file__).resolve().parents[2]
WORK = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target"), "bench-builds").resolve()

OURS_SCRIPT = "fn main() { kernel_build::build(); }"

# Both peers are set up as their documentation shows.
LIST_KERNELS = """
    println!("cargo::rerun-if-changed=kernels");
    let out = std::path::Path::new(&std::env::var("OUT_DIR").unwrap()).join("kernels.rs");
    let mut paths: Vec<_> = std::fs::read_dir("kernels").unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
"""
TO_WGPU_SCRIPT = f"""fn main() {{ {LIST_KERNELS}
    let options = wgsl_to_wgpu::WriteOptions {{
        derive_encase_host_shareable: true,
        matrix_vector_types: wgsl_to_wgpu::MatrixVectorTypes::Glam,
        ..Default::default()
    }};
    let mut text = String::new();
    for path in paths {{
        let source = std::fs::read_to_string(&path).unwrap();
        let absolute = std::path::absolute(&path).unwrap();
        let module = wgsl_to_wgpu::create_shader_module(&source, absolute.to_str().unwrap(), options).unwrap();
        text += &format!("pub mod {{}} {{{{ {{module}} }}}}", path.file_stem().unwrap().display());
    }}
    std::fs::write(out, text).unwrap();
}}"""
BINDGEN_SCRIPT = f"""fn main() {{ {LIST_KERNELS}
    let mut builder = wgsl_bindgen::WgslBindgenOptionBuilder::default();
    builder.workspace_root("kernels").skip_header_comments(true).emit_rerun_if_change(false);
    builder.serialization_strategy(wgsl_bindgen::WgslTypeSerializeStrategy::Encase);
    builder.type_map(wgsl_bindgen::GlamWgslTypeMap);
    for path in paths {{
        builder.add_entry_point(path.to_str().unwrap());
    }}
    let text = builder.build().unwrap().generate_string().unwrap();
    // An included file cannot have inner attributes.
    std::fs::write(out, text.replacen("#![allow", "#[allow", 1)).unwrap();
}}"""
PEER_RUNTIME = """
bytemuck = { version = "1", features = ["derive"] }
encase = "0.13"
glam = { version = "0.34", default-features = false, features = ["std", "encase-013"] }
wgpu = { version = "30", default-features = false, features = ["std", "wgsl"] }
"""


def ours(crate: str, extra: str = "") -> str:
    return f"{crate} = {{ path = {json.dumps(str(REPOSITORY / crate))}{extra} }}"


@dataclass(frozen=True)
class Generator:
    name: str
    build_dependency: str
    script: str = OURS_SCRIPT
    runtime: str = ours("kernel-rt")


OURS = Generator("ours", ours("kernel-build"))
COMMITTED = Generator("ours-committed", ours("kernel-build", ", default-features = false"))
TO_WGPU = Generator("wgsl_to_wgpu", 'wgsl_to_wgpu = "=0.19.0"', TO_WGPU_SCRIPT, PEER_RUNTIME)
BINDGEN = Generator("wgsl_bindgen", 'wgsl_bindgen = "=0.23.3"', BINDGEN_SCRIPT, PEER_RUNTIME)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str], folder: Path, **variables: str) -> Cost:
    """Runs a command under Cargo's defaults, with no compiler cache."""
    start = time.perf_counter()
    environment = {**os.environ, "RUSTC_WRAPPER": "", **variables}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write(path: Path, text: str) -> None:
    """Leaves a file alone if it is right, so that Cargo does not rebuild it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def write_package(folder: Path, generator: Generator, script: str, runtime: str, library: str) -> None:
    manifest = f'[package]\nname = "{folder.name}"\nedition = "2024"\n[workspace]\n'
    write(
        folder / "Cargo.toml",
        f"{manifest}[build-dependencies]\n{generator.build_dependency}\n[dependencies]\n{runtime}",
    )
    write(folder / "build.rs", script)
    write(folder / "src/lib.rs", library)


def build_dependency(generator: Generator) -> Cost:
    """Builds a package that has nothing but the build-dependency, from nothing."""
    folder = WORK / f"bare-{generator.name}"
    write_package(folder, generator, "fn main() {}", "", "")
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=folder, check=True)
    cost = measure(["cargo", "build", "--quiet", "--offline"], folder, CARGO_TARGET_DIR=str(folder / "target"))
    shutil.rmtree(folder / "target")
    return cost


class Package:
    """A library with `count` kernels. `targets` is the value in kernels.toml, if there is to be one."""

    def __init__(self, generator: Generator, count: int, targets: list[str] | None = None) -> None:
        self.generator = generator
        self.folder = WORK / "-".join([generator.name, str(count), *(targets or [])])
        library = '#![allow(warnings)]\npub mod kernels { include!(concat!(env!("OUT_DIR"), "/kernels.rs")); }'
        write_package(self.folder, generator, generator.script, generator.runtime, library)
        for index in range(count):
            write(self.folder / f"kernels/k{index:04}.wgsl", kernel(index))
        if targets:
            write(self.folder / "kernels/kernels.toml", f"targets = {json.dumps(targets)}")

    def edit(self) -> None:
        """Changes a number in one kernel to one that it never had."""
        edited = kernel(1).replace("value = -value", f"value = {time.time_ns() % 10**6}.0 - value")
        assert edited != kernel(1)
        write(self.folder / "kernels/k0001.wgsl", edited)

    def cargo(self, verb: str) -> Cost:
        return measure(["cargo", verb, "--quiet"], self.folder, CARGO_TARGET_DIR=str(WORK / "target"))

    def generate(self, cold: bool) -> Cost:
        """Runs the build script by itself."""
        out = self.folder / "out"
        if cold:
            shutil.rmtree(out, ignore_errors=True)
        out.mkdir(exist_ok=True)
        return measure(
            [build_script(self.generator)], self.folder, OUT_DIR=str(out), CARGO_MANIFEST_DIR=str(self.folder)
        )


def build_script(generator: Generator) -> str:
    """The path of a generator's build script, as Cargo's dev profile builds it."""
    folder = WORK / f"{generator.name}-script"
    write_package(folder, generator, generator.script, generator.runtime, "")
    write(folder / "kernels/k0000.wgsl", kernel(0))
    variables = {**os.environ, "RUSTC_WRAPPER": "", "CARGO_TARGET_DIR": str(WORK / "target")}
    output = subprocess.check_output(["cargo", "check", "--quiet", "--message-format=json"], cwd=folder, env=variables)
    messages = [json.loads(line) for line in output.splitlines()]
    scripts = (it for it in messages if it.get("target", {}).get("src_path") == str(folder / "build.rs"))
    return str(next(scripts)["filenames"][0])
