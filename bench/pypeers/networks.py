"""The benchmark's models, built from their configurations with seeded random weights.

Run with a folder and a model's name, this writes what every side then reads:

    NAME.safetensors       the weights in float32, under PyTorch's names
    NAME.case.safetensors  the inputs, and under "want" what PyTorch makes of them on the CPU
    NAME.onnx              an export with the same inputs, unless the model generates text
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from workloads import GENERATOR

NEW_TOKENS = 32


class Network(torch.nn.Module):  # type: ignore[misc]
    """A library's model, as core, with what its users put around it."""

    input_names: tuple[str, ...]
    dynamic_axes: dict[str, dict[int, str]] | None = None

    def draw_inputs(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def draw_weights(self) -> None:
        """Gives every weight a part in the result, which the libraries' zeros and ones would not."""
        for layer in self.core.modules():
            for name, p in layer.named_parameters(recurse=False):
                if p.dim() == 1:
                    p.normal_(1 if name == "weight" else 0, 0.1)
                else:  # GPT-2's Conv1D is a Linear with its weight transposed
                    p.normal_(0, (len(p) if type(layer).__name__ == "Conv1D" else p[0].numel()) ** -0.5)

    def tune(self) -> None:
        """Makes the changes that suit PyTorch. An export has none of them."""


class ResNet18(Network):
    input_names = ("image",)

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        self.core = resnet18()

    def draw_inputs(self) -> tuple[Any, ...]:
        return (torch.randn(1, 3, 224, 224),)

    def draw_weights(self) -> None:
        super().draw_weights()
        # Statistics that were measured keep the activations near 1, and so within float16's range.
        torch.optim.swa_utils.update_bn([torch.randn(2, 3, 224, 224)], self.core)

    def tune(self) -> None:
        self.core.to(memory_format=torch.channels_last)

    def forward(self, image: Any) -> Any:
        return self.core(image)


class MiniLM(Network):
    input_names = ("input_ids", "attention_mask", "token_type_ids")

    def __init__(self) -> None:
        from transformers import BertConfig, BertModel

        super().__init__()
        config = BertConfig(hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536)
        self.core = BertModel(config, add_pooling_layer=False)
        self.dynamic_axes = {name: {0: "batch", 1: "tokens"} for name in self.input_names} | {"output": {0: "batch"}}
        self.own_mask = False

    def draw_inputs(self) -> tuple[Any, ...]:
        ids = torch.randint(self.core.config.vocab_size, (1, 128))
        return ids, torch.ones_like(ids), torch.zeros_like(ids)

    def tune(self) -> None:
        # Transformers reads a 2-d mask on the host, which stalls a GPU and cannot be part of a CUDA graph.
        self.own_mask = self.core.device.type != "cpu"

    def forward(self, ids: Any, mask: Any, types: Any) -> Any:
        seen = mask.bool()[:, None, None, :] if self.own_mask else mask
        states = self.core(input_ids=ids, attention_mask=seen, token_type_ids=types).last_hidden_state
        shares = mask.unsqueeze(-1).to(states.dtype)
        return F.normalize((states * shares).sum(1) / shares.sum(1).clamp(min=1e-9))


class DistilGPT2(Network):
    input_names = ("input_ids",)

    def __init__(self) -> None:
        from transformers import GPT2Config, GPT2Model

        super().__init__()
        self.core = GPT2Model(GPT2Config(n_layer=6))

    def draw_inputs(self) -> tuple[Any, ...]:
        return (torch.randint(self.core.config.vocab_size, (1, 16)),)

    def forward(self, ids: Any) -> Any:
        """Continues a prompt greedily. This is the work of generate, without its overhead."""
        cache, tokens = None, []
        for _ in range(NEW_TOKENS):
            states, cache = self.core(ids, cache, use_cache=True)[:2]  # by position: the cache's name has changed
            ids = F.linear(states[:, -1:], self.core.wte.weight).argmax(-1)
            tokens.append(ids)
        return torch.cat(tokens, 1)


CLASSES: dict[str, type[Network]] = {"resnet18": ResNet18, "minilm": MiniLM, GENERATOR: DistilGPT2}


def read(folder: Path, name: str, device: str = "cpu", dtype: str = "float32") -> tuple[Any, tuple[Any, ...], Any]:
    """Returns a model, its inputs and the result that they should give."""
    floats = getattr(torch, dtype)
    model = CLASSES[name]().eval().requires_grad_(False)
    model.core.load_state_dict(load_file(folder / f"{name}.safetensors"))
    case = load_file(folder / f"{name}.case.safetensors")
    inputs = (case[key].to(device, copy=True) for key in model.input_names)
    arguments = tuple(x.to(floats) if x.is_floating_point() else x for x in inputs)
    return model.to(device, floats), arguments, case["want"].to(device)


def write(folder: Path, name: str) -> None:
    def whole(suffix: str, save: Callable[[str], Any]) -> None:
        """Leaves no part of a file for a later run to trust."""
        partial = folder / f"{name}.partial"
        save(str(partial))
        partial.replace(folder / f"{name}{suffix}")

    model = CLASSES[name]().eval()
    torch.manual_seed(1)
    model.draw_weights()
    inputs = model.draw_inputs()
    case = dict(zip(model.input_names, inputs, strict=True), want=model(*inputs))
    whole(".safetensors", lambda path: save_file(model.core.state_dict(), path))
    whole(".case.safetensors", lambda path: save_file(case, path))
    if name != GENERATOR:
        ports = {"input_names": list(model.input_names), "output_names": ["output"], "dynamic_axes": model.dynamic_axes}
        whole(".onnx", lambda path: torch.onnx.export(model, inputs, path, dynamo=False, opset_version=17, **ports))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the tracer's, about every shape that a library looks at
    torch.set_grad_enabled(False)
    write(Path(sys.argv[1]), sys.argv[2])
