"""Checks the workloads on each runner, and prints their times in milliseconds beside the first runner's.

    python speed.py --size cpu cpu plain-wgpu opencl ispc-avx2
    python speed.py --size gpu --only matmul,nbody cuda nvcc

A time is the median, over batches, of the time per launch. The runners take turns, so that a change in the machine's
speed reaches all alike. `tiny` waits after every launch: it is the round trip. Compilation and transfers are never
timed. Exits with 1 if any result is wrong.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from statistics import geometric_mean, median
from time import sleep

from runners import RUNNERS, Kernel
from workloads import GROUPS, SIZES, WORKLOADS, Case, Mismatch, build

ROUNDS = 3
BATCH_SECONDS = 0.02
# Long enough for one runner's threads to stop spinning before the next one starts.
PAUSE_SECONDS = 0.03

# In a runner's process: the workload that is loaded, and the seconds for so many launches of it.
_kernel: Kernel
_batch: Callable[[int], float]


def load(runner: str, name: str, case: Case) -> str:
    """Checks the first launch, and returns the runner's description."""
    global _kernel, _batch
    kernel = _kernel = RUNNERS[runner](name, case)
    kernel.queue(1)
    case.verify(kernel.read)
    _batch = kernel.trips if name == "tiny" else kernel.queue
    return kernel.description


def sample(seconds: float) -> list[float]:
    """Times batches for about this long, after one to warm up."""
    count = max(1, round(2 * BATCH_SECONDS / _batch(2)))
    batches = max(1, round(seconds / _batch(count)))
    times = [_batch(count) / count for _ in range(batches)]
    sleep(PAUSE_SECONDS)
    return times


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runners", nargs="+", choices=RUNNERS)
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--only", default="tuned,tiny", help=f"workloads, or groups of them: {', '.join(GROUPS)}")
    parser.add_argument("--seconds", type=float, default=0.6, help="time spent on each cell")
    arguments = parser.parse_args()
    arguments.only = [name for word in arguments.only.split(",") for name in GROUPS.get(word, [word])]
    if unknown := [name for name in arguments.only if name not in WORKLOADS]:
        parser.error(f"no workload {', '.join(unknown)} (choose from {', '.join(WORKLOADS)})")
    return arguments


def print_row(first: str, cells: list[str]) -> None:
    print(f"| {first:<15} |" + "".join(f" {cell:>14} |" for cell in cells), flush=True)


def main() -> int:
    arguments = parse_arguments()
    runners: list[str] = arguments.runners
    descriptions: dict[str, str] = {}
    ratios: dict[str, list[float]] = {runner: [] for runner in runners}
    print_row(f"ms, {arguments.size}", runners)
    print_row("---", ["---:"] * len(runners))
    with ExitStack() as stack:
        # One process per runner: each brings its own LLVM and thread pool, and they do not mix.
        workers = {runner: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for runner in runners}
        for name in arguments.only:
            case = build(name, arguments.size)
            for runner, worker in workers.items():
                try:
                    descriptions[runner] = worker.submit(load, runner, name, case).result()
                except Mismatch as error:
                    print(f"{name} on {runner}: {error}", file=sys.stderr)
                    return 1
            samples: dict[str, list[float]] = {runner: [] for runner in runners}
            for _ in range(ROUNDS):
                for runner, worker in workers.items():
                    samples[runner] += worker.submit(sample, arguments.seconds / ROUNDS).result()
            times = {runner: median(samples[runner]) for runner in runners}
            print_row(name, [f"{seconds * 1e3:.4g}" for seconds in times.values()])
            for runner in runners if name != "tiny" else []:
                ratios[runner].append(times[runner] / times[runners[0]])
    if ratios[runners[0]]:
        print_row("geometric mean", [f"{geometric_mean(ratio):.3f} x" for ratio in ratios.values()])
    print("", *(f"- {runner}: {description}" for runner, description in descriptions.items()), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
