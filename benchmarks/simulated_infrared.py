"""A small visible-infrared set made from Market-1501, with cameras 4 to 6 turned into simulated infrared.

    python benchmarks/simulated_infrared.py MARKET OUT [--train 200] [--test 100] [--pictures 12] [--seed 0]

Writes OUT/photos.csv and OUT/photos/. No sensor made these pictures: call any score on them simulated.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import gaussian_filter

from resight.data.reading import read_dataset
from resight.data.table import FILE

INFRARED_CAMERAS = ["4", "5", "6"]
DISTRACTOR = "0000"
BLUR_PIXELS = 1.2
NOISE = 0.03  # standard deviation, where white is 1


def simulate_infrared(picture, random):
    """Dyes reflect infrared with little regard to how they look, so the more coloured a pixel is, the more
    its brightness follows its hue. That goes up and down twice round the colour wheel, which no weighting
    of red, green and blue can do, and so no channel augmentation can reproduce it."""
    hue, saturation, value = np.moveaxis(np.asarray(picture.convert("HSV")) / 255, -1, 0)
    dyed = np.clip(4 * saturation * value, 0, 1)
    brightness = (1 - dyed) * value**0.6 + dyed * (0.55 + 0.35 * np.cos(4 * np.pi * hue + 1))
    brightness = gaussian_filter(brightness, BLUR_PIXELS) + random.normal(0, NOISE, brightness.shape)
    return Image.fromarray(np.round(255 * brightness.clip(0, 1)).astype(np.uint8)).convert("RGB")


def choose(rows, identities, pictures, random):
    """Identities seen in both modalities, with their pictures shared between the two as evenly as can be."""
    modalities = rows.groupby("identity")["modality"].nunique()
    eligible = modalities.index[modalities == 2].to_numpy()
    if len(eligible) < identities:
        raise SystemExit(f"Asked for {identities} identities, but {len(eligible)} are in both modalities.")
    rows = rows[rows["identity"].isin(random.choice(eligible, identities, replace=False))]
    rows = rows.sample(frac=1, random_state=random)
    turns = rows.groupby(["identity", "modality"]).cumcount()
    return rows.iloc[np.argsort(turns.to_numpy(), kind="stable")].groupby("identity").head(pictures)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("market", type=Path, help="the root of Market-1501")
    parser.add_argument("out", type=Path, help="a new or empty folder")
    parser.add_argument("--train", type=int, default=200, help="training identities")
    parser.add_argument("--test", type=int, default=100, help="test identities, from Market's test set")
    parser.add_argument("--pictures", type=int, default=12, help="the most pictures of one identity")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.pictures < 2:
        parser.error("--pictures must be at least 2, one for each modality")
    if arguments.out.exists() and any(arguments.out.iterdir()):
        parser.error(f"{arguments.out} is not empty")

    random = np.random.default_rng(arguments.seed)
    market = read_dataset(arguments.market).table
    market = market[market["identity"] != DISTRACTOR].copy()
    market["modality"] = np.where(market["camera"].isin(INFRARED_CAMERAS), "infrared", "visible")
    parts = [
        choose(market[market["split"] == source], identities, arguments.pictures, random).assign(split=split)
        for source, split, identities in (
            ("train", "train", arguments.train),
            ("gallery", "test", arguments.test),
        )
    ]
    # Neither a row's place nor its file's name gives its identity away.
    table = pd.concat(parts).sample(frac=1, random_state=random)
    table["path"] = [f"photos/{number:05}.jpg" for number in range(len(table))]

    (arguments.out / "photos").mkdir(parents=True)
    for file, path, modality in zip(table[FILE], table["path"], table["modality"], strict=True):
        picture = Image.open(file).convert("RGB")
        if modality == "infrared":
            picture = simulate_infrared(picture, random)
        picture.save(arguments.out / path, quality=95)
    columns = ["path", "identity", "camera", "modality", "split"]
    table[columns].to_csv(arguments.out / "photos.csv", index=False)
    print(table.groupby(["split", "modality"])["identity"].agg(pictures="size", identities="nunique"))


if __name__ == "__main__":
    main()
