"""What the command says of off-policy estimates: their caveats and diagnostics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import asdict
from toolz import groupby

from mcpure.core.checks import counted
from mcpure.core.estimate import Estimate
from mcpure.core.labels import for_json


def caveats(estimates: Mapping[str, Estimate]) -> list[str]:
    by_caveat = groupby(lambda name: estimates[name].caveat, estimates)
    return [f"  {', '.join(names)}: {caveat}" for caveat, names in by_caveat.items() if caveat]


def _state_caveats(results: Mapping[str, Any]) -> list[str]:
    """Those that the episode's return does not share, with how many states have each."""
    found = []
    for name, result in results.items():
        counts = Counter(result.v.caveats[number] for number in result.v.numbers.tolist())
        reasons = [each for each in counts if each and each != result.episode_return.caveat]
        if reasons:
            usual = max(reasons, key=counts.__getitem__)
            found.append(f"  {name}, in {counted(counts[usual], 'state')}: {usual}")
    return found


def lines(results: Sequence[Any]) -> list[str]:
    """For folds of one stream. There are none if no fold is off-policy."""
    found = {r.diagnostics.estimator: r for r in results if r.diagnostics}
    figures: dict[str, str] = {}
    for result in found.values():
        for name, figure in result.diagnostics.figures.items():
            figures.setdefault(name, figure)
    width = max(map(len, figures), default=0)
    return [
        *caveats({name: result.episode_return for name, result in found.items()}),
        *_state_caveats(found),
        *(["  fitted: assumes that states are Markov"] if "fitted" in found else []),
        *(["", "Diagnostics:"] if figures else []),
        *(f"  {name:{width}}  {figure}" for name, figure in figures.items()),
    ]


def data(result: Any) -> dict[str, Any]:
    """One more key for an off-policy result's JSON."""
    if result.diagnostics is None:
        return {}
    figures = asdict(result.diagnostics, recurse=False, filter=lambda field, _: bool(field.eq))
    return {"diagnostics": {name: for_json(value) for name, value in figures.items()}}
