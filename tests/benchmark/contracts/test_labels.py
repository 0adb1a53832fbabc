from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attribution_benchmark import BenchmarkError
from attribution_benchmark._contracts.labels import Labelling
from attribution_benchmark._contracts.splits import deal
from attribution_benchmark._contracts.task import Task
from attribution_tasks.image.catalogue import BLANK, PHOTOS


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 4))
def test_labels_follow_r_and_edits_follow_their_matrix(seed, classes, edits):
    rng = np.random.default_rng(seed)
    reassignment, choice = rng.dirichlet(np.ones(classes), classes), rng.dirichlet(np.ones(edits), classes)
    labelling = Labelling(reassignment=reassignment.tolist(), choice=choice.tolist(), edits=[BLANK] * edits)
    counts = np.zeros((classes, edits))
    for _ in range(3000):
        drawn = labelling.assign(seed % classes, rng)
        counts[drawn.label, drawn.edit] += 1
    assert counts / 3000 == pytest.approx(reassignment[seed % classes][:, None] * choice, abs=0.04)
    assert labelling.natural_accuracy == reassignment.max()


@pytest.mark.parametrize("matrix", [[[0.5, 0.4], [0.5, 0.5]], [[1.5, -0.5], [0.5, 0.5]], [[1.0]], [[1, 0], [1]]])
def test_a_matrix_must_be_square_and_stochastic(matrix):
    with pytest.raises(BenchmarkError, match="reassignment matrix"):
        Labelling(reassignment=matrix, choice=[[1], [1]], edits=[BLANK])


def test_a_task_whose_bar_is_out_of_reach_is_refused():
    trial = PHOTOS.trials[0]
    loose = trial.data.labellings[0].model_copy(update={"choice": ((0.8, 0.2), (0.2, 0.8))})
    trial = trial.model_copy(update={"data": trial.data.model_copy(update={"labellings": (loose,)})})
    with pytest.raises(BenchmarkError, match=r"at most 80\.0% accuracy"):
        Task(**dict(PHOTOS) | {"trials": (trial,)})


@dataclass(frozen=True)
class Item:
    number: int
    group: str | None
    split: str | None = None


@given(st.integers(0, 300), st.integers(1, 9))
def test_splits_lose_nothing_and_keep_groups_whole(count, size):
    items = [Item(number, str(number // size)) for number in range(count)]
    splits = deal(items, 40, 10)
    assert sorted(item.number for members in splits.values() for item in members) == list(range(count))
    groups = [{item.group for item in members} for members in splits.values()]
    assert sum(map(len, groups)) == len(set.union(*groups))


def test_a_group_across_the_sources_own_splits_is_refused():
    with pytest.raises(BenchmarkError, match="'7' is in both"):
        deal([Item(0, "7", "train"), Item(1, "7", "test")], 1, 1)
