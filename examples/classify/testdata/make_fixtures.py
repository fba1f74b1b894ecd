"""Draw wide.png and tall.png, write samples of timm's preprocessing to expected.npz, and print the best classes."""

from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageDraw

HERE = Path(__file__).parent

wide = Image.new("RGB", (410, 300), "skyblue")
pen = ImageDraw.Draw(wide)
pen.rectangle((0, 220, 410, 300), "darkgreen")
pen.ellipse((110, 40, 310, 240), "white", "black", 6)
for hour in range(12):
    x, y = np.sin(hour * np.pi / 6), np.cos(hour * np.pi / 6)
    pen.line((210 + 76 * x, 140 + 76 * y, 210 + 90 * x, 140 + 90 * y), "black", 4)
pen.line((170, 110, 210, 140, 265, 90), "black", 5)
pictures = {"wide": wide, "tall": wide.crop((130, 50, 280, 263)).convert("L")}

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
expected = {}
for name, picture in pictures.items():
    picture.save(HERE / f"{name}.png", optimize=True)
    batch = prepare(picture.convert("RGB"))[None]
    expected[name] = batch[..., ::5, ::5].numpy()
    with torch.no_grad():
        print(name, model(batch).softmax(1).topk(2))
np.savez_compressed(HERE / "expected.npz", **expected)
