"""Two local processes against one. They start once and train every case, because starting is slow."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import resight
from resight.data.reading import read_dataset
from resight.training import loop

NO_LUCK = {"drop_path": 0, "keep_patches": 1}  # these draw for each share, not for the batch
CASES = {
    "default": NO_LUCK | {"identities_per_batch": 3, "photos_per_identity": 3},  # shares of 5 and 4
    "transreid": NO_LUCK | {"patch_stride": 8},
    "rottrans": NO_LUCK | {"patch_stride": 8},
    "video": NO_LUCK,
    "cluster-contrast": NO_LUCK | {"photos_per_identity": 4, "gem": False},
    "bot": {},
    "sketch": {},
    "label-free": {"link_marks": False},
    "untransreid": {"photos_per_identity": 4},
    "untransreid-vi": {"photos_per_identity": 4},
}
EXACT = list(CASES)[:5]


def train(case, table, vit, resnet, out, **budget):
    settings = {"size": 32, "identities_per_batch": 4, "rotation": 0, "mirror": False} | CASES[case]
    model = resnet if case == "bot" else vit
    return resight.train(table, Path(out) / case, recipe=case, model=model, settings=settings, **budget)


def train_all(table, vit, resnet, out):
    """What each process runs. It notes the whole state that it holds after every run."""
    finish = loop.Trainer.train

    def noting(trainer):
        finish(trainer)
        torch.save(trainer.learner.state_dict(), f"{trainer.run.path}-{os.environ['RANK']}.pt")

    loop.Trainer.train = noting
    for case in CASES:
        train(case, table, vit, resnet, out, steps=4)
    print(train("label-free", table, vit, resnet, f"{out}/timed", minutes=0.06).steps)

    take_step = loop.Trainer._take_step

    def stopping(trainer, done):
        if trainer.step == 1 and os.environ["RANK"] == "1":
            os.kill(os.getpid(), 2)
        return take_step(trainer, done)

    loop.Trainer._take_step = stopping
    with pytest.raises(KeyboardInterrupt):
        train("untransreid", table, vit, resnet, f"{out}/resumed", steps=4)
    train("untransreid", table, vit, resnet, f"{out}/resumed", steps=4)


@pytest.fixture(scope="module")
def table(tagged, tmp_path_factory):
    rows = read_dataset(tagged, resight.ReadOptions(folders="identity")).table[:120]
    rows = rows.assign(path=rows["_file"], camera=np.arange(120) % 3, track=np.arange(120) // 2)
    path = tmp_path_factory.mktemp("table") / "table.csv"
    rows.assign(modality=np.where(np.arange(120) % 8 < 4, "day", "night")).drop(columns="_file").to_csv(path)
    return path


@pytest.fixture(scope="module")
def two(table, tiny_vit, tiny_resnet, tmp_path_factory):
    out = tmp_path_factory.mktemp("two")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        meeting = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *meeting]
    done = subprocess.run(
        [*launch, __file__, table, tiny_vit, tiny_resnet, out],
        capture_output=True,
        text=True,
        timeout=600,
        env=os.environ
        | {"CUDA_VISIBLE_DEVICES": ""}
        | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}),
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return out, done


@pytest.mark.parametrize("case", CASES)
def test_weights_and_memories_stay_equal_in_all_processes(two, case):
    first, second = (torch.load(two[0] / f"{case}-{rank}.pt") for rank in (0, 1))
    assert ("objective.memory" in first) == (case in ("cluster-contrast", *list(CASES)[-3:]))
    for name, tensor in first.items():
        if not ("backbone" in name and "running_" in name):  # of its own share; the first one's are kept
            assert torch.equal(tensor, second[name]), name


@pytest.mark.parametrize("case", EXACT)
def test_two_processes_take_the_steps_of_one(two, case, table, tiny_vit, tiny_resnet, tmp_path):
    train(case, table, tiny_vit, tiny_resnet, tmp_path, steps=4)
    logs = [(out / case / "metrics.jsonl").read_text().splitlines() for out in (tmp_path, two[0])]
    ours, theirs = ([line["loss"] for line in map(json.loads, log) if "loss" in line] for log in logs)
    assert len(ours) == 4 and theirs == pytest.approx(ours, rel=0.02)


def test_one_process_speaks_and_a_timed_run_ends_in_step(two):
    out, done = two
    assert done.stderr.count("Recipe bot") == 1
    steps = json.loads((out / "timed/label-free/model.json").read_text())["training"]["steps"]
    assert "".join(done.stdout.split()) == 2 * str(steps)


def test_ctrl_c_in_one_process_stops_all_and_they_resume(two):
    out, done = two
    assert "Resuming from step 2." in done.stderr
    whole, resumed = (load_file(run / "untransreid/model.safetensors") for run in (out, out / "resumed"))
    assert all(torch.allclose(whole[name], resumed[name], atol=1e-6) for name in whole)


if __name__ == "__main__":
    train_all(*sys.argv[1:])
