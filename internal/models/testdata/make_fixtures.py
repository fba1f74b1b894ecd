"""Write what PyTorch makes of the models: tiny ones with random weights, and the published ones.

resnet.npz, bert.npz and gpt2.npz hold the tiny models' weights, and expected.npz all inputs and results.
"""

from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, GPT2Config, GPT2LMHeadModel

HERE = Path(__file__).parent
SENTENCES = ["A man is eating food.", "Tensors are fused into as few kernels as the expression allows.", "Yes"]
PROMPT = "The old lighthouse keeper opened the door and"


def randomise(model: Any, name: str) -> Any:
    """Give a model weights that float16 holds exactly and none of which is neutral, and save them."""
    weights = {}
    for key, value in model.state_dict().items():
        if not value.is_floating_point() or key == "lm_head.weight":
            continue
        draw = torch.randn(value.shape)
        if value.dim() > 1:
            draw *= 1.4 / value[0].numel() ** 0.5
        else:
            draw = draw * 0.2 + key.endswith(("weight", "running_var"))
        value.copy_(draw.half())
        weights[key] = draw.half().numpy()
    np.savez_compressed(HERE / f"{name}.npz", **weights)
    return model.eval()


def embed(model: Any, ids: Any, mask: Any) -> Any:
    states = model(ids, mask).last_hidden_state
    return torch.nn.functional.normalize((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))


def tiny() -> dict[str, Any]:
    blocks = timm.models.resnet.BasicBlock
    resnet = randomise(timm.models.ResNet(blocks, (2, 1, 1, 2), channels=(4, 8, 8, 12), num_classes=5), "resnet")
    bert_config = BertConfig(
        vocab_size=50,
        hidden_size=24,
        num_hidden_layers=2,
        num_attention_heads=3,
        intermediate_size=40,
        max_position_embeddings=16,
    )
    bert = randomise(BertModel(bert_config), "bert")
    gpt2_config = GPT2Config(vocab_size=50, n_positions=16, n_embd=24, n_layer=2, n_head=3)
    gpt2 = randomise(GPT2LMHeadModel(gpt2_config), "gpt2")

    images, ids = torch.randn(2, 3, 37, 45).half(), torch.randint(50, (3, 11))
    mask = torch.arange(11) < torch.tensor([[11], [4], [1]])
    return {
        "images": images,
        "ids": ids,
        "mask": mask,
        "resnet": resnet(images.float()),
        "bert": embed(bert, ids, mask),
        "gpt2": gpt2(ids).logits,
    }


def published() -> dict[str, Any]:
    resnet = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    pattern = (torch.arange(3 * 224 * 224) % 251 - 125).reshape(1, 3, 224, 224) / 64

    name = "sentence-transformers/all-MiniLM-L6-v2"
    batch = AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True, return_tensors="pt")

    name = "distilbert/distilgpt2"
    prompt = AutoTokenizer.from_pretrained(name)(PROMPT, return_tensors="pt").input_ids
    gpt2 = GPT2LMHeadModel.from_pretrained(name).eval()
    return {
        "resnet18": resnet(pattern),
        "minilm_ids": batch.input_ids,
        "minilm_mask": batch.attention_mask.bool(),
        "minilm": embed(
            AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"), batch.input_ids, batch.attention_mask
        ),
        "distilgpt2_prompt": prompt[0],
        "distilgpt2_logits": gpt2(prompt).logits[0, -1, ::25],
        "distilgpt2_greedy": gpt2.generate(prompt, max_new_tokens=32, do_sample=False)[0, prompt.shape[1] :],
    }


torch.manual_seed(0)
with torch.no_grad():
    np.savez_compressed(HERE / "expected.npz", **{k: v.contiguous().numpy() for k, v in (tiny() | published()).items()})
