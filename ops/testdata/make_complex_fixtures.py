"""Write complex.npz and fourier.npz: complex arithmetic and Fourier transforms, by NumPy.

Each result has a row of the same name in complex_test.go or fourier_test.go.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy import fft, inf, nan
from numpy.typing import NDArray

LENGTHS = [1, 2, 3, 4, 6, 11, 13, 15, 22, 64, 97, 143, 400, 1009, 2205, 4096, 20014, 65537, 1 << 17]
rng = np.random.default_rng(5)


def draw(*shape: int) -> NDArray[Any]:
    """Return complex numbers that complex64 holds exactly."""
    re, im = rng.integers(-128, 129, (2, *shape)) / 64
    return np.asarray(re + 1j * im)


z, w, matrix = draw(2, 3, 4), draw(3, 1), draw(4, 5)
holes = np.where(rng.random(z.shape) < 0.2, complex(1, nan), z)
special = np.array([0, -2, 3j, -1j, complex(-1, -0.0), complex(inf, nan), complex(nan, 1), complex(-inf, 1)])
index = rng.integers(0, 4, (2, 3, 2))
inputs = {"z": z, "w": w, "matrix": matrix, "holes": holes, "special": special, "index": index}


def arithmetic() -> dict[str, Any]:
    return {
        "add": z + w,
        "sub": z - w,
        "mul": z * w,
        "div": z / w,
        "neg": -z,
        "scalars": np.stack([z + 3, 3 - z, z * 3, z / 3, 3 / z, z * (1 - 2j)]),
        "square": z * z,
        "exp": np.exp(z),
        "conj": z.conj(),
        "parts": np.stack([z.real, z.imag]),
        "complex": z.imag + 1j * w.real,
        "polar": z.real * np.exp(1j * w.imag),
        "magnitude": abs(z),
        "angle": np.angle(z),
        "magnitude_special": abs(special),
        "angle_special": np.angle(special),
        "compare": np.stack([special == special.conj(), special != special.conj(), special == -2, np.isnan(special)]),
        "to_bool": special.astype(bool),
        "to_complex64": z.astype(np.complex64),
        "to_complex128": z,
        "from_integers": index.astype(complex),
        "eye": np.eye(3, dtype=complex),
        "full": np.full(2, 1.5, complex),
    }


def arrangements() -> dict[str, Any]:
    scattered, added, replaced = z.copy(), z.copy(), z.copy()
    np.put_along_axis(scattered, index, w, 2)
    np.add.at(added, (*np.indices(index.shape)[:2], index), w)
    replaced[1, :, 1:3] = w
    return {
        "views": z.transpose(2, 0, 1).reshape(4, 6)[1:, ::-1],
        "element": z[1, 2, 3],
        "broadcast": np.broadcast_to(w, (2, 3, 2)),
        "concat": np.concatenate([z[0], w, z[1, :, :0], z[1]], 1),
        "pad": np.pad(z, [(0, 0), (0, 0), (1, 2)], constant_values=7),
        "where": np.where(z.real < 0, z, w),
        "take": np.take(matrix, index, 0),
        "gather": np.take_along_axis(z, index, 2),
        "scatter": scattered,
        "scatter_add": added,
        "replace": replaced,
        "extract": z[z.real < 0],
        "nonzero": np.argwhere(special),
    }


def sums() -> dict[str, Any]:
    return {
        "sum": z.sum(),
        "sum_axes": z.sum((0, 2), keepdims=True),
        "sum_empty": z[:, :0].sum(1),
        "sum_skip": np.nansum(holes, 1),
        "mean": z.mean(1),
        "mean_skip": np.nanmean(holes, (0, 2)),
        "count": np.count_nonzero(special),
        "cumsum": z.cumsum(1),
        "cumsum_skip": np.nancumsum(holes, 2),
        "matmul": z @ matrix,
        "matmul_vector": z @ z[0, 0],
        "einsum": np.einsum("bij,jk->kb", z, matrix),
    }


def transforms() -> dict[str, Any]:
    x = z.real
    return {
        "axis": fft.fft(z, axis=1),
        "axes": fft.fftn(z),
        "axes_inverse": fft.ifftn(z, axes=(2, 0)),
        "no_axes": z,
        "cut": fft.fft(z, 3),
        "padded": fft.ifft(z, 11, 0),
        "lengths": fft.fftn(z, (5, 2), (2, 1)),
        "one_length": fft.fftn(z, (3, 3), (0, 2)),
        "ortho": np.stack([fft.fft2(z, norm="ortho"), fft.ifft2(z, norm="ortho")]),
        "forward": np.stack([fft.fft(z, norm="forward"), fft.ifft(z, norm="forward")]),
        "real_axes": fft.rfftn(x, axes=(2, 1)),
        "real_padded": fft.rfft(x, 10, 1, norm="ortho"),
        "real_integers": fft.rfft(index),
        "real_inverse": fft.irfft(z),
        "real_inverse_axes": fft.irfftn(z, axes=(2, 0, 1)),
        "real_inverse_cut": fft.irfft(z, 3, norm="forward"),
        "real_inverse_padded": fft.irfftn(z, (2, 12), (1, 2)),
        "empty": fft.fft(z[:0], 11),
        "empty_real": fft.rfft(x[:0]),
        "empty_real_inverse": fft.irfft(z[:0]),
        "all_padding": fft.fft(z[..., :0], 4),
    }


def noise(n: int) -> NDArray[Any]:
    """Return what the function of this name in fourier_test.go does."""
    j = np.arange(2 * n) + 1
    return np.asarray((j * j % 1000003 * 7919 % 1021 - 510) / 512).view(complex)


def lengths() -> dict[str, Any]:
    """Return up to 32 evenly spread elements of each transform of each length."""
    results: dict[str, Any] = {}
    for n in LENGTHS:
        s, step = noise(n).astype(np.clongdouble), (n + 31) // 32  # in float64, NumPy errs as much as we do
        results[f"fft_{n}"] = fft.fft(s, norm="ortho")[::step]
        results[f"ifft_{n}"] = fft.ifft(s, norm="ortho")[::step]
        results[f"rfft_{n}"] = fft.rfft(s.real, norm="ortho")[::step]
        results[f"irfft_{n}"] = fft.irfft(s, n, norm="ortho")[::step]
    return {name: array.astype(complex if np.iscomplexobj(array) else float) for name, array in results.items()}


def main() -> None:
    files = {"complex": arithmetic() | arrangements() | sums(), "fourier": transforms() | lengths()}
    for file, results in files.items():
        results |= {f"in_{name}": array for name, array in inputs.items()}
        arrays: dict[str, Any] = {name: np.asarray(array, order="C") for name, array in results.items()}
        np.savez_compressed(Path(__file__).with_name(f"{file}.npz"), **arrays)


if __name__ == "__main__":
    main()
