"""`resight demo`: the whole job on a generated herd."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from resight.data.herd import write_herd
from resight.data.reading import ReadOptions, read_dataset
from resight.evaluation.protocols import plan
from resight.messages import say
from resight.workflows.catalog import Catalog
from resight.workflows.claims import claimed
from resight.workflows.evaluate import Evaluation, evaluate
from resight.workflows.train import train

_STRANGER_EVERY, _NEW_PHOTO_EVERY = 4, 4


@dataclass(frozen=True)
class Demo:
    before: Evaluation
    after: Evaluation
    answers: pd.DataFrame  # from `identify`, with the `truth`: a name, or missing for a stranger
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def text(self) -> str:
        answers, stranger = self.answers, self.answers["truth"].isna()
        known, new = (answers["decision"] == decision for decision in ("known", "new"))
        return (
            f"On generated animals that the model never saw, mAP went from {self.before.mAP:.1f} to "
            f"{self.after.mAP:.1f} and rank-1 from {self.before.rank1:.1f} to {self.after.rank1:.1f}.\n"
            f"Of {len(answers)} new photos, {stranger.sum()} of them of strangers, {known.sum()} were known "
            f"({(known & (answers['match'] == answers['truth'])).sum()} rightly), {new.sum()} new "
            f"({(new & stranger).sum()} rightly), and {(~known & ~new).sum()} left for review.\n"
            f"Open {self.report} for the scores, and {self.folder / 'evidence.html'} for the evidence.\n"
            f"To browse the catalogue: resight serve {self.folder / 'herd.resight'}"
        )


def demo(out: str | Path = "resight-demo", minutes: float = 1) -> Demo:
    out, options = Path(out), ReadOptions(folders="identity")
    with claimed(out, {"command": "demo", "minutes": minutes}) as mark:
        mark()
        say(f"1. Drawing a herd in {out / 'herd'}")
        herd = write_herd(out / "herd")
        say("\n2. Scoring the untrained model")
        before = evaluate(herd, options=options)
        say(before.text())
        say(f"\n3. Training for {minutes * 60:.0f} seconds")
        run = train(herd, out / "model", minutes=minutes, options=options)
        say("\n4. Scoring the trained model")
        after = evaluate(herd, run.folder, report=out / "report.html", baseline=before, options=options)
        say(after.text())
        dataset = read_dataset(herd, options)
        answers = _identify(dataset.table.iloc[plan(dataset).query], run.folder, out)
        say("")
    return Demo(before, after, answers, out)


def _identify(unseen: pd.DataFrame, model: Path, out: Path) -> pd.DataFrame:
    """Catalogue most of the animals that did not train, and ask about other photos of them all."""
    animals = unseen.groupby("identity")
    stranger, asked = animals.ngroup() % _STRANGER_EVERY == 0, animals.cumcount() % _NEW_PHOTO_EVERY == 0
    with Catalog(out / "herd.resight") as catalog:
        say("\n5. Making a catalogue")
        say(catalog.add(unseen[~stranger & ~asked], model=model).summary)
        say("\n6. Identifying new photos, strangers among them")
        photos = unseen.assign(truth=unseen["identity"].mask(stranger), identity=None)[asked]
        return catalog.identify(photos, out / "answers.csv", report=out / "evidence.html")
