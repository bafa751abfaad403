"""MARS, PRCC, LTCC, PRAI-1581 and VehicleID, on trees made to their documented layouts."""

import random
from itertools import product

import numpy as np
import pytest
from evaluation.plain_ranking import Lookup, figures, items, plain_scores, pooled
from PIL import Image
from scipy.io import savemat

import resight
from resight.data.reading import read_dataset


def draw(root, paths):
    for path in paths:
        colours = np.random.default_rng(list(path.encode()))
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(colours.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(root / path)
    return root


def mars(root):
    (root / "info").mkdir()
    for part, people in (("train", [1, 3, 5, 7]), ("test", [-1, 0, 2, 4, 6, 8])):
        names, tracklets = [], []
        for person, camera, track in product(people, (1, 2), (1, 2)):
            frames = [f"{person:0>4}C{camera}T{track:04}F{frame:03}.jpg" for frame in range(1, 2 + track)]
            tracklets.append((len(names) + 1, len(names) + len(frames), person, camera))
            names += frames
        draw(root, [f"bbox_{part}/{name[:4]}/{name}" for name in names])
        (root / "info" / f"{part}_name.txt").write_text("\r\n".join(names))
        savemat(root / "info" / f"tracks_{part}_info.mat", {f"track_{part}_info": np.array(tracklets)})
    savemat(root / "info" / "query_IDX.mat", {"query_IDX": np.arange(9, 25, 2)})
    return root


def prcc(root):
    shots = list(product("ABC", range(3)))
    paths = [
        f"rgb/train/{person:03}/{camera}_cropped_rgb{n:03}.jpg" for person in range(4) for camera, n in shots
    ]
    paths += [f"rgb/val/{person:03}/{camera}_cropped_rgb009.jpg" for person in range(4) for camera in "ABC"]
    paths += [
        f"rgb/test/{camera}/{person:03}/cropped_rgb{n:03}.jpg"
        for person in range(4, 9)
        for camera, n in shots
    ]
    return draw(root, [*paths, "sketch/test/A/004/1.jpg"])


def ltcc(root):
    parts = {"train": range(4), "query": range(4, 9), "test": range(4, 9)}
    shots = list(product((1, 2), (1, 11)))
    return draw(
        root,
        [
            f"LTCC_ReID/{part}/{person:03}_{outfit}_c{camera}_0158.png"
            for part, people in parts.items()
            for person in people
            for outfit, camera in shots
        ],
    )


def prai(root):
    parts = {"bounding_box_train": range(4, 8), "query": range(4), "bounding_box_test": range(4)}
    shots = list(product((1, 2), range(2)))
    return draw(
        root,
        [
            f"partition/{part}/{person:08}_{camera:04}_{n:08}.jpg"
            for part, people in parts.items()
            for person in people
            for camera, n in shots
        ],
    )


def vehicleid(root):
    (root / "train_test_split").mkdir()
    for name, vehicles in (
        ("train_list", range(4)),
        ("test_list_800", range(4, 9)),
        ("test_list_1600", range(7, 14)),
    ):
        # The names interleave the vehicles.
        lines = [f"{n}{vehicle:06} {vehicle}" for vehicle in vehicles for n in range(2 + vehicle % 3)]
        (root / "train_test_split" / f"{name}.txt").write_text("\n".join(lines))
        draw(root, [f"image/{line.split()[0]}.jpg" for line in lines])
    return root


def marked(root, *splits):
    table = read_dataset(root).table
    return table[table["split"].isin(splits)]


def same_camera(query, item):
    return (query.identity, query.camera) == (item.identity, item.camera)


def mean_of_draws(pictures, score):
    results = []
    for trial in range(10):
        generator, people = random.Random(trial), sorted({one.identity for one in pictures})
        in_order = sorted(pictures, key=lambda one: one.path)
        results.append(
            score([generator.choice([one for one in in_order if one.identity == name]) for name in people])
        )
    return np.mean(results, axis=0).tolist()


@pytest.mark.parametrize(
    ("write", "name", "protocol", "rows"),
    [
        (mars, "MARS", "camera", {"train": 40, "query": 16, "gallery": 34}),
        (prcc, "PRCC", "prcc-changed", {"train": 36, "val": 12, "query": 15, "gallery": 15}),
        (ltcc, "LTCC", "camera", {"train": 16, "query": 20, "gallery": 20}),
        (prai, "PRAI-1581", "camera", {"train": 16, "query": 16, "gallery": 16}),
        (vehicleid, "VehicleID", "vehicleid-800", {"train": 11, "query": 11, "gallery": 5}),
    ],
)
def test_each_set_is_recognised_and_can_be_trained_on(write, name, protocol, rows, quick, tmp_path):
    (root := tmp_path / "0_c9 set").mkdir()
    found = resight.inspect(write(root))
    assert (found.name, found.protocol, found.unreadable, found.cannot_score) == (name, protocol, [], None)
    assert {part: size["rows"] for part, size in found.parts.items()} == rows
    run = resight.train(root, tmp_path / "run", **quick | {"steps": 1}).folder
    result = resight.evaluate(root, run)
    assert (result.protocol, result.warnings) == (protocol, [])


@pytest.mark.parametrize(("protocol", "searched"), [(None, ["gallery"]), ("mars-full", ["gallery", "query"])])
def test_mars_scores_tracklets_with_distractors_and_without_junk(protocol, searched, tmp_path):
    queries, gallery = pooled(marked(mars(tmp_path), "query")), pooled(marked(tmp_path, *searched))
    assert {one.identity for one in gallery} == {"0000", "0002", "0004", "0006", "0008"}
    assert [one.path[15:26] for one in queries][-1] == "0002C1T0001"
    result = resight.evaluate(tmp_path, Lookup(), protocol=protocol)
    assert plain_scores(queries, gallery, same_camera) == figures(result)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("test_name.txt", lambda lines: lines[1:]),
        ("test_name.txt", lambda lines: [b"name", *lines]),
        ("test_name.txt", lambda lines: [*lines[1:], lines[0]]),
        ("query_IDX.mat", lambda lines: []),
    ],
)
def test_mars_with_damaged_lists_is_refused(file, damage, tmp_path):
    listed = mars(tmp_path) / "info" / file
    listed.write_bytes(b"\n".join(damage(listed.read_bytes().split())))
    with pytest.raises(resight.InputError, match="Restore MARS's lists"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(("protocol", "camera"), [("prcc-same", "B"), ("prcc-changed", "C")])
def test_prcc_searches_camera_a(protocol, camera, tmp_path):
    test = items(marked(prcc(tmp_path), "query", "gallery"))
    queries, gallery = ([one for one in test if f"/test/{folder}/" in one.path] for folder in (camera, "A"))
    assert plain_scores(queries, gallery) == figures(resight.evaluate(tmp_path, Lookup(), protocol=protocol))
    single = resight.evaluate(tmp_path, Lookup(), protocol=f"{protocol}-single")
    assert mean_of_draws(gallery, lambda drawn: plain_scores(queries, drawn)) == figures(single)


def test_ltcc_in_changed_clothes_also_keeps_the_camera_rule(tmp_path):
    queries, gallery = items(marked(ltcc(tmp_path), "query")), items(marked(tmp_path, "gallery"))
    assert {(one.outfit, one.camera) for one in queries} == set(product(("1", "2"), ("1", "11")))
    assert plain_scores(queries, gallery, same_camera) == figures(resight.evaluate(tmp_path, Lookup()))

    def ignores(query, item):
        return same_camera(query, item) or (query.identity, query.outfit) == (item.identity, item.outfit)

    changed = resight.evaluate(tmp_path, Lookup(), protocol="changed-clothes")
    assert plain_scores(queries, gallery, ignores) == figures(changed)


@pytest.mark.parametrize(("size", "vehicles"), [(800, range(4, 9)), (1600, range(7, 14))])
def test_vehicleid_draws_the_gallery_and_the_rest_ask(size, vehicles, tmp_path):
    test = [one for one in items(marked(vehicleid(tmp_path), "test")) if int(one.identity) in vehicles]

    def score(drawn):
        return plain_scores([one for one in test if one.path not in {item.path for item in drawn}], drawn)

    result = resight.evaluate(
        tmp_path, Lookup(), protocol=f"vehicleid-{size}", seed=5, report=tmp_path / "r.html"
    )
    assert mean_of_draws(test, score) == figures(result)
    assert result.skipped_queries == 0


def test_an_empty_list_is_refused(tmp_path):
    (vehicleid(tmp_path) / "train_test_split" / "train_list.txt").write_text("\n")
    with pytest.raises(resight.InputError, match=r"train_list\.txt is empty"):
        read_dataset(tmp_path)


def test_prai_drops_junk_and_takes_no_other_number_for_a_camera(tmp_path):
    draw(prai(tmp_path), ["partition/bounding_box_test/-1_0001_00000001.jpg"])
    assert len(read_dataset(tmp_path).table) == 48
    draw(tmp_path, ["partition/query/00000003_2024_00000001.jpg"])
    with pytest.raises(resight.InputError, match="is not named like"):
        read_dataset(tmp_path)


def test_a_users_folders_are_not_taken_for_a_benchmark(tmp_path):
    draw(tmp_path, [f"{split}/{name}/1.jpg" for split in ("train", "query", "test") for name in "ABC"])
    assert read_dataset(tmp_path).protocol is None
