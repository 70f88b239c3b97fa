import copy
import gzip
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from networks import BRAKING, identity

import lodestar


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch


def test_files(braking, tmp_path):
    data = (BRAKING / "model.onnx").read_bytes()
    (tmp_path / "é.gz").write_bytes(gzip.compress(data))
    for source in data, tmp_path / "é.gz":
        assert np.array_equal(lodestar.load(source)(np.ones(5)), braking(np.ones(5)))
    assert "relu" in braking.summary().lower()
    with pytest.raises(FileNotFoundError, match=r"none\.onnx"):
        lodestar.load(tmp_path / "none.onnx")
    with pytest.raises(lodestar.InputError):
        lodestar.load(data[:100])
    with pytest.raises(TypeError, match="cannot load a dict"):
        lodestar.load({})


def test_a_model_proto_with_several_tensors():
    parser = pytest.importorskip("onnx.parser")
    proto = parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        pair (float[N, 2] a, float[1] b) => (float[N, 2] s, float[1] r) { s = Add(a, b) r = Relu(b) }""")
    model = lodestar.load(proto, example=(np.zeros((3, 2)), np.zeros(1)))
    assert model.input_shape == ((3, 2), (1,))
    region = lodestar.box(0, 1), lodestar.box(-1, 2)
    assert model.verify(region, lambda x, y: y[0] - x[0] <= y[1] + 0.01).holds is True
    x, y = model.verify(region, lambda x, y: y[0] <= 2.5).counterexample
    assert np.array_equal(model(*x)[0], y[0])
    assert np.allclose(model.bounds(region).upper[1], 2)
    assert lodestar.load(proto, outputs="r").output_shape == (1,)


def test_external_weights_that_change_are_noticed(tmp_path):
    onnx = pytest.importorskip("onnx")
    onnx.save(onnx.load(BRAKING / "model.onnx"), tmp_path / "m.onnx", save_as_external_data=True, location="w")
    with pytest.raises(lodestar.InputError, match="from its folder"):
        lodestar.load((tmp_path / "m.onnx").read_bytes())
    elsewhere = copy.deepcopy(lodestar.load(tmp_path / "m.onnx"))
    (tmp_path / "w").write_bytes(bytes((tmp_path / "w").stat().st_size))
    with pytest.raises(lodestar.InputError, match="have changed"):
        elsewhere(np.ones(5))


def test_a_module_is_left_as_it_was(torch):
    nn = torch.nn
    module = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 2))
    module[4].eval()
    x = torch.tensor([[-1.0, 2, 3]], requires_grad=True)
    state, random = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    model = lodestar.load(module, example=x)
    assert [part.training for part in module.modules()] == [True] * 5 + [False]
    assert all(torch.equal(value, state[key]) for key, value in module.state_dict().items())
    assert torch.equal(random, torch.get_rng_state())
    assert x[0, 0] == -1
    want = module.eval()(x.clone())
    assert np.allclose(model(x), want.detach(), atol=1e-6)
    assert model.verify(lodestar.ball(x, 1e-3), lambda x, y: abs(want - y) <= 0.1).holds is True


def test_a_module_with_several_tensors_and_no_batch(torch):
    class Pair(torch.nn.Module):
        def forward(self, a, b):
            return {"sum": a + b, "product": torch.einsum("i,i->", a, b)}

    model = lodestar.load(Pair(), example=(np.ones(2), torch.ones(2)))
    assert (model.input_shape, model.output_shape) == (((2,), (2,)), ((2,), ()))
    assert model([1, 2], [3, 4])[1] == 11


def test_an_exported_program_in_float64(torch):
    program = torch.export.export(torch.nn.Linear(2, 2).double(), (torch.ones(1, 2).double(),))
    assert lodestar.load(program)(np.ones(2)).dtype == np.float64


def test_an_export_that_differs_is_refused(torch):
    class Sly(torch.nn.Module):
        def forward(self, x):
            return x * (2.0 if torch.compiler.is_exporting() else 3.0)

    class Branching(torch.nn.Module):
        def forward(self, x):
            return x if x.sum() > 0 else -x

    with pytest.raises(lodestar.ExportError, match="output 0 is 3 in the one and 2 in the other"):
        lodestar.load(Sly(), example=torch.ones(1, 2))
    with pytest.raises(lodestar.ExportError, match="cannot export"):
        lodestar.load(Branching(), example=torch.ones(1, 2))
    with pytest.raises(lodestar.ExportError, match="fails on the example"):
        lodestar.load(torch.nn.Linear(3, 1), example=torch.ones(1, 2))
    with pytest.raises(lodestar.ExportError, match="example="):
        lodestar.load(Sly())


def test_tensors_on_either_side_of_an_operator(torch):
    model, t = identity(2), torch.tensor([1.0, 2.0], requires_grad=True)
    for condition in [
        lambda x, y: t == y,
        lambda x, y: t * y + t / 2 >= t,
        lambda x, y: t @ y[0] == 5,
        lambda x, y: t[0] <= y,
        lambda x, y: t[1] - y[0, 1] == 0,
        lambda x, y: t.argmax() == y.argmax(),
        lambda x, y: y[0, t.argmax()] == 2,
    ]:
        assert model.verify(lodestar.box(t, t), condition).holds is True


def test_threads_may_export_at_once(torch):
    modules = [torch.nn.Linear(2, n) for n in (1, 2, 3)]
    with ThreadPoolExecutor(3) as pool:
        models = pool.map(lambda module: lodestar.load(module, np.ones((1, 2))), modules)
    assert [model.output_shape for model in models] == [(1, 1), (1, 2), (1, 3)]


def test_an_operator_that_cannot_be_read_is_named(torch):
    class Gamma(torch.nn.Module):
        def forward(self, x):
            return x.lgamma()

    with pytest.raises(lodestar.InputError, match="lgamma"):
        lodestar.load(Gamma(), torch.ones(2))


@pytest.fixture
def table():
    pytest.importorskip("skl2onnx")
    pandas = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    return pandas.DataFrame(
        {"age": rng.uniform(20, 70, 200), "debt": rng.normal(size=200), "pets": rng.integers(0, 3, 200)}
    )


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("kind", ["network", "logistic", "margin", "by name", "regressor"])
def test_scikit_learn(table, kind):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    steps = {
        "network": [StandardScaler(), MLPClassifier([8], learning_rate_init=0.02, max_iter=60, random_state=0)],
        "logistic": [StandardScaler(), LogisticRegression()],
        "margin": [LinearSVC()],
        "by name": [make_column_transformer((StandardScaler(), ["debt", "age"])), LogisticRegression()],
        "regressor": [StandardScaler(), Ridge()],
    }[kind]
    labels = np.where(table.debt > 0, 5, 3)  # which are not the places of the classes
    pipeline = (make_pipeline(*steps) if len(steps) > 1 else steps[0]).fit(table, labels)
    model = lodestar.load(pipeline, example=table[["pets", "debt", "age"]])
    assert model.columns == ("age", "debt", "pets")
    indebted = lodestar.box({"age": 20, "debt": 1, "pets": 0}, table.max())
    if kind == "regressor":
        assert np.allclose(model(table).ravel(), pipeline.predict(table), atol=1e-4)
        assert model.verify(indebted, lambda x, y: y > 4).holds is True
        return
    assert model.classes == (3, 5)
    if kind == "margin":
        assert model.verify(indebted, lambda x, y: y > 0).holds is True
        return
    assert model.verify(indebted, lambda x, y: y.argmax() == 1).holds is True
    found = model.verify(lodestar.box(table.min(), table.max()), lambda x, y: y.argmax() == 1).counterexample
    assert pipeline.predict(type(table)(found.input, columns=table.columns)) == 3
    study = model.robustness(table[:20], labels[:20], 0.1)
    assert study.clean_accuracy == pipeline.score(table[:20], labels[:20])
    assert study.certified_accuracy > 0.5


@pytest.mark.parametrize("shape", [(3, 5, 6), (5, 6, 3)])
def test_a_study_takes_images_in_the_models_own_order(torch, shape):
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(90, 4))
    images = torch.rand(6, *shape)
    study = lodestar.load(module, images[:1]).robustness(images, module(images).argmax(1), patch=2, clip=(0, 1))
    assert study.clean_accuracy == 1
    assert study.counterexamples
    for index, (x, _) in study.counterexamples.items():
        rows, columns = (x[0] != images[index].numpy()).any(axis=shape.index(3)).nonzero()
        assert max(np.ptp(rows), np.ptp(columns)) <= 1
