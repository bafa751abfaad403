"""Tell individuals apart in photos with Vision Transformers."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `resight --help` and `resight.score` never wait for PyTorch.
_HOMES = {
    "Batch": "resight.training.objectives.base",
    "Catalog": "resight.workflows.catalog",
    "Detection": "resight.workflows.detection.settings",
    "InputError": "resight.errors",
    "Objective": "resight.training.objectives.base",
    "ReadOptions": "resight.data.reading",
    "benchmark": "resight.workflows.benchmark",
    "cluster": "resight.workflows.cluster",
    "demo": "resight.workflows.demo",
    "detect": "resight.workflows.detect",
    "embed": "resight.workflows.embed",
    "evaluate": "resight.workflows.evaluate",
    "export": "resight.workflows.export",
    "identify": "resight.workflows.identify",
    "import_checkpoint": "resight.workflows.importing",
    "inspect": "resight.workflows.inspect",
    "load_model": "resight.inference.model",
    "pseudo_labels": "resight.matching.clustering",
    "score": "resight.evaluation.metrics",
    "search": "resight.workflows.search",
    "train": "resight.workflows.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'resight' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
