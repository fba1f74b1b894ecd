"""Write layers.npz: the weights, inputs and results of PyTorch's layers.

An array is named CASE/weight/NAME, CASE/in/INDEX or CASE/out/INDEX, and each case has a row in
layers_test.go. Weights and inputs are exact in float16, and results are computed in float64.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

rng = np.random.default_rng(0)
arrays: dict[str, Any] = {}


def draw(*shape: int) -> Any:
    return torch.from_numpy(rng.integers(-32, 33, shape) / 16)


def case(name: str, layer: Any, *inputs: Any, run: Callable[..., Any] | None = None) -> None:
    """Give a layer random weights, and record what run(layer, *inputs), or else the layer, returns."""
    layer = layer.double().eval()
    for key, weight in layer.state_dict().items():
        if weight.is_floating_point():
            values = draw(*weight.shape) / 4
            weight.copy_(values.abs() + 1 / 16 if key.endswith("running_var") else values)
            weight = weight.half()
        arrays[f"{name}/weight/{key}"] = weight
    results = run(layer, *inputs) if run else layer(*inputs)
    for i, x in enumerate(inputs):
        arrays[f"{name}/in/{i}"] = x.half()
    for i, y in enumerate(flatten(results)):
        arrays[f"{name}/out/{i}"] = y


def flatten(results: Any) -> list[Any]:
    if isinstance(results, tuple):
        return [y for part in results for y in flatten(part)]
    return [] if results is None else [results]


def plain() -> None:
    image, line = draw(2, 4, 5, 6), draw(2, 4, 7)
    case("linear", nn.Linear(7, 3), line)
    case("linear_vector", nn.Linear(7, 3, bias=False), draw(7))
    case("embedding", nn.Embedding(5, 3), torch.tensor([[4, 0, 2], [2, 2, 1]]))
    case("conv1d", nn.Conv1d(4, 3, 3, stride=2, padding=1), line)
    case("conv2d", nn.Conv2d(4, 3, 3, stride=2, padding=1), image)
    case("conv2d_groups", nn.Conv2d(4, 2, 2, dilation=2, groups=2, bias=False), image)
    case("conv2d_oblong", nn.Conv2d(4, 2, (1, 3), stride=(2, 1)), image)
    case("max_pool", nn.MaxPool2d(3, 2, 1), image)
    case("avg_pool", nn.AvgPool1d(2, ceil_mode=True), line)
    case("batch_norm", nn.BatchNorm2d(4), image)
    case("batch_norm_bare", nn.BatchNorm1d(4, eps=0.25, affine=False), draw(3, 4))
    case("layer_norm", nn.LayerNorm(7), line)
    case("layer_norm_no_bias", nn.LayerNorm(7, eps=0.25, bias=False), line)
    case("layer_norm_bare", nn.LayerNorm(7, elementwise_affine=False), line)
    case("rms_norm", nn.RMSNorm(7), line)
    case("rms_norm_bare", nn.RMSNorm(7, eps=0.25, elementwise_affine=False), line)
    case("group_norm", nn.GroupNorm(2, 4), image)
    case("group_norm_bare", nn.GroupNorm(2, 6, eps=0.25, affine=False), draw(3, 6))
    block = nn.Sequential(nn.Conv2d(4, 2, 3, bias=False), nn.BatchNorm2d(2))
    case("sequential", nn.Sequential(block, nn.ReLU(), nn.AdaptiveAvgPool2d(1)), image)


def rotate(x: Any, base: float, interleaved: bool) -> Any:
    """Turn pairs of features, as complex numbers."""
    half = x.shape[-1] // 2
    angles = torch.outer(torch.arange(x.shape[-2]).double(), base ** (-torch.arange(half).double() / half))
    pairs = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
    z = torch.complex(*pairs) * torch.exp(1j * angles)
    return torch.stack([z.real, z.imag], -1 if interleaved else -2).flatten(-2)


def decoder(name: str, x: Any, key_heads: int, interleaved: bool) -> None:
    """Causal attention with rotary positions and shared heads, which PyTorch has no layer for."""
    widths = [16, 4 * key_heads, 4 * key_heads]
    layer = nn.MultiheadAttention(16, 4, bias=False)
    layer.in_proj_weight = nn.Parameter(torch.empty(sum(widths), 16))

    def run(layer: Any, x: Any) -> Any:
        parts = F.linear(x, layer.in_proj_weight).split(widths, -1)
        q, k, v = (part.unflatten(-1, (-1, 4)).transpose(1, 2) for part in parts)
        q, k = rotate(q, 100, interleaved), rotate(k, 100, interleaved)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=0.25, enable_gqa=True)
        return layer.out_proj(y.transpose(1, 2).flatten(2))

    case(name, layer, x, run=run)


def attention() -> None:
    def layer() -> Any:
        return nn.MultiheadAttention(8, 2, batch_first=True)

    later = torch.ones(5, 5).triu(1).bool()
    seen = torch.tensor([[1, 1, 1, 0], [1, 0, 1, 1]])
    case("attention", layer(), draw(2, 5, 8), run=lambda m, x: m(x, x, x)[0])
    case("attention_causal", layer(), draw(2, 5, 8), run=lambda m, x: m(x, x, x, attn_mask=later)[0])
    inputs = draw(2, 3, 8), draw(2, 4, 8), draw(2, 4, 8), seen
    case("attention_cross", layer(), *inputs, run=lambda m, q, k, v, seen: m(q, k, v, seen == 0)[0])
    decoder("attention_rotary", draw(2, 5, 16), 2, False)
    decoder("attention_interleaved", draw(2, 5, 16), 1, True)


def packed(layer: Any, x: Any, lengths: Any, *state: Any) -> Any:
    sequences = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    y, last = layer(sequences, state if len(state) == 2 else state[0])
    return nn.utils.rnn.pad_packed_sequence(y, batch_first=True)[0], last


def recurrent() -> None:
    x, lengths = draw(2, 4, 5), torch.tensor([2, 4])
    for name, kind, parts in ("lstm", nn.LSTM, 2), ("gru", nn.GRU, 1):
        case(name, kind(5, 3, batch_first=True), x)
        case(f"{name}_deep", kind(5, 3, 2, batch_first=True, bidirectional=True), x)
        state = [draw(2, 2, 3) for _ in range(parts)]
        case(f"{name}_packed", kind(5, 3, bias=False, bidirectional=True), x, lengths, *state, run=packed)


def main() -> None:
    with torch.no_grad():
        plain()
        attention()
        recurrent()
    written: dict[str, Any] = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    np.savez_compressed(Path(__file__).with_name("layers.npz"), **written)


if __name__ == "__main__":
    main()
