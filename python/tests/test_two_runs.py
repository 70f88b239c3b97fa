import pickle

import numpy as np
import pytest
from networks import BRAKING, CLOSE

import lodestar


def test_a_model_equals_itself(braking):
    again = lodestar.load(BRAKING / "model.onnx")
    assert braking.equivalent(again, CLOSE).arithmetic in ("real", "float32")
    assert braking.equivalent(again, CLOSE, within=0)
    difference = braking.difference(again, CLOSE)
    assert (difference.lower, difference.upper, difference.closed, difference.pair) == (0, 0, True, None)


def test_a_pair_that_is_not_fair_replays(braking):
    result = braking.fair(CLOSE, 0, within=1e-3)
    assert result.holds is False
    a, b = result.pair
    assert np.array_equal(a.input.ravel()[1:], b.input.ravel()[1:])
    assert np.abs(a.output - b.output).max() > 1e-3
    assert "Fairness: fails" in pickle.loads(pickle.dumps(result)).report()


def test_monotonicity_names_its_direction(braking):
    result = braking.monotone(CLOSE, 0, score=0)
    assert (result.direction is not None) if result else len(result.pairs) == 2
    assert braking.monotone(CLOSE, "X_0", score=0, direction="rising", within=1e6).direction == "rising"
    with pytest.raises(Exception, match="no feature"):
        braking.monotone(CLOSE, "height", score=0)


@pytest.mark.parametrize("norm", [1, 2, np.inf])
def test_the_lower_end_of_a_lipschitz_constant_is_attained(braking, norm):
    extent = braking.lipschitz(CLOSE, norm=norm)
    a, b = extent.pair
    quotient = np.abs(a.output - b.output).max() / np.linalg.norm((a.input - b.input).ravel(), norm)
    assert extent.closed
    assert extent.lower <= extent.upper <= 1.01 * extent.lower
    assert quotient == pytest.approx(extent.lower, rel=0.02)
