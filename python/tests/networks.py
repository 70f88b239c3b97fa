"""Small networks that need no framework."""

from itertools import pairwise
from pathlib import Path

import numpy as np

import lodestar

ROOT = Path(__file__).resolve().parents[2]
BRAKING = ROOT / "examples/braking"
CLOSE = lodestar.box([0, 20, 0, 0.3, 0.2], [40, 35, 15, 1, 1])  # behind a slower car


def nnet(*layers):
    """Return the .nnet file of pairs of weights and biases, with a ReLU between each two."""
    sizes = [np.shape(layers[0][0])[1], *(len(bias) for _, bias in layers)]
    rows = [[len(layers), sizes[0], sizes[-1], max(sizes)], sizes, [0], [0], [0], [0], [0]]
    for weights, bias in layers:
        rows += np.asarray(weights, float).tolist() + [[float(b)] for b in bias]
    return "".join(",".join(map(repr, row)) + ",\n" for row in rows).encode()


def identity(size, **options):
    return lodestar.load(nnet((np.eye(size), np.zeros(size))), **options)


def random_layers(*sizes, seed=0):
    rng = np.random.default_rng(seed)
    return [(rng.normal(size=(m, n)) / np.sqrt(n), rng.normal(size=m) / 10) for n, m in pairwise(sizes)]


def hard():
    """Return a model, a region and a condition that is true but takes far too long to prove."""
    model = lodestar.load(nnet(*random_layers(40, 80, 80, 80, 80, 1)))
    return model, lodestar.box(-1, 1), lambda x, y: y <= 4
