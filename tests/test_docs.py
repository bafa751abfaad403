import re
from pathlib import Path

import resight
from resight.training.recipe import Recipe

TRAINING = (Path(__file__).parents[1] / "docs" / "training.md").read_text(encoding="utf-8")


def test_the_example_objective_learns(herd, tiny_vit, tmp_path):
    names = {"__name__": "example"}
    exec(re.findall(r"```python\n(.*?)```", TRAINING, re.DOTALL)[-1], names)
    settings = {"size": 32, "validation_share": 0, "learning_rate": 3e-3, "frozen_blocks": 0, "rotation": 0}
    resight.train(
        herd, tmp_path, model=tiny_vit, steps=100, objective=names["MovingMeans"], settings=settings
    )
    losses = [
        float(loss) for loss in re.findall(r'"loss": ([\d.]+)', (tmp_path / "metrics.jsonl").read_text())
    ]
    assert sum(losses[-10:]) < 0.8 * sum(losses[5:15])


def test_every_setting_is_documented():
    assert [key for key in Recipe.model_fields if f"`{key}`" not in TRAINING] == ["name"]
