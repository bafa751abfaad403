"""Photos to embeddings: Resight beside a plain fp32 timm + DataLoader loop on the same model.

    python benchmarks/embedding.py DATA [--root DIR] [--photos N] [--protocol NAME]

Takes every k-th query photo of DATA, N or a few more, and scores both sets of vectors on them.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

import resight
from resight.data.reading import read_dataset
from resight.data.table import FILE
from resight.evaluation.protocols import plan


class Photos(Dataset):
    def __init__(self, paths, architecture):
        self.paths = paths
        self.transform = transforms.Compose(
            [
                transforms.Resize(architecture.size, transforms.InterpolationMode.BICUBIC),
                transforms.ToTensor(),
                transforms.Normalize(architecture.mean, architecture.std),
            ]
        )

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, row):
        return self.transform(Image.open(self.paths[row]).convert("RGB"))


def plain_loop(architecture, workers):
    network = timm.create_model(architecture.backbone, pretrained=True, img_size=architecture.size).eval()

    @torch.inference_mode()
    def embed(paths):
        loader = DataLoader(Photos(paths, architecture), batch_size=32, num_workers=workers)
        return torch.cat([network(batch) for batch in loader]).numpy()

    return embed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--root", type=Path)
    parser.add_argument("--protocol")
    parser.add_argument("--photos", type=int, default=600)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()

    dataset = read_dataset(arguments.data, resight.ReadOptions(root=arguments.root))
    rows = dataset.table.iloc[plan(dataset, arguments.protocol).query]
    rows = rows.iloc[:: max(1, len(rows) // arguments.photos)]
    paths, identities = rows[FILE].tolist(), rows["identity"].tolist()
    megapixels = np.median([np.prod(Image.open(path).size) for path in paths]) / 1e6
    print(f"{len(paths)} photos, median {megapixels:.2f} megapixels")

    model = resight.load_model()
    loops = {"plain": plain_loop(model.card.architecture, arguments.workers), "resight": model.embed}
    speeds, scores = {name: [] for name in loops}, {}
    for embed in loops.values():
        embed(paths[:32])
    for _ in range(3):  # in turns, so that a machine's drifting speed touches both alike
        for name, embed in loops.items():
            began = time.perf_counter()
            vectors = embed(paths)
            speeds[name].append(len(paths) / (time.perf_counter() - began))
            scores[name] = resight.score(vectors, vectors, identities, identities).mAP
    for name in loops:
        print(f"{name:8}{np.median(speeds[name]):7.1f} photos/s   mAP {scores[name]:.2f}")
    print(f"{np.median(speeds['resight']) / np.median(speeds['plain']):.2f}× the plain loop, by medians of 3")


if __name__ == "__main__":
    main()
