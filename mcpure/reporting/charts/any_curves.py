"""Curves that the user has worked out."""

from collections.abc import Mapping

from mcpure.core.checks import brief
from mcpure.reporting.charts.lines import line_chart
from mcpure.reporting.charts.style import Chart
from mcpure.results.curve import Curve


def compared(
    lines: Mapping[str, Curve], title: str = "", *, log_x: bool = False, log_y: bool = False
) -> Chart:
    """Any `mc.Curve`s by label, with their bands. `title` is that of the vertical axis."""
    if not isinstance(lines, Mapping) or not all(isinstance(c, Curve) for c in lines.values()):
        raise TypeError(f"expected a dict from labels to mc.Curve records, not {brief(lines)}")
    labelled = {str(label): [curve] for label, curve in lines.items()}
    return line_chart(labelled, title, log_x=log_x, log_y=log_y)
