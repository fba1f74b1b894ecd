"""Write arrays.jsonl: forms of the array operators that Debian's node tests lack.

The results are ONNX Runtime's, or those of ONNX's reference evaluator where a case says so.
"""

from typing import Any

import numpy as np
from cases import Array, case, draw, floats, octets, positive, rng, write

FAR = 2**63 - 1


def ints(values: Any, kind: str = "int64") -> Array:
    return np.array(values, kind)


def elementwise() -> None:
    for exponent in [2, 3, -1, 0.5, -0.5, 1.5]:
        case("Pow", 15, positive(3), floats(exponent).reshape(1, 1))
    case("Pow", 15, draw(4), ints([0, 1, 2, 3]))
    case("Pow", 15, ints([4, 9, 3, -2, 1024, 7], "int32"), floats(0.5, 0.5, 13, 3, 0.25, 0.5))
    case("Mod", 28, floats(-4.5, 4.5, -4.5, 3), floats(2, -2, -2, 1.5), reference=True)
    case("Clip", 7, draw(6), min=-0.5)
    case("Clip", 13, floats(-5, 9), None, floats(6).reshape(()))
    case("Clip", 13, draw(4), floats(1).reshape(()), floats(-1).reshape(()))
    for op in ["Min", "Max", "Sum", "Mean"]:
        case(op, 13, draw(2, 1), draw(3), draw(1))
    for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        case(op, 18, octets("int8", 2, 2), octets("int8", 2))
    case("BitwiseNot", 18, octets("uint8", 3))
    case(
        "BitShift", 28, ints([-8, -8, 8, 8], "int32"), ints([1, 40, -1, 2], "int32"), direction="RIGHT", reference=True
    )
    case("BitCast", 26, octets("uint8", 4), to=3, reference=True)
    case("Log1p", 29, positive(3), reference=True)
    case("Expm1", 29, draw(3), reference=True)


def shapes() -> None:
    x = draw(2, 1, 3)
    case("Shape", 15, x, start=2, end=1)
    case("Reshape", 14, x, ints([0, -1]))
    case("Flatten", 13, x, axis=3)
    case("Squeeze", 11, x, axes=[-2])
    case("Squeeze", 13, x)
    case("Unsqueeze", 13, x, ints([-1, 0]))
    case("Expand", 13, x, ints([2, 1]))
    case("Tile", 13, x, ints([1, 2, 2]))
    case("Tile", 13, x, ints([0, 2, 1]))
    case("SpaceToDepth", 28, draw(1, 2, 2, 4), blocksize=2, mode="CRD", reference=True)
    case("DepthToSpace", 13, draw(1, 8, 1, 2), blocksize=2, mode="CRD")
    case("Trilu", 14, draw(2, 3), ints(-FAR))
    case("Trilu", 14, draw(2, 2, 3), ints(1), upper=0)
    case("EyeLike", 9, draw(3, 2), k=-1)
    case("OneHot", 11, ints([[0, -1], [3, -4]]), ints(3), floats(-1, 2), axis=1)
    case("Range", 11, ints(10), ints(3), ints(-3))
    case("Range", 11, ints(3), ints(3), ints(1))
    case("Range", 11, *(floats(v).reshape(()) for v in (-1, 0.5, 0.25)))


def slices() -> None:
    x = draw(2, 7)
    case("Concat", 13, x, draw(2, 0), draw(2, 1), axis=-1)
    case("Split", 11, x, outputs=2, axis=-1, split=[2, 5])
    case("Split", 18, x, outputs=3, axis=1, num_outputs=3)
    case("Split", 18, x, ints([0, 2]), outputs=2)
    case("Slice", 9, x, starts=[1, -3], ends=[9, -1])
    for start, end, step in [(-1, -FAR - 1, -2), (-99, -99, -1), (2, 1, 1), (1, 99, 99), (99, 2, -3)]:
        case("Slice", 13, x, ints([start]), ints([end]), ints([-1]), ints([step]))
    case("Slice", 13, draw(0), ints([-1]), ints([-9]), ints([0]), ints([-1]))
    case("Pad", 10, draw(2, 2), pads=[1, 0, 0, 1], value=1.5)
    case("Pad", 18, draw(3), ints([-4, 2]), floats(9).reshape(()), reference=True)
    for mode in ["constant", "edge", "reflect", "wrap"]:
        case(
            "Pad",
            19,
            draw(2, 3),
            ints([2, 1] if mode == "reflect" else [7, 5]),
            None,
            ints([-1]),
            mode=mode,
            reference=True,
        )
        case("Pad", 19, draw(2, 5), ints([1, -1, 0, 2]), mode=mode)
    case("CenterCropPad", 18, draw(5, 2), ints([5, 2]), axes=[-1, 0])


def indexing() -> None:
    x = draw(3, 4)
    case("Gather", 13, x, ints(-1, "int32"), axis=1)
    case("GatherElements", 13, x, ints([[3, -1], [0, 1]]), axis=1)
    case("GatherND", 13, x, ints([[-1, -2], [0, 3]]))
    case("GatherND", 13, draw(2, 3, 2), ints([[[2], [-3]], [[1], [1]]]), batch_dims=1)
    case("ReverseSequence", 10, x, ints([4, 1, 2]), batch_axis=0, time_axis=1)
    for reduction in ["add", "mul", "min", "max"]:
        case("ScatterElements", 18, x, rng.integers(-4, 4, (3, 9)), draw(3, 9), axis=1, reduction=reduction)
        case("ScatterElements", 18, x, ints([[1, -2], [1, 0], [-2, 1]]), draw(3, 2), reduction=reduction)
        case("ScatterND", 18, x, ints([[2], [0], [-1], [2], [2]]), draw(5, 4), reduction=reduction)
    case("ScatterND", 11, x, ints([[[0, -1]], [[2, 1]]]), draw(2, 1))
    case("ScatterND", 29, ints([-3, 4, 1]), ints([[0], [1], [0]]), ints([-1, 1, 0]), reduction="mean", reference=True)
    case("ScatterElements", 29, draw(3), ints([0, 2, 0]), draw(3), reduction="mean", reference=True)
    case("TensorScatter", 24, draw(2, 3, 1), draw(2, 2, 1), ints([2, 0]), mode="circular", reference=True)
    case("TopK", 9, x, outputs=2, k=2, axis=0)
    case("TopK", 11, ints([3, 1, 1, 2]), ints([3]), outputs=2, largest=0)
    case("Compress", 11, x, np.array([False, True, True]), axis=-1)
    case("NonZero", 13, floats(0, 0))
    for ordered in [0, 1]:
        case("Unique", 11, floats(2, -1, 2, 0, -1, 2), outputs=4, sorted=ordered)
        case("Unique", 11, rng.integers(-1, 1, (3, 9, 1)).astype(np.float32), outputs=4, sorted=ordered, axis=1)


def reductions() -> None:
    for name in ["Sum", "Prod", "Min", "Max", "Mean", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]:
        op = "Reduce" + name
        case(op, 18, positive(2, 2, 3), ints([-1, 0]), keepdims=0)
        case(op, 18, positive(3), ints([]), noop_with_empty_axes=1, reference=True)
        if name != "Mean":
            case(op, 18, draw(2, 0), ints([1]), reference=True)
    case("ReduceMean", 13, ints([[-7, 2], [7, 4]], "int32"), axes=[1])
    case("ReduceL2", 13, ints([3, 4], "int32"))
    case("ReduceMax", 20, np.array([[True, False], [False, False]]), ints([1]))
    case("ArgMin", 13, floats(1, 0, 0, 2), select_last_index=1, keepdims=0)
    case("CumSum", 14, draw(3, 2), ints(0), exclusive=1, reverse=1)
    case("CumProd", 26, draw(2, 3), ints(-1), exclusive=1, reference=True)


def products() -> None:
    case("MatMul", 13, draw(3), draw(2, 3, 2))
    case("MatMul", 13, ints([[1, -2]], "int32"), ints([3, 4], "int32"))
    case("Gemm", 13, draw(3, 2), draw(4, 3), draw(2, 1), transA=1, transB=1, alpha=0.5, beta=2.0)
    case("Gemm", 29, draw(2, 3, 2), draw(3, 2), draw(2), transA=1, reference=True)
    case("Einsum", 12, draw(2, 2, 3), draw(3, 2), equation="...ij, jk -> ...ki")


def signals() -> None:
    case("DFT", 20, draw(2, 5, 1), ints(8), onesided=1, reference=True)
    case("DFT", 20, draw(11, 1, 2), None, ints(0), inverse=1, reference=True)
    case("DFT", 20, draw(1, 4, 2), inverse=1, onesided=1, reference=True)
    case("DFT", 17, draw(1, 6, 2), ints(3), reference=True)
    case("STFT", 17, draw(1, 9, 1), ints(2), positive(4))
    case("STFT", 17, draw(2, 5, 2), ints(2), None, ints(3), onesided=0, reference=True)


for family in [elementwise, shapes, slices, indexing, reductions, products, signals]:
    family()
write("arrays.jsonl")
