"""The settings of modified images, and the ways to build and train a model on them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from attribution_benchmark import Context
from attribution_benchmark.data import Examples, LabelledData, LocatedSource, ModifiedData, Progress
from attribution_benchmark.models import Cost, Recipe, Training

from ..votes.specs import VotesData
from .interface import ImageModel, InspectedNetwork
from .models.layouts import Tokens, as_map, remark_on

if TYPE_CHECKING:
    from torch import nn

    from ..votes.data import MarkPainter
    from .data import ModifiedImages

_RESNET34_SECONDS_A_PIXEL = 4e-6


class ImageData(LabelledData):
    libraries: ClassVar = ("numpy", "pillow", "torch")

    kind: Literal["images"] = "images"
    revision: Literal[1] = 1
    """Raise it, and the tasks' versions, when the same spec comes to build other pixels."""
    side: int = Field(ge=16, le=1024)
    box: float | None = Field(default=None, gt=0, le=1 / 3)
    """If set, each labelling edits only its own square of this side, placed at random for each input."""
    grouping: str | None = None
    """The source's name for the natural classes."""
    classes: tuple[tuple[str, ...], ...] | None = None
    """Or else, for each natural class, its categories."""
    group: str | None = None
    """A pattern that finds a file's group, such as a patient, in its path; or a column. Splits keep groups whole."""
    train_size: int | None = None
    margin: int = Field(default=0, ge=0)
    """Spare pixels on each edge, for the random crops that training takes before the edit."""
    pad: bool | None = None
    """Whether to keep the whole of each image, on black, in place of its central square."""
    label_column: str | None = None

    def build(self, source: LocatedSource, progress: Progress) -> ModifiedData:
        from .data import ModifiedImages
        from .pool import Wanted, load_pool

        decoded, count = self.side + 2 * self.margin, self.labellings[0].classes
        wanted = Wanted(
            decoded, count, self.grouping, self.classes, self.group, self.train_size, bool(self.pad), self.label_column
        )
        pool = load_pool(source, wanted, progress)
        return ModifiedImages(source, pool, self.labellings, seed=self.seed, margin=self.margin, box=self.box)


class ImageVotes(VotesData):
    libraries: ClassVar = ImageData.libraries

    kind: Literal["image-votes"] = "image-votes"
    revision: Literal[1] = 1
    side: int = Field(ge=16, le=1024)
    box: float = Field(gt=0, le=1 / 3)
    """The side of a mark's box, as a fraction of the image's."""
    margin: int = Field(ge=0)
    group: str | None = None
    train_size: int | None = None
    pad: bool | None = None

    def painter(self, source: LocatedSource, progress: Progress) -> MarkPainter:
        from .data import MarkedImages
        from .pool import Wanted, load_pool

        wanted = Wanted(self.side + 2 * self.margin, 2, None, None, self.group, self.train_size, bool(self.pad))
        return MarkedImages(source, load_pool(source, wanted, progress), self.marks, self.margin, self.box)


class ImageRecipe(ImageModel, Recipe):
    trains_in_bfloat16: ClassVar[bool] = True
    """Where the device suits it."""


class OneCycle(ImageRecipe):
    """AdamW for one cycle, on labels and edits drawn afresh at every step."""

    steps: int = 300
    batch: int = 32
    rate: float = 3e-3
    fresh_statistics: bool | None = None
    """Whether batch-norm statistics are taken afresh for each checkpoint, and at the end."""

    @property
    def refreshes_statistics(self) -> bool:
        return bool(self.fresh_statistics)

    def fit(self, model: nn.Module, data: ModifiedImages, training: Training) -> None:
        from .training import fit_one_cycle

        settings = self.model_dump(include={"steps", "batch", "rate"})
        fit_one_cycle(
            model,
            data,
            training,
            self.encoding(),
            checkpoints=bool(self.checkpoints),
            fresh_statistics=self.refreshes_statistics,
            **settings,
        )


class SmallResNet(OneCycle):
    kind: Literal["small-resnet"] = "small-resnet"

    @property
    def description(self) -> str:
        return "small ResNet"

    @property
    def batch_budget(self) -> int:
        return 50

    def cost(self, data: ImageData) -> Cost:
        return Cost(2.4e-7 * data.side**2, self.steps * self.batch, 0.3)

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        from .models.built_in import small_resnet

        return small_resnet(data.classes(labelling))


class HeadedResNet(SmallResNet):
    """For votes: the small ResNet, with a hidden layer in each of its heads."""

    kind: Literal["small-resnet-heads"] = "small-resnet-heads"  # type: ignore[assignment]

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        from .models.built_in import headed_resnet

        return headed_resnet(data.classes(labelling) // 2)


class SmallViT(OneCycle):
    channels_last: ClassVar = False

    kind: Literal["small-vit"] = "small-vit"
    across: int = 8
    """The patches along a side."""
    layers: int = 3
    rate: float = 2e-3
    random_head: bool | None = None
    """torchvision's head starts at zero, so that two classes' logits stay exact opposites."""

    @property
    def description(self) -> str:
        return "small vision transformer"

    @property
    def provides(self) -> frozenset[str]:
        return frozenset({"spatial-layer", "attention", "self-attention"})

    @property
    def remarks(self) -> tuple[str, ...]:
        return (remark_on(self._layer, "tokens"),)

    @property
    def batch_budget(self) -> int:
        return 50

    @property
    def _layer(self) -> str:
        """The patches that leave the last block feed nothing."""
        return f"encoder.layers.encoder_layer_{self.layers - 1}.ln_1"

    def cost(self, data: ImageData) -> Cost:
        return Cost(6e-6 * self.layers * self.across**2, self.steps * self.batch, 0.5)

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        from .models.built_in import small_vit

        model = small_vit(data.classes(labelling), data.side, data.side // self.across, self.layers)
        if self.random_head:
            model.heads.head.reset_parameters()
        return model

    def feature_layer(self, model: nn.Module) -> nn.Module:
        return model.get_submodule(self._layer)

    def context(self, model: nn.Module, examples: Examples, background: Examples) -> Context:
        from .models.attention import with_patches

        context = replace(super().context(model, examples, background), as_map=partial(as_map, "tokens", 0))
        return with_patches(context, model, self.layers, self.across, Tokens(before=1, readout=0))


class ResNet34(ImageRecipe):
    """The paper's: Adam on one fixed dataset, with no augmentation, until validation accuracy is high."""

    kind: Literal["resnet34"] = "resnet34"
    epochs: int = 50
    batch: int = 128
    rate: float = 1e-3
    stop_above: float = 0.97
    bar: float | None = None
    """The certificate's, if it is not 90%."""

    @property
    def description(self) -> str:
        return "ResNet-34"

    def cost(self, data: ImageData) -> Cost:
        """A guess of ten epochs: stopping decides."""
        return Cost(_RESNET34_SECONDS_A_PIXEL * data.side**2, 2000 * min(self.epochs, 10), 85)

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        from .models.built_in import resnet34

        return resnet34(data.classes(labelling))

    def fit(self, model: nn.Module, data: ModifiedImages, training: Training) -> None:
        from ..shared.training import Stopping
        from .training import fit_until_accurate

        stopping = Stopping(self.epochs, self.stop_above, self.bar or 0.9, data.size("validation"))
        fit_until_accurate(model, data, training, self.encoding(), stopping=stopping, batch=self.batch, rate=self.rate)


class OwnModel(InspectedNetwork, OneCycle):
    """The model that a task file names."""

    kind: Literal["own"] = "own"
    has_weights: bool
    pretrained: bool

    @property
    def refreshes_statistics(self) -> bool:
        """Many models average so slowly that one cycle leaves them far behind."""
        return True

    def cost(self, data: ImageData) -> Cost:
        """As for ResNet-34."""
        return Cost(_RESNET34_SECONDS_A_PIXEL * data.side**2, self.steps * self.batch, 85)

    def build(self, data: ModifiedImages, labelling: int) -> nn.Module:
        from .models.own import network_named

        weights = data.source.companion("weights").path if self.has_weights else None
        network = network_named(self.name, classes := data.classes(labelling), weights, pretrained=self.pretrained)
        return self.wrapped(network, classes)
