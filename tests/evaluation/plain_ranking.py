"""Scores by sorting, one query at a time, and a model whose vectors are given."""

from types import SimpleNamespace

import numpy as np
import pytest

from resight.inference.model import Model
from resight.models.card import Architecture, ModelCard


def unit(vector):
    return vector / np.linalg.norm(vector)


def plain_scores(queries, gallery, ignores=lambda query, item: False):
    """Items have `identity` and `vector`. mAP, rank-1, mINP and the number of queries scored."""
    results = []
    for query in queries:
        kept = [item for item in gallery if not ignores(query, item)]
        kept.sort(key=lambda item: -(query.vector @ item.vector))
        ranks = [rank for rank, item in enumerate(kept, 1) if item.identity == query.identity]
        if ranks:
            precision = np.mean([hits / rank for hits, rank in enumerate(ranks, 1)])
            results.append((precision, ranks[0] == 1, len(ranks) / ranks[-1]))
    return [*100 * np.mean(results, axis=0), len(results)]


def figures(scores):
    return pytest.approx([scores.mAP, scores.rank1, scores.mINP, scores.queries], abs=1e-3)


class Lookup(Model):
    """Opens no picture. Each path and text has a random vector, near that of its identity if it has one."""

    def __init__(self, text=False):
        shape = Architecture(backbone="none", size=(8, 8), mean=(0, 0, 0), std=(1, 1, 1), text=text)
        engine = SimpleNamespace(
            dimensions=8, embed_texts=self._texts, saliency=lambda pixels: np.ones((len(pixels), 2, 2))
        )
        super().__init__("lookup", engine, ModelCard(architecture=shape, licence="none"))
        self.embedded = []

    @staticmethod
    def vector(name, identity=None):
        noise, centre = (
            np.random.default_rng(list(str(key).encode())).normal(size=8) for key in (name, identity)
        )
        return unit(noise + centre).astype(np.float32)

    def _texts(self, texts):
        self.embedded += texts
        return np.stack([self.vector(text) for text in texts])

    def embed_readable(self, table):
        self.embedded += table["path"].tolist()
        vectors = np.stack(list(map(self.vector, table["path"], table["identity"])))
        return vectors, ~table["path"].str.contains("broken").to_numpy()


def items(table):
    return [
        SimpleNamespace(**row, vector=Lookup.vector(row["path"], row["identity"]))
        for row in table.to_dict("records")
    ]


def pooled(table):
    """One item for each track."""
    tracklets = [items(frames) for _, frames in table.groupby("track")]
    for frames in tracklets:
        frames[0].vector = unit(sum(frame.vector for frame in frames))
    return [frames[0] for frames in tracklets]
