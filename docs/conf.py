"""Sphinx's settings for the manual. `.ci/site` builds it into the leaderboard's site."""

from pathlib import Path

project = html_title = "attribution-benchmark"
extensions = ["myst_nb"]
exclude_patterns = ["examples"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # a test runs the notebook
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_search_scorer = str(Path(__file__).with_name("search_scorer.js"))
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
