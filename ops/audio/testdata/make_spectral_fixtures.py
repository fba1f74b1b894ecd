"""Write spectral.npz: convolutions by SciPy, short-time spectra by PyTorch, and mel features by Transformers.

convolve_test.go and stft_test.go read the results by name.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import signal
from transformers import WhisperFeatureExtractor, audio_utils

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
        "stft_prime": stft("x", 62, 100),
        "stft_short": stft("odd", 12, 2),
    }


def log_mel(size: int, hop: int, floor: float = 1e-10, center: bool = True, **bank: Any) -> Any:
    """Of x at 8 kHz, in 12 filters."""
    filters = audio_utils.mel_filter_bank(size // 2 + 1, 12, sampling_rate=8000, **bank)
    window = audio_utils.window_function(size)
    settings: dict[str, Any] = {"center": center, "mel_filters": filters, "mel_floor": floor, "log_mel": "log10"}
    return np.stack([audio_utils.spectrogram(row, window, size, hop, power=2, **settings) for row in inputs["x"]])


def features() -> dict[str, Any]:
    whole: dict[str, Any] = {"min_frequency": 0, "max_frequency": 4000}
    part: dict[str, Any] = {"min_frequency": 125, "max_frequency": 3500}
    whisper = WhisperFeatureExtractor()(inputs["speech"][0], sampling_rate=16000, padding="longest")
    return {
        "whisper": whisper["input_features"],
        "htk": log_mel(128, 32, mel_scale="htk", **part),
        "htk_area": log_mel(128, 32, mel_scale="htk", norm="slaney", **whole),
        "slaney_height": log_mel(100, 40, center=False, mel_scale="slaney", **whole),
        "slaney_floor": log_mel(128, 32, floor=0.2, mel_scale="slaney", norm="slaney", **part),
    }


def main() -> None:
    arrays: dict[str, Any] = convolutions() | features() | {f"in_{name}": array for name, array in inputs.items()}
    arrays |= {name: np.stack([z.real, z.imag], -1) for name, z in spectra().items()}
    arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    np.savez_compressed(Path(__file__).with_name("spectral.npz"), **arrays)


if __name__ == "__main__":
    main()
