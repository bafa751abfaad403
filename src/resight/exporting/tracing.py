"""PyTorch modules to ONNX graphs, and those to files."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from resight.errors import InputError
from resight.inference.runtimes import quietly

_OPSET = 20  # the first with GELU as one operator


def trace_embedder(embedder: nn.Module, size: tuple[int, int], with_sides: bool, path: Path) -> None:
    inputs = {"pixels": torch.zeros((3, *size, 3), dtype=torch.uint8)}
    if with_sides:
        inputs["sides"] = torch.zeros(3, dtype=torch.int64)
    _trace(embedder, inputs, {0: "batch"}, "embeddings", path)


def trace_weigher(weigher: nn.Module, dimensions: int, path: Path) -> None:
    _trace(weigher, {"frames": torch.ones(2, 3, dimensions)}, {0: "tracklets", 1: "length"}, "weights", path)


def _trace(
    module: nn.Module, inputs: dict[str, Tensor], free: dict[int, str], output: str, path: Path
) -> None:
    """Write an .onnx file."""
    quietly("onnxscript")
    try:
        with muted():
            program = torch.onnx.export(
                module,
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=[output],
                dynamic_shapes=[
                    free,
                    *(dict.fromkeys(free, torch.export.Dim.AUTO) for _ in list(inputs)[1:]),
                ],
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"PyTorch cannot turn this model into a graph: {cause}") from error
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    program.save(path)


def convert(source: Path, target: Path) -> None:
    """Put an .onnx graph at `target`, in the format that its suffix names."""
    if target.suffix == ".onnx":
        ir = quietly("onnx_ir")
        model = ir.load(source)
        # One file holds at most 2 GB, and past that the weights were written beside it.
        is_large = source.with_name(f"{source.name}.data").exists()
        ir.save(model, target, external_data=f"{target.name}.data" if is_large else None)
    else:
        openvino = quietly("openvino")
        openvino.save_model(openvino.Core().read_model(source), target, compress_to_fp16=False)


@contextmanager
def muted() -> Iterator[None]:
    """The libraries warn of much that a user can do nothing about. The self-check has the last word."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
