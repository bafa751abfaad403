"""The precision that the user asks for, whichever engine computes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from resight.errors import InputError

_in_fp32 = ContextVar("in_fp32", default=False)


def asked_precision() -> str:
    """auto, bf16 or fp32."""
    asked = os.environ.get("RESIGHT_PRECISION", "auto")
    if asked not in ("auto", "bf16", "fp32"):
        raise InputError(f"RESIGHT_PRECISION is {asked!r}; it takes auto, bf16 or fp32.")
    return "fp32" if _in_fp32.get() else asked


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute in fp32 in this thread, whatever the machine and the user prefer."""
    token = _in_fp32.set(True)
    try:
        yield
    finally:
        _in_fp32.reset(token)
