import shutil

import numpy as np
import pandas as pd
import pytest

import resight
from resight.data.reading import read_dataset
from resight.evaluation.protocols import plan


def test_scores_are_those_of_the_models_own_test_split(herd, trained):
    dataset = read_dataset(herd)
    test = dataset.table.iloc[plan(dataset, seed=3).query]
    vectors = resight.load_model(trained).embed(test)
    precisions = []
    for row, similarities in enumerate(vectors @ vectors.T):
        order = [other for other in np.argsort(-similarities) if other != row]
        ranks = 1 + np.flatnonzero(test["identity"].iloc[order] == test["identity"].iloc[row])
        precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    result = resight.evaluate(herd, trained)
    assert result.mAP == pytest.approx(100 * np.mean(precisions), abs=0.01)
    assert (result.queries, result.protocol, result.warnings) == (48, "animal", [])


def test_trained_on_identities_are_called_out_in_the_result_and_the_report(herd, trained, tmp_path):
    result = resight.evaluate(herd, trained, protocol="all", report=tmp_path / "report.html")
    assert "trained on 14 of the 20" in result.as_dict()["warnings"][0]
    assert "trained on 14 of the 20" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_unreadable_photo_is_left_out_and_a_copy_is_no_match(herd, tiny_vit, tmp_path, capsys):
    for identity in sorted(herd.iterdir())[:2]:
        shutil.copytree(identity, tmp_path / identity.name)
    expected = resight.evaluate(tmp_path, tiny_vit, protocol="all")
    (tmp_path / identity.name / "0-empty.jpg").touch()
    result = resight.evaluate(tmp_path, tiny_vit, protocol="all")
    assert (result.mAP, result.queries) == (expected.mAP, 16)
    assert capsys.readouterr().err.count("0-empty.jpg") == 1
    (tmp_path / "twice").mkdir()
    for name in ("a.jpg", "b.jpg"):
        shutil.copy(sorted(herd.glob("*/*.jpg"))[-1], tmp_path / "twice" / name)
    assert resight.evaluate(tmp_path, tiny_vit, protocol="all").skipped_queries == 2


def test_the_benchmark_tabulates_every_run_and_resumes(herd, quick, tmp_path):
    arguments = quick | {"steps": 2}
    resight.benchmark(herd, ["default"], tmp_path, **arguments)
    first = tmp_path / "herd" / "default" / "seed-0" / "model.safetensors"
    written = first.stat().st_mtime_ns
    table = resight.benchmark(herd, ["default", "transreid"], tmp_path, seeds=2, **arguments)
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert first.stat().st_mtime_ns == written
    assert runs[["recipe", "seed"]].to_numpy().tolist() == [
        [r, s] for r in ("default", "transreid") for s in (0, 1)
    ]
    assert runs["mAP"][3] == pytest.approx(
        resight.evaluate(herd, tmp_path / "herd/transreid/seed-1").mAP, abs=0.01
    )
    assert f"{runs['mAP'][:2].mean():.1f} ± {runs['mAP'][:2].std():.1f}" in table
    with pytest.raises(resight.InputError, match="another run"):
        resight.benchmark(herd, ["default"], tmp_path, **quick)


def test_the_benchmark_table_carries_warnings(herd, trained, tmp_path):
    assert "was trained on" in resight.benchmark(herd, "default", tmp_path, model=trained, steps=1)


def test_another_sets_serial_numbers_raise_no_alarm_but_shared_names_and_photos_do(herd, quick, tmp_path):
    table = read_dataset(herd).table
    numbers = pd.factorize(table["identity"])[0]
    table["identity"] = np.where(numbers % 10 == 0, "Tom", (numbers % 10).astype(str))
    first, second = table[numbers < 10], table[numbers >= 10]
    run = resight.train(first, tmp_path, train_on="all", **quick).folder
    result = resight.evaluate(second, run, protocol="all")
    (warning,), (note,) = result.warnings, result.as_dict()["notes"]
    assert "trained on 1 of the 10 test identities, going by their names (such as Tom)" in warning
    assert note.startswith("9 of the 10 test identities share a number") and note in result.text()
    # New photos ask, of an individual whose old ones are in the table.
    mixed = pd.concat([second.assign(split="test"), first[first["identity"] == "3"].assign(split="train")])
    assert "(such as 3, Tom)" in resight.evaluate(mixed, run).warnings[0]


def test_sets_that_train_together_may_share_numbers_and_photos_saved_anew_are_still_seen(
    herd, quick, tmp_path
):
    table = read_dataset(shutil.copytree(herd, tmp_path / "herd")).table
    numbers = pd.factorize(table["identity"])[0]
    table = table.assign(identity=(numbers % 10).astype(str), split=np.where(numbers < 3, "test", "train"))
    first, second = table[numbers < 10], table[numbers >= 10]
    run = resight.train([first, second], tmp_path / "run", **quick | {"steps": 1}).folder
    result = resight.evaluate(first, run)
    assert result.notes[0].startswith("3 of the 3") and not result.warnings
    for photo in tmp_path.glob("herd/*/*.jpg"):
        photo.write_bytes(photo.read_bytes() + b"\0")
    assert "going by their names" in resight.evaluate(first, run, protocol="all").warnings[0]
