"""Measure how well deletion, insertion and SRG agree with the measured truth, and print docs/results.md's table."""

import argparse

import pandas

import attribution_benchmark as benchmark
from attribution_benchmark._store.run_folder import RunFolder

BUDGETS = {
    **dict.fromkeys(("birds-votes", "birds-vit", "beer-votes", "beer-decoder"), (5, 50, 500)),
    **dict.fromkeys(("birds-collage", "birds-collage-vit", "beer-words"), (5,)),
}
"""The budgets at which each board is studied."""
TRIALS = 18
"""The heads of three trunks."""
PROXIES = {"deletion": "Deletion", "insertion": "Insertion", "srg": "SRG"}


def per_input(task: str, budget: int, data: dict[str, str]) -> pandas.DataFrame:
    """For a division's methods and the controls. Deletion is negated, so that higher is better in every column."""
    run = benchmark.evaluate("all", task=task, data=data, budget=budget, trials=TRIALS, metrics=list(PROXIES))
    kinds = {
        row["method"]: row["control"]
        for row in run.rows
        if row["status"] == "ok" and (row["control"] or budget in row["divisions"])
    }
    frame = run.to_dataframe(per_sample=True).query("counted and method in @kinds")
    names = frame["method"].map({result.method.label: result.method.name for result in RunFolder(run.path).results()})
    return frame.assign(control=frame["method"].map(kinds), method=names, deletion=-frame["deletion"])


def means(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Each rule counts equally, as on a board."""
    return frame.groupby(["method", "manipulation"])[["order", *PROXIES]].mean().groupby("method").mean()


def agreement(frame: pandas.DataFrame, proxy: str) -> list[str]:
    own = frame[~frame["control"]]
    methods = means(own)
    is_told_a_truth = frame["method"].isin(["oracle", "rival"])
    controls = means(frame[frame["control"] & ~is_told_a_truth])
    over_methods = methods["order"].corr(methods[proxy], method="spearman")
    inputs = [each for _, each in own.groupby(["trial", "index"]) if each[["order", proxy]].nunique().min() > 1]
    within = pandas.Series(each["order"].corr(each[proxy], method="spearman") for each in inputs).mean()
    choice, control = methods[proxy].idxmax(), controls[proxy].idxmax()
    lost = 100 * (methods["order"].max() - methods["order"][choice])
    beaten = (methods[proxy] < controls[proxy][control]).sum()
    return [
        f"{over_methods:.2f}",
        f"{within:.2f}",
        f"`{choice}`",
        f"{lost:.1f}",
        f"`{control}`: {beaten} of {len(methods)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cub", required=True)
    parser.add_argument("--beer", required=True)
    parser.add_argument("--task", action="append", choices=list(BUDGETS), help="default: all")
    parser.add_argument("--budget", action="append", type=int, help="default: 5, 50 and 500; 5 on pretrained models")
    given = parser.parse_args()
    print("| Board | Budget | Metric | Over methods | Within inputs | Its choice | Agreement lost | Best control |")
    print("|---|--:|---|--:|--:|---|--:|---|")
    for task in given.task or BUDGETS:
        data = {"cub": given.cub} if task.startswith("birds") else {"beer": given.beer}
        for budget in given.budget or BUDGETS[task]:
            frame = per_input(task, budget, data)
            for proxy, title in PROXIES.items():
                print(f"| `{task}` | {budget} | {title} | {' | '.join(agreement(frame, proxy))} |", flush=True)


if __name__ == "__main__":
    main()
