"""The speed benchmark's baseline: PNG files on disk, ImageFolder, float32, and one image at a time."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shap
import torch
from captum import attr
from captum._utils.models.linear_model import SkLearnRidge
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from attribution_benchmark import Context
from attribution_benchmark._contracts.examples import ModifiedData, Split

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
Method = Callable[[Tensor, int, int], Any]
"""Of one image, its class and its seed."""


def write_png_files(data: ModifiedData, folder: Path) -> None:
    """From photographs that are already decoded, which favours this pipeline."""
    for split in SPLITS:
        for index in range(data.size(split)):
            example = data.examples(split, [index], 0)
            (file := folder / split / str(example.labels[0]) / f"{index}.png").parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(example.content[0].permute(1, 2, 0).numpy()).save(file)


def train(model: nn.Module, recipe: Any, steps: int, folder: Path, device: torch.device) -> None:
    optimiser = torch.optim.AdamW(model.parameters(), recipe.rate)
    epochs = itertools.repeat(DataLoader(_images(folder / "train"), recipe.batch, shuffle=True, drop_last=True))
    for inputs, labels in itertools.islice(itertools.chain.from_iterable(epochs), steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs.to(device)), labels.to(device)).backward()
        optimiser.step()


@torch.no_grad()
def accuracy(model: nn.Module, batch: int, folder: Path, device: torch.device) -> float:
    batches = DataLoader(_images(folder / "test"), batch)
    right = [model.eval()(inputs.to(device)).argmax(1).cpu() == labels for inputs, labels in batches]
    return float(torch.cat(right).float().mean())


def methods(model: Any, context: Context) -> dict[str, Method]:
    """The libraries' usual calls, at the built-ins' settings."""
    assert context.mean is not None and context.std is not None
    explainer, black = shap.GradientExplainer(model, context.background), -context.mean / context.std

    def smoothgrad(image: Tensor, target: int, seed: int) -> Tensor:
        sigma = 0.15 * float((image.max() - image.min()).detach())
        return attr.NoiseTunnel(attr.Saliency(model)).attribute(image, nt_samples=50, stdevs=sigma, target=target)

    def gradcam(image: Tensor, target: int, seed: int) -> Tensor:
        coarse = attr.LayerGradCam(model, model.layer4[-1]).attribute(image, target, relu_attributions=True)
        return nn.functional.interpolate(coarse, image.shape[2:], mode="bicubic").clamp(min=0)

    def similarity(original: Tensor, perturbed: Tensor, kept: Tensor, **_: Any) -> Tensor:
        return torch.exp(-8 * (1 - kept.float().mean().sqrt()) ** 2)

    def lime(image: Tensor, target: int, seed: int) -> Tensor:
        surrogate = attr.Lime(lambda batch: model(batch).softmax(1), SkLearnRidge(), similarity)
        parts = context.modality.parts(image.detach(), context)
        # Batches of 10, as in the lime package; Captum's default of 1 would be slower.
        return surrogate.attribute(
            image, black.expand_as(image), target, feature_mask=parts, n_samples=200, perturbations_per_eval=10
        )

    def kernel_shap(image: Tensor, target: int, seed: int) -> Tensor:
        parts = context.modality.parts(image.detach(), context)
        count = int(parts.max()) + 1

        @torch.no_grad()
        def logit(coalitions: Any) -> Any:
            batches = torch.from_numpy(coalitions > 0).to(image.device).split(context.batch_size)
            return torch.cat([model(image * kept[:, parts[0]])[:, target] for kept in batches]).cpu().numpy()

        np.random.seed(seed)
        kernel = shap.KernelExplainer(logit, np.zeros((1, count)))
        return kernel.shap_values(np.ones(count), nsamples=200 + 2 * count, l1_reg=False, silent=True)[parts.cpu()]

    def with_defaults(captum_class: Any) -> Method:
        return lambda image, target, seed: captum_class(model).attribute(image, target=target)

    return {
        "gradient": with_defaults(attr.Saliency),
        "smoothgrad": smoothgrad,
        "gradcam": gradcam,
        "lime": lime,
        "shap": lambda image, target, seed: explainer.shap_values(image.detach(), rseed=seed)[..., target],
        "kernel-shap": kernel_shap,
        "input-x-gradient": with_defaults(attr.InputXGradient),
        "integrated-gradients": with_defaults(attr.IntegratedGradients),
        "guided-backprop": with_defaults(attr.GuidedBackprop),
        "deeplift": with_defaults(attr.DeepLift),
    }


def _images(folder: Path) -> Any:
    normalise = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    return datasets.ImageFolder(folder, transforms.Compose([transforms.ToTensor(), normalise]))
