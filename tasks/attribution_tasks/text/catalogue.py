"""The text tasks."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any, Literal

from attribution_benchmark.data import Edit, Labelling, derive_seed, edit
from attribution_benchmark.protocol import Plot, Task, Trial

from ..shared.variants import enlarged, next_version, second_version, with_settings
from .specs import Attention, FineTuned, Rationale, TextData, TextRecipe

SMALL: dict[str, Any] = {"max_words": 96, "train_size": 3000, "validation_size": 500}
_FULL: dict[str, Any] = {"max_words": 256, "train_size": 10_000, "validation_size": 1000}
_PAPER: dict[str, Any] = {"epochs": 100, "bar": 0.95}
_PAPERS_CODE: dict[str, Any] = {"plain_vectors": True, "xavier": True}
ARTICLE_WORDS = ("a", "the")
SHORTCUT_WORDS = ("window", "garden")
_ARTICLE_DATASETS = ("article", "CN", "NC")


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
    defaults: dict[str, Any] = {"name": f"{dataset}-{seed}", "manipulation": dataset, "factors": {"seed": seed}}
    defaults["bar"] = recipe.bar or 0.9
    return Trial(data=data, recipe=recipe, labelling=int(dataset == "NC"), **defaults | fields)


def _trials(datasets: Sequence[str], seeds: int, recipe: TextRecipe, size: dict[str, Any] = SMALL) -> list[Trial]:
    return [trial(dataset, seed, recipe, size) for seed, dataset in product(range(1, seeds + 1), datasets)]


def _twins(seeds: int, recipe: TextRecipe) -> list[Trial]:
    return [
        trial(dataset, seed, recipe, SMALL, manipulation="CN/NC", pair=f"halves-{seed}")
        for seed, dataset in product(range(1, seeds + 1), ("CN", "NC"))
    ]


def _small_rationale(gates: Literal["rl", "cr"], target: float) -> Rationale:
    return Rationale(gates=gates, target=target, hidden=48, batch=50, rate=3e-3, epochs=30, stop_above=0.985)


def _rate_trials(*, paper: bool) -> Iterable[Trial]:
    rates = {"article": (0.04, 0.06, 0.08, 0.1, 0.12), "CN": (0.03, 0.05, 0.07, 0.09), "NC": (0.03, 0.05, 0.07, 0.09)}
    if not paper:
        rates = {"article": (0.03, 0.05, 0.09), "CN": (0.03, 0.05, 0.09)}
    kinds: tuple[Literal["rl", "cr"], ...] = ("rl", "cr")
    for dataset, targets in rates.items():
        for target, gates in product(targets, kinds):
            recipe = Rationale(gates=gates, target=target, **_PAPER) if paper else _small_rationale(gates, target)
            factors = {"gates": gates.upper(), "target": target}
            yield trial(
                dataset, 1, recipe, _FULL if paper else SMALL, name=f"{dataset}-{gates}-{target}", factors=factors
            )


def _task(name: str, description: str, trials: Iterable[Trial], **fields: Any) -> Task:
    real: dict[str, Any] = {"sources": ("beer",), "companions": ("vectors",), "samples": 16, "paper_settings": True}
    real["title"] = name.capitalize().replace("-", ", ", 1) if "-" in name else f"{name.capitalize()}, articles"
    return Task(name=name, version=1, description=description, modality="text", trials=tuple(trials), **real | fields)


_STAND_IN: dict[str, Any] = {"sources": ("reviews",), "companions": (), "samples": 16}
OFFLINE = Attention(hidden=24, random_vectors=24, batch=50, rate=3e-3, weight_decay=0, epochs=15, stop_above=0.99)
_PAPERS_OPTIMISER = Attention(hidden=48, stop_above=0.985)  # so that 97% holds on the test split too
_SEED_PLOTS = tuple(
    Plot(title=f"{label} over seeds", x="seed", x_label="Seed", y=metric, y_label=label, reference=None)
    for metric, label in (("attr", "Attr%"), ("attr_noncorrelating", "Attr% on N"))
)
_RATE_PLOTS = tuple(
    Plot(
        title=f"{metric.capitalize()} against the selection rate",
        x="selected",
        x_label="Words selected (%)",
        y=metric,
        y_label=f"{metric.capitalize()} (%)",
        series="gates",
        reference="best",
    )
    for metric in ("precision", "recall")
)

_FIRST_REVIEWS = _task(
    "reviews", "Articles and a shortcut word in stand-in reviews", _trials(("article", "word"), 2, OFFLINE), **_STAND_IN
)
REVIEWS = enlarged(_FIRST_REVIEWS, _trials(("article", "word"), 6, OFFLINE), 16)
_FIRST_REVIEWS_TWINS = _task(
    "reviews-twins", "CN and NC twins on stand-in reviews", _twins(2, OFFLINE), headline="contrast", **_STAND_IN
)
REVIEWS_TWINS = enlarged(_FIRST_REVIEWS_TWINS, _twins(6, OFFLINE), 16)
_FIRST_BEER = _task(
    "beer", "Article, CN and NC, under the paper's optimiser", _trials(_ARTICLE_DATASETS, 2, _PAPERS_OPTIMISER)
)
BEER = enlarged(_FIRST_BEER, _trials(_ARTICLE_DATASETS, 12, _PAPERS_OPTIMISER), 16, standard_data=True)
_FIRST_BEER_TWINS = _task("beer-twins", "CN and NC as twins", _twins(2, _PAPERS_OPTIMISER), headline="contrast")
BEER_TWINS = enlarged(_FIRST_BEER_TWINS, _twins(18, _PAPERS_OPTIMISER), 16, standard_data=True)
_FOR_SHORTCUTS = Attention(hidden=48, batch=50, rate=3e-3, epochs=20, stop_above=0.99)
_FIRST_BEER_SHORTCUTS = _task(
    "beer-shortcuts", "One inserted word decides, or the order of two", _trials(("word", "order"), 2, _FOR_SHORTCUTS)
)
BEER_SHORTCUTS = enlarged(_FIRST_BEER_SHORTCUTS, _trials(("word", "order"), 4, _FOR_SHORTCUTS), 16, standard_data=True)
_FIRST_BEER_TRANSFORMER = _task(
    "beer-transformer",
    "Articles and a shortcut word, for a fine-tuned encoder",
    _trials(("article", "word"), 2, FineTuned()),
    companions=("encoder",),
)
# Only what is trained has to ship, and a whole encoder is too large.
_LAST_BLOCK = FineTuned(trained_blocks=1, rate=5e-4, stop_above=0.985)
BEER_TRANSFORMER = enlarged(
    _FIRST_BEER_TRANSFORMER, _trials(("article", "word"), 4, _LAST_BLOCK), 8, standard_data=True
)
_NO_WARM_UP: dict[str, Any] = {"warm_up_until": None}
_HALF_THE_EPOCHS = {"epochs": 50, "bar": None}


def _rationale_task(gates: Literal["rl", "cr"]) -> Task:
    """Unranked: a rationale is scored on its own selection, and other methods on their top k."""
    description = f"{gates.upper()} rationale models that select 5% of the words"
    trials = _trials(_ARTICLE_DATASETS, 4, _small_rationale(gates, 0.05))
    task = _task(f"beer-rationale-{gates}", description, trials, ranked=False, samples=32)
    second = second_version(task, _NO_WARM_UP, had=lambda trial: trial.factors["seed"] == 1)
    return enlarged(second, trials, 32, standard_data=True)


def _demo_rationale_trials() -> Iterable[Trial]:
    kinds: tuple[Literal["rl", "cr"], ...] = ("rl", "cr")
    for seed, dataset, gates in product((1, 2), _ARTICLE_DATASETS, kinds):
        recipe = _small_rationale(gates, 0.05).model_copy(update={"hidden": 24, "random_vectors": 24})
        part = f"{gates.upper()}-{dataset}"
        yield trial(dataset, seed, recipe, SMALL, name=f"{part}-{seed}", manipulation=part)


BEER_RATIONALE_RL, BEER_RATIONALE_CR = _rationale_task("rl"), _rationale_task("cr")
REVIEWS_RATIONALE = _task(
    "reviews-rationale",
    "RL and CR rationale models that select 5% of the words of demo reviews",
    _demo_rationale_trials(),
    ranked=False,
    **_STAND_IN,
)
_STUDY: dict[str, Any] = {"ranked": False, "samples": 100}
BEER_SEEDS = _task(
    "beer-seeds",
    "Attention over 5 seeds, reduced",
    _trials(_ARTICLE_DATASETS, 5, _PAPERS_OPTIMISER),
    plots=_SEED_PLOTS,
    **_STUDY,
)
_SECOND_SEEDS_PAPER = second_version(
    _task(
        "beer-seeds-paper",
        "Attention over 11 seeds, at full size",
        _trials(_ARTICLE_DATASETS, 11, Attention(**_PAPER), _FULL),
        plots=_SEED_PLOTS,
        **_STUDY,
    ),
    _HALF_THE_EPOCHS,
    bar=0.9,
)
BEER_SEEDS_PAPER = next_version(_SECOND_SEEDS_PAPER, partial(with_settings, **_PAPERS_CODE))
BEER_SEEDS_SCALED = _task(
    "beer-seeds-scaled",
    "Attention on Article at full size, with longer word vectors and no other change",
    [with_settings(each, plain_vectors=False) for each in BEER_SEEDS_PAPER.trials[:15:3]],
    **_STUDY,
)
BEER_RATES = second_version(
    _task(
        "beer-rates", "Rationales over selection rates, reduced", _rate_trials(paper=False), plots=_RATE_PLOTS, **_STUDY
    ),
    _NO_WARM_UP,
)
_SECOND_RATES_PAPER = second_version(
    _task(
        "beer-rates-paper",
        "Rationales over selection rates, at full size",
        _rate_trials(paper=True),
        plots=_RATE_PLOTS,
        **_STUDY,
    ),
    _HALF_THE_EPOCHS | _NO_WARM_UP,
    bar=0.9,
)
BEER_RATES_PAPER = next_version(_SECOND_RATES_PAPER, partial(with_settings, **_PAPERS_CODE, word_dropout=0.2))
