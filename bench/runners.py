"""The runners: each compiles its own version of a workload, launches it and reads results back.

A runner imports its package when it is used, so only those in use need installing.
"""

from __future__ import annotations

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from workloads import Array, Case

ROOT = Path(__file__).resolve().parent
PEERS = ROOT / "peers"


@dataclass(frozen=True)
class Kernel:
    """A compiled workload with its buffers uploaded."""

    description: str
    queue: Callable[[int], float]  # The seconds for this many launches and one wait.
    trips: Callable[[int], float]  # The seconds for this many launches, each with its wait.
    read: Callable[[int], Array]  # Downloads a buffer by its index in `Case.buffers`.


def _driven(
    description: str, launch: Callable[[], object], wait: Callable[[], object], read: Callable[[int], Array]
) -> Kernel:
    """A kernel that Python launches."""

    def timed(rounds: int, launches: int) -> float:
        start = perf_counter()
        for _ in range(rounds):
            for _ in range(launches):
                launch()
            wait()
        return perf_counter() - start

    return Kernel(description, partial(timed, 1), lambda count: timed(count, 1), read)


def _struct(params: bytes) -> np.void:
    """Wraps bytes as the numpy scalar that CuPy and PyOpenCL pass by value."""
    record: np.void = np.frombuffer(params, [("words", np.uint32, (len(params) // 4,))])[0]
    return record


def _aligned_copy(array: Array) -> Array:
    """Copies onto a cache-line boundary, where the other runners put buffers."""
    raw = np.empty(array.nbytes + 64, np.uint8)
    copy = raw[-raw.ctypes.data % 64 :][: array.nbytes].view(array.dtype)
    copy[:] = array.ravel()
    return copy


def program(runner: str, language: str, name: str, case: Case, **settings: str) -> Kernel:
    """The program of this crate, which KERNEL_BENCH names: one of our devices, or wgpu by itself."""
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "params").write_bytes(case.params)
    for index, buffer in enumerate(case.buffers):
        buffer.initial.tofile(Path(folder.name, str(index)))
    command = [os.environ["KERNEL_BENCH"], runner, f"{language}/{name}", folder.name, *map(str, case.groups)]
    pipe = subprocess.PIPE
    child = subprocess.Popen(command, cwd=ROOT, env=os.environ | settings, stdin=pipe, stdout=pipe, text=True)
    assert child.stdout is not None
    answer = child.stdout.readline

    def ask(request: str, number: int) -> float:
        print(request, number, file=child.stdin, flush=True)
        return float(answer())

    def read(index: int) -> Array:
        ask("save", index)
        return np.fromfile(Path(folder.name, str(index)), np.uint32)

    return Kernel(answer().strip(), partial(ask, "queue"), partial(ask, "trips"), read)


def opencl(name: str, case: Case) -> Kernel:
    """OpenCL C through PyOpenCL. PYOPENCL_CTX picks the device."""
    import pyopencl

    cl: Any = pyopencl
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, (PEERS / "opencl" / f"{name}.cl").read_text()).build(), name)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=buffer.initial) for buffer in case.buffers]
    kernel.set_args(_struct(case.params), *buffers)
    items = [n * size for n, size in zip(case.groups, case.workgroup, strict=True)]

    def read(index: int) -> Array:
        result = np.empty_like(case.buffers[index].initial)
        cl.enqueue_copy(queue, result, buffers[index])
        return result

    launch = partial(cl.enqueue_nd_range_kernel, queue, kernel, items, case.workgroup)
    return _driven(f"{queue.device.name}, driver {queue.device.driver_version}", launch, queue.finish, read)


def ispc(target: str, name: str, case: Case) -> Kernel:
    """ISPC with its tasks on OpenMP threads. ISPC names the compiler, if it is not on the PATH."""
    command = [os.environ.get("ISPC", "ispc"), f"--target={target}"]
    version = subprocess.check_output([command[0], "--version"], text=True).splitlines()[0]
    with tempfile.TemporaryDirectory() as folder:
        obj, library = Path(folder, f"{name}.o"), Path(folder, f"{name}.so")
        subprocess.run([*command, "-O3", "--pic", "--wno-perf", PEERS / "ispc" / f"{name}.ispc", "-o", obj], check=True)
        cc = ["cc", "-O2", "-shared", "-fPIC", "-fopenmp"]
        subprocess.run([*cc, PEERS / "ispc" / "tasks.c", obj, "-o", library], check=True)
        function = ctypes.CDLL(str(library))[name]
    arrays = [_aligned_copy(buffer.initial) for buffer in case.buffers]
    launch = partial(function, case.params, *(array.ctypes.data_as(ctypes.c_void_p) for array in arrays))
    return _driven(" ".join([version, *command[1:]]), launch, lambda: None, arrays.__getitem__)


def nvcc(name: str, case: Case) -> Kernel:
    """CUDA C compiled by nvcc and launched through CuPy."""
    import cupy

    kernel = cupy.RawKernel((PEERS / "cuda" / f"{name}.cu").read_text(), name, options=("-O3",), backend="nvcc")
    arrays = [cupy.asarray(buffer.initial) for buffer in case.buffers]
    launch = partial(kernel, case.groups, case.workgroup, (_struct(case.params), *arrays))
    device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    description = f"CuPy {cupy.__version__}, {device}, nvcc -O3"
    return _driven(description, launch, cupy.cuda.runtime.deviceSynchronize, lambda index: arrays[index].get())


Runner = Callable[[str, Case], Kernel]

RUNNERS: dict[str, Runner] = {
    **{device: partial(program, device, "wgsl") for device in ("cpu", "cuda", "wgpu")},
    **{f"rust-{device}": partial(program, device, "rust") for device in ("cpu", "cuda", "wgpu")},
    **{peer: partial(program, peer, "wgsl") for peer in ("plain-wgpu", "unchecked-wgpu")},
    **{f"cpu-{form}": partial(program, "cpu", "wgsl", KERNEL_CPU_FORM=form) for form in ("avx2", "portable")},
    "cpu-1-thread": partial(program, "cpu", "wgsl", KERNEL_CPU_THREADS="1"),
    "opencl": opencl,
    "ispc-avx512": partial(ispc, "avx512skx-i32x16"),
    "ispc-avx2": partial(ispc, "avx2-i32x16"),
    "nvcc": nvcc,
}
