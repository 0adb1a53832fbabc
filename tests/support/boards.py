"""Helpers for the `board` fixture's leaderboard."""

from attribution_benchmark._boards.review import place_of
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import read_record, write_record

NAMES = ["<script>", "=1+1", "a|b", "50%_x", r"[$\x{#&^~]"]


def file_of(board, task="windmill", method="gradient"):
    return next(board.glob(f"results/{task}-v*/{method}.json"))


def add_copy(board, label, task="windmill", **changes):
    result = read_record(Result, file_of(board, task))
    result = result.model_copy(update={"method": result.method.model_copy(update={"label": label}), **changes})
    write_record(place_of(result, board), result)
