"""What the command prints of the difference between two targets."""

from collections.abc import Mapping
from typing import Any

from mcpure.cli import summaries
from mcpure.cli.diagnostics import caveats
from mcpure.core.estimate import Estimate, to_precision
from mcpure.core.labels import for_json


def _row(estimator: str, estimate: Estimate) -> tuple[str, str]:
    figures = (to_precision(x, estimate.stderr) for x in (estimate.mean, *estimate.interval()))
    return estimator, "{} [{}, {}]".format(*figures)


def _data(estimator: str, estimate: Estimate) -> dict[str, Any]:
    low, high = estimate.interval()
    figures = {"mean": estimate.mean, "stderr": estimate.stderr, "low": low, "high": high}
    return {
        "kind": "difference",
        "estimator": estimator,
        "episodes": estimate.count,
        **{name: for_json(value) for name, value in figures.items()},
        "caveat": estimate.caveat or None,
    }


def summary(
    title: str, by_estimator: Mapping[str, Estimate], written: dict[str, str]
) -> summaries.Summary:
    def text() -> str:
        rows = [("", "difference [95%]"), *(_row(*each) for each in by_estimator.items())]
        wrote = [f"\nWrote {', '.join(written.values())}"] if written else []
        lines = [f"Difference: {title}", summaries.table(rows), *caveats(by_estimator), *wrote]
        return "\n".join(lines)

    return summaries.Summary(
        text,
        lambda: {"results": [_data(*each) for each in by_estimator.items()], "written": written},
    )
