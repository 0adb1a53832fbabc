"""What a study plots. It is stored with the results, so that a report needs no task's name."""

from typing import Literal

from .spec import Spec


class Plot(Spec):
    """A study's figure. `x`, `y` and `series` each name a trial's factor, a certificate's measurement or a metric."""

    title: str
    x: str
    x_label: str
    y: str = "attr"
    y_label: str = "Attr%"
    series: str | None = None
    """Trials that agree in this are joined by a line."""
    reference: Literal["ideal", "shapley", "best"] | None = "ideal"
