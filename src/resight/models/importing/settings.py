"""What a checkpoint does not record: the user's word on it, or else the published value."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError

from resight.errors import InputError
from resight.models.card import Strict, describe_faults


def _read_size(size: object) -> object:
    match = re.fullmatch(r"(\d+)(?:\s*[x×,]\s*(\d+))?", str(size))
    return (match[1], match[2] or match[1]) if match else size


def _read_names(names: object) -> list[str]:
    listed = names if isinstance(names, list | tuple) else str(names).split(",")
    words = [str(name).strip() for name in listed]
    if not (words and all(words) and len(set(words)) == len(words)):
        raise ValueError("give different names, with commas between them")
    return words


_Side = Annotated[int, Field(ge=16, le=1024)]
_Names = Annotated[tuple[str, ...], BeforeValidator(_read_names)]


class Settings(Strict):
    size: Annotated[tuple[_Side, _Side], BeforeValidator(_read_size)] | None = None
    statistics: Literal["imagenet", "half"] | None = None
    embedding: Literal["before_neck", "after_neck"] | None = None
    patch_stride: Annotated[int, Field(ge=2, le=16)] | None = None
    heads: PositiveInt | None = None
    depth: Annotated[int, Field(ge=1, le=64)] | None = None
    jigsaw_shift: PositiveInt | None = None
    cameras: _Names | None = None
    viewpoints: _Names | None = None
    sie_weight: PositiveFloat | None = None
    last_stride: Literal[1, 2] | None = None
    drop: _Names | None = None


class Choices:
    """Hands out settings, and keeps what was assumed, so that it can be shown."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        for key in settings.keys() - Settings.model_fields.keys():
            raise InputError(f"There is no setting {key!r}. They are: {', '.join(Settings.model_fields)}.")
        try:
            self.given = Settings.model_validate(dict(settings)).model_dump(exclude_none=True)
        except ValidationError as error:
            raise InputError(f"Wrong setting. {describe_faults(error)}.") from error
        self.assumed: list[str] = []
        self.warnings: list[str] = []
        self._asked: set[str] = set()

    def get(self, key: str) -> Any:
        self._asked.add(key)
        return self.given.get(key)

    def settle(self, key: str, published: Any, reason: str = "as published") -> Any:
        if (given := self.get(key)) is not None:
            return given
        shown = published
        if isinstance(published, tuple):
            shown = ("x" if key == "size" else ",").join(map(str, published))
        self.assumed.append(f"{key} = {shown}: {reason}")
        return published

    def refuse_unused(self) -> None:
        if unused := sorted(self.given.keys() - self._asked):
            raise InputError(f"This checkpoint has no use for {' or '.join(unused)}. Leave that setting out.")
