"""`benchmark.evaluate(model=..., dataset=...)`. The models' weights are set by hand, so the right answers are known."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from attribution_manipulations.marks import Tint
from support import PLUGIN, command, sentences, write

SIDE = 16


def evaluate(method, model, dataset, **options):
    return benchmark.evaluate(method, model=model, dataset=dataset, samples=6, progress=False, **options)


def means(evaluation):
    return {row["method"]: row["metrics"]["attr"]["mean"] for row in evaluation.rows if row["status"] == "ok"}


def tinted(photographs, colour=(255, 0, 0), **arguments):
    tint = Tint(colour=colour, opacity=1, bottom=0.25, right=0.25)
    return benchmark.build_dataset("images", path=photographs, manipulation=tint, resolution=SIDE, **arguments)


@pytest.fixture(scope="module")
def images(photographs):
    return tinted(photographs)


def reads_the_corner(leak=0.0, outputs=2):
    """Class 1 if the corner's red is above 0.9. A share `leak` of its gradient lies on one pixel elsewhere."""
    weights = torch.zeros(3, SIDE, SIDE)
    weights[0, :4, :4], weights[0, -1, -1] = (1 - leak) / 16, leak
    linear = nn.Linear(3 * SIDE**2, outputs)
    signs = torch.tensor([-1.0, 1, -1][:outputs])
    linear.weight.data, linear.bias.data = signs[:, None] * weights.flatten(), -0.9 * signs
    return nn.Sequential(nn.Flatten(), nn.Dropout(0.5), linear)


def test_a_model_is_certified_and_explained_as_it_is(images):
    model = reads_the_corner(leak=0.04).train().requires_grad_(False)
    before = copy.deepcopy(model.state_dict())
    evaluation = evaluate(["gradient", write("mine.py", PLUGIN)], model, images, out="run")
    assert means(evaluation)["gradient"] == pytest.approx(0.96)
    assert {"mine", "random", "oracle", "edges", "mean-gradient"} <= means(evaluation).keys()
    assert "its accuracy is 100.0% on 77 test inputs, significantly above p* = 50.0%" in repr(evaluation)
    assert repr(evaluation).startswith("Attr%, precision and recall")
    assert model.training and all(torch.equal(before[name], value) for name, value in model.state_dict().items())
    assert not any(parameter.requires_grad for parameter in model.parameters())

    command("report", "run")
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "The model is certified" in page and "<img" in page and "This repeats it" not in page


class KeepsItsActivations(nn.Sequential):
    def forward(self, inputs):
        self.kept = {"logits": [super().forward(inputs.float())]}
        return self.kept["logits"][0]


def test_a_model_may_keep_its_activations_and_convert_its_input(images):
    model = KeepsItsActivations(*reads_the_corner())
    model(images["test"][0]["input"][None])
    assert means(evaluate(["gradient", "lime"], model, images))["gradient"] == 1


def test_cached_scores_follow_the_weights_and_the_manipulation(images, photographs):
    assert means(evaluate("gradient", reads_the_corner(), images))["gradient"] == 1
    assert means(evaluate("gradient", reads_the_corner(leak=0.02), images))["gradient"] == pytest.approx(0.98)
    (row,) = evaluate("gradient", reads_the_corner(), tinted(photographs, (0, 0, 255))).rows[:1]
    assert (row["status"], row["certified"]) == ("skipped", 0)


def test_a_model_that_does_not_beat_the_bound_is_not_scored(photographs):
    evaluation = evaluate("gradient", reads_the_corner(), tinted(photographs, r=0.99))
    assert means(evaluation) == {}
    assert "not certified, so no method is scored: 100.0% on 77 inputs does not beat the 99%" in repr(evaluation)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (reads_the_corner(outputs=3), {}, "has 3 outputs, and the dataset has 2 classes"),
        (nn.Sequential(nn.Flatten(), nn.Linear(5, 2)), {}, "at a resolution of 16 px"),
        ("timm:resnet18", {}, "Module that you trained on it, not str"),
        (None, {}, "Module that you trained"),
        (reads_the_corner(), {"task": "photos"}, "task does not apply with dataset="),
        (reads_the_corner(), {"model_settings": {"mean": [0.5] * 3}}, "model_settings.mean: no such key"),
    ],
)
def test_what_does_not_fit_the_dataset_is_refused(model, options, cause, images):
    with pytest.raises(BenchmarkError, match=cause):
        evaluate("gradient", model, images, **options)


def test_one_split_is_no_dataset(images):
    with pytest.raises(BenchmarkError, match="all three splits"):
        evaluate("gradient", reads_the_corner(), images["test"])


def test_a_model_of_circles():
    dataset = benchmark.build_dataset("circles", train_size=10)
    linear = nn.Linear(8, 1, bias=False)
    linear.weight.data = dataset["test"][0]["region"].float()[None] + 0.01
    assert means(evaluate("gradient", nn.Sequential(linear, nn.Sigmoid()), dataset))["gradient"] == pytest.approx(
        1.01 / 1.08
    )


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    file = write(tmp_path_factory.mktemp("texts") / "texts.txt", "\n".join(sentences(250)))
    return benchmark.build_dataset("texts", path=file, manipulation="shortcut-word", max_words=30)


class Words(nn.Module):
    """Adds up word vectors. The inserted word's sums to 100, any other's to 1. Subclasses batch in other ways."""

    def __init__(self):
        super().__init__()
        self.places = nn.Embedding(64, 2)
        nn.init.zeros_(self.places.weight)
        vectors = torch.tensor([[0, 0], [0.5, 0.5], [100, 0], [0, 100], [0.5, 0.5], [3, 3]])
        self.embedding = self.layer(vectors)
        self.head = nn.Linear(2, 2, bias=False)
        self.head.weight.data = torch.tensor([[1.0, -1], [-1, 1]])

    def layer(self, vectors):
        return nn.Embedding.from_pretrained(vectors)

    def ids(self, texts):
        return [torch.tensor([{"window": 2, "garden": 3, ".": 4}.get(word, 1) for word in text]) for text in texts]

    def forward(self, texts):
        ids = pad_sequence(self.ids(texts), batch_first=True)
        return self.head((self.places(torch.arange(ids.shape[1])) + self.embedding(ids)).sum(1))


class TimeFirstAndPacked(Words):
    def forward(self, texts):
        packed = pack_padded_sequence(
            self.embedding(pad_sequence(self.ids(texts))), list(map(len, texts)), False, False
        )
        return self.head(nn.utils.rnn.pad_packed_sequence(packed)[0].sum(0))


class FixedLengthWithAClassToken(Words):
    def forward(self, texts):
        ids = [nn.functional.pad(torch.cat([torch.tensor([5]), each]), (0, 40 - len(each))) for each in self.ids(texts)]
        return {"logits": self.head(self.embedding(torch.stack(ids)).sum(1))}


class OneTextAtATime(Words):
    def forward(self, texts):
        return self.head(torch.stack([self.embedding(ids).sum(0) for ids in self.ids(texts)])).softmax(1)


class Bag(Words):
    def layer(self, vectors):
        return nn.EmbeddingBag.from_pretrained(vectors, mode="sum", padding_idx=0)

    def forward(self, texts):
        offsets = torch.tensor([0, *map(len, texts[:-1])]).cumsum(0)
        return self.head(self.embedding(torch.cat(self.ids(texts)), offsets=offsets))


class Counts(Words):
    def forward(self, texts):
        return self.head(torch.tensor([[text.count("window"), text.count("garden")] for text in texts]).float())


class MasksUnknownWords(Words):
    def forward(self, texts):
        ids = pad_sequence(self.ids(texts), batch_first=True)
        return self.head(self.embedding(ids).sum(1)) / (ids > 1).sum(1, keepdim=True).clamp(min=1)


@pytest.mark.parametrize("kind", [Words, TimeFirstAndPacked, FixedLengthWithAClassToken, OneTextAtATime, Bag])
def test_a_text_model_is_explained_at_its_own_word_vectors(kind, texts):
    evaluation = evaluate(["input-x-gradient", "occlusion"], kind(), texts)
    samples = evaluation.to_dataframe(per_sample=True).query("method == 'input-x-gradient'")
    other_words = np.array([len(texts["test"][index]["input"]) - 1 for index in samples["index"]])
    assert samples.attr.tolist() == pytest.approx(100 / (100 + other_words), abs=1e-6)
    assert means(evaluation)["occlusion"] == pytest.approx(1, abs=1e-4)
    assert "word vectors of the layer embedding" in repr(evaluation)


@pytest.mark.parametrize("kind", [Counts, MasksUnknownWords])
def test_a_text_model_without_such_vectors_gets_only_methods_that_remove_words(kind, texts):
    evaluation = evaluate(["gradient", "occlusion", "lime"], kind(), texts)
    rows = {row["method"]: row for row in evaluation.rows}
    assert rows["gradient"]["status"] == "skipped" and "it needs word vectors" in rows["gradient"]["reason"]
    assert rows["occlusion"]["metrics"]["precision"]["mean"] == rows["lime"]["metrics"]["precision"]["mean"] == 1
    with pytest.raises(BenchmarkError, match="No method applies"):
        evaluate("gradient", kind(), texts)


def test_a_transformers_model_is_given_with_its_tokenizer(texts, encoder):
    import transformers

    model = transformers.AutoModelForSequenceClassification.from_pretrained(encoder)
    pair = model, transformers.AutoTokenizer.from_pretrained(encoder)
    with torch.no_grad():
        outputs = [
            model(**pair[1](" ".join(item["input"]), truncation=True, return_tensors="pt")) for item in texts["test"]
        ]
    correct = [output.logits.argmax() == item["label"] for output, item in zip(outputs, texts["test"], strict=True)]
    assert f"its accuracy of {np.mean(correct):.1%} is below" in repr(evaluate("gradient", pair, texts))
