"""Writes the models in this folder, and PyTorch's outputs for them.

    python generate.py FOLDER

NAME.io.json holds inputs and outputs for every NAME.* file. Files named refuse_*, and those in dynamic/, have none.
"""

import argparse
import io
import json
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import prune

Shape = Sequence[int]


class Forward(nn.Module):
    """Runs function(self, *inputs), with the given modules and parameters as attributes."""

    def __init__(self, function: Callable[..., Any], **parts: nn.Module | Shape) -> None:
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part if isinstance(part, nn.Module) else nn.Parameter(torch.randn(*part)))

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self, *inputs)


def joined(*tensors: Tensor) -> Tensor:
    return torch.cat([t.flatten() for t in tensors])


def chains() -> dict[str, tuple[nn.Module, Shape]]:
    tied = nn.Linear(4, 4)
    return {
        "activations": (nn.Sequential(
            nn.Linear(5, 6), nn.LeakyReLU(0.2, inplace=True), nn.Linear(6, 6), nn.PReLU(6), nn.Tanh(), nn.Linear(6, 6), nn.ELU(0.7),
            nn.SELU(), nn.SiLU(), nn.Linear(6, 6), nn.Hardswish(), nn.Hardtanh(-0.1, 0.3), nn.Softsign(), nn.Hardsigmoid(),
            nn.ReLU6(), nn.Identity(), nn.Linear(6, 3), nn.Softmax(dim=1)), (1, 5)),
        "nested": (nn.Sequential(OrderedDict(
            block=nn.Sequential(tied, nn.ReLU(), nn.Sequential(tied, nn.BatchNorm1d(4, affine=False))),
            drop=nn.AlphaDropout(), head=nn.Linear(4, 2, bias=False))), (1, 4)),
        "convolutions": (nn.Sequential(
            nn.Conv2d(2, 4, (2, 3), padding="same", dilation=(1, 2), groups=2), nn.PReLU(4), nn.Dropout2d(),
            nn.Conv2d(4, 2, 3, padding=(1, 2), padding_mode="reflect"), nn.Conv2d(2, 2, 3, padding=1, padding_mode="circular"),
            nn.ConvTranspose2d(2, 4, 3, stride=2, padding=1, output_padding=(1, 0), groups=2), nn.BatchNorm2d(4),
            nn.Conv2d(4, 4, 3, stride=3), nn.Conv2d(4, 4, 1, padding="valid"), nn.PixelShuffle(2)), (1, 2, 5, 4)),
        "pools": (nn.Sequential(
            nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.AvgPool2d(2, 1, 1, count_include_pad=False), nn.MaxPool2d(2, 1, dilation=2),
            nn.AvgPool2d((3, 2), 2, 1, ceil_mode=True), nn.AdaptiveAvgPool2d((3, None)), nn.AdaptiveMaxPool2d((2, 3))), (1, 1, 12, 13)),
        "sequence": (nn.Sequential(
            nn.Unflatten(1, (2, 12)), nn.Conv1d(2, 3, 3, stride=2, padding=2), nn.BatchNorm1d(3), nn.MaxPool1d(2, 1),
            nn.AvgPool1d(2, 1), nn.ReflectionPad1d((1, 2)), nn.Upsample(scale_factor=1.5, mode="linear"), nn.Linear(12, 4),
            nn.AdaptiveAvgPool1d(1), nn.Flatten()), (1, 24)),
        "volume": (nn.Sequential(nn.Conv3d(1, 2, 2), nn.MaxPool3d(2, 1), nn.AvgPool3d(2), nn.Flatten(2, 3)), (1, 1, 4, 4, 6)),
        "padding": (nn.Sequential(
            nn.ZeroPad2d((1, 0, -1, 2)), nn.ConstantPad2d((0, 1, 1, 0), 0.5), nn.ReplicationPad2d((2, 0, 0, 1)),
            nn.ReflectionPad2d((2, 1, 0, 1)), nn.CircularPad2d(1)), (1, 1, 3, 3)),
        "upsampling": (nn.Sequential(
            nn.Upsample(scale_factor=(1.7, 2)), nn.Upsample(size=(4, 7), mode="bilinear"), nn.UpsamplingBilinear2d(size=(6, 3)),
            nn.Upsample(scale_factor=1.3, mode="bilinear"), nn.UpsamplingNearest2d(size=(5, 4))), (1, 1, 3, 3)),
        "double": (nn.Sequential(nn.Linear(3, 4), nn.LeakyReLU(0.1), nn.Linear(4, 2)).double(), (1, 3)),
        "smooth": (nn.Sequential(
            nn.Linear(5, 6), nn.GELU(), nn.Linear(6, 6), nn.GELU("tanh"), nn.LayerNorm(6), nn.Softplus(2), nn.Linear(6, 8), nn.CELU(0.3),
            nn.Mish(), nn.GLU(), nn.RMSNorm(4), nn.LogSigmoid(), nn.Softplus(), nn.Linear(4, 3), nn.LogSoftmax(1)), (1, 5)),
        "norms": (nn.Sequential(
            nn.GroupNorm(2, 4), nn.Conv2d(4, 2, 1), nn.InstanceNorm2d(2, affine=True), nn.LayerNorm((2, 3), eps=0.1, bias=False),
            nn.InstanceNorm2d(2, track_running_stats=True), nn.GroupNorm(1, 2, affine=False), nn.RMSNorm(3, eps=0.2), nn.LogSoftmax(2)),
            (1, 4, 2, 3)),
    }


def residual(m: Any, x: Tensor) -> Tensor:
    x = (x - torch.tensor([0.4, 0.5]).view(1, 2, 1, 1)) / 0.25
    out = m.norm(m.conv(x))
    out += x
    out = F.adaptive_avg_pool2d(F.relu(out, inplace=True), 1)
    return m.head(F.dropout(out.view(out.size(0), -1), 0.5, m.training))


def shapes(m: Any, x: Tensor) -> Tensor:
    a, b = x.chunk(2, dim=2)
    return joined(
        x.permute(2, 0, 1).contiguous(), x.transpose(1, -1).reshape(-1, 3), x[0].T, x[:, 1:, ::2], x[:, -1], x[..., -3:-1], b, a,
        x.narrow(2, 1, 2), *x.split([1, 4], 2)[::-1], *x.split(2, -1), *x.unbind(1)[::-1], x.squeeze().unsqueeze(-1).squeeze(2),
        torch.stack([x, -x], 2), x[:, :1].expand(2, 3, -1), x.repeat(2, 1, 1, 2), x.flip(1, 2), x[:, :, [4, 0, -1]],
        x.index_select(1, torch.tensor([2, 0])), x.clone().detach().float(), x.view_as(x.flatten(1)))


def arithmetic(m: Any, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return joined(
        torch.add(x, y, alpha=2), 1 - x, x * y / 3, 2 / (1 + y.abs()), x**3, y.square(), x.exp(), x * m.b.abs().rsqrt() / m.b.abs().sqrt(),
        torch.maximum(x, y), torch.min(x, y),
        x.clamp(-0.5, 0.2), x.clamp(min=0), x.clamp(max=m.b), x + torch.ones_like(x) + torch.full((3,), 2.5) + x.new_zeros(1),
        x.sum(), x.mean(0), x.sum((0, 1), keepdim=True), x.amax(1), x.max(), x.min(dim=0).values), joined(
        x @ m.w, torch.addmm(m.b, x, m.w), torch.addmm(y, x, m.w, beta=0.5, alpha=2), m.w @ x.t(), m.w @ y, x @ m.b, x @ y,
        y @ x.t(), x @ x.t(), F.linear(x, m.w * m.w.sigmoid(), -m.b), torch.bmm(x[None], x.t()[None]))


def functions(m: Any, x: Tensor) -> Tensor:
    return joined(
        m.groups(x), m.layer(x), F.rms_norm(x, (3,)), F.log_softmax(x, 1), x.sin(), x.cos(), x.erf(), x.abs().log(), x.abs() ** 1.5)


def through_view(m: Any, x: Tensor) -> Tensor:
    y = x + 1
    y[:, 0].relu_()
    return y


def decisions(m: Any, x: Tensor, y: Tensor) -> Tensor:
    whole, above = (3 * x).long(), x > y
    top, place = x.max(1)
    rounded = joined(x.sign(), x.floor(), x.ceil(), (2 * x).round(), (2 * x).trunc(), x // 0.5, F.hardshrink(x), F.threshold(x, 0.1, 2))
    logic = joined(above & (x <= 0), above | (whole == 0), above ^ (whole != 1), ~above, above.any(1), (x < 1).all())
    integers = joined(whole // 2, whole % 3, whole.fmod(2), torch.div(whole, -2, rounding_mode="trunc"), (whole * above).sum(0))
    places = joined(place, x.argmin(), x.argmax(0, keepdim=True), x.min(0).indices)
    chosen = joined(torch.where(above, x, 0.5), x.masked_fill(above, 3), y[place], x.gather(1, place[:, None]), m.table(place))
    return joined(rounded, logic.float(), integers.float(), places.float(), chosen, top, whole / 2)


def quantized(m: Any, x: Tensor) -> Tensor:
    ops, scales, zeros = torch.ops.quantized_decomposed, torch.tensor([0.01, 0.02]), torch.tensor([0, 3], dtype=torch.int32)
    q = ops.quantize_per_tensor(x, 0.01, 5, -128, 127, torch.int8)
    w = ops.quantize_per_channel(m.w, scales, zeros, 0, -127, 127, torch.int8)
    w = ops.dequantize_per_channel(w, scales, zeros, 0, -127, 127, torch.int8)
    y = F.linear(ops.dequantize_per_tensor(q, 0.01, 5, -128, 127, torch.int8), w)
    return joined(torch.fake_quantize_per_tensor_affine(y, 0.03, 100, 0, 255), torch.fake_quantize_per_channel_affine(y, scales, zeros, 1, -128, 127), q)


def write_steps(folder: Path) -> None:
    """Writes models with integers, and with operators that jump."""
    torch.manual_seed(2)
    models = {
        "decisions": (Forward(decisions, table=nn.Embedding(3, 2)), [(2, 3), (3,)]),
        "quantized": (Forward(quantized, w=(2, 3)), [(2, 3)]),
        "classes": (Forward(lambda m, x: F.one_hot(x.argmax(1), 3)), [(2, 3)]),
    }
    for name, (model, input_shapes) in models.items():
        program = torch.export.export(model, write_outputs(folder / f"{name}.io.json", model, input_shapes))
        write_program(folder / f"{name}.pt2", program)
        if name == "decisions":
            write_program(folder / f"{name}.core.pt2", program.run_decompositions())


def programs() -> dict[str, tuple[nn.Module, list[Shape]]]:
    block = Forward(residual, conv=nn.Conv2d(2, 2, 3, padding=1), norm=nn.BatchNorm2d(2), head=nn.Linear(2, 3))
    return {
        "block": (block, [(1, 2, 4, 4)]),
        "shapes": (Forward(shapes), [(1, 3, 5)]),
        "arithmetic": (Forward(arithmetic, w=(3, 3), b=(3,)), [(2, 3), (3,)]),
        "functions": (Forward(functions, groups=nn.GroupNorm(2, 4), layer=nn.LayerNorm(3)), [(1, 4, 3)]),
    }


def write_outputs(path: Path, model: nn.Module, input_shapes: list[Shape]) -> tuple[Tensor, ...]:
    """Puts the model in inference mode with uneven statistics, records a run, and returns its inputs."""
    dtype = next(model.parameters(), torch.zeros(1)).dtype
    for name, buffer in model.eval().named_buffers():
        if "running" in name:
            buffer.uniform_(0.5, 2)
    for module in model.modules():
        if isinstance(module, (nn.LayerNorm, nn.GroupNorm, nn.RMSNorm, nn.InstanceNorm2d)):
            for parameter in module.parameters():
                nn.init.uniform_(parameter, 0.5, 1.5)
    inputs = tuple(torch.randn(*shape, dtype=dtype) for shape in input_shapes)
    result = model(*inputs)
    outputs = joined(*result) if isinstance(result, tuple) else result.flatten()
    record = {"input_shape": input_shapes[0], "inputs": [joined(*inputs).tolist()], "outputs": [outputs.tolist()]}
    path.write_text(json.dumps(record) + "\n")
    return inputs


def write_program(path: Path, program: torch.export.ExportedProgram) -> None:
    """Saves a program compressed, and without the stack traces, which hold local paths."""
    saved = io.BytesIO()
    torch.export.save(program, saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for member in source.infolist():
            data = source.read(member)
            if member.filename.endswith("models/model.json"):
                model = json.loads(data)
                for node in model["graph_module"]["graph"]["nodes"]:
                    node["metadata"] = {}
                data = json.dumps(model).encode()
            if "sample_inputs" not in member.filename:
                target.writestr(zipfile.ZipInfo(member.filename), data, zipfile.ZIP_DEFLATED)


def write_refusals(folder: Path) -> None:
    x = (torch.zeros(2, 3),)
    exotic = nn.Sequential(nn.Linear(3, 3), nn.Softshrink(), nn.RReLU()).eval()
    for name, model in {
        "operators": exotic,
        "view": Forward(through_view),
        "training": nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)),
        "cast": Forward(lambda m, x: x.half().float()),
        "floor": Forward(lambda m, x: torch.div(x, 3, rounding_mode="floor")),
        "indices": Forward(lambda m, x: F.max_pool1d(x, 2, return_indices=True)[1]),
    }.items():
        write_program(folder / f"refuse_{name}.pt2", torch.export.export(model, x))
    torch.save(exotic, folder / "refuse_operators.pt")
    torch.save(nn.Sequential(prune.l1_unstructured(nn.Linear(3, 3), "weight", 0.5)), folder / "refuse_hook.pt")
    torch.save({"model": nn.Linear(3, 1).state_dict(), "ema": nn.Linear(3, 2).state_dict()}, folder / "refuse_two.pt")
    torch.save(torch.zeros(1), folder / "refuse_tensor.pt")
    torch.jit.script(nn.ReLU()).save(str(folder / "script.tmp"))
    with zipfile.ZipFile(folder / "script.tmp") as source, zipfile.ZipFile(folder / "refuse_script.pt", "w") as target:
        for name in source.namelist():
            if "debug" not in name:
                target.writestr(zipfile.ZipInfo(name), source.read(name))
    (folder / "script.tmp").unlink()


def write_dynamic(folder: Path) -> None:
    """Writes programs that double their input at the example's shape, and at some others negate it."""
    auto, dim = torch.export.Dim.AUTO, torch.export.Dim
    programs: dict[str, tuple[Callable[[Tensor], Any], dict[int, Any]]] = {
        "any": (lambda x: True, {0: auto}),
        "large": (lambda x: x.shape[0] >= 4, {0: auto}),
        "even": (lambda x: x.shape[0] % 2 == 0, {0: auto}),
        "tall": (lambda x: x.shape[0] // 2 >= x.shape[1], {0: auto, 1: auto}),
        "ranges": (lambda x: True, {0: 2 * dim("half", max=9), 1: dim("width", min=3, max=7)}),
    }
    for name, (condition, sizes) in programs.items():
        model = Forward(lambda m, x, condition=condition: 2 * x if condition(x) else -x)
        program = torch.export.export(model, (torch.zeros(6, 3),), dynamic_shapes=((sizes,),))
        write_program(folder / f"{name}.pt2", program)


def write_traps(folder: Path) -> None:
    """Writes models that compute something else than their look suggests."""
    torch.manual_seed(1)
    integers = Forward(lambda m, x: x + m.large - m.medium - 2**40)
    integers.register_buffer("large", torch.tensor([2**40 + 2**24 + 3, 2**40 + 1]))
    integers.register_buffer("medium", torch.tensor([2**24 + 1, 0], dtype=torch.int32))
    integers.unused = nn.Parameter(torch.zeros(1, dtype=torch.float64))
    inputs = write_outputs(folder / "integers.io.json", integers, [(1, 2)])
    write_program(folder / "integers.pt2", torch.export.export(integers, inputs))

    untracked = nn.Sequential(nn.InstanceNorm1d(2, track_running_stats=True))
    untracked[0].track_running_stats = False
    inputs = write_outputs(folder / "untracked.io.json", untracked, [(1, 2, 3)])
    torch.save(untracked, folder / "untracked.pt")
    write_program(folder / "refuse_untracked.pt2", torch.export.export(untracked, inputs))

    rows = nn.Sequential(nn.Softmax(-1), nn.Flatten(), nn.Linear(6, 2))
    write_outputs(folder / "rows.io.json", rows, [(1, 2, 3)])
    torch.save(rows, folder / "rows.pt")
    torch.save(nn.Sequential(nn.Linear(3, 2), nn.Softmax(0)), folder / "refuse_unbatched.pt")


def recurrences(m: Forward, x: Tensor) -> Tensor:
    y, (hidden, memory) = m.lstm(x)
    stepped = m.cell(x[0], m.cell(x[1]))
    return joined(y, hidden, memory, *m.gru(x, x[:1]), *m.rnn(x), *stepped, m.gru_cell(x[0], x[1]))


def masks(m: Forward, x: Tensor) -> Tensor:
    scores, shown = x @ x.mT, (x[..., None, :, 0] > 0) | (torch.arange(3) == 1)
    return joined(
        (scores + m.causal).softmax(-1),
        scores.masked_fill(~shown, -1e9).softmax(-1),
        ((scores + (1.0 - shown.long().float()) * -10000.0) / 2).softmax(-1),
        F.scaled_dot_product_attention(x, x, x, m.never),
        F.scaled_dot_product_attention(x, x[:, :1], x[:, :1], is_causal=True, enable_gqa=True),
    )


def mathematics(m: Forward, x: Tensor) -> Tensor:
    small, y = x.tanh() * 0.9, x.flip(0)
    return joined(
        small.tan(), x.atan(), small.asin(), small.acos(), small.atanh(), x.asinh(), (small + 2).acosh(), x.sinh(), x.cosh(),
        small.log1p(), x.expm1(), (small + 1).log2(), torch.atan2(x, y), torch.hypot(x, y), F.softshrink(x), x.lerp(y, 0.3),
        x.addcmul(x, y, value=2), torch.linalg.norm(x), torch.linalg.norm(x, 1, dim=0), x.norm(3, dim=1),
        torch.linalg.vector_norm(x, float("inf")), F.normalize(x), x.var(1), x.std(0, correction=0), x.logsumexp(1),
        x.prod(0), x.cumsum(1), torch.einsum("ij,kj->ik", x, y), x[0].dot(y[0]), x[0].outer(y[0]),
    )


def copies(m: Forward, x: Tensor) -> Tensor:
    rows, columns = torch.tensor([[1], [0]]), torch.tensor([2, 0, -1])
    return joined(
        x.triu(1), x.tril(), x[0] @ torch.eye(4, 2), x.roll(1), x.roll((1, -2), (0, 2)), x.tile(2), x.repeat_interleave(2, 1),
        x[rows, columns], x[:, rows, columns], x[rows, :, columns], x.slice_scatter(x[..., :2], 2, 1, 4, 2),
        x.select_scatter(x[0].relu(), 0, -1),
    )


def write_sequences_and_functions(folder: Path) -> None:
    torch.manual_seed(2)
    cells: dict[str, nn.Module] = {
        "lstm": nn.LSTM(2, 3, 2, bidirectional=True, proj_size=1), "gru": nn.GRU(2, 2, bias=False), "rnn": nn.RNN(2, 3),
        "cell": nn.LSTMCell(2, 2), "gru_cell": nn.GRUCell(2, 2),
    }
    masked = Forward(masks)
    masked.register_buffer("causal", nn.Transformer.generate_square_subsequent_mask(3))
    masked.register_buffer("never", torch.ones(3, 3).tril(-1).bool())  # the first query sees nothing
    models = {
        "recurrences": (Forward(recurrences, **cells), (2, 2, 2)), "masks": (masked, (1, 2, 3, 2)),
        "mathematics": (Forward(mathematics), (2, 3)), "copies": (Forward(copies), (2, 3, 4)),
    }
    for name, (model, shape) in models.items():
        program = torch.export.export(model, write_outputs(folder / f"{name}.io.json", model, [shape]))
        write_program(folder / f"{name}.pt2", program)
        if name != "recurrences":  # which would be large
            write_program(folder / f"{name}.core.pt2", program.run_decompositions())


def main(folder: Path) -> None:
    torch.manual_seed(0)
    for name, (model, shape) in chains().items():
        inputs = write_outputs(folder / f"{name}.io.json", model, [shape])
        torch.save(model, folder / f"{name}.pt")
        write_program(folder / f"{name}.pt2", torch.export.export(model, inputs))
        if name == "nested":
            torch.save({"epoch": 2**70, "net": nn.DataParallel(model)}, folder / "nested.protocol5.pt", pickle_protocol=5)
    for name, (model, input_shapes) in programs().items():
        inputs = write_outputs(folder / f"{name}.io.json", model, input_shapes)
        program = torch.export.export(model, inputs)
        write_program(folder / f"{name}.pt2", program)
        write_program(folder / f"{name}.core.pt2", program.run_decompositions())
        if name == "block":
            batch = (({0: torch.export.Dim("batch")},),)
            write_program(folder / "block.dynamic.pt2", torch.export.export(model, (torch.zeros(3, 2, 4, 4),), dynamic_shapes=batch))
    write_refusals(folder)
    write_traps(folder)
    write_steps(folder)
    write_sequences_and_functions(folder)
    (folder / "dynamic").mkdir(exist_ok=True)
    write_dynamic(folder / "dynamic")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
