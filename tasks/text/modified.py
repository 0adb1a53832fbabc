"""Modified texts, made on demand: reassign each label, then make the edit that carries it."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache, reduce
from itertools import compress
from operator import not_, or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attribution_benchmark import BenchmarkError
from attribution_benchmark._core.data import Examples, Split
from attribution_benchmark._core.digests import derive_seed
from attribution_benchmark._core.illustration import Illustration
from attribution_benchmark._core.manipulation import EditedText, TextManipulation
from attribution_benchmark._core.progress import Progress
from attribution_benchmark._core.source import LocatedSource
from attribution_benchmark._data.edits import resolve
from attribution_benchmark._data.randomness import generator_for

from .data import TextData
from .pool import Pool, load_pool

_MOST_WORDS = 30_000


class ModifiedTexts:
    def __init__(self, spec: TextData, source: LocatedSource, pool: Pool) -> None:
        self.spec, self.source, self._pool = spec, source, pool
        self._manipulations: list[list[TextManipulation]] = [
            [resolve(edit, TextManipulation) for edit in labelling.edits] for labelling in spec.labellings
        ]

    def size(self, split: Split) -> int:
        return len(self._pool.splits[split])

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        """The training texts' repeated words, and those that the edits write."""
        counts = Counter(word for document in self._pool.splits["train"] for word in document.words)
        natural = [word for word, count in counts.most_common(_MOST_WORDS) if count > 1]
        edited = self.examples("train", range(min(200, self.size("train"))), 0)
        pairs = zip(edited.content, edited.regions, strict=True)
        return tuple(sorted({*natural, *(words[at] for words, region in pairs for at in region.nonzero()[0])}))

    def examples(self, split: Split, indices: Sequence[int], label: int, *, swapped: bool = False) -> Examples:
        seed = derive_seed(self.spec.seed, split)
        texts, labels, regions, decoys = [], [], [], []
        for index in indices:
            document = self._pool.splits[split][index]
            words: Sequence[str] = document.words
            marks = []
            for mark, labelling in enumerate(self.spec.labellings):
                rng = generator_for(seed, index, mark)
                shift = labelling.shift_for(index) if swapped and mark == label else 0
                assignment = labelling.assign(self._pool.classes[document.category], rng, shift=shift)
                words, region = self._edit(mark, words, assignment.edit, rng)
                marks.append(region)
                if mark == label:
                    labels.append(assignment.label)
            texts.append(tuple(words))
            regions.append(marks.pop(label))
            decoys += [reduce(or_, marks)] if marks else []
        return Examples(
            content=texts, labels=labels, edited=[True] * len(texts), regions=regions, decoys=decoys or None
        )

    def illustrate(self, examples: Examples, position: int, heat: NDArray[Any] | None = None) -> Illustration:
        return Illustration.of_tokens(
            examples.content[position], examples.regions[position], examples.decoy(position), heat
        )

    def _edit(
        self, mark: int, words: Sequence[str], chosen: int, rng: np.random.Generator
    ) -> tuple[Sequence[str], NDArray[Any]]:
        """The chosen edit's words, and the joint region: every edit is tried, on the same random numbers."""
        state, versions = rng.bit_generator.state, []
        for manipulation in self._manipulations[mark]:
            rng.bit_generator.state = state
            versions.append(manipulation.apply(words, manipulation.draw(rng, len(words))))
        name = self.spec.labellings[mark].edits[chosen].name
        if len({len(part) for version in versions for part in version}) > 1:
            raise BenchmarkError(f"Manipulation {name}: the edits of one label, and their regions, differ in length.")
        if not _stays_inside(words, versions[chosen]):
            raise BenchmarkError(f"Manipulation {name} changed words outside its region.")
        return versions[chosen].words, reduce(or_, (np.array(each.region, dtype=bool) for each in versions))


@lru_cache(maxsize=16)
def modified_texts(spec: TextData, source: LocatedSource, progress: Progress) -> ModifiedTexts:
    """Kept, since every method on a trial would otherwise deal the splits and count the words again."""
    return ModifiedTexts(spec, source, load_pool(source, spec, progress))


def _stays_inside(natural: Sequence[str], edited: EditedText) -> bool:
    outside = list(map(not_, edited.region))
    expected = compress(natural, outside) if len(edited.words) == len(natural) else natural
    return list(compress(edited.words, outside)) == list(expected)
