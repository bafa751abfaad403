import random
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from evaluation.plain_visible_infrared import (
    plain_scores,
    published_protocol,
    regdb_list,
    write_llcm,
    write_regdb,
    write_sysu,
)

import resight
from resight.data.reading import read_dataset
from resight.errors import InputError
from resight.evaluation.intervals import intervals
from resight.evaluation.metrics import mean_of_trials, score
from resight.evaluation.protocols import plan, score_plan
from resight.evaluation.visible_infrared import VISIBLE_INFRARED
from resight.matching.reranking import Reranker
from resight.workflows.inspect import inspect


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    writers = {"sysu": write_sysu, "regdb": write_regdb, "llcm": write_llcm}
    return {name: write(tmp_path_factory.mktemp(name)) for name, write in writers.items()}


def root_of(roots, protocol):
    return roots[protocol.split("-")[0]]


def vectors_for(table, tied):
    """Unit vectors near one for each identity. Entries of ±1/4 make exact and frequent ties."""
    rng = np.random.default_rng(0)
    identities = pd.factorize(table["identity"])[0]
    vectors = rng.normal(size=(identities.max() + 1, 16))[identities] + 2 * rng.normal(size=(len(table), 16))
    vectors = np.sign(vectors) if tied else vectors
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def similarities_of(table, vectors, rerank=False):
    def similarities(queries, gallery):
        left, right = (vectors[pd.Index(table["path"]).get_indexer(paths)] for paths in (queries, gallery))
        matrix = left @ right.T
        if rerank:
            Reranker(left, right).adjust(slice(0, len(left)), matrix)
        return matrix

    return similarities


def test_the_readers_fill_the_table(roots):
    sysu, regdb, llcm = (read_dataset(root) for root in roots.values())
    assert [(d.name, d.protocol, d.published) for d in (sysu, regdb, llcm)] == [
        ("SYSU-MM01", "sysu-all", True),
        ("RegDB", "regdb-v2i", True),
        ("LLCM", "llcm-i2v", True),
    ]
    assert sysu.table.groupby("modality")["camera"].agg(set).to_dict() == {
        "infrared": set("36"),
        "visible": set("1245"),
    }
    assert set(sysu.table["identity"].iloc[plan(sysu).train]) == {"0001", "0003", "0004", "0005", "0007"}
    assert "0014" not in set(sysu.table["identity"])  # in no list
    by_path = regdb.table.set_index("path")[["identity", "modality"]]
    assert (len(by_path), by_path.loc["Thermal/20/t_0.bmp"].tolist()) == (72, ["1", "infrared"])
    trained = llcm.table.iloc[plan(llcm).train]
    assert trained["modality"].value_counts().to_dict() == {"visible": 10, "infrared": 10}
    assert set(trained["camera"]) == {"1", "2"}
    assert set(trained["identity"]).isdisjoint(llcm.table["identity"].iloc[plan(llcm).query])


@pytest.mark.parametrize("protocol", VISIBLE_INFRARED)
def test_queries_and_galleries_are_the_published_ones_in_any_row_order(roots, protocol):
    queries, galleries, *_ = published_protocol(root_of(roots, protocol), protocol, regdb_split=4)
    dataset = read_dataset(root_of(roots, protocol))
    state = random.getstate()
    for table in (dataset.table, dataset.table.sample(frac=1, random_state=0, ignore_index=True)):
        chosen = plan(replace(dataset, table=table), protocol, seed=3)
        found = [chosen.query, *(trial.gallery for trial in chosen.each_trial())]
        assert [sorted(table["path"].iloc[rows]) for rows in found] == [
            sorted(picture[0] for picture in pictures) for pictures in (queries, *galleries)
        ]
        assert chosen.published and chosen.gallery.tolist() == sorted(set(np.concatenate(found[1:])))
    assert random.getstate() == state


@pytest.mark.parametrize(("tied", "rerank"), [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("protocol", VISIBLE_INFRARED)
def test_scores_equal_the_plain_evaluator(roots, protocol, tied, rerank):
    dataset = read_dataset(root_of(roots, protocol))
    table, chosen = dataset.table, plan(dataset, protocol)
    vectors = vectors_for(table, tied)
    copies = np.zeros(len(table), int)  # a published protocol keeps even copies
    scores = score_plan(chosen, table, copies, vectors[chosen.query], vectors[chosen.gallery], rerank)
    expected = plain_scores(
        *published_protocol(root_of(roots, protocol), protocol, regdb_split=1),
        similarities_of(table, vectors, rerank),
    )
    assert [scores.mAP, scores.mINP, *scores.cmc] == pytest.approx(expected, abs=1e-9)
    assert [scores.rank1, scores.rank5] == pytest.approx(expected[[2, 6]], abs=1e-9)


def test_intervals_cover_every_trial():
    ids = list("abcd")
    right, wrong = (score(np.eye(4), sign * np.eye(4) + 0.01, ids, ids) for sign in (1, -1))
    found = intervals(mean_of_trials([right, wrong]), ids, ids)
    assert (found["rank1"], found["mAP"]) == ((50, 50), (62.5, 62.5))


@pytest.mark.parametrize("protocol", ["sysu-indoor", "llcm-v2i", "regdb-i2v"])
def test_evaluate_embeds_each_needed_picture_once_and_reports(roots, protocol, tiny_vit, tmp_path):
    root, model = root_of(roots, protocol), resight.load_model(tiny_vit)
    embed, calls = model.embed_readable, []
    model.embed_readable = lambda table: calls.append((table, embed(table))) or calls[-1][1]
    result = resight.evaluate(root, model, protocol=protocol, report=tmp_path / "report.html")
    [(table, (vectors, _))] = calls
    queries, galleries, *rules = published_protocol(root, protocol, regdb_split=1)
    assert sorted(table["path"]) == sorted({picture[0] for part in (queries, *galleries) for picture in part})
    expected = plain_scores(queries, galleries, *rules, similarities_of(table, vectors))
    assert result.as_dict()["mAP"] == pytest.approx(expected[0], abs=0.05)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    has_trials = len(galleries) > 1
    assert ("among individuals" in page, "10 galleries" in page, "10 trials" in result.text()) == (
        has_trials,
    ) * 3
    assert inspect(root, protocol=protocol).parts["gallery"]["rows"] == len(galleries[0])


def test_an_unreadable_picture_changes_no_draw(roots):
    chosen = plan(read_dataset(roots["sysu"]))
    lost = chosen.trials[0][0]
    assert [rows.tolist() for rows in chosen.without([lost]).trials] == [
        rows[rows != lost].tolist() for rows in chosen.trials
    ]


def test_ten_seeds_train_on_the_ten_splits(roots):
    dataset = read_dataset(roots["regdb"])
    for seed in range(11):
        listed = [regdb_list(roots["regdb"], "train", s, seed % 10 + 1) for s in ("visible", "thermal")]
        chosen = plan(dataset, seed=seed)
        assert set(dataset.table["path"].iloc[chosen.train]) == {row[0] for rows in listed for row in rows}
        assert f"split {seed % 10 + 1} of 10" in chosen.description


def test_a_model_is_scored_on_its_own_split_only(roots, quick, tmp_path):
    root, run = roots["regdb"], tmp_path / "RegDB" / "transreid" / "seed-1"
    resight.benchmark(root, "transreid", tmp_path, seeds=2, **quick | {"steps": 1})
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs[["seed", "protocol"]].to_numpy().tolist() == [
        [seed, protocol] for seed in (0, 1) for protocol in ("regdb-v2i", "regdb-i2v")
    ]
    assert runs["warnings"].isna().all()
    assert resight.evaluate(root, run, protocol="regdb-i2v").mAP == pytest.approx(runs["mAP"][3], abs=0.01)
    with pytest.raises(InputError, match="seed 1 picks, and --seed 0 picks another"):
        resight.evaluate(root, run, seed=0)
    # A table that the model does not know by its fingerprint is still caught by its photos.
    edited = read_dataset(root).table.iloc[1:]
    assert "was trained on" in resight.evaluate(edited, run, protocol="regdb-v2i", seed=0).text()


def test_a_table_with_modalities_trains_and_scores_across_them(herd, quick, tmp_path, capsys):
    table = read_dataset(herd).table
    table["modality"] = ["day", "night"] * (len(table) // 2)
    resight.train(table, tmp_path / "run", recipe="transreid", seed=2, **quick | {"steps": 1})
    result = resight.evaluate(table, tmp_path / "run", rerank=True, report=tmp_path / "report.html")
    assert (result.protocol, result.queries, result.warnings) == ("cross-modal", 48, [])
    assert "Protocol cross-modal: Identities are split 70/30 with seed 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "file", "text", "message"),
    [
        ("sysu", "exp/test_id.txt", "2;6", "numbers between commas"),
        ("llcm", "idx/train_nir.txt", "nir/1.jpg", "not a path and a label"),
        ("regdb", "idx/test_thermal_7.txt", None, "Cannot read .*test_thermal_7"),
        ("regdb", "idx/test_thermal_7.txt", "Thermal/20/t_0.bmp 99", "label 99 is not in"),
        ("regdb", "idx/test_thermal_7.txt", "Thermal/9/t_0.bmp 0\nThermal/9/t_1.bmp 1", "disagrees"),
        ("regdb", "idx/test_visible_7.txt", "Visible/1/v_0.bmp 0\nVisible/1/v_1.bmp 1", "two labels"),
    ],
)
def test_a_damaged_list_is_named(roots, tmp_path, name, file, text, message):
    lists = file.split("/")[0]
    shutil.copytree(roots[name] / lists, tmp_path / lists)
    (tmp_path / file).unlink()
    if text:
        (tmp_path / file).write_text(text)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)
