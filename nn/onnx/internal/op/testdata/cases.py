"""What the scripts that make fixtures share."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import helper
from onnx.reference import ReferenceEvaluator

Array = NDArray[Any]
rng = np.random.default_rng(6)
lines: list[str] = []


def draw(*shape: int) -> Array:
    """Return floats that are short in decimal and exact in any type."""
    return np.asarray(rng.integers(-8, 9, shape) / 4, np.float32)


def positive(*shape: int) -> Array:
    return np.asarray(abs(draw(*shape)) + 0.25, np.float32)


def octets(kind: str, *shape: int) -> Array:
    return np.asarray(rng.integers(0, 256, shape)).astype(kind)


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def encode(x: Array | None) -> dict[str, Any] | None:
    if x is None:
        return None
    values = (
        [f"{v:.6g}" for v in x.astype(np.float64).ravel()] if x.dtype.kind == "f" else map(str, x.astype(int).ravel())
    )
    return {"type": x.dtype.name, "shape": x.shape, "values": " ".join(values)}


def case(
    op: str, opset: int, *inputs: Array | None, outputs: int = 1, reference: bool = False, **attributes: Any
) -> None:
    feeds = {f"x{i}": x for i, x in enumerate(inputs) if x is not None}
    names = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, ["" if x is None else f"x{i}" for i, x in enumerate(inputs)], names, **attributes)
    ports = [
        helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feeds.items()
    ]
    graph = helper.make_graph([node], op, ports, [helper.make_empty_tensor_value_info(n) for n in names])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    runner: Any = ReferenceEvaluator(model) if reference else onnxruntime.InferenceSession(model.SerializeToString())
    results = [encode(np.asarray(y)) for y in runner.run(None, feeds)]
    row = {
        "op": op,
        "opset": opset,
        "attributes": attributes,
        "inputs": [encode(x) for x in inputs],
        "outputs": results,
    }
    lines.append(json.dumps(row, separators=(",", ":")))


def write(name: str) -> None:
    Path(__file__).with_name(name).write_text("\n".join(lines) + "\n")
