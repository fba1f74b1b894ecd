"""Write stream.npz: mixes, filters, resamplings and compressions, by SoX, FFmpeg, SciPy and NumPy.

oracle_test.go reads the results by name.
"""

import shlex
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal

RATE = 48000
rng = np.random.default_rng(7)
swell = np.cos(np.arange(700) / 150) ** 2
x = np.round(rng.uniform(-1, 1, (2, 700)) * swell * 8192) / 32768  # few bits, which compress well
short = x[:, :150]


def through(command: str, audio: Any) -> Any:
    """Pipes audio through a program as interleaved float64."""
    done = subprocess.run(shlex.split(command), input=audio.T.tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout).reshape(-1, 2).T


def sox(effects: str, audio: Any) -> Any:
    raw = f"-t f64 -r {RATE} -c 2 -"
    return through(f"sox -D {raw} {raw} {effects}", audio)


def ffmpeg(graph: str, audio: Any) -> Any:
    return through(f"ffmpeg -f f64le -ar {RATE} -ac 2 -i - -filter_complex '{graph}' -f f64le -", audio)


def levels() -> dict[str, Any]:
    tracks = "asplit=3[a][b][c];[a]atrim=end_sample=40[p];[b]areverse[q];[c]atrim=start_sample=50,asetpts=N[r]"
    return {
        "mix": ffmpeg(f"{tracks};[p][q][r]amix=inputs=3:duration=longest:normalize=0:weights=0.5 2 1", short),
        "peak": sox("gain -n -3", short),
        "rms": short * 0.1 / np.sqrt(np.mean(short**2)),
    }


def filters() -> dict[str, Any]:
    effects = {
        "low_pass": "lowpass -2 900 2q",
        "high_pass": "highpass -2 900 2q",
        "band_pass": "bandpass 900 2q",
        "notch": "bandreject 900 2q",
        "all_pass": "allpass 900 2q",
        "peaking": "equalizer 900 2q 5",
        "shelf_low": "bass 5 900 2q",
        "shelf_high": "treble 5 900 2q",
    }
    return {name: sox(effect, short) for name, effect in effects.items()} | {
        "cascade": sox("highpass -2 20 10q equalizer 80 0.7q -6 treble 3 9000 0.5q", x),
        "lfilter": signal.lfilter([0.2, 0.3, -0.1], [1, -1.2, 0.6], x),
    }


def resamplings() -> dict[str, Any]:
    results, n = {}, short.shape[1]
    for down, up in (160, 147), (1, 3), (101, 17):
        positions = np.arange((2 * n * up + down) // (2 * down)) * down / up
        results[f"linear_{down}_{up}"] = np.array([np.interp(positions, np.arange(n), row) for row in short])
        slower = max(up, down)
        taps = signal.firwin(128 * slower + 1, 0.95 / slower, window=("kaiser", 10), scale=False)
        results[f"sinc_{down}_{up}"] = signal.resample_poly(short, up, down, 1, window=taps)[:, : len(positions)]
    return results


def compressions() -> dict[str, Any]:
    """FFmpeg's follower is ours when either the attack or the release is instant."""
    tau = 4000 / (RATE * -np.expm1(-1000 / (2 * RATE)))  # its name for 2 ms
    settings = f"acompressor=detection=peak:link=maximum:threshold={10 ** (-24 / 20)}:ratio=3"
    return {
        "release": ffmpeg(f"{settings}:knee=1:attack=0.01:release={tau}", x),
        "attack": ffmpeg(f"{settings}:knee={10 ** (6 / 20)}:attack={tau}:release={tau}", x),
    }


if __name__ == "__main__":
    arrays = {"x": x} | levels() | filters() | resamplings() | compressions()
    single: dict[str, Any] = {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
    np.savez_compressed(Path(__file__).with_name("stream.npz"), **single)
