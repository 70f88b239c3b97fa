"""A scikit-learn pipeline checked for fairness: how far can the applicant's sex alone move a credit score?"""

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import lodestar

rng = np.random.default_rng(0)
people = pd.DataFrame(
    {"income": rng.uniform(10, 100, 500), "debt": rng.uniform(0, 50, 500), "sex": rng.integers(0, 2, 500)}
)
merit = (people.income - people.debt) / 100


def check(scores: pd.Series) -> lodestar.Result:
    """Train on past scores, and compare any two applicants who differ only in sex."""
    network = MLPRegressor(hidden_layer_sizes=[16], solver="lbfgs", tol=1e-6, max_iter=2000, random_state=0)
    pipeline = make_pipeline(MinMaxScaler(), network).fit(people, scores)
    model = lodestar.load(pipeline, example=people)
    return model.compare(
        lodestar.box(people.min(), people.max()),
        lambda a, b: abs(a.y - b.y) <= 0.05,
        given=lambda a, b: [a.x["sex"] == 0, b.x["sex"] == 1, a.x.drop("sex") == b.x.drop("sex")],
        timeout=60,
    )


fair = check(merit)
print(fair)
assert fair.holds

biased = check(merit + 0.2 * people.sex * (people.debt > 30))
print(biased)
assert biased.holds is False
for run in biased.counterexamples:
    print(dict(zip(people.columns, run.input[0].tolist(), strict=True)), "scores", run.output.item())
