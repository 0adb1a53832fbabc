"""The text studies of Zhou et al.: attention over seeds, and rationales over selection rates."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, get_args

from attribution_benchmark.protocol import Plot, Task, Trial

from . import findings
from .attention import Attention
from .catalogue import ARTICLE_DATASETS, SMALL, SMALL_ATTENTION, Gates, beer_task, seeded_trials, small_rationale, trial
from .rationale import Rationale

_FULL: dict[str, Any] = {"max_words": 256, "train_size": 10_000, "validation_size": 1000}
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
_FIRST_SEEDS = tuple(f"{dataset}-1" for dataset in ARTICLE_DATASETS)
_SMALL_RATES = {"article": (0.03, 0.05, 0.09), "CN": (0.03, 0.05, 0.09)}
_PAPERS_RATES = {
    "article": (0.04, 0.06, 0.08, 0.1, 0.12),
    "CN": (0.03, 0.05, 0.07, 0.09),
    "NC": (0.03, 0.05, 0.07, 0.09),
}


def _papers_attention(*, plain_vectors: bool = True) -> Attention:
    return Attention(epochs=100, bar=0.95, plain_vectors=plain_vectors, xavier=True)


def _papers_rationale(gates: Gates, target: float, epochs: int = 100) -> Rationale:
    return Rationale(
        gates=gates, target=target, epochs=epochs, bar=0.95, plain_vectors=True, xavier=True, word_dropout=0.2
    )


def _rate_trials(
    rates: Mapping[str, Sequence[float]], recipe_for: Callable[[Gates, float], Rationale], size: dict[str, Any]
) -> tuple[Trial, ...]:
    """Return an RL and a CR model for each dataset's target rates."""
    trials = []
    for dataset, targets in rates.items():
        for target, gates in product(targets, get_args(Gates)):
            name = f"{dataset}-{gates}-{target}"
            factors = {"gates": gates.upper(), "target": target}
            trials.append(trial(dataset, 1, recipe_for(gates, target), size, name=name, factors=factors))
    return tuple(trials)


def _both_models(**targets: float) -> tuple[str, ...]:
    """Return the names of the RL and the CR trial at each dataset's target rate."""
    return tuple(f"{dataset}-{gates}-{target}" for dataset, target in targets.items() for gates in get_args(Gates))


def _study(**fields: Any) -> Task:
    return beer_task(ranked=False, samples=100, **fields)


SEEDS = _study(
    name="beer-seeds",
    title="Beer reviews, small BiLSTMs over seeds",
    version=1,
    description="Attention over 5 seeds, reduced",
    trials=seeded_trials(ARTICLE_DATASETS, 5, SMALL_ATTENTION),
    plots=_SEED_PLOTS,
    illustrated=_FIRST_SEEDS,
    findings=findings.ATTENTION,
)
SEEDS_PAPER = _study(
    name="beer-seeds-paper",
    title="Beer reviews, full-size BiLSTMs over seeds",
    version=3,
    description="Attention over 11 seeds, at full size",
    trials=seeded_trials(ARTICLE_DATASETS, 11, _papers_attention(), _FULL),
    plots=_SEED_PLOTS,
    illustrated=_FIRST_SEEDS,
    findings=findings.ATTENTION,
)
SEEDS_SCALED = _study(
    name="beer-seeds-scaled",
    title="Beer reviews, full-size BiLSTMs with scaled vectors",
    version=1,
    description="Attention on Article at full size, with longer word vectors and no other change",
    trials=seeded_trials(("article",), 5, _papers_attention(plain_vectors=False), _FULL),
    findings=findings.ATTENTION_ON_ARTICLE,
)
RATES = _study(
    name="beer-rates",
    title="Beer reviews, small rationale models over rates",
    version=2,
    description="Rationales over selection rates, reduced",
    trials=_rate_trials(_SMALL_RATES, small_rationale, SMALL),
    plots=_RATE_PLOTS,
    illustrated=_both_models(article=0.03, CN=0.05),
    findings=(*findings.RATIONALES_ON_ARTICLE, findings.CR_AT_ITS_LOWEST_RATE, *findings.rationales_on_halves("CN")),
)
RATES_PAPER = _study(
    name="beer-rates-paper",
    title="Beer reviews, full-size rationale models over rates",
    version=3,
    description="Rationales over selection rates, at full size",
    trials=_rate_trials(_PAPERS_RATES, _papers_rationale, _FULL),
    plots=_RATE_PLOTS,
    illustrated=_both_models(article=0.04, CN=0.05, NC=0.05),
    findings=(
        *findings.RATIONALES_ON_ARTICLE,
        findings.CR_AT_ITS_LOWEST_RATE,
        *findings.rationales_on_halves("CN", "NC"),
    ),
)
_ONE_RATE = dict.fromkeys(ARTICLE_DATASETS, 0.05)
# Half the paper's epochs, so that all six models take at most about eight hours of a CPU core.
_FEWER_EPOCHS = partial(_papers_rationale, epochs=50)
RATIONALE_PAPER = _study(
    name="beer-rationale-paper",
    title="Beer reviews, full-size rationale models",
    version=1,
    description="RL and CR rationale models that select 5% of the words, at full size",
    trials=_rate_trials({dataset: [rate] for dataset, rate in _ONE_RATE.items()}, _FEWER_EPOCHS, _FULL),
    illustrated=_both_models(**_ONE_RATE),
    findings=(*findings.RATIONALES_ON_ARTICLE, *findings.rationales_on_halves("CN", "NC")),
)
