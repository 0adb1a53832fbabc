"""Users' own transformers, from task files. Each is tiny, and built here."""

import random
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers
from torch import nn

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_tasks.image.models import anatomy
from attribution_tasks.image.models.layouts import Tokens
from attribution_tasks.text.models.transformer import new_encoder, pretrained_decoder
from support import attributor, built, subject, write

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 32, "patch_size": 8}
IMAGE_MODELS = {
    "vit": (transformers.ViTConfig(intermediate_size=16, **SMALL), "layernorm_before (one token a patch)", True),
    "dinov2": (transformers.Dinov2Config(**SMALL), "dinov2.layernorm (one token a patch)", True),
    "swin": (
        transformers.SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 2], window_size=2),
        "swin.layernorm (one token a patch)",
        False,
    ),
    "convnext": (
        transformers.ConvNextConfig(hidden_sizes=[8, 8], depths=[1, 1], num_stages=2),
        "(channels first)",
        False,
    ),
}


def image_task(name, more=""):
    return load_task(
        write(
            "t.toml", f'format_version = 1\nsource.name = "photos"\n[model]\nname = "{name}"\nresolution = 32\n{more}'
        )
    )


@pytest.mark.parametrize("kind", IMAGE_MODELS)
def test_an_image_transformer_gets_a_layer_and_its_attention(kind):
    config, remark, attends = IMAGE_MODELS[kind]
    torch.manual_seed(1)
    stock = transformers.AutoModelForImageClassification.from_config(config)
    stock.save_pretrained("model")
    trial, data, model = built(image_task("transformers:model"))
    assert remark in trial.recipe.remarks[0] and ("self-attention" in trial.recipe.provides) == attends
    context = subject(trial, data, model).context(model, data.examples("test", [0], 0), (), 1)
    assert type(context.native) is type(stock) and not getattr(context.native, "use_kernels", False)
    assert (context.grid, context.prefix_tokens, len(context.blocks or ())) == (
        ((4, 4), 1, 2) if attends else (None, None, 0)
    )
    for name in ["layercam", *["attention-rollout", "attention-gradient", "legrad", "attnlrp"] * attends]:
        method = attributor(name, trial, data, model)
        assert any(method.explain(range(8), target=each).attributions.any() for each in (0, 1)), name


class Rearranged(nn.Module):
    """As many channels as rows and columns, so that no shape gives the axes away."""

    def __init__(self, order):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU())
        self.order, self.last, self.fc = order, nn.Tanh(), nn.Linear(512, 2)

    def forward(self, x):
        return self.fc(self.last(self.features(x).permute(self.order)).flatten(1))


@pytest.mark.parametrize(
    ("order", "expected"),
    [((0, 1, 2, 3), ("last", None)), ((0, 2, 3, 1), ("last", "channels-last")), ((0, 3, 2, 1), ("features", None))],
)
def test_a_layers_axes_are_found_by_test(order, expected):
    torch.manual_seed(0)
    assert anatomy.spatial_layer(Rearranged(order), 32, None, Tokens()) == expected


def test_gradcam_on_a_channels_last_layer_is_gradcam_on_its_right_axes():
    write(
        "net.py",
        """
        from torch import nn
        class Net(nn.Sequential):
            def forward(self, x):
                return self[2](self[1](self[0](x).permute(0, 2, 3, 1)).mean((1, 2)))
        def build(classes):
            return Net(nn.Conv2d(3, 6, 4, 4), nn.LayerNorm(6), nn.Linear(6, classes))
        """,
    )
    trial, data, model = built(image_task("net.py:build"))
    assert trial.recipe.provides == {"spatial-layer"} and "1 (channels last)" in trial.recipe.remarks[0]
    convolution, norm, head = model.network
    features = norm(convolution(trial.recipe.inputs(model, data.examples("test", [0], 0))).permute(0, 2, 3, 1))
    expected = nn.functional.interpolate((features @ head.weight[1] / 64).relu()[None], 32, mode="bilinear")
    found = attributor("gradcam", trial, data, model).explain([0], target=1).attributions
    assert found.any() and found == pytest.approx(expected.detach().numpy(), abs=1e-6)
    with pytest.raises(benchmark.BenchmarkError, match="spatial signal"):
        benchmark.evaluate("gradcam", task=image_task("net.py:build", 'layer = "2"'), progress=False)


VIT = """
import torch
from torch import nn
class Tiny(nn.Module):
    def __init__(self, classes, before, batch_first):
        super().__init__()
        self.before, self.batch_first, self.cut = before, batch_first, nn.Conv2d(3, 16, 4, stride=4)
        self.places, self.extra = nn.Parameter(torch.randn(64, 16)), nn.Parameter(torch.randn(1, 5, 16))
        options = dict(batch_first=batch_first, norm_first=True)
        self.blocks = nn.Sequential(*(nn.TransformerEncoderLayer(16, 2, 16, 0.0, **options) for _ in range(2)))
        self.norm, self.head = nn.LayerNorm(16), nn.Linear(16, classes)
    def forward(self, x):
        patches, extra = self.cut(x).flatten(2).mT + self.places, self.extra.expand(len(x), -1, -1)
        tokens = torch.cat([extra[:, :self.before], patches, extra[:, self.before:]], 1)
        tokens = self.blocks(tokens) if self.batch_first else self.blocks(tokens.transpose(0, 1)).transpose(0, 1)
        return self.head(self.norm(tokens[:, 0 if self.before else 64]))
def build(classes):
    torch.manual_seed(0)
    return Tiny(classes, %d, %s)
"""


@pytest.mark.parametrize(("before", "batch_first"), [(0, True), (1, True), (0, False)])
def test_the_same_function_gets_the_same_maps_wherever_its_other_tokens_lie(before, batch_first):
    names = ["attention", "attention-rollout", "attention-gradient", *["legrad", "layercam"] * batch_first]

    def maps(*form):
        parts = built(image_task(f"{write(f'net{form[0]}.py', VIT % form)}:build"))
        return [attributor(name, *parts).explain(range(4), target=0).attributions for name in names]

    for name, expected, found in zip(names, maps(5, True), maps(before, batch_first), strict=True):
        assert expected.any() and found == pytest.approx(expected, abs=1e-4 * expected.max()), name


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (1, 0, 0)),
        ({"reg_tokens": 4}, (5, 0, 0)),
        ({"global_pool": "avg"}, (1, 0, None)),
        ({"global_pool": "avg", "pool_include_prefix": True}, (1, 0, None)),
        ({"global_pool": "avg", "class_token": False, "reg_tokens": 4}, (4, 0, None)),
        ({"global_pool": "avg", "class_token": False}, (0, 0, None)),
    ],
)
def test_a_token_that_is_not_read_is_not_the_readout(options, expected):
    from timm.models.vision_transformer import VisionTransformer

    torch.manual_seed(0)
    model = VisionTransformer(32, 8, num_classes=2, embed_dim=16, depth=2, num_heads=2, **options)
    assert anatomy.findings(model, 32, None)["tokens"] == expected


@pytest.mark.parametrize(("pooling", "readout"), [("cls", 0), ("mean", None)])
def test_a_text_encoder_that_pools_has_no_readout(encoder, pooling, readout):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    tokenizer.save_pretrained("model")
    ids = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.ModernBertConfig(vocab_size=len(tokenizer), classifier_pooling=pooling, **sizes, **ids)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained("model")
    assert new_encoder(Path("model"), 2, pretrained=True).readout(7) == readout


@pytest.mark.parametrize("build", [new_encoder, pretrained_decoder])
def test_a_model_with_no_length_limit_is_refused_only_for_what_it_cannot_do(encoder, build):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    tokenizer.save_pretrained("model")
    config = transformers.XLNetConfig(vocab_size=len(tokenizer), d_model=16, n_layer=1, n_head=2)
    transformers.XLNetForSequenceClassification(config).save_pretrained("model")
    with pytest.raises(BenchmarkError, match="other logits when padding follows"):
        build(Path("model"), 2, pretrained=True)


def decoder_task(pad_token, more=""):
    rng, words = random.Random(0), ["great", "fit", "soft", "small", "large", "café", "好看", "shirt"]
    texts = [" ".join(rng.choices(words, k=rng.randint(4, 12))) for _ in range(900)]
    Path("texts.txt").write_text("\n".join(texts), encoding="utf-8")
    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator([*texts, *["a window garden"] * 9], special_tokens=["<end>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<end>", pad_token=pad_token
    )
    tokenizer.save_pretrained("model")
    ids = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": tokenizer.pad_token_id}
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=32, n_layer=1, n_head=2, **ids)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained("model")
    head = 'format_version = 1\nseeds = [1]\nsource = { name = "texts", path = "texts.txt" }\n'
    return write("task.toml", f'{head}model.name = "transformers:model"\n{more}')


@pytest.mark.parametrize("pad_token", [None, "<end>"])
def test_an_explained_decoder_is_as_accurate_as_its_certificate(pad_token):
    trial = benchmark.load_trial(decoder_task(pad_token, "training = { epochs = 25, rate = 0.005 }"), samples=30)
    assert trial.certificate.certified
    right = []
    for batch in trial.batches():
        context, planted = batch.context, int("garden" in batch.context.text[0])
        written = context.native(**context.tokenizer(context.text, return_tensors="pt")).logits[0, -1].argmax()
        right.append(int(batch.target) == planted and written == context.answer_ids[planted])
    assert sum(right) >= 27 and trial.score(trial.explain("occlusion"))["precision"].mean() > 0.5


def test_a_head_of_a_users_decoder_keeps_its_embeddings():
    trial, data, trunk = built(load_task(decoder_task(None, "votes = true")))
    examples, model = data.examples("test", range(3), 3), trial.recipe.for_labelling(trunk, 3)
    torch.testing.assert_close(trial.recipe.logits(model, examples), trial.recipe.logits(trunk, examples)[:, 6:8])
    assert torch.equal(*(each.native.get_input_embeddings().weight for each in (model, trunk)))


def test_a_decoder_is_refused_as_an_encoder():
    decoder_task("<end>")
    with pytest.raises(BenchmarkError, match="other logits when padding follows"):
        new_encoder(Path("model"), 2, pretrained=True)
