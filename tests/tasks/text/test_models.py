import copy

import numpy as np
import pytest
import torch

from attribution_benchmark._base import registry
from attribution_benchmark._boards.verify import _follows
from attribution_benchmark._contracts.examples import Examples
from attribution_benchmark._contracts.model import Training
from attribution_benchmark._contracts.planted import certify
from attribution_benchmark._engine.explain.attributor import explain_all
from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_benchmark._engine.score.observe import observe_all
from attribution_benchmark._methods.binding import bind
from attribution_benchmark._methods.reference import parse
from attribution_benchmark._scores.measure import score_inputs
from attribution_benchmark.models import Certificate, Findings
from attribution_tasks.text.models.bilstm import BiLstm
from attribution_tasks.text.rationale import Rationale
from attribution_tasks.text.sources.vectors import word_vectors
from support import PROBES, built, subject


def rationale_task(gates):
    probe = PROBES["text-rationale"]
    recipe = Rationale(gates=gates, target=0.1, hidden=8, random_vectors=8, epochs=3, batch=50, rate=0.05)
    return probe.model_copy(update={"trials": (probe.trials[0].model_copy(update={"recipe": recipe}),)})


@pytest.mark.parametrize("kind", ["attention", "rl", "cr", "transformer"])
def test_a_reviews_logits_do_not_depend_on_its_batch_mates(kind, transformer_task):
    task = {"attention": "reviews", "transformer": transformer_task}.get(kind) or rationale_task(kind)
    trial, _, model = built(task)
    texts = [("the", "beer"), ("a", "fine", "ale", "with", "the", "head"), ("it", "is", "a", "lager")]
    together = model(*model.padded([model.encode(text).ids for text in texts]))
    alone = [
        model(trial.recipe.inputs(model, Examples(content=[text], labels=[], edited=[], regions=[]))) for text in texts
    ]
    torch.testing.assert_close(together, torch.cat(alone))


def scores(method, trial, data, model, indices):
    shown = subject(trial, data, model)
    explanation = explain_all(bind(method, *parse(method)), shown, indices, lambda amount: None)
    return score_inputs(observe_all(shown, explanation), ())


def test_a_reviews_scores_do_not_depend_on_its_batch_mates():
    parts, method = built("reviews"), registry.load("method", "smoothgrad")
    assert scores(method, *parts, [5, 2, 9])[1] == scores(method, *parts, [2])[0]


@pytest.mark.parametrize("gates", ["rl", "cr"])
def test_the_classifier_cannot_see_an_unselected_word(gates):
    trial, data, model = built(rationale_task(gates))
    inputs = trial.recipe.inputs(model, data.examples("test", [0], 0))
    passing = torch.arange(inputs.shape[1])[None] % 3 == 0
    logits = model.read(inputs, passing * 0.7)
    assert torch.equal(model.read(torch.where(passing[..., None], inputs, 99), passing * 0.7), logits)
    assert not torch.equal(model.read(torch.where(passing[..., None], 99, inputs), passing * 0.7), logits)
    assert torch.equal(model(inputs), model.read(inputs, model.gates(inputs) * model.rationale(inputs)))


@pytest.mark.parametrize("gates", ["rl", "cr"])
def test_the_penalty_draws_the_rate_down_once_the_classifier_has_learnt(gates):
    trial, data, model = built(rationale_task(gates))
    model.gate.bias.data = torch.tensor([1.0, 0])[: model.gate_parameters]

    def rate_after(warm_up_until):
        trained, recipe = copy.deepcopy(model), trial.recipe.model_copy(update={"warm_up_until": warm_up_until})
        recipe.fit(trained, data, Training(labelling=0, seed=0, advance=lambda amount: None, validate=lambda: 0))
        return recipe.measure(trained, data, 0)["selection_rate"]

    assert rate_after(warm_up_until=9) < 0.4 and rate_after(warm_up_until=9) != rate_after(warm_up_until=0)


@pytest.mark.parametrize(
    ("rate", "empty", "reason"),
    [(0.11, 0.05, None), (0.1, 0.48, "empty selections is 0.480"), (0.12, 0, "must be from 0.09 to 0.11")],
)
def test_a_rationale_model_is_certified_only_if_it_selects(rate, empty, reason):
    labels, measured = [0, 1] * 50, {"selection_rate": rate, "share_of_empty_selections": empty}
    limits = rationale_task("cr").trials[0].recipe.limits
    outcomes = dict.fromkeys(["labels", "predictions", "swapped_labels", "swapped_predictions"], labels)
    findings = Findings(**outcomes, candidates=0, confirmed=(), measurements={})
    found = certify(findings, 0.5, 0.9, Certificate.of_checks(100, measured, limits))
    assert found.certified == (reason is None) and (reason or "") in (found.reason or "")
    assert _follows(found) and not _follows(found.model_copy(update={"certified": not found.certified}))


def test_long_texts_in_pieces_give_the_same_states():
    torch.manual_seed(0)
    network, inputs = BiLstm(3, 4), torch.randn(130, 140, 3)
    mask = torch.arange(140) < torch.randint(1, 141, (130, 1))
    torch.testing.assert_close(network(inputs, mask)[mask], network._states(inputs, mask)[mask])


def test_sub_word_scores_land_on_their_words(transformer_task):
    trial, _, model = built(transformer_task)
    words = ("the", "café", "n't", "...", "\u0301", "beer", "x" * 40, "lost")
    examples = Examples(content=[words], labels=[], edited=[], regions=[])
    ones = np.ones((1, trial.recipe.inputs(model, examples).shape[1]))
    # Of 48 places, two are special. A lone accent has no token, and the long word is cut short.
    assert trial.recipe.features(model, ones, examples)[0].tolist() == [1, 4, 3, 3, 0, 1, 34, 0]
    (marked,) = trial.recipe.positions(model, [np.arange(8) == 1], examples)
    assert np.array(model.encode(words).tokens)[marked > 0].tolist() == ["c", "##a", "##f", "##e"]


def test_special_tokens_are_reported_apart_and_kept_in_the_baseline(transformer_task):
    def ends(model, inputs, target, *, context):
        for other in (context.baseline, context.background):
            assert other.shape[1:] == inputs.shape[1:] and (other[:, [0, -1]] == inputs[:, [0, -1]]).all()
        assert torch.equal(context.embed(context.token_ids), inputs) and context.tokens[0][0] == "[CLS]"
        return torch.tensor([[3.0, 1, *[0] * (inputs.shape[1] - 2)]])

    trial = transformer_task.trials[0]
    short = trial.model_copy(update={"data": trial.data.model_copy(update={"max_words": 8})})  # so that none is cut off
    assert (
        scores(ends, *built(transformer_task.model_copy(update={"trials": (short,)})), [0])[0].metrics["attr_special"]
        == 0.75
    )


def test_vectors_from_an_encoder_are_the_mean_of_a_words_pieces(encoder, transformer_task):
    _, _, model = built(transformer_task)
    expected = model.embed(torch.tensor(model.encode(["ab"]).ids[1:-1])).mean(0).detach()
    torch.testing.assert_close(word_vectors(encoder, ["ab"])[0], expected / expected.norm())


def test_cn_and_nc_are_twins_on_the_same_reviews():
    _, data, _ = built("reviews-twins")
    cn, nc = (data.examples("test", range(300), label) for label in (0, 1))
    assert cn.content == nc.content and 0.4 < np.equal(cn.labels, nc.labels).mean() < 0.6
    for words, label, region, other in zip(cn.content, cn.labels, cn.regions, cn.noncorrelating, strict=True):
        assert set(np.array(words)[region]) == {("a", "the")[label]}
        assert region.nonzero()[0].max() < len(words) // 2 <= other.nonzero()[0].min()


def test_the_papers_task_keeps_its_vectors_as_they_are_and_starts_as_xavier_does(tmp_path):
    (tmp_path / "vectors.txt").write_text("the 3 4 0 0\na 0 0 1 0\n")

    def model_of(name):
        task = load_task(name)
        trial = task.trials[0]
        data = trial.data.model_copy(update={"train_size": 100, "validation_size": 10, "test_size": 30})
        small = {"sources": ("reviews",), "trials": (trial.model_copy(update={"data": data}),)}
        return built(task.model_copy(update=small), vectors=tmp_path / "vectors.txt")[2]

    second, third, rationale = map(model_of, ("beer-seeds-paper@2", "beer-seeds-paper", "beer-rates-paper"))
    lengths = [each.embed(torch.tensor(each.encode(["the", "a"]).ids)).norm(dim=1).tolist() for each in (second, third)]
    assert lengths == [pytest.approx([2, 2]), [5, 1]]
    assert second.head.bias.any() and not third.head.bias.any()
    scaled = model_of("beer-seeds-scaled")
    assert scaled.embed(torch.tensor(scaled.encode(["the", "a"]).ids)).norm(dim=1).tolist() == lengths[0]
    assert not scaled.head.bias.any()
    assert third.head.weight.abs().max().item() == pytest.approx((6 / 402) ** 0.5, rel=0.02)
    ids = torch.full((2000,), rationale.encode(["a"]).ids[0])
    assert rationale.embed(ids)[:, 2].all()
    assert (rationale.train().embed(ids)[:, 2] == 0).float().mean() == pytest.approx(0.2, abs=0.04)
