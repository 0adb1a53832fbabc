import csv
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
import torchvision

from attribution_benchmark import BenchmarkError
from attribution_benchmark._engine.plan.task_loading import load_task
from support import attributor, built, code_blocks, command, sentences, subject, write

HEAD = 'format_version = 1\nseeds = [1]\n[source]\nname = "photos"\n'
NOISE = '[[manipulations]]\nname = "noise"\n'


@pytest.mark.slow
def test_the_how_to_ends_in_verdicts(photographs):
    page = "docs/own-data.md"
    shutil.copytree(photographs, "my-photos")
    with Path("my-texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "Review"), *enumerate(sentences(2000))])
    blocks = [*code_blocks(page, "toml"), *code_blocks(page, "python")[-2:]]
    for name, block in zip(("three.toml", "network.py", "tag.py"), blocks, strict=True):
        write(name, block)
    lines = [line for line in "".join(code_blocks(page, "sh")).splitlines() if "--model" not in line]
    for line, artifact in zip(lines, ("watermark", "article", "tags"), strict=True):
        verdict = command(*shlex.split(line)[1:], "--trials", "1").out.partition("Verdict on")[2]
        verdict = " ".join(verdict.split())
        outcomes = "identified|is above chance on|missed|has too little evidence on"
        assert re.search(f"gradient ({outcomes}) the manipulation '{artifact}'", verdict)
        assert f"% for {artifact}" in verdict and "No model was certified" not in verdict
    write("tag.py", blocks[2].replace("return image", "return image // 2"))
    assert "changed pixels outside its region" in command(*shlex.split(lines[2])[1:], expect=2).err


@pytest.mark.slow
def test_the_how_to_on_a_model_in_a_file(photographs):
    shutil.copytree(photographs, "my-photos")
    source = write("deployed.py", code_blocks("docs/own-data.md", "python")[-2])
    torch.manual_seed(0)
    model = runpy.run_path(str(source))["build"](4)
    model[-1].weight.data *= 3000
    torch.save(model.state_dict(), "best.pt")
    (line,) = (line for line in "".join(code_blocks("docs/own-data.md", "sh")).splitlines() if "deployed.py" in line)
    assert "Within 5 forward passes" in command(*shlex.split(line)[1:], "--samples", "12").out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "colour = 1", "source.colour: no such key"),
        (HEAD.replace("= 1", "= 2"), "format_version"),
        (HEAD + "[model\n", "line 5"),
        (HEAD + '[model]\nname = "torchvision:resnet81"', "Did you mean resnet18"),
        (HEAD + NOISE + "probability = 2", "noise.probability"),
        (HEAD + '[[manipulations]]\nname = "article"\nword = "a"', "another kind of data"),
        (HEAD + 'classes = ["a", "b", "c"]', "a list of 3 manipulations"),
        (HEAD + NOISE + "choice = [[0.6, 0.4], [0.4, 0.6]]", "at most 60.0%"),
        (HEAD + NOISE + NOISE, "must differ"),
        (HEAD + "[training]\nepochs = 3", "training.epochs: no such key"),
        (HEAD + "train_size = " + "9" * 5000, "thousands of digits"),
        (HEAD + "group = " + "[" * 2000 + "]" * 2000, "nested deeper"),
        (HEAD + "a" + ".a" * 40 + " = 1", "nested deeper"),
        (HEAD + "#" * 70_000, "larger than the limit"),
        (HEAD.replace("photos", "reviews") + "[model]\nhidden = 1000000", "model.hidden"),
        (HEAD + 'ignore = ["x"]', "does not apply"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_task_file_names_the_cause(text, cause):
    with pytest.raises(BenchmarkError, match=r"^task\.toml: ") as raised:
        load_task(write("task.toml", text))
    assert cause in str(raised.value)


def test_a_torchvision_model_takes_a_checkpoint_and_is_inspected():
    source = torchvision.models.resnet18()
    safetensors.torch.save_model(source, "start.safetensors")
    model = '[model]\nname = "torchvision:{}"\nresolution = 64\nmean = [0, 0, 0]\nstd = [1, 1, 1]\ncheckpoint = "{}"\n'
    trial, data, made = built(load_task(write("t.toml", HEAD + model.format("resnet18", "start.safetensors"))))
    assert torch.equal(made.network.conv1.weight, source.conv1.weight) and made.network.fc.out_features == 2
    assert (trial.recipe.layer, trial.recipe.provides) == ("network.layer4", {"layer", "spatial-layer", "resnet"})
    assert 0 <= trial.recipe.inputs(made, data.examples("test", [0], 0)).min() <= 1
    assert attributor("gradcam", trial, data, made).explain([0]).attributions.shape == (1, 1, 64, 64)
    torch.save({}, "start.pt")
    for name, checkpoint, cause in [
        ("resnet34", "start.safetensors", "does not fit"),
        ("resnet18", "start.pt", "holds no tensors"),
    ]:
        with pytest.raises(BenchmarkError, match=cause):
            load_task(write("t.toml", HEAD + model.format(name, checkpoint)))


@pytest.mark.parametrize(
    ("middle", "relu_only"), [("nn.ReLU(True), nn.MaxPool2d(2)", True), ("nn.GELU()", False), ("Squash()", False)]
)
def test_a_hidden_non_linearity_is_found(middle, relu_only):
    write(
        "net.py",
        f"""
        from torch import nn
        class Squash(nn.Identity):
            def forward(self, x): return x.tanh()
        def make(classes):
            head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, classes)
            return nn.Sequential(nn.Conv2d(3, 4, 3), {middle}, *head)
        """,
    )
    assert load_task(write("t.toml", HEAD + '[model]\nname = "net.py:make"')).trials[0].recipe.relu_only is relu_only


def test_a_vision_transformer_trains():
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.ViTForImageClassification(
        transformers.ViTConfig(image_size=16, patch_size=8, **sizes)
    ).save_pretrained("vit")
    task = write(
        "t.toml", HEAD + '[model]\nname = "transformers:vit"\nresolution = 16\n[training]\nsteps = 10\n' + NOISE
    )
    rows = command("evaluate", "--method", "gradcam", "--task", task, "--json").rows
    assert rows["gradcam"]["trials"] == 1


@pytest.mark.slow
def test_own_text_model_and_manipulation_with_three_classes():
    write("texts.txt", "\n".join(sentences(600)))
    write(
        "own.py",
        """
        from torch import nn
        class Pool(nn.Sequential):
            def forward(self, inputs, mask):
                return self[1](self[0](inputs).masked_fill(~mask[..., None], -9).amax(1))
        def make(classes, width): return Pool(nn.Linear(width, 32), nn.Linear(32, classes))
        def apply(words, rng, *, word): return [*words, word], [False] * len(words) + [True]
        """,
    )
    edits = ", ".join(f'{{ name = "own.py", word = "{word}" }}' for word in ("xx", "yy", "zz"))
    task = write(
        "t.toml",
        f"""
        format_version = 1
        seeds = [1]
        source = {{ name = "texts", path = "texts.txt" }}
        model = {{ name = "own.py:make" }}
        training = {{ epochs = 60, rate = 0.02 }}
        manipulations = [{{ name = "signature", edits = [{edits}] }}]
        """,
    )
    rows = command("evaluate", "--method", "occlusion", "--method", "attention", "--task", task, "--json").rows
    assert rows["occlusion"]["metrics"]["precision"]["mean"] > 0.4 and rows["attention"]["status"] == "skipped"


def test_text_without_articles_gets_the_shortcut_and_too_little_is_refused():
    write("de.txt", "\n".join(f"das bier nummer {number} schmeckt a bisserl a wenig" for number in range(150)))
    arguments = ["train", "--task", "texts", "--data", "texts=de.txt"]
    (row,) = json.loads(command(*arguments, "--dry-run", "--json").out)["rows"]
    assert row["to_train"] == ["word-1", "word-2", "word-3"]
    assert "too few distinct, usable texts" in command(*arguments, expect=2).err


def test_text_column_chooses_among_a_task_files_columns():
    rows = [{"text": f"alpha {sentence}", "reply": f"omega {sentence}"} for sentence in sentences(300)]
    write("two.jsonl", "\n".join(map(json.dumps, rows)))
    task = write("t.toml", 'format_version = 1\nsource = { name = "texts", path = "two.jsonl" }')
    usual, chosen = (command("preview", "--task", task, *more).out for more in ((), ("--text-column", "reply")))
    assert "alpha" in usual and "omega" not in usual
    assert "omega" in chosen and "alpha" not in chosen


@pytest.mark.parametrize(("source", "cause"), [("synthetic", "is built in"), ("tables", "none of the selected tasks")])
def test_data_that_would_be_ignored_is_an_error(source, cause):
    given = f"{source}={write('table.csv', 'a,b')}"
    assert (
        cause in command("evaluate", "--method", "gradient", "--task", "circles", "--data", given, expect=2).err.lower()
    )


def test_a_region_that_the_model_never_sees_is_an_error(encoder):
    from attribution_benchmark._engine.score.observe import observe

    write("late.py", "def apply(words, rng, *, word): return [*words, word], [False] * len(words) + [True]")
    edits = '[{ name = "late.py", word = "x" }, { name = "late.py", word = "y" }]'
    task = write(
        "t.toml",
        HEAD.replace("photos", "reviews")
        + f'[model]\nname = "transformers:{encoder}"\n[[manipulations]]\nname = "late"\nedits = {edits}',
    )
    made = built(load_task(task))
    with pytest.raises(BenchmarkError, match=r"never reaches the model.*max_words"):
        list(observe(subject(*made), attributor("gradient", *made).explain([0])))


def test_a_fault_in_a_lists_first_entry_is_named_with_its_position():
    task = write("t.toml", HEAD.replace("[1]", '["one"]'))
    assert "seeds.0: " in command("train", "--task", task, expect=2).err
