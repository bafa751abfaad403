"""Descriptions to token numbers, as a text tower was trained to read them."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from resight.errors import InputError
from resight.extras import need
from resight.messages import say

TOKENIZER = "tokenizer.json"


class Words:
    """A tokenizer whose file holds all its settings: letter case, length and padding."""

    def __init__(self, tokenizer: Any) -> None:
        tokenizer.encode_special_tokens = True  # "</s>" in a description is text, not its end
        self._tokenizer = tokenizer
        self._has_warned = False

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls(_read_tokenizer(file))

    @classmethod
    def published(cls, file: Path, length: int, padded_with: str | None) -> Self:
        """Without `padded_with`, a batch is only as long as its longest description."""
        normalizers, tokenizer = need("tokenizers.normalizers", "transformers"), _read_tokenizer(file)
        # All these models learnt from lower case, but SigLIP 2's file does not say so.
        own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
        tokenizer.enable_truncation(length)
        if padded_with is None:
            tokenizer.enable_padding()
        elif (number := tokenizer.token_to_id(padded_with)) is not None:
            tokenizer.enable_padding(length=length, pad_id=number, pad_token=padded_with)
        else:
            raise InputError(f"{file} lacks the padding token {padded_with!r} of its tokenizer_config.json.")
        return cls(tokenizer)

    def to_json(self) -> str:
        return self._tokenizer.to_str()

    def encode(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Token numbers [N, L], and the place of each description's closing token."""
        encodings = self._tokenizer.encode_batch([_tidy(text) for text in texts])
        cut = [text for text, encoding in zip(texts, encodings, strict=True) if encoding.overflowing]
        if cut and not self._has_warned:
            say(f"Descriptions are cut to this model's {self._limit}, such as: {cut[0][:60]}…")
            self._has_warned = True
        ends = [sum(encoding.attention_mask) - 1 for encoding in encodings]
        return np.array([encoding.ids for encoding in encodings], np.int64), np.array(ends, np.int64)

    def require_whole(self, text: str) -> None:
        if self._tokenizer.encode(_tidy(text)).overflowing:
            raise InputError(f"The description is longer than this model's {self._limit}. Shorten it.")

    @property
    def _limit(self) -> str:
        length = self._tokenizer.truncation["max_length"]
        return f"{length} tokens (about {length * 3 // 4} English words)"


def _tidy(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())  # the library takes only valid Unicode


def _read_tokenizer(file: Path) -> Any:
    tokenizers = need("tokenizers", "transformers")
    try:
        return tokenizers.Tokenizer.from_file(str(file))
    except Exception as error:  # the library raises nothing narrower
        raise InputError(f"{file} is missing or is not a tokenizer: {error}") from error
