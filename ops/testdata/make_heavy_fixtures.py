"""Write heavy.npz and einsum.npz: PyTorch's attention, convolutions and pooling, and NumPy's einsum.

Each result in heavy.npz has a row of the same name in heavy_test.go. Those in einsum.npz are named
by their spec and their operands' shapes, and need no row.
"""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from make_fixtures import draw, inf, nan, replaced, rng, t

inputs = {
    "q": draw(2, 4, 3, 8) / 4, "k": draw(2, 4, 5, 8) / 4, "v": draw(2, 4, 5, 6), "scores": draw(4, 3, 5),
    "mask": replaced(rng.integers(0, 2, (2, 1, 3, 5)), (1, 0, 2), 0),
    "image": draw(2, 4, 7, 6), "filters": draw(4, 2, 3, 4) / 4, "bias": draw(4),
    "holes": replaced(replaced(-np.abs(draw(1, 1, 5, 5)), (0, 0, 1, 3), nan), (0, 0, 4), -inf),
}  # fmt: skip
q, k, v, scores, mask, image, filters, bias, holes = map(t, inputs.values())
line, taps = image[:, :, 0], filters[:, :, 0]


def attention() -> dict[str, Any]:
    attend, sees = F.scaled_dot_product_attention, mask.bool()
    later = torch.ones(3, 5).tril(1).bool()
    return {
        "attention": attend(q, k, v),
        "attention_scale": attend(q, k, v, scale=0.75),
        "attention_causal": attend(q, k, v, is_causal=True),
        "attention_position": attend(q, k, v, later),
        "attention_mask": attend(q, k, v, sees),
        "attention_key_mask": attend(q, k, v, sees[0, 0, :1]),
        "attention_bias": attend(q, k, v, scores),
        "attention_everything": attend(q, k, v, torch.where(sees & later, scores, -inf)),
        "attention_grouped": attend(q, k[:, :2], v[:, :2], enable_gqa=True),
        "attention_matrices": attend(q[0, 0], k[0, 0], v[0, 0], scores[0]),
        "attention_no_batch": attend(q[0], k[0], v[0], scores),
        "attention_broadcast": attend(q[:, :1], k[0], v[0, 0]),
        "attention_five_axes": attend(q[:, None], k, v, sees),
    }


def convolution() -> dict[str, Any]:
    transpose = F.conv_transpose2d
    settings = itertools.product((1, 2, 3), (1, 2), (1, 2, 3, 4), (0, 1, 2))
    sweep = [F.conv_transpose1d(line[:1], taps[..., :n], None, s, p, s - 1, 1, d)[0] for s, d, n, p in settings]
    return {
        "conv1d": F.conv1d(line, taps, groups=2),
        "conv1d_options": F.conv1d(F.pad(line, (3, 1)), taps, bias, 2, 0, 2, 2),
        "conv_transpose1d": torch.cat(sweep, 1),
        "conv_transpose1d_asymmetric": F.conv_transpose1d(line, taps, bias[:2], 3)[..., 8:-1],
        "conv_transpose2d": transpose(image, filters),
        "conv_transpose2d_doubling": transpose(image, filters[..., :3], bias[:2], 2, 1, 1),
        "conv_transpose2d_options": transpose(image, filters, bias, (3, 2), (2, 1), (1, 0), 2, (2, 1)),
        "conv_transpose2d_dilated": transpose(image, filters, None, (1, 2), 0, (0, 1), 1, (3, 2)),
        "conv_transpose2d_asymmetric": transpose(image, filters, None, 2)[..., 1:-3, :-2],
        "conv_transpose2d_depthwise": transpose(image, filters[:, :1], bias, 2, 1, 0, 4),
    }


def pooling() -> dict[str, Any]:
    settings = list(itertools.product((2, 3, 4), (1, 2, 3), (0, 1), (False, True)))
    uneven = (0, 1, 1, 2)  # left, right, top, bottom
    sums, counts = (F.avg_pool2d(F.pad(x, uneven), 3, 2) for x in (image, torch.ones_like(image)))
    return {
        "max_pool1d": torch.cat([F.max_pool1d(line, n, s, p, 1, c) for n, s, p, c in settings], 2),
        "max_pool2d": F.max_pool2d(image, 2),
        "max_pool2d_options": F.max_pool2d(image, (3, 2), (2, 3), (1, 0), (1, 2), True),
        "max_pool2d_asymmetric": F.max_pool2d(F.pad(image, uneven, value=-inf), 3, 2),
        "max_pool2d_holes": F.max_pool2d(holes, 2, 1, 1),
        "max_pool2d_overhang": F.max_pool2d(image, 8, 4, ceil_mode=True),
        "max_pool3d": F.max_pool3d(image, (2, 3, 2), 2, 1),
        "avg_pool1d": torch.cat([F.avg_pool1d(line, n, s, p, c) for n, s, p, c in settings], 2),
        "avg_pool1d_exclude": torch.cat([F.avg_pool1d(line, n, s, p, c, False) for n, s, p, c in settings], 2),
        "avg_pool2d": F.avg_pool2d(image, (2, 3)),
        "avg_pool2d_options": F.avg_pool2d(image, (4, 3), 2, 1, True),
        "avg_pool2d_asymmetric": sums,
        "avg_pool2d_exclude": sums / counts,
        "global_max_pool": F.adaptive_max_pool2d(image, 1),
        "global_avg_pool": F.adaptive_avg_pool2d(image, 1),
        "global_avg_pool1d": F.adaptive_avg_pool1d(line, 1),
    }


# A spec, then each operand's lengths. Operand i is cut from the elements at 7·i onwards.
EINSUMS = """
    i:3                  ij:2x3               ji:2x3               bA:2x3               ijk->kij:2x3x4
    ij->:2x3             ij->j:2x3            ijk->ki:2x3x4        :                    ->:
    ii:4x4               ii->i:4x4            iii->i:3x3x3         iji->ij:3x2x3        ijki->kji:3x2x4x3
    ijij->ji:2x3x2x3     ijji:2x3x3x2         bii->b:2x3x3         ...ii->...i:2x3x3    i...i:3x2x3
    ii->i:1x1            ii:0x0               iji->j:0x2x0         i...->...:2x3x4      ...j->j...:2x3x4
    i,i:5:5              i,i->i:5:5           i,j:2:3              i,j->ji:2:3          ,ij::2x3
    ij,jk:2x3:3x4        ij,jk->ki:2x3:3x4    ij,kj:2x3:4x3        ji,jk:3x2:3x4        ij,j:2x3:3
    i,ij:2:2x3           ij,ij->i:2x3:2x3     ij,ji->:2x3:3x2      ij,jk->:2x3:3x4      ij,kl->il:2x3:4x2
    ij,jk->ijk:2x3:3x4   ij,jk:2x0:0x4        ij,jk:0x3:3x4        ij,jk:2x1:3x4        ij,ij->ij:1x3:2x1
    ii,ij->j:3x3:3x2     ijk,jil->kl:2x3x4:3x2x2                   bij,bjk->bik:2x3x4:2x4x5
    bij,bjk->bik:1x3x4:2x4x5                  ibj,kjb->kbi:3x2x4:5x4x2
    bqhd,bkhd->bhqk:2x3x2x4:2x5x2x4           ...ij,...jk:2x1x3x4:3x4x2
    ...i,i...->...:2x3:3x4x1                  a...b,b...:2x3x4:4x3                      ...,...:2x1:3
    i,i,i:4:4:4          i,ij,j:2:2x3:3       i,j,k:2:3:2          ij,kl,jk->il:2x3:4x2:3x4
    ij,jk,ki:2x3:3x4:4x2                      bi,oij,bj->bo:2x3:4x3x2:2x2
    ia,ib,ic->abc:3x2:3x2:3x4                 ab,bc,cd,de,ef->fa:2x3:3x2:2x4:4x1:1x3
"""


def einsum() -> dict[str, Any]:
    elements = rng.integers(-2, 3, 128)
    results = {"in_elements": elements}
    for name in EINSUMS.split():
        spec, *lengths = name.split(":")
        shapes = [[int(n) for n in text.split("x") if n] for text in lengths]
        operands = [elements[7 * i :][: math.prod(shape)].reshape(shape) for i, shape in enumerate(shapes)]
        results[name] = np.einsum(spec, *operands)
    return results


def main() -> None:
    heavy = {f"in_{name}": array for name, array in inputs.items()} | attention() | convolution() | pooling()
    for file, results in {"heavy.npz": heavy, "einsum.npz": einsum()}.items():
        arrays: dict[str, Any] = {name: np.asarray(array, order="C") for name, array in results.items()}
        np.savez_compressed(Path(__file__).with_name(file), **arrays)


if __name__ == "__main__":
    main()
