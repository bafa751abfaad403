"""Checking vectors and scaling them to unit length, the form that every search here expects."""

from typing import Any

import numpy as np

from resight.errors import InputError


def unit_rows(vectors: Any, name: str) -> np.ndarray:
    """A float32 copy of a list, array or tensor with rows of length 1. `name` is for messages."""
    rows = _as_matrix(vectors, name)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    for faulty, fault in ((~np.isfinite(lengths), "holds NaN or infinity"), (lengths == 0, "is all zeros")):
        if faulty.any():
            raise InputError(
                f"Row {faulty.argmax()} of the {name} vectors {fault} "
                f"({faulty.sum():,} of {len(rows):,} rows are like this)."
            )
    units = np.empty(rows.shape, np.float32)
    return np.divide(rows, lengths.astype(rows.dtype)[:, None], out=units)


def rescaled(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1, unchecked. A row of zeros stays."""
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-9)


def equal_rows(vectors: np.ndarray) -> np.ndarray:
    """A number for each row, shared by rows of the same bytes."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in vectors])


def sums_by(labels: np.ndarray, vectors: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The sum of the rows of each label from 0."""
    from scipy import sparse  # here, since every command loads this module

    shares = np.ones(len(labels), np.float32) if weights is None else weights.astype(np.float32)
    return sparse.csr_array((shares, (labels, np.arange(len(labels))))) @ vectors


def _as_matrix(vectors: Any, name: str) -> np.ndarray:
    if hasattr(vectors, "detach"):  # a tensor, which may track gradients or be bfloat16
        vectors = vectors.detach().cpu().float()
    expected = f"The {name} vectors must be numbers in a 2-D array, one row per picture"
    try:
        rows = np.asarray(vectors)
        rows = rows if rows.dtype == np.float64 else rows.astype(np.float32, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}: {error}") from error
    if rows.shape[:1] == (0,):
        raise InputError(f"There are no {name} vectors.")
    if rows.ndim != 2:
        raise InputError(f"{expected}; their shape is {rows.shape}.")
    return rows
