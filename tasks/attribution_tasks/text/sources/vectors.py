"""Frozen word vectors, from a text file or from a `transformers` model's embedding table."""

import gzip
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import normalize

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import LocatedSource

from ...reading.files import visible_files
from ...shared.hub import load_model, load_tokenizer, quiet_transformers


@lru_cache(maxsize=2)
def frozen_vectors(
    source: LocatedSource | None, vocabulary: tuple[str, ...], random_width: int | None, *, rescaled: bool = True
) -> Tensor:
    """Return a table with a row for the unknown word, then one for each of `vocabulary`.

    If `rescaled`, entries are of about unit size.
    """
    if source is None:
        return torch.randn(len(vocabulary) + 1, random_width or 0, generator=torch.Generator().manual_seed(0))
    table = word_vectors(source.path, vocabulary, keep_lengths=not rescaled)
    unknown = table.mean(0, keepdim=True)
    scale = table.shape[1] ** 0.5 if rescaled else 1
    return torch.cat([unknown, table]) * scale


def word_vectors(path: Path, words: Sequence[str], *, keep_lengths: bool = False) -> Tensor:
    """Return a vector of length 1 for each word. With `keep_lengths`, the vectors of a file keep their lengths.

    A word that the file lacks gets a random vector.
    """
    if (path / "config.json").exists():
        return normalize(_from_encoder(path, words).float())
    table = _from_file(path, words).float()
    return table if keep_lengths else normalize(table)


def _from_encoder(folder: Path, words: Sequence[str]) -> Tensor:
    """Return, for each word, the mean of its tokens' embeddings."""
    transformers = quiet_transformers()
    tokenizer = load_tokenizer(folder)
    table = load_model(transformers.AutoModel, folder).get_input_embeddings().weight.detach()
    pieces = tokenizer(list(words), add_special_tokens=False)["input_ids"]
    return torch.stack([table[ids or [tokenizer.unk_token_id]].mean(0) for ids in pieces])


def _from_file(path: Path, words: Sequence[str]) -> Tensor:
    file, *others = visible_files(path).values()
    if others:
        raise BenchmarkError(f"{path} holds several files. Give the one with the word vectors.")
    try:
        vectors = _read(file, {word.encode() for word in words})
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BenchmarkError(f"{file} is a damaged gzip file: {error}") from error
    if not vectors:
        raise BenchmarkError(f"{file} has a vector for none of the texts' words. It must be UTF-8 text.")
    width = len(next(iter(vectors.values())))
    rng = np.random.default_rng(0)
    rows: list[ArrayLike] = []
    for word in words:
        vector = vectors.get(word.encode())
        if vector:
            rows.append(vector)
        else:
            rows.append(rng.normal(0, width**-0.5, width))
    return torch.tensor(np.array(rows))


def _read(file: Path, wanted: set[bytes]) -> dict[bytes, list[float]]:
    """Return the vectors of the wanted words. It reads line by line, since these files run to gigabytes."""
    vectors: dict[bytes, list[float]] = {}
    width = 0
    with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            fields = line.removeprefix(b"\xef\xbb\xbf").split()  # without a byte order mark
            if not fields:
                continue
            if not width:
                if len(fields) == 2 and all(field.isdigit() for field in fields):
                    continue  # word2vec's header
                width = len(fields) - 1

            # Some of GloVe's words hold spaces, so the numbers are counted from the end.
            word = b" ".join(fields[:-width])
            too_short = len(fields) <= width
            if word not in wanted and not too_short:
                continue
            try:
                values = [float(field) for field in fields[-width:]]
            except ValueError:
                values = []
            if too_short or not values or not np.isfinite(values).all():
                raise BenchmarkError(f"{file}, line {number}: expected a word and {width} numbers, as text.")
            vectors.setdefault(word, values)
    return vectors
