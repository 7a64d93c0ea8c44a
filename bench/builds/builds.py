"""Times builds beside wgsl_to_wgpu and wgsl_bindgen, under Cargo's default dev profile.

    python3 bench/builds/builds.py [dependency] [generate] [edit] [cpu] [scale]

With no argument it runs all five, which takes some ten minutes. The packages go to target/bench-builds.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median

from packages import BINDGEN, COMMITTED, OURS, TO_WGPU, Cost, Package, build_dependency

ROUNDS = 3


def row(label: str, costs: list[Cost]) -> None:
    seconds, cpu = median(cost.seconds for cost in costs), median(cost.cpu_seconds for cost in costs)
    print(f"  {label:<40}{seconds:8.2f} s {cpu:8.2f} s of CPU", flush=True)


def after_edits(package: Package, build: Callable[[], Cost]) -> list[Cost]:
    costs = []
    for _ in range(ROUNDS):
        package.edit()
        costs.append(build())
    return costs


def dependency() -> None:
    """Cold build of the build-dependency"""
    for generator in (OURS, COMMITTED, TO_WGPU, BINDGEN):
        row(generator.name, [build_dependency(generator)])


def generate() -> None:
    """The build script alone, 1000 kernels, WGSL only"""
    package = Package(OURS, 1000, ["wgsl"])
    row("ours, cold", [package.generate(cold=True) for _ in range(ROUNDS)])
    row("ours, after one edit", after_edits(package, partial(package.generate, cold=False)))
    # The peers keep nothing between runs.
    for generator, rounds in ((TO_WGPU, ROUNDS), (BINDGEN, 1)):
        peer = Package(generator, 1000)
        row(f"{generator.name}, cold or after one edit", [peer.generate(cold=True) for _ in range(rounds)])


def edit() -> None:
    """All of Cargo's work after one edit, 100 kernels"""
    # wgsl_bindgen is left out: its bindings for these kernels do not compile.
    for verb, package in (
        ("check", Package(OURS, 100, ["wgsl"])),
        ("check", Package(TO_WGPU, 100)),
        ("build", Package(OURS, 100)),
        ("build", Package(TO_WGPU, 100)),
    ):
        package.cargo(verb)
        row(f"cargo {verb}, {package.folder.name}", after_edits(package, partial(package.cargo, verb)))


def cpu() -> None:
    """What the cpu target adds to a cold build of 100 kernels"""
    plain, native = (Package(OURS, 100, targets).generate(cold=True) for targets in (["wgsl"], ["wgsl", "cpu"]))
    print(f"  {(native.cpu_seconds - plain.cpu_seconds) / 100:.3f} s of CPU per kernel", flush=True)


def scale() -> None:
    """A cold build script, WGSL and SPIR-V"""
    for count in (1000, 10_000):
        cost = Package(OURS, count, ["wgsl", "spirv"]).generate(cold=True)
        row(f"{count} kernels, {cost.megabytes:.0f} MiB", [cost])


def main() -> None:
    sections = {section.__name__: section for section in (dependency, generate, edit, cpu, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    names = parser.parse_args().sections or list(sections)
    if unknown := set(names) - set(sections):
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}")
    for name in names:
        print(sections[name].__doc__, flush=True)
        sections[name]()


if __name__ == "__main__":
    main()
