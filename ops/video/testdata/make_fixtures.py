"""Write fixtures.npz: what OpenCV, Pillow, ffmpeg and PyTorch make of some small images.

The name of a result is the call that should give it: a kernel, its inputs, and its parameters.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from torch.nn.functional import interpolate

Results = Iterator[tuple[str, Any]]

HEIGHT, WIDTH = 10, 14
rng = np.random.default_rng(5)


def codes(*shape: int) -> Any:
    return rng.integers(0, 256, shape, dtype=np.uint8)


def floats(*shape: int) -> Any:
    return rng.random(shape, dtype=np.float32)


def rounded(x: Any) -> Any:
    return np.floor(x + 0.5).clip(0, 255).astype(np.uint8)


def green_screen() -> Any:
    """Returns a noisy green that fades into other colours from left to right."""
    share = np.linspace(-0.3, 1, WIDTH).clip(0.05)[:, None]
    return rounded((1 - share) * [0, 177, 64] + share * codes(HEIGHT, WIDTH, 3))


inputs = {
    "rgb8": codes(HEIGHT, WIDTH, 3),
    "other8": codes(HEIGHT, WIDTH, 3),
    "rgba8": codes(HEIGHT, WIDTH, 4),
    "grey8": codes(HEIGHT, WIDTH, 1),
    "soft8": codes(HEIGHT, WIDTH, 3) // 8 + 100,
    "logo8": codes(5, 7, 4),
    "tiny8": codes(2, 1, 3),
    "screen8": green_screen(),
    "rgb": floats(HEIGHT, WIDTH, 3),
    "grey": floats(HEIGHT, WIDTH, 1),
    "soft": floats(HEIGHT, WIDTH, 3) / 8 + 0.4,
    "yuv": codes(HEIGHT * WIDTH * 3 // 2),
    "yuv10": rng.integers(0, 1024, HEIGHT * WIDTH * 3 // 2, dtype=np.uint16),
    "cube": floats(4, 4, 4, 3),
    "curve": floats(5, 3),
}


def ffmpeg(x: Any, source: str, graph: str, target: str, dtype: Any = np.uint8) -> Any:
    raw = ["-f", "rawvideo", "-pix_fmt"]
    command = ["ffmpeg", "-v", "error", "-s", f"{WIDTH}x{HEIGHT}", *raw, source, "-i", "-", "-vf", graph, *raw, target]
    return np.frombuffer(subprocess.check_output([*command, "-"], input=x.tobytes()), dtype)


def from_gbr(planes: Any) -> Any:
    return planes.reshape(3, HEIGHT, WIDTH)[[2, 0, 1]].transpose(1, 2, 0)


def to_gbr(image: Any) -> Any:
    return image.transpose(2, 0, 1)[[1, 2, 0]]


def conversions() -> Results:
    matrices = {"bt601": "170m", "bt709": "709", "bt2020": "2020_ncl"}
    sitings = {"nearest": "cin=center:f=point", "bilinear": "cin=left:f=bilinear"}

    def decode(name: str, layout: str, matrix: str, span: str, chroma: str) -> Any:
        planar = layout.replace("nv12", "yuv420p")
        graph = f"format={planar},zscale=min={matrices[matrix]}:rin={span}:{sitings[chroma]}:r=full,format=gbrp"
        return from_gbr(ffmpeg(inputs[name], layout, graph, "gbrp"))

    size = f"width={WIDTH} height={HEIGHT}"
    yield f"yuv_to_rgb yuv {size}", decode("yuv", "yuv420p", "bt601", "limited", "nearest")
    yield f"yuv_to_rgb yuv10 {size}", decode("yuv10", "yuv420p10le", "bt601", "limited", "nearest")
    for layout, matrix, span, chroma in [
        ("nv12", "bt709", "limited", "nearest"),
        ("yuv420p", "bt2020", "full", "nearest"),
        ("nv12", "bt601", "full", "bilinear"),
    ]:
        call = f"yuv_to_rgb yuv {size} from={layout} matrix={matrix} range={span} chroma={chroma}"
        yield call, decode("yuv", layout, matrix, span, chroma)

    def encode(layout: str, settings: str, dtype: Any) -> Any:
        return ffmpeg(to_gbr(inputs["rgb8"]), "gbrp", f"zscale={settings},format={layout}", layout, dtype)

    yield "rgb_to_yuv_444_bt709_full rgb8", encode("yuv444p", "m=709:r=full", np.uint8)
    yield "rgb_to_yuv_444_10 rgb8", encode("yuv444p10le", "m=170m:r=limited", np.uint16)
    y, u, v = encode("yuv444p16le", "m=170m:r=limited", np.uint16).reshape(3, HEIGHT, WIDTH) / 256
    halves = [cv2.resize(c, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for c in (u, v)]
    yield "rgb_to_yuv_420 rgb8", rounded(np.concatenate([y, *halves], axis=None))


def composites() -> Results:
    for base, x, y, alpha in [("rgba8", 0, 0, 1), ("rgba8", -2, 7, 1), ("rgb8", 9, -1, 0.6)]:
        logo = inputs["logo8"].copy()
        logo[..., 3] = rounded(logo[..., 3] * float(alpha))
        canvas = Image.new("RGBA", (WIDTH, HEIGHT))
        canvas.paste(Image.fromarray(logo), (x, y))
        result = Image.alpha_composite(Image.fromarray(inputs[base]).convert("RGBA"), canvas)
        yield f"overlay_alpha {base} logo8 x={x} y={y} alpha={alpha}", np.array(result)[..., : inputs[base].shape[2]]

    a, b = inputs["rgb8"], inputs["other8"]
    yield "video_mix rgb8 other8", cv2.addWeighted(a, 0.5, b, 0.5, 0)
    yield "video_mix rgb8 other8 mode=add ratio=0.3", cv2.addWeighted(a, 1, b, 0.3, 0)
    darkened = cv2.multiply(a, b, scale=1 / 255)
    yield "video_mix rgb8 other8 mode=multiply ratio=0.8", cv2.addWeighted(a, 0.2, darkened, 0.8, 0)
    yield "video_crop rgb8 x=3 y=1 width=6 height=7", a[1:8, 3:9]


def keys() -> Results:
    def chroma(rgb: Any) -> Any:
        r, g, b = np.moveaxis(np.asarray(rgb, np.float64), -1, 0)
        return rounded(128 + np.array([(886 * b - 299 * r - 587 * g) / 1772, (701 * r - 587 * g - 114 * b) / 1402]))

    x, opaque = inputs["screen8"], np.full((1, HEIGHT, WIDTH), 255, np.uint8)
    for params, colour, threshold, blend in [
        ("", (0, 177, 64), 0.1, 0),
        (" color=20,200,20 threshold=0.05 blend=0.2", (20, 200, 20), 0.05, 0.2),
    ]:
        u, v = chroma(colour)
        graph = f"chromakey=color=0x80{u:02x}{v:02x}:yuv=1:similarity={threshold}:blend={blend}"
        keyed = ffmpeg(np.concatenate([opaque, chroma(x), opaque]), "yuva444p", graph, "yuva444p")
        yield f"chroma_key screen8{params}", np.dstack([x, keyed.reshape(4, HEIGHT, WIDTH)[3]])


def filters() -> Results:
    def blurred(name: str, radius: int, sigma: float | None = None) -> Any:
        x, sigma = inputs[name].astype(np.float32), sigma or 0.3 * (radius - 1) + 0.8
        return cv2.GaussianBlur(x, (2 * radius + 1,) * 2, sigma, borderType=cv2.BORDER_REFLECT_101).reshape(x.shape)

    yield "gaussian_blur rgb", blurred("rgb", 1)
    yield "gaussian_blur grey radius=3 sigma=2.5", blurred("grey", 3, 2.5)
    yield "gaussian_blur rgba8 radius=5", rounded(blurred("rgba8", 5))
    yield "gaussian_blur tiny8 radius=4", rounded(blurred("tiny8", 4))
    yield "sharpen rgb strength=3 radius=2 sigma=1.5", cv2.addWeighted(inputs["rgb"], 4, blurred("rgb", 2, 1.5), -3, 0)
    yield "sharpen rgb8", rounded(cv2.addWeighted(inputs["rgb8"].astype(np.float32), 2, blurred("rgb8", 1), -1, 0))

    def shaped(name: str, y: Any) -> Any:
        return y.reshape(inputs[name].shape)

    soft = inputs["soft"]
    yield "denoise soft", (soft + cv2.bilateralFilter(soft, 5, 0.1, 2)) / 2
    yield "denoise soft8 strength=1", cv2.bilateralFilter(inputs["soft8"], 5, 25.5, 2)
    call = "denoise grey8 strength=1 radius=4 sigma_color=0.3 sigma_space=3"
    yield call, shaped("grey8", cv2.bilateralFilter(inputs["grey8"], 9, 76.5, 3))
    for name, radius in [("rgb8", 1), ("rgb8", 2), ("rgb8", 3), ("grey8", 6), ("grey", 2)]:
        median = cv2.medianBlur(inputs[name], 2 * radius + 1)
        yield f"denoise {name} method=median strength=1 radius={radius}", shaped(name, median)
    yield "denoise rgb8 method=box strength=1", cv2.blur(inputs["rgb8"], (5, 5))


def scalers() -> Results:
    methods = {
        "bicubic_scale": cv2.INTER_CUBIC,
        "bilinear_scale": cv2.INTER_LINEAR,
        "area_scale": cv2.INTER_AREA,
    }
    for name, (width, height) in product(["rgb8", "grey"], [(5, 4), (17, 13)]):
        x, size, shape = inputs[name], f"{name} width={width} height={height}", (height, width, -1)
        for kernel, method in methods.items():
            yield f"{kernel} {size}", cv2.resize(x, (width, height), interpolation=method).reshape(shape)
        picked = interpolate(torch.from_numpy(x).permute(2, 0, 1)[None], shape[:2], mode="nearest-exact")
        yield f"nearest_scale {size}", picked[0].permute(1, 2, 0).numpy()
        for kernel, curve in [("bicubic", Image.Resampling.BICUBIC), ("bilinear", Image.Resampling.BILINEAR)]:
            scaled = Image.fromarray(x.squeeze()).resize((width, height), curve)
            yield f"{kernel}_scale {size} antialias=true", np.array(scaled).reshape(shape)
    planes = torch.from_numpy(inputs["rgb"]).double().permute(2, 0, 1)[None]
    for antialias in False, True:
        y = interpolate(planes, (13, 4), mode="bicubic", antialias=antialias)
        yield f"bicubic_scale rgb width=4 height=13 antialias={antialias}", y[0].permute(1, 2, 0).float().numpy()


def grades() -> Results:
    x = inputs["rgb8"]
    yield "brightness_contrast rgb8", x
    yield "brightness_contrast rgb8 brightness=0.1 contrast=1.4", cv2.addWeighted(x, 1.4, x, 0, 255 * (0.6 - 0.7))
    for table, axes, method, params in [
        ("cube", 3, "tetrahedral", ""),
        ("cube", 3, "trilinear", " interp=trilinear"),
        ("curve", 1, "linear", ""),
    ]:
        with tempfile.NamedTemporaryFile(suffix=".cube") as file:
            header = f"LUT_{axes}D_SIZE {len(inputs[table])}"
            np.savetxt(file.name, inputs[table].reshape(-1, 3), "%.9f", header=header, comments="")
            graph = f"lut{axes}d=file={file.name}:interp={method}"
            yield f"lut_apply rgb8 {table}{params}", ffmpeg(x, "rgb24", graph, "rgb24").reshape(x.shape)
            planes = ffmpeg(to_gbr(inputs["rgb"]), "gbrpf32le", graph, "gbrpf32le", np.float32)
            yield f"lut_apply rgb {table}{params}", from_gbr(planes)


def main() -> None:
    results = {f"in_{name}": array for name, array in inputs.items()}
    for family in conversions, composites, keys, filters, scalers, grades:
        results.update(family())
    arrays: dict[str, Any] = {name: np.asarray(array, order="C") for name, array in results.items()}
    np.savez_compressed(Path(__file__).with_name("fixtures.npz"), **arrays)


if __name__ == "__main__":
    main()
