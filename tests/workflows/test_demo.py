from functools import partial

import resight
from resight.data.herd import write_herd


def test_the_demo_scores_unseen_animals_before_and_after_and_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.setattr("resight.workflows.demo.write_herd", partial(write_herd, individuals=10, photos=4))
    result = resight.demo(tmp_path, minutes=0.05)
    assert (result.before.queries, result.after.queries, result.after.warnings) == (12, 12, [])
    assert f"{result.after.mAP:.1f}" in result.report.read_text(encoding="utf-8")
    assert result.answers["truth"].isna().tolist() == [True, False, False]
    assert result.answers["match"].notna().all() and (tmp_path / "evidence.html").is_file()
    assert resight.demo(tmp_path, minutes=0.05).text() == result.text()
