import subprocess
import sys

import numpy as np
import pytest

import resight
from resight.data.copies import copy_groups
from resight.data.reading import read_dataset
from resight.evaluation.protocols import plan, score_plan
from resight.evaluation.similarities import score_similarities
from resight.matching.markings.index import MarkIndex
from resight.matching.markings.pairs import picture_totals, prominence
from resight.matching.vectors import rescaled
from resight.workflows.identification.described import Described


def test_markings_rank_what_the_vector_cannot(coats, tiny_vit):
    table = coats.query("animal < 10 and shot < 3")
    assert resight.evaluate(table, tiny_vit, protocol="all").mAP < 50
    assert resight.evaluate(table, tiny_vit, protocol="all", local=True).mAP > 95
    with pytest.raises(resight.InputError, match="--rerank"):
        resight.evaluate(table, tiny_vit, local=True, rerank=True)


def test_cosines_as_similarities_score_as_vectors_do(coats):
    dataset = read_dataset(coats)
    split, copies = plan(dataset, "all"), copy_groups(dataset.table)
    vectors = rescaled(np.random.default_rng(0).normal(size=(len(coats), 8)).astype(np.float32))
    wanted = score_plan(split, dataset.table, copies, vectors, vectors, keep_top=3)
    found = score_similarities(split, dataset.table, copies, lambda rows: vectors[rows] @ vectors.T, 3)
    assert (found.mAP, found.rank1, found.mINP) == pytest.approx((wanted.mAP, wanted.rank1, wanted.mINP))
    assert np.array_equal(found.top, wanted.top)


def test_nearly_certain_links_join_one_animal(coats, tiny_vit):
    table = read_dataset(coats.query("shot < 2")).table
    markings, rows = (
        list(Described.of(table, resight.load_model(tiny_vit)).markings.values()),
        table.index.to_numpy(),
    )
    links = prominence(picture_totals(markings, MarkIndex.of(markings), rows, rows)).toarray()
    animals = table["animal"].to_numpy(int)
    assert np.array_equal(links >= 2, (animals[:, None] == animals) & ~np.eye(len(table), dtype=bool))


def test_cluster_uses_what_a_catalogue_has_stored(stocked, coats, tiny_vit, monkeypatch):
    monkeypatch.setattr(Described, "of", None)
    model = resight.load_model(tiny_vit)
    monkeypatch.setattr(model, "embed_readable", None)
    assert resight.cluster(stocked, model=model).agreement.adjusted_rand_index > 0.8


def test_loading_identify_loads_no_slow_library():
    code = "import sys, resight.workflows.identify; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "numba", "scipy", "cv2", "sklearn", "matplotlib"} & set(loaded.split())
