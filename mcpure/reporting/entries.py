"""Results with names: what users hand in, sorted into the things that get one line each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from attrs import frozen

from mcpure.core.checks import brief, counted
from mcpure.core.estimate import Estimate
from mcpure.core.policy import Policy, TimedPolicy
from mcpure.exact import Solution, Values
from mcpure.reporting.deciding import RunSheet, SolutionSheet
from mcpure.reporting.sheet import ExactSheet, PredictionSheet, Result, Sheet
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.statistics.estimates import Keyed

Labelled: TypeAlias = tuple[str | None, Any]

_MOST_APART = 4
"""More unnamed results than this that differ only in their seed are taken together."""


@frozen(slots=False, eq=False)
class Entry:
    """One result, or the same pipeline's results for several seeds."""

    label: str
    results: tuple[Any, ...]

    @property
    def first(self) -> Any:
        return self.results[0]

    @property
    def repeated(self) -> bool:
        return len(self.results) > 1

    @cached_property
    def sheets(self) -> tuple[Sheet, ...]:
        return tuple(map(sheet_of, self.results))

    @property
    def sheet(self) -> Sheet:
        """Charts by state draw the first seed."""
        return self.sheets[0]

    @property
    def sheet_label(self) -> str:
        return f"{self.label}, seed {self.first.origin.seeds[0]}" if self.repeated else self.label


Results: TypeAlias = Result | Entry | Sequence[Any] | Mapping[Any, Any]
"""A result, a tuple of them from `mc.repeat`, a list of either, or a dict of label to either."""


def sheet_of(result: Result) -> Sheet:
    if isinstance(result, Values):
        return SolutionSheet(result) if isinstance(result, Solution) else ExactSheet(result)
    return RunSheet(result) if isinstance(result, Run) else PredictionSheet(result)


def _pipeline(item: object) -> Hashable:
    """The same for results that differ only in their seed."""
    if isinstance(item, Prediction | Run) and len(item.origin.seeds) == 1:
        origin = item.origin
        named = type(item).__name__, origin.environment, origin.policy, origin.method
        return (
            *named,
            origin.task_fingerprint,
            origin.method_fingerprint,
        )  # Different things can have one name.
    return None


def _are_repeats(items: Sequence[Any]) -> bool:
    pipelines = set(map(_pipeline, items))
    if len(pipelines) != 1 or None in pipelines:
        return False
    return len({item.origin.seeds for item in items}) == len(items)


def _flat(item: Any, label: str | None) -> Iterator[Labelled]:
    def under(name: object) -> str:
        return str(name) if label is None else f"{label}, {name}"

    if isinstance(item, Mapping) and not isinstance(
        item, Prediction | Keyed | Policy | TimedPolicy
    ):
        for name, each in item.items():
            yield from _flat(each, under(name))
    elif isinstance(item, Entry):
        yield item.label, item
    elif not isinstance(item, tuple | list):
        yield label, (item,) if isinstance(item, Prediction | Run | Values) else item
    elif _are_repeats(item):
        yield label, tuple(item)
    elif len(item) > 1 and all(type(each) is Estimate for each in item):
        yield label, list(item)
    else:
        for number, each in enumerate(item, 1):
            yield from _flat(each, label if label is None or len(item) == 1 else under(number))


def _pooled(items: list[Labelled]) -> Iterator[Labelled]:
    def key(label: str | None, item: Any) -> Hashable:
        alone = label is None and isinstance(item, tuple) and len(item) == 1
        return (_pipeline(item[0]), item[0].episodes) if alone and _pipeline(item[0]) else None

    groups: dict[Hashable, list[Any]] = {}
    for label, item in items:
        if (found := key(label, item)) is not None:
            groups.setdefault(found, []).append(item[0])
    pools = {k: g for k, g in groups.items() if len(g) > _MOST_APART and _are_repeats(g)}
    for label, item in items:
        pool = pools.get(key(label, item))
        if pool is None:
            yield label, item
        elif item[0] is pool[0]:
            yield None, tuple(pool)


def method_name(result: Result) -> str:
    """A result's method, in words where they are known."""
    if isinstance(result, Values):
        return "Exact optimum" if isinstance(result, Solution) else "Exact values"
    method = result.origin.method
    if found := re.fullmatch(r"off_policy\(.*estimator='(\w+)'.*", method, re.DOTALL):
        return f"Off-policy, {found[1].replace('_', ' ')}"
    if isinstance(result, Prediction):
        return method.partition("(")[0].replace("_", "-").capitalize()
    return method


def _traits(results: tuple[Any, ...]) -> tuple[str, ...]:
    first, sheet = results[0], sheet_of(results[0])
    traits = method_name(first), sheet.policy_name, sheet.environment, f"γ = {sheet.gamma:g}"
    if isinstance(first, Values):
        return *traits, "", ""
    seeds = first.origin.seeds
    seed = (
        counted(len(results), "seed") if len(results) > 1 else f"seed {seeds[0]}" if seeds else ""
    )
    return *traits, counted(first.episodes, "episode"), seed


def _default_labels(groups: list[tuple[Any, ...]]) -> list[str]:
    """Just the traits that tell these results apart; the method, if none does."""
    traits = list(map(_traits, groups))
    telling: list[int] = []

    def labels(columns: list[int]) -> list[str]:
        return [", ".join(filter(None, (row[i] for i in columns))) or row[0] for row in traits]

    for column in range(6):
        if len(set(labels([*telling, column]))) > (len(set(labels(telling))) if telling else 1):
            telling.append(column)
    return labels(telling)


def gathered(items: Sequence[Any]) -> list[Labelled]:
    """`items` in order, each with its label, and with results made into `Entry` records."""
    flat = list(_pooled([each for item in items for each in _flat(item, None)]))
    names = [label for label, _ in flat]
    for kind in (Prediction, Run, Values):
        unnamed = {
            at: item
            for at, (label, item) in enumerate(flat)
            if label is None and isinstance(item, tuple) and isinstance(item[0], kind)
        }
        for at, label in zip(unnamed, _default_labels(list(unnamed.values())), strict=True):
            names[at] = label
    taken: Counter[str] = Counter()
    result: list[Labelled] = []
    for name, (_, item) in zip(names, flat, strict=True):
        if isinstance(item, Estimate | list | tuple):
            base = name = "Estimate" if name is None else name
            while taken[name]:
                taken[base] += 1
                name = f"{base} ({taken[base]})"
            taken[name] += 1
            item = Entry(name, (item,) if isinstance(item, Estimate) else tuple(item))
        result.append((name, item))
    return result


def entries_of(results: Any, chart: str, *kinds: type) -> list[Entry]:
    """The entries that a chart is to draw, which must hold results of these kinds."""
    entries = [item for _, item in gathered([results])]
    for entry in entries or [results]:
        if not isinstance(entry, Entry) or not isinstance(entry.first, kinds):
            wrong = entry.first if isinstance(entry, Entry) else entry
            expected = " or ".join(kind.__name__ for kind in kinds)
            raise TypeError(
                f"mc.charts.{chart} draws a {expected}, or a list or dict of them, "
                f"not {brief(wrong)}"
            )
    return entries
