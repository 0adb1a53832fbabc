"""Measure how well deletion and insertion agree with the measured truth, and print the tables of docs/results.md."""

import argparse

import pandas

import attribution_benchmark as benchmark

TASKS = ("birds-votes", "birds-vit", "beer-votes", "beer-decoder")
TRIALS = 18
"""The heads of three trunks."""
PROXIES = ("deletion", "insertion")


def per_input(task: str, budget: int, data: dict[str, str]) -> pandas.DataFrame:
    """For a division's methods and the controls. Deletion is negated, so that higher is better in every column."""
    run = benchmark.evaluate("all", task=task, data=data, budget=budget, trials=TRIALS, metrics=PROXIES)
    kinds = {
        row["method"]: row["control"]
        for row in run.rows
        if row["status"] == "ok" and (row["control"] or budget in row["divisions"])
    }
    frame = run.to_dataframe(per_sample=True).query("counted and method in @kinds")
    names = frame["method"].str.partition("[")[0]
    return frame.assign(control=frame["method"].map(kinds), method=names, deletion=-frame["deletion"])


def means(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Each rule counts equally, as on a board."""
    return frame.groupby(["method", "manipulation"])[["order", *PROXIES]].mean().groupby("method").mean()


def agreement(frame: pandas.DataFrame, proxy: str) -> list[str]:
    own = frame[~frame["control"]]
    methods, controls = means(own), means(frame[frame["control"] & (frame["method"] != "oracle")])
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
    parser.add_argument("--task", action="append", choices=TASKS, help="default: all")
    parser.add_argument("--budget", action="append", type=int, help="default: 5, 50 and 500")
    given = parser.parse_args()
    print("| Board | Passes | Metric | Over methods | Within inputs | Its choice | Order lost | Best control |")
    print("|---|--:|---|--:|--:|---|--:|---|")
    for task in given.task or TASKS:
        data = {"cub": given.cub} if task.startswith("birds") else {"beer": given.beer}
        for budget in given.budget or (5, 50, 500):
            frame = per_input(task, budget, data)
            for proxy in PROXIES:
                print(f"| `{task}` | {budget} | {proxy.title()} | {' | '.join(agreement(frame, proxy))} |", flush=True)


if __name__ == "__main__":
    main()
