"""Writes one encoder block in both formats, with its output on one input. Run it in this folder."""

import json

import torch


def main() -> None:
    torch.manual_seed(0)
    block = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, activation="gelu")
    model = torch.nn.Sequential(block).eval()  # tracing the bare block turns its is_causal flag into a tensor
    x = torch.randn(1, 4, 16)
    torch.onnx.export(model, (x,), "encoder.onnx", dynamo=False, opset_version=20)
    program = torch.export.export(model, (x,))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, "encoder.pt2")
    with open("encoder.json", "w", encoding="utf-8") as file:
        json.dump({"input": x.flatten().tolist(), "output": model(x).flatten().tolist()}, file)


if __name__ == "__main__":
    main()
