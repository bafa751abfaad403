"""Other libraries at the same jobs. None is a dependency; one that is not on Python's path is absent."""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path

import numpy as np
import pandas as pd

from resight.matching.vectors import rescaled
from speed_jobs.measuring import Absent


def _installed(module: str):
    if not find_spec(module.split(".")[0]):
        raise Absent
    return import_module(module)


def _from_checkout(package: str, folder: str, module: str):
    """Without the `__init__` of its packages, which need much else or no longer import."""
    for name in (package, f"{package}.{folder}"):
        if not (spec := find_spec(name)):
            raise Absent
        sys.modules.setdefault(name, module_from_spec(spec))
    with warnings.catch_warnings(action="ignore"):
        return import_module(f"{package}.{folder}.{module}")


def torchreid_map(arguments: list[np.ndarray], rerank: bool):
    rank = _from_checkout("torchreid", "metrics", "rank")
    reranking = _from_checkout("torchreid", "utils", "rerank")
    if not rank.IS_CYTHON_AVAI:  # its Python scorer would be an unfairly slow peer
        raise Absent
    query, gallery, *labels = arguments

    def distances() -> np.ndarray:
        if not rerank:
            return 1 - query @ gallery.T
        # re_ranking squares its input, so plain Euclidean distances give the published algorithm.
        pairs = (query, gallery), (query, query), (gallery, gallery)
        return reranking.re_ranking(*(np.sqrt(np.maximum(2 - 2 * (a @ b.T), 0)) for a, b in pairs))

    return lambda: 100 * rank.evaluate_rank(distances(), *labels)[1]


def faiss_neighbours(vectors: np.ndarray):
    faiss = _installed("faiss")
    return lambda: faiss.knn(vectors, vectors, 30, faiss.METRIC_INNER_PRODUCT)


def plain_neighbours(vectors: np.ndarray):
    import torch

    rows = torch.from_numpy(vectors)
    return lambda: [(part @ rows.T).topk(30) for part in rows.split(1024)]


def cluster_contrast_labels(vectors: np.ndarray):
    import torch
    from sklearn.cluster import DBSCAN

    _installed("faiss")
    jaccard = _from_checkout("clustercontrast", "utils", "faiss_rerank").compute_jaccard_distance
    dbscan = DBSCAN(0.6, min_samples=4, metric="precomputed", n_jobs=-1)
    return lambda: dbscan.fit_predict(
        jaccard(torch.from_numpy(vectors), k1=30, k2=6, print_flag=False, search_option=3)
    )


def wildlife_features(model: object, table: pd.DataFrame):
    """Its feature extractor on the same timm network, which is loaded outside the timing."""
    features, data = _installed("wildlife_tools.features"), _installed("wildlife_tools.data")
    import timm
    from torchvision import transforms

    from resight.models.pretrained import find_pretrained

    published = find_pretrained(str(model))
    architecture = published.card.architecture
    steps = [
        transforms.Resize(architecture.size, transforms.InterpolationMode.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize(architecture.mean, architecture.std),
    ]
    dataset = data.WildlifeDataset(table, transform=transforms.Compose(steps))
    network = timm.create_model(published.source, pretrained=True, img_size=architecture.size)
    extractor = features.DeepFeatures(network, batch_size=32, num_workers=0)
    return lambda: rescaled(extractor(dataset))


def wildlife_matches(model: object, known: pd.DataFrame, known_vectors: np.ndarray, new: pd.DataFrame):
    """Features of the new photos, then the nearest known one. It makes no decision, and writes no file.

    Its own classifier no longer runs on today's pandas, so the nearest is taken here.
    """
    similarity = _installed("wildlife_tools.similarity").CosineSimilarity()
    describe, names = wildlife_features(model, new), known["identity"].to_numpy()
    return lambda: names[similarity(describe(), known_vectors)["cosine"].argmax(1)]


def transformers_boxes(model: str, table: Path):
    """Like the command, it loads the model inside the timing."""
    pipeline, paths = _installed("transformers").pipeline, pd.read_csv(table)["path"].tolist()
    return lambda: pipeline("object-detection", model)(paths)
