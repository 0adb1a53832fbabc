"""A run on part of a board is compared with the published methods on the same inputs."""

import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._scores.published import published_methods
from support import command


@pytest.mark.parametrize(
    "part",
    [
        {"task": "windmill", "samples": 5},
        {"task": "windmill", "samples": 7, "trials": 2},
        {"task": "reviews-votes", "samples": 2, "trials": 4},
    ],
)
def test_a_published_method_gets_the_score_that_running_it_on_that_part_gives(part):
    run = benchmark.evaluate("input-x-gradient", progress=False, **part)
    (result,) = [result for result in run._results if not result.method.control]
    published = published_methods(result)["input-x-gradient"]
    assert dict(published.headline) == pytest.approx(dict(result.summary.metrics[result.task.headline]), abs=1e-6)
    assert run.rows[0]["out_of"] > 5


def test_the_screen_says_what_was_compared_and_more_inputs_than_were_published_have_no_baselines():
    def shown(*options):
        return " ".join(command("evaluate", "--method", "gradient", "--task", "windmill", *options).out.split())

    fewer = shown("--samples", "4")
    assert "compared with published scores on that part: windmill" in fewer and "of another method" in fewer
    more = shown("--samples", "300", "--trials", "1")
    assert "not comparable with its board: windmill" in more and "of another method" not in more
