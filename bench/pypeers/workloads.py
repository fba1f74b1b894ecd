"""The benchmark's kinds of workload, as a user of PyTorch would write them.

The Go program defines each workload's shapes and dtype: see package protocol.
"""

from collections.abc import Callable
from typing import Any, TypedDict

import media
import torch
import torch.nn.functional as F

EPSILON = 1e-5
# The kinds that are whole models. The shapes of the one that generates text change with each token,
# so it is not exported, compiled or recorded.
GENERATOR = "distilgpt2"
NETWORKS = "resnet18", "minilm", GENERATOR


class Input(TypedDict):
    shape: list[int]
    deviation: float
    weight: bool
    transposed: bool


class Workload(TypedDict):
    name: str
    kind: str
    dtype: str
    inputs: list[Input]
    axis: int
    stride: int
    padding: list[int]
    dilation: int
    groups: int
    causal: bool
    onnx: bool


def make_inputs(w: Workload, device: str) -> list[Any]:
    """Returns the inputs as they lie in memory."""
    torch.manual_seed(1)
    dtype = getattr(torch, w["dtype"])
    if not dtype.is_floating_point:
        return [torch.randint(0, 256, i["shape"], dtype=dtype, device=device) for i in w["inputs"]]
    inputs = [torch.randn(i["shape"], dtype=dtype, device=device) * i["deviation"] for i in w["inputs"]]
    if w["kind"] == "conv":
        inputs[1] = inputs[1].contiguous(memory_format=torch.channels_last)
    return inputs


def formula(w: Workload) -> Callable[..., Any]:
    axis = w["axis"]

    def chain(a: Any, b: Any, c: Any, d: Any) -> Any:
        return torch.sigmoid(a * b + c) * d

    def planes(x: Any) -> Any:
        return x.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format).mul_(1 / 255)

    def layer_norm(x: Any) -> Any:
        if axis == x.dim() - 1:
            return F.layer_norm(x, x.shape[-1:], eps=EPSILON)
        mean = x.mean(axis, keepdim=True)
        centred = x - mean
        return centred * torch.rsqrt((centred * centred).mean(axis, keepdim=True) + EPSILON)

    def conv(x: Any, filters: Any, bias: Any) -> Any:
        y = F.conv2d(x.permute(0, 3, 1, 2), filters, bias, w["stride"], w["padding"], w["dilation"], w["groups"])
        return y.relu_().permute(0, 2, 3, 1)

    def attention(q: Any, k: Any, v: Any, mask: Any = None) -> Any:
        return F.scaled_dot_product_attention(q, k, v, attn_mask=mask, is_causal=w["causal"])

    formulas: dict[str, Callable[..., Any]] = {
        "tiny": torch.add,
        "chain": chain,
        "chain_sum": lambda a, b, c, d: chain(a, b, c, d).sum(),
        "views": lambda a, b, c: b[:, ::2] * a + c,  # the first operand decides the result's layout
        "planes": planes,
        "transpose": lambda x: x.T,
        "sum": lambda x: x.sum(axis),
        "softmax": lambda x: x.softmax(axis),
        "layer_norm": layer_norm,
        "add_layer_norm": lambda x, r, scale, bias: F.layer_norm(x + r, scale.shape, scale, bias, EPSILON),
        "standardize": lambda x: (x - x.mean(0)) / x.std(0, correction=0),
        "matmul": torch.matmul,
        "linear_gelu": lambda x, weights, bias: F.gelu(F.linear(x, weights.T, bias)),
        "conv": conv,
        "attention": attention,
    }
    return formulas[w["kind"]]


class Model(torch.nn.Module):  # type: ignore[misc]
    """A workload whose weights are parameters, so that the compiler may pack them."""

    def __init__(self, w: Workload, inputs: list[Any]) -> None:
        super().__init__()
        pairs = list(zip(w["inputs"], inputs, strict=True))
        self.formula = media.formula(w["kind"], inputs) if w["kind"] in media.LIBRARIES else formula(w)
        self.layout = [(i["weight"], i["transposed"]) for i in w["inputs"]]
        self.weights = torch.nn.ParameterList(torch.nn.Parameter(x, False) for i, x in pairs if i["weight"])
        self.arguments = [x for i, x in pairs if not i["weight"]]

    def forward(self, *arguments: Any) -> Any:
        return self.dense(*self.operands(list(arguments)))

    def operands(self, arguments: list[Any]) -> list[Any]:
        weights = list(self.weights)
        stored = [weights.pop(0) if weight else arguments.pop(0) for weight, _ in self.layout]
        return [x.mT if transposed else x for x, (_, transposed) in zip(stored, self.layout, strict=True)]

    def dense(self, *operands: Any) -> Any:
        return self.formula(*operands).contiguous()
