"""HTML pages. Templates escape everything that is not a Table, which escapes itself."""

from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .score_tables import shown


def environment(package: str) -> Environment:
    """For the templates of one of our packages."""
    made = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {
        "table": lambda table: Markup(table.html()),
        "png": lambda content: f"data:image/png;base64,{b64encode(content).decode()}",
        "shown": shown,
    }
    return made


def render(template: str, **values: Any) -> bytes:
    return environment(__package__).get_template(template).render(**values).encode()
