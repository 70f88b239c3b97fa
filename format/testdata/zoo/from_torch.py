"""PyTorch's modules, through both ONNX exporters and as .pt2, before and after run_decompositions()."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from export import Array, Export, Maker
from torch import Tensor, nn

Model = tuple[nn.Module, tuple[Tensor, ...]]


class Recurrent(nn.Module):
    def __init__(self, cell: nn.RNNBase, classes: int = 3) -> None:
        super().__init__()
        self.cell = cell
        self.head = nn.Linear(cell.hidden_size * (1 + cell.bidirectional), classes)

    def forward(self, x: Tensor) -> Any:
        return self.head(self.cell(x)[0][:, -1])


class Encoder(nn.Module):
    """Takes token ids or embeddings. Token 0 is padding."""

    def __init__(self, causal: bool = False, padded: bool = False) -> None:
        super().__init__()
        self.causal, self.padded = causal, padded
        self.tokens, self.places = nn.Embedding(12, 8), nn.Parameter(torch.randn(4, 8))
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder, self.head = nn.TransformerEncoder(layer, 1, enable_nested_tensor=False), nn.Linear(8, 2)

    def forward(self, ids: Tensor, shift: Tensor) -> Any:
        mask = nn.Transformer.generate_square_subsequent_mask(4) if self.causal else None
        padding = ids == 0 if self.padded else None
        x = self.encoder(self.tokens(ids) + self.places + shift, mask, padding, is_causal=self.causal)
        return self.head(x.mean(1))


class Attention(nn.Module):
    """Attention as tutorials write it, and as the fused function."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(4, 12)
        self.allowed: Tensor
        self.register_buffer("allowed", torch.ones(3, 3).tril().bool())

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.project(x).unsqueeze(1).chunk(3, -1)
        scores = q @ k.transpose(-2, -1) / 2
        x = scores.masked_fill(~self.allowed, -1e9).softmax(-1) @ v
        x = x + scores.masked_fill(~self.allowed, float("-inf")).softmax(-1) @ v
        return x + nn.functional.scaled_dot_product_attention(q, k, v, self.allowed)


class Bert(nn.Module):
    def __init__(self, family: str) -> None:
        from transformers import AutoConfig, AutoModelForSequenceClassification

        super().__init__()
        sizes = {"vocab_size": 12, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
        more = {"intermediate_size": 16} if family == "bert" else {"hidden_dim": 16}
        config = AutoConfig.for_model(family, max_position_embeddings=8, initializer_range=0.3, **sizes, **more)
        self.model = AutoModelForSequenceClassification.from_config(config)

    def forward(self, x: Tensor, mask: Tensor) -> Any:
        given = "inputs_embeds" if x.is_floating_point() else "input_ids"
        return self.model(**{given: x}, attention_mask=mask).logits


class Controller(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.policy = nn.Sequential(nn.Linear(4, 8), nn.Softplus(), nn.Linear(8, 1))

    def forward(self, x: Tensor) -> Tensor:
        bearing = torch.atan2(x[:, 1], x[:, 0])
        distance = torch.linalg.norm(x[:, :2], dim=1)
        return torch.atan(self.policy(torch.stack([bearing, distance, torch.tan(x[:, 2]), x[:, 3]], 1)))


class MobileBlock(nn.Module):
    """MobileNetV3's inverted residual."""

    def __init__(self, excite: bool = True, channels: int = 4) -> None:
        super().__init__()
        wide = 2 * channels
        self.expand = nn.Sequential(
            nn.Conv2d(channels, wide, 1), nn.BatchNorm2d(wide), nn.Hardswish(),
            nn.Conv2d(wide, wide, 3, padding=1, groups=wide), nn.BatchNorm2d(wide), nn.Hardswish(),
        )
        gate = nn.AdaptiveAvgPool2d(1), nn.Conv2d(wide, 4, 1), nn.ReLU(), nn.Conv2d(4, wide, 1), nn.Hardsigmoid()
        self.gate = nn.Sequential(*gate) if excite else None
        self.project, self.head = nn.Conv2d(wide, channels, 1), nn.Linear(channels, 3)

    def forward(self, x: Tensor) -> Any:
        y = self.expand(x)
        if self.gate is not None:
            y = y * self.gate(y)
        return self.head((x + self.project(y)).mean((2, 3)))


def classic() -> Model:
    layers = [
        nn.Conv2d(1, 4, 3), nn.SiLU(), nn.InstanceNorm2d(4), nn.LocalResponseNorm(3), nn.Softplus(), nn.LPPool2d(2, 2),
        nn.Flatten(), nn.Linear(16, 8), nn.Tanhshrink(), nn.ELU(), nn.Linear(8, 3),
    ]
    return nn.Sequential(*layers), (torch.randn(1, 1, 6, 6),)


def exporter(way: str, build: Callable[[], Model], radius: float = 0.01) -> Maker:
    def make(path: Path) -> Export:
        torch.manual_seed(0)
        model, example = build()
        model.eval()
        file = path.with_suffix(".pt2" if way in ("pt2", "decomposed") else ".onnx")
        if way == "pt2":
            torch.export.save(torch.export.export(model, example), file)
        elif way == "decomposed":
            torch.export.save(torch.export.export(model, example).run_decompositions(), file)
        else:
            torch.onnx.export(model, example, file, dynamo=way == "dynamo", verbose=False)

        def run(inputs: Sequence[Array]) -> Array:
            return np.ravel(model(*map(torch.from_numpy, inputs)).detach().numpy())

        return Export(file, [x.numpy() for x in example], run, radius)

    return make


def tokens() -> tuple[Tensor, ...]:
    return torch.tensor([[3, 7, 5, 0]]), torch.zeros(1, 4, 8)


def attended() -> Tensor:
    return torch.tensor([[1, 1, 1, 0]])


BUILDERS: dict[str, Callable[[], Model]] = {
    "lstm": lambda: (Recurrent(nn.LSTM(3, 6, 2, batch_first=True)), (torch.randn(1, 4, 3),)),
    "gru": lambda: (Recurrent(nn.GRU(3, 6, batch_first=True, bidirectional=True)), (torch.randn(1, 4, 3),)),
    "rnn": lambda: (Recurrent(nn.RNN(3, 6, nonlinearity="relu", batch_first=True)), (torch.randn(1, 4, 3),)),
    "causal_encoder": lambda: (Encoder(causal=True), tokens()),
    "padded_encoder": lambda: (Encoder(padded=True), tokens()),
    "attention": lambda: (Attention(), (torch.randn(1, 3, 4),)),
    "bert": lambda: (Bert("bert"), (torch.randn(1, 4, 8), attended())),
    "distilbert": lambda: (Bert("distilbert"), (tokens()[0], attended())),
    "controller": lambda: (Controller(), (torch.tensor([[-0.8, 0.5, 0.3, -0.2]]),)),
    "mobile_block": lambda: (MobileBlock(), (torch.randn(1, 4, 4, 4),)),
    "classic": classic,
}
WAYS = "torchscript", "dynamo", "pt2", "decomposed"
MODELS = {f"torch_{name}_{way}": exporter(way, build) for name, build in BUILDERS.items() for way in WAYS}
del MODELS["torch_rnn_dynamo"]  # PyTorch cannot export it
