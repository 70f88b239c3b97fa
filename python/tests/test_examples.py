"""The examples and the code in the docs run, and their own assertions pass."""

import re
import runpy

import pytest
from networks import ROOT


@pytest.mark.parametrize(
    ("name", "needs"),
    [("classifier", ["torch", "sklearn"]), ("controller", ["torch"]), ("fairness", ["skl2onnx", "pandas"])],
)
def test_example(name, needs, capsys):
    for module in needs:
        pytest.importorskip(module)
    runpy.run_path(str(ROOT / "python/examples" / f"{name}.py"))
    assert "Holds on the whole region" in capsys.readouterr().out


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_docs(page, tmp_path, monkeypatch, capsys, cli):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    code = "".join(re.findall(r"(?ms)^```python\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8")))
    exec(code, {})
    printed = capsys.readouterr().out
    promised = re.findall(r"print\(result\)  # ([^(\n]*)", code)
    assert promised
    assert all(sentence in printed for sentence in promised)
    if "near.cert" in code:
        assert cli("check", "model.pt2", "near.vnnlib", "near.cert").startswith("valid")
