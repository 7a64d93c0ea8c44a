"""Exports launches with `cargo kernel onnx`, and runs the models on onnxruntime.

    python graphs.py CARGO_KERNEL

With no arguments it only loads its packages.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "bench"))
import workloads

Arrays = dict[str, NDArray[Any]]
ELEMENTS = {"tensor(float)": np.float32, "tensor(int32)": np.int32, "tensor(uint32)": np.uint32}
GENERAL = {"Gather", "ScatterElements", "Loop"}


def references(x: Arrays) -> dict[str, Any]:
    """What each kernel of `cases/onnx` gives, as a function of no arguments."""
    a = x["a"].astype(np.float64)

    def layer_norm() -> NDArray[Any]:
        rows = a.reshape(-1, 16)
        return np.asarray((rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-3))

    return {
        "reversed_difference": lambda: x["b"] - a,
        "mean": lambda: (a + x["b"]) / 2,
        "shifted_sum": lambda: a[1:] + x["b"],
        "raised_floor": lambda: np.maximum(a, 5),
        "relu": lambda: np.maximum(a, 0),
        "sigmoid": lambda: 1 / (1 + np.exp(-a)),
        "doubled_tanh": lambda: 2 * np.tanh(a),
        "triple_sum": lambda: a + x["b"] + x["c"],
        "fir": lambda: np.correlate(a, x["taps"]),
        "sum_of_squares": lambda: a @ a,
        "layer_norm": layer_norm,
        "transpose": lambda: a.reshape(12, 20).T,
        "matrix_product": lambda: a.reshape(256, 256) @ x["b"].reshape(256, 256),
    }


def export(launch: Path, folder: Path) -> onnx.ModelProto | None:
    """The checked model, or None if the launch is refused at a line of its kernel."""
    out = folder / "model.onnx"
    done = subprocess.run([sys.argv[1], "onnx", launch, "--out", out], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        assert done.returncode == 1 and re.search(r"\.(wgsl|rs):\d+:\d+", done.stderr), done.stderr
        print(f"{launch.stem}: {done.stderr.splitlines()[0]}")
        return None
    model = onnx.load(out)
    onnx.checker.check_model(model, full_check=True)
    return model


def run(model: onnx.ModelProto, given: Arrays) -> Arrays:
    """Every buffer after the launch."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    inputs = {
        it.name: given[it.name].view(ELEMENTS[it.type]).reshape(-1 if it.shape else ()) for it in session.get_inputs()
    }
    names = [it.name.removesuffix("_out") for it in session.get_outputs()]
    return given | dict(zip(names, session.run(None, inputs), strict=True))


def operators(model: onnx.ModelProto) -> list[str]:
    return [node.op_type for node in model.graph.node]


def check_exact_cases(folder: Path) -> None:
    translated = 0
    for launch in sorted((ROOT / "tests/cases/run").glob("*.json")):
        if (model := export(launch, folder)) is None:
            continue
        case = json.loads(launch.read_text())
        found = run(model, {name: np.array(it["words"], np.uint32) for name, it in case["buffers"].items()})
        for name, words in case["expect"].items():
            np.testing.assert_array_equal(found[name].view(np.uint32), words, f"{launch.stem}: {name}")
        translated += 1
    print(f"{translated} cases translate")
    assert translated >= 15


def check_workload(name: str, kernel: Path, names: list[str], folder: Path) -> bool:
    case, launch = workloads.build(name, "small"), folder / f"{name}.json"
    given = {name: buffer.initial for name, buffer in zip(names, case.buffers, strict=True)}
    buffers = {name: array.view(np.uint32).ravel().tolist() for name, array in given.items()}
    buffers["params"] = np.frombuffer(case.params + bytes(-len(case.params) % 16), np.uint32).tolist()
    options = {"inputs": ["params.a"], "require": "dense"} if name == "saxpy" else {}
    launch.write_text(
        json.dumps({"kernel": str(kernel), "workgroups": case.groups, "buffers": buffers, "onnx": options})
    )
    if (model := export(launch, folder)) is None:
        return False
    found = run(model, given | {"params.a": np.array(buffers["params"][1:2], np.uint32)})
    case.verify(lambda index: found[names[index]])
    return True


def check_workloads(folder: Path) -> None:
    for name in workloads.GROUPS["tuned"]:
        kernel = ROOT / f"bench/kernels/wgsl/{name}.wgsl"
        names = re.findall(r"var<storage[^>]*> (\w+)", kernel.read_text())
        assert check_workload(name, kernel, names, folder), name


def check_lookalikes(folder: Path) -> None:
    """Kernels that resemble a well-known operator, and mostly are not it."""
    rng, known = (
        np.random.default_rng(1),
        {"relu": "Relu", "sigmoid": "Sigmoid", "matrix_product": "MatMul", "sum_of_squares": "MatMul"},
    )
    for launch in sorted((ROOT / "tests/cases/onnx").glob("*.json")):
        case, model = json.loads(launch.read_text()), export(launch, folder)
        assert model is not None, launch
        # An open length is tried at another than the launch's.
        growth, scale = 13 * ("length" in case["onnx"]), 0.05 if launch.stem == "layer_norm" else 8
        given = {
            name: rng.uniform(-scale, scale, it["zeros"] + growth).astype("f4") for name, it in case["buffers"].items()
        }
        expected = np.ravel(references(given)[launch.stem]())
        np.testing.assert_allclose(
            run(model, given)["out"], expected, 0, 1e-5 * abs(expected).max(), err_msg=launch.stem
        )
        assert "require" not in case["onnx"] or not GENERAL & set(operators(model))
        named = [it for it in operators(model) if it in known.values()]
        assert named == [it for stem, it in known.items() if stem == launch.stem], (launch.stem, named)


if __name__ == "__main__" and len(sys.argv) > 1:
    onnxruntime.set_default_logger_severity(3)
    with tempfile.TemporaryDirectory() as scratch:
        for check in (check_lookalikes, check_workloads, check_exact_cases):
            check(Path(scratch))
