"""That each method computes what it claims, and avoids its library's traps."""

from dataclasses import replace

import numpy as np
import pytest
import shap
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import LayerGradCam, Lime, NoiseTunnel, Saliency
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from torch import nn

from attribution_benchmark import Context
from attribution_benchmark._base import registry
from attribution_methods._common import passes
from attribution_tasks.image.models.built_in import resnet34, small_resnet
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
    ],
)
def test_on_a_linear_model_the_scores_are_those_worked_on_paper(name, linear):
    found = call(name, linear, INPUT.repeat(2, 1), [1, 2]).numpy()
    times_input = name not in ("gradient", "smoothgrad")
    expected = (WEIGHTS * INPUT[0] if times_input else WEIGHTS).numpy()
    assert found[0] == approx(expected, rel=1e-3)
    assert found[1] == approx((2 if name == "smoothgrad" else -2) * expected, rel=1e-3)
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
        stdevs=0.15 * float(single.max() - single.min()),
        target=target,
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


@pytest.mark.parametrize("task", ["photos", "reviews", "windmill"])
@pytest.mark.parametrize(("name", "library"), [("lime", by_captums_lime), ("kernel-shap", by_shaps_kernel_explainer)])
def test_the_batched_regressions_give_their_libraries_values(name, library, task):
    trial, data, model = built(task)
    shown = subject(trial, data, model)
    batch = shown.present([3])
    context = shown.context(model, batch.examples, batch.seeds, 16)
    ours = registry.load("method", name)(model, batch.inputs, batch.target, context=context, samples=40)
    theirs = library(model, batch.inputs, int(batch.target), batch.seeds[0], context)
    assert (ours - theirs).abs().sum() < 1e-3 * theirs.abs().sum()


@given(parts=st.integers(1, 11), samples=st.integers(20, 300))
def test_kernel_shap_lists_and_draws_the_librarys_coalitions(parts, samples):
    torch.manual_seed(parts)
    model, single = nn.Sequential(nn.Linear(parts, 8), nn.Tanh(), nn.Linear(8, 1)), 3 * torch.randn(1, parts)
    context = Context(background=single * 0, baseline=single * 0)
    theirs = by_shaps_kernel_explainer(model, single, 0, 0, context, samples)
    assert call("kernel-shap", model, single, [0], samples=samples) == approx(theirs.numpy(), abs=1e-5)


@given(inputs=st.integers(1, 20), samples=st.integers(1, 60), batch_size=st.integers(1, 200))
def test_passes_hold_each_sample_once_and_keep_to_the_budget(inputs, samples, batch_size):
    counts = np.zeros((inputs, samples))
    for some, drawn in passes(inputs, samples, batch_size):
        counts[some, drawn] += 1
        assert 0 < counts[some, drawn].size <= batch_size
    assert (counts == 1).all()


def test_lime_keeps_small_weights(linear):
    linear.weight.data /= 1000
    found = call("lime", linear, INPUT, [1])[0]
    assert np.corrcoef(found, WEIGHTS * INPUT[0])[0, 1] > 0.99 and (found > 0).all()


def test_smoothgrad_takes_absolute_values_first_and_noise_by_each_inputs_range():
    class Square(nn.Module):
        def forward(self, x):
            return (x**2 / 2).sum(1, keepdim=True)

    inputs = torch.tensor([[0.0, 1], [0, 10]])
    found = call("smoothgrad", Square(), inputs, [0, 0], samples=2000)[:, 0]
    assert found == approx(0.15 * np.sqrt(2 / np.pi) * np.array([1, 10]), rel=0.06)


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
    counting.explain(range(3))
    assert counting.model_calls == 3 * calls


def test_the_class_activation_maps_are_their_libraries():
    trial, data, model = built("photos")
    inputs, layer = trial.recipe.inputs(model, data.examples("test", [0], 0)), model.layer4[-1]
    grad, layered = (
        attributor(name, trial, data, model).explain([0], target=1).attributions for name in ("gradcam", "layercam")
    )
    coarse = LayerGradCam(model, layer).attribute(inputs, 1, relu_attributions=True).detach()
    assert grad.any() and grad == approx(nn.functional.interpolate(coarse, 64, mode="bicubic").relu().numpy(), abs=1e-6)
    library = pytest.importorskip("pytorch_grad_cam", exc_type=ImportError)
    with library.LayerCAM(model, [layer]) as cam:
        theirs = cam(inputs, [lambda logits: logits[1]])
    assert (layered[0] - layered.min()) / np.ptp(layered) == approx(theirs, abs=1e-3)


class Corners(nn.Module):
    """Class 1 counts the top left corner three times, and the bottom right once."""

    def forward(self, x):
        logit = 3 * x[..., 4:12, 4:12].mean((1, 2, 3)) + x[..., 20:28, 20:28].mean((1, 2, 3))
        return torch.stack([0 * logit + 2, logit], dim=1)


def test_rise_ranks_places_by_their_weight_and_zero_means_irrelevant():
    (found,) = call("rise", Corners(), torch.ones(1, 3, 32, 32), [1], samples=3000)
    heavy, light, unused = found[4:12, 4:12].mean(), found[20:28, 20:28].mean(), found[4:12, 20:28].mean()
    assert heavy / light == approx(3, rel=0.3) and abs(unused) < 0.1 * heavy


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
    maps = attributor("gradcam", trial, data, model).explain(range(8), target=0).attributions
    others = attributor("gradcam", trial, data, model).explain(range(8), target=1).attributions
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
