"""Write fixtures.npz: the inputs of the op tests, and what NumPy, SciPy and PyTorch make of them.

Each result has a row of the same name in fixtures_test.go. Float inputs are exact in every float
type, and their results are computed in float64, so one fixture serves all four.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import special

Array = NDArray[Any]
rng = np.random.default_rng(1)
inf, nan = np.inf, np.nan


def draw(*shape: int) -> Array:
    """Return multiples of 1/32 in (-4, 4), which even bfloat16 holds exactly."""
    return rng.integers(-127, 128, shape) / 32


def t(array: Array) -> torch.Tensor:
    return torch.from_numpy(array)


def replaced(array: Array, index: Any, value: Any) -> Array:
    array = array.copy()
    array[index] = value
    return array


# v holds the special cases of elementwise ops, and a and b broadcast to every pair of a few.
v = np.array([-inf, -80, -9, -2.5, -1, -0.75, -(2**-10), -0.0, 0, 2**-10, 0.5, 1, 1.5, 7, 80, inf, nan])
finite = v[np.isfinite(v)]
b = np.array([-inf, -7, -2, -0.5, -0.0, 0, 0.75, 1, 3, inf, nan])
a = b[:, None]
x, y = draw(2, 3, 5), draw(3, 1)
ties = np.array([[3, 7, 7, 1], [2, nan, 9, nan], [0, 0, 0, 0]])
masked = np.array([[-inf, -inf], [-inf, 1], [inf, 0], [1024, 1024]])
gamma, beta, matrix = draw(5), draw(5), draw(5, 4)
image, filters, bias = draw(2, 4, 6, 5), draw(2, 4, 3, 2), draw(2)
j = np.array([-128, -7, -2, -1, 0, 1, 2, 7, 127])
i = j[:, None]
counts = np.array([0, 1, 3, 7])
index = rng.integers(-5, 5, (2, 3, 4))
updates = draw(2, 3, 4)

inputs = {
    "v": v, "finite": finite, "a": a, "b": b, "x": x, "y": y, "ties": ties, "masked": masked,
    "gamma": gamma, "beta": beta, "matrix": matrix, "image": image, "filters": filters, "bias": bias,
    "i": i, "j": j, "counts": counts, "index": index, "updates": updates,
}  # fmt: skip


def elementwise() -> dict[str, Any]:
    return {
        "add": a + b,
        "sub": a - b,
        "mul": a * b,
        "div": a / b,
        "neg": -v,
        "add_scalar": v + 3,
        "sub_scalar": v - 3,
        "mul_scalar": v * 3,
        "div_scalar": v / 3,
        "sub_from": 3 - v,
        "div_into": 3 / v,
        "compare": [a == b, a != b, a < b, a <= b, a > b, a >= b],
        "compare_scalar": [v == 1, v != 1, v < 1, v <= 1, v > 1, v >= 1],
        "classify": [np.isnan(v), np.isinf(v), np.isfinite(v)],
        "logic": [(a < 1) & (b < 1), (a < 1) | (b < 1), (a < 1) ^ (b < 1), ~(a < b)],
        "where": np.where(a < b, a, 2),
        "abs": np.abs(v),
        "sign": np.where(v == 0, v, np.sign(v)),
        "square": np.square(v),
        "minimum": np.minimum(x, y),
        "maximum": np.maximum(x, y),
        "clamp": np.clip(v, -1, 1.5),
        "rem": np.fmod(a, b),
        "mod": a % b,
        "floor_div": a // b,
        "pow": np.power(a, b),
        "pow_scalar": [np.power(b, np.full(b.shape, e)) for e in (0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 1.25)],
        "sqrt": np.sqrt(v),
        "rsqrt": 1 / np.sqrt(v),
        "exp": np.exp(v),
        "exp2": np.exp2(v),
        "expm1": np.expm1(v),
        "log": np.log(v),
        "log2": np.log2(v),
        "log10": np.log10(v),
        "log1p": np.log1p(v),
        "sin": np.sin(v),
        "cos": np.cos(v),
        "tan": np.tan(v),
        "asin": np.arcsin(v),
        "acos": np.arccos(v),
        "atan": np.arctan(v),
        "atan2": np.arctan2(a, b),
        "sinh": np.sinh(v),
        "cosh": np.cosh(v),
        "tanh": np.tanh(v),
        "asinh": np.arcsinh(v),
        "acosh": np.arccosh(v),
        "atanh": np.arctanh(v),
        "erf": special.erf(v),
        "erfc": special.erfc(v),
        "floor": np.floor(v),
        "ceil": np.ceil(v),
        "trunc": np.trunc(v),
        "round": np.round(v),
        "relu": np.maximum(v, 0) + 0.0,
        "leaky_relu": F.leaky_relu(t(v)),
        "elu": F.elu(t(v), 0.5),
        "sigmoid": special.expit(v),
        "silu": F.silu(t(finite)),
        "softplus": np.logaddexp(0, v),
    }


def accumulating() -> dict[str, Any]:
    padded = np.pad(image, ((0, 0), (0, 0), (1, 2), (0, 1)))
    return {
        "gelu": F.gelu(t(finite)),
        "gelu_tanh": F.gelu(t(finite), approximate="tanh"),
        "sum": x.sum(),
        "sum_axes": x.sum((0, -1), keepdims=True),
        "sum_no_axes": x.sum(()),
        "prod": x.prod(1),
        "mean": x.mean(-1),
        "var": x.var((0, 2)),
        "std": x.std(1, ddof=1, keepdims=True),
        "min": ties.min(1),
        "max": ties.max(0),
        "argmin": ties.argmin(1),
        "argmax": ties.argmax(1, keepdims=True),
        "argmax_flat": x.argmax(),
        "argmin_axes": x.transpose(1, 0, 2).reshape(3, -1).argmin(1),
        "count": np.count_nonzero(ties, 1),
        "any": ties.any(1),
        "all": (x < 3).all(-1),
        "softmax": special.softmax(x, -1),
        "softmax_axes": special.softmax(x, (0, 1)),
        "softmax_masked": t(masked).softmax(-1),
        "log_softmax": special.log_softmax(x, 1),
        "log_sum_exp": special.logsumexp(x, 0),
        "log_sum_exp_masked": t(masked).logsumexp(1),
        "layer_norm": F.layer_norm(t(x), (5,), t(gamma), t(beta)),
        "layer_norm_axes": F.layer_norm(t(x), (3, 5), eps=0.25),
        "matmul": x @ matrix,
        "matmul_row": gamma @ matrix,
        "matmul_column": x @ gamma,
        "matmul_dot": gamma @ beta,
        "conv2d": F.conv2d(t(image), t(filters)),
        "conv2d_options": F.conv2d(t(image), t(filters[:, :2]), t(bias), (2, 1), (1, 2), (1, 2), 2),
        "conv2d_asymmetric": F.conv2d(t(padded), t(filters), stride=2),
    }


def arranging() -> dict[str, Any]:
    positions = t(index % 5)
    scattered = x.copy()
    for k in range(index.shape[2]):  # one at a time, so that the last duplicate wins
        np.put_along_axis(scattered, index[..., k : k + 1], updates[..., k : k + 1], 2)
    return {
        "reshape": x.reshape(5, -1),
        "transpose": x.T,
        "permute": x.transpose(1, -1, 0),
        "broadcast": np.broadcast_to(y, (2, 3, 2)),
        "squeeze": y.squeeze(),
        "unsqueeze": np.expand_dims(y, (0, -1)),
        "slice": x[-1, 1:, :-1:2],
        "slice_backwards": x[::-1, 9:0:-2, -2:-9:-1],
        "slice_ellipsis": x[None, ..., 2, None],
        "slice_empty": x[:, 2:1],
        "slice_offset": x[1, ::2, 2:4],
        "replace": replaced(x, np.s_[1, :, 1:3], y),
        "replace_stepped": replaced(x, np.s_[1:, ::-1, ::2], y),
        "replace_offset": replaced(x, np.s_[..., 2:4], y),
        "replace_offset_row": replaced(x, np.s_[0, :, 2:4], y),
        "flip": np.flip(x, (0, 2)),
        "pad": np.pad(y, (1, 2)),
        "pad_fill": np.pad(y, ((0, 0), (2, 0)), constant_values=-1.5),
        "concat": np.concatenate([x, updates], -1),
        "stack": np.stack([gamma, beta], 1),
        "split": np.split(x, [1, 3], 2)[1],
        "take": np.take(x, index[0], 2),
        "gather": np.take_along_axis(x, index, 2),
        "scatter": scattered,
        "scatter_add": t(x).scatter_add(2, positions, t(updates)),
        "arange": np.arange(-1, 2, 0.3),
        "linspace": np.linspace(5, -2, 12),
        "eye": np.eye(3),
    }


def integer() -> dict[str, Any]:
    """These are computed in int64. The test wraps them to each signed type."""
    return {
        "int_div": np.where(j == 0, 0, np.trunc(i / j)).astype(np.int64),
        "int_rem": np.fmod(i, j),
        "int_mod": i % j,
        "int_floor_div": i // j,
        "int_pow": i**counts,
        "int_cube": j**3,
        "int_sign": np.sign(j),
        "int_abs": np.abs(j),
        "int_clamp": np.clip(j, -2, None),
        "int_bits": [i & j, i | j, i ^ j, ~(i + j)],
        "int_shift_left": i << counts,
        "int_shift_right": i >> counts,
        "int_sum": (i * j).sum(0),
        "int_argmax": np.minimum(i, j).argmax(1),
        "int_matmul": i @ i.T,
        "int_arange": np.arange(100, -100, -33),
    }


def main() -> None:
    with np.errstate(all="ignore"):
        results = elementwise() | accumulating() | arranging() | integer()
    arrays: dict[str, Any] = {f"in_{name}": array for name, array in inputs.items()}
    arrays |= {name: np.asarray(array) for name, array in results.items()}
    np.savez_compressed(Path(__file__).with_name("fixtures.npz"), **arrays)


if __name__ == "__main__":
    main()
