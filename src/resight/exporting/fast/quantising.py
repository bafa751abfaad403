"""An ONNX graph with its large products in int8."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from resight.exporting.tracing import muted
from resight.inference.runtimes import quietly

_SMOOTHING = 0.6  # SmoothQuant moves this share of a channel's outliers from the activations into the weights


def quantise(source: Path, target: Path, batches: list[dict[str, np.ndarray]]) -> None:
    """The ranges are fixed here, from `batches`, so a vector never depends on the rest of its batch."""
    onnx, nncf = quietly("onnx"), quietly("nncf")
    model = onnx.load(source)
    weights = {tensor.name for tensor in model.graph.initializer}
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    # Attention, the first convolution and the whitening cost little, and suffer the most.
    large = [node for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in weights]
    wanted = {node.name for node in (*large, *convolutions[1:])}
    is_transformer = len(large) > len(convolutions)
    left = [
        node.name
        for node in model.graph.node
        if node.name not in wanted and (is_transformer or node.op_type in ("Conv", "Gemm", "MatMul"))
    ]
    with muted(), redirect_stdout(io.StringIO()):  # its progress bars
        model = nncf.quantize(
            model,
            nncf.Dataset(batches),
            subset_size=len(batches),
            preset=nncf.QuantizationPreset.MIXED,
            model_type=nncf.ModelType.TRANSFORMER if is_transformer else None,
            ignored_scope=nncf.Scope(names=left, validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                overflow_fix=nncf.OverflowFix.ENABLE,  # 7-bit weights: without VNNI, 8 bits saturate
                smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=_SMOOTHING),
                batchwise_statistics=False,
                disable_bias_correction=True,
            ),
        )
    onnx.save(model, target)
