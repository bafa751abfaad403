"""Any of Transformers' object detection models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from resight.data.images import Picture, thumbnail
from resight.errors import InputError
from resight.extras import need
from resight.inference.detectors.found import Found
from resight.inference.detectors.labels import chosen_labels
from resight.inference.detectors.tuning import tune
from resight.models.hardware import best_device, keep_freed_memory
from resight.models.repositories import Repository, first_line

_LONGEST_SIDE = 1333  # the most that DETR and its kin look at
_THRESHOLD = 0.5


class TrainedDetector:
    def __init__(self, name: str, labels: Sequence[str], threshold: float | None) -> None:
        self._threshold = _THRESHOLD if threshold is None else threshold
        self._processor, self._model = _load(name)
        self._names = self._model.config.id2label
        self._wanted = torch.tensor(chosen_labels(self._names, labels, name))
        tune(self._model.to(best_device()).eval())
        keep_freed_memory()

    @torch.inference_mode()
    def find(self, picture: Picture) -> Found:
        image = thumbnail(picture, _LONGEST_SIDE)
        # In fp32, because bf16 places an edge no closer than 1/256 of the picture.
        outputs = self._model(**self._processor(images=image, return_tensors="pt").to(self._model.device))
        if outputs.logits.shape[-1] == len(self._names) + 1:  # a softmax, with one more for no object
            outputs.logits = _pooled(outputs.logits, self._wanted.to(self._model.device))
        [found] = self._processor.post_process_object_detection(
            outputs, threshold=self._threshold, target_sizes=[(image.height, image.width)]
        )
        kept = torch.isin(found["labels"].cpu(), self._wanted)
        boxes, scores, labels = (found[key].cpu()[kept].numpy() for key in ("boxes", "scores", "labels"))
        return Found(boxes / (image.size * 2), scores, [self._names[number] for number in labels.tolist()])


def _pooled(logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Give the likeliest wanted label the probability of them all: a cougar is a bit cat and a bit dog."""
    theirs = logits[..., wanted]
    best = wanted[theirs.argmax(-1, keepdim=True)]
    return logits.index_fill(-1, wanted, -torch.inf).scatter(-1, best, theirs.logsumexp(-1, keepdim=True))


def _load(name: str) -> tuple[Any, Any]:
    transformers = need("transformers", "transformers")
    folder = _fetched(name)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    local = {"local_files_only": True, "trust_remote_code": False}
    try:
        # The attention is named here, because a config may otherwise name a kernel to download and run.
        model, loaded = transformers.AutoModelForObjectDetection.from_pretrained(
            folder,
            weights_only=True,
            attn_implementation="eager",
            dtype=torch.float32,
            output_loading_info=True,
            **local,
        )
        processor = transformers.AutoImageProcessor.from_pretrained(folder, **local)
    except Exception as error:  # its errors share no base class
        raise InputError(
            f"{name} does not load as a Transformers object detection model ({first_line(error)}). "
            "Choose another --detector, such as facebook/detr-resnet-50 or foreground."
        ) from error
    if loaded["missing_keys"]:
        raise InputError(f"The weights of {name} lack {min(loaded['missing_keys'])}, so it cannot detect.")
    return processor, model


def _fetched(name: str) -> Path:
    """The folder of the settings and weights. Nothing else of a repository is downloaded."""
    repository = Repository(str(Path(name).expanduser()) if name.startswith("~") else name)
    config = repository.file("config.json")
    if config is None or repository.file("preprocessor_config.json") is None:
        raise InputError(f"{name} is no detector: it lacks config.json or preprocessor_config.json.")
    if repository.file("model.safetensors") is None:
        shards = repository.settings("model.safetensors.index.json").get("weight_map", {})
        for file in set(shards.values()) or ["pytorch_model.bin"]:
            repository.file(file)
    return config.parent
