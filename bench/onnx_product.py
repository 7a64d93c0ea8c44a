"""Times the exported matrix product on onnxruntime, beside a graph that is one MatMul.

    python onnx_product.py

CARGO_KERNEL names the command.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from timeit import timeit

import numpy as np
import onnx
import onnxruntime

LAUNCH = Path(__file__).parents[1] / "tests/cases/onnx/matrix_product.json"
DIRECT = """<ir_version: 8, opset_import: ["": 18]>
direct (float[256, 256] a, float[256, 256] b) => (float[256, 256] c) { c = MatMul(a, b) }"""


def milliseconds(model: bytes) -> float:
    options, rng = onnxruntime.SessionOptions(), np.random.default_rng(1)
    options.intra_op_num_threads = 1
    runner = onnxruntime.InferenceSession(model, options)
    inputs = {it.name: rng.random(it.shape, np.float32) for it in runner.get_inputs()}
    return min(timeit(lambda: runner.run(None, inputs), number=5) for _ in range(200)) / 5 * 1e3


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "product.onnx")
        subprocess.run([os.environ["CARGO_KERNEL"], "onnx", LAUNCH, "--out", out], check=True)
        exported = milliseconds(out.read_bytes())
    direct = milliseconds(onnx.parser.parse_model(DIRECT).SerializeToString())
    print(f"exported {exported:.3f} ms, direct {direct:.3f} ms: {exported / direct:.2f} times")
