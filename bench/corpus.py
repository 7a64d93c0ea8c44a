"""Times kernels of other projects on two devices through `cargo kernel run`, and checks that the results agree.

    python corpus.py --draw second cpu wgpu
    python corpus.py --check cpu wgpu     # every draw at the small size, with no timing

CARGO_KERNEL names the command. Cargo fetches the crates, whose files are read where they lie.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from corpus_launches import DRAWS, Launch

SCALES = {"small": 1, "large": 4}
SECONDS = 0.15
LEAST_NORMAL = 1 << 23


@cache
def crate_folder(crate: str) -> Path:
    sources = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry", "src")
    if not any(sources.glob(f"*/{crate}")):
        subprocess.run(["cargo", "info", "@".join(crate.rsplit("-", 1))], check=True, stdout=subprocess.DEVNULL)
    return next(sources.glob(f"*/{crate}"))


def uniform_words(source: str, launch: Launch) -> list[int]:
    """The uniform is a struct of 32-bit scalars."""
    text = re.sub(r"//.*", "", source)
    (name,) = re.findall(rf"var<uniform>\s+{launch.uniform}\s*:\s*(\w+)", text)
    (body,) = re.findall(rf"struct\s+{name}\s*{{(.*?)}}", text, re.DOTALL)
    fields = re.findall(r"(\w+)\s*:", body)
    if unknown := launch.params.keys() - set(fields):
        raise KeyError(f"{launch.path} has no fields {unknown}")
    return [launch.params.get(field, 0) for field in fields]


def write_launch(launch: Launch, folder: Path) -> Path:
    crate, path = launch.path.split("/", 1)
    kernel, rng = crate_folder(crate) / path, np.random.default_rng(1)
    buffers: dict[str, object] = {launch.uniform: {"words": uniform_words(kernel.read_text(), launch)}}
    for name, content in launch.buffers.items():
        array = (
            rng.uniform(-1, 1, content).astype(np.float32) if isinstance(content, int) else np.array(content, np.uint32)
        )
        array.tofile(folder / f"{name}.bin")
        buffers[name] = {"file": f"{name}.bin"}
    file = folder / "launch.json"
    file.write_text(
        json.dumps({"kernel": str(kernel), "entry": launch.entry, "threads": launch.threads, "buffers": buffers})
    )
    return file


def run(file: Path, device: str, *options: str) -> float:
    command = [os.environ["CARGO_KERNEL"], "run", str(file), "--device", device, "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return float(json.loads(done.stdout)["median_ms"])


def agree(ours: Path, theirs: Path) -> bool:
    """Words are equal, or close as floats beside the buffer's typical magnitude. Small integers must be equal."""
    words = [np.fromfile(path, np.uint32) for path in (ours, theirs)]
    a, b = (array.view(np.float32) for array in words)
    differs = words[0] != words[1]
    if (differs & (np.maximum(*words) < LEAST_NORMAL)).any():
        return False
    return not differs.any() or np.allclose(a[differs], b[differs], 2e-3, 2e-3 * float(np.median(abs(b[differs]))))


def compare(launch: Launch, devices: list[str], is_timed: bool = True) -> list[float] | None:
    """The milliseconds on each device, or None if their results differ or the launch changes nothing."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = write_launch(launch, folder)
        firsts = [run(file, device, "--save", str(folder / device), "--repeat", "3") for device in devices]
        results = list((folder / devices[0]).iterdir())
        is_idle = all(saved.read_bytes() == (folder / saved.name).read_bytes() for saved in results)
        if is_idle or not all(agree(saved, folder / devices[1] / saved.name) for saved in results):
            return None
        if not is_timed:
            return firsts
        repeats = [min(2000, max(5, round(SECONDS * 1e3 / first))) for first in firsts]
        return [run(file, device, "--repeat", str(repeat)) for device, repeat in zip(devices, repeats, strict=True)]


def check(devices: list[str]) -> int:
    makers = [make for draw in DRAWS.values() for make in draw]
    failed = [make.__name__ for make in makers if compare(make(1), devices, is_timed=False) is None]
    print(f"{len(makers) - len(failed)} of {len(makers)} kernels agree", *failed, sep="\nfailed: ")
    return int(bool(failed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("devices", nargs=2)
    parser.add_argument("--draw", choices=DRAWS, default="second")
    parser.add_argument("--only", type=lambda text: text.split(","))
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    if arguments.check:
        return check(arguments.devices)
    headings = [f"{size}: {column}" for size in SCALES for column in (*arguments.devices, "ratio")]
    print("| ms |", " | ".join(headings), "|\n|---|" + "--:|" * len(headings))
    ratios: dict[str, list[float]] = {size: [] for size in SCALES}
    for make in DRAWS[arguments.draw]:
        if arguments.only and make.__name__ not in arguments.only:
            continue
        cells = []
        for size, scale in SCALES.items():
            if (times := compare(make(scale), arguments.devices)) is None:
                print(f"{make.__name__}, {size}: the results differ", file=sys.stderr)
                return 1
            ratios[size].append(times[1] / times[0])
            cells += [f"{times[0]:.3g}", f"{times[1]:.3g}", f"{ratios[size][-1]:.1f}"]
        print(f"| {make.__name__} |", " | ".join(cells), "|", flush=True)
    print("| geometric mean |", " | ".join(f" | | {geometric_mean(ratio):.1f}" for ratio in ratios.values()), "|")
    return 0


if __name__ == "__main__":
    sys.exit(main())
