"""A condition on variables must mean what the same code means on NumPy's arrays."""

import numpy as np
import pytest
from networks import identity

import lodestar

W = np.array([[1.0, -2, 0, 3, 1, -1], [0, 1, 1, -1, 2, 0.5]])
# Each takes a 2 x 3 array.
CONDITIONS = [
    lambda v: v[0, 1] < v[1, -1],
    lambda v: (v[:, ::-1][0] >= v[1] - 1).all(),
    lambda v: (v[..., None, [0, 2]] != 0).all(),
    lambda v: (v[np.array([[True, False, True], [False, False, True]])] > 0).any(),
    lambda v: ((v > 0).any(axis=0)).all(),
    lambda v: ((v >= 0).all(axis=-1) | (v[:, 0] == -1)).any(),
    lambda v: ~((v[0, 0] <= 0) & (v[0, 1] > 0)) ^ (v[1, 1] == 1),
    lambda v: (v[0, 0] > 0) == (v[1, 0] > 0),
    lambda v: (np.array([True, False, False]) | (v[0] > -2)).all(),
    lambda v: (W @ v.ravel() <= [2, 1]).all(),
    lambda v: (v.reshape(6) @ W.T > 0).any(),
    lambda v: (v @ v.T)[0, 1] >= 0.5,
    lambda v: (W.reshape(2, 3, 2) @ v)[1].sum() > 0,
    lambda v: np.dot(v[0], [1, 2, 3]) > v[1] @ v[1] - 4.5,
    lambda v: (v**2).sum() <= 12.5,
    lambda v: (v[0, 0] ** 3 - 1) / 4 < 2 - v[1, 1] * v[1, 2] - 2.1,
    lambda v: (v - v.mean(axis=0, keepdims=True) <= 1).all(),
    lambda v: (v.sum(axis=1)[:, None] + np.arange(3) > 0).any(),
    lambda v: np.sum(v, axis=(0, 1)) >= 0,
    lambda v: sum(v[0]) >= 0,
    lambda v: (abs(v[0] - v[1]) <= 2).all(),
    lambda v: np.abs(v).sum() >= 7,
    lambda v: v.max() - 2 * v.min(axis=1).max() > 3,
    lambda v: v[0].max() == v[1].max(),
    lambda v: -v[0].min() != abs(v[1, 0]),
    lambda v: np.maximum(v, 0).sum() <= np.minimum(v[0, 0], 1) + 3,
    lambda v: np.clip(v, -1, 1).sum() > 0,
    lambda v: v.argmax() == 1,
    lambda v: np.argmin(v) != 1,
    lambda v: v.argmax() >= 2,
    lambda v: (np.array([1, 2]) > v.argmax(axis=1)).all(),
    lambda v: v[0].argmax() == v[1].argmax(),
    lambda v: v[0].argmax() < v[1].argmin(),
    lambda v: np.concatenate([v[0], [1.0], v[1]])[2:5].sum() > 1,
    lambda v: np.any(np.diff(np.stack([v[1], v[0]], axis=1), axis=0) > 2),
    lambda v: np.all(np.roll(np.delete(v, 1, axis=1), 1) <= [[np.inf, 1], [1, np.inf]]),
]


@pytest.fixture(scope="module")
def model():
    return identity(6)


@pytest.mark.parametrize("number", range(len(CONDITIONS)))
def test_agrees_with_numpy_at_points_with_ties(model, number):
    condition, seen = CONDITIONS[number], set()
    for point in np.random.default_rng(number).integers(-2, 3, size=(40, 6)).astype(float):
        want = bool(condition(point.reshape(2, 3)))
        result = model.verify(lodestar.box(point, point), lambda x, y: condition(y.reshape(2, 3)), arithmetic="real")
        assert result.holds is want, (point, result)
        seen.add(want)
    assert seen == {True, False}


def test_arithmetic_is_exact(model):
    one = lodestar.box(1, 1)
    assert model.verify(one, lambda x, y: x + 1e-30 - 1 > 0).holds is True
    assert model.verify(one, lambda x, y: x / 3 * 3 == 1).holds is True


def test_a_condition_on_the_inputs_is_no_part_of_the_region(model):
    region = lodestar.box(0, 1)
    assert model.verify(region, lambda x, y: x < 2).holds is True
    assert model.verify(region, lambda x, y: y - y == 0).holds is True
    assert model.verify(region & lodestar.box(2, 3), lambda x, y: x < 2).holds is None


def test_a_long_chain_needs_no_recursion(model):
    def condition(x, y):
        total = y[0, 0]
        for i in range(5000):
            total = total + y[0, i % 6]
        return total <= 5002

    assert model.verify(lodestar.box(0, 1), condition).holds is True


def test_arrays_are_copied_when_they_are_given(model):
    upper = np.ones(6)
    region = lodestar.box(0, upper)
    upper[:] = 5
    assert model.verify(region, lambda x, y: y <= 2).holds is True


@pytest.mark.parametrize(
    ("condition", "error", "words"),
    [
        (lambda x, y: y[0, 0] > 0 and y[0, 1] > 0, TypeError, "a & b for `a and b`"),
        (lambda x, y: 0 <= y[0, 0] <= 1, TypeError, r"\(lo <= x\) & \(x <= hi\)"),
        (lambda x, y: all(y[0] > 0), TypeError, r"a.all\(\)"),
        (lambda x, y: max(y[0]) > 0, TypeError, r"y.max\(\)"),
        (lambda x, y: y[0, 0] > 0 & y[0, 1] > 0, TypeError, "bind more tightly"),
        (lambda x, y: (y > 0) & 1, TypeError, "not a condition"),
        (lambda x, y: y + (y > 0) > 0, TypeError, "not a number"),
        (lambda x, y: True, TypeError, "must return a comparison"),
        (lambda x, y: [], TypeError, "must return a comparison"),
        (lambda x, y: y, TypeError, "must return a comparison"),
        (lambda x, y: np.exp(y) > 0, TypeError, "put anything else in the model"),
        (lambda x, y: y**0.5 > 0, TypeError, "whole number"),
        (lambda x, y: y[0, y.argmax()] > 0, TypeError, r"y.max\(\)"),
        (lambda x, y: y[1] > 0, IndexError, "the first axis is the batch"),
        (lambda x, y: y[0, 7:] > 0, lodestar.InputError, "cannot be empty"),
        (lambda x, y: y > np.nan, lodestar.InputError, "NaN"),
        (lambda x, y: y == "7", lodestar.InputError, "real numbers"),
        (lambda x, y: y + np.inf > 0, lodestar.InputError, "finite"),
        (lambda x, y: 1 / y > 0, lodestar.InputError, "divides by a variable"),
        (lambda x, y: y / 0 > 0, lodestar.InputError, "divides by zero"),
        (lambda x, y: abs(y) * x > 0, lodestar.InputError, "multiplied by a variable"),
        (lambda x, y: y.argmax() != 6, lodestar.InputError, "from 0 to 5"),
        (lambda x, y: y.argmax(axis=0) == 0, lodestar.InputError, "always 0"),
        (lambda x, y: y.argmax() + 1 == 2, lodestar.InputError, "used as a number"),
        (lambda x, y: abs(np.tile(y, 9)).sum() <= 1, lodestar.InputError, "passes the limit"),
    ],
)
def test_a_mistake_says_what_to_write(model, condition, error, words):
    with pytest.raises(error, match=words):
        model.verify(lodestar.box(0, 1), condition)


@pytest.mark.parametrize(
    ("region", "words"),
    [
        (lodestar.box(1, 0), "give the lower first"),
        (lodestar.box(np.nan, 0), "NaN"),
        (lodestar.box(0, np.inf), "X_0"),
        (lodestar.box(np.zeros(5), 1), r"shape \(5,\)"),
        (lodestar.ball(np.zeros((2, 6)), 1), "one sample"),
        (lodestar.ball(np.zeros(6), -1), "zero or more"),
        (lodestar.ball(np.full(6, 255), 1, clip=(0, 1)), "outside the range"),
        (lodestar.ball(np.zeros(6), 1, norm=3), "norm"),
        (lodestar.box({"a": 0}, {"a": 1}), "columns="),
    ],
)
def test_a_bad_region_is_refused(model, region, words):
    with pytest.raises(lodestar.InputError, match=words):
        model.verify(region, lambda x, y: y > 0)


def test_regions_combine(model):
    low, high = lodestar.box(0, 1), lodestar.ball(np.full(6, 4), 2, clip=(None, 5))
    apart = lambda x, y: (y < 1.5) | (y > 1.9)  # noqa: E731
    assert model.verify(low | high, apart).holds is True
    assert model.verify(low | high, lambda x, y: y < 4).holds is False
    assert np.allclose(model.bounds(high & lodestar.box(3, 9)), [[[3] * 6], [[5] * 6]])
    assert model.verify(low.where(lambda x: x.sum() <= 2), lambda x, y: y.sum() <= 2.01).holds is True


@pytest.mark.parametrize(("norm", "most"), [(1, 1), (2, 6**0.5), ("inf", 6)])
def test_a_ball_has_a_norm(model, norm, most):
    near = lodestar.ball(np.zeros(6), 1, norm=norm)
    assert model.verify(near, lambda x, y: y.sum() <= most + 1e-3).holds is True
    assert model.verify(near, lambda x, y: y.sum() <= most - 1e-3).holds is False
    assert np.allclose(
        model.bounds(lodestar.ball(np.zeros(6), 1, norm=norm, clip=(0, 5))), [[[0] * 6], [[1] * 6]], atol=1e-6
    )


def test_a_study_has_a_norm(model):
    sample = np.eye(6)[:1]  # 0.5 from a tie in the norm inf, 0.707 in L2 and 1 in L1
    accuracies = [model.robustness(sample, [0], 0.8, norm=norm).certified_accuracy for norm in (1, 2)]
    assert accuracies == [1, 0]


def test_columns_go_by_name():
    model = identity(3, columns=["age", "debt", "sex"])
    region = lodestar.box({"sex": 0, "age": 18, "debt": -5}, {"debt": 5, "sex": 1, "age": 90})
    assert np.allclose(model.bounds(region), [[[18, -5, 0]], [[90, 5, 1]]])
    assert model.verify(region, lambda x, y: [x["age"] > 17, x.drop("age") < 6, x[["sex", "age"]] > -1]).holds is True
    assert model.verify(region, lambda x, y: x <= {"sex": 1, "debt": 5, "age": 90}).holds is True
    with pytest.raises(lodestar.InputError, match=r"lacks \['sex'\]"):
        model.bounds(lodestar.box({"age": 0, "debt": 0}, 100))


def test_named_constants_meet_their_own_columns():
    pandas = pytest.importorskip("pandas")
    model = identity(3, columns=["a", "b", "c"])
    point = pandas.Series({"c": 3, "a": 1, "b": 2})
    weights = pandas.DataFrame({"u": {"c": 100, "b": 10, "a": 1}})
    for condition in [
        lambda x, y: x[0] == point,
        lambda x, y: point - x.ravel() == 0,
        lambda x, y: np.maximum(x, point) == [1, 2, 3],
        lambda x, y: x.drop("b") == point[["c", "a"]],
        lambda x, y: x @ weights == 321,
        lambda x, y: x @ weights.u == 321,
    ]:
        assert model.verify(lodestar.box(point, point), condition).holds is True
