"""Write spectral.npz: convolutions by SciPy, and short-time spectra by PyTorch.

convolve_test.go and stft_test.go read the results by name.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import signal

rng = np.random.default_rng(5)


def draw(*shape: int) -> Any:
    """Returns 16-bit samples, which compress well."""
    return rng.integers(-32768, 32768, shape) / 32768


inputs = {"x": draw(2, 301), "even": draw(1, 40), "odd": draw(2, 7), "long": draw(2, 450), "speech": draw(1, 1700)}


def convolutions() -> dict[str, Any]:
    x, results = inputs["x"], {}
    for name in "even", "odd", "long":
        for mode in "full", "same", "valid":
            results[f"{name}_{mode}"] = signal.fftconvolve(x, inputs[name], mode, axes=1)
        results[f"{name}_causal"] = results[f"{name}_full"][:, : x.shape[1]]
    return results


def stft(name: str, size: int, hop: int, window: Any = None, center: bool = True) -> Any:
    window = torch.hann_window(size, dtype=torch.float64) if window is None else torch.from_numpy(window)
    x = torch.from_numpy(inputs[name])
    return torch.stft(x, size, hop, len(window), window, center, return_complex=True).numpy()


def spectra() -> dict[str, Any]:
    return {
        "stft": stft("x", 64, 16),
        "stft_odd": stft("x", 33, 50),
        "stft_window": stft("x", 60, 45, inputs["odd"][0], center=False),
    }


def to_mel(hertz: Any, htk: bool) -> Any:
    if htk:
        return 2595 * np.log10(1 + hertz / 700)
    return np.where(hertz < 1000, hertz * 3 / 200, 15 + 27 * np.log(np.maximum(hertz, 1) / 1000) / np.log(6.4))


def log_mel(name: str, rate: int, size: int, hop: int, bands: int, span: list[float], htk: bool) -> Any:
    """Slaney's filters have unit area, and HTK's unit height."""
    fine = np.linspace(span[0], span[1], 1 << 22)
    edges = np.interp(np.linspace(*to_mel(np.array(span), htk), bands + 2), to_mel(fine, htk), fine)
    bins = np.fft.rfftfreq(size, 1 / rate)
    triangles = np.lib.stride_tricks.sliding_window_view(edges, 3)
    bank = np.array([np.interp(bins, t, [0, 1 if htk else 2 / (t[2] - t[0]), 0]) for t in triangles])
    return np.log10(np.maximum(bank @ np.abs(stft(name, size, hop)) ** 2, 1e-10))


def features() -> dict[str, Any]:
    whisper = log_mel("speech", 16000, 400, 160, 80, [0, 8000], htk=False)[..., :-1]
    return {
        "whisper": (np.maximum(whisper, whisper.max() - 8) + 4) / 4,
        "htk": log_mel("x", 8000, 128, 32, 12, [125, 3500], htk=True),
    }


def main() -> None:
    arrays: dict[str, Any] = convolutions() | features() | {f"in_{name}": array for name, array in inputs.items()}
    arrays |= {name: np.stack([z.real, z.imag], -1) for name, z in spectra().items()}
    arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    np.savez_compressed(Path(__file__).with_name("spectral.npz"), **arrays)


if __name__ == "__main__":
    main()
