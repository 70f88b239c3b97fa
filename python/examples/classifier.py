"""An image classifier: one image's robustness, a counterexample, and certified accuracy on the test set."""

import torch
from sklearn.datasets import load_digits
from torch import nn

import lodestar

torch.manual_seed(0)
digits = load_digits()
images = torch.tensor(digits.images, dtype=torch.float32)[:, None] / 16
labels = torch.tensor(digits.target)
module = nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.Flatten(), nn.Linear(216, 10))
optimizer = torch.optim.Adam(module.parameters(), lr=0.02)
for _ in range(80):
    optimizer.zero_grad()
    nn.functional.cross_entropy(module(images[100:]), labels[100:]).backward()
    optimizer.step()

x = images[7:8]  # a seven
model = lodestar.load(module, example=x)
near = lodestar.ball(x, 0.03, norm="inf", clip=(0, 1))
result = model.verify(near, lambda x, y: y.argmax() == 7, timeout=10)
print(result)
assert result.holds

lo, hi = model.bounds(near)
print(f"Its score stays between {lo[0, 7]:.2f} and {hi[0, 7]:.2f}.")

result = model.verify(lodestar.ball(x, 0.3, clip=(0, 1)), lambda x, y: y.argmax() == 7, timeout=10)
print(result)
assert result.counterexample is not None
assert module(torch.from_numpy(result.counterexample.input)).argmax() != 7

print(model.robustness(images[:100], labels[:100], 0.03, clip=(0, 1)))
