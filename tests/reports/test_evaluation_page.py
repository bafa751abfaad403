import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from resight.evaluation.metrics import score_queries
from resight.reports.evaluation import EvaluationReport, write_report
from resight.reports.examples import best_and_worst


def make_report(folder, names, degrees):
    """Each photo queries all the others. Its vector lies on a circle, at the given angle."""
    file = folder / "photo.jpg"
    Image.new("RGB", (30, 20), "brown").save(file)
    rows = np.arange(len(names))
    paths = [f"{row}.jpg" for row in rows]
    table = pd.DataFrame({"path": paths, "identity": names, "_file": str(file)}, index=rows[::-1] + 100)
    angles = np.radians(degrees)
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    ids = pd.factorize(table["identity"])[0]
    return EvaluationReport(
        dataset="herd",
        model="runs/herd",
        protocol="animal",
        protocol_description="Each photo queries all the others.",
        reranked=False,
        notes=[],
        scores=score_queries(vectors, vectors, ids, ids, [(rows, rows)], keep_top=10),
        intervals=dict.fromkeys(("mAP", "rank1", "rank5", "mINP"), (12.3, 98.7)),
        queries=table,
        gallery=table,
        query_vectors=vectors,
        gallery_vectors=vectors,
        ignore=[(rows, rows)],
        saliency=lambda pictures: np.ones((len(pictures), 4, 4)),
    )


@pytest.fixture
def report(tmp_path):
    """Ada's two photos are far apart, with all the rest between them. Cy has one photo."""
    names = ["Ada", *["Bo"] * 8, "Cy", "Ada"]
    return make_report(tmp_path, names, [0, *range(40, 48), 100, 120])


def page_of(report, folder):
    write_report(folder / "report.html", report)
    return (folder / "report.html").read_text(encoding="utf-8")


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def test_the_page_shows_the_scores_and_needs_nothing_else(report, tmp_path):
    page = page_of(report, tmp_path)
    assert "Rank-1 80.0 % 95% interval 12.3 – 98.7" in text_of(page)
    assert "Skipped queries: 1." in page
    assert "efore training" not in page
    assert page.count("<svg") == 2
    assert "<script" not in page
    links = re.findall(r'(?:src="|href="|url\()(.{5})', page)
    assert all(link.startswith(("data:", "#")) for link in links)
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))


def test_the_worst_query_shows_its_wrong_matches_and_the_one_it_missed(report, tmp_path):
    worst = text_of(page_of(report, tmp_path).partition('id="worst"')[2])
    assert "Ada 0.jpg 1 true match, at rank 10 · average precision 10.0%" in worst
    assert "1. ✗ Wrong Bo 0.77 2. ✗ Wrong Bo 0.75" in worst
    assert "5. ✗ Wrong Bo 0.72 Missed match Ada -0.50" in worst


def test_saliency_is_asked_for_once(report, tmp_path):
    asked = []

    def saliency(pictures):
        asked.append(len(pictures))
        return report.saliency(pictures)

    page = page_of(replace(report, saliency=saliency), tmp_path)
    assert asked == [page.count("Where it looked")] == [10]


def test_notes_come_before_the_scores_and_the_baseline_beside_them(report, tmp_path):
    baseline = replace(report.scores, mAP=4.5)
    page = page_of(replace(report, baseline=baseline, notes=["Trained on Ada."], reranked=True), tmp_path)
    assert page.index("Trained on Ada.") < page.index("<h2>Scores")
    assert "Before training ○ 4.5" in text_of(page)
    assert "Before training" in page[page.index("<svg") : page.index("</svg>")]
    assert "after re-ranking" in page


def test_names_stay_text(tmp_path):
    report = make_report(tmp_path, ["<b>", "<b>", "=1+1", "=1+1", '"Léa"', '"Léa"'], [0, 1, 20, 21, 40, 41])
    page = page_of(replace(report, dataset="<b>", model="<b>", notes=["<b>"]), tmp_path)
    assert "<b>" not in page
    assert '"Léa"' not in page
    assert all(f"✓ Right {name}" in text_of(page) for name in ("<b>", "=1+1", '"Léa"'))


def test_two_identical_photos_are_enough(tmp_path):
    page = page_of(make_report(tmp_path, ["Ada", "Ada"], [0, 0]), tmp_path)
    assert page.count("✓ Right") == 2
    assert "✗ Wrong" not in page


def test_scores_that_kept_no_matches_are_refused(report, tmp_path):
    scores = replace(report.scores, top=report.scores.top[:, :0])
    with pytest.raises(ValueError, match="keep_top"):
        page_of(replace(report, scores=scores), tmp_path)


def test_examples_are_spread_over_individuals(tmp_path):
    ids = np.repeat(np.arange(12), 6)
    noise = np.random.default_rng(0).normal(size=len(ids)) * np.where(ids < 6, 1, 30)
    scores = make_report(tmp_path, ids.astype(str), ids * 30 + noise).scores
    best, worst = best_and_worst(scores, ids)
    assert len(set(ids[best])) == len(set(ids[worst])) == 5
    assert scores.average_precision[best[0]] == scores.average_precision.max()
    assert scores.average_precision[worst[0]] == scores.average_precision.min()
