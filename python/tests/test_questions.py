import json
import pickle

import numpy as np
import pytest
from networks import BRAKING, CLOSE, hard, identity, nnet, random_layers

import lodestar


def never_cruises(x, y):
    return y.argmax() != 2


def always_brakes(x, y):
    return y.argmax() == 0


def test_a_proof(braking):
    result = braking.verify(CLOSE, never_cruises)
    assert result
    assert (result.holds, result.arithmetic, result.counterexample) == (True, "float32", None)
    assert str(result).startswith("Holds on the whole region, in float32 and in real arithmetic")
    assert "rounding is not covered" in str(braking.verify(CLOSE, never_cruises, arithmetic="real"))


def test_a_counterexample_replays(braking):
    result = braking.verify(lodestar.box(0, [100, 35, 35, 1, 1]), always_brakes)
    assert not result
    x, y = result.counterexample
    assert (x.shape, x.dtype) == (braking.input_shape, np.float32)
    assert np.array_equal(braking(x), y)
    assert y.argmax() != 0
    assert braking(np.vstack([x, x])).shape == (2, 3)


def test_undecided_and_empty_are_no_bools(braking):
    model, region, condition = hard()
    late = model.verify(region, condition, timeout=0.2)
    empty = braking.verify(CLOSE.where(lambda x: x[0, 0] >= 50), never_cruises)
    assert (late.verdict, str(empty)[:12]) == ("timed-out", "Empty region")
    for result in late, empty:
        assert result.holds is None
        with pytest.raises(lodestar.UndecidedError, match="holds is True"):
            bool(result)
    assert "<svg" in late.report()
    assert 0 <= late.proved < 1
    assert (empty.proved, empty.nearest) == (None, None)


def test_an_undecided_result_has_its_nearest_input():
    model, region, condition = hard()
    nearest = model.verify(region, condition, timeout=2).nearest
    assert 4 - model(nearest.input).item() == pytest.approx(nearest.margin, abs=1e-3)
    paired = model.compare(region, lambda a, b: a.y + b.y <= 8, other=hard()[0], timeout=2).nearest
    assert np.array_equal(*paired.inputs)


def test_a_ball_needs_no_box_in_a_union(braking):
    centre = braking.verify(CLOSE, lambda x, y: x < -1e9).counterexample.input
    region = lodestar.ball(centre, 0.01, norm=2) | lodestar.ball(centre + 1, 0.01, norm=1)
    assert braking.verify(region, lambda x, y: x <= centre + 1.02).holds is True
    assert braking.verify(region, lambda x, y: x <= centre + 0.5).holds is False


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"timeout": 0}, "positive"),
        ({"timeout": np.inf}, "infinite"),
        ({"timeot": 1}, 'no option "timeot"'),
        ({"threads": "two"}, "threads cannot be"),
        ({"method": "best"}, "choose one of"),
    ],
)
def test_a_bad_option_is_refused(braking, options, words):
    with pytest.raises(lodestar.InputError, match=words):
        braking.verify(CLOSE, never_cruises, **options)


def test_vnnlib_both_ways(braking, cli, tmp_path):
    assert braking.verify(BRAKING / "safe.vnnlib").holds is True
    assert braking.verify(BRAKING / "unsafe.vnnlib").counterexample.input.shape == (1, 5)
    braking.save_vnnlib(tmp_path / "q.vnnlib", CLOSE, never_cruises)
    assert cli("verify", BRAKING / "model.onnx", tmp_path / "q.vnnlib").startswith("unsat")


def test_a_certificate_checks_here_and_on_the_command_line(braking, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # which is not the child's
    result = braking.verify(CLOSE, never_cruises, proof="safe.cert")
    assert braking.check(CLOSE, never_cruises, proof="safe.cert") == result.check("safe.cert")
    with pytest.raises(lodestar.CertificateError):
        braking.check(CLOSE, always_brakes, proof="safe.cert")
    braking.save("model.onnx")
    result.save_vnnlib("safe.vnnlib")
    assert cli("check", "model.onnx", "safe.vnnlib", "safe.cert").startswith("valid")


def test_an_output_replaces_only_its_own_kind(braking, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes")
    result = braking.verify(CLOSE, never_cruises)
    stars = braking.reach(CLOSE, refine=0)
    with_proof = lambda path: braking.verify(CLOSE, never_cruises, proof=path)  # noqa: E731
    for i, save in enumerate([result.save_report, result.save_vnnlib, braking.save_onnx, stars.save, with_proof]):
        with pytest.raises(lodestar.InputError, match="left as it is"):
            save(notes)
        save(tmp_path / str(i))
        save(tmp_path / str(i))
    assert notes.read_text() == "my notes"


def test_a_saved_tree_guides_another_search(braking, tmp_path):
    assert braking.verify(CLOSE, never_cruises, save_tree=tmp_path / "tree")
    assert braking.verify(CLOSE, never_cruises, from_tree=tmp_path / "tree")


def test_two_models_on_one_input(cli, tmp_path):
    layers = random_layers(3, 8, 2)
    model, shifted = lodestar.load(nnet(*layers)), lodestar.load(nnet(layers[0], (layers[1][0], layers[1][1] + 0.25)))
    region = lodestar.box(-1, 1)
    near = model.compare(region, lambda a, b: abs(a.y - b.y) <= 0.3, other=shifted, proof=tmp_path / "cert")
    assert near.holds is True
    a, b = model.compare(region, lambda a, b: abs(a.y - b.y) <= 0.2, other=shifted).counterexamples
    assert np.array_equal(a.input, b.input)
    assert np.allclose(b.output - a.output, 0.25)

    near.save_vnnlib(tmp_path / "q.vnnlib")
    model.save(tmp_path / "f1")
    shifted.save(tmp_path / "f2")
    networks = [f"--network={name}={tmp_path / name}" for name in ("f1", "f2")]
    assert cli("check", tmp_path / "q.vnnlib", tmp_path / "cert", *networks).startswith("valid")
    assert model.compare(tmp_path / "q.vnnlib", other=shifted).holds is True


def test_one_model_on_two_inputs(tmp_path):
    model = lodestar.load(nnet(([[1, 0], [0, 1]], [0, 0]), ([[2, -1]], [0])), columns=["up", "down"])

    def grows_with(name):
        given = lambda a, b: [b.x[name] >= a.x[name] + 0.1, a.x.drop(name) == b.x.drop(name)]  # noqa: E731
        return model.compare(lodestar.box(0, 1), lambda a, b: b.y >= a.y, given=given)

    assert grows_with("up").holds is True
    result = grows_with("down")
    a, b = result.counterexamples
    assert a.input[0, 0] == b.input[0, 0]
    assert b.output < a.output
    assert "counterexample" in result.report()
    result.save_vnnlib(tmp_path / "q.vnnlib")
    assert len(model.verify(tmp_path / "q.vnnlib").counterexamples) == 2
    with pytest.raises(TypeError, match="given"):
        model.compare(lodestar.box(0, 1), lambda a, b: b.y >= a.y)


def test_bounds_and_stars_hold_what_the_model_gives():
    model, region = lodestar.load(nnet(*random_layers(2, 6, 6, 2))), lodestar.box(-1, 1)
    outputs = model(np.random.default_rng(0).uniform(-1, 1, size=(200, 2)))
    lower, upper = model.bounds(region)
    exact = model.bounds(region, domain="exact", gap=1e-4)
    stars = model.reach(region)
    assert ((lower <= outputs) & (outputs <= upper)).all()
    assert np.allclose(stars.bounds(), exact, atol=2e-4)
    assert all(y in stars for y in outputs[:10])
    assert upper + 1 not in stars
    assert all(y in stars for y in stars.sample(5))
    assert len(stars) == len(list(stars)) > len(model.reach(region, refine=0)) == 1
    assert next(iter(stars)).basis.shape == (2, 2)
    assert "<svg" in stars.report()
    assert [bounds.lower.size for _, bounds in model.neuron_bounds(region)] == [6, 6]
    with pytest.raises(lodestar.InputError, match="max_size"):
        model.reach(region, max_size=100)


def test_printed_bounds_are_rounded_outward():
    assert str(identity(1).bounds(lodestar.box(2 / 3, 4 / 3))) == "Between [[0.666666]] and [[1.33334]]."


def test_a_reach_that_runs_out_of_time_is_an_error():
    model, region, _ = hard()
    with pytest.raises(TimeoutError):
        model.reach(region, timeout=0.1)


def test_robustness_agrees_with_the_command_line(cli, tmp_path):
    file = tmp_path / "model.nnet"
    file.write_bytes(nnet(*random_layers(4, 12, 3, seed=3)))
    model = lodestar.load(file)
    data = np.random.default_rng(0).uniform(-1, 1, size=(30, 4))
    labels = model(data).argmax(axis=1)
    labels[0] = (labels[0] + 1) % 3
    study = model.robustness(data, labels, 0.15)
    np.savetxt(
        tmp_path / "data.csv", np.c_[data, labels], delimiter=",", header="a,b,c,d,label", comments="", fmt="%.17g"
    )
    theirs = json.loads(cli("robustness", file, "--data", tmp_path / "data.csv", "--eps", 0.15, "--json"))
    assert study.status.tolist() == [sample["status"] for sample in theirs["samples"]]
    assert set(study.status) == {"certified", "attacked", "misclassified"}
    for index, (x, y) in study.counterexamples.items():
        assert abs(x - data[index]).max() <= 0.15 + 1e-12
        assert model(x).argmax() == y.argmax() != labels[index]
    assert "is taken for" in study.report()

    radii = model.robustness(data[:4], labels[:4], 2, radius=True)
    assert np.isnan(radii.safe_radius[0])
    assert (radii.safe_radius[1:] < radii.unsafe_radius[1:]).all()
    assert "<svg" in radii.report()
    assert 1 not in model.robustness(data, labels, 0.15, target=1).label


def test_robustness_on_a_data_frame():
    pandas = pytest.importorskip("pandas")
    model = identity(2, columns=["a", "b"], classes=["<cat>", "dog"])
    table = pandas.DataFrame({"kind": ["dog", "<cat>"], "b": [1, 0.5], "a": [0, 0.6]}, index=["rex", "tom"])
    study = model.robustness(table, "kind", 0.1, clip=(0, 1))
    assert study.to_frame().status.to_dict() == {"rex": "certified", "tom": "attacked"}
    assert "<cat>" not in study.report()


@pytest.mark.parametrize(
    ("data", "labels", "options", "words"),
    [
        ([[0, 1], [1, 0]], [0], {}, "2 samples but 1 label"),
        ([[0, np.nan]], [0], {}, "sample 0 is NaN"),
        ([[0, 255]], [0], {"clip": (0, 1)}, "outside the range"),
        ([[0, 1]], [0.5], {}, "number the classes"),
        ([[0, 1]], ["cat"], {}, "classes="),
        ([[0, 1], [1, 0]], [[0, 1], [1, 0]], {}, "one-hot"),
        ([[0, 1, 2]], [0], {}, "shape"),
    ],
)
def test_bad_data_is_refused(data, labels, options, words):
    with pytest.raises(lodestar.InputError, match=words):
        identity(2).robustness(data, labels, 0.1, **options)


def test_a_result_shows_its_report_after_pickling(braking):
    result = pickle.loads(pickle.dumps(braking.verify(BRAKING / "unsafe.vnnlib")))
    shown = result._repr_html_()
    assert shown.startswith("<p>Fails: ")
    assert "there is a counterexample&lt;/h1&gt;" in shown


def test_long_calls_show_progress(capsys):
    model, region, condition = hard()
    states = []
    model.verify(region, condition, timeout=0.8, progress=states.append)
    assert any(state.unit == "subproblems" for state in states)
    assert capsys.readouterr().err == ""
    model.verify(region, condition, timeout=1, progress=True)
    line = capsys.readouterr().err
    assert line.startswith("\rverify  ")
    assert line.endswith(" \r")


def test_features_bound_regions_and_name_counterexamples(cli, tmp_path):
    rows = ["name,min,max,kind", "children,0,3,integer", "owns,0,1,home", "rents,0,1,home"]
    (tmp_path / "features.csv").write_text("\n".join(rows))
    model = identity(3, features=tmp_path / "features.csv")
    (tmp_path / "features.csv").unlink()
    model = pickle.loads(pickle.dumps(model))
    assert model.columns == ("children", "owns", "rents")
    whole = model.verify(lodestar.box(-9, 9), lambda x, y: abs(y[0, 0] - 1.5) > 0.25, proof=tmp_path / "cert")
    assert whole.holds is True
    assert "keeps to the ranges and kinds" in str(whole)
    result = model.verify(lodestar.valid_inputs(), lambda x, y: y.sum() + x["rents"] < 4.5)
    assert result.counterexample.input.tolist() == [[3, 0, 1]]
    assert "home = rents" in str(result)
    assert "children" in result.report()

    (tmp_path / "named.vnnlib").write_text("(assert (>= children 2.5))")
    assert model.verify(tmp_path / "named.vnnlib").counterexample.input[0, 0] == 3
    model.save(tmp_path / "model")
    whole.save_vnnlib(tmp_path / "q.vnnlib")
    assert cli("check", tmp_path / "model", tmp_path / "q.vnnlib", tmp_path / "cert").startswith("valid")
    with pytest.raises(lodestar.InputError, match="no features"):
        identity(3).bounds(lodestar.valid_inputs())


def test_patches_and_lighting():
    # The two scores are the mean pixel and 0.4.
    model = lodestar.load(nnet(([np.full(30, 1 / 30), np.zeros(30)], [0, 0.4])))
    images = np.full((1, 5, 6), 0.5)
    assert model.robustness(images, [0], patch=2, clip=(0, 1)).status == "certified"
    study = model.robustness(images, [0], patch=3, clip=(0, 1))
    row, column = study.attacks[0]["patch"].values()
    changed = study.counterexamples[0].input.reshape(5, 6) != 0.5
    assert changed[row : row + 3, column : column + 3].sum() == changed.sum() > 0
    assert model.robustness(images, [0], brightness=0.05, contrast=0.05, clip=(0, 1)).status == "certified"
    dark = model.robustness(images, [0], brightness=0.2, clip=(0, 1))
    assert dark.attacks[0]["brightness"] <= -0.099
    assert "a patch at row" in study.report()
    assert "brightness" in dark.report()
    with pytest.raises(lodestar.InputError, match="shape of images"):
        model.robustness(images.reshape(1, 30), [0], patch=2, clip=(0, 1))
    with pytest.raises(lodestar.InputError, match="how far"):
        model.robustness(images, [0])
