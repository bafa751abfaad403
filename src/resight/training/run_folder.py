"""The folder of one training run: whose it is, its checkpoint and its log."""

import io
import json
import pickle
from pathlib import Path
from typing import Any

import torch

from resight.errors import InputError
from resight.files import replacing, write_text
from resight.models.card import CARD
from resight.training.recipe import Recipe

CHECKPOINT_VERSION = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / "recipe.json"
        self.checkpoint = path / "checkpoint.pt"
        self.metrics = path / "metrics.jsonl"

    @property
    def is_finished(self) -> bool:
        return (self.path / CARD).exists()

    def write_recipe(self, recipe: Recipe) -> None:
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in recipe.model_dump().items())
        write_text(self.recipe, "{\n" + ",\n".join(lines) + "\n}\n")

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        content = io.BytesIO()  # torch.save to a full disk would hide the cause
        torch.save(
            {**state, "version": CHECKPOINT_VERSION, "log_bytes": self.metrics.stat().st_size}, content
        )
        with replacing(self.checkpoint) as scratch:
            scratch.write_bytes(content.getbuffer())

    def load_checkpoint(self) -> dict[str, Any] | None:
        """The last checkpoint, if any. The log is cut back to it, so that no step stands there twice."""
        state = None
        if self.checkpoint.exists():
            try:
                state = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
            except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
                raise InputError(
                    f"{self.checkpoint} is damaged or holds a pickled object. Delete it to start again."
                ) from error
            if not isinstance(state, dict) or state.get("version") != CHECKPOINT_VERSION:
                raise InputError(f"{self.checkpoint} is of another format. Delete it to start again.")
        with self.metrics.open("ab") as log:
            log.truncate(min(state["log_bytes"], log.tell()) if state else 0)
        return state

    def log(self, **entry: object) -> None:
        with self.metrics.open("a", encoding="utf-8") as log:
            log.write(json.dumps(entry) + "\n")
