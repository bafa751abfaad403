import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matching.plain_matching import clustered

from resight.data.table import Dataset
from resight.errors import InputError
from resight.evaluation.metrics import score
from resight.evaluation.protocols import PROTOCOLS, plan, score_plan
from resight.evaluation.published import PUBLISHED
from resight.evaluation.visible_infrared import VISIBLE_INFRARED


def dataset(protocol=None, published=False, **columns):
    """Each column is a string with one word per row; a dash is a missing value."""
    table = pd.DataFrame(
        {name: [None if word == "-" else word for word in text.split()] for name, text in columns.items()}
    )
    if "date" in table:
        table["date"] = pd.to_datetime(table["date"], format="ISO8601")
    return Dataset(name="test", table=table, protocol=protocol, published=published)


def parts(chosen):
    return [rows.tolist() for rows in (chosen.train, chosen.val, chosen.query, chosen.gallery)]


def answers(data, protocol=None, copies=None):
    """For each query, the rows of the table that it does not ignore."""
    chosen = plan(data, protocol)
    copies = np.arange(len(data.table)) if copies is None else np.array(copies)
    vectors = np.ones((len(data.table), 4))
    scores = score_plan(
        chosen, data.table, copies, vectors[chosen.query], vectors[chosen.gallery], keep_top=10
    )
    return [chosen.gallery[top[top >= 0]].tolist() for top in scores.top]


PAIRED = {"identity": "a b b b c -", "split": "train query gallery gallery gallery gallery"}


@pytest.mark.parametrize(
    ("columns", "name", "expected"),
    [
        (PAIRED, "given", [[0], [], [1], [2, 3, 4]]),
        (PAIRED | {"camera": "1 1 1 2 1 1"}, "camera", [[0], [], [1], [2, 3, 4]]),
        (PAIRED | {"camera": "2 1 1 1 1 1"}, "given", [[0], [], [1], [2, 3, 4]]),
        (PAIRED | {"camera": "1 1 1 1 2 2"}, "given", [[0], [], [1], [2, 3, 4]]),
        (
            PAIRED | {"modality": "- ir ir rgb - ir", "camera": "1 2 " * 3},
            "cross-modal",
            [[0], [], [1], [2, 3]],
        ),
        (
            PAIRED | {"modality": "ir ir ir ir rgb ir", "camera": "1 2 " * 3},
            "camera",
            [[0], [], [1], [2, 3, 4]],
        ),
        (PAIRED | {"modality": "rgb ir IR Ir ir ir"}, "given", [[0], [], [1], [2, 3, 4]]),
        (PAIRED | {"protocol": "all"}, "all", [[], [], [0, 1, 2, 3, 4], [0, 1, 2, 3, 4]]),
        ({"identity": "a a", "split": "gallery query"}, "given", [[], [], [1], [0]]),
        ({"identity": "a b c c d", "split": "train val test test -"}, "animal", [[0], [1], [2, 3], [2, 3]]),
        ({"identity": "a b", "split": "train val"}, "animal", [[0], [1], [], []]),
        ({"identity": "a a -", "split": "- - -"}, "animal", [[], [], [0, 1], [0, 1]]),
    ],
)
def test_the_protocol_follows_the_columns(columns, name, expected):
    chosen = plan(dataset(**columns))
    assert (chosen.protocol, parts(chosen)) == (name, expected)


@pytest.mark.parametrize("split", [None, "query gallery " * 10, "train " * 20])
def test_the_animal_protocol_makes_its_own_split(split):
    data = dataset(identity="a b c d e f g h i j " * 2, **({"split": split} if split else {}))
    chosen = plan(data, "animal")
    assert data.table["identity"][chosen.query].tolist() == list("adfadf")
    assert len(chosen.train) == 14 and chosen.queries_are_gallery and chosen.unseen_identities
    assert parts(plan(data, "animal", seed=1)) != parts(chosen)
    assert chosen.description == (
        "Identities are split 70/30 with seed 0 (7 to train, 3 to test), and each test picture queries all "
        "the others; a query ignores itself and copies of its photo."
    )


def test_the_animal_protocol_respects_test_rows():
    data = dataset(identity="a a b b", split="test test train train")
    assert parts(plan(data, "animal", seed=5)) == [[2, 3], [], [0, 1], [0, 1]]


@pytest.mark.parametrize("protocol", [name for name in PROTOCOLS if name not in VISIBLE_INFRARED | PUBLISHED])
def test_no_split_depends_on_row_order(protocol):
    random = np.random.default_rng(0)
    table = dataset(
        identity=" ".join(random.choice(list("abcdefghij-"), 60)),
        split="train query gallery " * 20,
        camera="1 2 " * 30,
        modality="day night night - " * 15,
        outfit="red blue - green " * 15,
        caption="tall " * 60,
        path=" ".join(map(str, range(60))),
        date=" ".join(f"2024-01-{day}" for day in random.integers(10, 20, 60)),
    ).table
    order = random.permutation(60)
    straight, shuffled = (
        parts(plan(Dataset(name="test", table=rows, protocol=None, published=False), protocol))
        for rows in (table, table.iloc[order].reset_index(drop=True))
    )
    assert [sorted(order[rows]) for rows in shuffled] == straight


def test_the_date_protocol_keeps_days_whole_and_counts_undated_rows():
    days = "2024-01-01 2024-01-02T08:00 2024-01-03T09:00 2024-01-02T23:00 - -"
    chosen = plan(dataset(identity="a a a b a -", date=days), "date")
    assert parts(chosen) == [[0, 1, 3], [], [2], [0, 1, 3]]
    assert "2024-01-03" in chosen.description and "1 row with no date left out" in chosen.description
    assert not chosen.unseen_identities


def test_a_given_split_is_open_set_only_if_its_train_rows_show_it():
    assert plan(dataset(**PAIRED)).unseen_identities
    assert not plan(dataset(identity="a a a", split="train query gallery")).unseen_identities
    assert not plan(dataset(identity="a a", split="query gallery")).unseen_identities


def test_dropping_rows_leaves_the_rest_in_place():
    chosen = plan(dataset(**PAIRED))
    assert parts(chosen.without([0, 3])) == [[], [], [1], [2, 4]]
    assert parts(chosen.without([])) == parts(chosen)
    with pytest.raises(InputError, match="no labelled, readable query pictures"):
        chosen.without({1}).require_matches(dataset(**PAIRED).table, np.arange(6))


def test_a_query_ignores_itself_and_its_encounter():
    data = dataset(identity="a b a a", encounter="x x - -")
    assert answers(data, "all") == [[2, 3], [2, 3], [0, 1, 3], [0, 1, 2]]


def test_copies_are_ignored_except_in_a_published_benchmark():
    assert answers(dataset(**PAIRED), copies=[0, 1, 1, 3, 4, 5]) == [[3, 4]]
    benchmark = dataset(**PAIRED, protocol="given", published=True)
    assert answers(benchmark, copies=[0, 1, 1, 3, 4, 5]) == [[2, 3, 4]]
    assert not plan(benchmark, "all").published


def test_the_camera_rule_keeps_other_identities_and_unknown_cameras():
    data = dataset(identity="a a b a a a", split="test " * 6, camera="1 1 1 2 - -")
    found = answers(data, "camera")
    assert (found[0], found[4]) == ([2, 3, 4, 5], [0, 1, 2, 3, 5])


def test_a_query_meets_only_other_modalities():
    data = dataset(identity="a a b a b a", split="test " * 6, modality="day Day night night thermal -")
    expected = [[2, 3, 4], [2, 3, 4], [0, 1, 4], [0, 1, 4], [0, 1, 2, 3]]
    assert answers(data) == answers(data, "cross-modal") == answers(data, "cross-modal-all") == expected
    assert plan(data).description.endswith(
        "(1 row with no modality left out); a query ignores itself, copies of its photo and all pictures of "
        "its own modality."
    )


@pytest.mark.parametrize("split", [None, "train " * 20])
def test_the_cross_modal_protocol_splits_as_the_animal_one(split):
    columns = {"identity": "a b c d e f g h i j " * 2, "modality": "day " * 10 + "night " * 10}
    data = dataset(**columns, **({"split": split} if split else {}))
    chosen = plan(data, "cross-modal" if split else None, seed=4)
    assert (chosen.protocol, parts(chosen)) == ("cross-modal", parts(plan(data, "animal", seed=4)))
    assert parts(plan(data, "cross-modal-all")) == parts(plan(data, "all"))


def test_sketches_search_photos_and_not_the_other_way():
    data = dataset(identity="a a b b a", split="test " * 5, modality="photo Sketch sketch photo night")
    assert parts(plan(data)) == [[], [], [1, 2], [0, 3, 4]]
    unmarked = dataset(identity="a a a b", split="test " * 4, modality="- sketch sketch -")
    assert answers(unmarked, None) == [[0, 3], [0, 3]]


def test_sketches_of_a_set_that_was_never_seen_all_ask_and_the_split_can_turn_them_round():
    unseen = dataset(identity="a a b b", modality="photo sketch sketch photo")
    assert parts(plan(unseen, "cross-modal-all")) == [[], [], [1, 2], [0, 3]]
    backwards = dataset(identity="a a", split="query gallery", modality="photo sketch")
    assert parts(plan(backwards)) == [[], [], [0], [1]]


def test_changed_clothes_ignores_only_the_querys_own_outfit_on_itself():
    columns = {"identity": "a a b a a a", "split": "query " + "gallery " * 5, "outfit": "x X x y y -"}
    assert answers(dataset(**columns), "changed-clothes") == [[2, 3, 4]]
    assert answers(dataset(**columns, camera="1 2 1 1 2 2"), "changed-clothes") == [[2, 4]]


def test_a_frame_ignores_its_own_track_but_not_a_strangers_of_the_same_number():
    assert answers(dataset(identity="a a b a a", track="1 1 1 2 -"), "all")[0] == [2, 3, 4]


def test_the_date_protocol_keeps_a_track_whole_past_midnight():
    days = "2024-01-01T23:59 2024-01-02T00:01 - 2024-01-02T09:00"
    chosen = plan(dataset(identity="a a a a", date=days, track="1 1 1 -"), "date")
    assert parts(chosen) == [[0, 1, 2], [], [3], [0, 1, 2]]


def test_reranking_pools_one_set_once():
    vectors, ids = clustered(70, 6, 1.5, seed=0)
    data = dataset(identity=" ".join(map(str, ids)))
    scores = score_plan(plan(data, "all"), data.table, np.arange(70), vectors, vectors, rerank=True)
    assert scores.mAP == score(vectors, vectors, ids, ids, rerank=True).mAP


@pytest.mark.parametrize(
    ("columns", "protocol", "message"),
    [
        (PAIRED, "best", "Choose from animal, camera, given, date, all"),
        (PAIRED, "camera", "no known camera.*--protocol given"),
        (PAIRED | {"camera": "1 " * 6}, "camera", "are from one"),
        (PAIRED | {"camera": "1 1 1 1 2 2"}, "camera", "another camera"),
        (PAIRED, "cross-modal", "no known modality.*--protocol given"),
        (PAIRED | {"modality": "ir " * 6}, "cross-modal-all", "are of one.*--protocol all"),
        (PAIRED | {"modality": "ir ir ir ir rgb rgb"}, "cross-modal", "another modality"),
        *((PAIRED, name, "benchmark's root folder") for name in VISIBLE_INFRARED),
        *(({"identity": "a a"}, name, "benchmark's root folder") for name in PUBLISHED),
        (PAIRED, "changed-clothes", "Fill in the outfit column"),
        (PAIRED | {"outfit": "red red Red RED blue -"}, "changed-clothes", "another outfit"),
        (PAIRED, "text", "Fill in the caption column"),
        ({"identity": "a a", "track": "1 1"}, "all", "drop the track column"),
        ({"identity": "a a", "split": "test test", "modality": "visible infrared"}, "sysu-all", "gallery"),
        (PAIRED, "date", "no known day"),
        ({"identity": "a a", "date": "2024-01-01T08:00 2024-01-01T18:00"}, "date", "are from one"),
        ({"identity": "a a"}, "given", "query and gallery rows"),
        ({"identity": "- -"}, None, "no picture has an identity"),
        ({"identity": "a a", "split": "train val"}, None, "Mark rows as test"),
        ({"identity": "a a", "split": "train query"}, None, "gallery pictures"),
        ({"identity": "a b", "split": "query gallery"}, None, "identities is in the gallery"),
        ({"identity": "a b c"}, "all", "second picture"),
        ({"identity": "a a", "encounter": "x x"}, "all", "own encounter"),
    ],
)
def test_refusals_name_the_cause(columns, protocol, message):
    with pytest.raises(InputError, match=message):
        answers(dataset(**columns), protocol)


def test_copies_alone_are_no_match():
    with pytest.raises(InputError, match="copies of the query's own photo"):
        answers(dataset(identity="a a"), "all", copies=[0, 0])


def test_scoring_does_not_load_pytorch():
    check = "import sys, resight.workflows.evaluate; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
