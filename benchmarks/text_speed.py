"""`resight search` beside a plain Transformers script, on a catalogue of yours.

    python benchmarks/text_speed.py CATALOG

The script loads only the text tower, and has the pictures' vectors ready in a NumPy file. Its tokenizer needs
`pip install sentencepiece`. The two take turns, and each figure is a median.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

_COLOURS = ("black", "white", "brown", "orange", "grey")
_DESCRIPTIONS = [f"a {colour} animal {where}" for colour in _COLOURS for where in ("at night", "in grass")]
_COLD_ROUNDS = 3


def plain_search(model, vectors):
    import torch
    from transformers import AutoTokenizer, SiglipTextModel

    tokenizer, tower = AutoTokenizer.from_pretrained(model), SiglipTextModel.from_pretrained(model)
    pictures = np.load(vectors)

    @torch.inference_mode()
    def search(description):
        text = tower(**tokenizer([description], padding="max_length", return_tensors="pt")).pooler_output
        return np.argsort(-(pictures @ text[0].numpy()))[:20]

    return search


def compare(title, ours, theirs, descriptions):
    """The first description only warms up."""
    seconds = []
    for description in descriptions:
        for search in (ours, theirs):
            began = time.perf_counter()
            search(description)
            seconds.append(time.perf_counter() - began)
    own, plain = (statistics.median(seconds[first::2]) for first in (2, 3))
    print(f"{title}: Resight {own:.3f} s, Transformers {plain:.3f} s, {plain / own:.1f}x", flush=True)


def command(*words):
    return lambda last: subprocess.run([*words, last], check=True, capture_output=True)


def main(catalog, vectors):
    import httpx2

    import resight
    from resight.catalog.search_vectors import PURPOSE
    from resight.catalog.store import Store
    from resight.models.text_reader import TextReader
    from resight.workflows.search import SEARCH_MODEL

    resight.search(catalog, _DESCRIPTIONS[0])
    with Store(catalog) as store:
        stored = store.features(PURPOSE, TextReader(SEARCH_MODEL).fingerprint)
        np.save(vectors, [np.frombuffer(data, "<f4") for _, data in stored])
    print(f"{len(np.load(vectors)):,} sightings")
    program = Path(sys.executable).with_name("resight")
    script = command(sys.executable, __file__, "--plain", SEARCH_MODEL, vectors)
    compare("Command", command(program, "search", catalog), script, _DESCRIPTIONS[: 1 + _COLD_ROUNDS])

    def over_http(description):
        while client.post("/api/search", json={"description": description}).json()["is_loading"]:
            time.sleep(0.1)

    with subprocess.Popen([program, "serve", catalog, "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            with httpx2.Client(base_url=server.stdout.readline().decode().strip(), timeout=60) as client:
                compare("Warm", over_http, plain_search(SEARCH_MODEL, vectors), _DESCRIPTIONS)
        finally:
            server.terminate()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--plain"]:
        print(plain_search(*sys.argv[2:4])(sys.argv[4]))
    else:
        parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
        parser.add_argument("catalog")
        with tempfile.TemporaryDirectory() as scratch:
            main(parser.parse_args().catalog, Path(scratch, "vectors.npy"))
