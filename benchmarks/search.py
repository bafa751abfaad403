"""Search from end to end beside search among true boxes, on every nth frame of a video's table.

python benchmarks/search.py TABLE [--every 22] [--detector NAME]... [--reports DIR]
"""

import argparse
from pathlib import Path

import resight
from resight.data.reading import read_dataset
from resight.workflows.detection.settings import DEFAULT_DETECTOR, FOREGROUND, Detection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--every", type=int, default=22)
    parser.add_argument("--detector", action="append")
    parser.add_argument("--reports", type=Path, help="a folder for each run's report")
    arguments = parser.parse_args()
    table, model = read_dataset(arguments.table).table, resight.load_model()
    table = table[table["frame"] % arguments.every == 0]
    print(table.groupby("split")["frame"].agg(frames="nunique", boxes="size"))
    for number, detector in enumerate([None, *(arguments.detector or [DEFAULT_DETECTOR, FOREGROUND])]):
        detect = Detection(detector) if detector else False
        report = arguments.reports and arguments.reports / f"search-{number}.html"
        result = resight.evaluate(table, model, frames=True, detect=detect, report=report)
        print(f"\n{detector or 'True boxes'}\n{result.text()}", flush=True)


if __name__ == "__main__":
    main()
