"""Sphinx's settings for the manual. `.ci/site` builds it into the leaderboard's site."""

import runpy
from pathlib import Path

_DOCS = Path(__file__).parent
_reference = runpy.run_path(str(_DOCS.parent / "scripts/api_reference.py"))["page"]()
(_DOCS / "api.md").write_text(_reference, encoding="utf-8")

project = html_title = "attribution-benchmark"
extensions = ["myst_nb"]
exclude_patterns = ["examples"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # a test runs the notebook
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_search_scorer = str(_DOCS / "search_scorer.js")
templates_path = ["_templates"]
html_sidebars = {
    "**": [
        "sidebar/brand.html",
        "sidebar/search.html",
        "sidebar/scroll-start.html",
        "leaderboard.html",
        "sidebar/navigation.html",
        "sidebar/scroll-end.html",
    ]
}
