"""Running a graph in ONNX Runtime or OpenVINO."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from resight.errors import InputError
from resight.extras import need
from resight.matching.threads import thread_count
from resight.models.precision import asked_precision

Graph = Callable[[dict[str, np.ndarray]], np.ndarray]  # named inputs to the one output

_NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1"}


def quietly(module: str) -> Any:
    """Import a library of the export extra. Unless told not to, they report to their makers as they load."""
    os.environ.update(_NO_TELEMETRY)
    return need(module, "export")


def open_graph(path: Path) -> Graph:
    """The graph of an .onnx or .xml file. Several threads may call it at once."""
    library, opener = ("onnxruntime", _in_onnx) if path.suffix == ".onnx" else ("openvino", _in_openvino)
    runtime, precision = quietly(library), asked_precision()
    try:
        return opener(runtime, path, precision)
    except Exception as error:  # ONNX Runtime's errors share no base class
        cause = str(error).strip().splitlines()[-1]
        raise InputError(f"{path} is missing or damaged, or needs a newer {library}: {cause}") from error


def _in_onnx(onnxruntime: Any, path: Path, precision: str) -> Graph:
    """Always in fp32: its processor kernels have no bf16."""
    onnxruntime.disable_telemetry_events()  # Windows' own tracing does not read the environment
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = thread_count(), 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # decoding needs the cores meanwhile
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]


def _in_openvino(openvino: Any, path: Path, precision: str) -> Graph:
    core = openvino.Core()
    # Left to itself, OpenVINO computes in f16 on ARM, where a ViT's outliers can overflow.
    bf16 = precision != "fp32" and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
        "INFERENCE_NUM_THREADS": thread_count(),
        "ENABLE_CPU_PINNING": False,  # or two processes would crowd onto the same cores
    }
    compiled = core.compile_model(path, "CPU", settings)
    return lambda inputs: compiled.create_infer_request().infer(inputs, share_inputs=True)[0]
