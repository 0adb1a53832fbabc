import os
import shutil
import string
from pathlib import Path

import pytest
from hypothesis import settings

# One thread each, since two workers share the cores.
os.environ |= {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
os.environ["NUMBA_DISABLE_JIT"] = "1"  # shap would compile for longer than its tests run
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _shared_home(tmp_path_factory):
    os.environ["BENCHMARK_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def _empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("BENCHMARK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("BENCHMARK_TEST_DATA")):
        pytest.skip("BENCHMARK_TEST_DATA does not name a folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def photographs(tmp_path_factory):
    from support import write_photographs

    return write_photographs(tmp_path_factory.mktemp("photographs"), 240)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny BERT that spells most words letter by letter."""
    import transformers

    letters = [*string.ascii_lowercase, *string.digits]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "beer", *letters, *string.punctuation]
    pieces += [f"##{letter}" for letter in letters]
    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = transformers.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}, model_max_length=48)
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=48, initializer_range=0.3, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def transformer_task(encoder):
    from attribution_tasks.text.catalogue import BEER_TRANSFORMER

    return BEER_TRANSFORMER.model_copy(update={"sources": ("reviews",), "paths": {"encoder": str(encoder)}})


@pytest.fixture(scope="session")
def tabular_run(tmp_path_factory):
    """Two methods on two tabular tasks."""
    from support import command

    folder = tmp_path_factory.mktemp("run")
    methods = ["--method", "gradient", "--method", "occlusion"]
    command("evaluate", *methods, "--task", "windmill", "--task", "circles", "--out", folder)
    return folder


@pytest.fixture
def board(tabular_run):
    from support import command

    command("leaderboard", "submit", tabular_run)
    return Path("leaderboards")


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=chromium, args=offline).new_page()
        page.set_default_timeout(15_000)
        trouble = []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
        yield page
        assert trouble == []
