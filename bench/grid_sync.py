"""Prints the microseconds of one grid sync on CUDA, beside that of cooperative groups, for workgroups of 256."""

from __future__ import annotations

import os
import subprocess
from statistics import median
from time import perf_counter
from typing import Any

import cupy
import numpy as np
from runners import PEERS

SYNCS = 10_000
THREADS = 256
LAUNCHES = 6


def ours(groups: int) -> list[float]:
    lines = subprocess.check_output([os.environ["KERNEL_BENCH"], "grid-sync", str(groups), str(SYNCS)], text=True)
    return [float(line) for line in lines.split()]


def theirs(kernel: Any, groups: int) -> list[float]:
    def launch() -> float:
        start = perf_counter()
        kernel((groups,), (THREADS,), (np.uint32(SYNCS),))
        cupy.cuda.runtime.deviceSynchronize()
        return perf_counter() - start

    return [launch() for _ in range(LAUNCHES)]


def main() -> None:
    source = (PEERS / "cuda" / "meet.cu").read_text()
    kernel = cupy.RawKernel(source, "meet", options=("-O3",), backend="nvcc", enable_cooperative_groups=True)
    device = cupy.cuda.Device().attributes
    processors = device["MultiProcessorCount"]
    full = processors * (device["MaxThreadsPerMultiProcessor"] // THREADS)
    print("| Workgroups | grid_sync | Cooperative groups |\n|---|--:|--:|")
    for groups in (4, processors, full // 4, full // 2, full):
        # The first launch warms up.
        cells = [f"{median(times[1:]) / SYNCS * 1e6:.2f}" for times in (ours(groups), theirs(kernel, groups))]
        print(f"| {groups} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
