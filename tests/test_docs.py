import re
from pathlib import Path

import resight
from resight.training.recipe import Recipe

DOCS = Path(__file__).parents[1] / "docs"
TRAINING, LABEL_FREE = (
    (DOCS / name).read_text(encoding="utf-8") for name in ("training.md", "label-free.md")
)


def test_the_example_objective_learns(tagged, tiny_vit, tmp_path):
    names = {"__name__": "example"}
    exec(re.findall(r"```python\n(.*?)```", TRAINING, re.DOTALL)[-1], names)
    settings = {
        "size": 32,
        "validation_share": 0,
        "learning_rate": 3e-3,
        "frozen_blocks": 0,
        "rotation": 0,
        "harsh_light": False,
    }
    resight.train(
        tagged, tmp_path, model=tiny_vit, steps=100, objective=names["MovingMeans"], settings=settings
    )
    assert resight.evaluate(tagged, tmp_path).mAP > resight.evaluate(tagged, tiny_vit).mAP + 15


def test_every_setting_is_documented():
    assert [key for key in Recipe.model_fields if f"`{key}`" not in TRAINING + LABEL_FREE] == ["name"]
