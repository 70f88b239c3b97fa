"""Times epochs of MNIST in PyTorch, for the comparison in docs/performance.md.

Usage: python pytorch_epoch.py MNIST_FOLDER {dense|conv} THREADS EPOCHS

PyTorch gets its fastest plain set-up: the data in one tensor with no DataLoader, fused Adam, and
channels-last convolutions.
"""

import gzip
import sys
import time
from pathlib import Path

import torch
from torch import nn

BATCH = 128


def read_idx(path: Path, header: int) -> torch.Tensor:
    return torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())), dtype=torch.uint8, offset=header)


def build(kind: str) -> nn.Module:
    if kind == "dense":
        return nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10))
    return nn.Sequential(
        nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(800, 10),
    ).to(memory_format=torch.channels_last)


def main(folder: Path, kind: str, threads: int, epochs: int) -> None:
    torch.set_num_threads(threads)
    images = read_idx(folder / "train-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / 255
    labels = read_idx(folder / "train-labels-idx1-ubyte.gz", 8).long()
    model = build(kind)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    for epoch in range(1, epochs + 1):
        start, cpu = time.perf_counter(), time.process_time()
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
        print(f"epoch {epoch}: {time.perf_counter() - start:.2f} s, {time.process_time() - cpu:.2f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
