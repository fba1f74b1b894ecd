"""Writes this folder's fixtures with NumPy. Needs numpy and ml_dtypes."""

from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]


def main() -> None:
    table = np.arange(6).reshape(2, 3)
    little: dict[str, Any] = {name: table.astype(np.dtype(name).newbyteorder("<")) for name in DTYPES}
    big: dict[str, Any] = {name: table.astype(np.dtype(name).newbyteorder(">")) for name in DTYPES}
    np.savez(HERE / "little.npz", bfloat16=table.astype(ml_dtypes.bfloat16), **little)
    np.savez_compressed(HERE / "big_compressed.npz", **big)

    arrays: dict[str, NDArray[Any]] = {
        "fortran_big": table.astype(">f4").T,
        "fortran_3d": np.asfortranarray(np.arange(24, dtype="<i2").reshape(2, 3, 4)),
        "scalar": np.array(1.5, dtype="<f8"),
        "vector": np.array([1, 2, 3], dtype="<i8"),
        "empty": np.zeros((0, 3), dtype="<f4"),
        "complex": (table * (1 - 0.5j)).astype("<c8"),
        "complex_big": (table * (1 - 0.5j)).astype(">c8"),
        "complex_fortran_big": np.asfortranarray(table * (1 - 0.5j), dtype=">c16"),
        "object": np.array([None, "a"], dtype=object),
        "structured": np.zeros(2, dtype=[("x", "<f4"), ("y", "<i4")]),
        "strings": np.array(["ab", "c"]),
        "dates": np.array(["2020-01-01"], dtype="datetime64[D]"),
        "void": np.zeros(2, dtype="V2"),
    }
    for name, array in arrays.items():
        np.save(HERE / f"{name}.npy", array)
    for major in (1, 2, 3):
        with (HERE / f"version{major}.npy").open("wb") as file:
            np.lib.format.write_array(file, table.astype("<f4"), version=(major, 0))


if __name__ == "__main__":
    main()
