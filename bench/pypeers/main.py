"""Times the benchmark's workloads in PyTorch, ONNX Runtime, OpenCV and SciPy.

`go run ./bench -peers` starts this program and talks to it as package protocol describes.
"""

import argparse
import contextlib
import functools
import gc
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import media
import torch
import torch._inductor.config
from torch.nn.attention import SDPBackend, sdpa_kernel
from workloads import GENERATOR, NETWORKS, Model, Workload, make_inputs

Call = Callable[[], Any]
Makers = dict[str, Callable[[], Call]]
Reply = dict[str, Any]


class Peers:
    def __init__(self, device: str, threads: int, names: list[str], models: Path) -> None:
        self.device, self.threads, self.names, self.models = device, threads, names, models
        self.gpu = device != "cpu"
        self.calls: dict[str, Call] = {}
        self.kept: Any = None  # the weights and inputs, of which a CUDA graph has only the addresses
        self.loaded: tuple[Any, Reply] = None, {}  # the work that is ready, and the reply that said so
        self.settings = contextlib.ExitStack()  # those that last for one workload
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        # A choice of kernel that was tuned while other processes shared the device must not be kept.
        torch._inductor.config.autotune_local_cache = False
        torch._inductor.config.compile_threads = 1  # no pool of workers that outlives the compilation
        if self.gpu:
            torch.cuda.set_device(torch.device(device).index or 0)

    def prepare(self, workloads: list[Workload]) -> Reply:
        about = [f"PyTorch {torch.__version__}"]
        if any("compiled" in name for name in self.names):
            if not self.gpu:
                about.append(f"compiling for {vector_isa()}")
            # The back end of attention is chosen by timing, which needs the device to itself.
            skipped = "tiny", "attention", GENERATOR, *media.UNCOMPILED
            self.compile_ahead(list({identity(w): w for w in workloads if w["kind"] not in skipped}.values()))
        if "ort" in self.names:
            import onnx_peer

            about.append(onnx_peer.version())
        return {"about": ", ".join(about)}

    def compile_ahead(self, workloads: list[Workload]) -> None:
        """Fills the compiler's disk cache from several processes. Whatever fails here, load reports."""
        workers = min(len(workloads), (os.cpu_count() or 1) * 3 // 4, 12)
        if workers < 2:
            return
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            for w in workloads:
                pool.submit(compile_only, self.device, self.threads, self.models, w)

    def load(self, w: Workload) -> Reply:
        if self.loaded[0] == identity(w):  # the two rows of a model share one compilation
            return self.loaded[1]
        self.calls, self.kept, self.loaded = {}, None, (None, {})
        self.settings.close()
        torch.compiler.reset()
        gc.collect()
        if self.gpu:
            torch.cuda.empty_cache()
        network = w["kind"] in NETWORKS
        torch._inductor.config.freezing = network or not self.gpu  # packs the weights, and folds batch norms
        makers, wants = self.network(w) if network else self.formula(w)

        failed = {}
        for name in filter(makers.__contains__, self.names):
            try:
                call = makers[name]()
                require_close(torch.as_tensor(call()), wants[name])
                self.calls[name] = call
            except Exception as error:
                failed[name] = describe(error)
        self.loaded = identity(w), {"ready": list(self.calls), "failed": failed}
        return self.loaded[1]

    def network(self, w: Workload) -> tuple[Makers, dict[str, Any]]:
        """Returns the peers of a model, and the result that each should give."""
        import networks

        model, inputs, want = self.kept = networks.read(self.models, w["kind"], self.device, w["dtype"])
        model.tune()
        eager = functools.partial(model, *inputs)
        if w["kind"] == GENERATOR:
            return {"eager": lambda: eager}, {"eager": want}

        def ort() -> Call:
            import onnx_peer

            feeds = {name: x.numpy() for name, x in zip(model.input_names, inputs, strict=True)}
            return onnx_peer.bind(str(self.models / f"{w['kind']}.onnx"), feeds, want.numpy(), self.threads)

        compiled = functools.partial(torch.compile(model, dynamic=False), *inputs)
        if any("compiled" in name for name in self.names):
            try:
                compiled()
            except Exception as error:  # a peer that is a little slower is a better measure than none
                print(f"compiling {w['kind']} again without freezing, after {describe(error)}", file=sys.stderr)
                torch.compiler.reset()
                torch._inductor.config.freezing = False
        makers = torch_peers(eager, compiled) | {"ort": ort}
        return makers, dict.fromkeys(makers, want)

    def formula(self, w: Workload) -> tuple[Makers, dict[str, Any]]:
        """Returns the peers of any other workload, and the result that each should give."""
        inputs = make_inputs(w, self.device)
        self.kept = model = Model(w, inputs)
        eager = functools.partial(model.dense, *model.operands(list(model.arguments)))
        compiled = functools.partial(torch.compile(model, dynamic=False, fullgraph=True), *model.arguments)
        want = eager()
        if self.gpu and w["kind"] == "attention":
            self.settings.enter_context(sdpa_kernel(self.fastest_attention(eager, want)))

        def ort() -> Call:
            import onnx_peer

            return onnx_peer.load(w, [x.contiguous().numpy() for x in inputs], want.numpy(), self.threads)

        makers = torch_peers(eager, compiled) | {"ort": ort}
        if w["kind"] == "tiny":  # built anew each call, which rules out a compiled or recorded form
            a, b = inputs
            makers = {"eager": lambda: (lambda: a + b) if self.gpu else (lambda: (a + b).numpy()), "ort": ort}
        wants = dict.fromkeys(makers, want)
        if library := media.LIBRARIES.get(w["kind"]):
            dropped = ["ort"] + ["compiled", "compiled+graph"] * (w["kind"] in media.UNCOMPILED)
            if w["kind"] == "biquad":  # one long kernel a section on a GPU, and SciPy's own work on the CPU
                dropped.append("graph" if self.gpu else "eager")
            makers = {name: maker for name, maker in makers.items() if name not in dropped}
            if library in self.names:
                native, wants[library] = media.library(w["kind"], inputs, self.threads)
                makers[library] = lambda: native
        return makers, wants

    def fastest_attention(self, call: Call, want: Any) -> Any:
        """Times each fused back end that takes the call, since PyTorch's own choice is often slower."""
        seconds = {}
        for backend in SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION:
            with sdpa_kernel(backend), contextlib.suppress(RuntimeError):  # it may refuse these shapes, or a mask
                require_close(call(), want)
                seconds[backend] = min(self.batches(replayed(call), 20, 5))
        return min(seconds, key=seconds.__getitem__, default=SDPBackend.MATH)

    def batches(self, call: Call, calls: int, batches: int) -> list[float]:
        seconds = []
        for _ in range(batches):
            start = time.perf_counter()
            for _ in range(calls):
                call()
            if self.gpu:
                torch.cuda.synchronize()
            seconds.append(time.perf_counter() - start)
        return seconds

    def limits(self) -> Reply:
        """Measures a large copy, and the vendor's product of large matrices in each float type."""

        def rate(work: int, call: Call, calls: int) -> float:
            return work * calls / min(self.batches(call, calls, 4))

        source = torch.randn(2**28, device=self.device)
        limits = {"bytes": rate(2 * source.nbytes, functools.partial(torch.empty_like(source).copy_, source), 10)}
        for dtype, n in {"float16": 8192, "float32": 4096, "float64": 4096}.items():
            a, b = torch.randn(2, n, n, dtype=getattr(torch, dtype), device=self.device)
            limits[dtype] = rate(2 * n**3, functools.partial(torch.matmul, a, b), 4)
        return {"limits": limits}

    def answer(self, request: dict[str, Any]) -> Reply:
        match request["do"]:
            case "prepare":
                return self.prepare(request["workloads"])
            case "load":
                return self.load(request["workloads"][0])
            case "time":
                return {"seconds": self.batches(self.calls[request["peer"]], request["calls"], request["batches"])}
            case "limits":
                return self.limits()
        raise ValueError(f"unknown request {request['do']}")


def identity(w: Workload) -> str:
    """Returns the work itself, without its name or the way in which Weft is given it."""
    return json.dumps({**w, "name": None, "onnx": None})


def compile_only(device: str, threads: int, models: Path, w: Workload) -> None:
    Peers(device, threads, ["compiled"], models).load(w)


def torch_peers(eager: Call, compiled: Call) -> Makers:
    return {
        "eager": lambda: eager,
        "compiled": lambda: compiled,
        "graph": lambda: replayed(eager),
        "compiled+graph": lambda: replayed(compiled),
    }


def vector_isa() -> str:
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    isa = pick_vec_isa()
    if not isa:
        raise RuntimeError("torch.compile found no vector instruction set, so its times would mean nothing")
    return str(isa)


def replayed(call: Call) -> Call:
    """Records a call as a CUDA graph."""
    for _ in range(3):  # compilation and tuning cannot be recorded
        call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call()

    def replay() -> Any:
        graph.replay()
        return result

    return replay


def require_close(got: Any, want: Any) -> None:
    """Makes sure that a peer does the same work as the others. It is no test of accuracy."""
    if got.shape != want.shape or not got.is_contiguous():
        raise ValueError(f"its result has the shape {tuple(got.shape)} and the strides {got.stride()}")
    if want.dtype == torch.int64 and not torch.equal(got, want):
        raise ValueError("its tokens differ from those that were expected")
    if not (got.float() - want.float()).abs().max() <= 0.02 * want.abs().max():
        raise ValueError("its result differs from eager PyTorch's")


def wait_until_idle() -> None:
    """Lets the thread pools stop spinning. Forbidding them to spin would slow the peers instead."""
    pause, deadline = 0.01, time.monotonic() + 5
    while time.monotonic() < deadline:
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 20:
            return
    print("the peers' threads are still busy: is OMP_WAIT_POLICY set to active?", file=sys.stderr)


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--peers", default="eager")
    parser.add_argument("--models", type=Path, default=Path(), help="the folder that networks.py wrote")
    args = parser.parse_args()

    # Whatever the libraries print goes to the standard error, and leaves the replies whole.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    peers = Peers(args.device, args.threads, args.peers.split(","), args.models)
    for line in sys.stdin:
        try:
            reply = peers.answer(json.loads(line))
        except Exception as error:
            reply = {"error": describe(error)}
        if not peers.gpu:
            wait_until_idle()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
