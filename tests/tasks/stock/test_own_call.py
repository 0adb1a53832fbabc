"""`--model` tests the model that the user deployed, or stops and names the cause. Each model is tiny, and made here."""

import copy
import csv
import json
import re
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
import transformers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from attribution_benchmark._base.progress import Progress
from attribution_benchmark._engine.plan.jobs import Request
from attribution_benchmark._store.cache import Store
from attribution_tasks.image.collages.networks import network_as_it_is
from attribution_tasks.shared import hub
from attribution_tasks.shared.checkpoints import load_exactly
from attribution_tasks.text.words import pieces_of, sentence_lengths
from attribution_tasks.text.written import Written
from support import write, write_photographs

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
KINDS = ["fine", "awful", "cold", "superb", "warm", "stale"]


class Heard(Progress):
    def __init__(self):
        super().__init__()
        self.said = ""

    def note(self, message):
        self.said += f"{message}\n"


def opened(model, settings=None, samples=None, column=None, **data):
    request = Request(model=model, model_settings=settings, data=data, samples=samples, text_column=column)
    (job,) = request.jobs(Store(), Heard())
    (trial,) = job.trials
    built = trial.data.build(job.source, Heard())
    return trial, built, trial.recipe.load(built).eval()


@pytest.fixture(scope="module")
def few_images(tmp_path_factory):
    return write_photographs(tmp_path_factory.mktemp("few"), 10)


def small(channels=3, seed=0, depth=1):
    torch.manual_seed(seed)
    layers = [nn.Conv2d(channels, 8, 3, 2), nn.ReLU(), nn.Sequential(*(nn.Conv2d(8, 8, 1) for _ in range(depth)))]
    model = nn.Sequential(*layers, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4))
    model[-1].weight.data *= 300
    return model.eval()


class Then(nn.Module):
    def __init__(self, inner, function):
        super().__init__()
        self.inner, self.function = inner, function

    def forward(self, *inputs, **named):
        return self.function(self.inner(*inputs, **named))


EQUIVALENTS = {
    "softmax": lambda model: (nn.Sequential(model, nn.Softmax(1)), {}),
    "log-softmax": lambda model: (nn.Sequential(model, nn.LogSoftmax(1)), {}),
    "log-softmax by hand": lambda model: (Then(model, lambda y: y - y.logsumexp(1, keepdim=True)), {}),
    "percent": lambda model: (Then(model, lambda y: 100 * y.softmax(1)), {}),
    "small units": lambda model: (Then(model, lambda y: y * 1e-6), {}),
    "large units": lambda model: (Then(model, lambda y: y * 1e4), {}),
    "wrapper": lambda model: (Then(model, lambda y: {"logits": y}), {}),
    "normalisation inside": lambda model: (
        nn.Sequential(torchvision.transforms.Normalize(MEAN, STD), model),
        {"mean": 0, "std": 1},
    ),
}


def verdict_on(model, settings, **data):
    run = benchmark.evaluate(
        ["deeplift", "occlusion"] if "images" in data else ["gradient", "occlusion"],
        model=model,
        model_settings=settings,
        data=data,
        samples=12,
        progress=False,
    )
    assert all(row["status"] == "ok" for row in run.rows if not row["control"])
    scores = {row["method"]: row["metrics"]["order"]["mean"] for row in run.rows if not row["control"]}
    return scores, re.findall(r"(?:deeplift|gradient|occlusion):? [a-z]+ [a-z]+", " ".join(str(run).split()))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_equivalent_image_models_get_the_same_verdict(photographs, seed):
    scores, sentences = verdict_on(small(seed=seed), {"resolution": 32}, images=photographs)
    assert sentences
    for name in list(EQUIVALENTS)[seed::2]:
        model, settings = EQUIVALENTS[name](small(seed=seed))
        found = verdict_on(model, {"resolution": 32, **settings}, images=photographs)
        assert found == (pytest.approx(scores), sentences), name


@pytest.mark.parametrize("name", EQUIVALENTS)
def test_equivalent_image_models_are_explained_by_their_logits_from_one_baseline(few_images, name):
    model, settings = EQUIVALENTS[name](small())
    trial, data, explained = opened(model, {"resolution": 16, **settings}, samples=1, images=few_images)
    examples = data.examples("test", [0], 0)
    inputs = trial.recipe.inputs(explained, examples)
    found = explained(torch.cat([inputs, trial.recipe.context(explained, examples, examples).baseline]))
    normalised = torchvision.transforms.Normalize(MEAN, STD)(examples.content / 255)
    expected = small()(torch.cat([normalised, 0 * normalised]))
    units = {"small units": 1e-6, "large units": 1e4}.get(name, 1)
    torch.testing.assert_close(found / units, expected, atol=1e-3, rtol=1e-4)


class InPlace(nn.Module):
    """Its ReLU works only by changing its input."""

    def __init__(self):
        super().__init__()
        self.body, self.relu = small(), nn.ReLU(inplace=True)

    def forward(self, inputs):
        features = self.body[0](inputs)
        self.relu(features)
        return self.body[2:](features)


def test_a_model_that_adapting_would_change_is_refused_with_the_difference(few_images):
    with pytest.raises(BenchmarkError, match=r"on 8 of 8 of your inputs.*should be -?\d.*in-place"):
        opened(InPlace(), {"resolution": 16}, images=few_images)


def test_a_processor_that_does_more_than_we_do_is_refused(few_images):
    transformers.set_seed(0)
    config = transformers.ViTConfig(image_size=32, patch_size=8, **SIZES)
    transformers.ViTForImageClassification(config).save_pretrained("vit")
    sizes = {"size": {"shortest_edge": 32}, "crop_size": {"height": 32, "width": 32}}
    transformers.MobileViTImageProcessor(do_flip_channel_order=True, **sizes).save_pretrained("vit")
    with pytest.raises(BenchmarkError, match="differs from its own image processor"):
        opened("transformers:vit", images=few_images)


def test_a_grey_model_takes_one_mean_and_gets_the_luma_and_its_baseline_can_be_set(few_images):
    settings = {"resolution": 16, "mean": [0.5], "std": 0.25, "baseline": "white"}
    trial, data, model = opened(small(channels=1), settings, samples=1, images=few_images)
    examples = data.examples("test", [0], 0)
    grey = torchvision.transforms.functional.to_pil_image(examples.content[0]).convert("L")
    own = (torch.tensor(np.array(grey))[None, None] / 255 - 0.5) / 0.25
    torch.testing.assert_close(trial.recipe.logits(model, examples), small(channels=1)(own), atol=1e-3, rtol=1e-4)
    assert trial.recipe.context(model, examples, examples).baseline.unique().tolist() == [2]
    assert "Baseline: the colour 1, before normalisation." in trial.recipe.remarks


def test_a_model_in_half_precision_passes(few_images):
    trial, _, _ = opened(small().bfloat16(), {"resolution": 16}, samples=1, images=few_images)
    assert any(remark.startswith("Checked: on 8") for remark in trial.recipe.remarks)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    ("make", "settings", "cause"),
    [
        (small, {"resolution": [32, 64]}, "32 x 64 px, and collages are square"),
        (small, {"mean": [0, 1]}, "model.mean: .*one number, or three"),
        (lambda: small(channels=1), {"mean": MEAN}, "takes one channel, so its mean is one number"),
        (lambda: torch.jit.trace(small(), torch.zeros(1, 3, 16, 16)), {}, "is TorchScript.*original torch.nn.Module"),
        (lambda: Then(small(), lambda y: [{"boxes": row[None], "scores": row} for row in y]), {}, "object detector"),
        (lambda: small()[:1], {}, "a segmentation model"),
        (lambda: "torchvision:fasterrcnn_resnet50_fpn", {}, "object detector"),
    ],
)
def test_other_image_models_are_refused_for_the_true_cause(few_images, make, settings, cause):
    with pytest.raises(BenchmarkError, match=cause):
        opened(make(), {"resolution": 16, **settings}, images=few_images)


def prefixed(prefix, model):
    return {prefix + name: value for name, value in model.state_dict().items()}


@pytest.mark.parametrize(
    ("content", "place", "cause"),
    [
        (small(depth=2).state_dict(), None, r"no parameter for 2 of its tensors, such as 2\.1\.weight"),
        (small(depth=0).state_dict(), None, r"2 of the model's tensors are missing"),
        ({"state_dict": small().state_dict(), "ema": small(seed=1).state_dict()}, None, 'weights_key="ema"'),
        (prefixed("model.", small()) | prefixed("ema.", small(seed=1)), None, "'model' and 'ema'"),
        (prefixed("net.", small()) | {"scale": torch.ones(1)}, None, 'beside it, such as scale.*weights_key="net"'),
        ({"model": small().state_dict()}, "ema", "that fit are under 'model'"),
    ],
)
def test_a_checkpoint_must_fit_exactly_and_leave_no_choice(content, place, cause):
    torch.save(content, "w.pt")
    with pytest.raises(BenchmarkError, match=cause):
        load_exactly(small(), Path("w.pt"), place)


def test_the_chosen_set_of_weights_is_the_one_explained(few_images):
    write("net.py", "from torch import nn\nbuild = lambda: nn.Sequential(nn.Flatten(), nn.Linear(768, 3))")
    sets = {key: nn.Sequential(nn.Flatten(), nn.Linear(768, 3)).state_dict() for key in ("state_dict", "ema")}
    torch.save(sets, "w.pt")
    for key, weights in sets.items():
        name = f'net.py:build[resolution=16,weights_key="{key}"]'
        trial, _, model = opened(name, samples=1, images=few_images, weights="w.pt")
        assert torch.equal(model.network[1].weight, weights["1.weight"]) and repr(key) in trial.recipe.remarks[0]


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_and_a_folder_of_two_sets_are_not_checkpoints():
    torch.jit.trace(small(), torch.zeros(1, 3, 16, 16)).save("w.pt")
    with pytest.raises(BenchmarkError, match=r"is a TorchScript program.*state_dict"):
        load_exactly(small(), Path("w.pt"))
    for name in ("ema", "model"):
        safetensors.torch.save_file(small().state_dict(), f"{name}.safetensors")
    with pytest.raises(BenchmarkError, match=r"ema\.safetensors and model\.safetensors"):
        load_exactly(small(), Path())


def test_googlenet_is_built_as_for_its_published_weights():
    torch.save(torchvision.models.googlenet(aux_logits=False, init_weights=False).state_dict(), "w.pt")
    network, remark = network_as_it_is("torchvision:googlenet", Path("w.pt"), None)
    assert network.transform_input and "transform_input=True" in remark


def test_a_partly_cached_model_is_completed_with_its_chat_template(monkeypatch, tmp_path):
    def download(name, *, local_files_only, allow_patterns, **more):
        write("snapshot/model.safetensors", "")
        if not local_files_only and "*.jinja" in allow_patterns:
            write("snapshot/chat_template.jinja", "")
        return tmp_path / "snapshot"

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert (hub.model_folder("owner/model") / "chat_template.jinja").is_file()


def word_tokenizer(**options):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "no", "yes", "is", *KINDS]
    return transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)}, **options)


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({byte: at for at, byte in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend)


def bert(tokenizer, kind=transformers.BertForSequenceClassification, **options):
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokenizer), initializer_range=0.5, **SIZES | options)
    return kind(config).eval(), tokenizer


def table(*rows, header=("text",)):
    with Path("t.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return "t.csv"


def reviews(count=14, sentences=2):
    rng = np.random.default_rng(0)
    return [" ".join(" ".join([*rng.choice(KINDS, 3), "."]) for _ in range(sentences)) for _ in range(count)]


def own_logits(pair, *strings):
    return pair[0](**pair[1](*strings, return_tensors="pt")).logits


def everything(data):
    return data.examples("test", range(data.size("test")), 0)


@given(st.text("ab .!\n\t\u200c菜。อ่", max_size=30).filter(str.strip), st.randoms())
def test_a_text_is_only_ever_sliced(text, rng):
    written = Written.of_strings([text])
    assert written.strings == written.only([True] * len(written)).strings == (text,)
    assert sum(sentence_lengths(pieces_of(text))) == len(written)
    kept = [rng.random() < 0.5 for _ in written]
    shorter = written.only(kept)
    assert list(shorter) == [word for word, keep in zip(written, kept, strict=True) if keep]
    characters = iter(text)
    assert all(character in characters for character in shorter.strings[0])


def test_deleting_a_word_keeps_its_neighbours_apart():
    assert Written.of_strings(["so\n好hot"]).only([True, False, True]).strings == ("so\nhot",)


@pytest.mark.parametrize("parts", ["words", "sentences"])
def test_the_model_reads_each_text_as_it_was_written(parts):
    texts = [
        "อาหารอร่อย บริการดีมาก! รอ 5 นาที.",
        "等了5分钟才送到。菜还是热的,味道不错。",
        "غذا را نمی\u200cخواهم. من صبر کردم.",  # noqa: RUF001
        "Subject: it is late\n\nPlease  call me back.\n",
    ]
    write("t.jsonl", "\n".join(json.dumps({"text": text}) for text in texts))
    pair = bert(byte_tokenizer())
    trial, data, model = opened(pair, {"parts": parts}, texts="t.jsonl")
    seen = []
    for index in range(4):
        examples = data.examples("test", [index], 0)
        (text,) = trial.recipe.context(model, examples, examples).text
        torch.testing.assert_close(model(trial.recipe.inputs(model, examples)), own_logits(pair, text))
        seen.append(text)
        if parts == "sentences":
            first, second = (each.strings[0] for each in data.with_only(index, np.eye(2, dtype=bool)).content)
            assert text.startswith(first) and text.endswith(second) and text[len(first) :].lstrip() == second
    assert sorted(seen) == sorted(texts) and trial.manipulation == parts


def test_a_word_without_a_token_joins_its_neighbour():
    _, data, _ = opened(bert(word_tokenizer()), texts=table(["fine \u200b cold"], ["awful warm \u200b"]))
    assert sorted(everything(data).names) == [("awful", "warm \u200b"), ("fine", "\u200b cold")]


@pytest.mark.parametrize(("sentences", "parts"), [(2, "words"), (11, "sentences")])
def test_texts_are_whole_and_short_ones_go_by_word(sentences, parts):
    texts = reviews(sentences=sentences)
    trial, data, _ = opened(bert(word_tokenizer()), texts=table(*zip(texts)))
    assert trial.manipulation == parts and {text.strings[0] for text in everything(data).content} == set(texts)


@pytest.mark.parametrize(("parts", "words"), [("words", 11), ("sentences", 8)])
def test_a_text_is_cut_at_the_last_part_that_fits_and_counted(parts, words):
    texts = reviews(sentences=4)
    rows = [*zip(texts), [texts[0]], ["fine"], ["fine " * 20 + ". cold cold ."]]
    pair = bert(word_tokenizer(model_max_length=13))
    _, data, _ = opened(pair, {"parts": parts}, texts=table(*rows))
    expected = {" ".join(text.split()[:words]) for text in texts}
    assert {text.strings[0] for text in everything(data).content} - {" ".join(["fine"] * 11)} == expected
    said = data.progress.said
    assert f"Examined, at random: 17. Usable: {15 if parts == 'words' else 14}." in said
    assert "Left out (duplicates): 1." in said and f"Left out (fewer than 2 {parts}): 1." in said
    assert f"the model's limit of 13 tokens: {15 if parts == 'words' else 14}." in said


def test_the_counts_say_how_rare_the_usable_texts_are():
    rows = [[f"fine {number} cold{'' if number % 20 else ' .'} warm is stale"] for number in range(1000)]
    trial, data, _ = opened(bert(word_tokenizer()), {"parts": "sentences"}, samples=2, texts=table(*rows))
    assert "Left out (fewer than 2 sentences): 950." in data.progress.said
    assert "Texts: 50 of 1,000 examined are usable, and each is used whole." in trial.recipe.remarks


def test_a_pair_keeps_its_token_types_in_all_that_a_method_gets():
    pair = bert(word_tokenizer(model_max_length=13), num_labels=1)
    rows = [("fine is", text) for text in reviews(sentences=3)]
    trial, data, model = opened(pair, {"pair": "passage"}, texts=table(*rows, header=("query", "passage")))
    examples = data.examples("test", [0], 0)
    query, passage = examples.content[0].strings
    assert query == "fine is" and len(passage.split()) == 8
    inputs, context = trial.recipe.inputs(model, examples), trial.recipe.context(model, examples, examples)
    own = own_logits(pair, query, passage)
    assert not torch.allclose(own, own_logits(pair, f"{query} [SEP] {passage}"), atol=1e-3)
    for logits in (model(inputs), context.predict(context.text), model(context.embed(context.token_ids))):
        torch.testing.assert_close(logits.diff(), own)
    torch.testing.assert_close(model(context.baseline).diff(), own_logits(pair, "[MASK]" * 2, "[MASK]" * 8))
    without_first = data.with_only(0, np.arange(10)[None] > 0)
    torch.testing.assert_close(trial.recipe.logits(model, without_first).diff(), own_logits(pair, "is", passage))


def test_pairs_in_one_string_are_refused():
    with pytest.raises(BenchmarkError, match=r"seem to be sentence pairs.*pair=SECOND"):
        opened(bert(word_tokenizer()), texts=table(*([f"fine [SEP] {text}"] for text in reviews())))


def test_a_wrapper_is_unwrapped_only_if_that_changes_nothing():
    network, tokenizer = bert(word_tokenizer())
    texts = table(*zip(reviews()))
    _, _, model = opened((Then(network, lambda output: output.logits.softmax(1)), tokenizer), texts=texts)
    assert isinstance(model.native, transformers.BertForSequenceClassification)
    with pytest.raises(BenchmarkError, match=r"differs from its own tokenizer.*What a wrapper adds"):
        opened((Then(network, lambda output: output.logits.flip(1)), tokenizer), texts=texts)


def with_head(pair, *layers, scale=1):
    network = copy.deepcopy(pair[0])
    for parameter in network.classifier.parameters():
        parameter.data *= scale
    network.classifier = nn.Sequential(network.classifier, *layers)
    return network, pair[1]


@pytest.mark.slow
def test_equivalent_text_models_get_the_same_verdict():
    pair, texts = bert(word_tokenizer()), table(*zip(reviews()))
    scores, sentences = verdict_on(pair, {}, texts=texts)
    wrapped = Then(pair[0], lambda output: output.logits), pair[1]
    for model in (
        with_head(pair, nn.Softmax(1)),
        with_head(pair, nn.LogSoftmax(1)),
        with_head(pair, scale=1e-5),
        wrapped,
    ):
        assert verdict_on(model, {}, texts=texts) == (pytest.approx(scores), sentences)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("BertForTokenClassification", "is a tagger"),
        ("BertForQuestionAnswering", "is an extractive question answering model"),
        ("BertLMHeadModel", "Generated answers of several tokens are out of scope"),
    ],
)
def test_other_heads_are_refused_by_name(kind, cause):
    pair = bert(word_tokenizer(), getattr(transformers, kind))
    for each in pair:
        each.save_pretrained("saved")
    for model in (pair, "transformers:saved"):
        with pytest.raises(BenchmarkError, match=cause):
            opened(model, texts=table(*zip(reviews())))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_hidden_layers": 1}, "no parameter for 16 of its tensors"),
        ({"architectures": ["MeanPooledBert"]}, "was saved from MeanPooledBert"),
    ],
)
def test_a_folder_must_hold_the_very_model_that_is_loaded(change, cause):
    for each in bert(word_tokenizer(), num_hidden_layers=2):
        each.save_pretrained("saved")
    config = Path("saved/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(BenchmarkError, match=cause):
        opened("transformers:saved", texts=table(*zip(reviews())))


def test_a_text_factory_with_random_weights_is_refused():
    for each in bert(word_tokenizer()):
        each.save_pretrained("saved")
    factory = """
        from transformers import AutoConfig, AutoModelForSequenceClassification as Auto, AutoTokenizer
        build = lambda: (Auto.from_config(AutoConfig.from_pretrained("saved")), AutoTokenizer.from_pretrained("saved"))
    """
    write("net.py", factory)
    texts = table(*zip(reviews()))
    with pytest.raises(BenchmarkError, match="random weights"):
        opened("net.py:build", texts=texts)
    trial, _, model = opened('net.py:build[baseline="[PAD]"]', texts=texts, weights="saved/model.safetensors")
    assert model.absent_id == 0 and "none missing or left over" in trial.recipe.remarks[0]


def llama(tokenizer):
    transformers.set_seed(0)
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **SIZES)).eval(), tokenizer


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        (None, "is {} warm : {}"),
        (
            "[CLS] {{ messages[0].content }}{% if enable_thinking is not false %} think{% endif %}",
            "[CLS] is {} warm : {}",
        ),
    ],
)
def test_a_question_takes_other_columns_and_thinking_is_off(template, prompt):
    pair = llama(word_tokenizer(chat_template=template))
    by_text = {text: KINDS[number % 6] + " {text}" for number, text in enumerate(reviews())}
    settings = {"question": "is {dish} warm : {text}", "answers": ["no", "yes"]}
    trial, data, model = opened(pair, settings, texts=table(*by_text.items(), header=("text", "dish")))
    for index in range(3):
        examples = data.examples("test", [index], 0)
        (text,) = examples.content[0].strings
        context = trial.recipe.context(model, examples, examples)
        assert context.text == [prompt.format(by_text[text], text)]
        assert context.token_ids.tolist() == pair[1](context.text, add_special_tokens=not template)["input_ids"]
        assert [word for word in context.word_ids[0] if word is not None] == list(range(8))


def test_answers_that_would_never_be_written_stop_the_run():
    network, tokenizer = llama(word_tokenizer())
    network.lm_head = nn.Linear(16, len(tokenizer))
    network.lm_head.bias.data[tokenizer.convert_tokens_to_ids("stale")] = 20
    with pytest.raises(BenchmarkError, match=r"would not write any of the answers.*would write 'stale' \(100%\)"):
        opened((network, tokenizer), {"question": "{text} is", "answers": ["no", "yes"]}, texts=table(*zip(reviews())))
