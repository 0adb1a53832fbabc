import re

from attribution_benchmark._base import registry
from support import command


def listed(*options):
    return re.findall(r"^  (\S+)", command("list", "tasks", *options).out, re.MULTILINE)


def test_the_default_suite_comes_first_and_experiments_only_on_request():
    main, everything = listed(), listed("--all")
    quick = list(registry.load("suite", "quick").tasks)
    assert main[: len(quick)] == quick
    assert set(everything) == set(registry.entries("task"))
    assert {"birds", "images"} <= set(main) and not {"birds-region", "birds-region-paper"} & set(main)
