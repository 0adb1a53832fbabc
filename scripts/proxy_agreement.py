"""Measure how well deletion, insertion and SRG agree with the ground truth, and print docs/results.md's tables."""

import argparse
from collections.abc import Sequence
from statistics import fmean

import pandas

import attribution_benchmark as benchmark
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._store.run_folder import RunFolder

VOTES = ("birds-votes", "birds-vit", "beer-votes", "beer-decoder")
VOTES_TRIALS = 18
"""The heads of three backbones."""
PRETRAINED_SAMPLES = {"birds-collage": 20, "birds-collage-vit": 10, "beer-words": 20}
"""A map's two curves take 66 forward passes, so only each board's first inputs are used."""
PROXIES = {"deletion": "Deletion", "insertion": "Insertion", "srg": "SRG"}


def per_input(task: str, budget: int, data: dict[str, str]) -> pandas.DataFrame:
    """Score a budget's methods and the controls. Deletion is negated, so that higher is better in every column."""
    trials = VOTES_TRIALS if task in VOTES else None
    samples = PRETRAINED_SAMPLES.get(task)
    run = benchmark.evaluate(
        "all", task=task, data=data, budget=budget, trials=trials, samples=samples, metrics=list(PROXIES)
    )
    kinds = {
        row["method"]: row["control"]
        for row in run.rows
        if row["status"] == "ok" and (row["control"] or budget in row["divisions"])
    }
    frame = run.to_dataframe(per_sample=True).query("counted and method in @kinds")
    names = frame["method"].map({result.method.label: result.method.name for result in RunFolder(run.path).results()})
    return frame.assign(control=frame["method"].map(kinds), method=names, deletion=-frame["deletion"])


def means(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Return each method's mean scores. Each rule or model counts equally, as on a board."""
    return frame.groupby(["method", "manipulation"])[["order", *PROXIES]].mean().groupby("method").mean()


def correlations(frame: pandas.DataFrame, proxy: str) -> tuple[float, float]:
    """Return a proxy's Spearman's correlation with rank agreement: over the methods' means, and within inputs."""
    scores = frame[~frame["control"]]
    methods = means(scores)
    within = []
    for _, of_input in scores.groupby(["trial", "index"]):
        if of_input[["order", proxy]].nunique().min() > 1:
            within.append(of_input["order"].corr(of_input[proxy], method="spearman"))
    return methods["order"].corr(methods[proxy], method="spearman"), fmean(within)


def agreement(frame: pandas.DataFrame, proxy: str) -> list[str]:
    methods = means(frame[~frame["control"]])
    is_told_a_truth = frame["method"].isin(["oracle", "rival"])
    controls = means(frame[frame["control"] & ~is_told_a_truth])
    choice, control = methods[proxy].idxmax(), controls[proxy].idxmax()
    lost = 100 * (methods["order"].max() - methods["order"][choice])
    beaten = (methods[proxy] < controls[proxy][control]).sum()
    return [
        *(f"{correlation:.2f}" for correlation in correlations(frame, proxy)),
        f"`{choice}`",
        f"{lost:.1f}",
        f"`{control}`: {beaten} of {len(methods)}",
    ]


def by_rule(task: str, frames: Sequence[pandas.DataFrame]) -> list[str]:
    """Return a table row for each rule of votes, with the correlations averaged over the budgets."""
    rows = []
    for rule in frames[0]["manipulation"].unique():
        cells = []
        for proxy in PROXIES:
            pairs = [correlations(frame[frame["manipulation"] == rule], proxy) for frame in frames]
            cells.append(", ".join(f"{fmean(values):.2f}" for values in zip(*pairs, strict=True)))
        rows.append(f"| `{task}` | `{rule}` | {' | '.join(cells)} |")
    return rows


def main() -> None:
    boards = [*VOTES, *PRETRAINED_SAMPLES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cub", required=True)
    parser.add_argument("--beer", required=True)
    parser.add_argument("--task", action="append", choices=boards, help="default: all")
    given = parser.parse_args()
    tune_process()
    print("| Board | Budget | Metric | Over methods | Within inputs | Its choice | Agreement lost | Best control |")
    print("|---|--:|---|--:|--:|---|--:|---|")
    rule_rows = []
    for task in given.task or boards:
        data = {"cub": given.cub} if task.startswith("birds") else {"beer": given.beer}
        frames = []
        for budget in (5, 50, 500) if task in VOTES else (5,):
            frames.append(per_input(task, budget, data))
            for proxy, title in PROXIES.items():
                print(f"| `{task}` | {budget} | {title} | {' | '.join(agreement(frames[-1], proxy))} |", flush=True)
        if task in VOTES:
            rule_rows += by_rule(task, frames)
    if rule_rows:
        print(f"\n| Board | Rule | {' | '.join(PROXIES.values())} |\n|---|---|--:|--:|--:|", *rule_rows, sep="\n")


if __name__ == "__main__":
    main()
