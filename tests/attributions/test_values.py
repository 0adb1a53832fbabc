"""That each method computes what it claims, and avoids its library's traps."""

from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pytest
import shap
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import LayerGradCam, Lime, NoiseTunnel, Occlusion, Saliency
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from torch import nn

from attribution_benchmark import Context
from attribution_benchmark._base import registry
from attribution_methods._common import in_batches
from attribution_methods.hsic import dependence
from attribution_tasks.image.resnet34 import resnet34
from attribution_tasks.image.small_resnet import small_resnet
from attribution_tasks.text.modality import TEXTS
from support import PROBES, attributor, built, measured, subject

WEIGHTS = torch.arange(1.0, 13)
INPUT = torch.tensor([[12.0, *[1] * 11]])


def call(name, model, inputs, target, background=None, **parameters):
    function = registry.load("method", name)
    zeros = torch.zeros_like(inputs)
    context = Context(
        background=zeros if background is None else background,
        baseline=zeros,
        seeds=tuple(range(len(inputs))),
        batch_size=50,
    )
    if name not in ("gradient", "input-x-gradient", "guided-backprop"):
        parameters["context"] = context
    return torch.as_tensor(function(model, inputs.clone(), torch.tensor(target), **parameters)).detach()


@pytest.fixture
def linear():
    model = nn.Linear(12, 3, bias=False)
    model.weight.data = torch.stack([torch.zeros(12), WEIGHTS, -2 * WEIGHTS])
    return model


@pytest.mark.parametrize(
    "name",
    [
        "gradient",
        "smoothgrad",
        "input-x-gradient",
        "integrated-gradients",
        "deeplift",
        "occlusion",
        "shap",
        "kernel-shap",
        "leverage-shap",
    ],
)
def test_on_a_linear_model_the_scores_are_those_worked_on_paper(name, linear):
    found = call(name, linear, INPUT.repeat(2, 1), [1, 2]).numpy()
    times_input = name not in ("gradient", "smoothgrad")
    expected = (WEIGHTS * INPUT[0] if times_input else WEIGHTS).numpy()
    assert found[0] == approx(expected, rel=1e-3)
    assert found[1] == approx(-2 * expected, rel=1e-3)
    # The weights sum to 78. Times the input, feature 0 has 12 of 89, and ties with feature 11 for the top.
    scores = measured(np.abs(found[0]).round(3), np.arange(12) == 0).metrics
    assert (scores["attr"], scores["precision"]) == approx((12 / 89, 0.5) if times_input else (1 / 78, 0), abs=1e-4)


def test_shap_subtracts_the_background(linear):
    assert call("shap", linear, INPUT, [1], torch.ones(5, 12))[0] == approx([11, *[0] * 11], abs=1e-4)


def by_the_shap_library(model, single, target, seed, context):
    explainer = shap.GradientExplainer(model, context.background)
    return torch.from_numpy(explainer.shap_values(single, nsamples=12, rseed=seed)[..., target])


def by_captums_noise_tunnel(model, single, target, seed, context):
    torch.manual_seed(seed)
    return NoiseTunnel(Saliency(model)).attribute(
        single.clone().requires_grad_(),
        nt_samples=12,
        nt_samples_batch_size=context.batch_size,
        stdevs=0.15 * float(single.std(correction=0) if context.tokens else single.max() - single.min()),
        target=target,
        abs=False,
    )


@pytest.mark.parametrize("batch_size", [5, 30])
@pytest.mark.parametrize("task", ["photos", "reviews", "windmill"])
@pytest.mark.parametrize(("name", "library"), [("shap", by_the_shap_library), ("smoothgrad", by_captums_noise_tunnel)])
def test_the_batched_samplers_give_their_libraries_values(name, library, task, batch_size):
    """An input's 12 samples take three passes of 5, or share a pass of 30 with another input's."""
    trial, data, model = built(task)
    examples = data.examples("test", range(min(3, trial.recipe.most_explained)), 0)
    inputs = trial.recipe.inputs(model, examples)
    seeds, target = (7, 2**32 - 1, 0)[: len(inputs)], [1, 0, 1][: len(inputs)]
    context = trial.recipe.context(model, examples, data.examples("validation", range(10), 0))
    context = replace(context, seeds=seeds, batch_size=batch_size)
    found = registry.load("method", name)(model, inputs.clone(), torch.tensor(target), context=context, samples=12)
    for ours, single, predicted, seed in zip(found, inputs, target, seeds, strict=True):
        theirs = library(model, single[None], predicted, seed, context)[0]
        assert (ours - theirs).abs().sum() < 1e-3 * theirs.abs().sum()


def by_captums_lime(model, single, target, seed, context):
    def similarity(original, perturbed, kept, **_):
        return torch.exp(-8 * (1 - kept.float().mean().sqrt()) ** 2)

    torch.manual_seed(seed)
    explainer = Lime(lambda batch: model(batch).softmax(1), SkLearnRidge(), similarity)
    parts, off = context.modality.parts(single, context), context.modality.switched_off(context)
    return explainer.attribute(single, off, target, feature_mask=parts, n_samples=40, perturbations_per_eval=20)


def by_shaps_kernel_explainer(model, single, target, seed, context, samples=40):
    parts = context.modality.parts(single, context)
    count = int(parts.max()) + 1

    @torch.no_grad()
    def logit(kept):
        return model(torch.where(torch.tensor(kept > 0)[:, parts[0]], single, context.baseline[:1]))[:, target].numpy()

    np.random.seed(seed)
    explainer = shap.KernelExplainer(logit, np.zeros((1, count)))
    values = explainer.shap_values(np.ones(count), nsamples=samples + 2 * count, l1_reg=False, silent=True)
    return torch.from_numpy(values)[parts]


def by_captums_occlusion(model, single, target, seed, context):
    window, stride = (context.modality.window(single, share) for share in (0.3, 0.2))
    return Occlusion(model).attribute(single, window, stride, context.baseline, target)


@pytest.mark.parametrize("task", ["photos", "reviews", "windmill"])
@pytest.mark.parametrize(
    ("name", "settings", "library"),
    [
        ("lime", {"samples": 40, "black": True, "coins": True}, by_captums_lime),
        ("kernel-shap", {"samples": 40, "background": 0}, by_shaps_kernel_explainer),
        ("occlusion", {"window": 0.3, "stride": 0.2}, by_captums_occlusion),
    ],
)
def test_the_methods_that_remove_features_give_their_libraries_values(name, settings, library, task):
    trial, data, model = built(task)
    shown = subject(trial, data, model)
    batch = shown.present([3])
    context = shown.context(model, batch.examples, batch.seeds, 16)
    ours = registry.load("method", name)(model, batch.inputs, batch.target, context=context, **settings)
    theirs = library(model, batch.inputs, int(batch.target), batch.seeds[0], context)
    assert (ours - theirs).abs().sum() < 1e-3 * theirs.abs().sum()


@pytest.mark.parametrize("budget", [None, 5, 50])
@pytest.mark.parametrize("name", ["lime", "kernel-shap", "leverage-shap", "occlusion"])
def test_a_prompt_round_a_text_takes_no_passes_and_none_of_its_map(name, budget):
    torch.manual_seed(0)
    head, prompt = nn.Sequential(nn.Flatten(), nn.Linear(36, 8), nn.Tanh(), nn.Linear(8, 2)), torch.randn(1, 30, 3)

    def explained(first, last):
        word_ids = [at - 10 if 10 <= at < 22 else None for at in range(first, last)]
        baseline = prompt.index_fill(1, torch.arange(10, 22), 0)[:, first:last]
        context = Context(background=baseline, baseline=baseline, seeds=(0,), modality=TEXTS, word_ids=[word_ids])
        return registry.load("method", name)(
            lambda inputs: head(inputs[:, 10 - first : 22 - first]),
            prompt[:, first:last],
            torch.tensor([1]),
            context=context,
            budget=budget,
        )

    bare, prompted = explained(10, 22), explained(0, 30)
    assert bare.any() and torch.allclose(prompted, nn.functional.pad(bare, (0, 0, 10, 8)), atol=1e-6)


@given(in_a_word=st.lists(st.booleans(), min_size=1, max_size=12).filter(any))
def test_special_tokens_share_the_number_after_the_last_part(in_a_word):
    single = torch.zeros(1, len(in_a_word), 3)
    word_ids = [place // 2 if is_word else None for place, is_word in enumerate(in_a_word)]
    context = Context(background=single, baseline=single, word_ids=[word_ids])
    parts = TEXTS.parts(single, context)
    count = sum(in_a_word)
    assert parts.shape == (1, len(in_a_word), 1) and TEXTS.count_parts(parts, context) == count
    words = torch.tensor(in_a_word)
    assert parts[0, words, 0].tolist() == list(range(count))
    assert (parts[0, ~words] == count).all()


def test_a_plugin_that_indexes_by_parts_gets_the_built_ins_values_on_a_decoder():
    opened = subject(*built("reviews-decoder"))
    batch = opened.present([0])
    context = opened.context(opened.model, batch.examples, batch.seeds, 16)
    parts = context.modality.parts(batch.inputs, context)
    others = context.word_ids[0].count(None)
    assert others == 2 and context.modality.count_parts(parts, context) == batch.inputs.shape[1] - others
    kept = ~torch.eye(int(parts.max()) + 1, dtype=torch.bool)
    without_each = opened.model(torch.where(kept[:, parts[0]], batch.inputs, context.baseline))
    drops = (opened.model(batch.inputs) - without_each)[:, batch.target[0]].detach()
    built_in = registry.load("method", "occlusion")(opened.model, batch.inputs, batch.target, context=context)
    assert built_in.any() and drops[parts] == approx(built_in[..., :1].numpy(), abs=1e-4)


@given(parts=st.integers(1, 11), samples=st.integers(20, 300))
def test_kernel_shap_lists_and_draws_the_librarys_coalitions(parts, samples):
    torch.manual_seed(parts)
    model, single = nn.Sequential(nn.Linear(parts, 8), nn.Tanh(), nn.Linear(8, 1)), 3 * torch.randn(1, parts)
    context = Context(background=single * 0, baseline=single * 0)
    theirs = by_shaps_kernel_explainer(model, single, 0, 0, context, samples)
    assert call("kernel-shap", model, single, [0], samples=samples) == approx(theirs.numpy(), abs=1e-5)


@pytest.mark.parametrize("features", [None, 3])
def test_on_a_table_kernel_shap_takes_absent_features_from_the_background_as_its_library_does(features):
    torch.manual_seed(0)
    model, (single, background) = (
        nn.Sequential(nn.Linear(9, 8), nn.Tanh(), nn.Linear(8, 1)),
        torch.randn(31, 9).split([1, 30]),
    )
    explainer = shap.KernelExplainer(
        lambda rows: model(torch.tensor(rows).float())[:, 0].detach().numpy(), background[:25].numpy()
    )
    np.random.seed(0)
    selection = features and f"num_features({features})"
    theirs = explainer.shap_values(single.numpy(), nsamples=78, l1_reg=selection or False, silent=True)
    assert call("kernel-shap", model, single, [0], background, samples=60, features=features) == approx(
        theirs, abs=1e-5
    )


def exact_shapley_values(model, single):
    players = single.shape[1]
    kept = torch.tensor(list(product([0.0, 1], repeat=players)))
    worth = dict(zip(map(tuple, kept.tolist()), model(kept * single)[:, 0].tolist(), strict=True))
    return [
        sum(
            (worth[*others[:at], 1, *others[at + 1 :]] - worth[others]) / comb(players - 1, int(sum(others))) / players
            for others in worth
            if not others[at]
        )
        for at in range(players)
    ]


def random_game(players):
    torch.manual_seed(players)
    return nn.Sequential(nn.Linear(players, 8), nn.Tanh(), nn.Linear(8, 1)), 3 * torch.randn(1, players)


@pytest.mark.parametrize("players", range(1, 9))
def test_with_every_coalition_leverage_shap_is_exact(players):
    model, single = random_game(players)
    assert call("leverage-shap", model, single, [0])[0] == approx(exact_shapley_values(model, single), abs=1e-5)


def test_leverage_shap_closes_in_on_the_exact_values_and_always_shares_out_the_whole_gain():
    model, single = random_game(12)
    exact, errors = np.array(exact_shapley_values(model, single)), []
    for samples in (60, 1000):
        found = call("leverage-shap", model, single.repeat(20, 1), [0] * 20, samples=samples).numpy()
        assert found.sum(1) == approx(exact.sum(), abs=1e-5)
        errors.append(np.abs(found - exact).mean() / np.abs(exact).mean())
    assert errors[1] < errors[0] / 3 and errors[1] < 0.05


@given(masks=st.integers(4, 30), seed=st.integers(0, 99))
def test_hsic_is_the_trace_of_its_papers_formula(masks, seed):
    rng = np.random.default_rng(seed)
    kept, outputs = rng.integers(2, size=(masks, 3)), rng.random(masks)
    centring = np.eye(masks) - 1 / masks
    of_outputs = np.exp(-((outputs[:, None] - outputs) ** 2) / (2 * np.median(outputs) ** 2))
    of_cells = [1 + (0.5 - (cell[:, None] - cell) ** 2) for cell in kept.T]
    expected = [np.trace(each @ centring @ of_outputs @ centring) / (masks - 1) ** 2 for each in of_cells]
    assert dependence(kept, outputs) == approx(expected, abs=1e-12)


@given(inputs=st.integers(1, 20), samples=st.integers(1, 60), batch_size=st.integers(1, 200))
def test_batches_hold_each_sample_once_and_keep_to_their_size(inputs, samples, batch_size):
    counts = np.zeros((inputs, samples))
    for some, drawn in in_batches(inputs, samples, batch_size):
        counts[some, drawn] += 1
        assert 0 < counts[some, drawn].size <= batch_size
    assert (counts == 1).all()


def test_lime_keeps_small_weights(linear):
    linear.weight.data /= 1000
    found = call("lime", linear, INPUT, [1])[0]
    assert np.corrcoef(found, WEIGHTS * INPUT[0])[0, 1] > 0.99 and (found > 0).all()


def test_smoothgrad_is_signed_unless_told_otherwise_and_its_noise_goes_by_each_inputs_range():
    class Square(nn.Module):
        def forward(self, x):
            return (x**2 / 2).sum(1, keepdim=True)

    inputs = torch.tensor([[0.0, 1], [0, 10]])
    assert call("smoothgrad", Square(), inputs, [0, 0], samples=2000) == approx(inputs.numpy(), abs=0.1)
    found = call("smoothgrad", Square(), inputs, [0, 0], samples=2000, absolute=True)[:, 0]
    assert found == approx(0.15 * np.sqrt(2 / np.pi) * np.array([1, 10]), rel=0.06)


def test_on_text_smoothgrads_noise_goes_by_the_words_standard_deviation_and_spares_special_tokens():
    seen = []

    def model(points):
        seen.append(points.detach().clone())
        return points.sum((1, 2))[:, None]

    vectors = torch.tensor([[[50.0, -50], [1, 5], [5, 1], [50, 0]]])  # the words' values have a deviation of 2
    context = Context(
        background=vectors,
        baseline=vectors,
        seeds=(0,),
        batch_size=500,
        tokens=[["[CLS]", "dark", "beer", "[SEP]"]],
        word_ids=[[None, 0, 1, None]],
    )
    registry.load("method", "smoothgrad")(model, vectors, torch.tensor([0]), context=context, samples=2000)
    noise = torch.cat(seen) - vectors
    assert noise.std((0, 2)).tolist() == approx([0, 0.15 * 2, 0.15 * 2, 0], rel=0.05)


@pytest.mark.parametrize("make", [small_resnet, resnet34])
@pytest.mark.parametrize(
    ("name", "parameters", "tolerance"), [("deeplift", {}, 1e-3), ("integrated-gradients", {"steps": 200}, 0.05)]
)
def test_completeness(make, name, parameters, tolerance):
    torch.manual_seed(0)
    model = make(2)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.normal_(module.bias, std=0.3)
    inputs = torch.randn(1, 3, 32, 32) + 1
    model.eval()
    gap = (model(inputs) - model(inputs * 0))[0, 1].item()
    assert call(name, model, inputs, [1], **parameters).sum().item() == approx(gap, rel=tolerance)


def test_deeplift_through_max_pooling_does_not_depend_on_the_batch():
    """Where an input equals its baseline, Captum's rule takes the gradient of the batch's first input."""
    torch.manual_seed(0)
    model, inputs = resnet34(2).eval(), torch.randn(3, 3, 32, 32)
    inputs[..., :16] = 0
    among_others, alone = call("deeplift", model, inputs, [0, 1, 1])[2], call("deeplift", model, inputs[2:], [1])[0]
    assert (among_others - alone).abs().sum() < 1e-3 * alone.abs().sum()


@pytest.mark.parametrize(("name", "calls"), [("gradient", 1), ("deeplift", 2), ("shap[samples=7]", 7), ("edges", 0)])
def test_model_calls_count_every_input_that_passes(name, calls):
    counting = attributor(name, *built("photos"))
    assert counting.explain(range(3)).spent.model_calls == 3 * calls


def test_the_class_activation_maps_are_their_libraries():
    trial, data, model = built("photos")
    inputs, layer = trial.recipe.inputs(model, data.examples("test", [0], 0)), model.layer4[-1]
    grad, layered = (
        attributor(name, trial, data, model).explain([0], target=1).attributions for name in ("gradcam", "layercam")
    )
    coarse = LayerGradCam(model, layer).attribute(inputs, 1, relu_attributions=True).detach()
    assert grad.any() and grad == approx(nn.functional.interpolate(coarse, 64, mode="bilinear").numpy(), abs=1e-6)
    library = pytest.importorskip("pytorch_grad_cam", exc_type=ImportError)
    with library.LayerCAM(model, [layer]) as cam:
        theirs = cam(inputs, [lambda logits: logits[1]])
    assert (layered[0] - layered.min()) / np.ptp(layered) == approx(theirs, abs=1e-3)


def gradcam_plus_plus_of(model, inputs):
    context = Context(background=inputs, baseline=inputs, layer=model[1])
    return registry.load("method", "gradcam-plus-plus")(model, inputs, torch.tensor([1]), context=context)[0]


def small_convolutional_network(scale):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 4, 1), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 3 * 3, 2))
    model[3].weight.data *= scale
    return model, torch.randn(1, 3, 3, 3)


@pytest.mark.parametrize("scale", [1, 1e-3])
def test_gradcam_plus_plus_is_its_papers_formula_in_the_derivatives_of_the_exponential_score(scale):
    model, inputs = small_convolutional_network(scale)
    found = gradcam_plus_plus_of(model, inputs)
    activations = model.double()[:2](inputs.double()).detach().flatten()

    def score(flat):
        return model[3](flat)[1].exp()

    first = torch.func.jacrev(score)
    second = torch.func.jacrev(first)
    third = torch.func.jacrev(second)
    places = torch.arange(len(activations))
    seconds = second(activations)[places, places].reshape(4, 9)
    thirds = third(activations)[places, places, places].reshape(4, 9)
    channels = activations.reshape(4, 9)
    alphas = seconds / (2 * seconds + channels.sum(1, keepdim=True) * thirds)
    weights = (alphas * first(activations).reshape(4, 9).relu()).sum(1)
    expected = (weights @ channels / score(activations)).detach()
    assert expected.any() and found.flatten() == approx(expected.numpy(), rel=1e-4)


def test_gradcam_plus_plus_is_its_librarys_where_gradients_are_larger_than_its_epsilon():
    library = pytest.importorskip("pytorch_grad_cam", exc_type=ImportError)
    model, inputs = small_convolutional_network(10)
    ours = gradcam_plus_plus_of(model, inputs).numpy()
    with library.GradCAMPlusPlus(model, [model[1]]) as cam:
        theirs = cam(inputs, [lambda logits: logits[1]])
    assert (ours - ours.min()) / np.ptp(ours) == approx(theirs, abs=1e-3)


class Corners(nn.Module):
    """Class 1 counts the top left corner three times, and the bottom right once."""

    def forward(self, x):
        logit = 3 * x[..., 4:12, 4:12].mean((1, 2, 3)) + x[..., 20:28, 20:28].mean((1, 2, 3))
        return torch.stack([0 * logit + 2, logit], dim=1)


def test_rise_is_the_mean_probability_under_the_masks_that_show_a_place():
    """So even a model that ignores its input gets a map that is not zero."""
    ignores = nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 2))
    ignores[1].weight.data[:], ignores[1].bias.data = 0, torch.tensor([0.2, 0.8]).log()
    published, centred = (
        call(name, ignores, torch.ones(1, 3, 32, 32), [1], samples=4000) for name in ("rise", "rise-centred")
    )
    assert published == approx(0.8, abs=0.05) and centred == approx(0, abs=1e-6)


def test_centred_rise_ranks_places_by_their_weight_and_zero_means_irrelevant():
    (found,) = call("rise-centred", Corners(), torch.ones(1, 3, 32, 32), [1], samples=3000)
    heavy, light, unused = found[4:12, 4:12].mean(), found[20:28, 20:28].mean(), found[4:12, 20:28].mean()
    assert heavy / light == approx(3, rel=0.3) and abs(unused) < 0.1 * heavy


@pytest.mark.parametrize("name", ["rise", "hsic", "lime", "kernel-shap", "leverage-shap", "occlusion"])
def test_a_method_that_removes_features_fills_with_the_baseline(name):
    seen = []
    model = Corners()
    model.register_forward_pre_hook(lambda module, given: seen.append(given[0].clone()))
    trial, data, built_model = built("photos")
    context = subject(trial, data, built_model).context(built_model, data.examples("test", [0], 0), (0,), 50)
    context = replace(context, baseline=torch.full((1, 3, 32, 32), 2.0))
    registry.load("method", name)(model, torch.ones(1, 3, 32, 32), torch.tensor([1]), context=context, budget=50)
    assert (torch.cat(seen).min(), torch.cat(seen).max()) == approx((1, 2), abs=1e-6)


def test_an_extremal_mask_has_its_area_and_keeps_what_counts_most():
    image = torch.zeros(1, 3, 32, 32)
    image[..., 4:12, 4:12] = image[..., 20:28, 20:28] = image[..., 4:12, 20:28] = 3
    mask = call("extremal-perturbation", Corners(), image, [1], areas=[0.1])[0, 0]
    assert mask.mean() == approx(0.1, abs=0.03) and mask[4:12, 4:12].mean() > 0.8 and mask[4:12, 20:28].mean() < 0.1


def test_lrp_conserves_the_logit_where_no_bias_takes_a_share():
    torch.manual_seed(0)
    model, inputs = small_resnet(2).eval(), torch.randn(2, 3, 32, 32)
    nn.init.zeros_(model.fc.bias)
    found = registry.load("method", "lrp")(model, inputs.clone(), torch.tensor([0, 1]))
    assert found.sum((1, 2, 3)).tolist() == approx(model(inputs).diag().tolist(), rel=0.01)


def test_gradcam_is_never_negative_and_superpixels_scale():
    trial, data, model = built("photos")
    maps = attributor("gradcam[bicubic=True]", trial, data, model).explain(range(8), target=0).attributions
    others = attributor("gradcam[bicubic=True]", trial, data, model).explain(range(8), target=1).attributions
    assert min(maps.min(), others.min()) == 0 < max(maps.max(), others.max())
    examples = data.examples("test", range(8), 0)
    context = subject(trial, data, model).context(model, examples, (), 1)
    counts = [
        int(context.modality.parts(single[None], context).max()) + 1 for single in trial.recipe.inputs(model, examples)
    ]
    assert min(counts) >= 15 and max(counts) <= 150


def test_rollout_is_a_distribution_and_attention_is_the_last_layers(transformer_task):
    trial, data, model = built(transformer_task)
    layers = model.attentions(trial.recipe.inputs(model, data.examples("test", [0], 0)))[0].mean(1).detach()
    half = (layers + torch.eye(layers.shape[-1])) / 2
    for name, expected in {"attention": layers[1, 0], "attention-rollout": (half[1] @ half[0])[0]}.items():
        found = attributor(name, trial, data, model).explain([0]).attributions.ravel()
        assert found == approx(expected.numpy(), abs=1e-6) and found.sum() == approx(1)


def test_pruning_keeps_the_prediction_with_fewer_words():
    trial, data, model = built(PROBES["text-rationale"])
    whole, pruned = (attributor(name, trial, data, model).explain([0]) for name in ("rationale", "rationale-pruned"))
    assert (
        0 < pruned.attributions.sum() < whole.attributions.sum() and (pruned.attributions <= whole.attributions).all()
    )
    logits = model.classify(trial.recipe.inputs(model, whole.examples), torch.tensor(pruned.attributions[..., 0] > 0))
    assert logits.argmax(1).tolist() == whole.targets
