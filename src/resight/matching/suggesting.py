"""Groups to suggest to a person, from all the evidence that there is."""

from collections.abc import Sequence

import numpy as np

from resight.matching.grouping import Grouping, find_groups
from resight.matching.known import Known
from resight.matching.linking import link_vectors, with_links
from resight.matching.markings.record import Markings
from resight.matching.nuisance import refined
from resight.matching.vectors import rescaled, sums_by


def suggest_groups(
    vectors: np.ndarray, markings: Sequence[Markings], known: Known
) -> tuple[Grouping, np.ndarray]:
    """The groups, and each row's cosine to the middle of its group. `markings` may be empty."""
    vectors = refined(vectors, known)
    if markings:
        vectors = with_links(vectors, link_vectors(markings, known.runs, thorough=True))
    found = find_groups(vectors, known)
    return found, np.einsum("ij,ij->i", vectors, rescaled(sums_by(found.labels, vectors))[found.labels])
