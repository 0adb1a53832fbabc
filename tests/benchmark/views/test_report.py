"""What the report says is true: its examples are those that it names, and its commands repeat the run."""

import html
import re
import shlex
from pathlib import Path
from statistics import median_low
from types import SimpleNamespace

import pytest

from attribution_benchmark._base import registry
from attribution_benchmark._engine.plan.repeating import model_option
from attribution_benchmark._methods.reference import with_parameters
from attribution_benchmark._store.run_folder import RunFolder
from attribution_benchmark._views.findings import finding_tables
from attribution_benchmark._views.map_figures import maps_figure
from attribution_benchmark._views.trial_tables import trial_values
from attribution_benchmark.protocol import Finding
from support import PLUGIN, TABLE, command, sentences, write


def page(folder):
    return html.unescape(Path(folder, "report.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("method", "task", "signed"),
    [
        ("occlusion", "windmill", False),
        ("attention", "reviews-votes", False),
        ("input-x-gradient", "reviews-votes", True),
    ],
)
def test_the_examples_are_the_best_median_and_worst_of_the_model_that_is_named(method, task, signed):
    command("evaluate", "--method", method, "--task", task, "--out", "run")
    folder = RunFolder(Path("run"))
    (result,) = [result for result in folder.results() if not result.method.control]
    gallery = folder.gallery(result)
    count, name = re.search(r"worst of the (\d+) maps on the model (\S+),", page("run")).groups()
    (trial,) = [trial for trial in result.trials if trial.name == name]
    scores = [sample.metrics[result.task.headline] for sample in trial.scores.samples]
    shown = [case.sample.metrics[result.task.headline] for case in gallery.cases]
    assert shown == [max(scores), median_low(scores), min(scores)] and int(count) == len(scores)

    weights = [token.weight for case in gallery.cases for token in case.illustration.tokens]
    assert (result.summary.readings.get("order") == "signed") == signed
    assert (min(weights) < 0) == ("blue is negative" in page("run")) == signed


def scores_in(folder):
    results = RunFolder(Path(folder)).results()
    return {(result.task.name, result.method.label): result.summary for result in results if not result.method.control}


def assert_repeats(folder, placeholders):
    commands = re.findall(r"benchmark evaluate [^\n<]*", page(folder).partition("To repeat the run")[2])
    for line in commands:
        for placeholder, path in placeholders.items():
            line = line.replace(placeholder, path)
        command(*shlex.split(line)[1:], "--out", "again")
    assert scores_in("again") == scores_in(folder)
    return commands


def test_the_printed_commands_repeat_runs_that_differ_in_methods_metrics_and_sizes():
    write("mine.py", PLUGIN)
    write("extra.py", "def peak(heat, region):\n    return float(heat.max())\n")
    metrics = ["--metric", "deletion", "--metric", "extra.py:peak"]
    command("evaluate", "--method", "mine.py", "--method", "lime", "--budget", 5, *TABLE, *metrics, "--out", "run")
    command("evaluate", "--method", "gradient", "--task", "circles", "--samples", 3, "--out", "run")
    assert len(assert_repeats("run", {"FILE.py": "mine.py", "METRICS.py": "extra.py"})) == 2


@pytest.mark.slow
def test_the_printed_command_keeps_a_models_settings_and_samples(encoder, tmp_path):
    import transformers

    transformers.set_seed(0)
    transformers.AutoModelForSequenceClassification.from_pretrained(encoder).save_pretrained("classifier")
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained("classifier")
    write("texts.csv", "id,body\n" + "".join(f'{at},"{text}"\n' for at, text in enumerate(sentences(80))))
    options = ["--model", "transformers:classifier[parts=words,max_words=5]", "--text-column", "body", "--samples", 11]
    command("evaluate", "--method", "gradient", *options, "--data", f"texts={tmp_path}/texts.csv", "--out", "run")
    assert scores_in("run")["own-model", "gradient"].samples == 11 and str(tmp_path) not in page("run")
    assert_repeats("run", {"PATH": "texts.csv"})


def test_a_models_settings_are_written_as_they_are_read_and_without_secrets():
    settings = {"parts": "words", "flag": "true", "question": 'Is it "good", or [not]?', "mean": [0.5, 1], "n": None}
    assert with_parameters(model_option("timm:x", settings)[1], "Model") == ("timm:x", settings)
    assert "hunter2" not in model_option("mine.py:build[api_key=hunter2]", {})[1]


def test_a_method_that_was_just_run_is_not_its_own_rival():
    screen = " ".join(command("evaluate", "--method", "smoothgrad", "--budget", 5, "--task", "windmill").out.split())
    assert re.search(r"of another method: (\S+)", screen)[1] != "smoothgrad"


def test_a_method_far_behind_a_control_is_said_to_be_behind_it():
    screen = " ".join(command("evaluate", "--method", "gradcam", "--task", "photos").out.split())
    assert "significantly below a control: mean-gradient on photos" in screen


def test_the_report_judges_findings_on_each_models_means(monkeypatch):
    seen = []

    def judge(rows):
        seen.append(rows)
        return rows["attr"].mean() > 0.99, "<our figures>"

    findings = (
        Finding("1", "Maps are perfect", "Attr% is above 99", {"method": ["attention"]}, judge),
        Finding("2", "So is LIME", "The same", {"method": ["lime"], "certified": [True]}, judge),
    )
    task = registry.load("task", "reviews").model_copy(update={"findings": findings})
    monkeypatch.setattr("attribution_benchmark._store.records.registered_task", lambda name, version: task)
    command("evaluate", "--method", "attention", "--task", "reviews", "--out", "run")
    table = command("report", "run", "--format", "markdown").out
    assert "| Maps are perfect (1) | did not hold | &lt;our figures&gt; | Attr% is above 99 |" in table
    assert "| So is LIME (2) | not run | Needs lime; certified models | The same |" in table
    assert "(12 models, 16 inputs each)" in page("run")
    assert "Maps are perfect (1) & did not hold" in command("report", "run", "--format", "latex").out
    (summary,) = scores_in("run").values()
    assert seen[0]["attr"].mean() == pytest.approx(summary.metrics["attr"].mean)

    command("evaluate", "--method", "attention", "--task", "reviews", "--trials", "2", "--out", "part")
    assert command("report", "part", "--format", "markdown").out.count("not run | Needs all 12 trials") == 2


def test_a_users_task_does_not_get_the_findings_of_a_study_with_its_name():
    study = registry.load("task", "beer-seeds")
    command("evaluate", "--method", "attention", "--task", "reviews", "--trials", "1", "--out", "run")
    (result,) = [result for result in RunFolder(Path("run")).results() if not result.method.control]

    def tables(own_data):
        task = result.task.model_copy(update={"name": study.name, "version": study.version, "own_data": own_data})
        return finding_tables([SimpleNamespace(task=task, results=[result.model_copy(update={"task": task})])])

    assert tables(own_data=True) == []
    (table,) = tables(own_data=False)
    title, *lines = table.text().splitlines()
    assert "beer-seeds" in title and max(map(len, lines)) <= 120


def test_a_trials_means_are_split_by_whether_the_manipulation_is_present():
    command("evaluate", "--method", "gradient", "--task", "photos", "--trials", "1", "--out", "run")
    (result,) = [result for result in RunFolder(Path("run")).results() if not result.method.control]
    values = trial_values(result.trials[0])
    assert values["attr_present"] == pytest.approx(result.summary.present["attr"].mean)
    assert values["attr_absent"] == pytest.approx(result.summary.absent["attr"].mean)
    assert values["attr_present"] != values["attr_absent"]
    assert values["region"] == pytest.approx(result.summary.metrics["attr"].chance)


def test_the_report_draws_attention_over_the_words_and_rationales_on_the_same_review():
    tasks = ["--task", "reviews-twins", "--task", "reviews-rationale"]
    command("evaluate", "--method", "attention", "--method", "rationale", *tasks, "--out", "run")
    command("report", "run")
    assert Path("run/figures/reviews-twins-maps-attention.pdf").is_file()
    assert Path("run/figures/reviews-rationale-maps-rationale.png").is_file()
    folder = RunFolder(Path("run"))
    asked = [result for result in folder.results() if result.status == "ok" and not result.method.control]
    cases = {result.method.name: folder.gallery(result).illustrated for result in asked}

    rl, cr = ([token.text for token in case.illustration.tokens] for case in cases["rationale"][:2])
    assert rl == cr and len(cases["rationale"]) == 6
    for axes, case in zip(maps_figure("", cases["attention"]).axes, cases["attention"], strict=True):
        bars = zip(axes.patches, case.illustration.tokens, strict=True)
        in_region = sum(bar.get_height() for bar, token in bars if token.role == "region")
        assert in_region == pytest.approx(100 * case.sample.metrics["attr"], abs=1)
