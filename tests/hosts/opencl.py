"""A host for OpenCL's SPIR-V that knows only the JSON record.

The arguments are pairs of a launch file and a record. A launch file may expect a "fault" in place of words.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl

cl: Any = pyopencl


def run(queue: Any, launch: dict[str, Any], record_path: Path) -> list[str]:
    """Runs one launch, and describes what is not as expected."""
    record = json.loads(record_path.read_text())
    program = cl.Program(queue.context, record_path.with_name(record["file"]).read_bytes()).build()
    kernel = cl.Kernel(program, record["entry"])
    buffers: dict[str | None, tuple[Any, Any]] = {}
    for slot in record["slots"]:
        name = None if slot["role"] == "fault" else record["bindings"][slot["resource"]]["name"]
        words = np.array([0] if name is None else launch["buffers"][name]["words"], np.uint32)
        buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words)
        buffers[name] = (words, buffer)
        kernel.set_arg(slot["index"], buffer)
        if name is not None:
            kernel.set_arg(slot["index"] + 1, np.uint32(words.nbytes))
    size = record["workgroup_size"]
    cl.enqueue_nd_range_kernel(queue, kernel, [a * b for a, b in zip(launch["workgroups"], size, strict=True)], size)

    wrong = []
    for name, (words, buffer) in buffers.items():
        cl.enqueue_copy(queue, words, buffer)
        if name is None:
            fault = record["faults"][words[0] - 1] if words[0] else None
            if fault != launch.get("fault"):
                wrong.append(f"the fault is {fault}")
        elif name in launch["expect"] and words.tolist() != launch["expect"][name]:
            wrong.append(f"`{name}` is {words.tolist()}, not {launch['expect'][name]}")
    return wrong


def main() -> int:
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    queue = cl.CommandQueue(cl.Context([next(device for device in devices if "SPIR-V" in device.il_version)]))
    status = 0
    for launch, record in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        for wrong in run(queue, json.loads(Path(launch).read_text()), Path(record)):
            print(f"{record}: {wrong}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
