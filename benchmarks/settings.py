"""The survey's other settings, each beside its baseline. Finished runs in WORK are kept.

    python benchmarks/settings.py WORK koi KOI.csv
    python benchmarks/settings.py WORK persons MARKET OCCLUDERS     (simulated sketches and occlusion)
    python benchmarks/settings.py WORK coats COWS.csv               (simulated sketches)
    python benchmarks/settings.py WORK vehicles VEHICLES
    python benchmarks/settings.py WORK domains DATA NYALA_ROOT

OCCLUDERS is any folder of photos without persons. DATA holds cows.csv, nyala.csv and zebras/.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps

import resight
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import FILE

SMALL = {"blocks": 6, "views": "single", "validation_share": 0, "identities_per_batch": 8}


def show(title, data, model, **options):
    result = resight.evaluate(data, model, **options)
    low, high = result.intervals["mAP"]
    scores = f"mAP {result.mAP:.1f} ({low:.1f} to {high:.1f}), rank-1 {result.rank1:.1f}"
    print(f"{title}: {scores}, {result.queries} queries", flush=True)


def koi(work, table):
    models = {"frozen": "default"}
    run = resight.train(table, work / "koi-default", minutes=3, train_on="gallery")
    models[f"default, {run.steps} steps"] = run.folder
    alike = {"steps": run.steps, "settings": {"size": resight.load_model(run.folder).card.architecture.size}}
    models["video"] = resight.train(
        table, work / "koi-video", recipe="video", train_on="gallery", **alike
    ).folder
    for title, model in models.items():
        print(title, resight.evaluate(table, model).text(), flush=True)


def traced(picture, random):
    """Outlines found by Canny's method, simplified and redrawn by a shaky pen. Training uses no such step."""
    smooth = cv2.pyrMeanShiftFiltering(np.array(ImageOps.contain(picture, (256, 256))), 5, 18)
    page = np.full(smooth.shape[:2], 255, np.uint8)
    for line in cv2.findContours(cv2.Canny(smooth, 30, 80), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(line) > 12:
            corners = cv2.approxPolyDP(line, 1.2, closed=False)
            shaky = (corners + random.normal(0, 0.7, corners.shape)).round().astype(np.int32)
            cv2.polylines(page, [shaky], False, int(random.integers(80)), 1, cv2.LINE_AA)
    return Image.fromarray(page)


def occluded(picture, occluder, random):
    """Another photo, cut to an ellipse, over the legs or one side. Training pastes boxes of its own batch."""
    width, height = picture.size
    depth, mask = random.uniform(0.35, 0.55), Image.new("L", picture.size)
    corners = [(-0.3, 1 - depth, 1.3, 1 + depth), (-depth, 0, depth, 1.2), (1 - depth, 0, 1 + depth, 1.2)]
    ImageDraw.Draw(mask).ellipse(list(np.multiply(corners[random.integers(3)], (width, height) * 2)), 255)
    return Image.composite(Image.open(occluder).convert("RGB").resize(picture.size), picture, mask)


def redrawn(table, folder, change):
    """The table, with its queries replaced by changed copies."""
    folder.mkdir(parents=True, exist_ok=True)
    table = table.copy()
    for row in table.index[table["split"] == "query"]:
        change(Image.open(table.loc[row, "path"]).convert("RGB")).save(folder / f"{row}.png")
        table.loc[row, "path"] = str((folder / f"{row}.png").resolve())
    return table


def plain_table(source, **options):
    table = read_dataset(source, ReadOptions(**options)).table
    return table.assign(path=table[FILE]).drop(columns=FILE)


def persons(work, market, occluders):
    random, rows = np.random.default_rng(0), plain_table(market).sample(frac=1, random_state=0)
    parts = []
    for split, identities, each in (("train", 400, 8), ("query", 100, 3), ("gallery", 100, 6)):
        pool = rows["identity"][rows["split"] == split.replace("gallery", "query")].unique()[:identities]
        parts.append(
            rows[(rows["split"] == split) & rows["identity"].isin(pool)].groupby("identity").head(each)
        )
    table = pd.concat(parts, ignore_index=True).assign(modality="photo")
    others = plain_table(occluders, folders="none")["path"].to_numpy()
    hidden = redrawn(table, work / "occluded", lambda photo: occluded(photo, random.choice(others), random))
    drawn = redrawn(table, work / "sketches", lambda photo: traced(photo, random))
    drawn.loc[drawn["split"] == "query", "modality"] = "sketch"
    for name, recipe, settings, tests in (
        ("plain", "default", {}, {"whole": table, "occluded": hidden, "sketches": drawn}),
        ("occlusion", "default", {"occlusion": 0.5}, {"whole": table, "occluded": hidden}),
        ("sketch", "sketch", {}, {"whole": table, "sketches": drawn}),
    ):
        settings = SMALL | {"size": [126, 70], "keep_patches": 1} | settings
        run = resight.train(
            table, work / name, recipe=recipe, steps=120, protocol="camera", settings=settings
        )
        for title, queries in tests.items():
            show(f"{name}, on {title}", queries, run.folder, protocol="camera")


def coats(work, cows):
    """Sketches where markings, not colours, tell individuals apart."""
    random, rows = np.random.default_rng(0), plain_table(cows).sample(frac=1, random_state=0)
    test = rows[rows["split"] == "test"].groupby("identity").head(24)
    test = test.assign(split=np.where(test.groupby("identity").cumcount() < 8, "query", "gallery"))
    table = pd.concat([rows[rows["split"] == "train"], test], ignore_index=True)
    drawn = redrawn(table, work / "coats", lambda photo: traced(photo, random))
    drawn["modality"] = np.where(drawn["split"] == "query", "sketch", "photo")
    for recipe in ("default", "sketch"):
        settings = SMALL | {"size": 84, "views": "turned"}
        run = resight.train(drawn, work / f"coats-{recipe}", recipe=recipe, steps=120, settings=settings)
        show(recipe, drawn, run.folder)


def vehicles(work, root):
    """Its file names are KIND_NUMBER_CAMERA.jpg. Its lists `val` and `test` together make the test set."""
    listed, rows = set((root / "train.txt").read_text().split()), []
    for file in sorted(root.glob("images/*/*.jpg")):
        vehicle, _, camera = file.stem.rpartition("_")
        split = "train" if file.parent.name == "train" and file.name in listed else "test"
        rows.append((str(file), f"{file.parent.name}/{vehicle}", camera, split))
    table = pd.DataFrame(rows, columns=["path", "identity", "camera", "split"])
    show("frozen", table, "default")
    settings = SMALL | {"size": 98, "photos_per_identity": 2, "identities_per_batch": 16}
    show("trained", table, resight.train(table, work / "vehicles", steps=80, settings=settings).folder)


def domains(work, data, nyala_root):
    sources = [plain_table(data / "cows.csv"), plain_table(data / "nyala.csv", root=nyala_root)]
    settings = {"size": 126, "views": "single", "validation_share": 0, "identities_per_batch": 8}
    run = resight.train(sources, work / "domains", train_on="all", steps=40, settings=settings)
    for title, model in (("frozen", "default"), ("cows and nyala", run.folder)):
        show(title, data / "zebras", model, protocol="all")


def main():
    jobs = {job.__name__: job for job in (koi, persons, coats, vehicles, domains)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments.work, *arguments.sources)


if __name__ == "__main__":
    main()
