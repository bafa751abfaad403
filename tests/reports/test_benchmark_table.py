import pandas as pd
import pytest

from resight.reports.benchmark import write_benchmark


def runs(*rows):
    table = pd.DataFrame(rows, columns=["dataset", "recipe", "seed", "mAP"])
    return table.assign(protocol="animal", rank1=table["mAP"] + 5, mINP=10.0, steps=1200, minutes=2.5)


def test_runs_are_averaged_in_the_given_order_with_the_best_in_bold(tmp_path):
    results = runs(
        ("zebras", "transreid", 0, 60.0),
        ("cows", "transreid", 0, 90.0),
        ("zebras", "default", 0, 70.0),
        ("zebras", "default", 1, 80.0),
        ("zebras", "default", 2, 90.0),
    )
    markdown = write_benchmark(tmp_path / "out", results)

    assert markdown.splitlines()[2:5] == [
        "| zebras | animal | transreid | 60.0 | 65.0 | 10.0 | 1 | 1,200 | 2.5 |",
        "| zebras | animal | default | **80.0 ± 10.0** | 85.0 ± 10.0 | 10.0 ± 0.0 | 3 | 1,200 | 2.5 |",
        "| cows | animal | transreid | **90.0** | 95.0 | 10.0 | 1 | 1,200 | 2.5 |",
    ]
    assert (tmp_path / "out/results.md").read_text(encoding="utf-8") == markdown
    summary = pd.read_csv(tmp_path / "out/results.csv")
    assert summary["mAP_mean"].tolist() == [60, 80, 90]
    assert summary["mAP_std"].fillna(-1).tolist() == [-1, 10, -1]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/runs.csv"), results)


@pytest.mark.parametrize(
    ("name", "cell"),
    [("<b>", "&lt;b&gt;"), ("a|b\nc", r"a\|b c"), ("*[x]*", r"\*\[x\]\*"), ("_my_set_", r"\_my_set\_")],
)
def test_names_stay_text_in_markdown(tmp_path, name, cell):
    assert f"| {cell} | animal | {cell} |" in write_benchmark(tmp_path, runs((name, name, 0, 1.0)))


def test_a_name_is_never_a_formula_in_a_spreadsheet(tmp_path):
    write_benchmark(tmp_path, runs(("=1+1", "bot", 0, 1.0)))
    for name in ("results.csv", "runs.csv"):
        cell = pd.read_csv(tmp_path / name)["dataset"][0]
        assert "=1+1" in cell
        assert not cell.startswith("=")
