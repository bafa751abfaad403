"""The Python calls that no command wraps."""

from functools import partial

import numpy as np

import resight
from resight.data.images import Picture
from speed_jobs import peers
from speed_jobs.measuring import LINEAR, QUADRATIC, Job, Peer
from speed_jobs.vectors import FAIR, POOR, test_set, training_set

_MARKET_TEST, _MARKET_TRAINING = 1928, 1294  # a tenth of each


def scoring(name, noise, rerank=False):
    def product(inputs, size):
        query, gallery, *_ = test_set(inputs, size, noise)
        return lambda: (query @ gallery.T).shape

    torchreid = Peer(
        "Torchreid",
        lambda i, n: peers.torchreid_map(test_set(i, n, noise), rerank),
        lambda ours, theirs: abs(ours.mAP - theirs) < 0.001,
    )
    return Job(
        name,
        _MARKET_TEST,
        "vectors",
        QUADRATIC,
        lambda i, n: partial(resight.score, *test_set(i, n, noise), rerank=rerank),
        [torchreid] if rerank else [torchreid, Peer("the matrix product alone", product)],
    )


def paths(inputs, size):
    return inputs.rows(size)["path"].tolist()


def embedding(name, size, model):
    wildlife_tools = Peer(
        "wildlife-tools",
        lambda i, n: peers.wildlife_features(model(i), i.rows(n)),
        # Not equal: a large JPEG is decoded at a reduced size, and some processors compute in bf16.
        lambda ours, theirs: np.einsum("nd,nd->n", ours, theirs).mean() > 0.99,
    )
    return Job(
        name,
        size,
        "photos",
        LINEAR,
        lambda i, n: partial(i.model(model(i)).embed, paths(i, n)),
        [wildlife_tools],
    )


JOBS = [
    scoring("resight.score", FAIR),
    scoring("resight.score, near-random vectors", POOR),
    scoring("resight.score, re-ranked", FAIR, rerank=True),
    Job(
        "resight.pseudo_labels",
        _MARKET_TRAINING,
        "vectors",
        QUADRATIC,
        lambda i, n: partial(resight.pseudo_labels, training_set(i, n)),
        [
            Peer("PyTorch, neighbours alone", lambda i, n: peers.plain_neighbours(training_set(i, n))),
            Peer("FAISS, neighbours alone", lambda i, n: peers.faiss_neighbours(training_set(i, n))),
            Peer(
                "Cluster Contrast",
                lambda i, n: peers.cluster_contrast_labels(training_set(i, n)),
                np.array_equal,
            ),
        ],
    ),
    embedding("Model.embed", 200, lambda inputs: inputs.tiny),
    embedding("Model.embed, DINOv2", 3, lambda inputs: "default"),
    Job("resight.load_model, DINOv2", 0, "", LINEAR, lambda i, n: resight.load_model),
    Job(
        "Model.embed_texts",
        200,
        "texts",
        LINEAR,
        lambda i, n: partial(i.model(i.tiny_siglip).embed_texts, [f"a dark animal {k}" for k in range(n)]),
    ),
    Job(
        "Model.pool",
        2000,
        "frames",
        LINEAR,
        lambda i, n: partial(i.model(i.tiny).pool, training_set(i, n), np.arange(n) // 10),
    ),
    Job(
        "Model.saliency",
        20,
        "photos",
        LINEAR,
        lambda i, n: partial(i.model(i.tiny).saliency, list(map(Picture, paths(i, n)))),
    ),
]
