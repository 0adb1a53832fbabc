"""Checks that a task or a manipulation keeps its contract. Call them from your own tests."""

from ._api.contracts import check_manipulation, check_task

__all__ = ["check_manipulation", "check_task"]
