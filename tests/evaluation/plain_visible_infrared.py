"""Small trees in the layouts of SYSU-MM01, RegDB and LLCM, and their protocols written out plainly."""

import random

import numpy as np
from PIL import Image


def write_pictures(root, paths, rng):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(root / path)


def camera_folders(prefix, cameras, identities, rng):
    """Some folders are missing, and the others hold up to five pictures."""
    return [
        f"{prefix}{camera}/{identity:04}/{number:04}.jpg"
        for camera in cameras
        for identity in identities
        for number in range(1, 1 + rng.choice([0, 1, 2, 3, 5]))
    ]


def write_sysu(root):
    rng = np.random.default_rng(0)
    write_pictures(root, camera_folders("cam", range(1, 7), [*range(1, 15), 100], rng), rng)
    (root / "exp").mkdir()
    for name, line in {"train": "1,3,4,5", "val": "7", "test": "100,2,6,8,9,10,11,12,13"}.items():
        (root / "exp" / f"{name}_id.txt").write_text(line + "\n")
    return root


def write_llcm(root):
    rng, tested = np.random.default_rng(1), [0, 2, 3, 9, 10, 11, 101]
    (root / "idx").mkdir(parents=True)
    (root / "idx" / "test_id.txt").write_text(",".join(map(str, tested[::-1])))
    for short, cameras in {"vis": range(1, 10), "nir": [1, 2, 4, 5, 6, 7, 8, 9]}.items():
        labels = {f"{short}/{n:04}/{n:04}_c0{camera}_s1.jpg": n for n in range(5) for camera in (1, 2)}
        write_pictures(root, [*labels, *camera_folders(f"test_{short}/cam", cameras, tested, rng)], rng)
        (root / "idx" / f"train_{short}.txt").write_text("".join(f"{p} {n}\n" for p, n in labels.items()))
    return root


def write_regdb(root):
    """Every list numbers its people from 0, and a person's two folders have different names."""
    rng = np.random.default_rng(2)
    paths = {
        "visible": [[f"Visible/{person + 1}/v_{n}.bmp" for n in range(3)] for person in range(12)],
        "thermal": [[f"Thermal/{20 - person}/t_{n}.bmp" for n in range(3)] for person in range(12)],
    }
    write_pictures(root, np.ravel(list(paths.values())), rng)
    (root / "idx").mkdir()
    for number in range(1, 11):
        for part, people in zip(("train", "test"), np.split(rng.permutation(12), 2), strict=True):
            for sensor in paths:
                lines = [
                    f"{path} {n}\r\n" for n, person in enumerate(people) for path in paths[sensor][person]
                ]
                (root / "idx" / f"{part}_{sensor}_{number}.txt").write_bytes("".join(lines).encode())
    return root


def regdb_list(root, part, sensor, number):
    lines = (root / "idx" / f"{part}_{sensor}_{number}.txt").read_text().splitlines()
    return [(line.split()[0], int(line.split()[1]), sensor) for line in lines]


def walk(root, id_list, prefix, cameras, trial=None):
    """(path, identity, camera) of every test picture, or of those that a trial draws."""
    random.seed(trial)
    found = []
    for identity in sorted(int(word) for word in (root / id_list).read_text().split(",")):
        for camera in cameras:
            folder = f"{prefix}{camera}/{identity:04}"
            if (root / folder).is_dir():
                files = sorted(f"{folder}/{file.name}" for file in (root / folder).iterdir())
                found += [(f, identity, camera) for f in (files if trial is None else [random.choice(files)])]
    return found


def published_protocol(root, name, regdb_split):
    """The queries, each trial's gallery, whether a query ignores a picture, and whether CMC is distinct."""
    if name.startswith("sysu"):
        cameras = [1, 2, 4, 5] if name == "sysu-all" else [1, 2]
        galleries = [walk(root, "exp/test_id.txt", "cam", cameras, trial) for trial in range(10)]
        return (
            walk(root, "exp/test_id.txt", "cam", [3, 6]),
            galleries,
            lambda q, g: (q[2], g[2]) == (3, 2),
            True,
        )
    order = 1 if name.endswith("v2i") else -1
    if name.startswith("llcm"):
        asking, searched = [("test_vis/cam", range(1, 10)), ("test_nir/cam", [1, 2, 4, 5, 6, 7, 8, 9])][
            ::order
        ]
        galleries = [walk(root, "idx/test_id.txt", *searched, trial) for trial in range(10)]
        return walk(root, "idx/test_id.txt", *asking), galleries, lambda q, g: q[1:] == g[1:], True
    queries, gallery = (regdb_list(root, "test", s, regdb_split) for s in ["visible", "thermal"][::order])
    return queries, [sorted(gallery)], lambda q, g: False, False


def plain_scores(queries, galleries, ignores, distinct, similarities):
    """mAP, mINP and CMC to rank 50, in percent. `similarities` maps two lists of paths to a matrix."""
    trials = []
    for gallery in galleries:
        results = []
        matrix = similarities([query[0] for query in queries], [picture[0] for picture in gallery])
        for query, row in zip(queries, matrix, strict=True):
            ranked = [gallery[place] for place in np.argsort(-row, kind="stable")]
            names = [picture[1] for picture in ranked if not ignores(query, picture)]
            ranks = [rank for rank, name in enumerate(names, 1) if name == query[1]]
            if ranks:
                first = (list(dict.fromkeys(names)) if distinct else names).index(query[1]) + 1
                precision = np.mean([found / rank for found, rank in enumerate(ranks, 1)])
                results.append([precision, len(ranks) / ranks[-1], *(first <= k for k in range(1, 51))])
        trials.append(np.mean(results, axis=0))
    return 100 * np.mean(trials, axis=0)
