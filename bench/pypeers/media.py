"""The video and audio workloads, as users of PyTorch, OpenCV and SciPy would write them."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

SIDE = 224
RADIUS = 5
SIGMA = 0.3 * (RADIUS - 1) + 0.8
RATE = 48000
PEAKS = [(100, 3), (500, -4), (2500, 5), (9000, -2)]  # frequency and gain, at a Q of 1
BT709 = 0.2126, 0.0722
BT601 = 0.299, 0.114

# The kinds, and the peer that has each on the CPU.
LIBRARIES = {"frames": "opencv", "blur": "opencv", "biquad": "scipy", "fft_convolve": "scipy"}
# PyTorch's compiler generates no code for a recursive filter, or for complex numbers.
UNCOMPILED = "biquad", "fft_convolve"


def sections() -> list[list[float]]:
    """Returns b0, b1, b2, 1, a1 and a2 of each filter."""
    rows = []
    for frequency, decibels in PEAKS:
        w, gain = 2 * math.pi * frequency / RATE, 10 ** (decibels / 40)
        alpha, middle = math.sin(w) / 2, -2 * math.cos(w)
        row = [1 + alpha * gain, middle, 1 - alpha * gain, 1 + alpha / gain, middle, 1 - alpha / gain]
        rows.append([c / row[3] for c in row])
    return rows


def fast_length(n: int) -> int:
    """Returns the least even length from n on with no prime factor above 5."""
    lengths = (2**a * 3**b * 5**c for a in range(1, 32) for b in range(20) for c in range(14))
    return int(min(length for length in lengths if length >= n))


def normaliser(device: Any) -> Callable[[Any], Any]:
    mean = torch.tensor([0.485, 0.456, 0.406], device=device).view(3, 1, 1)
    deviation = torch.tensor([0.229, 0.224, 0.225], device=device).view(3, 1, 1)
    return lambda x: (x - mean) / deviation


def shrink(x: Any) -> Any:
    return F.interpolate(x, (SIDE, SIDE), mode="bicubic", antialias=True)


def shrink_like_bytes(x: Any) -> Any:
    """Clamps after each pass, as PyTorch does for bytes. On noise that is a difference of four codes."""
    narrow = F.interpolate(x, (x.shape[2], SIDE), mode="bicubic", antialias=True)
    return shrink(narrow.clamp_(0, 1)).clamp_(0, 1)


def frames(x: Any, matrix: tuple[float, float] = BT709, resize: Callable[[Any], Any] = shrink) -> Callable[..., Any]:
    kr, kb = matrix
    count, height, width = x.shape[0], x.shape[1] * 2 // 3, x.shape[2]
    normalise = normaliser(x.device)

    def prepare(nv12: Any) -> Any:
        y = ((nv12[:, :height].float() - 16) / 219).view(count, height // 2, 2, width // 2, 2)
        chroma = ((nv12[:, height:].float() - 128) / 224).view(count, height // 2, 1, width // 2, 2)
        r, b = y + 2 * (1 - kr) * chroma[..., 1:], y + 2 * (1 - kb) * chroma[..., :1]
        rgb = torch.stack([r, (y - kr * r - kb * b) / (1 - kr - kb), b], 1).clamp_(0, 1)
        return normalise(resize(rgb.view(count, 3, height, width)))

    return prepare


def blur(x: Any) -> Callable[..., Any]:
    offsets = torch.arange(-RADIUS, RADIUS + 1, device=x.device)
    taps = (-(offsets**2) / (2 * SIGMA**2)).softmax(0).repeat(3, 1, 1, 1)

    def apply(image: Any) -> Any:
        padded = F.pad(image.permute(0, 3, 1, 2).float(), [RADIUS] * 4, mode="reflect")
        blurred = F.conv2d(F.conv2d(padded, taps, groups=3), taps.mT, groups=3)
        return blurred.add_(0.5).to(torch.uint8).permute(0, 2, 3, 1)

    return apply


def biquad(x: Any) -> Callable[..., Any]:
    if not x.is_cuda:
        from scipy.signal import sosfilt

        coefficients = torch.tensor(sections()).numpy()
        return lambda signal: torch.from_numpy(sosfilt(coefficients, signal.numpy()))

    from torchaudio.functional import lfilter

    rows = torch.tensor(sections(), device=x.device)

    def cascade(signal: Any) -> Any:
        for row in rows:
            signal = lfilter(signal, row[3:], row[:3], clamp=False)
        return signal

    return cascade


def fft_convolve(x: Any, response: Any) -> Callable[..., Any]:
    full = x.shape[1] + response.shape[0] - 1
    length = fast_length(full)
    spectrum = torch.fft.rfft(response, length)  # the response is a constant
    return lambda signal, _: torch.fft.irfft(torch.fft.rfft(signal, length).mul_(spectrum), length)[:, :full]


def formula(kind: str, inputs: list[Any]) -> Callable[..., Any]:
    makers: dict[str, Callable[..., Callable[..., Any]]] = {f.__name__: f for f in (frames, blur, biquad, fft_convolve)}
    return makers[kind](*inputs)


def opencv(kind: str, x: Any, threads: int) -> tuple[Callable[[], Any], Any]:
    import cv2

    cv2.setNumThreads(threads)
    image, normalise = x[0].numpy(), normaliser("cpu")
    if kind == "blur":
        blurred = image.copy()
        return lambda: cv2.GaussianBlur(image, (2 * RADIUS + 1,) * 2, SIGMA, blurred)[None], blur(x)(x)

    rgb = cv2.cvtColor(image, cv2.COLOR_YUV2RGB_NV12)
    channels_last = torch.from_numpy(rgb)[None].permute(0, 3, 1, 2)

    def prepare() -> Any:
        cv2.cvtColor(image, cv2.COLOR_YUV2RGB_NV12, rgb)
        return normalise(shrink(channels_last).contiguous() / 255)

    legal = x.clone()  # OpenCV knows BT.601 alone, which is as much work, and no luma below black
    legal[:, : x.shape[1] * 2 // 3].clamp_(min=16)
    return prepare, frames(legal, BT601, shrink_like_bytes)(legal)


def scipy_convolve(x: Any, response: Any, threads: int) -> Callable[[], Any]:
    """Is scipy.signal.fftconvolve, less the third of its time that goes on the constant response."""
    from scipy import fft

    full = x.shape[1] + response.shape[0] - 1
    length = fft.next_fast_len(full, real=True)
    spectrum = fft.rfft(response, length)

    def convolve() -> Any:
        product = fft.rfft(x, length, workers=threads)
        product *= spectrum
        return fft.irfft(product, length, overwrite_x=True, workers=threads)[:, :full].copy()

    return convolve


def library(kind: str, inputs: list[Any], threads: int) -> tuple[Callable[[], Any], Any]:
    """Returns the work as OpenCV or SciPy does it on the CPU, and the result that it should give."""
    if LIBRARIES[kind] == "opencv":
        return opencv(kind, inputs[0], threads)
    apply = formula(kind, inputs)
    if kind == "biquad":
        return lambda: apply(*inputs), apply(*inputs)
    return scipy_convolve(inputs[0].numpy(), inputs[1].numpy(), threads), apply(*inputs)
