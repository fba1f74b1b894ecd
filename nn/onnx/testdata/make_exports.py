"""Export small networks with random weights through both of torch.onnx's exporters.

NAME.EXPORTER.onnx has dynamic axes. NAME.npz has inputs of two shapes, as CASE/in/INPUT, and what
ONNX Runtime makes of them, as CASE/out/OUTPUT.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import timm
import torch
import transformers
from torchvision.models import mobilenetv3

here = Path(__file__).parent
Inputs = dict[str, Any]


def images(*shapes: tuple[int, int, int]) -> list[Inputs]:
    return [{"image": torch.randn(batch, 3, height, width)} for batch, height, width in shapes]


def texts() -> list[Inputs]:
    """Return two batches, each with padding at the end of its last row."""
    cases = []
    for batch, length in (2, 7), (3, 70):
        mask = torch.ones(batch, length, dtype=torch.int64)
        mask[-1, length // 2 :] = 0
        cases.append({"input_ids": torch.randint(50, (batch, length)), "attention_mask": mask})
    return cases


def text_model(model: Any) -> Any:
    """Return a module that takes its inputs by position, and gives the model's first output."""

    def forward(self: Any, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]

    module = type("Text", (torch.nn.Module,), {"forward": forward})()
    module.model = model
    return module


def mobilenet() -> Any:
    block = mobilenetv3.InvertedResidualConfig
    blocks = [
        block(8, 3, 8, 8, True, "RE", 2, 1, 1),
        block(8, 3, 24, 16, False, "RE", 2, 1, 1),
        block(16, 5, 32, 16, True, "HS", 1, 1, 1),
    ]
    return mobilenetv3.MobileNetV3(blocks, 32, num_classes=10)


def networks() -> dict[str, tuple[Any, list[Inputs], dict[int, str]]]:
    resnet = timm.models.ResNet(timm.models.resnet.BasicBlock, (1, 1, 1, 1), 10, channels=(8, 8, 12, 12))
    vit = timm.models.VisionTransformer(16, 4, num_classes=10, embed_dim=16, depth=2, num_heads=2)
    gpt2 = transformers.GPT2Config(vocab_size=50, n_positions=80, n_embd=16, n_layer=2, n_head=2, use_cache=False)
    bert = transformers.BertConfig(
        vocab_size=50, max_position_embeddings=80, hidden_size=16, num_hidden_layers=2, num_attention_heads=2,
        intermediate_size=32, attn_implementation="eager",
    )  # fmt: skip
    picture, text = {0: "batch", 2: "height", 3: "width"}, {0: "batch", 1: "length"}
    return {
        "resnet": (resnet, images((2, 40, 40), (1, 33, 47)), picture),
        "mobilenet": (mobilenet(), images((2, 32, 32), (1, 21, 30)), picture),
        "vit": (vit, images((2, 16, 16), (3, 16, 16)), {0: "batch"}),
        "gpt2": (text_model(transformers.GPT2LMHeadModel(gpt2)), texts(), text),
        "bert": (text_model(transformers.BertModel(bert, add_pooling_layer=False)), texts(), text),
    }


def randomize(model: Any) -> None:
    """Give every weight a say in the result: initializers leave many at 0 or 1."""
    for name, weight in model.state_dict().items():
        if not weight.is_floating_point():
            continue
        if weight.ndim > 1:
            weight.normal_(0, 1.2 * weight[0].numel() ** -0.5)
        elif name.endswith(("weight", "running_var")):
            weight.uniform_(0.5, 1.5)
        else:
            weight.normal_(0, 0.2)


def export(model: Any, inputs: Inputs, axes: dict[int, str], path: Path, dynamo: bool) -> None:
    dynamic = dict.fromkeys(inputs, axes)
    settings = {"dynamic_shapes": [axes] * len(inputs), "external_data": False} if dynamo else {"dynamic_axes": dynamic}
    torch.onnx.export(
        model, tuple(inputs.values()), path, input_names=list(inputs), output_names=["output"], dynamo=dynamo,
        opset_version=None if dynamo else 14, verbose=False, **settings,
    )  # fmt: skip
    exported = onnx.load(path)
    graph = exported.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):  # stack traces, with paths
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    onnx.save(exported, path)


def write(name: str, model: Any, cases: list[Inputs], axes: dict[int, str], folder: Path) -> None:
    arrays: dict[str, Any] = {}
    for exporter in "script", "dynamo":
        path = folder / f"{name}.{exporter}.onnx"
        export(model.eval(), cases[0], axes, path, exporter == "dynamo")
        for i, case in enumerate(cases):
            inputs = {key: value.numpy() for key, value in case.items()}
            (output,) = onnxruntime.InferenceSession(path).run(None, inputs)
            np.testing.assert_allclose(output, model(*case.values()), atol=1e-4)
            arrays |= {f"{i}/in/{key}": value for key, value in inputs.items()} | {f"{i}/out/output": output}
    np.savez(folder / f"{name}.npz", **arrays)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    for name, (model, cases, axes) in networks().items():
        randomize(model)
        write(name, model, cases, axes, here)
