"""Text to image on Market-1501, with sentences made from its attribute labels.

    python benchmarks/text.py table MARKET market_attribute.mat captions.csv
    resight train captions.csv --recipe text --out runs/text
    python benchmarks/text.py score MARKET market_attribute.mat runs/text

A hit is a picture of anybody who has all the attributes that the sentence names.
"""

import argparse
from pathlib import Path

import numpy as np
from market_captions import hits, photos_of, read_attributes, sentences

from resight.inference.engine import TorchEngine
from resight.inference.model import Model, load_model
from resight.models.sources import find_model


def write_captions(arguments):
    captions = sentences(read_attributes(arguments.attributes, "train"))
    table = photos_of(arguments.market / "bounding_box_train", captions.index, arguments.each)
    table.assign(caption=table["identity"].map(captions), split="train").to_csv(arguments.out, index=False)


def score(arguments):
    """The gallery has one photo each of a seeded sample of the identities."""
    shown = read_attributes(arguments.attributes, arguments.part).sample(arguments.gallery, random_state=0)
    photos = photos_of(arguments.market / f"bounding_box_{arguments.part}", shown.index, each=1)
    asked = shown.drop_duplicates()
    asked = asked.sample(min(arguments.queries, len(asked)), random_state=0)
    model = at_size(arguments.model, arguments.size) if arguments.size else load_model(arguments.model)
    cosines = model.embed_texts(arguments.prefix + sentences(asked)) @ model.embed(photos["path"]).T
    found = hits(asked, shown.loc[photos["identity"]])
    ranked = np.take_along_axis(found, np.argsort(-cosines, axis=1), axis=1)
    precisions = ranked.cumsum(axis=1) / np.arange(1, ranked.shape[1] + 1)
    average = 100 * (precisions * ranked).sum(axis=1) / ranked.sum(axis=1)
    print(
        f"{arguments.model} at {model.card.architecture.size}: mAP {average.mean():.1f} "
        f"± {average.std(ddof=1) / len(average) ** 0.5:.1f} (standard error), "
        f"rank-1 {100 * ranked[:, 0].mean():.1f}; {len(asked)} sentences, {len(photos)} pictures, "
        f"{found.sum(axis=1).mean():.1f} hits a sentence"
    )


def at_size(name, size):
    source = find_model(name)
    architecture = source.card.architecture.model_copy(update={"size": tuple(size)})
    card = source.card.model_copy(update={"architecture": architecture})
    return Model(name, TorchEngine(source.adapt(architecture)), card)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    writing, scoring = commands.add_parser("table"), commands.add_parser("score")
    for command, run in ((writing, write_captions), (scoring, score)):
        command.add_argument("market", type=Path)
        command.add_argument("attributes", type=Path)
        command.set_defaults(run=run)
    writing.add_argument("out")
    writing.add_argument("--each", type=int, help="Photos of each identity. By default, all.")
    scoring.add_argument("model")
    scoring.add_argument("--size", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"))
    scoring.add_argument("--part", choices=("train", "test"), default="test")
    scoring.add_argument("--prefix", default="", help="Words before each sentence.")
    scoring.add_argument("--gallery", type=int, default=500)
    scoring.add_argument("--queries", type=int, default=150)
    arguments = parser.parse_args()
    arguments.run(arguments)
