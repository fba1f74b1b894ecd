"""Write expected.json: what Hugging Face's tokenizers make of awkward text, and PyTorch of a search and a prompt."""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer, GPT2LMHeadModel

TEXTS = [
    "Hello, world!",
    " ",
    "  two  spaces   three ",
    "tab\there\r\nnew\n\nline\n",
    "Café naïve ÅNGSTRÖM İstanbul straße",
    "e\u0301 combining",
    "你好,世界。日本語のテキスト が a\u3400b",
    "한국어 텍스트",
    "Привет, мир! Йод",
    "مرحبا بالعالم",
    "नमस्ते दुनिया",
    "emoji 👩\u200d👩\u200d👧 🎉x",
    "don't I'll WE'VE it's",
    "3.14159 1,000,000 $5 #tag a_b ^ ~ `x`",
    "zero\u200bwidth\u00a0nbsp\u00adsoft",
    "nul\x00bell\x07 \ufffd a\x0bb\x85c \ue000",
    "a" * 150,
    "“quoted” — dash… ½ ﬁ ¿qué?«x»",
    "https://example.com/a?b=c&d=e",
    "ΟΔΥΣΣΕΥΣ Σ",
    "x\u3000y\u2028z",
    "    if (x) {\n\t\treturn;\n    }",
]
LINES = [
    "Refunds reach your card within five days.",
    "The shop is closed on Sundays.",
    "Crème brûlée",
    "A parcel that arrives damaged can be sent back free of charge, and we return what you paid for it.",
    "The tide goes in and out. " * 50,
]
QUERY = "how do I get my money back?"
PROMPT = "The old lighthouse keeper opened the door and"
MINILM, DISTILGPT2 = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"

wordpiece, bpe = AutoTokenizer.from_pretrained(MINILM), AutoTokenizer.from_pretrained(DISTILGPT2)
batch = wordpiece([*LINES, QUERY], padding=True, truncation=True, max_length=256, return_tensors="pt")
with torch.no_grad():
    states = AutoModel.from_pretrained(MINILM)(**batch).last_hidden_state
    vectors = torch.nn.functional.normalize((states * batch.attention_mask[..., None]).sum(1))
    prompt = bpe(PROMPT, return_tensors="pt")
    greedy = GPT2LMHeadModel.from_pretrained(DISTILGPT2).generate(**prompt, max_new_tokens=32, do_sample=False)

expected = {
    "texts": TEXTS,
    "wordpiece": wordpiece(TEXTS).input_ids,
    "bpe": bpe(TEXTS).input_ids,
    "lines": LINES,
    "query": QUERY,
    "vectors": [[round(v, 6) for v in row] for row in vectors[:-1].tolist()],
    "prompt": PROMPT,
    "greedy": bpe.decode(greedy[0]),
}
Path(__file__).with_name("expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
