"""What a catalogue keeps of each picture: its vector and its markings."""

from collections.abc import Iterator
from importlib import import_module
from itertools import islice, zip_longest
from types import ModuleType

import numpy as np
import pandas as pd

from resight.data.images import Picture, UnreadablePicture, decode, pictures_of, thumbnail, upright_size
from resight.inference.decoding import readable_pixels
from resight.inference.model import Model
from resight.matching.markings.outlines import WHOLE_PICTURE, Outline
from resight.matching.markings.record import VERSION
from resight.matching.threads import run_all
from resight.messages import say
from resight.models.sides import side_indices

_TOO_SMALL_TO_OUTLINE = 96  # pixels on the longer side; such a picture is a tight crop
_MOST_AT_ONCE = 32


class Describer:
    def __init__(self, model: Model, markings: bool = True) -> None:
        self.model = model
        self.fingerprints = {"identity": model.engine.fingerprint()} | (
            {"markings": VERSION} if markings else {}
        )
        self._outlines_itself = markings and _outlining().is_outliner(model)

    def describe(self, table: pd.DataFrame) -> Iterator[tuple[int, dict[str, bytes]]]:
        """Row position and one blob a purpose, in order. Unreadable pictures are named and left out."""
        engine, architecture, pictures = self.model.engine, self.model.card.architecture, pictures_of(table)
        sides = side_indices(architecture, table)
        decoded = readable_pixels(pictures, architecture.size)
        while batch := list(islice(decoded, min(engine.batch_size, _MOST_AT_ONCE))):
            rows, pixels = [row for row, _ in batch], np.stack([picture for _, picture in batch])
            outlines: list[Outline] = []
            if self._outlines_itself:
                vectors, outlines = _outlining().vectors_and_outlines(self.model.network, pixels)
            else:
                vectors = engine.embed(pixels, sides[rows])
            with_markings = "markings" in self.fingerprints
            blobs = _markings([pictures[row] for row in rows], outlines) if with_markings else []
            for place, row in enumerate(rows):
                described = {"identity": vectors[place].astype("<f4").tobytes()}
                if not with_markings:
                    yield row, described
                elif blob := blobs[place]:
                    yield row, described | {"markings": blob}


def _outlining() -> ModuleType:
    """It loads PyTorch, which an exported model needs for nothing but markings."""
    return import_module("resight.inference.outlining")


def _markings(pictures: list[Picture], outlines: list[Outline]) -> list[bytes | None]:
    """None for a picture that has become unreadable, as on a card that was pulled out."""
    from resight.matching.markings.extraction import extract, longest_side_needed  # OpenCV is slow to load

    outlining = _outlining()

    def markings_of(job: tuple[Picture, Outline | None]) -> bytes | None:
        picture, outline = job
        try:
            size = upright_size(picture)
            if max(size) <= _TOO_SMALL_TO_OUTLINE:
                outline = WHOLE_PICTURE
            elif outline is None:
                outline = outlining.outline_of_pixels(decode(picture, outlining.SIZE))
            pixels = np.asarray(thumbnail(picture, longest_side_needed(outline, *size)))
        except UnreadablePicture as fault:
            say(f"Left out: {fault}")
            return None
        return extract(pixels, outline).to_bytes()

    return run_all(markings_of, list(zip_longest(pictures, outlines)))
