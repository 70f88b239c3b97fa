"""The extremes of an expression, and bounds around samples."""

from pathlib import Path

import numpy as np

import lodestar

BRAKING = Path(__file__).parents[2] / "examples" / "braking"


def test_an_extreme_is_reached_within_its_gap():
    model = lodestar.load(BRAKING / "model.onnx")
    most = model.maximise(BRAKING / "named.vnnlib", "cruise - max(brake, coast)", gap=0.01)
    y = np.ravel(model(most.input))
    assert most.value < most.bound <= most.value + 0.01 < 0
    assert np.isclose(most.value, y[2] - y[:2].max())


def test_sample_bounds_hold_nearby():
    model = lodestar.load(BRAKING / "model.onnx")
    data = np.array([[100, 10, 10, 0.5, 0.5], [5, 30, 1, 0.5, 0.5]])
    lower, upper = model.sample_bounds(data, 0.125)
    for shift in (-0.1, 0, 0.1):
        y = model(data + shift)
        assert y.shape == lower.shape
        assert (lower < y).all() and (y < upper).all()
