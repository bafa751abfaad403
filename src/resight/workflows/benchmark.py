"""`resight benchmark`: recipes × datasets × seeds, as the survey's table."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from resight.data.copies import copy_groups
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import Dataset
from resight.errors import InputError
from resight.evaluation.protocols import plan
from resight.evaluation.visible_infrared import COMPANIONS
from resight.files import write_text
from resight.messages import say
from resight.models.sources import find_model
from resight.reports.benchmark import write_benchmark
from resight.training.processes import from_first, together
from resight.training.recipe import load_recipe
from resight.training.rows import why_nothing_trains
from resight.workflows.evaluate import evaluate
from resight.workflows.train import claimed_by_first, train


@together()
def benchmark(
    data: Sequence[str | Path] | str | Path,
    recipes: Sequence[str | Path] | str | Path,
    out: str | Path,
    *,
    seeds: int = 1,
    minutes: float | None = None,
    steps: int | None = None,
    model: str | Path | None = None,
    protocol: str | None = None,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | None = None,
) -> str:
    """Train and score every combination, and return the table as Markdown.

    The same call resumes. So does one with more seeds, recipes or datasets; finished runs are kept.
    """
    out, options = Path(out), options or ReadOptions()
    sources = [data] if isinstance(data, str | Path) else data
    recipes = [recipes] if isinstance(recipes, str | Path) else recipes
    if seeds < 1 or not recipes or not sources:
        raise InputError("A benchmark needs at least one dataset, one recipe and one seed.")
    given = {"minutes": minutes, "steps": steps, "model": model and str(model)}
    settings = {**(settings or {}), **{key: value for key, value in given.items() if value is not None}}
    # Mistakes come to light now rather than hours in.
    loaded = [load_recipe(recipe, settings) for recipe in recipes]
    for recipe in loaded:
        find_model(recipe.model)
    datasets = [read_dataset(source, options) for source in sources]
    for dataset in datasets:
        copies = copy_groups(dataset.table)
        for seed in range(seeds):
            split = plan(dataset, protocol, seed)
            split.require_matches(dataset.table, copies)
            if not len(split.train):
                raise InputError(why_nothing_trains(dataset))
    data_names = _folder_names([dataset.name for dataset in datasets])
    recipe_names = _folder_names([recipe.name for recipe in loaded])

    results = []
    with claimed_by_first(out, {"command": "benchmark", "protocol": protocol, "settings": settings}) as mark:
        mark()
        for (data_name, source, dataset), (recipe_name, recipe_source), seed in product(
            zip(data_names, sources, datasets, strict=True),
            zip(recipe_names, recipes, strict=True),
            range(seeds),
        ):
            say(f"\n{data_name}, {recipe_name}, seed {seed}")
            folder = out / data_name / recipe_name / f"seed-{seed}"
            run = train(
                source,
                folder,
                recipe=recipe_source,
                seed=seed,
                protocol=protocol,
                settings=settings,
                options=options,
            )
            for file, scored_under in _score_files(dataset, protocol).items():
                summary = from_first(partial(_scores, folder / file, source, scored_under, seed, options))
                results.append(
                    {"dataset": data_name, "recipe": recipe_name, "seed": seed}
                    | {key: summary[key] for key in ("protocol", "mAP", "rank1", "mINP")}
                    | {"steps": run.steps, "minutes": run.minutes}
                    | {"warnings": "\n".join(summary.get("warnings", []) + summary.get("notes", []))}
                )
        return from_first(lambda: write_benchmark(out, pd.DataFrame(results)))


def _scores(file: Path, source: str | Path, protocol: str | None, seed: int, options: ReadOptions) -> Any:
    """The scores of the run in whose folder `file` lies, worked out only once."""
    if not file.exists():
        result = evaluate(source, file.parent, protocol=protocol, seed=seed, options=options)
        say(result.text())
        write_text(file, json.dumps(result.as_dict()))
    return json.loads(file.read_bytes())


def _score_files(dataset: Dataset, protocol: str | None) -> dict[str, str | None]:
    """The protocols to score a run under, by the file that keeps each result."""
    files = {"scores.json": protocol}
    if protocol is None and (companion := COMPANIONS.get(dataset.protocol or "")):
        files[f"scores-{companion}.json"] = companion
    return files


def _folder_names(names: list[str]) -> list[str]:
    """Names that are safe as folders, with a number where two are alike."""
    safe = [re.sub(r"[^\w-]+", "-", name) or "data" for name in names]
    repeats = [safe[:place].count(name) for place, name in enumerate(safe)]
    return [f"{name}.{count + 1}" if count else name for name, count in zip(safe, repeats, strict=True)]
