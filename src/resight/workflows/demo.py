"""`resight demo`: the whole job on a generated herd."""

from dataclasses import dataclass
from pathlib import Path

from resight.data.herd import write_herd
from resight.data.reading import ReadOptions
from resight.messages import say
from resight.workflows.claims import claimed
from resight.workflows.evaluate import Evaluation, evaluate
from resight.workflows.train import train


@dataclass(frozen=True)
class Demo:
    before: Evaluation
    after: Evaluation
    report: Path

    def text(self) -> str:
        return (
            f"On generated animals that the model never saw, mAP went from {self.before.mAP:.1f} to "
            f"{self.after.mAP:.1f} and rank-1 from {self.before.rank1:.1f} to {self.after.rank1:.1f}.\n"
            f"Open {self.report} to see the matches."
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
        say(after.text() + "\n")
    return Demo(before, after, out / "report.html")
