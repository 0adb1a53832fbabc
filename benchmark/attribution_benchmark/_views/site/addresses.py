"""Where each page lies, from the site's root. Users' names become slugs, so no address can leave the site."""

from ..._base.files import slug
from ..._boards.leaderboard import Board


def task_page(board: Board) -> str:
    return f"tasks/{board.name}.html"


def method_page(label: str) -> str:
    return f"methods/{slug(label)}.html"


def anchor(label: str) -> str:
    return f"method-{slug(label)}"


def evidence(board: Board, label: str) -> str:
    """What lies behind one score."""
    return f"{task_page(board)}#{anchor(label)}"
