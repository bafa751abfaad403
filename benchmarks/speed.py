"""Time every command, Python call and HTTP route on a small and a 10× input, beside the installed peers.

    python benchmarks/speed.py [PATTERN...] [--skip PATTERN] [--list] [--data DATA] [--scale N]

A pattern picks the jobs whose names hold it, as in `catalog` or `GET`. It needs the dev extra, and Linux for
peak memory. It exits with 1 if a job fails, if a peer's result differs, or if Resight has something that no
job covers.
"""

import argparse
import os
import sys
import tempfile
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from huggingface_hub.constants import HF_HOME
from speed_jobs import calls, catalogue, commands, routes
from speed_jobs.coverage import uncovered
from speed_jobs.inputs import Inputs
from speed_jobs.measuring import Absent, measure
from speed_jobs.table import Row, markdown

JOBS = [*calls.JOBS, *commands.JOBS, *catalogue.JOBS, *routes.JOBS]  # the server last: it works between calls


def fill(row: Row, inputs: Inputs, times: int) -> None:
    job, size = row.job, row.job.size * times
    ours = measure(job.prepare, inputs, size, warm_up=times == 1 and job.size > 0)
    row.taken.append(ours)
    for peer in job.peers if times > 1 or not job.size else []:
        try:
            if job.size:
                measure(peer.prepare, inputs, job.size, warm_up=False)
            theirs = row.peers[peer.name] = measure(peer.prepare, inputs, size, warm_up=False)
            assert not peer.agrees or peer.agrees(ours.result, theirs.result), f"{peer.name} disagrees."
        except Absent:
            row.peers[peer.name] = None


def run(rows: list[Row], work: Path, data: str | None) -> None:
    os.environ["HF_HOME"] = HF_HOME  # or it would move with the cache
    for times in (1, 10):
        with Inputs(work, data) as inputs:
            for row in rows:
                if not row.failed and (times == 1 or row.job.size):
                    try:
                        fill(row, inputs, times)
                        print(f"{row.job.name}, {times}×: {row.taken[-1].seconds:.3f} s", file=sys.stderr)
                    except Exception:
                        row.failed = True
                        print(f"{row.job.name} failed:\n{traceback.format_exc()}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", default=[""])
    parser.add_argument(
        "--skip", action="append", metavar="PATTERN", default=[], help="jobs or peers to leave out"
    )
    parser.add_argument("--list", action="store_true", help="name the jobs, and run none")
    parser.add_argument("--data", help="named photos, in place of the generated herd")
    parser.add_argument("--scale", type=int, default=1, help="make both inputs this many times as large")
    parser.add_argument("--work", type=Path, help="keep the generated photos and models here for next time")
    options = parser.parse_args()

    def kept(named: Sequence) -> list:
        return [one for one in named if not any(part in one.name for part in options.skip)]

    rows = [
        Row(replace(job, size=job.size * options.scale, peers=kept(job.peers)))
        for job in kept(JOBS)
        if any(part in job.name for part in options.patterns)
    ]
    if not rows:
        parser.error("No job has such a name. See --list.")
    if options.list:
        print("\n".join(row.job.name for row in rows))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            run(rows, (options.work or Path(scratch)).resolve(), options.data)
        print(markdown(rows))
    if missing := uncovered(JOBS):
        print(f"\nNo job covers: {', '.join(missing)}")
    return int(bool(missing) or any(row.failed for row in rows))


if __name__ == "__main__":
    sys.exit(main())
