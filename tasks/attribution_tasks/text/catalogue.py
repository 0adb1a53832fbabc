"""The main text tasks: articles and shortcut words, for attention models, rationale models and a transformer."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Literal, get_args

from attribution_benchmark.data import Edit, Labelling, derive_seed, edit
from attribution_benchmark.protocol import Task, Trial

from ..earlier_versions import BuiltInTask
from .attention import Attention
from .data import TextData
from .rationale import Rationale
from .training import TextRecipe
from .transformer import FineTuned

Gates = Literal["rl", "cr"]
SMALL: dict[str, Any] = {"max_words": 96, "train_size": 3000, "validation_size": 500}
ARTICLE_WORDS = ("a", "the")
SHORTCUT_WORDS = ("window", "garden")
ARTICLE_DATASETS = ("article", "CN", "NC")


def word_edits(manipulation: str, words: Sequence[str]) -> list[Edit]:
    """Return an edit for each class, which one of the words marks; or which their order does, for two classes."""
    if manipulation == "shortcut-order":
        return [edit(manipulation, words=list(words)), edit(manipulation, words=list(reversed(words)))]
    if manipulation == "shortcut-word":
        return [edit(manipulation, words=[word]) for word in words]
    return [edit(manipulation, word=word) for word in words]


def _labelling(manipulation: str, words: Sequence[str]) -> Labelling:
    return Labelling.one_edit_a_class(*word_edits(manipulation, words))


# CN and NC are the two labels of one dataset, each half's articles carrying one.
_HALVES = (_labelling("cn", ARTICLE_WORDS), _labelling("nc", ARTICLE_WORDS))
LABELLINGS = {
    "article": (_labelling("article", ARTICLE_WORDS),),
    "CN": _HALVES,
    "NC": _HALVES,
    "word": (_labelling("shortcut-word", SHORTCUT_WORDS),),
    "order": (_labelling("shortcut-order", SHORTCUT_WORDS),),
}


def trial(dataset: str, seed: int, recipe: TextRecipe, size: dict[str, Any], **fields: Any) -> Trial:
    data = TextData(seed=derive_seed("text", seed), labellings=LABELLINGS[dataset], **size)
    defaults: dict[str, Any] = {
        "name": f"{dataset}-{seed}",
        "manipulation": dataset,
        "factors": {"seed": seed},
        "bar": recipe.bar or 0.9,
    }
    labelling = 1 if dataset == "NC" else 0  # its position in _HALVES
    return Trial(data=data, recipe=recipe, labelling=labelling, **(defaults | fields))


def seeded_trials(
    datasets: Sequence[str], seeds: int, recipe: TextRecipe, size: dict[str, Any] = SMALL
) -> tuple[Trial, ...]:
    """Return a trial on each dataset for each seed. The seeds come in turn, so the first few are a fair sample."""
    return tuple(trial(dataset, seed, recipe, size) for seed, dataset in product(range(1, seeds + 1), datasets))


def _twins(seeds: int, recipe: TextRecipe) -> tuple[Trial, ...]:
    return tuple(
        trial(dataset, seed, recipe, SMALL, manipulation="CN/NC", pair=f"halves-{seed}")
        for seed, dataset in product(range(1, seeds + 1), ("CN", "NC"))
    )


def small_rationale(gates: Gates, target: float, hidden: int = 48, random_vectors: int | None = None) -> Rationale:
    return Rationale(
        gates=gates,
        target=target,
        hidden=hidden,
        random_vectors=random_vectors,
        batch=50,
        rate=3e-3,
        epochs=30,
        stop_above=0.985,
    )


def _demo_rationale_trials() -> Iterable[Trial]:
    for seed, dataset, gates in product((1, 2), ARTICLE_DATASETS, get_args(Gates)):
        recipe = small_rationale(gates, 0.05, hidden=24, random_vectors=24)
        column = f"{gates.upper()}-{dataset}"
        yield trial(dataset, seed, recipe, SMALL, name=f"{column}-{seed}", manipulation=column)


def _demo_task(**fields: Any) -> Task:
    return BuiltInTask(modality="text", sources=("reviews",), paper_settings=True, **fields)


def beer_task(*, companions: tuple[str, ...] = ("vectors",), **fields: Any) -> Task:
    return BuiltInTask(modality="text", sources=("beer",), companions=companions, paper_settings=True, **fields)


OFFLINE = Attention(hidden=24, random_vectors=24, batch=50, rate=3e-3, weight_decay=0, epochs=15, stop_above=0.99)
# It has the paper's optimiser, and stops later so that 97% holds on the test split too.
SMALL_ATTENTION = Attention(hidden=48, stop_above=0.985)

REVIEWS = _demo_task(
    name="reviews",
    title="Demo reviews, BiLSTM with attention",
    paper_methods=("attention",),
    version=2,
    description="Demo reviews in which the articles (a, an, the) or one inserted word decide the label",
    trials=seeded_trials(("article", "word"), 6, OFFLINE),
    illustrated=("article-1",),
    samples=16,
)
REVIEWS_TWINS = _demo_task(
    name="reviews-twins",
    title="Demo reviews, twin BiLSTMs",
    version=2,
    description="Twin models, which use the articles of the first or the second half of a demo review",
    trials=_twins(6, OFFLINE),
    illustrated=("CN-1", "NC-1"),
    samples=16,
    headline="contrast",
)
REVIEWS_RATIONALE = _demo_task(
    name="reviews-rationale",
    title="Demo reviews, rationale models",
    paper_methods=("rationale",),
    version=1,
    description="Rationale models that select 5% of the words of demo reviews",
    trials=tuple(_demo_rationale_trials()),
    illustrated=tuple(f"{gates}-{dataset}-1" for dataset in ARTICLE_DATASETS for gates in ("RL", "CR")),
    samples=16,
    ranked=False,
)
BEER = beer_task(
    name="beer",
    title="Beer reviews, BiLSTM with attention",
    paper_methods=("attention",),
    version=2,
    description="Beer reviews in which articles decide the label: the paper's Article, CN and NC",
    standard_data=True,
    trials=seeded_trials(ARTICLE_DATASETS, 12, SMALL_ATTENTION),
    samples=16,
)
BEER_TWINS = beer_task(
    name="beer-twins",
    title="Beer reviews, twin BiLSTMs",
    version=2,
    description="Twin models, which use the articles of the first or the second half of a beer review",
    standard_data=True,
    trials=_twins(18, SMALL_ATTENTION),
    samples=16,
    headline="contrast",
)
BEER_SHORTCUTS = beer_task(
    name="beer-shortcuts",
    title="Beer reviews, BiLSTM, shortcut words",
    version=2,
    description="One inserted word decides, or the order of two",
    standard_data=True,
    trials=seeded_trials(("word", "order"), 4, Attention(hidden=48, batch=50, rate=3e-3, epochs=20, stop_above=0.99)),
    samples=16,
)
BEER_TRANSFORMER = beer_task(
    name="beer-transformer",
    title="Beer reviews, fine-tuned BERT-Tiny",
    version=2,
    description="Articles and a shortcut word, for a fine-tuned encoder",
    companions=("encoder",),
    standard_data=True,
    # Only what is trained has to ship, and a whole encoder is too large.
    trials=seeded_trials(("article", "word"), 4, FineTuned(trained_blocks=1, rate=5e-4, stop_above=0.985)),
    samples=8,
)


def _rationale_task(gates: Gates) -> Task:
    return beer_task(
        name=f"beer-rationale-{gates}",
        title=f"Beer reviews, {gates.upper()} rationale model",
        paper_methods=("rationale",),
        version=3,
        description=f"{gates.upper()} rationale models that select 5% of the words",
        standard_data=True,
        trials=seeded_trials(ARTICLE_DATASETS, 4, small_rationale(gates, 0.05)),
        samples=32,
        ranked=False,  # a rationale is scored on its own selection, and other methods on their top k
    )


BEER_RATIONALE_RL = _rationale_task("rl")
BEER_RATIONALE_CR = _rationale_task("cr")
