"""The benchmark's kinds of workload, as graphs for ONNX Runtime."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from workloads import EPSILON, Workload

OPSET = 23
IR_VERSION = 11


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, name: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(name, inputs, [output], **attributes))
        return output

    def constant(self, value: Any, dtype: Any = None) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name


def formula(g: Graph, w: Workload, x: list[str]) -> str:
    op, axis, shape = g.op, w["axis"], w["inputs"][0]["shape"]

    def integers(*values: int) -> str:
        return g.constant(values, np.int64)

    def chain() -> str:
        return op("Mul", op("Sigmoid", op("Add", op("Mul", x[0], x[1]), x[2])), x[3])

    def normalise(epsilon: float) -> str:
        centred = op("Sub", x[0], op("ReduceMean", x[0], integers(axis)))
        variance = op("ReduceMean", op("Mul", centred, centred), integers(axis))
        return op("Div", centred, op("Sqrt", op("Add", variance, g.constant(epsilon, w["dtype"]))))

    match w["kind"]:
        case "tiny":
            return op("Add", *x)
        case "chain":
            return chain()
        case "chain_sum":
            return op("ReduceSum", chain(), keepdims=0)
        case "views":
            stepped = op("Slice", x[1], integers(0), integers(2**62), integers(1), integers(2))
            return op("Add", op("Mul", x[0], stepped), x[2])
        case "planes":
            planes = op("Cast", op("Transpose", x[0], perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
            return op("Mul", planes, g.constant(1 / 255, np.float32))
        case "transpose":
            return op("Transpose", x[0])
        case "sum":
            return op("ReduceSum", x[0], integers(axis), keepdims=0)
        case "softmax":
            return op("Softmax", x[0], axis=axis)
        case "layer_norm" if axis == len(shape) - 1:
            return op("LayerNormalization", x[0], g.constant(np.ones(shape[-1]), w["dtype"]), epsilon=EPSILON)
        case "layer_norm":
            return normalise(EPSILON)
        case "add_layer_norm":
            return op("LayerNormalization", op("Add", x[0], x[1]), x[2], x[3], epsilon=EPSILON)
        case "standardize":
            return normalise(0)
        case "matmul":
            return op("MatMul", *x)
        case "linear_gelu":
            return op("Gelu", op("Add", op("MatMul", x[0], x[1]), x[2]))
        case "conv":
            settings = {"strides": [w["stride"]] * 2, "dilations": [w["dilation"]] * 2, "pads": w["padding"] * 2}
            y = op("Conv", op("Transpose", x[0], perm=[0, 3, 1, 2]), x[1], x[2], group=w["groups"], **settings)
            return op("Transpose", op("Relu", y), perm=[0, 2, 3, 1])
        case "attention":
            return op("Attention", *x, is_causal=int(w["causal"]))
    raise KeyError(w["kind"])


def load(w: Workload, inputs: list[Any], like: Any, threads: int) -> Callable[[], Any]:
    """Returns a call that computes the workload into one array, shaped like the one given."""
    g = Graph()
    feeds: dict[str, Any] = {}
    operands = []
    for spec, array in zip(w["inputs"], inputs, strict=True):
        name = g.constant(array) if spec["weight"] else f"input{len(feeds)}"
        if not spec["weight"]:
            feeds[name] = array
        axes = list(range(array.ndim))
        operands.append(g.op("Transpose", name, perm=axes[:-2] + axes[:-3:-1]) if spec["transposed"] else name)
    output = formula(g, w, operands)

    def describe(name: str, array: Any) -> Any:
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)

    arguments = [describe(name, array) for name, array in feeds.items()]
    graph = helper.make_graph(g.nodes, w["name"], arguments, [describe(output, like)], g.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return bind(model.SerializeToString(), feeds, like, threads)


def bind(model: bytes | str, feeds: dict[str, Any], like: Any, threads: int) -> Callable[[], Any]:
    """Returns a call that runs a model, or the one in a file, into one array shaped like the one given."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    result = np.empty_like(like)
    binding = session.io_binding()
    for name, array in feeds.items():
        binding.bind_cpu_input(name, array)
    binding.bind_output(session.get_outputs()[0].name, "cpu", 0, result.dtype, result.shape, result.ctypes.data)

    def call() -> Any:
        session.run_with_iobinding(binding)
        return result

    return call


def version() -> str:
    return f"ONNX Runtime {onnxruntime.__version__}"
