import numpy as np
import pandas as pd
import pytest
from evaluation.plain_ranking import Lookup, figures
from PIL import Image

import resight
from resight.data.table import EMPTY
from resight.workflows.scoring import search


class ByBox(Lookup):
    def embed_readable(self, table):
        rows = zip(table["frame_name"], table["bbox"], strict=True)
        return np.stack([self.of(*row) for row in rows]), np.ones(len(table), bool)

    def embed(self, table):
        return self.embed_readable(table)[0]

    def of(self, frame, box):
        return self.vector((frame, *map(float, box)), round(box[0] / 20))


@pytest.fixture
def table(tmp_path):
    """Twelve frames of up to five individuals, each of which keeps its place."""
    rows = []
    for frame in range(12):
        Image.new("RGB", (100, 20), (20 * frame, 0, 0)).save(path := tmp_path / f"{frame}.png")
        split = "query" if frame < 3 else "gallery"
        places = [place for place in range(5) if (frame + place) % 4]
        rows += [
            (str(path), frame, (20 * place, 0, 10, 10), f"n{place}", split, frame % 2) for place in places
        ]
    return pd.DataFrame(rows, columns=["path", "frame_name", "bbox", "identity", "split", "camera"])


@pytest.fixture
def detected(table, monkeypatch):
    """By path: exact, shifted, doubled, barely overlapping and stray boxes. n4 is never found."""
    random, boxes = np.random.default_rng(1), {}
    for path in table["path"].unique():
        shapes = [(0, 10), (1, 10), (0, 20), (4, 10)]  # IoU 1, 0.82, exactly 0.5, and 0.43
        boxes[path] = [
            (20.0 * place + shift, 0.0, 10.0, float(height))
            for place in range(4)
            for shift, height in shapes
            if random.random() < (0.5 if place else 1) and not path.endswith("7.png")
        ]

    def find_boxes(frames, detection):
        frames = frames[frames["path"].isin(boxes)]
        return frames.assign(bbox=[boxes[path] or [EMPTY] for path in frames["path"]]).explode("bbox")

    monkeypatch.setattr(search, "find_boxes", find_boxes)
    return boxes


def overlap(one, other):
    width, height = (
        max(0, min(one[i] + one[i + 2], other[i] + other[i + 2]) - max(one[i], other[i])) for i in (0, 1)
    )
    return width * height / (one[2] * one[3] + other[2] * other[3] - width * height)


def person_search(queries, gallery, detected, by_camera):
    results, model = [], ByBox()
    for query in queries.itertuples():
        vector, ranked, true_matches = model.of(query.frame_name, query.bbox), [], 0
        for (path, frame, camera), truth in gallery.groupby(["path", "frame_name", "camera"]):
            if path == query.path:
                continue
            target = truth["bbox"][truth["identity"] == query.identity].tolist()
            ignored, claimed = by_camera and camera == query.camera, False
            true_matches += bool(target) and not ignored
            for similarity, box in sorted(
                ((vector @ model.of(frame, box), box) for box in detected[path]), reverse=True
            ):
                covers = bool(target) and overlap(box, target[0]) >= 0.5
                if not (covers and ignored):
                    ranked.append((similarity, covers and not claimed))
                claimed |= covers
        ranks = [rank for rank, (_, hit) in enumerate(sorted(ranked, reverse=True), 1) if hit]
        precision = sum(hits / rank for hits, rank in enumerate(ranks, 1)) / true_matches
        penalty = len(ranks) / ranks[-1] if len(ranks) == true_matches else 0
        results.append((precision, ranks[:1] == [1], penalty))
    return [*100 * np.mean(results, axis=0), len(results)]


@pytest.mark.parametrize("protocol", ["given", "camera", "all"])
def test_search_is_scored_as_person_search_is(protocol, table, detected, tmp_path):
    queries, gallery = (
        table if protocol == "all" else table[table["split"] == side] for side in ("query", "gallery")
    )
    report = tmp_path / "report.html" if protocol == "given" else None
    result = resight.evaluate(table, ByBox(), protocol=protocol, detect=True, report=report)
    assert person_search(queries, gallery, detected, protocol == "camera") == figures(result)
    found = [any(overlap(box, row.bbox) >= 0.5 for box in detected[row.path]) for row in gallery.itertuples()]
    assert result.as_dict()["detection_recall"] == pytest.approx(100 * np.mean(found))
    assert result.skipped_queries == 0 and not result.average_precision[queries["identity"] == "n4"].any()
    assert report is None or "None of its true matches was detected" in report.read_text(encoding="utf-8")


def test_an_unreadable_frame_is_not_held_against_the_detector(table, detected):
    del detected[path := table["path"].iloc[-1]]
    result = resight.evaluate(table, ByBox(), detect=True)
    assert result.mAP == resight.evaluate(table[table["path"] != path], ByBox(), detect=True).mAP
    assert "1 of 9 gallery frames" in result.warnings[0]


def test_a_detector_that_misses_everyone_scores_zero(table, detected, tmp_path):
    detected |= {path: [(10.0, 10.0, 5.0, 5.0)] for path in detected}
    result = resight.evaluate(table, ByBox(), detect=True, report=tmp_path / "report.html")
    assert (result.mAP, result.rank5, result.detection_recall, result.queries) == (0, 0, 0, 11)
    detected |= {path: [] for path in detected}
    with pytest.raises(resight.InputError, match="found nothing"):
        resight.evaluate(table, ByBox(), detect=True)


def test_search_needs_true_boxes_and_cosines(table):
    with pytest.raises(resight.InputError, match="Fill in the bbox column"):
        resight.evaluate(table.drop(columns="bbox"), ByBox(), detect=True)
    with pytest.raises(resight.InputError, match="--local"):
        resight.evaluate(table, ByBox(), detect=True, local=True)
