"""The marks of many pictures, searched at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from resight.matching.markings.record import Markings
from resight.matching.markings.scanning import Nearest, Postings
from resight.matching.markings.vocabulary import Vocabulary
from resight.matching.threads import run_all

PROBES = 3  # cells searched for each mark
_PICTURES_PER_BATCH = 2048  # sorting a batch takes three times its memory
_MOST_SMALL_BATCHES, _SMALL_BATCH = 5, 200_000  # before they are joined; in marks
_PICTURES_AT_ONCE = 256
_PICTURES_TO_LEARN_FROM = 500


@dataclass(frozen=True)
class MarkIndex:
    """Pictures are numbered as they are added. It never changes, so threads may share one."""

    vocabulary: Vocabulary
    batches: tuple[Postings, ...] = ()
    layouts: tuple[np.ndarray, ...] = ()  # of each picture, as float16
    extents: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, pictures: Sequence[Markings]) -> "MarkIndex":
        step = -(-len(pictures) // _PICTURES_TO_LEARN_FROM)
        sample = [pictures[number] for number in range(0, len(pictures), step)]
        return cls(Vocabulary.learn(sample, len(pictures))).plus(pictures)

    def __len__(self) -> int:
        return len(self.layouts)

    def plus(self, pictures: Iterable[Markings]) -> "MarkIndex":
        """An index with these pictures too. It shares this one's arrays, so adding a few is cheap."""
        index, remaining = self, iter(pictures)
        while (larger := index._plus_batch(islice(remaining, _PICTURES_PER_BATCH))) is not index:
            index = larger
        return index

    def _plus_batch(self, pictures: Iterator[Markings]) -> "MarkIndex":
        layouts, extents, rows = list(self.layouts), list(self.extents), []
        while some := list(islice(pictures, _PICTURES_AT_ONCE)):
            encoded = run_all(lambda markings: self.vocabulary.encode(markings, 1), some)
            for markings, (codes, cells) in zip(some, encoded, strict=True):
                picture = np.full(len(codes), len(layouts), np.int32)
                rows.append((cells[:, 0], codes, picture, np.arange(len(codes), dtype=np.int16)))
                layouts.append(markings.layout().astype(np.float16))
                extents.append(markings.extent)
        if not rows:
            return self
        kept, small = self.batches, [batch for batch in self.batches if len(batch.codes) < _SMALL_BATCH]
        if len(small) >= _MOST_SMALL_BATCHES:
            kept = tuple(batch for batch in self.batches if len(batch.codes) >= _SMALL_BATCH)
            rows += [(batch.cells(), *batch[1:]) for batch in small]
        columns = [np.concatenate(column) for column in zip(*rows, strict=True)]
        rows.clear()  # before sorting makes a third copy
        added = Postings.of(len(self.vocabulary.centres), *columns)
        return MarkIndex(self.vocabulary, (*kept, added), tuple(layouts), tuple(extents))

    def nearest(self, query: Markings, individuals: np.ndarray, places: int) -> Nearest:
        """Search the pictures whose individual is not -1. A mark has no way up, so both ways are tried."""
        if len(individuals) != len(self):  # the kernel does not check bounds
            raise ValueError("Give one individual for each picture of the index.")
        ways = [self.vocabulary.encode(query, PROBES, turned) for turned in (False, True)]
        codes, cells = map(np.stack, zip(*ways, strict=True))
        nearest = Nearest.empty(len(query.marks), places)
        for batch in self.batches:
            nearest.scan(codes, cells, batch, individuals.astype(np.int32))
        return nearest

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.vocabulary._asdict() | {
            "layouts": np.concatenate(self.layouts),
            "sizes": np.array([len(layout) for layout in self.layouts]),
            "extents": np.array(self.extents),
        }
        for number, batch in enumerate(self.batches):
            arrays |= {f"{name}{number}": array for name, array in batch._asdict().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "MarkIndex":
        numbers = range(sum(name.startswith("codes") for name in arrays))
        return cls(
            Vocabulary(*(arrays[name] for name in Vocabulary._fields)),
            tuple(Postings(*(arrays[f"{name}{number}"] for name in Postings._fields)) for number in numbers),
            tuple(np.split(arrays["layouts"], arrays["sizes"].cumsum()[:-1])),
            tuple(arrays["extents"]),
        )
