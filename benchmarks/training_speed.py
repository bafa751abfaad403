"""Training beside a plain PyTorch loop, and two processes beside one.

    python benchmarks/training_speed.py DATA speed [--size 224] [--steps 12]
    python benchmarks/training_speed.py DATA processes [--size 70] [--steps 60]

The plain loop is fp32 on a processor and mixed-precision on a GPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image
from torch.utils.data import DataLoader, RandomSampler
from torchvision.transforms import v2

import resight
from resight.data.reading import read_dataset
from resight.data.table import FILE
from resight.models.hardware import best_device, uses_bf16

BATCH, WARM_UP = 32, 3
COMMON = {"identities_per_batch": 8, "validation_share": 0, "whiten": False, "mirror": False, "rotation": 180}
PLAIN_WORK = {"optimizer": "adamw", "frozen_blocks": 0, "keep_patches": 1}


class PlainPhotos:
    def __init__(self, table, size):
        self.files, self.labels = list(table[FILE]), table["identity"].factorize()[0]
        self.transform = v2.Compose(
            [
                v2.RandomResizedCrop(size, (0.8, 1)),
                v2.RandomRotation(180, v2.InterpolationMode.BILINEAR),
                v2.ColorJitter(0.2, 0.2, 0.2),
                v2.ToImage(),
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
            ]
        )

    def __len__(self):
        return len(self.files)

    def __getitem__(self, row):
        return self.transform(Image.open(self.files[row]).convert("RGB")), self.labels[row]


def plain_rate(data, size, steps):
    """Random weights cost as much as trained ones."""
    device, photos = best_device(), PlainPhotos(read_dataset(data).table.dropna(subset="identity"), size)
    classes, on_gpu = int(photos.labels.max()) + 1, device.type == "cuda"
    model = timm.create_model("vit_small_patch14_dinov2", img_size=size, num_classes=classes).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    draws, ends = RandomSampler(photos, True, BATCH * steps), []
    workers = min(8, os.cpu_count()) * on_gpu
    for images, labels in DataLoader(photos, BATCH, sampler=draws, num_workers=workers, pin_memory=on_gpu):
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
            loss = F.cross_entropy(model(images.to(device)), labels.to(device))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        ends.append(time.monotonic())
    return rate(ends)


def rate(ends):
    return BATCH / np.median(np.diff(ends[WARM_UP - 1 :]))


def our_rate(data, out, size, steps, settings):
    resight.train(data, out, steps=steps, settings=COMMON | {"size": size, "training_photos": 600} | settings)
    log = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    ends = [line["seconds"] for line in log if "loss" in line]
    return rate(ends), ends[0]


def speed(data, work, size=224, steps=12):
    device = best_device()
    print(f"{device.type}, {torch.get_num_threads()} threads, {'bf16' if uses_bf16(device) else 'fp32'}")
    plain = plain_rate(data, size, steps)
    print(f"plain loop: {plain:.1f} pictures a second", flush=True)
    for title, settings in {
        "the same work": PLAIN_WORK | {"compile": False},
        "the same work, compiled": PLAIN_WORK | {"compile": True},
        "default recipe, few identities": {"compile": False, "keep_patches": 1},
        "default recipe, many identities": {"compile": False, "keep_patches": 0.65},
    }.items():
        ours, first = our_rate(data, work / title, size, steps, settings)
        print(f"{title}: {ours:.1f} ({ours / plain:.2f}×), first step done after {first:.0f} s", flush=True)


def processes(data, work, size=70, steps=60):
    settings = COMMON | {"size": size, "blocks": 4, "views": "single"}
    for seed in range(3):
        run = resight.train(data, work / str(seed), steps=steps, seed=seed, settings=settings)
        print(f"one process, seed {seed}: mAP {resight.evaluate(data, run.folder).mAP:.2f}", flush=True)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    meeting = ["--master-addr", "127.0.0.1"]
    train = ["-m", "resight", "train", data, "--recipe", work / "0/recipe.json", "--out", work / "two"]
    subprocess.run([*launch, *meeting, *train], check=True)
    print(f"two processes, seed 0: mAP {resight.evaluate(data, work / 'two').mAP:.2f}")


def main():
    jobs = {job.__name__: job for job in (speed, processes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--size", type=int, default=argparse.SUPPRESS)
    parser.add_argument("--steps", type=int, default=argparse.SUPPRESS)
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as work:
        jobs[arguments.pop("job")](work=Path(work), **arguments)


if __name__ == "__main__":
    main()
