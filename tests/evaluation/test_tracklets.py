import shutil

import numpy as np
import pandas as pd
import pytest
from evaluation.plain_ranking import Lookup, figures, items, plain_scores, pooled

import resight
from resight.data.reading import read_dataset
from resight.evaluation.tracklets import best_frames


@pytest.fixture
def table():
    """Shuffled frames of 40 tracks of 1 to 5 frames, of 8 individuals."""
    rows = [
        (f"{track}-{frame}.jpg", f"fish {track % 8}", str(track), "query" if track < 12 else "gallery")
        for track in range(40)
        for frame in range(1 + track % 5)
    ]
    return pd.DataFrame(rows, columns=["path", "identity", "track", "split"]).sample(frac=1, random_state=0)


def sides(table):
    return table[table["split"] == "query"], table[table["split"] == "gallery"]


def test_tracklets_are_scored_by_default_with_single_frames_beside_them(table):
    model = Lookup()
    result, frames = resight.evaluate(table, model), resight.evaluate(table, Lookup(), frames=True)
    assert plain_scores(*map(pooled, sides(table))) == figures(result)
    assert plain_scores(*map(items, sides(table))) == figures(frames)
    assert result.single_frames.mAP == frames.mAP
    assert len(model.embedded) == len(table)
    assert (result.as_dict()["scored"], frames.as_dict()["scored"]) == ("tracklets", "frames")
    assert result.as_dict()["single_frames"]["rank1"] == frames.rank1
    assert "12 tracklet queries" in result.text() and "single-frame queries" in frames.text()


def test_without_a_split_each_tracklet_queries_the_others(table):
    result = resight.evaluate(table, Lookup(), protocol="all")
    other = lambda query, item: query.track == item.track  # noqa: E731
    assert plain_scores(pooled(table), pooled(table), other) == figures(result)
    assert plain_scores(items(table), items(table), other) == figures(result.single_frames)


def test_reranking_works_on_the_pooled_vectors(table):
    queries, gallery = map(pooled, sides(table))
    vectors, names = (
        [[getattr(one, key) for one in side] for side in (queries, gallery)] for key in ("vector", "identity")
    )
    expected = resight.score(*vectors, *names, rerank=True)
    assert resight.evaluate(table, Lookup(), rerank=True).mAP == pytest.approx(expected.mAP, abs=1e-3)


def test_an_untracked_row_is_a_tracklet_and_an_unreadable_frame_is_left_out(table):
    loose = table["track"].isin(["4", "19"])
    table.loc[table["path"] == "2-1.jpg", "path"] = "broken.jpg"
    result = resight.evaluate(table.assign(track=table["track"].mask(loose)), Lookup())
    expected = table.assign(track=table["track"].mask(loose, table["path"])).query("path != 'broken.jpg'")
    assert plain_scores(*map(pooled, sides(expected))) == figures(result)


def test_a_track_is_cut_where_its_identity_changes(table, capsys):
    renumbered = table.assign(track=table["track"].astype(int) // 2)
    assert resight.evaluate(renumbered, Lookup()).mAP == resight.evaluate(table, Lookup()).mAP
    assert "20 of 20 tracks" in capsys.readouterr().err


def test_a_track_on_both_sides_does_not_find_itself(table):
    table.loc[table["path"].isin(["4-0.jpg", "4-1.jpg"]), "split"] = "gallery"
    expected = plain_scores(*map(pooled, sides(table)), lambda query, item: query.track == item.track)
    assert expected == figures(resight.evaluate(table, Lookup()))


def test_tracklets_that_share_a_photo_do_not_find_each_other(herd, tmp_path):
    photos = sorted(herd.glob("*/*.jpg"))[:6]
    shutil.copy(photos[0], tmp_path / "z.jpg")
    paths = list(map(str, [*photos, tmp_path / "z.jpg"]))
    table = pd.DataFrame({"path": paths, "identity": list("aaabbba"), "track": [1, 1, 1, 2, 2, 3, 4]})
    result = resight.evaluate(table, Lookup(), protocol="all")
    assert (result.queries, result.skipped_queries) == (2, 2)


def test_a_tracklets_similarity_is_the_mean_of_its_frames_best():
    query, gallery = np.repeat([0, 2, 3], [1, 300, 2]), np.array([1, 1, 4, 5, 5, 5])
    frames = np.random.default_rng(0).random((len(query), len(gallery)))
    expected = [[frames[query == q][:, gallery == g].max(1).mean() for g in (1, 4, 5)] for q in (2, 3)]
    np.testing.assert_allclose(best_frames(frames.__getitem__, query, gallery)(slice(1, 3)), expected)


def test_markings_and_the_report_work_on_tracklets(herd, tiny_vit, tmp_path):
    table = read_dataset(herd).table.head(32).assign(track=np.arange(32) // 2)
    result = resight.evaluate(table, tiny_vit, protocol="all", local=True, report=tmp_path / "report.html")
    assert (result.scored, result.queries, result.top.max()) == ("tracklets", 16, 15)
    assert "Gallery tracklets" in (tmp_path / "report.html").read_text(encoding="utf-8")
