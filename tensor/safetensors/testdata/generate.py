"""Writes this folder's fixture with the Python package. Needs torch and safetensors."""

from pathlib import Path

import torch
from safetensors.torch import save_file

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]


def main() -> None:
    table = torch.arange(6).reshape(2, 3)
    tensors = {name: table.to(getattr(torch, name), copy=True) for name in DTYPES}
    tensors["complex64"] = table * (1 + 0.5j)
    tensors["scalar"] = torch.tensor(1.5)
    tensors["empty"] = torch.zeros(0, 3)
    tensors['naïve."name"'] = torch.tensor([-1], dtype=torch.int8)
    save_file(tensors, Path(__file__).parent / "python.safetensors", metadata={"format": "pt"})


if __name__ == "__main__":
    main()
